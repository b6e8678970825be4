/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receive work queues, and the indirection tables that spread frames over them. */
#include "transport/progress.h"
#include "verbs/ethernet/objects.h"
#include "verbs/ops.h"
#include "verbs/post.h"

#define KNOWN_FLAGS                                                                                \
	(IBV_WQ_FLAGS_CVLAN_STRIPPING | IBV_WQ_FLAGS_SCATTER_FCS | IBV_WQ_FLAGS_DELAY_DROP)
#define SHIFT_BYTES 2

static struct soft_wq *wq_of(struct soft_sink *sink)
{
	return container_of(sink, struct soft_wq, sink);
}

static int post_recv(struct ibv_wq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct soft_wq *wq = to_wq(ibv);
	SOFT_LOCKED(wq->endpoint.context);
	int error = soft_post_receive_list(ibv->context, &wq->rq, wr, bad_wr);

	soft_post_receives_end(wq->endpoint.context, &wq->rq);
	/* A frame waits for a buffer only behind a long stream, which this makes it seem to be. */
	if (wq->sink.flags & IBV_WQ_FLAGS_DELAY_DROP)
		wq->rq.taken_at_last_loss = wq->rq.taken - INT32_MAX;
	if (wq->sink.failed)
		soft_sink_flush(&wq->sink);
	return error;
}

static void release_wq(struct soft_verbs_context *context, void *object)
{
	struct soft_wq *wq = object;

	soft_endpoint_remove(&wq->endpoint);
	soft_buffer_free(&wq->buffer);
	context->transport.station->work_queues[wq->ibv.wq_num - 1] = NULL;
	to_pd(wq->ibv.pd)->object.users--;
	to_cq(wq->ibv.cq)->object.users--;
}

static int check_wq(struct ibv_context *ibv, const struct ibv_wq_init_attr *attr, uint32_t flags)
{
	const struct soft_limits *limits = &to_verbs_context(ibv)->limits;

	if (soft_require(ibv, attr->comp_mask < IBV_WQ_INIT_ATTR_RESERVED,
			 "comp_mask has unknown bits") ||
	    soft_require(ibv, attr->wq_type == IBV_WQT_RQ, "wq_type is unknown") ||
	    soft_require(ibv,
			 attr->pd && attr->pd->context == ibv && attr->cq &&
				 attr->cq->context == ibv,
			 "a WQ needs a pd and a cq of this context") ||
	    soft_require(ibv, attr->max_wr, "max_wr cannot be 0") ||
	    soft_check_limit(ibv, "max_wr", attr->max_wr, limits->wr) ||
	    soft_check_limit(ibv, "max_sge", attr->max_sge, limits->sge))
		return EINVAL;
	if (flags & ~KNOWN_FLAGS)
		return verbs_exp_refuse(ibv, EOPNOTSUPP, "the device lacks create_flags %#x",
					flags & ~KNOWN_FLAGS);
	return 0;
}

/* No context is node 0, so no QP has these numbers. The limit ensures that there is one. */
static uint32_t take_number(struct soft_station *station, struct soft_sink *sink)
{
	uint32_t index;

	do
		index = station->next_work_queue++ % SOFT_MAX_WQ;
	while (station->work_queues[index]);
	station->work_queues[index] = sink;
	return index + 1;
}

static struct ibv_wq *create_wq(struct ibv_context *ibv, struct ibv_wq_init_attr *attr)
{
	uint32_t flags = attr->comp_mask & IBV_WQ_INIT_ATTR_FLAGS ? attr->create_flags : 0;
	SOFT_LOCKED(to_transport(ibv));
	struct soft_station *station = check_wq(ibv, attr, flags) ? NULL : soft_station_get(ibv);
	struct soft_wq *wq =
		station ? soft_object_create(ibv, SOFT_WQ, sizeof(*wq), release_wq) : NULL;

	if (!wq)
		return NULL;
	wq->ibv = (struct ibv_wq){ .pd = attr->pd,
				   .cq = attr->cq,
				   .wq_num = take_number(station, &wq->sink),
				   .handle = ++to_verbs_context(ibv)->next_handle,
				   .post_recv = post_recv };
	to_pd(attr->pd)->object.users++;
	to_cq(attr->cq)->object.users++;
	soft_endpoint_init(to_transport(ibv), &wq->endpoint, SOFT_RAW);
	wq->endpoint.number = wq->ibv.wq_num;
	wq->endpoint.rq = &wq->rq;
	wq->endpoint.cq = &to_cq(attr->cq)->cq;
	wq->endpoint.detail_exp = soft_frame_detail_exp;
	wq->sink = (struct soft_sink){ .endpoint = &wq->endpoint, .flags = flags };
	if (soft_rq_alloc(&wq->rq, &wq->buffer, attr->pd, attr->max_wr, soft_max(attr->max_sge, 1)))
		return soft_object_destroy(ibv, &wq->object);
	attr->max_sge = wq->rq.max_sge;
	return &wq->ibv;
}

