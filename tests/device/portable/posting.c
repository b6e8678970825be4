/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Queue pairs, posting and polling through the exp verbs, mixed with the stable ones. */
#include "support/traffic.h"

static const enum transport common_transports[] = { RC, UC, UD };

TEST_EACH(exp_and_stable_calls_mix_on_one_qp, variant, 2 * ARRAY_SIZE(common_transports))
{
	pair_open(.transport = common_transports[variant / 2], .way = variant % 2, .api = EXP_API);
	for (int round = 0; round < 4; round++) {
		client->config.api = round & 1 ? STABLE_API : EXP_API;
		server->config.api = round & 2 ? STABLE_API : EXP_API;
		expect_delivery(client, server, 777);
		expect_delivery(server, client, 50);
	}
}

TEST(each_stable_opcode_keeps_its_meaning)
{
	static const struct {
		enum ibv_wr_opcode posted;
		enum ibv_exp_wc_opcode sent, received;
		uint64_t flags;
	} cases[] = {
		{ IBV_WR_SEND, IBV_EXP_WC_SEND, IBV_EXP_WC_RECV, 0 },
		{ IBV_WR_SEND_WITH_IMM, IBV_EXP_WC_SEND, IBV_EXP_WC_RECV, IBV_EXP_WC_WITH_IMM },
		{ IBV_WR_RDMA_WRITE_WITH_IMM, IBV_EXP_WC_RDMA_WRITE, IBV_EXP_WC_RECV_RDMA_WITH_IMM,
		  IBV_EXP_WC_WITH_IMM },
		{ IBV_WR_RDMA_WRITE, IBV_EXP_WC_RDMA_WRITE, 0, 0 },
		{ IBV_WR_RDMA_READ, IBV_EXP_WC_RDMA_READ, 0, 0 },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_EXP_WC_FETCH_ADD, 0, 0 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_EXP_WC_COMP_SWAP, 0, 0 },
	};

	pair_open(.api = EXP_API, .inline_send = 32);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t old = model_word(server, 8 * i);
		struct ibv_exp_wc wc;

		if (cases[i].received)
			post_receive(server, .id = i, .local = 8 * i, .length = 8);
		post_send(client, cases[i].posted, .id = i, .local = 8 * i, .remote = 8 * i,
			  .length = 8, .word = 77, .compare_add = old, .swap = 2 * old,
			  .flags = i < 2 ? IBV_SEND_INLINE : 0);
		expect_eq(expect_exp_completion(client->send_cq, i, OK).exp_opcode, cases[i].sent);
		if (cases[i].posted < IBV_WR_RDMA_READ)
			model_copy(server, 8 * i, client, 8 * i, 8);
		else
			model_set_word(client, 8 * i, old);
		if (cases[i].posted > IBV_WR_RDMA_READ)
			model_set_word(server, 8 * i, 2 * old);
		if (!cases[i].received)
			continue;
		wc = expect_exp_completion(server->recv_cq, i, OK);
		expect(wc.exp_opcode == cases[i].received && wc.byte_len == 8);
		expect_eq(wc.exp_wc_flags & IBV_EXP_WC_WITH_IMM, cases[i].flags);
		expect(!cases[i].flags || wc.imm_data == 77);
		expect(!(wc.exp_wc_flags & IBV_EXP_WC_QP) || wc.qp == server->qp);
	}
	expect_memory(client);
	expect_memory(server);
}

enum {
	CHAIN = 150
};

/* Links one-byte writes, of which the last is signalled. */
static struct ibv_exp_send_wr *chain_writes(void)
{
	static struct request requests[CHAIN];
	static struct ibv_exp_send_wr chain[CHAIN];

	for (size_t i = 0; i < CHAIN; i++) {
		requests[i] = (struct request){ .opcode = IBV_WR_RDMA_WRITE,
						.id = i,
						.local = i,
						.remote = i,
						.length = 1,
						.unsignalled = i + 1 < CHAIN };
		chain[i] = exp_request(client, &requests[i]);
		chain[i].next = i + 1 < CHAIN ? &chain[i + 1] : NULL;
	}
	return chain;
}

