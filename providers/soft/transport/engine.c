/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The engine thread: when it runs, spins, watches and sleeps. */
#include "transport/engine.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/system.h"
#include "transport/progress.h"

#define TICK SOFT_MSEC
#define OVERLOADED_TICK (10 * TICK)
#define OVERLOAD 4 /* threads ready to run, for each CPU */
#define LOAD_KNOWN_FOR (40 * TICK)
#define LONGEST_NAP (16 * TICK)
#define SPIN (60 * SOFT_USEC)
#define YIELD_EVERY (4 * SOFT_USEC)
#define STEP_ASIDE (20 * SOFT_USEC)
#define LONGEST_STEP_ASIDE (4 * STEP_ASIDE)
/* A yield that takes this long has shown that others want our CPU, and we stop spinning on it. */
#define CROWDED_YIELD (250 * SOFT_USEC)
#define CROWDED_FOR (20 * SOFT_MSEC)
/* So many polls within a tick, and after arming a CQ, show an application that keeps polling. */
#define POLLS_PER_TICK 8
#define POLLS_AFTER_ARMING 64
#define ROUNDS_PER_HOLD 8

struct launch {
	struct soft_context *context;
	sem_t claimed;
	int error;
};

/* The thread's own view of time. */
struct pace {
	uint64_t now;
	uint64_t next_tick;
	uint64_t spin_until, yield_at, crowded_until;
	uint64_t nap;
	uint64_t load_known_until;
	/*
	 * With far more pollers than CPUs, one that falls silent is only waiting for its turn, and
	 * an engine that stood in for each would make the queue longer still.
	 */
	bool overloaded;
	uint32_t polls_at_tick;
};

void soft_engine_wake(struct soft_context *context)
{
	context->engine.dozing = false;
	soft_node_ring(context->node.record, SOFT_ENGINE_ASLEEP);
}

void soft_engine_expect_sleep(struct soft_context *context)
{
	struct soft_node_record *record = context->node.record;

	/* watch() publishes its state before it reads this, so one sees the other. */
	atomic_store(&context->engine.armed_at, load_relaxed(&context->engine.polls));
	if (atomic_load(&record->engine) == SOFT_ENGINE_WATCHING) {
		atomic_store(&record->kicked, true);
		soft_node_ring(record, SOFT_ENGINE_WATCHING);
	}
}

static bool is_polling(struct soft_engine *engine, const struct pace *pace, uint32_t since)
{
	uint32_t polls = load_relaxed(&engine->polls);

	return polls - since >= (pace->overloaded ? 1 : POLLS_PER_TICK) &&
	       polls - atomic_load(&engine->armed_at) >= POLLS_AFTER_ARMING;
}

static unsigned int count_busy_peers(const struct soft_node_record *record)
{
	unsigned int count = 0;

	for (size_t word = 0; word < SOFT_NODE_WORDS; word++)
		count += __builtin_popcountll(load_relaxed(&record->ready[word]));
	return count;
}

static void start_tick(struct soft_context *context, struct pace *pace)
{
	pace->next_tick = pace->now + TICK;
	pace->polls_at_tick = load_relaxed(&context->engine.polls);
	/* The crowd must be our own peers, not just the other jobs of a busy machine. */
	if (pace->now >= pace->load_known_until &&
	    (pace->overloaded || count_busy_peers(context->node.record) >= OVERLOAD)) {
		pace->overloaded = soft_threads_per_cpu() >= OVERLOAD;
		pace->load_known_until = pace->now + LOAD_KNOWN_FOR;
	}
}

/* Yielding lets in no thread that has had more of the CPU than we have. */
static void step_aside(uint64_t time)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)time }, NULL);
}

/* After a kick only fresh polls count, and there can be none while we have their CPU. */
static void answer_kick(struct soft_context *context, struct pace *pace)
{
	struct soft_node_record *record = context->node.record;
	struct soft_engine *engine = &context->engine;
	uint8_t false_alarms = 0;

	pace->polls_at_tick = load_relaxed(&engine->polls);
	if (pace->polls_at_tick - atomic_load(&engine->armed_at) >= POLLS_AFTER_ARMING &&
	    soft_progress_note_cpu(&record->engine_cpu) == load_relaxed(&record->poller_cpu)) {
		/* On a slow machine the shortest is over before the CPU has changed hands. */
		for (uint64_t time = STEP_ASIDE;
		     time <= LONGEST_STEP_ASIDE && !is_polling(engine, pace, pace->polls_at_tick);
		     time *= 2)
			step_aside(time);
		if (is_polling(engine, pace, pace->polls_at_tick))
			false_alarms = soft_min(load_relaxed(&record->false_alarms) + 1,
						SOFT_MAX_FALSE_ALARMS);
	}
	store_relaxed(&record->false_alarms, false_alarms);
}

/* Leaves the work, chores too, to the application, and never takes the lock from it. */
static void watch(struct soft_context *context, struct pace *pace)
{
	struct soft_node_record *record = context->node.record;
	struct soft_engine *engine = &context->engine;
	uint32_t since = pace->polls_at_tick, doorbell;
	bool patient = pace->overloaded;
	uint64_t deadline = pace->now + (patient ? OVERLOADED_TICK : TICK);

	start_tick(context, pace);
	atomic_store(&record->engine, SOFT_ENGINE_WATCHING);
	atomic_store(&engine->chores_due, true);
	doorbell = atomic_fetch_add(&record->doorbell, 1) + 1;
	/* While a kick stands, peers do not kick again. */
	while (is_polling(engine, pace, since) && (patient || !atomic_load(&record->kicked)) &&
	       !engine->stopping && soft_now() < deadline) {
		soft_futex_wait(&record->doorbell, doorbell, deadline);
		doorbell = atomic_load(&record->doorbell);
	}
	if (!patient && atomic_load(&record->kicked))
		answer_kick(context, pace);
	atomic_store(&record->kicked, false);
	atomic_store(&record->engine, SOFT_ENGINE_RUNNING);
	pace->spin_until = soft_now() + SPIN;
	pace->nap = TICK;
}

