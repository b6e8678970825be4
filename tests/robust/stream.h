/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Endless traffic that checks itself. Each burst sends, writes, reads back and adds, with random
 * lengths, and every successful completion must have exactly the right bytes behind it.
 */
#ifndef TESTS_ROBUST_STREAM_H
#define TESTS_ROBUST_STREAM_H

#include "rig.h"

enum {
	STREAM_LONGEST = 300 * KIB,
	STREAM_BUFFER = 8 * STREAM_LONGEST
};

struct stream {
	struct end *end;
	const struct end *peer;
	unsigned int bursts, pending;
	size_t source;
	uint32_t length;
	enum ibv_wc_status failure; /* of the first send request that failed */
};

/* For a connected end of this process, whose buffer has STREAM_BUFFER bytes. */
struct stream stream_start(struct end *end, const struct end *peer);
/* Does what can be done without waiting. Returns false once it has failed and drained. */
bool stream_advance(struct stream *stream);
/* Advances until @bursts more have succeeded. */
void stream_run(struct stream *stream, unsigned int bursts);

/* Connects a new local end to a new remote one, which streams back. Returns the local stream. */
struct stream stream_with_peer(struct end **peer, enum way way, const struct link *link);

/* Has a remote end stream to @peer in the background, until it fails or is halted. */
void stream_remotely(struct end *end, const struct end *peer);
/* Returns the remote stream's failure, or success if it had none. */
enum ibv_wc_status stream_halt(struct end *end);

#endif
