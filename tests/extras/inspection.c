/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Listing a fabric's contexts and queues from outside. */
#include <unistd.h>

#include "inject.h"
#include "providers/soft/inspect/inspect.h"

struct sighting {
	pid_t pid;
	int contexts, matches;
	struct soft_context_report context;
	struct soft_queue_report queue; /* its last */
};

static void note(const struct soft_context_report *context, const struct soft_queue_report *queues,
		 void *argument)
{
	struct sighting *sighting = argument;

	sighting->contexts++;
	if (context->pid != sighting->pid)
		return;
	sighting->matches++;
	sighting->context = *context;
	if (context->queue_count)
		sighting->queue = queues[context->queue_count - 1];
}

static struct sighting look_for(pid_t pid, unsigned int timeout_ms)
{
	struct sighting sighting = { .pid = pid };

	expect_ok(verbs_exp_inspect_fabric(NULL, timeout_ms, note, &sighting));
	return sighting;
}

TEST(an_idle_process_shows_its_queues_and_counters)
{
	struct sighting seen;

	pair_open(.way = RINGS);
	for (int i = 0; i < 5; i++)
		post_receive(server, .id = i);
	for (int i = 0; i < 3; i++)
		perform(client, OK, IBV_WR_SEND);
	seen = look_for(server->pid, PATIENCE_MS);
	expect_eq(seen.contexts, 2);
	expect(seen.context.answered && !strcmp(seen.context.device, "soft_0"));
	expect(strstr(seen.context.program, "device-faults"));
	expect(seen.context.pds == 1 && seen.context.mrs == 1 && seen.context.cqs == 2);
	expect_eq(seen.context.queue_count, 1);
	expect(!strcmp(seen.queue.type, "RC") && !strcmp(seen.queue.state, "RTS"));
	expect_eq(seen.queue.number, server->self.qpn);
	expect_eq(seen.queue.peer, client->self.qpn);
	expect_eq(seen.queue.receives_posted, 5);
	expect_eq(seen.queue.receives_used, 3);
	expect_eq(seen.queue.recv_cq_unpolled, 3);
	expect_eq(look_for(getpid(), PATIENCE_MS).queue.sends_completed, 3);
}

TEST_EACH(every_kind_of_queue_has_a_name, transport, TRANSPORTS)
{
	static const char *const initiators[] = { "RC", "XRC", "DCI", "UC", "UD" };
	static const char *const targets[] = { "RC", "XRC_SRQ", "DCT", "UC", "UD" };

	pair_open(.way = RINGS, .transport = transport);
	expect(!strcmp(look_for(getpid(), PATIENCE_MS).queue.type, initiators[transport]));
	expect(!strcmp(look_for(server->pid, PATIENCE_MS).queue.type, targets[transport]));
}

TEST(a_failed_qp_shows_its_reason)
{
	struct sighting seen;

	pair_open(.way = RINGS);
	inject(client, "port2_down:now");
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .length = 8,
		.remote = server->config.size);
	seen = look_for(getpid(), PATIENCE_MS);
	expect(!strcmp(seen.queue.state, "ERR") && strstr(seen.queue.reason, "past"));
	expect_eq(seen.context.ports_down, 2);
}

TEST(a_stopped_process_does_not_answer_and_a_dead_one_is_gone)
{
	struct sighting seen;
	pid_t pid;

	pair_open(.way = RINGS);
	pid = server->pid;
	end_stop(server);
	/* More often than its socket has room for. */
	for (int i = 0; i < 600; i++) {
		seen = look_for(pid, 0);
		expect(seen.matches == 1 && !seen.context.answered && !seen.context.queue_count);
	}
	end_resume(server);
	expect(look_for(pid, PATIENCE_MS).context.answered);
	expect_delivery(client, server, 100);
	end_kill(server);
	seen = look_for(pid, PATIENCE_MS);
	expect(seen.contexts == 1 && !seen.matches);
}

TEST(another_fabric_is_empty)
{
	struct sighting seen = { 0 };
	char name[64];

	pair_open();
	snprintf(name, sizeof(name), "../unused-%d", getpid());
	expect_ok(verbs_exp_inspect_fabric(name, PATIENCE_MS, note, &seen));
	expect_eq(seen.contexts, 0);
}
