/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Checksums, segmentation, VLAN tags, the frame check sequence and rate limits. */
#include "wire.h"

enum {
	FIN = 0x01,
	PSH = 0x08,
	ACK = 0x10,
	CWR = 0x80
};

static struct end *sender, *receiver;

static void open_pair(const struct ibv_qp_init_attr_ex *sending,
		      const struct ibv_qp_init_attr_ex *receiving)
{
	sender = open_station(false, sending);
	receiver = open_station(false, receiving);
	steer(receiver, NULL, RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT));
}

static struct headers random_packet(uint8_t protocol)
{
	struct headers headers = { .tagged = random_below(2),
				   .ip = random_below(2) ? 4 : 6,
				   .protocol = protocol,
				   .id = 0xfffe,
				   .option_words = random_below(3),
				   .src_port = random_next(),
				   .sequence = UINT32_MAX - random_below(5000) };

	random_fill(headers.src_ip, sizeof(headers.src_ip));
	random_fill(headers.dst_ip, sizeof(headers.dst_ip));
	return headers;
}

static struct frame random_frame(struct headers *headers)
{
	*headers = random_packet(random_below(2) ? IPPROTO_TCP : IPPROTO_UDP);
	return make_frame(headers, NULL, random_size(9000));
}

static void spoil(struct frame *frame, uint32_t checksum)
{
	/* Neither a UDP checksum of 0, nor the other form of the same sum. */
	if (checksum)
		frame->bytes[checksum] = frame->bytes[checksum] == 0x55 ? 0x66 : 0x55;
}

/* A worked example that is widely printed, so that the builder itself is right. */
TEST(the_tests_own_checksum_is_the_known_one)
{
	struct frame frame = make_frame(HEADERS(.ip = 4, .protocol = IPPROTO_UDP, .hop_limit = 64,
						.fragment = 0x4000, .src_ip = { 192, 168, 0, 1 },
						.dst_ip = { 192, 168, 0, 199 }),
					NULL, 0x73 - 28);

	expect_eq(frame.bytes[frame.ip_checksum] << 8 | frame.bytes[frame.ip_checksum + 1], 0xb861);
}

TEST_EACH(the_sender_fills_in_checksums, api, APIS)
{
	open_pair(RAW(.comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		      .send_ops_flags = IBV_QP_EX_WITH_SEND),
		  NULL);
	sender->config.api = api;
	for (int i = 0; i < 200; i++) {
		struct headers headers;
		struct frame right = random_frame(&headers), wrong = right;
		struct request request = { .opcode = IBV_WR_SEND, .length = wrong.length };

		spoil(&wrong, wrong.ip_checksum);
		spoil(&wrong, wrong.transport_checksum);
		post_inbox(receiver, 0);
		post_inbox(receiver, 1);
		send_frame(sender, &wrong, 0);
		if (api == EXP_API) {
			struct ibv_exp_send_wr wr = exp_request(sender, &request);

			wr.exp_send_flags |= IBV_EXP_SEND_IP_CSUM;
			expect_ok(try_exp_send(sender, &wr));
			expect_sent(sender, 0, OK);
		} else {
			send_frame(sender, &wrong, IBV_SEND_IP_CSUM);
		}
		expect_frame(receiver, 0, &wrong);
		expect_frame(receiver, 1, &right);
		expect_ok(memcmp(sender->buffer, wrong.bytes, wrong.length));
	}
}

