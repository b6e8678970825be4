/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Interface families and raw entry points: data paths that skip the dispatch. */
#ifndef INFINIBAND_EXP_INTF_H
#define INFINIBAND_EXP_INTF_H

#include <infiniband/exp/context.h>

enum ibv_exp_func_name {
	IBV_EXP_POST_SEND_FUNC,
	IBV_EXP_POLL_CQ_FUNC,
	IBV_POST_SEND_FUNC,
	IBV_POLL_CQ_FUNC,
	IBV_POST_RECV_FUNC,
};

/* The types of what ibv_exp_get_provider_func() returns. */
typedef int (*drv_exp_post_send_func)(struct ibv_qp *qp, struct ibv_exp_send_wr *wr,
				      struct ibv_exp_send_wr **bad_wr);
typedef int (*drv_exp_poll_cq_func)(struct ibv_cq *cq, int num_entries, struct ibv_exp_wc *wc,
				    uint32_t wc_size);
typedef int (*drv_post_send_func)(struct ibv_qp *qp, struct ibv_send_wr *wr,
				  struct ibv_send_wr **bad_wr);
typedef int (*drv_poll_cq_func)(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);
typedef int (*drv_post_recv_func)(struct ibv_qp *qp, struct ibv_recv_wr *wr,
				  struct ibv_recv_wr **bad_wr);

/* Returns the function behind a data-path verb. It is valid for every object of @context. */
static inline void *ibv_exp_get_provider_func(struct ibv_context *context,
					      enum ibv_exp_func_name name)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx(context);

	if (!block)
		return NULL;

	switch (name) {
	case IBV_EXP_POST_SEND_FUNC:
		return __extension__(void *) block->drv_exp_post_send;
	case IBV_EXP_POLL_CQ_FUNC:
		return __extension__(void *) block->drv_exp_ibv_poll_cq;
	case IBV_POST_SEND_FUNC:
		return __extension__(void *) context->ops.post_send;
	case IBV_POLL_CQ_FUNC:
		return __extension__(void *) context->ops.poll_cq;
	case IBV_POST_RECV_FUNC:
		return __extension__(void *) context->ops.post_recv;
	default:
		errno = ENOSYS;
		return NULL;
	}
}

/* In family_flags, for IBV_EXP_INTF_QP_BURST. */
enum ibv_exp_qp_burst_family_create_flags {
	IBV_EXP_QP_BURST_CREATE_DISABLE_ETH_LOOPBACK = 1 << 0,
	IBV_EXP_QP_BURST_CREATE_ENABLE_MULTI_PACKET_SEND_WR = 1 << 1,
};

/* The flags of its sends. */
enum ibv_exp_qp_burst_family_flags {
	IBV_EXP_QP_BURST_SIGNALED = 1 << 0,
	IBV_EXP_QP_BURST_SOLICITED = 1 << 1,
	IBV_EXP_QP_BURST_IP_CSUM = 1 << 2,
	IBV_EXP_QP_BURST_TUNNEL = 1 << 3,
	IBV_EXP_QP_BURST_FENCE = 1 << 4,
};

/*
 * Sends without a wr_id, which check neither queue space nor sizes. The _pending calls queue one
 * message, and send_flush starts them. The _burst calls post a message per SGE. All return 0 or an
 * errno value.
 */
struct ibv_exp_qp_burst_family {
	int (*send_pending)(struct ibv_qp *qp, uint64_t addr, uint32_t length, uint32_t lkey,
			    uint32_t flags);
	int (*send_pending_inline)(struct ibv_qp *qp, void *addr, uint32_t length, uint32_t flags);
	int (*send_pending_sg_list)(struct ibv_qp *qp, struct ibv_sge *sg_list, uint32_t num,
				    uint32_t flags);
	int (*send_flush)(struct ibv_qp *qp);
	int (*send_burst)(struct ibv_qp *qp, struct ibv_sge *msg_list, uint32_t num,
			  uint32_t flags);
	int (*recv_burst)(struct ibv_qp *qp, struct ibv_sge *msg_list, uint32_t num);
};

