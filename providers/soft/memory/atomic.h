/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Atomic operations of 4 to 32 bytes, plain and masked. */
#ifndef SOFT_MEMORY_ATOMIC_H
#define SOFT_MEMORY_ATOMIC_H

#include "memory/guard.h"
#include "memory/key.h"

#define SOFT_ATOMIC_WORDS (SOFT_MAX_ATOMIC / 8)

/*
 * The operands are runs of 64-bit words, one word for each 8 bytes of width:
 * compare, swap, compare mask and swap mask; or addend and field boundaries.
 * A plain operation has no masks and no boundaries.
 */
struct soft_atomic {
	bool adds;
	bool masked;
	uint32_t width;
	const uint64_t *operands;
};

static inline uint32_t soft_atomic_operands_size(bool adds, bool masked, uint32_t width)
{
	return soft_max(width, 8) << !adds << masked;
}

bool soft_atomic_apply_any(const struct soft_atomic *atomic, void *target, uint64_t *old,
			   const struct soft_guard *guard);

/*
 * Applies an operation of up to 16 bytes with the CPU's own atomics, and gives the reply in @old.
 * Returns false, having done nothing, if @guard fails.
 */
SOFT_INLINE bool soft_atomic_apply(const struct soft_atomic *atomic, void *target, uint64_t *old,
				   const struct soft_guard *guard)
{
	uint64_t value = atomic->operands[0];

	if (atomic->masked || !guard)
		return soft_atomic_apply_any(atomic, target, old, guard);
	if (atomic->adds)
		soft_guarded_fetch_add(guard, target, value);
	else
		soft_guarded_compare_swap(guard, target, value, atomic->operands[1]);
	*old = value;
	return true;
revoked:
	return false;
}

enum soft_atomic_result {
	SOFT_ATOMIC_DONE,
	SOFT_ATOMIC_FAULT, /* the memory is missing, split or misaligned */
	SOFT_ATOMIC_BUSY,  /* another process holds the lock: try again */
};

/* Applies an operation of any width to our own memory. @addr has been checked against @key. */
enum soft_atomic_result soft_atomic_execute(const struct soft_keys *keys,
					    const struct soft_key *key, uint64_t addr,
					    const struct soft_atomic *atomic, uint64_t *old);

/* In a child of fork, where the threads that held locks are gone. */
void soft_atomic_reset_locks(void);

#endif
