/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Waiting, up to a deadline, for completions and events. */
#include <inttypes.h>
#include <sched.h>

#include "traffic.h"

enum {
	SPINS_BEFORE_YIELD = 200
};

struct polling {
	enum queue queue;
	int milliseconds;
	bool found;
	struct ibv_wc wc;
};

struct awaited_event {
	enum ibv_event_type type;
	const void *object;
};

static int poll_once(struct ibv_cq *cq, bool exp, struct ibv_exp_wc *wc)
{
	struct ibv_wc stable = { 0 };
	int count;

	if (exp)
		return ibv_exp_poll_cq(cq, 1, wc, sizeof(*wc));
	count = ibv_poll_cq(cq, 1, &stable);
	memcpy(wc, &stable, sizeof(stable));
	return count;
}

static bool poll_until(struct ibv_cq *cq, bool exp, uint64_t deadline, struct ibv_exp_wc *wc)
{
	for (unsigned int spins = 0;; spins++) {
		bool late = now_ns() > deadline;
		int count = poll_once(cq, exp, wc);

		if (count < 0 || count > 1)
			fail_test("polling for one entry returned %d", count);
		if (count || late)
			return count;
		if (spins > SPINS_BEFORE_YIELD)
			sched_yield();
	}
}

static void poll_here(struct end *end, void *argument)
{
	struct polling *polling = argument;
	struct ibv_exp_wc wc = { 0 };

	polling->found =
		poll_until(polling->queue == SEND_QUEUE ? end->send_cq : end->recv_cq,
			   end->config.api == EXP_API, deadline_in(polling->milliseconds), &wc);
	memcpy(&polling->wc, &wc, sizeof(polling->wc));
}

bool poll_within(struct end *end, enum queue queue, int milliseconds, struct ibv_wc *wc)
{
	struct polling polling = { .queue = queue, .milliseconds = milliseconds };

	end_run(end, poll_here, &polling, sizeof(polling));
	*wc = polling.wc;
	return polling.found;
}

static void check_completion(bool found, uint64_t found_id, enum ibv_wc_status found_status,
			     uint64_t id, enum ibv_wc_status status)
{
	if (!found)
		fail_test("request %" PRIu64 " never completed; expected \"%s\"", id,
			  ibv_wc_status_str(status));
	if (found_id != id || found_status != status)
		fail_test("request %" PRIu64 " completed with \"%s\"; expected %" PRIu64
			  " with \"%s\"",
			  found_id, ibv_wc_status_str(found_status), id, ibv_wc_status_str(status));
}

struct ibv_wc await_completion(struct end *end, enum queue queue, uint64_t id,
			       enum ibv_wc_status status)
{
	struct ibv_wc wc;
	bool found = poll_within(end, queue, PATIENCE_MS, &wc);

	check_completion(found, wc.wr_id, wc.status, id, status);
	return wc;
}

struct ibv_exp_wc await_exp_completion(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status)
{
	struct ibv_exp_wc wc = { 0 };
	bool found = poll_until(cq, true, deadline_in(PATIENCE_MS), &wc);

	check_completion(found, wc.wr_id, wc.status, id, status);
	return wc;
}

struct ibv_wc complete_request(struct end *end, enum ibv_wc_status status,
			       const struct request *request)
{
	int error = try_send(end, request);

	if (error)
		fail_test("posting opcode %d gave error %d", request->opcode, error);
	return await_completion(end, SEND_QUEUE, request->id, status);
}

void check_quiet(struct end *end)
{
	struct ibv_wc wc;

	sleep_ms(QUIET_MS);
	if (poll_within(end, SEND_QUEUE, 0, &wc) || poll_within(end, RECEIVE_QUEUE, 0, &wc))
		fail_test("request %" PRIu64 " completed unexpectedly, with \"%s\"", wc.wr_id,
			  ibv_wc_status_str(wc.status));
}

static void await_event_here(struct end *end, void *argument)
{
	const struct awaited_event *awaited = argument;
	struct ibv_async_event event;

	if (!readable_within(end->context->async_fd, PATIENCE_MS))
		fail_test("no event came; expected \"%s\"", ibv_event_type_str(awaited->type));
	expect_ok(ibv_get_async_event(end->context, &event));
	ibv_ack_async_event(&event);
	if (event.event_type != awaited->type)
		fail_test("got event \"%s\"; expected \"%s\"", ibv_event_type_str(event.event_type),
			  ibv_event_type_str(awaited->type));
	if (event.element.qp != awaited->object)
		fail_test("event \"%s\" names another object", ibv_event_type_str(awaited->type));
}

void await_event(struct end *end, enum ibv_event_type type, const void *object)
{
	struct awaited_event awaited = { type, object };

	end_run(end, await_event_here, &awaited, sizeof(awaited));
}

static void no_event_here(struct end *end, void *unused)
{
	struct ibv_async_event event;

	(void)unused;
	if (!readable_within(end->context->async_fd, QUIET_MS))
		return;
	expect_ok(ibv_get_async_event(end->context, &event));
	fail_test("unexpected event \"%s\"", ibv_event_type_str(event.event_type));
}

void check_no_event(struct end *end)
{
	end_run(end, no_event_here, NULL, 0);
}

void await_cq_event(struct end *end, struct ibv_cq *cq)
{
	struct ibv_cq *found;
	void *cq_context;

	if (!readable_within(end->channel->fd, PATIENCE_MS))
		fail_test("no completion event came");
	expect_ok(ibv_get_cq_event(end->channel, &found, &cq_context));
	ibv_ack_cq_events(found, 1);
	if (found != cq || cq_context != cq->cq_context)
		fail_test("the completion event names another CQ");
}

size_t payload_offset(const struct end *end)
{
	return end->config.transport == UD ? GRH_BYTES : 0;
}

void check_delivery(struct end *from, struct end *to, uint32_t length)
{
	enum {
		ID = 7777
	};
	size_t source = random_below(from->config.size - length);
	size_t header = payload_offset(to);
	/* The header's bytes are undefined, so they go where the payload then overwrites them. */
	struct request receive = { .id = ID,
				   .num_sge = 2,
				   .sges = { buffer_sge(to, 0, header),
					     buffer_sge(to, 0, length) } };

	expect(length >= header);
	if (!header)
		receive = (struct request){ .id = ID, .length = length };
	expect_ok(try_receive(to, &receive));
	complete_request(
		from, OK,
		REQUEST(.opcode = IBV_WR_SEND, .id = ID, .local = source, .length = length));
	expect_eq(await_completion(to, RECEIVE_QUEUE, ID, OK).byte_len, header + length);
	model_copy(to, 0, from, source, length);
	check_memory(to);
}

void send_empty_messages(int count, unsigned int flags)
{
	for (int i = 0; i < count; i++) {
		expect_ok(try_receive(server, REQUEST(.id = (uint64_t)i)));
		complete_request(client, OK, REQUEST(.opcode = IBV_WR_SEND, .flags = flags));
	}
}
