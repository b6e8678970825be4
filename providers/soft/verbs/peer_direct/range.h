/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory that the device shares with a peer, and lists of operations on it. */
#ifndef SOFT_VERBS_PEER_DIRECT_RANGE_H
#define SOFT_VERBS_PEER_DIRECT_RANGE_H

#include "base/util.h"

struct soft_range {
	const struct ibv_exp_peer_direct_attr *peer;
	struct ibv_exp_peer_buf *buffer; /* if the peer has provided the memory */
	void *memory;
	size_t length;
	uint64_t target_id;
};

/* Returns 0, or refuses a description that is malformed, or a peer that lacks any of @caps. */
int soft_range_check_peer(struct ibv_context *ibv, const struct ibv_exp_peer_direct_attr *peer,
			  uint64_t caps, const char *needs);

/* For a page that stands for the device's registers, and so is never the peer's memory. */
#define SOFT_DOORBELL_PAGE 0

/* Zeroed and registered. Returns 0, or refuses. Close it in either case. */
int soft_range_open(struct ibv_context *ibv, struct soft_range *range,
		    const struct ibv_exp_peer_direct_attr *peer, size_t length, uint32_t direction);
void soft_range_close(struct soft_range *range);

/* Returns 0, or refuses with ENOSPC unless the list has @needed operations. */
int soft_ops_check_room(struct ibv_context *ibv, const struct peer_op_wr *list, uint32_t entries,
			uint32_t needed);

/* Makes @op a store or a poll of @word, which is within @range, and returns the next. */
struct peer_op_wr *soft_op_on_word(struct peer_op_wr *op, enum ibv_exp_peer_op type,
				   const struct soft_range *range, const void *word, uint64_t data);

#endif
