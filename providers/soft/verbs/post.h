/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Building a send request. Every posting interface goes through these steps, which are inline so
 * that each becomes straight code. They return 0 or refuse with an errno value.
 */
#ifndef SOFT_VERBS_POST_H
#define SOFT_VERBS_POST_H

#include "memory/copy.h"
#include "transport/engine.h"
#include "transport/requester.h"
#include "verbs/objects.h"

SOFT_COLD int soft_post_refuse(const struct soft_verbs_qp *qp, enum soft_opcode opcode);
SOFT_COLD bool soft_post_make_room(struct soft_verbs_qp *qp);
SOFT_COLD int soft_post_refuse_full(const struct soft_verbs_qp *qp);
SOFT_COLD int soft_post_refuse_excess(struct ibv_context *ibv, const char *what, uint64_t amount,
				      uint32_t limit);
SOFT_COLD void soft_post_await_batch(struct soft_verbs_qp *qp, struct soft_scope *scope);

/* Holds the lock to the end of the block, once no other thread is building an ibv_wr_* batch. */
#define SOFT_POSTING(verbs_qp)                                                                     \
	SOFT_LOCKED((verbs_qp)->qp.endpoint.context);                                              \
	if (unlikely((verbs_qp)->batch.open))                                                      \
	soft_post_await_batch(verbs_qp, &scope)

/* One past the last request that there is room for. */
SOFT_INLINE uint32_t soft_post_limit(const struct soft_verbs_qp *qp)
{
	return (unlikely(qp->rules.ignores_overflow) ? qp->qp.sq.done : qp->qp.sq.freed) +
	       qp->rules.depth;
}

SOFT_INLINE void soft_wqe_start(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				uint64_t wr_id, enum soft_opcode opcode, unsigned int flags)
{
	/* Only data that is sent can be inline. */
	if (!soft_is(opcode, SOFT_SENDS | SOFT_WRITES))
		flags &= ~SOFT_INLINED;
	wqe->wr_id = wr_id;
	wqe->opcode = opcode;
	wqe->flags = (flags & SOFT_POSTED_FLAGS) | qp->rules.flags;
	wqe->width = sizeof(uint64_t);
	wqe->length = 0;
}

/* Starts the next request. It counts as posted only once the caller increments sq.posted. */
SOFT_INLINE int soft_post_start(struct soft_verbs_qp *qp, uint64_t wr_id, enum soft_opcode opcode,
				unsigned int flags, struct soft_wqe **wqe)
{
	struct soft_sq *sq = &qp->qp.sq;

	if (unlikely(!soft_is(opcode, qp->rules.opcodes) || qp->qp.attr.qp_state < IBV_QPS_RTS))
		return soft_post_refuse(qp, opcode) ?: EINVAL;
	if (unlikely(sq->posted == soft_post_limit(qp)) && !soft_post_make_room(qp))
		return soft_post_refuse_full(qp) ?: ENOMEM;
	*wqe = soft_sq_wqe(sq, sq->posted);
	soft_wqe_start(qp, *wqe, wr_id, opcode, flags);
	return 0;
}

SOFT_INLINE int soft_wqe_append(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				const void *data, size_t length)
{
	if (unlikely(length > qp->rules.max_inline - wqe->length))
		return soft_post_refuse_excess(qp->ibv.context, "bytes of inline data",
					       (uint64_t)wqe->length + length,
					       qp->rules.max_inline);
	if (likely(length))
		soft_copy_plain((uint8_t *)soft_wqe_data(wqe) + wqe->length, data, length);
	wqe->length += length;
	return 0;
}

/* Copies the SGEs that are not empty. The total saturates, far above the longest message. */
SOFT_INLINE uint32_t soft_copy_sges(struct ibv_sge *to, const struct ibv_sge *from, uint32_t count)
{
	uint64_t length = 0;

	if (likely(count == 1)) {
		*to = *from;
		return from->length;
	}
	for (uint32_t i = 0; i < count; i++) {
		if (from[i].length)
			*to++ = from[i];
		length += from[i].length;
	}
	return soft_min(length, UINT32_MAX);
}

SOFT_INLINE int soft_wqe_set_buffers(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				     const struct ibv_sge *sges, uint32_t count)
{
	int error = 0;

	if (unlikely(count > qp->rules.max_sge))
		return soft_post_refuse_excess(qp->ibv.context, "SGEs", count, qp->rules.max_sge);
	if (!(wqe->flags & SOFT_INLINED))
		wqe->length = soft_copy_sges(wqe->sges, sges, count);
	else if (likely(count == 1))
		error = soft_wqe_append(qp, wqe, soft_pointer(sges->addr), sges->length);
	else
		for (uint32_t i = 0; i < count && !error; i++)
			error = soft_wqe_append(qp, wqe, soft_pointer(sges[i].addr),
						sges[i].length);
	return error;
}

SOFT_INLINE void soft_wqe_set_target(struct soft_wqe *wqe, uint64_t addr, uint32_t rkey)
{
	wqe->addr = addr;
	wqe->rkey = rkey;
}

