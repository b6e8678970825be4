/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Raw packet QPs for tests, and frames made without any of the device's code. */
#ifndef TESTS_NETWORK_WIRE_H
#define TESTS_NETWORK_WIRE_H

#include <endian.h>
#include <netinet/in.h>

#include "support/traffic.h"

#define ETHERNET_DEVICE "soft_2"

enum {
	LONGEST_FRAME = 9600,
	SHORTEST_FRAME = 60,
	LINK_HEADER = 14,
	VLAN_TAG = 4,
	/* An end sends from the start of its buffer, and receives from here on. */
	INBOX = 512 * 1024,
	WIRE_BUFFER = 2 * INBOX,
};

/* In host order. A MAC address is 02:00:00:00:00:NN, or with MULTICAST 03:00:00:00:00:NN. */
struct headers {
	unsigned int to, from;
	bool tagged;
	uint16_t vlan;
	int ip; /* 0, 4 or 6 */
	uint8_t src_ip[16], dst_ip[16];
	uint8_t protocol, traffic_class, hop_limit;
	uint32_t flow_label;
	uint16_t id, fragment;
	unsigned int option_words; /* of 8 bytes, in IPv4's header or an IPv6 extension */
	uint16_t src_port, dst_port;
	uint32_t sequence;
	uint8_t tcp_flags;
};
#define MULTICAST 0x100
#define HEADERS(...) (&(const struct headers){ __VA_ARGS__ })

struct frame {
	uint32_t length;
	/* Offsets, which are 0 for what it lacks. */
	uint32_t ip_checksum, transport_checksum, payload;
	uint8_t bytes[LONGEST_FRAME + VLAN_TAG];
};

void write_mac(uint8_t *mac, unsigned int station);
/* With correct lengths and checksums. A NULL @payload is random. */
struct frame make_frame(const struct headers *headers, const void *payload, uint32_t length);

struct end *open_ethernet(bool remote);
/* A raw packet QP in RTS. @attr, which may be NULL, gives what it has beyond the defaults. */
struct ibv_qp *create_raw_qp(struct end *end, const struct ibv_qp_init_attr_ex *attr);
/* An end that has one. */
struct end *open_station(bool remote, const struct ibv_qp_init_attr_ex *attr);
#define RAW(...) (&(const struct ibv_qp_init_attr_ex){ __VA_ARGS__ })

struct rule {
	struct ibv_flow_attr attr;
	uint8_t specs[4 * sizeof(struct ibv_flow_spec)];
};
#define RULE(...)                                                                                  \
	((struct rule){ .attr = { .port = 1, .size = sizeof(struct ibv_flow_attr), __VA_ARGS__ } })
void add_spec(struct rule *rule, const struct ibv_flow_spec *spec);
#define SPEC(member, kind, ...)                                                                    \
	(&(struct ibv_flow_spec){ .member = { IBV_FLOW_SPEC_##kind,                                \
					      sizeof(((struct ibv_flow_spec *)0)->member),         \
					      __VA_ARGS__ } })
struct rule rule_for(unsigned int station);
/* The flow belongs to @end, and steers to @qp or if that is NULL to the end's own QP. */
struct ibv_flow *steer(struct end *end, struct ibv_qp *qp, struct rule rule);

/* Sends it from the end's own QP, and waits for the completion. */
void send_frame(struct end *end, const struct frame *frame, unsigned int flags);
void post_inbox(struct end *end, uint64_t id);
/* Waits for the receive that post_inbox() posted, which must hold exactly this frame. */
#define expect_frame(end, id, frame) (HERE, await_frame(end, id, frame))
struct ibv_wc await_frame(struct end *end, uint64_t id, const struct frame *frame);

void *query_family(struct end *end, enum ibv_exp_intf_family family, uint32_t version,
		   void *object);

#endif
