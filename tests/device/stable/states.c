/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The QP state machine, against the tables of the InfiniBand specification. */
#include "support/traffic.h"

enum {
	LAST_STABLE_BIT = IBV_QP_DEST_QPN
};

static const struct kind {
	enum transport transport;
	enum role role;
} kinds[] = {
	{ RC, INITIATOR }, { UC, INITIATOR }, { UD, INITIATOR }, { XRC, INITIATOR }, { XRC, TARGET }
};

static struct end *open_kind(int kind)
{
	struct end *end = end_open(CONFIG(.transport = kinds[kind].transport), false);

	end_create_qp(end, kinds[kind].role);
	end->target = end->self;
	return end;
}

static void enter(struct end *end, enum ibv_qp_state state)
{
	end_bring_up(end, &patient_link, state < IBV_QPS_RTS ? state : IBV_QPS_RTS);
	if (state > IBV_QPS_RTS)
		end_move(end, state);
}

/* Returns whether the move was accepted. A refusal must leave the state alone. */
static bool try_move(struct end *end, enum ibv_qp_state from, enum ibv_qp_state to, int mask)
{
	struct ibv_qp_attr attr = qp_attributes(end, &patient_link, to);
	int error;

	enter(end, from);
	attr.cur_qp_state = from;
	error = ibv_modify_qp(end->qp, &attr, mask);
	expect(!error || error == EINVAL);
	expect_eq(end->qp->state, error ? from : to);
	expect_eq(end_state(end), error ? from : to);
	return !error;
}

static bool is_step_up(enum ibv_qp_state from, enum ibv_qp_state to)
{
	return to == from + 1 && to <= IBV_QPS_RTS;
}

TEST_EACH(only_the_specified_transitions_exist, kind, ARRAY_SIZE(kinds))
{
	/* A row for each state, a column for each goal: RESET INIT RTR RTS SQD SQE ERR. */
	static const char *const allowed[] = {
		[IBV_QPS_RESET] = "yy....?", [IBV_QPS_INIT] = "yyy...y", [IBV_QPS_RTR] = "y..y..y",
		[IBV_QPS_RTS] = "y..yy.y",   [IBV_QPS_SQD] = "y..yy.y",	 [IBV_QPS_SQE] = "???????",
		[IBV_QPS_ERR] = "y.....y",
	};
	struct end *end = open_kind(kind);

	for (enum ibv_qp_state from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++) {
		for (enum ibv_qp_state to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++) {
			int mask = is_step_up(from, to) ? required_mask(end->qp->qp_type, to)
							: IBV_QP_STATE;

			if (allowed[from][to] != '?' &&
			    try_move(end, from, to, mask) != (allowed[from][to] == 'y'))
				fail_here("the move from state %d to %d is misjudged", from, to);
		}
	}
}

