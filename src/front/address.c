/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Address handles, also those that answer a received datagram. */
#include <netinet/ip.h>

#include "src/front/front.h"

#define GRH_NEXT_HEADER_IB 0x1b

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = fault_due(pd->context, "create_ah")
				    ? NULL
				    : SERVER(pd->context, create_ah)(pd, attr);

	if (ah) {
		ah->context = pd->context;
		ah->pd = pd;
	}
	return ah;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	return SERVE_DESTRUCTOR(destroy_ah, ah);
}

/* RoCE v2 over IPv4 fills only the last 20 bytes of the GRH area; the rest may hold anything. */
static bool read_ipv4_header(const struct ibv_grh *grh, struct iphdr *header)
{
	uint16_t words[sizeof(*header) / 2];
	uint32_t sum = 0;

	memcpy(header, (const char *)(grh + 1) - sizeof(*header), sizeof(*header));
	if (header->version != 4)
		return false;
	if (be32toh(grh->version_tclass_flow) >> 28 != 6)
		return true;
	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	return header->ihl == 5 && sum % UINT16_MAX == 0;
}

static union ibv_gid gid_of_ipv4(uint32_t address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(&gid.raw[12], &address, sizeof(address));
	return gid;
}

static int find_source_gid(struct ibv_context *context, const union ibv_gid *gid, bool roce_v2,
			   struct ibv_ah_attr *attr)
{
	for (unsigned int index = 0; index <= UINT8_MAX; index++) {
		struct ibv_gid_entry entry;
		int error = ibv_query_gid_ex(context, attr->port_num, index, &entry, 0);

		if (error && error != ENODATA)
			break;
		if (!error && !memcmp(entry.gid.raw, gid->raw, sizeof(gid->raw)) &&
		    (entry.gid_type == IBV_GID_TYPE_ROCE_V2) == roce_v2) {
			attr->grh.sgid_index = index;
			return 0;
		}
	}
	return verbs_exp_refuse(context, EINVAL, "the GRH's destination is not a GID of port %u",
				attr->port_num);
}

static int reverse_route(struct ibv_context *context, const struct ibv_grh *grh,
			 struct ibv_ah_attr *attr)
{
	uint32_t first_word = be32toh(grh->version_tclass_flow);
	struct iphdr ipv4;

	attr->is_global = 1;
	if (read_ipv4_header(grh, &ipv4)) {
		union ibv_gid local = gid_of_ipv4(ipv4.daddr);

		attr->grh.dgid = gid_of_ipv4(ipv4.saddr);
		attr->grh.hop_limit = ipv4.ttl;
		attr->grh.traffic_class = ipv4.tos;
		return find_source_gid(context, &local, true, attr);
	}
	if (first_word >> 28 != 6 ||
	    (grh->next_hdr != GRH_NEXT_HEADER_IB && grh->next_hdr != IPPROTO_UDP))
		return verbs_exp_refuse(context, EPROTONOSUPPORT,
					"the GRH is not that of InfiniBand or of RoCE");
	attr->grh.dgid = grh->sgid;
	attr->grh.flow_label = first_word & IB_GRH_FLOWLABEL_MASK;
	attr->grh.hop_limit = grh->hop_limit;
	attr->grh.traffic_class = (uint8_t)(first_word >> 20);
	return find_source_gid(context, &grh->dgid, grh->next_hdr == IPPROTO_UDP, attr);
}

EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
			       struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	if (!own_ops(context))
		return STOCK(ibv_init_ah_from_wc, "1.1")(context, port, wc, grh, attr);
	*attr = (struct ibv_ah_attr){
		.dlid = wc->slid,
		.sl = wc->sl,
		.src_path_bits = wc->dlid_path_bits,
		.port_num = port,
	};
	return wc->wc_flags & IBV_WC_GRH ? minus_one_if(reverse_route(context, grh, attr)) : 0;
}

EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc,
					    struct ibv_grh *grh, uint8_t port)
{
	struct ibv_ah_attr attr;

	return ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr) ? NULL
								      : ibv_create_ah(pd, &attr);
}

/* For providers that put frames on a wire. Stock's would take our context for its own. */
EXPORT int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				       uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	if (own_ops(context))
		return -refuse_unsupported(context, __func__);
	return STOCK(ibv_resolve_eth_l2_from_gid, "1.1")(context, attr, eth_mac, vid);
}
