/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A team: the processes of one run, with a barrier, a stopwatch and boards to write on. */
#ifndef BENCH_TEAM_H
#define BENCH_TEAM_H

#include "workload.h"

struct run {
	const struct workload *work;
	double seconds;	 /* how long the timed part should last */
	bool check;	 /* verify payloads, and time nothing */
	double estimate; /* of the figure, for programs that need a count in advance; or 0 */
	const char *ucx_program, *ucx_settings;
};

enum verdict {
	RUN_OK,
	RUN_SKIPPED,
	RUN_FAILED
};

struct outcome {
	enum verdict verdict;
	double figure;
	char reason[400];
};

/* Forks @size processes that each call @member. Rank 0's return value is the figure. */
struct outcome team_run(const struct run *run, unsigned size,
			double (*member)(const struct run *run, unsigned rank));

/* The rest is for members. */
void team_barrier(void);

/* Pins the calling thread to the CPU of that rank. Threads that exist already stay free. */
void team_pin(unsigned rank);

/* Zeroed memory that every member sees at the same address: a board for each rank. */
#define TEAM_BOARD_SIZE (4 * MIB)
void *team_board(unsigned rank);

/*
 * Every member calls @step with the same growing multiples of @unit, until one round lasts long
 * enough. Returns that round's nanoseconds per count. A checking run does three rounds of @unit.
 */
double team_time(void (*step)(void *state, uint64_t count), void *state, uint64_t unit);

/* These end the whole run. */
_Noreturn void team_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void team_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports errno. A device that lacks the feature skips the run; any other error fails it. */
_Noreturn void team_call_failed(const char *call);

static inline void *must_create(void *object, const char *call)
{
	if (!object)
		team_call_failed(call);
	return object;
}

static inline void must_succeed(int result, const char *call)
{
	if (result)
		team_call_failed(call);
}

#define CREATE(call) must_create(call, #call)
#define TRY(call) must_succeed(call, #call)

static inline void spin_pause(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#endif
}

#endif
