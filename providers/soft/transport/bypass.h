/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * One-sided requests that bypass the ring: on memory that we have mapped, or by process_vm_*.
 *
 * They pass every check that the responder would make, against what its segment says. A request
 * that fails one goes to the ring, from where it has got to, so errors arise in one place only.
 */
#ifndef SOFT_TRANSPORT_BYPASS_H
#define SOFT_TRANSPORT_BYPASS_H

#include "transport/requester.h"

/* Moves the next request on, and perhaps some more before @end, or returns SOFT_STEP_BY_RING. */
enum soft_step soft_bypass(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t end);

/* Executes short requests before @end over the last shortcut. Returns whether it served any. */
bool soft_bypass_run(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t end);

/* In a child of fork, where the calling thread has a new id. */
void soft_bypass_forget_thread(void);

#endif
