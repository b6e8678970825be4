/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Sending frames: offloads, pacing, and the way through the switch. */
#include "transport/ethernet/wire.h"
#include "transport/timer.h"
#include "transport/transmit.h"

/* Timers can be a tick late, so a sender may catch up on this much unless it sets a burst size. */
#define DEFAULT_BURST_TIME (2 * SOFT_MSEC)
/* How long a byte takes at 1 kbit/s. */
#define BYTE_TIME (8 * SOFT_MSEC)

struct frame {
	uint32_t length;
	uint32_t payload; /* how much of the request's buffers it holds */
	uint8_t *bytes;
	uint8_t room[SOFT_VLAN_SIZE + SOFT_MAX_FRAME];
};

static struct soft_pace *pace_of(struct soft_qp *qp)
{
	return &qp->wire->pace;
}

void soft_pace_restart(struct soft_qp *qp, uint32_t burst)
{
	*pace_of(qp) = (struct soft_pace){ .burst = burst };
	if (!soft_list_empty(&qp->sq.retry_timer.member))
		soft_timer_start(qp->endpoint.context, &qp->sq.retry_timer, 0);
}

/* Stops the queue until its next frame is due, and returns whether it had to. */
static bool is_held_back(struct soft_qp *qp)
{
	struct soft_pace *pace = pace_of(qp);
	uint64_t now = soft_now();
	uint64_t credit =
		pace->burst ? pace->burst * BYTE_TIME / qp->attr.rate_limit : DEFAULT_BURST_TIME;

	/* The first frame finds a full bucket, which on a young clock reaches back before 0. */
	if (!pace->due || (int64_t)(now - pace->due) > (int64_t)credit)
		pace->due = now - credit;
	if ((int64_t)(now - pace->due) >= 0)
		return false;
	qp->sq.running = false;
	soft_timer_start(qp->endpoint.context, &qp->sq.retry_timer, pace->due - now);
	return true;
}

static void charge(struct soft_qp *qp, uint32_t length)
{
	struct soft_pace *pace = pace_of(qp);
	uint64_t cost = length * BYTE_TIME + pace->remainder;

	pace->due += cost / qp->attr.rate_limit;
	pace->remainder = cost % qp->attr.rate_limit;
}

static void insert_vlan(struct frame *frame, uint16_t tag)
{
	const __be16 words[] = { htobe16(ETH_P_8021Q), htobe16(tag) };

	memmove(frame->room, frame->bytes, SOFT_VLAN_OFFSET);
	memcpy(frame->room + SOFT_VLAN_OFFSET, words, sizeof(words));
	frame->bytes = frame->room;
	frame->length += SOFT_VLAN_SIZE;
}

static enum ibv_wc_status build(struct soft_qp *qp, const struct soft_wqe *wqe, struct frame *frame)
{
	uint32_t header = wqe->frame.header, offset = qp->sq.offset;
	uint32_t longest = SOFT_MAX_FRAME - (wqe->frame.inserts_vlan ? SOFT_VLAN_SIZE : 0);

	frame->payload = header ? soft_min(wqe->length - offset, wqe->frame.mss) : wqe->length;
	frame->length = header + frame->payload;
	frame->bytes = frame->room + SOFT_VLAN_SIZE;
	if (frame->length < ETH_HLEN || frame->length > longest) {
		soft_context_explain(qp->endpoint.context,
				     "a frame has %u bytes, and must have from %d to %u",
				     frame->length, ETH_HLEN, longest);
		return IBV_WC_LOC_LEN_ERR;
	}
	if (!soft_gather(qp, wqe, offset, frame->bytes + header, frame->payload, SOFT_LOAD))
		return IBV_WC_LOC_PROT_ERR;
	if (header) {
		memcpy(frame->bytes, soft_wqe_tso_header(&qp->sq, wqe), header);
		soft_packet_make_segment(frame->bytes, frame->length, offset, wqe->frame.mss,
					 offset + frame->payload == wqe->length);
	}
	if (wqe->frame.checksums)
		soft_packet_set_checksums(frame->bytes, frame->length);
	if (wqe->frame.inserts_vlan)
		insert_vlan(frame, wqe->frame.vlan);
	if (frame->length < ETH_ZLEN) {
		memset(frame->bytes + frame->length, 0, ETH_ZLEN - frame->length);
		frame->length = ETH_ZLEN;
	}
	return IBV_WC_SUCCESS;
}

/* The first station from node @from on that listens in @bucket or to everything, or 0. */
static uint32_t next_listener(struct soft_registry *registry, uint32_t bucket, uint32_t from)
{
	uint32_t named = soft_record_holder(registry, &registry->listeners[bucket], from);
	uint32_t any = soft_record_holder(registry, &registry->listeners[SOFT_ANY_MAC], from);

	return named && any ? soft_min(named, any) : named | any;
}

/* SOFT_STEP_MOVED also stands for a station that has died or is stuck, and so goes without. */
static enum soft_step forward(struct soft_qp *qp, const struct soft_wqe *wqe,
			      const struct frame *frame, uint32_t node)
{
	const struct soft_wqe send = { .opcode = SOFT_SEND, .flags = wqe->flags };
	struct soft_peer *peer = qp->sq.peer;
	int error = 0;

	qp->peer_node = node;
	if (!peer || peer->link.number != node)
		error = soft_requester_switch(qp);
	if (error == EHOSTDOWN)
		return SOFT_STEP_MOVED;
	if (error) {
		soft_context_explain(qp->endpoint.context, "cannot set up rings to a receiver: %s",
				     strerror(error));
		return soft_requester_fail(qp, IBV_WC_GENERAL_ERR);
	}
	peer = qp->sq.peer;
	if (!soft_link_is_alive(&peer->link)) {
		/* A newer context has its number, and can be reached once it has been buried. */
		soft_peer_watch(peer);
		return SOFT_STEP_NO_ROOM;
	}
	if (!soft_ring_has_room(&peer->requests, frame->length))
		return peer->stuck ? SOFT_STEP_MOVED : SOFT_STEP_NO_ROOM;
	memcpy(soft_ring_space(&peer->requests, frame->length), frame->bytes, frame->length);
	qp->envelope.target = UINT16_MAX;
	soft_post_message(qp, &send,
			  (struct soft_fragment){ frame->length, frame->length,
						  SOFT_MESSAGE_WHOLE | SOFT_MESSAGE_IN_DATA },
			  (struct soft_flight){ 0 });
	return SOFT_STEP_MOVED;
}

enum soft_step soft_frame_transmit(struct soft_qp *qp, struct soft_wqe *wqe)
{
	struct soft_registry *registry = qp->endpoint.context->node.registry;
	enum ibv_wc_status status;
	struct frame frame;
	uint32_t bucket;

	if (qp->attr.rate_limit && is_held_back(qp))
		return SOFT_STEP_STOPPED;
	status = build(qp, wqe, &frame);
	if (status != IBV_WC_SUCCESS)
		return soft_requester_fail(qp, status);
	bucket = soft_mac_bucket(frame.bytes);
	for (uint32_t node; (node = next_listener(registry, bucket, wqe->frame.next_node));
	     wqe->frame.next_node = node + 1) {
		enum soft_step step = forward(qp, wqe, &frame, node);

		if (step != SOFT_STEP_MOVED)
			return step;
	}
	wqe->frame.next_node = 0;
	if (qp->attr.rate_limit)
		charge(qp, frame.length);
	qp->sq.offset += frame.payload;
	if (qp->sq.offset == wqe->length)
		soft_sq_finish(qp, wqe);
	return SOFT_STEP_MOVED;
}
