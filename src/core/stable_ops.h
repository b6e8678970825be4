/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's table of stable ops, and the slots that stock's inlines call. */
#ifndef CORE_STABLE_OPS_H
#define CORE_STABLE_OPS_H

#include "src/core/context.h"

/* Fills the table, and the slots that inlines call, with stubs. */
void stable_ops_reset(struct context_record *record);

/* Copies the data-path ops of @ops, a table of full size, into ibv_context.ops. */
void stable_ops_expose_classic(struct ibv_context *context, const struct verbs_stable_ops *ops);

/*
 * Fill the slots whose verbs need work from the library besides the provider's op: those of
 * verbs_context before the provider runs, and ibv_context.ops after, as old providers overwrite it.
 */
void stable_slots_install(struct ibv_context *context);
void stable_slots_complete(struct ibv_context *context);

#endif
