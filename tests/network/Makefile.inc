# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The black-box tests of raw Ethernet and of tag matching.
if HAVE_CHECK
check_PROGRAMS += tests/network/network-verbs
tests_network_network_verbs_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_network_network_verbs_LDADD = $(DEVICE_TEST_LIBS)
tests_network_network_verbs_SOURCES = \
	tests/network/offloads.c \
	tests/network/steering.c \
	tests/network/switch.c \
	tests/network/tags.c \
	tests/network/wire.c \
	tests/network/wire.h \
	tests/network/work_queues.c
TESTS += tests/network/network-verbs
endif
