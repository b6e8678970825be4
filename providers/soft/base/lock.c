/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The slow half of the biased mutex. */
#include "base/lock.h"

#include <string.h>

#include "base/system.h"

/* Withdrawing the bias costs about as much as this many turns of the plain mutex. */
#define STREAK_FOR_BIAS 512

void soft_lock_init(struct soft_lock *lock)
{
	memset(lock, 0, sizeof(*lock));
	lock->mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	lock->streak_for_bias = STREAK_FOR_BIAS;
	store_release(&lock->bias, &lock->nobody);
}

void soft_lock_expect_one_thread(struct soft_lock *lock)
{
	lock->streak_for_bias = 1;
}

static void withdraw_bias(struct soft_lock *lock)
{
	struct soft_seat *seat = load_relaxed(&lock->bias);

	if (seat == &lock->nobody)
		return;
	atomic_store(&lock->bias, &lock->nobody);
	if (seat->thread == __builtin_thread_pointer())
		return;
	lock->streak_for_bias = soft_min(2 * lock->streak_for_bias, STREAK_FOR_BIAS);
	soft_barrier_process();
	for (unsigned int looks = 0; load_acquire(&seat->taken); looks++)
		soft_back_off(looks);
}

/* The new bias takes effect at the next turn. This one still ends by releasing the mutex. */
static void count_turn(struct soft_lock *lock)
{
	void *self = __builtin_thread_pointer();

	if (lock->last_thread != self) {
		lock->last_thread = self;
		lock->streak = 0;
	}
	if (++lock->streak < lock->streak_for_bias || !lock->may_bias)
		return;
	lock->streak = 0;
	for (struct soft_seat *seat = lock->seats; seat < lock->seats + SOFT_LOCK_SEATS; seat++) {
		if (!seat->thread)
			seat->thread = self;
		if (seat->thread == self) {
			store_release(&lock->bias, seat);
			return;
		}
	}
}

static void take_mutex(struct soft_lock *lock)
{
	if (pthread_mutex_trylock(&lock->mutex)) {
		atomic_fetch_add(&lock->waiters, 1);
		pthread_mutex_lock(&lock->mutex);
		atomic_fetch_sub(&lock->waiters, 1);
	}
	withdraw_bias(lock);
}

void soft_lock_mutex(struct soft_lock *lock)
{
	take_mutex(lock);
	lock->streak = 0;
}

void soft_lock_contended(struct soft_lock *lock)
{
	take_mutex(lock);
	count_turn(lock);
}

bool soft_lock_try(struct soft_lock *lock)
{
	if (load_relaxed(&lock->waiters) || pthread_mutex_trylock(&lock->mutex))
		return false;
	withdraw_bias(lock);
	count_turn(lock);
	return true;
}
