/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The responder: checks and executes the requests in a peer's ring. */
#ifndef SOFT_TRANSPORT_RESPONDER_H
#define SOFT_TRANSPORT_RESPONDER_H

#include "transport/peer.h"

/* Executes a batch of the requests that are waiting. Returns whether there were any. */
bool soft_respond(struct soft_peer *peer);

/* For a peer whose rest_until is set: whether its ring is still to be left alone. */
bool soft_responder_rests(struct soft_peer *peer);

#endif
