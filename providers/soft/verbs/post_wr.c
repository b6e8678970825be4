/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The ibv_wr_* interface. The application's code runs between its calls, so a batch does not hold
 * the context's lock: it claims the QP, and builds in slots that are not yet posted.
 */
#include "verbs/ethernet/post.h"
#include "verbs/post.h"

static void wr_start(struct ibv_qp_ex *ex)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);
	SOFT_POSTING(qp);

	qp->batch.open = true;
	qp->batch.error = 0;
	qp->batch.next = qp->qp.sq.posted;
	qp->batch.limit = soft_post_limit(qp);
	qp->batch.wqe = qp->batch.spare;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);
	SOFT_LOCKED(qp->qp.endpoint.context);

	qp->batch.open = false;
	if (soft_require(ex->qp_base.context, qp->qp.attr.qp_state >= IBV_QPS_RTS,
			 "the QP has not reached RTS"))
		return EINVAL;
	if (unlikely(qp->batch.error))
		return errno = qp->batch.error;
	qp->qp.sq.posted = qp->batch.next;
	soft_sq_run(&qp->qp);
	return 0;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);
	SOFT_LOCKED(qp->qp.endpoint.context);

	qp->batch.open = false;
}

SOFT_INLINE void note(struct soft_verbs_qp *qp, int error)
{
	if (unlikely(error) && !qp->batch.error)
		qp->batch.error = error;
}

/* The application may have polled since the batch began. */
static SOFT_NOINLINE int find_room(struct soft_verbs_qp *qp, enum soft_opcode opcode)
{
	SOFT_LOCKED(qp->qp.endpoint.context);

	qp->batch.limit = soft_post_limit(qp);
	if (soft_require(qp->ibv.context, soft_is(opcode, qp->batch.opcodes),
			 "the operation is not among the QP's send_ops_flags"))
		return EINVAL;
	return qp->batch.next == qp->batch.limit ? soft_post_refuse_full(qp) : 0;
}

SOFT_INLINE struct soft_wqe *begin(struct ibv_qp_ex *ex, enum soft_opcode opcode)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);
	struct soft_batch *batch = &qp->batch;

	if (unlikely(batch->next == batch->limit || !soft_is(opcode, batch->opcodes)))
		note(qp, find_room(qp, opcode));
	batch->wqe = unlikely(batch->error) ? batch->spare : soft_sq_wqe(&qp->qp.sq, batch->next++);
	soft_wqe_start(qp, batch->wqe, ex->wr_id, opcode, ex->wr_flags & ~IBV_SEND_INLINE);
	/* Until it is given a destination, it leads nowhere. */
	if (qp->qp.addressed) {
		struct soft_destination *destination = soft_wqe_destination(&qp->qp.sq, batch->wqe);

		destination->aim = (struct soft_aim){ .dlid = SOFT_LID_NOWHERE };
		destination->route.dlid = SOFT_LID_NOWHERE;
	}
	return batch->wqe;
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *buffers)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);
	struct soft_wqe *wqe = qp->batch.wqe;

	note(qp, soft_require(ex->qp_base.context,
			      soft_is(wqe->opcode, SOFT_SENDS | SOFT_WRITES | SOFT_FRAME_OPS),
			      "only sends and writes take inline data"));
	wqe->flags |= SOFT_INLINED;
	wqe->length = 0;
	for (size_t i = 0; i < count; i++)
		note(qp, soft_wqe_append(qp, wqe, buffers[i].addr, buffers[i].length));
}

static __attribute__((flatten)) void wr_set_inline_data(struct ibv_qp_ex *ex, void *addr,
							size_t length)
{
	wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){ addr, length });
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);

	qp->batch.wqe->flags &= ~SOFT_INLINED;
	note(qp, soft_wqe_set_buffers(qp, qp->batch.wqe, sges, soft_min(count, UINT32_MAX)));
}

static __attribute__((flatten)) void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr,
						uint32_t length)
{
	wr_set_sge_list(ex, 1, &(struct ibv_sge){ addr, length, lkey });
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);

	note(qp, soft_require(ex->qp_base.context, ex->qp_base.qp_type == IBV_QPT_UD,
			      "the QP is not UD")
			 ?: soft_wqe_set_destination(qp, qp->batch.wqe, ah, qpn, qkey));
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srq_number)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);

	if (ex->qp_base.qp_type == IBV_QPT_XRC_SEND)
		soft_wqe_set_srq(qp, qp->batch.wqe, srq_number);
	else
		note(qp, verbs_exp_refuse(ex->qp_base.context, EINVAL, "the QP is not XRC"));
}

