# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Legacy providers and ABI 1.0 programs.
libibverbs_exp_la_SOURCES += \
	compat/abi_1_0.h \
	compat/abi_1_0_context.c \
	compat/abi_1_0_events.c \
	compat/abi_1_0_objects.c \
	compat/abi_1_0_objects.h \
	compat/abi_1_0_post.c \
	compat/classic.h \
	compat/event_subject.h \
	compat/legacy.c \
	compat/legacy.h \
	compat/legacy_events.c \
	compat/legacy_sysfs.c
