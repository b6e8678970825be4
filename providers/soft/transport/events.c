/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Queueing and delivering events. */
#include "transport/events.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

struct queued_event {
	struct soft_list member;
	struct soft_event_source *source;
	enum ibv_event_type type;
};

int soft_event_fd_create(void)
{
	return eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC);
}

/* In a child of fork a channel's descriptor is still the parent's, so it is left alone. */
static void count_up(const struct soft_context *context, int fd)
{
	/* Unlike write(), this is no cancellation point. We hold the lock. */
	if (context->engine.started)
		syscall(SYS_write, fd, &(uint64_t){ 1 }, sizeof(uint64_t));
}

/* If a reader got there first, it finds the queue empty and reads again. */
static void count_down(const struct soft_context *context, int fd)
{
	SOFT_UNCANCELLABLE;
	uint64_t one;

	if (context->engine.started)
		preadv2(fd, &(struct iovec){ &one, sizeof(one) }, 1, -1, RWF_NOWAIT);
}

void soft_event_raise(struct soft_context *context, struct soft_event_source *source,
		      enum ibv_event_type type)
{
	struct queued_event *queued = malloc(sizeof(*queued));

	if (!queued) {
		verbs_exp_log(context->ibv, VERBS_EXP_LOG_ERROR,
			      "no memory to queue the event \"%s\"", ibv_event_type_str(type));
		return;
	}
	queued->source = source;
	queued->type = type;
	soft_list_append(&context->async_events, &queued->member);
	count_up(context, context->ibv->async_fd);
}

void soft_events_discard(struct soft_context *context, const struct soft_event_source *source)
{
	soft_list_for_each(queued, &context->async_events, struct queued_event, member) {
		if (source && queued->source != source)
			continue;
		soft_list_remove(&queued->member);
		free(queued);
		count_down(context, context->ibv->async_fd);
	}
}

static bool take_event(struct soft_context *context, struct ibv_async_event *event)
{
	SOFT_LOCKED(context);
	struct queued_event *queued;

	if (soft_list_empty(&context->async_events))
		return false;
	queued = soft_list_first(&context->async_events, struct queued_event, member);
	soft_list_remove(&queued->member);
	event->element = queued->source->event.element;
	event->event_type = queued->type;
	queued->source->delivered++;
	free(queued);
	return true;
}

int soft_event_next(struct soft_context *context, struct ibv_async_event *event)
{
	eventfd_t one;

	do {
		if (eventfd_read(context->ibv->async_fd, &one))
			return errno;
	} while (!take_event(context, event));
	return 0;
}

void soft_cq_event_raise(struct soft_context *context, struct soft_comp_channel *channel,
			 struct soft_cq_events *events)
{
	if (!events->pending++)
		soft_list_append(&channel->pending, &events->member);
	count_up(context, channel->ibv.fd);
}

void soft_cq_events_discard(struct soft_context *context, struct soft_comp_channel *channel,
			    struct soft_cq_events *events)
{
	soft_list_remove(&events->member);
	for (; events->pending; events->pending--)
		count_down(context, channel->ibv.fd);
}

static struct soft_cq_events *take_cq_event(struct soft_context *context,
					    struct soft_comp_channel *channel)
{
	SOFT_LOCKED(context);
	struct soft_cq_events *events;

	if (soft_list_empty(&channel->pending))
		return NULL;
	events = soft_list_first(&channel->pending, struct soft_cq_events, member);
	soft_list_remove(&events->member);
	if (--events->pending)
		soft_list_append(&channel->pending, &events->member);
	events->delivered++;
	return events;
}

int soft_cq_event_next(struct soft_context *context, struct soft_comp_channel *channel,
		       struct soft_cq_events **events)
{
	eventfd_t one;

	do {
		if (eventfd_read(channel->ibv.fd, &one))
			return errno;
		*events = take_cq_event(context, channel);
	} while (!*events);
	return 0;
}

void soft_events_await(struct soft_context *context, pthread_mutex_t *mutex, pthread_cond_t *cond,
		       const uint32_t *completed, uint32_t delivered)
{
	/* A child of fork lacks the thread that would acknowledge. */
	if (!delivered || !context->engine.started)
		return;
	pthread_mutex_lock(mutex);
	while (soft_before(*completed, delivered))
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}
