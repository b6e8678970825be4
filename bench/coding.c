/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Erasure coding of 10 + 4 blocks, through the verbs or by calling ISA-L directly. */
#include <isa-l/erasure_code.h>
#include <string.h>

#include "host.h"
#include "runners.h"

enum {
	K = 10,
	M = 4
};

/* Decoding rebuilds the code blocks, and an update replaces block 0 with block 1. */
struct coder {
	const struct workload *work;
	struct ibv_exp_ec_calc *calc;
	struct ibv_exp_ec_mem mem;
	struct ibv_sge sges[K + M], update_inputs[M + 2];
	uint8_t *blocks[K + M];
	uint8_t matrix[K * M];
	_Alignas(64) uint8_t tables[K * M * 32];
};

static void call_verbs(void *state, uint64_t count)
{
	struct coder *coder = state;
	uint8_t codes[K + M] = { [K] = 1, 1, 1, 1 }, first[K] = { 1 };

	while (count--) {
		if (coder->work->op == OP_EC_ENCODE)
			TRY(ibv_exp_ec_encode_sync(coder->calc, &coder->mem));
		else if (coder->work->op == OP_EC_DECODE)
			TRY(ibv_exp_ec_decode_sync(coder->calc, &coder->mem, codes, coder->matrix));
		else
			TRY(ibv_exp_ec_update_sync(coder->calc, &coder->mem, first, codes + K));
	}
}

static void call_isal(void *state, uint64_t count)
{
	struct coder *coder = state;
	int size = (int)coder->work->size;

	while (count--) {
		if (coder->work->op != OP_EC_UPDATE)
			ec_encode_data(size, K, M, coder->tables, coder->blocks, coder->blocks + K);
		for (int form = 0; coder->work->op == OP_EC_UPDATE && form < 2; form++)
			ec_encode_data_update(size, K, M, 0, coder->tables, coder->blocks[form],
					      coder->blocks + K);
	}
}

/* Each is run once from the same start, which leaves the code blocks as ISA-L made them. */
static void compare_results(struct coder *coder, size_t length)
{
	uint8_t *ours = map_buffer(length);

	call_verbs(coder, 1);
	memcpy(ours, coder->blocks[K], length);
	memset(coder->blocks[K], 0, length);
	call_isal(coder, 1);
	if (memcmp(ours, coder->blocks[K], length) != 0)
		team_fail("the code blocks differ from ISA-L's");
}

double run_coding(const struct run *run, unsigned rank)
{
	const struct workload *work = run->work;
	/* The gap keeps the blocks out of each other's cache sets. */
	size_t stride = work->size + 5 * 64;
	struct host host = host_open(work, rank);
	uint8_t *buffer = map_buffer((K + M) * stride), rows[(K + M) * K];
	struct ibv_mr *mr = CREATE(ibv_reg_mr(host.pd, buffer, (K + M) * stride, FULL_ACCESS));
	struct coder coder = { .work = work };
	struct ibv_exp_ec_calc_init_attr attr = { .k = K,
						  .m = M,
						  .w = 8,
						  .max_data_sge = K,
						  .max_code_sge = M,
						  .encode_matrix = coder.matrix };
	double time;

	gf_gen_cauchy1_matrix(rows, K + M, K);
	ec_init_tables(K, M, rows + K * K, coder.tables);
	for (int i = 0; i < K * M; i++)
		coder.matrix[i] = rows[(K + i % M) * K + i / M];
	coder.calc = CREATE(ibv_exp_alloc_ec_calc(host.pd, &attr));
	payload_fill(buffer, K * stride, 1);
	for (int i = 0; i < K + M; i++) {
		coder.blocks[i] = buffer + i * stride;
		coder.sges[i] =
			(struct ibv_sge){ (uintptr_t)coder.blocks[i], work->size, mr->lkey };
	}
	coder.mem = (struct ibv_exp_ec_mem){ coder.sges, K, coder.sges + K, M, (int)work->size };
	if (work->op == OP_EC_UPDATE) {
		for (int i = 0; i < M + 2; i++)
			coder.update_inputs[i] = coder.sges[(K + i) % (K + M)];
		coder.mem.data_blocks = coder.update_inputs;
		coder.mem.num_data_sge = M + 2;
	}
	compare_results(&coder, M * stride);
	time = team_time(work->with == WITH_ISAL ? call_isal : call_verbs, &coder, 1);
	host_close(&host);
	return time;
}
