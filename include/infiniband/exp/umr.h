/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Indirect keys, which IBV_EXP_WR_UMR_FILL points at pieces of other regions. */
#ifndef INFINIBAND_EXP_UMR_H
#define INFINIBAND_EXP_UMR_H

#include <infiniband/exp/context.h>

enum ibv_exp_mr_create_flags {
	IBV_EXP_MR_SIGNATURE_EN = 1 << 0,
	IBV_EXP_MR_INDIRECT_KLMS = 1 << 1,
	IBV_EXP_MR_FIXED_BUFFER_SIZE = 1 << 2,
};

struct ibv_exp_mr_init_attr {
	uint32_t max_klm_list_size; /* entries that the key can hold */
	uint32_t create_flags;	    /* enum ibv_exp_mr_create_flags */
	uint64_t exp_access_flags;
};

enum ibv_exp_create_mr_in_comp_mask {
	IBV_EXP_CREATE_MR_IN_RESERVED = 1 << 0,
};

struct ibv_exp_create_mr_in {
	struct ibv_pd *pd;
	struct ibv_exp_mr_init_attr attr;
	uint32_t comp_mask;
};

/* Makes an empty indirect key, usable once it is filled. ibv_dereg_mr() frees it. */
static inline struct ibv_mr *ibv_exp_create_mr(struct ibv_exp_create_mr_in *in)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(in->pd->context, lib_exp_create_mr);

	return block ? block->lib_exp_create_mr(in) : NULL;
}

enum ibv_exp_mkey_attr_comp_mask {
	IBV_EXP_MKEY_ATTR_RESERVED = 1 << 0,
};

struct ibv_exp_mkey_attr {
	uint32_t max_klm_list_size;
	uint32_t comp_mask;
};

/* Reports how many entries an indirect key can hold. The comp_mask of @attr must be zero. */
static inline int ibv_exp_query_mkey(struct ibv_mr *mr, struct ibv_exp_mkey_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(mr->context, lib_exp_query_mkey);

	return block ? block->lib_exp_query_mkey(mr, attr) : errno;
}

enum ibv_exp_mkey_list_type {
	IBV_EXP_MKEY_LIST_TYPE_INDIRECT_MR,
};

enum ibv_exp_alloc_mkey_list_comp_mask {
	IBV_EXP_MKEY_LIST_CONTAINER_RESERVED = 1 << 0,
};

struct ibv_exp_mkey_list_container_attr {
	struct ibv_pd *pd;
	uint32_t mkey_list_type; /* enum ibv_exp_mkey_list_type */
	uint32_t max_klm_list_size;
	uint32_t comp_mask;
};

struct ibv_exp_mkey_list_container {
	uint32_t max_klm_list_size;
	struct ibv_context *context;
};

/* Makes room for the entries of a fill that is not inline. It serves one fill at a time. */
static inline struct ibv_exp_mkey_list_container *
ibv_exp_alloc_mkey_list_memory(struct ibv_exp_mkey_list_container_attr *attr)
{
	struct verbs_context_exp *block =
		verbs_get_exp_ctx_op(attr->pd->context, lib_exp_alloc_mkey_list_memory);

	return block ? block->lib_exp_alloc_mkey_list_memory(attr) : NULL;
}

/* Frees the container. Keys that were filled from it stay valid. */
static inline int ibv_exp_dealloc_mkey_list_memory(struct ibv_exp_mkey_list_container *mem)
{
	struct verbs_context_exp *block =
		verbs_get_exp_ctx_op(mem->context, lib_exp_dealloc_mkey_list_memory);

	return block ? block->lib_exp_dealloc_mkey_list_memory(mem) : errno;
}

enum ibv_exp_umr_wr_type {
	IBV_EXP_UMR_MR_LIST,		/* the entries, end to end */
	IBV_EXP_UMR_REPEAT,		/* rounds, to which each block adds a piece */
	IBV_EXP_UMR_MR_LIST_FIXED_SIZE, /* a list of equal entries */
};

struct ibv_exp_mem_region {
	uint64_t base_addr; /* an address within mr */
	struct ibv_mr *mr;
	size_t length;
};

/* In round r the block adds byte_count[0] bytes, from base_addr + r * stride[0]. */
struct ibv_exp_mem_repeat_block {
	uint64_t base_addr;
	struct ibv_mr *mr;
	size_t *byte_count;
	size_t *stride;
};

#endif
