/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Byte swaps and memory barriers, which stock's <infiniband/arch.h> no longer offers. */
#ifndef INFINIBAND_ARCH_H
#define INFINIBAND_ARCH_H

#include <byteswap.h>
#include <endian.h>
#include <stdint.h>

#ifndef ntohll
#undef htonll

static inline uint64_t htonll(uint64_t value)
{
	return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? value : __builtin_bswap64(value);
}

static inline uint64_t ntohll(uint64_t value)
{
	return htonll(value);
}

/* Programs test for these before they define their own. */
#define htonll htonll
#define ntohll ntohll
#endif

/*
 * As seen by a device: mb() orders all accesses, rmb() loads, and wmb() stores. wc_wmb() also
 * flushes write-combining buffers, and nc_wmb() orders stores to uncached memory.
 */
#if defined(__x86_64__)
#define mb() __asm__ __volatile__("lock; addl $0, -132(%%rsp)" ::: "memory", "cc")
#define rmb() __asm__ __volatile__("" ::: "memory")
#define wmb() __asm__ __volatile__("" ::: "memory")
#define wc_wmb() __asm__ __volatile__("sfence" ::: "memory")
#elif defined(__aarch64__)
#define mb() __asm__ __volatile__("dsb sy" ::: "memory")
#define rmb() __asm__ __volatile__("dsb ld" ::: "memory")
#define wmb() __asm__ __volatile__("dsb st" ::: "memory")
#define wc_wmb() wmb()
#else
#define mb() __sync_synchronize()
#define rmb() mb()
#define wmb() mb()
#define wc_wmb() mb()
#endif
#define nc_wmb() wmb()

#endif
