/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creates the queues of one end for any transport, and connects the two ends. */
#include "endpoint.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
	SIGNAL_INTERVAL = 32
};
#define BYTES_IN_FLIGHT (32 * MIB)

static void choose_depths(struct endpoint *end)
{
	const struct workload *work = &end->work;
	uint64_t lists = MIN(work->depth, MAX(2, BYTES_IN_FLIGHT / work->size)) / work->list;

	if (!lists || (work->mode == MODE_LATENCY && !is_ping_pong(work)))
		lists = 1;
	end->signal_every = work->list * MAX(1, MIN(SIGNAL_INTERVAL / work->list, lists / 2));
	end->depth = lists * work->list / end->signal_every * end->signal_every;
	end->slots = end->check ? end->depth : 1;
	end->receive_depth = end->check ? end->depth : MAX(4 * end->depth, POLL_BATCH);
	end->repost_batch = MAX(1, MIN(POLL_BATCH, end->receive_depth / 4));
	if (end->check && end->depth < 4 * work->list)
		end->repost_batch = 1;
	end->use_inline = carries_payload(work) && work->size <= INLINE_LIMIT;
}

static struct ibv_exp_res_domain *create_domain(struct ibv_context *context)
{
	struct ibv_exp_res_domain_init_attr attr = {
		.comp_mask = IBV_EXP_RES_DOMAIN_THREAD_MODEL,
		.thread_model = IBV_EXP_THREAD_SINGLE,
	};

	return CREATE(ibv_exp_create_res_domain(context, &attr));
}

static void create_xrc_target(struct endpoint *end)
{
	struct ibv_context *context = end->host.context;
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex srq = {
		.attr = { .max_wr = end->receive_depth, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = end->host.pd,
		.xrcd = CREATE(ibv_open_xrcd(context, &domain)),
		.cq = end->receive_queue.cq,
	};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = srq.xrcd,
	};

	end->srq = CREATE(ibv_create_srq_ex(context, &srq));
	TRY(ibv_get_srq_num(end->srq, &end->own->srq_number));
	end->xrc_target = CREATE(ibv_create_qp_ex(context, &qp));
	end->own->target_qpn = end->xrc_target->qp_num;
}

static void create_dc_target(struct endpoint *end)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = end->receive_depth, .max_sge = 1 } };
	struct ibv_exp_dct_init_attr attr = {
		.pd = end->host.pd,
		.cq = end->receive_queue.cq,
		.srq = CREATE(ibv_create_srq(end->host.pd, &srq)),
		.dc_key = DC_KEY,
		.port = PORT,
		.access_flags = REMOTE_ACCESS,
		.min_rnr_timer = 1,
		.mtu = end->host.mtu,
		.gid_index = end->work.gid,
		.hop_limit = 1,
	};
	struct ibv_exp_dct *dct = CREATE(ibv_exp_create_dct(end->host.context, &attr));

	end->srq = attr.srq;
	end->own->target_qpn = dct->dct_num;
}

static void add_exp_attributes(const struct workload *work, struct ibv_exp_qp_init_attr *attr)
{
	if (attr->res_domain)
		attr->comp_mask |= IBV_EXP_QP_INIT_ATTR_RES_DOMAIN;
	if (is_masked(work)) {
		attr->comp_mask |= IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG;
		attr->max_atomic_arg = work->size;
	}
	if (work->memory == MEMORY_INDIRECT) {
		attr->comp_mask |= IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS;
		attr->exp_create_flags |= IBV_EXP_QP_CREATE_UMR;
		attr->max_inl_send_klms = INDIRECT_PIECES;
	}
	if (work->op == OP_RELAY) {
		attr->exp_create_flags |= IBV_EXP_QP_CREATE_CROSS_CHANNEL;
		attr->cap.max_send_wr *= 2;
	}
	if (attr->exp_create_flags)
		attr->comp_mask |= IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS;
}