/* The _vlan calls also insert an 802.1Q tag, given in host order. */
struct ibv_exp_qp_burst_family_v1 {
	int (*send_pending)(struct ibv_qp *qp, uint64_t addr, uint32_t length, uint32_t lkey,
			    uint32_t flags);
	int (*send_pending_inline)(struct ibv_qp *qp, void *addr, uint32_t length, uint32_t flags);
	int (*send_pending_sg_list)(struct ibv_qp *qp, struct ibv_sge *sg_list, uint32_t num,
				    uint32_t flags);
	int (*send_flush)(struct ibv_qp *qp);
	int (*send_burst)(struct ibv_qp *qp, struct ibv_sge *msg_list, uint32_t num,
			  uint32_t flags);
	int (*recv_burst)(struct ibv_qp *qp, struct ibv_sge *msg_list, uint32_t num);

	int (*send_pending_vlan)(struct ibv_qp *qp, uint64_t addr, uint32_t length, uint32_t lkey,
				 uint32_t flags, uint16_t *vlan_tci);
	int (*send_pending_inline_vlan)(struct ibv_qp *qp, void *addr, uint32_t length,
					uint32_t flags, uint16_t *vlan_tci);
	int (*send_pending_sg_list_vlan)(struct ibv_qp *qp, struct ibv_sge *sg_list, uint32_t num,
					 uint32_t flags, uint16_t *vlan_tci);
};

/* recv_sg_list posts one receive of all the SGEs, and recv_burst one for each. */
struct ibv_exp_wq_family {
	int (*recv_sg_list)(struct ibv_exp_wq *wq, struct ibv_sge *sg_list, uint32_t num_sg);
	int (*recv_burst)(struct ibv_exp_wq *wq, struct ibv_sge *msg_list, uint32_t num);
};

/* What the poll_length_flags calls report. */
enum ibv_exp_cq_family_flags {
	IBV_EXP_CQ_RX_IP_CSUM_OK = 1 << 0,
	IBV_EXP_CQ_RX_TCP_UDP_CSUM_OK = 1 << 1,
	IBV_EXP_CQ_RX_IPV4_PACKET = 1 << 2,
	IBV_EXP_CQ_RX_IPV6_PACKET = 1 << 3,
	IBV_EXP_CQ_RX_TUNNEL_PACKET = 1 << 4,
	IBV_EXP_CQ_RX_OUTER_IP_CSUM_OK = 1 << 5,
	IBV_EXP_CQ_RX_OUTER_TCP_UDP_CSUM_OK = 1 << 6,
	IBV_EXP_CQ_RX_OUTER_IPV4_PACKET = 1 << 7,
	IBV_EXP_CQ_RX_OUTER_IPV6_PACKET = 1 << 8,
	IBV_EXP_CQ_RX_MULTI_PACKET_LAST_V1 = 1 << 9,
	IBV_EXP_CQ_RX_CVLAN_STRIPPED_V1 = 1 << 10,
	IBV_EXP_CQ_RX_TCP_PACKET = 1 << 11,
	IBV_EXP_CQ_RX_UDP_PACKET = 1 << 12,
	IBV_EXP_CQ_RX_WITH_TIMESTAMP = 1 << 13,
};

/*
 * poll_cnt takes up to @max successful completions and returns their number. The others take one
 * receive and return its length, or 0 if there is none; inline data goes to @buf if that is given,
 * and sets @inl. Any other kind of entry gives -1 and stays queued for ibv_poll_cq().
 */
struct ibv_exp_cq_family {
	int32_t (*poll_cnt)(struct ibv_cq *cq, uint32_t max);
	int32_t (*poll_length)(struct ibv_cq *cq, void *buf, uint32_t *inl);
	int32_t (*poll_length_flags)(struct ibv_cq *cq, void *buf, uint32_t *inl, uint32_t *flags);
};

