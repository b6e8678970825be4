# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The software device's faults on demand.
libibverbs_exp_la_SOURCES += \
	providers/soft/faults/faults.c \
	providers/soft/faults/faults.h \
	providers/soft/faults/plan.c \
	providers/soft/faults/plan.h \
	providers/soft/faults/traffic.c
