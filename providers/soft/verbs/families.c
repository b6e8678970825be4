/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_exp_query_intf: which family an object gets. */
#include "verbs/families.h"

#include "verbs/objects.h"
#include "verbs/ops.h"

#define NEWEST_VERSION 1

static void *refuse_family(struct ibv_context *ibv, enum ibv_exp_query_intf_status *status,
			   enum ibv_exp_query_intf_status verdict, const char *rule)
{
	*status = verdict;
	verbs_exp_refuse(ibv, EINVAL, "%s", rule);
	return NULL;
}

static bool is_object(struct ibv_context *ibv, const void *object, enum soft_kind kind,
		      size_t offset)
{
	SOFT_LOCKED(to_transport(ibv));

	soft_list_for_each(known, &to_verbs_context(ibv)->objects, struct soft_object, member)
		if ((uint8_t *)known + offset == object)
			return known->kind == kind;
	return false;
}

static void *query_intf(struct ibv_context *ibv, struct ibv_exp_query_intf_params *params,
			enum ibv_exp_query_intf_status *status)
{
	bool of_cq = params->intf == IBV_EXP_INTF_CQ;
	struct ibv_exp_query_intf_params oldest = *params;

	if (params->intf_scope != IBV_EXP_INTF_GLOBAL || params->intf > IBV_EXP_INTF_CQ)
		return verbs_exp_fallback_ops()->drv_exp_query_intf(ibv, params, status);
	if (!is_object(ibv, params->obj, of_cq ? SOFT_CQ : SOFT_QP,
		       of_cq ? offsetof(struct soft_verbs_cq, ibv)
			     : offsetof(struct soft_verbs_qp, ibv)))
		return refuse_family(
			ibv, status, IBV_EXP_INTF_STAT_INVAL_OBJ,
			"obj is not the family's kind of object, or not of this context");
	if (params->intf_version > NEWEST_VERSION)
		return refuse_family(ibv, status, IBV_EXP_INTF_STAT_VERSION_NOT_SUPPORTED,
				     "intf_version must be 0 or 1");
	if (of_cq && (params->flags || params->family_flags))
		return refuse_family(ibv, status,
				     params->flags ? IBV_EXP_INTF_STAT_FLAGS_NOT_SUPPORTED
						   : IBV_EXP_INTF_STAT_FAMILY_FLAGS_NOT_SUPPORTED,
				     "flags and family_flags must be 0");
	*status = IBV_EXP_INTF_STAT_OK;
	if (of_cq)
		return (void *)&soft_cq_family;
	/* The library's own QP family takes the same QPs and flags. */
	oldest.intf_version = 0;
	if (!verbs_exp_fallback_ops()->drv_exp_query_intf(ibv, &oldest, status))
		return NULL;
	if (to_qp(params->obj)->qp.sq.managed)
		return refuse_family(ibv, status, IBV_EXP_INTF_STAT_INVAL_PARARM,
				     "the QP's send queue is managed");
	return (void *)&soft_qp_family;
}

void soft_set_families_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_query_intf = query_intf);
}
