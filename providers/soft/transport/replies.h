/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The requester's side of the way back: replies, refusals, and how far the responder has come. */
#ifndef SOFT_TRANSPORT_REPLIES_H
#define SOFT_TRANSPORT_REPLIES_H

#include "transport/peer.h"

bool soft_replies_process(struct soft_peer *peer, bool thorough);

/*
 * Completes what the peer has executed, and returns whether there was any. Unless @thorough, plain
 * successes that nobody waits for are left for later.
 */
SOFT_INLINE bool soft_replies_collect(struct soft_peer *peer, bool thorough)
{
	if (!soft_peer_has_flights(peer))
		return false;
	thorough |= soft_peer_news_wanted(peer);
	if (!soft_ring_peek(&peer->answers) &&
	    (!thorough || load_relaxed(&peer->requests.ring->consumed) == peer->requests.tail))
		return false;
	return soft_replies_process(peer, thorough);
}

#endif
