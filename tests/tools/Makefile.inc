# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Tests of the tools, the installed tree and the exported symbols.
AM_TESTS_ENVIRONMENT += export STOCK_CFLAGS='$(IBVERBS_CFLAGS)' STOCK_LIBS='$(IBVERBS_LIBS)'; \
	. '$(abs_top_srcdir)/tests/tools/stock.sh';

tool_tests = tests/tools/exports tests/tools/info tests/tools/installed tests/tools/run
dist_check_SCRIPTS += $(tool_tests)
TESTS += $(tool_tests)
EXTRA_DIST += tests/tools/exports.safe tests/tools/harness.sh tests/tools/idle_qp.c \
	tests/tools/old_program.c tests/tools/stock.sh
