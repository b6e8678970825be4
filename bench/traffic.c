/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The timed loops between two ends. A checking run takes the same loops and verifies each byte. */
#include <endian.h>
#include <string.h>

#include "endpoint.h"
#include "runners.h"

/* Only 8-byte replies are in host order. Each atomic found its own number and left the next. */
static void verify_atomic_reply(const struct endpoint *end, const void *reply, uint64_t number)
{
	uint64_t expected[4] = { end->work.size == 8 ? number : htobe64(number) };
	uint32_t narrow = htobe32(number);

	if (memcmp(reply, end->work.size == 4 ? (void *)&narrow : expected, end->work.size) != 0)
		team_fail("the reply to atomic %ju is wrong", (uintmax_t)number);
}

static void verify_replies(const struct endpoint *end, uint64_t first, uint64_t count)
{
	for (uint64_t number = first; number < first + count; number++) {
		const uint8_t *reply = end->local.bytes + slot_offset(end, number);

		if (is_atomic(&end->work))
			verify_atomic_reply(end, reply, number);
		else if (end->work.op == OP_READ)
			payload_verify(reply, end->work.size, number % end->slots);
	}
}

static inline void retire_until(struct endpoint *end, uint64_t outstanding)
{
	while (end->posted - end->retired > outstanding) {
		uint64_t count = end->poll(&end->send_queue) * end->signal_every;

		if (end->check)
			verify_replies(end, end->retired, count);
		end->retired += count;
	}
}

static void restage_list(struct endpoint *end)
{
	for (unsigned i = 0; i < end->work.list; i++) {
		uint8_t *slot = end->local.bytes + slot_offset(end, end->posted + i);

		post_aim(end, i, end->posted + i);
		if (end->check && carries_payload(&end->work))
			payload_fill(slot, end->work.size, end->posted + i);
		else if (end->check)
			memset(slot, 0xff, end->work.size);
	}
}

static bool requests_vary(const struct endpoint *end)
{
	return end->check || end->work.regions > 1 || end->work.op == OP_CSWAP ||
	       end->work.op == OP_MASKED_CSWAP;
}

static inline void post_list(struct endpoint *end, bool restage)
{
	bool signal;

	retire_until(end, end->depth - end->work.list);
	if (restage)
		restage_list(end);
	end->unsignalled += end->work.list;
	signal = end->unsignalled == end->signal_every;
	if (signal)
		end->unsignalled = 0;
	end->post(end, signal);
	end->posted += end->work.list;
}

static void verify_arrivals(const struct endpoint *end, uint64_t first, uint64_t count)
{
	for (uint64_t number = first; number < first + count; number++)
		payload_verify(end->inbox.bytes + slot_offset(end, number) + end->header,
			       end->work.size, number);
}

static inline void repost_receives(struct endpoint *end)
{
	while (end->received + end->receive_depth - end->receives_posted >= end->repost_batch)
		post_receives(end, end->repost_batch);
}

static inline void take_receives(struct endpoint *end)
{
	unsigned count = end->poll(&end->receive_queue);

	if (end->check)
		verify_arrivals(end, end->received, count);
	end->received += count;
}

static void receive_until(struct endpoint *end, uint64_t total)
{
	while (end->received < total) {
		take_receives(end);
		repost_receives(end);
	}
}

static void stream_from_initiator(void *state, uint64_t count)
{
	struct endpoint *end = state;
	const struct workload *work = &end->work;
	bool lossy = work->transport == TRANSPORT_UC || work->transport == TRANSPORT_UD;
	uint64_t credit = lossy && consumes_receives(work) ? 0 : UINT64_MAX;
	bool restage = requests_vary(end);

	for (uint64_t total = end->posted + count; end->posted < total;) {
		while (end->posted + work->list > credit)
			credit = atomic_load_explicit(&end->peer->receives_posted,
						      memory_order_acquire);
		post_list(end, restage);
	}
	retire_until(end, 0);
	atomic_store_explicit(&end->own->finished, end->posted, memory_order_release);
}

