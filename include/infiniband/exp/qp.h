/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creating and modifying queue pairs. */
#ifndef INFINIBAND_EXP_QP_H
#define INFINIBAND_EXP_QP_H

#include <infiniband/exp/context.h>

struct ibv_exp_peer_direct_attr;

enum ibv_exp_qp_create_flags {
	IBV_EXP_QP_CREATE_CROSS_CHANNEL = 1 << 2,      /* may post waits, enables and CALC */
	IBV_EXP_QP_CREATE_MANAGED_SEND = 1 << 3,       /* runs only enabled requests */
	IBV_EXP_QP_CREATE_MANAGED_RECV = 1 << 4,       /* uses only enabled buffers */
	IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW = 1 << 6, /* no queue-full test */
	IBV_EXP_QP_CREATE_IGNORE_RQ_OVERFLOW = 1 << 7,
	IBV_EXP_QP_CREATE_ATOMIC_BE_REPLY = 1 << 8,
	IBV_EXP_QP_CREATE_UMR = 1 << 9,		  /* needs max_inl_send_klms */
	IBV_EXP_QP_CREATE_EC_PARITY_EN = 1 << 10, /* may be a code stripe */
	IBV_EXP_QP_CREATE_RX_END_PADDING = 1 << 11,
	IBV_EXP_QP_CREATE_SCATTER_FCS = 1 << 12,
	IBV_EXP_QP_CREATE_TUNNEL_OFFLOADS = 1 << 13,
	IBV_EXP_QP_CREATE_INTERNAL_USE = 1 << 15,
	IBV_EXP_QP_CREATE_PACKET_BASED_CREDIT_MODE = 1 << 16,
	IBV_EXP_QP_CREATE_MASK = 0x13fdc, /* all but _INTERNAL_USE */
};

/* RSS and TSS groups of a parent QP and its children. */
enum ibv_exp_qpg_type {
	IBV_EXP_QPG_NONE = 0,
	IBV_EXP_QPG_PARENT = 1,
	IBV_EXP_QPG_CHILD_RX = 2,
	IBV_EXP_QPG_CHILD_TX = 4,
};

struct ibv_exp_qpg_init_attrib {
	uint32_t tss_child_count;
	uint32_t rss_child_count;
};

struct ibv_exp_qpg {
	uint32_t qpg_type; /* enum ibv_exp_qpg_type */
	__extension__ union {
		struct ibv_qp *qpg_parent;
		struct ibv_exp_qpg_init_attrib parent_attrib;
	};
};

enum ibv_exp_rx_hash_function_flags {
	IBV_EXP_RX_HASH_FUNC_TOEPLITZ = 1 << 0,
	IBV_EXP_RX_HASH_FUNC_XOR = 1 << 1,
};

enum ibv_exp_rx_hash_fields {
	IBV_EXP_RX_HASH_SRC_IPV4 = 1 << 0,
	IBV_EXP_RX_HASH_DST_IPV4 = 1 << 1,
	IBV_EXP_RX_HASH_SRC_IPV6 = 1 << 2,
	IBV_EXP_RX_HASH_DST_IPV6 = 1 << 3,
	IBV_EXP_RX_HASH_SRC_PORT_TCP = 1 << 4,
	IBV_EXP_RX_HASH_DST_PORT_TCP = 1 << 5,
	IBV_EXP_RX_HASH_SRC_PORT_UDP = 1 << 6,
	IBV_EXP_RX_HASH_DST_PORT_UDP = 1 << 7,
};

/* With the fields above: hash the headers inside a tunnel. */
#define IBV_EXP_RX_HASH_INNER (1ULL << 31)

/* Makes a QP that spreads packets over the work queues of a table. The key is copied. */
struct ibv_exp_rx_hash_conf {
	uint8_t rx_hash_function;
	uint8_t rx_hash_key_len;
	uint8_t *rx_hash_key;
	uint64_t rx_hash_fields_mask;
	struct ibv_exp_rwq_ind_table *rwq_ind_tbl;
};

enum ibv_exp_qp_init_attr_comp_mask {
	IBV_EXP_QP_INIT_ATTR_PD = 1 << 0,
	IBV_EXP_QP_INIT_ATTR_XRCD = 1 << 1,
	IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS = 1 << 2,
	IBV_EXP_QP_INIT_ATTR_INL_RECV = 1 << 3,
	IBV_EXP_QP_INIT_ATTR_QPG = 1 << 4,
	IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG = 1 << 5,
	IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS = 1 << 6,
	IBV_EXP_QP_INIT_ATTR_RESERVED = 1 << 7, /* keeps "RESERVED - 1" as old source meant it */
	IBV_EXP_QP_INIT_ATTR_RES_DOMAIN = 1 << 7,
	IBV_EXP_QP_INIT_ATTR_RX_HASH = 1 << 8,
	IBV_EXP_QP_INIT_ATTR_PORT = 1 << 9,
	IBV_EXP_QP_INIT_ATTR_PEER_DIRECT = 1 << 10,
	IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER = 1 << 11,
	IBV_EXP_QP_INIT_ATTR_ASSOCIATED_QPN = 1 << 12,
	IBV_EXP_QP_INIT_ATTR_RESERVED1 = 1 << 13,
};

