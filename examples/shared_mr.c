/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shared regions: a handle is all that another context, or process, needs to map the same pages. */
#include "example.h"

enum {
	LENGTH = 65536
};

int main(int argc, char **argv)
{
	struct node owner = open_node(argc > 1 ? argv[1] : NULL);
	struct node guest = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_qp *qp = create_loopback_qp(&guest, rc_attributes(&guest));
	struct ibv_mr *source = create_buffer(&guest, LENGTH, 0), *exported, *imported;
	struct ibv_exp_reg_mr_in export = {
		.pd = owner.pd,
		.length = LENGTH,
		.exp_access = IBV_EXP_ACCESS_LOCAL_WRITE | IBV_EXP_ACCESS_ALLOCATE_MR |
			      IBV_EXP_ACCESS_SHARED_MR_USER_READ |
			      IBV_EXP_ACCESS_SHARED_MR_USER_WRITE,
	};
	struct ibv_exp_reg_shared_mr_in import = { .pd = guest.pd, .exp_access = FULL_ACCESS };

	MUST(exported = ibv_exp_reg_mr(&export));
	fill_pattern(exported->addr, LENGTH, 1);

	import.mr_handle = exported->handle;
	MUST(imported = ibv_exp_reg_shared_mr(&import));
	MUST(imported->length == LENGTH && has_pattern(imported->addr, LENGTH, 1));

	/* The import has its own address, keys and rights. */
	fill_pattern(source->addr, LENGTH, 2);
	MUST(!execute_rdma(qp, IBV_EXP_WR_RDMA_WRITE, sge_of(source, 0, LENGTH),
			   (uintptr_t)imported->addr, imported->rkey));
	MUST(has_pattern(exported->addr, LENGTH, 2));
	printf("A write to the import at %p appeared at the owner's %p\n", imported->addr,
	       exported->addr);

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_dereg_mr(imported));
	MUST(!ibv_dereg_mr(exported));
	destroy_buffer(source);
	close_node(&guest);
	close_node(&owner);
	return 0;
}
