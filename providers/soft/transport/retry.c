/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Retry counts and timers. */
#include "transport/retry.h"

#include "transport/requester.h"
#include "transport/timer.h"

#define RNR_RETRY_FOREVER 7
/* A peer that is running but silent is short of CPU time, which a NIC never is. */
#define PATIENCE_WITH_RUNNING_PEER (10 * SOFT_SEC)
#define PATIENCE_WHEN_UNRELIABLE (100 * SOFT_MSEC)

/* The InfiniBand table: 10, 20, 30, 40, 60, 80, 120 microseconds and so on, with 0 the longest. */
static uint64_t rnr_delay(uint32_t code)
{
	code = code % 32 ? code % 32 : 32;
	if (code == 1)
		return 10 * SOFT_USEC;
	return (code % 2 ? 30 * SOFT_USEC : 20 * SOFT_USEC) << (code / 2 - 1);
}

static uint64_t ack_timeout(const struct soft_qp *qp)
{
	return qp->attr.timeout ? UINT64_C(4096) << qp->attr.timeout : 0;
}

void soft_retry_recall(struct soft_qp *qp)
{
	struct soft_sq *sq = &qp->sq;

	sq->running = false;
	sq->silence_before = 0;
	soft_list_remove(&sq->member);
	if (!sq->in_flight)
		return;
	for (uint32_t i = sq->peer->requests.tail; i != sq->peer->requests.head; i++)
		if (sq->peer->flights[i % SOFT_RING_SLOTS].qp == qp)
			sq->peer->flights[i % SOFT_RING_SLOTS].qp = NULL;
	sq->in_flight = 0;
}

void soft_retry_resume(struct soft_timer *timer)
{
	struct soft_qp *qp = container_of(timer, struct soft_qp, sq.retry_timer);

	if (qp->sq.retries > qp->attr.retry_cnt) {
		soft_context_explain(qp->endpoint.context, "%s",
				     qp->endpoint.reason ? qp->endpoint.reason : "no reply");
		soft_sq_fail(qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	qp->sq.running = true;
	soft_sq_run(qp);
}

static void go_back(struct soft_qp *qp, const struct soft_flight *flight)
{
	soft_retry_recall(qp);
	qp->sq.next = flight->wqe;
	qp->sq.offset = flight->offset;
	qp->sq.psn = flight->psn;
}

/* Hardware learns of each loss only when its timer runs out, and so also of the last. */
static void await_timeout(struct soft_qp *qp, uint64_t delay)
{
	if (qp->attr.timeout)
		qp->sq.retries++;
	if (qp->sq.retries > qp->attr.retry_cnt)
		soft_endpoint_keep_reason(&qp->endpoint);
	soft_timer_start(qp->endpoint.context, &qp->sq.retry_timer, delay);
}

void soft_retry_lost(struct soft_qp *qp, const struct soft_flight *flight)
{
	go_back(qp, flight);
	await_timeout(qp, qp->attr.timeout ? ack_timeout(qp) : PATIENCE_WHEN_UNRELIABLE);
}

void soft_retry_unreachable(struct soft_qp *qp)
{
	soft_retry_recall(qp);
	/* With no timeout hardware would wait for ever, but we know that nobody will answer. */
	if (qp->attr.timeout)
		await_timeout(qp, ack_timeout(qp));
	else
		soft_sq_fail(qp, IBV_WC_RETRY_EXC_ERR);
}

void soft_retry_not_ready(struct soft_qp *qp, const struct soft_flight *flight, uint32_t timer)
{
	go_back(qp, flight);
	qp->sq.retries = 0;
	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER && qp->sq.rnr_retries++ >= qp->attr.rnr_retry)
		soft_sq_fail(qp, IBV_WC_RNR_RETRY_EXC_ERR);
	else
		soft_timer_start(qp->endpoint.context, &qp->sq.retry_timer, rnr_delay(timer));
}

/* A QP that began to wait after the peer fell silent still gets the whole of its own time. */
static void time_out(struct soft_qp *qp, uint64_t silence, bool peer_is_at_fault)
{
	struct soft_sq *sq = &qp->sq;
	uint32_t tail = sq->peer->requests.tail;

	if (!sq->silence_before || sq->silent_tail != tail) {
		sq->silence_before = silence;
		sq->silent_tail = tail;
	}
	silence -= soft_min(sq->silence_before, silence);
	if (!peer_is_at_fault || !qp->attr.timeout ||
	    silence < ack_timeout(qp) * (qp->attr.retry_cnt + 1))
		return;
	soft_context_explain(qp->endpoint.context, "the peer has not answered for %u ms",
			     (unsigned int)(silence / SOFT_MSEC));
	soft_sq_fail(qp, IBV_WC_RETRY_EXC_ERR);
}

void soft_retry_time_out(struct soft_peer *peer, uint64_t silence)
{
	bool at_fault = silence >= PATIENCE_WITH_RUNNING_PEER ||
			(silence >= PATIENCE_WHEN_UNRELIABLE &&
			 soft_link_may_be_stopped(&peer->context->node, &peer->link));

	for (uint32_t i = peer->requests.tail; i != peer->requests.head; i++) {
		struct soft_qp *qp = peer->flights[i % SOFT_RING_SLOTS].qp;

		if (qp && qp->reliable)
			time_out(qp, silence, at_fault);
	}
	soft_list_for_each(qp, &peer->waiting, struct soft_qp, sq.member) {
		if (qp->reliable)
			time_out(qp, silence, at_fault);
		else if (at_fault)
			soft_list_move(&peer->context->runnable, &qp->sq.member);
	}
	peer->stuck |= at_fault;
}
