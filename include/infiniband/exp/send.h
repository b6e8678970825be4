/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Send requests, and posting them. */
#ifndef INFINIBAND_EXP_SEND_H
#define INFINIBAND_EXP_SEND_H

#include <infiniband/exp/context.h>
#include <infiniband/exp/mw.h>
#include <infiniband/exp/umr.h>

enum ibv_exp_wr_opcode {
	IBV_EXP_WR_RDMA_WRITE = 0,
	IBV_EXP_WR_RDMA_WRITE_WITH_IMM = 1,
	IBV_EXP_WR_SEND = 2,
	IBV_EXP_WR_SEND_WITH_IMM = 3,
	IBV_EXP_WR_RDMA_READ = 4,
	IBV_EXP_WR_ATOMIC_CMP_AND_SWP = 5,
	IBV_EXP_WR_ATOMIC_FETCH_AND_ADD = 6,
	IBV_EXP_WR_LOCAL_INV = 7,
	IBV_EXP_WR_BIND_MW = 8,
	IBV_EXP_WR_SEND_WITH_INV = 9,
	IBV_EXP_WR_TSO = 0x4f,
	IBV_EXP_WR_SEND_ENABLE = 0x60, /* this and the next two: see task */
	IBV_EXP_WR_RECV_ENABLE = 0x61,
	IBV_EXP_WR_CQE_WAIT = 0x62,
	IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP = 0x63,
	IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD = 0x64,
	IBV_EXP_WR_NOP = 0x65, /* sends nothing; completes in order */
	IBV_EXP_WR_UMR_FILL = 0x66,
	IBV_EXP_WR_UMR_INVALIDATE = 0x67,
};

__extension__ enum ibv_exp_send_flags {
	IBV_EXP_SEND_FENCE = 1ULL << 0,
	IBV_EXP_SEND_SIGNALED = 1ULL << 1,
	IBV_EXP_SEND_SOLICITED = 1ULL << 2,
	IBV_EXP_SEND_INLINE = 1ULL << 3,
	IBV_EXP_SEND_IP_CSUM = 1ULL << 32,
	IBV_EXP_SEND_WITH_CALC = 1ULL
				 << 33, /* reduce the operands by op.calc and send the result */
	IBV_EXP_SEND_WAIT_EN_LAST = 1ULL << 34,	     /* closes a group of waits or enables */
	IBV_EXP_SEND_EXT_ATOMIC_INLINE = 1ULL << 35, /* required on masked atomics */
};

enum ibv_exp_calc_op {
	IBV_EXP_CALC_OP_ADD,
	IBV_EXP_CALC_OP_MAXLOC,
	IBV_EXP_CALC_OP_BAND,
	IBV_EXP_CALC_OP_BXOR,
	IBV_EXP_CALC_OP_BOR,
	IBV_EXP_CALC_OP_NUMBER,
};

enum ibv_exp_calc_data_type {
	IBV_EXP_CALC_DATA_TYPE_INT,
	IBV_EXP_CALC_DATA_TYPE_UINT,
	IBV_EXP_CALC_DATA_TYPE_FLOAT,
	IBV_EXP_CALC_DATA_TYPE_NUMBER,
};

enum ibv_exp_calc_data_size {
	IBV_EXP_CALC_DATA_SIZE_64_BIT,
	IBV_EXP_CALC_DATA_SIZE_NUMBER,
};

/*
 * If the target equals compare_val in the bits of compare_mask, the bits of swap_mask are replaced
 * from swap_val. Here and in struct ibv_exp_fetch_add, an operand of up to 8 bytes is a host-order
 * value, and a wider one is the address of host-order 64-bit words.
 */
struct ibv_exp_cmp_swap {
	uint64_t compare_mask;
	uint64_t compare_val;
	uint64_t swap_val;
	uint64_t swap_mask;
};

struct ibv_exp_fetch_add {
	uint64_t add_val;
	uint64_t field_boundary; /* the top bit of each field; its carry is dropped */
};

enum ibv_exp_send_wr_comp_mask {
	IBV_EXP_SEND_WR_ATTR_RESERVED = 1 << 0,
};

