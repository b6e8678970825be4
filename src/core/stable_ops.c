/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's table of stable ops: stubs, with the provider's laid over them. */
#include "src/core/objects.h"
#include "src/core/stable_list.h"
#include "src/core/stable_ops.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DEFINE_STUB(op, type, parameters, arguments, context, fails)                               \
	static type stub_##op parameters                                                           \
	{                                                                                          \
		FAIL_##fails(verbs_exp_refuse(context, EOPNOTSUPP,                                 \
					      "the device does not support ibv_%s", #op));         \
	}
#define FOR_EACH_STUB(X)                                                                           \
	FOR_EACH_CLASSIC_SLOT(X)                                                                   \
	FOR_EACH_EXTENDED_SLOT(X) FOR_EACH_FLOW_SLOT(X) FOR_EACH_EXPORTED_OP(X)

FOR_EACH_STUB(DEFINE_STUB) /* NOLINT(misc-unused-parameters) */

static struct ibv_cq *stub_create_cq(struct ibv_context *context, int cqe,
				     struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.channel = channel,
		.comp_vector = comp_vector,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
	};

	return ibv_cq_ex_to_cq(own_ops(context)->create_cq_ex(context, &attr));
}

static struct ibv_srq *stub_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = pd,
	};
	struct ibv_srq *srq = own_ops(pd->context)->create_srq_ex(pd->context, &extended);

	if (srq)
		attr->attr = extended.attr;
	return srq;
}

static struct ibv_qp *stub_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = { QP_INIT_MEMBERS(attr),
						.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	struct ibv_qp *qp = own_ops(pd->context)->create_qp_ex(pd->context, &extended);

	if (qp)
		attr->cap = extended.cap;
	return qp;
}

/* For these two, "no" is an answer and not an error. */
static struct ibv_qp_ex *stub_qp_to_qp_ex(struct ibv_qp *qp)
{
	(void)qp;
	return NULL;
}

static int stub_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	(void)qp, (void)op, (void)flags;
	return 0;
}

#define FOR_EACH_OP(X)                                                                             \
	FOR_EACH_STUB(X) FOR_EACH_PLAIN_CONSTRUCTOR(X) X(qp_to_qp_ex, ) X(query_qp_data_in_order, )
#define NAME_STUB(op, ...) .op = stub_##op,
#define COUNT_OP(...) +1 /* NOLINT(bugprone-macro-parentheses) */

static const struct verbs_stable_ops stubs = { .sz = sizeof(stubs), FOR_EACH_OP(NAME_STUB) };

_Static_assert(sizeof(stubs) == sizeof(size_t) + (FOR_EACH_OP(COUNT_OP)) * sizeof(void (*)(void)),
	       "every stable op needs a stub");

#define EXPOSE(slots, op) ((slots)->op = ops->op ?: (slots)->op)

void stable_ops_expose_classic(struct ibv_context *context, const struct verbs_stable_ops *ops)
{
	EXPOSE(&context->ops, post_send);
	EXPOSE(&context->ops, post_recv);
	EXPOSE(&context->ops, post_srq_recv);
	EXPOSE(&context->ops, poll_cq);
	EXPOSE(&context->ops, req_notify_cq);
	EXPOSE(&context->ops, bind_mw);
	EXPOSE(&context->ops, dealloc_mw);
}

/* The slots that hold the provider's op itself. stable_slots.c fills the others. */
static void expose(struct ibv_context *context, const struct verbs_stable_ops *ops)
{
	struct verbs_context *extended = verbs_get_ctx(context);

	stable_ops_expose_classic(context, ops);
	if (!extended)
		return;
	EXPOSE(extended, query_rt_values);
	EXPOSE(extended, dealloc_td);
	EXPOSE(extended, close_xrcd);
	EXPOSE(extended, advise_mr);
	EXPOSE(extended, free_dm);
	EXPOSE(extended, modify_cq);
	EXPOSE(extended, get_srq_num);
	EXPOSE(extended, post_srq_ops);
	EXPOSE(extended, modify_qp_rate_limit);
	EXPOSE(extended, destroy_wq);
	EXPOSE(extended, destroy_rwq_ind_table);
	if (ops->destroy_flow)
		extended->ibv_destroy_flow = ops->destroy_flow;
}

void stable_ops_reset(struct context_record *record)
{
	record->ops = stubs;
	expose(record->context, &stubs);
}

EXPORT void verbs_exp_set_ops(struct ibv_context *context, const struct verbs_stable_ops *ops)
{
	struct verbs_stable_ops whole = { .sz = sizeof(whole) };

	if (!own_ops(context)) {
		verbs_exp_refuse(context, EINVAL,
				 "the stable ops of a stock context cannot be set");
		return;
	}
	overlay_table(&whole, ops);
	overlay_table(&record_of(context)->ops, &whole);
	expose(context, &whole);
}
