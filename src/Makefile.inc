# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The core, and the front of stock libibverbs.

# An rdma-core outside the system's directories brings its own libnl, and the linker and the loader
# must find both. In a cross build those directories are not the ones of the machine that runs it.
stock_libdirs = $(sort $(patsubst -L%,%,$(filter -L%,$(IBVERBS_LIBS) $(LIBNL_LIBS))))
stock_search = -Wl,-rpath$(if $(filter $(build_triplet),$(host_triplet)),,-link),
AM_LDFLAGS += $(addprefix $(stock_search),$(stock_libdirs))

libibverbs_exp_la_SOURCES += \
	src/core/context.c \
	src/core/context.h \
	src/core/cq.c \
	src/core/cq.h \
	src/core/devices.c \
	src/core/devices.h \
	src/core/environment.c \
	src/core/environment.h \
	src/core/loader.c \
	src/core/loader.h \
	src/core/object_state.c \
	src/core/object_state.h \
	src/core/objects.c \
	src/core/objects.h \
	src/core/query.c \
	src/core/query.h \
	src/core/report.c \
	src/core/report.h \
	src/core/setting_values.c \
	src/core/settings.c \
	src/core/settings.h \
	src/core/shared_pages.c \
	src/core/shared_pages.h \
	src/core/stable_list.h \
	src/core/stable_ops.c \
	src/core/stable_ops.h \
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
