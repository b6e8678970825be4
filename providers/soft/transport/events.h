/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Asynchronous and completion events. They queue in the process, and an eventfd counts them, so
 * the descriptor polls, blocks and is interrupted as the kernel's would be.
 */
#ifndef SOFT_TRANSPORT_EVENTS_H
#define SOFT_TRANSPORT_EVENTS_H

#include "transport/context.h"

/* An object that asynchronous events can name. */
struct soft_event_source {
	struct ibv_async_event event; /* with its element filled in */
	uint32_t delivered;
};

struct soft_comp_channel {
	struct ibv_comp_channel ibv;
	struct soft_list pending;
};

/* A CQ's events on its channel. */
struct soft_cq_events {
	struct soft_list member;
	uint32_t pending, delivered;
};

int soft_event_fd_create(void);

void soft_event_raise(struct soft_context *context, struct soft_event_source *source,
		      enum ibv_event_type type);
/* Withdraws the undelivered events of @source, or with NULL of every source. */
void soft_events_discard(struct soft_context *context, const struct soft_event_source *source);

void soft_cq_event_raise(struct soft_context *context, struct soft_comp_channel *channel,
			 struct soft_cq_events *events);
void soft_cq_events_discard(struct soft_context *context, struct soft_comp_channel *channel,
			    struct soft_cq_events *events);

/* These block, and so are called without the lock. They return 0 or an errno value. */
int soft_event_next(struct soft_context *context, struct ibv_async_event *event);
int soft_cq_event_next(struct soft_context *context, struct soft_comp_channel *channel,
		       struct soft_cq_events **events);

/* Waits, without the lock, until the application has acknowledged @delivered events. */
void soft_events_await(struct soft_context *context, pthread_mutex_t *mutex, pthread_cond_t *cond,
		       const uint32_t *completed, uint32_t delivered);

#endif
