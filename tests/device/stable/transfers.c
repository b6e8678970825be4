/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Seeded transfers of any size, alignment and scatter, compared with a model of both memories. */
#include "support/traffic.h"

enum {
	BATCH = 12
};

/* Splits @length bytes into SGEs that lie in order, with gaps, in the @room from @start. */
static void scatter(const struct end *end, struct request *request, size_t start, size_t room,
		    size_t length)
{
	size_t slack = room - length;

	request->num_sge = 1 + (int)random_size(MAX_SGES - 1);
	for (int i = 0; i < request->num_sge; i++) {
		size_t piece = i + 1 == request->num_sge ? length : random_size(length);
		size_t gap = random_size(slack);

		request->sges[i] = buffer_sge(end, start + gap, piece);
		start += gap + piece;
		slack -= gap;
		length -= piece;
	}
}

static uint8_t *modelled(const struct end *end, const struct ibv_sge *sge)
{
	return end->model + (sge->addr - end->self.base);
}

static void model_transfer(struct end *to, const struct request *sink, struct end *from,
			   const struct request *source)
{
	const struct ibv_sge *out = sink->sges;
	size_t filled = 0;

	for (const struct ibv_sge *in = source->sges; in < source->sges + source->num_sge; in++) {
		for (size_t taken = 0; taken < in->length;) {
			size_t count = in->length - taken;

			for (; filled == out->length; out++)
				filled = 0;
			if (count > out->length - filled)
				count = out->length - filled;
			memcpy(modelled(to, out) + filled, modelled(from, in) + taken, count);
			taken += count;
			filled += count;
		}
	}
}

/*
 * Posts one random transfer between the client's @room bytes from @local and the server's from
 * @remote. Returns whether it takes a receive.
 */
static bool post_random(uint64_t id, size_t local, size_t remote, size_t room, size_t length)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM,
						      IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	size_t choices = client->config.transport == UC ? 2 : ARRAY_SIZE(opcodes);
	struct request near = { .opcode = opcodes[random_below(choices)], .id = id };
	struct request far = { .id = id, .num_sge = 1 };
	bool receives = near.opcode == IBV_WR_SEND || near.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	scatter(client, &near, local, room, length);
	near.remote = remote + random_below(room - length + 1);
	far.sges[0] = buffer_sge(server, near.remote, length);
	if (near.opcode == IBV_WR_SEND)
		scatter(server, &far, remote, room, length + random_size(room - length));
	if (near.opcode != IBV_WR_RDMA_READ && length <= client->cap.max_inline_data &&
	    random_below(2))
		near.flags |= IBV_SEND_INLINE;
	/* A read may otherwise see what a later request stores. */
	near.flags |= IBV_SEND_FENCE;

	if (near.opcode == IBV_WR_RDMA_READ)
		model_transfer(client, &near, server, &far);
	else
		model_transfer(server, &far, client, &near);
	if (receives)
		expect_ok(try_receive(server, &far));
	expect_ok(try_send(client, &near));
	return receives;
}

