/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Each local and remote error: both statuses, the event, the states, and untouched memory. */
#include "support/traffic.h"

enum fault {
	STALE_KEY,
	OTHER_PD,
	NO_RIGHT,
	BEFORE_START,
	PAST_END,
	FAULTS
};
enum {
	START = 1024,
	LENGTH = 2048
};

static const struct operation {
	enum ibv_wr_opcode opcode;
	unsigned int right;
} operations[] = {
	{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
	{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_ACCESS_REMOTE_ATOMIC },
};

/* A region of @end to which 8 bytes at the returned offset are an access with this fault. */
static struct region faulty_region(struct end *end, enum fault fault, unsigned int right)
{
	unsigned int lacking = right == IBV_ACCESS_LOCAL_WRITE ? ALL_RIGHTS : right;
	struct region region = { .offset = START,
				 .length = LENGTH + 7,
				 .rights = ALL_RIGHTS & ~(fault == NO_RIGHT ? lacking : 0),
				 .other_pd = fault == OTHER_PD };

	region = end_register(end, region);
	if (fault == STALE_KEY) {
		end_deregister(end, region.mr);
		/* Its successor must not inherit the key. */
		end_register(end, region);
	}
	if (fault == BEFORE_START)
		region.offset -= 8;
	if (fault == PAST_END)
		region.offset += LENGTH;
	return region;
}

static void expect_both_failed_untouched(void)
{
	expect_state(client, IBV_QPS_ERR);
	expect_state(server, IBV_QPS_ERR);
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(remote_access_errors, variant, FAULTS *WAYS)
{
	pair_create(CONFIG(.way = variant % WAYS));
	for (int i = 0; i < ARRAY_SIZE(operations); i++) {
		struct region region = faulty_region(server, variant / WAYS, operations[i].right);

		pair_connect(&patient_link);
		post_receive(server, .id = 9, .length = 8);
		post_send(client, IBV_WR_RDMA_READ, .id = 1);
		post_send(client, operations[i].opcode, .id = 2, .remote = region.offset,
			  .length = 8, .rkey = region.rkey, .compare_add = 1, .unsignalled = true);
		post_send(client, IBV_WR_RDMA_WRITE, .id = 3, .length = 100);
		expect_sent(client, 1, OK);
		expect_eq(expect_sent(client, 2, IBV_WC_REM_ACCESS_ERR).qp_num, client->self.qpn);
		expect_sent(client, 3, IBV_WC_WR_FLUSH_ERR);
		expect_event(server, IBV_EVENT_QP_ACCESS_ERR, server->qp);
		expect_received(server, 9, IBV_WC_WR_FLUSH_ERR);
		expect_both_failed_untouched();
	}
}

/* The fixture's own region is the one that the requester may have mapped. */
TEST_EACH(a_region_in_use_keeps_its_bounds_and_can_be_revoked, variant, 3 * WAYS)
{
	struct request request = { .opcode = IBV_WR_RDMA_WRITE, .length = 5000 };

	pair_open(.way = variant % WAYS);
	for (int i = 0; i < 3; i++)
		complete_request(client, OK, &request);
	model_copy(server, 0, client, 0, request.length);
	if (variant / WAYS == 0)
		request.remote = server->config.size - request.length + 1;
	else if (variant / WAYS == 1)
		request.remote = -server->self.base - 1;
	else
		end_deregister(server, server->mr);
	complete_request(client, IBV_WC_REM_ACCESS_ERR, &request);
	expect_event(server, IBV_EVENT_QP_ACCESS_ERR, server->qp);
	if (variant / WAYS < 2)
		expect_both_failed_untouched();
}

TEST_EACH(the_qp_must_grant_the_right_too, way, WAYS)
{
	struct link link = patient_link;

	pair_create(CONFIG(.way = way));
	for (int i = 0; i < ARRAY_SIZE(operations); i++) {
		link.rights = REMOTE_RIGHTS & ~operations[i].right;
		pair_connect(&link);
		perform(client, IBV_WC_REM_INV_REQ_ERR, operations[i].opcode, .length = 8,
			.compare_add = 1);
		expect_event(server, IBV_EVENT_QP_REQ_ERR, server->qp);
		expect_both_failed_untouched();
	}
}

TEST_EACH(reads_need_responder_resources, way, WAYS)
{
	struct link none = patient_link;

	pair_open(.way = way);
	none.rd_atomic = 0;
	end_bring_up(server, &none, IBV_QPS_RTS);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_RDMA_READ, .length = 8);
	expect_event(server, IBV_EVENT_QP_REQ_ERR, server->qp);
	expect_both_failed_untouched();
}

TEST_EACH(a_misaligned_atomic_is_an_invalid_request, way, WAYS)
{
	pair_open(.way = way);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_ATOMIC_FETCH_AND_ADD, .remote = 4,
		.compare_add = 1);
	expect_event(server, IBV_EVENT_QP_REQ_ERR, server->qp);
	expect_both_failed_untouched();
}

TEST_EACH(local_protection_errors, variant, FAULTS *WAYS)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
						      IBV_WR_RDMA_WRITE, IBV_WR_SEND };
	enum fault fault = variant / WAYS;

	pair_create(CONFIG(.way = variant % WAYS));
	/* Any region may be read locally. */
	for (int i = 0; i < (fault == NO_RIGHT ? 2 : ARRAY_SIZE(opcodes)); i++) {
		struct region region = faulty_region(client, fault, IBV_ACCESS_LOCAL_WRITE);

		pair_connect(&patient_link);
		post_receive(server, .length = 8);
		post_receive(client, .id = 9);
		post_send(client, IBV_WR_RDMA_READ, .id = 1);
		post_send(client, opcodes[i], .id = 2, .local = region.offset, .length = 8,
			  .lkey = region.lkey, .unsignalled = true);
		expect_sent(client, 1, OK);
		expect_sent(client, 2, IBV_WC_LOC_PROT_ERR);
		expect_received(client, 9, IBV_WC_WR_FLUSH_ERR);
		expect_state(client, IBV_QPS_ERR);
		expect_state(server, IBV_QPS_RTS);
		expect_memory(client);
		expect_memory(server);
	}
	expect_no_event(client);
}

