/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for the QP and WQ interface families, which send without waiting for a flush. */
#include "exp/fallback/wrapper.h"

#define BATCH 32

/* The TUNNEL flag asks for inner checksums, which stock's one flag does not promise. */
static const struct flag_pair send_flags[] = {
	{ IBV_EXP_QP_BURST_SIGNALED, IBV_SEND_SIGNALED },
	{ IBV_EXP_QP_BURST_SOLICITED, IBV_SEND_SOLICITED },
	{ IBV_EXP_QP_BURST_IP_CSUM, IBV_SEND_IP_CSUM },
	{ IBV_EXP_QP_BURST_FENCE, IBV_SEND_FENCE },
};

/* Sends @messages messages, each gathered from @each consecutive SGEs. */
static int send_messages(struct ibv_qp *qp, struct ibv_sge *sges, uint32_t messages, uint32_t each,
			 uint32_t flags, unsigned int stable_flags)
{
	struct ibv_send_wr batch[BATCH], *bad;

	if (unlikely((flags & IBV_EXP_QP_BURST_TUNNEL) && (flags & IBV_EXP_QP_BURST_IP_CSUM)))
		return refuse_inexact(qp->context, "IBV_EXP_QP_BURST_TUNNEL");
	stable_flags |= TO_STABLE(send_flags, flags);
	while (messages) {
		uint32_t count = MIN(messages, BATCH);
		int result;

		for (uint32_t i = 0; i < count; i++, sges += each)
			batch[i] = (struct ibv_send_wr){
				.next = i + 1 < count ? &batch[i + 1] : NULL,
				.sg_list = sges,
				.num_sge = (int)each,
				.opcode = IBV_WR_SEND,
				.send_flags = stable_flags,
			};
		result = ibv_post_send(qp, batch, &bad);
		if (unlikely(result))
			return stable_failed(qp->context, "ibv_post_send", result);
		messages -= count;
	}
	return 0;
}

static int send_pending(struct ibv_qp *qp, uint64_t addr, uint32_t length, uint32_t lkey,
			uint32_t flags)
{
	return send_messages(qp, &(struct ibv_sge){ addr, length, lkey }, 1, 1, flags, 0);
}

static int send_pending_inline(struct ibv_qp *qp, void *addr, uint32_t length, uint32_t flags)
{
	return send_messages(qp, &(struct ibv_sge){ (uintptr_t)addr, length, 0 }, 1, 1, flags,
			     IBV_SEND_INLINE);
}

static int send_pending_sg_list(struct ibv_qp *qp, struct ibv_sge *sges, uint32_t count,
				uint32_t flags)
{
	return send_messages(qp, sges, 1, count, flags, 0);
}

static int send_flush(struct ibv_qp *qp)
{
	(void)qp;
	return 0;
}

static int send_burst(struct ibv_qp *qp, struct ibv_sge *sges, uint32_t count, uint32_t flags)
{
	return send_messages(qp, sges, count, 1, flags, 0);
}

/* Posts @receives buffers of @each SGEs to @qp, or if that is NULL to @wq. */
static int post_buffers(struct ibv_qp *qp, struct ibv_wq *wq, struct ibv_sge *sges,
			uint32_t receives, uint32_t each)
{
	struct ibv_recv_wr batch[BATCH], *bad;

	while (receives) {
		uint32_t count = MIN(receives, BATCH);
		int result;

		for (uint32_t i = 0; i < count; i++, sges += each)
			batch[i] = (struct ibv_recv_wr){
				.next = i + 1 < count ? &batch[i + 1] : NULL,
				.sg_list = sges,
				.num_sge = (int)each,
			};
		result = qp ? ibv_post_recv(qp, batch, &bad) : ibv_post_wq_recv(wq, batch, &bad);
		if (unlikely(result))
			return stable_failed(qp ? qp->context : wq->context, "posting a receive",
					     result);
		receives -= count;
	}
	return 0;
}

static int qp_recv_burst(struct ibv_qp *qp, struct ibv_sge *sges, uint32_t count)
{
	return post_buffers(qp, NULL, sges, count, 1);
}

