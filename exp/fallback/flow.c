/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for flow steering. */
#include "exp/check.h"
#include "exp/fallback/wrapper.h"

/* Specs that filter have a value and then a mask. An exp filter begins as its stable twin does. */
struct spec_form {
	uint32_t exp_type, stable_type;
	uint16_t exp_size, stable_size;
	uint16_t value_at, filter_size, stable_value_at, stable_mask_at;
};

#define FILTER(type, name, stable_type, stable_name)                                               \
	{                                                                                          \
		IBV_EXP_FLOW_SPEC_##type, IBV_FLOW_SPEC_##stable_type,                             \
			sizeof(struct ibv_exp_flow_spec_##name),                                   \
			sizeof(struct ibv_flow_spec_##stable_name),                                \
			offsetof(struct ibv_exp_flow_spec_##name, val),                            \
			sizeof(((struct ibv_exp_flow_spec_##name *)0)->val),                       \
			offsetof(struct ibv_flow_spec_##stable_name, val),                         \
			offsetof(struct ibv_flow_spec_##stable_name, mask)                         \
	}
#define ACTION(type, name)                                                                         \
	{                                                                                          \
		IBV_EXP_FLOW_SPEC_##type, IBV_FLOW_SPEC_##type,                                    \
			sizeof(struct ibv_exp_flow_spec_##name),                                   \
			sizeof(struct ibv_flow_spec_##name), 0, 0, 0, 0                            \
	}

static const struct spec_form forms[] = {
	FILTER(ETH, eth, ETH, eth),
	FILTER(IPV4, ipv4, IPV4, ipv4),
	FILTER(IPV4_EXT, ipv4_ext, IPV4_EXT, ipv4_ext),
	FILTER(IPV6, ipv6, IPV6, ipv6), /* widened with zero masks */
	FILTER(IPV6_EXT, ipv6_ext, IPV6, ipv6),
	FILTER(TCP, tcp_udp, TCP, tcp_udp),
	FILTER(UDP, tcp_udp, UDP, tcp_udp),
	FILTER(VXLAN_TUNNEL, tunnel, VXLAN_TUNNEL, tunnel),
	ACTION(ACTION_TAG, action_tag),
	ACTION(ACTION_DROP, action_drop),
};

static const enum ibv_flow_attr_type rule_types[] = {
	[IBV_EXP_FLOW_ATTR_NORMAL] = IBV_FLOW_ATTR_NORMAL,
	[IBV_EXP_FLOW_ATTR_ALL_DEFAULT] = IBV_FLOW_ATTR_ALL_DEFAULT,
	[IBV_EXP_FLOW_ATTR_MC_DEFAULT] = IBV_FLOW_ATTR_MC_DEFAULT,
	[IBV_EXP_FLOW_ATTR_SNIFFER] = IBV_FLOW_ATTR_SNIFFER,
};

static const struct spec_form *form_of(uint32_t type)
{
	for (const struct spec_form *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (type == form->exp_type ||
		    (form->filter_size && type == (form->exp_type | IBV_EXP_FLOW_SPEC_INNER)))
			return form;
	return NULL;
}

/* Appends the spec at *@cursor, which need not be aligned, to @rule, and steps over it. */
static int append_spec(struct ibv_context *context, const char **cursor, struct ibv_flow_attr *rule)
{
	struct ibv_flow_spec stable;
	const struct spec_form *form;
	struct ibv_exp_flow_spec spec;
	const char *value;

	memcpy(&spec, *cursor, sizeof(spec.hdr));
	if (spec.hdr.type == IBV_EXP_FLOW_SPEC_IB)
		return refuse_inexact(context, "IBV_EXP_FLOW_SPEC_IB");
	form = form_of(spec.hdr.type);
	if (!form)
		return verbs_exp_refuse(context, EINVAL, "spec %u has the unknown type %#x",
					rule->num_of_specs, spec.hdr.type);
	if (spec.hdr.size < form->exp_size)
		return verbs_exp_refuse(context, EINVAL,
					"spec %u has size %u, and its type needs %u",
					rule->num_of_specs, spec.hdr.size, form->exp_size);
	memcpy(&spec, *cursor, form->exp_size);
	*cursor += spec.hdr.size;

	memset(&stable, 0, sizeof(stable));
	stable.hdr.type = form->stable_type |
			  (spec.hdr.type & IBV_EXP_FLOW_SPEC_INNER ? IBV_FLOW_SPEC_INNER : 0);
	stable.hdr.size = form->stable_size;
	value = (const char *)&spec + form->value_at;
	memcpy((char *)&stable + form->stable_value_at, value, form->filter_size);
	memcpy((char *)&stable + form->stable_mask_at, value + form->filter_size,
	       form->filter_size);
	if (spec.hdr.type == IBV_EXP_FLOW_SPEC_ACTION_TAG)
		stable.flow_tag.tag_id = spec.flow_tag.tag_id;

	memcpy((char *)rule + rule->size, &stable, form->stable_size);
	rule->size += form->stable_size;
	rule->num_of_specs++;
	return 0;
}

/* The stable rule, to be freed; or NULL. */
static struct ibv_flow_attr *translate_rule(struct ibv_context *context,
					    const struct ibv_exp_flow_attr *attr)
{
	const char *cursor = (const char *)(attr + 1);
	struct ibv_flow_attr *rule;

	if (attr->flags & IBV_EXP_FLOW_ATTR_FLAGS_ALLOW_LOOP_BACK)
		FAIL_OBJECT(refuse_inexact(context, "IBV_EXP_FLOW_ATTR_FLAGS_ALLOW_LOOP_BACK"));
	if (check_bits(context, "flags", attr->flags, 0) ||
	    require(context, attr->type < ARRAY_SIZE(rule_types), "the rule's type is unknown"))
		return NULL;
	rule = allocate(sizeof(*rule) + attr->num_of_specs * sizeof(struct ibv_flow_spec),
			"a rule");
	if (!rule)
		return NULL;
	*rule = (struct ibv_flow_attr){ .type = rule_types[attr->type],
					.size = sizeof(*rule),
					.priority = attr->priority,
					.port = attr->port };
	while (rule->num_of_specs < attr->num_of_specs) {
		if (append_spec(context, &cursor, rule)) {
			free(rule);
			return NULL;
		}
	}
	return rule;
}

struct ibv_exp_flow *fallback_create_flow(struct ibv_qp *qp, struct ibv_exp_flow_attr *attr)
{
	struct ibv_flow_attr *rule = translate_rule(qp->context, attr);
	struct wrapper *wrapper = rule ? wrapper_create(WRAPS_FLOW) : NULL;
	struct ibv_flow *flow = wrapper ? ibv_create_flow(qp, rule) : NULL;

	free(rule);
	if (!wrapper || !wrapper_settle(qp->context, wrapper, flow, "ibv_create_flow"))
		return NULL;
	wrapper->flow.handle = flow->handle;
	return &wrapper->flow;
}

int fallback_destroy_flow(struct ibv_exp_flow *flow)
{
	return DESTROY_WRAPPED(ibv_destroy_flow, flow);
}
