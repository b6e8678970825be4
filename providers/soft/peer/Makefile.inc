# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The software device's peer-direct queues.
libibverbs_exp_la_SOURCES += \
	providers/soft/peer/direct.h \
	providers/soft/peer/peek.c \
	providers/soft/peer/range.c \
	providers/soft/peer/range.h \
	providers/soft/peer/trigger.c
