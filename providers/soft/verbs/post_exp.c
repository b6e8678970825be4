/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_exp_post_send. */
#include "verbs/ethernet/post.h"
#include "verbs/ops.h"
#include "verbs/post.h"

static enum soft_opcode exp_only_opcode(enum ibv_exp_wr_opcode opcode)
{
	switch (opcode) {
	case IBV_EXP_WR_SEND_ENABLE:
		return SOFT_SEND_ENABLE;
	case IBV_EXP_WR_RECV_ENABLE:
		return SOFT_RECV_ENABLE;
	case IBV_EXP_WR_CQE_WAIT:
		return SOFT_WAIT;
	case IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP:
		return SOFT_MASKED_COMPARE_SWAP;
	case IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD:
		return SOFT_MASKED_FETCH_ADD;
	case IBV_EXP_WR_NOP:
		return SOFT_NOP;
	case IBV_EXP_WR_UMR_FILL:
		return SOFT_UMR_FILL;
	case IBV_EXP_WR_UMR_INVALIDATE:
		return SOFT_UMR_INVALIDATE;
	default:
		return SOFT_NO_OPCODE;
	}
}

static int build_masked_atomic(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
			       const struct ibv_exp_send_wr *wr)
{
	typeof(wr->ext_op.masked_atomics) *atomic = &wr->ext_op.masked_atomics;
	const struct ibv_exp_cmp_swap *swap = &atomic->wr_data.inline_data.op.cmp_swap;
	const struct ibv_exp_fetch_add *add = &atomic->wr_data.inline_data.op.fetch_add;
	uint32_t width = atomic->log_arg_sz < 8 ? 1U << atomic->log_arg_sz : 0;
	bool adds = wqe->opcode == SOFT_MASKED_FETCH_ADD;
	uint64_t *operands = soft_wqe_operands(wqe);
	struct ibv_context *ibv = qp->ibv.context;

	if (soft_require(ibv, wr->exp_send_flags & IBV_EXP_SEND_EXT_ATOMIC_INLINE,
			 "a masked atomic needs IBV_EXP_SEND_EXT_ATOMIC_INLINE") ||
	    soft_require(ibv, width >= 4 && width <= qp->rules.max_atomic,
			 "log_arg_sz %u is not a width from 4 bytes to the QP's max_atomic_arg, %u",
			 atomic->log_arg_sz, qp->rules.max_atomic) ||
	    soft_require(ibv, wr->num_sge == 1 && wr->sg_list->length >= width,
			 "a masked atomic needs one SGE of at least its width"))
		return EINVAL;
	wqe->width = width;
	wqe->length = width;
	wqe->sges[0] = wr->sg_list[0];
	soft_wqe_set_target(wqe, atomic->remote_addr, atomic->rkey);

	const uint64_t members[] = { adds ? add->add_val : swap->compare_val,
				     adds ? add->field_boundary : swap->swap_val,
				     swap->compare_mask, swap->swap_mask };

	/* A wide operand is given by its address. */
	for (size_t i = 0; i < (adds ? 2 : 4); i++) {
		if (width <= sizeof(uint64_t))
			operands[i] = members[i];
		else
			memcpy(operands + i * width / sizeof(uint64_t), soft_pointer(members[i]),
			       width);
	}
	return 0;
}

/* Counts are offsets from the target's base, which moves on only when a group is closed. */
static uint32_t pass_through(struct soft_gate *gate, uint32_t count,
			     const struct ibv_exp_send_wr *wr)
{
	uint32_t absolute = gate->base + count;

	gate->referenced = true;
	gate->pending = soft_max(gate->pending, count);
	if (wr->exp_send_flags & IBV_EXP_SEND_WAIT_EN_LAST) {
		gate->base += gate->pending;
		gate->pending = 0;
	}
	return absolute;
}

