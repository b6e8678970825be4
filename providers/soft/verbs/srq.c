/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shared receive queues, basic, XRC and tag-matching. */
#include <stdlib.h>

#include "transport/tags/tags.h"
#include "verbs/objects.h"
#include "verbs/ops.h"

int soft_rq_alloc(struct soft_rq *rq, struct soft_buffer *buffer, struct ibv_pd *pd, uint32_t depth,
		  uint32_t max_sge)
{
	uint32_t slots = 1U << soft_log2_up(depth);
	uint32_t stride = soft_rwqe_size(soft_max(max_sge, 1)) + soft_align(rq->max_inline, 16);

	if (soft_buffer_alloc(pd->context, buffer, pd, (size_t)slots * stride))
		return ENOMEM;
	rq->wqes = buffer->memory;
	rq->mask = slots - 1;
	rq->stride = stride;
	rq->depth = depth;
	rq->max_sge = max_sge;
	rq->pd = pd->handle;
	return 0;
}

static void release_srq(struct soft_verbs_context *context, void *object)
{
	struct soft_srq *srq = object;

	(void)context;
	soft_endpoint_remove(&srq->endpoint);
	soft_buffer_free(&srq->buffer);
	srq->pd->object.users--;
	free(srq->tags);
	if (srq->xrcd)
		srq->xrcd->object.users--;
	if (srq->endpoint.cq)
		container_of(srq->endpoint.cq, struct soft_verbs_cq, cq)->object.users--;
}

static int check_tags(struct ibv_context *ibv, const struct ibv_srq_init_attr_ex *attr)
{
	const uint32_t members = IBV_SRQ_INIT_ATTR_TM | IBV_SRQ_INIT_ATTR_CQ;

	if (soft_require(ibv,
			 (attr->comp_mask & members) == members && attr->cq &&
				 attr->cq->context == ibv,
			 "a tag-matching SRQ needs tm_cap, and a cq of this context") ||
	    soft_require(ibv, attr->tm_cap.max_num_tags && attr->tm_cap.max_ops,
			 "max_num_tags and max_ops cannot be 0") ||
	    soft_check_limit(ibv, "max_num_tags", attr->tm_cap.max_num_tags, SOFT_MAX_TAGS) ||
	    soft_check_limit(ibv, "max_ops", attr->tm_cap.max_ops, SOFT_MAX_WR))
		return EINVAL;
	return 0;
}

static int check_srq(struct ibv_context *ibv, const struct ibv_srq_init_attr_ex *attr,
		     enum ibv_srq_type type)
{
	const struct soft_limits *limits = &to_verbs_context(ibv)->limits;
	uint32_t xrc_members = IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;

	if (type > IBV_SRQT_TM)
		return verbs_exp_refuse(ibv, EOPNOTSUPP, "the device has no SRQs of type %u", type);
	if (soft_require(ibv, attr->comp_mask < IBV_SRQ_INIT_ATTR_RESERVED,
			 "comp_mask has unknown bits") ||
	    soft_require(ibv,
			 (attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) && attr->pd &&
				 attr->pd->context == ibv,
			 "an SRQ needs a pd of this context") ||
	    soft_require(ibv,
			 type != IBV_SRQT_XRC ||
				 ((attr->comp_mask & xrc_members) == xrc_members && attr->xrcd &&
				  attr->cq && attr->xrcd->context == ibv &&
				  attr->cq->context == ibv),
			 "an XRC SRQ needs an xrcd and a cq of this context") ||
	    soft_require(ibv, attr->attr.max_wr, "max_wr cannot be 0") ||
	    soft_check_limit(ibv, "max_wr", attr->attr.max_wr, limits->srq_wr) ||
	    soft_check_limit(ibv, "max_sge", attr->attr.max_sge, limits->srq_sge))
		return EINVAL;
	return type == IBV_SRQT_TM ? check_tags(ibv, attr) : 0;
}

static void use_cq(struct soft_srq *srq, struct ibv_cq *cq)
{
	to_cq(cq)->object.users++;
	srq->endpoint.cq = &to_cq(cq)->cq;
	srq->endpoint.rq = &srq->rq;
	srq->endpoint.srq = &srq->ibv;
}

static int make_tags(struct soft_srq *srq, const struct ibv_srq_init_attr_ex *attr)
{
	use_cq(srq, attr->cq);
	srq->endpoint.detail_exp = soft_tags_detail_exp;
	srq->tags = soft_tags_create(attr->tm_cap.max_num_tags, attr->tm_cap.max_ops);
	return srq->tags ? 0
			 : verbs_exp_refuse(attr->pd->context, ENOMEM, "no memory for the tags");
}

