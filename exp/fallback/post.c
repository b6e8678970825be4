/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks that post sends and window binds. */
#include "exp/check.h"
#include "exp/fallback/fallback.h"

/* Requests are converted on the stack, so a longer list takes several stable calls. */
#define BATCH 32

static const struct flag_pair send_flags[] = {
	{ IBV_EXP_SEND_FENCE, IBV_SEND_FENCE },
	{ IBV_EXP_SEND_SIGNALED, IBV_SEND_SIGNALED },
	{ IBV_EXP_SEND_SOLICITED, IBV_SEND_SOLICITED },
	{ IBV_EXP_SEND_INLINE, IBV_SEND_INLINE },
	{ IBV_EXP_SEND_IP_CSUM, IBV_SEND_IP_CSUM },
};

static int translate_bind(struct ibv_context *context, const struct ibv_exp_mw_bind_info *info,
			  struct ibv_mw_bind_info *stable)
{
	*stable = (struct ibv_mw_bind_info){
		.mr = info->mr,
		.addr = info->addr,
		.length = info->length,
		.mw_access_flags = verbs_exp_stable_access(info->exp_mw_access_flags),
	};
	return require(
		context, !info->mr || fallback_unwrap_mr(info->mr) == info->mr,
		"without the driver's support, no window can be bound to a shared region's owner");
}

#define OPCODE(name)                                                                               \
	case IBV_EXP_WR_##name:                                                                    \
		stable->opcode = IBV_WR_##name;                                                    \
		return 0

static inline int translate_operation(struct ibv_qp *qp, const struct ibv_exp_send_wr *wr,
				      struct ibv_send_wr *stable)
{
	switch (wr->exp_opcode) {
		OPCODE(SEND);
		OPCODE(SEND_WITH_IMM);
		OPCODE(SEND_WITH_INV);
		OPCODE(RDMA_WRITE);
		OPCODE(RDMA_WRITE_WITH_IMM);
		OPCODE(RDMA_READ);
		OPCODE(ATOMIC_CMP_AND_SWP);
		OPCODE(ATOMIC_FETCH_AND_ADD);
		OPCODE(LOCAL_INV);
	case IBV_EXP_WR_BIND_MW:
		stable->opcode = IBV_WR_BIND_MW;
		/* Callers leave anything in these, and some providers look. */
		stable->num_sge = 0;
		stable->imm_data = 0;
		stable->bind_mw.mw = wr->bind_mw.mw;
		stable->bind_mw.rkey = wr->bind_mw.rkey;
		return translate_bind(qp->context, &wr->bind_mw.bind_info,
				      &stable->bind_mw.bind_info);
	case IBV_EXP_WR_TSO:
		stable->opcode = IBV_WR_TSO;
		stable->tso.hdr = wr->tso.hdr;
		stable->tso.hdr_sz = wr->tso.hdr_sz;
		stable->tso.mss = wr->tso.mss;
		return require(qp->context, qp->qp_type == IBV_QPT_RAW_PACKET,
			       "TSO needs a raw packet QP");
	default:
		return verbs_exp_refuse(qp->context, EINVAL,
					"exp_opcode %#x (%s) has no exact fallback", wr->exp_opcode,
					ibv_exp_wr_opcode_str(wr->exp_opcode));
	}
}

#define SAME_OPERAND(member)                                                                       \
	(offsetof(struct ibv_exp_send_wr, wr.member) - offsetof(struct ibv_exp_send_wr, wr) ==     \
	 offsetof(struct ibv_send_wr, wr.member) - offsetof(struct ibv_send_wr, wr))
_Static_assert(SAME_OPERAND(rdma.rkey) && SAME_OPERAND(atomic.rkey) && SAME_OPERAND(ud.remote_qkey),
	       "the two unions of operands differ");

static inline int translate_request(struct ibv_qp *qp, const struct ibv_exp_send_wr *wr,
				    struct ibv_send_wr *stable)
{
	stable->wr_id = wr->wr_id;
	stable->next = stable + 1;
	stable->sg_list = wr->sg_list;
	stable->num_sge = wr->num_sge;
	stable->send_flags = TO_STABLE(send_flags, wr->exp_send_flags);
	stable->imm_data = wr->ex.imm_data;
	memcpy(&stable->wr, &wr->wr, sizeof(stable->wr));
	stable->qp_type.xrc.remote_srqn = wr->qp_type.xrc.remote_srqn;
	if (unlikely(wr->exp_send_flags & IBV_EXP_SEND_WITH_CALC))
		return verbs_exp_refuse(qp->context, EINVAL,
					"IBV_EXP_SEND_WITH_CALC has no exact fallback");
	return translate_operation(qp, wr, stable);
}

int fallback_post_send(struct ibv_qp *qp, struct ibv_exp_send_wr *wr,
		       struct ibv_exp_send_wr **bad_wr)
{
	struct ibv_send_wr batch[BATCH];

	while (wr) {
		struct ibv_exp_send_wr *rest = wr;
		struct ibv_send_wr *bad = batch;
		int count = 0, refusal = 0, result = 0;

		while (rest && count < BATCH &&
		       !(refusal = translate_request(qp, rest, &batch[count]))) {
			rest = rest->next;
			count++;
		}
		if (count) {
			batch[count - 1].next = NULL;
			result = ibv_post_send(qp, batch, &bad);
		}
		if (unlikely(result)) {
			for (const struct ibv_send_wr *posted = batch;
			     bad && posted != bad && wr->next; posted++)
				wr = wr->next;
			FAIL_POST(stable_failed(qp->context, "ibv_post_send", result));
		}
		wr = rest;
		if (unlikely(refusal))
			FAIL_POST(errno = refusal);
	}
	return 0;
}

int fallback_bind_mw(struct ibv_exp_mw_bind *bind)
{
	struct ibv_context *context = bind->qp->context;
	struct ibv_mw_bind stable = {
		.wr_id = bind->wr_id,
		.send_flags = TO_STABLE(send_flags, bind->exp_send_flags),
	};
	int result;

	if (translate_bind(context, &bind->bind_info, &stable.bind_info) ||
	    require(context, !(stable.bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED),
		    "MW_ZERO_BASED needs a window of type 2") ||
	    require(context, stable.bind_info.mr || !stable.bind_info.length, "a bind needs an mr"))
		return EINVAL;
	if (!stable.bind_info.mr)
		stable.bind_info.addr = 0;
	else if (stable.bind_info.mr->pd != bind->mw->pd)
		return verbs_exp_refuse(context, EPERM,
					"the window and the region have different PDs");
	result = ibv_bind_mw(bind->qp, bind->mw, &stable);
	return result ? essential_failed(context, "ibv_bind_mw", result) : 0;
}
