/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Making system calls fail, with seccomp. A filter binds the calling thread and what it starts. */
#ifndef TESTS_ROBUST_FILTER_H
#define TESTS_ROBUST_FILTER_H

#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Gives @action to each of the calls. With SECCOMP_RET_USER_NOTIF, returns the listener. */
int filter_calls(const int *calls, int count, uint32_t action);

#endif
