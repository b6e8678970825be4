/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Acting as an XRC target that lives in the registry. */
#include "transport/xrc.h"

#include "transport/requester.h"

struct soft_xrc_target *soft_xrc_find(struct soft_registry *registry, uint64_t number)
{
	uint64_t index = number - soft_number(SOFT_REGISTRY_NODE, 0);

	if (index >= SOFT_MAX_XRC_TARGETS ||
	    !soft_record_holder(registry, &registry->xrc_targets[index].record, 1))
		return NULL;
	return &registry->xrc_targets[index];
}

void soft_xrc_address(struct soft_qp *qp, uint32_t srq_number)
{
	struct soft_node *node = &qp->endpoint.context->node;

	soft_requester_address(qp, soft_aim_along(&qp->route, srq_number, qp->attr.dest_qp_num));
	/* The target must refuse a number that names nothing, and any context can do so for it. */
	if (qp->route.dlid != SOFT_LID_NOWHERE &&
	    !soft_node_is_alive(&node->registry->nodes[qp->peer_node])) {
		qp->peer_node = node->number;
		qp->envelope.target = UINT16_MAX;
	}
}

void soft_xrc_assume(struct soft_endpoint *endpoint, struct soft_xrc_target *target)
{
	const struct ibv_qp_attr *attr = &target->attr;
	enum ibv_qp_state state = __atomic_load_n(&attr->qp_state, __ATOMIC_ACQUIRE);

	endpoint->accepting = state >= IBV_QPS_RTR && state < IBV_QPS_ERR;
	endpoint->established = state != IBV_QPS_RTR || (target->events & 1U << IBV_EVENT_COMM_EST);
	endpoint->access =
		attr->qp_access_flags &
		(attr->max_dest_rd_atomic ? SOFT_ACCESS_REMOTE : IBV_ACCESS_REMOTE_WRITE);
	endpoint->min_rnr_timer = attr->min_rnr_timer;
	endpoint->port = attr->port_num;
	endpoint->psn = &target->psn;
	endpoint->view.peer_qpn = attr->dest_qp_num;
	endpoint->view.lid = target->lid;
	endpoint->view.peer_lid = target->peer_lid;
	endpoint->view.mtu = attr->path_mtu;
}

void soft_xrc_announce(struct soft_context *context, struct soft_xrc_target *target)
{
	struct soft_registry *registry = context->node.registry;

	for (uint32_t node = 0; (node = soft_record_holder(registry, &target->record, node + 1));) {
		atomic_store(&registry->nodes[node].xrc_changed, true);
		soft_node_ring(&registry->nodes[node], SOFT_ENGINE_WATCHING);
	}
}

void soft_xrc_raise(struct soft_context *context, struct soft_xrc_target *target,
		    enum ibv_event_type type)
{
	atomic_fetch_or(&target->events, 1U << type);
	soft_xrc_announce(context, target);
}

void soft_xrc_deliver_events(struct soft_context *context)
{
	soft_list_for_each(handle, &context->xrc_handles, struct soft_xrc_handle, member) {
		uint32_t events = handle->target->events;

		for (uint32_t fresh = events & ~handle->events_seen; fresh; fresh &= fresh - 1)
			soft_event_raise(context, handle->source, __builtin_ctz(fresh));
		handle->events_seen = events;
	}
}
