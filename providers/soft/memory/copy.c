/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Ascending copies, with the widest stores that the CPU has. */
#include "memory/copy.h"

/* The CPU's string copy is slow to start, and on some CPUs slow between unlike alignments. */
#define STRING_COPY_LENGTH 4096
#define STRING_COPY_ALIGNMENT 32
#define STREAMS 4

SOFT_INLINE size_t copy_pieces(uint8_t *to, const uint8_t *from, size_t length,
			       const struct soft_guard *guard)
{
	size_t done = 0;

	while (done < length && soft_copy_piece(to + done, from + done, 16, guard))
		done += 16;
	return done;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

SOFT_INLINE AVX2 void copy_line_avx2(uint8_t *to, const uint8_t *from)
{
	soft_bytes32 low, high;

	memcpy(&low, from, sizeof(low));
	memcpy(&high, from + sizeof(low), sizeof(high));
	*(volatile soft_bytes32 *)to = low;
	*(volatile soft_bytes32 *)(to + sizeof(low)) = high;
	atomic_signal_fence(memory_order_seq_cst);
}

static AVX2 size_t copy_lines_avx2(uint8_t *to, const uint8_t *from, size_t length)
{
	for (size_t done = 0; done < length; done += SOFT_CACHE_LINE)
		copy_line_avx2(to + done, from + done);
	return length;
}

/* Each stream has a prefetcher of its own, so more lines are on their way from another CPU. */
static AVX2 void interleave_lines_avx2(uint8_t *to, const uint8_t *from, size_t share)
{
	for (size_t done = 0; done < share; done += SOFT_CACHE_LINE)
		for (size_t at = done; at < STREAMS * share; at += share)
			copy_line_avx2(to + at, from + at);
}

static AVX2 void stream_lines_avx2(uint8_t *to, const uint8_t *from, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(__m256i)) {
		_mm256_stream_si256((__m256i *)(to + done),
				    _mm256_loadu_si256((const __m256i *)(from + done)));
		atomic_signal_fence(memory_order_seq_cst);
	}
}

static AVX2 size_t copy_lines_guarded_avx2(uint8_t *to, const uint8_t *from, size_t length,
					   struct soft_guard guard)
{
	size_t done = 0;

	(void)guard;
	while (done < length) {
		soft_bytes32 low, high;

		memcpy(&low, from + done, sizeof(low));
		memcpy(&high, from + done + sizeof(low), sizeof(high));
		soft_guarded_store(&guard, "vmovdqa", "x", to + done, low);
		done += sizeof(low);
		soft_guarded_store(&guard, "vmovdqa", "x", to + done, high);
		done += sizeof(high);
	}
revoked:
	return done;
}
#endif

SOFT_INLINE size_t copy_lines(uint8_t *to, const uint8_t *from, size_t length,
			      const struct soft_guard *guard)
{
#if defined(__x86_64__)
	if (length > SOFT_CACHE_LINE && __builtin_cpu_supports("avx2"))
		return guard ? copy_lines_guarded_avx2(to, from, length, *guard)
			     : copy_lines_avx2(to, from, length);
#endif
	return copy_pieces(to, from, length, guard);
}

/* Copies a piece of @size bytes if it is @wanted and fits. Returns false if the guard failed. */
SOFT_INLINE bool step(uint8_t *to, const uint8_t *from, size_t length, size_t *done, size_t size,
		      bool wanted, const struct soft_guard *guard)
{
	if (!wanted || length - *done < size)
		return true;
	if (!soft_copy_piece(to + *done, from + *done, size, guard))
		return false;
	*done += size;
	return true;
}

