/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the machine itself allows between two processes, with no library in the way. */
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host.h"
#include "runners.h"

struct board {
	_Atomic uint64_t word;
	_Alignas(128) pid_t pid;
	void *buffer;
};

struct side {
	const struct workload *work;
	unsigned rank;
	struct board *own, *peer;
	char *local, *shared;
	uint64_t turn;
};

static void bounce_cache_line(void *state, uint64_t count)
{
	struct side *side = state;

	while (count--) {
		side->turn++;
		if (side->rank == 0)
			atomic_store_explicit(&side->own->word, side->turn, memory_order_release);
		while (atomic_load_explicit(&side->peer->word, memory_order_acquire) != side->turn)
			;
		if (side->rank == 1)
			atomic_store_explicit(&side->own->word, side->turn, memory_order_release);
	}
}

static void add_atomically(void *state, uint64_t count)
{
	const struct side *side = state;

	while (side->rank == 0 && count--)
		atomic_fetch_add(&side->peer->word, 1);
}

static void copy(void *state, uint64_t count)
{
	const struct side *side = state;
	bool reads = side->work->op == OP_READ;

	while (side->rank == 0 && count--) {
		memcpy(reads ? side->local : side->shared, reads ? side->shared : side->local,
		       side->work->size);
		__asm__ volatile("" ::: "memory");
	}
}

static void call_process_vm(const struct side *side)
{
	struct iovec local = { side->local, side->work->size };
	struct iovec remote = { side->peer->buffer, side->work->size };

	if ((side->work->op == OP_READ ? process_vm_readv : process_vm_writev)(
		    side->peer->pid, &local, 1, &remote, 1, 0) < 0)
		team_skip("process_vm_* is not permitted here");
}

static void stream_process_vm(void *state, uint64_t count)
{
	const struct side *side = state;

	while (side->rank == 0 && count--)
		call_process_vm(side);
}

static void bounce_process_vm(void *state, uint64_t count)
{
	struct side *side = state;
	size_t last = side->work->size - 1;

	while (count--) {
		side->local[last] = (char)++side->turn;
		if (side->rank == 0)
			call_process_vm(side);
		while (__atomic_load_n((char *)side->own->buffer + last, __ATOMIC_ACQUIRE) !=
		       side->local[last])
			;
		if (side->rank == 1)
			call_process_vm(side);
	}
}

bool floor_can_do(const struct workload *work)
{
	return is_ping_pong(work) ? work->size <= 64 : work->op <= OP_MASKED_CSWAP;
}

double run_floor(const struct run *run, unsigned rank)
{
	const struct workload *work = run->work;
	struct side side = { .work = work,
			     .rank = rank,
			     .own = team_board(rank),
			     .peer = team_board(!rank),
			     .local = map_buffer(work->size) };
	void (*step)(void *, uint64_t) = is_atomic(work) ? add_atomically : copy;

	if (!floor_can_do(work) && work->with == WITH_FLOOR)
		team_skip("this work has no floor");
	team_pin(rank);
	side.own->pid = getpid();
	side.own->buffer = map_buffer(work->size);
	side.shared = mmap(NULL, work->size, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (side.shared == MAP_FAILED)
		team_call_failed("mmap");
	if (work->with == WITH_PROCESS_VM)
		step = is_ping_pong(work) ? bounce_process_vm : stream_process_vm;
	else if (is_ping_pong(work))
		step = bounce_cache_line;
	return team_time(step, &side, 1) / (is_ping_pong(work) ? 2 : 1);
}
