/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The QP and CQ families of ibv_exp_query_intf. */
#include "verbs/ethernet/post.h"
#include "transport/ethernet/wire.h"
#include "verbs/ops.h"
#include "verbs/poll.h"
#include "verbs/post.h"

#define NEWEST_VERSION 1

/* Hardware wants the Ethernet header, with room for a VLAN tag, within the first buffer. */
#define INLINE_HEADER (ETH_HLEN + SOFT_VLAN_SIZE)

static SOFT_NOINLINE int make_frame(struct soft_verbs_qp *qp, struct soft_wqe *wqe,
				    uint32_t first_length, uint32_t flags, const uint16_t *tag)
{
	bool checksums = flags & IBV_EXP_QP_BURST_IP_CSUM;
	struct ibv_context *ibv = qp->ibv.context;

	if (soft_require(ibv, qp->qp.wire, "only a raw packet QP can insert a VLAN tag") ||
	    soft_require(ibv, first_length > INLINE_HEADER,
			 "a frame's first buffer must be longer than %d bytes", INLINE_HEADER))
		return EINVAL;
	if (checksums && (flags & IBV_EXP_QP_BURST_TUNNEL))
		return verbs_exp_refuse(ibv, EOPNOTSUPP,
					"the device has no checksums inside tunnels");
	soft_wqe_make_frame(wqe, checksums);
	wqe->frame.inserts_vlan = tag;
	wqe->frame.vlan = tag ? *tag : 0;
	return 0;
}

SOFT_INLINE int queue_send(struct soft_verbs_qp *qp, const struct ibv_sge *sges, uint32_t count,
			   uint32_t flags, unsigned int wqe_flags, const uint16_t *tag)
{
	struct soft_wqe *wqe;
	int error;

	wqe_flags |= (flags & IBV_EXP_QP_BURST_SIGNALED ? SOFT_SIGNALED : 0) |
		     (flags & IBV_EXP_QP_BURST_SOLICITED ? SOFT_SOLICITED : 0) |
		     (flags & IBV_EXP_QP_BURST_FENCE ? SOFT_FENCE : 0);
	error = soft_post_start(qp, 0, SOFT_SEND, wqe_flags, &wqe)
			?: soft_wqe_set_buffers(qp, wqe, sges, count);
	if (unlikely(qp->ibv.qp_type == IBV_QPT_RAW_PACKET || tag) && !error)
		error = make_frame(qp, wqe, count ? sges->length : 0, flags, tag);
	qp->qp.sq.posted += !error;
	return error;
}

SOFT_INLINE int queue_one(struct ibv_qp *ibv, const struct ibv_sge *sges, uint32_t count,
			  uint32_t flags, unsigned int wqe_flags, const uint16_t *tag)
{
	SOFT_POSTING(to_qp(ibv));

	return queue_send(to_qp(ibv), sges, count, flags, wqe_flags, tag);
}

static int send_pending(struct ibv_qp *ibv, uint64_t addr, uint32_t length, uint32_t lkey,
			uint32_t flags)
{
	return queue_one(ibv, &(struct ibv_sge){ addr, length, lkey }, 1, flags, 0, NULL);
}

static int send_pending_inline(struct ibv_qp *ibv, void *addr, uint32_t length, uint32_t flags)
{
	return queue_one(ibv, &(struct ibv_sge){ (uintptr_t)addr, length, 0 }, 1, flags,
			 SOFT_INLINED, NULL);
}

static int send_pending_sg_list(struct ibv_qp *ibv, struct ibv_sge *sges, uint32_t count,
				uint32_t flags)
{
	return queue_one(ibv, sges, count, flags, 0, NULL);
}

static int send_burst(struct ibv_qp *ibv, struct ibv_sge *sges, uint32_t count, uint32_t flags)
{
	int error = 0;
	SOFT_POSTING(to_qp(ibv));

	for (uint32_t i = 0; i < count && likely(!error); i++)
		error = queue_send(to_qp(ibv), &sges[i], 1, flags, 0, NULL);
	soft_sq_run(&to_qp(ibv)->qp);
	return error;
}

static int send_flush(struct ibv_qp *ibv)
{
	return send_burst(ibv, NULL, 0, 0);
}

static int recv_burst(struct ibv_qp *ibv, struct ibv_sge *sges, uint32_t count)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	SOFT_LOCKED(qp->qp.endpoint.context);
	int error = soft_post_receives_begin(qp);

	if (unlikely(error))
		return error;
	for (uint32_t i = 0; i < count && likely(!error); i++)
		error = soft_post_receive(ibv->context, &qp->qp.rq, 0, &sges[i], 1);
	soft_post_qp_receives_end(qp);
	return error;
}

static int send_pending_vlan(struct ibv_qp *ibv, uint64_t addr, uint32_t length, uint32_t lkey,
			     uint32_t flags, uint16_t *tag)
{
	return queue_one(ibv, &(struct ibv_sge){ addr, length, lkey }, 1, flags, 0, tag);
}

