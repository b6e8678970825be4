/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What only driver ops offer at a CQ: inline receives, the CQ family and clock conversion. */
#include <stdlib.h>

#include "support/traffic.h"

static uint32_t granted_inline_receive(struct end *end)
{
	struct ibv_exp_qp_init_attr attr = exp_qp_init_attributes(end);

	own(end, ibv_exp_create_qp(end->context, &attr));
	return attr.max_inl_recv;
}

TEST(a_private_setting_caps_inline_receives_on_one_context_only)
{
	pair_create(CONFIG(.inline_receive = 64));
	expect_ok(ibv_exp_setenv(client->context, "IBV_SOFT_MAX_INLINE_RECV", "32", 1));
	setenv("IBV_SOFT_MAX_INLINE_RECV", "0", 1);
	expect_eq(granted_inline_receive(client), 32);
	expect_eq(granted_inline_receive(server), 64);
	expect_eq(granted_inline_receive(end_open(&client->config, false)), 0);
}

TEST(an_inline_receive_reaches_its_scattered_buffer_at_the_poll)
{
	pair_open(.inline_receive = 64);
	post_receive(server, .num_sge = 2,
		     .sges = { buffer_sge(server, 500, 10), buffer_sge(server, 100, 90) });
	perform(client, OK, IBV_WR_SEND, .length = 64);
	expect_memory(server);
	expect_received(server, 0, OK);
	model_copy(server, 500, client, 0, 10);
	model_copy(server, 100, client, 10, 54);
	expect_memory(server);
}

TEST(an_inline_receive_is_checked_like_any_other)
{
	pair_open(.inline_receive = 64);
	post_receive(server, .length = 10);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_SEND, .length = 11);
	expect_received(server, 0, IBV_WC_LOC_LEN_ERR);
	pair_connect(&patient_link);
	post_receive(server, .local = server->config.size - 4, .length = 10);
	post_send(client, IBV_WR_SEND, .length = 10);
	expect_received(server, 0, IBV_WC_LOC_PROT_ERR);
	expect_memory(server);
}

static struct ibv_exp_cq_family *cq_family(struct ibv_cq *cq)
{
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_CQ, .obj = cq };
	enum ibv_exp_query_intf_status status;

	return made(ibv_exp_query_intf(cq->context, &params, &status));
}

TEST(poll_cnt_counts_successes_and_leaves_the_first_failure)
{
	struct ibv_exp_cq_family *family;

	pair_open(.way = RINGS);
	family = cq_family(client->send_cq);
	expect_eq(family->poll_cnt(client->send_cq, 8), 0);
	/* More than a queue's worth, so the slots must come back; and nothing else polls. */
	for (int lap = 0; lap < 3; lap++) {
		uint64_t deadline = deadline_in(PATIENCE_MS);

		for (int i = 0; i < DEFAULT_DEPTH; i++)
			post_send(client, IBV_WR_RDMA_WRITE, .id = i, .length = 1,
				  .remote = lap == 2 && i == 20 ? MIB : 0);
		for (int left = lap == 2 ? 20 : DEFAULT_DEPTH; left;) {
			int count = family->poll_cnt(client->send_cq, 7);

			expect(count >= 0 && count <= 7 && count <= left && now_ns() < deadline);
			left -= count;
		}
	}
	expect_state(client, IBV_QPS_ERR);
	expect_eq(family->poll_cnt(client->send_cq, 7), -1);
	expect_sent(client, 20, IBV_WC_REM_ACCESS_ERR);
}

