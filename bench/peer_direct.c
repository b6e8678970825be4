/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A write that a peer starts and waits for, from its posting to its polling. */
#include "examples/cpu_peer.h"
#include "host.h"
#include "runners.h"

enum {
	OPS = 4
};

struct stream {
	struct ibv_qp *qp;
	struct ibv_send_wr wr;
};

static void write_through_peer(void *state, uint64_t count)
{
	struct stream *stream = state;
	struct peer_op_wr send_ops[OPS], wait_ops[OPS];
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	cpu_peer_link(send_ops, OPS);
	cpu_peer_link(wait_ops, OPS);
	while (count--) {
		struct ibv_exp_peer_commit send = { .storage = send_ops, .entries = OPS };
		struct ibv_exp_peer_peek wait = { .storage = wait_ops,
						  .entries = OPS,
						  .whence = IBV_EXP_PEER_PEEK_RELATIVE,
						  .offset = 1 };

		TRY(ibv_post_send(stream->qp, &stream->wr, &bad));
		TRY(ibv_exp_peer_commit_qp(stream->qp, &send));
		TRY(ibv_exp_peer_peek_cq(stream->qp->send_cq, &wait));
		cpu_peer_execute(send_ops, send.entries);
		cpu_peer_execute(wait_ops, wait.entries);
		if (ibv_poll_cq(stream->qp->send_cq, 1, &wc) != 1)
			team_fail("the peer saw a completion that polling does not");
		require_success(wc.status);
	}
}

double run_peer_direct(const struct run *run, unsigned rank)
{
	size_t size = run->work->size;
	struct host host = host_open(run->work, rank);
	struct ibv_exp_peer_direct_attr peer = cpu_peer_attributes();
	struct ibv_exp_cq_init_attr cq_attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT,
						.peer_direct_attrs = &peer };
	struct ibv_cq *cq =
		CREATE(ibv_exp_create_cq(host.context, SMALL_QP_DEPTH, NULL, NULL, 0, &cq_attr));
	struct ibv_exp_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = SMALL_QP_DEPTH, .max_send_sge = 1 },
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_PEER_DIRECT,
		.pd = host.pd,
		.peer_direct_attrs = &peer,
	};
	char *buffer = map_buffer(2 * size);
	struct ibv_mr *mr = CREATE(ibv_reg_mr(host.pd, buffer, 2 * size, FULL_ACCESS));
	struct ibv_sge sge = { (uintptr_t)buffer, size, mr->lkey };
	struct stream stream = { CREATE(ibv_exp_create_qp(host.context, &attr)),
				 { .opcode = IBV_WR_RDMA_WRITE,
				   .send_flags = IBV_SEND_SIGNALED,
				   .sg_list = &sge,
				   .num_sge = 1,
				   .wr.rdma = { sge.addr + size, mr->rkey } } };
	double time;

	host_connect(&host, stream.qp, &host.address, stream.qp->qp_num);
	payload_fill(buffer, size, 1);
	time = team_time(write_through_peer, &stream, 1);
	payload_verify(buffer + size, size, 1);
	host_close(&host);
	return time;
}
