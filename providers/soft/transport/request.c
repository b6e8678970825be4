/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a refusal does, on each transport. */
#include "transport/request.h"

#include <stdarg.h>
#include <stdio.h>

#include "transport/xrc.h"

enum soft_verdict soft_request_refuse(const struct soft_request *request, enum soft_verdict verdict,
				      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(request->peer->context->reason, SOFT_REASON_SIZE, format, arguments);
	va_end(arguments);
	return verdict;
}

static void note_key_violation(const struct soft_request *request)
{
	struct soft_endpoint *target = request->endpoint;
	struct soft_context *context = target->context;
	struct soft_dc_trace *trace =
		&context->dc_traces[(target->view.lid - context->addresses.identity.base_lid) &
				    (SOFT_PORTS - 1)];

	trace->lids[trace->written++ % SOFT_DC_TRACE] = request->message.envelope.slid;
	target->key_violations++;
	if (target->reports_key_violation)
		soft_event_raise(context, &target->source, IBV_EXP_EVENT_DCT_KEY_VIOLATION);
	target->reports_key_violation = false;
}

/* An error that a completion reports raises no event. */
static void fail_responder(const struct soft_request *request, enum soft_verdict verdict)
{
	enum ibv_event_type event =
		verdict == SOFT_DENIED ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR;
	struct soft_endpoint *endpoint = request->endpoint;
	struct soft_context *context = request->peer->context;
	bool completed = verdict >= SOFT_RECEIVE_TOO_SHORT;

	if (request->xrc_target) {
		__atomic_store_n(&request->xrc_target->attr.qp_state, IBV_QPS_ERR,
				 __ATOMIC_RELEASE);
		if (!completed)
			soft_xrc_raise(context, request->xrc_target, event);
	} else if (endpoint->dct) {
		if (!completed)
			soft_event_raise(context, &endpoint->source,
					 verdict == SOFT_DENIED ? IBV_EXP_EVENT_DCT_ACCESS_ERR
								: IBV_EXP_EVENT_DCT_REQ_ERR);
	} else if (completed || soft_is_reliable(endpoint->view.transport)) {
		if (!completed)
			soft_event_raise(context, &endpoint->source, event);
		/* A QP connected to itself fails when it reads our reply, which has the status. */
		if (soft_request_source_qpn(request) != endpoint->number ||
		    !soft_endpoint_qp(endpoint)->reliable) {
			soft_qp_fail(soft_endpoint_qp(endpoint));
			return;
		}
	}
	if (endpoint)
		soft_endpoint_keep_reason(endpoint);
}

static void tell_requester(const struct soft_request *request, enum soft_verdict verdict)
{
	static const uint8_t statuses[] = {
		[SOFT_WRONG_KEY] = IBV_WC_REM_ACCESS_ERR,
		[SOFT_INVALID] = IBV_WC_REM_INV_REQ_ERR,
		[SOFT_DENIED] = IBV_WC_REM_ACCESS_ERR,
		[SOFT_RECEIVE_TOO_SHORT] = IBV_WC_REM_INV_REQ_ERR,
		[SOFT_RECEIVE_FAULT] = IBV_WC_REM_OP_ERR,
	};
	struct soft_peer *peer = request->peer;
	uint32_t length = strlen(peer->context->reason);

	peer->sources->refused[soft_request_source(request)] = true;
	memcpy(soft_reply_space(peer, length), peer->context->reason, length);
	if (verdict == SOFT_DROPPED)
		soft_reply(peer, SOFT_REPLY_DROPPED, length, 0);
	else if (verdict == SOFT_NOT_READY)
		soft_reply(peer, SOFT_REPLY_NOT_READY, length, request->endpoint->min_rnr_timer);
	else
		soft_reply(peer, SOFT_REPLY_ERROR, length, statuses[verdict]);
}

void soft_request_reject(struct soft_request *request, enum soft_verdict verdict)
{
	struct soft_context *context = request->peer->context;

	/* First our own side, so that it has happened when the requester learns of it. */
	if (verdict == SOFT_WRONG_KEY)
		note_key_violation(request);
	else if (verdict > SOFT_WRONG_KEY)
		fail_responder(request, verdict);
	if (soft_is_reliable(soft_request_transport(request)))
		tell_requester(request, verdict);
	else if (verdict < SOFT_WRONG_KEY)
		verbs_exp_log(context->ibv, VERBS_EXP_LOG_DEBUG,
			      "dropped a message from QP %#x: %s", soft_request_source_qpn(request),
			      context->reason);
}
