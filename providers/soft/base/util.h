/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Small tools that every part of the software device uses. */
#ifndef SOFT_BASE_UTIL_H
#define SOFT_BASE_UTIL_H

#include <infiniband/driver_exp.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#ifdef __OPTIMIZE__
#define SOFT_INLINE static inline __attribute__((always_inline))
#else
/* Debuggers and coverage then see each function once, not a copy for each caller. */
#define SOFT_INLINE static inline
#endif
#define SOFT_NOINLINE __attribute__((noinline))
#define SOFT_COLD __attribute__((cold))
#define SOFT_PRINTF(index) __attribute__((cold, format(printf, index, (index) + 1)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define load_relaxed(pointer) atomic_load_explicit(pointer, memory_order_relaxed)
#define load_acquire(pointer) atomic_load_explicit(pointer, memory_order_acquire)
#define store_relaxed(pointer, value) atomic_store_explicit(pointer, value, memory_order_relaxed)
#define store_release(pointer, value) atomic_store_explicit(pointer, value, memory_order_release)

static inline int soft_cancellation_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void soft_cancellation_restore(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* For a block that may reach a cancellation point of the C library with a lock held. */
#define SOFT_UNCANCELLABLE                                                                         \
	int cancellation __attribute__((cleanup(soft_cancellation_restore), unused)) =             \
		soft_cancellation_disable()

#define SOFT_CACHE_LINE 64
#define SOFT_USEC UINT64_C(1000)
#define SOFT_MSEC (1000 * SOFT_USEC)
#define SOFT_SEC (1000 * SOFT_MSEC)
#define SOFT_NEVER UINT64_MAX

static inline uint64_t soft_min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t soft_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Moves @estimate, at first 0, towards a @sample that an interruption may have made too high. */
static inline void soft_estimate_cost(uint32_t *estimate, uint32_t sample)
{
	if (!*estimate || sample < *estimate)
		*estimate = *estimate ? (*estimate + sample) / 2 : sample;
	else
		*estimate += (soft_min(sample, 2 * (uint64_t)*estimate) - *estimate + 3) / 4;
}

/* @alignment is a power of two. */
static inline uint64_t soft_align(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

static inline unsigned int soft_log2_up(uint64_t value)
{
	return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1);
}

/* Whether the counter @a is behind @b, allowing for wrap-around. */
static inline bool soft_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

/* Whether [@addr, @addr + @length) lies within [@base, @base + @size), without overflowing. */
static inline bool soft_within(uint64_t addr, uint64_t length, uint64_t base, uint64_t size)
{
	return addr - base <= size && length <= size - (addr - base);
}

/* Slot @index of a queue that has @mask + 1 of them, @stride bytes each. */
static inline void *soft_slot_at(uint8_t *slots, uint32_t mask, uint32_t stride, uint32_t index)
{
	return slots + (size_t)(index & mask) * stride;
}

/* How many slots of such a queue there are from @index to the end of its array. */
static inline uint32_t soft_until_wrap(uint32_t mask, uint32_t index)
{
	return (~index & mask) + 1;
}

/* The verbs carry addresses as integers. */
static inline void *soft_pointer(uint64_t addr)
{
	return (void *)(uintptr_t)addr;
}

static inline uint64_t soft_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SOFT_SEC + now.tv_nsec;
}

/* Nanoseconds. This is also the device's clock. */
static inline uint64_t soft_now(void)
{
	return soft_clock(CLOCK_MONOTONIC);
}

static inline void soft_cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static inline void soft_prefetch_for_write(const void *line)
{
#if defined(__x86_64__)
	/* The builtin is a plain prefetch unless the whole library is built for newer CPUs. */
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* FNV-1a. Every process must get the same value, and nothing here needs more. */
#define SOFT_HASH_SEED UINT64_C(0xcbf29ce484222325)

static inline uint64_t soft_hash(uint64_t hash, const void *data, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
	return hash ^ (hash >> 32);
}

#endif
