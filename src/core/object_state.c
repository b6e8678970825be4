/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A hash table from a context's objects to the state beside them. */
#include "src/core/context.h"

static LIST_HEAD(, object_table) tables;
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;

static void before_fork(void)
{
	pthread_mutex_lock(&tables_lock);
	for (struct object_table *at = LIST_FIRST(&tables); at; at = LIST_NEXT(at, member))
		pthread_rwlock_wrlock(&at->lock);
}

static void in_parent(void)
{
	for (struct object_table *at = LIST_FIRST(&tables); at; at = LIST_NEXT(at, member))
		pthread_rwlock_unlock(&at->lock);
	pthread_mutex_unlock(&tables_lock);
}

/* The locks know their writer by a thread id that has changed, so they start afresh. */
static void in_child(void)
{
	for (struct object_table *at = LIST_FIRST(&tables); at; at = LIST_NEXT(at, member))
		at->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
	pthread_mutex_unlock(&tables_lock);
}

/* Nothing else is locked under these locks. Registering first makes fork take them last. */
__attribute__((constructor(101))) static void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

static struct object_state **bucket_of(struct object_table *table, const void *object)
{
	uint64_t hash = (uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15);

	return &table->buckets[(hash >> 32) & (table->bucket_count - 1)];
}

static void push(struct object_state **list, struct object_state *state)
{
	state->next = *list;
	*list = state;
}

static struct object_state *pop(struct object_state **list)
{
	struct object_state *state = *list;

	if (state)
		*list = state->next;
	return state;
}

/* Without memory the chains only get longer. */
static void grow(struct object_table *table)
{
	struct object_state **old = table->buckets;
	size_t old_count = table->bucket_count;
	struct object_state **buckets = calloc(old_count * 4, sizeof(struct object_state *));
	struct object_state *state;

	if (!buckets)
		return;
	table->buckets = buckets;
	table->bucket_count = old_count * 4;
	for (size_t i = 0; i < old_count; i++)
		while ((state = pop(&old[i])))
			push(bucket_of(table, state->object), state);
	if (old != &table->first_bucket)
		free(old);
}

static void release_all(struct object_state *states, bool closing)
{
	struct object_state *state;

	while ((state = pop(&states))) {
		if (state->release)
			state->release(state, closing);
		free(state);
	}
}

/* NULL if there is nothing to look for, which spares most programs the lock. */
static struct object_table *occupied_table(struct ibv_context *context)
{
	struct context_record *record = record_of(context);

	if (!record || !atomic_load_explicit(&record->objects.count, memory_order_relaxed))
		return NULL;
	return &record->objects;
}

void object_table_init(struct object_table *table)
{
	pthread_rwlock_init(&table->lock, NULL);
	table->buckets = &table->first_bucket;
	table->bucket_count = 1;
	pthread_mutex_lock(&tables_lock);
	LIST_INSERT_HEAD(&tables, table, member);
	pthread_mutex_unlock(&tables_lock);
}

void object_table_destroy(struct object_table *table)
{
	pthread_mutex_lock(&tables_lock);
	LIST_REMOVE(table, member);
	pthread_mutex_unlock(&tables_lock);
	for (size_t i = 0; i < table->bucket_count; i++)
		release_all(table->buckets[i], true);
	if (table->buckets != &table->first_bucket)
		free(table->buckets);
	pthread_rwlock_destroy(&table->lock);
}

void *object_state_create(size_t size, const void *owner,
			  void (*release)(struct object_state *state, bool closing))
{
	struct object_state *state = allocate(size, "an object's state");

	if (state)
		*state = (struct object_state){ .owner = owner, .release = release };
	return state;
}

void object_state_attach(struct ibv_context *context, struct object_state *state,
			 const void *object)
{
	struct object_table *table = &known_record_of(context)->objects;

	state->object = object;
	pthread_rwlock_wrlock(&table->lock);
	if (++table->count > table->bucket_count)
		grow(table);
	push(bucket_of(table, object), state);
	pthread_rwlock_unlock(&table->lock);
}

void *object_state_find(struct ibv_context *context, const void *object, const void *owner)
{
	struct object_table *table = occupied_table(context);
	struct object_state *state;

	if (!table)
		return NULL;
	pthread_rwlock_rdlock(&table->lock);
	state = *bucket_of(table, object);
	while (state && (state->object != object || state->owner != owner))
		state = state->next;
	pthread_rwlock_unlock(&table->lock);
	return state;
}

/* Moves the bucket's state of @object, or of @owner, to @taken. The caller holds the write lock. */
static void take_from(struct object_table *table, struct object_state **link, const void *object,
		      const void *owner, struct object_state **taken)
{
	while (*link) {
		if ((*link)->object == object || (*link)->owner == owner) {
			push(taken, pop(link));
			table->count--;
		} else {
			link = &(*link)->next;
		}
	}
}

void object_states_release_owner(struct ibv_context *context, const void *owner)
{
	struct object_table *table = occupied_table(context);
	struct object_state *taken = NULL;

	if (!table)
		return;
	pthread_rwlock_wrlock(&table->lock);
	for (size_t i = 0; i < table->bucket_count; i++)
		take_from(table, &table->buckets[i], NULL, owner, &taken);
	pthread_rwlock_unlock(&table->lock);
	release_all(taken, false);
}

struct object_state *object_states_take(struct ibv_context *context, const void *object)
{
	struct object_table *table = occupied_table(context);
	struct object_state *taken = NULL;

	if (!table)
		return NULL;
	pthread_rwlock_wrlock(&table->lock);
	take_from(table, bucket_of(table, object), object, NULL, &taken);
	pthread_rwlock_unlock(&table->lock);
	return taken;
}

int object_states_settle(struct ibv_context *context, struct object_state *states, int error)
{
	int saved_errno = errno;
	struct object_state *state;

	if (!error)
		release_all(states, false);
	else
		while ((state = pop(&states)))
			object_state_attach(context, state, state->object);
	errno = saved_errno;
	return error;
}
