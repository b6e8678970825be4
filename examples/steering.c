/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Flow steering and RSS: a rule picks out UDP port 53, and a hash spreads it over two queues. */
#include <endian.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "example.h"

enum {
	QUEUES = 2,
	CLIENTS = 32,
	SERVICE = 53
};

struct __attribute__((packed)) datagram {
	struct ether_header ethernet;
	struct iphdr ip;
	struct udphdr udp;
	char text[22];
};

static struct ibv_exp_wq *create_queue(const struct node *node, const struct ibv_mr *inbox)
{
	struct ibv_exp_wq_init_attr attr = {
		.max_recv_wr = CLIENTS, .max_recv_sge = 1, .pd = node->pd, .cq = node->cq
	};
	struct ibv_exp_wq_attr ready = { .attr_mask = IBV_EXP_WQ_ATTR_STATE,
					 .wq_state = IBV_EXP_WQS_RDY };
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_WQ };
	struct ibv_sge sge = sge_of(inbox, 0, inbox->length);
	enum ibv_exp_query_intf_status status;
	struct ibv_exp_wq_family *family;

	MUST(params.obj = ibv_exp_create_wq(node->context, &attr));
	MUST(!ibv_exp_modify_wq(params.obj, &ready));
	MUST(family = ibv_exp_query_intf(node->context, &params, &status));
	for (int i = 0; i < CLIENTS; i++)
		MUST(!family->recv_burst(params.obj, &sge, 1));
	MUST(!ibv_exp_release_intf(node->context, family, NULL));
	return params.obj;
}

static struct ibv_qp *create_hashing_qp(const struct node *node,
					struct ibv_exp_rwq_ind_table *table)
{
	uint8_t key[40];
	struct ibv_exp_rx_hash_conf hash = {
		.rx_hash_function = IBV_EXP_RX_HASH_FUNC_TOEPLITZ,
		.rx_hash_key_len = sizeof(key),
		.rx_hash_key = key,
		.rx_hash_fields_mask = IBV_EXP_RX_HASH_SRC_IPV4 | IBV_EXP_RX_HASH_SRC_PORT_UDP,
		.rwq_ind_tbl = table,
	};

	fill_pattern(key, sizeof(key), 1);
	return create_qp((struct ibv_exp_qp_init_attr){
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_RX_HASH |
			     IBV_EXP_QP_INIT_ATTR_PORT,
		.pd = node->pd,
		.rx_hash_conf = &hash,
		.port_num = PORT,
	});
}

static struct ibv_qp *create_sender(const struct node *node)
{
	struct ibv_exp_qp_init_attr init = rc_attributes(node);
	struct ibv_qp_attr attr = { .port_num = PORT };
	struct ibv_qp *qp;

	init.qp_type = IBV_QPT_RAW_PACKET;
	qp = create_qp(init);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		MUST(!ibv_modify_qp(qp, &attr,
				    IBV_QP_STATE |
					    (attr.qp_state == IBV_QPS_INIT ? IBV_QP_PORT : 0)));
	return qp;
}

/* The device fills in both checksums. */
static void send_datagram(struct ibv_qp *qp, uint8_t client, uint16_t port)
{
	struct datagram datagram = {
		.ethernet = { { 2, 0, 0, 0, 0, 1 },
			      { 2, 0, 0, 0, 1, client },
			      htobe16(ETHERTYPE_IP) },
		.ip = { .version = 4,
			.ihl = 5,
			.ttl = 1,
			.protocol = IPPROTO_UDP,
			.tot_len = htobe16(sizeof(datagram) - sizeof(datagram.ethernet)),
			.saddr = htobe32(0xc6336400 | client),
			.daddr = htobe32(0xc0000201) },
		.udp = { .source = htobe16(5000),
			 .dest = htobe16(port),
			 .len = htobe16(sizeof(datagram.udp) + sizeof(datagram.text)) },
	};
	struct ibv_sge sge = { .addr = (uintptr_t)&datagram, .length = sizeof(datagram) };
	struct ibv_exp_send_wr wr = { .exp_opcode = IBV_EXP_WR_SEND,
				      .sg_list = &sge,
				      .num_sge = 1,
				      .exp_send_flags =
					      IBV_EXP_SEND_INLINE | IBV_EXP_SEND_IP_CSUM };

	MUST(execute(qp, &wr) == IBV_WC_SUCCESS);
}

int main(void)
{
	/* It takes no device name, so that its frames cannot reach a real network. */
	MUST(!setenv("IBV_SOFT_DEVICES", "soft_0:eth", 1));
	struct node node = open_node(NULL), clients = open_node(NULL);
	struct ibv_mr *inbox = create_buffer(&node, sizeof(struct datagram), 0);
	struct ibv_exp_wq *queues[QUEUES] = { create_queue(&node, inbox),
					      create_queue(&node, inbox) };
	struct ibv_exp_rwq_ind_table_init_attr table_attr = { .pd = node.pd,
							      .log_ind_tbl_size = 1,
							      .ind_tbl = queues };
	struct {
		struct ibv_exp_flow_attr attr;
		struct ibv_exp_flow_spec_tcp_udp udp;
	} rule = { { .type = IBV_EXP_FLOW_ATTR_NORMAL, .num_of_specs = 1, .port = PORT },
		   { IBV_EXP_FLOW_SPEC_UDP, sizeof(rule.udp), .val.dst_port = htobe16(SERVICE),
		     .mask.dst_port = 0xffff } };
	struct ibv_qp *sender = create_sender(&clients), *receiver;
	struct ibv_exp_rwq_ind_table *table;
	struct ibv_exp_flow *flow;
	int counts[QUEUES] = { 0 };

	MUST(table = ibv_exp_create_rwq_ind_table(node.context, &table_attr));
	receiver = create_hashing_qp(&node, table);
	MUST(flow = ibv_exp_create_flow(receiver, &rule.attr));

	for (int client = 0; client < CLIENTS; client++) {
		const struct datagram *received = inbox->addr;
		struct ibv_exp_wc wc;

		send_datagram(sender, client, SERVICE + 1);
		send_datagram(sender, client, SERVICE);
		wc = next_completion(node.cq);
		MUST(wc.status == IBV_WC_SUCCESS &&
		     (wc.exp_wc_flags & IBV_EXP_WC_RX_TCP_UDP_CSUM_OK));
		MUST(received->udp.dest == htobe16(SERVICE));
		counts[wc.qp_num == queues[1]->wq_num]++;
	}
	MUST(counts[0] && counts[1]);
	printf("Of %d datagrams, the queues got %d and %d\n", 2 * CLIENTS, counts[0], counts[1]);

	MUST(!ibv_exp_destroy_flow(flow));
	MUST(!ibv_destroy_qp(receiver) && !ibv_destroy_qp(sender));
	MUST(!ibv_exp_destroy_rwq_ind_table(table));
	MUST(!ibv_exp_destroy_wq(queues[0]) && !ibv_exp_destroy_wq(queues[1]));
	destroy_buffer(inbox);
	close_node(&clients);
	close_node(&node);
	return 0;
}
