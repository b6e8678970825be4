/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Executing the requests that send nothing. */
#include "transport/local.h"

#include <stdlib.h>

#include "transport/ethernet/wire.h"
#include "transport/tags/tags.h"

#define WRITING_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

bool soft_invalidate(struct soft_endpoint *endpoint, uint32_t number, bool remotely)
{
	struct soft_context *context = endpoint->context;
	struct soft_key *key = soft_key_lookup(&context->keys, number);
	const char *fault = NULL;

	if (!key)
		fault = "there is no such key";
	else if (key->role != SOFT_ROLE_WINDOW_2 && key->role != SOFT_ROLE_UMR)
		fault = "it is neither a type 2 window nor an indirect key";
	else if (key->view.pd != endpoint->view.pd)
		fault = "it is in another protection domain";
	else if (remotely && key->view.access && key->view.bound_qpn &&
		 key->view.bound_qpn != endpoint->number)
		fault = "another QP bound it";
	if (fault) {
		soft_context_explain(context, "cannot invalidate key %#x: %s", number, fault);
		return false;
	}
	soft_key_invalidate(&context->keys, key);
	return true;
}

static const char *bind_fault(const struct soft_qp *qp, const struct soft_wqe *wqe,
			      const struct soft_key *window, const struct soft_key *region)
{
	bool type_1 = wqe->opcode == SOFT_BIND_TYPE_1;

	if (!window || window->role != (type_1 ? SOFT_ROLE_WINDOW_1 : SOFT_ROLE_WINDOW_2))
		return "there is no window of that type";
	if ((window->key ^ wqe->rkey) >> 8)
		return "only the low 8 bits of the key may change";
	if (window->view.pd != qp->endpoint.view.pd)
		return "the window and the QP are in different protection domains";
	if (!type_1 && window->view.access)
		return "a type 2 window must be invalidated before it is bound again";
	if (!wqe->bind.length)
		return type_1 ? NULL : "a type 2 window cannot have length 0";
	if (!region || region->role != SOFT_ROLE_REGION || region->view.pd != window->view.pd)
		return "the region is not in the window's protection domain";
	if (!(region->view.access & IBV_ACCESS_MW_BIND))
		return "the region lacks IBV_ACCESS_MW_BIND";
	if ((wqe->bind.access & WRITING_RIGHTS) && !(region->view.access & IBV_ACCESS_LOCAL_WRITE))
		return "a writable window needs a region with IBV_ACCESS_LOCAL_WRITE";
	if (!soft_within(wqe->addr, wqe->bind.length, region->view.iova, region->view.length))
		return "the range is not within the region";
	return NULL;
}

static bool bind_window(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_keys *keys = &qp->endpoint.context->keys;
	struct soft_key *window = keys->table[soft_key_index(wqe->immediate)];
	struct soft_key *region = soft_key_lookup(keys, wqe->bind.lkey);
	const char *fault = bind_fault(qp, wqe, window, region);

	if (fault) {
		soft_context_explain(qp->endpoint.context, "cannot bind key %#x: %s", wqe->rkey,
				     fault);
		return false;
	}
	soft_key_invalidate(keys, window);
	window->key = wqe->rkey;
	if (!wqe->bind.length)
		return true;
	window->kind = region->kind;
	window->view = region->view;
	window->view.extent.host += wqe->addr - region->view.iova;
	window->view.extent.offset += wqe->addr - region->view.iova;
	window->view.iova = wqe->bind.access & IBV_ACCESS_ZERO_BASED ? 0 : wqe->addr;
	window->view.length = wqe->bind.length;
	/* The last right only marks the window as bound. */
	window->view.access = (wqe->bind.access & SOFT_ACCESS_REMOTE) |
			      (region->view.access & IBV_ACCESS_RELAXED_ORDERING) |
			      IBV_ACCESS_MW_BIND;
	window->view.bound_qpn = window->role == SOFT_ROLE_WINDOW_2 ? qp->endpoint.number : 0;
	window->parent = region;
	region->windows++;
	soft_key_publish(keys, window);
	return true;
}

