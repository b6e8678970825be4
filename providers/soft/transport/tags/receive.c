/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receiving tagged messages: eager, rendezvous and unexpected. */
#include "transport/receive.h"

#include <endian.h>

#include "transport/local.h"
#include "transport/tags/tags.h"

/* @request, if there is one, is the fragment that led to the completion. */
static void complete(struct soft_endpoint *endpoint, const struct soft_tag *tag,
		     const struct soft_request *request, struct ibv_wc wc)
{
	const struct ibv_tmh *header = &endpoint->tags->header;
	struct soft_cqe *cqe = soft_cq_reserve(endpoint->cq, endpoint);

	if (!cqe)
		return;
	wc.wr_id = tag->wr_id;
	wc.opcode = IBV_WC_TM_RECV;
	wc.qp_num = endpoint->number;
	wc.src_qp = endpoint->view.peer_qpn;
	if (request && request->message.opcode != SOFT_SEND) {
		wc.imm_data = request->message.immediate;
		wc.wc_flags |= request->message.opcode == SOFT_SEND_INV ? IBV_WC_WITH_INV
									: IBV_WC_WITH_IMM;
	}
	*cqe = (struct soft_cqe){ .wc = wc, .freed = &endpoint->rq->freed, .endpoint = endpoint };
	if (wc.wc_flags & IBV_WC_TM_MATCH) {
		cqe->details.tagged.tag = be64toh(header->tag);
		cqe->details.tagged.priv = be32toh(header->app_ctx);
	}
	soft_cq_commit(endpoint->cq, cqe,
		       request && (request->message.flags & SOFT_MESSAGE_SOLICITED));
}

/* Gives the message at hand its last completion. */
static void finish(struct soft_endpoint *endpoint, const struct soft_request *request,
		   struct ibv_wc wc)
{
	struct soft_tag_receiver *receiver = endpoint->tags;

	complete(endpoint, receiver->tag, request, wc);
	soft_tags_recycle(receiver->tags, receiver->tag);
	receiver->tag = NULL;
}

static struct soft_wqe *post(struct soft_sq *sq, const struct soft_tag *tag,
			     enum soft_opcode opcode, uint32_t length)
{
	struct soft_wqe *wqe = soft_sq_wqe(sq, sq->posted++);

	*wqe = (struct soft_wqe){ .wr_id = tag->handle, .opcode = opcode, .length = length };
	return wqe;
}

/* The send queue has room, since it is as deep as all of the SRQ's tags need. */
static void start_rendezvous(struct soft_request *request, struct soft_rendezvous headers)
{
	struct soft_qp *qp = soft_endpoint_qp(request->endpoint);
	struct soft_tag_receiver *receiver = qp->endpoint.tags;
	uint32_t length = be32toh(headers.rvh.len);
	struct soft_tag *tag = receiver->tag;
	struct soft_wqe *wqe = post(&qp->sq, tag, SOFT_READ, length);

	wqe->addr = be64toh(headers.rvh.va);
	wqe->rkey = be32toh(headers.rvh.rkey);
	wqe->sges[0] = (struct ibv_sge){ tag->sge.addr, length, tag->sge.lkey };

	headers.tmh.opcode = IBV_TMH_FIN;
	wqe = post(&qp->sq, tag, SOFT_SEND, sizeof(headers));
	wqe->flags = SOFT_FENCE | SOFT_INLINED | SOFT_ANSWERS;
	memcpy(soft_wqe_data(wqe), &headers, sizeof(headers));

	post(&qp->sq, tag, SOFT_RENDEZVOUS_END, length);
	complete(&qp->endpoint, tag, request,
		 (struct ibv_wc){ .byte_len = length, .wc_flags = IBV_WC_TM_MATCH });
	soft_list_append(&receiver->fetching, &tag->member);
	receiver->tag = NULL;
	soft_sq_schedule(qp);
}

