/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The CQ family of ibv_exp_query_intf. */
#include "transport/ethernet/wire.h"
#include "verbs/families.h"
#include "verbs/poll.h"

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

const struct ibv_exp_cq_family_v1 soft_cq_family = {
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
