/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* RNR and transport retries. Timers are held to lower bounds only, which load cannot break. */
#include "support/traffic.h"

enum {
	RNR_TIMER_10_MS = 20,
	RNR_TIMER_NS = 10240000,
	TIMEOUT_UNIT_NS = 4096
};

TEST_EACH(rnr_retries_run_out, variant, 3 * WAYS)
{
	struct link link = patient_link;
	uint64_t start;

	link.rnr_retry = (uint8_t)(variant / WAYS * 2);
	link.min_rnr_timer = RNR_TIMER_10_MS;
	pair_create(CONFIG(.way = variant % WAYS));
	pair_connect(&link);
	/* The timer that counts is the responder's. */
	link.min_rnr_timer = 1;
	end_bring_up(client, &link, IBV_QPS_RTS);
	start = now_ns();
	post_send(client, variant % 2 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM, .id = 1);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 2, .length = 8);
	expect_sent(client, 1, IBV_WC_RNR_RETRY_EXC_ERR);
	expect(now_ns() - start >= (uint64_t)link.rnr_retry * RNR_TIMER_NS);
	expect_sent(client, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(client, IBV_QPS_ERR);
	expect_state(server, IBV_QPS_RTS);
	expect_memory(server);
}

TEST_EACH(seven_rnr_retries_mean_for_ever, variant, RELIABLE_TRANSPORTS *WAYS)
{
	pair_open(.way = variant % WAYS, .transport = variant / WAYS, .size = 512 * KIB);
	for (size_t i = 0; i < 4; i++)
		post_send(client, IBV_WR_SEND, .id = i, .local = i, .length = i % 2 ? 100000 : 10);
	expect_quiet(client);
	for (size_t i = 0; i < 4; i++) {
		post_receive(server, .id = i, .local = i * 100000, .length = 100000);
		expect_sent(client, i, OK);
		model_copy(server, i * 100000, client, i, expect_received(server, i, OK).byte_len);
	}
	expect_memory(server);
}

TEST_EACH(a_qp_waiting_for_a_receive_blocks_no_other, way, WAYS)
{
	pair_open(.way = way, .size = MIB);
	for (int i = 0; i < DEFAULT_DEPTH; i++)
		post_send(client, IBV_WR_SEND, .length = MIB);
	end_create_qp(client, INITIATOR);
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	expect_delivery(client, server, 300000);
}

enum silence {
	NO_SUCH_QP,
	NO_SUCH_LID,
	IN_INIT,
	IN_ERROR,
	PSN_AHEAD,
	OTHER_TRANSPORT,
	SILENCES
};

TEST_EACH(transport_retries_run_out, variant, SILENCES *WAYS)
{
	enum silence silence = variant / WAYS;
	uint64_t start;

	pair_open(.way = variant % WAYS);
	if (silence == OTHER_TRANSPORT) {
		server->config.transport = UC;
		end_create_qp(server, TARGET);
		end_bring_up(server, &patient_link, IBV_QPS_RTS);
		client->target = server->self;
	}
	client->target.qpn ^= silence == NO_SUCH_QP ? 0x555 : 0;
	client->target.lid ^= silence == NO_SUCH_LID ? 0x555 : 0;
	client->self.psn = (client->self.psn + (silence == PSN_AHEAD ? 100 : 0)) & 0xffffff;
	if (silence == IN_INIT)
		end_bring_up(server, &patient_link, IBV_QPS_INIT);
	if (silence == IN_ERROR)
		end_move(server, IBV_QPS_ERR);
	end_bring_up(client, &hasty_link, IBV_QPS_RTS);

	start = now_ns();
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 100);
	/* A sequence error is answered, so its retries need not wait. */
	expect(silence == PSN_AHEAD ||
	       now_ns() - start >= (hasty_link.retry_cnt + 1U) *
					   ((uint64_t)TIMEOUT_UNIT_NS << hasty_link.timeout));
	expect_state(client, IBV_QPS_ERR);
	expect_memory(server);
}

