/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a program that polls the data itself may rely on. */
#include <sched.h>
#include <stdatomic.h>

#include "support/traffic.h"

enum {
	LINE = 64,
	LINE_WORDS = LINE / sizeof(uint64_t),
	WATCH_MS = 120
};

struct watch {
	size_t length;
	_Atomic bool *stop;
};

static const size_t lengths[] = { KIB, 128 * KIB };

static _Atomic uint64_t *words_of(const struct end *end)
{
	return (_Atomic uint64_t *)end->buffer;
}

static struct watch open_watched(int variant)
{
	struct watch watch = { lengths[variant % 2], map_pages(PAGE, MAP_SHARED) };

	pair_open(.way = RINGS + variant / 2, .size = watch.length);
	memset(server->model, 0, watch.length);
	end_store(server);
	return watch;
}

/* Reading downwards, a line is never older than one above it, if writes ascend. */
static void watch_writes(struct end *end, void *argument)
{
	const struct watch *watch = argument;

	while (!*watch->stop) {
		uint64_t above = 0;

		for (size_t line = watch->length / LINE; line--;) {
			uint64_t version = words_of(end)[line * LINE_WORDS + LINE_WORDS - 1];

			if (version < above)
				fail_here("line %zu landed after a later one", line);
			above = version;
		}
	}
}

TEST_EACH(writes_ascend_by_cache_line, variant, 2 * (WAYS - RINGS))
{
	struct watch watch = open_watched(variant);
	uint64_t deadline = deadline_in(WATCH_MS);

	expect(ibv_query_qp_data_in_order(client->qp, IBV_WR_RDMA_WRITE, 0));
	end_start(server, watch_writes, &watch, sizeof(watch));
	for (uint64_t version = 1; now_ns() < deadline; version++) {
		for (size_t i = 0; i < watch.length / sizeof(version); i++)
			atomic_store_explicit(&words_of(client)[i], version, memory_order_relaxed);
		perform(client, OK, IBV_WR_RDMA_WRITE, .length = (uint32_t)watch.length);
	}
	*watch.stop = true;
	end_finish(server, &watch, sizeof(watch));
}

static void write_downwards(struct end *end, void *argument)
{
	const struct watch *watch = argument;

	for (uint64_t version = 1; !*watch->stop; version++)
		for (size_t line = watch->length / LINE; line--;)
			atomic_store_explicit(&words_of(end)[line * LINE_WORDS], version,
					      memory_order_release);
}

/* Against a writer that descends, a read that ascends never meets an older version. */
TEST_EACH(reads_ascend_by_cache_line, variant, 2 * (WAYS - RINGS))
{
	struct watch watch = open_watched(variant);
	uint64_t deadline = deadline_in(WATCH_MS);

	end_start(server, write_downwards, &watch, sizeof(watch));
	while (now_ns() < deadline) {
		perform(client, OK, IBV_WR_RDMA_READ, .length = (uint32_t)watch.length);
		for (size_t line = 1; line < watch.length / LINE; line++)
			if (words_of(client)[line * LINE_WORDS] <
			    words_of(client)[(line - 1) * LINE_WORDS])
				fail_here("line %zu was read before an earlier one", line);
	}
	*watch.stop = true;
	end_finish(server, &watch, sizeof(watch));
}

enum {
	VOLLEYS = 150,
	VOLLEY_OFFSET = 3
};

static uint32_t volley_length(int volley)
{
	static const uint32_t choices[] = { 1, 2, 9, 33, 64, 100, 1000, 4099, 40001 };

	return choices[volley % ARRAY_SIZE(choices)];
}

/* As qperf does: wait for the last byte, then overwrite the message and send it back. */
static void volley(struct end *end, void *argument)
{
	uint8_t *bytes = end->buffer + VOLLEY_OFFSET;
	uint64_t deadline = deadline_in(3 * PATIENCE_MS);

	for (int turn = *(int *)argument; turn < VOLLEYS; turn += 2) {
		uint32_t length = turn ? volley_length(turn - 1) : 0;

		while (length && ((_Atomic uint8_t *)bytes)[length - 1] != turn) {
			expect(now_ns() < deadline);
			sched_yield();
		}
		for (uint32_t i = length; i--;)
			expect_eq(bytes[i], turn);
		memset(bytes, turn + 1, volley_length(turn));
		perform(end, OK, IBV_WR_RDMA_WRITE, .local = VOLLEY_OFFSET, .remote = VOLLEY_OFFSET,
			.length = volley_length(turn));
	}
}

TEST_EACH(the_last_byte_lands_last_and_once, variant, 2 * (WAYS - RINGS))
{
	int first_turn[] = { 0, 1 };

	pair_open(.way = RINGS + variant / 2,
		  .extra_rights = variant % 2 ? IBV_ACCESS_RELAXED_ORDERING : 0);
	memset(client->buffer, 0, client->config.size);
	memset(server->model, 0, server->config.size);
	end_store(server);
	end_start(server, volley, &first_turn[1], sizeof(int));
	volley(client, &first_turn[0]);
	end_finish(server, &first_turn[1], sizeof(int));
}

TEST_EACH(a_fence_waits_for_an_earlier_read, way, WAYS)
{
	const uint32_t half = 512 * KIB;

	pair_open(.way = way, .size = 2 * (size_t)half);
	post_send(client, IBV_WR_RDMA_READ, .length = half, .unsignalled = true);
	perform(client, OK, IBV_WR_RDMA_WRITE, .remote = half, .length = half,
		.flags = IBV_SEND_FENCE);
	model_copy(server, half, server, 0, half);
	expect_memory(server);
}

TEST_EACH(a_write_does_not_overtake_a_waiting_send, way, WAYS)
{
	pair_open(.way = way);
	post_send(client, IBV_WR_SEND, .id = 1, .length = 100);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 2, .local = 500, .remote = 50, .length = 100);
	expect_quiet(client);
	expect_memory(server);

	post_receive(server, .length = 100);
	expect_sent(client, 1, OK);
	expect_sent(client, 2, OK);
	model_copy(server, 0, client, 0, 100);
	model_copy(server, 50, client, 500, 100);
	expect_memory(server);
}