static void await_last_byte(const struct endpoint *end, uint64_t number)
{
	size_t last = end->work.size - 1;
	const uint8_t *byte = end->inbox.bytes + slot_offset(end, number) + last;
	uint8_t expected = payload_byte(last, number);

	while (__atomic_load_n(byte, __ATOMIC_ACQUIRE) != expected)
		;
}

/* An idle target makes no call at all: it sleeps in the barrier that ends the round. */
static void stream_to_target(void *state, uint64_t count)
{
	struct endpoint *end = state;
	uint64_t first = end->received;
	bool verify = end->check && end->work.op == OP_WRITE;

	if (consumes_receives(&end->work)) {
		receive_until(end, first + count);
		return;
	}
	end->received += count;
	if (end->work.target_spins || verify)
		while (atomic_load_explicit(&end->peer->finished, memory_order_acquire) <
		       end->received)
			spin_pause();
	if (!verify)
		return;
	/* A UC write completes before it arrives. */
	if (end->work.transport == TRANSPORT_UC)
		await_last_byte(end, end->received - 1);
	if (end->dm)
		buffers_copy_device_memory(end, IBV_EXP_DM_CPY_TO_HOST);
	verify_arrivals(end, first, count);
}

static inline void await_message(struct endpoint *end)
{
	uint64_t number = end->received;

	if (end->work.op != OP_WRITE) {
		while (end->received == number)
			take_receives(end);
		return;
	}
	await_last_byte(end, number);
	if (end->check)
		verify_arrivals(end, number, 1);
	end->received++;
}

static void ping_pong(void *state, uint64_t count)
{
	struct endpoint *end = state;
	size_t last = end->work.size - 1;
	bool restage = requests_vary(end), marks = end->work.op == OP_WRITE && !end->check;

	while (count--) {
		if (end->rank == 1)
			await_message(end);
		if (marks)
			end->local.bytes[last] = payload_byte(last, end->posted);
		post_list(end, restage);
		/* The chores are done while the message travels. */
		retire_until(end, end->depth - 1);
		if (end->work.op != OP_WRITE)
			repost_receives(end);
		if (end->rank == 0)
			await_message(end);
	}
	retire_until(end, 0);
}

/* Posts each answer in advance, behind a wait for its question. The device does the rest. */
static void relay(void *state, uint64_t count)
{
	struct endpoint *end = state;
	struct ibv_exp_send_wr *bad, wait = {
		.exp_opcode = IBV_EXP_WR_CQE_WAIT,
		.exp_send_flags = IBV_EXP_SEND_WAIT_EN_LAST,
		.task.cqe_wait = { .cq = end->receive_queue.cq, .cq_count = 1 },
	};

	while (count--) {
		retire_until(end, end->depth - 1);
		receive_until(end, end->retired);
		TRY(ibv_exp_post_send(end->qp, &wait, &bad));
		post_list(end, end->check);
	}
	retire_until(end, 0);
	receive_until(end, end->retired);
}

static void offer_for_reading(struct endpoint *end)
{
	for (uint64_t slot = 0; slot < end->slots; slot++)
		payload_fill(end->inbox.bytes + slot_offset(end, slot), end->work.size, slot);
	if (end->dm)
		buffers_copy_device_memory(end, IBV_EXP_DM_CPY_TO_DEVICE);
}

double run_traffic(const struct run *run, unsigned rank)
{
	struct workload work = *run->work;
	struct run own = *run;
	void (*step)(void *, uint64_t) = rank ? stream_to_target : stream_from_initiator;
	struct endpoint *end;
	double time;

	if (is_ping_pong(&work))
		step = ping_pong;
	if (work.op == OP_RELAY && rank == 1) {
		step = relay;
		work.poll = POLL_EVENT;
	}
	own.work = &work;
	end = endpoint_connect(&own, rank);
	endpoint_add_idle_qps(end);
	if (work.op == OP_READ && run->check)
		offer_for_reading(end);
	time = team_time(step, end, end->depth);
	host_close(&end->host);
	return is_ping_pong(&work) ? time / 2 : time;
}