static enum ibv_wq_state state_of(const struct soft_wq *wq)
{
	if (wq->sink.failed)
		return IBV_WQS_ERR;
	return wq->endpoint.accepting ? IBV_WQS_RDY : IBV_WQS_RESET;
}

static void change_state(struct soft_wq *wq, enum ibv_wq_state state)
{
	struct soft_endpoint *endpoint = &wq->endpoint;

	if (state == IBV_WQS_ERR) {
		soft_sink_flush(&wq->sink);
		return;
	}
	soft_cq_purge(endpoint->cq, endpoint);
	wq->rq.posted = wq->rq.enabled = wq->rq.taken = wq->rq.freed = 0;
	wq->sink.next_stride = 0;
	wq->sink.failed = false;
	endpoint->doomed = false;
	endpoint->accepting = state == IBV_WQS_RDY;
}

static int modify_wq(struct ibv_wq *ibv, struct ibv_wq_attr *attr)
{
	uint32_t flags_mask = attr->attr_mask & IBV_WQ_ATTR_FLAGS ? attr->flags_mask : 0;
	struct ibv_context *context = ibv->context;
	struct soft_wq *wq = to_wq(ibv);
	SOFT_LOCKED(wq->endpoint.context);
	enum ibv_wq_state from, to;

	soft_progress_settle(wq->endpoint.context);
	from = state_of(wq);
	to = attr->attr_mask & IBV_WQ_ATTR_STATE ? attr->wq_state : from;
	if (soft_require(context, attr->attr_mask < IBV_WQ_ATTR_RESERVED,
			 "attr_mask has unknown bits") ||
	    soft_require(context,
			 !(attr->attr_mask & IBV_WQ_ATTR_CURR_STATE) || attr->curr_wq_state == from,
			 "curr_wq_state is not the WQ's state") ||
	    soft_require(context, to < IBV_WQS_UNKNOWN, "wq_state is unknown") ||
	    soft_require(context, from != IBV_WQS_ERR || to != IBV_WQS_RDY,
			 "a WQ in ERR becomes ready only by way of RESET") ||
	    soft_require(context, !(flags_mask & ~IBV_WQ_FLAGS_CVLAN_STRIPPING),
			 "of a WQ's flags, only CVLAN_STRIPPING can change"))
		return EINVAL;
	if (flags_mask)
		wq->sink.flags = (wq->sink.flags & ~flags_mask) | (attr->flags & flags_mask);
	if (to != from)
		change_state(wq, to);
	return 0;
}

static int destroy_wq(struct ibv_wq *wq)
{
	return soft_object_destroy_unused(wq->context, &to_wq(wq)->object, "WQ");
}

static uint64_t detail_strides(const struct soft_cqe *cqe, struct ibv_exp_wc *wc, uint32_t size)
{
	const struct soft_sink *sink = &container_of(cqe->endpoint, struct soft_wq, endpoint)->sink;

	if (cqe->wc.status != IBV_WC_SUCCESS)
		return 0;
	wc->exp_opcode = cqe->wc.byte_len ? IBV_EXP_WC_RECV : IBV_EXP_WC_RECV_NOP;
	wc->mp_wr.strides_offset = cqe->details.frame.offset >> sink->log_stride_size;
	wc->mp_wr.byte_len = cqe->wc.byte_len;
	return soft_frame_detail_exp(cqe, wc, size) |
	       (cqe->details.frame.flags & IBV_EXP_CQ_RX_MULTI_PACKET_LAST_V1
			? IBV_EXP_WC_MP_WR_CONSUMED
			: 0);
}

static int check_strides(struct ibv_context *ibv, const struct ibv_exp_wq_mp_rq *shape)
{
	uint8_t count = shape->single_wqe_log_num_of_strides;
	uint8_t size = shape->single_stride_log_num_of_bytes;

	if (soft_require(ibv, shape->use_shift <= IBV_EXP_MP_RQ_2BYTES_SHIFT,
			 "use_shift is unknown") ||
	    soft_require(ibv, count >= SOFT_MIN_LOG_STRIDES && count <= SOFT_MAX_LOG_STRIDES,
			 "single_wqe_log_num_of_strides must be from %d to %d",
			 SOFT_MIN_LOG_STRIDES, SOFT_MAX_LOG_STRIDES) ||
	    soft_require(ibv, size >= SOFT_MIN_LOG_STRIDE_SIZE && size <= SOFT_MAX_LOG_STRIDE_SIZE,
			 "single_stride_log_num_of_bytes must be from %d to %d",
			 SOFT_MIN_LOG_STRIDE_SIZE, SOFT_MAX_LOG_STRIDE_SIZE))
		return EINVAL;
	return 0;
}

