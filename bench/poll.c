/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creates completion queues, and drains them through each interface. */
#include "endpoint.h"

#include <errno.h>

static unsigned counted(int result)
{
	if (result < 0)
		team_fail("polling a CQ returned %d", result);
	return result;
}

static unsigned poll_stable(struct queue *queue)
{
	struct ibv_wc wcs[POLL_BATCH];
	unsigned count = counted(ibv_poll_cq(queue->cq, POLL_BATCH, wcs));

	for (unsigned i = 0; i < count; i++)
		require_success(wcs[i].status);
	return count;
}

static unsigned poll_exp(struct queue *queue)
{
	struct ibv_exp_wc wcs[POLL_BATCH];
	unsigned count = counted(ibv_exp_poll_cq(queue->cq, POLL_BATCH, wcs, sizeof(*wcs)));

	for (unsigned i = 0; i < count; i++)
		require_success(wcs[i].status);
	return count;
}

static unsigned poll_ex(struct queue *queue)
{
	struct ibv_poll_cq_attr attr = { 0 };
	int result = ibv_start_poll(queue->cq_ex, &attr);
	unsigned count = 0;

	if (result == ENOENT)
		return 0;
	must_succeed(result, "ibv_start_poll");
	do
		require_success(queue->cq_ex->status);
	while (++count < POLL_BATCH && !ibv_next_poll(queue->cq_ex));
	ibv_end_poll(queue->cq_ex);
	return count;
}

static unsigned poll_family(struct queue *queue)
{
	int count = queue->family->poll_cnt(queue->cq, POLL_BATCH);

	/* The entry that the family cannot report stays queued, and says what went wrong. */
	return count < 0 ? poll_stable(queue) : (unsigned)count;
}

static unsigned poll_or_sleep(struct queue *queue)
{
	unsigned count = poll_stable(queue);
	struct ibv_cq *cq;
	void *unused;

	if (count)
		return count;
	TRY(ibv_req_notify_cq(queue->cq, 0));
	count = poll_stable(queue);
	if (count)
		return count;
	TRY(ibv_get_cq_event(queue->cq->channel, &cq, &unused));
	ibv_ack_cq_events(cq, 1);
	return 0;
}

void *query_family(struct ibv_context *context, enum ibv_exp_intf_family family, void *object)
{
	struct ibv_exp_query_intf_params params = { .intf_scope = IBV_EXP_INTF_GLOBAL,
						    .intf = family,
						    .obj = object };
	enum ibv_exp_query_intf_status status;

	return CREATE(ibv_exp_query_intf(context, &params, &status));
}

void queue_create(struct endpoint *end, struct queue *queue, uint64_t depth,
		  struct ibv_exp_res_domain *domain)
{
	static unsigned (*const polls[])(struct queue *) = { poll_stable, poll_ex, poll_exp,
							     poll_family, poll_or_sleep };
	struct ibv_context *context = end->host.context;
	struct ibv_comp_channel *channel = NULL;

	end->poll = polls[end->work.poll];
	if (end->work.poll == POLL_EVENT)
		channel = CREATE(ibv_create_comp_channel(context));
	if (end->work.poll == POLL_EX) {
		struct ibv_cq_init_attr_ex attr = { .cqe = depth };

		queue->cq_ex = CREATE(ibv_create_cq_ex(context, &attr));
		queue->cq = ibv_cq_ex_to_cq(queue->cq_ex);
	} else if (domain) {
		struct ibv_exp_cq_init_attr attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_RES_DOMAIN,
						     .res_domain = domain };

		queue->cq = CREATE(ibv_exp_create_cq(context, (int)depth, NULL, channel, 0, &attr));
	} else {
		queue->cq = CREATE(ibv_create_cq(context, (int)depth, NULL, channel, 0));
	}
	if (end->work.poll == POLL_FAMILY)
		queue->family = query_family(context, IBV_EXP_INTF_CQ, queue->cq);
}
