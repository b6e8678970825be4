/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Send queues that a peer starts: commit, rollback, and watching the doorbell. */
#include <stdlib.h>

#include "transport/timer.h"
#include "verbs/objects.h"
#include "verbs/ops.h"
#include "verbs/peer_direct/direct.h"
#include "verbs/peer_direct/range.h"

#define COMMIT_OPS 3
#define NEEDED_CAPS                                                                                \
	(IBV_EXP_PEER_OP_FENCE_CAP | IBV_EXP_PEER_OP_STORE_DWORD_CAP |                             \
	 IBV_EXP_PEER_OP_STORE_QWORD_CAP)
/*
 * A store wakes nobody, so we look for it while a commit is outstanding. The pause between looks is
 * a small share of the time waited so far, up to a limit.
 */
#define PAUSE_SHARE 16
/* Long enough for the engine to yield in between, as the peer may be a thread on its CPU. */
#define SHORTEST_PAUSE (5 * SOFT_USEC)
#define LONGEST_PAUSE SOFT_MSEC

struct soft_trigger {
	struct soft_qp *qp;
	/* The peer stores a count of requests in each; in the doorbell, below the era. */
	struct soft_range record, doorbell;
	uint32_t era;	    /* counts resets, so that a commit from before one starts nothing */
	uint32_t committed; /* sq.enabled is at most this, and sq.posted at least */
	uint64_t waiting_since;
	struct soft_timer timer;
};

/* Returns whether the peer has started more requests. Both of its stores must have come. */
static bool read_doorbell(struct soft_trigger *trigger)
{
	struct soft_sq *sq = &trigger->qp->sq;
	/* Pairs with the fence in the peer's list, and so also shows what it wrote to buffers. */
	uint64_t doorbell = load_acquire((_Atomic uint64_t *)trigger->doorbell.memory);
	uint32_t recorded = load_acquire((_Atomic uint32_t *)trigger->record.memory);
	uint32_t count = soft_before(recorded, doorbell) ? recorded : (uint32_t)doorbell;

	if (doorbell >> 32 != trigger->era ||
	    count - sq->enabled - 1 >= trigger->committed - sq->enabled)
		return false;
	sq->enabled = count;
	return true;
}

static void look(struct soft_trigger *trigger)
{
	struct soft_qp *qp = trigger->qp;
	uint64_t now = soft_now();

	if (read_doorbell(trigger)) {
		trigger->waiting_since = now;
		soft_sq_run(qp);
	}
	if (qp->sq.enabled != trigger->committed && qp->attr.qp_state != IBV_QPS_ERR)
		soft_timer_start(
			qp->endpoint.context, &trigger->timer,
			soft_min(SHORTEST_PAUSE + (now - trigger->waiting_since) / PAUSE_SHARE,
				 LONGEST_PAUSE));
}

static void look_on_time(struct soft_timer *timer)
{
	look(container_of(timer, struct soft_trigger, timer));
}

void soft_trigger_reset(struct soft_trigger *trigger)
{
	if (!trigger)
		return;
	soft_timer_stop(&trigger->timer);
	trigger->era++;
	trigger->committed = 0;
	store_relaxed((_Atomic uint32_t *)trigger->record.memory, 0);
}

void soft_trigger_destroy(struct soft_trigger *trigger)
{
	if (!trigger)
		return;
	soft_timer_stop(&trigger->timer);
	soft_range_close(&trigger->doorbell);
	soft_range_close(&trigger->record);
	free(trigger);
}

static int create_trigger(struct ibv_context *ibv, struct soft_verbs_qp *qp,
			  const struct ibv_exp_peer_direct_attr *peer)
{
	struct soft_trigger *trigger;

	if (soft_range_check_peer(ibv, peer, NEEDED_CAPS,
				  "one of FENCE, STORE_DWORD and STORE_QWORD") ||
	    soft_require(ibv, qp->qp.sq.wqes && !qp->qp.sq.managed,
			 "a peer-direct QP needs a send queue that is not managed"))
		return EINVAL;
	trigger = calloc(1, sizeof(*trigger));
	if (!trigger)
		return verbs_exp_refuse(ibv, ENOMEM, "no memory for the QP's doorbell");
	trigger->qp = &qp->qp;
	soft_timer_init(&trigger->timer, look_on_time);
	qp->trigger = trigger;
	qp->qp.sq.managed = true;
	return soft_range_open(ibv, &trigger->record, peer, sizeof(uint32_t),
			       IBV_EXP_PEER_DIRECTION_FROM_PEER | IBV_EXP_PEER_DIRECTION_TO_HCA)
		       ?: soft_range_open(ibv, &trigger->doorbell, peer, sizeof(uint64_t),
					  SOFT_DOORBELL_PAGE);
}

