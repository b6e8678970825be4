/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Peer-direct: another device, such as a GPU, starts work and waits for it. */
#ifndef INFINIBAND_PEER_OPS_H
#define INFINIBAND_PEER_OPS_H

#include <infiniband/verbs_exp.h>

enum ibv_exp_peer_op {
	IBV_EXP_PEER_OP_FENCE = 0,
	IBV_EXP_PEER_OP_RESERVED1 = 1,
	IBV_EXP_PEER_OP_STORE_QWORD = 2,
	IBV_EXP_PEER_OP_COPY_BLOCK = 3,
	IBV_EXP_PEER_OP_STORE_DWORD = 4,
	IBV_EXP_PEER_OP_POLL_AND_DWORD = 12, /* until word & data is non-zero */
	IBV_EXP_PEER_OP_POLL_NOR_DWORD = 13, /* until ~(word | data) is non-zero */
	IBV_EXP_PEER_OP_POLL_GEQ_DWORD = 14, /* until (int32_t)(word - data) >= 0 */
};

/* One bit per operation above. */
enum ibv_exp_peer_op_caps {
	IBV_EXP_PEER_OP_FENCE_CAP = 1 << 0,
	IBV_EXP_PEER_OP_STORE_QWORD_CAP = 1 << 2,
	IBV_EXP_PEER_OP_COPY_BLOCK_CAP = 1 << 3,
	IBV_EXP_PEER_OP_STORE_DWORD_CAP = 1 << 4,
	IBV_EXP_PEER_OP_POLL_AND_DWORD_CAP = 1 << 12,
	IBV_EXP_PEER_OP_POLL_NOR_DWORD_CAP = 1 << 13,
	IBV_EXP_PEER_OP_POLL_GEQ_DWORD_CAP = 1 << 14,
};

enum ibv_exp_peer_fence {
	IBV_EXP_PEER_FENCE_OP_READ = 1 << 0,
	IBV_EXP_PEER_FENCE_OP_WRITE = 1 << 1,
	IBV_EXP_PEER_FENCE_FROM_CPU = 1 << 2,
	IBV_EXP_PEER_FENCE_FROM_HCA = 1 << 3,
	IBV_EXP_PEER_FENCE_MEM_SYS = 1 << 4,
	IBV_EXP_PEER_FENCE_MEM_PEER = 1 << 5,
};

/* Who writes a buffer, and who reads it. */
enum ibv_exp_peer_direction {
	IBV_EXP_PEER_DIRECTION_FROM_CPU = 1 << 0,
	IBV_EXP_PEER_DIRECTION_FROM_HCA = 1 << 1,
	IBV_EXP_PEER_DIRECTION_FROM_PEER = 1 << 2,
	IBV_EXP_PEER_DIRECTION_TO_CPU = 1 << 3,
	IBV_EXP_PEER_DIRECTION_TO_HCA = 1 << 4,
	IBV_EXP_PEER_DIRECTION_TO_PEER = 1 << 5,
};

struct ibv_exp_peer_buf_alloc_attr {
	size_t length;
	uint32_t dir; /* enum ibv_exp_peer_direction */
	uint64_t peer_id;
	uint32_t alignment;
	uint32_t comp_mask;
};

struct ibv_exp_peer_buf {
	void *addr;
	size_t length;
	uint32_t comp_mask;
};

/* Given to register_va in place of a buffer: the range is a doorbell page. */
#define IBV_EXP_PEER_IOMEMORY ((struct ibv_exp_peer_buf *)-1UL)

enum ibv_exp_peer_direct_attr_mask {
	IBV_EXP_PEER_DIRECT_VERSION = 1 << 0,
};