/* These add the offset in a multi-packet buffer, the stripped VLAN tag, or the timestamp. */
struct ibv_exp_cq_family_v1 {
	int32_t (*poll_cnt)(struct ibv_cq *cq, uint32_t max);
	int32_t (*poll_length)(struct ibv_cq *cq, void *buf, uint32_t *inl);
	int32_t (*poll_length_flags)(struct ibv_cq *cq, void *buf, uint32_t *inl, uint32_t *flags);

	int32_t (*poll_length_flags_mp_rq)(struct ibv_cq *cq, uint32_t *offset, uint32_t *flags);
	int32_t (*poll_length_flags_cvlan)(struct ibv_cq *cq, void *buf, uint32_t *inl,
					   uint32_t *flags, uint16_t *vlan_tci);
	int32_t (*poll_length_flags_mp_rq_cvlan)(struct ibv_cq *cq, uint32_t *offset,
						 uint32_t *flags, uint16_t *vlan_tci);
	int32_t (*poll_length_flags_ts)(struct ibv_cq *cq, void *buf, uint32_t *inl,
					uint32_t *flags, uint64_t *ts);
	int32_t (*poll_length_flags_mp_rq_ts)(struct ibv_cq *cq, uint32_t *offset, uint32_t *flags,
					      uint64_t *ts);
	int32_t (*poll_length_flags_cvlan_ts)(struct ibv_cq *cq, void *buf, uint32_t *inl,
					      uint32_t *flags, uint16_t *vlan_tci, uint64_t *ts);
	int32_t (*poll_length_flags_mp_rq_cvlan_ts)(struct ibv_cq *cq, uint32_t *offset,
						    uint32_t *flags, uint16_t *vlan_tci,
						    uint64_t *ts);
};

enum ibv_exp_intf_scope {
	IBV_EXP_INTF_GLOBAL,
	IBV_EXP_INTF_EXPERIMENTAL,
	IBV_EXP_INTF_VENDOR,
	IBV_EXP_INTF_VENDOR_EXPERIMENTAL,
};

enum ibv_exp_intf_family {
	IBV_EXP_INTF_QP_BURST,
	IBV_EXP_INTF_CQ,
	IBV_EXP_INTF_WQ,
	IBV_EXP_INTF_RESERVED,
};

enum ibv_exp_experimental_intf_family {
	IBV_EXP_EXPERIMENTAL_INTF_RESERVED,
};

enum ibv_exp_query_intf_flags {
	IBV_EXP_QUERY_INTF_FLAG_ENABLE_CHECKS = 1 << 0,
};

enum ibv_exp_query_intf_comp_mask {
	IBV_EXP_QUERY_INTF_RESERVED = 1 << 0,
};

struct ibv_exp_query_intf_params {
	uint32_t flags; /* enum ibv_exp_query_intf_flags */
	enum ibv_exp_intf_scope intf_scope;
	uint64_t vendor_guid;  /* for the vendor scopes */
	uint32_t intf;	       /* enum ibv_exp_intf_family */
	uint32_t intf_version; /* 1 for the _v1 tables */
	void *obj;	       /* the QP, CQ or WQ */
	void *family_params;
	uint32_t family_flags;
	uint32_t comp_mask;
};

/* Returns a family's table for one object, or NULL with the reason in @status and errno. */
static inline void *ibv_exp_query_intf(struct ibv_context *context,
				       struct ibv_exp_query_intf_params *params,
				       enum ibv_exp_query_intf_status *status)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_query_intf);

	if (!block) {
		*status = IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED;
		return NULL;
	}
	return block->exp_query_intf(context, params, status);
}

enum ibv_exp_release_intf_comp_mask {
	IBV_EXP_RELEASE_INTF_RESERVED = 1 << 0,
};

struct ibv_exp_release_intf_params {
	uint32_t comp_mask;
};

/* Gives a table back. @params may be NULL. */
static inline int ibv_exp_release_intf(struct ibv_context *context, void *intf,
				       struct ibv_exp_release_intf_params *params)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, exp_release_intf);

	return block ? block->exp_release_intf(context, intf, params) : errno;
}

#endif
