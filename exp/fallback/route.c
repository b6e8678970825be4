/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Keeps a fallback's objects from a driver's ops, and a driver's from the fallbacks. */
#include "exp/fallback/fallback.h"

#define DRIVER(context, verb) (exp_context_of(context)->driver.drv_exp_##verb)

static struct ibv_mr *route_reg_mr(struct ibv_exp_reg_mr_in *in)
{
	return (in->comp_mask & IBV_EXP_REG_MR_DM ? fallback_reg_mr
						  : DRIVER(in->pd->context, reg_mr))(in);
}

static struct ibv_qp *route_create_qp(struct ibv_context *context,
				      struct ibv_exp_qp_init_attr *attr)
{
	bool hashed = attr->comp_mask & IBV_EXP_QP_INIT_ATTR_RX_HASH;

	return (hashed ? fallback_create_qp : DRIVER(context, create_qp))(context, attr);
}

static void *route_query_intf(struct ibv_context *context, struct ibv_exp_query_intf_params *params,
			      enum ibv_exp_query_intf_status *status)
{
	bool of_wq = params->intf_scope == IBV_EXP_INTF_GLOBAL && params->intf == IBV_EXP_INTF_WQ;

	return (of_wq ? fallback_query_intf : DRIVER(context, query_intf))(context, params, status);
}

void fallback_keep_own_objects(struct verbs_exp_drv_ops *resolved,
			       const struct verbs_exp_drv_ops *driver)
{
	if (driver->drv_exp_reg_mr && !driver->drv_exp_alloc_dm)
		resolved->drv_exp_reg_mr = route_reg_mr;
	if (driver->drv_exp_create_qp && !driver->drv_exp_create_rwq_ind_table)
		resolved->drv_exp_create_qp = route_create_qp;
	if (driver->drv_exp_query_intf && !driver->drv_exp_create_wq)
		resolved->drv_exp_query_intf = route_query_intf;
#define SPARE_DRIVER_CALCS(verb)                                                                   \
	if (driver->drv_exp_alloc_ec_calc && !driver->drv_exp_##verb)                              \
		resolved->drv_exp_##verb = exp_stubs.drv_exp_##verb;
	FOR_EACH_EC_VERB(SPARE_DRIVER_CALCS)
}
