/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Joining and leaving a fabric, and taking access back from peers. */
#include "fabric/node.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "fabric/socket.h"

static int enter_fabric(struct soft_node *node, uint64_t fabric_id)
{
	int error = EAGAIN;

	for (int attempt = 0; attempt < 100 && error == EAGAIN; attempt++) {
		error = soft_directory_enter(&node->directory, fabric_id, soft_registry_build);
		if (error)
			return error;
		node->registry = soft_registry_map(node->directory.registry_fd);
		if (node->registry)
			return 0;
		error = errno;
		soft_directory_leave(&node->directory);
	}
	return error;
}

static void drop_spare(struct soft_node *node)
{
	if (node->spare_fd >= 0)
		close(node->spare_fd);
	node->spare_fd = -1;
}

int soft_node_open(struct soft_node *node, uint64_t fabric_id, bool has_barriers)
{
	int error;

	soft_list_init(&node->links);
	node->socket_fd = -1;
	node->pid_namespace = has_barriers ? soft_pid_namespace() : 0;
	node->segment_fd = soft_memfd_create("ibv-soft-segment", SOFT_ARENA_OFFSET);
	if (node->segment_fd < 0)
		return errno;
	node->segment = soft_memfd_map(node->segment_fd, 0, sizeof(*node->segment));
	if (!node->segment) {
		error = errno;
		goto close_segment;
	}
	node->spare_fd = fcntl(node->segment_fd, F_DUPFD_CLOEXEC, 0);
	error = node->spare_fd < 0 ? errno : enter_fabric(node, fabric_id);
	if (!error)
		return 0;

	drop_spare(node);
	munmap(node->segment, sizeof(*node->segment));
close_segment:
	close(node->segment_fd);
	return error;
}

int soft_node_claim(struct soft_node *node)
{
	int error;

	node->number = soft_registry_claim(node->registry);
	if (!node->number)
		return EUSERS;
	node->record = &node->registry->nodes[node->number];
	node->generation = node->record->generation;
	node->record->pid = getpid();
	node->record->pid_namespace = node->pid_namespace;
	error = soft_socket_open(node);
	if (error)
		pthread_mutex_unlock(&node->record->alive);
	return error;
}

void soft_node_resign(struct soft_node *node)
{
	soft_socket_close(node);
	pthread_mutex_unlock(&node->record->alive);
}

void soft_node_close(struct soft_node *node)
{
	drop_spare(node);
	munmap(node->registry, sizeof(*node->registry));
	munmap(node->segment, sizeof(*node->segment));
	if (node->segment_fd >= 0)
		close(node->segment_fd);
	if (node->directory.registry_fd >= 0)
		soft_directory_leave(&node->directory);
}

static void make_private(void *memory, size_t size)
{
	/* Should this fail, faulting is better than writing to the parent's memory. */
	if (mmap(memory, size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		mprotect(memory, size, PROT_NONE);
}

void soft_node_disown(struct soft_node *node)
{
	struct stat segment = { 0 };

	fstat(node->segment_fd, &segment);
	/* In an empty registry every node is dead, so nothing more is sent to anyone. */
	make_private(node->registry, sizeof(*node->registry));
	make_private(node->segment, sizeof(*node->segment));
	close(node->directory.registry_fd);
	close(node->segment_fd);
	close(node->socket_fd);
	drop_spare(node);
	node->directory.registry_fd = -1;
	node->socket_fd = -1;
	/* The child can still allocate, from an arena of its own. */
	node->segment_fd = soft_memfd_create("ibv-soft-segment", segment.st_size);
}

static char state_of(struct soft_node *node, pid_t pid, pid_t tid)
{
	SOFT_UNCANCELLABLE;
	char state = soft_thread_state(pid, tid);

	if (state != SOFT_NO_DESCRIPTOR)
		return state;
	drop_spare(node);
	state = soft_thread_state(pid, tid);
	node->spare_fd = fcntl(node->segment_fd, F_DUPFD_CLOEXEC, 0);
	return state == SOFT_NO_DESCRIPTOR ? 'R' : state;
}

/*
 * A thread that is off its CPU is harmless: the kernel restarts its guarded store, and its next
 * process_vm_* call finds an empty iovec. In state D it may be inside such a call. One of our own
 * process is always awaited, since its loads would fault if the memory were unmapped.
 */
static void await_requester(struct soft_node *node, struct soft_link *link, uint32_t epoch)
{
	for (unsigned int looks = 1;; looks++) {
		uint64_t mark = load_acquire(&link->inbound->mark);
		char state;

		if (!mark || (uint32_t)(mark >> 32) == epoch || !soft_link_is_alive(link))
			return;
		if (looks % 256) {
			soft_cpu_relax();
			continue;
		}
		state = state_of(node, link->pid, (pid_t)(uint32_t)mark);
		if (state != 'R' && state != 'D' && link->pid != getpid())
			return;
		soft_back_off(looks / 256);
	}
}

static bool is_bypassing(const struct soft_link *link)
{
	return link->inbound && link->pid && atomic_load(&link->inbound->bypassing);
}

void soft_node_revoke(struct soft_node *node)
{
	uint32_t epoch = atomic_fetch_add(&node->segment->epoch, 1) + 1;
	bool fenced = false;

	soft_list_for_each(link, &node->links, struct soft_link, member) {
		if (!is_bypassing(link))
			continue;
		if (!fenced)
			soft_barrier_fabric();
		fenced = true;
		/* The requester has now seen the new epoch, or we see its mark and its iovec. */
		__atomic_store_n(&link->inbound->remote.iov_len, 0, __ATOMIC_SEQ_CST);
		await_requester(node, link, epoch);
	}
}
