/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* DC targets. */
#include "transport/progress.h"
#include "verbs/objects.h"
#include "verbs/ops.h"

struct soft_dct {
	struct soft_object object;
	struct ibv_exp_dct ibv;
	struct soft_endpoint endpoint;
	struct ibv_exp_dct_init_attr attr;
};

SOFT_DOWNCAST(dct, ibv_exp_dct, soft_dct, ibv)

static void count_use(const struct ibv_exp_dct_init_attr *attr, int change)
{
	to_pd(attr->pd)->object.users += change;
	to_cq(attr->cq)->object.users += change;
	to_srq(attr->srq)->object.users += change;
}

static void release_dct(struct soft_verbs_context *context, void *object)
{
	struct soft_dct *dct = object;

	(void)context;
	soft_endpoint_remove(&dct->endpoint);
	count_use(&dct->attr, -1);
}

static int check_dct(struct ibv_context *ibv, const struct ibv_exp_dct_init_attr *attr)
{
	if (soft_require(ibv,
			 attr->pd->context == ibv && attr->cq->context == ibv &&
				 attr->srq->context == ibv &&
				 to_srq(attr->srq)->type == IBV_SRQT_BASIC,
			 "a DCT needs a pd, a cq and a basic srq of this context") ||
	    soft_check_port(ibv, attr->port) ||
	    soft_require(ibv, !attr->create_flags, "the device does not place data out of order") ||
	    soft_require(ibv, attr->mtu >= IBV_MTU_256 && attr->mtu <= IBV_MTU_4096,
			 "mtu must be from IBV_MTU_256 to IBV_MTU_4096") ||
	    soft_check_limit(ibv, "min_rnr_timer", attr->min_rnr_timer, 31) ||
	    soft_check_limit(ibv, "pkey_index", attr->pkey_index, 0) ||
	    /* On InfiniBand it is only stored, and programs pass -1 for none. */
	    (to_transport(ibv)->addresses.identity.ethernet &&
	     soft_check_limit(ibv, "gid_index", attr->gid_index, SOFT_ETHERNET_GIDS - 1)))
		return EINVAL;
	return 0;
}

static struct ibv_exp_dct *create_dct(struct ibv_context *ibv, struct ibv_exp_dct_init_attr *attr)
{
	struct soft_context *context = to_transport(ibv);
	SOFT_LOCKED(context);
	struct soft_dct *dct;

	if (check_dct(ibv, attr))
		return NULL;
	dct = soft_object_create(ibv, SOFT_DCT, sizeof(*dct), release_dct);
	if (!dct)
		return NULL;
	attr->inline_size = 0;
	dct->attr = *attr;
	count_use(attr, 1);
	dct->endpoint = (struct soft_endpoint){
		.rq = &to_srq(attr->srq)->rq,
		.cq = &to_cq(attr->cq)->cq,
		.view = { .access_key = attr->dc_key,
			  .pd = attr->pd->handle,
			  .lid = soft_port_lid(&context->addresses.identity, attr->port) },
		.access = attr->access_flags & SOFT_ACCESS_REMOTE,
		.min_rnr_timer = attr->min_rnr_timer,
		.accepting = true,
		.established = true,
		.srq = attr->srq,
		.dct = &dct->ibv,
		.source.event.element.dct = &dct->ibv,
	};
	dct->endpoint.port = attr->port;
	soft_endpoint_init(context, &dct->endpoint, SOFT_DC);
	soft_endpoint_insert(&dct->endpoint);
	soft_endpoint_publish(&dct->endpoint);
	dct->ibv.dct_num = dct->endpoint.number;
	dct->ibv.handle = ++to_verbs_context(ibv)->next_handle;
	return &dct->ibv;
}

static int query_dct(struct ibv_exp_dct *ibv, struct ibv_exp_dct_attr *attr)
{
	struct soft_dct *dct = to_dct(ibv);
	SOFT_LOCKED(dct->endpoint.context);

	soft_progress_settle(dct->endpoint.context);
	*attr = (struct ibv_exp_dct_attr){
		.dc_key = dct->attr.dc_key,
		.port = dct->attr.port,
		.access_flags = dct->attr.access_flags,
		.min_rnr_timer = dct->attr.min_rnr_timer,
		.tclass = dct->attr.tclass,
		.flow_label = dct->attr.flow_label,
		.mtu = dct->attr.mtu,
		.pkey_index = dct->attr.pkey_index,
		.gid_index = dct->attr.gid_index,
		.hop_limit = dct->attr.hop_limit,
		.key_violations = dct->endpoint.key_violations,
		.state = dct->endpoint.removed ? IBV_EXP_DCT_STATE_DRAINED
					       : IBV_EXP_DCT_STATE_ACTIVE,
		.srq = dct->attr.srq,
		.cq = dct->attr.cq,
		.pd = dct->attr.pd,
	};
	return 0;
}

static int arm_dct(struct ibv_exp_dct *ibv, struct ibv_exp_arm_attr *attr)
{
	SOFT_LOCKED(to_dct(ibv)->endpoint.context);

	(void)attr;
	to_dct(ibv)->endpoint.reports_key_violation = true;
	return 0;
}

static int destroy_dct(struct ibv_exp_dct *ibv)
{
	struct soft_endpoint *endpoint = &to_dct(ibv)->endpoint;

	{
		SOFT_LOCKED(endpoint->context);

		soft_endpoint_remove(endpoint);
	}
	soft_events_await(endpoint->context, &ibv->mutex, &ibv->cond, &ibv->events_completed,
			  endpoint->source.delivered);
	return soft_object_destroy_unused(ibv->context, &to_dct(ibv)->object, "DCT");
}

/* Each record is one request with a wrong key. The oldest are lost, which the numbers show. */
static int poll_dc_info(struct ibv_context *ibv, struct ibv_exp_dc_info_ent *entries, int capacity,
			int port)
{
	struct soft_context *context = to_transport(ibv);
	struct soft_dc_trace *trace;
	SOFT_LOCKED(context);
	int count = 0;

	if (context->addresses.identity.ethernet)
		return -verbs_exp_refuse(ibv, ENOSYS, "only InfiniBand ports keep a DC trace");
	if (soft_check_port(ibv, port))
		return -EINVAL;
	trace = &context->dc_traces[port - 1];
	if (trace->written - trace->read > SOFT_DC_TRACE)
		trace->read = trace->written - SOFT_DC_TRACE;
	for (; count < capacity && trace->read != trace->written; trace->read++)
		entries[count++] = (struct ibv_exp_dc_info_ent){
			.lid = { trace->lids[trace->read % SOFT_DC_TRACE] },
			.seqnum = trace->read + 1,
		};
	return count;
}

void soft_set_dct_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_create_dct = create_dct, .drv_exp_query_dct = query_dct,
			 .drv_exp_arm_dct = arm_dct, .drv_exp_destroy_dct = destroy_dct,
			 .drv_exp_poll_dc_info = poll_dc_info);
}
