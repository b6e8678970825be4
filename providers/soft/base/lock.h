/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A mutex that costs nothing while one thread has it to itself.
 *
 * An atomic instruction waits for all earlier stores, and stores to a ring take as long as a cache
 * line needs to cross between CPUs. So a thread that takes the mutex many times in a row is given
 * the bias: from then on it only marks its seat, with plain stores. Any other thread takes the
 * mutex, withdraws the bias, forces a barrier on the whole process, and waits for the seat to
 * empty.
 */
#ifndef SOFT_BASE_LOCK_H
#define SOFT_BASE_LOCK_H

#include <pthread.h>

#include "base/util.h"

#define SOFT_LOCK_SEATS 32

/* A seat never changes hands, so a thread that has lost the bias can only mark its own. */
struct soft_seat {
	void *thread;
	atomic_bool taken;
};

struct soft_lock {
	struct soft_seat *_Atomic bias;
	_Atomic uint32_t waiters;
	bool may_bias; /* set it, with the lock held, once soft_barrier_process() works */
	uint32_t streak, streak_for_bias;
	void *last_thread;
	struct soft_seat nobody;
	struct soft_seat seats[SOFT_LOCK_SEATS];
	pthread_mutex_t mutex;
};

/* What to pass to soft_unlock(): a seat, or NULL for the mutex. */
typedef struct soft_seat *soft_hold;

void soft_lock_init(struct soft_lock *lock);

/* With the lock held: the application promises one thread, so the next to come gets the bias. */
void soft_lock_expect_one_thread(struct soft_lock *lock);

/* Takes the mutex itself, and never earns the bias. */
void soft_lock_mutex(struct soft_lock *lock);
void soft_lock_contended(struct soft_lock *lock);
bool soft_lock_try(struct soft_lock *lock);

/* Succeeds only for the thread that has the bias. */
SOFT_INLINE soft_hold soft_lock_biased(struct soft_lock *lock)
{
	struct soft_seat *seat = load_acquire(&lock->bias);

	if (unlikely(seat->thread != __builtin_thread_pointer()))
		return NULL;
	store_relaxed(&seat->taken, true);
	/* The barrier in withdraw_bias() makes this a full fence when it matters. */
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(load_acquire(&lock->bias) == seat))
		return seat;
	store_release(&seat->taken, false);
	return NULL;
}

SOFT_INLINE soft_hold soft_lock(struct soft_lock *lock)
{
	soft_hold hold = soft_lock_biased(lock);

	if (unlikely(!hold))
		soft_lock_contended(lock);
	return hold;
}

SOFT_INLINE void soft_unlock(struct soft_lock *lock, soft_hold hold)
{
	if (likely(hold))
		store_release(&hold->taken, false); /* pairs with withdraw_bias() */
	else
		pthread_mutex_unlock(&lock->mutex);
}

#endif
