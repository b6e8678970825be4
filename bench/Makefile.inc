# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The benchmark. BENCH_FLAGS goes to ibv_exp_bench; README.md in this directory explains it.

noinst_PROGRAMS += bench/ibv_exp_bench
bench_ibv_exp_bench_SOURCES = \
	bench/all_to_all.c bench/buffers.c bench/census.c bench/coding.c bench/control_path.c \
	bench/endpoint.c bench/endpoint.h bench/floor.c bench/host.c bench/host.h bench/json.c \
	bench/main.c bench/measure.c bench/measure.h bench/plot.c bench/poll.c bench/post.c \
	bench/programs.c bench/report.c bench/report.h bench/runners.h bench/suite.c bench/suite.h \
	bench/team.c bench/team.h bench/traffic.c bench/workload.c bench/workload.h
bench_ibv_exp_bench_SOURCES += bench/frames.c bench/peer_direct.c bench/tags.c
bench_ibv_exp_bench_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir) $(JANSSON_CFLAGS) $(ISAL_CFLAGS)
bench_ibv_exp_bench_LDADD = $(VERBS_LIBS) $(JANSSON_LIBS) $(ISAL_LIBS) -ldl -lm
# A plain executable rather than libtool's script, so that profilers can start it.
bench_ibv_exp_bench_LDFLAGS = $(AM_LDFLAGS) -no-install

newest_ucx = bench/ucx/bin/ucx_perftest
bench: bench/ibv_exp_bench
	test -x $(newest_ucx) || ! command -v micromamba >/dev/null || \
		micromamba create --yes --quiet --prefix '$(abs_builddir)/bench/ucx' -c conda-forge ucx
	bench/ibv_exp_bench --ucx ucx_perftest $$(test -x $(newest_ucx) && echo --ucx $(newest_ucx)) \
		--both --output bench/results $(BENCH_FLAGS)

# The CPU of the guest is emulated, so a round needs longer to settle.
bench-soft-roce: bench/ibv_exp_bench
	$(top_srcdir)/tests/kernel/with-softroce \
		'bench/ibv_exp_bench --rounds 5 --seconds 0.3 --output bench/soft-roce soft-roce'

bench-docs:
	$(top_srcdir)/bench/update-docs bench $(top_srcdir)/docs
.PHONY: bench bench-soft-roce bench-docs

dist_check_SCRIPTS += bench/smoke.sh
TESTS += bench/smoke.sh
EXTRA_DIST += bench/README.md bench/update-docs
CLEANFILES += bench/results.* bench/soft-roce.*
CLEAN_DIRS += bench/ucx
