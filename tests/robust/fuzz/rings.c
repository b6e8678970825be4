/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * One context's rings are filled with anything at all. The context at their other end must neither
 * crash nor touch memory that it did not offer, and its other connection must carry on.
 */
#include "robust/inside.h"

#include "input.h"

enum {
	OFFERED = 64 * KIB,
	MARGIN = 4 * KIB
};

/* The victim has a QP of each transport towards the rogue, and the pair's server besides. */
static struct end *victim, *rogue, *victims[TRANSPORTS], *rogues[TRANSPORTS];
static struct region offered;

static struct soft_peer *peer_of(struct end *end, struct end *other)
{
	return to_transport(end->context)->peers[to_transport(other->context)->node.number];
}

void fuzz_prepare(void)
{
	pair_open(.way = ONE_PROCESS, .size = OFFERED + 2 * MARGIN);
	victim = sibling_of(server, RC, TARGET);
	victim->pd = own(victim, ibv_alloc_pd(victim->context));
	victim->buffer = map_pages(victim->config.size, MAP_PRIVATE);
	offered = end_register(
		victim,
		(struct region){ .offset = MARGIN, .length = OFFERED, .rights = ALL_RIGHTS });
	victim->self.base = (uintptr_t)victim->buffer + MARGIN;
	victim->self.rkey = victim->lkey = offered.lkey;
	rogue = end_open(CONFIG(0), false);
	/* With a wrong key, nothing of the victim's bypasses the rings. */
	rogue->self.rkey = 1;
	for (enum transport transport = RC; transport < TRANSPORTS; transport++) {
		victims[transport] = sibling_of(victim, transport, TARGET);
		rogues[transport] = sibling_of(rogue, transport, INITIATOR);
		connect_ends(rogues[transport], victims[transport], &hasty_link);
	}
	expect_delivery(client, server, 100);
	perform(rogues[RC], OK, IBV_WR_RDMA_WRITE);
	perform(victims[RC], OK, IBV_WR_RDMA_WRITE);
	/* From now on the rogue's own engine stays out of its rings. */
	expect_ok(pthread_mutex_lock(&to_transport(rogue->context)->lock.mutex));
}

static void drain(struct end *end)
{
	struct ibv_async_event event;
	struct ibv_wc wc;

	while (ibv_poll_cq(end->send_cq, 1, &wc) || ibv_poll_cq(end->recv_cq, 1, &wc))
		expect(wc.status <= IBV_WC_GENERAL_ERR && (wc.status || wc.byte_len <= OFFERED));
	while (readable_within(end->context->async_fd, 0)) {
		expect_ok(ibv_get_async_event(end->context, &event));
		ibv_ack_async_event(&event);
		expect(event.element.qp != server->qp);
	}
}

/* Reads where the victim is in a ring. Taking its lock also lets it finish what it has begun. */
static uint32_t position_of(const uint32_t *position)
{
	end_state(server);
	return __atomic_load_n(position, __ATOMIC_RELAXED);
}

static void publish(struct soft_ring *ring, uint32_t position, struct soft_message *message)
{
	struct soft_node_record *record = to_transport(victim->context)->node.record;
	struct soft_message *slot = &ring->slots[position % SOFT_RING_SLOTS];
	uint32_t number = to_transport(rogue->context)->node.number;

	message->stamp = position + 1;
	memcpy(&slot->envelope, &message->envelope, sizeof(*slot) - sizeof(slot->head));
	__atomic_store_n(&slot->head, message->head, __ATOMIC_RELEASE);
	atomic_fetch_or(&record->ready[number / 64], soft_node_bit(number));
	atomic_fetch_add(&record->doorbell, 1);
}

/* Each field is right unless the input says otherwise, so that forgeries get past admission. */
static void forge_request(void)
{
	static const uint8_t services[] = {
		[RC] = SOFT_RC, [XRC] = SOFT_XRC, [DC] = SOFT_DC, [UC] = SOFT_UC, [UD] = SOFT_UD
	};
	enum transport transport = take_below(TRANSPORTS);
	const struct end *to = victims[transport];
	struct soft_peer *peer = peer_of(victim, rogue);
	uint64_t keys[TRANSPORTS] = { [XRC] = to->self.qpn, [DC] = DC_KEY, [UD] = QKEY };
	struct soft_message message = { 0 };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = { 0 };

	if (to->qp)
		expect_ok(ibv_query_qp(to->qp, &attr, IBV_QP_RQ_PSN, &init));
	message.length = take_wild(1U << take_below(16));
	message.opcode = take_wild(take_below(SOFT_OPCODES));
	message.flags = take_below(256);
	message.transport = take_wild(services[transport]);
	message.mtu = take_wild(IBV_MTU_4096);
	message.envelope.source = take_wild(soft_number_index(rogues[transport]->self.qpn));
	message.envelope.target =
		take_wild(soft_number_index(transport == XRC ? to->self.srqn : to->self.qpn));
	message.envelope.slid = take_wild(rogue->self.lid);
	message.envelope.dlid = take_wild(victim->self.lid);
	message.envelope.access_key = take_wild(keys[transport]);
	message.psn = take_wild(attr.rq_psn);
	message.immediate = take_wild(offered.rkey);
	message.addr = take_wild(victim->self.base + take_below(UINT16_MAX));
	message.rkey = take_wild(offered.rkey);
	message.total = take_wild(1U << take_below(18));
	message.offset = take_wild(take_below(4) * message.length);
	publish(peer->incoming.ring, position_of(&peer->incoming.next), &message);
	atomic_store(&peer->replies.ring->consumed, take_wild(position_of(&peer->replies.head)));
}

static void forge_reply(void)
{
	struct soft_peer *peer = peer_of(victim, rogue);
	struct soft_message message = { 0 };

	message.opcode = take_wild(take_below(SOFT_REPLY_ERROR + 1));
	message.length = take_wild(1U << take_below(16));
	message.psn = take_wild(position_of(&peer->requests.tail));
	message.immediate = take_wild(take_below(32));
	take_bytes(message.payload, 4);
	publish(peer->answers.ring, position_of(&peer->answers.next), &message);
}

static void forge_progress(uint32_t consumed)
{
	atomic_store(&peer_of(victim, rogue)->requests.ring->consumed, consumed);
}

static void act(void)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };
	unsigned int action = take_below(8);
	uint32_t length;

	if (action < 4) {
		forge_request();
	} else if (action == 4) {
		forge_reply();
	} else if (action == 5) {
		forge_progress(take_wild(position_of(&peer_of(victim, rogue)->requests.head)));
	} else {
		length = 1U << take_below(17);
		if (action == 6)
			try_send(victims[RC],
				 REQUEST(.opcode = TAKE_FROM(opcodes), .length = length));
		else
			try_receive(TAKE_FROM(victims), REQUEST(.length = length));
	}
}

static void mend(struct end *end)
{
	if (end->qp && end_state(end) != IBV_QPS_RTS) {
		if (end->ah)
			expect_ok(destroy(end, end->ah));
		end_bring_up(end, &hasty_link, IBV_QPS_RTS);
	}
	drain(end);
}

void fuzz_one(void)
{
	static const uint8_t untouched[MARGIN];

	for (int i = 0; i < 32 && input_left(); i++)
		act();
	forge_progress(position_of(&peer_of(victim, rogue)->requests.head));
	for (int i = 0; i < TRANSPORTS; i++)
		mend(victims[i]);
	expect_ok(memcmp(victim->buffer, untouched, MARGIN));
	expect_ok(memcmp(victim->buffer + MARGIN + OFFERED, untouched, MARGIN));
	expect_delivery(client, server, 100);
}
