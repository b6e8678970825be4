/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Cross-channel: waits, enables, managed queues, CALC, NOP and ignored overruns. */
#include <endian.h>

#include "support/traffic.h"

enum {
	CROSS = IBV_EXP_QP_CREATE_CROSS_CHANNEL,
	MANAGER_ID = 500
};
#define LAST IBV_EXP_SEND_WAIT_EN_LAST
#define SIGNALLED IBV_EXP_SEND_SIGNALED

/* In the client's context, connected to itself, with a CQ of its own. */
static struct ibv_qp *manager;

static void open_managed(enum way way, uint32_t flags)
{
	struct ibv_cq *send_cq;

	pair_create(CONFIG(.way = way, .api = EXP_API));
	send_cq = client->send_cq;
	client->send_cq = own(client, ibv_create_cq(client->context, 64, NULL, NULL, 0));
	client->config.create_flags = CROSS;
	end_create_qp(client, INITIATOR);
	connect_ends(client, client, &patient_link);
	manager = client->qp;

	client->send_cq = send_cq;
	client->config.create_flags = CROSS | flags;
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
}

static int post_control(struct ibv_qp *qp, struct ibv_exp_send_wr wr)
{
	struct ibv_exp_task task = { IBV_EXP_TASK_SEND, { qp, { .send_wr = &wr } }, NULL, 0 };

	wr.wr_id = MANAGER_ID;
	return ibv_exp_post_task(qp->context, &task, NULL);
}

static void wait_for(struct ibv_qp *qp, struct ibv_cq *cq, int count, uint64_t flags)
{
	expect_ok(post_control(qp, (struct ibv_exp_send_wr){ .exp_opcode = IBV_EXP_WR_CQE_WAIT,
							     .task.cqe_wait = { cq, count },
							     .exp_send_flags = flags }));
}

static int enable(enum ibv_exp_wr_opcode opcode, int count, uint64_t flags)
{
	return post_control(manager,
			    (struct ibv_exp_send_wr){ .exp_opcode = opcode,
						      .task.wqe_enable = { client->qp, count },
						      .exp_send_flags = flags });
}

static void expect_manager_waiting(void)
{
	struct ibv_wc wc;

	sleep_ms(QUIET_MS);
	expect_eq(ibv_poll_cq(manager->send_cq, 1, &wc), 0);
}

static void post_writes(uint64_t first, uint64_t count)
{
	for (uint64_t id = first; id < first + count; id++)
		post_send(client, IBV_WR_RDMA_WRITE, .id = id, .local = id, .remote = id,
			  .length = 1);
}

static void expect_released(uint64_t first, uint64_t count)
{
	for (uint64_t id = first; id < first + count; id++)
		expect_sent(client, id, OK);
	expect_quiet(client);
	model_copy(server, first, client, first, count);
	expect_memory(server);
}

TEST_EACH(a_managed_queue_runs_only_what_is_enabled, way, WAYS)
{
	open_managed(way, IBV_EXP_QP_CREATE_MANAGED_SEND);
	post_writes(0, 6);
	client->config.api = STABLE_API;
	post_writes(6, 6);
	expect_released(0, 0);

	/* Within a group, counts are offsets from one base. */
	for (int i = 0; i < 3; i++)
		expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 2, i == 2 ? LAST : 0));
	expect_released(0, 2);
	for (int i = 0; i < 3; i++)
		expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 2, LAST));
	expect_released(2, 6);
	expect_eq(enable(IBV_EXP_WR_SEND_ENABLE, 5, LAST), EINVAL);
	expect_eq(enable(IBV_EXP_WR_RECV_ENABLE, 0, LAST), EINVAL);
	expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 1, LAST));
	expect_released(8, 1);
	expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 0, LAST | SIGNALLED));
	post_writes(12, 1);
	expect_released(9, 3);
	expect_exp_completion(manager->send_cq, MANAGER_ID, OK);
	expect_manager_waiting();

	pair_connect(&patient_link);
	post_writes(20, 2);
	expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 1, LAST));
	expect_released(20, 1);
	end_move(client, IBV_QPS_ERR);
	expect_sent(client, 21, IBV_WC_WR_FLUSH_ERR);
}

TEST_EACH(managed_receives_are_hidden_until_enabled, way, 2)
{
	open_managed(way, IBV_EXP_QP_CREATE_MANAGED_RECV);
	for (uint64_t id = 0; id < 2; id++) {
		post_receive(client, .id = id);
		post_send(server, IBV_WR_SEND, .id = id);
	}
	for (uint64_t id = 0; id < 2; id++) {
		expect_quiet(client);
		expect_ok(enable(IBV_EXP_WR_RECV_ENABLE, 1, LAST));
		expect_received(client, id, OK);
		expect_sent(server, id, OK);
	}
}

