/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_poll_cq and ibv_exp_poll_cq. */
#include "verbs/poll.h"

#include <sched.h>

#include "memory/transfer.h"
#include "verbs/ops.h"

/* Whoever we are waiting for may need our CPU. */
#define YIELD_AFTER (5 * SOFT_USEC)

bool soft_poll_contend(struct soft_cq *cq)
{
	struct soft_context *context = cq->context;

	if (soft_cq_count(cq)) {
		soft_lock_contended(&context->lock);
		return true;
	}
	if (soft_lock_try(&context->lock))
		return true;
	/* The holder may be the engine, which leaves when it sees us, or may want our CPU. */
	soft_engine_count_poll(&context->engine);
	if (load_relaxed(&context->engine.polls) % SOFT_IDLE_POLLS == 0)
		sched_yield();
	return false;
}

bool soft_poll_idle(struct soft_context *context)
{
	uint64_t now;
	bool blocks_peer;

	if (context->idle_polls % SOFT_IDLE_POLLS)
		return false;
	now = soft_now();
	blocks_peer = soft_progress_blocks_peer(context, &context->node.record->poller_cpu);
	if (soft_progress_idle(context, now) || context->idle_polls == SOFT_FIRST_IDLE_POLLS)
		context->idle_since = now;
	return blocks_peer && now - context->idle_since > YIELD_AFTER;
}

void soft_poll_yield(void)
{
	sched_yield();
}

void soft_poll_finish_entry(struct soft_cqe *cqe)
{
	struct soft_endpoint *endpoint = cqe->endpoint;
	struct soft_context *context = endpoint->context;
	int saved_errno = errno;

	if (cqe->inlined &&
	    !soft_sgl_transfer(&context->keys,
			       (struct soft_sgl){ cqe->inlined->sges, endpoint->rq->pd }, 0,
			       soft_rwqe_inline_data(endpoint->rq, cqe->inlined), cqe->wc.byte_len,
			       SOFT_STORE, context->reason)) {
		cqe->wc.status = IBV_WC_LOC_PROT_ERR;
		soft_endpoint_keep_reason(endpoint);
		soft_endpoint_doom(endpoint);
	}
	if (cqe->wc.status != IBV_WC_SUCCESS && endpoint->reason)
		verbs_exp_refuse(context->ibv, EIO, "%s on queue %#x: %s",
				 ibv_wc_status_str(cqe->wc.status), cqe->wc.qp_num,
				 endpoint->reason);
	errno = saved_errno;
}

uint64_t soft_wallclock(uint64_t timestamp)
{
	return timestamp + (soft_clock(CLOCK_REALTIME) - soft_now());
}

static int poll_cq(struct ibv_cq *ibv, int num_entries, struct ibv_wc *wc)
{
	struct soft_poll poll;
	struct soft_cqe *cqe;
	int count = 0;

	if (!soft_poll_begin(&poll, &to_cq(ibv)->cq))
		return 0;
	for (uint32_t run; (run = soft_cq_take(poll.cq, num_entries - count, &cqe));
	     count += (int)run) {
		for (const struct soft_cqe *end = cqe + run; cqe != end; cqe++) {
			soft_poll_accept(cqe);
			*wc++ = cqe->wc;
		}
	}
	soft_poll_end(&poll);
	return count;
}

#define END_OF(member) (offsetof(struct ibv_exp_wc, member) + sizeof(uint64_t))

/* A caller with an older header has fewer members. Each is written only if it fits. */
SOFT_INLINE void fill_exp(const struct soft_verbs_cq *cq, const struct soft_cqe *cqe,
			  struct ibv_exp_wc *wc, uint32_t size)
{
	const struct soft_endpoint *endpoint = cqe->endpoint;
	struct ibv_srq *srq = cqe->wc.opcode & IBV_WC_RECV ? endpoint->srq : NULL;
	uint64_t flags = cqe->wc.wc_flags;

