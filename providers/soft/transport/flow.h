/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A peer's sends mostly repeat the header of the one before. So the responder remembers the last
 * that it admitted, and delivers those that match without asking the same questions again.
 * Whatever is unusual about a message leaves it to the full path.
 */
#ifndef SOFT_TRANSPORT_FLOW_H
#define SOFT_TRANSPORT_FLOW_H

#include "memory/transfer.h"
#include "transport/peer.h"

/* Longer messages gain nothing, and want their room in the ring released at once. */
#define SOFT_FLOW_LENGTH 4095

/* Returns whether it could deliver the message at @slot, whose first word is @head. */
SOFT_INLINE bool soft_flow_deliver(struct soft_peer *peer, const struct soft_message *slot,
				   union soft_message_head head)
{
	const struct soft_flow *flow = &peer->flow;
	struct soft_endpoint *endpoint = flow->endpoint;
	uint32_t length = head.length, psn = slot->psn;
	bool in_data = head.flags & SOFT_MESSAGE_IN_DATA;
	struct soft_rq *rq = flow->rq;
	struct soft_cq *cq = flow->cq;
	const struct soft_rwqe *rwqe = soft_rq_peek(rq);
	const struct soft_key *key;
	struct soft_cqe *cqe;
	void *buffer;

	if (unlikely((head.word & soft_flow_mask()) != flow->head ||
		     memcmp(&slot->envelope, &flow->envelope, sizeof(flow->envelope)) != 0 ||
		     (flow->sequenced && psn != load_relaxed(flow->psn)) || !rwqe ||
		     length - 1 >= (in_data ? SOFT_FLOW_LENGTH : SOFT_SLOT_PAYLOAD) ||
		     flow->skip + length > rwqe->sges->length || !rwqe->length ||
		     soft_cq_count(cq) > cq->mask))
		return false;
	buffer = soft_sge_pointer(&peer->context->keys, rwqe->sges, rq->pd, flow->skip, length,
				  true, &key);
	if (unlikely(!buffer))
		return false;
	soft_copy_relaxed(buffer, in_data ? soft_ring_data(&peer->incoming, length) : slot->payload,
			  length);

	cqe = soft_cq_next(cq);
	cqe->wc = flow->wc;
	cqe->wc.wr_id = rwqe->wr_id;
	cqe->wc.byte_len = flow->skip + length;
	if (head.opcode == SOFT_SEND_IMM)
		cqe->wc.imm_data = slot->immediate;
	cqe->freed = &rq->freed;
	cqe->slots = 1;
	cqe->endpoint = endpoint;
	cqe->inlined = NULL;
	store_relaxed(flow->psn,
		      (psn + (in_data ? soft_packets(length, head.mtu) : 1)) & SOFT_PSN_MASK);
	soft_ring_advance(&peer->incoming, in_data ? length : 0);
	soft_rq_take(peer->context, rq);
	soft_cq_commit(cq, cqe, head.flags & SOFT_MESSAGE_SOLICITED);
	return true;
}

#endif
