/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The table of endpoints, what peers see of them, and their half-received messages. */
#include "transport/endpoint.h"

#include <stdlib.h>

#include "transport/faults/faults.h"
#include "transport/timer.h"

void soft_endpoint_init(struct soft_context *context, struct soft_endpoint *endpoint,
			enum soft_transport transport)
{
	endpoint->context = context;
	endpoint->view.transport = transport;
	soft_list_init(&endpoint->deliveries);
}

static struct soft_shared_endpoint *shared_of(const struct soft_endpoint *endpoint)
{
	return &endpoint->context->node.segment->endpoints[soft_number_index(endpoint->number)];
}

void soft_endpoint_insert(struct soft_endpoint *endpoint)
{
	struct soft_context *context = endpoint->context;
	uint32_t index;

	/* Numbers come round as late as they can, so that stale traffic finds nobody. */
	do
		index = context->next_index++ % SOFT_NODE_INDEXES;
	while (context->endpoints[index]);
	context->endpoints[index] = endpoint;
	context->index_end = soft_max(context->index_end, index + 1);
	endpoint->number = soft_number(context->node.number, index);
	endpoint->psn = &shared_of(endpoint)->psn;
}

void soft_endpoint_remove(struct soft_endpoint *endpoint)
{
	struct soft_context *context = endpoint->context;

	if (endpoint->removed)
		return;
	endpoint->removed = true;
	soft_endpoint_withdraw(endpoint);
	soft_deliveries_abandon(endpoint);
	if (endpoint->cq)
		soft_cq_purge(endpoint->cq, endpoint);
	soft_events_discard(context, &endpoint->source);
	if (endpoint->psn)
		context->endpoints[soft_number_index(endpoint->number)] = NULL;
	free(endpoint->reason);
	endpoint->reason = NULL;
}

void soft_endpoint_publish(struct soft_endpoint *endpoint)
{
	struct soft_shared_endpoint *shared = shared_of(endpoint);

	if (endpoint->published || !endpoint->accepting || !endpoint->established ||
	    !endpoint->access || soft_port_is_down(endpoint->context, endpoint->port))
		return;
	shared->view = endpoint->view;
	store_release(&shared->access, endpoint->access);
	endpoint->published = true;
}

void soft_endpoint_withdraw(struct soft_endpoint *endpoint)
{
	soft_flows_forget(endpoint->context);
	if (!endpoint->published)
		return;
	endpoint->published = false;
	store_relaxed(&shared_of(endpoint)->access, 0);
	soft_node_revoke(&endpoint->context->node);
}

void soft_endpoint_keep_reason(struct soft_endpoint *endpoint)
{
	struct soft_context *context = endpoint->context;

	free(endpoint->reason);
	endpoint->reason = strdup(context->reason);
	verbs_exp_log(context->ibv, VERBS_EXP_LOG_ERROR, "queue %#x: %s", endpoint->number,
		      context->reason);
}

void soft_endpoint_doom(struct soft_endpoint *endpoint)
{
	endpoint->doomed = true;
	soft_timer_start(endpoint->context, &endpoint->context->doom_timer, 0);
}

void soft_endpoint_fail_receive(struct soft_endpoint *endpoint, uint64_t wr_id,
				enum ibv_wc_status status)
{
	struct soft_cqe *cqe = soft_cq_reserve(endpoint->cq, endpoint);

	if (!cqe) {
		endpoint->rq->freed++;
		return;
	}
	*cqe = (struct soft_cqe){
		.wc = { .wr_id = wr_id,
			.status = status,
			.opcode = IBV_WC_RECV,
			.qp_num = endpoint->number },
		.freed = &endpoint->rq->freed,
		.slots = 1,
		.endpoint = endpoint,
	};
	soft_cq_commit(endpoint->cq, cqe, false);
}

void soft_endpoint_flush_receives(struct soft_endpoint *endpoint, struct soft_rq *rq)
{
	while (rq->taken != rq->posted)
		soft_endpoint_fail_receive(endpoint, soft_rq_wqe(rq, rq->taken++)->wr_id,
					   IBV_WC_WR_FLUSH_ERR);
	rq->enabled = rq->posted;
}

struct soft_delivery *soft_delivery_open(struct soft_endpoint *endpoint,
					 struct soft_delivery **owner)
{
	struct soft_context *context = endpoint->context;
	const struct soft_rwqe *rwqe = soft_rq_peek(endpoint->rq);
	struct soft_delivery *delivery;

	if (soft_list_empty(&context->spare_deliveries)) {
		delivery = malloc(sizeof(*delivery));
		if (!delivery)
			return NULL;
		soft_list_init(&delivery->member);
	} else {
		delivery =
			soft_list_first(&context->spare_deliveries, struct soft_delivery, member);
	}
	soft_list_move(&endpoint->deliveries, &delivery->member);
	delivery->owner = owner;
	delivery->endpoint = endpoint;
	delivery->filled = 0;
	memcpy(delivery->rwqe, rwqe, soft_rwqe_size(rwqe->num_sge));
	soft_rq_take(context, endpoint->rq);
	*owner = delivery;
	return delivery;
}

void soft_delivery_close(struct soft_delivery *delivery)
{
	*delivery->owner = NULL;
	soft_list_move(&delivery->endpoint->context->spare_deliveries, &delivery->member);
}

void soft_delivery_abandon(struct soft_delivery *delivery)
{
	const struct soft_rwqe *rwqe = soft_delivery_rwqe(delivery);
	struct soft_rq *rq = delivery->endpoint->rq;

	/* There is room, since the request has not given up its slot. */
	memcpy(soft_rq_wqe(rq, --rq->taken), rwqe, soft_rwqe_size(rwqe->num_sge));
	soft_delivery_close(delivery);
}

void soft_deliveries_abandon(struct soft_endpoint *endpoint)
{
	soft_list_for_each(delivery, &endpoint->deliveries, struct soft_delivery, member)
		soft_delivery_abandon(delivery);
}

void soft_deliveries_free(struct soft_context *context)
{
	soft_list_for_each(delivery, &context->spare_deliveries, struct soft_delivery, member)
		free(delivery);
}