static void wr_send(struct ibv_qp_ex *ex)
{
	begin(ex, SOFT_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	begin(ex, SOFT_SEND_IMM)->immediate = immediate;
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	begin(ex, SOFT_SEND_INV)->immediate = rkey;
}

static void wr_send_frame(struct ibv_qp_ex *ex)
{
	soft_wqe_make_frame(begin(ex, SOFT_SEND), ex->wr_flags & IBV_SEND_IP_CSUM);
}

static void wr_send_tso(struct ibv_qp_ex *ex, void *header, uint16_t header_size, uint16_t mss)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);
	struct soft_wqe *wqe = begin(ex, SOFT_TSO);

	soft_wqe_make_frame(wqe, true);
	if (!qp->batch.error)
		note(qp, soft_wqe_make_tso(qp, wqe, header, header_size, mss));
}

static int wr_complete_frames(struct ibv_qp_ex *ex)
{
	struct soft_verbs_qp *qp = to_qp_ex(ex);

	for (uint32_t i = qp->qp.sq.posted; i != qp->batch.next && !qp->batch.error; i++)
		note(qp, soft_wqe_check_frame(qp, soft_sq_wqe(&qp->qp.sq, i)));
	return wr_complete(ex);
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	begin(ex, SOFT_LOCAL_INV)->immediate = rkey;
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	note(to_qp_ex(ex), soft_wqe_set_bind(to_qp_ex(ex), begin(ex, SOFT_BIND), mw, rkey, info));
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	soft_wqe_set_target(begin(ex, SOFT_READ), addr, rkey);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	soft_wqe_set_target(begin(ex, SOFT_WRITE), addr, rkey);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, __be32 immediate)
{
	struct soft_wqe *wqe = begin(ex, SOFT_WRITE_IMM);

	soft_wqe_set_target(wqe, addr, rkey);
	wqe->immediate = immediate;
}

/* Its 8 bytes fit in any slot, whatever max_inline_data is. */
static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, const void *value)
{
	struct soft_wqe *wqe = begin(ex, SOFT_ATOMIC_WRITE);

	soft_wqe_set_target(wqe, addr, rkey);
	wqe->flags |= SOFT_INLINED;
	wqe->length = sizeof(uint64_t);
	memcpy(soft_wqe_data(wqe), value, sizeof(uint64_t));
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t compare,
			      uint64_t swap)
{
	soft_wqe_set_atomic(begin(ex, SOFT_COMPARE_SWAP), addr, rkey, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t add)
{
	soft_wqe_set_atomic(begin(ex, SOFT_FETCH_ADD), addr, rkey, add, 0);
}

int soft_qp_set_ex_ops(struct soft_verbs_qp *qp, uint64_t send_ops_flags)
{
	/* The first ten flags are in the order of the opcodes. */
	uint64_t classic = 2 * IBV_QP_EX_WITH_SEND_WITH_INV - 1;
	uint32_t opcodes =
		(send_ops_flags & classic) |
		(send_ops_flags & IBV_QP_EX_WITH_ATOMIC_WRITE ? SOFT_OP(ATOMIC_WRITE) : 0);
	struct ibv_qp_ex *ex = &qp->ex;

	if ((send_ops_flags &
	     ~(classic | IBV_QP_EX_WITH_ATOMIC_WRITE | (qp->qp.wire ? IBV_QP_EX_WITH_TSO : 0))) ||
	    (opcodes & ~qp->rules.opcodes))
		return verbs_exp_refuse(
			qp->qp.endpoint.context->ibv, EOPNOTSUPP,
			"send_ops_flags has an operation that this type of QP lacks");
	qp->extended = true;
	qp->batch.opcodes = opcodes | (send_ops_flags & IBV_QP_EX_WITH_TSO ? SOFT_OP(TSO) : 0);
	ex->wr_start = wr_start;
	ex->wr_complete = qp->qp.wire ? wr_complete_frames : wr_complete;
	ex->wr_abort = wr_abort;
	ex->wr_send = qp->qp.wire ? wr_send_frame : wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_send_inv = wr_send_inv;
	ex->wr_send_tso = wr_send_tso;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_atomic_write = wr_atomic_write;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	return 0;
}
