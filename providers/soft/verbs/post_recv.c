/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Posting receives. */
#include "verbs/ops.h"
#include "verbs/post.h"

static int post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	SOFT_LOCKED(qp->qp.endpoint.context);
	int error = soft_post_receives_begin(qp);

	if (unlikely(error)) {
		*bad_wr = wr;
		return error;
	}
	error = soft_post_receive_list(ibv->context, &qp->qp.rq, wr, bad_wr);
	soft_post_qp_receives_end(qp);
	return error;
}

static int post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct soft_context *context = to_transport(ibv->context);
	SOFT_LOCKED(context);
	int error = soft_post_receive_list(ibv->context, &to_srq(ibv)->rq, wr, bad_wr);

	soft_post_receives_end(context, &to_srq(ibv)->rq);
	return error;
}

void soft_set_post_recv_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .post_recv = post_recv, .post_srq_recv = post_srq_recv);
}
