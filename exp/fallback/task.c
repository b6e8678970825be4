/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The fallback for task lists. */
#include "exp/check.h"
#include "exp/fallback/fallback.h"

static int run_task(struct ibv_context *context, struct ibv_exp_task *task)
{
	struct ibv_qp *qp = task->item.qp;
	struct ibv_exp_send_wr *bad_send;
	struct ibv_recv_wr *bad_recv;
	int result;

	if (require(context, qp && qp->context == context, "a task needs a qp of its context"))
		return EINVAL;
	switch (task->task_type) {
	case IBV_EXP_TASK_SEND:
		return abs(ibv_exp_post_send(qp, task->item.send_wr, &bad_send));
	case IBV_EXP_TASK_RECV:
		result = ibv_post_recv(qp, task->item.recv_wr, &bad_recv);
		return result ? stable_failed(context, "ibv_post_recv", result) : 0;
	}
	return require(context, false, "task_type is unknown");
}

int fallback_post_task(struct ibv_context *context, struct ibv_exp_task *wr,
		       struct ibv_exp_task **bad_wr)
{
	pthread_mutex_t *lock = &exp_context_of(context)->task_lock;
	int error = 0;

	pthread_mutex_lock(lock);
	while (wr && !(error = run_task(context, wr)))
		wr = wr->next;
	pthread_mutex_unlock(lock);
	if (error)
		FAIL_POST(error);
	return 0;
}
