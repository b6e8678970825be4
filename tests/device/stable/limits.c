/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Every limit that the device reports can be reached and not passed; what is in use stays. */
#include "support/traffic.h"

TEST_EACH(send_slots_are_freed_by_polling, api, APIS)
{
	const struct request write = { .opcode = IBV_WR_RDMA_WRITE, .unsignalled = true };

	pair_open(.api = api, .depth = 11);
	expect(client->cap.max_send_wr >= 11);
	for (int lap = 0; lap < 3; lap++) {
		for (uint32_t i = 1; i < client->cap.max_send_wr; i++)
			expect_ok(try_send(client, &write));
		post_send(client, IBV_WR_RDMA_WRITE, .id = 1);
		sleep_ms(QUIET_MS / 2);
		expect_eq(try_send(client, &write), ENOMEM);
		expect_sent(client, 1, OK);
	}
}

TEST(unsignalled_requests_alone_fill_the_queue_for_good)
{
	pair_open(0);
	for (uint32_t i = 0; i < client->cap.max_send_wr; i++)
		post_send(client, IBV_WR_RDMA_WRITE, .unsignalled = true);
	expect_quiet(client);
	expect_eq(try_send(client, REQUEST(.opcode = IBV_WR_RDMA_WRITE)), ENOMEM);
}

TEST_EACH(signal_all_overrides_the_flag, api, APIS)
{
	pair_open(.api = api, .signal_all = true);
	perform(client, OK, IBV_WR_RDMA_WRITE, .unsignalled = true);
}

TEST(receive_slots_are_freed_by_polling)
{
	pair_open(.depth = 11);
	expect(server->cap.max_recv_wr >= 11);
	for (uint32_t i = 0; i < server->cap.max_recv_wr; i++)
		post_receive(server, .id = i);
	perform(client, OK, IBV_WR_SEND);
	expect_eq(try_receive(server, REQUEST(0)), ENOMEM);
	expect_received(server, 0, OK);
	post_receive(server, 0);
	expect_eq(try_receive(server, REQUEST(0)), ENOMEM);
}

TEST(a_list_is_posted_up_to_its_bad_request)
{
	struct ibv_sge sges[64] = { 0 };
	struct ibv_send_wr sends[3] = { 0 };
	struct ibv_recv_wr receives[3] = { 0 };
	struct ibv_send_wr *bad_send;
	struct ibv_recv_wr *bad_receive;

	pair_open(0);
	for (int i = 0; i < 3; i++) {
		sends[i] = (struct ibv_send_wr){ .wr_id = (uint64_t)i,
						 .next = i < 2 ? &sends[i + 1] : NULL,
						 .sg_list = sges,
						 .opcode = IBV_WR_SEND,
						 .send_flags = IBV_SEND_SIGNALED };
		receives[i] = (struct ibv_recv_wr){ .wr_id = (uint64_t)i,
						    .next = i < 2 ? &receives[i + 1] : NULL,
						    .sg_list = sges };
	}
	sends[1].num_sge = (int)client->cap.max_send_sge + 1;
	receives[1].num_sge = (int)server->cap.max_recv_sge + 1;
	expect_eq(ibv_post_recv(server->qp, receives, &bad_receive), EINVAL);
	expect_eq(ibv_post_send(client->qp, sends, &bad_send), ENOMEM);
	expect(bad_send == &sends[1] && bad_receive == &receives[1]);
	expect_sent(client, 0, OK);
	expect_received(server, 0, OK);
	expect_delivery(client, server, 100);
}

TEST_EACH(the_granted_inline_size_is_exact, api, APIS)
{
	struct request write = { .opcode = IBV_WR_RDMA_WRITE, .flags = IBV_SEND_INLINE };

	pair_open(.api = api, .inline_send = 221);
	expect(client->cap.max_inline_data >= 221);
	write.length = client->cap.max_inline_data;
	complete_request(client, OK, &write);
	model_copy(server, 0, client, 0, write.length++);
	expect_eq(try_send(client, &write), ENOMEM);
	expect_memory(server);
}

TEST(queue_sizes_stop_at_the_reported_limits)
{
	struct end *end = end_open(CONFIG(0), false);
	const struct ibv_device_attr *limits = &end->device.orig_attr;
	const uint32_t depth = (uint32_t)limits->max_qp_wr;
	const uint32_t sges = (uint32_t)limits->max_sge;
	const struct ibv_qp_cap largest[] = { { .max_send_wr = depth },
					      { .max_recv_wr = depth },
					      { 1, 1, .max_send_sge = sges },
					      { 1, 1, .max_recv_sge = sges } };
	const struct ibv_qp_cap excessive[] = {
		{ .max_send_wr = depth + 1 },	    { .max_recv_wr = depth + 1 },
		{ 1, 1, .max_send_sge = sges + 1 }, { 1, 1, .max_recv_sge = sges + 1 },
		{ .max_send_wr = UINT32_MAX },	    { 1, 1, .max_inline_data = UINT32_MAX },
	};
	struct ibv_qp_init_attr_ex qp = qp_init_attributes(end, INITIATOR);
	struct ibv_srq_init_attr srq = { 0 };

	for (int i = 0; i < ARRAY_SIZE(largest); i++) {
		qp.cap = largest[i];
		own(end, ibv_create_qp_ex(end->context, &qp));
	}
	for (int i = 0; i < ARRAY_SIZE(excessive); i++) {
		qp.cap = excessive[i];
		expect_null(ibv_create_qp_ex(end->context, &qp), EINVAL);
	}

	own(end, ibv_create_cq(end->context, limits->max_cqe, NULL, NULL, 0));
	expect_null(ibv_create_cq(end->context, limits->max_cqe + 1, NULL, NULL, 0), EINVAL);
	expect_null(ibv_create_cq(end->context, 0, NULL, NULL, 0), EINVAL);
	expect_null(ibv_create_cq(end->context, 1, NULL, NULL, end->context->num_comp_vectors),
		    EINVAL);

	srq.attr = (struct ibv_srq_attr){ (uint32_t)limits->max_srq_wr,
					  (uint32_t)limits->max_srq_sge, 0 };
	own(end, ibv_create_srq(end->pd, &srq));
	srq.attr = (struct ibv_srq_attr){ (uint32_t)limits->max_srq_wr + 1, 1, 0 };
	expect_null(ibv_create_srq(end->pd, &srq), EINVAL);
	srq.attr = (struct ibv_srq_attr){ 1, (uint32_t)limits->max_srq_sge + 1, 0 };
	expect_null(ibv_create_srq(end->pd, &srq), EINVAL);
}

