/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Setting up and ending the link between two nodes. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "fabric/node.h"
#include "fabric/socket.h"

void soft_link_init(struct soft_node *node, struct soft_link *link, uint32_t number)
{
	*link = (struct soft_link){
		.record = &node->registry->nodes[number],
		.ready_word = &node->registry->nodes[number].ready[node->number / 64],
		.ready_bit = soft_node_bit(node->number),
		.number = number,
		.generation = node->registry->nodes[number].generation,
		.segment_fd = -1,
		.outbound_fd = -1,
	};
	soft_list_append(&node->links, &link->member);
}

void soft_link_close(struct soft_link *link)
{
	if (link->outbound)
		munmap(link->outbound, sizeof(*link->outbound));
	if (link->inbound)
		munmap(link->inbound, sizeof(*link->inbound));
	if (link->segment)
		munmap(link->segment, sizeof(*link->segment));
	if (link->segment_fd >= 0)
		close(link->segment_fd);
	if (link->outbound_fd >= 0)
		close(link->outbound_fd);
	soft_list_remove(&link->member);
}

bool soft_link_may_be_stopped(const struct soft_node *node, const struct soft_link *link)
{
	char state;

	if (!node->pid_namespace || link->record->pid_namespace != node->pid_namespace)
		return true;
	state = soft_thread_state(link->record->pid, link->record->pid);
	return state == 'T' || state == 't';
}

void soft_link_ring(struct soft_link *link)
{
	atomic_fetch_or(link->ready_word, link->ready_bit);
	soft_node_ring(link->record, SOFT_ENGINE_ASLEEP);
}

void soft_link_greet(struct soft_node *node, struct soft_link *link)
{
	link->greeting_due = soft_socket_send(node, link) != 0;
	if (link->greeting_due)
		return;
	link->greeting_sent = true;
	atomic_store(&link->record->greeted, true);
	soft_node_ring(link->record, SOFT_ENGINE_ASLEEP);
}

void soft_link_follow_up(struct soft_node *node, struct soft_link *link)
{
	if (link->outbound_fd >= 0 && atomic_load(&link->outbound->accepted)) {
		close(link->outbound_fd);
		link->outbound_fd = -1;
	}
	/* A node that is short of descriptors or memory reads a greeting and loses it. */
	if (link->greeting_due || (link->outbound_fd >= 0 && !atomic_load(&link->record->greeted)))
		soft_link_greet(node, link);
}

int soft_link_connect(struct soft_node *node, struct soft_link *link)
{
	SOFT_UNCANCELLABLE;
	int fd = soft_memfd_create("ibv-soft-channel", sizeof(*link->outbound));
	int error;

	if (fd < 0)
		return errno;
	link->outbound = soft_memfd_map(fd, 0, sizeof(*link->outbound));
	if (!link->outbound) {
		error = errno;
		close(fd);
		return error;
	}
	link->outbound_fd = fd;
	soft_link_greet(node, link);
	return 0;
}

void soft_link_accept(struct soft_node *node, struct soft_link *link,
		      const struct soft_greeting *greeting)
{
	link->pid = greeting->pid;
	/* A segment is of use only for bypassing the ring. */
	if (greeting->segment_fd >= 0 && link->pid && !link->segment)
		link->segment = soft_memfd_map(greeting->segment_fd, 0, sizeof(*link->segment));
	if (link->segment && link->segment_fd < 0)
		link->segment_fd = greeting->segment_fd;
	else if (greeting->segment_fd >= 0)
		close(greeting->segment_fd);

	if (greeting->channel_fd < 0)
		return;
	if (!link->inbound)
		link->inbound = soft_memfd_map(greeting->channel_fd, 0, sizeof(*link->inbound));
	close(greeting->channel_fd);
	if (link->inbound && link->pid)
		atomic_store(&link->inbound->policed, true);
	if (!link->greeting_sent)
		soft_link_greet(node, link);
}
