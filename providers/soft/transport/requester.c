/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Running send queues: order, destinations and fairness. */
#include "transport/requester.h"

#include "transport/bypass.h"
#include "transport/engine.h"
#include "transport/faults/faults.h"
#include "transport/local.h"
#include "transport/replies.h"
#include "transport/retry.h"
#include "transport/transmit.h"
#include "transport/xrc.h"

/* Steps that leave a request unfinished, before other queues and the caller get their turn. */
#define FAIR_SHARE 16
#define MULTICAST_QPN 0xffffff
/* A Q_Key with this bit asks for the QP's own. */
#define OWN_QKEY (1U << 31)

void soft_sq_schedule(struct soft_qp *qp)
{
	if (!soft_list_empty(&qp->sq.member))
		return;
	soft_list_append(&qp->endpoint.context->runnable, &qp->sq.member);
	soft_engine_alert(qp->endpoint.context);
}

enum soft_step soft_requester_fail(struct soft_qp *qp, enum ibv_wc_status status)
{
	if (qp->sq.done != qp->sq.next)
		return SOFT_STEP_AFTER_REST;
	soft_sq_fail(qp, status);
	return SOFT_STEP_STOPPED;
}

void soft_requester_address(struct soft_qp *qp, struct soft_aim aim)
{
	uint32_t node = aim.dlid == SOFT_LID_NOWHERE ? 0 : soft_number_node(aim.number);
	struct soft_envelope envelope = { qp->envelope.source, soft_number_index(aim.number),
					  qp->endpoint.view.lid, aim.dlid, aim.access_key };

	if (node != qp->peer_node || envelope.target != qp->envelope.target ||
	    envelope.dlid != qp->envelope.dlid || aim.access_key != qp->envelope.access_key)
		qp->shortcut.access = 0;
	qp->envelope = envelope;
	qp->peer_node = node;
	qp->service = qp->endpoint.view.transport | aim.sl << 4;
}

void soft_requester_disconnect(struct soft_qp *qp)
{
	struct soft_peer *peer = qp->sq.peer;

	if (peer && !--peer->users && !qp->addressed)
		soft_mappings_release(&peer->mappings);
	qp->sq.peer = NULL;
	qp->shortcut.access = 0;
}

int soft_requester_switch(struct soft_qp *qp)
{
	struct soft_peer *peer = soft_peer_get(qp->endpoint.context, qp->peer_node);
	int error = peer ? soft_peer_connect(peer) : errno;

	soft_requester_disconnect(qp);
	if (!peer || error)
		return error;
	qp->sq.peer = peer;
	peer->users++;
	return 0;
}

void soft_requester_connect(struct soft_qp *qp)
{
	if (!qp->addressed && !qp->sq.in_flight)
		soft_requester_switch(qp);
}

/* A datagram visits each node that has joined its group. sq->offset is the next one to look at. */
static void address_group(struct soft_qp *qp, const struct soft_destination *destination)
{
	struct soft_registry *registry = qp->endpoint.context->node.registry;
	struct soft_record *group = soft_record_find(registry, registry->groups, SOFT_MAX_GROUPS,
						     &destination->route.grh.dgid);

	qp->peer_node = 0;
	if (!group || destination->aim.number != MULTICAST_QPN)
		return;
	qp->envelope.target = group - registry->groups;
	qp->peer_node = soft_record_holder(registry, group, qp->sq.offset);
}

static void address_request(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	const struct soft_destination *destination = soft_wqe_destination(&qp->sq, wqe);
	struct soft_aim aim = destination->aim;

	qp->aim = aim;
	if (qp->endpoint.view.transport == SOFT_XRC) {
		soft_xrc_address(qp, aim.number);
		return;
	}
	if (qp->endpoint.view.transport == SOFT_UD && (aim.access_key & OWN_QKEY))
		aim.access_key = qp->attr.qkey;
	soft_requester_address(qp, aim);
	if (aim.dlid == SOFT_LID_MULTICAST && !qp->reliable)
		address_group(qp, destination);
}

/* Makes sq->peer the destination of the next request. SOFT_STEP_BY_RING means that it now is. */
static SOFT_NOINLINE enum soft_step reach_peer(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_context *context = qp->endpoint.context;
	struct soft_sq *sq = &qp->sq;
	int error = 0;

	if (!sq->peer || sq->peer->link.number != qp->peer_node) {
		if (sq->in_flight)
			return SOFT_STEP_AFTER_REST;
		error = soft_requester_switch(qp);
	}
	if (sq->peer && soft_link_is_alive(&sq->peer->link))
		return SOFT_STEP_BY_RING;
	if (sq->peer) {
		/* A newer context may have its number, once it has been buried. */
		soft_peer_watch(sq->peer);
		return SOFT_STEP_NO_ROOM;
	}
	if (error != EHOSTDOWN) {
		soft_context_explain(context, "cannot set up rings to the peer: %s",
				     strerror(error));
		return soft_requester_fail(qp, IBV_WC_GENERAL_ERR);
	}
	if (!qp->reliable)
		return soft_transmit_nowhere(qp, wqe);
	soft_context_explain(context, "%s",
			     qp->peer_node ? "no open context has the destination's queue number"
					   : "the address leads to no port of this fabric");
	soft_retry_unreachable(qp);
	return SOFT_STEP_STOPPED;
}