static void join_domain(struct soft_srq *srq, const struct ibv_srq_init_attr_ex *attr)
{
	struct soft_endpoint *endpoint = &srq->endpoint;

	srq->xrcd = to_xrcd(attr->xrcd);
	srq->xrcd->object.users++;
	use_cq(srq, attr->cq);
	endpoint->view.pd = attr->pd->handle;
	endpoint->xrc_domain = srq->xrcd->domain;
	soft_endpoint_insert(endpoint);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *ibv, struct ibv_srq_init_attr_ex *attr)
{
	enum ibv_srq_type type =
		attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? attr->srq_type : IBV_SRQT_BASIC;
	SOFT_LOCKED(to_transport(ibv));
	struct soft_srq *srq;

	if (check_srq(ibv, attr, type))
		return NULL;
	srq = soft_object_create(ibv, SOFT_SRQ, sizeof(*srq), release_srq);
	if (!srq)
		return NULL;
	srq->type = type;
	srq->pd = to_pd(attr->pd);
	srq->pd->object.users++;
	soft_endpoint_init(to_transport(ibv), &srq->endpoint, SOFT_XRC);
	if (soft_rq_alloc(&srq->rq, &srq->buffer, attr->pd, attr->attr.max_wr,
			  soft_max(attr->attr.max_sge, 1)) ||
	    (type == IBV_SRQT_TM && make_tags(srq, attr)))
		return soft_object_destroy(ibv, &srq->object);
	srq->endpoint.source.event.element.srq = &srq->ibv;
	srq->rq.source = &srq->endpoint.source;
	srq->ibv.handle = ++to_verbs_context(ibv)->next_handle;
	if (type == IBV_SRQT_XRC)
		join_domain(srq, attr);
	attr->attr.max_sge = srq->rq.max_sge;
	return &srq->ibv;
}

static int resize(struct soft_srq *srq, uint32_t depth)
{
	struct soft_rq resized = srq->rq;
	struct soft_buffer buffer;

	if (soft_rq_alloc(&resized, &buffer, &srq->pd->ibv, depth, srq->rq.max_sge))
		return ENOMEM;
	for (uint32_t i = resized.taken; i != resized.posted; i++)
		memcpy(soft_rq_wqe(&resized, i), soft_rq_wqe(&srq->rq, i), resized.stride);
	soft_buffer_free(&srq->buffer);
	srq->buffer = buffer;
	srq->rq = resized;
	return 0;
}

static int modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask)
{
	struct ibv_context *context = ibv->context;
	struct soft_srq *srq = to_srq(ibv);
	SOFT_LOCKED(to_transport(context));
	uint32_t depth = mask & IBV_SRQ_MAX_WR ? attr->max_wr : srq->rq.depth;
	uint32_t low_mark = mask & IBV_SRQ_LIMIT ? attr->srq_limit : srq->rq.limit;
	uint32_t held = srq->rq.posted - srq->rq.freed;

	if (soft_require(context, !(mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)),
			 "srq_attr_mask has unknown bits") ||
	    soft_require(context, depth && depth >= held,
			 "max_wr must be positive, and cover the %u requests in the queue", held) ||
	    soft_check_limit(context, "max_wr", depth, to_verbs_context(context)->limits.srq_wr) ||
	    soft_check_limit(context, "srq_limit", low_mark, depth))
		return EINVAL;
	if (depth != srq->rq.depth && resize(srq, depth))
		return ENOMEM;
	srq->rq.limit = low_mark;
	return 0;
}

static int query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr)
{
	const struct soft_rq *rq = &to_srq(ibv)->rq;
	SOFT_LOCKED(to_transport(ibv->context));

	*attr = (struct ibv_srq_attr){ rq->depth, rq->max_sge, rq->limit };
	return 0;
}

static int get_srq_num(struct ibv_srq *ibv, uint32_t *number)
{
	/* As on mlx5, any SRQ has one. No context is node 0, so there it leads nowhere. */
	*number = to_srq(ibv)->xrcd ? to_srq(ibv)->endpoint.number : soft_number_index(ibv->handle);
	return 0;
}

static int post_srq_ops(struct ibv_srq *ibv, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr)
{
	struct soft_srq *srq = to_srq(ibv);
	SOFT_LOCKED(srq->endpoint.context);
	int error = soft_require(ibv->context, srq->tags, "the SRQ does not match tags");

	while (wr && !error && !(error = soft_tags_operate(srq->tags, &srq->endpoint, wr)))
		wr = wr->next;
	if (error)
		*bad_wr = wr;
	return error;
}

static int retire_srq(struct soft_srq *srq)
{
	SOFT_LOCKED(srq->endpoint.context);
	int error = soft_object_check_unused(srq->ibv.context, &srq->object, "SRQ");

	if (!error)
		soft_endpoint_remove(&srq->endpoint);
	return error;
}

static int destroy_srq(struct ibv_srq *ibv)
{
	struct soft_srq *srq = to_srq(ibv);
	int error = retire_srq(srq);

	if (error)
		return error;
	soft_events_await(srq->endpoint.context, &ibv->mutex, &ibv->cond, &ibv->events_completed,
			  srq->endpoint.source.delivered);
	return soft_object_destroy_unused(ibv->context, &srq->object, "SRQ");
}

void soft_set_srq_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .create_srq_ex = create_srq_ex, .modify_srq = modify_srq,
		     .query_srq = query_srq, .get_srq_num = get_srq_num,
		     .post_srq_ops = post_srq_ops, .destroy_srq = destroy_srq);
}
