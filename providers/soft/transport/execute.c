/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Admitting one request, and executing it or passing it to its receiver. */
#include "transport/execute.h"

#include "memory/atomic.h"
#include "transport/ethernet/wire.h"
#include "transport/faults/faults.h"
#include "transport/flow.h"
#include "transport/receive.h"
#include "transport/tags/tags.h"
#include "transport/xrc.h"

static SOFT_COLD enum soft_verdict deny(const struct soft_request *request,
					const struct soft_access *access)
{
	struct soft_context *context = request->peer->context;

	soft_key_explain(&context->keys, access, context->reason);
	return SOFT_DENIED;
}

static enum soft_verdict execute_atomic(struct soft_request *request, const struct soft_key *key,
					const struct soft_access *access)
{
	const struct soft_message *message = &request->message;
	uint64_t operands[4 * SOFT_ATOMIC_WORDS], old[SOFT_ATOMIC_WORDS];
	struct soft_atomic atomic = { soft_is(message->opcode, SOFT_ADDS),
				      soft_is(message->opcode, SOFT_MASKED_ATOMICS), message->total,
				      operands };
	enum soft_atomic_result result;

	if (atomic.width > SOFT_MAX_ATOMIC || (atomic.width & (atomic.width - 1)) ||
	    (atomic.masked ? atomic.width < 4 : atomic.width != 8) ||
	    message->length != soft_atomic_operands_size(atomic.adds, atomic.masked, atomic.width))
		return soft_request_refuse(request, SOFT_INVALID, "a malformed atomic");
	soft_copy_plain(operands, request->payload, message->length);
	result = soft_atomic_execute(&request->peer->context->keys, key, message->addr, &atomic,
				     old);
	if (result != SOFT_ATOMIC_DONE)
		return result == SOFT_ATOMIC_BUSY ? SOFT_LATER : deny(request, access);
	soft_copy_plain(soft_reply_space(request->peer, atomic.width), old, atomic.width);
	soft_reply(request->peer, SOFT_REPLY_DATA, atomic.width, 0);
	return SOFT_ACCEPTED;
}

static enum soft_verdict execute_read(struct soft_request *request, const struct soft_key *key,
				      const struct soft_access *access, uint32_t offset)
{
	struct soft_peer *peer = request->peer;
	uint32_t length = request->message.length;
	bool done;

	if (!soft_reply_has_room(peer, length))
		return SOFT_LATER;
	done = !length || soft_transfer(&peer->context->keys, key, access->addr + offset,
					soft_reply_space(peer, length), length,
					soft_bulk_begin(&peer->bulk, length, SOFT_LOAD_ORDERED));
	soft_bulk_end(&peer->bulk, length);
	if (!done)
		return deny(request, access);
	soft_reply(peer, SOFT_REPLY_DATA, length, 0);
	return SOFT_ACCEPTED;
}

static enum soft_verdict execute_write(struct soft_request *request, const struct soft_key *key,
				       const struct soft_access *access, uint32_t offset)
{
	const struct soft_message *message = &request->message;
	struct soft_endpoint *endpoint = request->endpoint;
	const struct soft_rwqe *rwqe = NULL;

	if (message->opcode == SOFT_WRITE_IMM && (message->flags & SOFT_MESSAGE_LAST)) {
		rwqe = soft_rq_peek(endpoint->rq);
		if (!rwqe)
			return soft_receive_starved(request);
	}
	if (message->length &&
	    !soft_transfer(&endpoint->context->keys, key, access->addr + offset, request->payload,
			   message->length, SOFT_STORE_ORDERED))
		return deny(request, access);
	if (rwqe) {
		soft_rq_take(endpoint->context, endpoint->rq);
		soft_receive_complete(request, rwqe->wr_id, message->total, NULL);
	}
	return SOFT_ACCEPTED;
}

