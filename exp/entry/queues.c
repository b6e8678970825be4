/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the verbs for QPs, CQs and SRQs. */
#include "exp/entry/entry.h"
#include "src/core/cq.h"
#include "src/core/objects.h"

struct ibv_qp *entry_create_qp(struct ibv_context *context, struct ibv_exp_qp_init_attr *attr)
{
	struct ibv_qp_init_attr common = { QP_INIT_MEMBERS(attr) };
	uint32_t mask = attr->comp_mask;
	struct ibv_pd *pd = mask & IBV_EXP_QP_INIT_ATTR_PD ? attr->pd : NULL;
	struct domain_member *member;
	struct ibv_qp *qp;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_QP_INIT_ATTR_RESERVED1) ||
	    require(context, pd || ((mask & IBV_EXP_QP_INIT_ATTR_XRCD) && attr->xrcd),
		    "a QP needs a pd or an xrcd, and its bit in comp_mask") ||
	    require(context, !pd || pd->context == context, "the pd belongs to another context") ||
	    ((mask & IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS) &&
	     check_bits(context, "exp_create_flags", attr->exp_create_flags,
			IBV_EXP_QP_CREATE_MASK)) ||
	    require(context,
		    !(mask & IBV_EXP_QP_INIT_ATTR_RX_HASH) ||
			    (attr->rx_hash_conf && attr->rx_hash_conf->rwq_ind_tbl),
		    "RX_HASH needs an rx_hash_conf with an rwq_ind_tbl") ||
	    domain_prepare(context, mask & IBV_EXP_QP_INIT_ATTR_RES_DOMAIN, &attr->res_domain,
			   &member))
		return NULL;
	qp = RESOLVED(context, create_qp)(context, attr);
	if (own_ops(context))
		fill_qp(qp, context, pd, &common);
	return domain_settle(context, member, qp);
}

int entry_modify_qp(struct ibv_qp *qp, struct ibv_exp_qp_attr *attr, uint64_t mask)
{
	int error = CHECK_MASK(qp->context, attr, comp_mask, IBV_EXP_QP_ATTR_RESERVED);

	if (!error && (attr->comp_mask & IBV_EXP_QP_ATTR_BURST_INFO))
		error = require(qp->context, (mask & IBV_EXP_QP_RATE_LIMIT) && attr->rate_limit,
				"burst_info needs RATE_LIMIT, with a rate_limit above 0");
	if (!error)
		error = RESOLVED(qp->context, modify_qp)(qp, attr, mask);
	if (!error && (mask & IBV_EXP_QP_STATE))
		qp->state = attr->qp_state;
	return error;
}

/* Only the first task's mask is checked: programs leave garbage in the others. */
int entry_post_task(struct ibv_context *context, struct ibv_exp_task *wr,
		    struct ibv_exp_task **bad_wr)
{
	if (!wr)
		return 0;
	if (CHECK_MASK(context, wr, comp_mask, IBV_EXP_TASK_RESERVED))
		FAIL_POST(EINVAL);
	return RESOLVED(context, post_task)(context, wr, bad_wr);
}

/* The calling inline counts the CQ in its channel, in old binaries as in new ones. */
static void leave_counting_to_caller(struct ibv_comp_channel *channel)
{
	if (own_ops(channel->context)) {
		__atomic_fetch_sub(&channel->refcnt, 1, __ATOMIC_RELAXED);
		return;
	}
	/* Stock counts under this lock. Old binaries, which hold it here, never get this far. */
	pthread_mutex_lock(&channel->context->mutex);
	channel->refcnt--;
	pthread_mutex_unlock(&channel->context->mutex);
}

struct ibv_cq *entry_create_cq(struct ibv_context *context, int cqe,
			       struct ibv_comp_channel *channel, int comp_vector,
			       struct ibv_exp_cq_init_attr *attr)
{
	struct domain_member *member;
	struct ibv_cq *cq;

	if (require(context, attr, "ibv_exp_create_cq needs an attr") ||
	    CHECK_MASK(context, attr, comp_mask, IBV_EXP_CQ_INIT_ATTR_RESERVED1) ||
	    check_cq_arguments(context, cqe, channel, comp_vector) ||
	    ((attr->comp_mask & IBV_EXP_CQ_INIT_ATTR_FLAGS) &&
	     check_bits(context, "flags", attr->flags, IBV_EXP_CQ_CREATE_FLAGS_MASK)) ||
	    domain_prepare(context, attr->comp_mask & IBV_EXP_CQ_INIT_ATTR_RES_DOMAIN,
			   &attr->res_domain, &member))
		return NULL;
	cq = RESOLVED(context, create_cq)(context, cqe, channel, comp_vector, attr);
	if (own_ops(context))
		cq = fill_cq(cq, context, channel, NULL);
	if (cq && channel)
		leave_counting_to_caller(channel);
	return domain_settle(context, member, cq);
}

int entry_modify_cq(struct ibv_cq *cq, struct ibv_exp_cq_attr *attr, int mask)
{
	struct ibv_context *context = cq->context;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_CQ_ATTR_RESERVED) ||
	    check_bits(context, "cq_attr_mask", (unsigned int)mask,
		       IBV_EXP_CQ_MODERATION | IBV_EXP_CQ_CAP_FLAGS) ||
	    ((mask & IBV_EXP_CQ_CAP_FLAGS) &&
	     check_bits(context, "cq_cap_flags", attr->cq_cap_flags, IBV_EXP_CQ_CAP_MASK)))
		return EINVAL;
	return RESOLVED(context, modify_cq)(cq, attr, mask);
}

static int check_srq_type(struct ibv_context *context, const struct ibv_exp_create_srq_attr *attr)
{
	bool has_cq = (attr->comp_mask & IBV_EXP_CREATE_SRQ_CQ) && attr->cq;

	switch (attr->srq_type) {
	case IBV_EXP_SRQT_BASIC:
		return 0;
	case IBV_EXP_SRQT_XRC:
		return require(context,
			       has_cq && (attr->comp_mask & IBV_EXP_CREATE_SRQ_XRCD) && attr->xrcd,
			       "an XRC SRQ needs a cq and an xrcd, and their bits in comp_mask");
	case IBV_EXP_SRQT_TAG_MATCHING:
		return require(
			context, has_cq && (attr->comp_mask & IBV_EXP_CREATE_SRQ_TM),
			"a tag-matching SRQ needs a cq and tm_cap, and their bits in comp_mask");
	}
	return require(context, false, "srq_type is unknown");
}

struct ibv_srq *entry_create_srq(struct ibv_context *context, struct ibv_exp_create_srq_attr *attr)
{
	struct ibv_srq *srq;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_CREATE_SRQ_RESERVED) ||
	    require(context, attr->pd, "an SRQ needs a pd") || check_srq_type(context, attr))
		return NULL;
	srq = RESOLVED(context, create_srq)(context, attr);
	return own_ops(context) ? fill_srq(srq, context, attr->pd, attr->base.srq_context) : srq;
}
