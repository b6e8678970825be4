/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Sending and receiving greetings. */
#include "fabric/socket.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct greeting_text {
	uint32_t layout;
	uint32_t number, generation;
	uint32_t addressee_generation;
	uint64_t pid_namespace;
};

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(2 * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

static struct sockaddr_un address_of(const struct soft_node *node, uint32_t number)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%u", node->directory.path, number);
	return address;
}

int soft_socket_open(struct soft_node *node)
{
	struct sockaddr_un address = address_of(node, node->number);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int error;

	if (fd < 0)
		return errno;
	unlink(address.sun_path);
	if (!setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		node->socket_fd = fd;
		return 0;
	}
	error = errno;
	close(fd);
	return error;
}

void soft_socket_close(struct soft_node *node)
{
	struct sockaddr_un address = address_of(node, node->number);

	unlink(address.sun_path);
	close(node->socket_fd);
	node->socket_fd = -1;
}

int soft_socket_send(struct soft_node *node, const struct soft_link *link)
{
	struct greeting_text text = { SOFT_LAYOUT_VERSION, node->number, node->generation,
				      link->generation, node->pid_namespace };
	struct sockaddr_un address = address_of(node, link->number);
	int fds[] = { node->segment_fd, link->outbound_fd };
	size_t fds_size = link->outbound_fd < 0 ? sizeof(fds[0]) : sizeof(fds);
	union control control = { .space = { 0 } };
	struct msghdr message = {
		.msg_name = &address,
		.msg_namelen = sizeof(address),
		.msg_iov = &(struct iovec){ &text, sizeof(text) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(fds_size),
	};

	control.header.cmsg_len = CMSG_LEN(fds_size);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, fds_size);
	return sendmsg(node->socket_fd, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

static void read_control(struct msghdr *message, int fds[2], struct ucred *sender)
{
	for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part;
	     part = CMSG_NXTHDR(message, part)) {
		size_t size = part->cmsg_len - CMSG_LEN(0);

		if (part->cmsg_type == SCM_RIGHTS)
			memcpy(fds, CMSG_DATA(part), soft_min(size, 2 * sizeof(int)));
		else if (part->cmsg_type == SCM_CREDENTIALS)
			memcpy(sender, CMSG_DATA(part), soft_min(size, sizeof(*sender)));
	}
}

bool soft_node_receive(struct soft_node *node, struct soft_greeting *greeting)
{
	for (;;) {
		struct ucred sender = { .uid = (uid_t)-1 };
		struct greeting_text text;
		int fds[] = { -1, -1 };
		union control control;
		struct msghdr message = {
			.msg_iov = &(struct iovec){ &text, sizeof(text) },
			.msg_iovlen = 1,
			.msg_control = &control,
			.msg_controllen = sizeof(control),
		};
		ssize_t length = recvmsg(node->socket_fd, &message, MSG_CMSG_CLOEXEC);

		if (length < 0)
			return false;
		read_control(&message, fds, &sender);
		if (length == sizeof(text) && text.layout == SOFT_LAYOUT_VERSION &&
		    sender.uid == getuid() && text.number && text.number <= SOFT_REGISTRY_NODE &&
		    text.addressee_generation == node->generation) {
			bool visible =
				text.pid_namespace && text.pid_namespace == node->pid_namespace;

			*greeting =
				(struct soft_greeting){ text.number, text.generation,
							visible ? sender.pid : 0, fds[0], fds[1] };
			return true;
		}
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			if (fds[i] >= 0)
				close(fds[i]);
	}
}
