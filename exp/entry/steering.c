/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of work queues, indirection tables and flows. */
#include "exp/entry/entry.h"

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
