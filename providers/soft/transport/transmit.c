/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Putting long, one-sided and datagram requests in the ring. */
#include "transport/transmit.h"

enum soft_step soft_transmit_nowhere(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	bool multicast = qp->envelope.dlid == SOFT_LID_MULTICAST && qp->addressed;
	struct soft_context *context = qp->endpoint.context;
	uint8_t discarded[SOFT_MTU];

	/* Hardware reads the buffers before it can know, so their keys are still checked. */
	if (qp->addressed && wqe->length > SOFT_MTU) {
		soft_context_explain(context, "a datagram of %u bytes exceeds the MTU",
				     wqe->length);
		return soft_requester_fail(qp, IBV_WC_LOC_LEN_ERR);
	}
	if (!soft_gather(qp, wqe, 0, discarded, soft_min(wqe->length, sizeof(discarded)),
			 SOFT_LOAD))
		return soft_requester_fail(qp, IBV_WC_LOC_PROT_ERR);
	if (multicast && qp->peer_node) {
		qp->sq.offset = qp->peer_node + 1;
		return SOFT_STEP_MOVED;
	}
	qp->sq.psn = (qp->sq.psn + 1) & SOFT_PSN_MASK;
	soft_sq_finish(qp, wqe);
	return SOFT_STEP_MOVED;
}

enum soft_step soft_transmit_no_room(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	if (!qp->reliable && qp->sq.peer->stuck)
		return soft_transmit_nowhere(qp, wqe);
	return SOFT_STEP_NO_ROOM;
}

SOFT_INLINE bool gather_bulk(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t offset,
			     void *to, uint32_t length)
{
	struct soft_bulk *bulk = &qp->sq.peer->bulk;
	bool done =
		soft_gather(qp, wqe, offset, to, length, soft_bulk_begin(bulk, length, SOFT_LOAD));

	soft_bulk_end(bulk, length);
	return done;
}

enum soft_step soft_transmit_datagram(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	const struct soft_route *route = &soft_wqe_destination(&qp->sq, wqe)->route;
	uint32_t header = route->global ? sizeof(struct ibv_grh) : 0;
	struct soft_producer *ring = &qp->sq.peer->requests;
	uint32_t length = header + wqe->length;
	uint32_t in_data = length > SOFT_SLOT_PAYLOAD ? length : 0;
	uint8_t *payload;

	if (unlikely(wqe->length > SOFT_MTU))
		return soft_transmit_nowhere(qp, wqe);
	if (unlikely(!soft_ring_has_room(ring, in_data)))
		return soft_transmit_no_room(qp, wqe);
	payload = in_data ? soft_ring_space(ring, in_data) : soft_ring_slot(ring)->payload;
	if (header)
		soft_route_header(route, wqe->length, payload);
	if (unlikely(!gather_bulk(qp, wqe, 0, payload + header, wqe->length)))
		return soft_requester_fail(qp, IBV_WC_LOC_PROT_ERR);
	soft_post_message(qp, wqe,
			  (struct soft_fragment){ wqe->length, length,
						  SOFT_MESSAGE_WHOLE |
							  (header ? SOFT_MESSAGE_GRH : 0) |
							  (in_data ? SOFT_MESSAGE_IN_DATA : 0) },
			  (struct soft_flight){ 0 });
	if (unlikely(route->dlid == SOFT_LID_MULTICAST)) {
		qp->sq.offset = qp->peer_node + 1;
		return SOFT_STEP_MOVED;
	}
	qp->sq.psn = (qp->sq.psn + 1) & SOFT_PSN_MASK;
	soft_sq_finish(qp, wqe);
	return SOFT_STEP_MOVED;
}

static enum soft_step fail_too_long(struct soft_qp *qp)
{
	struct soft_context *context = qp->endpoint.context;

	soft_context_explain(context, "the request is longer than max_msg_sz, %u bytes",
			     context->max_message);
	return soft_requester_fail(qp, IBV_WC_LOC_LEN_ERR);
}

static void name_range(struct soft_message *message, const struct soft_wqe *wqe, uint32_t total,
		       uint32_t offset)
{
	message->addr = wqe->addr;
	message->rkey = wqe->rkey;
	message->total = total;
	if (offset)
		message->offset = offset;
}

