/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the verbs that query or configure a context. */
#include "exp/entry/entry.h"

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
