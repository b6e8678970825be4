/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a QP's states mean for its queues: completing, failing, flushing and resetting. */
#include "transport/qp.h"

#include <stdlib.h>

#include "transport/local.h"
#include "transport/requester.h"
#include "transport/retry.h"
#include "transport/tags/tags.h"
#include "transport/timer.h"

static const uint16_t completion_opcodes[SOFT_OPCODES] = {
	[SOFT_WRITE] = IBV_WC_RDMA_WRITE,
	[SOFT_WRITE_IMM] = IBV_WC_RDMA_WRITE,
	[SOFT_READ] = IBV_WC_RDMA_READ,
	[SOFT_COMPARE_SWAP] = IBV_WC_COMP_SWAP,
	[SOFT_FETCH_ADD] = IBV_WC_FETCH_ADD,
	[SOFT_LOCAL_INV] = IBV_WC_LOCAL_INV,
	[SOFT_BIND] = IBV_WC_BIND_MW,
	[SOFT_BIND_TYPE_1] = IBV_WC_BIND_MW,
	[SOFT_ATOMIC_WRITE] = IBV_WC_ATOMIC_WRITE,
	[SOFT_MASKED_COMPARE_SWAP] = IBV_EXP_WC_MASKED_COMP_SWAP,
	[SOFT_MASKED_FETCH_ADD] = IBV_EXP_WC_MASKED_FETCH_ADD,
	[SOFT_UMR_FILL] = IBV_EXP_WC_UMR,
	[SOFT_UMR_INVALIDATE] = IBV_EXP_WC_UMR,
	[SOFT_TSO] = IBV_WC_TSO,
	/* All others complete as sends. */
};

const char *soft_qp_state_name(enum ibv_qp_state state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < ARRAY_SIZE(names) ? names[state] : "an unknown state";
}

void soft_qp_init(struct soft_context *context, struct soft_qp *qp, enum soft_transport transport)
{
	soft_endpoint_init(context, &qp->endpoint, transport);
	soft_list_init(&qp->sq.member);
	soft_timer_init(&qp->sq.retry_timer, soft_retry_resume);
	qp->service = transport;
	qp->reliable = soft_is_reliable(transport);
	qp->addressed = transport != SOFT_RC && transport != SOFT_UC;
}

void soft_sq_report(struct soft_qp *qp, const struct soft_wqe *wqe, enum ibv_wc_status status)
{
	struct soft_sq *sq = &qp->sq;
	struct soft_cqe *cqe = soft_cq_reserve(sq->cq, &qp->endpoint);

	if (unlikely(!cqe))
		return;
	cqe->wc = (struct ibv_wc){
		.wr_id = wqe->wr_id,
		.status = status,
		.opcode = completion_opcodes[wqe->opcode],
		.byte_len = soft_is(wqe->opcode, SOFT_ATOMICS) ? wqe->width : wqe->length,
		.qp_num = qp->endpoint.number,
	};
	cqe->freed = &sq->freed;
	cqe->slots = sq->done - sq->reported;
	cqe->endpoint = &qp->endpoint;
	cqe->inlined = NULL;
	sq->reported = sq->done;
	soft_cq_commit(sq->cq, cqe, false);
}

/* The requests of a QP that matches tags are the device's own. */
static void fail_oldest(struct soft_qp *qp, enum ibv_wc_status status)
{
	const struct soft_wqe *wqe = soft_sq_wqe(&qp->sq, qp->sq.done++);

	if (qp->endpoint.tags)
		soft_rendezvous_end(qp, wqe, status);
	else
		soft_sq_report(qp, wqe, status);
}

void soft_sq_discard(struct soft_sq *sq, uint32_t first)
{
	for (uint32_t i = first; i != sq->posted; i++) {
		struct soft_wqe *wqe = soft_sq_wqe(sq, i);

		if (wqe->opcode == SOFT_UMR_FILL) {
			free(wqe->fill.layout);
			wqe->fill.layout = NULL;
		}
	}
}