TEST(poll_length_takes_plain_receives_and_hands_over_inline_data)
{
	static const uint32_t lengths[] = { 20, 21, 500, 0 };
	struct ibv_exp_cq_family *family;
	uint8_t bytes[64];
	uint32_t inlined = 0;
	uint32_t flags;

	pair_open(.inline_receive = 64);
	family = cq_family(server->recv_cq);
	expect_eq(family->poll_length(server->recv_cq, NULL, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		post_receive(server, .id = i, .local = i * KIB, .length = KIB);
		perform(client, OK, lengths[i] ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM,
			.length = lengths[i]);
	}
	expect_eq(family->poll_length(server->recv_cq, bytes, &inlined), 20);
	expect(inlined && !memcmp(bytes, client->model, 20));
	expect_eq(family->poll_length(server->recv_cq, NULL, NULL), 21);
	inlined = 0;
	expect_eq(family->poll_length_flags(server->recv_cq, bytes, &inlined, &flags), 500);
	expect(!inlined);
	expect_eq(family->poll_length(server->recv_cq, NULL, NULL), -1);
	expect_received(server, 3, OK);
	model_copy(server, KIB, client, 0, 21);
	model_copy(server, 2 * KIB, client, 0, 500);
	expect_memory(server);
}

TEST(timestamps_convert_to_nanoseconds_on_both_sides_of_the_snapshot)
{
	struct end *end = end_open(CONFIG(0), false);
	struct ibv_exp_values snapshot = { 0 };
	uint64_t second = end->device.hca_core_clock * 1000;
	uint64_t now;

	expect_ok(ibv_exp_query_values(end->context, IBV_EXP_VALUES_CLOCK_INFO | 0x100, &snapshot));
	expect_eq(snapshot.comp_mask, IBV_EXP_VALUES_CLOCK_INFO);
	now = ibv_exp_cqe_ts_to_ns(&snapshot.clock_info, snapshot.clock_info.cycles);
	for (int64_t sign = -1; sign <= 1; sign += 2) {
		uint64_t then = ibv_exp_cqe_ts_to_ns(&snapshot.clock_info,
						     snapshot.clock_info.cycles + sign * second);

		expect(llabs((int64_t)(then - now) - sign * 1000000000) < 1000000);
	}
}

TEST(a_completion_describes_its_source_and_its_objects)
{
	const uint64_t valid = IBV_EXP_WC_WITH_SL | IBV_EXP_WC_WITH_SLID | IBV_EXP_WC_GRH |
			       IBV_EXP_WC_QP | IBV_EXP_WC_SRQ;
	struct ibv_exp_wc wc;

	pair_open(.transport = UD, .srq = true, .global_route = true);
	post_receive(server, .length = 100);
	post_send(client, IBV_WR_SEND, .local = MIB, .length = 1);
	wc = expect_exp_completion(client->send_cq, 0, IBV_WC_LOC_PROT_ERR);
	expect((wc.exp_wc_flags & IBV_EXP_WC_QP) && wc.qp == client->qp);
	end_move(client, IBV_QPS_RTS);
	perform(client, OK, IBV_WR_SEND);
	wc = expect_exp_completion(server->recv_cq, 0, OK);
	expect_eq(wc.exp_wc_flags, valid);
	expect(wc.qp == server->qp && wc.srq == server->srq && wc.slid == client->self.lid);
}

TEST(version_1_of_the_cq_family_adds_timestamps)
{
	struct ibv_exp_cq_init_attr attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_FLAGS,
					     .flags = IBV_EXP_CQ_TIMESTAMP };
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_CQ, .intf_version = 1 };
	enum ibv_exp_query_intf_status status;
	struct ibv_exp_cq_family_v1 *family;
	struct ibv_exp_values before = { 0 };
	uint32_t flags = 0;
	uint64_t stamp = 0;
	uint16_t tag;

	pair_create(CONFIG(0));
	server->recv_cq = own(server, ibv_exp_create_cq(server->context, 8, NULL, NULL, 0, &attr));
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	params.obj = server->recv_cq;
	family = made(ibv_exp_query_intf(server->context, &params, &status));
	expect_ok(ibv_exp_query_values(server->context, IBV_EXP_VALUES_HW_CLOCK, &before));
	for (uint32_t length = 5; length <= 6; length++) {
		post_receive(server, .length = 100);
		perform(client, OK, IBV_WR_SEND, .length = length);
	}
	expect_eq(family->poll_length_flags_ts(server->recv_cq, NULL, NULL, &flags, &stamp), 5);
	expect((flags & IBV_EXP_CQ_RX_WITH_TIMESTAMP) && stamp >= before.hwclock);
	expect_eq(family->poll_length_flags_cvlan(server->recv_cq, NULL, NULL, &flags, &tag), 6);
	expect(!(flags & IBV_EXP_CQ_RX_CVLAN_STRIPPED_V1));
}
