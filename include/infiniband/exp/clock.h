/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The device's clock, and completion timestamps. */
#ifndef INFINIBAND_EXP_CLOCK_H
#define INFINIBAND_EXP_CLOCK_H

#include <infiniband/exp/context.h>

enum ibv_exp_clock_info_comp_mask {
	IBV_EXP_CLOCK_INFO_RESERVED = 1 << 0,
};

/* A snapshot that relates cycles to nanoseconds. Refresh it about once a second. */
struct ibv_exp_clock_info {
	uint64_t cycles;
	uint64_t nsec;
	uint64_t frac;
	uint64_t mask; /* of the counter's bits */
	uint32_t shift;
	uint32_t mult;
	uint32_t comp_mask;
};

enum ibv_exp_values_comp_mask {
	IBV_EXP_VALUES_HW_CLOCK_NS = 1 << 0, /* the counter in nanoseconds; not wall time */
	IBV_EXP_VALUES_HW_CLOCK = 1 << 1,    /* the counter, in the unit of timestamps */
	IBV_EXP_VALUES_CLOCK_INFO = 1 << 2,
	IBV_EXP_VALUES_RESERVED = 1 << 3,
};

struct ibv_exp_values {
	uint32_t comp_mask; /* in: no unknown bit; out: the values filled */
	uint64_t hwclock_ns;
	uint64_t hwclock;
	struct ibv_exp_clock_info clock_info;
};

/*
 * Reads the values named in @q_values. Returns 0, a negated errno value, or EINVAL for a bad mask.
 */
static inline int ibv_exp_query_values(struct ibv_context *context, int q_values,
				       struct ibv_exp_values *values)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, drv_exp_query_values);

	return block ? block->drv_exp_query_values(context, q_values, values) : -errno;
}

/* Converts a timestamp within half the counter's range of the snapshot. Returns 0 on a bad mask. */
static inline uint64_t ibv_exp_cqe_ts_to_ns(struct ibv_exp_clock_info *clock_info, uint64_t ts)
{
	const struct ibv_exp_clock_info *at = clock_info;
	uint64_t after = (ts - at->cycles) & at->mask;
	uint64_t before = (at->cycles - ts) & at->mask;

	if (at->comp_mask) {
		errno = EINVAL;
		return 0;
	}
	if (after <= at->mask / 2)
		return at->nsec + ((after * at->mult + at->frac) >> at->shift);
	return at->nsec - ((before * at->mult - at->frac) >> at->shift);
}

#endif
