/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* One request, posted through whichever of the three APIs the end is set to. */
#include "traffic.h"

struct posting {
	struct request request;
	int result;
};

struct ibv_sge buffer_sge(const struct end *end, size_t offset, size_t length)
{
	return (struct ibv_sge){ end->self.base + offset, (uint32_t)length, end->lkey };
}

static bool is_atomic(const struct request *request)
{
	return request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static void fill_defaults(const struct end *end, struct request *request)
{
	if (!request->length && is_atomic(request))
		request->length = sizeof(uint64_t);
	if (!request->num_sge && request->length) {
		request->sges[request->num_sge++] =
			buffer_sge(end, request->local, request->length);
		if (request->lkey)
			request->sges[0].lkey = request->lkey;
	}
	if (!request->rkey)
		request->rkey = end->target.rkey;
	if (!request->qkey)
		request->qkey = QKEY;
	if (!request->dc_key)
		request->dc_key = DC_KEY;
	if (!request->unsignalled)
		request->flags |= IBV_SEND_SIGNALED;
}

struct ibv_send_wr stable_request(const struct end *end, struct request *request)
{
	fill_defaults(end, request);

	uint64_t remote = end->target.base + request->remote;
	struct ibv_send_wr wr = {
		.wr_id = request->id,
		.sg_list = request->sges,
		.num_sge = request->num_sge,
		.opcode = request->opcode,
		.send_flags = request->flags,
		.imm_data = request->mw ? 0 : request->word,
		.qp_type.xrc.remote_srqn = end->target.srqn,
		.bind_mw = { request->mw, request->word, request->bind },
	};

	if (end->config.transport == UD) {
		wr.wr.ud.ah = end->ah;
		wr.wr.ud.remote_qpn = end->target.qpn;
		wr.wr.ud.remote_qkey = request->qkey;
	} else if (is_atomic(request)) {
		wr.wr.atomic.remote_addr = remote;
		wr.wr.atomic.compare_add = request->compare_add;
		wr.wr.atomic.swap = request->swap;
		wr.wr.atomic.rkey = request->rkey;
	} else {
		wr.wr.rdma.remote_addr = remote;
		wr.wr.rdma.rkey = request->rkey;
	}
	return wr;
}

struct ibv_exp_send_wr exp_request(const struct end *end, struct request *request)
{
	const struct ibv_mw_bind_info *bind = &request->bind;
	struct ibv_send_wr stable = stable_request(end, request);
	struct ibv_exp_send_wr wr;

	/* Callers leave the members they do not need uninitialised, so these hold junk. */
	memset(&wr, 0xa5, sizeof(wr));
	wr.wr_id = request->id;
	wr.next = NULL;
	wr.sg_list = request->sges;
	wr.num_sge = request->num_sge;
	wr.exp_opcode = (enum ibv_exp_wr_opcode)request->opcode;
	wr.exp_send_flags = request->flags;
	wr.ex.imm_data = request->word;
	memcpy(&wr.wr, &stable.wr, sizeof(wr.wr));
	if (end->config.transport == XRC)
		wr.qp_type.xrc.remote_srqn = end->target.srqn;
	if (end->config.transport == DC) {
		wr.dc.ah = end->ah;
		wr.dc.dct_access_key = request->dc_key;
		wr.dc.dct_number = end->target.qpn;
	}
	if (request->mw) {
		wr.bind_mw.mw = request->mw;
		wr.bind_mw.rkey = request->word;
		wr.bind_mw.bind_info =
			(struct ibv_exp_mw_bind_info){ bind->mr, bind->addr, bind->length,
						       bind->mw_access_flags & REMOTE_RIGHTS };
		if (bind->mw_access_flags & IBV_ACCESS_ZERO_BASED)
			wr.bind_mw.bind_info.exp_mw_access_flags |= IBV_EXP_ACCESS_MW_ZERO_BASED;
	}
	return wr;
}

/* Returns whether the operation takes a data list. */
static bool build_operation(struct ibv_qp_ex *qp, const struct request *request, uint64_t remote)
{
	switch (request->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		return true;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, request->word);
		return true;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, request->word);
		return true;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, request->rkey, remote);
		return true;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, request->rkey, remote, request->word);
		return true;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, request->rkey, remote);
		return true;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, request->rkey, remote, request->compare_add,
				      request->swap);
		return true;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, request->rkey, remote, request->compare_add);
		return true;
	case IBV_WR_ATOMIC_WRITE:
		ibv_wr_atomic_write(qp, request->rkey, remote, &request->swap);
		return false;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, request->mw, request->word, &request->bind);
		return false;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, request->word);
		return false;
	default:
		fail_test("no builder has opcode %d", request->opcode);
	}
}

