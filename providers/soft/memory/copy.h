/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Copies that a program can watch. Unlike memcpy(), they load and store in ascending order, and
 * store no byte twice.
 */
#ifndef SOFT_MEMORY_COPY_H
#define SOFT_MEMORY_COPY_H

#include <string.h>
#include <sys/uio.h>

#include "memory/guard.h"

/* Below this, copying in order is fastest. */
#define SOFT_COPY_INTERLEAVED (16 * 1024)

/* Moves @size bytes in one load and one store. Returns false if there is a @guard and it fails. */
SOFT_INLINE bool soft_copy_piece(void *to, const void *from, size_t size,
				 const struct soft_guard *guard)
{
	soft_bytes16 vector = { 0 };
	uint64_t word = 0;

	if (!guard) {
		atomic_thread_fence(memory_order_acq_rel);
		memcpy(to, from, size);
		return true;
	}
	memcpy(size == sizeof(vector) ? (void *)&vector : &word, from, size);
	if (size == 1)
		soft_guarded_store(guard, "movb", "q", to, (uint8_t)word);
	else if (size == 2)
		soft_guarded_store(guard, "movw", "r", to, (uint16_t)word);
	else if (size == 4)
		soft_guarded_store(guard, "movl", "r", to, (uint32_t)word);
	else if (size == 8)
		soft_guarded_store(guard, "movq", "r", to, word);
	else
		soft_guarded_store(guard, "movups", "x", to, vector);
	return true;
revoked:
	return false;
}

void soft_copy_ascending_long(void *to, const void *from, size_t length);
size_t soft_copy_guarded_long(void *to, const void *from, size_t length,
			      const struct soft_guard *guard);

SOFT_INLINE void soft_copy_ascending(void *to, const void *from, size_t length)
{
	if (length == sizeof(uint64_t))
		soft_copy_piece(to, from, sizeof(uint64_t), NULL);
	else
		soft_copy_ascending_long(to, from, length);
}

/* Returns how many bytes were copied before @guard failed. */
SOFT_INLINE size_t soft_copy_guarded(void *to, const void *from, size_t length,
				     const struct soft_guard *guard)
{
	if (length == sizeof(uint64_t))
		return soft_copy_piece(to, from, sizeof(uint64_t), guard) ? length : 0;
	return soft_copy_guarded_long(to, from, length, guard);
}

/* The same, keeping only the promise that the last word lands last. */
size_t soft_copy_guarded_relaxed(void *to, const void *from, size_t length,
				 const struct soft_guard *guard);

/*
 * Loads in ascending order, and may overwrite the rest of the last cache line at @to. The stores
 * are in no order with others until soft_copy_streaming_end().
 */
void soft_copy_streaming(void *to, const void *from, size_t length);

static inline void soft_copy_streaming_end(void)
{
#if defined(__x86_64__)
	__builtin_ia32_sfence();
#endif
}

/* The length of the last aligned word of a range, or of what the range has of it. */
static inline size_t soft_tail_length(uint64_t start, size_t length)
{
	return soft_min(length, (start + length - 1) % sizeof(uint64_t) + 1);
}

/* Copies SOFT_COPY_INTERLEAVED bytes or more, in several parts at once and the last line last. */
void soft_copy_interleaved(void *to, const void *from, size_t length);

/* Keeps only one promise: the last word lands last. */
SOFT_INLINE void soft_copy_relaxed(void *to, const void *from, size_t length)
{
	if (length >= SOFT_COPY_INTERLEAVED)
		soft_copy_interleaved(to, from, length);
	else
		soft_copy_ascending(to, from, length);
}

/* An ascending copy of a few words that makes no call, so a loop around it keeps its registers. */
SOFT_INLINE void soft_copy_few(uint8_t *to, const uint8_t *from, size_t length)
{
	size_t done = 0;

	if (likely(length == sizeof(uint64_t))) {
		soft_copy_piece(to, from, sizeof(uint64_t), NULL);
		return;
	}
	for (; length - done >= sizeof(uint64_t); done += sizeof(uint64_t))
		soft_copy_piece(to + done, from + done, sizeof(uint64_t), NULL);
	if (length & 4)
		soft_copy_piece(to + done, from + done, 4, NULL);
	if (length & 2)
		soft_copy_piece(to + (length & ~3), from + (length & ~3), 2, NULL);
	if (length & 1)
		soft_copy_piece(to + length - 1, from + length - 1, 1, NULL);
}

/* A copy that nobody watches, with the commonest short length kept out of the C library. */
SOFT_INLINE void soft_copy_plain(void *to, const void *from, size_t length)
{
	if (length == sizeof(uint64_t))
		memcpy(to, from, sizeof(uint64_t));
	else
		memcpy(to, from, length);
}

/*
 * Cuts @length bytes at @local into iovecs that make the kernel copy them in order: one for each
 * cache line of the memory at @watched, or with @relaxed just one, and another for the last word.
 * Stops at @capacity iovecs. Returns their number, and adds the bytes that they cover to @covered.
 */
size_t soft_copy_cut(struct iovec *pieces, size_t capacity, void *local, uint64_t watched,
		     size_t length, bool relaxed, size_t *covered);

#endif
