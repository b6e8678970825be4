/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* LIDs, GUIDs and GIDs, and where an address vector leads. */
#include "fabric/address.h"

#include <endian.h>
#include <fcntl.h>
#include <netinet/ip.h>
#include <sys/stat.h>
#include <unistd.h>

#include <infiniband/driver_exp.h>

#include "base/limits.h"
#include "fabric/directory.h"

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)
#define NODE_ALIAS 0xff
#define NEXT_HEADER_IBA 0x1b
/* Base and datagram transport headers, and the invariant CRC. */
#define DATAGRAM_OVERHEAD 24
#define UDP_HEADER 8

/* What is hidden from us for good may be left out. After any other error we would go astray. */
static int unless_hidden(int error)
{
	return error == ENOENT || error == EACCES ? 0 : error;
}

/* The text does not change, so threads that race to read it agree. */
static int read_boot(uint64_t *hash)
{
	static _Atomic uint64_t known;
	char text[40] = "";
	int fd, error = 0;

	*hash = load_relaxed(&known);
	if (*hash)
		return 0;
	fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text)) < 0)
		error = unless_hidden(errno);
	if (fd >= 0)
		close(fd);
	*hash = soft_hash(SOFT_HASH_SEED, text, sizeof(text));
	if (!error)
		store_relaxed(&known, *hash);
	return error;
}

int soft_fabric_id(const char *fabric_name, uint64_t *id)
{
	SOFT_UNCANCELLABLE;
	struct {
		uint64_t boot;
		uint64_t shm_device; /* containers share a boot, and often a user id */
		uint64_t user;
	} origin = { .user = geteuid() };
	struct stat status = { 0 };
	int error = read_boot(&origin.boot);

	if (!error && stat(SOFT_SHM_ROOT, &status))
		error = unless_hidden(errno);
	origin.shm_device = status.st_dev;
	*id = soft_hash(soft_hash(SOFT_HASH_SEED, &origin, sizeof(origin)), fabric_name,
			strlen(fabric_name));
	return error ? verbs_exp_refuse(NULL, error, "cannot identify the fabric: %s",
					strerror(error))
		     : 0;
}

struct soft_identity soft_identity_of(uint64_t fabric_id, const char *device_name, bool ethernet)
{
	uint64_t hash = soft_hash(fabric_id, device_name, strlen(device_name));
	uint16_t base_lid = SOFT_PORTS * (1 + hash % (SOFT_LID_ETHERNET / SOFT_PORTS - 1));

	return (struct soft_identity){ fabric_id, base_lid, ethernet };
}

/* A locally administered EUI-64: the link layer, 32 bits of the fabric, an alias and a LID. */
static uint64_t guid_of(const struct soft_identity *identity, uint8_t alias, uint16_t lid)
{
	return (uint64_t)(identity->ethernet ? 0x06 : 0x02) << 56 |
	       (identity->fabric_id & UINT32_MAX) << 24 | (uint32_t)alias << 16 | lid;
}

__be64 soft_node_guid(const struct soft_identity *identity)
{
	return htobe64(guid_of(identity, NODE_ALIAS, identity->base_lid));
}

bool soft_gid_get(struct soft_addresses *addresses, uint32_t port, uint32_t index,
		  struct ibv_gid_entry *entry)
{
	const struct soft_identity *identity = &addresses->identity;

	*entry = (struct ibv_gid_entry){ .gid_type = IBV_GID_TYPE_IB };
	if (identity->ethernet && index >= 2) {
		soft_hosts_refresh(addresses);
		*entry = addresses->hosts[index / 2];
		if (!entry->ndev_ifindex)
			return false;
	} else {
		entry->gid.global.subnet_prefix = htobe64(LINK_LOCAL_PREFIX);
		entry->gid.global.interface_id = htobe64(guid_of(
			identity, identity->ethernet ? 0 : index, identity->base_lid + port - 1));
	}
	if (identity->ethernet)
		entry->gid_type = index % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
	entry->gid_index = index;
	entry->port_num = port;
	return true;
}

static bool is_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && be64toh(gid->global.interface_id) >> 32 == 0xffff;
}

bool soft_gid_is_multicast(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff || (is_ipv4(gid) && gid->raw[12] >> 4 == 0xe);
}