static bool work(struct soft_context *context, struct pace *pace)
{
	bool worked = false;

	for (unsigned int round = 0;
	     round < ROUNDS_PER_HOLD && !load_relaxed(&context->lock.waiters); round++)
		worked |= soft_progress(context);
	/* Read only now, or it could lie behind times that others have recorded. */
	pace->now = soft_now();
	if (pace->now >= pace->next_tick) {
		start_tick(context, pace);
		soft_progress_chores(context);
	}
	return soft_progress_idle(context, pace->now) || worked;
}

/* Called with the lock, which it releases. Returns whether a doorbell or new work ended it. */
static bool doze(struct soft_context *context, struct pace *pace)
{
	struct soft_node_record *record = context->node.record;
	uint64_t deadline = SOFT_NEVER;
	uint32_t doorbell;
	bool worked;

	soft_progress_stop_watching(context);
	atomic_store(&record->engine, SOFT_ENGINE_ASLEEP);
	doorbell = atomic_load(&record->doorbell);
	worked = soft_progress(context);
	/* Peers are dropped from the list by the chores, after a last look. */
	if (!soft_list_empty(&context->watched))
		deadline = pace->now + pace->nap;
	deadline = soft_min(deadline, context->next_timer);
	context->engine.dozing = !worked;
	soft_unlock(&context->lock, NULL);

	if (!worked && !context->engine.stopping)
		soft_futex_wait(&record->doorbell, doorbell, deadline);
	atomic_store(&record->engine, SOFT_ENGINE_RUNNING);
	pace->nap = soft_min(2 * pace->nap, LONGEST_NAP);
	return worked || atomic_load(&record->doorbell) != doorbell;
}

static void share_cpu(struct pace *pace, bool in_the_way)
{
	uint64_t before = pace->now;

	if (before < pace->yield_at && !in_the_way) {
		soft_cpu_relax();
		return;
	}
	sched_yield();
	pace->now = soft_now();
	pace->yield_at = pace->now + YIELD_EVERY;
	if (pace->now - before > CROWDED_YIELD)
		pace->crowded_until = pace->now + CROWDED_FOR;
}

static void take_turn(struct soft_context *context, struct pace *pace)
{
	if (load_relaxed(&context->lock.waiters)) {
		/* Yielding does not let in a waiter that we outrank. */
		if (pace->now < pace->spin_until)
			sched_yield();
		else
			step_aside(YIELD_EVERY);
		return;
	}
	soft_lock_mutex(&context->lock);
	context->engine.dozing = false;
	if (work(context, pace)) {
		soft_unlock(&context->lock, NULL);
		pace->spin_until = pace->now + SPIN;
		pace->yield_at = pace->now + YIELD_EVERY;
		pace->nap = TICK;
	} else if (pace->now < pace->spin_until && pace->now > pace->crowded_until) {
		bool in_the_way =
			soft_progress_blocks_peer(context, &context->node.record->engine_cpu);

		soft_unlock(&context->lock, NULL);
		share_cpu(pace, in_the_way);
	} else if (doze(context, pace)) {
		pace->nap = TICK;
	}
}

static void *run(void *argument)
{
	struct launch *launch = argument;
	struct soft_context *context = launch->context;
	struct pace pace = { .nap = TICK };
	int error = soft_node_claim(&context->node);

	launch->error = error;
	sem_post(&launch->claimed);
	if (error)
		return NULL;
	prctl(PR_SET_NAME, "ibv_soft");
	/* The thread that started us may since have been pinned to one CPU. */
	sched_setaffinity(0, sizeof(context->engine.cpus), &context->engine.cpus);
	soft_thread_expedite();
	/* The default slack is longer than the shortest RNR and moderation timers. */
	prctl(PR_SET_TIMERSLACK, 10 * SOFT_USEC);
	while (!context->engine.stopping) {
		pace.now = soft_now();
		soft_progress_note_cpu(&context->node.record->engine_cpu);
		if (is_polling(&context->engine, &pace, pace.polls_at_tick))
			watch(context, &pace);
		else
			take_turn(context, &pace);
	}
	soft_node_resign(&context->node);
	return NULL;
}

void soft_engine_init(struct soft_engine *engine)
{
	engine->armed_at = -POLLS_AFTER_ARMING;
	sched_getaffinity(0, sizeof(engine->cpus), &engine->cpus);
}

int soft_engine_start(struct soft_context *context)
{
	struct launch launch = { .context = context };
	pthread_attr_t attr;
	sigset_t all;
	int error;

	/* Signals are for the application's threads, whose blocking calls they must interrupt. */
	sigfillset(&all);
	pthread_attr_init(&attr);
	error = pthread_attr_setsigmask_np(&attr, &all);
	sem_init(&launch.claimed, 0, 0);
	if (!error)
		error = pthread_create(&context->engine.thread, &attr, run, &launch);
	pthread_attr_destroy(&attr);
	if (!error) {
		while (sem_wait(&launch.claimed))
			;
		error = launch.error;
		if (error)
			pthread_join(context->engine.thread, NULL);
	}
	sem_destroy(&launch.claimed);
	context->engine.started = !error;
	return error;
}

void soft_engine_stop(struct soft_context *context)
{
	atomic_store(&context->engine.stopping, true);
	soft_node_ring(context->node.record, SOFT_ENGINE_RUNNING);
	pthread_join(context->engine.thread, NULL);
}
