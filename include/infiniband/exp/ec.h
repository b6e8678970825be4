/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Erasure coding over GF(2^w). */
#ifndef INFINIBAND_EXP_EC_H
#define INFINIBAND_EXP_EC_H

#include <infiniband/exp/context.h>

enum ibv_exp_ec_calc_attr_comp_mask {
	IBV_EXP_EC_CALC_ATTR_MAX_INFLIGHT = 1 << 0,
	IBV_EXP_EC_CALC_ATTR_K = 1 << 1,
	IBV_EXP_EC_CALC_ATTR_M = 1 << 2,
	IBV_EXP_EC_CALC_ATTR_W = 1 << 3,
	IBV_EXP_EC_CALC_ATTR_MAX_DATA_SGE = 1 << 4,
	IBV_EXP_EC_CALC_ATTR_MAX_CODE_SGE = 1 << 5,
	IBV_EXP_EC_CALC_ATTR_ENCODE_MAT = 1 << 6,
	IBV_EXP_EC_CALC_ATTR_AFFINITY = 1 << 7,
	IBV_EXP_EC_CALC_ATTR_POLLING = 1 << 8,
	IBV_EXP_EC_CALC_INIT_ATTR_RESERVED = 1 << 9,
};

/* A matrix has a row for each input and a column for each output, with a byte per coefficient. */
struct ibv_exp_ec_calc_init_attr {
	uint32_t comp_mask;
	uint32_t max_inflight_calcs;
	int k;			/* data blocks */
	int m;			/* code blocks */
	int w;			/* bits in a symbol: 1, 2, 4 or 8 */
	int max_data_sge;	/* equal to k */
	int max_code_sge;	/* equal to m */
	uint8_t *encode_matrix; /* k rows of m; copied */
	int affinity_hint;	/* a completion vector */
	int polling;		/* run callbacks in ibv_exp_ec_poll(), not on a thread */
};

struct ibv_exp_ec_calc {
	struct ibv_pd *pd;
};

/* Makes a calculator for one code. */
static inline struct ibv_exp_ec_calc *ibv_exp_alloc_ec_calc(struct ibv_pd *pd,
							    struct ibv_exp_ec_calc_init_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(pd->context, alloc_ec_calc);

	return block ? block->alloc_ec_calc(pd, attr) : NULL;
}

/* Frees the calculator. */
static inline void ibv_exp_dealloc_ec_calc(struct ibv_exp_ec_calc *calc)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, dealloc_ec_calc);

	if (block)
		block->dealloc_ec_calc(calc);
}

/* Each block is one SGE of block_size bytes, registered in the calculator's PD. */
struct ibv_exp_ec_mem {
	struct ibv_sge *data_blocks;
	int num_data_sge;
	struct ibv_sge *code_blocks;
	int num_code_sge;
	int block_size;
};

enum ibv_exp_ec_status {
	IBV_EXP_EC_CALC_SUCCESS,
	IBV_EXP_EC_CALC_FAIL,
};

/*
 * The _async verbs return once the work is queued. Later they set status and call done, once and
 * never from the submitting call. This struct, which may be NULL, and the blocks must last until
 * then.
 */
struct ibv_exp_ec_comp {
	void (*done)(struct ibv_exp_ec_comp *comp);
	enum ibv_exp_ec_status status;
};

/* Computes the m code blocks from the k data blocks. */
static inline int ibv_exp_ec_encode_sync(struct ibv_exp_ec_calc *calc,
					 struct ibv_exp_ec_mem *ec_mem)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_encode_sync);

	return block ? block->ec_encode_sync(calc, ec_mem) : errno;
}

/* Queues the work of ibv_exp_ec_encode_sync(). */
static inline int ibv_exp_ec_encode_async(struct ibv_exp_ec_calc *calc,
					  struct ibv_exp_ec_mem *ec_mem,
					  struct ibv_exp_ec_comp *ec_comp)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_encode_async);

	return block ? block->ec_encode_async(calc, ec_mem, ec_comp) : errno;
}

/*
 * Rebuilds lost blocks in place from the first k that survive. @erasures has a byte per block,
 * data first, which is non-zero if it is lost. @decode_matrix has k rows and a column per loss.
 */
static inline int ibv_exp_ec_decode_sync(struct ibv_exp_ec_calc *calc,
					 struct ibv_exp_ec_mem *ec_mem, uint8_t *erasures,
					 uint8_t *decode_matrix)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_decode_sync);

	return block ? block->ec_decode_sync(calc, ec_mem, erasures, decode_matrix) : errno;
}

/* Queues the work of ibv_exp_ec_decode_sync(). */
static inline int ibv_exp_ec_decode_async(struct ibv_exp_ec_calc *calc,
					  struct ibv_exp_ec_mem *ec_mem, uint8_t *erasures,
					  uint8_t *decode_matrix, struct ibv_exp_ec_comp *ec_comp)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_decode_async);

	return block ? block->ec_decode_async(calc, ec_mem, erasures, decode_matrix, ec_comp)
		     : errno;
}

/*
 * Recomputes the code blocks in @code_updates after a change to the data blocks in @data_updates.
 * data_blocks lists the old code blocks, then the old and new form of each changed data block.
 */
static inline int ibv_exp_ec_update_sync(struct ibv_exp_ec_calc *calc,
					 struct ibv_exp_ec_mem *ec_mem, uint8_t *data_updates,
					 uint8_t *code_updates)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_update_sync);

	return block ? block->ec_update_sync(calc, ec_mem, data_updates, code_updates) : -errno;
}

/* Queues the work of ibv_exp_ec_update_sync(). */
static inline int ibv_exp_ec_update_async(struct ibv_exp_ec_calc *calc,
					  struct ibv_exp_ec_mem *ec_mem, uint8_t *data_updates,
					  uint8_t *code_updates, struct ibv_exp_ec_comp *ec_comp)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_update_async);

	return block ? block->ec_update_async(calc, ec_mem, data_updates, code_updates, ec_comp)
		     : -errno;
}

/* Runs up to @n callbacks without blocking. Returns their number, or a negated errno value. */
static inline int ibv_exp_ec_poll(struct ibv_exp_ec_calc *calc, int n)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_poll);

	return block ? block->ec_poll(calc, n) : -errno;
}

struct ibv_exp_ec_stripe {
	struct ibv_qp *qp;
	struct ibv_send_wr *wr;
};

/* Posts the k data stripes, encodes, and then lets the m code stripes run. */
static inline int ibv_exp_ec_encode_send(struct ibv_exp_ec_calc *calc,
					 struct ibv_exp_ec_mem *ec_mem,
					 struct ibv_exp_ec_stripe *data_stripes,
					 struct ibv_exp_ec_stripe *code_stripes)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(calc->pd->context, ec_encode_send);

	return block ? block->ec_encode_send(calc, ec_mem, data_stripes, code_stripes) : -errno;
}

#endif
