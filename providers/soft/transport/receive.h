/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Delivering sends and immediates to receive buffers. */
#ifndef SOFT_TRANSPORT_RECEIVE_H
#define SOFT_TRANSPORT_RECEIVE_H

#include "memory/transfer.h"
#include "transport/request.h"

SOFT_COLD enum soft_verdict soft_receive_starved(struct soft_request *request);
/* The buffer has been taken. Completes it with the error that @verdict stands for. */
SOFT_COLD enum soft_verdict soft_receive_fail(struct soft_request *request,
					      const struct soft_rwqe *rwqe, uint64_t needed,
					      enum soft_verdict verdict);
enum soft_verdict soft_receive_fragment(struct soft_request *request);
enum soft_verdict soft_receive_multicast(struct soft_request *request);

SOFT_INLINE struct ibv_wc soft_receive_wc(const struct soft_request *request, uint64_t wr_id,
					  uint32_t length)
{
	const struct soft_message *message = &request->message;
	unsigned int flags = message->flags & SOFT_MESSAGE_GRH ? IBV_WC_GRH : 0;

	if (message->opcode != SOFT_SEND)
		flags |= message->opcode == SOFT_SEND_INV ? IBV_WC_WITH_INV : IBV_WC_WITH_IMM;
	return (struct ibv_wc){
		.wr_id = wr_id,
		.opcode =
			message->opcode == SOFT_WRITE_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.byte_len = length,
		.imm_data = message->opcode == SOFT_SEND ? 0 : message->immediate,
		.qp_num = request->qp_num,
		.src_qp = soft_request_source_qpn(request),
		.wc_flags = flags,
		.slid = message->envelope.slid == SOFT_LID_ETHERNET ? 0 : message->envelope.slid,
		.sl = message->transport >> 4,
	};
}

SOFT_INLINE void soft_receive_complete(const struct soft_request *request, uint64_t wr_id,
				       uint32_t length, const struct soft_rwqe *inlined)
{
	const struct soft_message *message = &request->message;
	struct soft_endpoint *endpoint = request->endpoint;
	struct soft_cqe *cqe = soft_cq_reserve(endpoint->cq, endpoint);

	if (unlikely(!cqe)) {
		endpoint->rq->freed++;
		return;
	}
	cqe->wc = soft_receive_wc(request, wr_id, length);
	cqe->freed = &endpoint->rq->freed;
	cqe->slots = 1;
	cqe->endpoint = endpoint;
	cqe->inlined = inlined;
	soft_cq_commit(endpoint->cq, cqe, message->flags & SOFT_MESSAGE_SOLICITED);
}

/* Stores the payload at @offset in a buffer that has been taken from its queue. */
SOFT_INLINE enum soft_verdict soft_receive_scatter(struct soft_request *request,
						   const struct soft_rwqe *rwqe, uint32_t offset)
{
	struct soft_context *context = request->endpoint->context;
	uint64_t end = (uint64_t)offset + request->message.length;

	if (unlikely(end > rwqe->length))
		return soft_receive_fail(request, rwqe, end, SOFT_RECEIVE_TOO_SHORT);
	if (unlikely(!soft_sgl_transfer(&context->keys,
					(struct soft_sgl){ rwqe->sges, request->endpoint->rq->pd },
					offset, request->payload, request->message.length,
					SOFT_STORE, context->reason)))
		return soft_receive_fail(request, rwqe, end, SOFT_RECEIVE_FAULT);
	return SOFT_ACCEPTED;
}

/* A message of one fragment. A datagram with no GRH leaves @skip bytes of its buffer alone. */
SOFT_INLINE enum soft_verdict soft_receive_whole(struct soft_request *request, uint32_t skip)
{
	struct soft_endpoint *endpoint = request->endpoint;
	const struct soft_rwqe *rwqe = soft_rq_peek(endpoint->rq);
	uint32_t length = request->message.length;
	enum soft_verdict verdict;

	if (unlikely(!rwqe))
		return soft_receive_starved(request);
	soft_rq_take(endpoint->context, endpoint->rq);
	if (unlikely(length - 1 < endpoint->rq->max_inline) && length <= rwqe->length) {
		memcpy(soft_rwqe_inline_data(endpoint->rq, rwqe), request->payload, length);
		soft_receive_complete(request, rwqe->wr_id, length, rwqe);
		return SOFT_ACCEPTED;
	}
	verdict = soft_receive_scatter(request, rwqe, skip);
	if (likely(verdict == SOFT_ACCEPTED))
		soft_receive_complete(request, rwqe->wr_id, skip + length, NULL);
	return verdict;
}

/* Whether @request, a datagram, is one that its endpoint may take. */
SOFT_INLINE bool soft_datagram_matches(const struct soft_request *request)
{
	return request->endpoint->accepting &&
	       request->message.envelope.access_key == request->endpoint->view.access_key;
}

#endif