static bool fill_key(struct soft_qp *qp, struct soft_wqe *wqe)
{
	struct soft_context *context = qp->endpoint.context;
	struct soft_key *key = soft_key_lookup(&context->keys, wqe->rkey);

	if (!key || key->role != SOFT_ROLE_UMR || key->view.pd != qp->endpoint.view.pd) {
		soft_context_explain(
			context,
			"cannot fill key %#x: the QP's protection domain has no such indirect key",
			wqe->rkey);
		return false;
	}
	free(key->layout);
	key->layout = wqe->fill.layout;
	wqe->fill.layout = NULL;
	key->view.iova = wqe->addr;
	key->view.length = key->layout->length;
	key->view.access = wqe->fill.access | SOFT_ACCESS_LOCAL_READ;
	return true;
}

static void enable(uint32_t *enabled, uint32_t posted, uint32_t count)
{
	/* The queue may have been reset since this was posted. */
	if (soft_before(*enabled, count))
		*enabled = soft_before(posted, count) ? posted : count;
}

/* Returns false if the queue has to wait. */
static bool pass_gate(struct soft_qp *qp, const struct soft_wqe *wqe)
{
	struct soft_qp *target = wqe->gate.queue;
	struct soft_cq *cq = wqe->gate.queue;

	if (wqe->opcode == SOFT_SEND_ENABLE) {
		enable(&target->sq.enabled, target->sq.posted, wqe->gate.count);
		soft_sq_schedule(target);
	} else if (wqe->opcode == SOFT_RECV_ENABLE) {
		enable(&target->rq.enabled, target->rq.posted, wqe->gate.count);
	} else if (soft_before(soft_cq_produced(cq), wqe->gate.count)) {
		soft_list_move(&cq->waiters, &qp->sq.member);
		cq->attentive = true;
		return false;
	}
	return true;
}

enum soft_step soft_local_execute(struct soft_qp *qp, struct soft_wqe *wqe)
{
	bool done = true;

	if (soft_is(wqe->opcode, SOFT_FRAME_OPS))
		return soft_frame_transmit(qp, wqe);
	if (soft_is(wqe->opcode, SOFT_CROSS_CHANNEL_OPS)) {
		if (!wqe->gate.queue) {
			soft_context_explain(qp->endpoint.context,
					     "the queue to wait for or enable has been destroyed");
			return soft_requester_fail(qp, IBV_WC_LOC_QP_OP_ERR);
		}
		if (!pass_gate(qp, wqe))
			return SOFT_STEP_STOPPED;
	} else if (wqe->opcode == SOFT_RENDEZVOUS_END) {
		soft_rendezvous_end(qp, wqe, IBV_WC_SUCCESS);
	} else if (wqe->opcode == SOFT_UMR_FILL) {
		done = fill_key(qp, wqe);
	} else if (wqe->opcode == SOFT_LOCAL_INV || wqe->opcode == SOFT_UMR_INVALIDATE) {
		done = soft_invalidate(&qp->endpoint, wqe->immediate, false);
	} else if (wqe->opcode != SOFT_NOP) {
		done = bind_window(qp, wqe);
	}
	if (!done)
		return soft_requester_fail(qp, IBV_WC_MW_BIND_ERR);
	soft_sq_finish(qp, wqe);
	return SOFT_STEP_MOVED;
}

void soft_gates_forget(struct soft_context *context, const void *queue)
{
	for (uint32_t index = 0; index < context->index_end; index++) {
		struct soft_qp *qp = soft_endpoint_qp(context->endpoints[index]);

		for (uint32_t i = qp ? qp->sq.next : 0; qp && i != qp->sq.posted; i++) {
			struct soft_wqe *wqe = soft_sq_wqe(&qp->sq, i);

			if (soft_is(wqe->opcode, SOFT_CROSS_CHANNEL_OPS) &&
			    wqe->gate.queue == queue) {
				wqe->gate.queue = NULL;
				soft_list_remove(&qp->sq.member);
				soft_sq_schedule(qp);
			}
		}
	}
}
