/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ABI 1.0: creating, changing and destroying objects. */
#include "compat/abi_1_0_objects.h"
#include "src/core/query.h"

#define REAL(object) ((object) ? (object)->real : NULL)

VERB_1_0(struct pd_1_0 *, alloc_pd, struct context_1_0 *context)
{
	struct pd_1_0 *pd = NEW_1_0(pd_1_0);
	struct ibv_pd *real = pd ? ibv_alloc_pd(context->real) : NULL;

	if (!real)
		return discard_1_0(pd);
	*pd = (struct pd_1_0){ context, real->handle, real };
	return pd;
}

VERB_1_0(int, dealloc_pd, struct pd_1_0 *pd)
{
	return destroyed_1_0(pd, ibv_dealloc_pd(pd->real));
}

VERB_1_0(struct mr_1_0 *, reg_mr, struct pd_1_0 *pd, void *addr, size_t length, int access)
{
	struct mr_1_0 *mr = NEW_1_0(mr_1_0);
	struct ibv_mr *real = mr ? (ibv_reg_mr)(pd->real, addr, length, access) : NULL;

	if (!real)
		return discard_1_0(mr);
	*mr = (struct mr_1_0){ pd->context, pd, real->handle, real->lkey, real->rkey, real };
	return mr;
}

VERB_1_0(int, dereg_mr, struct mr_1_0 *mr)
{
	return destroyed_1_0(mr, ibv_dereg_mr(mr->real));
}

VERB_1_0(struct ah_1_0 *, create_ah, struct pd_1_0 *pd, struct ibv_ah_attr *attr)
{
	struct ah_1_0 *ah = NEW_1_0(ah_1_0);
	struct ibv_ah *real = ah ? ibv_create_ah(pd->real, attr) : NULL;

	if (!real)
		return discard_1_0(ah);
	*ah = (struct ah_1_0){ pd->context, pd, real->handle, real };
	return ah;
}

VERB_1_0(int, destroy_ah, struct ah_1_0 *ah)
{
	return destroyed_1_0(ah, ibv_destroy_ah(ah->real));
}

VERB_1_0(struct cq_1_0 *, create_cq, struct context_1_0 *context, int cqe, void *cq_context,
	 struct channel_1_0 *channel, int comp_vector)
{
	struct cq_1_0 *cq = NEW_1_0(cq_1_0);
	struct ibv_cq *real =
		cq ? ibv_create_cq(context->real, cqe, cq, REAL(channel), comp_vector) : NULL;

	if (!real)
		return discard_1_0(cq);
	*cq = (struct cq_1_0){ context, cq_context, real->handle, real->cqe, .real = real };
	return cq;
}

VERB_1_0(int, resize_cq, struct cq_1_0 *cq, int cqe)
{
	int error = ibv_resize_cq(cq->real, cqe);

	cq->cqe = cq->real->cqe;
	return error;
}

VERB_1_0(int, destroy_cq, struct cq_1_0 *cq)
{
	return destroyed_1_0(cq, ibv_destroy_cq(cq->real));
}

VERB_1_0(struct srq_1_0 *, create_srq, struct pd_1_0 *pd, struct ibv_srq_init_attr *attr)
{
	struct srq_1_0 *srq = NEW_1_0(srq_1_0);
	struct ibv_srq_init_attr current = { .srq_context = srq, .attr = attr->attr };
	struct ibv_srq *real = srq ? ibv_create_srq(pd->real, &current) : NULL;

	if (!real)
		return discard_1_0(srq);
	attr->attr = current.attr;
	*srq = (struct srq_1_0){ pd->context, attr->srq_context, pd, real->handle, .real = real };
	return srq;
}

VERB_1_0(int, modify_srq, struct srq_1_0 *srq, struct ibv_srq_attr *attr, int mask)
{
	return ibv_modify_srq(srq->real, attr, mask);
}

VERB_1_0(int, query_srq, struct srq_1_0 *srq, struct ibv_srq_attr *attr)
{
	return ibv_query_srq(srq->real, attr);
}

VERB_1_0(int, destroy_srq, struct srq_1_0 *srq)
{
	return destroyed_1_0(srq, ibv_destroy_srq(srq->real));
}

VERB_1_0(struct qp_1_0 *, create_qp, struct pd_1_0 *pd, struct qp_init_attr_1_0 *attr)
{
	struct qp_1_0 *qp = NEW_1_0(qp_1_0);
	struct ibv_qp_init_attr current = {
		qp,	   REAL(attr->send_cq), REAL(attr->recv_cq), REAL(attr->srq),
		attr->cap, attr->qp_type,	attr->sq_sig_all,
	};
	struct ibv_qp *real = qp ? ibv_create_qp(pd->real, &current) : NULL;

	if (!real)
		return discard_1_0(qp);
	attr->cap = current.cap;
	*qp = (struct qp_1_0){
		pd->context,   attr->qp_context, pd,	       attr->send_cq,
		attr->recv_cq, attr->srq,	 real->handle, real->qp_num,
		real->state,   real->qp_type,	 .real = real,
	};
	return qp;
}

VERB_1_0(int, query_qp, struct qp_1_0 *qp, void *attr, int mask, struct qp_init_attr_1_0 *init_attr)
{
	struct ibv_qp_init_attr current_init = { 0 };
	struct ibv_qp_attr current = { 0 };
	int error = ibv_query_qp(qp->real, &current, mask & ((IBV_QP_DEST_QPN << 1) - 1),
				 &current_init);

	if (error)
		return error;
	memcpy(attr, &current, OLD_QP_ATTR_SIZE);
	*init_attr = (struct qp_init_attr_1_0){
		qp->qp_context,
		qp->send_cq,
		qp->recv_cq,
		qp->srq,
		current_init.cap,
		qp->qp_type,
		current_init.sq_sig_all,
	};
	qp->state = qp->real->state;
	return 0;
}

VERB_1_0(int, modify_qp, struct qp_1_0 *qp, const void *attr, int mask)
{
	struct ibv_qp_attr current = { 0 };
	int error;

	memcpy(&current, attr, OLD_QP_ATTR_SIZE);
	error = ibv_modify_qp(qp->real, &current, mask);
	qp->state = qp->real->state;
	return error;
}

VERB_1_0(int, destroy_qp, struct qp_1_0 *qp)
{
	return destroyed_1_0(qp, ibv_destroy_qp(qp->real));
}

VERB_1_0(int, attach_mcast, struct qp_1_0 *qp, union ibv_gid *gid, uint16_t lid)
{
	return ibv_attach_mcast(qp->real, gid, lid);
}

VERB_1_0(int, detach_mcast, struct qp_1_0 *qp, union ibv_gid *gid, uint16_t lid)
{
	return ibv_detach_mcast(qp->real, gid, lid);
}
