/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's membership of its fabric, and its links to other members. */
#ifndef SOFT_FABRIC_NODE_H
#define SOFT_FABRIC_NODE_H

#include <sys/types.h>

#include "base/list.h"
#include "fabric/directory.h"
#include "fabric/registry.h"
#include "fabric/ring.h"
#include "fabric/segment.h"

struct soft_node {
	struct soft_node_record *record;
	struct soft_segment *segment;
	struct soft_registry *registry;
	uint32_t number, generation;
	int segment_fd, socket_fd;
	int spare_fd; /* given up for a moment when a revocation finds no descriptor free */
	/* 0 if this process can neither police its peers nor be policed, and so uses only rings. */
	uint64_t pid_namespace;
	struct soft_list links;
	struct soft_directory directory;
};

/* One node's tie to another, or to itself. Each direction is set up when it is first needed. */
struct soft_link {
	struct soft_node_record *record;
	_Atomic uint64_t *ready_word; /* where the other node watches us */
	uint64_t ready_bit;
	uint32_t number, generation;
	struct soft_channel *outbound, *inbound;

	/* Known from its greeting. */
	struct soft_segment *segment;
	int segment_fd;
	pid_t pid; /* 0 unless we share a PID namespace */

	bool greeting_due, greeting_sent;
	int outbound_fd; /* kept until the other node has accepted it */
	struct soft_list member;
};

/* What a greeting brought. The descriptors are the receiver's to close, and may be -1. */
struct soft_greeting {
	uint32_t number, generation;
	pid_t pid;
	int segment_fd, channel_fd;
};

/* Joining takes three steps, since the second must run in the thread that proves us alive. */
int soft_node_open(struct soft_node *node, uint64_t fabric_id, bool has_barriers);
int soft_node_claim(struct soft_node *node);
void soft_node_resign(struct soft_node *node);
void soft_node_close(struct soft_node *node);

/* In a child of fork: lets go of the parent's fabric, leaving private memory in its place. */
void soft_node_disown(struct soft_node *node);

/* Once this returns, no peer acts on what the segment said before the call. */
void soft_node_revoke(struct soft_node *node);

/* Returns false when no greeting is waiting. */
bool soft_node_receive(struct soft_node *node, struct soft_greeting *greeting);

void soft_link_init(struct soft_node *node, struct soft_link *link, uint32_t number);
void soft_link_close(struct soft_link *link);

/* Creates the outbound channel, usable at once. Returns 0 or an errno value. */
int soft_link_connect(struct soft_node *node, struct soft_link *link);
void soft_link_accept(struct soft_node *node, struct soft_link *link,
		      const struct soft_greeting *greeting);
/* Sends the greeting that is due, if the other node's socket has room. */
void soft_link_greet(struct soft_node *node, struct soft_link *link);

/* Greets again for as long as the link is not settled. */
void soft_link_follow_up(struct soft_node *node, struct soft_link *link);

static inline bool soft_link_is_settled(const struct soft_link *link)
{
	return !link->greeting_due && link->outbound_fd < 0;
}

static inline bool soft_link_is_alive(const struct soft_link *link)
{
	return soft_node_is_alive(link->record) &&
	       load_acquire(&link->record->generation) == link->generation;
}

/* Whether a signal or a debugger has stopped the other node, or we cannot tell. */
bool soft_link_may_be_stopped(const struct soft_node *node, const struct soft_link *link);

void soft_link_ring(struct soft_link *link);

/*
 * Call after publishing anything for the other node. There is no fence here: a node that stops
 * watching looks once more after soft_barrier_fabric(), and pays for both sides.
 */
SOFT_INLINE void soft_link_notify(struct soft_link *link)
{
	atomic_signal_fence(memory_order_seq_cst);
	if (unlikely(!(load_relaxed(link->ready_word) & link->ready_bit)))
		soft_link_ring(link);
}

#endif
