/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory on the device. */
#ifndef INFINIBAND_EXP_DM_H
#define INFINIBAND_EXP_DM_H

#include <infiniband/exp/context.h>

enum ibv_exp_dm_attr_comp_mask {
	IBV_EXP_ALLOC_DM_ATTR_RESERVED = 1 << 0,
};

struct ibv_exp_alloc_dm_attr {
	size_t length;
	uint32_t comp_mask;
};

enum ibv_exp_dm_comp_mask {
	IBV_EXP_DM_COMP_MASK_RESERVED = 1 << 0,
};

struct ibv_exp_dm {
	struct ibv_context *context;
	uint32_t handle;
	uint32_t comp_mask;
};

/* Allocates memory that is reached by copying, or through a region addressed from zero. */
static inline struct ibv_exp_dm *ibv_exp_alloc_dm(struct ibv_context *context,
						  struct ibv_exp_alloc_dm_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_alloc_dm);

	return block ? block->exp_alloc_dm(context, attr) : NULL;
}

/* Fails with EBUSY while a region refers to @dm. */
static inline int ibv_exp_free_dm(struct ibv_exp_dm *dm)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(dm->context, exp_free_dm);

	return block ? block->exp_free_dm(dm) : errno;
}

enum ibv_exp_dm_memcpy_dir {
	IBV_EXP_DM_CPY_TO_DEVICE,
	IBV_EXP_DM_CPY_TO_HOST,
};

enum ibv_exp_dm_cpy_comp_mask {
	IBV_EXP_DM_CPY_COMP_MASK_RESERVED = 1 << 0,
};

struct ibv_exp_memcpy_dm_attr {
	enum ibv_exp_dm_memcpy_dir memcpy_dir;
	void *host_addr;    /* need not be registered */
	uint64_t dm_offset; /* a multiple of 4 */
	size_t length;
	uint32_t comp_mask;
};

/* Copies to or from device memory, and returns when the copy is complete. */
static inline int ibv_exp_memcpy_dm(struct ibv_exp_dm *dm, struct ibv_exp_memcpy_dm_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(dm->context, exp_memcpy_dm);

	return block ? block->exp_memcpy_dm(dm, attr) : errno;
}

#endif
