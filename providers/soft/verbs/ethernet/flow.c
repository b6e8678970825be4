/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Flow rules, and the multicast attachments that are made of them. */
#include "transport/progress.h"
#include "verbs/ethernet/objects.h"
#include "verbs/ops.h"

struct soft_verbs_flow {
	struct soft_object object;
	struct ibv_flow ibv;
	struct soft_verbs_qp *qp; /* NULL until the rule is in force */
	struct soft_rule rule;
	uint32_t bucket;
	struct soft_list member; /* of its wire's groups, if it is an attachment */
};

static const uint8_t whole_mac[ETH_ALEN] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };

static void release_flow(struct soft_verbs_context *context, void *object)
{
	struct soft_station *station = context->transport.station;
	struct soft_node *node = &context->transport.node;
	struct soft_verbs_flow *flow = object;

	if (!flow->qp)
		return;
	soft_rules_remove(&station->rules, &flow->rule);
	if (!--station->listening[flow->bucket])
		soft_record_release(&node->registry->listeners[flow->bucket], node->number);
	soft_list_remove(&flow->member);
	flow->qp->object.users--;
}

static struct soft_verbs_flow *add_flow(struct soft_verbs_qp *qp, const struct soft_rule *rule,
					const union soft_fields *mask)
{
	struct ibv_context *ibv = qp->ibv.context;
	struct soft_station *station = soft_station_get(ibv);
	struct soft_node *node = &to_transport(ibv)->node;
	struct soft_verbs_flow *flow =
		station ? soft_object_create(ibv, SOFT_FLOW, sizeof(*flow), release_flow) : NULL;

	if (!flow)
		return NULL;
	soft_progress_settle(to_transport(ibv));
	flow->rule = *rule;
	flow->rule.wire = qp->qp.wire;
	if (!soft_rules_add(&station->rules, &flow->rule, mask)) {
		verbs_exp_refuse(ibv, ENOMEM, "no memory for the table of rules");
		return soft_object_destroy(ibv, &flow->object);
	}
	flow->bucket = memcmp(mask->dst_mac, whole_mac, ETH_ALEN) == 0
			       ? soft_mac_bucket(rule->value.dst_mac)
			       : SOFT_ANY_MAC;
	if (!station->listening[flow->bucket]++)
		soft_record_hold(&node->registry->listeners[flow->bucket], node->number);
	soft_list_init(&flow->member);
	flow->qp = qp;
	flow->ibv.handle = ++to_verbs_context(ibv)->next_handle;
	qp->object.users++;
	return flow;
}

static void remove_flow(struct soft_verbs_flow *flow)
{
	struct ibv_context *ibv = flow->qp->ibv.context;

	soft_progress_settle(to_transport(ibv));
	soft_object_destroy(ibv, &flow->object);
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	SOFT_LOCKED(to_transport(qp->context));
	union soft_fields mask;
	struct soft_rule rule;
	struct soft_verbs_flow *flow;

	if (!to_qp(qp)->qp.wire) {
		verbs_exp_refuse(qp->context, qp->qp_type == IBV_QPT_UD ? EOPNOTSUPP : EINVAL,
				 "the device steers only to raw packet QPs");
		return NULL;
	}
	if (soft_rule_read(qp->context, attr, &rule, &mask))
		return NULL;
	flow = add_flow(to_qp(qp), &rule, &mask);
	return flow ? &flow->ibv : NULL;
}

static int destroy_flow(struct ibv_flow *flow)
{
	SOFT_LOCKED(to_transport(flow->context));

	remove_flow(container_of(flow, struct soft_verbs_flow, ibv));
	return 0;
}

static struct soft_verbs_flow *find_group(struct soft_wire *wire, const uint8_t *mac)
{
	soft_list_for_each(flow, &wire->groups, struct soft_verbs_flow, member)
		if (!memcmp(flow->rule.value.dst_mac, mac, ETH_ALEN))
			return flow;
	return NULL;
}

int soft_wire_join(struct soft_verbs_qp *qp, const uint8_t *mac)
{
	struct soft_rule rule = { .port = qp->qp.attr.port_num ?: 1 };
	union soft_fields mask = { 0 };
	struct soft_verbs_flow *flow;

	if (soft_require(qp->ibv.context, mac[0] & 1,
			 "the GID's last six bytes must be a multicast MAC address"))
		return EINVAL;
	if (find_group(qp->qp.wire, mac))
		return 0;
	memcpy(rule.value.dst_mac, mac, ETH_ALEN);
	memcpy(mask.dst_mac, whole_mac, ETH_ALEN);
	flow = add_flow(qp, &rule, &mask);
	if (!flow)
		return ENOMEM;
	soft_list_append(&qp->qp.wire->groups, &flow->member);
	return 0;
}

int soft_wire_leave(struct soft_verbs_qp *qp, const uint8_t *mac)
{
	struct soft_verbs_flow *flow = find_group(qp->qp.wire, mac);

	if (soft_require(qp->ibv.context, flow, "the QP is not attached to that group"))
		return EINVAL;
	remove_flow(flow);
	return 0;
}

void soft_set_flow_ops(struct ibv_context *context)
{
	if (soft_has_ethernet(context))
		SOFT_SET_OPS(context, .create_flow = create_flow, .destroy_flow = destroy_flow);
}
