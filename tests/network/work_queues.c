/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Work queues, multi-packet buffers, and the Toeplitz hash that picks among them. */
#include <arpa/inet.h>

#include "wire.h"

enum {
	KEY_SIZE = 40,
	LOG_TABLE = 8
};

/* The key and the results of Microsoft's "Verifying the RSS Hash Calculation". */
static const uint8_t published_key[KEY_SIZE] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
	0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
	0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const struct vector {
	const char *destination, *source;
	uint16_t dst_port, src_port;
	uint32_t of_addresses, with_ports;
} vectors[] = {
	{ "161.142.100.80", "66.9.149.187", 1766, 2794, 0x323e8fc2, 0x51ccc178 },
	{ "65.69.140.83", "199.92.111.2", 4739, 14230, 0xd718262a, 0xc626b0ea },
	{ "12.22.207.184", "24.19.198.95", 38024, 12898, 0xd2d0a5de, 0x5c2b394a },
	{ "209.142.163.6", "38.27.205.30", 2217, 48228, 0x82989176, 0xafc7327f },
	{ "202.188.127.2", "153.39.163.191", 1303, 44251, 0x5d1809c5, 0x10e828a2 },
	{ "3ffe:2501:200:3::1", "3ffe:2501:200:1fff::7", 1766, 2794, 0x2cc18cd5, 0x40207d3d },
	{ "ff02::1", "3ffe:501:8::260:97ff:fe40:efab", 4739, 14230, 0x0f0c461c, 0xdde51bbf },
	{ "fe80::200:f8ff:fe21:67cf", "3ffe:1900:4545:3:200:f8ff:fe21:67cf", 38024, 44251,
	  0x4b61e985, 0x02d1feef },
};

static struct end *sender, *end;
static struct ibv_wq *wqs[1 << LOG_TABLE];
static struct ibv_rwq_ind_table *table;

static int move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(
		wq, &(struct ibv_wq_attr){ .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state });
}

static void post_to(struct ibv_wq *wq, uint64_t id, uint32_t length)
{
	struct ibv_sge sge = buffer_sge(end, INBOX, length);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	expect_ok(ibv_post_wq_recv(wq, &wr, &bad));
}

static int destroy_table(void *object)
{
	int size = ARRAY_SIZE(wqs), error = ibv_destroy_rwq_ind_table(object);

	for (int i = 0; i < size && wqs[i] && !error; i++)
		error = ibv_destroy_wq(wqs[i]);
	return error;
}

static void open_table(uint32_t log_size, uint32_t flags)
{
	struct ibv_rwq_ind_table_init_attr attr = { .log_ind_tbl_size = log_size, .ind_tbl = wqs };

	sender = open_station(false, NULL);
	end = open_ethernet(false);
	for (int i = 0; i < 1 << log_size; i++) {
		struct ibv_wq_init_attr wq = {
			NULL, IBV_WQT_RQ, 4, 1, end->pd, end->recv_cq, IBV_WQ_INIT_ATTR_FLAGS, flags
		};

		wqs[i] = made(ibv_create_wq(end->context, &wq));
		expect_ok(move_wq(wqs[i], IBV_WQS_RDY));
	}
	table = end_own(end, made(ibv_create_rwq_ind_table(end->context, &attr)), destroy_table);
}

static struct ibv_qp_init_attr_ex hashing(const uint8_t *key, uint64_t fields)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = end->pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, KEY_SIZE, (uint8_t *)key, fields },
	};
}

static struct ibv_flow *steer_to_table(const uint8_t *key, uint64_t fields)
{
	struct ibv_qp_init_attr_ex attr = hashing(key, fields);

	end->qp = own(end, ibv_create_qp_ex(end->context, &attr));
	return steer(end, NULL, RULE(.type = IBV_FLOW_ATTR_ALL_DEFAULT));
}

/* A table shows the hash's low byte. Delaying the key by a byte brings the next one there. */
static uint32_t observe_hash(const struct headers *headers, uint64_t fields)
{
	struct frame frame = make_frame(headers, NULL, 20);
	uint32_t hash = 0;

	for (int byte = 0; byte < 4; byte++) {
		uint8_t key[KEY_SIZE] = { 0 };
		struct ibv_flow *flow;
		struct ibv_wc wc;

		memcpy(key + byte, published_key, KEY_SIZE - byte);
		flow = steer_to_table(key, fields);
		send_frame(sender, &frame, 0);
		expect(poll_within(end, RECEIVE_QUEUE, PATIENCE_MS, &wc));
		expect_eq(wc.qp_num, wqs[wc.wr_id]->wq_num);
		post_to(wqs[wc.wr_id], wc.wr_id, 200);
		hash |= wc.wr_id << 8 * byte;
		expect_ok(destroy(end, flow));
		expect_ok(destroy(end, end->qp));
	}
	return hash;
}