/* The LID of the port that has @gid. */
static uint16_t locate(struct soft_addresses *addresses, const union ibv_gid *gid)
{
	const struct soft_identity *identity = &addresses->identity;
	uint64_t guid = be64toh(gid->global.interface_id);
	uint8_t alias = guid >> 16;

	if (soft_gid_is_multicast(gid))
		return SOFT_LID_MULTICAST;
	if (gid->global.subnet_prefix == htobe64(LINK_LOCAL_PREFIX) && alias < SOFT_IB_GIDS &&
	    guid == guid_of(identity, alias, (uint16_t)guid))
		return identity->ethernet ? SOFT_LID_ETHERNET : (uint16_t)guid;
	if (!identity->ethernet)
		return SOFT_LID_NOWHERE;
	soft_hosts_refresh(addresses);
	for (size_t i = 0; i < ARRAY_SIZE(addresses->hosts); i++)
		if (addresses->hosts[i].ndev_ifindex &&
		    !memcmp(&addresses->hosts[i].gid, gid, sizeof(*gid)))
			return SOFT_LID_ETHERNET;
	return SOFT_LID_NOWHERE;
}

const char *soft_route_resolve(struct soft_addresses *addresses, const struct ibv_ah_attr *attr,
			       struct soft_route *route)
{
	const struct soft_identity *identity = &addresses->identity;
	const struct ibv_global_route *grh = &attr->grh;
	struct ibv_gid_entry source;

	if (attr->port_num < 1 || attr->port_num > SOFT_PORTS)
		return "port_num must be 1 or 2";
	*route = (struct soft_route){
		.slid = soft_port_lid(identity, attr->port_num),
		.dlid = attr->dlid < SOFT_LID_ETHERNET ? attr->dlid : SOFT_LID_NOWHERE,
		.sl = attr->sl & 0xf,
		.global = attr->is_global,
	};
	if (!attr->is_global)
		return identity->ethernet ? "is_global must be set on an Ethernet port" : NULL;
	if (grh->sgid_index >= soft_gid_count(identity) ||
	    !soft_gid_get(addresses, attr->port_num, grh->sgid_index, &source))
		return "grh.sgid_index names no GID of the port";

	route->dlid = locate(addresses, &grh->dgid);
	/* Where a LID is given too, the port that it reaches drops a packet for another GID. */
	if (!identity->ethernet && attr->dlid &&
	    soft_min(attr->dlid, SOFT_LID_MULTICAST) != route->dlid)
		route->dlid = SOFT_LID_NOWHERE;
	route->ipv4 = source.gid_type == IBV_GID_TYPE_ROCE_V2 && is_ipv4(&source.gid);
	route->grh = (struct ibv_grh){
		.version_tclass_flow = htobe32(6U << 28 | (uint32_t)grh->traffic_class << 20 |
					       (grh->flow_label & 0xfffff)),
		.next_hdr = source.gid_type == IBV_GID_TYPE_ROCE_V2 ? IPPROTO_UDP : NEXT_HEADER_IBA,
		.hop_limit = grh->hop_limit,
		.sgid = source.gid,
		.dgid = grh->dgid,
	};
	return NULL;
}

static void write_ipv4_header(const struct ibv_grh *grh, uint8_t *header)
{
	struct iphdr ip = {
		.version = 4,
		.ihl = 5,
		.tos = be32toh(grh->version_tclass_flow) >> 20,
		.tot_len = htobe16(sizeof(ip) + be16toh(grh->paylen)),
		.frag_off = htobe16(IP_DF),
		.ttl = grh->hop_limit,
		.protocol = IPPROTO_UDP,
	};
	uint16_t words[sizeof(ip) / 2];
	uint32_t sum = 0;

	memcpy(&ip.saddr, &grh->sgid.raw[12], sizeof(ip.saddr));
	memcpy(&ip.daddr, &grh->dgid.raw[12], sizeof(ip.daddr));
	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	ip.check = ~(sum + (sum >> 16));
	memset(header, 0, sizeof(*grh) - sizeof(ip));
	memcpy(header + sizeof(*grh) - sizeof(ip), &ip, sizeof(ip));
}

void soft_route_header(const struct soft_route *route, uint32_t length, void *header)
{
	struct ibv_grh grh = route->grh;

	grh.paylen = htobe16(soft_align(length, 4) + DATAGRAM_OVERHEAD +
			     (grh.next_hdr == IPPROTO_UDP ? UDP_HEADER : 0));
	if (route->ipv4)
		write_ipv4_header(&grh, header);
	else
		memcpy(header, &grh, sizeof(grh));
}
