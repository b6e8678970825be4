/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Wrapper objects, and resource domains, which are wrappers of nothing. */
#include "exp/fallback/wrapper.h"

static const char owners[WRAPPER_KINDS];

struct wrapper *wrapper_create(enum wrapper_kind kind)
{
	return object_state_create(sizeof(struct wrapper), &owners[kind], NULL);
}

bool wrapper_settle(struct ibv_context *context, struct wrapper *wrapper, void *stable,
		    const char *verb)
{
	if (!stable) {
		essential_failed(context, verb, errno);
		free(wrapper);
		return false;
	}
	wrapper->stable = stable;
	wrapper->dm.context = context; /* which every member of the union begins with */
	object_state_attach(context, &wrapper->state, &wrapper->dm);
	return true;
}

struct wrapper *wrapper_find(struct ibv_context *context, enum wrapper_kind kind,
			     const void *object, const char *name)
{
	struct wrapper *wrapper = object_state_find(context, object, &owners[kind]);

	if (!wrapper)
		verbs_exp_refuse(context, EINVAL, "%s is of another kind or context", name);
	return wrapper;
}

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
