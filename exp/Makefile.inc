# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The exp layer and its fallbacks.
libibverbs_exp_la_SOURCES += \
	exp/context.c \
	exp/context.h \
	exp/entry.h \
	exp/entry_context.c \
	exp/entry_memory.c \
	exp/entry_queues.c \
	exp/fallback/cq.c \
	exp/fallback/dm.c \
	exp/fallback/fallback.c \
	exp/fallback/fallback.h \
	exp/fallback/flow.c \
	exp/fallback/intf.c \
	exp/fallback/mr.c \
	exp/fallback/post.c \
	exp/fallback/qp.c \
	exp/fallback/query.c \
	exp/fallback/srq.c \
	exp/fallback/wq.c \
	exp/fallback/wrapper.c \
	exp/fallback/wrapper.h \
	exp/faults.c \
	exp/faults.h \
	exp/introspect.c \
	exp/match.c \
	exp/plugins.c \
	exp/plugins.h \
	exp/stubs.c
