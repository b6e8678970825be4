/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The traffic of stream.h. */
#include "stream.h"

#include <sched.h>
#include <stdatomic.h>

/* The parts of a buffer. The source is never written, so the peer knows it from the model. */
enum {
	SOURCE_SIZE = 2 * STREAM_LONGEST,
	WRITTEN = SOURCE_SIZE,
	READ_BACK = WRITTEN + STREAM_LONGEST,
	RECEIVED = READ_BACK + STREAM_LONGEST,
	RECEIVES = 2,
	COUNTER = RECEIVED + RECEIVES * STREAM_LONGEST,
	FETCHED = COUNTER + 64,
	HALT = FETCHED + 64, /* in the model, which both processes share */
};

struct remote_stream {
	const struct end *peer;
	uint64_t seed;
	enum ibv_wc_status failure;
};

static void offer_receive(struct end *end, uint64_t slot)
{
	post_receive(end, .id = slot, .local = RECEIVED + slot * STREAM_LONGEST,
		     .length = STREAM_LONGEST);
}

struct stream stream_start(struct end *end, const struct end *peer)
{
	for (uint64_t slot = 0; slot < RECEIVES; slot++)
		offer_receive(end, slot);
	return (struct stream){ .end = end, .peer = peer };
}

static void post_burst(struct stream *stream)
{
	struct end *end = stream->end;
	uint32_t sent = random_below(STREAM_LONGEST);

	stream->source = random_below(STREAM_LONGEST);
	stream->length = random_size(STREAM_LONGEST);
	post_send(end, IBV_WR_RDMA_WRITE, .local = stream->source, .remote = WRITTEN,
		  .length = stream->length);
	post_send(end, IBV_WR_RDMA_READ, .local = READ_BACK, .remote = WRITTEN,
		  .length = stream->length);
	post_send(end, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = FETCHED, .remote = COUNTER,
		  .compare_add = 1);
	post_send(end, IBV_WR_SEND_WITH_IMM, .local = sent, .word = sent,
		  .length = random_size(STREAM_LONGEST));
	stream->pending = 4;
}

static void check_sent(struct stream *stream, const struct ibv_wc *wc)
{
	const struct end *end = stream->end;
	uint64_t count = model_word(stream->peer, COUNTER) + stream->bursts;

	expect(stream->pending--);
	if (stream->failure)
		expect_eq(wc->status, IBV_WC_WR_FLUSH_ERR);
	else if (wc->status)
		stream->failure = wc->status;
	else if (wc->opcode == IBV_WC_RDMA_READ)
		expect_ok(memcmp(end->buffer + READ_BACK, end->model + stream->source,
				 stream->length));
	else if (wc->opcode == IBV_WC_FETCH_ADD)
		expect_ok(memcmp(end->buffer + FETCHED, &count, sizeof(count)));
	else if (wc->opcode == IBV_WC_SEND)
		stream->bursts++;
}

static void check_received(struct stream *stream, const struct ibv_wc *wc)
{
	if (wc->status) {
		expect_eq(wc->status, IBV_WC_WR_FLUSH_ERR);
		return;
	}
	expect_ok(memcmp(stream->end->buffer + RECEIVED + wc->wr_id * STREAM_LONGEST,
			 stream->peer->model + wc->imm_data, wc->byte_len));
	offer_receive(stream->end, wc->wr_id);
}

bool stream_advance(struct stream *stream)
{
	struct ibv_wc wc;

	if (!stream->pending && !stream->failure)
		post_burst(stream);
	while (ibv_poll_cq(stream->end->recv_cq, 1, &wc) == 1)
		check_received(stream, &wc);
	if (ibv_poll_cq(stream->end->send_cq, 1, &wc) == 1)
		check_sent(stream, &wc);
	else
		sched_yield();
	return stream->pending || !stream->failure;
}

void stream_run(struct stream *stream, unsigned int bursts)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);

	for (unsigned int goal = stream->bursts + bursts; stream->bursts != goal;) {
		stream_advance(stream);
		expect_eq(stream->failure, OK);
		expect(now_ns() < deadline);
	}
}

static atomic_bool *halt_flag(const struct end *end)
{
	return (atomic_bool *)(end->model + HALT);
}

static void stream_here(struct end *end, void *argument)
{
	struct remote_stream *remote = argument;
	struct stream stream = stream_start(end, remote->peer);

	random_seed(remote->seed);
	while (!atomic_load(halt_flag(end)) && stream_advance(&stream))
		;
	remote->failure = stream.failure;
}

void stream_remotely(struct end *end, const struct end *peer)
{
	struct remote_stream remote = { peer, random_next(), OK };

	atomic_store(halt_flag(end), false);
	end_start(end, stream_here, &remote, sizeof(remote));
}

enum ibv_wc_status stream_halt(struct end *end)
{
	struct remote_stream remote;

	atomic_store(halt_flag(end), true);
	end_finish(end, &remote, sizeof(remote));
	return remote.failure;
}

struct stream stream_with_peer(struct end **peer, enum way way, const struct link *link)
{
	const struct config *config = CONFIG(.way = way, .size = STREAM_BUFFER);
	/* The peer's process must inherit our model. */
	struct end *end = end_with_qp(config);

	*peer = end_open(config, true);
	end_create_qp(*peer, TARGET);
	connect_ends(end, *peer, link);
	stream_remotely(*peer, end);
	return stream_start(end, *peer);
}
