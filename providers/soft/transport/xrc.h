/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * XRC. A target QP belongs to a domain, not to a process, so it lives in the registry. A request
 * goes straight to the context that has the shared queue, which acts as that target.
 */
#ifndef SOFT_TRANSPORT_XRC_H
#define SOFT_TRANSPORT_XRC_H

#include "transport/qp.h"

/* A context's hold on a target. */
struct soft_xrc_handle {
	struct soft_xrc_target *target;
	struct soft_event_source *source;
	uint32_t events_seen;
	struct soft_list member;
};

static inline uint32_t soft_xrc_number(const struct soft_registry *registry,
				       const struct soft_xrc_target *target)
{
	return soft_number(SOFT_REGISTRY_NODE, target - registry->xrc_targets);
}

/* The living target with this number, or NULL. */
struct soft_xrc_target *soft_xrc_find(struct soft_registry *registry, uint64_t number);

/* Addresses an XRC sender's next request to the shared queue @srq_number. */
void soft_xrc_address(struct soft_qp *qp, uint32_t srq_number);

/* Gives @endpoint the state and attributes of @target. */
void soft_xrc_assume(struct soft_endpoint *endpoint, struct soft_xrc_target *target);

/* Has every holder of @target look at its events again. */
void soft_xrc_announce(struct soft_context *context, struct soft_xrc_target *target);
/* Raises an event in every context that holds @target. */
void soft_xrc_raise(struct soft_context *context, struct soft_xrc_target *target,
		    enum ibv_event_type type);
void soft_xrc_deliver_events(struct soft_context *context);

#endif
