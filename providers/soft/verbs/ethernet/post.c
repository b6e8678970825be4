/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Posting frames. */
#include "verbs/ethernet/post.h"

#include "transport/ethernet/wire.h"
#include "verbs/ops.h"

int soft_wqe_make_tso(const struct soft_verbs_qp *qp, struct soft_wqe *wqe, const void *header,
		      uint32_t header_size, uint32_t mss)
{
	struct ibv_context *ibv = qp->ibv.context;

	if (soft_require(ibv, header_size <= qp->qp.wire->max_tso_header,
			 "hdr_sz is %u, and the QP's max_tso_header is %u", header_size,
			 qp->qp.wire->max_tso_header) ||
	    soft_require(ibv, header && soft_packet_is_tso_header(header, header_size),
			 "hdr must be exactly the Ethernet, IP and TCP headers") ||
	    soft_require(ibv, mss && mss <= SOFT_MAX_FRAME - header_size,
			 "mss is %u, and must be from 1 to %u", mss, SOFT_MAX_FRAME - header_size))
		return EINVAL;
	wqe->opcode = SOFT_TSO;
	wqe->frame.header = header_size;
	wqe->frame.mss = mss;
	wqe->frame.checksums = true;
	memcpy(soft_wqe_tso_header(&qp->qp.sq, wqe), header, header_size);
	return 0;
}

int soft_wqe_check_frame(const struct soft_verbs_qp *qp, const struct soft_wqe *wqe)
{
	if (wqe->opcode != SOFT_TSO)
		return 0;
	return soft_check_limit(qp->ibv.context, "the payload of a TSO", wqe->length, SOFT_MAX_TSO);
}

static int build(struct soft_verbs_qp *qp, const struct ibv_send_wr *wr)
{
	bool segmented = wr->opcode == IBV_WR_TSO;
	struct soft_wqe *wqe;
	int error = soft_post_start(
		qp, wr->wr_id, segmented || wr->opcode == IBV_WR_SEND ? SOFT_SEND : SOFT_NO_OPCODE,
		wr->send_flags, &wqe);

	if (error)
		return error;
	soft_wqe_make_frame(wqe, wr->send_flags & IBV_SEND_IP_CSUM);
	if (segmented && soft_wqe_make_tso(qp, wqe, wr->tso.hdr, wr->tso.hdr_sz, wr->tso.mss))
		return EINVAL;
	return soft_wqe_set_buffers(qp, wqe, wr->sg_list, wr->num_sge)
		       ?: soft_wqe_check_frame(qp, wqe);
}

int soft_post_frames(struct soft_verbs_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	int error = 0;
	SOFT_POSTING(qp);

	for (; wr && !(error = build(qp, wr)); wr = wr->next)
		qp->qp.sq.posted++;
	soft_sq_run(&qp->qp);
	if (error) {
		*bad_wr = wr;
		errno = error;
	}
	return error;
}

/* A frame has nothing that only the exp request can say. */
int soft_post_exp_frames(struct soft_verbs_qp *qp, struct ibv_exp_send_wr *wr,
			 struct ibv_exp_send_wr **bad_wr)
{
	return verbs_exp_fallback_ops()->drv_exp_post_send(&qp->ibv, wr, bad_wr);
}
