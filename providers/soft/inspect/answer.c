/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's account of itself. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/system.h"
#include "inspect/report.h"
#include "transport/faults/faults.h"
#include "verbs/context.h"

#define COPY_TEXT(to, text) snprintf(to, sizeof(to), "%s", text)

static const char *type_of(const struct soft_endpoint *endpoint)
{
	if (!endpoint->qp)
		return endpoint->dct ? "DCT" : "XRC_SRQ";
	switch ((int)endpoint->qp->qp_type) {
	case IBV_QPT_RC:
		return "RC";
	case IBV_QPT_UC:
		return "UC";
	case IBV_QPT_UD:
		return "UD";
	case IBV_QPT_RAW_PACKET:
		return "RAW";
	case IBV_EXP_QPT_DC_INI:
		return "DCI";
	default:
		return "XRC";
	}
}

static void describe_qp(const struct soft_qp *qp, struct soft_queue_report *report)
{
	const struct soft_sq *sq = &qp->sq;

	COPY_TEXT(report->state, soft_qp_state_name(qp->attr.qp_state));
	report->peer = qp->attr.dest_qp_num;
	report->sends_posted = sq->posted;
	report->sends_started = sq->next + (sq->offset != 0);
	report->sends_completed = sq->done;
	report->retries = sq->retries;
	report->rnr_retries = sq->rnr_retries;
	report->send_cq_unpolled = sq->cq ? soft_cq_count(sq->cq) : 0;
}

static void describe_queue(struct soft_endpoint *endpoint, struct soft_queue_report *report)
{
	*report = (struct soft_queue_report){
		.number = endpoint->number,
		.state = "RTR",
		.port = endpoint->port,
		.receives_posted = endpoint->rq ? endpoint->rq->posted : 0,
		.receives_used = endpoint->rq ? endpoint->rq->taken : 0,
		.recv_cq_unpolled = endpoint->cq ? soft_cq_count(endpoint->cq) : 0,
	};
	COPY_TEXT(report->type, type_of(endpoint));
	COPY_TEXT(report->reason, endpoint->reason ? endpoint->reason : "");
	if (endpoint->qp)
		describe_qp(soft_endpoint_qp(endpoint), report);
}

static void describe_context(struct soft_context *context, struct soft_context_report *report)
{
	const uint32_t *counts = to_verbs_context(context->ibv)->counts;

	COPY_TEXT(report->program, program_invocation_short_name);
	COPY_TEXT(report->device, context->ibv->device->name);
	report->pds = counts[SOFT_PD];
	report->mrs = counts[SOFT_MR];
	report->cqs = counts[SOFT_CQ];
	report->srqs = counts[SOFT_SRQ];
	report->qkey_violations = context->qkey_violations;
	for (uint32_t port = 1; port <= SOFT_PORTS; port++)
		report->ports_down |= (uint32_t)soft_port_is_down(context, port) << (port - 1);
}

void soft_inspect_answer(struct soft_context *context, int fd)
{
	struct soft_report *report = soft_memfd_map(fd, 0, sizeof(*report));
	uint32_t count = 0;

	if (!report)
		return;
	describe_context(context, &report->context);
	for (uint32_t index = 0; index < context->index_end; index++)
		if (context->endpoints[index])
			describe_queue(context->endpoints[index], &report->queues[count++]);
	report->context.queue_count = count;
	store_release(&report->complete, true); /* pairs with has_answered() */
	munmap(report, sizeof(*report));
}
