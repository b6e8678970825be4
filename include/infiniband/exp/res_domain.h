/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Resource domains: groups of queues that share a threading model. */
#ifndef INFINIBAND_EXP_RES_DOMAIN_H
#define INFINIBAND_EXP_RES_DOMAIN_H

#include <infiniband/exp/context.h>

enum ibv_exp_thread_model {
	IBV_EXP_THREAD_SAFE,
	IBV_EXP_THREAD_UNSAFE, /* the caller serialises access */
	IBV_EXP_THREAD_SINGLE, /* one thread makes every call */
};

/* Hints, except that _FORCE_LOW_LATENCY fails if it cannot be met. */
enum ibv_exp_msg_model {
	IBV_EXP_MSG_DEFAULT,
	IBV_EXP_MSG_LOW_LATENCY,
	IBV_EXP_MSG_HIGH_BW,
	IBV_EXP_MSG_FORCE_LOW_LATENCY,
};

enum ibv_exp_res_domain_init_attr_comp_mask {
	IBV_EXP_RES_DOMAIN_THREAD_MODEL = 1 << 0,
	IBV_EXP_RES_DOMAIN_MSG_MODEL = 1 << 1,
	IBV_EXP_RES_DOMAIN_RESERVED = 1 << 2,
};

struct ibv_exp_res_domain_init_attr {
	uint32_t comp_mask;
	enum ibv_exp_thread_model thread_model;
	enum ibv_exp_msg_model msg_model;
};

struct ibv_exp_res_domain {
	struct ibv_context *context;
};

enum ibv_exp_destroy_res_domain_comp_mask {
	IBV_EXP_DESTROY_RES_DOMAIN_RESERVED = 1 << 0,
};

struct ibv_exp_destroy_res_domain_attr {
	uint32_t comp_mask;
};

/* Makes a domain, which QPs, CQs and WQs can join when they are created. */
static inline struct ibv_exp_res_domain *
ibv_exp_create_res_domain(struct ibv_context *context, struct ibv_exp_res_domain_init_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_create_res_domain);

	return block ? block->exp_create_res_domain(context, attr) : NULL;
}

/* Fails with EBUSY while the domain has members. @attr may be NULL. */
static inline int ibv_exp_destroy_res_domain(struct ibv_context *context,
					     struct ibv_exp_res_domain *res_dom,
					     struct ibv_exp_destroy_res_domain_attr *attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_destroy_res_domain);

	return block ? block->exp_destroy_res_domain(context, res_dom, attr) : errno;
}

#endif
