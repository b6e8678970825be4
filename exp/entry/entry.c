/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The table of entries. */
#include "exp/entry/entry.h"

#define NAME_ENTRY(verb) .drv_exp_##verb = entry_##verb,
const struct verbs_exp_drv_ops exp_entries = { .sz = sizeof(exp_entries),
					       FOR_EACH_ENTRY(NAME_ENTRY) };