TEST_EACH(toeplitz_gives_the_published_results, index, ARRAY_SIZE(vectors))
{
	const uint64_t tcp = IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP;
	const uint64_t udp = IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP;
	const uint64_t ipv4 = IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4;
	const uint64_t ipv6 = IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6;
	const struct vector *vector = &vectors[index];
	bool is_ipv6 = strchr(vector->source, ':');
	uint64_t addresses = is_ipv6 ? ipv6 : ipv4;
	struct headers headers = { .ip = is_ipv6 ? 6 : 4,
				   .protocol = IPPROTO_TCP,
				   .src_port = vector->src_port,
				   .dst_port = vector->dst_port };

	expect(inet_pton(is_ipv6 ? AF_INET6 : AF_INET, vector->source, headers.src_ip));
	expect(inet_pton(is_ipv6 ? AF_INET6 : AF_INET, vector->destination, headers.dst_ip));
	open_table(LOG_TABLE, 0);
	for (int i = 0; i < ARRAY_SIZE(wqs); i++)
		post_to(wqs[i], i, 200);
	expect_eq(observe_hash(&headers, addresses), vector->of_addresses);
	expect_eq(observe_hash(&headers, addresses | tcp), vector->with_ports);
	expect_eq(observe_hash(&headers, addresses | udp), vector->of_addresses);
	expect_eq(observe_hash(&headers, is_ipv6 ? ipv4 : ipv6), 0);
	headers.protocol = IPPROTO_UDP;
	expect_eq(observe_hash(&headers, addresses | udp), vector->with_ports);
}

TEST(a_work_queue_follows_its_states)
{
	struct frame frame = make_frame(HEADERS(.to = 1), NULL, 100);

	open_table(0, 0);
	steer_to_table(published_key, 0);
	post_to(wqs[0], 1, frame.length - 1);
	post_to(wqs[0], 2, frame.length);
	send_frame(sender, &frame, 0);
	expect_received(end, 1, IBV_WC_LOC_LEN_ERR);
	expect_received(end, 2, IBV_WC_WR_FLUSH_ERR);
	post_to(wqs[0], 3, frame.length);
	expect_received(end, 3, IBV_WC_WR_FLUSH_ERR);
	expect_eq(move_wq(wqs[0], IBV_WQS_RDY), EINVAL);

	expect_ok(move_wq(wqs[0], IBV_WQS_RESET));
	post_to(wqs[0], 4, frame.length);
	send_frame(sender, &frame, 0);
	expect_quiet(end);
	expect_ok(move_wq(wqs[0], IBV_WQS_RDY));
	post_to(wqs[0], 0, frame.length);
	post_to(wqs[0], 5, frame.length);
	send_frame(sender, &frame, 0);
	expect_frame(end, 0, &frame);
	expect_ok(move_wq(wqs[0], IBV_WQS_ERR));
	expect_received(end, 5, IBV_WC_WR_FLUSH_ERR);
}

TEST(a_work_queue_strips_tags_once_it_is_told_to)
{
	struct frame tagged = make_frame(HEADERS(.tagged = true, .vlan = 5), NULL, 100);
	struct frame plain = make_frame(HEADERS(.to = 0), tagged.bytes + tagged.payload, 100);
	struct ibv_wq_attr attr = { .attr_mask = IBV_WQ_ATTR_FLAGS,
				    .flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING };

	open_table(0, IBV_WQ_FLAGS_DELAY_DROP);
	steer_to_table(published_key, 0);
	for (int round = 0; round < 3; round++) {
		attr.flags = round % 2 ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0;
		expect_ok(ibv_modify_wq(wqs[0], &attr));
		post_to(wqs[0], 0, 200);
		send_frame(sender, &tagged, 0);
		expect_frame(end, 0, round % 2 ? &plain : &tagged);
	}
}

TEST(bad_hashes_and_early_destruction_are_refused)
{
	struct ibv_rwq_ind_table_init_attr too_big = { .log_ind_tbl_size = 32, .ind_tbl = wqs };
	struct ibv_qp_init_attr_ex attr;

	open_table(1, 0);
	expect_null(ibv_create_rwq_ind_table(end->context, &too_big), EINVAL);
	too_big.log_ind_tbl_size = 2;
	expect_null(ibv_create_rwq_ind_table(end->context, &too_big), EINVAL);
	attr = hashing(published_key, IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV6);
	expect_null(ibv_create_qp_ex(end->context, &attr), EINVAL);
	attr = hashing(published_key, IBV_RX_HASH_INNER);
	expect_null(ibv_create_qp_ex(end->context, &attr), EOPNOTSUPP);
	attr = hashing(published_key, 0);
	attr.rx_hash_conf.rx_hash_key_len--;
	expect_null(ibv_create_qp_ex(end->context, &attr), EINVAL);

	steer_to_table(published_key, 0);
	expect_eq(ibv_destroy_wq(wqs[0]), EBUSY);
	expect_eq(ibv_destroy_rwq_ind_table(table), EBUSY);
	expect_eq(try_send(end, REQUEST(.opcode = IBV_WR_SEND, .length = 100)), EINVAL);
	expect_eq(try_receive(end, REQUEST(.length = 100)), EINVAL);
	expect_eq(ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ 0 }, IBV_QP_STATE), ENOSYS);
}

enum {
	STRIDES = 16,
	STRIDE = 128,
	STRIDED_BUFFER = STRIDES * STRIDE
};