/* A member after comp_mask is read only if its bit is set. */
struct ibv_exp_qp_init_attr {
	void *qp_context;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
	struct ibv_qp_cap cap; /* in and out */
	enum ibv_qp_type qp_type;
	int sq_sig_all;
	uint32_t comp_mask;
	struct ibv_pd *pd;
	struct ibv_xrcd *xrcd;
	uint32_t exp_create_flags; /* enum ibv_exp_qp_create_flags */
	uint32_t max_inl_recv;	   /* in and out: bytes delivered with the completion */
	struct ibv_exp_qpg qpg;
	uint32_t max_atomic_arg;    /* widest masked operand, in bytes */
	uint32_t max_inl_send_klms; /* in and out: entries in an inline UMR fill */
	struct ibv_exp_res_domain *res_domain;
	struct ibv_exp_rx_hash_conf *rx_hash_conf;
	uint8_t port_num;
	struct ibv_exp_peer_direct_attr *peer_direct_attrs; /* kept by pointer */
	uint16_t max_tso_header;
	uint32_t associated_qpn; /* UD: send under this QP's number */
};

/* Makes a QP in RESET and writes back the granted sizes. ibv_destroy_qp() destroys it. */
static inline struct ibv_qp *ibv_exp_create_qp(struct ibv_context *context,
					       struct ibv_exp_qp_init_attr *qp_init_attr)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, lib_exp_create_qp);

	return block ? block->lib_exp_create_qp(context, qp_init_attr) : NULL;
}

/* The low half is as in enum ibv_qp_attr_mask. */
__extension__ enum ibv_exp_qp_attr_mask {
	IBV_EXP_QP_STATE = 1ULL << 0,
	IBV_EXP_QP_CUR_STATE = 1ULL << 1,
	IBV_EXP_QP_EN_SQD_ASYNC_NOTIFY = 1ULL << 2,
	IBV_EXP_QP_ACCESS_FLAGS = 1ULL << 3,
	IBV_EXP_QP_PKEY_INDEX = 1ULL << 4,
	IBV_EXP_QP_PORT = 1ULL << 5,
	IBV_EXP_QP_QKEY = 1ULL << 6,
	IBV_EXP_QP_AV = 1ULL << 7,
	IBV_EXP_QP_PATH_MTU = 1ULL << 8,
	IBV_EXP_QP_TIMEOUT = 1ULL << 9,
	IBV_EXP_QP_RETRY_CNT = 1ULL << 10,
	IBV_EXP_QP_RNR_RETRY = 1ULL << 11,
	IBV_EXP_QP_RQ_PSN = 1ULL << 12,
	IBV_EXP_QP_MAX_QP_RD_ATOMIC = 1ULL << 13,
	IBV_EXP_QP_ALT_PATH = 1ULL << 14,
	IBV_EXP_QP_MIN_RNR_TIMER = 1ULL << 15,
	IBV_EXP_QP_SQ_PSN = 1ULL << 16,
	IBV_EXP_QP_MAX_DEST_RD_ATOMIC = 1ULL << 17,
	IBV_EXP_QP_PATH_MIG_STATE = 1ULL << 18,
	IBV_EXP_QP_CAP = 1ULL << 19,
	IBV_EXP_QP_DEST_QPN = 1ULL << 20,
	IBV_EXP_QP_GROUP_RSS = 1ULL << 53,
	IBV_EXP_QP_DC_KEY = 1ULL << 54,
	IBV_EXP_QP_FLOW_ENTROPY = 1ULL << 55,
	IBV_EXP_QP_OOO_RW_DATA_PLACEMENT = 1ULL << 56,
	IBV_EXP_QP_RATE_LIMIT = 1ULL << 57,
};

enum ibv_exp_qp_attr_comp_mask {
	IBV_EXP_QP_ATTR_FLOW_ENTROPY = 1 << 0,
	IBV_EXP_QP_ATTR_BURST_INFO = 1 << 1,
	IBV_EXP_QP_ATTR_RESERVED = 1 << 2,
};

/* Both sizes are in bytes. They need a non-zero rate limit in the same call. */
struct ibv_exp_burst_info {
	uint32_t max_burst_sz;
	uint16_t typical_pkt_sz;
};

struct ibv_exp_qp_attr {
	enum ibv_qp_state qp_state;
	enum ibv_qp_state cur_qp_state;
	enum ibv_mtu path_mtu;
	enum ibv_mig_state path_mig_state;
	uint32_t qkey;
	uint32_t rq_psn;
	uint32_t sq_psn;
	uint32_t dest_qp_num;
	int qp_access_flags;
	struct ibv_qp_cap cap;
	struct ibv_ah_attr ah_attr;
	struct ibv_ah_attr alt_ah_attr;
	uint16_t pkey_index;
	uint16_t alt_pkey_index;
	uint8_t en_sqd_async_notify;
	uint8_t sq_draining;
	uint8_t max_rd_atomic;
	uint8_t max_dest_rd_atomic;
	uint8_t min_rnr_timer;
	uint8_t port_num;
	uint8_t timeout;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	uint8_t alt_port_num;
	uint8_t alt_timeout;
	uint64_t dct_key;
	uint32_t comp_mask;
	uint32_t flow_entropy;
	uint32_t rate_limit; /* kbit/s; 0 for none */
	struct ibv_exp_burst_info burst_info;
};

/* Sets the attributes in @exp_attr_mask, under the stable transition rules: all, or none. */
static inline int ibv_exp_modify_qp(struct ibv_qp *qp, struct ibv_exp_qp_attr *attr,
				    uint64_t exp_attr_mask)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(qp->context, lib_exp_modify_qp);

	return block ? block->lib_exp_modify_qp(qp, attr, exp_attr_mask) : errno;
}

#endif