SOFT_INLINE void soft_wqe_set_atomic(struct soft_wqe *wqe, uint64_t addr, uint32_t rkey,
				     uint64_t compare_add, uint64_t swap)
{
	soft_wqe_set_target(wqe, addr, rkey);
	wqe->operands[0] = compare_add;
	wqe->operands[1] = swap;
}

/* Returns false unless @ah is an address handle of the QP's context. */
SOFT_INLINE bool soft_wqe_aim(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
			      const struct ibv_ah *ah, uint32_t number, uint64_t access_key)
{
	if (unlikely(!ah || ah->context != qp->ibv.context))
		return false;
	soft_wqe_destination(&qp->qp.sq, wqe)->aim =
		soft_aim_along(&to_ah(ah)->route, number, access_key);
	return true;
}

/* The route is copied, so the address handle may be destroyed as soon as the post returns. */
SOFT_INLINE int soft_wqe_set_destination(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
					 const struct ibv_ah *ah, uint32_t number,
					 uint64_t access_key)
{
	if (soft_require(qp->ibv.context, soft_wqe_aim(qp, wqe, ah, number, access_key),
			 "the request needs an address handle of this context"))
		return EINVAL;
	if (!qp->qp.reliable)
		soft_wqe_destination(&qp->qp.sq, wqe)->route = to_ah(ah)->route;
	return 0;
}

/* Fills the whole aim, since aims are compared whole. */
SOFT_INLINE void soft_wqe_set_srq(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				  uint32_t number)
{
	soft_wqe_destination(&qp->qp.sq, wqe)->aim = (struct soft_aim){ .number = number };
}

int soft_wqe_set_bind(const struct soft_verbs_qp *qp, struct soft_wqe *wqe, const struct ibv_mw *mw,
		      uint32_t rkey, const struct ibv_mw_bind_info *info);

/* These fill in what the stable and the exp request have under the same names. */
#define SOFT_WQE_SET_TARGET(wqe, opcode, request)                                                  \
	(soft_is(opcode, SOFT_ATOMICS)                                                             \
		 ? soft_wqe_set_atomic(                                                            \
			   wqe, (request)->wr.atomic.remote_addr, (request)->wr.atomic.rkey,       \
			   (request)->wr.atomic.compare_add, (request)->wr.atomic.swap)            \
		 : soft_wqe_set_target(wqe, (request)->wr.rdma.remote_addr,                        \
				       (request)->wr.rdma.rkey))

#define SOFT_WQE_SET_COMMON(qp, wqe, request)                                                      \
	({                                                                                         \
		int refusal = 0;                                                                   \
                                                                                                   \
		SOFT_WQE_SET_TARGET(wqe, (wqe)->opcode, request);                                  \
		if ((qp)->qp.addressed && (qp)->ibv.qp_type == IBV_QPT_UD)                         \
			refusal = soft_wqe_set_destination(qp, wqe, (request)->wr.ud.ah,           \
							   (request)->wr.ud.remote_qpn,            \
							   (request)->wr.ud.remote_qkey);          \
		else if ((qp)->qp.addressed)                                                       \
			soft_wqe_set_srq(qp, wqe, (request)->qp_type.xrc.remote_srqn);             \
		refusal ?: soft_wqe_set_buffers(qp, wqe, (request)->sg_list, (request)->num_sge);  \
	})

#define SOFT_PLAIN_OPCODES (SOFT_REMOTE & ~(SOFT_MASKED_ATOMICS | SOFT_OP(ATOMIC_WRITE)))

/* What a list of plain requests needs to know of its QP, read once. */
struct soft_cursor {
	struct soft_wqe *wqe;
	uint32_t room; /* before the queue is full or wraps */
	uint32_t opcodes;
	uint32_t max_inline, flags;
};

/* @addressed says whether the caller fills in destinations. */
SOFT_INLINE struct soft_cursor soft_post_cursor(const struct soft_verbs_qp *qp, bool addressed)
{
	const struct soft_sq *sq = &qp->qp.sq;
	uint32_t room =
		soft_min(soft_post_limit(qp) - sq->posted, soft_until_wrap(sq->mask, sq->posted));

	if (unlikely(!room || qp->qp.attr.qp_state < IBV_QPS_RTS || qp->qp.addressed != addressed))
		return (struct soft_cursor){ 0 };
	return (struct soft_cursor){ soft_sq_wqe(sq, sq->posted), room,
				     qp->rules.opcodes & SOFT_PLAIN_OPCODES, qp->rules.max_inline,
				     qp->rules.flags };
}

/*
 * Builds a request of a classic opcode with one SGE, all but its target, immediate and destination.
 * Returns false for any other, and for one that must be refused.
 */
