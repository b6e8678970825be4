/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Finding shortcuts to a peer's memory, and copying over them. */
#include "transport/bypass.h"

#include <unistd.h>

#include "memory/atomic.h"
#include "transport/policy.h"
#include "transport/transmit.h"

/* How much one step copies, with the lock held. */
#define MAPPED_STEP (256 * 1024)
#define KERNEL_PIECES 512
/* A copy this long is worth waiting a round trip for, and so is the rest of a run this long. */
#define WORTH_WAITING 8192
#define RUN_WORTH_WAITING 4

/* The calling thread's id; 0 until it first bypasses, or if it cannot. */
static __thread uint32_t this_thread __attribute__((tls_model("initial-exec")));

void soft_bypass_forget_thread(void)
{
	this_thread = 0;
}

SOFT_INLINE bool shortcut_spans(const struct soft_shortcut *shortcut, const struct soft_wqe *wqe)
{
	return shortcut->rkey == wqe->rkey &&
	       soft_within(wqe->addr, wqe->length, shortcut->iova, shortcut->length);
}

/* Whether the responder would take the request now. Nothing is in flight. */
SOFT_INLINE bool shortcut_is_open(const struct soft_qp *qp)
{
	return (!qp->shortcut.psn || load_relaxed(qp->shortcut.psn) == qp->sq.psn) &&
	       soft_link_is_alive(&qp->sq.peer->link);
}

SOFT_INLINE struct soft_guard begin_access(struct soft_qp *qp)
{
	struct soft_link *link = &qp->sq.peer->link;

	store_relaxed(&link->outbound->mark, qp->shortcut.epoch << 32 | this_thread);
	/* soft_node_revoke() makes this a full fence when it matters. */
	atomic_signal_fence(memory_order_seq_cst);
	return (struct soft_guard){ &link->segment->epoch, qp->shortcut.epoch };
}

/*
 * The guard covers stores only. Memory of our own process may be unmapped once it is revoked, so
 * even a load needs this look, after which the owner waits for our mark.
 */
SOFT_INLINE bool may_load(const struct soft_guard *guard)
{
	return load_relaxed(guard->epoch) == guard->expected;
}

/* If the responder's PSN cannot be advanced any more, neither is ours, and they still agree. */
SOFT_INLINE void end_access(struct soft_qp *qp, uint32_t packets, const struct soft_guard *guard)
{
	uint32_t psn = (qp->sq.psn + packets) & SOFT_PSN_MASK;

	if (!qp->shortcut.psn || soft_copy_piece(qp->shortcut.psn, &psn, sizeof(psn), guard))
		qp->sq.psn = psn;
	store_release(&qp->sq.peer->link.outbound->mark, 0);
}

