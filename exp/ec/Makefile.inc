# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Erasure coding on the CPU, as the fallback of every device.
libibverbs_exp_la_LIBADD += $(ISAL_LIBS)
libibverbs_exp_la_SOURCES += \
	exp/ec/calc.c \
	exp/ec/calc.h \
	exp/ec/ec.h \
	exp/ec/field.c \
	exp/ec/field.h \
	exp/ec/job.c \
	exp/ec/job.h \
	exp/ec/regions.c \
	exp/ec/regions.h
