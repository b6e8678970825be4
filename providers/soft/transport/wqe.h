/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A send request as it waits in its queue. Every posting interface builds this one form. */
#ifndef SOFT_TRANSPORT_WQE_H
#define SOFT_TRANSPORT_WQE_H

#include "fabric/address.h"
#include "memory/key.h"

/* The first ten have the values of both IBV_WR_* and IBV_EXP_WR_*. */
enum soft_opcode {
	SOFT_WRITE = IBV_WR_RDMA_WRITE,
	SOFT_WRITE_IMM = IBV_WR_RDMA_WRITE_WITH_IMM,
	SOFT_SEND = IBV_WR_SEND,
	SOFT_SEND_IMM = IBV_WR_SEND_WITH_IMM,
	SOFT_READ = IBV_WR_RDMA_READ,
	SOFT_COMPARE_SWAP = IBV_WR_ATOMIC_CMP_AND_SWP,
	SOFT_FETCH_ADD = IBV_WR_ATOMIC_FETCH_AND_ADD,
	SOFT_LOCAL_INV = IBV_WR_LOCAL_INV,
	SOFT_BIND = IBV_WR_BIND_MW,
	SOFT_SEND_INV = IBV_WR_SEND_WITH_INV,
	SOFT_ATOMIC_WRITE,
	SOFT_MASKED_COMPARE_SWAP,
	SOFT_MASKED_FETCH_ADD,
	SOFT_BIND_TYPE_1,
	SOFT_NOP,
	SOFT_WAIT,
	SOFT_SEND_ENABLE,
	SOFT_RECV_ENABLE,
	SOFT_UMR_FILL,
	SOFT_UMR_INVALIDATE,
	SOFT_FRAME, /* a send on a raw packet QP */
	SOFT_TSO,
	SOFT_RENDEZVOUS_END,
	SOFT_OPCODES,
	SOFT_NO_OPCODE = 31,
};

/* Sets of opcodes. */
#define SOFT_OP(name) (1U << SOFT_##name)
#define SOFT_SENDS (SOFT_OP(SEND) | SOFT_OP(SEND_IMM) | SOFT_OP(SEND_INV))
#define SOFT_WRITES (SOFT_OP(WRITE) | SOFT_OP(WRITE_IMM) | SOFT_OP(ATOMIC_WRITE))
#define SOFT_MASKED_ATOMICS (SOFT_OP(MASKED_COMPARE_SWAP) | SOFT_OP(MASKED_FETCH_ADD))
#define SOFT_ATOMICS (SOFT_OP(COMPARE_SWAP) | SOFT_OP(FETCH_ADD) | SOFT_MASKED_ATOMICS)
#define SOFT_ADDS (SOFT_OP(FETCH_ADD) | SOFT_OP(MASKED_FETCH_ADD))
#define SOFT_ANSWERED (SOFT_OP(READ) | SOFT_ATOMICS)
#define SOFT_ONE_SIDED (SOFT_WRITES | SOFT_ANSWERED)
#define SOFT_REMOTE (SOFT_SENDS | SOFT_ONE_SIDED)
#define SOFT_WINDOW_OPS (SOFT_OP(LOCAL_INV) | SOFT_OP(BIND) | SOFT_OP(BIND_TYPE_1))
#define SOFT_CROSS_CHANNEL_OPS (SOFT_OP(WAIT) | SOFT_OP(SEND_ENABLE) | SOFT_OP(RECV_ENABLE))
#define SOFT_UMR_OPS (SOFT_OP(UMR_FILL) | SOFT_OP(UMR_INVALIDATE))
#define SOFT_FRAME_OPS (SOFT_OP(FRAME) | SOFT_OP(TSO))

SOFT_INLINE bool soft_is(unsigned int opcode, uint32_t set)
{
	return set >> (opcode & 31) & 1;
}

