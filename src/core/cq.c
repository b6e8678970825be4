/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library's share of creating a CQ, and each channel's count of its CQs. */
#include <inttypes.h>

#include "src/core/cq.h"
#include "src/core/objects.h"

/* Marks a CQ as counted, whichever layers it passed through on its way to the caller. */
struct channel_member {
	struct object_state state;
	struct ibv_comp_channel *channel;
};

static const char channel_owner;

static void leave_channel(struct object_state *state, bool closing)
{
	if (!closing)
		__atomic_fetch_sub(&((struct channel_member *)state)->channel->refcnt, 1,
				   __ATOMIC_RELEASE);
}

static bool join_channel(struct ibv_cq *cq)
{
	struct channel_member *member;

	if (object_state_find(cq->context, cq, &channel_owner))
		return true;
	member = object_state_create(sizeof(*member), &channel_owner, leave_channel);
	if (!member)
		return false;
	member->channel = cq->channel;
	__atomic_fetch_add(&cq->channel->refcnt, 1, __ATOMIC_RELAXED);
	object_state_attach(cq->context, &member->state, cq);
	return true;
}

struct ibv_comp_channel *channel_create(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = own_ops(context)->create_comp_channel(context);

	if (channel) {
		channel->context = context;
		channel->refcnt = 0;
	}
	return channel;
}

int channel_destroy(struct ibv_comp_channel *channel)
{
	/* Pairs with the release in leave_channel(). */
	int cqs = __atomic_load_n(&channel->refcnt, __ATOMIC_ACQUIRE);

	if (cqs)
		return verbs_exp_refuse(channel->context, EBUSY,
					"%d CQs still use the completion channel", cqs);
	return own_ops(channel->context)->destroy_comp_channel(channel);
}

int check_cq_arguments(struct ibv_context *context, int64_t cqe, struct ibv_comp_channel *channel,
		       int64_t comp_vector)
{
	if (cqe <= 0)
		return verbs_exp_refuse(context, EINVAL, "cqe is %" PRId64 ", and must be positive",
					cqe);
	if (comp_vector < 0)
		return verbs_exp_refuse(context, EINVAL, "comp_vector must not be negative");
	if (channel && channel->context != context)
		return verbs_exp_refuse(context, EINVAL, "the channel belongs to another context");
	return 0;
}

struct ibv_cq *fill_cq(struct ibv_cq *cq, struct ibv_context *context,
		       struct ibv_comp_channel *channel, void *cq_context)
{
	if (!cq)
		return NULL;
	cq->context = context;
	cq->channel = channel;
	cq->cq_context = cq_context;
	cq->async_events_completed = 0;
	INIT_EVENT_WAIT(cq, comp_events_completed);
	if (channel && !join_channel(cq)) {
		DESTROY_OBJECT(context, cq, own_ops(context)->destroy_cq(cq));
		errno = ENOMEM;
		return NULL;
	}
	return cq;
}
