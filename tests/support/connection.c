/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creating QPs, SRQs and DCTs for ends, and walking them through their states. */
#include "connection.h"

#include <fcntl.h>

struct end *client, *server;

const struct link patient_link = { .timeout = 18,
				   .retry_cnt = 7,
				   .rnr_retry = 7,
				   .min_rnr_timer = 8,
				   .rd_atomic = 16,
				   .rights = REMOTE_RIGHTS };
const struct link hasty_link = { .timeout = 10,
				 .retry_cnt = 2,
				 .rnr_retry = 7,
				 .min_rnr_timer = 8,
				 .rd_atomic = 16,
				 .rights = REMOTE_RIGHTS };

static enum ibv_qp_type qp_type(enum transport transport, enum role role)
{
	static const enum ibv_qp_type types[] = { [RC] = IBV_QPT_RC,
						  [XRC] = IBV_QPT_XRC_SEND,
						  [DC] = IBV_EXP_QPT_DC_INI,
						  [UC] = IBV_QPT_UC,
						  [UD] = IBV_QPT_UD };

	return transport == XRC && role == TARGET ? IBV_QPT_XRC_RECV : types[transport];
}

static uint64_t send_operations(enum transport transport)
{
	uint64_t operations = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;

	if (transport == UD)
		return operations;
	operations |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
		      IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV |
		      IBV_QP_EX_WITH_SEND_WITH_INV;
	if (transport == UC)
		return operations;
	return operations | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
	       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
	       (transport == RC ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0);
}

struct ibv_qp_init_attr_ex qp_init_attributes(const struct end *end, enum role role)
{
	const struct config *config = &end->config;
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = end->model,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = end->srq,
		.cap = { config->depth, config->depth, MAX_SGES, MAX_SGES, config->inline_send },
		.qp_type = qp_type(config->transport, role),
		.sq_sig_all = config->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = end->pd,
	};

	if (attr.qp_type == IBV_QPT_XRC_RECV)
		return (struct ibv_qp_init_attr_ex){ .qp_type = IBV_QPT_XRC_RECV,
						     .comp_mask = IBV_QP_INIT_ATTR_XRCD,
						     .xrcd = end->xrcd };
	if (end->srq || config->transport == XRC || config->transport == DC)
		attr.cap.max_recv_wr = attr.cap.max_recv_sge = 0;
	if (config->api == BUILDER_API) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = send_operations(config->transport);
	}
	return attr;
}

struct ibv_exp_qp_init_attr exp_qp_init_attributes(const struct end *end)
{
	const struct config *config = &end->config;
	struct ibv_qp_init_attr_ex stable = qp_init_attributes(end, INITIATOR);

	return (struct ibv_exp_qp_init_attr){
		.qp_context = stable.qp_context,
		.send_cq = stable.send_cq,
		.recv_cq = stable.recv_cq,
		.srq = stable.srq,
		.cap = stable.cap,
		.qp_type = stable.qp_type,
		.sq_sig_all = stable.sq_sig_all,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS |
			     (config->inline_receive ? IBV_EXP_QP_INIT_ATTR_INL_RECV : 0) |
			     (config->max_atomic_arg ? IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG : 0) |
			     (config->inline_klms ? IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS : 0),
		.pd = end->pd,
		.exp_create_flags = config->create_flags,
		.max_inl_recv = config->inline_receive,
		.max_atomic_arg = config->max_atomic_arg,
		.max_inl_send_klms = config->inline_klms,
	};
}

struct ibv_exp_dct_init_attr dct_init_attributes(const struct end *end)
{
	return (struct ibv_exp_dct_init_attr){
		.pd = end->pd,
		.cq = end->recv_cq,
		.srq = end->srq,
		.dc_key = DC_KEY,
		.port = end->config.port,
		.access_flags = REMOTE_RIGHTS,
		.min_rnr_timer = patient_link.min_rnr_timer,
		.mtu = end->port.active_mtu,
		.hop_limit = 1,
		.inline_size = end->config.inline_receive,
	};
}

