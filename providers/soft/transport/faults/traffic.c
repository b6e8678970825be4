/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The faults that befall single requests, on their way out and on their way in. */
#include <inttypes.h>

#include "transport/faults/faults.h"
#include "transport/retry.h"
#include "transport/timer.h"
#include "transport/transmit.h"

/* How often a QP that never times out looks whether its port is back. */
#define PORT_LOOK (5 * SOFT_MSEC)

static void strike_events(struct soft_faults *faults, struct soft_qp *qp, uint64_t request)
{
	const struct soft_fault_plan *plan = &faults->plan;

	for (size_t i = 0; i < plan->count; i++)
		if (plan->rules[i].fault >= SOFT_FAULT_PORT_DOWN &&
		    soft_fault_rule_strikes(plan, i, request))
			soft_faults_strike(faults, &plan->rules[i], qp);
}

/* Each request is judged once, however often it has to wait or be sent again. */
static void judge(struct soft_faults *faults, struct soft_qp *qp, const struct soft_wqe *wqe)
{
	const struct soft_fault_plan *plan = &faults->plan;
	struct soft_fate *fate = &qp->sq.fate;
	const struct soft_fault_rule *rule;

	*fate = (struct soft_fate){ .judged = qp->sq.next + 1, .request = ++faults->requests };
	rule = soft_fault_plan_find(plan, SOFT_FAULT_SEND, fate->request);
	fate->status = rule ? rule->status : IBV_WC_SUCCESS;
	for (size_t i = 0; i < plan->count; i++)
		fate->eventful |= plan->rules[i].fault >= SOFT_FAULT_PORT_DOWN &&
				  soft_fault_rule_strikes(plan, i, fate->request);
	if (qp->reliable || !soft_is(wqe->opcode, SOFT_REMOTE))
		return;
	fate->dropped = soft_fault_plan_find(plan, SOFT_FAULT_DROP, ++faults->unreliable_messages);
	rule = soft_fault_plan_find(plan, SOFT_FAULT_DELAY, faults->unreliable_messages);
	fate->delay = rule ? rule->duration : 0;
}

static enum soft_step hold(struct soft_qp *qp, uint64_t duration)
{
	qp->sq.running = false;
	soft_timer_start(qp->endpoint.context, &qp->sq.retry_timer, duration);
	return SOFT_STEP_STOPPED;
}

static enum soft_step lose(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	/* It reaches no further member of a multicast group either. */
	if (qp->endpoint.view.transport == SOFT_UD)
		qp->peer_node = 0;
	return soft_transmit_nowhere(qp, wqe);
}

static enum soft_step meet_dead_port(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	if (!qp->reliable)
		return lose(qp, wqe);
	if (qp->sq.in_flight)
		return SOFT_STEP_AFTER_REST;
	if (!qp->attr.timeout)
		return hold(qp, PORT_LOOK);
	soft_context_explain(qp->endpoint.context, "port %u is down, as IBV_SOFT_FAULTS asks",
			     qp->endpoint.port);
	soft_retry_unreachable(qp);
	return SOFT_STEP_STOPPED;
}

static enum soft_step meet_fate(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_context *context = qp->endpoint.context;
	struct soft_fate *fate = &qp->sq.fate;
	uint64_t delay = fate->delay;

	if (fate->eventful) {
		/* So that exactly the earlier requests of this queue succeed, in every run. */
		if (qp->sq.in_flight && qp->reliable)
			return SOFT_STEP_AFTER_REST;
		fate->eventful = false;
		strike_events(context->faults, qp, fate->request);
		if (!qp->sq.running)
			return SOFT_STEP_STOPPED;
	}
	if (fate->status) {
		soft_context_explain(context, "request %" PRIu64 " failed as IBV_SOFT_FAULTS asks",
				     fate->request);
		return soft_requester_fail(qp, fate->status);
	}
	if (delay) {
		fate->delay = 0;
		return hold(qp, delay);
	}
	return fate->dropped ? lose(qp, wqe) : SOFT_STEP_BY_RING;
}

enum soft_step soft_faults_meet_request(struct soft_qp *qp)
{
	struct soft_context *context = qp->endpoint.context;
	struct soft_sq *sq = &qp->sq;
	const struct soft_wqe *wqe = soft_sq_wqe(sq, sq->next);
	enum soft_step step = SOFT_STEP_BY_RING;

	if (!context->faults)
		return step;
	if (!soft_before(sq->next, sq->fate.judged))
		judge(context->faults, qp, wqe);
	if (sq->next + 1 == sq->fate.judged)
		step = meet_fate(qp, wqe);
	if (step == SOFT_STEP_BY_RING && soft_is(wqe->opcode, SOFT_REMOTE) &&
	    soft_port_is_down(context, qp->endpoint.port))
		step = meet_dead_port(qp, wqe);
	return step;
}

static bool takes_receive(const struct soft_message *message)
{
	if (soft_is(message->opcode, SOFT_SENDS))
		return message->flags & SOFT_MESSAGE_FIRST;
	return message->opcode == SOFT_WRITE_IMM && (message->flags & SOFT_MESSAGE_LAST);
}

enum soft_verdict soft_faults_meet_message(struct soft_request *request)
{
	struct soft_endpoint *endpoint = request->endpoint;
	struct soft_faults *faults = endpoint->context->faults;
	const struct soft_fault_rule *rule;
	const struct soft_rwqe *rwqe;

	if (soft_port_is_down(endpoint->context, endpoint->port))
		return soft_request_refuse(request, SOFT_DROPPED,
					   "the port of queue %#x is down, as IBV_SOFT_FAULTS asks",
					   request->qp_num);
	/* Counting only messages that find a receive keeps the numbers free of timing. */
	rwqe = takes_receive(&request->message) ? soft_rq_peek(endpoint->rq) : NULL;
	if (!rwqe)
		return SOFT_ACCEPTED;
	if (soft_fault_plan_find(&faults->plan, SOFT_FAULT_RNR, ++faults->arrivals))
		return soft_request_refuse(request, SOFT_NOT_READY,
					   "queue %#x is not ready, as IBV_SOFT_FAULTS asks",
					   request->qp_num);
	rule = soft_fault_plan_find(&faults->plan, SOFT_FAULT_RECV, ++faults->receives);
	if (!rule)
		return SOFT_ACCEPTED;
	soft_rq_take(endpoint->context, endpoint->rq);
	soft_endpoint_fail_receive(endpoint, rwqe->wr_id, rule->status);
	return soft_request_refuse(
		request,
		rule->status == IBV_WC_LOC_LEN_ERR ? SOFT_RECEIVE_TOO_SHORT : SOFT_RECEIVE_FAULT,
		"receive %" PRIu64 " failed as IBV_SOFT_FAULTS asks", faults->receives);
}