static int wq_recv_burst(struct ibv_exp_wq *wq, struct ibv_sge *sges, uint32_t count)
{
	return post_buffers(NULL, WRAPPER_OF(wq)->stable, sges, count, 1);
}

static int wq_recv_sg_list(struct ibv_exp_wq *wq, struct ibv_sge *sges, uint32_t count)
{
	return post_buffers(NULL, WRAPPER_OF(wq)->stable, sges, 1, count);
}

static const struct ibv_exp_qp_burst_family qp_family = {
	.send_pending = send_pending,
	.send_pending_inline = send_pending_inline,
	.send_pending_sg_list = send_pending_sg_list,
	.send_flush = send_flush,
	.send_burst = send_burst,
	.recv_burst = qp_recv_burst,
};

static const struct ibv_exp_wq_family wq_family = {
	.recv_sg_list = wq_recv_sg_list,
	.recv_burst = wq_recv_burst,
};

#define VERDICT(status, sentence) (*why = (sentence), IBV_EXP_INTF_STAT_##status)

static enum ibv_exp_query_intf_status judge_qp(struct ibv_context *context, const struct ibv_qp *qp,
					       const char **why)
{
	if (qp->context != context)
		return VERDICT(INVAL_OBJ, "obj is not a QP of this context");
	if (qp->state < IBV_QPS_INIT || qp->state > IBV_QPS_RTS)
		return VERDICT(INVAL_OBJ_STATE, "the QP must be in INIT, RTR or RTS");
	if (qp->qp_type != IBV_QPT_RC && qp->qp_type != IBV_QPT_UC &&
	    qp->qp_type != IBV_QPT_RAW_PACKET)
		return VERDICT(INVAL_PARARM, "the QP must be RC, UC or raw packet");
	return IBV_EXP_INTF_STAT_OK;
}

static enum ibv_exp_query_intf_status
judge(struct ibv_context *context, const struct ibv_exp_query_intf_params *params, const char **why)
{
	bool of_qp = params->intf == IBV_EXP_INTF_QP_BURST;
	uint32_t hints = of_qp ? IBV_EXP_QP_BURST_CREATE_ENABLE_MULTI_PACKET_SEND_WR : 0;

	if (params->intf_scope == IBV_EXP_INTF_VENDOR ||
	    params->intf_scope == IBV_EXP_INTF_VENDOR_EXPERIMENTAL)
		return VERDICT(VENDOR_NOT_SUPPORTED, "no plug-in has this vendor_guid");
	if (params->intf_scope != IBV_EXP_INTF_GLOBAL ||
	    (!of_qp && params->intf != IBV_EXP_INTF_WQ))
		return VERDICT(INTF_NOT_SUPPORTED,
			       "only the global QP and WQ families have an exact fallback");
	if (!params->obj)
		return VERDICT(INVAL_OBJ, "obj is NULL");
	if (params->intf_version)
		return VERDICT(VERSION_NOT_SUPPORTED, "only intf_version 0 has an exact fallback");
	if (params->flags)
		return VERDICT(FLAGS_NOT_SUPPORTED, "flags must be 0");
	if (params->family_flags & ~hints)
		return VERDICT(FAMILY_FLAGS_NOT_SUPPORTED,
			       "family_flags has bits with no exact fallback");
	if (of_qp)
		return judge_qp(context, params->obj, why);
	return wrapper_find(context, WRAPS_WQ, params->obj, "obj")
		       ? IBV_EXP_INTF_STAT_OK
		       : VERDICT(INVAL_OBJ, "obj is not a WQ of this context");
}

void *fallback_query_intf(struct ibv_context *context, struct ibv_exp_query_intf_params *params,
			  enum ibv_exp_query_intf_status *status)
{
	const char *why = NULL;

	*status = judge(context, params, &why);
	if (why)
		FAIL_OBJECT(verbs_exp_refuse(context, EINVAL, "%s", why));
	return params->intf == IBV_EXP_INTF_WQ ? (void *)&wq_family : (void *)&qp_family;
}

bool fallback_owns_intf(const void *intf)
{
	return intf == &wq_family || intf == &qp_family;
}

int fallback_release_intf(struct ibv_context *context, void *intf,
			  struct ibv_exp_release_intf_params *params)
{
	(void)context, (void)intf, (void)params;
	return 0;
}
