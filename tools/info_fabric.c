/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Describes the live processes and queues of a software fabric as JSON. */
#include "providers/soft/inspect/inspect.h"

#include "info.h"

enum {
	ANSWER_TIMEOUT_MS = 1000
};

#define COPY_NUMBER(object, report, member)                                                        \
	json_object_set_new(object, #member, json_integer((report)->member))
#define COPY_TEXT(object, report, member)                                                          \
	json_object_set_new(object, #member, text((report)->member))

static json_t *describe_queue(const struct soft_queue_report *report)
{
	json_t *queue = json_object();

	COPY_NUMBER(queue, report, number);
	COPY_TEXT(queue, report, type);
	COPY_TEXT(queue, report, state);
	COPY_NUMBER(queue, report, port);
	COPY_NUMBER(queue, report, peer);
	COPY_NUMBER(queue, report, sends_posted);
	COPY_NUMBER(queue, report, sends_started);
	COPY_NUMBER(queue, report, sends_completed);
	COPY_NUMBER(queue, report, retries);
	COPY_NUMBER(queue, report, rnr_retries);
	COPY_NUMBER(queue, report, receives_posted);
	COPY_NUMBER(queue, report, receives_used);
	COPY_NUMBER(queue, report, send_cq_unpolled);
	COPY_NUMBER(queue, report, recv_cq_unpolled);
	COPY_TEXT(queue, report, reason);
	return queue;
}

static void add_context(const struct soft_context_report *report,
			const struct soft_queue_report *queue_reports, void *contexts)
{
	json_t *context = json_object();

	COPY_NUMBER(context, report, node);
	COPY_NUMBER(context, report, pid);
	json_object_set_new(context, "answered", json_boolean(report->answered));
	if (report->answered) {
		json_t *queues = json_array();

		COPY_TEXT(context, report, program);
		COPY_TEXT(context, report, device);
		COPY_NUMBER(context, report, pds);
		COPY_NUMBER(context, report, mrs);
		COPY_NUMBER(context, report, cqs);
		COPY_NUMBER(context, report, srqs);
		COPY_NUMBER(context, report, qkey_violations);
		COPY_NUMBER(context, report, ports_down);
		for (uint32_t i = 0; i < report->queue_count; i++)
			json_array_append_new(queues, describe_queue(&queue_reports[i]));
		json_object_set_new(context, "queues", queues);
	}
	json_array_append_new(contexts, context);
}

json_t *describe_fabric(const char *name)
{
	json_t *contexts = json_array();

	if (!verbs_exp_inspect_fabric(name, ANSWER_TIMEOUT_MS, add_context, contexts))
		return contexts;
	json_decref(contexts);
	return NULL;
}
