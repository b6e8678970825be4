/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* UMR: an indirect key presents a column of a matrix as contiguous memory, for one RDMA read. */
#include "example.h"

enum {
	ROWS = 64,
	COLUMNS = 16,
	COLUMN = 5,
	BASE = 0x10000
};

static void fill_with_column(struct ibv_qp *qp, struct ibv_mr *key, struct ibv_mr *matrix)
{
	size_t cell = sizeof(uint32_t), stride = COLUMNS * cell, rounds = ROWS;
	struct ibv_exp_mem_repeat_block block = {
		.base_addr = (uintptr_t)matrix->addr + COLUMN * cell,
		.mr = matrix,
		.byte_count = &cell,
		.stride = &stride,
	};
	struct ibv_exp_send_wr wr = {
		.exp_opcode = IBV_EXP_WR_UMR_FILL,
		.exp_send_flags = IBV_EXP_SEND_INLINE,
		.ext_op.umr = {
			.umr_type = IBV_EXP_UMR_REPEAT,
			.exp_access = IBV_EXP_ACCESS_REMOTE_READ,
			.modified_mr = key,
			.base_addr = BASE, /* the key's addresses start wherever we say */
			.num_mrs = 1,
			.mem_list.rb = { &block, &rounds, .stride_dim = 1 },
		},
	};

	MUST(execute(qp, &wr) == IBV_WC_SUCCESS);
}

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_exp_qp_init_attr attr = rc_attributes(&node);
	struct ibv_mr *matrix = create_buffer(&node, sizeof(uint32_t[ROWS][COLUMNS]), 0);
	struct ibv_mr *column = create_buffer(&node, sizeof(uint32_t[ROWS]), 0), *key;
	struct ibv_exp_create_mr_in empty = {
		.pd = node.pd,
		.attr = { .max_klm_list_size = 4, .create_flags = IBV_EXP_MR_INDIRECT_KLMS },
	};
	struct ibv_qp *qp;

	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS;
	attr.exp_create_flags = IBV_EXP_QP_CREATE_UMR;
	attr.max_inl_send_klms = 4;
	qp = create_loopback_qp(&node, attr);
	for (uint32_t i = 0; i < ROWS * COLUMNS; i++)
		((uint32_t *)matrix->addr)[i] = i;

	MUST(key = ibv_exp_create_mr(&empty));
	fill_with_column(qp, key, matrix);
	MUST(!execute_rdma(qp, IBV_EXP_WR_RDMA_READ, sge_of(column, 0, column->length), BASE,
			   key->rkey));
	for (uint32_t row = 0; row < ROWS; row++)
		MUST(((uint32_t *)column->addr)[row] == row * COLUMNS + COLUMN);
	printf("One read gathered column %d from %d rows\n", COLUMN, ROWS);

	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_dereg_mr(key));
	destroy_buffer(column);
	destroy_buffer(matrix);
	close_node(&node);
	return 0;
}
