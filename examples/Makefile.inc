# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The demo and one example for each family of verbs. Each checks itself, so each is also a test.

noinst_LTLIBRARIES += examples/libexample.la
examples_libexample_la_SOURCES = examples/example.c examples/example.h
example_libs = examples/libexample.la $(VERBS_LIBS)

example_programs = examples/demo examples/burst examples/cross_channel examples/dc \
	examples/device_memory examples/masked_atomics examples/on_demand examples/shared_mr \
	examples/timestamps examples/umr examples/windows
example_programs += examples/steering examples/tag_matching examples/erasure_coding \
	examples/peer_direct
noinst_PROGRAMS += $(example_programs)
TESTS += $(example_programs)

examples_demo_LDADD = $(example_libs)
examples_burst_LDADD = $(example_libs)
examples_cross_channel_LDADD = $(example_libs)
examples_dc_LDADD = $(example_libs)
examples_device_memory_LDADD = $(example_libs)
examples_erasure_coding_LDADD = $(example_libs)
examples_masked_atomics_LDADD = $(example_libs)
examples_on_demand_LDADD = $(example_libs)
examples_peer_direct_SOURCES = examples/cpu_peer.h examples/peer_direct.c
examples_peer_direct_LDADD = $(example_libs)
examples_shared_mr_LDADD = $(example_libs)
examples_steering_LDADD = $(example_libs)
examples_tag_matching_LDADD = $(example_libs)
examples_timestamps_LDADD = $(example_libs)
examples_umr_LDADD = $(example_libs)
examples_windows_LDADD = $(example_libs)

EXTRA_DIST += examples/README.md
