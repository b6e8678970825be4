/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Parsing frames, and their checksum and segmentation offloads. */
#include "transport/ethernet/packet.h"

#include <endian.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>

#define MAX_VLAN_TAGS 2
#define TCP_DATA_OFFSET 12
#define TCP_FLAGS 13
#define TCP_CWR 0x80

/* Headers lie at any alignment. */
static uint16_t get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static void put16(uint8_t *at, uint32_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

/* These two return whether a transport header follows. */
static bool parse_ipv4(struct soft_packet *packet, const uint8_t *frame, uint32_t length)
{
	union soft_fields *fields = &packet->fields;
	struct iphdr ip;

	if (packet->network + sizeof(ip) > length)
		return false;
	memcpy(&ip, frame + packet->network, sizeof(ip));
	packet->transport = packet->network + ip.ihl * 4;
	if (ip.version != 4 || ip.ihl < sizeof(ip) / 4 || packet->transport > length)
		return false;
	packet->end = packet->network + be16toh(ip.tot_len);
	fields->layers |= SOFT_HAS_IPV4;
	fields->protocol = ip.protocol;
	fields->traffic_class = ip.tos;
	fields->hop_limit = ip.ttl;
	fields->ip_flags = be16toh(ip.frag_off) >> 13;
	memcpy(fields->src_ip, &ip.saddr, sizeof(ip.saddr));
	memcpy(fields->dst_ip, &ip.daddr, sizeof(ip.daddr));
	/* The first fragment has ports too, but must be steered as the rest are. */
	return !(be16toh(ip.frag_off) & (IP_MF | IP_OFFMASK));
}

static bool parse_ipv6(struct soft_packet *packet, const uint8_t *frame, uint32_t length)
{
	union soft_fields *fields = &packet->fields;
	struct ip6_hdr ip;

	packet->transport = packet->network + sizeof(ip);
	if (packet->transport > length || frame[packet->network] >> 4 != 6)
		return false;
	memcpy(&ip, frame + packet->network, sizeof(ip));
	packet->end = packet->transport + be16toh(ip.ip6_plen);
	fields->layers |= SOFT_HAS_IPV6;
	fields->protocol = ip.ip6_nxt;
	fields->traffic_class = be32toh(ip.ip6_flow) >> 20;
	fields->flow_label = ip.ip6_flow & htobe32(0xfffff);
	fields->hop_limit = ip.ip6_hlim;
	memcpy(fields->src_ip, &ip.ip6_src, sizeof(ip.ip6_src));
	memcpy(fields->dst_ip, &ip.ip6_dst, sizeof(ip.ip6_dst));
	while ((fields->protocol == IPPROTO_HOPOPTS || fields->protocol == IPPROTO_DSTOPTS) &&
	       packet->transport + sizeof(struct ip6_ext) <= length) {
		fields->protocol = frame[packet->transport];
		packet->transport += (frame[packet->transport + 1] + 1) * 8;
	}
	return true;
}

static uint32_t transport_header_size(uint8_t protocol)
{
	return protocol == IPPROTO_TCP ? sizeof(struct tcphdr) : sizeof(struct udphdr);
}

static void parse_ports(struct soft_packet *packet, const uint8_t *frame, uint32_t length)
{
	union soft_fields *fields = &packet->fields;

	if ((fields->protocol != IPPROTO_TCP && fields->protocol != IPPROTO_UDP) ||
	    packet->transport + transport_header_size(fields->protocol) > length)
		return;
	fields->layers |= fields->protocol == IPPROTO_TCP ? SOFT_HAS_TCP : SOFT_HAS_UDP;
	fields->src_port = htobe16(get16(frame + packet->transport));
	fields->dst_port = htobe16(get16(frame + packet->transport + sizeof(__be16)));
}

void soft_packet_parse(struct soft_packet *packet, const uint8_t *frame, uint32_t length)
{
	union soft_fields *fields = &packet->fields;
	uint16_t type = get16(frame + SOFT_VLAN_OFFSET);

	*packet = (struct soft_packet){ .network = ETH_HLEN };
	memcpy(fields->dst_mac, frame, ETH_ALEN);
	memcpy(fields->src_mac, frame + ETH_ALEN, ETH_ALEN);
	for (int tags = 0; tags < MAX_VLAN_TAGS && (type == ETH_P_8021Q || type == ETH_P_8021AD) &&
			   packet->network + SOFT_VLAN_SIZE <= length;
	     tags++) {
		if (!tags)
			fields->vlan = htobe16(get16(frame + packet->network));
		fields->layers = SOFT_HAS_VLAN;
		type = get16(frame + packet->network + sizeof(fields->vlan));
		packet->network += SOFT_VLAN_SIZE;
	}
	fields->ether_type = htobe16(type);
	if ((type == ETH_P_IP && parse_ipv4(packet, frame, length)) ||
	    (type == ETH_P_IPV6 && parse_ipv6(packet, frame, length)))
		parse_ports(packet, frame, length);
}

/* The ones' complement sum does not depend on byte order, so words are added as they lie. */
static uint64_t add_words(uint64_t sum, const uint8_t *data, size_t length)
{
	uint64_t words[4], carries[2] = { 0 }, sums[2] = { 0 };
	uint32_t word;

	for (; length >= sizeof(words); data += sizeof(words), length -= sizeof(words)) {
		memcpy(words, data, sizeof(words));
		for (size_t i = 0; i < 2; i++) {
			sums[i] += (words[i] & UINT32_MAX) + (words[i + 2] & UINT32_MAX);
			carries[i] += (words[i] >> 32) + (words[i + 2] >> 32);
		}
	}
	sum += sums[0] + sums[1] + carries[0] + carries[1];
	for (; length >= sizeof(word); data += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, data, sizeof(word));
		sum += word;
	}
	for (size_t i = 0; i < length; i++)
		sum += htobe16(data[i] << (i % 2 ? 0 : 8));
	return sum;
}

