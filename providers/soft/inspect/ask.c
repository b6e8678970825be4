/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Asking a fabric's contexts about themselves, without becoming one of them. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/system.h"
#include "fabric/socket.h"
#include "inspect/report.h"
#include "verbs/settings.h"

#define LOOK_EVERY (200 * SOFT_USEC)
#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

struct question {
	struct soft_link link;
	struct soft_report *report; /* NULL until the question has gone */
};

struct inquiry {
	struct soft_node asker;
	size_t count;
	struct question questions[SOFT_NODES];
};

static bool has_answered(const struct question *question)
{
	return question->report && load_acquire(&question->report->complete);
}

/* A socket that is full, or not yet there, is no error: the question is put again. */
static int put_question(struct soft_node *asker, struct question *question)
{
	struct soft_report *report;
	int error;

	asker->segment_fd = soft_memfd_create("ibv-soft-report", sizeof(*report));
	if (asker->segment_fd < 0)
		return errno;
	report = soft_memfd_map(asker->segment_fd, 0, sizeof(*report));
	error = report ? 0 : errno;
	if (report)
		soft_link_greet(asker, &question->link);
	if (report && question->link.greeting_due)
		munmap(report, sizeof(*report));
	else
		question->report = report;
	close(asker->segment_fd);
	return error;
}

static int await_answers(struct inquiry *inquiry, uint64_t deadline)
{
	for (;;) {
		bool waiting = false;

		for (size_t i = 0; i < inquiry->count; i++) {
			struct question *question = &inquiry->questions[i];
			int error;

			if (has_answered(question) || !soft_link_is_alive(&question->link))
				continue;
			waiting = true;
			error = question->report ? 0 : put_question(&inquiry->asker, question);
			if (error)
				return error;
		}
		if (!waiting || soft_now() >= deadline)
			return 0;
		nanosleep(&(struct timespec){ .tv_nsec = LOOK_EVERY }, NULL);
	}
}

static void pass_on(const struct question *question, soft_report_visitor *visit, void *argument)
{
	struct soft_context_report context = { 0 };
	struct soft_queue_report *queues = NULL;

	if (has_answered(question)) {
		context = question->report->context;
		context.answered = true;
		context.queue_count = soft_min(context.queue_count, SOFT_NODE_INDEXES);
		TERMINATE(context.program);
		TERMINATE(context.device);
		queues = question->report->queues;
	} else if (!soft_link_is_alive(&question->link)) {
		return;
	}
	for (uint32_t i = 0; i < context.queue_count; i++) {
		TERMINATE(queues[i].type);
		TERMINATE(queues[i].state);
		TERMINATE(queues[i].reason);
	}
	context.node = question->link.number;
	context.pid = question->link.record->pid;
	visit(&context, queues, argument);
}

static int inquire(struct inquiry *inquiry, uint64_t deadline, soft_report_visitor *visit,
		   void *argument)
{
	struct soft_node *asker = &inquiry->asker;
	int error;

	asker->number = SOFT_REGISTRY_NODE;
	soft_list_init(&asker->links);
	asker->socket_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (asker->socket_fd < 0)
		return errno;
	for (uint32_t number = 1; number < SOFT_REGISTRY_NODE; number++)
		if (soft_node_is_alive(&asker->registry->nodes[number]))
			soft_link_init(asker, &inquiry->questions[inquiry->count++].link, number);
	error = await_answers(inquiry, deadline);
	close(asker->socket_fd);
	for (size_t i = 0; i < inquiry->count; i++) {
		if (!error)
			pass_on(&inquiry->questions[i], visit, argument);
		if (inquiry->questions[i].report)
			munmap(inquiry->questions[i].report, sizeof(struct soft_report));
	}
	return error;
}

__attribute__((visibility("default"))) int verbs_exp_inspect_fabric(const char *name,
								    unsigned int timeout_ms,
								    soft_report_visitor *visit,
								    void *argument)
{
	uint64_t fabric_id;
	int error = name ? soft_fabric_id(name, &fabric_id) : soft_read_fabric(NULL, &fabric_id);
	struct inquiry *inquiry;

	if (error)
		return error;
	inquiry = calloc(1, sizeof(*inquiry));
	if (!inquiry)
		return verbs_exp_refuse(NULL, ENOMEM, "no memory to inspect the fabric");
	error = soft_node_open(&inquiry->asker, fabric_id, false);
	if (!error) {
		int segment_fd = inquiry->asker.segment_fd;

		error = inquire(inquiry, soft_now() + timeout_ms * SOFT_MSEC, visit, argument);
		inquiry->asker.segment_fd = segment_fd;
		soft_node_close(&inquiry->asker);
	}
	free(inquiry);
	if (!error)
		return 0;
	return verbs_exp_refuse(NULL, error, "cannot inspect the fabric: %s",
				error == EPROTO ? "another release is using it" : strerror(error));
}
