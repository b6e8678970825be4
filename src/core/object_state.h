/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* State kept beside a provider's objects, which we neither wrap nor grow. */
#ifndef CORE_OBJECT_STATE_H
#define CORE_OBJECT_STATE_H

#include <pthread.h>
#include <sys/queue.h>

#include <infiniband/verbs.h>

#include "src/core/util.h"

/* The first member of an allocation, which is freed when its object is destroyed. */
struct object_state {
	struct object_state *next;
	const void *object;
	const void *owner; /* any address that tells one user's state from another's */
	/* Optional. The object is gone by now, and with @closing so may any other state be. */
	void (*release)(struct object_state *state, bool closing);
};

struct object_table {
	pthread_rwlock_t lock;
	struct object_state **buckets;
	struct object_state *first_bucket; /* until memory for more is found */
	size_t bucket_count;		   /* a power of two */
	atomic_size_t count;
	LIST_ENTRY(object_table) member;
};

void object_table_init(struct object_table *table);
void object_table_destroy(struct object_table *table);

/* Allocates @size bytes, or refuses. Do so before creating the object: attaching cannot fail. */
void *object_state_create(size_t size, const void *owner,
			  void (*release)(struct object_state *state, bool closing));
void object_state_attach(struct ibv_context *context, struct object_state *state,
			 const void *object);
void *object_state_find(struct ibv_context *context, const void *object, const void *owner);

/* Releases all the state of one owner, as if its objects had been destroyed. */
void object_states_release_owner(struct ibv_context *context, const void *owner);

/*
 * These two bracket a destructor. The state leaves the table first, since another thread may be
 * given the same address as soon as the object is freed. It goes back if @error, which is returned.
 */
struct object_state *object_states_take(struct ibv_context *context, const void *object);
int object_states_settle(struct ibv_context *context, struct object_state *states, int error);

#define DESTROY_OBJECT(context, object, destructor_call)                                           \
	({                                                                                         \
		struct ibv_context *home = (context);                                              \
		struct object_state *states = object_states_take(home, object);                    \
		object_states_settle(home, states, destructor_call);                               \
	})

#endif