static void create_srq(struct end *end)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = end->config.depth, .max_sge = MAX_SGES },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = end->pd,
	};

	if (end->config.transport == XRC) {
		if (!end->xrcd)
			end->xrcd = own(end, ibv_open_xrcd(end->context, &domain));
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
		attr.srq_type = IBV_SRQT_XRC;
		attr.xrcd = end->xrcd;
		attr.cq = end->recv_cq;
	}
	end->srq = own(end, ibv_create_srq_ex(end->context, &attr));
	if (end->xrcd)
		expect_ok(ibv_get_srq_num(end->srq, &end->self.srqn));
}

void end_adopt_qp(struct end *end, struct ibv_qp *qp)
{
	end->qp = own(end, qp);
	end->self.qpn = qp->qp_num;
}

static void create_qp_here(struct end *end, void *argument)
{
	const struct config *config = &end->config;
	enum role role = *(enum role *)argument;
	bool target_only = role == TARGET && (config->transport == XRC || config->transport == DC);

	if (!end->srq && (target_only || (role == TARGET && config->srq)))
		create_srq(end);
	if (target_only && config->transport == DC) {
		struct ibv_exp_dct_init_attr attr = dct_init_attributes(end);

		end->dct = own(end, ibv_exp_create_dct(end->context, &attr));
		end->self.qpn = end->dct->dct_num;
	} else if (config->api == EXP_API && !target_only) {
		struct ibv_exp_qp_init_attr attr = exp_qp_init_attributes(end);

		end_adopt_qp(end, made(ibv_exp_create_qp(end->context, &attr)));
		end->cap = attr.cap;
	} else {
		struct ibv_qp_init_attr_ex attr = qp_init_attributes(end, role);

		end_adopt_qp(end, made(ibv_create_qp_ex(end->context, &attr)));
		end->cap = attr.cap;
	}
}

void end_create_qp(struct end *end, enum role role)
{
	end_run(end, create_qp_here, &role, sizeof(role));
}

struct end *end_with_qp(const struct config *config)
{
	struct end *end = end_open(config, false);

	end_create_qp(end, INITIATOR);
	return end;
}

struct ibv_ah_attr path_to_target(const struct end *end)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = end->target.gid,
			 .sgid_index = (uint8_t)tested_gid_index(),
			 .hop_limit = 1 },
		.dlid = end->target.lid,
		.is_global =
			end->config.global_route || end->port.link_layer == IBV_LINK_LAYER_ETHERNET,
		.port_num = end->config.port,
	};
}

struct ibv_qp_attr qp_attributes(const struct end *end, const struct link *link,
				 enum ibv_qp_state state)
{
	return (struct ibv_qp_attr){
		.qp_state = state,
		.path_mtu = end->port.active_mtu,
		.qkey = QKEY,
		.rq_psn = end->target.psn,
		.sq_psn = end->self.psn,
		.dest_qp_num = end->target.qpn,
		.qp_access_flags = link->rights,
		.ah_attr = path_to_target(end),
		.max_rd_atomic = link->rd_atomic,
		.max_dest_rd_atomic = link->rd_atomic,
		.min_rnr_timer = link->min_rnr_timer,
		.port_num = end->config.port,
		.timeout = link->timeout,
		.retry_cnt = link->retry_cnt,
		.rnr_retry = link->rnr_retry,
	};
}

