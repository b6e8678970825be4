/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The dynamically connected transport: targets, keys, events and the trace. */
#include "support/traffic.h"

static struct ibv_exp_dct_attr query_dct(struct end *end)
{
	struct ibv_exp_dct_attr attr = { 0 };

	expect_ok(ibv_exp_query_dct(end->dct, &attr));
	return attr;
}

static void arm(struct end *end, void *unused)
{
	(void)unused;
	expect_ok(ibv_exp_arm_dct(end->dct, &(struct ibv_exp_arm_attr){ 0 }));
}

static void check_violations(struct end *end, void *count)
{
	expect_eq(query_dct(end).key_violations, *(int *)count);
	expect_eq(query_dct(end).state, IBV_EXP_DCT_STATE_ACTIVE);
}

static void use_wrong_key(enum ibv_wr_opcode opcode)
{
	/* The keys differ in their top half only. */
	perform(client, IBV_WC_REM_ACCESS_ERR, opcode, .length = 8, .compare_add = 1,
		.dc_key = DC_KEY ^ 1ULL << 63);
	expect_state(client, IBV_QPS_ERR);
	end_bring_up(client, &patient_link, IBV_QPS_RTS);
}

TEST_EACH(a_wrong_key_moves_nothing_and_raises_one_event_per_arming, way, WAYS)
{
	int violations = 4;

	pair_open(.way = way, .transport = DC);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8);
	model_copy(server, 0, client, 0, 8);
	post_receive(server, .id = 1, .local = 100, .length = 8);
	use_wrong_key(IBV_WR_SEND);
	expect_no_event(server);

	end_run(server, arm, NULL, 0);
	end_run(server, arm, NULL, 0);
	use_wrong_key(IBV_WR_ATOMIC_FETCH_AND_ADD);
	use_wrong_key(IBV_WR_RDMA_READ);
	expect_event(server, IBV_EXP_EVENT_DCT_KEY_VIOLATION, server->dct);
	expect_no_event(server);

	end_run(server, arm, NULL, 0);
	use_wrong_key(IBV_WR_RDMA_WRITE);
	expect_event(server, IBV_EXP_EVENT_DCT_KEY_VIOLATION, server->dct);
	end_run(server, check_violations, &violations, sizeof(violations));
	expect_memory(client);
	expect_memory(server);
	perform(client, OK, IBV_WR_SEND);
	expect_received(server, 1, OK);
}

TEST_EACH(a_target_survives_bad_requests_and_reports_them, way, WAYS)
{
	pair_open(.way = way, .transport = DC);
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .remote = MIB, .length = 8);
	expect_event(server, IBV_EXP_EVENT_DCT_ACCESS_ERR, server->dct);
	pair_connect(&patient_link);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_ATOMIC_FETCH_AND_ADD, .remote = 1);
	expect_event(server, IBV_EXP_EVENT_DCT_REQ_ERR, server->dct);
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
}

TEST(the_targets_access_flags_gate_requests)
{
	struct ibv_exp_dct_init_attr attr;

	pair_open(.transport = DC);
	attr = dct_init_attributes(server);
	attr.access_flags = IBV_ACCESS_REMOTE_READ;
	client->target.qpn = own(server, ibv_exp_create_dct(server->context, &attr))->dct_num;
	perform(client, OK, IBV_WR_RDMA_READ, .length = 8);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_RDMA_WRITE, .remote = 8, .length = 8);
	expect_memory(server);
}

TEST(completions_name_the_target_and_the_initiator)
{
	const uint64_t objects = IBV_EXP_WC_QP | IBV_EXP_WC_SRQ | IBV_EXP_WC_DCT;
	struct ibv_exp_wc wc;

	pair_open(.transport = DC, .inline_receive = 64);
	post_receive(server, .length = 100);
	post_send(client, IBV_WR_SEND, .length = 30);
	wc = expect_exp_completion(server->recv_cq, 0, OK);
	expect(wc.qp_num == server->dct->dct_num && wc.src_qp == client->self.qpn);
	expect_eq(wc.exp_wc_flags & objects, IBV_EXP_WC_SRQ | IBV_EXP_WC_DCT);
	expect(wc.dct == server->dct && wc.srq == server->srq && wc.byte_len == 30);
	wc = expect_exp_completion(client->send_cq, 0, OK);
	expect((wc.exp_wc_flags & objects) == IBV_EXP_WC_QP && wc.qp == client->qp);
	model_copy(server, 0, client, 0, 30);
	expect_memory(server);
}

TEST(a_target_is_created_as_asked)
{
	struct ibv_exp_dct_init_attr init;
	struct ibv_exp_dct_attr attr;

	pair_create(CONFIG(.transport = DC, .port = 2));
	init = dct_init_attributes(server);
	init.tclass = 3;
	init.flow_label = 77;
	init.gid_index = 1;
	init.inline_size = 32;
	server->dct = own(server, ibv_exp_create_dct(server->context, &init));
	/* The size is a wish: mlx5 grants 0 or 64. */
	expect(init.inline_size == 0 || init.inline_size == 64);
	expect(server->dct->context == server->context);
	attr = query_dct(server);
	expect(attr.dc_key == DC_KEY && attr.port == 2 && attr.access_flags == REMOTE_RIGHTS);
	expect(attr.tclass == 3 && attr.flow_label == 77 && attr.gid_index == 1);
	expect(attr.mtu == init.mtu && attr.min_rnr_timer == init.min_rnr_timer &&
	       attr.hop_limit == 1);
	expect(attr.pd == server->pd && attr.cq == server->recv_cq && attr.srq == server->srq);

	init.port = 3;
	expect_null(ibv_exp_create_dct(server->context, &init), EINVAL);
	init = dct_init_attributes(server);
	init.create_flags = IBV_EXP_DCT_CREATE_FLAGS_MASK + 1;
	expect_null(ibv_exp_create_dct(server->context, &init), EINVAL);
	init = dct_init_attributes(server);
	init.srq = NULL;
	expect_null(ibv_exp_create_dct(server->context, &init), EINVAL);
}

