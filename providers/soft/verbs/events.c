/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion channels, and getting events. */
#include <unistd.h>

#include "verbs/objects.h"
#include "verbs/ops.h"

static void release_channel(struct soft_verbs_context *context, void *object)
{
	struct soft_channel_object *channel = object;

	(void)context;
	if (channel->channel.ibv.fd >= 0)
		close(channel->channel.ibv.fd);
}

static struct ibv_comp_channel *create_comp_channel(struct ibv_context *ibv)
{
	SOFT_LOCKED(to_transport(ibv));
	struct soft_channel_object *object =
		soft_object_create(ibv, SOFT_OTHER, sizeof(*object), release_channel);

	if (!object)
		return NULL;
	soft_list_init(&object->channel.pending);
	object->channel.ibv.fd = soft_event_fd_create();
	if (object->channel.ibv.fd >= 0)
		return &object->channel.ibv;
	verbs_exp_refuse(ibv, errno, "cannot create the channel's descriptor: %m");
	return soft_object_destroy(ibv, &object->object);
}

static int destroy_comp_channel(struct ibv_comp_channel *channel)
{
	return soft_object_destroy_unused(channel->context, &to_channel(channel)->object,
					  "channel");
}

static int get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq)
{
	struct soft_cq_events *events = NULL;
	int error = soft_cq_event_next(to_transport(channel->context),
				       &to_channel(channel)->channel, &events);

	if (!error)
		*cq = &container_of(events, struct soft_verbs_cq, cq.events)->ibv;
	return error;
}

static int get_async_event(struct ibv_context *ibv, struct ibv_async_event *event)
{
	return soft_event_next(to_transport(ibv), event);
}

void soft_set_events_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .create_comp_channel = create_comp_channel,
		     .destroy_comp_channel = destroy_comp_channel, .get_cq_event = get_cq_event,
		     .get_async_event = get_async_event);
}
