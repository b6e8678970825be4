/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Timers. Few run at once, and they tend to expire together, so a list will do. */
#include "transport/timer.h"

#include "transport/engine.h"

void soft_timer_init(struct soft_timer *timer, void (*fire)(struct soft_timer *timer))
{
	soft_list_init(&timer->member);
	timer->fire = fire;
}

void soft_timer_start(struct soft_context *context, struct soft_timer *timer, uint64_t delay)
{
	timer->deadline = soft_now() + delay;
	soft_list_move(&context->timers, &timer->member);
	if (timer->deadline < context->next_timer) {
		context->next_timer = timer->deadline;
		soft_engine_alert(context);
	}
}

bool soft_timers_run(struct soft_context *context, uint64_t now)
{
	struct soft_list due;
	bool fired = false;

	if (now < context->next_timer)
		return false;
	soft_list_init(&due);
	context->next_timer = SOFT_NEVER;
	soft_list_for_each(timer, &context->timers, struct soft_timer, member) {
		if (timer->deadline <= now)
			soft_list_move(&due, &timer->member);
		else
			context->next_timer = soft_min(context->next_timer, timer->deadline);
	}
	/* One timer may stop or start others. */
	for (; !soft_list_empty(&due); fired = true) {
		struct soft_timer *timer = soft_list_first(&due, struct soft_timer, member);

		soft_timer_stop(timer);
		timer->fire(timer);
	}
	return fired;
}
