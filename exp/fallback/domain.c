/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for resource domains, which are wrappers of nothing. */
#include "exp/fallback/wrapper.h"

/* Keeping the provider's locks is right under every thread model, and message models are hints. */
struct ibv_exp_res_domain *fallback_create_res_domain(struct ibv_context *context,
						      struct ibv_exp_res_domain_init_attr *attr)
{
	struct wrapper *wrapper;

	if ((attr->comp_mask & IBV_EXP_RES_DOMAIN_MSG_MODEL) &&
	    attr->msg_model == IBV_EXP_MSG_FORCE_LOW_LATENCY)
		FAIL_OBJECT(refuse_inexact(context, "IBV_EXP_MSG_FORCE_LOW_LATENCY"));
	wrapper = wrapper_create(WRAPS_DOMAIN);
	return wrapper && wrapper_settle(context, wrapper, context, NULL) ? &wrapper->domain : NULL;
}

int fallback_destroy_res_domain(struct ibv_context *context, struct ibv_exp_res_domain *domain,
				struct ibv_exp_destroy_res_domain_attr *attr)
{
	(void)context, (void)domain, (void)attr;
	return 0;
}
