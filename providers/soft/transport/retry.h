/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Retries and timeouts. A ring loses nothing, so a request is sent again only when the responder
 * has refused it, or is gone. The cause is in context->reason.
 */
#ifndef SOFT_TRANSPORT_RETRY_H
#define SOFT_TRANSPORT_RETRY_H

#include "transport/peer.h"

/* Stops the queue, and disowns what it has in flight. */
void soft_retry_recall(struct soft_qp *qp);

/* These go back to @flight, the QP's oldest, and send again later or give up. */
void soft_retry_lost(struct soft_qp *qp, const struct soft_flight *flight);
void soft_retry_not_ready(struct soft_qp *qp, const struct soft_flight *flight, uint32_t timer);
/* The same for the next request, with nothing in flight. */
void soft_retry_unreachable(struct soft_qp *qp);

void soft_retry_resume(struct soft_timer *timer);

/* Fails the QPs that a living peer has kept waiting for longer than they allow. */
void soft_retry_time_out(struct soft_peer *peer, uint64_t silence);

#endif
