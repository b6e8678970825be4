/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The host's IP addresses, which an Ethernet device mirrors in its GID table. */
#include <netinet/in.h>
#include <netlink/route/addr.h>

#include "fabric/address.h"

#define FRESH_FOR (100 * SOFT_MSEC)
/* Slot 0 stands for the port's own link-local GID. */
#define FIRST_SLOT 1
#define SLOTS (SOFT_ETHERNET_GIDS / 2)

static bool entry_of(struct rtnl_addr *address, struct ibv_gid_entry *entry)
{
	struct nl_addr *local = rtnl_addr_get_local(address);
	unsigned int length = local ? nl_addr_get_len(local) : 0;

	if (length != sizeof(struct in_addr) && length != sizeof(struct in6_addr))
		return false;
	*entry = (struct ibv_gid_entry){
		.gid.raw = { [10] = 0xff, [11] = 0xff },
		.ndev_ifindex = rtnl_addr_get_ifindex(address),
	};
	memcpy(entry->gid.raw + sizeof(entry->gid) - length, nl_addr_get_binary_addr(local),
	       length);
	return true;
}

/* Addresses that other hosts could reach come first, since programs favour low indexes. */
static size_t list_addresses(struct nl_cache *cache, struct ibv_gid_entry found[SLOTS])
{
	size_t count = 0;

	for (int loopback = 0; loopback <= 1; loopback++)
		for (struct nl_object *object = nl_cache_get_first(cache); object && count < SLOTS;
		     object = nl_cache_get_next(object)) {
			struct rtnl_addr *address = (struct rtnl_addr *)object;

			if ((rtnl_addr_get_scope(address) == RT_SCOPE_HOST) == loopback)
				count += entry_of(address, &found[count]);
		}
	return count;
}

static struct ibv_gid_entry *find(struct ibv_gid_entry *entries, size_t count,
				  const struct ibv_gid_entry *wanted)
{
	for (size_t i = 0; i < count; i++)
		if (!memcmp(&entries[i], wanted, sizeof(*wanted)))
			return &entries[i];
	return NULL;
}

static void merge(struct ibv_gid_entry *slots, size_t slot_count, struct ibv_gid_entry *found,
		  size_t count)
{
	static const struct ibv_gid_entry empty;

	for (size_t i = 0; i < slot_count; i++)
		if (!find(found, count, &slots[i]))
			slots[i] = empty;
	for (size_t i = 0; i < count; i++) {
		struct ibv_gid_entry *slot = find(slots, slot_count, &empty);

		if (slot && !find(slots, slot_count, &found[i]))
			*slot = found[i];
	}
}

void soft_hosts_refresh(struct soft_addresses *addresses)
{
	SOFT_UNCANCELLABLE;
	struct ibv_gid_entry found[SLOTS];
	uint64_t now = soft_now();
	struct nl_cache *cache;
	struct nl_sock *socket;

	if (addresses->hosts_read_at && now - addresses->hosts_read_at < FRESH_FOR)
		return;
	socket = nl_socket_alloc();
	if (socket && !nl_connect(socket, NETLINK_ROUTE) &&
	    !rtnl_addr_alloc_cache(socket, &cache)) {
		merge(addresses->hosts + FIRST_SLOT, SLOTS - FIRST_SLOT, found,
		      list_addresses(cache, found));
		addresses->hosts_read_at = now;
		nl_cache_free(cache);
	}
	nl_socket_free(socket);
}
