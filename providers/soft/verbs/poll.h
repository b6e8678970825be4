/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The steps that all ways of polling share. A poll that finds nothing does the device's work. */
#ifndef SOFT_VERBS_POLL_H
#define SOFT_VERBS_POLL_H

#include "transport/engine.h"
#include "transport/progress.h"
#include "verbs/objects.h"

/* Empty polls between two looks at the clock. */
#define SOFT_IDLE_POLLS 32
/* And before the first: more than a round trip takes, so that a look delays no answer. */
#define SOFT_FIRST_IDLE_POLLS 256

struct soft_poll {
	struct soft_cq *cq;
	soft_hold hold;
	bool yields;
};

bool soft_poll_contend(struct soft_cq *cq);
/* Returns whether to let other threads have the CPU. */
bool soft_poll_idle(struct soft_context *context);
void soft_poll_yield(void);

/* Takes the lock. Returns false if the CQ is empty and another thread is doing the work. */
SOFT_INLINE bool soft_poll_begin(struct soft_poll *poll, struct soft_cq *cq)
{
	struct soft_context *context = cq->context;

	*poll = (struct soft_poll){ cq, soft_lock_biased(&context->lock), false };
	if (unlikely(!poll->hold) && !soft_poll_contend(cq))
		return false;
	if (soft_cq_peek(cq))
		return true;
	soft_engine_count_poll(&context->engine);
	if (soft_progress(context))
		context->idle_polls = 0;
	else if (unlikely(++context->idle_polls >= SOFT_FIRST_IDLE_POLLS))
		poll->yields = soft_poll_idle(context);
	return true;
}

SOFT_INLINE void soft_poll_end(struct soft_poll *poll)
{
	soft_unlock(&poll->cq->context->lock, poll->hold);
	if (unlikely(poll->yields))
		soft_poll_yield();
}

/* Delivers a message that was received inline, and passes on the reason for an error. */
void soft_poll_finish_entry(struct soft_cqe *cqe);

/* Call for each entry that has been taken, before reading it. */
SOFT_INLINE void soft_poll_accept(struct soft_cqe *cqe)
{
	soft_cqe_free_slots(cqe);
	if (unlikely(cqe->wc.status != IBV_WC_SUCCESS || cqe->inlined))
		soft_poll_finish_entry(cqe);
}

/* The next entry, which stays valid until the lock is released, or NULL. */
SOFT_INLINE const struct soft_cqe *soft_poll_next(struct soft_cq *cq)
{
	struct soft_cqe *cqe;

	if (!soft_cq_take(cq, 1, &cqe))
		return NULL;
	soft_poll_accept(cqe);
	return cqe;
}

uint64_t soft_wallclock(uint64_t timestamp);

static inline uint64_t soft_exp_timestamp(const struct soft_verbs_cq *cq,
					  const struct soft_cqe *cqe)
{
	return cq->wallclock ? soft_wallclock(cqe->timestamp) : cqe->timestamp;
}

#endif
