/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Taking requests from a ring in batches, at a pace that suits the requester. */
#include "transport/responder.h"

#include "transport/execute.h"
#include "transport/flow.h"

/* One batch: what the application can poll and repost before its receives run out. */
#define BATCH_MESSAGES 32
/* And a part of the ring, so that the requester can refill it while we go on. */
#define BATCH_BYTES (SOFT_RING_DATA / 4)
/* So many messages with none the other way are a stream. */
#define STREAM_MESSAGES 64
#define REST SOFT_USEC

static SOFT_NOINLINE uint32_t deliver_short(struct soft_peer *peer, union soft_message_head head,
					    uint32_t most)
{
	return soft_flow_deliver(peer, head, most, false);
}

static SOFT_NOINLINE uint32_t deliver_long(struct soft_peer *peer, union soft_message_head head,
					   uint32_t most)
{
	return soft_flow_deliver(peer, head, most, true);
}

/* @count messages have been taken already. Returns the new count. */
static SOFT_NOINLINE uint32_t respond_to_batch(struct soft_peer *peer, uint32_t count)
{
	struct soft_consumer *ring = &peer->incoming;
	union soft_message_head head;
	uint32_t bytes = 0;

	while (count < BATCH_MESSAGES && soft_ring_head(ring, &head)) {
		bool in_data = head.flags & SOFT_MESSAGE_IN_DATA;
		uint32_t delivered = (in_data ? deliver_long
					      : deliver_short)(peer, head, BATCH_MESSAGES - count);
		int length;

		count += delivered;
		if (delivered)
			continue;
		soft_ring_follow(ring, head.flags);
		if (count && in_data)
			soft_ring_read_ahead(ring, ring->next, head.length);
		length = bytes < BATCH_BYTES ? soft_execute_next(peer, !count) : -1;
		if (length < 0)
			break;
		bytes += length;
		count++;
	}
	return count;
}

/*
 * In a ping-pong, the slot for our answer can be on its way while the application makes it. Asked
 * for any sooner, it would arrive early and be taken back by the peer that polls it.
 *
 * In a one-way stream, a responder that has caught up takes each line from the requester as that
 * writes it, and both crawl. So it rests for a moment, unless the requester may be waiting.
 */
SOFT_INLINE void anticipate(struct soft_peer *peer, uint32_t count)
{
	const struct soft_consumer *ring = &peer->incoming;
	const struct soft_message *last = &ring->ring->slots[(ring->next - 1) % SOFT_RING_SLOTS];
	uint32_t sent = peer->requests.head - peer->sent_at_last_batch;

	if (sent) {
		if (sent == 1)
			soft_ring_claim(&peer->requests, 0);
		peer->sent_at_last_batch = peer->requests.head;
		peer->one_way_since = ring->next;
	} else if (count > 1 && count < BATCH_MESSAGES &&
		   ring->next - peer->one_way_since > STREAM_MESSAGES && !last->awaited &&
		   last->length <= SOFT_FLOW_LENGTH) {
		peer->rest_until = soft_now() + REST;
	}
}

bool soft_responder_rests(struct soft_peer *peer)
{
	if (peer->requests.head != peer->sent_at_last_batch || soft_now() >= peer->rest_until)
		peer->rest_until = 0;
	return peer->rest_until;
}

/* Fetches it during the checks. In a ping-pong, also asks for the room of an answer like it. */
SOFT_INLINE void start_on_payload(struct soft_peer *peer, union soft_message_head head)
{
	soft_ring_follow(&peer->incoming, head.flags);
	__builtin_prefetch(soft_ring_data(&peer->incoming, head.length));
	if (peer->requests.head - peer->sent_at_last_batch == 1)
		soft_ring_claim_data(&peer->requests, 0, head.length);
}

bool soft_respond(struct soft_peer *peer)
{
	struct soft_consumer *ring = &peer->incoming;
	union soft_message_head head;
	uint32_t count = 0;

	if (!soft_ring_head(ring, &head))
		return false;
	/* A lone short message is the one whose latency matters most. */
	if (likely(!(head.flags & SOFT_MESSAGE_IN_DATA)))
		count = soft_flow_deliver(peer, head, 1, false);
	else
		start_on_payload(peer, head);
	if (soft_ring_peek(ring))
		count = respond_to_batch(peer, count);
	if (!count)
		return false;
	soft_ring_release(ring);
	soft_link_notify(&peer->link);
	anticipate(peer, count);
	return true;
}