static void set_strides(struct soft_context *context, uint32_t number,
			const struct ibv_exp_wq_mp_rq *shape)
{
	SOFT_LOCKED(context);
	struct soft_sink *sink = context->station->work_queues[number - 1];

	sink->strides = 1U << shape->single_wqe_log_num_of_strides;
	sink->log_stride_size = shape->single_stride_log_num_of_bytes;
	sink->shift = shape->use_shift ? SHIFT_BYTES : 0;
	sink->endpoint->detail_exp = detail_strides;
}

/* The library's fallback does all but the strides. Any sender may insert VLAN tags unasked. */
static struct ibv_exp_wq *exp_create_wq(struct ibv_context *ibv, struct ibv_exp_wq_init_attr *attr)
{
	bool has_strides = attr->comp_mask & IBV_EXP_CREATE_WQ_MP_RQ;
	struct ibv_exp_wq_init_attr plain = { 0 };
	struct ibv_exp_wq *wq;

	if (has_strides && check_strides(ibv, &attr->mp_rq))
		return NULL;
	/* An old program's struct may end after any member. */
	memcpy(&plain, attr, offsetof(struct ibv_exp_wq_init_attr, comp_mask));
	plain.comp_mask =
		attr->comp_mask & (IBV_EXP_CREATE_WQ_VLAN_OFFLOADS | IBV_EXP_CREATE_WQ_FLAGS);
	if (plain.comp_mask & IBV_EXP_CREATE_WQ_VLAN_OFFLOADS)
		plain.vlan_offloads = attr->vlan_offloads & ~IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION;
	if (plain.comp_mask & IBV_EXP_CREATE_WQ_FLAGS)
		plain.flags = attr->flags;
	wq = verbs_exp_fallback_ops()->drv_exp_create_wq(ibv, &plain);
	if (!wq)
		return NULL;
	if (has_strides)
		set_strides(to_transport(ibv), wq->wq_num, &attr->mp_rq);
	attr->max_recv_wr = plain.max_recv_wr;
	attr->max_recv_sge = plain.max_recv_sge;
	return wq;
}

static int exp_modify_wq(struct ibv_exp_wq *wq, struct ibv_exp_wq_attr *attr)
{
	struct ibv_exp_wq_attr plain = { attr->attr_mask, attr->wq_state, attr->curr_wq_state, 0 };

	if (attr->attr_mask & IBV_EXP_WQ_ATTR_VLAN_OFFLOADS)
		plain.vlan_offloads = attr->vlan_offloads & ~IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION;
	return verbs_exp_fallback_ops()->drv_exp_modify_wq(wq, &plain);
}

static void release_table(struct soft_verbs_context *context, void *object)
{
	struct soft_table *table = object;

	(void)context;
	for (uint32_t i = 0; i < table->size; i++)
		wq_of(table->entries[i])->object.users--;
}

static struct ibv_rwq_ind_table *create_table(struct ibv_context *ibv,
					      struct ibv_rwq_ind_table_init_attr *attr)
{
	SOFT_LOCKED(to_transport(ibv));
	struct soft_table *table;
	uint32_t size;

	if (soft_require(ibv, !attr->comp_mask, "comp_mask must be 0") ||
	    soft_require(ibv, attr->ind_tbl, "ind_tbl is NULL") ||
	    soft_check_limit(ibv, "log_ind_tbl_size", attr->log_ind_tbl_size, SOFT_LOG_MAX_TABLE))
		return NULL;
	size = 1U << attr->log_ind_tbl_size;
	table = soft_object_create(
		ibv, SOFT_TABLE, sizeof(*table) + size * sizeof(struct soft_sink *), release_table);
	if (!table)
		return NULL;
	for (; table->size < size; table->size++) {
		struct ibv_wq *wq = attr->ind_tbl[table->size];

		if (soft_require(ibv, wq && wq->context == ibv,
				 "entry %u of ind_tbl is no WQ of this context", table->size))
			return soft_object_destroy(ibv, &table->object);
		table->entries[table->size] = &to_wq(wq)->sink;
		to_wq(wq)->object.users++;
	}
	table->ibv.ind_tbl_handle = (int)++to_verbs_context(ibv)->next_handle;
	table->ibv.ind_tbl_num = table->ibv.ind_tbl_handle;
	return &table->ibv;
}

static int destroy_table(struct ibv_rwq_ind_table *table)
{
	return soft_object_destroy_unused(table->context, &to_table(table)->object,
					  "indirection table");
}

void soft_set_wq_ops(struct ibv_context *context)
{
	if (!soft_has_ethernet(context))
		return;
	SOFT_SET_OPS(context, .create_wq = create_wq, .modify_wq = modify_wq,
		     .destroy_wq = destroy_wq, .create_rwq_ind_table = create_table,
		     .destroy_rwq_ind_table = destroy_table);
	SOFT_SET_EXP_OPS(context, .drv_exp_create_wq = exp_create_wq,
			 .drv_exp_modify_wq = exp_modify_wq);
}
