/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The state of one open device. A single lock covers it and all of its objects, and every function
 * in transport/ expects that lock to be held unless it says otherwise.
 */
#ifndef SOFT_TRANSPORT_CONTEXT_H
#define SOFT_TRANSPORT_CONTEXT_H

#include <sched.h>

#include "base/lock.h"
#include "fabric/address.h"
#include "memory/key.h"

struct soft_endpoint;
struct soft_faults;
struct soft_peer;
struct soft_station;

struct soft_timer {
	struct soft_list member;
	uint64_t deadline;
	void (*fire)(struct soft_timer *timer);
};

struct soft_engine {
	pthread_t thread;
	/* Counts the application's polls. The engine reads it unlocked, to see if it is needed. */
	_Atomic uint32_t polls;
	/* The count at which a CQ was last armed: the application may be about to sleep. */
	_Atomic uint32_t armed_at;
	atomic_bool chores_due;
	atomic_bool stopping;
	bool dozing; /* it must be told of new work */
	bool started;
	cpu_set_t cpus; /* of the thread that opened the device */
};

/* Refused DC connection attempts on one port. */
#define SOFT_DC_TRACE 64

struct soft_dc_trace {
	uint32_t written, read;
	uint16_t lids[SOFT_DC_TRACE];
};

struct soft_context {
	struct soft_lock lock;
	struct ibv_context *ibv;
	struct soft_keys keys;
	struct soft_node node;

	struct soft_list watched;   /* peers whose rings are polled */
	struct soft_list runnable;  /* send queues that can go on */
	struct soft_faults *faults; /* NULL unless some are injected */
	uint32_t doorbell_seen;
	uint64_t flows_version; /* never 0 */
	uint32_t idle_polls;
	uint64_t idle_since;
	struct soft_engine engine;

	struct soft_list timers;
	uint64_t next_timer;
	uint64_t next_census; /* of peers that have died while idle */
	struct soft_timer doom_timer;

	struct soft_endpoint **endpoints; /* by index */
	uint32_t next_index, index_end;
	struct soft_list xrc_handles;
	struct soft_list *attachments; /* by the group's place in the registry */
	struct soft_list async_events;
	struct soft_list spare_deliveries;
	struct soft_dc_trace dc_traces[SOFT_PORTS];
	uint32_t qkey_violations;
	struct soft_station *station; /* from its first flow rule or work queue on */

	/* Fills in the file that a greeting from SOFT_REGISTRY_NODE has brought. */
	void (*answer_inquiry)(struct soft_context *context, int fd);

	bool joined; /* until then it has no node, keys or endpoints */
	bool use_direct, use_process_vm;
	uint32_t max_message;
	struct soft_addresses addresses;
	char reason[SOFT_REASON_SIZE]; /* why the request at hand has failed */
	struct soft_peer **peers;      /* by node */
};

/* These two run without the lock. */
int soft_context_open(struct soft_context *context, struct ibv_context *ibv);
void soft_context_close(struct soft_context *context);

/*
 * Joins the fabric and starts the engine, unless that has been done. Returns 0 or refuses. Many
 * programs open every device just to query it, so this waits until the context needs it.
 */
int soft_context_join(struct soft_context *context);

/* In a child of fork, which has neither the engine nor the right to speak for the node. */
void soft_context_disown(struct soft_context *context);

void soft_context_explain(struct soft_context *context, const char *format, ...) SOFT_PRINTF(2);

/* Call when an endpoint may no longer take what it took last: see transport/flow.h. */
static inline void soft_flows_forget(struct soft_context *context)
{
	context->flows_version++;
}

static inline uint32_t soft_number_node(uint32_t number)
{
	return number >> SOFT_INDEX_BITS & (SOFT_NODES - 1);
}

static inline uint16_t soft_number_index(uint32_t number)
{
	return number % SOFT_NODE_INDEXES;
}

static inline uint32_t soft_number(uint32_t node, uint32_t index)
{
	return node << SOFT_INDEX_BITS | index;
}

struct soft_scope {
	struct soft_lock *lock;
	soft_hold hold;
};

SOFT_INLINE void soft_scope_end(struct soft_scope *scope)
{
	soft_unlock(scope->lock, scope->hold);
}

/* Holds the context's lock to the end of the enclosing block. */
#define SOFT_LOCKED(context)                                                                       \
	struct soft_scope scope                                                                    \
		__attribute__((cleanup(soft_scope_end), unused)) = { &(context)->lock,             \
								     soft_lock(&(context)->lock) }

#endif