static int send_pending_inline_vlan(struct ibv_qp *ibv, void *addr, uint32_t length, uint32_t flags,
				    uint16_t *tag)
{
	return queue_one(ibv, &(struct ibv_sge){ (uintptr_t)addr, length, 0 }, 1, flags,
			 SOFT_INLINED, tag);
}

static int send_pending_sg_list_vlan(struct ibv_qp *ibv, struct ibv_sge *sges, uint32_t count,
				     uint32_t flags, uint16_t *tag)
{
	return queue_one(ibv, sges, count, flags, 0, tag);
}

/* Version 1 of each family begins with version 0. */
static const struct ibv_exp_qp_burst_family_v1 qp_family = {
	.send_pending = send_pending,
	.send_pending_inline = send_pending_inline,
	.send_pending_sg_list = send_pending_sg_list,
	.send_flush = send_flush,
	.send_burst = send_burst,
	.recv_burst = recv_burst,
	.send_pending_vlan = send_pending_vlan,
	.send_pending_inline_vlan = send_pending_inline_vlan,
	.send_pending_sg_list_vlan = send_pending_sg_list_vlan,
};

static bool is_plain_receive(const struct soft_cqe *cqe)
{
	return cqe->wc.status == IBV_WC_SUCCESS && cqe->wc.opcode == IBV_WC_RECV &&
	       !(cqe->wc.wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV));
}

static int32_t poll_cnt(struct ibv_cq *ibv, uint32_t most)
{
	const struct soft_cqe *cqe = NULL;
	struct soft_poll poll;
	uint32_t count = 0;

	if (!soft_poll_begin(&poll, &to_cq(ibv)->cq))
		return 0;
	for (; count < most && (cqe = soft_cq_peek(poll.cq)); count++) {
		if (cqe->wc.opcode & IBV_WC_RECV ? !is_plain_receive(cqe)
						 : cqe->wc.status != IBV_WC_SUCCESS)
			break;
		soft_poll_next(poll.cq);
	}
	soft_poll_end(&poll);
	return count || !cqe ? (int32_t)count : -1;
}

/* The outputs that a variant of poll_length has. The others are NULL. */
struct outputs {
	void *buffer;
	uint32_t *inlined, *flags, *offset;
	uint16_t *tag;
	uint64_t *timestamp;
};

SOFT_INLINE int32_t take_receive(struct soft_verbs_cq *cq, struct soft_cqe *cqe, struct outputs out)
{
	union soft_cqe_details details =
		unlikely(soft_cqe_is_frame(cqe)) ? cqe->details : (union soft_cqe_details){ 0 };

	if (unlikely(cqe->inlined) && out.buffer) {
		memcpy(out.buffer, soft_rwqe_inline_data(cqe->endpoint->rq, cqe->inlined),
		       cqe->wc.byte_len);
		cqe->inlined = NULL;
		if (out.inlined)
			*out.inlined = 1;
	}
	if (out.flags)
		*out.flags =
			details.frame.flags |
			(out.timestamp && cq->cq.timestamps ? IBV_EXP_CQ_RX_WITH_TIMESTAMP : 0);
	if (out.timestamp && cq->cq.timestamps)
		*out.timestamp = soft_exp_timestamp(cq, cqe);
	if (out.offset)
		*out.offset = details.frame.offset;
	if (out.tag && (details.frame.flags & IBV_EXP_CQ_RX_CVLAN_STRIPPED_V1))
		*out.tag = details.frame.vlan;
	soft_poll_next(&cq->cq);
	return (int32_t)cqe->wc.byte_len;
}

static int32_t poll_receive(struct ibv_cq *ibv, struct outputs out)
{
	struct soft_poll poll;
	struct soft_cqe *cqe;
	int32_t length = 0;

	if (out.flags)
		*out.flags = 0;
	if (!soft_poll_begin(&poll, &to_cq(ibv)->cq))
		return 0;
	cqe = soft_cq_peek(poll.cq);
	if (cqe)
		length = is_plain_receive(cqe) ? take_receive(to_cq(ibv), cqe, out) : -1;
	soft_poll_end(&poll);
	return length;
}

static int32_t poll_length_flags_cvlan_ts(struct ibv_cq *ibv, void *buffer, uint32_t *inlined,
					  uint32_t *flags, uint16_t *tag, uint64_t *timestamp)
{
	return poll_receive(ibv, (struct outputs){ buffer, inlined, flags, NULL, tag, timestamp });
}

static int32_t poll_length_flags_mp_rq_cvlan_ts(struct ibv_cq *ibv, uint32_t *offset,
						uint32_t *flags, uint16_t *tag, uint64_t *timestamp)
{
	return poll_receive(ibv, (struct outputs){ NULL, NULL, flags, offset, tag, timestamp });
}

static int32_t poll_length(struct ibv_cq *ibv, void *buffer, uint32_t *inlined)
{
	return poll_length_flags_cvlan_ts(ibv, buffer, inlined, NULL, NULL, NULL);
}

static int32_t poll_length_flags(struct ibv_cq *ibv, void *buffer, uint32_t *inlined,
				 uint32_t *flags)
{
	return poll_length_flags_cvlan_ts(ibv, buffer, inlined, flags, NULL, NULL);
}

