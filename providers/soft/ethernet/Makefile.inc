# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Raw packet QPs, flow rules and RSS on the software device.
libibverbs_exp_la_SOURCES += \
	providers/soft/ethernet/flow.c \
	providers/soft/ethernet/objects.h \
	providers/soft/ethernet/packet.c \
	providers/soft/ethernet/packet.h \
	providers/soft/ethernet/post.c \
	providers/soft/ethernet/post.h \
	providers/soft/ethernet/qp.c \
	providers/soft/ethernet/receive.c \
	providers/soft/ethernet/rss.c \
	providers/soft/ethernet/rss.h \
	providers/soft/ethernet/rules.c \
	providers/soft/ethernet/rules.h \
	providers/soft/ethernet/specs.c \
	providers/soft/ethernet/transmit.c \
	providers/soft/ethernet/wire.h \
	providers/soft/ethernet/wq.c
libibverbs_exp_la_LIBADD += $(ISAL_LIBS)