/* Closing the context is left to destroy all of it. */
static struct ibv_exp_wq *open_strided_queue(enum ibv_exp_mp_rq_shifts shift)
{
	struct ibv_exp_wq_init_attr attr = {
		.max_recv_wr = 2,
		.max_recv_sge = 1,
		.pd = end->pd,
		.cq = end->recv_cq,
		.comp_mask = IBV_EXP_CREATE_WQ_MP_RQ,
		.mp_rq = { shift, 17, 7 },
	};
	struct ibv_exp_wq *wq;
	struct ibv_exp_rwq_ind_table_init_attr table_attr = { .pd = end->pd, .ind_tbl = &wq };
	struct ibv_exp_rx_hash_conf hash = { IBV_EXP_RX_HASH_FUNC_TOEPLITZ, KEY_SIZE,
					     (uint8_t *)published_key, 0, NULL };
	struct ibv_exp_qp_init_attr qp_attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_RX_HASH |
			     IBV_EXP_QP_INIT_ATTR_PORT,
		.pd = end->pd,
		.rx_hash_conf = &hash,
		.port_num = 1,
	};

	expect_null(ibv_exp_create_wq(end->context, &attr), EINVAL);
	attr.mp_rq.single_wqe_log_num_of_strides = 4;
	wq = made(ibv_exp_create_wq(end->context, &attr));
	expect_ok(
		ibv_exp_modify_wq(wq, &(struct ibv_exp_wq_attr){ .attr_mask = IBV_EXP_WQ_ATTR_STATE,
								 .wq_state = IBV_EXP_WQS_RDY }));
	hash.rwq_ind_tbl = made(ibv_exp_create_rwq_ind_table(end->context, &table_attr));
	steer(end, made(ibv_exp_create_qp(end->context, &qp_attr)), rule_for(1));
	end->owned_count = 0;
	return wq;
}

struct placement {
	uint32_t length, offset;
	bool last;
};

static struct placement await_placement(enum api api, uint32_t shift)
{
	const struct ibv_exp_cq_family_v1 *polls =
		query_family(end, IBV_EXP_INTF_CQ, 1, end->recv_cq);
	uint64_t deadline = deadline_in(PATIENCE_MS);
	struct placement found = { 0 };
	uint32_t flags;

	if (api == EXP_API) {
		struct ibv_exp_wc wc = expect_exp_completion(end->recv_cq, 0, OK);

		expect_eq(wc.exp_opcode, wc.mp_wr.byte_len ? IBV_EXP_WC_RECV : IBV_EXP_WC_RECV_NOP);
		return (struct placement){ wc.mp_wr.byte_len,
					   wc.mp_wr.strides_offset * STRIDE + shift,
					   wc.exp_wc_flags & IBV_EXP_WC_MP_WR_CONSUMED };
	}
	while (!found.length && !found.last) {
		expect(now_ns() < deadline);
		found.length = polls->poll_length_flags_mp_rq(end->recv_cq, &found.offset, &flags);
		found.last = flags & IBV_EXP_CQ_RX_MULTI_PACKET_LAST_V1;
	}
	return found;
}

TEST_EACH(frames_share_a_buffer_in_whole_strides, variant, 4)
{
	uint32_t shift = variant / 2 * 2, stride = 0, buffer = 0, fillers = 0;
	const struct ibv_exp_wq_family *posts;
	struct ibv_sge sges[2];
	struct ibv_exp_wq *wq;

	sender = open_station(false, NULL);
	end = open_ethernet(false);
	wq = open_strided_queue(variant / 2);
	posts = query_family(end, IBV_EXP_INTF_WQ, 0, wq);
	for (size_t i = 0; i < 2; i++)
		sges[i] = buffer_sge(end, i * STRIDED_BUFFER, STRIDED_BUFFER);
	expect_ok(posts->recv_burst(wq, sges, 2));
	for (int i = 0; i < 300; i++) {
		struct frame frame = make_frame(HEADERS(.to = 1), NULL, 46 + random_below(500));
		uint32_t needed = (shift + frame.length + STRIDE - 1) / STRIDE;
		struct placement found;

		send_frame(sender, &frame, 0);
		expect_eq(posts->recv_sg_list(wq, sges, 1), ENOMEM);
		if (stride + needed > STRIDES) {
			found = await_placement(variant % 2, shift);
			expect(!found.length && found.last);
			expect_ok(posts->recv_sg_list(wq, &sges[buffer++ % 2], 1));
			stride = 0;
			fillers++;
		}
		found = await_placement(variant % 2, shift);
		expect_eq(found.length, frame.length);
		expect_eq(found.offset, stride * STRIDE + shift);
		expect_ok(memcmp(end->buffer + (size_t)(buffer % 2) * STRIDED_BUFFER + found.offset,
				 frame.bytes, frame.length));
		stride = (stride + needed) % STRIDES;
		expect_eq(found.last, !stride);
		if (found.last)
			expect_ok(posts->recv_sg_list(wq, &sges[buffer++ % 2], 1));
	}
	expect(fillers > 0 && fillers < buffer);
}