struct ibv_qp *soft_trigger_attach(struct ibv_qp *ibv, const struct ibv_exp_peer_direct_attr *peer)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	struct soft_context *context = qp->qp.endpoint.context;
	SOFT_LOCKED(context);

	if (create_trigger(context->ibv, qp, peer))
		return soft_object_destroy(context->ibv, &qp->object);
	return ibv;
}

static void write_commit(const struct soft_trigger *trigger, struct peer_op_wr *op)
{
	op = soft_op_on_word(op, IBV_EXP_PEER_OP_STORE_DWORD, &trigger->record,
			     trigger->record.memory, trigger->committed);
	op->type = IBV_EXP_PEER_OP_FENCE;
	op->wr.fence.fence_flags =
		IBV_EXP_PEER_FENCE_OP_WRITE | IBV_EXP_PEER_FENCE_FROM_HCA |
		(trigger->record.buffer ? IBV_EXP_PEER_FENCE_MEM_PEER : IBV_EXP_PEER_FENCE_MEM_SYS);
	soft_op_on_word(op->next, IBV_EXP_PEER_OP_STORE_QWORD, &trigger->doorbell,
			trigger->doorbell.memory,
			(uint64_t)trigger->era << 32 | trigger->committed);
}

static int check_has_peer(struct ibv_qp *ibv)
{
	return soft_require(ibv->context, to_qp(ibv)->trigger,
			    "the QP was created without peer_direct_attrs");
}

/* A rollback_id holds the counts of requests at the commit's start and at its end. */
static int peer_commit_qp(struct ibv_qp *ibv, struct ibv_exp_peer_commit *commit)
{
	struct soft_trigger *trigger = to_qp(ibv)->trigger;
	struct soft_sq *sq = &to_qp(ibv)->qp.sq;
	SOFT_LOCKED(to_transport(ibv->context));
	int error = check_has_peer(ibv)
			    ?: soft_ops_check_room(ibv->context, commit->storage, commit->entries,
						   COMMIT_OPS);

	if (error)
		return -error;
	commit->rollback_id = (uint64_t)trigger->committed << 32 | sq->posted;
	commit->entries = sq->posted == trigger->committed ? 0 : COMMIT_OPS;
	if (!commit->entries)
		return 0;
	trigger->committed = sq->posted;
	write_commit(trigger, commit->storage);
	trigger->waiting_since = soft_now();
	soft_timer_start(to_transport(ibv->context), &trigger->timer, 0);
	return 0;
}

/* The first request that the device has neither been told of nor flushed. */
static uint32_t first_untouched(const struct soft_sq *sq)
{
	return soft_before(sq->enabled, sq->next) ? sq->next : sq->enabled;
}

static int check_rollback(struct ibv_qp *ibv, const struct ibv_exp_rollback_ctx *rollback)
{
	const struct soft_sq *sq = &to_qp(ibv)->qp.sq;
	uint32_t start = rollback->rollback_id >> 32, end = rollback->rollback_id;
	const char *fault = NULL;

	if (soft_before(start, first_untouched(sq)))
		fault = "has been executed or flushed";
	else if (end - start > INT32_MAX || soft_before(to_qp(ibv)->trigger->committed, end) ||
		 soft_before(sq->posted, start))
		fault = "is not outstanding";
	else if (end != sq->posted && !(rollback->flags & IBV_EXP_ROLLBACK_ABORT_LATE))
		fault = "has later requests behind it, and flags lacks ABORT_LATE";
	return fault ? verbs_exp_refuse(ibv->context, ERANGE, "the commit of rollback_id %s", fault)
		     : 0;
}

static int rollback_qp(struct ibv_qp *ibv, struct ibv_exp_rollback_ctx *rollback)
{
	struct soft_trigger *trigger = to_qp(ibv)->trigger;
	struct soft_sq *sq = &to_qp(ibv)->qp.sq;
	SOFT_LOCKED(to_transport(ibv->context));
	uint32_t start = rollback->rollback_id >> 32;

	if (check_has_peer(ibv) ||
	    soft_require(ibv->context, rollback->flags < 2 * IBV_EXP_ROLLBACK_ABORT_LATE,
			 "flags has unknown bits"))
		return -EINVAL;
	look(trigger);
	if (rollback->flags & IBV_EXP_ROLLBACK_ABORT_UNCOMMITED)
		start = first_untouched(sq);
	else if (check_rollback(ibv, rollback))
		return -ERANGE;
	soft_sq_discard(sq, start);
	sq->posted = start;
	if (soft_before(start, trigger->committed))
		trigger->committed = start;
	return 0;
}

void soft_set_trigger_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_peer_commit_qp = peer_commit_qp,
			 .drv_exp_rollback_qp = rollback_qp);
}