/* Members that the opcode does not use are never read. */
struct ibv_exp_send_wr {
	uint64_t wr_id;
	struct ibv_exp_send_wr *next;
	struct ibv_sge *sg_list;
	int num_sge;
	enum ibv_exp_wr_opcode exp_opcode;
	int reserved;
	union {
		uint32_t imm_data; /* network order */
		uint32_t invalidate_rkey;
	} ex;
	union {
		struct {
			uint64_t remote_addr;
			uint32_t rkey;
		} rdma;
		struct {
			uint64_t remote_addr;
			uint64_t compare_add;
			uint64_t swap;
			uint32_t rkey;
		} atomic;
		struct {
			struct ibv_ah *ah;
			uint32_t remote_qpn;
			uint32_t remote_qkey;
		} ud;
	} wr;
	__extension__ union {
		union {
			struct {
				uint32_t remote_srqn;
			} xrc;
		} qp_type;
		uint32_t xrc_remote_srq_num;
	};
	union {
		struct {
			uint64_t remote_addr;
			uint32_t rkey;
		} rdma;
		struct {
			uint64_t remote_addr;
			uint64_t compare_add;
			uint64_t swap;
			uint32_t rkey;
		} atomic;
		/* Blocks the send queue until the CQ has produced that many more entries. */
		struct {
			struct ibv_cq *cq;
			int32_t cq_count;
		} cqe_wait;
		/* Releases requests of a managed queue; 0 means all that are posted. */
		struct {
			struct ibv_qp *qp;
			int32_t wqe_count;
		} wqe_enable;
	} task;
	union {
		struct {
			enum ibv_exp_calc_op calc_op;
			enum ibv_exp_calc_data_type data_type;
			enum ibv_exp_calc_data_size data_size;
		} calc;
	} op;
	/* The destination of each request on a DC initiator. */
	struct {
		struct ibv_ah *ah;
		uint64_t dct_access_key;
		uint32_t dct_number;
	} dc;
	__extension__ union {
		struct {
			struct ibv_mw *mw;
			uint32_t rkey;
			struct ibv_exp_mw_bind_info bind_info;
		} bind_mw;
		struct {
			void *hdr;
			uint16_t hdr_sz;
			uint16_t mss;
		} tso;
	};
	uint64_t exp_send_flags; /* enum ibv_exp_send_flags */
	uint32_t comp_mask;
	union {
		struct {
			uint32_t umr_type; /* enum ibv_exp_umr_wr_type */
			struct ibv_exp_mkey_list_container *memory_objects; /* unless inline */
			uint64_t exp_access;
			struct ibv_mr *modified_mr;
			uint64_t base_addr; /* where the filled key starts */
			uint32_t num_mrs;
			union {
				struct ibv_exp_mem_region *mem_reg_list;
				struct {
					struct ibv_exp_mem_repeat_block *mem_repeat_block_list;
					size_t *repeat_count;
					uint32_t stride_dim;
				} rb;
			} mem_list;
		} umr;
		struct {
			uint32_t log_arg_sz; /* log2 of the operand's bytes */
			uint64_t remote_addr;
			uint32_t rkey;
			union {
				struct {
					union {
						struct ibv_exp_cmp_swap cmp_swap;
						struct ibv_exp_fetch_add fetch_add;
					} op;
				} inline_data;
			} wr_data;
		} masked_atomics;
	} ext_op;
};

/*
 * Posts a list of requests. On failure it returns an errno value and stores the refused request in
 * @bad_wr; those before it stay posted. The list, its SGEs and inline data are free on return.
 */
static inline int ibv_exp_post_send(struct ibv_qp *qp, struct ibv_exp_send_wr *wr,
				    struct ibv_exp_send_wr **bad_wr)
{
	struct verbs_context_exp *end = verbs_exp_block_end(qp->context);

	if (!end) {
		*bad_wr = wr;
		return -errno;
	}
	/* Every block has this slot, and it is never empty. */
	return end[-1].drv_exp_post_send(qp, wr, bad_wr);
}

BEGIN_C_DECLS

/* Returns a constant string that names @opcode, even if it is not a known one. */
const char *ibv_exp_wr_opcode_str(enum ibv_exp_wr_opcode opcode);

END_C_DECLS

#endif
