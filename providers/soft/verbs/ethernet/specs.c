/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Turning the specs of a flow rule into one value and one mask. */
#include <endian.h>

#include "verbs/ethernet/objects.h"

enum level {
	LINK,
	NETWORK,
	TRANSPORT,
	TAG,
	DROP,
};

static const struct form {
	enum ibv_flow_spec_type type;
	uint16_t size;
	enum level level;
	uint8_t layer;
} forms[] = {
	{ IBV_FLOW_SPEC_ETH, sizeof(struct ibv_flow_spec_eth), LINK, 0 },
	{ IBV_FLOW_SPEC_IPV4, sizeof(struct ibv_flow_spec_ipv4), NETWORK, SOFT_HAS_IPV4 },
	{ IBV_FLOW_SPEC_IPV4_EXT, sizeof(struct ibv_flow_spec_ipv4_ext), NETWORK, SOFT_HAS_IPV4 },
	{ IBV_FLOW_SPEC_IPV6, sizeof(struct ibv_flow_spec_ipv6), NETWORK, SOFT_HAS_IPV6 },
	{ IBV_FLOW_SPEC_TCP, sizeof(struct ibv_flow_spec_tcp_udp), TRANSPORT, SOFT_HAS_TCP },
	{ IBV_FLOW_SPEC_UDP, sizeof(struct ibv_flow_spec_tcp_udp), TRANSPORT, SOFT_HAS_UDP },
	{ IBV_FLOW_SPEC_ACTION_TAG, sizeof(struct ibv_flow_spec_action_tag), TAG, 0 },
	{ IBV_FLOW_SPEC_ACTION_DROP, sizeof(struct ibv_flow_spec_action_drop), DROP, 0 },
};

static void read_filters(const struct ibv_flow_spec *spec, union soft_fields *value,
			 union soft_fields *mask)
{
#define TAKE(kind, member, field)                                                                  \
	memcpy(&value->field, &spec->kind.val.member, sizeof(spec->kind.val.member));              \
	memcpy(&mask->field, &spec->kind.mask.member, sizeof(spec->kind.mask.member))

	switch (spec->hdr.type) {
	case IBV_FLOW_SPEC_ETH:
		TAKE(eth, dst_mac, dst_mac);
		TAKE(eth, src_mac, src_mac);
		TAKE(eth, ether_type, ether_type);
		TAKE(eth, vlan_tag, vlan);
		break;
	case IBV_FLOW_SPEC_IPV4:
		TAKE(ipv4, src_ip, src_ip);
		TAKE(ipv4, dst_ip, dst_ip);
		break;
	case IBV_FLOW_SPEC_IPV4_EXT:
		TAKE(ipv4_ext, src_ip, src_ip);
		TAKE(ipv4_ext, dst_ip, dst_ip);
		TAKE(ipv4_ext, proto, protocol);
		TAKE(ipv4_ext, tos, traffic_class);
		TAKE(ipv4_ext, ttl, hop_limit);
		TAKE(ipv4_ext, flags, ip_flags);
		break;
	case IBV_FLOW_SPEC_IPV6:
		TAKE(ipv6, src_ip, src_ip);
		TAKE(ipv6, dst_ip, dst_ip);
		TAKE(ipv6, flow_label, flow_label);
		TAKE(ipv6, next_hdr, protocol);
		TAKE(ipv6, traffic_class, traffic_class);
		TAKE(ipv6, hop_limit, hop_limit);
		break;
	default:
		TAKE(tcp_udp, src_port, src_port);
		TAKE(tcp_udp, dst_port, dst_port);
	}
}

static const struct form *form_of(enum ibv_flow_spec_type type)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (forms[i].type == type)
			return &forms[i];
	return NULL;
}

/* Programs pack specs, so none need be aligned. */
static int read_specs(struct ibv_context *ibv, const struct ibv_flow_attr *attr,
		      struct soft_rule *rule, union soft_fields *mask)
{
	const uint8_t *cursor = (const uint8_t *)(attr + 1);
	uint32_t levels = 0;

	for (unsigned int i = 0; i < attr->num_of_specs; i++) {
		struct ibv_flow_spec spec;
		const struct form *form;

		memcpy(&spec, cursor, sizeof(spec.hdr));
		form = form_of(spec.hdr.type);
		if (!form)
			return verbs_exp_refuse(ibv, EOPNOTSUPP,
						"spec %u has type %#x, which the device lacks", i,
						spec.hdr.type);
		if (soft_require(ibv, spec.hdr.size >= form->size,
				 "spec %u has size %u, and its type needs %u", i, spec.hdr.size,
				 form->size) ||
		    soft_require(ibv, !(levels & 1U << form->level),
				 "spec %u is the rule's second for one layer or action", i) ||
		    soft_require(ibv, form->level >= TAG || attr->type == IBV_FLOW_ATTR_NORMAL,
				 "only a normal rule can filter"))
			return EINVAL;
		memcpy(&spec, cursor, form->size);
		cursor += spec.hdr.size;
		levels |= 1U << form->level;
		mask->layers |= form->layer;
		if (form->level == TAG)
			rule->flow_tag = spec.flow_tag.tag_id;
		else if (form->level == DROP)
			rule->drops = true;
		else
			read_filters(&spec, &rule->value, mask);
	}
	mask->layers |= mask->vlan ? SOFT_HAS_VLAN : 0;
	rule->value.layers = mask->layers;
	return 0;
}

int soft_rule_read(struct ibv_context *ibv, const struct ibv_flow_attr *attr,
		   struct soft_rule *rule, union soft_fields *mask)
{
	const int32_t ranks[] = { [IBV_FLOW_ATTR_NORMAL] = attr->priority,
				  [IBV_FLOW_ATTR_ALL_DEFAULT] = SOFT_RANK_DEFAULT,
				  [IBV_FLOW_ATTR_MC_DEFAULT] = SOFT_RANK_MULTICAST_DEFAULT,
				  [IBV_FLOW_ATTR_SNIFFER] = SOFT_RANK_SNIFFER };

	if (soft_require(ibv, !attr->comp_mask, "comp_mask must be 0") ||
	    soft_require(ibv, attr->type < ARRAY_SIZE(ranks), "the rule's type is unknown") ||
	    soft_check_port(ibv, attr->port))
		return EINVAL;
	if (attr->flags & ~IBV_FLOW_ATTR_FLAGS_DONT_TRAP)
		return verbs_exp_refuse(ibv, EOPNOTSUPP,
					"the device has no rule flag but DONT_TRAP");
	*rule = (struct soft_rule){
		.rank = ranks[attr->type],
		.port = attr->port,
		.passes_on = attr->flags || attr->type == IBV_FLOW_ATTR_SNIFFER,
	};
	*mask = (union soft_fields){ 0 };
	if (attr->type == IBV_FLOW_ATTR_MC_DEFAULT)
		rule->value.dst_mac[0] = mask->dst_mac[0] = 1;
	return read_specs(ibv, attr, rule, mask)
		       ?: soft_require(ibv, !(rule->drops && rule->passes_on),
				       "a sniffer or a DONT_TRAP rule cannot drop");
}
