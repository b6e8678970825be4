# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The one makefile. Each directory adds its part in a Makefile.inc.
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include $(IBVERBS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra $(WERROR_CFLAGS) $(ARCH_CFLAGS) $(COVERAGE_CFLAGS)
AM_LDFLAGS = -pthread

# Programs link these, in this order: the library must come before stock libibverbs.
VERBS_LIBS = libibverbs-exp.la $(IBVERBS_LIBS)

lib_LTLIBRARIES = libibverbs-exp.la
libibverbs_exp_la_SOURCES =
libibverbs_exp_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) -I$(top_srcdir)/providers/soft \
	$(LIBNL_CFLAGS) $(ISAL_CFLAGS) -DPROVIDERS_CONFIG_DIR='"$(sysconfdir)/libibverbs-exp.d"'
libibverbs_exp_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libibverbs_exp_la_LIBADD = $(IBVERBS_LIBS) $(LIBNL_LIBS) -ldl
libibverbs_exp_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 -Wl,-z,nodelete \
	-Wl,-Bsymbolic-functions -Wl,--version-script=$(top_srcdir)/src/libibverbs-exp.map
EXTRA_libibverbs_exp_la_DEPENDENCIES = src/libibverbs-exp.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = libibverbs-exp.pc

sdkdir = $(pkgincludedir)/infiniband
sdk_HEADERS = include/infiniband/driver_exp.h
sdkdriverdir = $(sdkdir)/driver
sdkdriver_HEADERS = \
	include/infiniband/driver/device.h \
	include/infiniband/driver/exp_ops.h \
	include/infiniband/driver/introspect.h \
	include/infiniband/driver/plugin.h \
	include/infiniband/driver/report.h \
	include/infiniband/driver/settings.h \
	include/infiniband/driver/shared_pages.h \
	include/infiniband/driver/stable_ops.h

bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
noinst_HEADERS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
dist_check_SCRIPTS =
dist_man_MANS =
EXTRA_PROGRAMS =
TESTS =
AM_TESTS_ENVIRONMENT = export top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)' \
	CC='$(CC)' CFLAGS='$(CFLAGS)' CXX='$(CXX)' MAKE='$(MAKE)';
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = autogen.sh src/libibverbs-exp.map
.PHONY: coverage

# Directories add targets to these lists, since automake allows each hook only once.
INSTALL_DATA_HOOKS =
INSTALL_EXEC_HOOKS =
UNINSTALL_HOOKS =
ALL_LOCAL =
CLEAN_DIRS = coverage

include include/Makefile.inc
include src/Makefile.inc
include exp/Makefile.inc
include exp/ec/Makefile.inc
include compat/Makefile.inc
include providers/soft/Makefile.inc
include tools/Makefile.inc
include tests/Makefile.inc
include tests/extras/Makefile.inc
include tests/headers/Makefile.inc
include tests/library/Makefile.inc
include tests/network/Makefile.inc
include tests/robust/Makefile.inc
include tests/tools/Makefile.inc
include bench/Makefile.inc
include examples/Makefile.inc
include man/Makefile.inc
include docs/Makefile.inc

all-local: $(ALL_LOCAL)
install-data-hook: $(INSTALL_DATA_HOOKS)
install-exec-hook: $(INSTALL_EXEC_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)
clean-local:
	rm -rf $(CLEAN_DIRS)
	find . \( -name '*.gcda' -o -name '*.gcno' \) -delete

if COVERAGE
BRANCHES = --rc lcov_branch_coverage=1
LCOV = lcov $(BRANCHES) --quiet --directory .
# The zero baseline makes files that never ran count too.
coverage: all
	rm -rf coverage && mkdir coverage
	$(LCOV) --zerocounters
	$(LCOV) --capture --initial --output-file coverage/baseline.info
	$(MAKE) $(AM_MAKEFLAGS) check
	$(LCOV) --capture --output-file coverage/run.info
	lcov $(BRANCHES) --quiet -a coverage/baseline.info -a coverage/run.info \
		--output-file coverage/all.info
	root=$$(cd '$(top_srcdir)' && pwd -P); \
	lcov $(BRANCHES) --quiet --extract coverage/all.info "$$root/src/*" "$$root/exp/*" \
		"$$root/compat/*" "$$root/providers/*" "$$root/tools/*" --output-file coverage/product.info
	genhtml --branch-coverage --quiet --output-directory coverage/html coverage/product.info
	lcov $(BRANCHES) --summary coverage/product.info
else
coverage:
	@echo 'make coverage needs a build configured with --enable-coverage' >&2; exit 1
endif