TEST_EACH(a_long_list_is_posted_up_to_its_bad_request, variant, 3)
{
	size_t good = variant ? CHAIN - 10 : CHAIN;
	struct ibv_exp_send_wr *chain;
	struct ibv_exp_send_wr *bad = NULL;
	struct ibv_sge too_many[64] = { 0 };

	pair_open(.api = EXP_API, .depth = 2 * CHAIN);
	chain = chain_writes();
	chain[good - 1].exp_send_flags |= IBV_EXP_SEND_SIGNALED;
	if (variant == 1)
		chain[good].exp_opcode = 0x50;
	if (variant == 2) {
		chain[good].sg_list = too_many;
		chain[good].num_sge = ARRAY_SIZE(too_many);
	}
	expect_eq(ibv_exp_post_send(client->qp, chain, &bad) != 0, variant != 0);
	expect(!variant || bad == &chain[good]);
	expect_sent(client, good - 1, OK);
	expect_quiet(client);
	model_copy(server, 0, client, 0, good);
	expect_memory(server);
}

TEST_EACH(the_completion_size_is_the_stride, variant, 3)
{
	static const size_t sizes[] = { offsetof(struct ibv_exp_wc, timestamp),
					offsetof(struct ibv_exp_wc, tm_info),
					sizeof(struct ibv_exp_wc) + 24 };
	size_t size = sizes[variant];
	uint8_t *array = map_pages(4 * PAGE, MAP_PRIVATE);
	uint64_t deadline = deadline_in(PATIENCE_MS);
	size_t count = 0;

	pair_open(.depth = 64);
	memset(array, 0xee, 4 * PAGE);
	send_empty_messages(50, 0);
	expect_eq(ibv_exp_poll_cq(server->recv_cq, 1, (void *)array, 40), -EINVAL);
	while (count < 49) {
		int polled = ibv_exp_poll_cq(server->recv_cq, 49 - (int)count,
					     (void *)(array + count * size), (uint32_t)size);

		expect(polled >= 0 && now_ns() < deadline);
		count += (size_t)polled;
	}
	for (size_t i = 0; i < count; i++)
		expect_eq(((struct ibv_wc *)(array + i * size))->wr_id, i);
	for (size_t i = count * size; i < 4 * PAGE; i++)
		expect_eq(array[i], 0xee);
	expect_received(server, 49, OK);
}

TEST(errors_and_flushes_come_through_the_exp_poll)
{
	pair_open(.api = EXP_API);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 1, .remote = MIB, .length = 8);
	expect_eq(expect_sent(client, 1, IBV_WC_REM_ACCESS_ERR).qp_num, client->self.qpn);
	post_send(client, IBV_WR_SEND, .id = 2);
	expect_sent(client, 2, IBV_WC_WR_FLUSH_ERR);
}

TEST(creation_writes_back_what_it_granted)
{
	struct end *end =
		end_open(CONFIG(.depth = 21, .inline_send = 33, .inline_receive = 32), false);
	struct ibv_exp_qp_init_attr attr = exp_qp_init_attributes(end);
	struct ibv_qp *qp = own(end, ibv_exp_create_qp(end->context, &attr));

	expect(attr.cap.max_send_wr >= 21 && attr.cap.max_recv_wr >= 21);
	expect(attr.cap.max_inline_data >= 33);
	expect(testing_driver_ops() ? attr.max_inl_recv >= 32 : !attr.max_inl_recv);
	expect(qp->state == IBV_QPS_RESET && qp->qp_type == IBV_QPT_RC && qp->pd == end->pd);
	expect(qp->context == end->context && qp->qp_context == end->model);
	expect(qp->send_cq == end->send_cq && qp->recv_cq == end->recv_cq);

	attr.exp_create_flags = 1U << 30;
	expect_null(ibv_exp_create_qp(end->context, &attr), EINVAL);
	/* A field whose bit is clear is not read. */
	attr.comp_mask &= ~IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS;
	own(end, ibv_exp_create_qp(end->context, &attr));
	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_RESERVED1;
	expect_null(ibv_exp_create_qp(end->context, &attr), EINVAL);
	attr.comp_mask = IBV_EXP_QP_INIT_ATTR_INL_RECV;
	expect_null(ibv_exp_create_qp(end->context, &attr), EINVAL);
}

TEST_EACH(inline_receives_end_up_in_the_posted_buffer, way, 2)
{
	pair_open(.way = way, .inline_receive = 64);
	for (uint32_t length = 0; length <= 66; length++)
		expect_delivery(client, server, length);
}

