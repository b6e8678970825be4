# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The exp layer and its fallbacks.
libibverbs_exp_la_SOURCES += \
	exp/check.c \
	exp/check.h \
	exp/context.c \
	exp/context.h \
	exp/entry/context.c \
	exp/entry/dct.c \
	exp/entry/domain.c \
	exp/entry/ec.c \
	exp/entry/entry.c \
	exp/entry/entry.h \
	exp/entry/intf.c \
	exp/entry/memory.c \
	exp/entry/queues.c \
	exp/entry/steering.c \
	exp/fallback/cq.c \
	exp/fallback/dm.c \
	exp/fallback/domain.c \
	exp/fallback/ec.c \
	exp/fallback/fallback.c \
	exp/fallback/fallback.h \
	exp/fallback/flow.c \
	exp/fallback/intf.c \
	exp/fallback/mr.c \
	exp/fallback/post.c \
	exp/fallback/qp.c \
	exp/fallback/query.c \
	exp/fallback/route.c \
	exp/fallback/srq.c \
	exp/fallback/task.c \
	exp/fallback/translate.c \
	exp/fallback/translate.h \
	exp/fallback/wq.c \
	exp/fallback/wrapper.c \
	exp/fallback/wrapper.h \
	exp/faults.c \
	exp/faults.h \
	exp/introspect.c \
	exp/match.c \
	exp/names.c \
	exp/plugins.c \
	exp/plugins.h \
	exp/setenv.c \
	exp/setenv.h \
	exp/stubs.c
