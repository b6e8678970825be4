/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receiving frames: steering, offloads, and multi-packet buffers. */
#include <isa-l/crc.h>

#include "transport/ethernet/wire.h"
#include "transport/receive.h"

#define STABLE_CHECKSUM_OK                                                                         \
	(IBV_EXP_CQ_RX_IPV4_PACKET | IBV_EXP_CQ_RX_IP_CSUM_OK | IBV_EXP_CQ_RX_TCP_UDP_CSUM_OK)

struct arrival {
	struct soft_request *request;
	const uint8_t *bytes;
	uint32_t length;
	struct soft_packet packet;
	uint16_t flags; /* enum ibv_exp_cq_family_flags */
};

static bool strips_vlan(const struct soft_sink *sink, const struct arrival *arrival)
{
	return (sink->flags & IBV_WQ_FLAGS_CVLAN_STRIPPING) &&
	       !memcmp(arrival->bytes + SOFT_VLAN_OFFSET, &(__be16){ htobe16(ETH_P_8021Q) },
		       sizeof(__be16));
}

static uint32_t stored_length(const struct soft_sink *sink, const struct arrival *arrival)
{
	return arrival->length - (strips_vlan(sink, arrival) ? SOFT_VLAN_SIZE : 0) +
	       (sink->flags & IBV_WQ_FLAGS_SCATTER_FCS ? ETH_FCS_LEN : 0);
}

static uint32_t strides_for(const struct soft_sink *sink, uint32_t length)
{
	return ((sink->shift + length - 1) >> sink->log_stride_size) + 1;
}

/* Completes @length bytes of the oldest buffer, and takes it from the queue if it is used up. */
static void complete(struct soft_sink *sink, const struct arrival *arrival, uint32_t length,
		     union soft_cqe_details details)
{
	bool used_up = !sink->strides || (details.frame.flags & IBV_EXP_CQ_RX_MULTI_PACKET_LAST_V1);
	bool good = (details.frame.flags & STABLE_CHECKSUM_OK) == STABLE_CHECKSUM_OK;
	struct soft_endpoint *endpoint = sink->endpoint;
	struct soft_cqe *cqe = soft_cq_reserve(endpoint->cq, endpoint);
	struct soft_rq *rq = endpoint->rq;
	uint64_t wr_id = soft_rq_peek(rq)->wr_id;

	if (used_up) {
		soft_rq_take(endpoint->context, rq);
		sink->next_stride = 0;
	}
	if (!cqe) {
		rq->freed += used_up;
		return;
	}
	*cqe = (struct soft_cqe){
		.wc = { .wr_id = wr_id,
			.opcode = IBV_WC_RECV,
			.byte_len = length,
			.qp_num = endpoint->number,
			.wc_flags = good ? IBV_WC_IP_CSUM_OK : 0 },
		.freed = &rq->freed,
		.slots = used_up,
		.details = details,
		.endpoint = endpoint,
	};
	soft_cq_commit(endpoint->cq, cqe, arrival->request->message.flags & SOFT_MESSAGE_SOLICITED);
}

/* The buffer that the frame goes to, or NULL. One that has too little left ends with a filler. */
static const struct soft_rwqe *find_buffer(struct soft_sink *sink, const struct arrival *arrival)
{
	if (sink->next_stride &&
	    sink->next_stride + strides_for(sink, stored_length(sink, arrival)) > sink->strides)
		complete(sink, arrival, 0,
			 (union soft_cqe_details){
				 .frame = { .offset = sink->next_stride << sink->log_stride_size,
					    .flags = IBV_EXP_CQ_RX_MULTI_PACKET_LAST_V1 } });
	return soft_rq_peek(sink->endpoint->rq);
}

void soft_sink_flush(struct soft_sink *sink)
{
	sink->failed = true;
	sink->endpoint->accepting = false;
	sink->next_stride = 0;
	soft_endpoint_flush_receives(sink->endpoint, sink->endpoint->rq);
}

static void fail(struct soft_sink *sink, const struct soft_rwqe *rwqe, enum ibv_wc_status status)
{
	struct soft_endpoint *endpoint = sink->endpoint;

	soft_rq_take(endpoint->context, endpoint->rq);
	soft_endpoint_fail_receive(endpoint, rwqe->wr_id, status);
	if (endpoint->qp) {
		soft_qp_fail(soft_endpoint_qp(endpoint));
	} else {
		soft_endpoint_keep_reason(endpoint);
		soft_sink_flush(sink);
	}
}

static bool store(const struct soft_sink *sink, const struct soft_rwqe *rwqe, uint32_t *offset,
		  const void *bytes, uint32_t length)
{
	struct soft_context *context = sink->endpoint->context;

	*offset += length;
	return soft_sgl_transfer(&context->keys,
				 (struct soft_sgl){ rwqe->sges, sink->endpoint->rq->pd },
				 *offset - length, bytes, length, SOFT_STORE, context->reason);
}

static bool scatter(const struct soft_sink *sink, const struct soft_rwqe *rwqe, uint32_t offset,
		    const struct arrival *arrival)
{
	uint32_t start = strips_vlan(sink, arrival) ? SOFT_VLAN_OFFSET + SOFT_VLAN_SIZE : 0;
	uint32_t fcs;

	if ((start && !store(sink, rwqe, &offset, arrival->bytes, SOFT_VLAN_OFFSET)) ||
	    !store(sink, rwqe, &offset, arrival->bytes + start, arrival->length - start))
		return false;
	if (!(sink->flags & IBV_WQ_FLAGS_SCATTER_FCS))
		return true;
	fcs = htole32(crc32_gzip_refl(0, arrival->bytes, arrival->length));
	return store(sink, rwqe, &offset, &fcs, sizeof(fcs));
}

