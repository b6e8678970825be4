/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Erasure coding: RAID 6 over four data blocks, two of which are lost and rebuilt. */
#include "example.h"

enum {
	K = 4,
	M = 2,
	BLOCK = 4096
};

static char *block(const struct ibv_mr *mr, int index)
{
	return (char *)mr->addr + index * BLOCK;
}

int main(int argc, char **argv)
{
	/* A row for each data block: P = d0 + d1 + d2 + d3, and Q = d0 + 2 d1 + 4 d2 + 8 d3. */
	uint8_t code[K][M] = { { 1, 1 }, { 1, 2 }, { 1, 4 }, { 1, 8 } };
	/*
	 * A row for each survivor (d2, d3, P, Q) and a column for each loss. Solving gives
	 * d1 = (5 d2 + 9 d3 + P + Q) / 3 and d0 = d1 + d2 + d3 + P, and 1 / 3 is 0xf4 in GF(256).
	 */
	uint8_t repair[K][M] = { { 2, 3 }, { 6, 7 }, { 0xf5, 0xf4 }, { 0xf4, 0xf4 } };
	uint8_t erasures[K + M] = { 1, 1 };
	struct ibv_exp_ec_calc_init_attr attr = {
		.comp_mask = IBV_EXP_EC_CALC_INIT_ATTR_RESERVED - 1,
		.max_inflight_calcs = 1,
		.k = K,
		.m = M,
		.w = 8,
		.max_data_sge = K,
		.max_code_sge = M,
		.encode_matrix = &code[0][0],
	};
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_mr *mr = create_buffer(&node, (K + M) * BLOCK, 0);
	struct ibv_sge blocks[K + M];
	struct ibv_exp_ec_mem stripe = { blocks, K, blocks + K, M, BLOCK };
	struct ibv_exp_ec_calc *calc;

	MUST(calc = ibv_exp_alloc_ec_calc(node.pd, &attr));
	for (int i = 0; i < K + M; i++)
		blocks[i] = sge_of(mr, i * BLOCK, BLOCK);
	for (int i = 0; i < K; i++)
		fill_pattern(block(mr, i), BLOCK, i);
	MUST(!ibv_exp_ec_encode_sync(calc, &stripe));

	memset(block(mr, 0), 0, 2 * BLOCK);
	MUST(!ibv_exp_ec_decode_sync(calc, &stripe, erasures, &repair[0][0]));
	for (int i = 0; i < K; i++)
		MUST(has_pattern(block(mr, i), BLOCK, i));
	printf("Two of four data blocks were lost, and rebuilt from the code\n");

	ibv_exp_dealloc_ec_calc(calc);
	destroy_buffer(mr);
	close_node(&node);
	return 0;
}
