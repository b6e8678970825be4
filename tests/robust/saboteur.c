/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The allocator is replaced by name. System calls go through seccomp, so libc's own count too. */
#include "saboteur.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "filter.h"

/* glibc's allocator, under the names that it keeps for wrappers. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

#define CALL(name, error)                                                                          \
	{                                                                                          \
		SYS_##name, error, #name                                                           \
	}

/* Those that acquire or inspect something, each with an error that it can really give. */
static const struct {
	int number, error;
	const char *name;
} calls[] = {
	CALL(openat, ENFILE),
	CALL(mmap, ENOMEM),
	CALL(mremap, ENOMEM),
	CALL(mprotect, ENOMEM),
	CALL(madvise, ENOMEM),
	CALL(memfd_create, EMFILE),
	CALL(ftruncate, EFBIG),
	CALL(fallocate, ENOSPC),
	CALL(fcntl, EMFILE),
	CALL(flock, ENOLCK),
	CALL(fchmod, EIO),
	CALL(newfstatat, ENOMEM),
	CALL(pread64, EIO),
	CALL(getdents64, EIO),
	CALL(mkdirat, ENOSPC),
	CALL(linkat, ENOSPC),
	CALL(getrandom, ENOSYS),
	CALL(eventfd2, EMFILE),
	CALL(socket, ENOBUFS),
	CALL(bind, ENOSPC),
	CALL(setsockopt, ENOMEM),
	CALL(sendmsg, ENOBUFS),
	CALL(recvmsg, ENOMEM),
	CALL(clone3, EAGAIN),
	CALL(sysinfo, EPERM),
	CALL(prlimit64, EPERM),
	CALL(process_vm_readv, ENOMEM),
	CALL(process_vm_writev, ENOMEM),
#ifdef SYS_mkdir
	CALL(mkdir, ENOSPC),
	CALL(readlink, ENOMEM),
#endif
};

static enum sabotage chosen = SABOTAGES;
static atomic_int countdown;
static const char *_Atomic victim;
static atomic_long live_allocations;
static sem_t listening;
static int listener;

static bool strikes(enum sabotage kind, const char *name)
{
	if (kind != chosen || atomic_load(&countdown) <= 0 || atomic_fetch_sub(&countdown, 1) != 1)
		return false;
	victim = name;
	errno = ENOMEM;
	return true;
}

static void *counted(void *memory)
{
	live_allocations += memory != NULL;
	return memory;
}

void *malloc(size_t size)
{
	return strikes(ALLOCATIONS, __func__) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return strikes(ALLOCATIONS, __func__) ? NULL : counted(__libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return strikes(ALLOCATIONS, __func__) ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
	*memory = aligned_alloc(alignment, size);
	return *memory ? 0 : ENOMEM;
}

void *realloc(void *memory, size_t size)
{
	if (!memory)
		return malloc(size);
	live_allocations -= !size;
	return size && strikes(ALLOCATIONS, __func__) ? NULL : __libc_realloc(memory, size);
}

void free(void *memory)
{
	live_allocations -= memory != NULL;
	__libc_free(memory);
}

static _Noreturn void *judge_calls(void *unused)
{
	(void)unused;
	sem_wait(&listening);
	for (;;) {
		struct seccomp_notif call = { 0 };
		struct seccomp_notif_resp verdict = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		for (int i = 0; i < ARRAY_SIZE(calls); i++)
			if (calls[i].number == call.data.nr && strikes(SYSTEM_CALLS, calls[i].name))
				verdict = (struct seccomp_notif_resp){ .error = -calls[i].error };
		verdict.id = call.id;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &verdict);
	}
}

void sabotage_prepare(enum sabotage kind)
{
	int numbers[ARRAY_SIZE(calls)];
	pthread_t judge;

	/* Then all of the heap is [heap], and any other growth is a leaked mapping. */
	mallopt(M_ARENA_MAX, 1);
	chosen = kind;
	if (kind != SYSTEM_CALLS)
		return;
	for (int i = 0; i < ARRAY_SIZE(calls); i++)
		numbers[i] = calls[i].number;
	sem_init(&listening, 0, 0);
	expect_ok(pthread_create(&judge, NULL, judge_calls, NULL));
	listener = filter_calls(numbers, ARRAY_SIZE(numbers), SECCOMP_RET_USER_NOTIF);
	sem_post(&listening);
}

void sabotage_arm(int nth)
{
	if (nth)
		victim = NULL;
	countdown = nth;
}

const char *sabotage_victim(void)
{
	return victim;
}

struct holdings count_holdings(void)
{
	struct holdings holdings = { live_allocations, count_paths("/proc/self/fd/*"),
				     count_paths("/proc/self/task/*"), 0 };
	FILE *maps = made(fopen("/proc/self/maps", "re"));
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		char *rest;
		unsigned long start = strtoul(line, &rest, 16);

		if (!strchr(line, '['))
			holdings.mapped_bytes += strtoul(rest + 1, NULL, 16) - start;
	}
	fclose(maps);
	return holdings;
}
