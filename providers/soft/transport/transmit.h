/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Putting requests in the ring, a fragment at a time. Inline, as it is the small-message path. */
#ifndef SOFT_TRANSPORT_TRANSMIT_H
#define SOFT_TRANSPORT_TRANSMIT_H

#include "memory/atomic.h"
#include "memory/transfer.h"
#include "transport/calc.h"
#include "transport/peer.h"
#include "transport/requester.h"

SOFT_INLINE struct soft_sgl soft_wqe_sgl(const struct soft_qp *qp, const struct soft_wqe *wqe)
{
	return (struct soft_sgl){ wqe->sges, qp->endpoint.view.pd };
}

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

SOFT_INLINE void soft_post_message(struct soft_qp *qp, const struct soft_wqe *wqe,
				   struct soft_fragment fragment, struct soft_flight flight)
{
	struct soft_peer *peer = qp->sq.peer;
	struct soft_producer *ring = &peer->requests;
	struct soft_message *message = soft_ring_slot(ring);

	peer->flights[ring->head % SOFT_RING_SLOTS] = flight;
	message->length = fragment.payload;
	message->opcode = wqe->opcode;
	message->flags = fragment.flags | (wqe->flags & SOFT_SOLICITED);
	message->transport = qp->service;
	message->mtu = qp->endpoint.view.mtu;
	message->envelope = qp->envelope;
	message->psn = flight.psn;
	message->immediate = wqe->immediate;
	soft_ring_publish(ring, fragment.flags & SOFT_MESSAGE_IN_DATA ? fragment.payload : 0);
	soft_link_notify(&peer->link);
	soft_peer_watch(peer);
	/* Make room before it runs out. */
	if (unlikely(ring->head - ring->tail == SOFT_RING_SLOTS / 2 ||
		     ring->data_head - ring->data_tail > SOFT_RING_DATA / 2))
		soft_peer_want_news(peer);
}

_Static_assert((int)SOFT_SOLICITED == (int)SOFT_MESSAGE_SOLICITED, "the flag is copied as it is");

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
			  (struct soft_flight){ qp, sq->next, sq->offset, sq->psn, fragment.length,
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

SOFT_INLINE enum soft_step soft_transmit_send(struct soft_qp *qp, const struct soft_wqe *wqe,
					      uint32_t end)
{
	qp->sq.one_sided_run = 0;
	if (qp->endpoint.view.transport == SOFT_UD)
		return soft_transmit_datagram(qp, wqe);
	if (wqe->length > SOFT_SLOT_PAYLOAD)
		return soft_transmit_long(qp, wqe);
	(void)end;
	return soft_transmit_short(qp, wqe, false);
}

enum soft_step soft_transmit_one_sided(struct soft_qp *qp, const struct soft_wqe *wqe);

#endif
