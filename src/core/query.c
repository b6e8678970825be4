/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Asks a provider for whole structs, and copies out what the caller has room for. */
#include "src/core/query.h"

/* A caller built with newer headers than ours finds zeros in the members that we do not know. */
static void copy_out(void *to, size_t room, const void *from, size_t size)
{
	memset(to, 0, room);
	memcpy(to, from, MIN(room, size));
}

int query_own_device(struct ibv_context *context, void *attr, size_t size)
{
	struct ibv_device_attr_ex whole = { 0 };
	int error = own_ops(context)->query_device(context, &whole);

	if (error)
		return error;
	if (!whole.phys_port_cnt_ex)
		whole.phys_port_cnt_ex = whole.orig_attr.phys_port_cnt;
	whole.device_cap_flags_ex |= whole.orig_attr.device_cap_flags;
	copy_out(attr, size, &whole, sizeof(whole));
	return 0;
}

int query_own_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		   size_t size)
{
	struct ibv_port_attr whole = { 0 };
	int error = own_ops(context)->query_port(context, port, &whole);

	if (!error)
		copy_out(attr, size, &whole, sizeof(whole));
	return error;
}
