/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shared receive queues, and tag matching. */
#ifndef INFINIBAND_EXP_SRQ_H
#define INFINIBAND_EXP_SRQ_H

#include <infiniband/exp/context.h>

enum ibv_exp_srq_type {
	IBV_EXP_SRQT_BASIC = 0,
	IBV_EXP_SRQT_XRC = 1,		  /* needs cq and xrcd */
	IBV_EXP_SRQT_TAG_MATCHING = 0x20, /* needs cq and tm_cap */
};

struct ibv_exp_tm_cap {
	uint32_t max_num_tags;
	uint32_t max_ops;
};

/* Configures the initiator that fetches rendezvous data for a DC target. */
struct ibv_exp_srq_dc_offload_params {
	uint16_t pkey_index;
	enum ibv_mtu path_mtu;
	uint8_t sl;
	uint8_t max_rd_atomic;
	uint8_t min_rnr_timer;
	uint8_t timeout;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	uint64_t dct_key;
	uint32_t ooo_caps;
	uint32_t comp_mask;
};

/* The shape of a multi-packet buffer. */
struct ibv_exp_mp_wr {
	uint8_t log_num_of_strides;
	uint8_t log_stride_size;
};

enum ibv_exp_create_srq_comp_mask {
	IBV_EXP_CREATE_SRQ_CQ = 1 << 0,
	IBV_EXP_CREATE_SRQ_XRCD = 1 << 1,
	IBV_EXP_CREATE_SRQ_TM = 1 << 2,
	IBV_EXP_CREATE_SRQ_DC_OFFLOAD_PARAMS = 1 << 3,
	IBV_EXP_CREATE_SRQ_MP_WR = 1 << 4,
	IBV_EXP_CREATE_SRQ_RESERVED = 1 << 5,
};

struct ibv_exp_create_srq_attr {
	struct ibv_srq_init_attr base; /* in and out */
	enum ibv_exp_srq_type srq_type;
	struct ibv_pd *pd;
	uint32_t comp_mask;
	struct ibv_cq *cq;
	struct ibv_xrcd *xrcd;
	struct ibv_exp_tm_cap tm_cap;
	struct ibv_exp_srq_dc_offload_params *dc_offload_params;
	struct ibv_exp_mp_wr mp_wr;
};

/* Makes an SRQ and writes back the granted sizes. ibv_destroy_srq() destroys it. */
static inline struct ibv_srq *ibv_exp_create_srq(struct ibv_context *context,
						 struct ibv_exp_create_srq_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_create_srq);

	return block ? block->exp_create_srq(context, attr) : NULL;
}

enum ibv_exp_ops_wr_opcode {
	IBV_EXP_WR_TAG_ADD,
	IBV_EXP_WR_TAG_DEL,
	IBV_EXP_WR_TAG_SYNC,
};

enum ibv_exp_ops_flags {
	IBV_EXP_OPS_SIGNALED = 1 << 0,
	IBV_EXP_OPS_TM_SYNC = 1 << 1, /* unexpected_cnt is valid */
};

struct ibv_exp_ops_wr {
	uint64_t wr_id;
	struct ibv_exp_ops_wr *next;
	enum ibv_exp_ops_wr_opcode opcode;
	int flags; /* enum ibv_exp_ops_flags */
	struct {
		uint32_t unexpected_cnt; /* unexpected messages handled so far */
		uint32_t handle;	 /* out for _TAG_ADD; in for _TAG_DEL */
		struct {
			uint64_t recv_wr_id;
			struct ibv_sge *sg_list;
			int num_sge;
			uint64_t tag;
			uint64_t mask;
		} add;
	} tm;
};

/* Posts tag operations. On failure @bad_op is the refused one; those before it stay posted. */
static inline int ibv_exp_post_srq_ops(struct ibv_srq *srq, struct ibv_exp_ops_wr *op,
				       struct ibv_exp_ops_wr **bad_op)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(srq->context, exp_post_srq_ops);

	if (!block) {
		*bad_op = op;
		return errno;
	}
	return block->exp_post_srq_ops(srq, op, bad_op);
}

enum ibv_exp_tmh_op {
	IBV_EXP_TMH_NO_TAG,
	IBV_EXP_TMH_RNDV,
	IBV_EXP_TMH_FIN,
	IBV_EXP_TMH_EAGER,
};

/* The header that starts a tagged message. This and the next two are big-endian. */
struct ibv_exp_tmh {
	uint8_t opcode; /* enum ibv_exp_tmh_op */
	uint8_t reserved[3];
	uint32_t app_ctx;
	uint64_t tag;
};

/* Follows it in a rendezvous: where the data is. */
struct ibv_exp_tmh_rvh {
	uint64_t va;
	uint32_t rkey;
	uint32_t len;
};

/* Follows that on DC: the target to read from. */
struct ibv_exp_tmh_ravh {
	uint32_t sl_dct;
	uint32_t reserved;
	uint64_t dc_access_key;
};

#endif