/* In host order. It is 0 for data that includes its own correct checksum. */
static uint16_t checksum(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return be16toh((uint16_t)~sum);
}

static uint16_t ipv4_checksum(const struct soft_packet *packet, const uint8_t *frame)
{
	return checksum(add_words(0, frame + packet->network, packet->transport - packet->network));
}

static uint16_t transport_checksum(const struct soft_packet *packet, const uint8_t *frame)
{
	const union soft_fields *fields = &packet->fields;
	uint32_t length = packet->end - packet->transport;
	uint64_t sum = htobe16(fields->protocol) + htobe16(length);

	sum = add_words(sum, fields->src_ip, soft_ip_address_size(fields));
	sum = add_words(sum, fields->dst_ip, soft_ip_address_size(fields));
	return checksum(add_words(sum, frame + packet->transport, length));
}

/* Where the TCP or UDP checksum is, or 0 if the frame does not hold all that it covers. */
static uint32_t transport_checksum_offset(const struct soft_packet *packet, uint32_t length)
{
	uint8_t protocol = packet->fields.protocol;

	if (!(packet->fields.layers & SOFT_HAS_PORTS) || packet->end > length ||
	    packet->end < packet->transport + transport_header_size(protocol))
		return 0;
	return packet->transport + (protocol == IPPROTO_TCP ? offsetof(struct tcphdr, check)
							    : offsetof(struct udphdr, check));
}

uint16_t soft_packet_verify(const struct soft_packet *packet, const uint8_t *frame, uint32_t length)
{
	uint32_t at = transport_checksum_offset(packet, length);
	uint8_t layers = packet->fields.layers;
	uint16_t flags = (layers & SOFT_HAS_IPV4 ? IBV_EXP_CQ_RX_IPV4_PACKET : 0) |
			 (layers & SOFT_HAS_IPV6 ? IBV_EXP_CQ_RX_IPV6_PACKET : 0) |
			 (layers & SOFT_HAS_TCP ? IBV_EXP_CQ_RX_TCP_PACKET : 0) |
			 (layers & SOFT_HAS_UDP ? IBV_EXP_CQ_RX_UDP_PACKET : 0);

	if ((layers & SOFT_HAS_IPV6) || ((layers & SOFT_HAS_IPV4) && !ipv4_checksum(packet, frame)))
		flags |= IBV_EXP_CQ_RX_IP_CSUM_OK;
	if (!at)
		return flags;
	/* In UDP, 0 says that there is no checksum, which only IPv4 allows. */
	if ((layers & SOFT_HAS_UDP) && !get16(frame + at) ? layers & SOFT_HAS_IPV4
							  : !transport_checksum(packet, frame))
		flags |= IBV_EXP_CQ_RX_TCP_UDP_CSUM_OK;
	return flags;
}

void soft_packet_set_checksums(uint8_t *frame, uint32_t length)
{
	struct soft_packet packet;
	uint32_t at;
	uint16_t sum;

	soft_packet_parse(&packet, frame, length);
	if (packet.fields.layers & SOFT_HAS_IPV4) {
		at = packet.network + offsetof(struct iphdr, check);
		put16(frame + at, 0);
		put16(frame + at, ipv4_checksum(&packet, frame));
	}
	at = transport_checksum_offset(&packet, length);
	if (!at)
		return;
	put16(frame + at, 0);
	sum = transport_checksum(&packet, frame);
	put16(frame + at, !sum && (packet.fields.layers & SOFT_HAS_UDP) ? UINT16_MAX : sum);
}

bool soft_packet_is_tso_header(const uint8_t *header, uint32_t length)
{
	struct soft_packet packet;

	if (length < ETH_HLEN)
		return false;
	soft_packet_parse(&packet, header, length);
	return (packet.fields.layers & SOFT_HAS_TCP) &&
	       packet.transport + (header[packet.transport + TCP_DATA_OFFSET] >> 4) * 4 == length;
}

void soft_packet_make_segment(uint8_t *frame, uint32_t length, uint32_t offset, uint32_t mss,
			      bool last)
{
	struct soft_packet packet;
	uint8_t *ip, *tcp;
	__be32 sequence;

	soft_packet_parse(&packet, frame, length);
	ip = frame + packet.network;
	tcp = frame + packet.transport;
	if (packet.fields.layers & SOFT_HAS_IPV4) {
		uint8_t *id = ip + offsetof(struct iphdr, id);

		put16(ip + offsetof(struct iphdr, tot_len), length - packet.network);
		put16(id, get16(id) + offset / mss);
	} else {
		put16(ip + offsetof(struct ip6_hdr, ip6_plen),
		      length - packet.network - sizeof(struct ip6_hdr));
	}
	memcpy(&sequence, tcp + offsetof(struct tcphdr, seq), sizeof(sequence));
	sequence = htobe32(be32toh(sequence) + offset);
	memcpy(tcp + offsetof(struct tcphdr, seq), &sequence, sizeof(sequence));
	tcp[TCP_FLAGS] &= ~((offset ? TCP_CWR : 0) | (last ? 0 : TH_FIN | TH_PUSH));
}