TEST_EACH(a_retry_reaches_a_peer_that_connects_late, way, WAYS)
{
	struct link link = patient_link;

	pair_create(CONFIG(.way = way));
	link.timeout = 15;
	end_bring_up(client, &link, IBV_QPS_RTS);
	post_send(client, IBV_WR_ATOMIC_FETCH_AND_ADD, .compare_add = 5);
	expect_quiet(client);
	end_bring_up(server, &link, IBV_QPS_RTR);
	expect_sent(client, 0, OK);
	model_set_word(server, 0, model_word(server, 0) + 5);
	expect_memory(server);
}

TEST(a_timeout_of_zero_never_expires)
{
	pair_create(CONFIG(0));
	end_bring_up(client, &(struct link){ .timeout = 0, .retry_cnt = 0 }, IBV_QPS_RTS);
	post_send(client, IBV_WR_SEND);
	sleep_ms(5 * QUIET_MS);
	expect_quiet(client);
	end_move(client, IBV_QPS_ERR);
	expect_sent(client, 0, IBV_WC_WR_FLUSH_ERR);
}

TEST(retried_requests_take_effect_once)
{
	struct link link = patient_link;

	link.timeout = 14;
	pair_create(CONFIG(.way = RINGS));
	pair_connect(&link);
	expect_delivery(client, server, 100);
	post_receive(server, .id = 1);
	post_receive(server, .id = 2);
	end_stop(server);
	post_send(client, IBV_WR_ATOMIC_FETCH_AND_ADD, .id = 1, .compare_add = 5);
	post_send(client, IBV_WR_SEND, .id = 2);
	/* A little more than one timeout of 67 ms. */
	sleep_ms(80);
	end_resume(server);
	expect_sent(client, 1, OK);
	expect_sent(client, 2, OK);
	expect_received(server, 1, OK);
	expect_quiet(server);
	model_copy(client, 0, server, 0, 8);
	model_set_word(server, 0, model_word(server, 0) + 5);
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(a_stopped_peer_times_out_and_can_be_reconnected, transport, RELIABLE_TRANSPORTS)
{
	pair_open(.way = RINGS, .transport = transport, .size = 8 * MIB);
	expect_delivery(client, server, 100);
	pair_connect(&hasty_link);
	end_stop(server);
	/* More than any ring holds. */
	post_send(client, IBV_WR_RDMA_WRITE, .id = 1, .length = 8 * MIB);
	post_send(client, IBV_WR_SEND, .id = 2);
	expect_sent(client, 1, IBV_WC_RETRY_EXC_ERR);
	expect_sent(client, 2, IBV_WC_WR_FLUSH_ERR);
	end_resume(server);

	/* Stragglers of the old connection must not pass for requests of the new one. */
	client->self.psn = 0x400000;
	pair_connect(&patient_link);
	perform(client, OK, IBV_WR_RDMA_READ, .length = 8 * MIB);
	end_load(client);
	model_copy(server, 0, client, 0, 8 * MIB);
	expect_memory(server);
}

TEST_EACH(unreliable_sends_finish_although_the_peer_is_stopped, variant, 2)
{
	pair_open(.way = RINGS, .transport = UC + variant);
	expect_delivery(client, server, 100);
	end_stop(server);
	for (int i = 0; i < 3000; i++)
		perform(client, OK, IBV_WR_SEND, .length = PAGE);
	end_resume(server);
	expect_state(client, IBV_QPS_RTS);
}

TEST_EACH(a_qp_ignores_requests_from_another_address, way, WAYS)
{
	struct end *intruder;

	pair_open(.way = way);
	intruder = end_with_qp(CONFIG(.way = way, .port = 2));
	intruder->target = server->self;
	intruder->self.psn = client->self.psn;
	end_bring_up(intruder, &hasty_link, IBV_QPS_RTS);
	perform(intruder, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 100);
	expect_memory(server);
	expect_delivery(client, server, 100);
}
