/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Putting requests in the ring, a fragment at a time. Inline, as it is the small-message path. */
#ifndef SOFT_TRANSPORT_TRANSMIT_H
#define SOFT_TRANSPORT_TRANSMIT_H

#include "memory/atomic.h"
#include "memory/transfer.h"
#include "transport/calc.h"
#include "transport/peer.h"
#include "transport/requester.h"

#define SOFT_SLOTS_AHEAD_IN_LIST 32

SOFT_INLINE bool soft_gather(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t offset,
			     void *to, uint32_t length, enum soft_transfer how)
{
	struct soft_context *context = qp->endpoint.context;

	if (unlikely(wqe->flags & SOFT_CALCULATED))
		return soft_calc(qp, wqe, to);
	if (!(wqe->flags & SOFT_INLINED))
		return soft_sgl_transfer(&context->keys, soft_wqe_sgl(qp, wqe), offset, to, length,
					 how, context->reason);
	soft_copy_plain(to, (uint8_t *)soft_wqe_data(wqe) + offset, length);
	return true;
}

/* One fragment, whose payload is in place. */
struct soft_fragment {
	uint32_t length;  /* of the request, that it stands for */
	uint32_t payload; /* as the message states it */
	uint8_t flags;
};

/* The head of a message for @wqe, but for its length and stamp. */
SOFT_INLINE uint64_t soft_head_for(const struct soft_qp *qp, const struct soft_wqe *wqe,
				   uint8_t flags)
{
	return SOFT_HEAD(opcode, wqe->opcode) |
	       SOFT_HEAD(flags, flags | (wqe->flags & (SOFT_SOLICITED | SOFT_ANSWERS))) |
	       SOFT_HEAD(transport, qp->service) | SOFT_HEAD(mtu, qp->endpoint.view.mtu);
}

SOFT_INLINE void soft_address_message(struct soft_message *message, const struct soft_qp *qp,
				      const struct soft_wqe *wqe, uint32_t psn)
{
	message->envelope = qp->envelope;
	message->psn = psn;
	message->immediate = wqe->immediate;
}

/* In a ping-pong, lines that we asked for ahead would be taken back before we had used them. */
SOFT_INLINE bool soft_is_streaming(struct soft_peer *peer)
{
	uint32_t heard = peer->incoming.next + peer->answers.next;
	bool streaming = heard == peer->heard_at_last_post;

	peer->heard_at_last_post = heard;
	return streaming;
}

SOFT_INLINE void soft_announce_messages(struct soft_peer *peer)
{
	const struct soft_producer *ring = &peer->requests;

	soft_link_notify(&peer->link);
	soft_peer_watch(peer);
	/* Make room before it runs out. */
	if (unlikely(ring->head - ring->tail >= SOFT_RING_SLOTS / 2 ||
		     ring->data_head - ring->data_tail > SOFT_RING_DATA / 2))
		soft_peer_want_news(peer);
}

SOFT_INLINE void soft_post_message(struct soft_qp *qp, const struct soft_wqe *wqe,
				   struct soft_fragment fragment, struct soft_flight flight)
{
	struct soft_peer *peer = qp->sq.peer;
	bool in_data = fragment.flags & SOFT_MESSAGE_IN_DATA;

	peer->flights[peer->requests.head % SOFT_RING_SLOTS] = flight;
	soft_address_message(soft_ring_slot(&peer->requests), qp, wqe, flight.psn);
	soft_ring_publish(
		&peer->requests,
		soft_head_for(qp, wqe, fragment.flags) |
			SOFT_HEAD(awaited, flight.needs_reply || (flight.completes &&
								  (wqe->flags & SOFT_SIGNALED))) |
			SOFT_HEAD(length, fragment.payload),
		in_data ? fragment.payload : 0);
	if (soft_is_streaming(peer))
		soft_ring_claim_ahead(&peer->requests, in_data ? fragment.payload : 0);
	soft_announce_messages(peer);
}

