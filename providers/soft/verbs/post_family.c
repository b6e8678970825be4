/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The QP burst family of ibv_exp_query_intf. */
#include "transport/ethernet/wire.h"
#include "verbs/ethernet/post.h"
#include "verbs/families.h"
#include "verbs/post.h"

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

const struct ibv_exp_qp_burst_family_v1 soft_qp_family = {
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