/* A fragment of a one-sided request never ends inside an aligned word of the target. */
static uint32_t fragment_length(const struct soft_wqe *wqe, uint32_t offset)
{
	uint32_t rest = wqe->length - offset;

	if (rest <= SOFT_FRAGMENT)
		return rest;
	if (soft_is(wqe->opcode, SOFT_SENDS))
		return SOFT_FRAGMENT;
	return SOFT_FRAGMENT - (wqe->addr + offset) % SOFT_CACHE_LINE;
}

enum soft_step soft_transmit_long(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_producer *ring = &qp->sq.peer->requests;
	uint32_t offset = qp->sq.offset, length = fragment_length(wqe, offset);

	if (unlikely(wqe->length > qp->endpoint.context->max_message))
		return fail_too_long(qp);
	if (unlikely(!soft_ring_has_room(ring, length)))
		return soft_transmit_no_room(qp, wqe);
	if (unlikely(!gather_bulk(qp, wqe, offset, soft_ring_space(ring, length), length)))
		return soft_requester_fail(qp, IBV_WC_LOC_PROT_ERR);
	name_range(soft_ring_slot(ring), wqe, wqe->length, offset);
	return soft_post_fragment(qp, wqe,
				  (struct soft_fragment){ length, length, SOFT_MESSAGE_IN_DATA },
				  offset + length == wqe->length);
}

/* A read is asked for in fragments, so that the responder need remember nothing. */
static enum soft_step transmit_read(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_producer *ring = &qp->sq.peer->requests;
	uint32_t offset = qp->sq.offset, length = fragment_length(wqe, offset);

	if (unlikely(wqe->length > qp->endpoint.context->max_message))
		return fail_too_long(qp);
	/* Other QPs' requests would wait behind more than the reply ring holds. */
	if (length > SOFT_MTU && qp->sq.in_flight >= 2 * SOFT_RING_DATA / SOFT_FRAGMENT)
		return SOFT_STEP_AFTER_REST;
	if (unlikely(!soft_ring_has_room(ring, 0)))
		return SOFT_STEP_NO_ROOM;
	name_range(soft_ring_slot(ring), wqe, wqe->length, offset);
	return soft_post_fragment(qp, wqe, (struct soft_fragment){ length, length, 0 },
				  offset + length == wqe->length);
}

static enum soft_step transmit_atomic(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	uint32_t size =
		soft_atomic_operands_size(soft_is(wqe->opcode, SOFT_ADDS),
					  soft_is(wqe->opcode, SOFT_MASKED_ATOMICS), wqe->width);
	uint32_t in_data = size > SOFT_SLOT_PAYLOAD / 2 ? size : 0;
	struct soft_producer *ring = &qp->sq.peer->requests;
	struct soft_message *message = soft_ring_slot(ring);

	if (unlikely(wqe->length < wqe->width)) {
		soft_context_explain(qp->endpoint.context,
				     "an atomic has a buffer of %u bytes for a reply of %u",
				     wqe->length, wqe->width);
		return soft_requester_fail(qp, IBV_WC_LOC_LEN_ERR);
	}
	if (unlikely(!soft_ring_has_room(ring, in_data)))
		return SOFT_STEP_NO_ROOM;
	name_range(message, wqe, wqe->width, 0);
	if (in_data)
		memcpy(soft_ring_space(ring, in_data), soft_wqe_operands(wqe), size);
	else
		memcpy(message->payload + SOFT_SLOT_PAYLOAD / 2, soft_wqe_operands(wqe),
		       SOFT_SLOT_PAYLOAD / 2);
	return soft_post_fragment(
		qp, wqe,
		(struct soft_fragment){ wqe->width, size, in_data ? SOFT_MESSAGE_IN_DATA : 0 },
		true);
}

enum soft_step soft_transmit_one_sided(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_sq *sq = &qp->sq;

	sq->one_sided_run =
		wqe->opcode == SOFT_WRITE_IMM ? 0 : soft_min(sq->one_sided_run + 1, UINT8_MAX);
	if (wqe->opcode == SOFT_READ)
		return transmit_read(qp, wqe);
	if (soft_is(wqe->opcode, SOFT_ATOMICS))
		return transmit_atomic(qp, wqe);
	if (wqe->length > SOFT_SLOT_PAYLOAD / 2 || sq->offset)
		return soft_transmit_long(qp, wqe);
	return soft_transmit_short(qp, wqe, true);
}
