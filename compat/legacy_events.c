/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the library did for classic providers: events, GIDs and P_Keys. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include <infiniband/driver.h>

#include "compat/classic.h"
#include "compat/event_subject.h"
#include "compat/legacy.h"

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

static int read_port_table(struct ibv_context *context, uint32_t port, const char *table,
			   uint32_t index, char *text, size_t size)
{
	const char *directory = context->device->ibdev_path;
	char file[64];

	snprintf(file, sizeof(file), "ports/%u/%s/%u", port, table, index);
	if (ibv_read_sysfs_file(directory, file, text, size) <= 0)
		return verbs_exp_refuse(context, EINVAL, "cannot read %s under ibdev_path \"%s\"",
					file, directory);
	return 0;
}

static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	char text[INET6_ADDRSTRLEN];
	int error = read_port_table(context, port, "gids", index, text, sizeof(text));

	if (error)
		return error;
	if (inet_pton(AF_INET6, text, entry->gid.raw) != 1)
		return verbs_exp_refuse(context, EINVAL, "\"%s\" is not a GID", text);
	return entry->gid.global.subnet_prefix || entry->gid.global.interface_id ? 0 : ENODATA;
}

static int query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	char text[16];
	int error = read_port_table(context, port, "pkeys", index, text, sizeof(text));

	if (!error)
		*pkey = htons((uint16_t)strtoul(text, NULL, 16));
	return error;
}

/* Sysfs writes a GUID as the lower half of an IPv6 address. */
__be64 legacy_device_guid(struct ibv_device *device)
{
	char text[INET6_ADDRSTRLEN] = "::";
	union ibv_gid gid;

	if (ibv_read_sysfs_file(device->ibdev_path, "node_guid", text + 2, sizeof(text) - 2) <= 0 ||
	    inet_pton(AF_INET6, text, gid.raw) != 1)
		return 0;
	return gid.global.interface_id;
}

const struct verbs_stable_ops classic_library_ops = {
	.sz = sizeof(classic_library_ops),
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_async_event = get_async_event,
	.create_comp_channel = create_comp_channel,
	.destroy_comp_channel = destroy_comp_channel,
	.get_cq_event = get_cq_event,
};
