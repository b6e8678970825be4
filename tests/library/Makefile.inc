# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Tests of the library itself, on mock providers. tests/library/stock needs a real device.
if HAVE_CHECK
check_LTLIBRARIES += tests/library/libharness.la
tests_library_libharness_la_SOURCES = \
	tests/library/harness.c \
	tests/library/harness.h \
	tests/library/mock.c \
	tests/library/mock.h
tests_library_libharness_la_LIBADD = $(CHECK_LIBS) -ldl

check_PROGRAMS += tests/library/check
TESTS += tests/library/check
tests_library_check_SOURCES = \
	tests/library/classic.c \
	tests/library/classic.h \
	tests/library/test_abi_1_0.c \
	tests/library/test_conventions.c \
	tests/library/test_entries.c \
	tests/library/test_fallback_memory.c \
	tests/library/test_fallback_queues.c \
	tests/library/test_fallback_steering.c \
	tests/library/test_faults.c \
	tests/library/test_fork.c \
	tests/library/test_front.c \
	tests/library/test_legacy.c \
	tests/library/test_plugins.c \
	tests/library/test_resolution.c \
	tests/library/test_settings.c
tests_library_check_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) $(CHECK_CFLAGS)
tests_library_check_LDADD = tests/library/libharness.la $(VERBS_LIBS)
tests_library_check_LDFLAGS = $(AM_LDFLAGS) -no-install

if HAVE_RDMACM
check_PROGRAMS += tests/library/stock
tests_library_stock_SOURCES = tests/library/stock.c
tests_library_stock_LDADD = tests/library/libharness.la $(VERBS_LIBS) $(RDMACM_LIBS)
tests_library_stock_LDFLAGS = $(AM_LDFLAGS) -no-install
endif
endif

TESTS += tests/library/plugin
dist_check_SCRIPTS += tests/library/plugin
EXTRA_DIST += \
	examples/plugin/Makefile \
	examples/plugin/meter.h \
	examples/plugin/metered_writes.c

# The example is also built in the tree, for the guest and for the static checks.
check_LTLIBRARIES += examples/plugin/meter.la
examples_plugin_meter_la_LIBADD = $(VERBS_LIBS)
examples_plugin_meter_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath $(abs_builddir)
check_PROGRAMS += examples/plugin/metered_writes
examples_plugin_metered_writes_LDADD = $(VERBS_LIBS)
examples_plugin_metered_writes_LDFLAGS = $(AM_LDFLAGS) -no-install
