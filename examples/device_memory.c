/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Device memory: the CPU reaches it by copying, and RDMA through a region that starts at zero. */
#include "example.h"

enum {
	LENGTH = 1024,
	OFFSET = 256,
	PART = 100
};

static void copy(struct ibv_exp_dm *dm, enum ibv_exp_dm_memcpy_dir direction, void *host)
{
	struct ibv_exp_memcpy_dm_attr attr = {
		.memcpy_dir = direction,
		.host_addr = host,
		.dm_offset = OFFSET,
		.length = PART,
	};

	MUST(!ibv_exp_memcpy_dm(dm, &attr));
}

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_qp *qp = create_loopback_qp(&node, rc_attributes(&node));
	struct ibv_mr *host = create_buffer(&node, PART, 0), *device;
	struct ibv_sge local = sge_of(host, 0, PART);
	struct ibv_exp_alloc_dm_attr size = { .length = LENGTH };
	struct ibv_exp_reg_mr_in region = {
		.pd = node.pd,
		.length = LENGTH,
		.exp_access = FULL_ACCESS,
		.comp_mask = IBV_EXP_REG_MR_DM,
		.dm = ibv_exp_alloc_dm(node.context, &size),
	};
	char bytes[PART];

	MUST(region.dm);
	MUST(device = ibv_exp_reg_mr(&region));

	fill_pattern(bytes, PART, 1);
	copy(region.dm, IBV_EXP_DM_CPY_TO_DEVICE, bytes);
	MUST(!execute_rdma(qp, IBV_EXP_WR_RDMA_READ, local, OFFSET, device->rkey));
	MUST(has_pattern(host->addr, PART, 1));

	fill_pattern(host->addr, PART, 2);
	MUST(!execute_rdma(qp, IBV_EXP_WR_RDMA_WRITE, local, OFFSET, device->rkey));
	copy(region.dm, IBV_EXP_DM_CPY_TO_HOST, bytes);
	MUST(has_pattern(bytes, PART, 2));
	printf("Copies and RDMA saw the same %d bytes at offset %d\n", PART, OFFSET);

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_dereg_mr(device));
	MUST(!ibv_exp_free_dm(region.dm));
	destroy_buffer(host);
	close_node(&node);
	return 0;
}
