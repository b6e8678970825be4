/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion channels and asynchronous events. */
#include "compat/abi_1_0.h"
#include "src/core/cq.h"
#include "src/front/front.h"

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	if (is_context_1_0(context))
		return channel_1_0_create(context);
	if (fault_due(context, "create_comp_channel"))
		return NULL;
	return (own_ops(context) ? channel_create : STOCK(ibv_create_comp_channel, "1.0"))(context);
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	if (is_channel_1_0(channel))
		return channel_1_0_destroy(channel);
	if (fault_due(channel->context, "destroy_comp_channel"))
		return errno;
	if (own_ops(channel->context))
		return channel_destroy(channel);
	return STOCK(ibv_destroy_comp_channel, "1.0")(channel);
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	const struct verbs_stable_ops *ops = own_ops(channel->context);

	if (fault_due(channel->context, "get_cq_event"))
		return -1;
	if (!ops)
		return STOCK(ibv_get_cq_event, "1.1")(channel, cq, cq_context);
	if (minus_one_if(ops->get_cq_event(channel, cq)))
		return -1;
	*cq_context = (*cq)->cq_context;
	return 0;
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	STOCK(ibv_ack_cq_events, "1.1")(cq, count);
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	const struct verbs_stable_ops *ops = own_ops(context);

	if (fault_due(context, "get_async_event"))
		return -1;
	if (!ops)
		return STOCK(ibv_get_async_event, "1.1")(context, event);
	return minus_one_if(ops->get_async_event(context, event));
}

/* NULL for the events that stock knows. */
static const char *dct_event_name(enum ibv_event_type type)
{
	switch (type) {
	case IBV_EXP_EVENT_DCT_KEY_VIOLATION:
		return "DCT key violation";
	case IBV_EXP_EVENT_DCT_ACCESS_ERR:
		return "DCT access error";
	case IBV_EXP_EVENT_DCT_REQ_ERR:
		return "DCT invalid request error";
	default:
		return NULL;
	}
}

EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
	struct ibv_exp_dct *dct;

	if (!dct_event_name(event->event_type)) {
		STOCK(ibv_ack_async_event, "1.1")(event);
		return;
	}
	dct = event->element.dct;
	pthread_mutex_lock(&dct->mutex);
	dct->events_completed++;
	pthread_cond_broadcast(&dct->cond);
	pthread_mutex_unlock(&dct->mutex);
}

EXPORT const char *ibv_event_type_str(enum ibv_event_type type)
{
	return dct_event_name(type) ?: STOCK(ibv_event_type_str, "1.1")(type);
}