static void stop_sending(struct soft_qp *qp)
{
	struct soft_sq *sq = &qp->sq;

	soft_retry_recall(qp);
	soft_timer_stop(&sq->retry_timer);
	soft_sq_discard(sq, sq->done);
	sq->draining = false;
	sq->offset = 0;
	sq->retries = 0;
	sq->rnr_retries = 0;
}

void soft_sq_flush(struct soft_qp *qp)
{
	struct soft_sq *sq = &qp->sq;

	stop_sending(qp);
	while (sq->done != sq->posted)
		fail_oldest(qp, IBV_WC_WR_FLUSH_ERR);
	sq->next = sq->posted;
}

void soft_rq_flush(struct soft_qp *qp)
{
	struct soft_endpoint *endpoint = &qp->endpoint;

	soft_list_for_each(delivery, &endpoint->deliveries, struct soft_delivery, member) {
		soft_endpoint_fail_receive(endpoint, soft_delivery_rwqe(delivery)->wr_id,
					   IBV_WC_WR_FLUSH_ERR);
		soft_delivery_close(delivery);
	}
	soft_endpoint_flush_receives(endpoint, &qp->rq);
}

static void enter_error(struct soft_qp *qp)
{
	qp->attr.qp_state = IBV_QPS_ERR;
	qp->endpoint.accepting = false;
	soft_endpoint_withdraw(&qp->endpoint);
	soft_sq_flush(qp);
	soft_rq_flush(qp);
	if (qp->endpoint.tags)
		soft_tags_flush(qp);
	if (qp->endpoint.srq)
		soft_event_raise(qp->endpoint.context, &qp->endpoint.source,
				 IBV_EVENT_QP_LAST_WQE_REACHED);
}

void soft_qp_fail(struct soft_qp *qp)
{
	soft_endpoint_keep_reason(&qp->endpoint);
	enter_error(qp);
}

void soft_sq_fail(struct soft_qp *qp, enum ibv_wc_status status)
{
	stop_sending(qp);
	fail_oldest(qp, status);
	if (qp->reliable) {
		soft_qp_fail(qp);
		return;
	}
	soft_endpoint_keep_reason(&qp->endpoint);
	qp->attr.qp_state = IBV_QPS_SQE;
	soft_sq_flush(qp);
}

void soft_qps_fail_doomed(struct soft_timer *timer)
{
	struct soft_context *context = container_of(timer, struct soft_context, doom_timer);

	for (uint32_t index = 0; index < context->index_end; index++) {
		struct soft_qp *qp = soft_endpoint_qp(context->endpoints[index]);

		if (!qp || !qp->endpoint.doomed || qp->attr.qp_state == IBV_QPS_ERR)
			continue;
		soft_event_raise(context, &qp->endpoint.source, IBV_EVENT_QP_FATAL);
		enter_error(qp);
	}
}

static void reset(struct soft_qp *qp)
{
	struct soft_endpoint *endpoint = &qp->endpoint;
	struct soft_sq *sq = &qp->sq;
	struct soft_rq *rq = &qp->rq;

	stop_sending(qp);
	soft_deliveries_abandon(endpoint);
	soft_cq_purge(sq->cq, endpoint);
	if (endpoint->cq && endpoint->cq != sq->cq)
		soft_cq_purge(endpoint->cq, endpoint);
	sq->posted = sq->next = sq->done = sq->reported = sq->freed = sq->enabled = 0;
	sq->gate.base = sq->gate.pending = 0;
	sq->fate = (struct soft_fate){ 0 };
	rq->posted = rq->enabled = rq->taken = rq->freed = 0;
	rq->gate.base = rq->gate.pending = 0;
	soft_requester_disconnect(qp);
	endpoint->doomed = false;
	free(endpoint->reason);
	endpoint->reason = NULL;
}

