/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a completion can set off: events, moderation, waiting queues and overflow. */
#include "transport/cq.h"

#include "transport/endpoint.h"
#include "transport/engine.h"
#include "transport/timer.h"

static void raise_event(struct soft_cq *cq)
{
	soft_timer_stop(&cq->moderation_timer);
	cq->arming = SOFT_UNARMED;
	cq->gathered = 0;
	if (cq->channel)
		soft_cq_event_raise(cq->context, cq->channel, &cq->events);
}

static void end_moderation(struct soft_timer *timer)
{
	raise_event(container_of(timer, struct soft_cq, moderation_timer));
}

void soft_cq_init(struct soft_cq *cq, struct soft_context *context, struct soft_cqe *entries,
		  uint32_t size)
{
	cq->context = context;
	cq->entries = entries;
	cq->mask = size - 1;
	cq->plain_count = size;
	cq->attentive = true;
	soft_timer_init(&cq->moderation_timer, end_moderation);
	soft_list_init(&cq->events.member);
	soft_list_init(&cq->waiters);
}

void soft_cq_arm(struct soft_cq *cq, bool solicited_only)
{
	if (cq->arming != SOFT_ARMED)
		cq->arming = solicited_only ? SOFT_ARMED_SOLICITED : SOFT_ARMED;
	cq->attentive = true;
	soft_engine_expect_sleep(cq->context);
}

static void gather(struct soft_cq *cq)
{
	cq->gathered++;
	if (!cq->moderation.cq_period ||
	    (cq->moderation.cq_count && cq->gathered >= cq->moderation.cq_count))
		raise_event(cq);
	else if (cq->gathered == 1)
		soft_timer_start(cq->context, &cq->moderation_timer,
				 cq->moderation.cq_period * SOFT_USEC);
}

void soft_cq_attend(struct soft_cq *cq, struct soft_cqe *cqe, bool solicited)
{
	if (cq->timestamps)
		cqe->timestamp = soft_now();
	if (cq->arming == SOFT_ARMED ||
	    (cq->arming && (solicited || cqe->wc.status != IBV_WC_SUCCESS)))
		gather(cq);
	if (!soft_list_empty(&cq->waiters)) {
		soft_list_splice(&cq->context->runnable, &cq->waiters);
		soft_engine_alert(cq->context);
	}
	if (cq->observer)
		cq->observer->announce(cq->observer);
	cq->attentive = cq->timestamps || cq->arming || cq->observer;
}

bool soft_cq_hides_oldest(const struct soft_cq *cq)
{
	/* Hardware tells new entries by a bit that flips each lap, so one lap behind sees none. */
	return ((soft_cq_count(cq) - 1) & (cq->mask + 1)) ||
	       (cq->observer && cq->observer->holds_oldest(cq->observer));
}

bool soft_cq_overflow(struct soft_cq *cq, struct soft_endpoint *endpoint)
{
	if (cq->ignores_overrun && !cq->overrun) {
		soft_cqe_free_slots(soft_cq_next(cq));
		return true;
	}
	if (!cq->overrun)
		soft_event_raise(cq->context, &cq->source, IBV_EVENT_CQ_ERR);
	cq->overrun = true;
	soft_flows_forget(cq->context);
	if (!endpoint->doomed) {
		soft_context_explain(cq->context, "a completion found its CQ full");
		soft_endpoint_keep_reason(endpoint);
		soft_endpoint_doom(endpoint);
	}
	return false;
}

/* Forgets the entries that a CQ which ignores overrun has written over. */
static uint32_t oldest_held(struct soft_cq *cq)
{
	if (soft_cq_count(cq) > cq->mask)
		store_relaxed(&cq->tail, load_relaxed(&cq->head) - cq->mask - 1);
	return load_relaxed(&cq->tail);
}

void soft_cq_purge(struct soft_cq *cq, const struct soft_endpoint *endpoint)
{
	uint32_t head = load_relaxed(&cq->head), kept = oldest_held(cq);

	for (uint32_t i = kept; i != head; i++) {
		struct soft_cqe *cqe = &cq->entries[i & cq->mask];

		if (cqe->endpoint == endpoint)
			soft_cqe_free_slots(cqe);
		else
			cq->entries[kept++ & cq->mask] = *cqe;
	}
	cq->purged += head - kept;
	store_relaxed(&cq->head, kept);
}

void soft_cq_move(struct soft_cq *cq, struct soft_cqe *entries, uint32_t size)
{
	for (uint32_t i = oldest_held(cq); i != load_relaxed(&cq->head); i++)
		entries[i & (size - 1)] = cq->entries[i & cq->mask];
	cq->entries = entries;
	cq->mask = size - 1;
	cq->plain_count = size;
}
