/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The table of fallbacks, and which of them work on a device. */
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
