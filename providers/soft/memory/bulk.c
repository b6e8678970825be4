/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Weighing the two ways of writing to a ring. */
#include "memory/bulk.h"

void soft_bulk_weigh(struct soft_bulk *bulk, uint32_t length)
{
	uint64_t cost;

	/* Stores that are still on their way count too. */
	atomic_thread_fence(memory_order_seq_cst);
	cost = soft_min((soft_now() - bulk->started) * 1000 / length, UINT16_MAX);
	soft_estimate_cost(&bulk->cost[soft_bulk_streams(bulk)], cost);
	/* The consumer must then read from memory, which this clock does not see. */
	bulk->streams = bulk->cost[true] * 6 / 5 < bulk->cost[false];
}
