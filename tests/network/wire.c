/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Building frames, and the ends that send and receive them. */
#include "wire.h"

static void put(struct frame *frame, uint32_t value, int size)
{
	while (size--)
		frame->bytes[frame->length++] = (uint8_t)(value >> 8 * size);
}

static void put_bytes(struct frame *frame, const void *bytes, size_t size)
{
	memcpy(frame->bytes + frame->length, bytes, size);
	frame->length += size;
}

/* RFC 1071, a byte at a time. */
static uint32_t add_bytes(uint32_t sum, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum;
}

static void store_checksum(uint8_t *at, uint32_t sum, bool never_zero)
{
	uint16_t value = 0xffff - (sum - 1) % 0xffff - 1;

	if (!value && never_zero)
		value = 0xffff;
	at[0] = value >> 8;
	at[1] = (uint8_t)value;
}

void write_mac(uint8_t *mac, unsigned int station)
{
	memcpy(mac, (uint8_t[]){ station & MULTICAST ? 3 : 2, 0, 0, 0, 0, (uint8_t)station }, 6);
}

static void put_ipv4(struct frame *frame, const struct headers *headers, uint32_t rest)
{
	uint32_t start = frame->length, size = 20 + 8 * headers->option_words;

	put(frame, 0x40 | size / 4, 1);
	put(frame, headers->traffic_class, 1);
	put(frame, size + rest, 2);
	put(frame, headers->id, 2);
	put(frame, headers->fragment, 2);
	put(frame, headers->hop_limit, 1);
	put(frame, headers->protocol, 1);
	frame->ip_checksum = frame->length;
	put(frame, 0, 2);
	put_bytes(frame, headers->src_ip, 4);
	put_bytes(frame, headers->dst_ip, 4);
	while (frame->length < start + size)
		put(frame, 1, 1);
	store_checksum(frame->bytes + frame->ip_checksum, add_bytes(0, frame->bytes + start, size),
		       false);
}

static void put_ipv6(struct frame *frame, const struct headers *headers, uint32_t rest)
{
	put(frame, 6U << 28 | (uint32_t)headers->traffic_class << 20 | headers->flow_label, 4);
	put(frame, 8 * headers->option_words + rest, 2);
	put(frame, headers->option_words ? IPPROTO_DSTOPTS : headers->protocol, 1);
	put(frame, headers->hop_limit, 1);
	put_bytes(frame, headers->src_ip, 16);
	put_bytes(frame, headers->dst_ip, 16);
	if (!headers->option_words)
		return;
	put(frame, headers->protocol, 1);
	put(frame, headers->option_words - 1, 1);
	frame->length += 8 * headers->option_words - 2;
}

static void put_ports(struct frame *frame, const struct headers *headers, uint32_t size)
{
	put(frame, headers->src_port, 2);
	put(frame, headers->dst_port, 2);
	if (headers->protocol == IPPROTO_TCP) {
		put(frame, headers->sequence, 4);
		put(frame, 0, 4);
		put(frame, 5 << 12 | headers->tcp_flags, 2);
		put(frame, 1000, 2);
	} else {
		put(frame, size, 2);
	}
	frame->transport_checksum = frame->length;
	put(frame, 0, headers->protocol == IPPROTO_TCP ? 4 : 2);
}

struct frame make_frame(const struct headers *headers, const void *payload, uint32_t length)
{
	uint32_t ports = headers->protocol == IPPROTO_TCP   ? 20
			 : headers->protocol == IPPROTO_UDP ? 8
							    : 0;
	size_t address = headers->ip == 4 ? 4 : 16;
	struct frame frame = { .length = 12 };
	uint32_t start, sum;

	write_mac(frame.bytes, headers->to);
	write_mac(frame.bytes + 6, headers->from);
	if (headers->tagged)
		put(&frame, 0x81000000 | headers->vlan, 4);
	put(&frame, headers->ip == 4 ? 0x0800 : headers->ip == 6 ? 0x86dd : 0x88b5, 2);
	if (headers->ip)
		(headers->ip == 4 ? put_ipv4 : put_ipv6)(&frame, headers, ports + length);
	start = frame.length;
	if (headers->ip && ports)
		put_ports(&frame, headers, ports + length);
	frame.payload = frame.length;
	if (payload)
		memcpy(frame.bytes + frame.length, payload, length);
	else
		random_fill(frame.bytes + frame.length, length);
	frame.length += length;
	if (!frame.transport_checksum)
		return frame;
	sum = add_bytes(headers->protocol + ports + length, headers->src_ip, address);
	sum = add_bytes(sum, headers->dst_ip, address);
	store_checksum(frame.bytes + frame.transport_checksum,
		       add_bytes(sum, frame.bytes + start, ports + length),
		       headers->protocol == IPPROTO_UDP);
	return frame;
}