static bool may_bypass(struct soft_peer *peer)
{
	struct soft_link *link = &peer->link;

	if (!this_thread && soft_guard_is_available())
		this_thread = gettid();
	if (!peer->may_bypass && link->segment && load_acquire(&link->outbound->policed)) {
		atomic_store(&link->outbound->bypassing, true);
		peer->may_bypass = true;
	}
	return peer->may_bypass && this_thread;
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

static bool has_shortcut(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	const struct soft_shortcut *shortcut = &qp->shortcut;
	const struct soft_peer *peer = qp->sq.peer;

	if (!shortcut->access || shortcut->rkey != wqe->rkey ||
	    shortcut->epoch != load_relaxed(&peer->link.segment->epoch) ||
	    shortcut->mappings_version != peer->mappings.version)
		find_shortcut(qp, wqe);
	return (shortcut->access & soft_right_for(wqe->opcode)) && shortcut_spans(shortcut, wqe);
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

static bool is_relaxed(const struct soft_qp *qp, const struct soft_wqe *wqe,
		       const struct span *local)
{
	return (qp->shortcut.access & IBV_ACCESS_RELAXED_ORDERING) &&
	       (wqe->opcode != SOFT_READ || local->relaxed);
}

/* Returns how much the kernel copied. Anything that it stops at, the ring then finds again. */
static size_t copy_by_kernel(struct soft_qp *qp, const struct soft_wqe *wqe, struct span *local,
			     const struct soft_guard *guard)
{
	struct soft_peer *peer = qp->sq.peer;
	struct iovec *remote = &peer->link.outbound->remote;
	uint64_t host = qp->shortcut.host + (wqe->addr - qp->shortcut.iova) + qp->sq.offset;
	bool reads = wqe->opcode == SOFT_READ;
	bool relaxed = is_relaxed(qp, wqe, local);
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
	/* The process's id would outlive an exec, and name a stranger's memory. */
	copied = (reads ? process_vm_readv : process_vm_writev)(soft_node_engine(peer->link.record),
								pieces, count, remote, 1, 0);
	if (copied < 0 && errno != EFAULT && errno != ENOMEM)
		peer->policy.kernel_refused = true;
	return copied < 0 ? 0 : copied;
}

static size_t copy_mapped(struct soft_qp *qp, const struct soft_wqe *wqe, const struct span *local,
			  const struct soft_guard *guard)
{
	uint8_t *remote = qp->shortcut.mapped + (wqe->addr - qp->shortcut.iova) + qp->sq.offset;
	bool reads = wqe->opcode == SOFT_READ;

	if (!may_load(guard))
		return 0;
	return (is_relaxed(qp, wqe, local) ? soft_copy_guarded_relaxed : soft_copy_guarded_long)(
		reads ? local->start : remote, reads ? remote : local->start, local->length, guard);
}

/* Copies one step's worth. The immediate of a write is left for the ring, as it needs a receive. */
static SOFT_NOINLINE enum soft_step copy(struct soft_qp *qp, const struct soft_wqe *wqe)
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
	guard = begin_access(qp);
	copied = qp->shortcut.mapped ? copy_mapped(qp, wqe, &local, &guard)
				     : copy_by_kernel(qp, wqe, &local, &guard);
	sq->offset += copied;
	end_access(qp,
		   sq->offset == wqe->length
			   ? soft_packets(wqe->length, qp->endpoint.view.mtu) - immediate
			   : 0,
		   &guard);
	if (!qp->shortcut.mapped)
		soft_policy_kernel_used(&sq->peer->policy, copied);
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
	       !soft_policy_prefers_ring(peer, wqe->length - qp->sq.offset,
					 qp->shortcut.access & IBV_ACCESS_RELAXED_ORDERING);
}

SOFT_INLINE bool apply_atomic(const struct soft_wqe *wqe, uint8_t *target, void *reply, bool masked,
			      const struct soft_guard *guard)
{
	struct soft_atomic atomic = { soft_is(wqe->opcode, SOFT_ADDS), masked,
				      masked ? wqe->width : sizeof(uint64_t),
				      masked ? soft_wqe_operands(wqe) : wqe->operands };
	uint64_t old[2];

	if (wqe->length != atomic.width || atomic.width > sizeof(old) ||
	    ((uintptr_t)target | wqe->addr) & (atomic.width - 1) ||
	    !soft_atomic_apply(&atomic, target, old, guard))
		return false;
	soft_copy_ascending(reply, old, atomic.width);
	return true;
}

/* Returns whether the request is done. A copy that stops part way leaves sq->offset there. */
SOFT_INLINE bool apply_short(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t opcodes,
			     uint8_t *remote, uint8_t *local, const struct soft_guard *guard)
{
	bool reads = opcodes == SOFT_OP(READ);
	size_t done;

	if (opcodes & SOFT_ATOMICS)
		return apply_atomic(wqe, remote, local, opcodes == SOFT_MASKED_ATOMICS, guard);
	done = soft_copy_guarded(reads ? local : remote, reads ? remote : local, wqe->length,
				 guard);
	if (unlikely(done != wqe->length))
		qp->sq.offset = done;
	return done == wqe->length;
}

/*
 * Executes one-packet requests from @wqe on, while they are of its kind, which is among @opcodes.
 * @reach is for their key, or NULL if they are inline. Returns how many, up to @most.
 */
SOFT_INLINE uint32_t run_kind(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t most,
			      uint32_t opcodes, const struct soft_reach *reach,
			      const struct soft_guard *guard)
{
	/* Copies, since every guarded store would have them read again. */
	const struct soft_shortcut copy = qp->shortcut, *shortcut = &copy;
	const struct soft_guard in_registers = *guard;
	uint32_t packet = soft_mtu_bytes(qp->endpoint.view.mtu);
	uint16_t kind = soft_wqe_kind(wqe);
	uint32_t count = 0;

	while (likely(wqe->length - 1 < packet && shortcut_spans(shortcut, wqe) &&
		      (!reach || soft_reach_covers(reach, wqe->sges, wqe->length)) &&
		      apply_short(qp, wqe, opcodes, shortcut->mapped + (wqe->addr - shortcut->iova),
				  reach ? soft_reach_pointer(reach, wqe->sges) : soft_wqe_data(wqe),
				  &in_registers))) {
		count++;
		if (unlikely(wqe->flags & SOFT_SIGNALED)) {
			qp->sq.done = qp->sq.next + count;
			soft_sq_report(qp, wqe, IBV_WC_SUCCESS);
		}
		wqe = soft_sq_after(&qp->sq, wqe);
		if (count == most || soft_wqe_kind(wqe) != kind || !soft_wqe_is_addressed(qp, wqe))
			break;
	}
	return count;
}

/* With nothing in flight, a fence asks for nothing. */
SOFT_INLINE uint32_t run_next_kind(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t most,
				   const struct soft_guard *guard)
{
	struct soft_reach reach;

	if (!soft_is(wqe->opcode, SOFT_OP(WRITE) | SOFT_ANSWERED) ||
	    !(qp->shortcut.access & soft_right_for(wqe->opcode)) || !wqe->length ||
	    (wqe->flags & SOFT_CALCULATED))
		return 0;
	if (wqe->flags & SOFT_INLINED)
		return run_kind(qp, wqe, most, SOFT_OP(WRITE), NULL, guard);
	if (!soft_reach_find(&reach, &qp->endpoint.context->keys, wqe->sges->lkey,
			     qp->endpoint.view.pd, wqe->opcode != SOFT_WRITE))
		return 0;
	if (wqe->opcode == SOFT_WRITE)
		return run_kind(qp, wqe, most, SOFT_OP(WRITE), &reach, guard);
	if (wqe->opcode == SOFT_READ)
		return run_kind(qp, wqe, most, SOFT_OP(READ), &reach, guard);
	if (soft_is(wqe->opcode, SOFT_MASKED_ATOMICS))
		return run_kind(qp, wqe, most, SOFT_MASKED_ATOMICS, &reach, guard);
	return run_kind(qp, wqe, most, SOFT_ATOMICS & ~SOFT_MASKED_ATOMICS, &reach, guard);
}

/*
 * Executes a run of short requests on mapped memory, with one mark and one step of the PSN for all.
 * The shortcut is open. Returns whether there were any.
 */
SOFT_INLINE bool run_short(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t end)
{
	struct soft_guard guard = begin_access(qp);
	struct soft_sq *sq = &qp->sq;
	uint32_t first = sq->next, count;

	while (likely(may_load(&guard)) &&
	       (count = run_next_kind(qp, wqe,
				      soft_min(end - sq->next, soft_until_wrap(sq->mask, sq->next)),
				      &guard))) {
		sq->next += count;
		sq->done = sq->next;
		wqe = soft_sq_wqe(sq, sq->next);
		if (sq->next == end || sq->offset || !soft_wqe_is_addressed(qp, wqe))
			break;
	}
	end_access(qp, sq->next - first, &guard);
	return sq->next != first;
}

/* The guard finds out if the shortcut's epoch has passed. */
bool soft_bypass_run(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t end)
{
	const struct soft_sq *sq = &qp->sq;

	return qp->shortcut.mapped && qp->shortcut.access && !(sq->in_flight | sq->offset) &&
	       this_thread && qp->shortcut.mappings_version == sq->peer->mappings.version &&
	       shortcut_is_open(qp) && run_short(qp, wqe, end);
}

static enum soft_step find_way(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_sq *sq = &qp->sq;

	if (sq->offset == wqe->length || wqe->length > qp->endpoint.context->max_message ||
	    (wqe->flags & SOFT_CALCULATED) || qp->endpoint.view.transport == SOFT_XRC ||
	    (wqe->opcode == SOFT_ATOMIC_WRITE && wqe->addr % sizeof(uint64_t)) ||
	    !may_bypass(sq->peer) || !has_shortcut(qp, wqe) || !is_best_way(qp, wqe))
		return SOFT_STEP_BY_RING;
	if (!sq->in_flight)
		return shortcut_is_open(qp) ? SOFT_STEP_MOVED : SOFT_STEP_BY_RING;
	if (wqe->length >= WORTH_WAITING || sq->one_sided_run >= RUN_WORTH_WAITING ||
	    soft_ring_consumed(&sq->peer->requests) == sq->peer->requests.head)
		return SOFT_STEP_AFTER_REST;
	return SOFT_STEP_BY_RING;
}

enum soft_step soft_bypass(struct soft_qp *qp, const struct soft_wqe *wqe, uint32_t end)
{
	enum soft_step step = find_way(qp, wqe);

	if (step != SOFT_STEP_MOVED || soft_bypass_run(qp, wqe, end))
		return step;
	return soft_is(wqe->opcode, SOFT_ATOMICS) ? SOFT_STEP_BY_RING : copy(qp, wqe);
}
