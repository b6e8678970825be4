/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Masked atomics: take a lock bit without knowing the other bits, and add to packed counters. */
#include <inttypes.h>

#include "example.h"

#define LOCK_BIT 0x1

/* Runs @wr on the buffer's first word, and returns that word's previous value. */
static uint64_t apply(struct ibv_qp *qp, struct ibv_mr *mr, struct ibv_exp_send_wr *wr)
{
	struct ibv_sge reply = sge_of(mr, 8, 8);

	wr->sg_list = &reply;
	wr->num_sge = 1;
	wr->exp_send_flags = IBV_EXP_SEND_EXT_ATOMIC_INLINE;
	wr->ext_op.masked_atomics.log_arg_sz = 3; /* other widths reply in big-endian order */
	wr->ext_op.masked_atomics.remote_addr = (uintptr_t)mr->addr;
	wr->ext_op.masked_atomics.rkey = mr->rkey;
	MUST(execute(qp, wr) == IBV_WC_SUCCESS);
	wr->sg_list = NULL;
	return ((uint64_t *)mr->addr)[1];
}

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_exp_qp_init_attr attr = rc_attributes(&node);
	struct ibv_mr *mr = create_buffer(&node, 16, 0);
	struct ibv_exp_send_wr lock = {
		.exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP,
		.ext_op.masked_atomics.wr_data.inline_data.op.cmp_swap = {
			.compare_mask = LOCK_BIT,
			.compare_val = 0,
			.swap_mask = LOCK_BIT,
			.swap_val = LOCK_BIT,
		},
	};
	/* A boundary bit is the top bit of a field: no carry leaves it. */
	struct ibv_exp_send_wr add = {
		.exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD,
		.ext_op.masked_atomics.wr_data.inline_data.op.fetch_add = {
			.add_val = 0x0000000000020001,
			.field_boundary = 0x8000800080008000,
		},
	};
	uint64_t *word = mr->addr;
	struct ibv_qp *qp;

	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG;
	attr.max_atomic_arg = 8;
	qp = create_loopback_qp(&node, attr);

	*word = 0xabcd00;
	MUST(apply(qp, mr, &lock) == 0xabcd00 && *word == 0xabcd01);
	MUST(apply(qp, mr, &lock) & LOCK_BIT);
	printf("The lock was taken once, and the other bits kept: %#" PRIx64 "\n", *word);

	*word = 0x0005ffff;
	MUST(apply(qp, mr, &add) == 0x0005ffff && *word == 0x00070000);
	printf("The low counter wrapped without touching the next: %#" PRIx64 "\n", *word);

	MUST(!ibv_destroy_qp(qp));
	destroy_buffer(mr);
	close_node(&node);
	return 0;
}
