/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Injected statuses, losses, delays and RNR. */
#include <stdlib.h>

#include "inject.h"

TEST_EACH(the_nth_request_fails_and_has_no_effect, variant, RELIABLE_TRANSPORTS *WAYS)
{
	pair_open(.way = variant % WAYS, .transport = variant / WAYS, .size = MIB);
	inject(client, "send:3:REM_ACCESS_ERR");
	for (size_t i = 1; i <= 4; i++)
		post_send(client, IBV_WR_RDMA_WRITE, .id = i, .remote = i * 200000,
			  .length = i == 2 ? 200000 : 8, .unsignalled = i == 3);
	expect_sent(client, 1, OK);
	expect_sent(client, 2, OK);
	expect_sent(client, 3, IBV_WC_REM_ACCESS_ERR);
	expect_reason("request 3 failed as IBV_SOFT_FAULTS asks");
	expect_sent(client, 4, IBV_WC_WR_FLUSH_ERR);
	expect_state(client, IBV_QPS_ERR);
	model_copy(server, 200000, client, 0, 8);
	model_copy(server, 400000, client, 0, 200000);
	expect_memory(server);
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
}

TEST_EACH(each_request_of_a_list_is_counted, way, WAYS)
{
	struct request requests[6];
	struct ibv_exp_send_wr list[ARRAY_SIZE(requests)];

	pair_open(.way = way);
	/* These open whichever shortcut the way has. */
	for (int i = 0; i < 3; i++)
		perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8);
	for (int i = 0; i < ARRAY_SIZE(list); i++) {
		requests[i] = *REQUEST(.opcode = IBV_WR_RDMA_WRITE, .id = i, .length = 8);
		list[i] = exp_request(client, &requests[i]);
		list[i].next = i + 1 < ARRAY_SIZE(list) ? &list[i + 1] : NULL;
	}
	inject(client, "send:4:GENERAL_ERR");
	expect_ok(try_exp_send(client, list));
	for (int i = 0; i < 4; i++)
		expect_sent(client, i, i < 3 ? OK : IBV_WC_GENERAL_ERR);
}

TEST_EACH(every_status_can_be_chosen_on_every_api, variant, IBV_WC_TM_ERR)
{
	pair_open(.api = variant % APIS);
	inject(client, "send:1:%d", variant + 1);
	perform(client, variant + 1, IBV_WR_SEND);
}

TEST(an_unmodified_program_gets_faults_from_its_environment)
{
	setenv("IBV_SOFT_FAULTS", " Send : 2+ : ibv_wc_general_err ;", 1);
	pair_open(.transport = UD);
	expect_delivery(client, server, 100);
	expect_delivery(server, client, 100);
	perform(client, IBV_WC_GENERAL_ERR, IBV_WR_SEND);
	expect_state(client, IBV_QPS_SQE);
	end_move(client, IBV_QPS_RTS);
	perform(client, IBV_WC_GENERAL_ERR, IBV_WR_SEND);
}

TEST(a_request_that_is_sent_again_counts_once)
{
	pair_open(.way = RINGS);
	inject(client, "send:3:GENERAL_ERR");
	for (int i = 1; i <= 3; i++)
		post_send(client, IBV_WR_SEND, .id = i);
	expect_quiet(client);
	for (int i = 1; i <= 2; i++) {
		post_receive(server, .id = i);
		expect_sent(client, i, OK);
	}
	expect_sent(client, 3, IBV_WC_GENERAL_ERR);
}

TEST_EACH(the_nth_receive_fails, variant, 2 * TRANSPORTS)
{
	bool too_short = variant % 2;
	enum ibv_wc_status remote = too_short ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR;

	pair_open(.way = RINGS, .transport = variant / 2);
	inject(server, "recv:2:%s", too_short ? "LOC_LEN_ERR" : "LOC_PROT_ERR");
	expect_delivery(client, server, 100);
	post_receive(server, .id = 2, .length = 200);
	perform(client, variant / 2 < RELIABLE_TRANSPORTS ? remote : OK, IBV_WR_SEND, .length = 8);
	expect_received(server, 2, too_short ? IBV_WC_LOC_LEN_ERR : IBV_WC_LOC_PROT_ERR);
	expect_memory(server);
}

enum {
	MESSAGES = 64
};

