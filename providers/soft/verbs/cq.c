/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creating, changing and destroying completion queues. */
#include "transport/local.h"
#include "transport/timer.h"
#include "verbs/objects.h"
#include "verbs/ops.h"
#include "verbs/peer_direct/direct.h"

#define TIMESTAMPS                                                                                 \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
#define DETAILS (IBV_WC_EX_WITH_CVLAN | IBV_WC_EX_WITH_FLOW_TAG | IBV_WC_EX_WITH_TM_INFO)
#define KNOWN_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

/* After this no event can name the CQ. */
static void silence(struct soft_cq *cq)
{
	soft_timer_stop(&cq->moderation_timer);
	soft_events_discard(cq->context, &cq->source);
	if (cq->channel)
		soft_cq_events_discard(cq->context, cq->channel, &cq->events);
	if (cq->gate.referenced)
		soft_gates_forget(cq->context, cq);
}

static void release_cq(struct soft_verbs_context *context, void *object)
{
	struct soft_verbs_cq *cq = object;

	(void)context;
	if (cq->cq.context)
		silence(&cq->cq);
	soft_peeks_destroy(cq->cq.observer);
	soft_buffer_free(&cq->buffer);
	if (cq->parent_domain)
		to_pd(cq->parent_domain)->object.users--;
}

/* As on mlx5: a power of two, of which one fewer is reported. */
static uint32_t slots_for(uint32_t cqe)
{
	return 1U << soft_log2_up(cqe + 1);
}

static int check_cq(struct ibv_context *ibv, const struct ibv_cq_init_attr_ex *attr, uint32_t flags)
{
	if (soft_require(ibv, attr->comp_mask < 2 * IBV_CQ_INIT_ATTR_MASK_PD,
			 "comp_mask has unknown bits") ||
	    soft_require(ibv, attr->cqe, "cqe cannot be 0") ||
	    soft_check_limit(ibv, "cqe", attr->cqe, to_verbs_context(ibv)->limits.cqe) ||
	    soft_check_limit(ibv, "comp_vector", attr->comp_vector, ibv->num_comp_vectors - 1) ||
	    soft_require(ibv,
			 !(attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) ||
				 (attr->parent_domain && attr->parent_domain->context == ibv &&
				  to_pd(attr->parent_domain)->parent.pd),
			 "parent_domain must be a parent domain of this context"))
		return EINVAL;
	if ((flags & ~KNOWN_FLAGS) ||
	    (attr->wc_flags & ~(uint64_t)(IBV_WC_STANDARD_FLAGS | TIMESTAMPS | DETAILS)))
		return verbs_exp_refuse(ibv, EOPNOTSUPP,
					"flags or wc_flags has bits that the device lacks");
	return 0;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *ibv, struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct soft_context *context = to_transport(ibv);
	SOFT_LOCKED(context);
	struct soft_verbs_cq *cq;
	uint32_t slots;

	if (check_cq(ibv, attr, flags))
		return NULL;
	cq = soft_object_create(ibv, SOFT_CQ, sizeof(*cq), release_cq);
	if (!cq)
		return NULL;
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		cq->parent_domain = attr->parent_domain;
		to_pd(cq->parent_domain)->object.users++;
	}
	slots = slots_for(attr->cqe);
	if (soft_buffer_alloc(ibv, &cq->buffer, cq->parent_domain, slots * sizeof(struct soft_cqe)))
		return soft_object_destroy(ibv, &cq->object);

	soft_cq_init(&cq->cq, context, cq->buffer.memory, slots);
	cq->cq.timestamps = attr->wc_flags & TIMESTAMPS;
	cq->detailed = attr->wc_flags & DETAILS;
	cq->cq.ignores_overrun = flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
	cq->cq.channel = attr->channel ? &to_channel(attr->channel)->channel : NULL;
	cq->cq.source.event.element.cq = &cq->ibv;
	cq->ibv.cqe = (int)slots - 1;
	cq->ibv.handle = ++to_verbs_context(ibv)->next_handle;
	soft_cq_set_ex_ops(&cq->ex);
	return &cq->ex;
}

static struct ibv_cq *exp_create_cq(struct ibv_context *ibv, int cqe,
				    struct ibv_comp_channel *channel, int comp_vector,
				    struct ibv_exp_cq_init_attr *attr)
{
	uint32_t flags = attr->comp_mask & IBV_EXP_CQ_INIT_ATTR_FLAGS ? attr->flags : 0;
	struct ibv_cq_init_attr_ex stable = { .cqe = cqe,
					      .channel = channel,
					      .comp_vector = comp_vector };
	struct ibv_cq_ex *cq;

