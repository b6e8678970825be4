# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The core, and the front of stock libibverbs.
libibverbs_exp_la_SOURCES += \
	src/core/context.c \
	src/core/context.h \
	src/core/devices.c \
	src/core/devices.h \
	src/core/environment.c \
	src/core/environment.h \
	src/core/loader.c \
	src/core/object_state.c \
	src/core/object_state.h \
	src/core/objects.c \
	src/core/objects.h \
	src/core/report.c \
	src/core/settings.c \
	src/core/settings.h \
	src/core/shared_pages.c \
	src/core/stable_list.h \
	src/core/stable_ops.c \
	src/core/stable_slots.c \
	src/core/stock.c \
	src/core/stock.h \
	src/core/util.c \
	src/core/util.h \
	src/front/address.c \
	src/front/device_list.c \
	src/front/events.c \
	src/front/front.h \
	src/front/memory.c \
	src/front/open.c \
	src/front/query.c \
	src/front/queues.c \
	src/front/recent.c
