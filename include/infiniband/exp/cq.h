/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creating and modifying completion queues. */
#ifndef INFINIBAND_EXP_CQ_H
#define INFINIBAND_EXP_CQ_H

#include <infiniband/exp/context.h>

struct ibv_exp_peer_direct_attr;

enum ibv_exp_cq_create_flags {
	IBV_EXP_CQ_CREATE_CROSS_CHANNEL = 1 << 0, /* a target of waits */
	IBV_EXP_CQ_TIMESTAMP = 1 << 1,		  /* completions carry the device's clock */
	IBV_EXP_CQ_TIMESTAMP_TO_SYS_TIME = 1 << 2,
	IBV_EXP_CQ_COMPRESSED_CQE = 1 << 3, /* a hint */
	IBV_EXP_CQ_AS_NOTIFY = 1 << 4,
};

enum {
	IBV_EXP_CQ_CREATE_FLAGS_MASK = (IBV_EXP_CQ_AS_NOTIFY << 1) - 1,
};

enum ibv_exp_cq_init_attr_mask {
	IBV_EXP_CQ_INIT_ATTR_FLAGS = 1 << 0,
	IBV_EXP_CQ_INIT_ATTR_RESERVED = 1 << 1, /* keeps "RESERVED - 1" as old source meant it */
	IBV_EXP_CQ_INIT_ATTR_RES_DOMAIN = 1 << 1,
	IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT = 1 << 2,
	IBV_EXP_CQ_INIT_ATTR_RESERVED1 = 1 << 3,
};

struct ibv_exp_cq_init_attr {
	uint32_t comp_mask;
	uint32_t flags; /* enum ibv_exp_cq_create_flags */
	struct ibv_exp_res_domain *res_domain;
	struct ibv_exp_peer_direct_attr *peer_direct_attrs; /* kept by pointer */
};

/* ibv_create_cq() with attributes; @attr must not be NULL. ibv_destroy_cq() destroys the CQ. */
static inline struct ibv_cq *ibv_exp_create_cq(struct ibv_context *context, int cqe,
					       void *cq_context, struct ibv_comp_channel *channel,
					       int comp_vector, struct ibv_exp_cq_init_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_create_cq);
	struct ibv_cq *cq =
		block ? block->exp_create_cq(context, cqe, channel, comp_vector, attr) : NULL;

	if (!cq)
		return NULL;

	/* The slot leaves these two steps to its caller, because existing binaries take them. */
	cq->cq_context = cq_context;
	if (channel) {
		/* Stock counts under the mutex, and the library with atomics. */
		pthread_mutex_lock(&context->mutex);
		__atomic_add_fetch(&channel->refcnt, 1, __ATOMIC_RELAXED);
		pthread_mutex_unlock(&context->mutex);
	}
	return cq;
}

/* What ibv_exp_modify_cq() changes. */
enum ibv_exp_cq_attr_mask {
	IBV_EXP_CQ_MODERATION = 1 << 0,
	IBV_EXP_CQ_CAP_FLAGS = 1 << 1,
};

enum ibv_exp_cq_cap_flags {
	IBV_EXP_CQ_IGNORE_OVERRUN = 1 << 0, /* overwrite old entries and raise no error */
	IBV_EXP_CQ_CAP_MASK = IBV_EXP_CQ_IGNORE_OVERRUN,
};

enum ibv_exp_cq_attr_comp_mask {
	IBV_EXP_CQ_ATTR_MODERATION = 1 << 0,
	IBV_EXP_CQ_ATTR_CQ_CAP_FLAGS = 1 << 1,
	IBV_EXP_CQ_ATTR_RESERVED = 1 << 2,
};

struct ibv_exp_cq_attr {
	uint32_t comp_mask;
	/* An event waits for either limit. Entries can be polled at once. */
	struct {
		uint16_t cq_count;  /* completions */
		uint16_t cq_period; /* microseconds */
	} moderation;
	uint32_t cq_cap_flags; /* enum ibv_exp_cq_cap_flags */
};

/* Sets what @cq_attr_mask selects. The comp_mask of @cq_attr need not agree with it. */
static inline int ibv_exp_modify_cq(struct ibv_cq *cq, struct ibv_exp_cq_attr *cq_attr,
				    int cq_attr_mask)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(cq->context, lib_exp_modify_cq);

	return block ? block->lib_exp_modify_cq(cq, cq_attr, cq_attr_mask) : errno;
}

#endif