static void *make_pd(struct end *end)
{
	return ibv_alloc_pd(end->context);
}

static void *make_cq(struct end *end)
{
	return ibv_create_cq(end->context, 1, NULL, NULL, 0);
}

static void *make_mr(struct end *end)
{
	return ibv_reg_mr(end->pd, end->buffer, 1, 0);
}

static void *make_mw(struct end *end)
{
	return ibv_alloc_mw(end->pd, IBV_MW_TYPE_1);
}

static void *make_ah(struct end *end)
{
	struct ibv_ah_attr path = { .dlid = end->self.lid, .port_num = 1 };

	return ibv_create_ah(end->pd, &path);
}

static void *make_srq(struct end *end)
{
	return ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
}

static void *make_qp(struct end *end)
{
	struct ibv_qp_init_attr_ex attr = qp_init_attributes(end, INITIATOR);

	attr.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	return ibv_create_qp_ex(end->context, &attr);
}

#define LIMIT(member) offsetof(struct ibv_device_attr, member)
static const struct counted {
	void *(*make)(struct end *end);
	int (*destroy)(void *object);
	size_t limit;
	int held_by_fixture;
} counted[] = {
	{ make_pd, destroy_ibv_pd, LIMIT(max_pd), 1 },
	{ make_cq, destroy_ibv_cq, LIMIT(max_cq), 2 },
	{ make_mr, destroy_ibv_mr, LIMIT(max_mr), 1 },
	{ make_mw, destroy_ibv_mw, LIMIT(max_mw), 0 },
	{ make_ah, destroy_ibv_ah, LIMIT(max_ah), 0 },
	{ make_qp, destroy_ibv_qp, LIMIT(max_qp), 0 },
	{ make_srq, destroy_ibv_srq, LIMIT(max_srq), 0 },
};

TEST_EACH(object_counts_stop_at_the_reported_limits, kind, ARRAY_SIZE(counted))
{
	const struct counted *objects = &counted[kind];
	struct end *end = end_open(CONFIG(0), false);
	int count = *(int *)((char *)&end->device.orig_attr + objects->limit) -
		    objects->held_by_fixture;
	void **all = map_pages((size_t)count * sizeof(void *), MAP_PRIVATE);

	for (int i = 0; i < count; i++)
		if (!(all[i] = objects->make(end)))
			fail_here("only %d of %d could be made", i, count);
	expect_null(objects->make(end), ENOMEM);
	expect_ok(objects->destroy(all[0]));
	all[0] = made(objects->make(end));
	for (int i = 0; i < count; i++)
		expect_ok(objects->destroy(all[i]));
}

TEST_EACH(more_reads_than_the_depth_wait_their_turn, way, WAYS)
{
	struct link link = patient_link;

	link.rd_atomic = 1;
	pair_create(CONFIG(.way = way));
	pair_connect(&link);
	for (size_t i = 0; i < DEFAULT_DEPTH; i++)
		post_send(client, IBV_WR_RDMA_READ, .id = i, .local = i * KIB, .remote = i * KIB,
			  .length = KIB);
	for (size_t i = 0; i < DEFAULT_DEPTH; i++)
		expect_sent(client, i, OK);
	model_copy(client, 0, server, 0, DEFAULT_DEPTH * KIB);
	expect_memory(client);
}

TEST_EACH(objects_in_use_are_busy, transport, TRANSPORTS)
{
	pair_open(.transport = transport, .srq = true, .channel = true);
	expect_eq(destroy(server, server->pd), EBUSY);
	expect_eq(destroy(server, server->recv_cq), EBUSY);
	expect_eq(destroy(client, client->send_cq), EBUSY);
	expect_eq(destroy(server, server->channel), EBUSY);
	expect_eq(transport == XRC ? destroy(server, server->xrcd) : destroy(server, server->srq),
		  EBUSY);
	expect_delivery(client, server, 100);
}

TEST_EACH(any_one_object_keeps_its_pd, kind, ARRAY_SIZE(counted) - 2)
{
	const struct counted *objects = &counted[2 + kind];
	struct end *end = end_open(CONFIG(0), false);
	void *object;

	end->pd = own(end, ibv_alloc_pd(end->context));
	object = made(objects->make(end));
	expect_eq(destroy(end, end->pd), EBUSY);
	expect_ok(objects->destroy(object));
	expect_ok(destroy(end, end->pd));
}

TEST(closing_a_context_takes_its_objects_along)
{
	pair_create(CONFIG(0));
	pair_connect(&hasty_link);
	server->owned_count = 0;
	end_close(server);
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
}