struct end *open_ethernet(bool remote)
{
	return end_open(CONFIG(.device = ETHERNET_DEVICE, .size = WIRE_BUFFER, .cq_depth = 4096),
			remote);
}

struct ibv_qp *create_raw_qp(struct end *end, const struct ibv_qp_init_attr_ex *extra)
{
	struct ibv_qp_init_attr_ex attr = extra ? *extra : (struct ibv_qp_init_attr_ex){ 0 };
	struct ibv_qp *qp;

	attr.qp_type = IBV_QPT_RAW_PACKET;
	attr.comp_mask |= IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.pd = end->pd;
	attr.send_cq = end->send_cq;
	attr.recv_cq = attr.recv_cq ?: end->recv_cq;
	attr.cap = (struct ibv_qp_cap){ 2048, 2048, 4, 4, 256 };
	qp = own(end, ibv_create_qp_ex(end->context, &attr));
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		expect_ok(ibv_modify_qp(qp,
					&(struct ibv_qp_attr){ .qp_state = state, .port_num = 1 },
					IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0)));
	return qp;
}

static void create_qp_here(struct end *end, void *attr)
{
	end->qp = create_raw_qp(end, attr);
	end->self.qpn = end->qp->qp_num;
}

struct end *open_station(bool remote, const struct ibv_qp_init_attr_ex *extra)
{
	struct ibv_qp_init_attr_ex attr = extra ? *extra : (struct ibv_qp_init_attr_ex){ 0 };
	struct end *end = open_ethernet(remote);

	end_run(end, create_qp_here, &attr, sizeof(attr));
	return end;
}

void add_spec(struct rule *rule, const struct ibv_flow_spec *spec)
{
	memcpy(rule->specs + rule->attr.size - sizeof(rule->attr), spec, spec->hdr.size);
	rule->attr.size += spec->hdr.size;
	rule->attr.num_of_specs++;
}

struct rule rule_for(unsigned int station)
{
	struct ibv_flow_spec *spec = SPEC(eth, ETH, .val = { .ether_type = 0 });
	struct rule rule = RULE();

	write_mac(spec->eth.val.dst_mac, station);
	memset(spec->eth.mask.dst_mac, 0xff, sizeof(spec->eth.mask.dst_mac));
	add_spec(&rule, spec);
	return rule;
}

struct steering {
	struct ibv_qp *qp;
	struct rule rule;
	struct ibv_flow *flow;
};

static int destroy_flow(void *flow)
{
	return ibv_destroy_flow(flow);
}

static void steer_here(struct end *end, void *argument)
{
	struct steering *steering = argument;

	steering->flow = made(ibv_create_flow(steering->qp ?: end->qp, &steering->rule.attr));
	end_own(end, steering->flow, destroy_flow);
}

struct ibv_flow *steer(struct end *end, struct ibv_qp *qp, struct rule rule)
{
	struct steering steering = { qp, rule, NULL };

	end_run(end, steer_here, &steering, sizeof(steering));
	return steering.flow;
}

void send_frame(struct end *end, const struct frame *frame, unsigned int flags)
{
	memcpy(end->buffer, frame->bytes, frame->length);
	complete_request(end, OK,
			 REQUEST(.opcode = IBV_WR_SEND, .length = frame->length, .flags = flags));
}

void post_inbox(struct end *end, uint64_t id)
{
	expect_ok(try_receive(
		end, REQUEST(.id = id, .local = INBOX + id * 16 * KIB, .length = 16 * KIB)));
}

struct ibv_wc await_frame(struct end *end, uint64_t id, const struct frame *frame)
{
	struct ibv_wc wc = await_completion(end, RECEIVE_QUEUE, id, OK);
	const uint8_t *got = end->buffer + INBOX + id * 16 * KIB;

	if (end->pid) {
		end_load(end);
		got = end->model + INBOX + id * 16 * KIB;
	}
	if (wc.byte_len != (frame->length > SHORTEST_FRAME ? frame->length : SHORTEST_FRAME))
		fail_test("a frame of %u bytes arrived with %u", frame->length, wc.byte_len);
	for (uint32_t i = 0; i < wc.byte_len; i++)
		if (got[i] != (i < frame->length ? frame->bytes[i] : 0))
			fail_test("byte %u of a frame of %u is wrong", i, frame->length);
	return wc;
}

void *query_family(struct end *end, enum ibv_exp_intf_family family, uint32_t version, void *object)
{
	struct ibv_exp_query_intf_params params = { .intf_scope = IBV_EXP_INTF_GLOBAL,
						    .intf = family,
						    .intf_version = version,
						    .obj = object };
	enum ibv_exp_query_intf_status status;

	return made(ibv_exp_query_intf(end->context, &params, &status));
}
