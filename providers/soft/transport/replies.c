/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Turning replies and acknowledgements into completions. */
#include "transport/replies.h"

#include "memory/transfer.h"
#include "transport/policy.h"
#include "transport/requester.h"
#include "transport/retry.h"

static SOFT_COLD void fail_bad_response(struct soft_qp *qp)
{
	soft_context_explain(qp->endpoint.context, "the peer's reply does not match the request");
	soft_sq_fail(qp, IBV_WC_BAD_RESP_ERR);
}

/* Lands @flight, and up to @most in all of those after it that are of its QP. Returns how many. */
SOFT_INLINE uint32_t land(struct soft_peer *peer, struct soft_flight *flight, uint32_t most)
{
	struct soft_qp *qp = flight->qp;
	struct soft_sq *sq = &qp->sq;
	uint32_t count = 0, bytes = 0;

	do {
		flight->qp = NULL;
		bytes += flight->length;
		if (likely(flight->completes))
			soft_sq_complete(qp, soft_sq_wqe(sq, sq->done));
	} while (++count != most && (++flight)->qp == qp && !flight->needs_reply);
	sq->in_flight -= count;
	sq->retries = 0;
	sq->rnr_retries = 0;
	soft_policy_credit(&peer->policy, count, bytes);
	if (unlikely(sq->next != sq->posted || sq->draining))
		soft_sq_schedule(qp);
	return count;
}

/* The requests before @end have been executed. */
static void land_until(struct soft_peer *peer, uint32_t end)
{
	for (uint32_t i = peer->requests.tail; i != end;) {
		struct soft_flight *flight = &peer->flights[i % SOFT_RING_SLOTS];

		if (unlikely(flight->qp && flight->needs_reply))
			fail_bad_response(flight->qp);
		i += flight->qp ? land(peer, flight, soft_min(end - i, soft_ring_until_wrap(i)))
				: 1;
	}
	soft_ring_reclaim(&peer->requests, end);
}

static void take_data(struct soft_flight *flight, const uint8_t *payload, uint32_t length)
{
	struct soft_qp *qp = flight->qp;
	struct soft_context *context = qp->endpoint.context;
	const struct soft_wqe *wqe = soft_sq_wqe(&qp->sq, flight->wqe);

	if (unlikely(!flight->needs_reply || length != flight->length))
		fail_bad_response(qp);
	else if (unlikely(!soft_sgl_transfer(&context->keys, soft_wqe_sgl(qp, wqe), flight->offset,
					     payload, length, SOFT_STORE_ORDERED, context->reason)))
		soft_sq_fail(qp, IBV_WC_LOC_PROT_ERR);
	else
		flight->needs_reply = false;
}

static SOFT_COLD void take_refusal(struct soft_flight flight, const struct soft_message *reply,
				   const uint8_t *text)
{
	struct soft_qp *qp = flight.qp;
	uint32_t status = reply->immediate;

	soft_context_explain(qp->endpoint.context, "%.*s", (int)reply->length, (const char *)text);
	if (reply->opcode == SOFT_REPLY_DROPPED)
		soft_retry_lost(qp, &flight);
	else if (reply->opcode == SOFT_REPLY_NOT_READY)
		soft_retry_not_ready(qp, &flight, reply->immediate);
	else if (status >= IBV_WC_REM_INV_REQ_ERR && status <= IBV_WC_REM_OP_ERR)
		soft_sq_fail(qp, status);
	else
		fail_bad_response(qp);
}

static void take_reply(struct soft_peer *peer, const struct soft_message *slot)
{
	struct soft_producer *requests = &peer->requests;
	struct soft_message reply;
	struct soft_flight *flight;
	const uint8_t *payload;
	uint32_t in_data;

	soft_ring_copy(&reply, slot);
	soft_ring_follow(&peer->answers, reply.flags);
	in_data = reply.length > SOFT_SLOT_PAYLOAD ? reply.length : 0;
	payload = in_data ? soft_ring_data(&peer->answers, in_data) : reply.payload;
	if (likely(reply.psn - requests->tail < requests->head - requests->tail)) {
		land_until(peer, reply.psn);
		flight = &peer->flights[reply.psn % SOFT_RING_SLOTS];
		if (flight->qp && likely(reply.opcode == SOFT_REPLY_DATA))
			take_data(flight, payload, reply.length);
		else if (flight->qp && flight->qp->reliable)
			take_refusal(*flight, &reply, payload);
		land_until(peer, reply.psn + 1);
	}
	soft_ring_advance(&peer->answers, in_data);
	if (in_data)
		soft_ring_release(&peer->answers);
}

bool soft_replies_process(struct soft_peer *peer, bool thorough)
{
	struct soft_producer *requests = &peer->requests;
	uint32_t start = requests->tail, first_reply = peer->answers.next;
	/* Read before the replies, so it covers no request whose refusal we have yet to see. */
	uint32_t consumed = thorough ? soft_ring_consumed(requests) : start;
	const struct soft_message *slot;

	while (peer->answers.next - first_reply < SOFT_RING_SLOTS &&
	       (slot = soft_ring_peek(&peer->answers)))
		take_reply(peer, slot);
	if (peer->answers.next != first_reply) {
		soft_ring_release(&peer->answers);
		soft_link_notify(&peer->link);
	}
	if (soft_before(requests->tail, consumed))
		land_until(peer, consumed);
	if (requests->tail == start)
		return false;
	peer->stuck = false;
	if (unlikely(peer->policy.streaming) && !soft_peer_has_flights(peer))
		soft_policy_review(peer, soft_now());
	return true;
}