/* A bit for each message that arrives. The last one is sent with no faults, to mark the end. */
static uint64_t survivors(const char *plan, uint32_t length)
{
	uint64_t arrived = 0;
	struct ibv_wc wc;

	inject(client, "%s", plan);
	for (uint32_t i = 0; i <= MESSAGES; i++) {
		if (i == MESSAGES)
			inject(client, " ");
		post_receive(server, .length = length + GRH_BYTES);
		perform(client, OK, IBV_WR_SEND_WITH_IMM, .word = i, .length = length);
	}
	for (;;) {
		expect(poll_within(server, RECEIVE_QUEUE, PATIENCE_MS, &wc));
		expect_eq(wc.status, OK);
		expect_eq(wc.byte_len, payload_offset(server) + length);
		if (wc.imm_data == MESSAGES)
			return arrived;
		arrived |= UINT64_C(1) << wc.imm_data;
	}
}

TEST_EACH(chosen_messages_are_dropped, variant, 3)
{
	pair_open(.way = RINGS, .transport = variant ? UC : UD, .depth = 256, .size = MIB);
	expect_eq(survivors("drop:2,drop:5-8,drop:61+", variant == 2 ? 100000 : 8),
		  0x0fffffffffffff0d);
}

TEST(random_drops_follow_the_seed)
{
	uint64_t first;

	pair_open(.transport = UD, .depth = 512);
	first = survivors("drop:25%,seed=7", 8);
	expect(__builtin_popcountll(first) > 36 && __builtin_popcountll(first) < 60);
	expect_eq(survivors("seed=7, drop: 25.0 %", 8), first);
	expect(survivors("drop:25%,seed=8", 8) != first);
	expect_eq(survivors("drop:0%", 8), UINT64_MAX);
	expect_eq(survivors("drop:100%", 8), 0);
}

TEST_EACH(a_dropped_write_stores_nothing, way, WAYS)
{
	pair_open(.way = way, .transport = UC);
	inject(client, "drop:2");
	for (size_t i = 0; i < 3; i++)
		perform(client, OK, IBV_WR_RDMA_WRITE, .remote = 1000 + i * 64, .length = 64);
	model_copy(server, 1000, client, 0, 64);
	model_copy(server, 1128, client, 0, 64);
	expect_delivery(client, server, 100);
}

TEST(reliable_messages_are_neither_dropped_nor_delayed)
{
	pair_open();
	inject(client, "drop:1+,delay:1+:1000s");
	expect_delivery(client, server, 100);
}

TEST_EACH(a_delayed_message_keeps_its_place, variant, 2)
{
	uint64_t start = now_ns();

	pair_open(.way = RINGS, .transport = variant ? UC : UD);
	inject(client, "delay:2:30ms");
	for (uint32_t i = 1; i <= 3; i++) {
		post_receive(server, .id = i, .length = 100);
		if (i == 2)
			start = now_ns();
		post_send(client, IBV_WR_SEND_WITH_IMM, .word = i);
	}
	for (uint32_t i = 1; i <= 3; i++) {
		expect_eq(expect_received(server, i, OK).imm_data, i);
		expect(i == 1 || now_ns() - start >= 30000000);
	}
}

TEST(a_delayed_message_can_be_flushed)
{
	pair_open(.transport = UD);
	inject(client, "delay:1:1000s");
	post_send(client, IBV_WR_SEND, .id = 1);
	expect_quiet(client);
	end_move(client, IBV_QPS_ERR);
	expect_sent(client, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST_EACH(forced_rnr_uses_up_exactly_the_retries, variant, 2 * RELIABLE_TRANSPORTS)
{
	struct link link = patient_link;
	bool one_too_many = variant % 2;

	link.rnr_retry = 3;
	pair_create(CONFIG(.way = RINGS, .transport = variant / 2));
	pair_connect(&link);
	inject(server, "rnr:1-%d", link.rnr_retry + one_too_many);
	for (int i = 1; i <= 2; i++)
		post_receive(server, .id = i);
	for (int i = 1; i <= 2; i++)
		post_send(client, IBV_WR_SEND, .id = i);
	expect_sent(client, 1, one_too_many ? IBV_WC_RNR_RETRY_EXC_ERR : OK);
	if (one_too_many)
		expect_reason("not ready, as IBV_SOFT_FAULTS asks");
	expect_sent(client, 2, one_too_many ? IBV_WC_WR_FLUSH_ERR : OK);
}