TEST(the_receiver_reports_each_checksum)
{
	const uint64_t all = IBV_EXP_WC_RX_IP_CSUM_OK | IBV_EXP_WC_RX_TCP_UDP_CSUM_OK |
			     IBV_EXP_WC_RX_IPV4_PACKET | IBV_EXP_WC_RX_IPV6_PACKET;

	open_pair(NULL, NULL);
	for (int i = 0; i < 400; i++) {
		struct headers headers;
		struct frame frame = random_frame(&headers);
		bool ip_good = headers.ip == 6 || i % 2, transport_good = i / 2 % 2;
		struct ibv_exp_wc wc;

		spoil(&frame, ip_good ? 0 : frame.ip_checksum);
		spoil(&frame, transport_good ? 0 : frame.transport_checksum);
		if (!transport_good && headers.protocol == IPPROTO_UDP && random_below(2)) {
			memset(frame.bytes + frame.transport_checksum, 0, 2);
			transport_good = headers.ip == 4;
		}
		post_inbox(receiver, 0);
		send_frame(sender, &frame, 0);
		wc = expect_exp_completion(receiver->recv_cq, 0, OK);
		expect_eq(
			wc.exp_wc_flags & all,
			(headers.ip == 4 ? IBV_EXP_WC_RX_IPV4_PACKET : IBV_EXP_WC_RX_IPV6_PACKET) |
				(ip_good ? IBV_EXP_WC_RX_IP_CSUM_OK : 0) |
				(transport_good ? IBV_EXP_WC_RX_TCP_UDP_CSUM_OK : 0));
		expect_eq(wc.reserved,
			  headers.ip == 4 && ip_good && transport_good ? IBV_WC_IP_CSUM_OK : 0);
	}
}

/* Lengths that lie, and headers that are cut short, must take no offload beyond the frame. */
TEST(damaged_headers_are_carried_with_only_checksums_changed)
{
	open_pair(NULL, NULL);
	for (int i = 0; i < 3000; i++) {
		struct headers headers;
		struct frame frame = random_frame(&headers);
		uint32_t changed = 0;

		for (int bytes = 0; bytes < 3; bytes++)
			frame.bytes[12 + random_below(frame.payload - 12)] = random_next();
		if (i % 2)
			frame.length = LINK_HEADER + random_below(frame.payload - LINK_HEADER);
		post_inbox(receiver, 0);
		send_frame(sender, &frame, IBV_SEND_IP_CSUM);
		expect(expect_received(receiver, 0, OK).byte_len >= frame.length);
		for (uint32_t at = 0; at < frame.length; at++)
			changed += receiver->buffer[INBOX + at] != frame.bytes[at];
		expect(changed <= 4);
	}
}

static int post_tso(enum api api, void *header, uint16_t size, uint16_t mss, uint32_t length)
{
	struct ibv_sge sges[] = { buffer_sge(sender, 0, length / 3),
				  buffer_sge(sender, length / 3, length - length / 3) };
	struct ibv_send_wr wr = { .opcode = IBV_WR_TSO,
				  .send_flags = IBV_SEND_SIGNALED,
				  .sg_list = sges,
				  .num_sge = 2,
				  .tso = { header, size, mss } },
			   *bad;
	struct ibv_exp_send_wr exp = { .exp_opcode = IBV_EXP_WR_TSO,
				       .exp_send_flags = IBV_EXP_SEND_SIGNALED,
				       .sg_list = sges,
				       .num_sge = 2,
				       .tso = { header, size, mss } };
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(sender->qp);

	if (api != BUILDER_API)
		return api == EXP_API ? try_exp_send(sender, &exp)
				      : ibv_post_send(sender->qp, &wr, &bad);
	ibv_wr_start(qp);
	qp->wr_id = 0;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send_tso(qp, header, size, mss);
	ibv_wr_set_sge_list(qp, 2, sges);
	return ibv_wr_complete(qp);
}

#define SEGMENTING                                                                                 \
	RAW(.comp_mask = IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,        \
	    .max_tso_header = 94, .send_ops_flags = IBV_QP_EX_WITH_TSO)

TEST_EACH(segments_are_what_tcp_would_have_sent, api, APIS)
{
	open_pair(SEGMENTING, NULL);
	for (int i = 0; i < 40; i++) {
		uint32_t mss = i ? 1 + random_size(8999) : 9000;
		uint32_t length = i ? random_size(28 * mss) : 256 * KIB;
		uint32_t count = length ? (length - 1) / mss + 1 : 1;
		struct headers headers = random_packet(IPPROTO_TCP);
		struct frame frame;

		headers.tcp_flags = CWR | ACK | PSH | FIN;
		frame = make_frame(&headers, NULL, 0);
		for (uint32_t id = 0; id < count; id++)
			post_inbox(receiver, id);
		expect_ok(post_tso(api, frame.bytes, frame.length, mss, length));
		memset(frame.bytes, 0, frame.length);
		expect_eq(expect_exp_completion(sender->send_cq, 0, OK).exp_opcode, IBV_EXP_WC_TSO);
		for (uint32_t id = 0; id < count; id++, headers.id++, headers.sequence += mss) {
			bool last = id + 1 == count;

			headers.tcp_flags = ACK | (id ? 0 : CWR) | (last ? PSH | FIN : 0);
			frame = make_frame(&headers, sender->buffer + (size_t)id * mss,
					   last ? length - id * mss : mss);
			expect_frame(receiver, id, &frame);
		}
	}
	expect_quiet(receiver);
}

