/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ABI 1.0: devices, contexts and queries. */
#include "compat/abi_1_0.h"
#include "compat/abi_1_0_objects.h"

struct device_list_1_0 {
	struct ibv_device **real;
	struct device_1_0 *devices[]; /* then NULL, then the devices themselves */
};

VERB_1_0(struct device_1_0 **, get_device_list, int *num_devices)
{
	struct device_list_1_0 *list;
	struct device_1_0 *devices;
	struct ibv_device **real;
	int count;

	if (num_devices)
		*num_devices = 0;
	real = ibv_get_device_list(&count);
	if (!real)
		return NULL;
	list = allocate(sizeof(*list) + (count + 1) * sizeof(void *) + count * sizeof(*devices),
			"a device list");
	if (!list) {
		ibv_free_device_list(real);
		return NULL;
	}
	list->real = real;
	devices = (struct device_1_0 *)&list->devices[count + 1];
	for (int i = 0; i < count; i++) {
		devices[i].real = real[i];
		list->devices[i] = &devices[i];
	}
	if (num_devices)
		*num_devices = count;
	return list->devices;
}

VERB_1_0(void, free_device_list, struct device_1_0 **devices)
{
	struct device_list_1_0 *list =
		(void *)((char *)devices - offsetof(struct device_list_1_0, devices));

	ibv_free_device_list(list->real);
	free(list);
}

VERB_1_0(const char *, get_device_name, struct device_1_0 *device)
{
	return ibv_get_device_name(device->real);
}

VERB_1_0(__be64, get_device_guid, struct device_1_0 *device)
{
	return ibv_get_device_guid(device->real);
}

VERB_1_0(struct context_1_0 *, open_device, struct device_1_0 *device)
{
	struct context_1_0 *context = NEW_1_0(context_1_0);
	struct ibv_context *real = context ? ibv_open_device(device->real) : NULL;

	if (!real)
		return discard_1_0(context);
	*context = (struct context_1_0){
		.device = &context->own_device,
		.ops = context_ops_1_0,
		.cmd_fd = real->cmd_fd,
		.async_fd = real->async_fd,
		.num_comp_vectors = real->num_comp_vectors,
		.real = real,
		.own_device = *device,
	};
	return context;
}

VERB_1_0(int, close_device, struct context_1_0 *context)
{
	return destroyed_1_0(context, ibv_close_device(context->real));
}

VERB_1_0(int, query_device, struct context_1_0 *context, struct ibv_device_attr *attr)
{
	return ibv_query_device(context->real, attr);
}

VERB_1_0(int, query_port, struct context_1_0 *context, uint8_t port,
	 struct _compat_ibv_port_attr *attr)
{
	return (ibv_query_port)(context->real, port, attr);
}

VERB_1_0(int, query_gid, struct context_1_0 *context, uint8_t port, int index, union ibv_gid *gid)
{
	return ibv_query_gid(context->real, port, index, gid);
}

VERB_1_0(int, query_pkey, struct context_1_0 *context, uint8_t port, int index, __be16 *pkey)
{
	return ibv_query_pkey(context->real, port, index, pkey);
}

/* A current context has another op at that place. */
bool is_context_1_0(const void *context)
{
	return !memcmp((const char *)context + offsetof(struct context_1_0, ops.poll_cq),
		       &context_ops_1_0.poll_cq, sizeof(context_ops_1_0.poll_cq));
}
