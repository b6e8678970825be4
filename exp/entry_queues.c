/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the verbs for QPs, CQs, SRQs, DC targets, work queues and flows. */
#include "exp/entry.h"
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

struct ibv_exp_dct *entry_create_dct(struct ibv_context *context,
				     struct ibv_exp_dct_init_attr *attr)
{
	struct ibv_exp_dct *dct;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_DCT_INIT_ATTR_RESERVED) ||
	    check_bits(context, "create_flags", attr->create_flags,
		       IBV_EXP_DCT_CREATE_FLAGS_MASK) ||
	    require(context, attr->pd && attr->cq && attr->srq,
		    "a DCT needs a pd, a cq and an srq"))
		return NULL;
	dct = RESOLVED(context, create_dct)(context, attr);
	if (dct) {
		dct->context = context;
		dct->pd = attr->pd;
		dct->cq = attr->cq;
		dct->srq = attr->srq;
		INIT_EVENT_WAIT(dct, events_completed);
	}
	return dct;
}

int entry_query_dct(struct ibv_exp_dct *dct, struct ibv_exp_dct_attr *attr)
{
	return CHECK_MASK(dct->context, attr, comp_mask, IBV_EXP_DCT_ATTR_RESERVED)
		       ?: RESOLVED(dct->context, query_dct)(dct, attr);
}

int entry_arm_dct(struct ibv_exp_dct *dct, struct ibv_exp_arm_attr *attr)
{
	return CHECK_MASK(dct->context, attr, comp_mask, IBV_EXP_ARM_ATTR_RESERVED)
		       ?: RESOLVED(dct->context, arm_dct)(dct, attr);
}

int entry_destroy_dct(struct ibv_exp_dct *dct)
{
	return DESTROY_RESOLVED(destroy_dct, dct);
}

struct ibv_exp_wq *entry_create_wq(struct ibv_context *context, struct ibv_exp_wq_init_attr *attr)
{
	struct domain_member *member;
	struct ibv_exp_wq *wq;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_CREATE_WQ_RESERVED) ||
	    require(context, attr->pd && attr->cq, "a WQ needs a pd and a cq") ||
	    ((attr->comp_mask & IBV_EXP_CREATE_WQ_FLAGS) &&
	     CHECK_MASK(context, attr, flags, IBV_EXP_CREATE_WQ_FLAG_RESERVED)) ||
	    ((attr->comp_mask & IBV_EXP_CREATE_WQ_VLAN_OFFLOADS) &&
	     CHECK_MASK(context, attr, vlan_offloads, IBV_EXP_RECEIVE_WQ_VLAN_OFFLOADS_RESERVED)) ||
	    domain_prepare(context, attr->comp_mask & IBV_EXP_CREATE_WQ_RES_DOMAIN,
			   &attr->res_domain, &member))
		return NULL;
	wq = RESOLVED(context, create_wq)(context, attr);
	if (wq) {
		wq->context = context;
		wq->wq_context = attr->wq_context;
		wq->pd = attr->pd;
		wq->cq = attr->cq;
		wq->srq = attr->wq_type == IBV_EXP_WQT_SRQ ? attr->srq : NULL;
		wq->wq_type = attr->wq_type;
		wq->state = IBV_EXP_WQS_RESET;
	}
	return domain_settle(context, member, wq);
}

int entry_modify_wq(struct ibv_exp_wq *wq, struct ibv_exp_wq_attr *attr)
{
	int error = CHECK_MASK(wq->context, attr, attr_mask, IBV_EXP_WQ_ATTR_RESERVED);

	if (!error && (attr->attr_mask & IBV_EXP_WQ_ATTR_VLAN_OFFLOADS))
		error = CHECK_MASK(wq->context, attr, vlan_offloads,
				   IBV_EXP_RECEIVE_WQ_VLAN_OFFLOADS_RESERVED);
	if (!error)
		error = RESOLVED(wq->context, modify_wq)(wq, attr);
	if (!error && (attr->attr_mask & IBV_EXP_WQ_ATTR_STATE))
		wq->state = attr->wq_state;
	return error;
}

int entry_destroy_wq(struct ibv_exp_wq *wq)
{
	return DESTROY_RESOLVED(destroy_wq, wq);
}

struct ibv_exp_rwq_ind_table *
entry_create_rwq_ind_table(struct ibv_context *context,
			   struct ibv_exp_rwq_ind_table_init_attr *attr)
{
	struct ibv_exp_rwq_ind_table *table;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_CREATE_IND_TABLE_RESERVED) ||
	    require(context, attr->ind_tbl, "an indirection table needs an ind_tbl"))
		return NULL;
	table = RESOLVED(context, create_rwq_ind_table)(context, attr);
	if (table) {
		table->context = context;
		table->pd = attr->pd;
	}
	return table;
}

int entry_destroy_rwq_ind_table(struct ibv_exp_rwq_ind_table *table)
{
	return DESTROY_RESOLVED(destroy_rwq_ind_table, table);
}

struct ibv_exp_flow *entry_create_flow(struct ibv_qp *qp, struct ibv_exp_flow_attr *attr)
{
	struct ibv_exp_flow *flow;

	if (attr->reserved) {
		verbs_exp_log(qp->context, VERBS_EXP_LOG_INFO,
			      "cleared the flow's reserved member");
		attr->reserved = 0;
	}
	flow = RESOLVED(qp->context, create_flow)(qp, attr);
	if (flow)
		flow->context = qp->context;
	return flow;
}

int entry_destroy_flow(struct ibv_exp_flow *flow)
{
	return DESTROY_RESOLVED(destroy_flow, flow);
}