TEST_EACH(a_bad_receive_buffer_fails_both_ends, variant, FAULTS * 2)
{
	struct region region;

	pair_open(.way = variant % 2 ? RINGS : ONE_PROCESS);
	region = faulty_region(server, variant / 2, IBV_ACCESS_LOCAL_WRITE);
	post_receive(server, .id = 1, .local = region.offset, .length = 8, .lkey = region.lkey);
	post_receive(server, .id = 2, .length = 8);
	perform(client, IBV_WC_REM_OP_ERR, IBV_WR_SEND, .length = 8);
	expect_received(server, 1, IBV_WC_LOC_PROT_ERR);
	expect_received(server, 2, IBV_WC_WR_FLUSH_ERR);
	expect_both_failed_untouched();
}

TEST_EACH(a_short_receive_fails_both_ends, variant, 2 * WAYS)
{
	uint32_t room = variant / WAYS ? 200000 : 10;

	pair_open(.way = variant % WAYS, .size = 256 * KIB);
	/* The buffer may be filled before the excess shows, so let it hold the message already. */
	model_copy(server, 0, client, 0, room);
	end_store(server);
	post_receive(server, .length = room);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_SEND, .length = room + 1);
	expect_received(server, 0, IBV_WC_LOC_LEN_ERR);
	expect_both_failed_untouched();
}

TEST(a_message_above_the_port_limit_is_a_length_error)
{
	struct request request = { .opcode = IBV_WR_RDMA_WRITE, .num_sge = MAX_SGES };
	size_t piece;
	struct ibv_mr *null;

	pair_open(0);
	null = own(client, ibv_alloc_null_mr(client->pd));
	piece = client->port.max_msg_sz / MAX_SGES + 1;
	for (int i = 0; i < MAX_SGES; i++)
		request.sges[i] = (struct ibv_sge){ 0, (uint32_t)piece, null->lkey };
	complete_request(client, IBV_WC_LOC_LEN_ERR, &request);
	expect_memory(server);
}

TEST_EACH(an_error_flushes_both_queues_in_order, transport, TRANSPORTS)
{
	bool receives = transport != XRC && transport != DC;
	uint64_t queued = transport < RELIABLE_TRANSPORTS ? 5 : 0;

	pair_open(.transport = transport);
	for (uint64_t id = 0; id < 10; id++) {
		/* With no receive at the server, reliable sends stay queued. */
		if (id == queued)
			end_move(client, IBV_QPS_ERR);
		post_send(client, IBV_WR_SEND, .id = id, .unsignalled = id % 2);
		if (receives)
			post_receive(client, .id = 100 + id);
	}
	for (uint64_t id = 0; id < 10; id++) {
		expect_eq(expect_sent(client, id, IBV_WC_WR_FLUSH_ERR).qp_num, client->self.qpn);
		if (receives)
			expect_received(client, 100 + id, IBV_WC_WR_FLUSH_ERR);
	}
	expect_quiet(client);
	expect_no_event(client);
}

TEST_EACH(uc_drops_what_it_cannot_take, way, WAYS)
{
	pair_open(.way = way, .transport = UC);
	perform(client, OK, IBV_WR_SEND, .length = 50000);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 50000, .remote = 50000);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8,
		.rkey = faulty_region(server, STALE_KEY, 0).rkey, .remote = START);
	/* An unreliable send completes before it has been dropped. */
	expect_quiet(server);
	sleep_ms(5 * QUIET_MS);
	expect_delivery(client, server, 100);
	expect_state(server, IBV_QPS_RTS);
}

TEST_EACH(an_unreliable_send_error_stops_only_the_send_queue, variant, 2)
{
	pair_open(.transport = UC + variant);
	post_send(client, IBV_WR_SEND, .id = 1, .local = client->config.size, .length = 8);
	post_send(client, IBV_WR_SEND, .id = 2);
	expect_sent(client, 1, IBV_WC_LOC_PROT_ERR);
	expect_sent(client, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(client, IBV_QPS_SQE);
	expect_delivery(server, client, 100);
	end_move(client, IBV_QPS_RTS);
	expect_delivery(client, server, 100);
}

TEST_EACH(path_mtus_must_agree_once_a_message_exceeds_one, way, WAYS)
{
	pair_create(CONFIG(.way = way));
	server->port.active_mtu = IBV_MTU_1024;
	pair_connect(&patient_link);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = KIB);
	model_copy(server, 0, client, 0, KIB);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_RDMA_WRITE, .length = KIB + 1);
	expect_both_failed_untouched();
}

TEST_EACH(an_atomic_needs_room_for_its_reply, way, WAYS)
{
	pair_open(.way = way);
	perform(client, IBV_WC_LOC_LEN_ERR, IBV_WR_ATOMIC_FETCH_AND_ADD, .length = 4,
		.compare_add = 1);
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(an_xrc_target_reports_access_errors, way, WAYS)
{
	pair_open(.way = way, .transport = XRC);
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .remote = MIB, .length = 8);
	expect_event(server, IBV_EVENT_QP_ACCESS_ERR, server->qp);
	expect_both_failed_untouched();
}
