/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Peer-direct: a thread stands for a GPU, which fills a buffer, sends it and awaits its arrival. */
#include <pthread.h>

#include "cpu_peer.h"
#include "example.h"

enum {
	LENGTH = 4096,
	OPS = 8
};

struct kernel {
	char *buffer;
	struct ibv_exp_peer_commit send;
	struct ibv_exp_peer_peek wait;
};

static void *run_kernel(void *argument)
{
	const struct kernel *kernel = argument;

	fill_pattern(kernel->buffer, LENGTH, 1);
	cpu_peer_execute(kernel->send.storage, kernel->send.entries);
	cpu_peer_execute(kernel->wait.storage, kernel->wait.entries);
	MUST(has_pattern(kernel->buffer + LENGTH, LENGTH, 1));
	return NULL;
}

int main(int argc, char **argv)
{
	struct ibv_exp_peer_direct_attr peer = cpu_peer_attributes();
	struct ibv_exp_cq_init_attr cq_attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT,
						.peer_direct_attrs = &peer };
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_exp_qp_init_attr attr = rc_attributes(&node);
	struct ibv_mr *mr = create_buffer(&node, 2 * LENGTH, 0);
	struct ibv_sge source = sge_of(mr, 0, LENGTH);
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .sg_list = &source, .num_sge = 1 }, *bad;
	struct peer_op_wr send_ops[OPS], wait_ops[OPS];
	struct kernel kernel = {
		.buffer = mr->addr,
		.send = { .storage = cpu_peer_link(send_ops, OPS), .entries = OPS },
		.wait = { .storage = cpu_peer_link(wait_ops, OPS),
			  .entries = OPS,
			  .whence = IBV_EXP_PEER_PEEK_RELATIVE,
			  .offset = 1 },
	};
	struct ibv_qp *qp;
	pthread_t gpu;

	MUST(attr.recv_cq = ibv_exp_create_cq(node.context, DEPTH, NULL, NULL, 0, &cq_attr));
	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_PEER_DIRECT;
	attr.peer_direct_attrs = &peer;
	qp = create_loopback_qp(&node, attr);

	/* The CPU prepares everything while the buffer is still empty. */
	post_receive(qp, sge_of(mr, LENGTH, LENGTH));
	MUST(!ibv_post_send(qp, &wr, &bad));
	MUST(!ibv_exp_peer_commit_qp(qp, &kernel.send));
	MUST(!ibv_exp_peer_peek_cq(attr.recv_cq, &kernel.wait));
	MUST(!pthread_create(&gpu, NULL, run_kernel, &kernel));
	MUST(!pthread_join(gpu, NULL));
	MUST(next_completion(attr.recv_cq).byte_len == LENGTH);
	printf("The peer started a send and saw it arrive, with no verbs call\n");

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_destroy_cq(attr.recv_cq));
	destroy_buffer(mr);
	close_node(&node);
	return 0;
}