/* The right that a one-sided @opcode needs, of both the region and the endpoint. */
SOFT_INLINE uint32_t soft_right_for(unsigned int opcode)
{
	if (soft_is(opcode, SOFT_WRITES))
		return IBV_ACCESS_REMOTE_WRITE;
	return opcode == SOFT_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_ATOMIC;
}

/* The first four have the values of both IBV_SEND_* and IBV_EXP_SEND_*. */
enum soft_wqe_flags {
	SOFT_FENCE = IBV_SEND_FENCE,
	SOFT_SIGNALED = IBV_SEND_SIGNALED,
	SOFT_SOLICITED = IBV_SEND_SOLICITED,
	SOFT_INLINED = IBV_SEND_INLINE,
	SOFT_POSTED_FLAGS = SOFT_FENCE | SOFT_SIGNALED | SOFT_SOLICITED | SOFT_INLINED,
	SOFT_CALCULATED = 1 << 4,
	SOFT_ANSWERS = 1 << 6, /* the end of a rendezvous: see SOFT_MESSAGE_ANSWERS */
};

#define SOFT_CALC_SLOT 16

struct soft_wqe {
	uint64_t wr_id;
	uint8_t opcode;
	uint8_t flags;
	uint8_t width;	 /* of an atomic */
	uint32_t length; /* of its buffers, or of the calculated message */
	uint64_t addr;
	uint32_t rkey;	    /* or the key to bind or fill */
	uint32_t immediate; /* or the key to invalidate */
	union {
		uint64_t operands[2]; /* of a plain atomic; a masked one's follow its only SGE */
		struct {
			uint64_t length;
			uint32_t lkey, access;
		} bind;
		struct {
			struct soft_layout *layout; /* the request's, until it executes */
			uint32_t access;
		} fill;
		struct {
			void *queue; /* a CQ or a QP; NULL once that is destroyed */
			uint32_t count;
		} gate;
		struct {
			uint32_t length;
			enum ibv_exp_calc_op op;
			enum ibv_exp_calc_data_type type;
		} calc;
		struct {
			uint16_t header, mss; /* of a TSO, whose header ends the slot */
			uint16_t vlan;
			uint16_t next_node; /* the first that has yet to get the frame */
			bool checksums, inserts_vlan;
		} frame;
	};
	struct ibv_sge sges[]; /* or inline data */
};

/* Where a request goes. */
struct soft_aim {
	uint64_t access_key;
	uint32_t number;
	uint16_t dlid, sl;
};

SOFT_INLINE struct soft_aim soft_aim_along(const struct soft_route *route, uint32_t number,
					   uint64_t access_key)
{
	return (struct soft_aim){ access_key, number, route->dlid, route->sl };
}

SOFT_INLINE bool soft_aims_agree(const struct soft_aim *one, const struct soft_aim *other)
{
	uint64_t words[2][2];

	_Static_assert(sizeof(*one) == sizeof(words[0]), "an aim has no padding");
	memcpy(words[0], one, sizeof(*one));
	memcpy(words[1], other, sizeof(*other));
	return words[0][0] == words[1][0] && words[0][1] == words[1][1];
}

/* Ends each request's slot in a queue whose requests name their own destination. */
struct soft_destination {
	struct soft_route route; /* only of a datagram */
	struct soft_aim aim;	 /* on XRC, only its number */
};

/* Requests of one kind differ only in what they move, and in whether they are signalled. */
SOFT_INLINE uint16_t soft_wqe_kind(const struct soft_wqe *wqe)
{
	return (wqe->opcode | wqe->flags << 8) | SOFT_SIGNALED << 8;
}

SOFT_INLINE void *soft_wqe_data(const struct soft_wqe *wqe)
{
	return (void *)wqe->sges;
}

SOFT_INLINE uint64_t *soft_wqe_operands(const struct soft_wqe *wqe)
{
	if (soft_is(wqe->opcode, SOFT_MASKED_ATOMICS))
		return (uint64_t *)&wqe->sges[1];
	return (uint64_t *)wqe->operands;
}

#endif
