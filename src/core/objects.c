/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library's share of creating a region, an SRQ or a QP. */
#include "src/core/objects.h"

struct ibv_mr *fill_mr(struct ibv_mr *mr, struct ibv_pd *pd)
{
	if (mr) {
		mr->context = pd->context;
		mr->pd = pd;
	}
	return mr;
}

struct ibv_srq *fill_srq(struct ibv_srq *srq, struct ibv_context *context, struct ibv_pd *pd,
			 void *srq_context)
{
	if (srq) {
		srq->context = context;
		srq->srq_context = srq_context;
		srq->pd = pd;
		INIT_EVENT_WAIT(srq, events_completed);
	}
	return srq;
}

struct ibv_qp *fill_qp(struct ibv_qp *qp, struct ibv_context *context, struct ibv_pd *pd,
		       const struct ibv_qp_init_attr *attr)
{
	if (qp) {
		qp->context = context;
		qp->qp_context = attr->qp_context;
		qp->pd = pd;
		qp->send_cq = attr->send_cq;
		qp->recv_cq = attr->recv_cq;
		qp->srq = attr->srq;
		qp->qp_type = attr->qp_type;
		qp->state = IBV_QPS_RESET;
		INIT_EVENT_WAIT(qp, events_completed);
	}
	return qp;
}
