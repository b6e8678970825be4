/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the front must know about programs bound to the IBVERBS_1.0 symbol versions. */
#ifndef COMPAT_ABI_1_0_H
#define COMPAT_ABI_1_0_H

#include <infiniband/verbs.h>

#include "src/core/util.h"

/* The two channel verbs have one version only, so old and new programs call the same symbol. */
bool is_context_1_0(const void *context);
bool is_channel_1_0(const void *channel);
void *channel_1_0_create(void *context);
int channel_1_0_destroy(void *channel);

#endif
