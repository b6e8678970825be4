# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The black-box tests of the device, of unmodified programs, and against a real kernel device.
if HAVE_CHECK
DEVICE_TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/tests $(CHECK_CFLAGS)
DEVICE_TEST_LIBS = tests/support/libsupport.la $(VERBS_LIBS) $(CHECK_LIBS)

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_support_libsupport_la_SOURCES = \
	tests/support/await.c \
	tests/support/connection.c \
	tests/support/connection.h \
	tests/support/end.c \
	tests/support/end.h \
	tests/support/harness.c \
	tests/support/harness.h \
	tests/support/post.c \
	tests/support/traffic.h

check_PROGRAMS += tests/device/stable-verbs
tests_device_stable_verbs_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_device_stable_verbs_LDADD = $(DEVICE_TEST_LIBS)
tests_device_stable_verbs_SOURCES = \
	tests/device/stable/addressing.c \
	tests/device/stable/completions.c \
	tests/device/stable/datagrams.c \
	tests/device/stable/errors.c \
	tests/device/stable/limits.c \
	tests/device/stable/opcodes.c \
	tests/device/stable/ordering.c \
	tests/device/stable/progress.c \
	tests/device/stable/regions.c \
	tests/device/stable/retries.c \
	tests/device/stable/shared_queues.c \
	tests/device/stable/states.c \
	tests/device/stable/transfers.c \
	tests/device/stable/windows.c

check_PROGRAMS += tests/device/exp-verbs
tests_device_exp_verbs_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_device_exp_verbs_LDADD = $(DEVICE_TEST_LIBS)
tests_device_exp_verbs_SOURCES = \
	tests/device/exp/cross_channel.c \
	tests/device/exp/dc.c \
	tests/device/exp/lists.c \
	tests/device/exp/masked_atomics.c \
	tests/device/exp/polling.c \
	tests/device/exp/umr.c

check_PROGRAMS += tests/device/portable-verbs
tests_device_portable_verbs_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_device_portable_verbs_LDADD = $(DEVICE_TEST_LIBS)
tests_device_portable_verbs_SOURCES = \
	tests/device/portable/families.c \
	tests/device/portable/memory.c \
	tests/device/portable/moderation.c \
	tests/device/portable/posting.c \
	tests/device/portable/queries.c \
	tests/device/portable/refusals.c \
	tests/device/portable/shared_regions.c

dist_check_SCRIPTS += tests/device/portable-verbs-by-fallback
TESTS += tests/device/stable-verbs tests/device/exp-verbs tests/device/portable-verbs \
	tests/device/portable-verbs-by-fallback

check_PROGRAMS += tests/kernel/differential
tests_kernel_differential_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_kernel_differential_LDADD = $(DEVICE_TEST_LIBS)
tests_kernel_differential_SOURCES = \
	tests/kernel/differential.c \
	tests/kernel/differential.h \
	tests/kernel/steps.c
endif

# Without -rpath, libtool builds no shared object.
check_LTLIBRARIES += tests/programs/loopback_only.la
tests_programs_loopback_only_la_SOURCES = tests/programs/loopback_only.c
tests_programs_loopback_only_la_LDFLAGS = -module -avoid-version -rpath $(libdir)

EXTRA_DIST += \
	tests/kernel/checks \
	tests/kernel/differences.txt \
	tests/kernel/run \
	tests/kernel/with-softroce \
	tests/programs/rdma-core-suite \
	tests/programs/run \
	tests/programs/suite_module.py

# ONLY names the groups or checks to run, in place of all.
.PHONY: check-programs check-kernel
check-programs check-kernel:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS=
	$(top_srcdir)/tests/$(@:check-%=%)/run $(ONLY)
