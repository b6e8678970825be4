/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The channels and events of a classic provider, which writes them in the kernel's format. */
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include "compat/classic.h"
#include "compat/event_subject.h"

/*
 * The provider writes the kernel's event records to the very descriptor that the application
 * reads. A pipe that is opened again for both directions gives such a descriptor.
 */
static int open_loop(void)
{
	char path[sizeof("/proc/self/fd/2147483647")];
	int ends[2];
	int error;
	int fd;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	fd = open(path, O_RDWR | O_CLOEXEC);
	error = errno;
	close(ends[0]);
	close(ends[1]);
	errno = error;
	return fd;
}

static struct ibv_comp_channel *create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = allocate(sizeof(*channel), "a completion channel");

	if (!channel)
		return NULL;
	channel->fd = open_loop();
	if (channel->fd < 0) {
		free(channel);
		FAIL_OBJECT(verbs_exp_refuse(context, errno, "cannot open a channel's pipe: %m"));
	}
	return channel;
}

static int destroy_comp_channel(struct ibv_comp_channel *channel)
{
	close(channel->fd);
	free(channel);
	return 0;
}

static int read_record(struct ibv_context *context, int fd, void *record, size_t size)
{
	ssize_t got = read(fd, record, size);

	if (got < 0)
		return errno;
	if ((size_t)got != size)
		return verbs_exp_refuse(context, EIO,
					"the provider sent %zd of an event's %zu bytes", got, size);
	return 0;
}

static int get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq)
{
	void (*hook)(struct ibv_cq *) = classic_ops_of(channel->context).cq_event;
	struct ib_uverbs_comp_event_desc record;
	int error = read_record(channel->context, channel->fd, &record, sizeof(record));

	if (error)
		return error;
	*cq = (struct ibv_cq *)(uintptr_t)record.cq_handle;
	if (hook)
		hook(*cq);
	return 0;
}

static int get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	void (*hook)(struct ibv_async_event *) = classic_ops_of(context).async_event;
	struct ib_uverbs_async_event_desc record;
	int error = read_record(context, context->async_fd, &record, sizeof(record));

	if (error)
		return error;
	event->event_type = record.event_type;
	if (event_subject(event->event_type) == EVENT_OF_PORT)
		event->element.port_num = (int)record.element;
	else /* every other member of the union is a pointer */
		event->element.qp = (struct ibv_qp *)(uintptr_t)record.element;
	if (hook)
		hook(event);
	return 0;
}

const struct verbs_stable_ops classic_event_ops = {
	.sz = sizeof(classic_event_ops),
	.get_async_event = get_async_event,
	.create_comp_channel = create_comp_channel,
	.destroy_comp_channel = destroy_comp_channel,
	.get_cq_event = get_cq_event,
};