/* Every fragment is checked against the whole range, so a bad request stores nothing. */
static enum soft_verdict execute_one_sided(struct soft_request *request)
{
	const struct soft_message *message = &request->message;
	const struct soft_endpoint *endpoint = request->endpoint;
	uint32_t offset = message->flags & SOFT_MESSAGE_FIRST ? 0 : message->offset;
	bool atomic = soft_is(message->opcode, SOFT_ATOMICS);
	struct soft_access access = { message->addr,
				      message->total,
				      message->rkey,
				      endpoint->view.pd,
				      soft_right_for(message->opcode),
				      request->qp_num };
	const struct soft_key *key = NULL;

	if (unlikely(!(endpoint->access & access.rights)))
		return soft_request_refuse(
			request, SOFT_INVALID,
			"queue %#x does not allow this operation: see its access flags and max_dest_rd_atomic",
			request->qp_num);
	if (unlikely(atomic ? !message->total
			    : !soft_within(offset, message->length, 0, message->total)))
		return soft_request_refuse(request, SOFT_INVALID, "a malformed fragment");
	if ((atomic || message->opcode == SOFT_ATOMIC_WRITE) &&
	    unlikely(message->addr & (message->total - 1)))
		return soft_request_refuse(request, SOFT_INVALID,
					   "an atomic of %u bytes at %p is not aligned",
					   message->total, soft_pointer(message->addr));
	/* A request for no bytes needs no key. */
	if (message->total) {
		key = soft_key_check(&endpoint->context->keys, &access);
		if (unlikely(!key))
			return deny(request, &access);
	}
	if (atomic)
		return execute_atomic(request, key, &access);
	if (message->opcode == SOFT_READ)
		return execute_read(request, key, &access, offset);
	return execute_write(request, key, &access, offset);
}

static SOFT_COLD enum soft_verdict drop(struct soft_request *request, const char *cause)
{
	soft_request_refuse(request, SOFT_DROPPED, "queue %#x %s", request->qp_num, cause);
	return SOFT_DROPPED;
}

static SOFT_COLD void establish(struct soft_request *request)
{
	struct soft_endpoint *endpoint = request->endpoint;

	if (soft_port_is_down(endpoint->context, endpoint->port))
		return;
	endpoint->established = true;
	if (request->xrc_target) {
		soft_xrc_raise(endpoint->context, request->xrc_target, IBV_EVENT_COMM_EST);
		return;
	}
	soft_event_raise(endpoint->context, &endpoint->source, IBV_EVENT_COMM_EST);
	soft_endpoint_publish(endpoint);
}

SOFT_INLINE enum soft_verdict admit_connected(struct soft_request *request)
{
	const struct soft_message *message = &request->message;
	const struct soft_endpoint *endpoint = request->endpoint;

	if (unlikely(soft_request_source_qpn(request) != endpoint->view.peer_qpn ||
		     message->envelope.slid != endpoint->view.peer_lid))
		return drop(request, "is connected to another QP or address");
	/* An unreliable connection picks up again at the start of any message. */
	if (unlikely(message->psn != load_relaxed(endpoint->psn)) &&
	    !(endpoint->view.transport == SOFT_UC && (message->flags & SOFT_MESSAGE_FIRST)))
		return soft_request_refuse(request, SOFT_DROPPED,
					   "queue %#x expects PSN %#x, not %#x", request->qp_num,
					   load_relaxed(endpoint->psn), message->psn);
	if (unlikely(!endpoint->established))
		establish(request);
	if (unlikely(message->mtu != endpoint->view.mtu) &&
	    message->length > soft_mtu_bytes(soft_min(message->mtu, endpoint->view.mtu)))
		return soft_request_refuse(request, SOFT_INVALID,
					   "the two ends of the connection differ in path_mtu");
	return SOFT_ACCEPTED;
}

/* With no sequence numbers, what follows a refused request is told by its lack of a restart. */
SOFT_INLINE enum soft_verdict admit_dc(struct soft_request *request)
{
	bool *refused = &request->peer->sources->refused[soft_request_source(request)];

	if (unlikely(*refused)) {
		if (!(request->message.flags & SOFT_MESSAGE_RESTART))
			return drop(request, "has refused an earlier request");
		*refused = false;
	}
	if (unlikely(request->message.envelope.access_key != request->endpoint->view.access_key))
		return soft_request_refuse(request, SOFT_WRONG_KEY,
					   "dct_access_key is not the key of DC target %#x",
					   request->qp_num);
	return SOFT_ACCEPTED;
}

