/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* On-demand paging: one key covers the whole address space, and follows its mappings. */
#include <sys/mman.h>

#include "example.h"

enum {
	LENGTH = 1 << 20
};

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_qp *qp = create_loopback_qp(&node, rc_attributes(&node));
	struct ibv_mr *source = create_buffer(&node, LENGTH, 0), *everything;
	struct ibv_sge local = sge_of(source, 0, LENGTH);
	struct ibv_exp_reg_mr_in implicit = {
		.pd = node.pd,
		.length = IBV_EXP_IMPLICIT_MR_SIZE,
		.exp_access = IBV_EXP_ACCESS_ON_DEMAND | IBV_EXP_ACCESS_LOCAL_WRITE |
			      IBV_EXP_ACCESS_REMOTE_WRITE,
	};
	struct ibv_exp_prefetch_attr range = { .flags = IBV_EXP_PREFETCH_WRITE_ACCESS,
					       .length = LENGTH };

	MUST(everything = ibv_exp_reg_mr(&implicit));
	range.addr = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(range.addr != MAP_FAILED);

	/* Prefetching is optional. It takes the page faults before the data comes. */
	MUST(!ibv_exp_prefetch_mr(everything, &range));
	fill_pattern(source->addr, LENGTH, 1);
	MUST(!execute_rdma(qp, IBV_EXP_WR_RDMA_WRITE, local, (uintptr_t)range.addr,
			   everything->rkey));
	MUST(has_pattern(range.addr, LENGTH, 1));
	printf("Memory mapped after registration was written\n");

	MUST(!mprotect(range.addr, LENGTH, PROT_NONE));
	MUST(execute_rdma(qp, IBV_EXP_WR_RDMA_WRITE, local, (uintptr_t)range.addr,
			  everything->rkey) != IBV_WC_SUCCESS);
	printf("Once it was inaccessible, the write failed and the process lived\n");

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_dereg_mr(everything));
	destroy_buffer(source);
	close_node(&node);
	return 0;
}
