/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A provider written to the classic layout, which moves data between QPs of one thread. */
#ifndef TESTS_LIBRARY_CLASSIC_H
#define TESTS_LIBRARY_CLASSIC_H

#include "harness.h"

struct classic_log {
	int contexts, cq_hooks, async_hooks;
};

extern struct classic_log classic_log;
extern struct ibv_device classic_device;

/* Registers classic_0 and returns it. */
struct ibv_device *classic_register(void);

/* What the provider's alloc_context does to a context, for a provider that was given one. */
void classic_fill_context(struct ibv_context *context);

#endif