void soft_rendezvous_end(struct soft_qp *qp, const struct soft_wqe *wqe, enum ibv_wc_status status)
{
	struct soft_tag_receiver *receiver = qp->endpoint.tags;
	struct soft_tag *tag = soft_list_first(&receiver->fetching, struct soft_tag, member);
	struct ibv_wc wc = { .status = status };

	/* Only the first of its requests to fail still finds it. */
	if (soft_list_empty(&receiver->fetching) || tag->handle != wqe->wr_id)
		return;
	if (status == IBV_WC_SUCCESS)
		wc = (struct ibv_wc){ .byte_len = wqe->length, .wc_flags = IBV_WC_TM_DATA_VALID };
	complete(&qp->endpoint, tag, NULL, wc);
	soft_tags_recycle(receiver->tags, tag);
}

/* Whether the message at hand is a rendezvous that the device can carry out. */
static bool can_fetch(const struct soft_request *request, struct soft_rendezvous *headers)
{
	const struct soft_tag_receiver *receiver = request->endpoint->tags;
	const struct soft_message *message = &request->message;

	if (receiver->header.opcode != IBV_TMH_RNDV ||
	    (message->flags & SOFT_MESSAGE_WHOLE) != SOFT_MESSAGE_WHOLE ||
	    message->length < sizeof(*headers) || message->length > SOFT_MAX_RENDEZVOUS_HEADER)
		return false;
	memcpy(headers, request->payload, sizeof(*headers));
	return be32toh(headers->rvh.len) <= receiver->tag->sge.length;
}

/*
 * An eager message leaves its header behind, and must fit. A rendezvous that is left to software is
 * stored as it came, as far as there is room.
 */
static enum soft_verdict fill_tag(struct soft_request *request)
{
	const struct soft_message *message = &request->message;
	bool first = message->flags & SOFT_MESSAGE_FIRST, last = message->flags & SOFT_MESSAGE_LAST;
	struct soft_endpoint *endpoint = request->endpoint;
	struct soft_tag_receiver *receiver = endpoint->tags;
	bool eager = receiver->header.opcode == IBV_TMH_EAGER;
	uint32_t skip = eager && first ? sizeof(receiver->header) : 0;
	const struct ibv_sge *sge = &receiver->tag->sge;
	struct soft_context *context = endpoint->context;
	uint32_t offset = first ? 0 : receiver->filled;
	uint32_t length = soft_min(message->length - skip, sge->length - offset);
	struct ibv_wc wc = { .wc_flags = first ? IBV_WC_TM_MATCH : 0 };

	if (eager && length < message->length - skip) {
		wc.status = IBV_WC_LOC_LEN_ERR;
		finish(endpoint, NULL, wc);
		return soft_request_refuse(request, SOFT_RECEIVE_TOO_SHORT,
					   "an eager message is longer than its tag's %u bytes",
					   sge->length);
	}
	if (!soft_sgl_transfer(&context->keys, (struct soft_sgl){ sge, endpoint->rq->pd }, offset,
			       request->payload + skip, length, SOFT_STORE, context->reason)) {
		wc.status = IBV_WC_LOC_PROT_ERR;
		finish(endpoint, NULL, wc);
		return SOFT_RECEIVE_FAULT;
	}
	receiver->filled = offset + length;
	if (last) {
		wc.status = eager ? IBV_WC_SUCCESS : IBV_WC_TM_RNDV_INCOMPLETE;
		wc.byte_len = receiver->filled;
		wc.wc_flags |= IBV_WC_TM_DATA_VALID;
		finish(endpoint, request, wc);
	} else if (first) {
		wc.byte_len = message->total - skip;
		complete(endpoint, receiver->tag, request, wc);
	}
	return SOFT_ACCEPTED;
}

static enum soft_verdict receive_expected(struct soft_request *request)
{
	const struct soft_message *message = &request->message;
	struct soft_rendezvous headers;

	if (message->opcode == SOFT_SEND_INV && (message->flags & SOFT_MESSAGE_LAST) &&
	    !soft_invalidate(request->endpoint, message->immediate, true))
		return SOFT_INVALID;
	if (!can_fetch(request, &headers))
		return fill_tag(request);
	start_rendezvous(request, headers);
	return SOFT_ACCEPTED;
}

