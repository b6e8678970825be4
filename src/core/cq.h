/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The CQs and completion channels of our providers. */
#ifndef CORE_CQ_H
#define CORE_CQ_H

#include "src/core/context.h"

/*
 * Fills the public members of @cq, which may be NULL, and counts it in its channel once. Returns
 * it; or if memory runs out, destroys it and returns NULL.
 */
struct ibv_cq *fill_cq(struct ibv_cq *cq, struct ibv_context *context,
		       struct ibv_comp_channel *channel, void *cq_context);

/* Returns 0, or refuses a size, channel or vector that no provider could take. */
int check_cq_arguments(struct ibv_context *context, int64_t cqe, struct ibv_comp_channel *channel,
		       int64_t comp_vector);

/* Channels of our providers, with the count of their CQs. */
struct ibv_comp_channel *channel_create(struct ibv_context *context);
int channel_destroy(struct ibv_comp_channel *channel);

#endif
