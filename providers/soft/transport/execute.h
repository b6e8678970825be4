/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The responder's full path, which checks everything about a request. */
#ifndef SOFT_TRANSPORT_EXECUTE_H
#define SOFT_TRANSPORT_EXECUTE_H

#include "transport/peer.h"

/*
 * Executes or refuses the next request in the peer's ring. Returns its length, or -1 if it has to
 * stay there. Unless @impatient, it stays if it finds no receive.
 */
int soft_execute_next(struct soft_peer *peer, bool impatient);

#endif
