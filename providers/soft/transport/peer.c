/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Meeting peers, and parting from them. */
#include "transport/peer.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "transport/engine.h"
#include "transport/replies.h"
#include "transport/requester.h"
#include "transport/responder.h"
#include "transport/retry.h"

static struct soft_peer *create_peer(struct soft_context *context, uint32_t number)
{
	struct soft_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->context = context;
	soft_list_init(&peer->member);
	soft_list_init(&peer->waiting);
	soft_link_init(&context->node, &peer->link, number);
	context->peers[number] = peer;
	return peer;
}

struct soft_peer *soft_peer_get(struct soft_context *context, uint32_t number)
{
	if (context->peers[number])
		return context->peers[number];
	if (soft_node_is_alive(&context->node.registry->nodes[number]))
		return create_peer(context, number);
	errno = EHOSTDOWN;
	return NULL;
}

int soft_peer_connect(struct soft_peer *peer)
{
	int error;

	if (peer->link.outbound)
		return 0;
	error = soft_link_connect(&peer->context->node, &peer->link);
	if (error)
		return error;
	peer->requests.ring = &peer->link.outbound->requests;
	peer->answers.ring = &peer->link.outbound->replies;
	soft_peer_watch(peer);
	return 0;
}

void soft_peer_start_watching(struct soft_peer *peer)
{
	soft_list_append(&peer->context->watched, &peer->member);
	peer->progressed_at = 0;
	soft_engine_alert(peer->context);
}

static void release_endpoint(struct soft_peer *peer, struct soft_endpoint *endpoint)
{
	struct soft_qp *qp = soft_endpoint_qp(endpoint);

	soft_list_for_each(delivery, &endpoint->deliveries, struct soft_delivery, member)
		if (peer->sources && soft_within((uintptr_t)delivery->owner, 1,
						 (uintptr_t)peer->sources, sizeof(*peer->sources)))
			soft_delivery_abandon(delivery);
	if (qp && qp->sq.peer == peer)
		soft_requester_disconnect(qp);
}

void soft_peer_destroy(struct soft_peer *peer)
{
	struct soft_context *context = peer->context;

	soft_list_splice(&context->runnable, &peer->waiting);
	for (uint32_t i = peer->requests.tail; i != peer->requests.head; i++) {
		struct soft_flight flight = peer->flights[i % SOFT_RING_SLOTS];

		if (flight.qp && flight.qp->reliable) {
			soft_context_explain(context, "the peer has closed its device or died");
			soft_retry_lost(flight.qp, &flight);
		} else if (flight.qp) {
			flight.qp->sq.in_flight--;
			soft_sq_schedule(flight.qp);
		}
	}
	for (uint32_t index = 0; index < context->index_end; index++)
		if (context->endpoints[index])
			release_endpoint(peer, context->endpoints[index]);
	context->peers[peer->link.number] = NULL;
	soft_list_remove(&peer->member);
	soft_mappings_release(&peer->mappings);
	soft_link_close(&peer->link);
	soft_sparse_free(peer->sources, sizeof(*peer->sources));
	free(peer);
}

void soft_peer_bury(struct soft_peer *peer)
{
	soft_replies_collect(peer, true);
	for (uint32_t i = 0; i < SOFT_RING_SLOTS && peer->incoming.ring && soft_respond(peer); i++)
		;
	soft_peer_destroy(peer);
}

/* A greeting may outlive its sender, and what that sender put in its ring must still arrive. */
static struct soft_peer *greeted_by(struct soft_context *context,
				    const struct soft_greeting *greeting)
{
	struct soft_peer *peer = context->peers[greeting->number];

	if (peer && soft_before(peer->link.generation, greeting->generation)) {
		soft_peer_bury(peer);
		peer = NULL;
	}
	if (peer)
		return peer->link.generation == greeting->generation ? peer : NULL;
	peer = create_peer(context, greeting->number);
	if (peer)
		peer->link.generation = greeting->generation;
	return peer;
}

static void accept_greeting(struct soft_peer *peer, const struct soft_greeting *greeting)
{
	soft_link_accept(&peer->context->node, &peer->link, greeting);
	peer->same_process = peer->link.pid == getpid();
	if (peer->link.inbound && !peer->sources)
		peer->sources = soft_sparse_alloc(sizeof(*peer->sources));
	if (peer->sources) {
		peer->incoming.ring = &peer->link.inbound->requests;
		peer->replies.ring = &peer->link.inbound->replies;
		atomic_store(&peer->link.inbound->accepted, true);
	}
	soft_peer_watch(peer);
}

void soft_peers_receive_greetings(struct soft_context *context)
{
	struct soft_greeting greeting;

	while (soft_node_receive(&context->node, &greeting)) {
		bool asks = greeting.number == SOFT_REGISTRY_NODE;
		struct soft_peer *peer = asks ? NULL : greeted_by(context, &greeting);

		if (asks)
			context->answer_inquiry(context, greeting.segment_fd);
		if (peer) {
			accept_greeting(peer, &greeting);
			continue;
		}
		if (greeting.segment_fd >= 0)
			close(greeting.segment_fd);
		if (greeting.channel_fd >= 0)
			close(greeting.channel_fd);
	}
}