TEST(a_failed_modification_changes_nothing)
{
	struct ibv_exp_qp_attr attr = { .qp_state = IBV_QPS_ERR,
					.comp_mask = IBV_EXP_QP_ATTR_RESERVED };

	pair_open(.api = EXP_API);
	expect_eq(ibv_exp_modify_qp(client->qp, &attr, IBV_EXP_QP_STATE), EINVAL);
	attr.comp_mask = 0;
	expect_eq(ibv_exp_modify_qp(client->qp, &attr, IBV_EXP_QP_STATE | IBV_EXP_QP_QKEY), EINVAL);
	expect(ibv_exp_modify_qp(client->qp, &attr, IBV_EXP_QP_STATE | IBV_EXP_QP_GROUP_RSS));
	expect(ibv_exp_modify_qp(client->qp, &attr, IBV_EXP_QP_STATE | 1ULL << 40));
	expect_eq(client->qp->state, IBV_QPS_RTS);
	expect_delivery(client, server, 100);
	expect_ok(ibv_exp_modify_qp(client->qp, &attr, IBV_EXP_QP_STATE));
	expect_eq(client->qp->state, IBV_QPS_ERR);
}

TEST(an_exp_srq_serves_a_qp)
{
	struct ibv_exp_create_srq_attr attr = { .base = { .attr = { 21, 2, 0 } },
						.srq_type = IBV_EXP_SRQT_BASIC };

	pair_create(CONFIG(.api = EXP_API));
	attr.pd = server->pd;
	attr.base.srq_context = &attr;
	server->srq = own(server, ibv_exp_create_srq(server->context, &attr));
	expect(attr.base.attr.max_wr >= 21 && server->srq->srq_context == &attr);
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
	attr.srq_type = IBV_EXP_SRQT_XRC;
	expect_null(ibv_exp_create_srq(server->context, &attr), EINVAL);
}

TEST(provider_functions_are_the_verbs_themselves)
{
	struct request request = { .opcode = IBV_WR_SEND, .id = 4, .length = 100 };
	__typeof__(ibv_exp_post_send) *post;
	__typeof__(ibv_exp_poll_cq) *poll;
	__typeof__(ibv_post_recv) *receive;
	struct ibv_exp_send_wr *bad_send;
	struct ibv_recv_wr *bad_receive;
	struct ibv_exp_send_wr wr;
	struct ibv_exp_wc wc;
	struct ibv_sge sge;
	uint64_t deadline = deadline_in(PATIENCE_MS);

	pair_open(0);
	post = made(ibv_exp_get_provider_func(client->context, IBV_EXP_POST_SEND_FUNC));
	poll = made(ibv_exp_get_provider_func(server->context, IBV_EXP_POLL_CQ_FUNC));
	receive = made(ibv_exp_get_provider_func(server->context, IBV_POST_RECV_FUNC));
	expect_null(ibv_exp_get_provider_func(server->context, 99), ENOSYS);
	sge = buffer_sge(server, 0, 100);
	expect_ok(receive(server->qp, &(struct ibv_recv_wr){ 5, NULL, &sge, 1 }, &bad_receive));
	wr = exp_request(client, &request);
	expect_ok(post(client->qp, &wr, &bad_send));
	while (!poll(server->recv_cq, 1, &wc, sizeof(wc)))
		expect(now_ns() < deadline);
	expect(wc.wr_id == 5 && wc.byte_len == 100);
	model_copy(server, 0, client, 0, 100);
	expect_memory(server);
}

TEST(a_task_list_posts_in_order_up_to_its_bad_task)
{
	struct request request = { .opcode = IBV_WR_SEND, .id = 1 };
	struct ibv_recv_wr receive = { .wr_id = 2 };
	struct ibv_exp_task tasks[4] = { 0 };
	struct ibv_exp_task *bad = NULL;
	struct ibv_exp_send_wr send;
	struct end *end = end_with_qp(CONFIG(0));

	connect_ends(end, end, &patient_link);
	send = exp_request(end, &request);
	for (int i = 0; i < 4; i++) {
		tasks[i].task_type = i ? IBV_EXP_TASK_SEND : IBV_EXP_TASK_RECV;
		tasks[i].item.qp = end->qp;
		tasks[i].item.send_wr = &send;
		tasks[i].next = i < 3 ? &tasks[i + 1] : NULL;
	}
	tasks[0].item.recv_wr = &receive;
	tasks[1].comp_mask = UINT32_MAX;
	tasks[2].task_type = 7;
	expect_ok(ibv_exp_post_task(end->context, NULL, &bad));
	expect_eq(ibv_exp_post_task(end->context, tasks, &bad), EINVAL);
	expect(bad == &tasks[2]);
	expect_sent(end, 1, OK);
	expect_received(end, 2, OK);
	expect_quiet(end);
}
