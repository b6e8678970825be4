/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The engine: a thread that makes progress whenever the application does not.
 *
 * It runs while there is work, spins for a moment after it, and then sleeps until a doorbell. While
 * the application polls, it stays out of the way, and only checks on a timer that this goes on.
 */
#ifndef SOFT_TRANSPORT_ENGINE_H
#define SOFT_TRANSPORT_ENGINE_H

#include "transport/context.h"

void soft_engine_init(struct soft_engine *engine);
/* Also claims the node. */
int soft_engine_start(struct soft_context *context);
/* Runs without the lock. */
void soft_engine_stop(struct soft_context *context);

void soft_engine_wake(struct soft_context *context);

/* Call when there is new work that no doorbell announces. */
SOFT_INLINE void soft_engine_alert(struct soft_context *context)
{
	if (unlikely(context->engine.dozing))
		soft_engine_wake(context);
}

/* The application has armed a CQ, so its recent polling is no reason to expect more. */
void soft_engine_expect_sleep(struct soft_context *context);

SOFT_INLINE void soft_engine_count_poll(struct soft_engine *engine)
{
	store_relaxed(&engine->polls, load_relaxed(&engine->polls) + 1);
}

#endif
