# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Tag matching on the software device.
libibverbs_exp_la_SOURCES += \
	providers/soft/tags/list.c \
	providers/soft/tags/receive.c \
	providers/soft/tags/tags.h
