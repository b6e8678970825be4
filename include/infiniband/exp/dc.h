/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Dynamically connected targets. An initiator is a QP of type IBV_EXP_QPT_DC_INI. */
#ifndef INFINIBAND_EXP_DC_H
#define INFINIBAND_EXP_DC_H

#include <infiniband/exp/context.h>

enum ibv_exp_dct_create_flags {
	IBV_EXP_DCT_OOO_RW_DATA_PLACEMENT = 1 << 0,
	IBV_EXP_DCT_CREATE_FLAGS_MASK = IBV_EXP_DCT_OOO_RW_DATA_PLACEMENT,
};

enum ibv_exp_dct_init_attr_comp_mask {
	IBV_EXP_DCT_INIT_ATTR_RESERVED = 1 << 0,
};

/* The PD, CQ and SRQ are required, and must outlive the target. */
struct ibv_exp_dct_init_attr {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	uint64_t dc_key; /* what each request must present */
	uint8_t port;
	uint32_t access_flags; /* enum ibv_access_flags */
	uint8_t min_rnr_timer;
	uint8_t tclass;
	uint32_t flow_label;
	enum ibv_mtu mtu;
	uint8_t pkey_index;
	uint8_t gid_index;
	uint8_t hop_limit;
	uint32_t inline_size;  /* in and out */
	uint32_t create_flags; /* enum ibv_exp_dct_create_flags */
	uint32_t comp_mask;
};

struct ibv_exp_dct {
	struct ibv_context *context;
	uint32_t handle;
	uint32_t dct_num; /* what initiators address */
	struct ibv_pd *pd;
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	pthread_mutex_t mutex;
	pthread_cond_t cond;
	uint32_t events_completed;
};

/* Makes a target, which is active on return. */
static inline struct ibv_exp_dct *ibv_exp_create_dct(struct ibv_context *context,
						     struct ibv_exp_dct_init_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, create_dct);

	return block ? block->create_dct(context, attr) : NULL;
}

/* Drains the target, and blocks until each of its delivered events is acknowledged. */
static inline int ibv_exp_destroy_dct(struct ibv_exp_dct *dct)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(dct->context, destroy_dct);

	return block ? block->destroy_dct(dct) : errno;
}

/* Values of ibv_exp_dct_attr.state. */
enum {
	IBV_EXP_DCT_STATE_ACTIVE,
	IBV_EXP_DCT_STATE_DRAINING,
	IBV_EXP_DCT_STATE_DRAINED,
};

enum ibv_exp_dct_attr_comp_mask {
	IBV_EXP_DCT_ATTR_RESERVED = 1 << 0,
};

struct ibv_exp_dct_attr {
	uint64_t dc_key;
	uint8_t port;
	uint32_t access_flags;
	uint8_t min_rnr_timer;
	uint8_t tclass;
	uint32_t flow_label;
	enum ibv_mtu mtu;
	uint8_t pkey_index;
	uint8_t gid_index;
	uint8_t hop_limit;
	uint32_t key_violations; /* since creation */
	uint8_t state;
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	struct ibv_pd *pd;
	uint32_t comp_mask; /* in: zero */
};

/* Reports the target's attributes, its state and its count of wrong keys. */
static inline int ibv_exp_query_dct(struct ibv_exp_dct *dct, struct ibv_exp_dct_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(dct->context, query_dct);

	return block ? block->query_dct(dct, attr) : errno;
}

enum ibv_exp_arm_attr_comp_mask {
	IBV_EXP_ARM_ATTR_RESERVED = 1 << 0,
};

struct ibv_exp_arm_attr {
	uint32_t comp_mask;
};

/* Asks for one IBV_EXP_EVENT_DCT_KEY_VIOLATION, at the next request with a wrong key. */
static inline int ibv_exp_arm_dct(struct ibv_exp_dct *dct, struct ibv_exp_arm_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(dct->context, lib_exp_arm_dct);

	return block ? block->lib_exp_arm_dct(dct, attr) : errno;
}

enum {
	IBV_EXP_NUM_DC_INFO_LIDS = 30,
};

struct ibv_exp_dc_info_ent {
	uint16_t lid[30];
	uint32_t seqnum;
};

/*
 * Reads up to @nent records of a port's refused connections without blocking. Returns their
 * number, or a negative value. The caller serialises calls for one port.
 */
static inline int ibv_exp_poll_dc_info(struct ibv_context *context,
				       struct ibv_exp_dc_info_ent *ents, int nent, int port)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, drv_exp_poll_dc_info);

	return block ? block->drv_exp_poll_dc_info(context, ents, nent, port) : -1;
}

#endif
