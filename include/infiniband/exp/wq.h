/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receive work queues, and the tables that spread packets over them. */
#ifndef INFINIBAND_EXP_WQ_H
#define INFINIBAND_EXP_WQ_H

#include <infiniband/exp/context.h>

enum ibv_exp_wq_type {
	IBV_EXP_WQT_RQ,
	IBV_EXP_WQT_SRQ,
};

enum ibv_exp_wq_state {
	IBV_EXP_WQS_RESET,
	IBV_EXP_WQS_RDY,
	IBV_EXP_WQS_ERR,
	IBV_EXP_WQS_UNKNOWN,
};

enum ibv_exp_vlan_offloads {
	IBV_EXP_RECEIVE_WQ_CVLAN_STRIP = 1 << 0,
	IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION = 1 << 1,
	IBV_EXP_RECEIVE_WQ_VLAN_OFFLOADS_RESERVED = 1 << 2,
};

enum ibv_exp_mp_rq_shifts {
	IBV_EXP_MP_RQ_NO_SHIFT,
	IBV_EXP_MP_RQ_2BYTES_SHIFT,
};

/* A multi-packet buffer is a number of strides, and each packet starts on one. */
struct ibv_exp_wq_mp_rq {
	enum ibv_exp_mp_rq_shifts use_shift;
	uint8_t single_wqe_log_num_of_strides;
	uint8_t single_stride_log_num_of_bytes;
};

enum ibv_exp_wq_init_attr_flags {
	IBV_EXP_CREATE_WQ_FLAG_RX_END_PADDING = 1 << 0,
	IBV_EXP_CREATE_WQ_FLAG_SCATTER_FCS = 1 << 1,
	IBV_EXP_CREATE_WQ_FLAG_DELAY_DROP = 1 << 2,
	IBV_EXP_CREATE_WQ_FLAG_RESERVED = 1 << 3,
};

enum ibv_exp_wq_init_attr_mask {
	IBV_EXP_CREATE_WQ_RES_DOMAIN = 1 << 0,
	IBV_EXP_CREATE_WQ_MP_RQ = 1 << 1,
	IBV_EXP_CREATE_WQ_VLAN_OFFLOADS = 1 << 2,
	IBV_EXP_CREATE_WQ_FLAGS = 1 << 3,
	IBV_EXP_CREATE_WQ_RESERVED = 1 << 4,
};

struct ibv_exp_wq_init_attr {
	void *wq_context;
	enum ibv_exp_wq_type wq_type;
	uint32_t max_recv_wr;  /* in and out */
	uint32_t max_recv_sge; /* in and out */
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	uint32_t comp_mask;
	struct ibv_exp_res_domain *res_domain;
	struct ibv_exp_wq_mp_rq mp_rq;
	uint16_t vlan_offloads; /* enum ibv_exp_vlan_offloads */
	uint64_t flags;		/* enum ibv_exp_wq_init_attr_flags */
};

struct ibv_exp_wq {
	struct ibv_context *context;
	void *wq_context;
	uint32_t handle;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	uint32_t wq_num;
	enum ibv_exp_wq_state state;
	enum ibv_exp_wq_type wq_type;
	uint32_t comp_mask;
};

/* Makes a work queue in RESET. Receives are posted through struct ibv_exp_wq_family. */
static inline struct ibv_exp_wq *ibv_exp_create_wq(struct ibv_context *context,
						   struct ibv_exp_wq_init_attr *wq_init_attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_create_wq);

	return block ? block->exp_create_wq(context, wq_init_attr) : NULL;
}

enum ibv_exp_wq_attr_mask {
	IBV_EXP_WQ_ATTR_STATE = 1 << 0,
	IBV_EXP_WQ_ATTR_CURR_STATE = 1 << 1,
	IBV_EXP_WQ_ATTR_VLAN_OFFLOADS = 1 << 2,
	IBV_EXP_WQ_ATTR_RESERVED = 1 << 3,
};

struct ibv_exp_wq_attr {
	uint32_t attr_mask; /* enum ibv_exp_wq_attr_mask */
	enum ibv_exp_wq_state wq_state;
	enum ibv_exp_wq_state curr_wq_state;
	uint16_t vlan_offloads;
};

/* Changes state or VLAN offloads. Leaving RESET discards receives that were posted earlier. */
static inline int ibv_exp_modify_wq(struct ibv_exp_wq *wq, struct ibv_exp_wq_attr *wq_attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(wq->context, exp_modify_wq);

	return block ? block->exp_modify_wq(wq, wq_attr) : errno;
}

/* Fails while a table refers to @wq. */
static inline int ibv_exp_destroy_wq(struct ibv_exp_wq *wq)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(wq->context, exp_destroy_wq);

	return block ? block->exp_destroy_wq(wq) : errno;
}

enum ibv_exp_ind_table_init_attr_mask {
	IBV_EXP_CREATE_IND_TABLE_RESERVED = 1 << 0,
};

struct ibv_exp_rwq_ind_table_init_attr {
	struct ibv_pd *pd;
	uint32_t log_ind_tbl_size;
	struct ibv_exp_wq **ind_tbl; /* 2^log_ind_tbl_size entries; copied */
	uint32_t comp_mask;
};

struct ibv_exp_rwq_ind_table {
	struct ibv_context *context;
	struct ibv_pd *pd;
	int ind_tbl_handle;
	int ind_tbl_num;
	uint32_t comp_mask;
};

/* Makes an indirection table. Its work queues may repeat, and must outlive it. */
static inline struct ibv_exp_rwq_ind_table *
ibv_exp_create_rwq_ind_table(struct ibv_context *context,
			     struct ibv_exp_rwq_ind_table_init_attr *init_attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_create_rwq_ind_table);

	return block ? block->exp_create_rwq_ind_table(context, init_attr) : NULL;
}

/* Fails while a QP refers to the table. */
static inline int ibv_exp_destroy_rwq_ind_table(struct ibv_exp_rwq_ind_table *rwq_ind_table)
{
	struct verbs_context_exp *block =
		verbs_get_exp_ctx_op(rwq_ind_table->context, exp_destroy_rwq_ind_table);

	return block ? block->exp_destroy_rwq_ind_table(rwq_ind_table) : errno;
}

#endif