TEST(a_qp_can_have_room_for_512_bytes_of_header)
{
	struct ibv_qp_init_attr_ex attr = { .qp_type = IBV_QPT_RAW_PACKET,
					    .comp_mask = IBV_QP_INIT_ATTR_PD |
							 IBV_QP_INIT_ATTR_MAX_TSO_HEADER,
					    .max_tso_header = 512 };

	open_pair(&attr, NULL);
	attr.pd = sender->pd;
	attr.send_cq = sender->send_cq;
	attr.recv_cq = sender->recv_cq;
	attr.max_tso_header++;
	expect_null(ibv_create_qp_ex(sender->context, &attr), EINVAL);
	expect(strstr(ibv_exp_last_error(), "max_tso_header"));
}

TEST_EACH(a_bad_tso_is_refused, api, APIS)
{
	struct frame tcp = make_frame(HEADERS(.ip = 4, .protocol = IPPROTO_TCP), NULL, 0);
	struct frame udp = make_frame(HEADERS(.ip = 4, .protocol = IPPROTO_UDP), NULL, 0);
	struct frame big =
		make_frame(HEADERS(.ip = 6, .protocol = IPPROTO_TCP, .option_words = 3), NULL, 0);

	open_pair(SEGMENTING, NULL);
	post_inbox(receiver, 0);
	expect_eq(post_tso(api, udp.bytes, udp.length, 1000, 2000), EINVAL);
	expect_eq(post_tso(api, big.bytes, big.length, 1000, 2000), EINVAL);
	expect_eq(post_tso(api, tcp.bytes, tcp.length - 1, 1000, 2000), EINVAL);
	expect_eq(post_tso(api, tcp.bytes, tcp.length + 1, 1000, 2000), EINVAL);
	expect_eq(post_tso(api, tcp.bytes, tcp.length, 0, 2000), EINVAL);
	expect_eq(post_tso(api, tcp.bytes, tcp.length, LONGEST_FRAME, 2000), EINVAL);
	expect_eq(post_tso(api, tcp.bytes, tcp.length, 1000, sender->device.tso_caps.max_tso + 1),
		  EINVAL);
	expect_quiet(sender);
	expect_quiet(receiver);
}

TEST_EACH(vlan_tags_are_inserted_and_stripped, strips, 2)
{
	struct headers headers = { .ip = 4, .protocol = IPPROTO_UDP, .vlan = 0xa123 };
	struct frame plain = make_frame(&headers, NULL, 100), tagged;
	const struct ibv_exp_qp_burst_family_v1 *burst;
	const struct ibv_exp_cq_family_v1 *polls;
	struct ibv_sge sge;

	open_pair(NULL, RAW(.create_flags = strips ? IBV_QP_CREATE_CVLAN_STRIPPING : 0));
	burst = query_family(sender, IBV_EXP_INTF_QP_BURST, 1, sender->qp);
	polls = query_family(receiver, IBV_EXP_INTF_CQ, 1, receiver->recv_cq);
	headers.tagged = true;
	tagged = make_frame(&headers, plain.bytes + plain.payload, 100);
	memcpy(sender->buffer, plain.bytes, plain.length);
	sender->buffer[plain.transport_checksum]++;
	sge = buffer_sge(sender, 0, plain.length);
	for (int id = 0; id < 3; id++)
		post_inbox(receiver, id);
	expect_eq(burst->send_pending(sender->qp, sge.addr, 18, sge.lkey, 0), EINVAL);
	expect_ok(burst->send_pending_vlan(sender->qp, sge.addr, sge.length, sge.lkey,
					   IBV_EXP_QP_BURST_IP_CSUM, &headers.vlan));
	expect_ok(burst->send_pending_inline_vlan(sender->qp, plain.bytes, plain.length, 0,
						  &headers.vlan));
	expect_ok(burst->send_pending_sg_list_vlan(sender->qp, &sge, 1, IBV_EXP_QP_BURST_IP_CSUM,
						   &headers.vlan));
	expect_ok(burst->send_flush(sender->qp));
	expect_frame(receiver, 0, strips ? &plain : &tagged);
	expect_frame(receiver, 1, strips ? &plain : &tagged);

	uint64_t deadline = deadline_in(PATIENCE_MS);
	uint16_t tag = 0;
	uint32_t flags;
	int32_t length;

	while (!(length = polls->poll_length_flags_cvlan(receiver->recv_cq, NULL, NULL, &flags,
							 &tag)))
		expect(now_ns() < deadline);
	expect_eq(length, strips ? plain.length : tagged.length);
	expect_eq(tag, strips ? headers.vlan : 0);
	expect_eq(flags, IBV_EXP_CQ_RX_IPV4_PACKET | IBV_EXP_CQ_RX_UDP_PACKET |
				 IBV_EXP_CQ_RX_IP_CSUM_OK | IBV_EXP_CQ_RX_TCP_UDP_CSUM_OK |
				 (strips ? IBV_EXP_CQ_RX_CVLAN_STRIPPED_V1 : 0));
}

