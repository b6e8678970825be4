/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Port addresses. All contexts of a device share them, as on hardware, and the queue number picks
 * the context. They derive from the machine, the user and the fabric's name, so that an address
 * from elsewhere leads nowhere.
 */
#ifndef SOFT_FABRIC_ADDRESS_H
#define SOFT_FABRIC_ADDRESS_H

#include "base/util.h"

#define SOFT_IB_GIDS 4
#define SOFT_ETHERNET_GIDS 64

/* LIDs as they travel in messages. Ethernet ports all answer to one, and report 0. */
#define SOFT_LID_NOWHERE 0
#define SOFT_LID_ETHERNET 0xbfff
#define SOFT_LID_MULTICAST 0xc000

struct soft_identity {
	uint64_t fabric_id;
	uint16_t base_lid;
	bool ethernet;
};

struct soft_addresses {
	struct soft_identity identity;
	/* The host's IP addresses. Each keeps its slot, and serves as a RoCE v1 and a v2 GID. */
	struct ibv_gid_entry hosts[SOFT_ETHERNET_GIDS / 2];
	uint64_t hosts_read_at;
};

/* An address vector, resolved. */
struct soft_route {
	uint16_t slid, dlid, sl;
	bool global;
	bool ipv4;	    /* RoCE v2 between IPv4 addresses */
	struct ibv_grh grh; /* but for the length */
};

/* Returns 0, or refuses. */
int soft_fabric_id(const char *fabric_name, uint64_t *id);
struct soft_identity soft_identity_of(uint64_t fabric_id, const char *device_name, bool ethernet);
__be64 soft_node_guid(const struct soft_identity *identity);

static inline uint16_t soft_port_lid(const struct soft_identity *identity, uint32_t port)
{
	return identity->ethernet ? SOFT_LID_ETHERNET : identity->base_lid + port - 1;
}

static inline uint32_t soft_gid_count(const struct soft_identity *identity)
{
	return identity->ethernet ? SOFT_ETHERNET_GIDS : SOFT_IB_GIDS;
}

/* @port and @index are in range. Returns false for an empty slot. */
bool soft_gid_get(struct soft_addresses *addresses, uint32_t port, uint32_t index,
		  struct ibv_gid_entry *entry);

bool soft_gid_is_multicast(const union ibv_gid *gid);

/* Returns the rule that @attr breaks, or NULL. A valid address may still lead nowhere. */
const char *soft_route_resolve(struct soft_addresses *addresses, const struct ibv_ah_attr *attr,
			       struct soft_route *route);

/* Writes the 40 bytes that precede a datagram of @length bytes in its receive buffer. */
void soft_route_header(const struct soft_route *route, uint32_t length, void *header);

/* Brings addresses->hosts up to date, unless that was done a moment ago. */
void soft_hosts_refresh(struct soft_addresses *addresses);

#endif
