/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Sends that wait for the peer, and taking them back. */
#include <pthread.h>

#include "peer.h"

static struct op_list commit_write(uint64_t id)
{
	post_send(client, IBV_WR_RDMA_WRITE, .id = id, .remote = id * 8, .length = 8);
	return commit();
}

static void expect_written(uint64_t id)
{
	expect_sent(client, id, OK);
	model_copy(server, id * 8, client, 0, 8);
}

TEST_EACH(a_send_starts_when_the_peer_says_so, transport, TRANSPORTS)
{
	struct op_list list;

	peer_pair_open(.way = RINGS, .transport = transport);
	expect_eq(commit().count, 0);
	for (int i = 1; i <= 2; i++) {
		post_receive(server, .id = i, .length = 100);
		post_send(client, IBV_WR_SEND, .id = i, .length = 8);
	}
	list = commit();
	expect_eq(list.count, 3);
	expect_eq(list.ops[1].type, IBV_EXP_PEER_OP_FENCE);
	expect_eq(commit().count, 0);
	post_send(client, IBV_WR_SEND, .id = 3);
	expect_quiet(client);
	expect_quiet(server);
	/* From here to the receives, this process makes no call. */
	execute(&list);
	for (int i = 1; i <= 2; i++)
		expect_received(server, i, OK);
	for (int i = 1; i <= 2; i++)
		expect_sent(client, i, OK);
	expect_quiet(client);
}

TEST_EACH(both_stores_are_needed, first, 2)
{
	struct op_list list;

	peer_pair_open(0);
	list = commit_write(1);
	cpu_peer_try(&list.ops[first ? 0 : 2]);
	expect_quiet(client);
	cpu_peer_try(&list.ops[first ? 2 : 0]);
	expect_written(1);
}

TEST_EACH(each_commit_starts_its_own_requests, way, WAYS)
{
	struct op_list lists[3];

	peer_pair_open(.way = way);
	for (int i = 0; i < ARRAY_SIZE(lists); i++)
		lists[i] = commit_write(i);
	for (int i = 0; i < ARRAY_SIZE(lists); i++) {
		execute(&lists[i]);
		expect_written(i);
		expect_quiet(client);
		expect_memory(server);
	}
}

TEST(a_commit_needs_room_and_a_peer)
{
	struct peer_op_wr ops[3];
	struct ibv_exp_peer_commit request = { .storage = cpu_peer_link(ops, 3), .entries = 2 };

	peer_pair_open(0);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 1);
	expect_eq(ibv_exp_peer_commit_qp(client->qp, &request), -ENOSPC);
	request = (struct ibv_exp_peer_commit){ .storage = ops + 1, .entries = 3 };
	expect_eq(ibv_exp_peer_commit_qp(client->qp, &request), -ENOSPC);
	request.storage = ops;
	expect_eq(ibv_exp_peer_commit_qp(server->qp, &request), -EINVAL);
	expect_eq(ibv_exp_rollback_qp(server->qp, &(struct ibv_exp_rollback_ctx){ 0 }), -EINVAL);
	expect_eq(roll_back(0, 4), -EINVAL);
	expect_eq(commit().count, 3);
}

TEST(a_rollback_withdraws_the_newest_commit_and_frees_its_slots)
{
	struct op_list kept, withdrawn;

	peer_pair_open(.depth = 2);
	kept = commit_write(1);
	for (int again = 0; again < 5; again++) {
		withdrawn = commit_write(2);
		expect_eq(roll_back(kept.id, 0), -ERANGE);
		expect_ok(roll_back(withdrawn.id, 0));
		expect_eq(roll_back(withdrawn.id, 0), -ERANGE);
	}
	execute(&kept);
	expect_eq(roll_back(kept.id, IBV_EXP_ROLLBACK_ABORT_LATE), -ERANGE);
	expect_reason("has been executed");
	expect_written(1);
	kept = commit_write(3);
	execute(&kept);
	expect_written(3);
	expect_memory(server);
}

TEST_EACH(later_work_is_withdrawn_on_request, uncommitted, 2)
{
	struct op_list first, second;

	peer_pair_open(0);
	first = commit_write(1);
	second = commit_write(2);
	commit_write(3);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 4, .remote = 32, .length = 8);
	execute(&first);
	expect_ok(uncommitted ? roll_back(UINT64_MAX, IBV_EXP_ROLLBACK_ABORT_UNCOMMITED)
			      : roll_back(second.id, IBV_EXP_ROLLBACK_ABORT_LATE));
	expect_eq(commit().count, 0);
	expect_written(1);
	first = commit_write(5);
	execute(&first);
	expect_written(5);
	expect_quiet(client);
	expect_memory(server);
}

TEST(a_commit_from_before_a_reset_starts_nothing)
{
	struct op_list stale, fresh;

	peer_pair_open(0);
	stale = commit_write(1);
	execute(&stale);
	expect_written(1);
	pair_connect(&patient_link);
	fresh = commit_write(2);
	expect_quiet(client);
	execute(&stale);
	expect_quiet(client);
	execute(&fresh);
	expect_written(2);
	expect_memory(server);
}

TEST(an_error_flushes_what_the_peer_has_not_started)
{
	struct op_list list;

	peer_pair_open(0);
	list = commit_write(1);
	end_move(client, IBV_QPS_ERR);
	expect_sent(client, 1, IBV_WC_WR_FLUSH_ERR);
	expect_eq(roll_back(list.id, 0), -ERANGE);
	expect_ok(roll_back(0, IBV_EXP_ROLLBACK_ABORT_UNCOMMITED));
	execute(&list);
	expect_quiet(client);
	expect_memory(server);
}

enum {
	ROUNDS = 24
};

struct round {
	struct op_list start, wait;
};

/* Each round writes a word that depends on what the last one read back. */
static void *play_peer(void *argument)
{
	struct round *rounds = argument;
	uint64_t *words = (uint64_t *)client->buffer;

	for (uint64_t i = 0; i < ROUNDS; i++) {
		words[0] = i ? words[1] + i : 0;
		execute(&rounds[i].start);
		execute(&rounds[i].wait);
		expect_eq(words[1], i * (i + 1) / 2);
	}
	return NULL;
}

TEST_EACH(a_peer_thread_runs_a_prepared_stream_alone, way, WAYS)
{
	struct round rounds[ROUNDS];
	pthread_t thread;

	peer_pair_open(.way = way, .depth = 2 * ROUNDS);
	for (uint32_t i = 0; i < ROUNDS; i++) {
		post_send(client, IBV_WR_RDMA_WRITE, .length = 8, .unsignalled = true);
		post_send(client, IBV_WR_RDMA_READ, .id = i, .local = 8, .length = 8);
		rounds[i] = (struct round){ commit(), peek(client->send_cq, ABSOLUTE, i) };
	}
	expect_ok(pthread_create(&thread, NULL, play_peer, rounds));
	/* Odd ways poll alongside the peer, and the others make no call until it is done. */
	if (way % 2 == 0)
		expect_ok(pthread_join(thread, NULL));
	for (uint32_t i = 0; i < ROUNDS; i++)
		expect_sent(client, i, OK);
	if (way % 2)
		expect_ok(pthread_join(thread, NULL));
}
