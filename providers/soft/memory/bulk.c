/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Weighing the two ways of writing to a ring. */
#include "memory/bulk.h"

void soft_bulk_weigh(struct soft_bulk *bulk, uint32_t length)
{
	uint32_t *average = &bulk->cost[soft_bulk_streams(bulk)];
	uint64_t cost;

	/* Stores that are still on their way count too. */
	atomic_thread_fence(memory_order_seq_cst);
	cost = soft_min((soft_now() - bulk->started) * 1000 / length, UINT16_MAX);
	/* A page fault or an interrupt makes a copy slower, and nothing makes it faster. */
	if (!*average || cost < *average)
		*average = *average ? (*average + cost) / 2 : cost;
	else
		*average += (soft_min(cost, 2 * *average) - *average) / 4;
	/* The consumer must then read from memory, which this clock does not see. */
	bulk->streams = bulk->cost[true] * 6 / 5 < bulk->cost[false];
}