SOFT_INLINE enum soft_step execute(struct soft_qp *qp, struct soft_wqe *wqe, uint32_t end)
{
	struct soft_sq *sq = &qp->sq;
	enum soft_step step;

	if (unlikely(sq->gated) && (step = soft_faults_meet_request(qp)) != SOFT_STEP_BY_RING)
		return step;
	if (unlikely(!soft_is(wqe->opcode, SOFT_REMOTE)))
		return sq->done == sq->next ? soft_local_execute(qp, wqe) : SOFT_STEP_AFTER_REST;
	if (unlikely(wqe->flags & SOFT_FENCE) && sq->reading && sq->done != sq->next)
		return SOFT_STEP_AFTER_REST;
	if (qp->addressed)
		address_request(qp, wqe);
	if (unlikely(!sq->peer) ||
	    (qp->addressed && unlikely(sq->peer->link.number != qp->peer_node ||
				       !soft_link_is_alive(&sq->peer->link)))) {
		step = reach_peer(qp, wqe);
		if (step != SOFT_STEP_BY_RING)
			return step;
	}
	if (soft_is(wqe->opcode, SOFT_SENDS))
		return soft_transmit_send(qp, wqe, end);
	step = soft_bypass(qp, wqe, end);
	return step == SOFT_STEP_BY_RING ? soft_transmit_one_sided(qp, wqe) : step;
}

static uint32_t gated_end(const struct soft_qp *qp)
{
	const struct soft_sq *sq = &qp->sq;
	uint32_t end = sq->managed ? sq->enabled : sq->posted;

	if (qp->attr.qp_state == IBV_QPS_SQD && soft_before(sq->drain_end, end))
		end = sq->drain_end;
	/* Faults meet each request by itself. */
	if (qp->endpoint.context->faults && soft_before(sq->next, end))
		return sq->next + 1;
	return soft_before(end, sq->next) ? sq->next : end;
}

static void check_drained(struct soft_qp *qp)
{
	struct soft_sq *sq = &qp->sq;

	if (sq->done != sq->next) {
		soft_peer_want_news(sq->peer);
		return;
	}
	sq->draining = false;
	if (sq->reports_drained)
		soft_event_raise(qp->endpoint.context, &qp->endpoint.source, IBV_EVENT_SQ_DRAINED);
}

/* Returns whether the queue can go on at once. Otherwise something will schedule it. */
static SOFT_NOINLINE bool overcome(struct soft_qp *qp, enum soft_step step)
{
	struct soft_peer *peer = qp->sq.peer;

	if (step == SOFT_STEP_STOPPED)
		return false;
	soft_peer_want_news(peer);
	if (step == SOFT_STEP_AFTER_REST)
		return soft_replies_collect(peer, true) && qp->sq.running;
	soft_list_move(&peer->waiting, &qp->sq.member);
	return false;
}

static SOFT_NOINLINE void run_in_full(struct soft_qp *qp)
{
	struct soft_sq *sq = &qp->sq;
	unsigned int share = FAIR_SHARE;
	uint32_t end;

	if (unlikely(!sq->running)) {
		if (qp->attr.qp_state >= IBV_QPS_SQE)
			soft_sq_flush(qp);
		return;
	}
	while (sq->next != (end = unlikely(sq->gated) ? gated_end(qp) : sq->posted)) {
		enum soft_step step = execute(qp, soft_sq_wqe(sq, sq->next), end);

		if (unlikely(step != SOFT_STEP_MOVED)) {
			if (!overcome(qp, step))
				return;
		} else if (unlikely(sq->offset) && !--share) {
			soft_sq_schedule(qp);
			return;
		}
	}
	if (unlikely(sq->draining))
		check_drained(qp);
}

void soft_sq_run(struct soft_qp *qp)
{
	struct soft_sq *sq = &qp->sq;

	/* Usually all that is needed. */
	if (likely(sq->running && !sq->gated && sq->peer && qp->reliable &&
		   sq->next != sq->posted && sq->peer->link.number == qp->peer_node)) {
		const struct soft_wqe *wqe = soft_sq_wqe(sq, sq->next);

		if (soft_is(wqe->opcode, SOFT_REMOTE) && soft_wqe_is_addressed(qp, wqe) &&
		    (soft_is(wqe->opcode, SOFT_SENDS) ? soft_transmit_run(qp, wqe, sq->posted)
						      : soft_bypass_run(qp, wqe, sq->posted)) &&
		    likely(sq->next == sq->posted))
			return;
	}
	run_in_full(qp);
}

void soft_requesters_run(struct soft_context *context)
{
	struct soft_list turn;

	soft_list_init(&turn);
	soft_list_splice(&turn, &context->runnable);
	while (!soft_list_empty(&turn)) {
		struct soft_qp *qp = soft_list_first(&turn, struct soft_qp, sq.member);

		soft_list_remove(&qp->sq.member);
		soft_sq_run(qp);
	}
}

void soft_requesters_resume(struct soft_peer *peer)
{
	/* A queue that fills the ring again goes to the back, and the rest keep their places. */
	while (!soft_list_empty(&peer->waiting) &&
	       soft_ring_has_room(&peer->requests, SOFT_FRAGMENT)) {
		struct soft_qp *qp = soft_list_first(&peer->waiting, struct soft_qp, sq.member);

		soft_list_remove(&qp->sq.member);
		soft_sq_run(qp);
		if (peer->waiting.previous == &qp->sq.member)
			break;
	}
	if (!soft_list_empty(&peer->waiting))
		soft_peer_want_news(peer);
}
