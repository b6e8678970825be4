# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Tests of the application headers, which need no library.
dist_check_SCRIPTS += tests/headers/check-abi tests/headers/compile
TESTS += tests/headers/check-abi tests/headers/compile
EXTRA_DIST += tests/headers/abi tests/headers/old_source.c

if HAVE_CHECK
check_PROGRAMS += tests/headers/inlines
TESTS += tests/headers/inlines
tests_headers_inlines_SOURCES = tests/headers/inlines.c
tests_headers_inlines_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_headers_inlines_LDADD = $(CHECK_LIBS)
endif
