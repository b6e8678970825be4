/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_post_send, and why any send is refused. */
#include <inttypes.h>
#include <sched.h>

#include "base/system.h"
#include "transport/progress.h"
#include "verbs/ethernet/post.h"
#include "verbs/ops.h"
#include "verbs/post.h"

/* How long a peer may need a CPU to acknowledge what the application knows to have arrived. */
#define ACKNOWLEDGEMENT_DELAY (100 * SOFT_MSEC)

int soft_post_refuse(const struct soft_verbs_qp *qp, enum soft_opcode opcode)
{
	if (soft_is(opcode, qp->rules.opcodes))
		return verbs_exp_refuse(qp->ibv.context, EINVAL, "the QP has not reached RTS");
	return verbs_exp_refuse(
		qp->ibv.context, EINVAL,
		"the opcode is unknown, or the QP's type or creation flags do not allow it");
}

/* An application that ignores overflow never polls, so we have yet to hear of what has finished. */
bool soft_post_make_room(struct soft_verbs_qp *qp)
{
	uint64_t deadline = soft_now() + ACKNOWLEDGEMENT_DELAY;

	while (qp->rules.ignores_overflow && qp->qp.sq.posted == soft_post_limit(qp) &&
	       soft_now() < deadline) {
		soft_sq_run(&qp->qp);
		soft_progress_settle(qp->qp.endpoint.context);
		sched_yield();
	}
	return qp->qp.sq.posted != soft_post_limit(qp);
}

int soft_post_refuse_full(const struct soft_verbs_qp *qp)
{
	return verbs_exp_refuse(
		qp->ibv.context, ENOMEM,
		"the send queue is full: %u requests keep their slots until a completion is polled",
		qp->rules.depth);
}

int soft_post_refuse_excess(struct ibv_context *ibv, const char *what, uint64_t amount,
			    uint32_t limit)
{
	return verbs_exp_refuse(ibv, ENOMEM, "the request has %" PRIu64 " %s, and the QP allows %u",
				amount, what, limit);
}

void soft_post_await_batch(struct soft_verbs_qp *qp, struct soft_scope *scope)
{
	for (unsigned int looks = 0; qp->batch.open; looks++) {
		soft_unlock(scope->lock, scope->hold);
		soft_back_off(looks);
		scope->hold = soft_lock(scope->lock);
	}
}

static SOFT_NOINLINE int build_rare(struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				    const struct ibv_send_wr *wr)
{
	if (wqe->opcode == SOFT_BIND)
		return soft_wqe_set_bind(qp, wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
					 &wr->bind_mw.bind_info);
	if (wqe->opcode == SOFT_LOCAL_INV)
		return 0;
	if (soft_require(qp->ibv.context, qp->ibv.qp_type != IBV_EXP_QPT_DC_INI,
			 "only ibv_exp_post_send can name a DC target"))
		return EINVAL;
	return SOFT_WQE_SET_COMMON(qp, wqe, wr)
		       ?: soft_require(qp->ibv.context, wqe->length == sizeof(uint64_t),
				       "an atomic write has exactly 8 bytes");
}

SOFT_INLINE bool build_plain(const struct soft_verbs_qp *qp, const struct soft_cursor *cursor,
			     const struct ibv_send_wr *wr)
{
	(void)qp;
	if (!soft_post_plain(cursor, wr->wr_id, wr->opcode, wr->send_flags, wr->sg_list,
			     wr->num_sge))
		return false;
	SOFT_WQE_SET_TARGET(cursor->wqe, wr->opcode, wr);
	cursor->wqe->immediate = wr->imm_data;
	return true;
}

static SOFT_NOINLINE int build(struct soft_verbs_qp *qp, const struct ibv_send_wr *wr)
{
	enum soft_opcode opcode = (enum soft_opcode)wr->opcode;
	struct soft_wqe *wqe;
	int error;

	if (unlikely(opcode > SOFT_SEND_INV))
		opcode = wr->opcode == IBV_WR_ATOMIC_WRITE ? SOFT_ATOMIC_WRITE : SOFT_NO_OPCODE;
	error = soft_post_start(qp, wr->wr_id, opcode, wr->send_flags, &wqe);
	if (unlikely(error))
		return error;
	wqe->immediate = wr->imm_data;
	if (unlikely(soft_is(opcode, SOFT_WINDOW_OPS | SOFT_OP(ATOMIC_WRITE)) ||
		     qp->ibv.qp_type == IBV_EXP_QPT_DC_INI))
		return build_rare(qp, wqe, wr);
	return SOFT_WQE_SET_COMMON(qp, wqe, wr);
}

static int post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct soft_verbs_qp *qp = to_qp(ibv);

	if (unlikely(ibv->qp_type == IBV_QPT_RAW_PACKET))
		return soft_post_frames(qp, wr, bad_wr);
	return SOFT_POST_LIST(qp, wr, bad_wr, opcode, false, build_plain, build);
}

void soft_set_post_send_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .post_send = post_send);
}
