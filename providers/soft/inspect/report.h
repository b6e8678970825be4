/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * How a context is asked about itself. A greeting from SOFT_REGISTRY_NODE, which no context is,
 * brings a file in place of a segment. Whichever thread answers the doorbell fills it in.
 */
#ifndef SOFT_INSPECT_REPORT_H
#define SOFT_INSPECT_REPORT_H

#include "inspect/inspect.h"
#include "transport/context.h"

struct soft_report {
	_Atomic uint32_t complete;
	struct soft_context_report context;
	struct soft_queue_report queues[SOFT_NODE_INDEXES];
};

/* Expects the lock, and leaves @fd open. */
SOFT_COLD void soft_inspect_answer(struct soft_context *context, int fd);

#endif
