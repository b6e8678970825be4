/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Times raw frames through flow rules and RSS. One process plays both ends, so the figure is all
 * the work that a frame costs. Each frame matches a rule of its own, picked at random.
 */
#include <endian.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "runners.h"

enum {
	BATCH = 32,
	SERVICE = 4000
};

struct __attribute__((packed)) frame {
	struct ether_header ethernet;
	struct iphdr ip;
	struct udphdr udp;
	uint8_t payload[];
};

struct fixture {
	const struct run *run;
	struct host host;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *sender, *receiver;
	struct ibv_wq *queues[MAX_QUEUES];
	struct ibv_mr *mr; /* a batch of frames to send, then one of buffers for each queue */
	uint64_t random;
};

static struct frame *frame_at(const struct fixture *fixture, uint64_t slot)
{
	return (struct frame *)((uint8_t *)fixture->mr->addr + slot * fixture->run->work->size);
}

static struct ibv_sge sge_at(const struct fixture *fixture, uint64_t slot)
{
	return (struct ibv_sge){ (uintptr_t)frame_at(fixture, slot), fixture->run->work->size,
				 fixture->mr->lkey };
}

static void post_buffer(const struct fixture *fixture, uint64_t slot)
{
	struct ibv_wq *queue = fixture->queues[slot / BATCH - 1];
	struct ibv_sge sge = sge_at(fixture, slot);
	struct ibv_recv_wr wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *bad;

	TRY(queue ? ibv_post_wq_recv(queue, &wr, &bad)
		  : ibv_post_recv(fixture->receiver, &wr, &bad));
}

static void send_batch(struct fixture *fixture)
{
	struct ibv_send_wr wrs[BATCH], *bad;
	struct ibv_sge sges[BATCH];

	for (unsigned i = 0; i < BATCH; i++) {
		fixture->random = fixture->random * 6364136223846793005 + 1;
		frame_at(fixture, i)->ip.saddr =
			htobe32((fixture->random >> 32) * fixture->run->work->rules >> 32);
		sges[i] = sge_at(fixture, i);
		wrs[i] = (struct ibv_send_wr){ .next = &wrs[i + 1],
					       .sg_list = &sges[i],
					       .num_sge = 1,
					       .opcode = IBV_WR_SEND };
	}
	wrs[BATCH - 1].next = NULL;
	wrs[BATCH - 1].send_flags = IBV_SEND_SIGNALED;
	TRY(ibv_post_send(fixture->sender, wrs, &bad));
}

static void exchange(void *state, uint64_t count)
{
	struct fixture *fixture = state;
	struct ibv_wc wcs[BATCH];

	for (; count; count -= BATCH) {
		send_batch(fixture);
		for (int got = 0; got < BATCH;)
			got += ibv_poll_cq(fixture->recv_cq, BATCH - got, wcs + got);
		for (unsigned i = 0; i < BATCH; i++) {
			require_success(wcs[i].status);
			if (fixture->run->check &&
			    memcmp(frame_at(fixture, wcs[i].wr_id), frame_at(fixture, i),
				   fixture->run->work->size) != 0)
				team_fail("frame %u arrived changed", i);
			post_buffer(fixture, wcs[i].wr_id);
		}
		while (!ibv_poll_cq(fixture->send_cq, 1, wcs))
			;
		require_success(wcs->status);
	}
}

static struct ibv_qp *create_raw_qp(const struct fixture *fixture)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RAW_PACKET,
					 .send_cq = fixture->send_cq,
					 .recv_cq = fixture->recv_cq,
					 .cap = { BATCH, BATCH, 1, 1, 0 } };
	struct ibv_qp *qp = CREATE(ibv_create_qp(fixture->host.pd, &init));
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = PORT };

	for (int mask = IBV_QP_PORT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++, mask = 0)
		TRY(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
	return qp;
}