static void deliver(struct soft_sink *sink, const struct soft_rwqe *rwqe, uint32_t flow_tag,
		    const struct arrival *arrival)
{
	uint32_t offset = (sink->next_stride << sink->log_stride_size) + sink->shift;
	uint32_t length = stored_length(sink, arrival), room = rwqe->length;
	union soft_cqe_details details = { .frame = { flow_tag, offset, arrival->flags, 0 } };

	if (sink->strides)
		room = soft_min(room, sink->strides << sink->log_stride_size);
	if (offset + length > room) {
		soft_context_explain(sink->endpoint->context,
				     "a frame of %u bytes at offset %u met a receive of %u", length,
				     offset, room);
		fail(sink, rwqe, IBV_WC_LOC_LEN_ERR);
		return;
	}
	if (!scatter(sink, rwqe, offset, arrival)) {
		fail(sink, rwqe, IBV_WC_LOC_PROT_ERR);
		return;
	}
	if (strips_vlan(sink, arrival)) {
		details.frame.flags |= IBV_EXP_CQ_RX_CVLAN_STRIPPED_V1;
		details.frame.vlan = be16toh(arrival->packet.fields.vlan);
	}
	if (sink->strides && (sink->next_stride += strides_for(sink, length)) == sink->strides)
		details.frame.flags |= IBV_EXP_CQ_RX_MULTI_PACKET_LAST_V1;
	complete(sink, arrival, length, details);
}

/* As from a switch, a unicast frame does not come back to the QP that sent it. */
static bool is_echo(const struct soft_rule *rule, const struct arrival *arrival)
{
	const struct soft_endpoint *endpoint = rule->wire->own.endpoint;

	return endpoint->number == soft_request_source_qpn(arrival->request) &&
	       rule->rank != SOFT_RANK_SNIFFER &&
	       (endpoint->blocks_own_multicast || !(arrival->packet.fields.dst_mac[0] & 1));
}

/* Lists the queues that get the frame, each once and with its foremost rule. */
static struct soft_sink *steer(struct soft_station *station, const struct arrival *arrival)
{
	const union soft_fields *fields = &arrival->packet.fields;
	struct soft_sink *sinks = NULL;

	for (const struct soft_rule *rule = soft_rules_match(&station->rules, fields); rule;
	     rule = rule->next_match) {
		struct soft_wire *wire = rule->wire;
		struct soft_sink *sink =
			wire->rss ? wire->table[soft_rss_hash(wire->rss, fields) & wire->table_mask]
				  : &wire->own;

		if (!sink->endpoint->accepting || sink->endpoint->doomed || is_echo(rule, arrival))
			continue;
		if (!sink->rule) {
			sink->next = sinks;
			sinks = sink;
		}
		if (!sink->rule || rule->rank < sink->rule->rank)
			sink->rule = rule;
	}
	return sinks;
}

enum soft_verdict soft_frame_receive(struct soft_request *request)
{
	struct arrival arrival = { .request = request,
				   .bytes = request->payload,
				   .length = request->message.length };
	struct soft_station *station = request->peer->context->station;
	enum soft_verdict verdict = SOFT_ACCEPTED;
	struct soft_sink *sinks;

	if (!station || arrival.length < ETH_ZLEN)
		return SOFT_ACCEPTED;
	soft_packet_parse(&arrival.packet, arrival.bytes, arrival.length);
	sinks = steer(station, &arrival);
	/* It goes to all queues at once or waits for all, so none can get it twice. */
	for (struct soft_sink *sink = sinks; sink; sink = sink->next) {
		request->endpoint = sink->endpoint;
		if (!find_buffer(sink, &arrival) && soft_receive_starved(request) == SOFT_LATER)
			verdict = SOFT_LATER;
	}
	if (sinks && verdict == SOFT_ACCEPTED)
		arrival.flags = soft_packet_verify(&arrival.packet, arrival.bytes, arrival.length);
	for (struct soft_sink *sink = sinks; sink; sink = sink->next) {
		const struct soft_rwqe *rwqe = soft_rq_peek(sink->endpoint->rq);

		if (rwqe && verdict == SOFT_ACCEPTED)
			deliver(sink, rwqe, sink->rule->flow_tag, &arrival);
		sink->rule = NULL;
	}
	return verdict;
}

uint64_t soft_frame_detail_exp(const struct soft_cqe *cqe, struct ibv_exp_wc *wc, uint32_t size)
{
	uint16_t flags = soft_cqe_is_frame(cqe) ? cqe->details.frame.flags : 0;

	(void)size;
	if (cqe->wc.opcode == IBV_WC_TSO)
		wc->exp_opcode = IBV_EXP_WC_TSO;
	return (flags & IBV_EXP_CQ_RX_IP_CSUM_OK ? IBV_EXP_WC_RX_IP_CSUM_OK : 0) |
	       (flags & IBV_EXP_CQ_RX_TCP_UDP_CSUM_OK ? IBV_EXP_WC_RX_TCP_UDP_CSUM_OK : 0) |
	       (flags & IBV_EXP_CQ_RX_IPV4_PACKET ? IBV_EXP_WC_RX_IPV4_PACKET : 0) |
	       (flags & IBV_EXP_CQ_RX_IPV6_PACKET ? IBV_EXP_WC_RX_IPV6_PACKET : 0);
}