static int build_wait(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
		      const struct ibv_exp_send_wr *wr)
{
	struct ibv_cq *cq = wr->task.cqe_wait.cq;

	if (soft_require(qp->ibv.context,
			 cq && cq->context == qp->ibv.context && wr->task.cqe_wait.cq_count >= 0,
			 "a wait needs a CQ of this context, and a cq_count that is not negative"))
		return EINVAL;
	wqe->gate.queue = &to_cq(cq)->cq;
	wqe->gate.count = pass_through(&to_cq(cq)->cq.gate, wr->task.cqe_wait.cq_count, wr);
	return 0;
}

static int build_enable(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
			const struct ibv_exp_send_wr *wr)
{
	struct ibv_qp *ibv = wr->task.wqe_enable.qp;
	uint32_t count = wr->task.wqe_enable.wqe_count, available;
	bool sends = wqe->opcode == SOFT_SEND_ENABLE;
	struct soft_gate *gate;
	struct soft_qp *target;

	if (soft_require(qp->ibv.context, ibv && ibv->context == qp->ibv.context,
			 "an enable needs a QP of this context"))
		return EINVAL;
	target = &to_qp(ibv)->qp;
	gate = sends ? &target->sq.gate : &target->rq.gate;
	available = (sends ? target->sq.posted : target->rq.posted) - gate->base;
	if (soft_require(qp->ibv.context,
			 sends ? target->sq.managed && !to_qp(ibv)->trigger : target->rq.managed,
			 "the queue to enable was not created as managed") ||
	    soft_require(qp->ibv.context, count <= available,
			 "wqe_count is %d, but only %u requests are posted and not yet enabled",
			 wr->task.wqe_enable.wqe_count, available))
		return EINVAL;
	wqe->gate.queue = target;
	wqe->gate.count = pass_through(gate, count ? count : available, wr);
	return 0;
}

static int build_calc(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
		      const struct ibv_exp_send_wr *wr)
{
	struct ibv_context *ibv = qp->ibv.context;

	if (soft_require(ibv, qp->rules.cross_channel, "WITH_CALC needs a CROSS_CHANNEL QP") ||
	    soft_require(ibv,
			 soft_is(wqe->opcode, SOFT_OP(SEND) | SOFT_OP(WRITE) | SOFT_OP(WRITE_IMM)),
			 "WITH_CALC is only for SEND and the two RDMA writes") ||
	    soft_require(ibv,
			 wr->op.calc.calc_op < IBV_EXP_CALC_OP_NUMBER &&
				 wr->op.calc.data_type < IBV_EXP_CALC_DATA_TYPE_NUMBER &&
				 wr->op.calc.data_size == IBV_EXP_CALC_DATA_SIZE_64_BIT &&
				 (wr->op.calc.calc_op != IBV_EXP_CALC_OP_MAXLOC ||
				  wr->op.calc.data_type == IBV_EXP_CALC_DATA_TYPE_UINT),
			 "the device has no such calc_op for this data_type and data_size") ||
	    soft_require(ibv, wqe->length && wqe->length % SOFT_CALC_SLOT == 0,
			 "WITH_CALC needs operands of %d bytes each", SOFT_CALC_SLOT))
		return EINVAL;
	wqe->calc.length = wqe->length;
	wqe->calc.op = wr->op.calc.calc_op;
	wqe->calc.type = wr->op.calc.data_type;
	wqe->length = SOFT_CALC_SLOT;
	wqe->flags |= SOFT_CALCULATED;
	return 0;
}

static SOFT_NOINLINE int build_local(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				     const struct ibv_exp_send_wr *wr)
{
	const struct ibv_exp_mw_bind_info *info = &wr->bind_mw.bind_info;

	switch (wqe->opcode) {
	case SOFT_BIND:
		return soft_wqe_set_bind(
			qp, wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
			&(struct ibv_mw_bind_info){
				info->mr, info->addr, info->length,
				(info->exp_mw_access_flags & SOFT_ACCESS_REMOTE) |
					(info->exp_mw_access_flags & IBV_EXP_ACCESS_MW_ZERO_BASED
						 ? IBV_ACCESS_ZERO_BASED
						 : 0) });
	case SOFT_WAIT:
		return build_wait(qp, wqe, wr);
	case SOFT_SEND_ENABLE:
	case SOFT_RECV_ENABLE:
		return build_enable(qp, wqe, wr);
	case SOFT_UMR_FILL:
		return soft_wqe_set_fill(qp, wqe, wr);
	case SOFT_UMR_INVALIDATE:
		if (soft_require(qp->ibv.context, wr->ext_op.umr.modified_mr,
				 "modified_mr is NULL"))
			return EINVAL;
		wqe->immediate = wr->ext_op.umr.modified_mr->lkey;
		return 0;
	default:
		return 0;
	}
}