static struct ibv_qp *create_hashing_qp(struct fixture *fixture, unsigned count)
{
	struct ibv_context *context = fixture->host.context;
	struct ibv_rwq_ind_table_init_attr table = { __builtin_ctz(count), fixture->queues, 0 };
	uint8_t key[40];
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = fixture->host.pd,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key,
				  IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4 |
					  IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP },
	};

	payload_fill(key, sizeof(key), 0);
	for (unsigned i = 0; i < count; i++) {
		struct ibv_wq_init_attr queue = { .max_wr = BATCH,
						  .max_sge = 1,
						  .pd = fixture->host.pd,
						  .cq = fixture->recv_cq };
		struct ibv_wq_attr ready = { .attr_mask = IBV_WQ_ATTR_STATE,
					     .wq_state = IBV_WQS_RDY };

		fixture->queues[i] = CREATE(ibv_create_wq(context, &queue));
		TRY(ibv_modify_wq(fixture->queues[i], &ready));
	}
	attr.rwq_ind_tbl = CREATE(ibv_create_rwq_ind_table(context, &table));
	return CREATE(ibv_create_qp_ex(context, &attr));
}

static void add_rule(struct ibv_qp *qp, uint32_t source)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_ipv4 ip;
		struct ibv_flow_spec_tcp_udp udp;
	} rule = {
		{ .size = sizeof(rule), .num_of_specs = 2, .port = PORT },
		{ IBV_FLOW_SPEC_IPV4,
		  sizeof(rule.ip),
		  { htobe32(source), 0 },
		  { UINT32_MAX, UINT32_MAX } },
		{ IBV_FLOW_SPEC_UDP,
		  sizeof(rule.udp),
		  { htobe16(SERVICE), 0 },
		  { UINT16_MAX, UINT16_MAX } },
	};

	CREATE(ibv_create_flow(qp, &rule.attr));
}

static void write_frame(struct frame *frame, size_t size, unsigned number)
{
	frame->ethernet.ether_type = htobe16(ETHERTYPE_IP);
	frame->ip = (struct iphdr){ .version = 4,
				    .ihl = 5,
				    .protocol = IPPROTO_UDP,
				    .tot_len = htobe16(size - sizeof(frame->ethernet)) };
	/* The receiver would skip a checksum of 0. */
	frame->udp = (struct udphdr){ .dest = htobe16(SERVICE),
				      .check = 1,
				      .len = htobe16(size - offsetof(struct frame, udp)) };
	payload_fill(frame->payload, size - sizeof(*frame), number);
}

double run_frames(const struct run *run, unsigned rank)
{
	const struct workload *work = run->work;
	uint64_t slots = BATCH * (1 + work->queues);
	struct fixture fixture = { .run = run };
	double time;

	TRY(setenv("IBV_SOFT_DEVICES", "soft_0:eth", 1));
	fixture.host = host_open(work, rank);
	fixture.send_cq = CREATE(ibv_create_cq(fixture.host.context, BATCH, NULL, NULL, 0));
	fixture.recv_cq = CREATE(ibv_create_cq(fixture.host.context, BATCH, NULL, NULL, 0));
	fixture.mr = CREATE(ibv_reg_mr(fixture.host.pd, map_buffer(slots * work->size),
				       slots * work->size, IBV_ACCESS_LOCAL_WRITE));
	fixture.sender = create_raw_qp(&fixture);
	fixture.receiver = work->queues > 1 ? create_hashing_qp(&fixture, work->queues)
					    : create_raw_qp(&fixture);
	for (uint32_t source = 0; source < work->rules; source++)
		add_rule(fixture.receiver, source);
	for (unsigned slot = 0; slot < BATCH; slot++)
		write_frame(frame_at(&fixture, slot), work->size, slot);
	for (uint64_t slot = BATCH; slot < slots; slot++)
		post_buffer(&fixture, slot);
	time = team_time(exchange, &fixture, BATCH);
	host_close(&fixture.host);
	return time;
}