	memcpy(wc, &cqe->wc, sizeof(cqe->wc));
	if (unlikely(endpoint->detail_exp))
		flags = endpoint->detail_exp(cqe, wc, size);
	if (unlikely(cq->cq.timestamps) && size >= END_OF(timestamp)) {
		wc->timestamp = soft_exp_timestamp(cq, cqe);
		flags |= IBV_EXP_WC_WITH_TIMESTAMP;
	}
	if (size >= END_OF(qp))
		wc->qp = endpoint->qp;
	if (size >= END_OF(srq))
		wc->srq = srq;
	if (size >= END_OF(dct))
		wc->dct = endpoint->dct;
	if ((cqe->wc.opcode & IBV_WC_RECV) && cqe->wc.status == IBV_WC_SUCCESS)
		flags |= IBV_EXP_WC_WITH_SL | IBV_EXP_WC_WITH_SLID;
	if (size >= END_OF(exp_wc_flags))
		wc->exp_wc_flags = flags | (endpoint->qp ? IBV_EXP_WC_QP : 0) |
				   (srq ? IBV_EXP_WC_SRQ : 0) |
				   (endpoint->dct ? IBV_EXP_WC_DCT : 0);
}

/* Whether fill_exp() would add the same to both. */
SOFT_INLINE bool is_like(const struct soft_cqe *cqe, const struct soft_cqe *other)
{
	return cqe->endpoint == other->endpoint && cqe->wc.opcode == other->wc.opcode &&
	       cqe->wc.status == other->wc.status && cqe->wc.wc_flags == other->wc.wc_flags;
}

/* Fills whole entries. Most are like the one before, and take their exp members from it. */
SOFT_INLINE void fill_whole(struct soft_verbs_cq *cq, struct soft_cqe *cqe,
			    const struct soft_cqe *end, struct ibv_exp_wc *wc)
{
	const size_t start = offsetof(struct ibv_exp_wc, qp);
	uint8_t members[END_OF(exp_wc_flags) - offsetof(struct ibv_exp_wc, qp)];

	soft_poll_accept(cqe);
	for (;;) {
		const struct soft_cqe model = { .wc = cqe->wc,
						.endpoint = cqe->endpoint->detail_exp ||
									    cq->cq.timestamps
								    ? NULL
								    : cqe->endpoint };

		fill_exp(cq, cqe, wc, sizeof(*wc));
		if (++cqe == end)
			return;
		memcpy(members, (uint8_t *)wc++ + start, sizeof(members));
		for (soft_poll_accept(cqe); likely(is_like(cqe, &model)); soft_poll_accept(cqe)) {
			memcpy(wc, &cqe->wc, sizeof(cqe->wc));
			memcpy((uint8_t *)wc++ + start, members, sizeof(members));
			if (++cqe == end)
				return;
		}
	}
}

static int exp_poll_cq(struct ibv_cq *ibv, int num_entries, struct ibv_exp_wc *wc, uint32_t wc_size)
{
	const struct soft_cqe *cqe;
	struct soft_cqe *first;
	struct soft_poll poll;
	int count = 0;

	if (soft_require(ibv->context, wc_size >= sizeof(struct ibv_wc),
			 "wc_size is %u, below the size of struct ibv_wc", wc_size))
		return -EINVAL;
	if (!soft_poll_begin(&poll, &to_cq(ibv)->cq))
		return 0;
	if (likely(wc_size == sizeof(*wc)))
		for (uint32_t run; (run = soft_cq_take(poll.cq, num_entries - count, &first));
		     count += (int)run)
			fill_whole(to_cq(ibv), first, first + run, wc + count);
	else
		for (; count < num_entries && (cqe = soft_poll_next(poll.cq)); count++)
			fill_exp(to_cq(ibv), cqe, (void *)((uint8_t *)wc + (size_t)count * wc_size),
				 wc_size);
	soft_poll_end(&poll);
	return count;
}

void soft_set_poll_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .poll_cq = poll_cq);
	SOFT_SET_EXP_OPS(context, .drv_exp_poll_cq = exp_poll_cq);
}
