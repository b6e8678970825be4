/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completions that the peer waits for, and what that means for polling. */
#include "peer.h"

static void deliver(uint64_t id)
{
	post_receive(client, .id = id, .local = id * 8, .length = 8);
	perform(server, OK, IBV_WR_SEND, .length = 8);
	model_copy(client, id * 8, server, 0, 8);
}

static void expect_held(void)
{
	struct ibv_exp_wc exp;
	struct ibv_wc wc;

	errno = 0;
	expect_eq(ibv_poll_cq(client->recv_cq, 1, &wc), 0);
	expect_eq(errno, EBUSY);
	expect_eq(ibv_exp_poll_cq(client->recv_cq, 1, &exp, sizeof(exp)), 0);
}

TEST_EACH(polling_stops_at_an_entry_until_the_peer_has_seen_it, relative, 2)
{
	struct ibv_wc wcs[4];
	struct op_list list;

	peer_pair_open(.way = RINGS, .inline_receive = 32);
	deliver(0);
	expect_received(client, 0, OK);
	list = peek(client->recv_cq, relative ? RELATIVE : ABSOLUTE, 2);
	deliver(1);
	expect(!cpu_peer_try(&list.ops[0]));
	deliver(2);
	expect(cpu_peer_try(&list.ops[0]));
	/* The bytes are there although the QP asked to receive inline. */
	expect_memory(client);
	deliver(3);
	expect_eq(ibv_poll_cq(client->recv_cq, 4, wcs), 1);
	expect_held();
	execute(&list);
	expect_eq(ibv_poll_cq(client->recv_cq, 4, wcs), 2);
	expect(wcs[0].wr_id == 2 && wcs[1].wr_id == 3);
}

TEST(every_peek_at_an_entry_must_be_executed_or_aborted)
{
	struct op_list later, one, other;

	peer_pair_open(0);
	later = peek(client->recv_cq, ABSOLUTE, 1);
	one = peek(client->recv_cq, ABSOLUTE, 0);
	deliver(0);
	other = peek(client->recv_cq, RELATIVE, 1);
	execute(&one);
	expect_eq(abort_peek(client->recv_cq, one.id), EINVAL);
	expect_held();
	expect_ok(abort_peek(client->recv_cq, other.id));
	expect_eq(abort_peek(client->recv_cq, other.id), EINVAL);
	expect_received(client, 0, OK);
	expect_ok(abort_peek(client->recv_cq, later.id));
	deliver(1);
	expect_received(client, 1, OK);
}

TEST(a_peek_at_a_polled_entry_passes_at_once_and_holds_nothing)
{
	struct op_list list;

	peer_pair_open(0);
	deliver(0);
	expect_received(client, 0, OK);
	list = peek(client->recv_cq, ABSOLUTE, 0);
	expect(cpu_peer_try(&list.ops[0]));
	deliver(1);
	expect_received(client, 1, OK);
}

TEST(an_error_completion_releases_the_peer)
{
	struct op_list list;

	peer_pair_open(0);
	post_receive(client, .id = 1);
	list = peek(client->recv_cq, RELATIVE, 1);
	end_move(client, IBV_QPS_ERR);
	execute(&list);
	expect_received(client, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST(entries_that_a_reset_removes_keep_their_numbers)
{
	struct op_list list;

	peer_pair_open(0);
	deliver(0);
	peek(client->recv_cq, ABSOLUTE, 0);
	pair_connect(&patient_link);
	list = peek(client->recv_cq, ABSOLUTE, 1);
	expect(!cpu_peer_try(&list.ops[0]));
	deliver(1);
	expect_held();
	execute(&list);
	expect_received(client, 1, OK);
}

TEST(peeks_are_reused_over_many_laps)
{
	peer_pair_open(.cq_depth = 3);
	for (uint32_t i = 0; i < 50; i++) {
		struct op_list list = peek(client->recv_cq, ABSOLUTE, i);

		expect(!cpu_peer_try(&list.ops[0]));
		deliver(i);
		expect_held();
		execute(&list);
		expect_received(client, i, OK);
	}
}

TEST(peeks_have_limits)
{
	struct peer_op_wr op = { 0 };
	struct op_list list;
	struct ibv_cq *cq;

	peer_pair_open(.cq_depth = 3);
	cq = client->recv_cq;
	expect_eq(try_peek(server->recv_cq, RELATIVE, 1, &list), EINVAL);
	expect_eq(abort_peek(server->recv_cq, 0), EINVAL);
	expect_eq(abort_peek(cq, 0), EINVAL);
	expect_eq(try_peek(cq, 2, 1, &list), EINVAL);
	expect_eq(ibv_exp_peer_peek_cq(cq,
				       &(struct ibv_exp_peer_peek){ .storage = &op, .entries = 2 }),
		  ENOSPC);
	expect_eq(try_peek(cq, ABSOLUTE, 4, &list), E2BIG);
	expect_eq(try_peek(cq, RELATIVE, 5, &list), E2BIG);
	expect_eq(try_peek(cq, RELATIVE, UINT32_MAX, &list), E2BIG);
	expect_eq(ibv_resize_cq(cq, 100), EINVAL);
	for (uint32_t i = 4; i > 0; i--)
		list = peek(cq, RELATIVE, i);
	expect_eq(try_peek(cq, RELATIVE, 1, &(struct op_list){ 0 }), ENOMEM);
	deliver(0);
	execute(&list);
	peek(cq, RELATIVE, 2);
	expect_eq(abort_peek(cq, list.id), EINVAL);
}