static void create_qp(struct endpoint *end, struct ibv_exp_res_domain *domain)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
						  IBV_QPT_XRC_SEND, IBV_EXP_QPT_DC_INI };
	static const uint64_t send_ops[] = {
		[OP_SEND] = IBV_QP_EX_WITH_SEND,
		[OP_WRITE] = IBV_QP_EX_WITH_RDMA_WRITE,
		[OP_WRITE_IMM] = IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
		[OP_READ] = IBV_QP_EX_WITH_RDMA_READ,
		[OP_FADD] = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
		[OP_CSWAP] = IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP,
		[OP_DETOURS] = 0,
	};
	const struct workload *work = &end->work;
	struct ibv_qp_init_attr_ex stable = {
		.qp_type = types[work->transport],
		.send_cq = end->send_queue.cq,
		.recv_cq = end->receive_queue.cq,
		.cap = { .max_send_wr = end->depth,
			 .max_recv_wr = end->srq ? 0 : end->receive_depth,
			 .max_send_sge = work->sge,
			 .max_recv_sge = !end->srq,
			 .max_inline_data = end->use_inline ? work->size : 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = end->host.pd,
	};
	struct ibv_exp_qp_init_attr exp = {
		.qp_type = stable.qp_type,
		.send_cq = stable.send_cq,
		.recv_cq = stable.recv_cq,
		.cap = stable.cap,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD,
		.pd = stable.pd,
		.res_domain = domain,
	};

	if (work->post == POST_WR) {
		stable.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		stable.send_ops_flags = send_ops[work->op];
	}
	add_exp_attributes(work, &exp);
	if (exp.comp_mask == IBV_EXP_QP_INIT_ATTR_PD)
		end->qp = CREATE(ibv_create_qp_ex(end->host.context, &stable));
	else
		end->qp = CREATE(ibv_exp_create_qp(end->host.context, &exp));
	end->own->qpn = end->qp->qp_num;
	if (!end->srq)
		end->own->target_qpn = end->qp->qp_num;
}

static void fill_indirect_key(struct endpoint *end)
{
	struct ibv_exp_send_wr wr = { .exp_send_flags = IBV_EXP_SEND_SIGNALED }, *bad;

	buffers_describe_fill(end, &wr);
	TRY(ibv_exp_post_send(end->qp, &wr, &bad));
	while (!end->poll(&end->send_queue))
		;
}

struct endpoint *endpoint_connect(const struct run *run, unsigned rank)
{
	struct endpoint *end = map_buffer(sizeof(*end));
	const struct workload *work = run->work;
	struct ibv_exp_res_domain *domain;

	end->work = *work;
	end->check = run->check;
	end->rank = rank;
	end->own = team_board(rank);
	end->peer = team_board(!rank);
	end->host = host_open(work, rank);
	end->own->address = end->host.address;
	choose_depths(end);
	buffers_create(end);

	domain = work->single_threaded ? create_domain(end->host.context) : NULL;
	queue_create(end, &end->send_queue, end->depth, domain);
	queue_create(end, &end->receive_queue, end->receive_depth, domain);
	if (work->transport == TRANSPORT_XRC)
		create_xrc_target(end);
	if (work->transport == TRANSPORT_DC)
		create_dc_target(end);
	create_qp(end, domain);

	team_barrier();
	host_connect(&end->host, end->qp, &end->peer->address, end->peer->target_qpn);
	if (end->xrc_target)
		host_connect(&end->host, end->xrc_target, &end->peer->address, end->peer->qpn);
	if (work->transport == TRANSPORT_UD || work->transport == TRANSPORT_DC)
		end->ah = CREATE(ibv_create_ah(end->host.pd, &end->peer->address));
	if (work->memory == MEMORY_INDIRECT)
		fill_indirect_key(end);
	post_prepare(end);
	return end;
}

void endpoint_add_idle_qps(struct endpoint *end)
{
	static struct ibv_qp *qps[MAX_OBJECTS];

	for (uint64_t i = 1; i < end->work.qps; i++) {
		qps[i] = host_create_rc(&end->host, end->receive_queue.cq, SMALL_QP_DEPTH);
		end->own->idle_qpns[i] = qps[i]->qp_num;
	}
	team_barrier();
	for (uint64_t i = 1; i < end->work.qps; i++)
		host_connect(&end->host, qps[i], &end->peer->address, end->peer->idle_qpns[i]);
}
