/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Posting to several queues as one unit, for cross-channel graphs. */
#ifndef INFINIBAND_EXP_TASK_H
#define INFINIBAND_EXP_TASK_H

#include <infiniband/exp/context.h>

enum ibv_exp_task_type {
	IBV_EXP_TASK_SEND,
	IBV_EXP_TASK_RECV,
};

enum ibv_exp_task_comp_mask {
	IBV_EXP_TASK_RESERVED = 1 << 0,
};

struct ibv_exp_task {
	enum ibv_exp_task_type task_type;
	struct {
		struct ibv_qp *qp;
		__extension__ union {
			struct ibv_exp_send_wr *send_wr;
			struct ibv_recv_wr *recv_wr;
		};
	} item;
	struct ibv_exp_task *next;
	uint32_t comp_mask; /* read in the first task only */
};

/*
 * Posts each task's requests in order, never interleaved with another list of tasks. It stops at
 * the first failure and stores that task in @bad_task, which may be NULL.
 */
static inline int ibv_exp_post_task(struct ibv_context *context, struct ibv_exp_task *task,
				    struct ibv_exp_task **bad_task)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, lib_exp_post_task);

	if (!block) {
		if (bad_task)
			*bad_task = task;
		return errno;
	}
	return block->lib_exp_post_task(context, task, bad_task);
}

#endif
