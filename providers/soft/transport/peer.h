/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Another context, or this one, to the transport: a link, its rings, and what is in flight. */
#ifndef SOFT_TRANSPORT_PEER_H
#define SOFT_TRANSPORT_PEER_H

#include "memory/bulk.h"
#include "memory/mappings.h"
#include "transport/qp.h"

enum soft_reply_kind {
	SOFT_REPLY_DATA,
	SOFT_REPLY_DROPPED,   /* hardware would have stayed silent until the requester timed out */
	SOFT_REPLY_NOT_READY, /* immediate: the RNR timer */
	SOFT_REPLY_ERROR,     /* immediate: the status */
};

/* What the requester remembers of a fragment until it is consumed. */
struct soft_flight {
	struct soft_qp *qp; /* NULL if nobody cares any more */
	uint32_t wqe;
	uint32_t psn;
	uint32_t offset;
	uint16_t length;
	bool completes;
	bool needs_reply;
};

/* Whether rings or process_vm_* serve this peer's ordinary memory better just now. */
struct soft_policy {
	bool streaming; /* rings */
	bool kernel_refused;
	bool relaxed;	      /* was the last request */
	uint8_t offences;     /* in a row, of rings that were slow */
	uint8_t streak;	      /* calls in a row that came with no pause between them */
	uint32_t kernel_pace; /* this machine's, or 0 until it has been measured */
	uint64_t last_use;    /* when the last transfer ended */
	uint64_t last_cost;
	uint64_t kernel_until; /* rings were found slow */
	uint64_t period_start;
	int64_t loss; /* what rings have cost beyond what the kernel would have */
};

/* What the responder remembers of each of the peer's QPs. */
struct soft_sources {
	bool refused[SOFT_NODE_INDEXES]; /* a DC initiator must start again */
	struct soft_delivery *deliveries[SOFT_NODE_INDEXES];
};

/* The last send that was admitted: see transport/flow.h. */
struct soft_flow {
	uint64_t head; /* under SOFT_FLOW_MASK */
	struct soft_envelope envelope;
	uint64_t version; /* of the context's flows; 0 if there is none */
	uint32_t skip;
	uint32_t psn_mask, immediate_mask; /* 0 where that field means nothing */
	struct soft_rq *rq;
	struct soft_cq *cq;
	_Atomic uint32_t *psn;
	struct soft_cqe cqe;
	struct soft_reach reach; /* only during a delivery */
};

struct soft_peer {
	struct soft_context *context;
	struct soft_link link;
	struct soft_list member; /* of context->watched */

	/* As responder. */
	struct soft_consumer incoming;
	struct soft_flow flow;
	struct soft_sources *sources;
	uint32_t sent_at_last_batch; /* how many messages we had sent it then */
	uint32_t one_way_since;	     /* how many of its own we had taken when that last changed */
	uint64_t rest_until;	     /* or 0 */

	/* As requester. */
	struct soft_consumer answers;
	uint32_t urgent_end;	  /* someone is waiting to hear of the requests before this one */
	struct soft_list waiting; /* send queues that need room in the ring */
	uint32_t heard_at_last_post; /* how many of its messages we had taken then */
	uint32_t users;		     /* QPs that point here */
	bool may_bypass;
	bool same_process;
	struct soft_mappings mappings;
	struct soft_policy policy;

	/* How it is doing. */
	uint32_t activity_seen, tail_seen, tail_at_last_look;
	uint64_t progressed_at, tended_at, stalled_at;
	bool stuck; /* unreliable traffic is dropped rather than kept waiting */

	struct soft_bulk bulk;
	struct soft_producer requests, replies;
	struct soft_flight flights[SOFT_RING_SLOTS];
};

/* The peer for a node, made if need be. Returns NULL with EHOSTDOWN if no such node is alive. */
struct soft_peer *soft_peer_get(struct soft_context *context, uint32_t number);
/* Makes sure that we can send requests. Returns 0 or an errno value. */
int soft_peer_connect(struct soft_peer *peer);
/* Sends its QPs back to where they were, as if their requests had been lost. */
void soft_peer_destroy(struct soft_peer *peer);
/* The same for one that has died, once its last words are heard. */
void soft_peer_bury(struct soft_peer *peer);

void soft_peers_receive_greetings(struct soft_context *context);

void soft_peer_start_watching(struct soft_peer *peer);

SOFT_INLINE void soft_peer_watch(struct soft_peer *peer)
{
	if (unlikely(soft_list_empty(&peer->member)))
		soft_peer_start_watching(peer);
}

static inline bool soft_peer_has_flights(const struct soft_peer *peer)
{
	return peer->requests.head != peer->requests.tail;
}

/* Reading how far the responder has come takes its cache line away, so it is done on demand. */
static inline void soft_peer_want_news(struct soft_peer *peer)
{
	peer->urgent_end = peer->requests.head;
}

static inline bool soft_peer_news_wanted(const struct soft_peer *peer)
{
	return peer->urgent_end - peer->requests.tail - 1 < SOFT_RING_SLOTS;
}

#endif
