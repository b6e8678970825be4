/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Building the registry, and taking nodes and records in it. */
#include "fabric/registry.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"

static struct soft_registry *map(int fd)
{
	void *registry =
		mmap(NULL, sizeof(struct soft_registry), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return registry == MAP_FAILED ? NULL : registry;
}

int soft_registry_build(int fd)
{
	struct soft_registry *registry;
	pthread_mutexattr_t robust;
	int error = soft_file_grow(fd, sizeof(*registry));

	/* Touching a hole in a full tmpfs would raise SIGBUS, so there are none. */
	if (!error)
		error = posix_fallocate(fd, 0, sizeof(*registry));
	if (error)
		return error;
	registry = map(fd);
	if (!registry)
		return errno;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&registry->records_lock, &robust);
	for (size_t i = 0; i < SOFT_ATOMIC_STRIPES; i++)
		pthread_mutex_init(&registry->atomic_locks[i], &robust);
	for (size_t i = 0; i < SOFT_NODES; i++)
		pthread_mutex_init(&registry->nodes[i].alive, &robust);
	pthread_mutexattr_destroy(&robust);

	/* Queue numbers from another fabric, or an earlier run, should not happen to be valid. */
	registry->next_node = (uint32_t)soft_now();
	registry->next_xrc_target = registry->next_node / SOFT_NODES;
	registry->size = sizeof(*registry);
	registry->layout = SOFT_LAYOUT_VERSION;
	munmap(registry, sizeof(*registry));
	return 0;
}

struct soft_registry *soft_registry_map(int fd)
{
	uint32_t head[2] = { 0 };
	struct stat status;

	if (fstat(fd, &status) || pread(fd, head, sizeof(head), 0) < 0)
		return NULL;
	if (head[0] == SOFT_LAYOUT_VERSION && head[1] == sizeof(struct soft_registry) &&
	    status.st_size == sizeof(struct soft_registry))
		return map(fd);
	/* Layout 0 was left by a builder that died. */
	errno = head[0] ? EPROTO : EAGAIN;
	return NULL;
}

bool soft_robust_lock(pthread_mutex_t *mutex, uint64_t deadline)
{
	int error;

	while ((error = pthread_mutex_trylock(mutex)) == EBUSY && deadline && soft_now() < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = 10 * SOFT_USEC }, NULL);
	if (error == EOWNERDEAD)
		error = pthread_mutex_consistent(mutex);
	return !error;
}

static void release_records(struct soft_registry *registry, uint32_t node)
{
	for (size_t i = 0; i < SOFT_MAX_GROUPS; i++)
		soft_record_release(&registry->groups[i], node);
	for (size_t i = 0; i < SOFT_MAX_XRC_DOMAINS; i++)
		soft_record_release(&registry->xrc_domains[i], node);
	for (size_t i = 0; i < SOFT_MAX_XRC_TARGETS; i++)
		soft_record_release(&registry->xrc_targets[i].record, node);
	for (size_t i = 0; i < ARRAY_SIZE(registry->listeners); i++)
		soft_record_release(&registry->listeners[i], node);
}

uint32_t soft_registry_claim(struct soft_registry *registry)
{
	uint32_t first = atomic_fetch_add(&registry->next_node, 1);

	for (uint32_t i = 0; i < SOFT_NODES; i++) {
		uint32_t node = (first + i) % SOFT_NODES;
		struct soft_node_record *record = &registry->nodes[node];

		if (!node || node == SOFT_REGISTRY_NODE || soft_node_is_alive(record) ||
		    !soft_robust_lock(&record->alive, 0))
			continue;
		if (atomic_fetch_add(&record->generation, 1))
			release_records(registry, node);
		record->engine = SOFT_ENGINE_RUNNING;
		record->false_alarms = 0;
		for (size_t word = 0; word < SOFT_NODE_WORDS; word++)
			record->ready[word] = 0;
		return node;
	}
	return 0;
}

void soft_node_ring(struct soft_node_record *node, enum soft_engine_state from)
{
	/* The engine publishes its state and then waits on the doorbell, so one sees the other. */
	atomic_fetch_add(&node->doorbell, 1);
	if (atomic_load(&node->engine) >= from)
		soft_futex_wake(&node->doorbell);
}

uint32_t soft_record_holder(struct soft_registry *registry, struct soft_record *record,
			    uint32_t from)
{
	for (uint32_t word = from / 64; word < SOFT_NODE_WORDS; word++) {
		for (uint64_t bits = load_acquire(&record->holders[word]); bits; bits &= bits - 1) {
			uint32_t node = word * 64 + __builtin_ctzll(bits);

			if (node >= from && soft_node_is_alive(&registry->nodes[node]))
				return node;
		}
	}
	return 0;
}

struct soft_record *soft_record_find(struct soft_registry *registry, struct soft_record *records,
				     size_t count, const void *name)
{
	/* Starting where soft_record_open() does, a search that succeeds is usually short. */
	size_t first = soft_hash(SOFT_HASH_SEED, name, sizeof(records->name));

	for (size_t i = 0; i < count; i++) {
		struct soft_record *record = &records[(first + i) % count];

		if (!memcmp(record->name, name, sizeof(record->name)) &&
		    soft_record_holder(registry, record, 1))
			return record;
	}
	return NULL;
}

static struct soft_record *create_record(struct soft_registry *registry,
					 struct soft_record *records, size_t count,
					 const void *name)
{
	size_t first = soft_hash(SOFT_HASH_SEED, name, sizeof(records->name));

	for (size_t i = 0; i < count; i++) {
		struct soft_record *record = &records[(first + i) % count];

		if (!soft_record_holder(registry, record, 1)) {
			memcpy(record->name, name, sizeof(record->name));
			return record;
		}
	}
	return NULL;
}

struct soft_record *soft_record_open(struct soft_registry *registry, struct soft_record *records,
				     size_t count, const void *name, int flags, uint32_t node)
{
	struct soft_record *record;

	if (!soft_records_lock(registry))
		return NULL;
	record = soft_record_find(registry, records, count, name);
	if (record && (flags & O_EXCL)) {
		record = NULL;
		errno = EEXIST;
	} else if (!record) {
		record = flags & O_CREAT ? create_record(registry, records, count, name) : NULL;
		if (!record)
			errno = flags & O_CREAT ? ENOMEM : ENOENT;
	}
	if (record)
		soft_record_hold(record, node);
	soft_records_unlock(registry);
	return record;
}

bool soft_records_lock(struct soft_registry *registry)
{
	SOFT_UNCANCELLABLE;
	if (soft_robust_lock(&registry->records_lock, soft_now() + SOFT_SEC))
		return true;
	errno = ETIMEDOUT;
	return false;
}

void soft_records_unlock(struct soft_registry *registry)
{
	pthread_mutex_unlock(&registry->records_lock);
}
