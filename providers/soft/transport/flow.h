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

/* Longer messages gain nothing, and a batch of them would hold too much of the ring. */
#define SOFT_FLOW_LENGTH 4096

#define SOFT_FLOW_MASK                                                                             \
	(~(SOFT_HEAD(stamp, UINT16_MAX) | SOFT_HEAD(awaited, 1) | SOFT_HEAD(length, UINT16_MAX) |  \
	   SOFT_HEAD(flags, SOFT_MESSAGE_SOLICITED | SOFT_MESSAGE_RESTART | SOFT_MESSAGE_REWOUND | \
				    SOFT_MESSAGE_IN_DATA)))

/* Whether the message at @slot, whose first word is @head, is the flow's next and fits @rwqe. */
SOFT_INLINE bool soft_flow_admits(const struct soft_flow *flow, const struct soft_message *slot,
				  union soft_message_head head, uint32_t psn,
				  const struct soft_rwqe *rwqe, bool in_data)
{
	uint64_t place = SOFT_HEAD(flags, SOFT_MESSAGE_IN_DATA);

	return ((head.word & (SOFT_FLOW_MASK | place)) ^ (in_data ? place : 0)) == flow->head &&
	       !memcmp(&slot->envelope, &flow->envelope, sizeof(flow->envelope)) &&
	       !((slot->psn ^ psn) & flow->psn_mask) &&
	       head.length - 1U < (in_data ? SOFT_FLOW_LENGTH : SOFT_SLOT_PAYLOAD) &&
	       rwqe->length &&
	       soft_reach_covers(&flow->reach, rwqe->sges, flow->skip + head.length);
}

/*
 * Delivers up to @most messages, from the one whose first word is @head, as long as their payloads
 * lie where @in_data says and their buffers have one key. Returns how many.
 */
SOFT_INLINE uint32_t soft_flow_deliver(struct soft_peer *peer, union soft_message_head head,
				       uint32_t most, bool in_data)
{
	struct soft_consumer *ring = &peer->incoming;
	const struct soft_message *slot = soft_ring_next(ring);
	struct soft_flow *flow = &peer->flow;
	uint32_t position = ring->next, count, psn;
	const struct soft_rwqe *rwqe;
	struct soft_cqe *cqe;

	if (unlikely(flow->version != peer->context->flows_version ||
		     !(rwqe = soft_rq_peek(flow->rq)) || !rwqe->length ||
		     soft_cq_count(flow->cq) > flow->cq->mask ||
		     !soft_reach_find(&flow->reach, &peer->context->keys, rwqe->sges->lkey,
				      flow->rq->pd, true)))
		return 0;
	if (most > 1)
		most = soft_min(soft_min(most, soft_ring_until_wrap(position)),
				soft_min(soft_rq_plain_run(flow->rq), soft_cq_plain_run(flow->cq)));
	most += position;
	cqe = soft_cq_next(flow->cq);
	psn = load_relaxed(flow->psn);
	while (likely(soft_flow_admits(flow, slot, head, psn, rwqe, in_data))) {
		uint8_t *buffer = soft_reach_pointer(&flow->reach, rwqe->sges) + flow->skip;

		memcpy(cqe, &flow->cqe, soft_align(offsetof(struct soft_cqe, details), 16));
		cqe->wc.wr_id = rwqe->wr_id;
		cqe->wc.byte_len = flow->skip + head.length;
		cqe->wc.imm_data = slot->immediate & flow->immediate_mask;
		if (in_data) {
			soft_ring_follow(ring, head.flags);
			if (position != ring->next)
				soft_ring_read_ahead(ring, position, head.length);
			soft_copy_relaxed(buffer, soft_ring_data(ring, head.length), head.length);
			soft_ring_pass_data(ring, head.length);
		} else {
			soft_copy_few(buffer, slot->payload, head.length);
		}
		psn = (slot->psn + (in_data ? soft_packets(head.length, head.mtu) : 1)) &
		      SOFT_PSN_MASK;
		if (++position == most || !soft_message_arrived(++slot, position, &head))
			break;
		rwqe = (const void *)((const uint8_t *)rwqe + flow->rq->stride);
		cqe++;
	}
	count = position - ring->next;
	if (unlikely(!count))
		return 0;
	ring->next = position;
	store_relaxed(flow->psn, psn);
	soft_rq_take_many(peer->context, flow->rq, count);
	soft_cq_commit_many(flow->cq, count, cqe, head.flags & SOFT_MESSAGE_SOLICITED);
	return count;
}

#endif
