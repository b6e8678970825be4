/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Queries of devices, ports, GIDs and P_Keys. */
#include "src/core/query.h"
#include "src/front/front.h"

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	if (fault_due(context, "query_device"))
		return errno;
	if (!own_ops(context))
		return STOCK(ibv_query_device, "1.1")(context, attr);
	return query_own_device(context, attr, sizeof(*attr));
}

EXPORT int(ibv_query_port)(struct ibv_context *context, uint8_t port,
			   struct _compat_ibv_port_attr *attr)
{
	if (fault_due(context, "query_port"))
		return errno;
	if (!own_ops(context))
		return STOCK(ibv_query_port, "1.1")(context, port, attr);
	return query_own_port(context, port, (struct ibv_port_attr *)attr, OLD_PORT_ATTR_SIZE);
}

static int query_own_gid(struct ibv_context *context, uint32_t port, uint32_t index,
			 struct ibv_gid_entry *entry)
{
	*entry = (struct ibv_gid_entry){ .gid_index = index, .port_num = port };
	return own_ops(context)->query_gid(context, port, index, entry);
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry;
	int error;

	if (fault_due(context, "query_gid"))
		return -1;
	if (!own_ops(context))
		return STOCK(ibv_query_gid, "1.1")(context, port, index, gid);
	error = query_own_gid(context, port, index, &entry);
	if (error && error != ENODATA)
		return minus_one_if(error);
	*gid = error ? (union ibv_gid){ 0 } : entry.gid;
	return 0;
}

static int check_gid_request(struct ibv_context *context, uint32_t flags, size_t entry_size)
{
	if (flags)
		return verbs_exp_refuse(context, EINVAL, "a GID query's flags must be 0");
	if (entry_size < sizeof(struct ibv_gid_entry))
		return verbs_exp_refuse(context, EINVAL,
					"entry_size is below that of ibv_gid_entry");
	return 0;
}

static void store_entry(void *slot, size_t size, const struct ibv_gid_entry *entry)
{
	memset(slot, 0, size);
	memcpy(slot, entry, sizeof(*entry));
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
			     struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	struct ibv_gid_entry found;
	int error;

	if (!own_ops(context))
		return STOCK(_ibv_query_gid_ex, "1.11")(context, port, index, entry, flags,
							entry_size);
	error = check_gid_request(context, flags, entry_size)
			?: query_own_gid(context, port, index, &found);
	if (!error)
		store_entry(entry, entry_size, &found);
	return error;
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
				    size_t max_entries, uint32_t flags, size_t entry_size)
{
	struct ibv_device_attr device;
	size_t count = 0;
	int error;

	if (!own_ops(context))
		return STOCK(_ibv_query_gid_table, "1.11")(context, entries, max_entries, flags,
							   entry_size);
	error = check_gid_request(context, flags, entry_size)
			?: query_own_device(context, &device, sizeof(device));
	for (unsigned int port = 1; !error && port <= device.phys_port_cnt; port++) {
		struct ibv_port_attr attr;

		error = query_own_port(context, port, &attr, sizeof(attr));
		for (int index = 0; !error && index < attr.gid_tbl_len; index++) {
			struct ibv_gid_entry found;

			error = query_own_gid(context, port, index, &found);
			if (error == ENODATA)
				error = 0;
			else if (!error && count == max_entries)
				error = verbs_exp_refuse(
					context, EINVAL,
					"the device has more than max_entries (%zu) GIDs",
					max_entries);
			else if (!error)
				store_entry((char *)entries + count++ * entry_size, entry_size,
					    &found);
		}
	}
	return error ? -error : (ssize_t)count;
}

/* Stock's private ibv_query_gid_type(), which ibv_devinfo and pyverbs import all the same. */
EXPORT int front_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
				int *is_roce_v2)
{
	struct ibv_gid_entry entry;
	int error = ibv_query_gid_ex(context, port, index, &entry, 0);

	if (error && error != ENODATA)
		return minus_one_if(error);
	*is_roce_v2 = !error && entry.gid_type == IBV_GID_TYPE_ROCE_V2;
	return 0;
}

#define ALSO_AT_PRIVATE_NODE(n)                                                                    \
	__asm__(".symver front_query_gid_type, ibv_query_gid_type@IBVERBS_PRIVATE_" #n)
ALSO_AT_PRIVATE_NODE(25);
ALSO_AT_PRIVATE_NODE(33);
ALSO_AT_PRIVATE_NODE(34);
ALSO_AT_PRIVATE_NODE(57);
ALSO_AT_PRIVATE_NODE(59);
ALSO_AT_PRIVATE_NODE(64);
ALSO_AT_PRIVATE_NODE(65);

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	if (fault_due(context, "query_pkey"))
		return -1;
	if (!own_ops(context))
		return STOCK(ibv_query_pkey, "1.1")(context, port, index, pkey);
	return minus_one_if(own_ops(context)->query_pkey(context, port, index, pkey));
}

EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
	__be16 found;

	if (!own_ops(context))
		return STOCK(ibv_get_pkey_index, "1.5")(context, port, pkey);
	for (int index = 0; !ibv_query_pkey(context, port, index, &found); index++)
		if (found == pkey)
			return index;
	return -1;
}
