/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Atomic operations, and what keeps them atomic against each other.
 *
 * Up to 16 bytes the CPU does it. No CPU has 32, so the owner of the memory also takes a lock
 * around every atomic that it executes, and at the first wide one it stops peers from executing
 * any. The lock is the process's own, unless several processes may own the memory.
 */
#include "memory/atomic.h"

#include <endian.h>

#include "base/system.h"
#include "memory/transfer.h"

static struct {
	alignas(SOFT_CACHE_LINE) atomic_bool taken;
} process_locks[SOFT_ATOMIC_STRIPES];

static size_t words_of(const struct soft_atomic *atomic)
{
	return (atomic->width + 7) / 8;
}

static void compute(const struct soft_atomic *atomic, const uint64_t *old, uint64_t *new)
{
	const uint64_t *operand = atomic->operands;
	uint64_t used = atomic->width == 4 ? UINT32_MAX : UINT64_MAX;
	size_t words = words_of(atomic);
	uint64_t difference = 0;

	for (size_t i = 0; i < words; i++) {
		if (atomic->adds) {
			/* Sum without each field's top bit, then add that without carry. */
			uint64_t tops = atomic->masked ? operand[words + i] : 0;

			new[i] = ((old[i] & ~tops) + (operand[i] & ~tops)) ^
				 ((old[i] ^ operand[i]) & tops);
		} else {
			uint64_t compared = atomic->masked ? operand[2 * words + i] : UINT64_MAX;
			uint64_t swapped = atomic->masked ? operand[3 * words + i] : UINT64_MAX;

			difference |= (old[i] ^ operand[i]) & compared & used;
			new[i] = (old[i] & ~swapped) | (operand[words + i] & swapped);
		}
	}
	if (difference)
		memcpy(new, old, words * sizeof(*new));
}

/* As on ConnectX-4 and later, only a reply of 8 bytes is in host order. */
static void order_reply(const struct soft_atomic *atomic, uint64_t *old)
{
	if (atomic->width == 4) {
		uint32_t reply = htobe32((uint32_t)*old);

		memcpy(old, &reply, sizeof(reply));
	} else if (atomic->width > 8) {
		for (size_t i = 0; i < words_of(atomic); i++)
			old[i] = htobe64(old[i]);
	}
}

static void compare_swap_own(void *target, uint32_t width, uint64_t *seen, const uint64_t *new)
{
	__extension__ unsigned __int128 expected, desired;

	if (width == 4) {
		*seen = __sync_val_compare_and_swap((uint32_t *)target, *seen, *new);
	} else if (width == 8) {
		*seen = __sync_val_compare_and_swap((uint64_t *)target, *seen, *new);
	} else {
		memcpy(&expected, seen, sizeof(expected));
		memcpy(&desired, new, sizeof(desired));
		expected =
			__sync_val_compare_and_swap((typeof(expected) *)target, expected, desired);
		memcpy(seen, &expected, sizeof(expected));
	}
}

static bool compare_swap_guarded(void *target, uint32_t width, uint64_t *seen, const uint64_t *new,
				 const struct soft_guard *guard)
{
	uint64_t pair[] = { seen[0], seen[1] };
	uint32_t half = *seen;

	(void)target, (void)new, (void)guard;
	if (width == 4) {
		soft_guarded_compare_swap(guard, target, half, (uint32_t) * new);
		pair[0] = half;
	} else if (width == 8) {
		soft_guarded_compare_swap(guard, target, pair[0], *new);
	} else {
		soft_guarded_compare_swap16(guard, target, pair, new);
	}
	memcpy(seen, pair, sizeof(pair));
	return true;
revoked:
	return false;
}

bool soft_atomic_apply_any(const struct soft_atomic *atomic, void *target, uint64_t *old,
			   const struct soft_guard *guard)
{
	uint64_t seen[2] = { 0 }, assumed[2], new[2] = { 0 };

	/* A first guess, which the loop corrects. */
	seen[0] = atomic->width == 4 ? __atomic_load_n((uint32_t *)target, __ATOMIC_RELAXED)
				     : __atomic_load_n((uint64_t *)target, __ATOMIC_RELAXED);
	if (atomic->width == 16)
		seen[1] = __atomic_load_n((uint64_t *)target + 1, __ATOMIC_RELAXED);
	do {
		memcpy(assumed, seen, sizeof(seen));
		compute(atomic, assumed, new);
		if (!guard)
			compare_swap_own(target, atomic->width, seen, new);
		else if (!compare_swap_guarded(target, atomic->width, seen, new, guard))
			return false;
	} while (seen[0] != assumed[0] || seen[1] != assumed[1]);
	memcpy(old, seen, words_of(atomic) * sizeof(*old));
	order_reply(atomic, old);
	return true;
}

static void apply_wide(const struct soft_atomic *atomic, uint64_t *target, uint64_t *old)
{
	uint64_t new[SOFT_ATOMIC_WORDS] = { 0 };

	memcpy(old, target, SOFT_MAX_ATOMIC);
	compute(atomic, old, new);
	if (memcmp(new, old, sizeof(new)) != 0)
		soft_copy_ascending(target, new, sizeof(new));
	order_reply(atomic, old);
}

enum soft_atomic_result soft_atomic_execute(const struct soft_keys *keys,
					    const struct soft_key *key, uint64_t addr,
					    const struct soft_atomic *atomic, uint64_t *old)
{
	bool wide = atomic->width == SOFT_MAX_ATOMIC;
	struct soft_node *node = keys->node;
	pthread_mutex_t *fabric_lock = NULL;
	uint64_t length = atomic->width;
	uintptr_t target;
	size_t stripe;

	key = soft_key_resolve(keys, key, &addr, &length, true);
	if (!key || key->kind == SOFT_KEY_NULL || length != atomic->width)
		return SOFT_ATOMIC_FAULT;
	target = (uintptr_t)soft_key_pointer(key, addr);
	if (target % length || (key->kind == SOFT_KEY_PAGED && soft_populate(target, length, true)))
		return SOFT_ATOMIC_FAULT;
	if (wide && !atomic_exchange(&node->segment->owner_atomics, true))
		soft_node_revoke(node);

	/* The offset within a page is the same in every mapping. */
	stripe = target / SOFT_CACHE_LINE % SOFT_ATOMIC_STRIPES;
	if (wide || key->view.extent.backing == SOFT_BACKING_SHARED) {
		fabric_lock = &node->registry->atomic_locks[stripe];
		if (!soft_robust_lock(fabric_lock, 0))
			return SOFT_ATOMIC_BUSY;
	}
	for (unsigned int looks = 0;
	     atomic_exchange_explicit(&process_locks[stripe].taken, true, memory_order_acquire);
	     looks++)
		soft_back_off(looks);
	if (wide)
		apply_wide(atomic, soft_pointer(target), old);
	else
		soft_atomic_apply_any(atomic, soft_pointer(target), old, NULL);
	store_release(&process_locks[stripe].taken, false);
	if (fabric_lock)
		pthread_mutex_unlock(fabric_lock);
	return SOFT_ATOMIC_DONE;
}

void soft_atomic_reset_locks(void)
{
	for (size_t i = 0; i < SOFT_ATOMIC_STRIPES; i++)
		store_relaxed(&process_locks[i].taken, false);
}
