/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* One round of a context's work, done by whichever holds the lock: a poller, or the engine. */
#ifndef SOFT_TRANSPORT_PROGRESS_H
#define SOFT_TRANSPORT_PROGRESS_H

#include "transport/replies.h"
#include "transport/requester.h"
#include "transport/responder.h"

void soft_answer_doorbell(struct soft_context *context);

/* Returns whether there was anything to do. */
SOFT_INLINE bool soft_progress(struct soft_context *context)
{
	bool worked = false;

	if (unlikely(load_relaxed(&context->node.record->doorbell) != context->doorbell_seen))
		soft_answer_doorbell(context);
	/* First, so that as on hardware a completion can be polled before what it sets off. */
	if (unlikely(!soft_list_empty(&context->runnable))) {
		soft_requesters_run(context);
		worked = true;
	}
	soft_list_for_each(peer, &context->watched, struct soft_peer, member) {
		if (unlikely(peer->rest_until) && soft_responder_rests(peer))
			worked = true;
		else if (peer->incoming.ring && soft_ring_peek(&peer->incoming))
			worked |= soft_respond(peer);
		worked |= soft_replies_collect(peer, false);
		if (unlikely(!soft_list_empty(&peer->waiting)))
			soft_requesters_resume(peer);
	}
	return worked;
}

/* For when rounds find nothing: fires timers, and prods peers that are slow to answer. */
bool soft_progress_idle(struct soft_context *context, uint64_t now);

/* Publishes the calling thread's CPU in @field, and returns what it published. */
uint16_t soft_progress_note_cpu(_Atomic uint16_t *field);

/* Notes the caller's CPU in @own_cpu, and returns whether it may be keeping a peer from there. */
bool soft_progress_blocks_peer(struct soft_context *context, _Atomic uint16_t *own_cpu);

/* What is done about once a millisecond while any peer is watched. */
void soft_progress_chores(struct soft_context *context);

/* Asks every peer to ring before it counts on us again. */
void soft_progress_stop_watching(struct soft_context *context);

/* Executes what has already arrived, so that a control verb takes effect after it. */
void soft_progress_settle(struct soft_context *context);

#endif
