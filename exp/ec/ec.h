/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the rest of the library tells the erasure-coding fallback, and asks of it. */
#ifndef EXP_EC_EC_H
#define EXP_EC_EC_H

#include "exp/context.h"

/* clang-format off */
#define FOR_EACH_EC_VERB(X) \
	X(alloc_ec_calc) X(dealloc_ec_calc) X(ec_poll) X(ec_encode_send) \
	X(ec_encode_sync) X(ec_encode_async) X(ec_decode_sync) X(ec_decode_async) \
	X(ec_update_sync) X(ec_update_async)
/* clang-format on */

#define EC_MAX_BLOCKS 255
#define EC_MAX_INFLIGHT 65536

/* Bit w - 1 for each GF(2^w) that it can work in. */
uint32_t ec_fields(void);

/* Frees the context's calculators; and later, what is known of its regions. */
void ec_calcs_close(struct ibv_context *context);
void ec_regions_close(struct exp_context *exp);

/*
 * Blocks are named by key, and no verb tells what a key stands for. So each region of host memory
 * is noted when it is registered.
 */
struct ec_region {
	uint32_t lkey, pd;
	unsigned int access;
	bool withdrawn;
	uint64_t serial; /* tells it from later regions with the same key; 0 for none */
	uint64_t iova, length;
	uintptr_t host;
};

/* Returns @mr, which may be NULL. If memory runs out, deregisters it, refuses and returns NULL. */
struct ibv_mr *ec_region_add(struct ibv_mr *mr, uint64_t iova, unsigned int access);

/*
 * Call the first before @mr, which may be NULL, is deregistered or changed. It waits for
 * asynchronous work that is using it. Then call one of the others with what it returned.
 */
struct ec_region ec_region_withdraw(struct ibv_mr *mr);
void ec_region_settle(struct ibv_context *context, const struct ec_region *old, bool gone);
void ec_region_change(struct ibv_mr *mr, const struct ec_region *old, int flags,
		      unsigned int access);

#endif
