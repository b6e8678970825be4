/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for shared receive queues and tag matching. */
#include "exp/check.h"
#include "exp/fallback/fallback.h"

static const struct inexact_flag inexact_groups[] = {
	INEXACT(IBV_EXP_CREATE_SRQ_DC_OFFLOAD_PARAMS),
	INEXACT(IBV_EXP_CREATE_SRQ_MP_WR),
};

static const struct flag_pair operation_flags[] = {
	{ IBV_EXP_OPS_SIGNALED, IBV_OPS_SIGNALED },
	{ IBV_EXP_OPS_TM_SYNC, IBV_OPS_TM_SYNC },
};

static const enum ibv_ops_wr_opcode opcodes[] = {
	[IBV_EXP_WR_TAG_ADD] = IBV_WR_TAG_ADD,
	[IBV_EXP_WR_TAG_DEL] = IBV_WR_TAG_DEL,
	[IBV_EXP_WR_TAG_SYNC] = IBV_WR_TAG_SYNC,
};

static int check_tags_readable(struct ibv_context *context, struct ibv_cq *cq)
{
	if (!fallback_works(context, EXP_VERB_post_srq_ops))
		return verbs_exp_refuse(context, EOPNOTSUPP, "the device has no tag matching");
	if (exp_context_of(context)->driver.drv_exp_poll_cq || fallback_cq_has_tags(cq))
		return 0;
	return refuse_inexact(context, "tag matching on a cq that ibv_exp_create_cq did not make");
}

struct ibv_srq *fallback_create_srq(struct ibv_context *context,
				    struct ibv_exp_create_srq_attr *attr)
{
	struct ibv_srq_init_attr_ex stable = {
		.srq_context = attr->base.srq_context,
		.attr = attr->base.attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = attr->pd,
	};
	struct ibv_srq *srq;

	if (REFUSE_ANY_OF(context, attr->comp_mask, inexact_groups))
		return NULL;
	if (attr->srq_type == IBV_EXP_SRQT_XRC) {
		stable.comp_mask |= IBV_SRQ_INIT_ATTR_CQ | IBV_SRQ_INIT_ATTR_XRCD;
		stable.srq_type = IBV_SRQT_XRC;
		stable.cq = attr->cq;
		stable.xrcd = attr->xrcd;
	} else if (attr->srq_type == IBV_EXP_SRQT_TAG_MATCHING) {
		if (check_tags_readable(context, attr->cq))
			return NULL;
		stable.comp_mask |= IBV_SRQ_INIT_ATTR_CQ | IBV_SRQ_INIT_ATTR_TM;
		stable.srq_type = IBV_SRQT_TM;
		stable.cq = attr->cq;
		stable.tm_cap =
			(struct ibv_tm_cap){ attr->tm_cap.max_num_tags, attr->tm_cap.max_ops };
	}
	srq = ibv_create_srq_ex(context, &stable);
	if (!srq)
		FAIL_OBJECT(stable_failed(context, "ibv_create_srq_ex", errno));
	attr->base.attr = stable.attr;
	if (stable.srq_type == IBV_SRQT_TM)
		attr->tm_cap = (struct ibv_exp_tm_cap){ stable.tm_cap.max_num_tags,
							stable.tm_cap.max_ops };
	return srq;
}

static int post_operation(struct ibv_srq *srq, struct ibv_exp_ops_wr *wr)
{
	struct ibv_ops_wr stable = {
		.wr_id = wr->wr_id,
		.flags = (int)TO_STABLE(operation_flags, wr->flags),
		.tm = {
			.unexpected_cnt = wr->tm.unexpected_cnt,
			.handle = wr->tm.handle,
			.add = { wr->tm.add.recv_wr_id, wr->tm.add.sg_list, wr->tm.add.num_sge, wr->tm.add.tag, wr->tm.add.mask },
		},
	};
	struct ibv_ops_wr *bad;
	int result;

	if (require(srq->context, wr->opcode < ARRAY_SIZE(opcodes),
		    "the tag operation's opcode is unknown"))
		return EINVAL;
	stable.opcode = opcodes[wr->opcode];
	result = ibv_post_srq_ops(srq, &stable, &bad);
	if (result)
		return essential_failed(srq->context, "ibv_post_srq_ops", result);
	if (wr->opcode == IBV_EXP_WR_TAG_ADD)
		wr->tm.handle = stable.tm.handle;
	return 0;
}

int fallback_post_srq_ops(struct ibv_srq *srq, struct ibv_exp_ops_wr *wr,
			  struct ibv_exp_ops_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		int error = post_operation(srq, wr);

		if (error)
			FAIL_POST(error);
	}
	return 0;
}
