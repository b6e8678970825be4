/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * One-sided requests that bypass the ring: on memory that we have mapped, or by process_vm_*.
 *
 * They pass every check that the responder would make, against what its segment says. A request
 * that fails one goes to the ring, from where it has got to, so errors arise in one place only.
 */
#ifndef SOFT_TRANSPORT_BYPASS_H
#define SOFT_TRANSPORT_BYPASS_H

#include "memory/atomic.h"
#include "memory/transfer.h"
#include "transport/peer.h"
#include "transport/requester.h"

/* The calling thread's id; 0 until it first bypasses, or if it cannot. */
extern __thread uint32_t soft_bypassing_thread __attribute__((tls_model("initial-exec")));

static inline void soft_bypass_forget_thread(void)
{
	soft_bypassing_thread = 0;
}

enum soft_step soft_bypass_any(struct soft_qp *qp, const struct soft_wqe *wqe);

/* Whether the shortcut is for this request. Its epoch is checked by the guard. */
SOFT_INLINE bool soft_shortcut_fits(const struct soft_qp *qp, const struct soft_wqe *wqe,
				    uint32_t length)
{
	const struct soft_shortcut *shortcut = &qp->shortcut;

	return shortcut->rkey == wqe->rkey && (shortcut->access & soft_right_for(wqe->opcode)) &&
	       soft_within(wqe->addr, length, shortcut->iova, shortcut->length) &&
	       shortcut->mappings_version == qp->sq.peer->mappings.version;
}

/* Whether the responder would take the request now. Nothing is in flight. */
SOFT_INLINE bool soft_shortcut_is_open(const struct soft_qp *qp)
{
	return (!qp->shortcut.psn || load_relaxed(qp->shortcut.psn) == qp->sq.psn) &&
	       soft_link_is_alive(&qp->sq.peer->link);
}

SOFT_INLINE struct soft_guard soft_bypass_begin(struct soft_qp *qp)
{
	struct soft_link *link = &qp->sq.peer->link;

	store_relaxed(&link->outbound->mark, qp->shortcut.epoch << 32 | soft_bypassing_thread);
	/* soft_node_revoke() makes this a full fence when it matters. */
	atomic_signal_fence(memory_order_seq_cst);
	return (struct soft_guard){ &link->segment->epoch, qp->shortcut.epoch };
}

/* If the responder's PSN cannot be advanced any more, neither is ours, and they still agree. */
SOFT_INLINE void soft_bypass_end(struct soft_qp *qp, uint32_t packets,
				 const struct soft_guard *guard)
{
	uint32_t psn = (qp->sq.psn + packets) & SOFT_PSN_MASK;

	if (!qp->shortcut.psn || soft_copy_piece(qp->shortcut.psn, &psn, sizeof(psn), guard))
		qp->sq.psn = psn;
	store_release(&qp->sq.peer->link.outbound->mark, 0);
}

/* Our address for a request's whole buffer, if it is a single plain one. */
SOFT_INLINE void *soft_wqe_buffer(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t length,
				  bool write)
{
	const struct soft_key *key;

	if (wqe->flags & SOFT_INLINED)
		return soft_wqe_data(wqe);
	if (wqe->sges->length < length)
		return NULL;
	return soft_sge_pointer(&qp->endpoint.context->keys, wqe->sges, qp->endpoint.view.pd, 0,
				length, write, &key);
}

/* The shortcut fits and is open. Returns false, having done nothing, if the ring must do it. */
SOFT_INLINE bool soft_bypass_atomic(struct soft_qp *qp, const struct soft_wqe *wqe, bool masked)
{
	struct soft_atomic atomic = { soft_is(wqe->opcode, SOFT_ADDS), masked,
				      masked ? wqe->width : sizeof(uint64_t),
				      masked ? soft_wqe_operands(wqe) : wqe->operands };
	uint8_t *target = qp->shortcut.mapped + (wqe->addr - qp->shortcut.iova);
	uint64_t old[2];
	struct soft_guard guard;
	void *reply;
	bool done;

	if (wqe->length < atomic.width || atomic.width > sizeof(old) ||
	    ((uintptr_t)target | wqe->addr) & (atomic.width - 1))
		return false;
	reply = soft_wqe_buffer(qp, wqe, atomic.width, true);
	if (!reply)
		return false;
	guard = soft_bypass_begin(qp);
	done = soft_atomic_apply(&atomic, target, old, &guard);
	soft_bypass_end(qp, done, &guard);
	if (done)
		soft_copy_ascending(reply, old, atomic.width);
	return done;
}

/* A write or read of one buffer and one packet, on the same terms. It may stop part of the way. */
SOFT_INLINE bool soft_bypass_short(struct soft_qp *qp, const struct soft_wqe *wqe, bool reads)
{
	uint8_t *remote = qp->shortcut.mapped + (wqe->addr - qp->shortcut.iova);
	uint8_t *local = soft_wqe_buffer(qp, wqe, wqe->length, reads);
	struct soft_guard guard;
	size_t done;

	if (unlikely(!local))
		return false;
	guard = soft_bypass_begin(qp);
	done = soft_copy_guarded(reads ? local : remote, reads ? remote : local, wqe->length,
				 &guard);
	soft_bypass_end(qp, done == wqe->length, &guard);
	if (likely(done == wqe->length))
		return true;
	qp->sq.offset = done;
	return false;
}

/* The commonest cases are inline, and need no call. */
SOFT_INLINE enum soft_step soft_bypass(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	bool done = false;

	if (qp->shortcut.mapped && !(qp->sq.in_flight | qp->sq.offset) && wqe->length - 1 < 256 &&
	    !(wqe->flags & SOFT_CALCULATED) && soft_shortcut_fits(qp, wqe, wqe->length) &&
	    soft_shortcut_is_open(qp) && soft_bypassing_thread) {
		if (wqe->opcode == SOFT_WRITE)
			done = soft_bypass_short(qp, wqe, false);
		else if (wqe->opcode == SOFT_READ)
			done = soft_bypass_short(qp, wqe, true);
		else if (soft_is(wqe->opcode, SOFT_ATOMICS & ~SOFT_MASKED_ATOMICS))
			done = soft_bypass_atomic(qp, wqe, false);
	}
	if (!done)
		return soft_bypass_any(qp, wqe);
	soft_sq_finish(qp, wqe);
	return SOFT_STEP_MOVED;
}

#endif
