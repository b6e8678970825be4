/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Starts, synchronises, times and reaps the processes of one run. */
#include "team.h"

#include <err.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/verbs_exp.h>

enum {
	PATIENCE_SECONDS = 60,
	CHECK_ROUNDS = 3
};

static struct shared {
	pthread_barrier_t barrier;
	uint64_t next_count;
	atomic_flag ended;
	struct outcome outcome;
	_Alignas(4096) char boards[][TEAM_BOARD_SIZE];
} * shared;

static const struct run *own_run;
static unsigned own_rank;
static cpu_set_t allowed_cpus;

/* The first reason is the cause; what other members see afterwards follows from it. */
static void record(enum verdict verdict, const char *format, va_list arguments)
{
	if (atomic_flag_test_and_set(&shared->ended))
		return;
	vsnprintf(shared->outcome.reason, sizeof(shared->outcome.reason), format, arguments);
	shared->outcome.verdict = verdict;
}

static __attribute__((format(printf, 1, 2))) void record_failure(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(RUN_FAILED, format, arguments);
	va_end(arguments);
}

void team_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(RUN_FAILED, format, arguments);
	va_end(arguments);
	_exit(1);
}

void team_skip(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(RUN_SKIPPED, format, arguments);
	va_end(arguments);
	_exit(1);
}

void team_call_failed(const char *call)
{
	int error = errno;
	const char *detail = ibv_exp_last_error();

	(error == EOPNOTSUPP || error == ENOSYS ? team_skip : team_fail)(
		"%.*s: %s%s%s", (int)strcspn(call, "("), call, strerror(error),
		detail && *detail ? ": " : "", detail ? detail : "");
	__builtin_unreachable();
}

void team_barrier(void)
{
	pthread_barrier_wait(&shared->barrier);
}

void team_pin(unsigned rank)
{
	unsigned skip = rank % (unsigned)CPU_COUNT(&allowed_cpus);
	cpu_set_t one;
	int cpu = 0;

	while (!CPU_ISSET(cpu, &allowed_cpus) || skip--)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	TRY(sched_setaffinity(0, sizeof(one), &one));
}

void *team_board(unsigned rank)
{
	return shared->boards[rank];
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns 0 when the round just done is the measurement. The first one only warms up. */
static uint64_t next_count(unsigned round, uint64_t count, uint64_t unit, double elapsed)
{
	double growth = fmin(fmax(own_run->seconds / elapsed, 1), 20);

	if (own_run->check)
		return round < CHECK_ROUNDS ? unit : 0;
	if (round > 1 && elapsed >= 0.7 * own_run->seconds)
		return 0;
	return unit * (uint64_t)ceil(growth * (double)count / (double)unit);
}

double team_time(void (*step)(void *state, uint64_t count), void *state, uint64_t unit)
{
	uint64_t count = unit;

	team_barrier();
	for (unsigned round = 1;; round++) {
		double start = now(), elapsed;

		step(state, count);
		team_barrier();
		elapsed = now() - start;
		if (own_rank == 0)
			shared->next_count = next_count(round, count, unit, elapsed);
		team_barrier();
		if (!shared->next_count)
			return elapsed * 1e9 / (double)count;
		count = shared->next_count;
	}
}

static _Noreturn void be_member(double (*member)(const struct run *run, unsigned rank))
{
	double figure;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(PATIENCE_SECONDS + (unsigned)(10 * own_run->seconds));
	figure = member(own_run, own_rank);
	if (own_rank == 0)
		shared->outcome.figure = figure;
	_exit(0);
}

/* Waits for everyone. Once a member has failed the others would wait for ever, so they go. */
static void reap(pid_t *members, unsigned size)
{
	for (unsigned left = size; left; left--) {
		int status;
		pid_t pid = wait(&status);

		if (pid < 0)
			err(1, "wait");
		if (WIFSIGNALED(status))
			record_failure("%s", WTERMSIG(status) == SIGALRM
						     ? "it did not finish in time"
						     : strsignal(WTERMSIG(status)));
		else if (status)
			record_failure("a process exited with status %d", WEXITSTATUS(status));
		for (unsigned rank = 0; rank < size; rank++)
			if (members[rank] == pid)
				members[rank] = 0;
			else if (members[rank] && status)
				kill(members[rank], SIGKILL);
	}
}

struct outcome team_run(const struct run *run, unsigned size,
			double (*member)(const struct run *run, unsigned rank))
{
	size_t length = sizeof(*shared) + size * TEAM_BOARD_SIZE;
	pid_t members[MAX_PROCESSES];
	pthread_barrierattr_t attr;
	struct outcome outcome;

	shared = mmap(NULL, length, PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (shared == MAP_FAILED || sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus))
		err(1, "cannot prepare a run");
	pthread_barrierattr_init(&attr);
	pthread_barrierattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &attr, size);
	own_run = run;
	fflush(NULL);
	for (own_rank = 0; own_rank < size; own_rank++) {
		members[own_rank] = fork();
		if (members[own_rank] < 0)
			err(1, "fork");
		if (!members[own_rank])
			be_member(member);
	}
	reap(members, size);
	own_run = NULL;
	outcome = shared->outcome;
	munmap(shared, length);
	return outcome;
}
