/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The requester: executes a send queue, in order, each request by the best way that is open. */
#ifndef SOFT_TRANSPORT_REQUESTER_H
#define SOFT_TRANSPORT_REQUESTER_H

#include "transport/qp.h"

/* What came of one attempt to move a request on. */
enum soft_step {
	SOFT_STEP_MOVED,
	SOFT_STEP_BY_RING,    /* it cannot bypass the ring */
	SOFT_STEP_NO_ROOM,    /* in the ring */
	SOFT_STEP_AFTER_REST, /* not until the earlier requests have completed */
	SOFT_STEP_STOPPED,    /* it has failed, or waits for a timer or a CQ */
};

/* Executes as much as can be without waiting, up to a fair share. */
void soft_sq_run(struct soft_qp *qp);

/* Has soft_sq_run() called soon, unless the queue is already waiting for something. */
void soft_sq_schedule(struct soft_qp *qp);

/* Runs the queues that are runnable, or that were waiting for room in a peer's ring. */
void soft_requesters_run(struct soft_context *context);
void soft_requesters_resume(struct soft_peer *peer);

void soft_requester_address(struct soft_qp *qp, struct soft_aim aim);
/* Points the queue at qp->peer_node. Returns 0 or an errno value. */
int soft_requester_switch(struct soft_qp *qp);
/* Sets up a connected QP's link ahead of its first request. */
void soft_requester_connect(struct soft_qp *qp);
void soft_requester_disconnect(struct soft_qp *qp);

/* Fails the next request once it is the oldest. The cause is in context->reason. */
SOFT_COLD enum soft_step soft_requester_fail(struct soft_qp *qp, enum ibv_wc_status status);

#endif
