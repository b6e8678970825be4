/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Chooses how to write long payloads into a ring.
 *
 * Between CPUs that share a cache, ordinary stores are fastest. Between CPUs that do not, every
 * line must first be taken from the consumer, and streaming it through memory is three times as
 * fast. The scheduler, or a hypervisor, can change which is the case, so we keep measuring.
 */
#ifndef SOFT_MEMORY_BULK_H
#define SOFT_MEMORY_BULK_H

#include "memory/transfer.h"

/* Streaming ends with a fence, which a shorter payload does not pay for. */
#define SOFT_BULK_LENGTH 768

struct soft_bulk {
	uint32_t count;
	bool streams;	  /* is the better way at present */
	uint32_t cost[2]; /* picoseconds a byte: ordinary, and streaming */
	uint64_t started; /* of a copy that is being timed */
};

#define SOFT_BULK_TIMED 16
#define SOFT_BULK_TRIED 256

/* The way for the next copy. One in a few is timed, and now and then the other way is tried. */
SOFT_INLINE bool soft_bulk_streams(const struct soft_bulk *bulk)
{
	return bulk->streams != (bulk->count % SOFT_BULK_TRIED == 0);
}

/* Returns @how, or a streaming load in its place. */
SOFT_INLINE enum soft_transfer soft_bulk_begin(struct soft_bulk *bulk, uint32_t length,
					       enum soft_transfer how)
{
	if (length < SOFT_BULK_LENGTH)
		return how;
	if (++bulk->count % SOFT_BULK_TIMED == 0)
		bulk->started = soft_now();
	return soft_bulk_streams(bulk) ? SOFT_LOAD_STREAMING : how;
}

void soft_bulk_weigh(struct soft_bulk *bulk, uint32_t length);

/* After this the payload can be published. */
SOFT_INLINE void soft_bulk_end(struct soft_bulk *bulk, uint32_t length)
{
	if (length < SOFT_BULK_LENGTH)
		return;
	if (soft_bulk_streams(bulk))
		soft_copy_streaming_end();
	if (bulk->count % SOFT_BULK_TIMED == 0)
		soft_bulk_weigh(bulk, length);
}

#endif
