# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Looking into the contexts of a software fabric from outside.
libibverbs_exp_la_SOURCES += \
	providers/soft/inspect/answer.c \
	providers/soft/inspect/ask.c \
	providers/soft/inspect/inspect.h \
	providers/soft/inspect/report.h
