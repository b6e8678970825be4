/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Binding memory windows, which ibv_alloc_mw() makes. */
#ifndef INFINIBAND_EXP_MW_H
#define INFINIBAND_EXP_MW_H

#include <infiniband/exp/context.h>

struct ibv_exp_mw_bind_info {
	struct ibv_mr *mr;
	uint64_t addr;
	uint64_t length;	      /* 0 unbinds */
	uint64_t exp_mw_access_flags; /* enum ibv_exp_access_flags */
};

enum ibv_exp_bind_mw_comp_mask {
	IBV_EXP_BIND_MW_RESERVED = 1 << 0,
};

struct ibv_exp_mw_bind {
	struct ibv_qp *qp;
	struct ibv_mw *mw;
	uint64_t wr_id;
	uint64_t exp_send_flags; /* enum ibv_exp_send_flags */
	struct ibv_exp_mw_bind_info bind_info;
	uint32_t comp_mask;
};

/*
 * Posts the bind of a type 1 window. On success mw->rkey already holds the next key; the caller
 * restores the old one if the completion reports an error.
 */
static inline int ibv_exp_bind_mw(struct ibv_exp_mw_bind *mw_bind)
{
	struct verbs_context_exp *block =
		verbs_get_exp_ctx_op(mw_bind->qp->context, lib_exp_bind_mw);

	return block ? block->lib_exp_bind_mw(mw_bind) : errno;
}

#endif