int required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	enum {
		PORT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
		RIGHTS = PORT | IBV_QP_ACCESS_FLAGS,
		PATH = IBV_QP_AV | IBV_QP_PATH_MTU,
		PEER = PATH | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
		RESPONDER = PEER | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		RETRIES = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_MAX_QP_RD_ATOMIC,
	};
	static const int masks[][3] = {
		[IBV_QPT_RC] = { RIGHTS, RESPONDER, RETRIES | IBV_QP_SQ_PSN },
		[IBV_QPT_UC] = { RIGHTS, PEER, IBV_QP_SQ_PSN },
		[IBV_QPT_UD] = { PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
		[IBV_QPT_XRC_SEND] = { RIGHTS, PEER, RETRIES | IBV_QP_SQ_PSN },
		[IBV_QPT_XRC_RECV] = { RIGHTS, RESPONDER, IBV_QP_TIMEOUT | IBV_QP_SQ_PSN },
		[IBV_EXP_QPT_DC_INI] = { PORT, PATH, RETRIES },
	};

	return IBV_QP_STATE | masks[type][state - IBV_QPS_INIT];
}

static void modify(struct end *end, struct ibv_qp_attr attr, int mask)
{
	struct ibv_exp_qp_attr exp = { .dct_key = DC_KEY };
	uint64_t exp_mask = (uint64_t)mask;

	if (end->config.api != EXP_API) {
		expect_ok(ibv_modify_qp(end->qp, &attr, mask));
		return;
	}
	memcpy(&exp, &attr, offsetof(struct ibv_qp_attr, alt_timeout));
	if (end->config.transport == DC && attr.qp_state == IBV_QPS_INIT)
		exp_mask |= IBV_EXP_QP_DC_KEY;
	expect_ok(ibv_exp_modify_qp(end->qp, &exp, exp_mask));
}

static void move_here(struct end *end, void *state)
{
	modify(end, (struct ibv_qp_attr){ .qp_state = *(enum ibv_qp_state *)state }, IBV_QP_STATE);
}

void end_move(struct end *end, enum ibv_qp_state state)
{
	end_run(end, move_here, &state, sizeof(state));
}

struct bring_up {
	struct link link;
	enum ibv_qp_state state;
};

static void bring_up_here(struct end *end, void *argument)
{
	const struct bring_up *goal = argument;
	struct ibv_ah_attr path = path_to_target(end);

	if (!end->qp)
		return;
	if (end->qp->state != IBV_QPS_RESET)
		end_move(end, IBV_QPS_RESET);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= goal->state; state++)
		modify(end, qp_attributes(end, &goal->link, state),
		       required_mask(end->qp->qp_type, state));
	if (end->config.transport == UD || end->config.transport == DC)
		end->ah = own(end, ibv_create_ah(end->pd, &path));
}

void end_bring_up(struct end *end, const struct link *link, enum ibv_qp_state state)
{
	struct bring_up goal = { *link, state };

	end_run(end, bring_up_here, &goal, sizeof(goal));
}

void connect_ends(struct end *one, struct end *other, const struct link *link)
{
	one->target = other->self;
	other->target = one->self;
	end_bring_up(other, link, IBV_QPS_RTS);
	if (one != other)
		end_bring_up(one, link, IBV_QPS_RTS);
}

void pair_create(const struct config *config)
{
	struct config client_config = *config;

	/* Only the server's buffer is of a special kind. */
	client_config.memory = ORDINARY;
	server = end_open(config, config->way != ONE_PROCESS);
	client = end_open(&client_config, false);
	end_create_qp(server, TARGET);
	end_create_qp(client, INITIATOR);
	client->target = server->self;
	server->target = client->self;
}

void pair_connect(const struct link *link)
{
	connect_ends(client, server, link);
}

static void query_state_here(struct end *end, void *state)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect_ok(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
	*(enum ibv_qp_state *)state = attr.qp_state;
}

enum ibv_qp_state end_state(struct end *end)
{
	enum ibv_qp_state state = IBV_QPS_UNKNOWN;

	end_run(end, query_state_here, &state, sizeof(state));
	return state;
}

void await_state(struct end *end, enum ibv_qp_state state)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);

	while (end_state(end) != state) {
		if (now_ns() > deadline)
			fail_test("the QP is in state %d, not %d", end_state(end), state);
		sleep_ms(1);
	}
}
