/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The rarer parts of progress: doorbells, stalls, timeouts, and peers that go quiet or die. */
#include "transport/progress.h"

#include <sched.h>

#include "base/system.h"
#include "transport/policy.h"
#include "transport/retry.h"
#include "transport/timer.h"
#include "transport/xrc.h"

/* Longer than an application that polls takes between polls, and shorter than a wake-up. */
#define STALL (10 * SOFT_USEC)
#define CENSUS_PERIOD (100 * SOFT_MSEC)
/* Longer than the engine's naps. A longer gap between chores means that we were stopped. */
#define LONGEST_GAP (50 * SOFT_MSEC)
#define SETTLE_ROUNDS 32

static bool take_flag(atomic_bool *flag)
{
	return load_relaxed(flag) && atomic_exchange(flag, false);
}

void soft_answer_doorbell(struct soft_context *context)
{
	SOFT_UNCANCELLABLE;
	struct soft_node_record *record = context->node.record;
	int saved_errno = errno;

	context->doorbell_seen = atomic_load(&record->doorbell);
	if (take_flag(&record->greeted))
		soft_peers_receive_greetings(context);
	if (take_flag(&record->xrc_changed))
		soft_xrc_deliver_events(context);
	for (uint32_t word = 0; word < SOFT_NODE_WORDS; word++) {
		for (uint64_t bits = load_acquire(&record->ready[word]); bits; bits &= bits - 1) {
			struct soft_peer *peer = context->peers[word * 64 + __builtin_ctzll(bits)];

			if (peer)
				soft_peer_watch(peer);
		}
	}
	if (take_flag(&context->engine.chores_due))
		soft_progress_chores(context);
	errno = saved_errno;
}

/* Its engine relies on its application, which may have stopped polling without notice. */
static void prod_if_stalled(struct soft_peer *peer, uint64_t now)
{
	struct soft_node_record *record = peer->link.record;

	if (!soft_peer_news_wanted(peer) || peer->tail_at_last_look != peer->requests.tail ||
	    !peer->stalled_at) {
		peer->tail_at_last_look = peer->requests.tail;
		peer->stalled_at = soft_peer_news_wanted(peer) ? now : 0;
	} else if (now - peer->stalled_at > STALL << soft_min(load_relaxed(&record->false_alarms),
							      SOFT_MAX_FALSE_ALARMS) &&
		   load_relaxed(&record->engine) == SOFT_ENGINE_WATCHING &&
		   !atomic_exchange(&record->kicked, true)) {
		peer->stalled_at = now;
		soft_node_ring(record, SOFT_ENGINE_WATCHING);
	}
}

bool soft_progress_idle(struct soft_context *context, uint64_t now)
{
	soft_list_for_each(peer, &context->watched, struct soft_peer, member)
		prod_if_stalled(peer, now);
	return soft_timers_run(context, now);
}

uint16_t soft_progress_note_cpu(_Atomic uint16_t *field)
{
	uint16_t cpu = sched_getcpu() + 1;

	/* Peers read this cache line often. */
	if (load_relaxed(field) != cpu)
		store_relaxed(field, cpu);
	return cpu;
}

bool soft_progress_blocks_peer(struct soft_context *context, _Atomic uint16_t *own_cpu)
{
	uint16_t cpu = soft_progress_note_cpu(own_cpu);

	soft_list_for_each(peer, &context->watched, struct soft_peer, member) {
		const struct soft_node_record *record = peer->link.record;
		bool needs_engine = load_relaxed(&record->engine) != SOFT_ENGINE_WATCHING ||
				    load_relaxed(&record->kicked);

		if (load_relaxed(&record->poller_cpu) == cpu ||
		    (needs_engine && &record->engine_cpu != own_cpu &&
		     load_relaxed(&record->engine_cpu) == cpu))
			return true;
	}
	return false;
}

static _Atomic uint64_t *ready_word(const struct soft_peer *peer)
{
	return &peer->context->node.record->ready[peer->link.number / 64];
}

/* Returns whether the peer's bit was set. */
static bool clear_ready(struct soft_peer *peer)
{
	uint64_t bit = soft_node_bit(peer->link.number);

	return (load_relaxed(ready_word(peer)) & bit) &&
	       (atomic_fetch_and(ready_word(peer), ~bit) & bit);
}

void soft_progress_stop_watching(struct soft_context *context)
{
	soft_list_for_each(peer, &context->watched, struct soft_peer, member) {
		/* Nobody will be here to collect later. */
		soft_peer_want_news(peer);
		if (clear_ready(peer))
			peer->activity_seen--;
	}
}

static bool has_business(const struct soft_peer *peer)
{
	return soft_peer_has_flights(peer) || !soft_link_is_settled(&peer->link) ||
	       !soft_list_empty(&peer->waiting) ||
	       (peer->incoming.ring && soft_ring_peek(&peer->incoming));
}

/* Returns whether the peer has been quiet, with its bit clear, since the last time. */
static bool tend(struct soft_peer *peer, uint64_t now)
{
	uint32_t activity;

	soft_link_follow_up(&peer->context->node, &peer->link);
	soft_replies_collect(peer, true);
	if (peer->policy.streaming && soft_peer_has_flights(peer))
		soft_policy_review(peer, now);
	/* Whatever stopped us may have stopped the peer too, so that time is not its silence. */
	if (peer->progressed_at && now - peer->tended_at > LONGEST_GAP)
		peer->progressed_at += now - peer->tended_at - LONGEST_GAP;
	peer->tended_at = now;
	if (!soft_peer_has_flights(peer))
		peer->progressed_at = 0;
	else if (!peer->progressed_at || peer->tail_seen != peer->requests.tail)
		peer->progressed_at = now;
	else
		soft_retry_time_out(peer, now - peer->progressed_at);
	peer->tail_seen = peer->requests.tail;

	activity = peer->incoming.next + peer->requests.head + peer->requests.tail;
	if (activity != peer->activity_seen) {
		peer->activity_seen = activity;
		return false;
	}
	return !clear_ready(peer) && !has_business(peer);
}

static void watch_the_dead(struct soft_context *context)
{
	soft_list_for_each(peer, &context->node.links, struct soft_peer, link.member)
		if (!soft_link_is_alive(&peer->link))
			soft_peer_watch(peer);
}

void soft_progress_chores(struct soft_context *context)
{
	SOFT_UNCANCELLABLE;
	uint64_t now = soft_now();
	bool fenced = false;

	if (now >= context->next_census) {
		context->next_census = now + CENSUS_PERIOD;
		watch_the_dead(context);
	}
	soft_list_for_each(peer, &context->watched, struct soft_peer, member) {
		if (!soft_link_is_alive(&peer->link)) {
			soft_peer_bury(peer);
		} else if (tend(peer, now)) {
			/* It may have seen its bit still set, with its message not yet visible. */
			if (!fenced)
				soft_barrier_fabric();
			fenced = true;
			if (!has_business(peer) &&
			    !(atomic_load(ready_word(peer)) & soft_node_bit(peer->link.number)))
				soft_list_remove(&peer->member);
		}
	}
	soft_timers_run(context, now);
}

void soft_progress_settle(struct soft_context *context)
{
	for (unsigned int round = 0; round < SETTLE_ROUNDS; round++) {
		soft_list_for_each(peer, &context->watched, struct soft_peer, member) {
			soft_peer_want_news(peer);
			peer->rest_until = 0;
		}
		if (!soft_progress(context))
			break;
	}
}
