/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receives that are not the simple case: fragments, multicast, and a lack of buffers. */
#include "transport/receive.h"

#include <inttypes.h>

#include "transport/faults/faults.h"
#include "transport/local.h"
#include "transport/replies.h"

/*
 * A receiver that keeps up with a NIC can fall behind here merely by losing its CPU to us. So once
 * a stream has filled this many buffers, its next message waits a little rather than being lost.
 */
#define STREAM_LENGTH 16
#define GRACE (50 * SOFT_MSEC)

static bool deserves_grace(struct soft_rq *rq)
{
	uint64_t now;

	if (rq->taken - rq->taken_at_last_loss < STREAM_LENGTH)
		return false;
	now = soft_now();
	if (!rq->starved_since)
		rq->starved_since = now;
	if (now - rq->starved_since < GRACE)
		return true;
	rq->taken_at_last_loss = rq->taken;
	rq->starved_since = 0;
	return false;
}

enum soft_verdict soft_receive_starved(struct soft_request *request)
{
	if (!request->impatient || (!soft_is_reliable(soft_request_transport(request)) &&
				    deserves_grace(request->endpoint->rq)))
		return SOFT_LATER;
	return soft_request_refuse(request, SOFT_NOT_READY, "queue %#x has no receive posted",
				   request->endpoint->number);
}

enum soft_verdict soft_receive_fail(struct soft_request *request, const struct soft_rwqe *rwqe,
				    uint64_t needed, enum soft_verdict verdict)
{
	if (verdict == SOFT_RECEIVE_TOO_SHORT)
		soft_request_refuse(request, verdict,
				    "a message of at least %" PRIu64 " bytes met a receive of %u",
				    needed, rwqe->length);
	soft_endpoint_fail_receive(request->endpoint, rwqe->wr_id,
				   verdict == SOFT_RECEIVE_TOO_SHORT ? IBV_WC_LOC_LEN_ERR
								     : IBV_WC_LOC_PROT_ERR);
	return verdict;
}

static enum soft_verdict fill(struct soft_request *request, struct soft_delivery *delivery)
{
	const struct soft_message *message = &request->message;
	const struct soft_rwqe *rwqe = soft_delivery_rwqe(delivery);
	enum soft_verdict verdict = soft_receive_scatter(request, rwqe, delivery->filled);

	delivery->filled += message->length;
	if (verdict == SOFT_ACCEPTED && !(message->flags & SOFT_MESSAGE_LAST))
		return verdict;
	if (verdict == SOFT_ACCEPTED && message->opcode == SOFT_SEND_INV &&
	    !soft_invalidate(request->endpoint, message->immediate, true)) {
		soft_delivery_abandon(delivery);
		return SOFT_INVALID;
	}
	if (verdict == SOFT_ACCEPTED)
		soft_receive_complete(request, rwqe->wr_id, delivery->filled, NULL);
	soft_delivery_close(delivery);
	return verdict;
}

enum soft_verdict soft_receive_fragment(struct soft_request *request)
{
	struct soft_delivery **delivery =
		&request->peer->sources->deliveries[soft_request_source(request)];
	struct soft_endpoint *endpoint = request->endpoint;

	if (unlikely(request->message.flags & SOFT_MESSAGE_ANSWERS) &&
	    soft_replies_collect(request->peer, true))
		return SOFT_LATER;
	if (!(request->message.flags & SOFT_MESSAGE_FIRST)) {
		if (!*delivery || (*delivery)->endpoint != endpoint ||
		    (*delivery)->filled != request->message.offset)
			return soft_request_refuse(request, SOFT_INVALID,
						   "the start of the message is missing");
		return fill(request, *delivery);
	}
	if (*delivery)
		soft_delivery_abandon(*delivery);
	if (!soft_rq_peek(endpoint->rq))
		return soft_receive_starved(request);
	if (!soft_delivery_open(endpoint, delivery))
		return soft_request_refuse(request, SOFT_NOT_READY,
					   "the responder is out of memory");
	return fill(request, *delivery);
}

enum soft_verdict soft_receive_multicast(struct soft_request *request)
{
	const struct soft_envelope *envelope = &request->message.envelope;
	struct soft_context *context = request->peer->context;

	if (envelope->target >= SOFT_MAX_GROUPS ||
	    (envelope->slid == SOFT_LID_ETHERNET) != context->addresses.identity.ethernet)
		return SOFT_ACCEPTED;
	/* It goes to all members at once or waits for all, so none can get it twice. */
	soft_list_for_each(attachment, &context->attachments[envelope->target],
			   struct soft_attachment, member) {
		request->endpoint = attachment->endpoint;
		if (soft_datagram_matches(request) && !soft_rq_peek(request->endpoint->rq) &&
		    soft_receive_starved(request) == SOFT_LATER)
			return SOFT_LATER;
	}
	soft_list_for_each(attachment, &context->attachments[envelope->target],
			   struct soft_attachment, member) {
		struct soft_endpoint *endpoint = attachment->endpoint;
		enum soft_verdict verdict;

		request->endpoint = endpoint;
		request->qp_num = endpoint->number;
		if (!soft_datagram_matches(request) || !soft_rq_peek(endpoint->rq) ||
		    (endpoint->blocks_own_multicast &&
		     soft_request_source_qpn(request) == endpoint->number))
			continue;
		verdict = soft_faults_screen(request) ?: soft_receive_whole(request, 0);
		if (verdict != SOFT_ACCEPTED)
			soft_request_reject(request, verdict);
	}
	return SOFT_ACCEPTED;
}