static int32_t poll_length_flags_cvlan(struct ibv_cq *ibv, void *buffer, uint32_t *inlined,
				       uint32_t *flags, uint16_t *tag)
{
	return poll_length_flags_cvlan_ts(ibv, buffer, inlined, flags, tag, NULL);
}

static int32_t poll_length_flags_ts(struct ibv_cq *ibv, void *buffer, uint32_t *inlined,
				    uint32_t *flags, uint64_t *timestamp)
{
	return poll_length_flags_cvlan_ts(ibv, buffer, inlined, flags, NULL, timestamp);
}

static int32_t poll_length_flags_mp_rq(struct ibv_cq *ibv, uint32_t *offset, uint32_t *flags)
{
	return poll_length_flags_mp_rq_cvlan_ts(ibv, offset, flags, NULL, NULL);
}

static int32_t poll_length_flags_mp_rq_cvlan(struct ibv_cq *ibv, uint32_t *offset, uint32_t *flags,
					     uint16_t *tag)
{
	return poll_length_flags_mp_rq_cvlan_ts(ibv, offset, flags, tag, NULL);
}

static int32_t poll_length_flags_mp_rq_ts(struct ibv_cq *ibv, uint32_t *offset, uint32_t *flags,
					  uint64_t *timestamp)
{
	return poll_length_flags_mp_rq_cvlan_ts(ibv, offset, flags, NULL, timestamp);
}

static const struct ibv_exp_cq_family_v1 cq_family = {
	.poll_cnt = poll_cnt,
	.poll_length = poll_length,
	.poll_length_flags = poll_length_flags,
	.poll_length_flags_mp_rq = poll_length_flags_mp_rq,
	.poll_length_flags_cvlan = poll_length_flags_cvlan,
	.poll_length_flags_mp_rq_cvlan = poll_length_flags_mp_rq_cvlan,
	.poll_length_flags_ts = poll_length_flags_ts,
	.poll_length_flags_mp_rq_ts = poll_length_flags_mp_rq_ts,
	.poll_length_flags_cvlan_ts = poll_length_flags_cvlan_ts,
	.poll_length_flags_mp_rq_cvlan_ts = poll_length_flags_mp_rq_cvlan_ts,
};

static void *refuse_family(struct ibv_context *ibv, enum ibv_exp_query_intf_status *status,
			   enum ibv_exp_query_intf_status verdict, const char *rule)
{
	*status = verdict;
	verbs_exp_refuse(ibv, EINVAL, "%s", rule);
	return NULL;
}

static bool is_object(struct ibv_context *ibv, const void *object, enum soft_kind kind,
		      size_t offset)
{
	SOFT_LOCKED(to_transport(ibv));

	soft_list_for_each(known, &to_verbs_context(ibv)->objects, struct soft_object, member)
		if ((uint8_t *)known + offset == object)
			return known->kind == kind;
	return false;
}

static void *query_intf(struct ibv_context *ibv, struct ibv_exp_query_intf_params *params,
			enum ibv_exp_query_intf_status *status)
{
	bool of_cq = params->intf == IBV_EXP_INTF_CQ;
	struct ibv_exp_query_intf_params oldest = *params;

	if (params->intf_scope != IBV_EXP_INTF_GLOBAL || params->intf > IBV_EXP_INTF_CQ)
		return verbs_exp_fallback_ops()->drv_exp_query_intf(ibv, params, status);
	if (!is_object(ibv, params->obj, of_cq ? SOFT_CQ : SOFT_QP,
		       of_cq ? offsetof(struct soft_verbs_cq, ibv)
			     : offsetof(struct soft_verbs_qp, ibv)))
		return refuse_family(
			ibv, status, IBV_EXP_INTF_STAT_INVAL_OBJ,
			"obj is not the family's kind of object, or not of this context");
	if (params->intf_version > NEWEST_VERSION)
		return refuse_family(ibv, status, IBV_EXP_INTF_STAT_VERSION_NOT_SUPPORTED,
				     "intf_version must be 0 or 1");
	if (of_cq && (params->flags || params->family_flags))
		return refuse_family(ibv, status,
				     params->flags ? IBV_EXP_INTF_STAT_FLAGS_NOT_SUPPORTED
						   : IBV_EXP_INTF_STAT_FAMILY_FLAGS_NOT_SUPPORTED,
				     "flags and family_flags must be 0");
	*status = IBV_EXP_INTF_STAT_OK;
	if (of_cq)
		return (void *)&cq_family;
	/* The library's own QP family takes the same QPs and flags. */
	oldest.intf_version = 0;
	if (!verbs_exp_fallback_ops()->drv_exp_query_intf(ibv, &oldest, status))
		return NULL;
	if (to_qp(params->obj)->qp.sq.managed)
		return refuse_family(ibv, status, IBV_EXP_INTF_STAT_INVAL_PARARM,
				     "the QP's send queue is managed");
	return (void *)&qp_family;
}

void soft_set_families_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_query_intf = query_intf);
}
