/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Finding shortcuts to a peer's memory, and copying over them. */
#include "transport/bypass.h"

#include <unistd.h>

#include "transport/policy.h"

/* How much one step copies, with the lock held. */
#define MAPPED_STEP (256 * 1024)
#define KERNEL_PIECES 512
/* A copy this long is worth waiting a round trip for, and so is the rest of a run this long. */
#define WORTH_WAITING 8192
#define RUN_WORTH_WAITING 4

__thread uint32_t soft_bypassing_thread;

static bool may_bypass(struct soft_peer *peer)
{
	struct soft_link *link = &peer->link;

	if (!soft_bypassing_thread && soft_guard_is_available())
		soft_bypassing_thread = gettid();
	if (!peer->may_bypass && link->segment && load_acquire(&link->outbound->policed)) {
		atomic_store(&link->outbound->bypassing, true);
		peer->may_bypass = true;
	}
	return peer->may_bypass && soft_bypassing_thread;
}

static bool endpoint_admits(const struct soft_qp *qp, const struct soft_endpoint_view *view)
{
	if (view->transport != qp->endpoint.view.transport || view->lid != qp->envelope.dlid)
		return false;
	if (view->transport == SOFT_DC)
		return view->access_key == qp->envelope.access_key;
	return view->peer_qpn == qp->endpoint.number && view->peer_lid == qp->envelope.slid &&
	       view->mtu == qp->endpoint.view.mtu;
}

static uint8_t *map_key(struct soft_peer *peer, uint32_t rkey, const struct soft_key_view *view)
{
	if (!peer->context->use_direct)
		return NULL;
	if (peer->same_process && view->extent.backing != SOFT_BACKING_PAGED)
		return soft_pointer(view->extent.host);
	return soft_mappings_get(&peer->mappings, &peer->link, rkey, view);
}

static void find_shortcut(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_peer *peer = qp->sq.peer;
	struct soft_segment *segment = peer->link.segment;
	struct soft_shared_endpoint *endpoint =
		&segment->endpoints[soft_number_index(qp->envelope.target)];
	struct soft_shared_key *key = &segment->keys[soft_key_index(wqe->rkey)];
	uint64_t epoch = atomic_load(&segment->epoch);
	uint32_t access = load_acquire(&endpoint->access);
	struct soft_endpoint_view responder;
	struct soft_key_view view;

	qp->shortcut.access = 0;
	if (!access || load_acquire(&key->key) != wqe->rkey)
		return;
	responder = endpoint->view;
	view = key->view;
	atomic_thread_fence(memory_order_acquire);
	if (load_relaxed(&segment->epoch) != epoch || !endpoint_admits(qp, &responder) ||
	    view.pd != responder.pd ||
	    (view.bound_qpn && view.bound_qpn != soft_number(qp->peer_node, qp->envelope.target)))
		return;
	if (view.extent.backing != SOFT_BACKING_ARENA || load_relaxed(&segment->owner_atomics))
		access &= ~IBV_ACCESS_REMOTE_ATOMIC;
	qp->shortcut = (struct soft_shortcut){
		.epoch = epoch,
		.iova = view.iova,
		.length = view.length,
		.mapped = map_key(peer, wqe->rkey, &view),
		.host = view.extent.host,
		.psn = responder.transport == SOFT_DC ? NULL : &endpoint->psn,
		.rkey = wqe->rkey,
		.access = view.access & (access | IBV_ACCESS_RELAXED_ORDERING),
	};
	qp->shortcut.mappings_version = peer->mappings.version;
}

static bool has_shortcut(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t length)
{
	const struct soft_shortcut *shortcut = &qp->shortcut;
	const struct soft_peer *peer = qp->sq.peer;

	if (!shortcut->access || shortcut->rkey != wqe->rkey ||
	    shortcut->epoch != load_relaxed(&peer->link.segment->epoch) ||
	    shortcut->mappings_version != peer->mappings.version)
		find_shortcut(qp, wqe);
	return soft_shortcut_fits(qp, wqe, length);
}

/* The part of our own buffers at sq->offset, if it is plain memory. */
struct span {
	uint8_t *start;
	uint32_t length;
	bool relaxed;
};

static struct span local_span(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	const struct ibv_sge *sge = wqe->sges;
	uint32_t offset = qp->sq.offset;
	const struct soft_key *key;
	struct span span;

	if (wqe->flags & SOFT_INLINED)
		return (struct span){ (uint8_t *)soft_wqe_data(wqe) + offset, wqe->length - offset,
				      false };
	for (; offset >= sge->length; sge++)
		offset -= sge->length;
	span.length = sge->length - offset;
	span.start = soft_sge_pointer(&qp->endpoint.context->keys, sge, qp->endpoint.view.pd,
				      offset, span.length, wqe->opcode == SOFT_READ, &key);
	span.relaxed = span.start && (key->view.access & IBV_ACCESS_RELAXED_ORDERING);
	return span;
}

