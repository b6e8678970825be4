/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ABI 1.0: asynchronous events, channels and completion events. */
#include "compat/abi_1_0.h"
#include "compat/abi_1_0_objects.h"
#include "compat/event_subject.h"

static struct channel_1_0 *channels; /* under the library lock */

VERB_1_0(int, get_async_event, struct context_1_0 *context, struct ibv_async_event *event)
{
	if (ibv_get_async_event(context->real, event))
		return -1;
	switch (event_subject(event->event_type)) {
	case EVENT_OF_CQ:
		event->element.cq = event->element.cq->cq_context;
		break;
	case EVENT_OF_QP:
		event->element.qp = event->element.qp->qp_context;
		break;
	case EVENT_OF_SRQ:
		event->element.srq = event->element.srq->srq_context;
		break;
	default:
		break;
	}
	return 0;
}

VERB_1_0(void, ack_async_event, struct ibv_async_event *event)
{
	struct ibv_async_event real = *event;

	switch (event_subject(event->event_type)) {
	case EVENT_OF_CQ:
		real.element.cq = ((struct cq_1_0 *)event->element.cq)->real;
		break;
	case EVENT_OF_QP:
		real.element.qp = ((struct qp_1_0 *)event->element.qp)->real;
		break;
	case EVENT_OF_SRQ:
		real.element.srq = ((struct srq_1_0 *)event->element.srq)->real;
		break;
	default:
		break;
	}
	ibv_ack_async_event(&real);
}

bool is_channel_1_0(const void *channel)
{
	bool found;

	library_lock();
	found = *LINK_TO(&channels, channel);
	library_unlock();
	return found;
}

void *channel_1_0_create(void *context)
{
	struct channel_1_0 *channel = NEW_1_0(channel_1_0);
	struct ibv_comp_channel *real =
		channel ? ibv_create_comp_channel(((struct context_1_0 *)context)->real) : NULL;

	if (!real)
		return discard_1_0(channel);
	channel->later.fd = real->fd;
	channel->fd = real->fd;
	channel->real = real;
	LINK_FIRST(&channels, channel);
	return channel;
}

int channel_1_0_destroy(void *channel)
{
	struct channel_1_0 *old = channel;
	int error = ibv_destroy_comp_channel(old->real);

	if (!error)
		UNLINK(&channels, old);
	return destroyed_1_0(old, error);
}

VERB_1_0(int, get_cq_event, struct channel_1_0 *channel, struct cq_1_0 **cq, void **cq_context)
{
	struct ibv_cq *real;
	void *old;

	if (ibv_get_cq_event(channel->real, &real, &old))
		return -1;
	*cq = old;
	*cq_context = (*cq)->cq_context;
	return 0;
}

VERB_1_0(void, ack_cq_events, struct cq_1_0 *cq, unsigned int count)
{
	ibv_ack_cq_events(cq->real, count);
}
