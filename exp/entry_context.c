/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the queries, resource domains and interface families. */
#include <inttypes.h>

#include "exp/entry.h"
#include "exp/plugins.h"

#define NAME_ENTRY(verb) .drv_exp_##verb = entry_##verb,
const struct verbs_exp_drv_ops exp_entries = { .sz = sizeof(exp_entries),
					       FOR_EACH_ENTRY(NAME_ENTRY) };

int check_bits(struct ibv_context *context, const char *field, uint64_t mask, uint64_t known)
{
	if (!(mask & ~known))
		return 0;
	return verbs_exp_refuse(context, EINVAL, "%s has unknown bits %#" PRIx64, field,
				mask & ~known);
}

int entry_query_port(struct ibv_context *context, uint8_t port, struct ibv_exp_port_attr *attr)
{
	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_QUERY_PORT_ATTR_RESERVED) ||
	    (attr->comp_mask && check_bits(context, "mask1", attr->mask1, IBV_EXP_QUERY_PORT_MASK)))
		return -EINVAL;
	return RESOLVED(context, query_port)(context, port, attr);
}

int entry_query_gid_attr(struct ibv_context *context, uint8_t port, unsigned int index,
			 struct ibv_exp_gid_attr *attr)
{
	return CHECK_MASK(context, attr, comp_mask, IBV_EXP_QUERY_GID_ATTR_RESERVED)
		       ?: RESOLVED(context, query_gid_attr)(context, port, index, attr);
}

int entry_query_values(struct ibv_context *context, int wanted, struct ibv_exp_values *values)
{
	return CHECK_MASK(context, values, comp_mask, IBV_EXP_VALUES_RESERVED)
		       ?: RESOLVED(context, query_values)(context, wanted, values);
}

int entry_set_context_attr(struct ibv_context *context, struct ibv_exp_open_device_attr *attr)
{
	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_SET_CONTEXT_ATTR_RESERVED) ||
	    require(context, attr->comp_mask && attr->peer_info.peer_name,
		    "ibv_exp_open_device needs PEER_INFO in comp_mask, and a peer_name"))
		return EINVAL;
	return RESOLVED(context, set_context_attr)(context, attr);
}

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
