/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion queues: the producing side, and taking entries out. */
#ifndef SOFT_TRANSPORT_CQ_H
#define SOFT_TRANSPORT_CQ_H

#include "transport/events.h"

/* What only the receives of frames and of tagged messages fill in. */
union soft_cqe_details {
	struct {
		uint32_t flow_tag;
		uint32_t offset; /* within a multi-packet buffer */
		uint16_t flags;	 /* enum ibv_exp_cq_family_flags */
		uint16_t vlan;
	} frame;
	struct __attribute__((packed)) {
		uint64_t tag;
		uint32_t priv;
	} tagged;
};

struct soft_cqe {
	struct ibv_wc wc;
	/* As on hardware, work requests keep their slots until this entry is polled. */
	uint32_t *freed;
	struct soft_endpoint *endpoint;
	const struct soft_rwqe *inlined; /* holds the message, which polling must deliver */
	uint32_t slots;
	/* These two are written only where they apply. */
	union soft_cqe_details details;
	uint64_t timestamp;
};

/* The numbers by which cross-channel waits and enables are fixed when they are posted. */
struct soft_gate {
	uint32_t base, pending;
	bool referenced;
};

enum soft_arming {
	SOFT_UNARMED,
	SOFT_ARMED_SOLICITED,
	SOFT_ARMED,
};

/* Another party that reads a CQ, such as a peer device. */
struct soft_cq_observer {
	/* Called after each new entry. */
	void (*announce)(struct soft_cq_observer *observer);
	/* Whether it has yet to see the oldest entry. If so, sets errno. */
	bool (*holds_oldest)(struct soft_cq_observer *observer);
};

struct soft_cq {
	struct soft_context *context;
	struct soft_cqe *entries;
	uint32_t mask;
	uint32_t plain_count;	     /* with more entries than this, the oldest may be hidden */
	_Atomic uint32_t head, tail; /* atomic only for a glance without the lock */
	bool attentive;		     /* a new entry needs soft_cq_attend() */
	bool timestamps, ignores_overrun, overrun;

	enum soft_arming arming;
	uint32_t gathered; /* entries that the delayed event stands for */
	struct ibv_moderate_cq moderation;
	struct soft_timer moderation_timer;
	struct soft_comp_channel *channel;
	struct soft_cq_events events;
	struct soft_event_source source;

	struct soft_gate gate;
	uint32_t purged;		   /* entries produced but removed unpolled */
	struct soft_list waiters;	   /* send queues held up by a wait request */
	struct soft_cq_observer *observer; /* or NULL */
};

void soft_cq_init(struct soft_cq *cq, struct soft_context *context, struct soft_cqe *entries,
		  uint32_t size);
void soft_cq_arm(struct soft_cq *cq, bool solicited_only);
void soft_cq_attend(struct soft_cq *cq, struct soft_cqe *cqe, bool solicited);
SOFT_COLD bool soft_cq_hides_oldest(const struct soft_cq *cq);
SOFT_COLD bool soft_cq_overflow(struct soft_cq *cq, struct soft_endpoint *endpoint);

/* Removes the entries of @endpoint, and frees their slots. */
void soft_cq_purge(struct soft_cq *cq, const struct soft_endpoint *endpoint);

/* Moves to new @entries, a power of two of them. */
void soft_cq_move(struct soft_cq *cq, struct soft_cqe *entries, uint32_t size);

static inline uint32_t soft_cq_count(const struct soft_cq *cq)
{
	return load_relaxed(&cq->head) - load_relaxed(&cq->tail);
}

/* How many entries there have ever been. */
static inline uint32_t soft_cq_produced(const struct soft_cq *cq)
{
	return load_relaxed(&cq->head) + cq->purged;
}

SOFT_INLINE struct soft_cqe *soft_cq_next(const struct soft_cq *cq)
{
	return &cq->entries[load_relaxed(&cq->head) & cq->mask];
}

/* The entry to fill next, or NULL if the CQ has overflowed. */
SOFT_INLINE struct soft_cqe *soft_cq_reserve(struct soft_cq *cq, struct soft_endpoint *endpoint)
{
	if (unlikely(soft_cq_count(cq) > cq->mask || cq->overrun) &&
	    !soft_cq_overflow(cq, endpoint))
		return NULL;
	return soft_cq_next(cq);
}

/* How many free entries, from the next, lie one after another and can be committed at once. */
SOFT_INLINE uint32_t soft_cq_plain_run(const struct soft_cq *cq)
{
	if (unlikely(cq->attentive))
		return 1;
	return soft_min(cq->mask + 1 - soft_cq_count(cq),
			soft_until_wrap(cq->mask, load_relaxed(&cq->head)));
}

/* @cqe and @solicited matter only to an attentive CQ, which takes one at a time. */
SOFT_INLINE void soft_cq_commit_many(struct soft_cq *cq, uint32_t count, struct soft_cqe *cqe,
				     bool solicited)
{
	store_relaxed(&cq->head, load_relaxed(&cq->head) + count);
	if (unlikely(cq->attentive))
		soft_cq_attend(cq, cqe, solicited);
}

SOFT_INLINE void soft_cq_commit(struct soft_cq *cq, struct soft_cqe *cqe, bool solicited)
{
	soft_cq_commit_many(cq, 1, cqe, solicited);
}

/* The oldest entry, or NULL. */
SOFT_INLINE struct soft_cqe *soft_cq_peek(const struct soft_cq *cq)
{
	uint32_t count = soft_cq_count(cq);

	if (!count || (unlikely(count > cq->plain_count) && soft_cq_hides_oldest(cq)))
		return NULL;
	return &cq->entries[load_relaxed(&cq->tail) & cq->mask];
}

SOFT_INLINE void soft_cqe_free_slots(struct soft_cqe *cqe)
{
	*cqe->freed += cqe->slots;
	cqe->slots = 0;
}

/* Takes up to @most of the oldest entries, which lie one after another from @first. */
SOFT_INLINE uint32_t soft_cq_take(struct soft_cq *cq, int most, struct soft_cqe **first)
{
	uint32_t tail = load_relaxed(&cq->tail), count = soft_cq_count(cq);

	*first = soft_cq_peek(cq);
	if (!*first || most <= 0)
		return 0;
	if (unlikely(count > cq->plain_count))
		count = 1;
	else if (count > 1)
		count = soft_min(soft_min(count, most), soft_until_wrap(cq->mask, tail));
	store_relaxed(&cq->tail, tail + count);
	return count;
}

#endif
