/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Chooses between rings and process_vm_* for a peer's ordinary memory.
 *
 * The kernel needs nothing of the peer, and so is the safe choice. Rings are several times faster,
 * but only while the peer has a CPU for them. So they are tried when requests are long or come back
 * to back, and given up when they turn out slower than the kernel would have been.
 */
#ifndef SOFT_TRANSPORT_POLICY_H
#define SOFT_TRANSPORT_POLICY_H

#include "transport/peer.h"

#define SOFT_KERNEL_CALL UINT64_C(1200)

/* Nanoseconds that the kernel takes at the usual pace. To ascend it copies each line by itself. */
SOFT_INLINE uint64_t soft_kernel_cost(uint32_t length, bool relaxed)
{
	return SOFT_KERNEL_CALL + (relaxed ? length / 12 : length / 3);
}

/* For a request that could go either way. */
bool soft_policy_prefers_ring(struct soft_peer *peer, uint32_t length, bool relaxed);

void soft_policy_kernel_used(struct soft_policy *policy, uint32_t length);

/* Counts fragments that the ring has carried, of @length bytes in all. */
SOFT_INLINE void soft_policy_credit(struct soft_policy *policy, uint32_t fragments, uint32_t length)
{
	uint64_t cost =
		(fragments - 1) * SOFT_KERNEL_CALL + soft_kernel_cost(length, policy->relaxed);

	policy->loss -= (int64_t)cost;
}

/* Weighs the time since the last review against what was carried in it. */
void soft_policy_review(struct soft_peer *peer, uint64_t now);

#endif
