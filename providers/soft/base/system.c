/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The few things that the device asks of the kernel about threads and processes. */
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

void soft_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline)
{
	struct timespec until = { (time_t)(deadline / SOFT_SEC), (long)(deadline % SOFT_SEC) };

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected,
		deadline == SOFT_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

void soft_futex_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void soft_back_off(unsigned int looks)
{
	SOFT_UNCANCELLABLE;

	/* Sleeping lets a thread of lower priority run, which yielding does not. */
	if (looks < 100)
		sched_yield();
	else
		nanosleep(&(struct timespec){ .tv_nsec = 20 * SOFT_USEC }, NULL);
}

static bool membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool soft_barriers_register(void)
{
	return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
	       membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
}

void soft_barrier_process(void)
{
	membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void soft_barrier_fabric(void)
{
	membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

char soft_thread_state(pid_t pid, pid_t tid)
{
	char text[128];
	ssize_t length;
	char *name_end;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == EMFILE)
		return SOFT_NO_DESCRIPTOR;
	/* If we cannot look, the thread must be taken to be running. */
	if (fd < 0)
		return errno == ENOENT || errno == ESRCH ? 'X' : 'R';
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	if (length <= 0)
		return 'R';
	text[length] = '\0';
	name_end = strrchr(text, ')');
	if (!name_end || name_end + 2 >= text + length)
		return 'R';
	return name_end[2];
}

void soft_thread_expedite(void)
{
	/* The first version of the kernel's struct sched_attr, whose header clashes with libc's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr;

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0))
		return;
	/* A real-time thread never gives way to an equal. Among the rest a short slice wins. */
	if (attr.policy == SCHED_FIFO || attr.policy == SCHED_RR)
		attr.priority++;
	else
		attr.runtime = 100 * SOFT_USEC;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

unsigned int soft_threads_per_cpu(void)
{
	int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[64] = "", *field;

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	/* Three averages come first, and then "ready/all". */
	text[strcspn(text, "/")] = '\0';
	field = strrchr(text, ' ');
	return field ? strtoul(field, NULL, 10) / get_nprocs() : 0;
}

uint64_t soft_pid_namespace(void)
{
	char self[16] = "";
	struct stat status;

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid() || stat("/proc/self/ns/pid", &status))
		return 0;
	return status.st_ino;
}

int soft_file_grow(int fd, uint64_t size)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
		return EFBIG;
	return ftruncate(fd, (off_t)size) ? errno : 0;
}

int soft_memfd_create(const char *name, uint64_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int error;

	if (fd < 0)
		return -1;
	error = soft_file_grow(fd, size);
	if (!error && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
		error = errno;
	if (!error)
		return fd;
	close(fd);
	errno = error;
	return -1;
}

void *soft_memfd_map(int fd, uint64_t offset, size_t length)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	void *memory;

	if (seals < 0 || fstat(fd, &status))
		return NULL;
	if (!(seals & F_SEAL_SHRINK) || !soft_within(offset, length, 0, status.st_size)) {
		errno = EPROTO;
		return NULL;
	}
	memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
	return memory == MAP_FAILED ? NULL : memory;
}

void *soft_sparse_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void soft_sparse_free(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}
