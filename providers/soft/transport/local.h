/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Requests that send nothing: binds, invalidations, indirect keys, waits and enables. */
#ifndef SOFT_TRANSPORT_LOCAL_H
#define SOFT_TRANSPORT_LOCAL_H

#include "transport/requester.h"

/* Executes the next request, with all earlier ones complete. */
enum soft_step soft_local_execute(struct soft_qp *qp, struct soft_wqe *wqe);

/* Invalidates a type 2 window or an indirect key for @endpoint, or explains why not. */
bool soft_invalidate(struct soft_endpoint *endpoint, uint32_t number, bool remotely);

/* Makes the waits and enables that name @queue, a CQ or a QP that is going away, fail. */
void soft_gates_forget(struct soft_context *context, const void *queue);

#endif