_Static_assert((int)SOFT_SOLICITED == (int)SOFT_MESSAGE_SOLICITED &&
		       (int)SOFT_ANSWERS == (int)SOFT_MESSAGE_ANSWERS,
	       "the flags are copied as they are");

/* Sends a fragment of a request on a connection, and moves the queue past it. */
SOFT_INLINE enum soft_step soft_post_fragment(struct soft_qp *qp, const struct soft_wqe *wqe,
					      struct soft_fragment fragment, bool last)
{
	bool answered = soft_is(wqe->opcode, SOFT_ANSWERED);
	struct soft_sq *sq = &qp->sq;

	if (!sq->in_flight++) {
		fragment.flags |= SOFT_MESSAGE_RESTART;
		sq->reading = false;
	}
	fragment.flags |= (sq->offset ? 0 : SOFT_MESSAGE_FIRST) | (last ? SOFT_MESSAGE_LAST : 0);
	soft_post_message(qp, wqe, fragment,
			  (struct soft_flight){ qp, sq->next, sq->psn, sq->offset, fragment.length,
						last && qp->reliable, answered });
	sq->psn = (sq->psn + soft_packets(fragment.length, qp->endpoint.view.mtu)) & SOFT_PSN_MASK;
	if (answered)
		sq->reading = true;
	if (!last) {
		sq->offset += fragment.length;
	} else if (likely(qp->reliable)) {
		sq->next++;
		sq->offset = 0;
		if (wqe->flags & SOFT_SIGNALED)
			soft_peer_want_news(sq->peer);
	} else {
		soft_sq_finish(qp, wqe);
	}
	return SOFT_STEP_MOVED;
}

/* An unreliable request that reaches nobody still succeeds. */
enum soft_step soft_transmit_nowhere(struct soft_qp *qp, const struct soft_wqe *wqe);
enum soft_step soft_transmit_no_room(struct soft_qp *qp, const struct soft_wqe *wqe);
enum soft_step soft_transmit_datagram(struct soft_qp *qp, const struct soft_wqe *wqe);
/* Sends and writes that do not fit in a slot. */
enum soft_step soft_transmit_long(struct soft_qp *qp, const struct soft_wqe *wqe);

SOFT_INLINE enum soft_step soft_transmit_short(struct soft_qp *qp, const struct soft_wqe *wqe,
					       bool writes)
{
	struct soft_producer *ring = &qp->sq.peer->requests;
	struct soft_message *message = soft_ring_slot(ring);

	if (unlikely(!soft_ring_has_room(ring, 0)))
		return soft_transmit_no_room(qp, wqe);
	if (unlikely(!soft_gather(qp, wqe, 0,
				  message->payload + (writes ? SOFT_SLOT_PAYLOAD / 2 : 0),
				  wqe->length, SOFT_LOAD)))
		return soft_requester_fail(qp, IBV_WC_LOC_PROT_ERR);
	if (writes) {
		message->addr = wqe->addr;
		message->rkey = wqe->rkey;
		message->total = wqe->length;
	}
	return soft_post_fragment(qp, wqe, (struct soft_fragment){ wqe->length, wqe->length, 0 },
				  true);
}

/*
 * Puts up to @most short sends in slots, from @wqe on, for as long as they are like it. Returns how
 * many. @reach is for their key, or NULL if they are inline.
 */