/* Pieces grow up to a line boundary and shrink after the last one, so aligned words stay whole. */
SOFT_INLINE size_t copy_ascending(uint8_t *to, const uint8_t *from, size_t length,
				  const struct soft_guard *guard)
{
	uintptr_t start = (uintptr_t)to;
	size_t done = 0, lines, copied;

	if (start % SOFT_CACHE_LINE &&
	    !(step(to, from, length, &done, 1, start & 1, guard) &&
	      step(to, from, length, &done, 2, (start + done) & 2, guard) &&
	      step(to, from, length, &done, 4, (start + done) & 4, guard) &&
	      step(to, from, length, &done, 8, (start + done) & 8, guard) &&
	      step(to, from, length, &done, 16, (start + done) & 16, guard) &&
	      step(to, from, length, &done, 16, (start + done) & 32, guard) &&
	      step(to, from, length, &done, 16, (start + done) & 32, guard)))
		return done;

	lines = (length - done) & ~(size_t)(SOFT_CACHE_LINE - 1);
	copied = copy_lines(to + done, from + done, lines, guard);
	done += copied;
	if (copied < lines || done == length)
		return done;

	lines = (length - done) & ~(size_t)15;
	copied = copy_pieces(to + done, from + done, lines, guard);
	done += copied;
	if (copied == lines && step(to, from, length, &done, 8, true, guard) &&
	    step(to, from, length, &done, 4, true, guard) &&
	    step(to, from, length, &done, 2, true, guard))
		step(to, from, length, &done, 1, true, guard);
	return done;
}

void soft_copy_ascending_long(void *to, const void *from, size_t length)
{
	copy_ascending(to, from, length, NULL);
}

void soft_copy_interleaved(void *to, const void *from, size_t length)
{
	size_t done = 0;

#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx2")) {
		size_t head = -(uintptr_t)to % SOFT_CACHE_LINE;
		/* The last line is left for last. */
		size_t share = (length - head - 1) / STREAMS / SOFT_CACHE_LINE * SOFT_CACHE_LINE;

		soft_copy_ascending_long(to, from, head);
		interleave_lines_avx2((uint8_t *)to + head, (const uint8_t *)from + head, share);
		done = head + STREAMS * share;
	}
#endif
	soft_copy_ascending_long((uint8_t *)to + done, (const uint8_t *)from + done, length - done);
}

size_t soft_copy_guarded_long(void *to, const void *from, size_t length,
			      const struct soft_guard *guard)
{
	const struct soft_guard in_registers = *guard;

	return copy_ascending(to, from, length, &in_registers);
}

size_t soft_copy_guarded_relaxed(void *to, const void *from, size_t length,
				 const struct soft_guard *guard)
{
	size_t body = length - soft_tail_length((uintptr_t)to, length), left = body;
	const uint8_t *source = from;
	uint8_t *target = to;

	if (length < STRING_COPY_LENGTH ||
	    ((uintptr_t)to ^ (uintptr_t)from) % STRING_COPY_ALIGNMENT)
		return soft_copy_guarded_long(to, from, length, guard);
	soft_guarded_string_copy(guard, target, source, left);
	return left ? body - left : body + soft_copy_guarded(target, source, length - body, guard);
}

void soft_copy_streaming(void *to, const void *from, size_t length)
{
#if defined(__x86_64__)
	size_t head = -(uintptr_t)to % SOFT_CACHE_LINE;

	if (length > head && __builtin_cpu_supports("avx2")) {
		size_t body_end = length - (length - head) % SOFT_CACHE_LINE;
		uint8_t last_line[SOFT_CACHE_LINE] = { 0 };

		soft_copy_ascending_long(to, from, head);
		stream_lines_avx2((uint8_t *)to + head, (const uint8_t *)from + head,
				  body_end - head);
		if (body_end == length)
			return;
		/* An ordinary store would fetch its line, and the fence would wait for that. */
		soft_copy_ascending_long(last_line, (const uint8_t *)from + body_end,
					 length - body_end);
		stream_lines_avx2((uint8_t *)to + body_end, last_line, sizeof(last_line));
		return;
	}
#endif
	soft_copy_ascending_long(to, from, length);
}

size_t soft_copy_cut(struct iovec *pieces, size_t capacity, void *local, uint64_t watched,
		     size_t length, bool relaxed, size_t *covered)
{
	size_t body = length - soft_tail_length(watched, length);
	size_t count = 0, done = 0;

	while (done < length && count < capacity) {
		size_t size = (done < body ? body : length) - done;

		if (!relaxed)
			size = soft_min(size, SOFT_CACHE_LINE - (watched + done) % SOFT_CACHE_LINE);
		pieces[count++] = (struct iovec){ (uint8_t *)local + done, size };
		done += size;
	}
	*covered += done;
	return count;
}