static enum soft_verdict find_xrc_target(struct soft_request *request)
{
	struct soft_endpoint *srq = request->endpoint;
	struct soft_xrc_target *target = soft_xrc_find(request->peer->context->node.registry,
						       request->message.envelope.access_key);

	request->qp_num = request->message.envelope.access_key;
	if (!target)
		return drop(request, "is no XRC target");
	request->xrc_target = target;
	if (srq && srq->view.transport == SOFT_XRC && !srq->qp &&
	    srq->xrc_domain == target->domain) {
		soft_xrc_assume(srq, target);
		return SOFT_ACCEPTED;
	}
	request->endpoint = NULL;
	if (target->attr.qp_state < IBV_QPS_RTR || target->attr.qp_state == IBV_QPS_ERR ||
	    target->attr.dest_qp_num != soft_request_source_qpn(request) ||
	    request->message.psn != load_relaxed(&target->psn))
		return drop(request, "does not expect this request");
	soft_request_refuse(request, SOFT_INVALID,
			    "remote_srqn names no shared queue in the domain of XRC target %#x",
			    request->qp_num);
	return SOFT_INVALID;
}

SOFT_INLINE enum soft_verdict execute_datagram(struct soft_request *request)
{
	if (unlikely(!soft_datagram_matches(request))) {
		request->endpoint->context->qkey_violations++;
		return drop(request, "has another Q_Key");
	}
	return soft_faults_screen(request)
		       ?: soft_receive_whole(request, request->message.flags & SOFT_MESSAGE_GRH
							      ? 0
							      : sizeof(struct ibv_grh));
}

SOFT_INLINE enum soft_verdict execute(struct soft_request *request)
{
	enum soft_transport transport = soft_request_transport(request);
	const struct soft_message *message = &request->message;
	struct soft_context *context = request->peer->context;
	uint16_t index = message->envelope.target;
	struct soft_endpoint *endpoint =
		index < SOFT_NODE_INDEXES ? context->endpoints[index] : NULL;
	enum soft_verdict verdict;

	request->endpoint = endpoint;
	request->xrc_target = NULL;
	request->qp_num = soft_number(context->node.number, index);
	if (unlikely(transport == SOFT_XRC) &&
	    (verdict = find_xrc_target(request)) != SOFT_ACCEPTED)
		return verdict;
	if (transport == SOFT_UD && unlikely(message->envelope.dlid == SOFT_LID_MULTICAST))
		return soft_receive_multicast(request);
	if (unlikely(!endpoint || endpoint->view.transport != transport))
		return transport == SOFT_RAW
			       ? soft_frame_receive(request)
			       : drop(request, "does not exist, or has another transport");
	if (unlikely(!endpoint->accepting || endpoint->view.lid != message->envelope.dlid))
		return drop(request, "is not ready to receive, or is on another port");
	if (transport == SOFT_UD)
		return execute_datagram(request);

	verdict = transport == SOFT_DC ? admit_dc(request) : admit_connected(request);
	if (unlikely(verdict != SOFT_ACCEPTED) || (verdict = soft_faults_screen(request)))
		return verdict;
	if (!soft_is(message->opcode, SOFT_SENDS))
		verdict = execute_one_sided(request);
	else if (unlikely(endpoint->tags))
		verdict = soft_tags_receive(request);
	else if ((message->flags & (SOFT_MESSAGE_WHOLE | SOFT_MESSAGE_ANSWERS)) ==
			 SOFT_MESSAGE_WHOLE &&
		 message->opcode != SOFT_SEND_INV && likely(soft_list_empty(&endpoint->deliveries)))
		verdict = soft_receive_whole(request, 0);
	else
		verdict = soft_receive_fragment(request);
	if (likely(verdict == SOFT_ACCEPTED))
		store_relaxed(
			endpoint->psn,
			(message->psn +
			 soft_packets(soft_is(message->opcode, SOFT_ATOMICS) ? 0 : message->length,
				      message->mtu)) &
				SOFT_PSN_MASK);
	return verdict;
}