TEST(the_frame_check_sequence_is_crc32)
{
	struct frame frame = make_frame(HEADERS(.to = 1), NULL, 333);
	uint32_t crc = UINT32_MAX;

	open_pair(NULL, RAW(.create_flags = IBV_QP_CREATE_SCATTER_FCS));
	post_inbox(receiver, 0);
	send_frame(sender, &frame, 0);
	for (uint32_t bit = 0; bit < 8 * frame.length; bit++)
		crc = crc >> 1 ^ ((crc ^ frame.bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	for (int byte = 0; byte < 4; byte++)
		frame.bytes[frame.length++] = (uint8_t)(~crc >> 8 * byte);
	expect_frame(receiver, 0, &frame);
}

/* A loaded machine can only make it slower, so the lower bound is safe to assert. */
TEST_EACH(a_rate_limit_is_never_exceeded, api, 2)
{
	struct ibv_exp_qp_attr exp = { .rate_limit = 8000,
				       .comp_mask = IBV_EXP_QP_ATTR_BURST_INFO,
				       .burst_info.max_burst_sz = 10000 };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	uint64_t start;

	open_pair(NULL, NULL);
	if (api == EXP_API)
		expect_ok(ibv_exp_modify_qp(sender->qp, &exp, IBV_EXP_QP_RATE_LIMIT));
	else
		expect_ok(ibv_modify_qp(sender->qp, &(struct ibv_qp_attr){ .rate_limit = 8000 },
					IBV_QP_RATE_LIMIT));
	expect_ok(ibv_query_qp(sender->qp, &attr, IBV_QP_RATE_LIMIT, &init));
	expect_eq(attr.rate_limit, 8000);
	start = now_ns();
	for (int id = 0; id <= 100; id++)
		post_send(sender, IBV_WR_SEND, .id = id, .length = 1000);
	for (int id = 0; id <= 100; id++)
		expect_sent(sender, id, OK);
	/* Each frame takes a millisecond, and the first 10 or 2 were saved up. */
	expect(now_ns() - start >= (api == EXP_API ? 90 : 98) * UINT64_C(1000000));
}

TEST(lifting_a_rate_limit_frees_what_it_held)
{
	struct ibv_qp_rate_limit_attr rate = { .rate_limit = 1 };

	open_pair(NULL, NULL);
	expect_ok(ibv_modify_qp_rate_limit(sender->qp, &rate));
	perform(sender, OK, IBV_WR_SEND, .length = 9000);
	post_send(sender, IBV_WR_SEND, .id = 1, .length = 9000);
	expect_quiet(sender);
	rate.rate_limit = sender->device.packet_pacing_caps.qp_rate_limit_max + 1;
	expect_eq(ibv_modify_qp_rate_limit(sender->qp, &rate), EINVAL);
	rate.rate_limit = 0;
	expect_ok(ibv_modify_qp_rate_limit(sender->qp, &rate));
	expect_sent(sender, 1, OK);
}
