# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The tests of injected faults, inspection, erasure coding and peer-direct.
if HAVE_CHECK
check_PROGRAMS += tests/extras/device-faults
tests_extras_device_faults_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS) -I$(top_srcdir)
tests_extras_device_faults_LDADD = $(DEVICE_TEST_LIBS)
tests_extras_device_faults_SOURCES = \
	tests/extras/fault_events.c \
	tests/extras/fault_plans.c \
	tests/extras/fault_traffic.c \
	tests/extras/inject.h \
	tests/extras/inspection.c
TESTS += tests/extras/device-faults

check_PROGRAMS += tests/extras/peer-direct
tests_extras_peer_direct_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS) -I$(top_srcdir)
tests_extras_peer_direct_LDADD = $(DEVICE_TEST_LIBS)
tests_extras_peer_direct_SOURCES = \
	tests/extras/peer.c \
	tests/extras/peer.h \
	tests/extras/peer_commits.c \
	tests/extras/peer_peeks.c \
	tests/extras/peer_setup.c
TESTS += tests/extras/peer-direct

if HAVE_JERASURE
check_PROGRAMS += tests/extras/erasure-coding
tests_extras_erasure_coding_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS) $(JERASURE_CFLAGS)
tests_extras_erasure_coding_LDADD = $(DEVICE_TEST_LIBS) -lJerasure
tests_extras_erasure_coding_SOURCES = \
	tests/extras/ec_checks.c \
	tests/extras/ec_queue.c \
	tests/extras/ec_results.c \
	tests/extras/stripe.c \
	tests/extras/stripe.h
TESTS += tests/extras/erasure-coding
endif
endif