void soft_qp_remove(struct soft_qp *qp)
{
	struct soft_endpoint *endpoint = &qp->endpoint;

	if (endpoint->removed)
		return;
	if (qp->sq.gate.referenced || qp->rq.gate.referenced)
		soft_gates_forget(endpoint->context, qp);
	stop_sending(qp);
	soft_requester_disconnect(qp);
	if (qp->sq.cq && qp->sq.cq != endpoint->cq)
		soft_cq_purge(qp->sq.cq, endpoint);
	soft_endpoint_remove(endpoint);
}

static void describe_endpoint(struct soft_qp *qp)
{
	struct soft_endpoint *endpoint = &qp->endpoint;
	const struct ibv_qp_attr *attr = &qp->attr;
	enum ibv_qp_state state = attr->qp_state;
	uint32_t access = qp->addressed ? 0 : attr->qp_access_flags & SOFT_ACCESS_REMOTE;

	if (!qp->reliable || !attr->max_dest_rd_atomic)
		access &= IBV_ACCESS_REMOTE_WRITE;
	endpoint->accepting = endpoint->cq && state >= IBV_QPS_RTR && state != IBV_QPS_ERR;
	if (!endpoint->accepting || access != endpoint->access ||
	    endpoint->port != attr->port_num || endpoint->view.peer_lid != qp->route.dlid)
		soft_endpoint_withdraw(endpoint);
	endpoint->access = access;
	if (state != IBV_QPS_RTR || qp->addressed)
		endpoint->established = state >= IBV_QPS_RTR;
	endpoint->min_rnr_timer = attr->min_rnr_timer;
	endpoint->port = attr->port_num;
	endpoint->view.access_key = attr->qkey;
	endpoint->view.peer_qpn = attr->dest_qp_num;
	endpoint->view.lid = soft_port_lid(&endpoint->context->addresses.identity, attr->port_num);
	endpoint->view.peer_lid = qp->route.dlid;
	endpoint->view.mtu = attr->path_mtu;
}

void soft_qp_apply(struct soft_qp *qp, enum ibv_qp_state from, int mask)
{
	enum ibv_qp_state state = qp->attr.qp_state;
	struct soft_sq *sq = &qp->sq;

	soft_flows_forget(qp->endpoint.context);
	if (mask & IBV_QP_RQ_PSN)
		store_relaxed(qp->endpoint.psn, qp->attr.rq_psn);
	if (mask & IBV_QP_SQ_PSN)
		sq->psn = qp->attr.sq_psn;
	describe_endpoint(qp);
	soft_endpoint_publish(&qp->endpoint);
	if (mask & IBV_QP_AV)
		soft_requester_disconnect(qp);
	qp->envelope.source = soft_number_index(qp->endpoint.number);
	/* No request has this level, so the next one is addressed afresh. */
	qp->aim.sl = UINT16_MAX;
	if (!qp->addressed)
		soft_requester_address(qp, soft_aim_along(&qp->route, qp->attr.dest_qp_num, 0));

	soft_sq_set_gated(qp);
	if (state == IBV_QPS_RESET) {
		reset(qp);
	} else if (state == IBV_QPS_ERR && from != IBV_QPS_ERR) {
		soft_context_explain(qp->endpoint.context, "the QP was moved to the error state");
		free(qp->endpoint.reason);
		qp->endpoint.reason = strdup(qp->endpoint.context->reason);
		enter_error(qp);
	} else if (state == IBV_QPS_SQD && from == IBV_QPS_RTS) {
		sq->drain_end =
			sq->next + (sq->offset != 0 || !soft_list_empty(&sq->retry_timer.member));
		sq->draining = true;
		sq->reports_drained =
			(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && qp->attr.en_sqd_async_notify;
		soft_sq_run(qp);
	} else if (state == IBV_QPS_RTS && from != IBV_QPS_RTS) {
		sq->draining = false;
		sq->running = soft_list_empty(&sq->retry_timer.member);
		soft_requester_connect(qp);
		soft_sq_run(qp);
	}
}