TEST(a_wait_counts_entries_since_creation_and_consumes_none)
{
	open_managed(ONE_PROCESS, 0);
	post_writes(0, 2);
	expect_sent(client, 0, OK);
	wait_for(manager, client->send_cq, 1, SIGNALLED);
	wait_for(manager, client->send_cq, 3, SIGNALLED | LAST);
	wait_for(manager, client->send_cq, 0, SIGNALLED);
	wait_for(manager, client->send_cq, 2, SIGNALLED | LAST);
	expect_exp_completion(manager->send_cq, MANAGER_ID, OK);
	expect_manager_waiting();
	post_writes(2, 2);
	expect_exp_completion(manager->send_cq, MANAGER_ID, OK);
	expect_exp_completion(manager->send_cq, MANAGER_ID, OK);
	expect_manager_waiting();
	post_writes(4, 1);
	expect_exp_completion(manager->send_cq, MANAGER_ID, OK);
	model_copy(server, 0, client, 0, 1);
	expect_released(1, 4);
}

TEST(a_cq_can_go_once_the_queue_that_waits_for_it_has_failed)
{
	struct ibv_cq *cq;

	open_managed(ONE_PROCESS, 0);
	cq = own(client, ibv_create_cq(client->context, 1, NULL, NULL, 0));
	wait_for(client->qp, cq, 1, LAST);
	post_writes(0, 1);
	expect_released(0, 0);
	end_move(client, IBV_QPS_ERR);
	expect_sent(client, MANAGER_ID, IBV_WC_WR_FLUSH_ERR);
	expect_sent(client, 0, IBV_WC_WR_FLUSH_ERR);
	expect_ok(destroy(client, cq));
}

enum {
	ECHOES = 10,
	ECHO_BYTES = 1000
};

static void demand_echoes(struct end *end, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < ECHOES; i++) {
		post_receive(end, .local = (i + 1) * ECHO_BYTES, .length = ECHO_BYTES);
		perform(end, OK, IBV_WR_SEND, .local = i * ECHO_BYTES, .length = ECHO_BYTES);
		expect_received(end, 0, OK);
		model_copy(end, (i + 1) * ECHO_BYTES, end, 0, ECHO_BYTES);
	}
}

TEST_EACH(a_graph_runs_to_its_end_while_the_application_sleeps, variant, WAYS - RINGS)
{
	open_managed(RINGS + variant, IBV_EXP_QP_CREATE_MANAGED_SEND);
	for (size_t i = 0; i < ECHOES; i++) {
		post_receive(client, .local = i * ECHO_BYTES, .length = ECHO_BYTES);
		post_send(client, IBV_WR_SEND, .local = i * ECHO_BYTES, .length = ECHO_BYTES);
		wait_for(manager, client->recv_cq, 1, LAST);
		expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 1, LAST));
	}
	end_run(server, demand_echoes, NULL, 0);
	expect_memory(server);
}

TEST_EACH(a_nop_sends_nothing_and_retires_what_came_before, transport, RELIABLE_TRANSPORTS)
{
	struct ibv_exp_send_wr nop = { .wr_id = 9,
				       .exp_opcode = IBV_EXP_WR_NOP,
				       .exp_send_flags = SIGNALLED };
	struct ibv_exp_wc wc;

	pair_open(.transport = transport, .api = EXP_API, .way = RINGS);
	for (int lap = 0; lap < 2; lap++) {
		post_send(client, IBV_WR_SEND, .unsignalled = true);
		for (uint32_t i = 2; i < client->cap.max_send_wr; i++)
			post_send(client, IBV_WR_RDMA_WRITE, .unsignalled = true);
		expect_ok(try_exp_send(client, &nop));
		expect_quiet(client);
		post_receive(server, 0);
		wc = expect_exp_completion(client->send_cq, 9, OK);
		expect(wc.exp_opcode == IBV_EXP_WC_SEND && !wc.byte_len);
	}
	end_kill(server);
	expect_ok(try_exp_send(client, &nop));
	expect_sent(client, 9, OK);
}