SOFT_INLINE bool soft_post_plain(const struct soft_cursor *cursor, uint64_t wr_id,
				 unsigned int opcode, unsigned int flags, const struct ibv_sge *sge,
				 int count)
{
	struct soft_wqe *wqe = cursor->wqe;
	uint32_t length;

	if (unlikely(opcode > SOFT_SEND_INV) || unlikely(!soft_is(opcode, cursor->opcodes)) ||
	    unlikely(count != 1))
		return false;
	length = sge->length;
	wqe->wr_id = wr_id;
	wqe->opcode = opcode;
	wqe->flags = (flags & SOFT_POSTED_FLAGS) | cursor->flags;
	wqe->width = sizeof(uint64_t);
	wqe->length = length;
	if (!(flags & SOFT_INLINED))
		wqe->sges[0] = *sge;
	else if (unlikely(length - 1 >= cursor->max_inline || soft_is(opcode, SOFT_ANSWERED)))
		return false;
	else
		soft_copy_plain(soft_wqe_data(wqe), soft_pointer(sge->addr), length);
	return true;
}

/*
 * The body of ibv_post_send and ibv_exp_post_send. @build_plain(qp, &cursor, wr) says whether it
 * could build a request with soft_post_plain(), and @build(qp, wr) takes any request.
 * @opcode is the name of that member.
 */
#define SOFT_POST_LIST(qp, list, bad_wr, opcode, addressed, build_plain, build)                    \
	({                                                                                         \
		int error = 0;                                                                     \
		SOFT_POSTING(qp);                                                                  \
                                                                                                   \
		if ((list) && (unsigned int)(list)->opcode == SOFT_WRITE)                          \
			soft_qp_expect_write(&(qp)->qp, (list)->wr.rdma.remote_addr,               \
					     (list)->wr.rdma.rkey);                                \
		for (;;) {                                                                         \
			struct soft_cursor cursor = soft_post_cursor(qp, addressed);               \
			uint32_t count = 0;                                                        \
                                                                                                   \
			for (; (list) && count != cursor.room &&                                   \
			       likely(build_plain(qp, &cursor, list));                             \
			     count++) {                                                            \
				cursor.wqe = soft_sq_after(&(qp)->qp.sq, cursor.wqe);              \
				(list) = (list)->next;                                             \
			}                                                                          \
			(qp)->qp.sq.posted += count;                                               \
			if (likely(!(list)) || (error = build(qp, list)))                          \
				break;                                                             \
			(qp)->qp.sq.posted++;                                                      \
			(list) = (list)->next;                                                     \
		}                                                                                  \
		soft_sq_run(&(qp)->qp);                                                            \
		if (unlikely(error)) {                                                             \
			*(bad_wr) = list;                                                          \
			errno = error;                                                             \
		}                                                                                  \
		error;                                                                             \
	})

int soft_wqe_set_fill(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
		      const struct ibv_exp_send_wr *wr);

/* Posts one receive. */
SOFT_INLINE int soft_post_receive(struct ibv_context *ibv, struct soft_rq *rq, uint64_t wr_id,
				  const struct ibv_sge *sges, uint32_t count)
{
	struct soft_rwqe *rwqe = soft_rq_wqe(rq, rq->posted);

	if (unlikely(count > rq->max_sge))
		return verbs_exp_refuse(ibv, EINVAL,
					"the receive has %u SGEs, and the queue allows %u", count,
					rq->max_sge);
	if (unlikely(rq->posted - rq->freed >= rq->depth) &&
	    !(rq->ignores_overflow && rq->posted - rq->taken < rq->depth))
		return verbs_exp_refuse(
			ibv, ENOMEM,
			"the receive queue is full: %u requests are pending or unpolled",
			rq->depth);
	rwqe->wr_id = wr_id;
	rwqe->num_sge = count;
	rwqe->length = soft_copy_sges(rwqe->sges, sges, count);
	rq->posted++;
	return 0;
}

SOFT_INLINE int soft_post_receive_list(struct ibv_context *ibv, struct soft_rq *rq,
				       struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		int error = soft_post_receive(ibv, rq, wr->wr_id, wr->sg_list, wr->num_sge);

		if (unlikely(error)) {
			*bad_wr = wr;
			return error;
		}
	}
	return 0;
}

SOFT_INLINE int soft_post_receives_begin(const struct soft_verbs_qp *qp)
{
	return soft_require(qp->ibv.context,
			    qp->qp.rq.wqes && (qp->qp.attr.qp_state != IBV_QPS_RESET ||
					       qp->qp.rq.accepts_in_reset),
			    "the QP is in RESET, or has no receive queue of its own");
}

/* Makes the receives that were posted usable. */
SOFT_INLINE void soft_post_receives_end(struct soft_context *context, struct soft_rq *rq)
{
	if (likely(!rq->managed))
		rq->enabled = rq->posted;
	if (unlikely(rq->starved_since)) {
		rq->starved_since = 0;
		soft_engine_alert(context);
	}
}

SOFT_INLINE void soft_post_qp_receives_end(struct soft_verbs_qp *qp)
{
	soft_post_receives_end(qp->qp.endpoint.context, &qp->qp.rq);
	if (unlikely(qp->qp.attr.qp_state == IBV_QPS_ERR))
		soft_rq_flush(&qp->qp);
}

#endif