static void build_data(struct ibv_qp_ex *qp, const struct request *request)
{
	const struct ibv_sge *sges = request->sges;
	size_t count = (size_t)request->num_sge;
	struct ibv_data_buf pieces[ARRAY_SIZE(request->sges)];

	for (size_t i = 0; i < count; i++)
		pieces[i] =
			(struct ibv_data_buf){ (void *)(uintptr_t)sges[i].addr, sges[i].length };
	if ((request->flags & IBV_SEND_INLINE) && count == 1)
		ibv_wr_set_inline_data(qp, pieces[0].addr, pieces[0].length);
	else if (request->flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(qp, count, pieces);
	else if (count == 1)
		ibv_wr_set_sge(qp, sges->lkey, sges->addr, sges->length);
	else
		ibv_wr_set_sge_list(qp, count, sges);
}

static int post_built(struct end *end, const struct request *request)
{
	struct ibv_qp_ex *qp = made(ibv_qp_to_qp_ex(end->qp));
	bool takes_data;

	ibv_wr_start(qp);
	qp->wr_id = request->id;
	qp->wr_flags = request->flags & ~(unsigned int)IBV_SEND_INLINE;
	takes_data = build_operation(qp, request, end->target.base + request->remote);
	if (end->config.transport == UD)
		ibv_wr_set_ud_addr(qp, end->ah, end->target.qpn, request->qkey);
	if (end->config.transport == XRC)
		ibv_wr_set_xrc_srqn(qp, end->target.srqn);
	if (takes_data)
		build_data(qp, request);
	return ibv_wr_complete(qp);
}

int try_exp_send(struct end *end, struct ibv_exp_send_wr *wr)
{
	struct ibv_exp_send_wr *bad = NULL;
	int error = ibv_exp_post_send(end->qp, wr, &bad);

	if (error) {
		expect_eq(errno, error);
		expect(bad == wr);
	}
	return error;
}

static void check_refusal(int error, bool names_request)
{
	/* Soft-RoCE does not always name it. */
	expect(!error || names_request || !testing_soft_device());
}

static void send_here(struct end *end, void *argument)
{
	struct posting *posting = argument;
	struct request *request = &posting->request;

	fill_defaults(end, request);
	if (end->config.api == EXP_API) {
		struct ibv_exp_send_wr wr = exp_request(end, request);

		posting->result = try_exp_send(end, &wr);
	} else if (end->config.api == BUILDER_API) {
		posting->result = post_built(end, request);
	} else {
		struct ibv_send_wr wr = stable_request(end, request);
		struct ibv_send_wr *bad = NULL;

		posting->result = ibv_post_send(end->qp, &wr, &bad);
		check_refusal(posting->result, bad == &wr);
	}
}

static void receive_here(struct end *end, void *argument)
{
	struct posting *posting = argument;
	struct request *request = &posting->request;
	struct ibv_recv_wr wr = { .wr_id = request->id, .sg_list = request->sges };
	struct ibv_recv_wr *bad = NULL;

	fill_defaults(end, request);
	wr.num_sge = request->num_sge;
	posting->result = end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad)
				   : ibv_post_recv(end->qp, &wr, &bad);
	check_refusal(posting->result, bad == &wr);
}

static int post(struct end *end, end_step *step, const struct request *request)
{
	struct posting posting = { .request = *request };

	end_run(end, step, &posting, sizeof(posting));
	return posting.result;
}

int try_send(struct end *end, const struct request *request)
{
	return post(end, send_here, request);
}

int try_receive(struct end *end, const struct request *request)
{
	return post(end, receive_here, request);
}
