/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Keeps a fallback's objects from a driver's ops, and a driver's from the fallbacks. */
#include "exp/check.h"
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

static int route_release_intf(struct ibv_context *context, void *intf,
			      struct ibv_exp_release_intf_params *params)
{
	return fallback_owns_intf(intf) ? 0 : DRIVER(context, release_intf)(context, intf, params);
}

static bool is_wrapper(struct ibv_mr *mr)
{
	return mr && fallback_unwrap_mr(mr) != mr;
}

static int route_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			  size_t length, uint64_t access, struct ibv_exp_rereg_mr_attr *attr)
{
	if (is_wrapper(mr))
		return fallback_rereg_mr(mr, flags, pd, addr, length, access, attr);
	return DRIVER(mr->context, rereg_mr)(mr, flags, pd, addr, length, access, attr);
}

static int route_prefetch_mr(struct ibv_mr *mr, struct ibv_exp_prefetch_attr *attr)
{
	return (is_wrapper(mr) ? fallback_prefetch_mr : DRIVER(mr->context, prefetch_mr))(mr, attr);
}

static int route_bind_mw(struct ibv_exp_mw_bind *bind)
{
	if (is_wrapper(bind->bind_info.mr))
		return fallback_bind_mw(bind);
	return DRIVER(bind->qp->context, bind_mw)(bind);
}

static int route_query_mkey(struct ibv_mr *mr, struct ibv_exp_mkey_attr *attr)
{
	return require(mr->context, !is_wrapper(mr), "a shared region is not an indirect key")
		       ?: DRIVER(mr->context, query_mkey)(mr, attr);
}

/* The driver's op for @verb needs no guard if the driver makes the objects that it takes. */
#define ROUTE(verb, makes_them)                                                                    \
	if (driver->drv_exp_##verb && !(makes_them))                                               \
	resolved->drv_exp_##verb = route_##verb

void fallback_keep_own_objects(struct verbs_exp_drv_ops *resolved,
			       const struct verbs_exp_drv_ops *driver)
{
	bool shares_regions = driver->drv_exp_reg_mr && driver->drv_exp_reg_shared_mr;

	ROUTE(reg_mr, driver->drv_exp_alloc_dm);
	ROUTE(create_qp, driver->drv_exp_create_rwq_ind_table);
	ROUTE(query_intf, driver->drv_exp_create_wq);
	ROUTE(release_intf, driver->drv_exp_create_wq);
	ROUTE(rereg_mr, shares_regions);
	ROUTE(prefetch_mr, shares_regions);
	ROUTE(bind_mw, shares_regions);
	ROUTE(query_mkey, shares_regions);
#define SPARE_DRIVER_CALCS(verb)                                                                   \
	if (driver->drv_exp_alloc_ec_calc && !driver->drv_exp_##verb)                              \
		resolved->drv_exp_##verb = exp_stubs.drv_exp_##verb;
	FOR_EACH_EC_VERB(SPARE_DRIVER_CALCS)
}
