/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receive queues, a QP's own or shared. */
#ifndef SOFT_TRANSPORT_RQ_H
#define SOFT_TRANSPORT_RQ_H

#include "transport/cq.h"

struct soft_rwqe {
	uint64_t wr_id;
	uint32_t length;
	uint32_t num_sge;
	struct ibv_sge sges[];
};

struct soft_rq {
	uint8_t *wqes;
	uint32_t mask, stride;
	uint32_t depth, max_sge;
	/* Counters of requests. Each is at least the next. */
	uint32_t posted, enabled, taken, freed;
	uint32_t pd;
	uint32_t max_inline; /* room at the end of each slot for a message received inline */
	bool managed, ignores_overflow;
	bool accepts_in_reset; /* as MLNX_OFED did, and its programs rely on */
	struct soft_gate gate;

	uint32_t limit; /* of a shared queue that is armed */
	struct soft_event_source *source;

	/* A datagram has been waiting since then for the application to catch up. */
	uint64_t starved_since;
	uint32_t taken_at_last_loss;
};

static inline size_t soft_rwqe_size(uint32_t num_sge)
{
	return sizeof(struct soft_rwqe) + num_sge * sizeof(struct ibv_sge);
}

SOFT_INLINE struct soft_rwqe *soft_rq_wqe(const struct soft_rq *rq, uint32_t index)
{
	return soft_slot_at(rq->wqes, rq->mask, rq->stride, index);
}

SOFT_INLINE void *soft_rwqe_inline_data(const struct soft_rq *rq, const struct soft_rwqe *rwqe)
{
	return (uint8_t *)rwqe + rq->stride - rq->max_inline;
}

/* The next buffer that the device may use, or NULL. */
SOFT_INLINE struct soft_rwqe *soft_rq_peek(const struct soft_rq *rq)
{
	return rq->taken == rq->enabled ? NULL : soft_rq_wqe(rq, rq->taken);
}

/* How many buffers, from the next, lie one after another and can be taken at once. */
SOFT_INLINE uint32_t soft_rq_plain_run(const struct soft_rq *rq)
{
	return soft_min(rq->enabled - rq->taken, soft_until_wrap(rq->mask, rq->taken));
}

SOFT_INLINE void soft_rq_take_many(struct soft_context *context, struct soft_rq *rq, uint32_t count)
{
	rq->taken += count;
	if (unlikely(rq->posted - rq->taken < rq->limit)) {
		rq->limit = 0;
		soft_event_raise(context, rq->source, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
}

SOFT_INLINE void soft_rq_take(struct soft_context *context, struct soft_rq *rq)
{
	soft_rq_take_many(context, rq, 1);
}

#endif
