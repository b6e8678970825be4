/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion queues, shared receive queues and queue pairs. */
#include "src/core/cq.h"
#include "src/core/objects.h"
#include "src/core/query.h"
#include "src/front/front.h"

/* Bits that releases after rdma-core 44 gave ibv_query_qp_data_in_order(). */
enum {
	IN_ORDER_RETURN_CAPS = 1 << 0,
	IN_ORDER_DEVICE_ONLY = 1 << 1,
	IN_ORDER_WHOLE_MESSAGE = 1 << 0,
	IN_ORDER_ALIGNED_128_BYTES = 1 << 1,
};

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				    struct ibv_comp_channel *channel, int comp_vector)
{
	const struct verbs_stable_ops *ops = own_ops(context);

	if (fault_due(context, "create_cq"))
		return NULL;
	if (!ops)
		return STOCK(ibv_create_cq, "1.1")(context, cqe, cq_context, channel, comp_vector);
	if (check_cq_arguments(context, cqe, channel, comp_vector))
		return NULL;
	return fill_cq(ops->create_cq(context, cqe, channel, comp_vector), context, channel,
		       cq_context);
}

EXPORT int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	return SERVE(cq->context, resize_cq, cq, cqe);
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	return SERVE_DESTRUCTOR(destroy_cq, cq);
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	const struct verbs_stable_ops *ops = own_ops(pd->context);

	if (fault_due(pd->context, "create_srq"))
		return NULL;
	if (!ops)
		return STOCK(ibv_create_srq, "1.1")(pd, attr);
	return fill_srq(ops->create_srq(pd, attr), pd->context, pd, attr->srq_context);
}

EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	return SERVE(srq->context, modify_srq, srq, attr, mask);
}

EXPORT int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	return SERVE(srq->context, query_srq, srq, attr);
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	return SERVE_DESTRUCTOR(destroy_srq, srq);
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	const struct verbs_stable_ops *ops = own_ops(pd->context);

	if (fault_due(pd->context, "create_qp"))
		return NULL;
	if (!ops)
		return STOCK(ibv_create_qp, "1.1")(pd, attr);
	return fill_qp(ops->create_qp(pd, attr), pd->context, pd, attr);
}

EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	const struct verbs_stable_ops *ops = own_ops(qp->context);

	return (ops ? ops->qp_to_qp_ex : STOCK(ibv_qp_to_qp_ex, "1.6"))(qp);
}

/* Only the mask tells us that the caller's struct is long enough to have rate_limit. */
static size_t qp_attr_size(int mask)
{
	return mask & IBV_QP_RATE_LIMIT ? sizeof(struct ibv_qp_attr) : OLD_QP_ATTR_SIZE;
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	const struct verbs_stable_ops *ops = own_ops(qp->context);
	struct ibv_qp_attr whole = { 0 };
	int error;

	if (fault_due(qp->context, "modify_qp"))
		return errno;
	if (!ops)
		return STOCK(ibv_modify_qp, "1.1")(qp, attr, mask);
	memcpy(&whole, attr, qp_attr_size(mask));
	error = ops->modify_qp(qp, &whole, mask);
	if (!error && (mask & IBV_QP_STATE))
		qp->state = whole.qp_state;
	return error;
}

EXPORT int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init_attr)
{
	const struct verbs_stable_ops *ops = own_ops(qp->context);
	struct ibv_qp_attr whole = { 0 };
	int error;

	if (fault_due(qp->context, "query_qp"))
		return errno;
	if (!ops)
		return STOCK(ibv_query_qp, "1.1")(qp, attr, mask, init_attr);
	*init_attr = (struct ibv_qp_init_attr){ 0 };
	error = ops->query_qp(qp, &whole, mask, init_attr);
	if (error)
		return error;
	/* Old programs ask for everything with -1, and have no room for rate_limit. */
	memcpy(attr, &whole, qp_attr_size(mask == -1 ? 0 : mask));
	init_attr->qp_context = qp->qp_context;
	init_attr->send_cq = qp->send_cq;
	init_attr->recv_cq = qp->recv_cq;
	init_attr->srq = qp->srq;
	init_attr->qp_type = qp->qp_type;
	if (mask & IBV_QP_STATE)
		qp->state = whole.qp_state;
	return 0;
}

EXPORT int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	const struct verbs_stable_ops *ops = own_ops(qp->context);

	if (!ops)
		return STOCK(ibv_query_qp_data_in_order, "1.14")(qp, op, flags);
	if ((flags & ~(IN_ORDER_RETURN_CAPS | IN_ORDER_DEVICE_ONLY)) ||
	    !ops->query_qp_data_in_order(qp, op, 0))
		return 0;
	return flags & IN_ORDER_RETURN_CAPS ? IN_ORDER_WHOLE_MESSAGE | IN_ORDER_ALIGNED_128_BYTES
					    : 1;
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	return SERVE_DESTRUCTOR(destroy_qp, qp);
}

EXPORT int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	if (own_ops(qp->context))
		return refuse_unsupported(qp->context, __func__);
	return STOCK(ibv_query_ece, "1.10")(qp, ece);
}

EXPORT int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	if (own_ops(qp->context))
		return refuse_unsupported(qp->context, __func__);
	return STOCK(ibv_set_ece, "1.10")(qp, ece);
}

EXPORT int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return SERVE(qp->context, attach_mcast, qp, gid, lid);
}

EXPORT int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return SERVE(qp->context, detach_mcast, qp, gid, lid);
}
