/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the robustness tests share: their length, their surroundings, and what a process holds. */
#ifndef TESTS_ROBUST_RIG_H
#define TESTS_ROBUST_RIG_H

#include "support/traffic.h"

/* The ways that put the peer in another process. */
enum {
	FAR_WAYS = WAYS - RINGS
};

/* @quick, or @soak when IBV_TEST_SOAK is set. */
int rounds(int quick, int soak);
_Noreturn void skip_test(const char *reason);
void sleep_up_to_us(size_t microseconds);

/* Gives this process and its later children a /dev/shm of their own. Call it before any thread. */
bool try_private_shm(const char *size);
void require_private_shm(const char *size);
/* Counts the paths that match a glob pattern. */
size_t count_paths(const char *pattern);
/* Opens and closes a device, after which a private /dev/shm must be empty. */
void expect_clean_fabric(void);

/* Runs @body in a child, whose failures are the test's. */
pid_t start_child(void (*body)(void *argument), void *argument);
void expect_child_passes(pid_t child);

/* Opens the tested device and makes a first object, or returns NULL with errno. */
struct ibv_context *try_open(void);
/* The last refusal mentions @words. */
#define expect_reason(words) expect(strstr(ibv_exp_last_error(), words))

/* A further QP on the context, PD and buffer of a local end, with its own CQs. */
struct end *sibling_of(struct end *end, enum transport transport, enum role role);

/* Reads, writes, sends and adds in both directions of the pair, and checks every byte. */
void expect_pair_works(void);

/* Leaves the process no free descriptor, until the limit is restored. */
void exhaust_descriptors(void);
void restore_descriptors(void);

#endif
