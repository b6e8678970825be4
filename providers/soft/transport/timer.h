/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's timers. They fire in whichever thread is making progress. */
#ifndef SOFT_TRANSPORT_TIMER_H
#define SOFT_TRANSPORT_TIMER_H

#include "transport/context.h"

void soft_timer_init(struct soft_timer *timer, void (*fire)(struct soft_timer *timer));
void soft_timer_start(struct soft_context *context, struct soft_timer *timer, uint64_t delay);

static inline void soft_timer_stop(struct soft_timer *timer)
{
	soft_list_remove(&timer->member);
}

/* Fires those that are due, and returns whether there were any. */
bool soft_timers_run(struct soft_context *context, uint64_t now);

#endif