SOFT_INLINE uint32_t soft_stamp_run(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t most,
				    const struct soft_reach *reach)
{
	const struct soft_sq *sq = &qp->sq;
	struct soft_message *slot = soft_ring_slot(&sq->peer->requests);
	uint32_t position = sq->peer->requests.head, count = 0;
	uint64_t head = soft_head_for(qp, wqe, SOFT_MESSAGE_WHOLE);
	uint64_t next_head = head | SOFT_HEAD(flags, sq->in_flight ? 0 : SOFT_MESSAGE_RESTART);
	uint16_t kind = soft_wqe_kind(wqe);

	do {
		uint32_t length = wqe->length;

		if (length - 1 >= SOFT_SLOT_PAYLOAD ||
		    (reach && unlikely(!soft_reach_covers(reach, wqe->sges, length))))
			break;
		soft_copy_few(slot->payload,
			      reach ? soft_reach_pointer(reach, wqe->sges) : soft_wqe_data(wqe),
			      length);
		soft_address_message(slot, qp, wqe, (sq->psn + count) & SOFT_PSN_MASK);
		if (unlikely(wqe->flags & SOFT_SIGNALED)) {
			sq->peer->urgent_end = position + count + 1;
			next_head |= SOFT_HEAD(awaited, 1);
		}
		soft_message_stamp(slot++, next_head | SOFT_HEAD(length, length), position + count);
		next_head = head;
		wqe = soft_sq_after(sq, wqe);
	} while (++count != most && soft_wqe_kind(wqe) == kind && soft_wqe_is_addressed(qp, wqe));
	return count;
}

/*
 * Sends the next request if it is a short send on a reliable connection, and likewise those after
 * it up to @end. Returns whether there were any. The queue points to their destination.
 */
SOFT_INLINE bool soft_transmit_run(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t end)
{
	struct soft_sq *sq = &qp->sq;
	struct soft_peer *peer = sq->peer;
	struct soft_producer *ring = &peer->requests;
	struct soft_flight *flight = &peer->flights[ring->head % SOFT_RING_SLOTS];
	uint32_t count = end - sq->next;
	struct soft_reach reach;

	if (wqe->length > SOFT_SLOT_PAYLOAD || (wqe->flags & (SOFT_CALCULATED | SOFT_FENCE)) ||
	    unlikely(!soft_ring_has_room(ring, 0)))
		return false;
	if (count > 1) {
		count = soft_min(soft_min(count, soft_until_wrap(sq->mask, sq->next)),
				 soft_min(SOFT_RING_SLOTS - (ring->head - ring->tail),
					  soft_ring_until_wrap(ring->head)));
		for (uint32_t i = 0; i < soft_min(count, SOFT_SLOTS_AHEAD_IN_LIST); i++)
			soft_prefetch_for_write(soft_ring_slot(ring) + i);
	}
	if (wqe->flags & SOFT_INLINED)
		count = soft_stamp_run(qp, wqe, count, NULL);
	else if (wqe->length && soft_reach_find(&reach, &qp->endpoint.context->keys,
						wqe->sges->lkey, qp->endpoint.view.pd, false))
		count = soft_stamp_run(qp, wqe, count, &reach);
	else
		count = 0;
	if (unlikely(!count))
		return false;

	/* The books are kept while the messages travel. */
	for (uint32_t i = 0; i < count; i++) {
		flight[i] = (struct soft_flight){ qp, sq->next + i, (sq->psn + i) & SOFT_PSN_MASK,
						  .completes = true };
		soft_ring_pass(ring, 0);
	}
	sq->next += count;
	sq->psn = (sq->psn + count) & SOFT_PSN_MASK;
	sq->in_flight += count;
	sq->one_sided_run = 0;
	if (soft_is_streaming(peer))
		soft_ring_claim_ahead(ring, 0);
	soft_announce_messages(peer);
	return true;
}

SOFT_INLINE enum soft_step soft_transmit_send(struct soft_qp *qp, const struct soft_wqe *wqe,
					      uint32_t end)
{
	if (qp->reliable && wqe->length <= SOFT_SLOT_PAYLOAD && soft_transmit_run(qp, wqe, end))
		return SOFT_STEP_MOVED;
	qp->sq.one_sided_run = 0;
	if (qp->endpoint.view.transport == SOFT_UD)
		return soft_transmit_datagram(qp, wqe);
	if (wqe->length > SOFT_SLOT_PAYLOAD)
		return soft_transmit_long(qp, wqe);

	return soft_transmit_short(qp, wqe, false);
}

enum soft_step soft_transmit_one_sided(struct soft_qp *qp, const struct soft_wqe *wqe);

#endif
