/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of resource domains, and the count of their members. */
#include "exp/entry/entry.h"

struct domain_state {
	struct object_state state;
	atomic_int members;
};

struct domain_member {
	struct object_state state;
	struct domain_state *domain;
};

static const char domain_owner, member_owner;

static void leave_domain(struct object_state *state, bool closing)
{
	if (!closing)
		((struct domain_member *)state)->domain->members--;
}

int domain_prepare(struct ibv_context *context, bool wanted,
		   struct ibv_exp_res_domain *const *domain, struct domain_member **member)
{
	struct domain_state *state;

	*member = NULL;
	if (!wanted)
		return 0;
	state = object_state_find(context, *domain, &domain_owner);
	if (require(context, state, "res_domain is not a resource domain of this context"))
		return EINVAL;
	*member = object_state_create(sizeof(**member), &member_owner, leave_domain);
	if (!*member)
		return ENOMEM;
	(*member)->domain = state;
	return 0;
}

void *domain_settle(struct ibv_context *context, struct domain_member *member, void *object)
{
	if (member && object) {
		member->domain->members++;
		object_state_attach(context, &member->state, object);
	} else {
		free(member);
	}
	return object;
}

struct ibv_exp_res_domain *entry_create_res_domain(struct ibv_context *context,
						   struct ibv_exp_res_domain_init_attr *attr)
{
	struct ibv_exp_res_domain *domain;
	struct domain_state *state;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_RES_DOMAIN_RESERVED) ||
	    require(context,
		    !(attr->comp_mask & IBV_EXP_RES_DOMAIN_THREAD_MODEL) ||
			    attr->thread_model <= IBV_EXP_THREAD_SINGLE,
		    "thread_model is unknown") ||
	    require(context,
		    !(attr->comp_mask & IBV_EXP_RES_DOMAIN_MSG_MODEL) ||
			    attr->msg_model <= IBV_EXP_MSG_FORCE_LOW_LATENCY,
		    "msg_model is unknown"))
		return NULL;
	state = object_state_create(sizeof(*state), &domain_owner, NULL);
	domain = state ? RESOLVED(context, create_res_domain)(context, attr) : NULL;
	if (!domain) {
		free(state);
		return NULL;
	}
	domain->context = context;
	object_state_attach(context, &state->state, domain);
	return domain;
}

int entry_destroy_res_domain(struct ibv_context *context, struct ibv_exp_res_domain *domain,
			     struct ibv_exp_destroy_res_domain_attr *attr)
{
	struct domain_state *state = object_state_find(context, domain, &domain_owner);

	if ((attr && CHECK_MASK(context, attr, comp_mask, IBV_EXP_DESTROY_RES_DOMAIN_RESERVED)) ||
	    require(context, state, "res_dom is not a resource domain of this context"))
		return EINVAL;
	if (state->members)
		return verbs_exp_refuse(context, EBUSY, "%d objects still use the resource domain",
					state->members);
	return DESTROY_OBJECT(context, domain,
			      RESOLVED(context, destroy_res_domain)(context, domain, attr));
}