SOFT_INLINE bool build_plain(const struct soft_verbs_qp *qp, const struct soft_cursor *cursor,
			     const struct ibv_exp_send_wr *wr)
{
	(void)qp;
	if (unlikely(wr->exp_send_flags > SOFT_POSTED_FLAGS) ||
	    !soft_post_plain(cursor, wr->wr_id, wr->exp_opcode, wr->exp_send_flags, wr->sg_list,
			     wr->num_sge))
		return false;
	SOFT_WQE_SET_TARGET(cursor->wqe, wr->exp_opcode, wr);
	cursor->wqe->immediate = wr->ex.imm_data;
	return true;
}

SOFT_INLINE bool build_plain_dc(const struct soft_verbs_qp *qp, const struct soft_cursor *cursor,
				const struct ibv_exp_send_wr *wr)
{
	return build_plain(qp, cursor, wr) &&
	       soft_wqe_aim(qp, cursor->wqe, wr->dc.ah, wr->dc.dct_number, wr->dc.dct_access_key);
}

static SOFT_NOINLINE int build(struct soft_verbs_qp *qp, const struct ibv_exp_send_wr *wr)
{
	enum soft_opcode opcode = (enum soft_opcode)wr->exp_opcode;
	struct soft_wqe *wqe;
	int error;

	if (unlikely(opcode > SOFT_SEND_INV))
		opcode = exp_only_opcode(wr->exp_opcode);
	error = soft_post_start(qp, wr->wr_id, opcode, wr->exp_send_flags, &wqe);
	if (unlikely(error))
		return error;
	wqe->immediate = wr->ex.imm_data;
	if (likely(soft_is(opcode, SOFT_REMOTE & ~SOFT_MASKED_ATOMICS))) {
		error = SOFT_WQE_SET_COMMON(qp, wqe, wr);
	} else if (soft_is(opcode, SOFT_MASKED_ATOMICS)) {
		error = build_masked_atomic(qp, wqe, wr);
		if (qp->ibv.qp_type == IBV_QPT_XRC_SEND)
			soft_wqe_set_srq(qp, wqe, wr->qp_type.xrc.remote_srqn);
	} else {
		return build_local(qp, wqe, wr);
	}
	if (qp->ibv.qp_type == IBV_EXP_QPT_DC_INI && likely(!error))
		error = soft_wqe_set_destination(qp, wqe, wr->dc.ah, wr->dc.dct_number,
						 wr->dc.dct_access_key);
	if (unlikely(wr->exp_send_flags & IBV_EXP_SEND_WITH_CALC) && !error)
		error = build_calc(qp, wqe, wr);
	return error;
}

static SOFT_NOINLINE int post_dc(struct soft_verbs_qp *qp, struct ibv_exp_send_wr *wr,
				 struct ibv_exp_send_wr **bad_wr)
{
	return SOFT_POST_LIST(qp, wr, bad_wr, exp_opcode, true, build_plain_dc, build);
}

static int post_send(struct ibv_qp *ibv, struct ibv_exp_send_wr *wr,
		     struct ibv_exp_send_wr **bad_wr)
{
	struct soft_verbs_qp *qp = to_qp(ibv);

	if (unlikely(ibv->qp_type == IBV_QPT_RAW_PACKET))
		return soft_post_exp_frames(qp, wr, bad_wr);
	if (ibv->qp_type == IBV_EXP_QPT_DC_INI)
		return post_dc(qp, wr, bad_wr);
	return SOFT_POST_LIST(qp, wr, bad_wr, exp_opcode, false, build_plain, build);
}

void soft_set_post_exp_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_post_send = post_send);
}