/* Describes the peer to a QP or CQ, which keeps it by pointer. The callbacks come in pairs. */
struct ibv_exp_peer_direct_attr {
	uint64_t peer_id;
	/* Returns memory for a queue, or NULL to have host memory used. */
	struct ibv_exp_peer_buf *(*buf_alloc)(struct ibv_exp_peer_buf_alloc_attr *attr);
	int (*buf_release)(struct ibv_exp_peer_buf *buf);
	/* Returns the target_id by which operations will name the range, or 0 on failure. */
	uint64_t (*register_va)(void *start, size_t length, uint64_t peer_id,
				struct ibv_exp_peer_buf *buf);
	int (*unregister_va)(uint64_t target_id, uint64_t peer_id);
	uint64_t caps; /* enum ibv_exp_peer_op_caps */
	size_t peer_dma_op_map_len;
	uint32_t comp_mask; /* IBV_EXP_PEER_DIRECT_VERSION */
	uint32_t version;   /* 1 */
};

/* One memory operation for the peer to execute. The caller links them, and the verbs fill them. */
struct peer_op_wr {
	struct peer_op_wr *next;
	enum ibv_exp_peer_op type;
	union {
		struct {
			uint64_t fence_flags; /* enum ibv_exp_peer_fence */
		} fence;
		struct {
			uint32_t data;
			uint64_t target_id;
			size_t offset;
		} dword_va;
		struct {
			uint64_t data;
			uint64_t target_id;
			size_t offset;
		} qword_va;
		struct {
			void *src;
			uint64_t target_id;
			size_t offset;
			size_t len;
		} copy_op;
	} wr;
	uint32_t comp_mask;
};

struct ibv_exp_peer_commit {
	struct peer_op_wr *storage;
	uint32_t entries;     /* in: the length of storage; out: how many are filled */
	uint64_t rollback_id; /* out */
	uint32_t comp_mask;
};

/* Yields the operations that start all sends posted since the last commit. Non-zero on failure. */
static inline int ibv_exp_peer_commit_qp(struct ibv_qp *qp, struct ibv_exp_peer_commit *peer)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(qp->context, exp_peer_commit_qp);

	return block ? block->exp_peer_commit_qp(qp, peer) : errno;
}

enum ibv_exp_rollback_flags {
	IBV_EXP_ROLLBACK_ABORT_UNCOMMITED =
		1 << 0,			      /* drop all that the device has not been told of */
	IBV_EXP_ROLLBACK_ABORT_LATE = 1 << 1, /* also drop what followed the commit */
};

struct ibv_exp_rollback_ctx {
	uint64_t rollback_id;
	uint32_t flags; /* enum ibv_exp_rollback_flags */
	uint32_t comp_mask;
};

/* Withdraws a commit that the peer never executed. Non-zero on failure. */
static inline int ibv_exp_rollback_qp(struct ibv_qp *qp, struct ibv_exp_rollback_ctx *rollback)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(qp->context, exp_rollback_send);

	return block ? block->exp_rollback_send(qp, rollback) : errno;
}

/* Values of ibv_exp_peer_peek.whence. */
enum {
	IBV_EXP_PEER_PEEK_ABSOLUTE, /* offset 0 is the CQ's first entry ever */
	IBV_EXP_PEER_PEEK_RELATIVE, /* offset 1 is its next */
};

struct ibv_exp_peer_peek {
	struct peer_op_wr *storage;
	uint32_t entries; /* in: the length of storage; out: how many are filled */
	uint32_t whence;
	uint32_t offset;
	uint64_t peek_id; /* out */
	uint32_t comp_mask;
};

/* Yields the operations that wait for one completion. Polling stops there until they have run. */
static inline int ibv_exp_peer_peek_cq(struct ibv_cq *cq, struct ibv_exp_peer_peek *peek_ctx)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(cq->context, exp_peer_peek_cq);

	return block ? block->exp_peer_peek_cq(cq, peek_ctx) : errno;
}

struct ibv_exp_peer_abort_peek {
	uint64_t peek_id;
	uint32_t comp_mask;
};

/* Lets polling pass a peek that will not be executed. */
static inline int ibv_exp_peer_abort_peek_cq(struct ibv_cq *cq,
					     struct ibv_exp_peer_abort_peek *abort_ctx)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(cq->context, exp_peer_abort_peek_cq);

	return block ? block->exp_peer_abort_peek_cq(cq, abort_ctx) : errno;
}

#endif
