# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# ibv_exp_run, ibv_exp_info, and the directory through which -libverbs finds the library.

# GCC puts a LIBRARY_PATH directory ahead of the system's only if its last part is "lib".
linkdir = $(pkglibdir)/lib
relative_to = $$(realpath --canonicalize-missing --relative-to='$(1)' '$(2)')
run_paths = -DLIBRARY_SONAME='"libibverbs-exp.so.1"' \
	-DLIBRARY_DIR="\"$(call relative_to,$(1),$(2))\"" \
	-DLINK_DIR="\"$(call relative_to,$(1),$(3))\"" \
	-DINCLUDE_DIR="\"$(call relative_to,$(1),$(4))\"" \
	-DPKG_CONFIG_DIR="\"$(call relative_to,$(1),$(5))\""

# It is built twice: tools/ibv_exp_run to be installed, and ./ibv_exp_run for this build tree.
bin_PROGRAMS += tools/ibv_exp_run
tools_ibv_exp_run_SOURCES = tools/ibv_exp_run.c tools/run_check.c tools/run_check.h
tools_ibv_exp_run_LDADD = -ldl
tools_ibv_exp_run_CPPFLAGS = $(AM_CPPFLAGS) \
	$(call run_paths,$(bindir),$(libdir),$(linkdir),$(pkgincludedir),$(pkgconfigdir))
$(tools_ibv_exp_run_OBJECTS): Makefile

noinst_PROGRAMS += ibv_exp_run
ibv_exp_run_SOURCES = $(tools_ibv_exp_run_SOURCES)
ibv_exp_run_LDADD = -ldl
ibv_exp_run_CPPFLAGS = $(AM_CPPFLAGS) \
	$(call run_paths,.,.libs,link/lib,$(top_srcdir)/include,link/pkgconfig)
EXTRA_ibv_exp_run_DEPENDENCIES = libibverbs-exp.la link/lib/libibverbs.so

link/lib/libibverbs.so: tools/libibverbs.ld libibverbs-exp.pc
	$(AM_V_GEN)$(MKDIR_P) link/lib link/pkgconfig
	$(AM_V_at)ln -sf ../../.libs/libibverbs-exp.so link/lib/
	$(AM_V_at)$(SED) -e 's|^libdir=.*|libdir=$(abs_builddir)/.libs|' \
		-e 's|$${includedir}/libibverbs-exp|$(abs_top_srcdir)/include|' \
		libibverbs-exp.pc >link/pkgconfig/libibverbs-exp.pc
	$(AM_V_at)$(INSTALL_DATA) $(srcdir)/tools/libibverbs.ld $@
CLEAN_DIRS += link

INSTALL_DATA_HOOKS += install-link-directory
install-link-directory:
	$(MKDIR_P) '$(DESTDIR)$(linkdir)'
	$(INSTALL_DATA) $(srcdir)/tools/libibverbs.ld '$(DESTDIR)$(linkdir)/libibverbs.so'
	ln -sf ../../libibverbs-exp.so.1 '$(DESTDIR)$(linkdir)/libibverbs-exp.so'

UNINSTALL_HOOKS += uninstall-link-directory
uninstall-link-directory:
	rm -f '$(DESTDIR)$(linkdir)/libibverbs.so' '$(DESTDIR)$(linkdir)/libibverbs-exp.so'
.PHONY: install-link-directory uninstall-link-directory

bin_PROGRAMS += ibv_exp_info
ibv_exp_info_SOURCES = tools/ibv_exp_info.c tools/info.h tools/info_collect.c \
	tools/info_fabric.c tools/info_print.c
ibv_exp_info_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) $(JANSSON_CFLAGS)
ibv_exp_info_LDADD = $(VERBS_LIBS) $(JANSSON_LIBS)

dist_man_MANS += tools/ibv_exp_info.1 tools/ibv_exp_run.1
EXTRA_DIST += tools/libibverbs.ld

# What checks and packages the project.
EXTRA_DIST += .ci .clang-format .clang-tidy .gitignore scripts tests/library/.clang-tidy \
	debian/changelog debian/control debian/copyright debian/rules debian/source \
	$(srcdir)/debian/*.install $(srcdir)/debian/*.lintian-overrides
