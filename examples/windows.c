/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory windows: lend a peer part of a region, and take it back without deregistering. */
#include "example.h"

enum {
	LENGTH = 4096,
	START = 1024,
	PART = 512
};

static void bind_window(struct ibv_qp *qp, struct ibv_mw *window, struct ibv_mr *mr, size_t length)
{
	struct ibv_exp_mw_bind bind = {
		.qp = qp,
		.mw = window,
		.exp_send_flags = IBV_EXP_SEND_SIGNALED,
		.bind_info = { .mr = mr,
			       .addr = (uintptr_t)mr->addr + START,
			       .length = length,
			       .exp_mw_access_flags = IBV_EXP_ACCESS_REMOTE_WRITE },
	};

	MUST(!ibv_exp_bind_mw(&bind));
	MUST(next_completion(qp->send_cq).status == IBV_WC_SUCCESS);
}

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_qp *qp = create_loopback_qp(&node, rc_attributes(&node));
	struct ibv_mr *owned = create_buffer(&node, LENGTH, IBV_ACCESS_MW_BIND);
	struct ibv_mr *source = create_buffer(&node, PART, 0);
	struct ibv_mw *window = ibv_alloc_mw(node.pd, IBV_MW_TYPE_1);
	struct ibv_sge local = sge_of(source, 0, PART);
	char *lent = (char *)owned->addr + START;
	uint32_t rkey;

	MUST(window);
	bind_window(qp, window, owned, PART);
	rkey = window->rkey;
	fill_pattern(source->addr, PART, 1);
	MUST(!execute_rdma(qp, IBV_EXP_WR_RDMA_WRITE, local, (uintptr_t)lent, rkey));
	MUST(has_pattern(lent, PART, 1));
	printf("Key %#x opened %d bytes of the region\n", rkey, PART);

	/* A length of zero unbinds. */
	bind_window(qp, window, owned, 0);
	fill_pattern(source->addr, PART, 2);
	MUST(execute_rdma(qp, IBV_EXP_WR_RDMA_WRITE, local, (uintptr_t)lent, rkey) !=
	     IBV_WC_SUCCESS);
	MUST(has_pattern(lent, PART, 1));
	printf("Once unbound, it was refused and changed nothing\n");

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_dealloc_mw(window));
	destroy_buffer(source);
	destroy_buffer(owned);
	close_node(&node);
	return 0;
}