/* perftest passes 255 when it uses no GID. */
TEST(infiniband_ignores_the_gid_index_of_a_target)
{
	struct ibv_exp_dct_init_attr attr;

	pair_open(.transport = DC);
	attr = dct_init_attributes(server);
	attr.gid_index = UINT8_MAX;
	client->target.qpn = own(server, ibv_exp_create_dct(server->context, &attr))->dct_num;
	expect_delivery(client, server, 100);
}

TEST(destroying_a_target_withdraws_it_and_its_completions)
{
	pair_create(CONFIG(.transport = DC));
	pair_connect(&hasty_link);
	post_receive(server, 0);
	perform(client, OK, IBV_WR_SEND);
	expect_ok(destroy(server, server->dct));
	expect_quiet(server);
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	expect_memory(server);
}

TEST(the_stable_verbs_can_make_an_initiator)
{
	pair_create(CONFIG(.transport = DC));
	client->config.api = STABLE_API;
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	client->config.api = EXP_API;
	expect_delivery(client, server, 100);
	expect_eq(try_receive(client, REQUEST(0)), EINVAL);
}

enum {
	TARGETS = 4,
	SLOT = 2000
};

TEST_EACH(one_initiator_serves_many_targets_in_posting_order, way, WAYS)
{
	const struct config *config = CONFIG(.transport = DC, .way = way);
	struct end *targets[TARGETS];
	struct ibv_ah *handles[TARGETS];

	for (int i = 0; i < TARGETS; i++) {
		targets[i] = end_open(config, way != ONE_PROCESS && i);
		end_create_qp(targets[i], TARGET);
	}
	client = end_with_qp(config);
	for (int i = 0; i < TARGETS; i++) {
		connect_ends(client, targets[i], &patient_link);
		handles[i] = client->ah;
	}
	for (int round = 0; round < 10; round++) {
		for (size_t id = 0; id < DEFAULT_DEPTH; id++) {
			size_t chosen = random_below(TARGETS);
			uint32_t length = (uint32_t)random_size(SLOT);
			size_t remote = random_below(SLOT);
			bool reads = random_below(2);

			client->target = targets[chosen]->self;
			client->ah = handles[chosen];
			post_send(client, reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, .id = id,
				  .local = id * SLOT, .remote = remote, .length = length,
				  .flags = IBV_SEND_FENCE);
			if (reads)
				model_copy(client, id * SLOT, targets[chosen], remote, length);
			else
				model_copy(targets[chosen], remote, client, id * SLOT, length);
		}
		for (size_t id = 0; id < DEFAULT_DEPTH; id++)
			expect_sent(client, id, OK);
	}
	expect_memory(client);
	for (int i = 0; i < TARGETS; i++)
		expect_memory(targets[i]);
}

TEST(large_sends_from_many_initiators_do_not_mingle)
{
	const uint32_t length = MIB;
	struct end *senders[3];
	struct ibv_wc wc;

	server = end_open(CONFIG(.transport = DC, .size = 3 * (size_t)length), false);
	end_create_qp(server, TARGET);
	for (int i = 0; i < 3; i++) {
		senders[i] = end_open(CONFIG(.transport = DC, .way = RINGS, .size = length), true);
		end_create_qp(senders[i], INITIATOR);
		connect_ends(senders[i], server, &patient_link);
		post_receive(server, .id = i, .local = i * (size_t)length, .length = length);
	}
	for (uint32_t i = 0; i < 3; i++)
		post_send(senders[i], IBV_WR_SEND_WITH_IMM, .length = length, .word = i);
	for (int i = 0; i < 3; i++) {
		expect(poll_within(server, RECEIVE_QUEUE, PATIENCE_MS, &wc) && wc.status == OK);
		expect_eq(wc.src_qp, senders[wc.imm_data]->self.qpn);
		model_copy(server, wc.wr_id * length, senders[wc.imm_data], 0, length);
	}
	expect_memory(server);
}

TEST(refused_connections_are_traced_by_lid)
{
	struct ibv_exp_dc_info_ent records[4] = { 0 };

	pair_open(.transport = DC);
	expect_eq(ibv_exp_poll_dc_info(server->context, records, 4, 1), 0);
	expect_eq(ibv_exp_poll_dc_info(server->context, records, 4, 3), -EINVAL);
	use_wrong_key(IBV_WR_RDMA_WRITE);
	expect_eq(ibv_exp_poll_dc_info(server->context, records, 4, 2), 0);
	expect_eq(ibv_exp_poll_dc_info(server->context, records, 4, 1), 1);
	expect_eq(records[0].lid[0], client->self.lid);
	expect_eq(ibv_exp_poll_dc_info(server->context, records, 4, 1), 0);
}
