/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the interface families, which plug-ins may add to. */
#include "exp/entry/entry.h"
#include "exp/plugins.h"

void *entry_query_intf(struct ibv_context *context, struct ibv_exp_query_intf_params *params,
		       enum ibv_exp_query_intf_status *status)
{
	if (CHECK_MASK(context, params, comp_mask, IBV_EXP_QUERY_INTF_RESERVED)) {
		*status = IBV_EXP_INTF_STAT_INVAL_PARARM;
		return NULL;
	}
	if (params->intf_scope == IBV_EXP_INTF_VENDOR ||
	    params->intf_scope == IBV_EXP_INTF_VENDOR_EXPERIMENTAL) {
		const void *table = plugins_find_intf(exp_context_of(context), params, status);

		if (table)
			return (void *)table;
		if (*status != IBV_EXP_INTF_STAT_VENDOR_NOT_SUPPORTED)
			FAIL_OBJECT(verbs_exp_refuse(context, EINVAL,
						     "the vendor has no intf %u of intf_version %u",
						     params->intf, params->intf_version));
	}
	return RESOLVED(context, query_intf)(context, params, status);
}

int entry_release_intf(struct ibv_context *context, void *intf,
		       struct ibv_exp_release_intf_params *params)
{
	if (params && CHECK_MASK(context, params, comp_mask, IBV_EXP_RELEASE_INTF_RESERVED))
		return EINVAL;
	if (plugins_own_intf(exp_context_of(context), intf))
		return 0;
	return RESOLVED(context, release_intf)(context, intf, params);
}
