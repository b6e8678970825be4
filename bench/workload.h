/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A workload: one thing to measure, written as words such as "op=write size=64k". */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define KIB ((uint64_t)1024)
#define MIB (KIB * KIB)

enum {
	MAX_LIST = 64,
	MAX_SGE = 16,
	MAX_QUEUES = 64,
	MAX_PROCESSES = 64,
	MAX_OBJECTS = 250000
};

/* Each enum is in the order of its key's choices in workload.c. The first is the default. */
enum op {
	OP_SEND,
	OP_WRITE,
	OP_WRITE_IMM,
	OP_READ,
	OP_FADD,
	OP_CSWAP,
	OP_MASKED_FADD,
	OP_MASKED_CSWAP,
	OP_FILL,
	OP_RELAY,
	OP_FRAMES,
	OP_TAGGED,
	OP_RENDEZVOUS,
	OP_ALL_TO_ALL,
	OP_EC_ENCODE,
	OP_EC_DECODE,
	OP_EC_UPDATE,
	OP_PEER_DIRECT,
	OP_OPEN,
	OP_FIRST_USE,
	OP_CONNECT,
	OP_REGISTER,
	OP_QP_BYTES,
	OP_QP_FDS,
	OP_QP_MAPS,
	OP_WAKEUPS,
	OP_DETOURS,
};
enum mode {
	MODE_RATE,
	MODE_LATENCY
};
enum transport {
	TRANSPORT_RC,
	TRANSPORT_UC,
	TRANSPORT_UD,
	TRANSPORT_XRC,
	TRANSPORT_DC
};
enum memory {
	MEMORY_ORDINARY,
	MEMORY_ALLOCATED,
	MEMORY_DEVICE,
	MEMORY_ON_DEMAND,
	MEMORY_INDIRECT
};
enum post {
	POST_STABLE,
	POST_WR,
	POST_EXP,
	POST_BURST
};
enum poll {
	POLL_STABLE,
	POLL_EX,
	POLL_EXP,
	POLL_FAMILY,
	POLL_EVENT
};
enum with {
	WITH_VERBS,
	WITH_UCX,
	WITH_PERFTEST,
	WITH_FLOOR,
	WITH_PROCESS_VM,
	WITH_ISAL
};

struct workload {
	uint64_t op, mode, transport, memory, post, poll, with;
	uint64_t size, list, depth, sge, offset;
	uint64_t qps, regions, processes, gid, rules, queues;
	uint64_t relaxed, single_threaded, target_spins, engine_pinned;
	uint64_t no_direct, no_process_vm, no_driver_ops;
	char device[64];
};

/* Later words override earlier ones. Exits with a message on a bad word or combination. */
struct workload workload_parse(const char *words);
void workload_print_keys(FILE *out);

/* What a figure for @work counts: "ns", "bytes" or "". Less is better in each. */
const char *workload_unit(const struct workload *work);

static inline bool is_masked(const struct workload *work)
{
	return work->op == OP_MASKED_FADD || work->op == OP_MASKED_CSWAP;
}

static inline bool is_atomic(const struct workload *work)
{
	return work->op == OP_FADD || work->op == OP_CSWAP || is_masked(work);
}

static inline bool is_coding(const struct workload *work)
{
	return work->op >= OP_EC_ENCODE && work->op <= OP_EC_UPDATE;
}

static inline bool is_send(const struct workload *work)
{
	return work->op == OP_SEND || work->op == OP_RELAY;
}

static inline bool consumes_receives(const struct workload *work)
{
	return is_send(work) || work->op == OP_WRITE_IMM;
}

static inline bool carries_payload(const struct workload *work)
{
	return consumes_receives(work) || work->op == OP_WRITE;
}

/* Its latency is half a round trip. That of a read or an atomic is a whole one. */
static inline bool is_ping_pong(const struct workload *work)
{
	return work->mode == MODE_LATENCY && carries_payload(work);
}

#endif
