/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion timestamps: tell when a request finished, however late it is polled. */
#include <inttypes.h>

#include "example.h"

enum {
	LENGTH = 65536
};

static struct ibv_exp_values read_clock(struct ibv_context *context)
{
	int wanted = IBV_EXP_VALUES_HW_CLOCK | IBV_EXP_VALUES_CLOCK_INFO;
	struct ibv_exp_values values = { 0 }; /* its mask is checked on the way in */

	MUST(!ibv_exp_query_values(context, wanted, &values));
	MUST(values.comp_mask == (uint32_t)wanted);
	return values;
}

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_exp_cq_init_attr stamped = {
		.comp_mask = IBV_EXP_CQ_INIT_ATTR_FLAGS,
		.flags = IBV_EXP_CQ_TIMESTAMP,
	};
	struct ibv_exp_qp_init_attr attr = rc_attributes(&node);
	struct ibv_mr *mr = create_buffer(&node, 2 * LENGTH, 0);
	struct ibv_sge source = sge_of(mr, 0, LENGTH);
	struct ibv_exp_send_wr *bad, wr = {
		.exp_opcode = IBV_EXP_WR_RDMA_WRITE,
		.exp_send_flags = IBV_EXP_SEND_SIGNALED,
		.sg_list = &source,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)mr->addr + LENGTH, mr->rkey },
	};
	uint64_t posted, completed, polled;
	struct ibv_exp_values clock;
	struct ibv_exp_wc wc;
	struct ibv_qp *qp;

	MUST(attr.send_cq = ibv_exp_create_cq(node.context, DEPTH, NULL, NULL, 0, &stamped));
	qp = create_loopback_qp(&node, attr);

	clock = read_clock(node.context);
	MUST(!ibv_exp_post_send(qp, &wr, &bad));
	wc = next_completion(attr.send_cq);
	MUST(wc.status == IBV_WC_SUCCESS && (wc.exp_wc_flags & IBV_EXP_WC_WITH_TIMESTAMP));

	/* One snapshot converts any count that is within a second or so of it. */
	posted = ibv_exp_cqe_ts_to_ns(&clock.clock_info, clock.hwclock);
	completed = ibv_exp_cqe_ts_to_ns(&clock.clock_info, wc.timestamp);
	polled = ibv_exp_cqe_ts_to_ns(&clock.clock_info, read_clock(node.context).hwclock);
	MUST(posted < completed && completed <= polled);
	printf("The write took %" PRIu64 " ns, and was polled within %" PRIu64 " ns more\n",
	       completed - posted, polled - completed);

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_destroy_cq(attr.send_cq));
	destroy_buffer(mr);
	close_node(&node);
	return 0;
}