static uint64_t bits_of(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static int post_calc(enum ibv_wr_opcode opcode, enum ibv_exp_calc_op op,
		     enum ibv_exp_calc_data_type type)
{
	struct request request = { .opcode = opcode, .num_sge = 3 };
	struct ibv_exp_send_wr wr;

	for (size_t i = 0; i < 3; i++)
		request.sges[i] = buffer_sge(client, 32 * i, 16);
	wr = exp_request(client, &request);
	wr.exp_send_flags |= IBV_EXP_SEND_WITH_CALC;
	wr.op.calc.calc_op = op;
	wr.op.calc.data_type = type;
	wr.op.calc.data_size = IBV_EXP_CALC_DATA_SIZE_64_BIT;
	return try_exp_send(client, &wr);
}

TEST_EACH(calc_reduces_the_operands_as_they_are_at_execution, way, WAYS)
{
	const struct {
		enum ibv_exp_calc_op op;
		enum ibv_exp_calc_data_type type;
		uint64_t operands[3], result;
	} cases[] = {
		{ IBV_EXP_CALC_OP_ADD, IBV_EXP_CALC_DATA_TYPE_INT, { 5, -7ULL, 0xff }, 0xfd },
		{ IBV_EXP_CALC_OP_ADD,
		  IBV_EXP_CALC_DATA_TYPE_UINT,
		  { UINT64_MAX, 1, 0x100 },
		  0x100 },
		{ IBV_EXP_CALC_OP_ADD,
		  IBV_EXP_CALC_DATA_TYPE_FLOAT,
		  { bits_of(1.5), bits_of(-0.25), bits_of(1e9) },
		  bits_of(1000000001.25) },
		{ IBV_EXP_CALC_OP_BAND,
		  IBV_EXP_CALC_DATA_TYPE_UINT,
		  { 0xff0, 0x3fc, 0x1ef },
		  0x1e0 },
		{ IBV_EXP_CALC_OP_BOR, IBV_EXP_CALC_DATA_TYPE_FLOAT, { 0x101, 0x3, 0x10 }, 0x113 },
		{ IBV_EXP_CALC_OP_BXOR, IBV_EXP_CALC_DATA_TYPE_INT, { 0xf0, 0x3c, 0x101 }, 0x1cd },
		{ IBV_EXP_CALC_OP_MAXLOC, IBV_EXP_CALC_DATA_TYPE_UINT, { 0xff, 0x100, 3 }, 0x100 },
	};

	open_managed(way, IBV_EXP_QP_CREATE_MANAGED_SEND);
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		post_receive(server, .length = 16);
		expect_ok(post_calc(i % 2 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM, cases[i].op,
				    cases[i].type));
		for (size_t slot = 0; slot < 3; slot++) {
			model_set_word(client, 32 * slot, htobe64(cases[i].operands[slot]));
			model_set_word(client, 32 * slot + 8, htobe64(70 + slot));
		}
		end_store(client);
		expect_ok(enable(IBV_EXP_WR_SEND_ENABLE, 1, LAST));
		expect_sent(client, 0, OK);
		expect_eq(expect_received(server, 0, OK).byte_len, 16);
		end_load(server);
		expect_eq(be64toh(model_word(server, 0)), cases[i].result);
	}
	expect_eq(be64toh(model_word(server, 8)), 71);
	expect_memory(client);
	expect_eq(post_calc(IBV_WR_SEND, IBV_EXP_CALC_OP_MAXLOC, IBV_EXP_CALC_DATA_TYPE_INT),
		  EINVAL);
	expect_eq(post_calc(IBV_WR_SEND, IBV_EXP_CALC_OP_NUMBER, IBV_EXP_CALC_DATA_TYPE_INT),
		  EINVAL);
	expect_eq(post_calc(IBV_WR_RDMA_READ, IBV_EXP_CALC_OP_ADD, IBV_EXP_CALC_DATA_TYPE_INT),
		  EINVAL);
}

TEST(the_calc_capabilities_are_those_that_old_tests_assert)
{
	struct ibv_exp_device_calc_cap cap = exp_attributes(end_open(CONFIG(0), false)).calc_cap;
	const uint64_t ops = 1 << IBV_EXP_CALC_OP_ADD | 1 << IBV_EXP_CALC_OP_BAND |
			     1 << IBV_EXP_CALC_OP_BOR | 1 << IBV_EXP_CALC_OP_BXOR;

	expect(cap.data_types == 7 && cap.data_sizes == 1);
	expect(cap.int_ops == ops && cap.uint_ops == ops && cap.fp_ops == ops);
}

TEST(an_ignored_overrun_laps_the_reader_and_harms_nothing)
{
	struct ibv_exp_cq_attr attr = { .cq_cap_flags = IBV_EXP_CQ_IGNORE_OVERRUN };
	struct ibv_wc wc;

	open_managed(ONE_PROCESS, 0);
	client->send_cq = own(client, ibv_create_cq(client->context, 15, NULL, NULL, 0));
	expect_eq(client->send_cq->cqe, 15);
	expect_ok(ibv_exp_modify_cq(client->send_cq, &attr, IBV_EXP_CQ_CAP_FLAGS));
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	post_writes(0, 17);
	wait_for(manager, client->send_cq, 17, SIGNALLED | LAST);
	expect_exp_completion(manager->send_cq, MANAGER_ID, OK);
	expect_eq(ibv_poll_cq(client->send_cq, 1, &wc), 0);
	expect_no_event(client);
	expect_state(client, IBV_QPS_RTS);
}

TEST(ignored_queue_overflow_lets_slots_be_reused_without_polling)
{
	pair_open(.depth = 4, .cq_depth = 256,
		  .create_flags = IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW |
				  IBV_EXP_QP_CREATE_IGNORE_RQ_OVERFLOW);
	for (size_t i = 0; i < 40; i++) {
		post_receive(client, .id = i, .local = i, .length = 1);
		perform(server, OK, IBV_WR_SEND, .local = 100 + i, .length = 1);
		post_receive(server, .local = i, .length = 1);
		post_send(client, IBV_WR_SEND, .local = i, .length = 1, .unsignalled = true);
		expect_received(server, 0, OK);
	}
	model_copy(server, 0, server, 100, 40);
	expect_memory(server);
}
