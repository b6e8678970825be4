/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Faults on demand. While a context has any, context->faults points to them and its send queues are
 * gated, so the transport pays one test for them otherwise. Everything here expects the lock.
 */
#ifndef SOFT_TRANSPORT_FAULTS_FAULTS_H
#define SOFT_TRANSPORT_FAULTS_FAULTS_H

#include "transport/faults/plan.h"
#include "transport/request.h"
#include "transport/requester.h"

struct soft_fault_alarm {
	struct soft_timer timer;
	struct soft_faults *faults;
};

struct soft_fault_port {
	struct soft_fault_alarm recovery;
	struct soft_event_source source;
	bool down;
};

struct soft_faults {
	struct soft_context *context;
	struct soft_fault_plan plan;
	struct soft_fault_alarm alarms[SOFT_MAX_FAULT_RULES]; /* of the rules that are timed */
	/* The occasions that rules count. */
	uint64_t requests, unreliable_messages, arrivals, receives;
	struct soft_fault_port ports[SOFT_PORTS];
	struct soft_event_source device;
	bool dead;
};

void soft_faults_init(struct soft_faults *faults, struct soft_context *context);

/* Replaces the plan, brings the ports up, and counts and times from now. */
void soft_faults_arm(struct soft_faults *faults, const struct soft_fault_plan *plan);

/* Takes a port down, or kills the device or @qp; with no @qp, every QP that is in use. */
void soft_faults_strike(struct soft_faults *faults, const struct soft_fault_rule *rule,
			struct soft_qp *qp);

/* Deals with the QP's next request, or returns SOFT_STEP_BY_RING to have it executed. */
enum soft_step soft_faults_meet_request(struct soft_qp *qp);

/* Refuses a request that its endpoint has admitted, or returns SOFT_ACCEPTED. */
enum soft_verdict soft_faults_meet_message(struct soft_request *request);

SOFT_INLINE enum soft_verdict soft_faults_screen(struct soft_request *request)
{
	if (likely(!request->endpoint->context->faults))
		return SOFT_ACCEPTED;
	return soft_faults_meet_message(request);
}

static inline bool soft_device_is_dead(const struct soft_context *context)
{
	return unlikely(context->faults) && context->faults->dead;
}

static inline bool soft_port_is_down(const struct soft_context *context, uint32_t port)
{
	return unlikely(context->faults) &&
	       (context->faults->dead ||
		(port - 1 < SOFT_PORTS && context->faults->ports[port - 1].down));
}

#endif