/* Without path migration, which a device need not have. */
static int optional_mask(enum ibv_qp_type type, enum ibv_qp_state from, enum ibv_qp_state to)
{
	int access = type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;

	if (from == IBV_QPS_RESET || to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return 0;
	if (to == IBV_QPS_INIT)
		return access | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	if (to == IBV_QPS_RTR)
		return access | IBV_QP_PKEY_INDEX;
	if (to == IBV_QPS_SQD)
		return IBV_QP_EN_SQD_ASYNC_NOTIFY;
	return access | IBV_QP_CUR_STATE | (responds ? IBV_QP_MIN_RNR_TIMER : 0);
}

/* Linux drops what concerns the other half of an XRC connection, and perftest relies on that. */
static int ignored_mask(enum ibv_qp_type type)
{
	if (type == IBV_QPT_XRC_SEND)
		return IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (type == IBV_QPT_XRC_RECV)
		return IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
	return 0;
}

TEST_EACH(each_attribute_is_required_optional_or_refused, kind, ARRAY_SIZE(kinds))
{
	static const enum ibv_qp_state moves[][2] = {
		{ IBV_QPS_RESET, IBV_QPS_INIT }, { IBV_QPS_INIT, IBV_QPS_INIT },
		{ IBV_QPS_INIT, IBV_QPS_RTR },	 { IBV_QPS_RTR, IBV_QPS_RTS },
		{ IBV_QPS_RTS, IBV_QPS_RTS },	 { IBV_QPS_RTS, IBV_QPS_SQD },
		{ IBV_QPS_SQD, IBV_QPS_RTS },	 { IBV_QPS_RTS, IBV_QPS_ERR },
		{ IBV_QPS_RTS, IBV_QPS_RESET },
	};
	struct end *end = open_kind(kind);
	enum ibv_qp_type type = end->qp->qp_type;

	for (int i = 0; i < ARRAY_SIZE(moves); i++) {
		enum ibv_qp_state from = moves[i][0];
		enum ibv_qp_state to = moves[i][1];
		int required = is_step_up(from, to) ? required_mask(type, to) : IBV_QP_STATE;

		for (int bit = IBV_QP_CUR_STATE; bit <= LAST_STABLE_BIT; bit <<= 1) {
			if (bit & (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE))
				continue;
			if (try_move(end, from, to, required ^ bit) !=
			    !!(bit & (optional_mask(type, from, to) | ignored_mask(type))))
				fail_here("bit %#x is misjudged from state %d to %d", bit, from,
					  to);
		}
	}
}

/* Spoils one value, and returns the state whose entry must refuse it, or RESET after the last. */
static enum ibv_qp_state spoil(const struct end *end, struct ibv_qp_attr *attr, int which)
{
	const struct ibv_device_attr *limits = &end->device.orig_attr;

	switch (which) {
	case 0:
		attr->port_num = 0;
		return IBV_QPS_INIT;
	case 1:
		attr->port_num = limits->phys_port_cnt + 1;
		return IBV_QPS_INIT;
	case 2:
		attr->pkey_index = end->port.pkey_tbl_len;
		return IBV_QPS_INIT;
	case 3:
		attr->path_mtu = IBV_MTU_4096 + 1;
		return IBV_QPS_RTR;
	case 4:
		attr->ah_attr.port_num = limits->phys_port_cnt + 1;
		return IBV_QPS_RTR;
	case 5:
		attr->ah_attr.is_global = 1;
		attr->ah_attr.grh.sgid_index = (uint8_t)end->port.gid_tbl_len;
		return IBV_QPS_RTR;
	case 6:
		attr->max_dest_rd_atomic = (uint8_t)(limits->max_qp_rd_atom + 1);
		return IBV_QPS_RTR;
	case 7:
		attr->max_rd_atomic = (uint8_t)(limits->max_qp_init_rd_atom + 1);
		return IBV_QPS_RTS;
	case 8:
		attr->timeout = 32;
		return IBV_QPS_RTS;
	default:
		return IBV_QPS_RESET;
	}
}

TEST(values_out_of_range_are_refused)
{
	struct end *end = open_kind(0);

	for (int which = 0;; which++) {
		struct ibv_qp_attr attr = qp_attributes(end, &patient_link, IBV_QPS_RESET);

		attr.qp_state = spoil(end, &attr, which);
		if (attr.qp_state == IBV_QPS_RESET)
			break;
		enter(end, attr.qp_state - 1);
		if (ibv_modify_qp(end->qp, &attr, required_mask(IBV_QPT_RC, attr.qp_state)) !=
		    EINVAL)
			fail_here("bad value %d is not refused with EINVAL", which);
		expect_eq(end_state(end), attr.qp_state - 1);
	}
}

TEST(a_query_returns_what_was_set)
{
	const struct link link = { 11, 3, 5, 13, 4, IBV_ACCESS_REMOTE_READ };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	pair_create(CONFIG(.port = 2, .global_route = true, .signal_all = true));
	pair_connect(&link);
	attr = (struct ibv_qp_attr){ .qp_access_flags = REMOTE_RIGHTS, .min_rnr_timer = 1 };
	expect_eq(ibv_modify_qp(client->qp, &attr,
				IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_DEST_QPN),
		  EINVAL);
	expect_ok(ibv_query_qp(client->qp, &attr, 2 * LAST_STABLE_BIT - 1, &init));
	expect_eq(attr.qp_state, IBV_QPS_RTS);
	expect_eq(attr.path_mtu, client->port.active_mtu);
	expect_eq(attr.rq_psn, server->self.psn);
	expect_eq(attr.sq_psn, client->self.psn);
	expect_eq(attr.dest_qp_num, server->self.qpn);
	expect_eq(attr.qp_access_flags & REMOTE_RIGHTS, link.rights);
	expect_eq(attr.ah_attr.dlid, server->self.lid);
	expect_ok(memcmp(&attr.ah_attr.grh.dgid, &server->self.gid, sizeof(union ibv_gid)));
	expect(attr.max_rd_atomic == link.rd_atomic && attr.max_dest_rd_atomic == link.rd_atomic);
	expect(attr.timeout == link.timeout && attr.min_rnr_timer == link.min_rnr_timer);
	expect(attr.retry_cnt == link.retry_cnt && attr.rnr_retry == link.rnr_retry);
	expect_eq(attr.port_num, 2);
	expect_ok(memcmp(&attr.cap, &client->cap, sizeof(attr.cap)));
	expect_ok(memcmp(&init.cap, &client->cap, sizeof(init.cap)));
	expect(init.send_cq == client->send_cq && init.recv_cq == client->recv_cq && !init.srq);
	expect(init.qp_type == IBV_QPT_RC && init.sq_sig_all && init.qp_context == client->model);
}

TEST_EACH(sends_are_refused_before_rts, api, BUILDER_API)
{
	pair_create(CONFIG(.api = api));
	for (enum ibv_qp_state state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		enter(client, state);
		expect_eq(try_send(client, REQUEST(.opcode = IBV_WR_SEND)), EINVAL);
	}
}

/* The specification starts at INIT, but libmlx5 did not check, and exp programs rely on that. */
TEST(only_an_exp_qp_takes_receives_in_reset)
{
	pair_create(CONFIG(0));
	expect_eq(try_receive(server, REQUEST(0)), EINVAL);
	enter(server, IBV_QPS_INIT);
	post_receive(server, 0);

	pair_create(CONFIG(.api = EXP_API));
	post_receive(server, .id = 1);
	pair_connect(&patient_link);
	perform(client, OK, IBV_WR_SEND);
	expect_received(server, 1, OK);
}

TEST_EACH(the_first_message_in_rtr_establishes_the_connection, variant, 2 * WAYS)
{
	pair_open(.way = variant % WAYS, .transport = variant / WAYS ? UC : RC);
	end_bring_up(server, &patient_link, IBV_QPS_RTR);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8);
	expect_event(server, IBV_EVENT_COMM_EST, server->qp);
	expect_delivery(client, server, 100);
	expect_no_event(server);
}

