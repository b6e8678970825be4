/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What stock's inlines call on our contexts, where the library has a share in the verb. */
#include "src/core/cq.h"
#include "src/core/objects.h"
#include "src/core/query.h"
#include "src/core/stable_ops.h"

static int query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	return query_own_device(context, attr, sizeof(*attr));
}

static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	if (input && input->comp_mask)
		return verbs_exp_refuse(context, EINVAL, "the input's comp_mask must be 0");
	if (size < sizeof(attr->orig_attr))
		return verbs_exp_refuse(context, EINVAL,
					"attr_size is below that of ibv_device_attr");
	return query_own_device(context, attr, size);
}

static int query_old_port(struct ibv_context *context, uint8_t port,
			  struct _compat_ibv_port_attr *attr)
{
	return query_own_port(context, port, (struct ibv_port_attr *)attr, OLD_PORT_ATTR_SIZE);
}

/* For objects whose only public member to fill is the context. */
#define WITH_CONTEXT(home, constructor_call)                                                       \
	({                                                                                         \
		typeof(constructor_call) object = (constructor_call);                              \
		if (object)                                                                        \
			object->context = (home);                                                  \
		object;                                                                            \
	})

static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	return WITH_CONTEXT(context, own_ops(context)->alloc_parent_domain(context, attr));
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	return WITH_CONTEXT(context, own_ops(context)->alloc_td(context, attr));
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	return WITH_CONTEXT(context, own_ops(context)->open_xrcd(context, attr));
}

static struct ibv_dm *alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	return WITH_CONTEXT(context, own_ops(context)->alloc_dm(context, attr));
}

static struct ibv_rwq_ind_table *create_rwq_ind_table(struct ibv_context *context,
						      struct ibv_rwq_ind_table_init_attr *attr)
{
	return WITH_CONTEXT(context, own_ops(context)->create_rwq_ind_table(context, attr));
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	return WITH_CONTEXT(qp->context, own_ops(qp->context)->create_flow(qp, attr));
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	struct ibv_mr *mr = fill_mr(own_ops(pd->context)->alloc_null_mr(pd), pd);

	if (mr) {
		mr->addr = NULL;
		mr->length = SIZE_MAX;
	}
	return mr;
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	struct ibv_mr *mr =
		fill_mr(own_ops(pd->context)->reg_dm_mr(pd, dm, offset, length, access), pd);

	if (mr) {
		mr->addr = NULL;
		mr->length = length;
	}
	return mr;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = WITH_CONTEXT(pd->context, own_ops(pd->context)->alloc_mw(pd, type));

	if (mw) {
		mw->pd = pd;
		mw->type = type;
	}
	return mw;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq;

	if (check_cq_arguments(context, attr->cqe, attr->channel, attr->comp_vector))
		return NULL;
	cq = own_ops(context)->create_cq_ex(context, attr);
	return fill_cq(ibv_cq_ex_to_cq(cq), context, attr->channel, attr->cq_context) ? cq : NULL;
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	return fill_srq(own_ops(context)->create_srq_ex(context, attr), context,
			attr->comp_mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL,
			attr->srq_context);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr common = { QP_INIT_MEMBERS(attr) };

	return fill_qp(own_ops(context)->create_qp_ex(context, attr), context,
		       attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd : NULL, &common);
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct ibv_qp_init_attr common = {
		.qp_context = attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT ? attr->qp_context : NULL,
		.qp_type = attr->qp_type,
	};
	struct ibv_qp *qp =
		fill_qp(own_ops(context)->open_qp(context, attr), context, NULL, &common);

	if (qp)
		qp->state = IBV_QPS_UNKNOWN;
	return qp;
}

static struct ibv_wq *create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	struct ibv_wq *wq = WITH_CONTEXT(context, own_ops(context)->create_wq(context, attr));

	if (wq) {
		wq->wq_context = attr->wq_context;
		wq->pd = attr->pd;
		wq->cq = attr->cq;
		wq->wq_type = attr->wq_type;
		wq->state = IBV_WQS_RESET;
		INIT_EVENT_WAIT(wq, events_completed);
	}
	return wq;
}

static int modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr)
{
	int error = own_ops(wq->context)->modify_wq(wq, attr);

	if (!error && (attr->attr_mask & IBV_WQ_ATTR_STATE))
		wq->state = attr->wq_state;
	return error;
}

void stable_slots_install(struct ibv_context *context)
{
	struct verbs_context *extended = verbs_get_ctx(context);

	extended->query_device_ex = query_device_ex;
	extended->query_port = query_own_port;
	extended->alloc_parent_domain = alloc_parent_domain;
	extended->alloc_td = alloc_td;
	extended->open_xrcd = open_xrcd;
	extended->alloc_dm = alloc_dm;
	extended->alloc_null_mr = alloc_null_mr;
	extended->reg_dm_mr = reg_dm_mr;
	extended->create_cq_ex = create_cq_ex;
	extended->create_srq_ex = create_srq_ex;
	extended->create_qp_ex = create_qp_ex;
	extended->open_qp = open_qp;
	extended->create_wq = create_wq;
	extended->modify_wq = modify_wq;
	extended->create_rwq_ind_table = create_rwq_ind_table;
	extended->ibv_create_flow = create_flow;
}

void stable_slots_complete(struct ibv_context *context)
{
	context->ops._compat_query_device = query_device;
	context->ops._compat_query_port = query_old_port;
	context->ops.alloc_mw = alloc_mw;
	stable_ops_expose_classic(context, own_ops(context));
}
