/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The table of fallbacks, and how they refuse. */
#include "exp/fallback/fallback.h"

#define NAME_FALLBACK(verb) .drv_exp_##verb = fallback_##verb,
static const struct verbs_exp_drv_ops fallbacks = { .sz = sizeof(fallbacks),
						    FOR_EACH_FALLBACK(NAME_FALLBACK) };

EXPORT const struct verbs_exp_drv_ops *verbs_exp_fallback_ops(void)
{
	return &fallbacks;
}

bool fallback_works(struct ibv_context *context, enum exp_verb verb)
{
	struct ibv_device_attr_ex device;

	if (!exp_op_at(&fallbacks, verb) || ibv_query_device_ex(context, NULL, &device))
		return false;
	switch (verb) {
	case EXP_VERB_query_values:
		return device.hca_core_clock;
	case EXP_VERB_modify_cq:
		return device.cq_mod_caps.max_cq_count;
	case EXP_VERB_prefetch_mr:
		return device.odp_caps.general_caps & IBV_ODP_SUPPORT;
	case EXP_VERB_bind_mw:
		return device.orig_attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW;
	case EXP_VERB_alloc_dm:
	case EXP_VERB_memcpy_dm:
	case EXP_VERB_free_dm:
		return device.max_dm_size;
	case EXP_VERB_create_wq:
	case EXP_VERB_modify_wq:
	case EXP_VERB_destroy_wq:
		return device.max_wq_type_rq;
	case EXP_VERB_create_rwq_ind_table:
	case EXP_VERB_destroy_rwq_ind_table:
		return device.rss_caps.max_rwq_indirection_tables;
	case EXP_VERB_create_flow:
	case EXP_VERB_destroy_flow:
		return device.orig_attr.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING;
	case EXP_VERB_post_srq_ops:
		return device.tm_caps.max_num_tags;
#define EC_CASE(verb) case EXP_VERB_##verb:
		FOR_EACH_EC_VERB(EC_CASE)
		return !exp_context_of(context)->driver.drv_exp_alloc_ec_calc;
	default:
		return true;
	}
}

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

int refuse_inexact(struct ibv_context *context, const char *what)
{
	return verbs_exp_refuse(context, EOPNOTSUPP,
				"%s needs the driver's support, as it has no exact fallback", what);
}

int refuse_any_of(struct ibv_context *context, uint64_t flags, const struct inexact_flag *inexact,
		  size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (flags & inexact[i].flag)
			return refuse_inexact(context, inexact[i].name);
	return 0;
}

int stable_failed(struct ibv_context *context, const char *verb, int result)
{
	struct context_record *record = record_of(context);
	int error = (result == -1 ? errno : abs(result)) ?: EIO;

	if (record->kind == CONTEXT_EXTENDED && !record->has_classic_ops && errno == error)
		return error;
	return verbs_exp_refuse(context, error, "%s failed: %s", verb, strerror(error));
}

int essential_failed(struct ibv_context *context, const char *verb, int result)
{
	int error = stable_failed(context, verb, result);

	if (error != EOPNOTSUPP)
		return error;
	return verbs_exp_refuse(context, ENOSYS,
				"the fallback needs %s, which the device refuses: %s", verb,
				ibv_exp_last_error());
}
