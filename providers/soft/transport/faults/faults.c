/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Arming a plan, and the faults that raise events: ports that go down, and fatal errors. */
#include "transport/faults/faults.h"

#include "transport/timer.h"

static void set_port(struct soft_faults *faults, uint32_t number, bool down)
{
	struct soft_fault_port *port = &faults->ports[number - 1];
	struct soft_context *context = faults->context;

	soft_timer_stop(&port->recovery.timer);
	if (port->down == down || faults->dead)
		return;
	port->down = down;
	/* Peers that bypass the ring would not notice. */
	for (uint32_t index = 0; index < context->index_end; index++) {
		struct soft_endpoint *endpoint = context->endpoints[index];

		if (endpoint && endpoint->port == number && (endpoint->qp || endpoint->dct))
			(down ? soft_endpoint_withdraw : soft_endpoint_publish)(endpoint);
	}
	soft_event_raise(context, &port->source, down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
}

static void recover_port(struct soft_timer *timer)
{
	struct soft_fault_port *port = container_of(timer, struct soft_fault_port, recovery.timer);

	set_port(port->recovery.faults, port->source.event.element.port_num, false);
}

static void kill_qp(struct soft_qp *qp, bool with_event)
{
	struct soft_endpoint *endpoint = &qp->endpoint;

	if (qp->attr.qp_state == IBV_QPS_RESET || qp->attr.qp_state == IBV_QPS_ERR)
		return;
	if (with_event)
		soft_event_raise(endpoint->context, &endpoint->source, IBV_EVENT_QP_FATAL);
	soft_context_explain(endpoint->context, "IBV_SOFT_FAULTS asked for a fatal error of the %s",
			     with_event ? "QP" : "device");
	soft_qp_fail(qp);
}

static void kill_all(struct soft_faults *faults)
{
	struct soft_context *context = faults->context;

	for (uint32_t index = 0; index < context->index_end; index++) {
		struct soft_endpoint *endpoint = context->endpoints[index];

		if (soft_endpoint_qp(endpoint))
			kill_qp(soft_endpoint_qp(endpoint), !faults->dead);
		else if (endpoint && faults->dead)
			soft_endpoint_withdraw(endpoint);
	}
}

void soft_faults_strike(struct soft_faults *faults, const struct soft_fault_rule *rule,
			struct soft_qp *qp)
{
	if (faults->dead)
		return;
	if (rule->fault == SOFT_FAULT_PORT_DOWN) {
		set_port(faults, rule->port, true);
		if (rule->duration != SOFT_NEVER)
			soft_timer_start(faults->context,
					 &faults->ports[rule->port - 1].recovery.timer,
					 rule->duration);
	} else if (rule->fault == SOFT_FAULT_DEVICE_FATAL) {
		faults->dead = true;
		soft_event_raise(faults->context, &faults->device, IBV_EVENT_DEVICE_FATAL);
		kill_all(faults);
	} else if (qp) {
		kill_qp(qp, true);
	} else {
		kill_all(faults);
	}
}

static void strike_on_time(struct soft_timer *timer)
{
	struct soft_fault_alarm *alarm = container_of(timer, struct soft_fault_alarm, timer);
	struct soft_faults *faults = alarm->faults;

	soft_faults_strike(faults, &faults->plan.rules[alarm - faults->alarms], NULL);
}

void soft_faults_init(struct soft_faults *faults, struct soft_context *context)
{
	faults->context = context;
	for (size_t i = 0; i < SOFT_MAX_FAULT_RULES; i++) {
		faults->alarms[i].faults = faults;
		soft_timer_init(&faults->alarms[i].timer, strike_on_time);
	}
	for (int i = 0; i < SOFT_PORTS; i++) {
		faults->ports[i].recovery.faults = faults;
		faults->ports[i].source.event.element.port_num = i + 1;
		soft_timer_init(&faults->ports[i].recovery.timer, recover_port);
	}
}

static bool keeps_down(const struct soft_fault_plan *plan, uint32_t port)
{
	for (const struct soft_fault_rule *rule = plan->rules; rule < plan->rules + plan->count;
	     rule++)
		if (rule->port == port && rule->timed && !rule->after)
			return true;
	return false;
}

/* Gates the send queues or not, and spares the requests that have started. */
static void prepare_queues(struct soft_context *context)
{
	for (uint32_t index = 0; index < context->index_end; index++) {
		struct soft_qp *qp = soft_endpoint_qp(context->endpoints[index]);

		if (!qp)
			continue;
		soft_sq_set_gated(qp);
		qp->sq.fate = (struct soft_fate){ .judged = qp->sq.next + (qp->sq.offset != 0) };
	}
}

void soft_faults_arm(struct soft_faults *faults, const struct soft_fault_plan *plan)
{
	struct soft_context *context = faults->context;

	for (uint32_t port = 1; port <= SOFT_PORTS; port++)
		if (!keeps_down(plan, port))
			set_port(faults, port, false);
	faults->plan = *plan;
	faults->requests = faults->unreliable_messages = faults->arrivals = faults->receives = 0;
	context->faults = plan->count || faults->dead ? faults : NULL;
	soft_flows_forget(context);
	prepare_queues(context);
	for (size_t i = 0; i < SOFT_MAX_FAULT_RULES; i++) {
		const struct soft_fault_rule *rule = &faults->plan.rules[i];

		soft_timer_stop(&faults->alarms[i].timer);
		if (i >= plan->count || !rule->timed)
			continue;
		if (rule->after)
			soft_timer_start(context, &faults->alarms[i].timer, rule->after);
		else
			soft_faults_strike(faults, rule, NULL);
	}
}
