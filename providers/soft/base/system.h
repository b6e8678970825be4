/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The few things that the device asks of the kernel about threads and processes. */
#ifndef SOFT_BASE_SYSTEM_H
#define SOFT_BASE_SYSTEM_H

#include <sys/types.h>

#include "base/util.h"

/* Returns when woken, at @deadline (see soft_now()), or at once if @word is not @expected. */
void soft_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline);
void soft_futex_wake(_Atomic uint32_t *word);

/* Lets the thread that we are waiting for run. @looks counts the earlier calls of this wait. */
void soft_back_off(unsigned int looks);

/* Signs this process up for the barriers below. False if the kernel does not allow them. */
bool soft_barriers_register(void);
/* A full memory barrier in every thread of this process, or of all that have signed up. */
void soft_barrier_process(void);
void soft_barrier_fabric(void);

/* The state letter of ps(1), 'X' if there is no such thread, or else SOFT_NO_DESCRIPTOR. */
#define SOFT_NO_DESCRIPTOR '\0'
char soft_thread_state(pid_t pid, pid_t tid);

/* Asks the scheduler to let the calling thread, when it wakes, preempt the one that started it. */
void soft_thread_expedite(void);

/* How many threads on the machine are ready to run, for each CPU. 0 if we cannot tell. */
unsigned int soft_threads_per_cpu(void);

/* Names our PID namespace. 0 if /proc does not show that namespace. */
uint64_t soft_pid_namespace(void);

/* A close-on-exec file of @size bytes, which can grow but never shrink. -1 and errno on failure. */
int soft_memfd_create(const char *name, uint64_t size);
/* Returns 0 or an errno value, where ftruncate() might raise SIGXFSZ. */
int soft_file_grow(int fd, uint64_t size);
/* Maps part of such a file. NULL if it is too short or could shrink, so no access raises SIGBUS. */
void *soft_memfd_map(int fd, uint64_t offset, size_t length);

/* Zeroed memory that takes up room only where it is written. NULL on failure. */
void *soft_sparse_alloc(size_t size);
void soft_sparse_free(void *memory, size_t size);

#endif
