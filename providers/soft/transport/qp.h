/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A queue pair as the transport sees it: a send queue, an endpoint, and a state. */
#ifndef SOFT_TRANSPORT_QP_H
#define SOFT_TRANSPORT_QP_H

#include "memory/transfer.h"
#include "transport/endpoint.h"
#include "transport/wqe.h"

/* What injected faults have in store for the request before @judged. */
struct soft_fate {
	uint32_t judged;
	uint8_t status;
	bool dropped, eventful;
	uint64_t request, delay;
};

struct soft_sq {
	uint8_t *wqes;
	uint32_t mask, stride;
	/* Counters of requests. Each is at least the next. */
	uint32_t posted, next, done, reported, freed;
	uint32_t offset; /* how much of the next request has gone */
	uint32_t psn;
	struct soft_cq *cq;

	/* Whatever is in flight went to this peer, so nothing can overtake it. */
	struct soft_peer *peer;
	uint32_t in_flight; /* fragments */
	bool reading;	    /* some of them are reads or atomics */
	uint8_t one_sided_run;

	bool running; /* the state allows sending, and no retry is awaited */
	bool gated;   /* managed, in SQD or under faults: not all that is posted may run */
	bool managed, draining, reports_drained;
	uint32_t enabled, drain_end;
	struct soft_gate gate;

	uint8_t retries, rnr_retries; /* used since the last success */
	/* How long the peer had been silent, at that place in its ring, when we began to wait. */
	uint64_t silence_before;
	uint32_t silent_tail;
	struct soft_timer retry_timer;
	struct soft_list member; /* runnable, or waiting for room or for a CQ */
	struct soft_fate fate;
};

/* What the peer's segment said at one epoch about the key that was used last. */
struct soft_shortcut {
	uint64_t epoch;
	uint64_t iova, length;
	uint8_t *mapped; /* NULL if only the kernel can reach the memory */
	uint64_t host;
	_Atomic uint32_t *psn;
	uint32_t rkey;
	uint32_t access; /* 0 if there is no shortcut */
	uint32_t mappings_version;
};

struct soft_qp {
	struct soft_sq sq;
	struct soft_envelope envelope;
	struct soft_aim aim; /* of the request that the envelope was last made for */
	uint32_t peer_node;
	uint8_t service; /* the transport, with the service level in the upper half */
	bool addressed;	 /* each request has a struct soft_destination */
	bool reliable;
	struct soft_shortcut shortcut;
	struct soft_endpoint endpoint;
	struct soft_rq rq;
	struct ibv_qp_attr attr; /* with the state */
	struct soft_route route;
	struct soft_wire *wire; /* of a raw packet QP */
};

static inline struct soft_qp *soft_endpoint_qp(struct soft_endpoint *endpoint)
{
	return endpoint && endpoint->qp ? container_of(endpoint, struct soft_qp, endpoint) : NULL;
}

SOFT_INLINE struct soft_wqe *soft_sq_wqe(const struct soft_sq *sq, uint32_t index)
{
	return soft_slot_at(sq->wqes, sq->mask, sq->stride, index);
}

/* Does not wrap. */
SOFT_INLINE struct soft_wqe *soft_sq_after(const struct soft_sq *sq, const struct soft_wqe *wqe)
{
	return (void *)((uint8_t *)wqe + sq->stride);
}

SOFT_INLINE struct soft_destination *soft_wqe_destination(const struct soft_sq *sq,
							  const struct soft_wqe *wqe)
{
	return (struct soft_destination *)((uint8_t *)wqe + sq->stride) - 1;
}

SOFT_INLINE struct soft_sgl soft_wqe_sgl(const struct soft_qp *qp, const struct soft_wqe *wqe)
{
	return (struct soft_sgl){ wqe->sges, qp->endpoint.view.pd };
}

/* Asks for the line that a write is about to store to, so that it travels during the checks. */
SOFT_INLINE void soft_qp_expect_write(const struct soft_qp *qp, uint64_t addr, uint32_t rkey)
{
	const struct soft_shortcut *shortcut = &qp->shortcut;

	if (shortcut->mapped && shortcut->rkey == rkey && addr - shortcut->iova < shortcut->length)
		soft_prefetch_for_write(shortcut->mapped + (addr - shortcut->iova));
}

/* Whether the queue is already addressed as @wqe asks. */
SOFT_INLINE bool soft_wqe_is_addressed(const struct soft_qp *qp, const struct soft_wqe *wqe)
{
	return !qp->addressed ||
	       soft_aims_agree(&soft_wqe_destination(&qp->sq, wqe)->aim, &qp->aim);
}

static inline void soft_sq_set_gated(struct soft_qp *qp)
{
	qp->sq.gated =
		qp->sq.managed || qp->attr.qp_state == IBV_QPS_SQD || qp->endpoint.context->faults;
}

const char *soft_qp_state_name(enum ibv_qp_state state);

void soft_qp_init(struct soft_context *context, struct soft_qp *qp, enum soft_transport transport);

/* Makes the QP act on qp->attr, which was in state @from before, and on qp->route. */
void soft_qp_apply(struct soft_qp *qp, enum ibv_qp_state from, int mask);

/* Takes the QP out of the transport for good. Can be repeated. */
void soft_qp_remove(struct soft_qp *qp);

/* Moves to the error state and flushes both queues. The cause is in context->reason. */
void soft_qp_fail(struct soft_qp *qp);

/* Completes the oldest request with @status, and the rest as flushed. */
void soft_sq_fail(struct soft_qp *qp, enum ibv_wc_status status);

/* Flushes what has been posted to a queue that is in error. */
void soft_sq_flush(struct soft_qp *qp);
void soft_rq_flush(struct soft_qp *qp);

void soft_sq_report(struct soft_qp *qp, const struct soft_wqe *wqe, enum ibv_wc_status status);

/* The oldest request has succeeded. */
SOFT_INLINE void soft_sq_complete(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	qp->sq.done++;
	if (wqe->flags & SOFT_SIGNALED)
		soft_sq_report(qp, wqe, IBV_WC_SUCCESS);
}

/* The next request is finished, and nothing is ahead of it. */
SOFT_INLINE void soft_sq_finish(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	qp->sq.next++;
	qp->sq.offset = 0;
	soft_sq_complete(qp, wqe);
}

/* Frees what the requests from @first on own. */
void soft_sq_discard(struct soft_sq *sq, uint32_t first);

/* Fails the QPs that soft_endpoint_doom() has marked. */
void soft_qps_fail_doomed(struct soft_timer *timer);

#endif
