/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The GIDs, P_Keys and GUID of a classic provider, which it left to sysfs. */
#include <arpa/inet.h>

#include <infiniband/driver.h>

#include "compat/classic.h"
#include "compat/legacy.h"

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

const struct verbs_stable_ops classic_sysfs_ops = {
	.sz = sizeof(classic_sysfs_ops),
	.query_gid = query_gid,
	.query_pkey = query_pkey,
};