static void run_batch(int count, size_t room, size_t length_or_zero)
{
	bool receives[BATCH];

	/* The requests share the server's bytes, so that any reordering shows. */
	for (int i = 0; i < count; i++)
		receives[i] = post_random((uint64_t)i, (size_t)i * room, 0, room,
					  length_or_zero ? length_or_zero : random_size(room));
	for (int i = 0; i < count; i++) {
		expect_sent(client, (uint64_t)i, OK);
		if (receives[i])
			expect_received(server, (uint64_t)i, OK);
	}
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(mixed_transfers_take_effect_in_order, variant, UD *WAYS)
{
	const size_t room = 160 * KIB;

	random_seed((uint64_t)variant);
	pair_open(.way = variant % WAYS, .transport = variant / WAYS, .size = BATCH * room,
		  .api = variant % APIS, .inline_send = 256);
	for (int round = 0; round < 25; round++)
		run_batch(BATCH, room, 0);
}

TEST_EACH(transfers_of_several_mebibytes, variant, 2 * WAYS)
{
	const size_t room = 6 * MIB;

	random_seed((uint64_t)variant);
	pair_open(.way = variant % WAYS, .size = 2 * room,
		  .extra_rights = variant / WAYS ? IBV_ACCESS_RELAXED_ORDERING : 0);
	for (int round = 0; round < 5; round++)
		run_batch(2, room, room / 2 + random_below(room / 2));
}

TEST_EACH(lengths_around_each_power_of_two, way, WAYS)
{
	pair_open(.way = way, .size = 264 * KIB);
	for (size_t power = 2; power <= 128 * KIB; power *= 2)
		for (size_t length = power - 1; length <= power + 1; length++)
			run_batch(2, 132 * KIB, length);
}

TEST_EACH(every_short_length_at_every_alignment, way, WAYS)
{
	const size_t slot = 320;

	pair_open(.way = way, .size = 64 * slot);
	for (uint32_t length = 1; length <= 200; length++) {
		bool reads = length % 2;

		for (size_t i = 0; i < 16; i++) {
			size_t local = i * slot + random_below(64);
			size_t remote = i * slot + (i * 4 + length / 2) % 64;

			post_send(client, reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
				  .local = local, .remote = remote, .length = length,
				  .unsignalled = i < 15);
			if (reads)
				model_copy(client, local, server, remote, length);
			else
				model_copy(server, remote, client, local, length);
		}
		expect_sent(client, 0, OK);
		expect_memory(reads ? client : server);
	}
}

TEST_EACH(long_sends_at_every_alignment, way, WAYS)
{
	const size_t room = 80 * KIB;

	pair_open(.way = way, .size = room);
	for (size_t i = 0; i < 192; i++) {
		size_t local = random_below(PAGE), remote = PAGE + i % 64;
		size_t around = (i / 64 + 1) * 16 * KIB;
		uint32_t length =
			(uint32_t)(around - 1 + (i % 2 ? random_below(3) : random_below(600)));

		post_receive(server, .local = remote, .length = (uint32_t)(room - remote));
		perform(client, OK, IBV_WR_SEND, .local = local, .length = length);
		expect_eq(expect_received(server, 0, OK).byte_len, length);
		model_copy(server, remote, client, local, length);
		expect_memory(server);
	}
}

enum {
	STREAM_MESSAGES = 3000,
	STREAM_SLOT = 4096
};

static uint32_t stream_length(uint64_t message)
{
	return (uint32_t)(8 + message * message * 31 % (message % 8 ? 100 : STREAM_SLOT - 8));
}

/* Sends numbered messages while receiving the other end's, with full queues both ways. */
static void stream(struct end *end, void *unused)
{
	const uint64_t depth = DEFAULT_DEPTH;
	uint64_t deadline = deadline_in(3 * PATIENCE_MS);
	uint64_t posted = 0;
	uint64_t sent = 0;
	uint64_t received = 0;
	struct ibv_wc wc;

	(void)unused;
	for (uint64_t i = 0; i < depth; i++)
		post_receive(end, .id = i, .local = (depth + i) * STREAM_SLOT,
			     .length = STREAM_SLOT);
	while (sent < STREAM_MESSAGES || received < STREAM_MESSAGES) {
		for (; posted < STREAM_MESSAGES && posted < sent + depth; posted++) {
			size_t slot = posted % depth * STREAM_SLOT;

			memset(end->buffer + slot, (uint8_t)posted, stream_length(posted));
			post_send(end, IBV_WR_SEND, .id = posted, .local = slot,
				  .length = stream_length(posted));
		}
		while (poll_within(end, SEND_QUEUE, 0, &wc))
			expect(wc.status == OK && wc.wr_id == sent++);
		for (; poll_within(end, RECEIVE_QUEUE, 0, &wc); received++) {
			size_t slot = (depth + received % depth) * STREAM_SLOT;

			expect(wc.status == OK && wc.wr_id == received);
			expect_eq(wc.byte_len, stream_length(received));
			expect_eq(end->buffer[slot], (uint8_t)received);
			expect_ok(memcmp(end->buffer + slot, end->buffer + slot + 1,
					 wc.byte_len - 1));
			post_receive(end, .id = received + depth, .local = slot,
				     .length = STREAM_SLOT);
		}
		expect(now_ns() < deadline);
	}
}

TEST_EACH(both_ends_stream_at_once, variant, WAYS - RINGS)
{
	pair_open(.way = RINGS + variant, .size = (size_t)2 * DEFAULT_DEPTH * STREAM_SLOT);
	end_start(server, stream, NULL, 0);
	stream(client, NULL);
	end_finish(server, NULL, 0);
}