TEST_EACH(sqd_drains_then_holds_new_work, way, WAYS)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct ibv_qp_init_attr init;

	pair_open(.way = way);
	post_send(client, IBV_WR_SEND, .id = 1);
	expect_quiet(client);
	expect_ok(ibv_modify_qp(client->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	post_send(client, IBV_WR_RDMA_WRITE, .id = 2, .remote = 1000, .length = 8);
	expect_no_event(client);
	expect_ok(ibv_query_qp(client->qp, &attr, IBV_QP_STATE, &init));
	expect(attr.qp_state == IBV_QPS_SQD && attr.sq_draining);

	post_receive(server, 0);
	expect_event(client, IBV_EVENT_SQ_DRAINED, client->qp);
	expect_sent(client, 1, OK);
	expect_ok(ibv_query_qp(client->qp, &attr, IBV_QP_STATE, &init));
	expect(!attr.sq_draining);
	expect_delivery(server, client, 100);
	expect_quiet(client);
	expect_memory(server);

	end_move(client, IBV_QPS_RTS);
	expect_sent(client, 2, OK);
	end_move(client, IBV_QPS_SQD);
	expect_no_event(client);
}

TEST_EACH(reset_discards_work_and_completions, way, WAYS)
{
	pair_open(.way = way);
	post_receive(client, .id = 1);
	post_receive(client, .id = 2);
	perform(server, OK, IBV_WR_SEND);
	post_send(client, IBV_WR_RDMA_READ, .id = 3);
	post_send(client, IBV_WR_SEND, .id = 4, .length = 8);
	sleep_ms(QUIET_MS);
	end_move(client, IBV_QPS_RESET);
	expect_quiet(client);

	client->self.psn = 1000;
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
	expect_delivery(server, client, 100);
}

TEST_EACH(rights_can_be_withdrawn_from_a_live_qp, variant, WAYS)
{
	pair_open(.way = variant);
	perform(server, OK, IBV_WR_RDMA_WRITE, .length = 8);
	expect_ok(ibv_modify_qp(client->qp, &(struct ibv_qp_attr){ 0 }, IBV_QP_ACCESS_FLAGS));
	perform(server, IBV_WC_REM_INV_REQ_ERR, IBV_WR_RDMA_WRITE, .length = 80);
	model_copy(client, 0, server, 0, 8);
	expect_memory(client);
}