	if (soft_require(ibv, !(flags & IBV_EXP_CQ_AS_NOTIFY),
			 "IBV_EXP_CQ_AS_NOTIFY needs POWER hardware"))
		return NULL;
	if (flags & (IBV_EXP_CQ_TIMESTAMP | IBV_EXP_CQ_TIMESTAMP_TO_SYS_TIME))
		stable.wc_flags = TIMESTAMPS;
	cq = create_cq_ex(ibv, &stable);
	if (!cq)
		return NULL;
	to_cq_ex(cq)->wallclock = flags & IBV_EXP_CQ_TIMESTAMP_TO_SYS_TIME;
	if (attr->comp_mask & IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT)
		return soft_peeks_attach(&to_cq_ex(cq)->ibv, attr->peer_direct_attrs);
	return &to_cq_ex(cq)->ibv;
}

static int resize_cq(struct ibv_cq *ibv, int cqe)
{
	struct soft_verbs_cq *cq = to_cq(ibv);
	SOFT_LOCKED(cq->cq.context);
	uint32_t slots, held = soft_min(soft_cq_count(&cq->cq), cq->cq.mask + 1);
	struct soft_buffer buffer;

	if (soft_require(ibv->context, !cq->cq.observer, "a peer-direct CQ cannot be resized") ||
	    soft_require(ibv->context, cqe > 0 && (uint32_t)cqe >= held,
			 "cqe must be positive, and cover the %u entries that the CQ holds",
			 held) ||
	    soft_check_limit(ibv->context, "cqe", cqe, to_verbs_context(ibv->context)->limits.cqe))
		return EINVAL;
	slots = slots_for(cqe);
	if (soft_buffer_alloc(ibv->context, &buffer, cq->parent_domain,
			      slots * sizeof(struct soft_cqe)))
		return ENOMEM;
	soft_cq_move(&cq->cq, buffer.memory, slots);
	soft_buffer_free(&cq->buffer);
	cq->buffer = buffer;
	ibv->cqe = (int)slots - 1;
	return 0;
}

static int modify_cq(struct ibv_cq *ibv, struct ibv_modify_cq_attr *attr)
{
	SOFT_LOCKED(to_cq(ibv)->cq.context);

	if (soft_require(ibv->context, attr->attr_mask < IBV_CQ_ATTR_RESERVED,
			 "attr_mask has unknown bits"))
		return EINVAL;
	if (attr->attr_mask & IBV_CQ_ATTR_MODERATE)
		to_cq(ibv)->cq.moderation = attr->moderate;
	return 0;
}

static int exp_modify_cq(struct ibv_cq *ibv, struct ibv_exp_cq_attr *attr, int mask)
{
	struct soft_cq *cq = &to_cq(ibv)->cq;
	SOFT_LOCKED(cq->context);

	if (mask & IBV_EXP_CQ_MODERATION)
		cq->moderation = (struct ibv_moderate_cq){ attr->moderation.cq_count,
							   attr->moderation.cq_period };
	if (mask & IBV_EXP_CQ_CAP_FLAGS)
		cq->ignores_overrun = attr->cq_cap_flags & IBV_EXP_CQ_IGNORE_OVERRUN;
	return 0;
}

static int req_notify_cq(struct ibv_cq *ibv, int solicited_only)
{
	SOFT_LOCKED(to_cq(ibv)->cq.context);

	soft_cq_arm(&to_cq(ibv)->cq, solicited_only);
	return 0;
}

static int retire_cq(struct soft_verbs_cq *cq)
{
	SOFT_LOCKED(cq->cq.context);
	int error = soft_object_check_unused(cq->ibv.context, &cq->object, "CQ");

	if (!error)
		silence(&cq->cq);
	return error;
}

static int destroy_cq(struct ibv_cq *ibv)
{
	struct soft_verbs_cq *cq = to_cq(ibv);
	int error = retire_cq(cq);

	if (error)
		return error;
	soft_events_await(cq->cq.context, &ibv->mutex, &ibv->cond, &ibv->comp_events_completed,
			  cq->cq.events.delivered);
	soft_events_await(cq->cq.context, &ibv->mutex, &ibv->cond, &ibv->async_events_completed,
			  cq->cq.source.delivered);
	return soft_object_destroy_unused(ibv->context, &cq->object, "CQ");
}

void soft_set_cq_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .create_cq_ex = create_cq_ex, .resize_cq = resize_cq,
		     .modify_cq = modify_cq, .req_notify_cq = req_notify_cq,
		     .destroy_cq = destroy_cq);
	SOFT_SET_EXP_OPS(context, .drv_exp_create_cq = exp_create_cq,
			 .drv_exp_modify_cq = exp_modify_cq);
}
