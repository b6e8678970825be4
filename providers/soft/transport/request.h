/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A request in the hands of the responder, and what can become of it. */
#ifndef SOFT_TRANSPORT_REQUEST_H
#define SOFT_TRANSPORT_REQUEST_H

#include "transport/peer.h"

enum soft_verdict {
	SOFT_ACCEPTED,
	SOFT_LATER, /* it stays in the ring */
	/* The refusals, each with its cause in context->reason. */
	SOFT_DROPPED,
	SOFT_NOT_READY,
	SOFT_WRONG_KEY,
	SOFT_INVALID,
	SOFT_DENIED,
	/* These two have completed a receive with an error. */
	SOFT_RECEIVE_TOO_SHORT,
	SOFT_RECEIVE_FAULT,
};

struct soft_request {
	struct soft_message message; /* our own copy */
	const uint8_t *payload;
	struct soft_peer *peer;
	struct soft_endpoint *endpoint;
	struct soft_xrc_target *xrc_target;
	uint32_t qp_num; /* that it was addressed to */
	bool impatient;	 /* the application has had its chance to post more receives */
};

static inline enum soft_transport soft_request_transport(const struct soft_request *request)
{
	return request->message.transport & 0xf;
}

static inline uint16_t soft_request_source(const struct soft_request *request)
{
	return soft_number_index(request->message.envelope.source);
}

static inline uint32_t soft_request_source_qpn(const struct soft_request *request)
{
	return soft_number(request->peer->link.number, soft_request_source(request));
}

/* Explains a refusal, and returns @verdict. */
enum soft_verdict soft_request_refuse(const struct soft_request *request, enum soft_verdict verdict,
				      const char *format, ...) SOFT_PRINTF(3);

/* Applies what a refusal means for the endpoint, and tells the requester. */
SOFT_COLD void soft_request_reject(struct soft_request *request, enum soft_verdict verdict);

/* Where a reply's payload goes. The caller has made sure of room. */
SOFT_INLINE uint8_t *soft_reply_space(struct soft_peer *peer, uint32_t length)
{
	return length > SOFT_SLOT_PAYLOAD ? soft_ring_space(&peer->replies, length)
					  : soft_ring_slot(&peer->replies)->payload;
}

/* Replies to the request that is being executed. */
SOFT_INLINE void soft_reply(struct soft_peer *peer, enum soft_reply_kind kind, uint32_t length,
			    uint32_t detail)
{
	struct soft_message *reply = soft_ring_slot(&peer->replies);

	reply->psn = peer->incoming.next;
	reply->immediate = detail;
	soft_ring_publish(&peer->replies, SOFT_HEAD(length, length) | SOFT_HEAD(opcode, kind),
			  length > SOFT_SLOT_PAYLOAD ? length : 0);
}

/* Whether there is room for a reply of @length bytes, or for a refusal in its place. */
SOFT_INLINE bool soft_reply_has_room(struct soft_peer *peer, uint32_t length)
{
	length = soft_max(length, SOFT_REASON_SIZE);
	if (likely(soft_ring_has_room(&peer->replies, length)))
		return true;
	soft_ring_reclaim(&peer->replies, soft_ring_consumed(&peer->replies));
	return soft_ring_has_room(&peer->replies, length);
}

#endif
