# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Tests that nothing hangs, leaks or corrupts when things go wrong.
if HAVE_CHECK
ROBUST_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS) -I$(top_srcdir) -I$(top_srcdir)/providers/soft
ROBUST_LIBS = tests/robust/librig.la $(DEVICE_TEST_LIBS)

check_LTLIBRARIES += tests/robust/librig.la
tests_robust_librig_la_CPPFLAGS = $(ROBUST_CPPFLAGS)
tests_robust_librig_la_SOURCES = \
	tests/robust/filter.c \
	tests/robust/filter.h \
	tests/robust/inside.h \
	tests/robust/rig.c \
	tests/robust/rig.h \
	tests/robust/stream.c \
	tests/robust/stream.h

check_PROGRAMS += tests/robust/promises
tests_robust_promises_CPPFLAGS = $(ROBUST_CPPFLAGS)
tests_robust_promises_LDADD = $(ROBUST_LIBS)
tests_robust_promises_SOURCES = \
	tests/robust/confinement.c \
	tests/robust/diversions.c \
	tests/robust/locks.c \
	tests/robust/processes.c \
	tests/robust/revocation.c \
	tests/robust/storms.c \
	tests/robust/threads.c \
	tests/robust/users.c

check_PROGRAMS += tests/robust/unwinding
tests_robust_unwinding_CPPFLAGS = $(ROBUST_CPPFLAGS)
tests_robust_unwinding_LDADD = $(ROBUST_LIBS)
tests_robust_unwinding_SOURCES = \
	tests/robust/saboteur.c \
	tests/robust/saboteur.h \
	tests/robust/unwinding.c

check_LTLIBRARIES += tests/robust/unloading_module.la
tests_robust_unloading_module_la_CPPFLAGS = $(ROBUST_CPPFLAGS)
tests_robust_unloading_module_la_LIBADD = $(DEVICE_TEST_LIBS)
tests_robust_unloading_module_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_robust_unloading_module_la_SOURCES = tests/robust/unloading_module.c

check_PROGRAMS += tests/robust/unloading
tests_robust_unloading_CPPFLAGS = $(AM_CPPFLAGS) \
	-DMODULE='"$(abs_top_builddir)/tests/robust/.libs/unloading_module.so"'
tests_robust_unloading_LDADD = -ldl
tests_robust_unloading_SOURCES = tests/robust/unloading.c tests/robust/unloading.h
EXTRA_tests_robust_unloading_DEPENDENCIES = tests/robust/unloading_module.la

TESTS += tests/robust/promises tests/robust/unwinding tests/robust/unloading

# Only check-instrumented builds these, with clang.
FUZZ_CPPFLAGS = $(ROBUST_CPPFLAGS) -Dmain=harness_main
FUZZ_LINKING = $(AM_LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=_ck_assert_failed
FUZZ_LIBS = tests/robust/fuzz/libinput.la $(VERBS_LIBS) $(CHECK_LIBS)

EXTRA_LTLIBRARIES = tests/robust/fuzz/libinput.la
tests_robust_fuzz_libinput_la_CPPFLAGS = $(FUZZ_CPPFLAGS)
tests_robust_fuzz_libinput_la_SOURCES = \
	$(tests_support_libsupport_la_SOURCES) \
	tests/robust/fuzz/input.c \
	tests/robust/fuzz/input.h \
	tests/robust/rig.c

EXTRA_PROGRAMS += tests/robust/fuzz/settings
tests_robust_fuzz_settings_SOURCES = tests/robust/fuzz/settings.c
tests_robust_fuzz_settings_CPPFLAGS = $(FUZZ_CPPFLAGS)
tests_robust_fuzz_settings_LDFLAGS = $(FUZZ_LINKING)
tests_robust_fuzz_settings_LDADD = $(FUZZ_LIBS)

EXTRA_PROGRAMS += tests/robust/fuzz/plugins
tests_robust_fuzz_plugins_SOURCES = tests/robust/fuzz/plugins.c
tests_robust_fuzz_plugins_CPPFLAGS = $(FUZZ_CPPFLAGS)
tests_robust_fuzz_plugins_LDFLAGS = $(FUZZ_LINKING)
tests_robust_fuzz_plugins_LDADD = $(FUZZ_LIBS)

EXTRA_PROGRAMS += tests/robust/fuzz/frames
tests_robust_fuzz_frames_SOURCES = tests/robust/fuzz/frames.c
tests_robust_fuzz_frames_CPPFLAGS = $(FUZZ_CPPFLAGS)
tests_robust_fuzz_frames_LDFLAGS = $(FUZZ_LINKING)
tests_robust_fuzz_frames_LDADD = $(FUZZ_LIBS)

EXTRA_PROGRAMS += tests/robust/fuzz/rings
tests_robust_fuzz_rings_SOURCES = tests/robust/fuzz/rings.c
tests_robust_fuzz_rings_CPPFLAGS = $(FUZZ_CPPFLAGS)
tests_robust_fuzz_rings_LDFLAGS = $(FUZZ_LINKING)
tests_robust_fuzz_rings_LDADD = $(FUZZ_LIBS)

EXTRA_PROGRAMS += tests/robust/fuzz/verbs
tests_robust_fuzz_verbs_SOURCES = tests/robust/fuzz/verbs.c
tests_robust_fuzz_verbs_CPPFLAGS = $(FUZZ_CPPFLAGS)
tests_robust_fuzz_verbs_LDFLAGS = $(FUZZ_LINKING)
tests_robust_fuzz_verbs_LDADD = $(FUZZ_LIBS)
endif

EXTRA_DIST += \
	tests/robust/check-instrumented \
	tests/robust/check-models \
	tests/robust/fuzz/settings.dict \
	tests/robust/models/lock.pml \
	tests/robust/models/revoke.pml \
	tests/robust/models/ring.pml \
	tests/robust/models/tso.pml \
	tests/robust/models/wakeup.pml
CLEAN_DIRS += instrumented

.PHONY: check-sanitizers check-fuzz check-models soak
check-sanitizers:
	$(top_srcdir)/tests/robust/check-instrumented address thread
check-fuzz:
	$(top_srcdir)/tests/robust/check-instrumented fuzz
check-models:
	CC='$(CC)' $(top_srcdir)/tests/robust/check-models

# The long form of everything here. IBV_TEST_SEED picks other random moments.
soak:
	$(MAKE) $(AM_MAKEFLAGS) tests/robust/promises
	IBV_TEST_SOAK=1 CK_TIMEOUT_MULTIPLIER=5 tests/robust/promises
	IBV_TEST_SOAK=1 $(MAKE) $(AM_MAKEFLAGS) -j1 check-models check-sanitizers check-fuzz
