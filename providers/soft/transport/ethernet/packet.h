/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reading and finishing the headers of an Ethernet frame. */
#ifndef SOFT_TRANSPORT_ETHERNET_PACKET_H
#define SOFT_TRANSPORT_ETHERNET_PACKET_H

#include <net/ethernet.h>

#include "base/util.h"

#define SOFT_VLAN_SIZE 4
/* Where a VLAN tag goes: after the two addresses. */
#define SOFT_VLAN_OFFSET offsetof(struct ether_header, ether_type)

enum soft_layers {
	SOFT_HAS_VLAN = 1 << 0,
	SOFT_HAS_IPV4 = 1 << 1,
	SOFT_HAS_IPV6 = 1 << 2,
	SOFT_HAS_TCP = 1 << 3,
	SOFT_HAS_UDP = 1 << 4,
	SOFT_HAS_IP = SOFT_HAS_IPV4 | SOFT_HAS_IPV6,
	SOFT_HAS_PORTS = SOFT_HAS_TCP | SOFT_HAS_UDP,
};

#define SOFT_FIELD_WORDS 8

/* All that a rule can match, in network order. What a frame lacks is zero. */
union soft_fields {
	uint64_t words[SOFT_FIELD_WORDS];
	struct {
		uint8_t dst_mac[ETH_ALEN], src_mac[ETH_ALEN];
		__be16 ether_type; /* the one after any VLAN tags */
		__be16 vlan;	   /* the outer tag */
		uint8_t src_ip[16], dst_ip[16];
		__be32 flow_label;
		__be16 src_port, dst_port;
		uint8_t layers;
		uint8_t protocol, traffic_class, hop_limit, ip_flags;
	};
};

_Static_assert(sizeof(union soft_fields) == SOFT_FIELD_WORDS * sizeof(uint64_t),
	       "the words cover every field");

struct soft_packet {
	union soft_fields fields;
	/* Offsets of the layers that it has, and of the end that the IP header states. */
	uint32_t network, transport, end;
};

static inline size_t soft_ip_address_size(const union soft_fields *fields)
{
	return fields->layers & SOFT_HAS_IPV4 ? 4 : 16;
}

/* @length is at least ETH_HLEN. A layer counts only if its header is whole. */
void soft_packet_parse(struct soft_packet *packet, const uint8_t *frame, uint32_t length);

/* What kind of packet it is and which checksums hold, as enum ibv_exp_cq_family_flags. */
uint16_t soft_packet_verify(const struct soft_packet *packet, const uint8_t *frame,
			    uint32_t length);

void soft_packet_set_checksums(uint8_t *frame, uint32_t length);

/* Whether @header is all of a TCP packet's headers, and no more. */
bool soft_packet_is_tso_header(const uint8_t *header, uint32_t length);

/* Makes a frame that starts with such a header the segment at @offset of its payload. */
void soft_packet_make_segment(uint8_t *frame, uint32_t length, uint32_t offset, uint32_t mss,
			      bool last);

#endif