static void set_unexpected(struct soft_tag_receiver *receiver, bool unexpected)
{
	receiver->tags->arriving += unexpected - receiver->unexpected;
	receiver->unexpected = unexpected;
}

/* It is received as on any SRQ, and then its completion is told apart. */
static enum soft_verdict receive_other(struct soft_request *request)
{
	struct soft_tag_receiver *receiver = request->endpoint->tags;
	struct soft_cq *cq = request->endpoint->cq;
	uint32_t head = load_relaxed(&cq->head);
	struct soft_cqe *cqe = soft_cq_next(cq);
	enum soft_verdict verdict = soft_receive_fragment(request);

	if (verdict == SOFT_ACCEPTED && !(request->message.flags & SOFT_MESSAGE_LAST))
		return verdict;
	if (verdict == SOFT_ACCEPTED && load_relaxed(&cq->head) != head) {
		receiver->tags->unexpected += receiver->unexpected;
		cqe->wc.opcode = receiver->unexpected ? IBV_WC_TM_RECV : IBV_WC_TM_NO_TAG;
		cqe->wc.wc_flags |= soft_tags_need_report(receiver->tags) ? IBV_WC_TM_SYNC_REQ : 0;
		cqe->details = (union soft_cqe_details){ 0 };
	}
	set_unexpected(receiver, false);
	return verdict;
}

static void read_header(struct soft_tag_receiver *receiver, const struct soft_request *request)
{
	struct ibv_tmh *header = &receiver->header;
	bool tagged;

	header->opcode = IBV_TMH_NO_TAG;
	if (request->message.length >= sizeof(*header))
		memcpy(header, request->payload, sizeof(*header));
	tagged = header->opcode == IBV_TMH_EAGER || header->opcode == IBV_TMH_RNDV;
	receiver->tag = tagged ? soft_tags_match(receiver->tags, be64toh(header->tag)) : NULL;
	set_unexpected(receiver, tagged && !receiver->tag);
}

enum soft_verdict soft_tags_receive(struct soft_request *request)
{
	struct soft_tag_receiver *receiver = request->endpoint->tags;

	if (request->message.flags & SOFT_MESSAGE_FIRST) {
		if (receiver->tag)
			return soft_request_refuse(request, SOFT_INVALID,
						   "the end of the last message is missing");
		read_header(receiver, request);
	}
	return receiver->tag ? receive_expected(request) : receive_other(request);
}

void soft_tags_flush(struct soft_qp *qp)
{
	if (qp->endpoint.tags->tag)
		finish(&qp->endpoint, NULL, (struct ibv_wc){ .status = IBV_WC_WR_FLUSH_ERR });
	set_unexpected(qp->endpoint.tags, false);
}

/* Software will never see these, so it could never report a count that includes them. */
static void uncount_unpolled(const struct soft_endpoint *endpoint)
{
	const struct soft_cq *cq = endpoint->cq;

	for (uint32_t age = soft_min(soft_cq_count(cq), cq->mask + 1); age; age--) {
		const struct soft_cqe *cqe =
			&cq->entries[(load_relaxed(&cq->head) - age) & cq->mask];

		if (cqe->endpoint == endpoint && cqe->wc.opcode == IBV_WC_TM_RECV &&
		    cqe->wc.status == IBV_WC_SUCCESS &&
		    !(cqe->wc.wc_flags & (IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID)))
			endpoint->tags->tags->unexpected--;
	}
}

void soft_tags_forget(struct soft_endpoint *endpoint)
{
	struct soft_tag_receiver *receiver = endpoint->tags;

	uncount_unpolled(endpoint);
	soft_list_for_each(tag, &receiver->fetching, struct soft_tag, member)
		soft_tags_recycle(receiver->tags, tag);
	if (receiver->tag)
		soft_tags_recycle(receiver->tags, receiver->tag);
	receiver->tag = NULL;
	set_unexpected(receiver, false);
}
