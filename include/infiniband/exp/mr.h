/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Registering, sharing and prefetching memory regions. */
#ifndef INFINIBAND_EXP_MR_H
#define INFINIBAND_EXP_MR_H

#include <infiniband/exp/context.h>

enum {
	IBV_EXP_ACCESS_FLAGS_SHIFT = 15,
};

__extension__ enum ibv_exp_access_flags {
	IBV_EXP_ACCESS_LOCAL_WRITE = 1ULL << 0,
	IBV_EXP_ACCESS_REMOTE_WRITE = 1ULL << 1,
	IBV_EXP_ACCESS_REMOTE_READ = 1ULL << 2,
	IBV_EXP_ACCESS_REMOTE_ATOMIC = 1ULL << 3,
	IBV_EXP_ACCESS_MW_BIND = 1ULL << 4,
	IBV_EXP_ACCESS_ALLOCATE_MR = 1ULL << 37, /* the library allocates; addr must be NULL */
	IBV_EXP_ACCESS_SHARED_MR_USER_READ = 1ULL << 38, /* these six act as file permissions */
	IBV_EXP_ACCESS_SHARED_MR_USER_WRITE = 1ULL << 39,
	IBV_EXP_ACCESS_SHARED_MR_GROUP_READ = 1ULL << 40,
	IBV_EXP_ACCESS_SHARED_MR_GROUP_WRITE = 1ULL << 41,
	IBV_EXP_ACCESS_SHARED_MR_OTHER_READ = 1ULL << 42,
	IBV_EXP_ACCESS_SHARED_MR_OTHER_WRITE = 1ULL << 43,
	IBV_EXP_ACCESS_NO_RDMA = 1ULL << 44, /* import the pages without keys */
	IBV_EXP_ACCESS_MW_ZERO_BASED = 1ULL << 45,
	IBV_EXP_ACCESS_ON_DEMAND = 1ULL << 46, /* pin nothing */
	IBV_EXP_ACCESS_RELAXED = 1ULL << 47,   /* a looser on-demand region; not about ordering */
	IBV_EXP_ACCESS_PHYSICAL_ADDR = 1ULL << 48,
	IBV_EXP_ACCESS_TUNNELED_ATOMIC = 1ULL << 49,
	IBV_EXP_ACCESS_RESERVED = 1ULL << 50,
};

/* As the length of an on-demand region at address 0: the whole address space. */
#define IBV_EXP_IMPLICIT_MR_SIZE (~(size_t)0)

enum ibv_exp_reg_mr_create_flags {
	IBV_EXP_REG_MR_CREATE_CONTIG = 1 << 0,
};

enum ibv_exp_reg_mr_in_comp_mask {
	IBV_EXP_REG_MR_CREATE_FLAGS = 1 << 0,
	IBV_EXP_REG_MR_DM = 1 << 1,
	IBV_EXP_REG_MR_RESERVED = 1 << 2,
};

struct ibv_exp_reg_mr_in {
	struct ibv_pd *pd;
	void *addr; /* out with _ALLOCATE_MR; an offset with dm */
	size_t length;
	uint64_t exp_access; /* enum ibv_exp_access_flags */
	uint32_t comp_mask;
	uint32_t create_flags; /* enum ibv_exp_reg_mr_create_flags */
	struct ibv_exp_dm *dm;
};

/* Registers a region. ibv_dereg_mr() releases it, with any memory that was allocated for it. */
static inline struct ibv_mr *ibv_exp_reg_mr(struct ibv_exp_reg_mr_in *in)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(in->pd->context, lib_exp_reg_mr);

	return block ? block->lib_exp_reg_mr(in) : NULL;
}

enum ibv_exp_reg_shared_mr_comp_mask {
	IBV_EXP_REG_SHARED_MR_RESERVED = 1 << 0,
};

struct ibv_exp_reg_shared_mr_in {
	uint32_t mr_handle; /* the owner's ibv_mr.handle */
	struct ibv_pd *pd;
	void *addr; /* a hint, or NULL */
	uint64_t exp_access;
	uint32_t comp_mask;
};

/*
 * Maps and registers the pages of a region that any process registered with _SHARED_MR_ flags. The
 * new region has its own keys, and outlives the owner's.
 */
static inline struct ibv_mr *ibv_exp_reg_shared_mr(struct ibv_exp_reg_shared_mr_in *mr_in)
{
	struct verbs_context_exp *block =
		verbs_get_exp_ctx_op(mr_in->pd->context, lib_exp_ibv_reg_shared_mr);

	return block ? block->lib_exp_ibv_reg_shared_mr(mr_in) : NULL;
}

enum ibv_exp_rereg_mr_flags {
	IBV_EXP_REREG_MR_CHANGE_TRANSLATION = 1 << 0,
	IBV_EXP_REREG_MR_CHANGE_PD = 1 << 1,
	IBV_EXP_REREG_MR_CHANGE_ACCESS = 1 << 2,
	IBV_EXP_REREG_MR_KEEP_VALID = 1 << 3,
	IBV_EXP_REREG_MR_FLAGS_SUPPORTED = (1 << 4) - 1,
};

enum ibv_exp_rereg_mr_attr_mask {
	IBV_EXP_REREG_MR_ATTR_RESERVED = 1 << 0,
};

struct ibv_exp_rereg_mr_attr {
	uint32_t comp_mask;
};

/*
 * Changes a region's range, PD or rights in place. Only the arguments that @flags names are read.
 */
static inline int ibv_exp_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr,
				   size_t length, uint64_t access,
				   struct ibv_exp_rereg_mr_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(mr->context, lib_exp_rereg_mr);

	return block ? block->lib_exp_rereg_mr(mr, flags, pd, addr, length, access, attr) : errno;
}

enum ibv_exp_prefetch_attr_flags {
	IBV_EXP_PREFETCH_WRITE_ACCESS = 1 << 0,
};

enum ibv_exp_prefetch_attr_comp_mask {
	IBV_EXP_PREFETCH_MR_RESERVED = 1 << 0,
};

struct ibv_exp_prefetch_attr {
	uint32_t flags; /* enum ibv_exp_prefetch_attr_flags */
	void *addr;
	size_t length;
	uint32_t comp_mask;
};

/* Makes part of an on-demand region resident. EFAULT: it is outside the region, or not mapped. */
static inline int ibv_exp_prefetch_mr(struct ibv_mr *mr, struct ibv_exp_prefetch_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(mr->context, lib_exp_prefetch_mr);

	return block ? block->lib_exp_prefetch_mr(mr, attr) : errno;
}

enum ibv_exp_dereg_mr_comp_mask {
	IBV_EXP_DEREG_MR_RESERVED = 1 << 0,
};

/* Of the drv_exp_dereg_mr slot; applications have no use for it. */
struct ibv_exp_dereg_out {
	int need_dofork;
	uint32_t comp_mask;
};

#endif
