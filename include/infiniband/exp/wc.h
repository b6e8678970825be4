/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Work completions, and polling for them. */
#ifndef INFINIBAND_EXP_WC_H
#define INFINIBAND_EXP_WC_H

#include <infiniband/exp/context.h>

/* Receives have the bit IBV_EXP_WC_RECV set. */
enum ibv_exp_wc_opcode {
	IBV_EXP_WC_SEND = 0,
	IBV_EXP_WC_RDMA_WRITE = 1,
	IBV_EXP_WC_RDMA_READ = 2,
	IBV_EXP_WC_COMP_SWAP = 3,
	IBV_EXP_WC_FETCH_ADD = 4,
	IBV_EXP_WC_BIND_MW = 5,
	IBV_EXP_WC_LOCAL_INV = 6,
	IBV_EXP_WC_MASKED_COMP_SWAP = 9,
	IBV_EXP_WC_MASKED_FETCH_ADD = 10,
	IBV_EXP_WC_TSO = 11,
	IBV_EXP_WC_RECV = 0x80,
	IBV_EXP_WC_RECV_RDMA_WITH_IMM = 0x81,
	IBV_EXP_WC_TM_ADD = 0xc0,
	IBV_EXP_WC_TM_DEL = 0xc1,
	IBV_EXP_WC_TM_SYNC = 0xc2,
	IBV_EXP_WC_TM_RECV = 0xc3,
	IBV_EXP_WC_TM_NO_TAG = 0xc4,
	IBV_EXP_WC_RECV_NOP = 0xc5,
	IBV_EXP_WC_UMR = 0x100,
};

__extension__ enum ibv_exp_wc_flags {
	IBV_EXP_WC_GRH = 1ULL << 0,
	IBV_EXP_WC_WITH_IMM = 1ULL << 1,
	IBV_EXP_WC_WITH_INV = 1ULL << 3, /* imm_data is the key, in host order */
	IBV_EXP_WC_WITH_SL = 1ULL << 36, /* this and the next five: that member is valid */
	IBV_EXP_WC_WITH_SLID = 1ULL << 37,
	IBV_EXP_WC_WITH_TIMESTAMP = 1ULL << 38,
	IBV_EXP_WC_QP = 1ULL << 39,
	IBV_EXP_WC_SRQ = 1ULL << 40,
	IBV_EXP_WC_DCT = 1ULL << 41,
	IBV_EXP_WC_RX_IP_CSUM_OK = 1ULL << 42,
	IBV_EXP_WC_RX_TCP_UDP_CSUM_OK = 1ULL << 43,
	IBV_EXP_WC_RX_IPV4_PACKET = 1ULL << 44,
	IBV_EXP_WC_RX_IPV6_PACKET = 1ULL << 45,
	IBV_EXP_WC_RX_TUNNEL_PACKET = 1ULL << 46,
	IBV_EXP_WC_RX_OUTER_IP_CSUM_OK = 1ULL << 47,
	IBV_EXP_WC_RX_OUTER_TCP_UDP_CSUM_OK = 1ULL << 48,
	IBV_EXP_WC_RX_OUTER_IPV4_PACKET = 1ULL << 49,
	IBV_EXP_WC_RX_OUTER_IPV6_PACKET = 1ULL << 50,
	IBV_EXP_WC_TM_SYNC_REQ = 1ULL << 51,
	IBV_EXP_WC_TM_DEL_FAILED = 1ULL << 52,
	IBV_EXP_WC_TM_MATCH = 1ULL << 53,
	IBV_EXP_WC_TM_DATA_VALID = 1ULL << 54,
	IBV_EXP_WC_TM_RNDV_INCOMPLETE = 1ULL << 55,
	IBV_EXP_WC_MP_WR_MORE_IN_MSG = 1ULL << 56,
	IBV_EXP_WC_MP_WR_CONSUMED = 1ULL << 57,
};

/* Up to dlid_path_bits this follows struct ibv_wc. */
struct ibv_exp_wc {
	uint64_t wr_id;
	enum ibv_wc_status status;
	enum ibv_exp_wc_opcode exp_opcode;
	uint32_t vendor_err;
	__extension__ union {
		uint32_t byte_len;
		/* Where a packet lies in a multi-packet buffer. */
		struct {
			uint16_t strides_offset;
			uint16_t byte_len;
		} mp_wr;
	};
	uint32_t imm_data; /* network order */
	uint32_t qp_num;
	uint32_t src_qp;
	int reserved; /* enum ibv_wc_flags */
	uint16_t pkey_index;
	uint16_t slid;
	uint8_t sl;
	uint8_t dlid_path_bits;
	uint64_t timestamp;
	struct ibv_qp *qp;
	struct ibv_srq *srq;
	struct ibv_exp_dct *dct;
	uint64_t exp_wc_flags; /* enum ibv_exp_wc_flags */
	struct {
		uint64_t tag;
		uint32_t priv;
	} tm_info;
};

/*
 * Takes up to @num_entries completions from the queue that ibv_poll_cq() drains. Returns their
 * number, or a negative value. @wc_size is the caller's sizeof(*wc): the stride of the array,
 * beyond which nothing is written.
 */
static inline int ibv_exp_poll_cq(struct ibv_cq *ibcq, int num_entries, struct ibv_exp_wc *wc,
				  uint32_t wc_size)
{
	struct verbs_context_exp *end = verbs_exp_block_end(ibcq->context);

	/* Every block has this slot, and it is never empty. */
	return end ? end[-1].drv_exp_ibv_poll_cq(ibcq, num_entries, wc, wc_size) : -errno;
}

BEGIN_C_DECLS

/* Returns a constant string that names @opcode, even if it is not a known one. */
const char *ibv_exp_wc_opcode_str(enum ibv_exp_wc_opcode opcode);

END_C_DECLS

#endif