/* Finds the payload. Returns false for a message that no requester of ours would write. */
SOFT_INLINE bool unpack(struct soft_request *request, uint32_t in_data)
{
	struct soft_message *message = &request->message;
	uint32_t start = soft_is(message->opcode, SOFT_SENDS) ? 0 : SOFT_SLOT_PAYLOAD / 2;

	request->payload = in_data ? soft_ring_data(&request->peer->incoming, in_data)
				   : message->payload + start;
	if (message->opcode >= SOFT_OPCODES || !soft_is(message->opcode, SOFT_REMOTE) ||
	    (start && soft_request_transport(request) == SOFT_UD))
		return false;
	if (in_data || message->opcode == SOFT_READ)
		return message->length <= SOFT_FRAGMENT;
	return message->length <= SOFT_SLOT_PAYLOAD - start;
}

/* After a request that was accepted. */
static void remember_flow(const struct soft_request *request)
{
	const struct soft_message *message = &request->message;
	struct soft_endpoint *endpoint = request->endpoint;
	enum soft_transport transport = soft_request_transport(request);

	if (!endpoint || !soft_is(message->opcode, SOFT_OP(SEND) | SOFT_OP(SEND_IMM)) ||
	    (message->flags & (SOFT_MESSAGE_WHOLE | SOFT_MESSAGE_ANSWERS)) != SOFT_MESSAGE_WHOLE ||
	    message->length > SOFT_FLOW_LENGTH || transport > SOFT_DC || transport == SOFT_XRC ||
	    message->envelope.dlid == SOFT_LID_MULTICAST || endpoint->context->faults ||
	    endpoint->rq->max_inline || endpoint->cq->overrun || endpoint->tags ||
	    (transport != SOFT_UD && message->mtu != endpoint->view.mtu && transport != SOFT_DC))
		return;
	request->peer->flow = (struct soft_flow){
		.head = message->head & SOFT_FLOW_MASK,
		.envelope = message->envelope,
		.version = endpoint->context->flows_version,
		.skip = transport == SOFT_UD && !(message->flags & SOFT_MESSAGE_GRH)
				? sizeof(struct ibv_grh)
				: 0,
		.psn_mask = transport == SOFT_RC ? UINT32_MAX : 0,
		.immediate_mask = message->opcode == SOFT_SEND_IMM ? UINT32_MAX : 0,
		.rq = endpoint->rq,
		.cq = endpoint->cq,
		.psn = endpoint->psn,
		.cqe = { .wc = soft_receive_wc(request, 0, 0),
			 .freed = &endpoint->rq->freed,
			 .endpoint = endpoint,
			 .slots = 1 },
	};
}

int soft_execute_next(struct soft_peer *peer, bool impatient)
{
	struct soft_consumer *ring = &peer->incoming;
	struct soft_request request;
	enum soft_verdict verdict;
	uint32_t in_data;

	if (unlikely(!soft_reply_has_room(peer, 0)))
		return -1;
	if (!impatient && soft_is(soft_ring_next(ring)->opcode, SOFT_ANSWERED))
		soft_ring_claim_ahead(&peer->replies,
				      soft_ring_next(ring)->length > SOFT_SLOT_PAYLOAD
					      ? soft_ring_next(ring)->length
					      : 0);
	request.peer = peer;
	request.endpoint = NULL;
	request.impatient = impatient;
	soft_ring_copy(&request.message, soft_ring_next(ring));
	in_data = request.message.flags & SOFT_MESSAGE_IN_DATA ? request.message.length : 0;
	if (likely(unpack(&request, in_data)))
		verdict = execute(&request);
	else
		verdict = soft_request_refuse(&request, SOFT_DROPPED, "a malformed message");
	if (unlikely(verdict == SOFT_LATER))
		return -1;
	/* Its source may now have a message half delivered, or have been refused. */
	if (verdict != SOFT_ACCEPTED || !(request.message.flags & SOFT_MESSAGE_LAST))
		peer->flow.version = 0;
	if (likely(verdict == SOFT_ACCEPTED))
		remember_flow(&request);
	else
		soft_request_reject(&request, verdict);
	soft_ring_advance(ring, in_data);
	return request.message.length;
}
