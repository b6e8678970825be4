/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The registry: the one file that all members of a fabric map. It says which nodes are alive, lets
 * them wake each other, and holds the objects that belong to no single process.
 */
#ifndef SOFT_FABRIC_REGISTRY_H
#define SOFT_FABRIC_REGISTRY_H

#include <linux/futex.h>
#include <pthread.h>

#include "base/limits.h"
#include "base/util.h"

/* Covers the registry, segments, channels and greetings. Raise it when any of them changes. */
#define SOFT_LAYOUT_VERSION 1

#define SOFT_NODE_WORDS (SOFT_NODES / 64)
#define SOFT_ATOMIC_STRIPES 64
#define SOFT_MAC_BUCKETS 256
#define SOFT_MAX_FALSE_ALARMS 5

/* No context is node 0 or the last node. The last one numbers the XRC targets and multicast. */
#define SOFT_REGISTRY_NODE (SOFT_NODES - 1)

enum soft_engine_state {
	SOFT_ENGINE_RUNNING,
	SOFT_ENGINE_WATCHING, /* sleeps on a short timer, since the application is polling */
	SOFT_ENGINE_ASLEEP,
};

struct soft_node_record {
	/* Robust, and held by the node's engine. The kernel marks it when that thread dies. */
	pthread_mutex_t alive;
	_Atomic uint32_t generation;
	pid_t pid;
	uint64_t pid_namespace;

	/* Changes whenever the node has something new to look for. The engine sleeps on it. */
	alignas(SOFT_CACHE_LINE) _Atomic uint32_t doorbell;
	_Atomic uint32_t engine; /* enum soft_engine_state */

	/* Where its polling thread and its engine last ran, plus one. */
	_Atomic uint16_t poller_cpu, engine_cpu;
	atomic_bool greeted;	 /* its socket has a greeting */
	atomic_bool xrc_changed; /* an XRC target that it holds has raised an event */
	atomic_bool kicked;	 /* a peer has been kept waiting */
	/* Kicks in a row that only disturbed its poller. Each doubles its peers' patience. */
	_Atomic uint8_t false_alarms;

	/* A peer sets its bit and rings. While the bit stays set, the node watches that peer. */
	alignas(SOFT_CACHE_LINE) _Atomic uint64_t ready[SOFT_NODE_WORDS];
};

/* An object that exists for as long as a living node holds it. */
struct soft_record {
	_Atomic uint64_t holders[SOFT_NODE_WORDS];
	uint8_t name[16];
};

struct soft_xrc_target {
	struct soft_record record;
	uint32_t domain;
	uint16_t lid, peer_lid;
	_Atomic uint32_t psn;
	_Atomic uint32_t events; /* a bit for each type of event raised since the last reset */
	struct ibv_qp_attr attr;
};

struct soft_registry {
	uint32_t layout; /* first in every layout */
	uint32_t size;
	_Atomic uint32_t next_node;
	uint32_t next_xrc_target;
	pthread_mutex_t records_lock; /* for taking hold of a record; letting go needs no lock */
	pthread_mutex_t atomic_locks[SOFT_ATOMIC_STRIPES];
	struct soft_node_record nodes[SOFT_NODES];
	struct soft_record groups[SOFT_MAX_GROUPS];
	struct soft_record xrc_domains[SOFT_MAX_XRC_DOMAINS];
	struct soft_xrc_target xrc_targets[SOFT_MAX_XRC_TARGETS];
	/* Who wants frames, by a hash of their destination. The last is for any destination. */
	struct soft_record listeners[SOFT_MAC_BUCKETS + 1];
};

int soft_registry_build(int fd);
/* Returns NULL and sets errno, to EPROTO if the fabric has another layout. */
struct soft_registry *soft_registry_map(int fd);

/* Makes the calling thread a node's proof of life. Returns the node, or 0 if all are taken. */
uint32_t soft_registry_claim(struct soft_registry *registry);

/* Takes a robust mutex, whatever became of its last holder. False if it is held at @deadline. */
bool soft_robust_lock(pthread_mutex_t *mutex, uint64_t deadline);

static inline bool soft_node_is_alive(struct soft_node_record *node)
{
	/* Trying the mutex would make a dead node look alive to others. */
	uint32_t word = __atomic_load_n(&node->alive.__data.__lock, __ATOMIC_ACQUIRE);

	return (word & FUTEX_TID_MASK) && !(word & FUTEX_OWNER_DIED);
}

/* The engine's thread id in the node's PID namespace, or 0 once it has gone. */
static inline pid_t soft_node_engine(struct soft_node_record *node)
{
	return __atomic_load_n(&node->alive.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

/* Rings the doorbell, and wakes the engine if it is at least as deeply asleep as @from. */
void soft_node_ring(struct soft_node_record *node, enum soft_engine_state from);

static inline uint64_t soft_node_bit(uint32_t node)
{
	return UINT64_C(1) << (node % 64);
}

static inline void soft_record_hold(struct soft_record *record, uint32_t node)
{
	atomic_fetch_or(&record->holders[node / 64], soft_node_bit(node));
}

static inline void soft_record_release(struct soft_record *record, uint32_t node)
{
	atomic_fetch_and(&record->holders[node / 64], ~soft_node_bit(node));
}

/* The first living holder from node @from on, or 0. */
uint32_t soft_record_holder(struct soft_registry *registry, struct soft_record *record,
			    uint32_t from);

/* The living record called @name among @count, or NULL. */
struct soft_record *soft_record_find(struct soft_registry *registry, struct soft_record *records,
				     size_t count, const void *name);

/*
 * Takes hold of the record called @name, creating it as O_CREAT and O_EXCL in @flags say.
 * Returns NULL with ENOENT, EEXIST, ENOMEM or ETIMEDOUT.
 */
struct soft_record *soft_record_open(struct soft_registry *registry, struct soft_record *records,
				     size_t count, const void *name, int flags, uint32_t node);

/* Guards against a stopped holder by giving up after a second. */
bool soft_records_lock(struct soft_registry *registry);
void soft_records_unlock(struct soft_registry *registry);

#endif