/* Returns how much the kernel copied. Anything that it stops at, the ring then finds again. */
static size_t copy_by_kernel(struct soft_qp *qp, const struct soft_wqe *wqe, struct span *local,
			     const struct soft_guard *guard)
{
	struct soft_peer *peer = qp->sq.peer;
	struct iovec *remote = &peer->link.outbound->remote;
	uint64_t host = qp->shortcut.host + (wqe->addr - qp->shortcut.iova) + qp->sq.offset;
	bool reads = wqe->opcode == SOFT_READ;
	bool relaxed =
		(qp->shortcut.access & IBV_ACCESS_RELAXED_ORDERING) && (!reads || local->relaxed);
	struct iovec pieces[KERNEL_PIECES];
	size_t length = 0, count;
	ssize_t copied;

	count = soft_copy_cut(pieces, KERNEL_PIECES, local->start,
			      reads && relaxed ? (uintptr_t)local->start : host, local->length,
			      relaxed, &length);
	local->length = length;
	remote->iov_base = soft_pointer(host);
	__atomic_store_n(&remote->iov_len, length, __ATOMIC_SEQ_CST);
	if (atomic_load(guard->epoch) != guard->expected)
		return 0;
	copied = (reads ? process_vm_readv : process_vm_writev)(peer->link.pid, pieces, count,
								remote, 1, 0);
	if (copied < 0 && errno != EFAULT && errno != ENOMEM)
		peer->policy.kernel_refused = true;
	return copied < 0 ? 0 : copied;
}

static size_t copy_mapped(struct soft_qp *qp, const struct soft_wqe *wqe, const struct span *local,
			  const struct soft_guard *guard)
{
	uint8_t *remote = qp->shortcut.mapped + (wqe->addr - qp->shortcut.iova) + qp->sq.offset;

	if (wqe->opcode == SOFT_READ)
		return soft_copy_guarded(local->start, remote, local->length, guard);
	return soft_copy_guarded(remote, local->start, local->length, guard);
}

/* Copies one step's worth. The immediate of a write is left for the ring, as it needs a receive. */
static enum soft_step copy(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	bool immediate = wqe->opcode == SOFT_WRITE_IMM;
	struct span local = local_span(qp, wqe);
	struct soft_sq *sq = &qp->sq;
	struct soft_guard guard;
	size_t copied;

	if (!local.start)
		return SOFT_STEP_BY_RING;
	if (local.length > MAPPED_STEP)
		local.length = MAPPED_STEP - (wqe->addr + sq->offset) % SOFT_CACHE_LINE;
	guard = soft_bypass_begin(qp);
	copied = qp->shortcut.mapped ? copy_mapped(qp, wqe, &local, &guard)
				     : copy_by_kernel(qp, wqe, &local, &guard);
	sq->offset += copied;
	soft_bypass_end(qp,
			sq->offset == wqe->length
				? soft_packets(wqe->length, qp->endpoint.view.mtu) - immediate
				: 0,
			&guard);
	if (!qp->shortcut.mapped)
		soft_policy_kernel_used(&sq->peer->policy, sq->peer->policy.period_start);
	if (sq->offset == wqe->length && !immediate)
		soft_sq_finish(qp, wqe);
	else if (copied < local.length)
		return SOFT_STEP_BY_RING;
	return SOFT_STEP_MOVED;
}

static bool is_best_way(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_peer *peer = qp->sq.peer;

	if (wqe->opcode == SOFT_WRITE_IMM)
		return qp->shortcut.mapped && wqe->length >= WORTH_WAITING;
	if (qp->shortcut.mapped)
		return wqe->width < SOFT_MAX_ATOMIC || !soft_is(wqe->opcode, SOFT_ATOMICS);
	/* The kernel does not promise to store a word at once. */
	if (soft_is(wqe->opcode, SOFT_ATOMICS | SOFT_OP(ATOMIC_WRITE)))
		return false;
	return peer->context->use_process_vm && !peer->policy.kernel_refused &&
	       !soft_policy_prefers_ring(peer);
}

enum soft_step soft_bypass_any(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	bool atomic = soft_is(wqe->opcode, SOFT_ATOMICS);
	struct soft_sq *sq = &qp->sq;

	if (sq->offset == wqe->length || wqe->length > qp->endpoint.context->max_message ||
	    (wqe->flags & SOFT_CALCULATED) || qp->endpoint.view.transport == SOFT_XRC ||
	    (wqe->opcode == SOFT_ATOMIC_WRITE && wqe->addr % sizeof(uint64_t)) ||
	    !may_bypass(sq->peer) || !has_shortcut(qp, wqe, atomic ? wqe->width : wqe->length) ||
	    !is_best_way(qp, wqe))
		return SOFT_STEP_BY_RING;
	if (sq->in_flight) {
		struct soft_producer *ring = &sq->peer->requests;

		if (wqe->length >= WORTH_WAITING || sq->one_sided_run >= RUN_WORTH_WAITING ||
		    soft_ring_consumed(ring) == ring->head)
			return SOFT_STEP_AFTER_REST;
		return SOFT_STEP_BY_RING;
	}
	if (!soft_shortcut_is_open(qp))
		return SOFT_STEP_BY_RING;
	if (!atomic)
		return copy(qp, wqe);
	if (!soft_bypass_atomic(qp, wqe, soft_is(wqe->opcode, SOFT_MASKED_ATOMICS)))
		return SOFT_STEP_BY_RING;
	soft_sq_finish(qp, wqe);
	return SOFT_STEP_MOVED;
}
