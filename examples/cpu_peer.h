/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A CPU that plays the peer device of peer-direct. It makes no verbs call. */
#ifndef EXAMPLES_CPU_PEER_H
#define EXAMPLES_CPU_PEER_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <infiniband/peer_ops.h>

/* A GPU would map the range and name it by its own address. Ours is the host's. */
static inline uint64_t cpu_peer_register(void *start, size_t length, uint64_t peer_id,
					 struct ibv_exp_peer_buf *buffer)
{
	(void)length, (void)peer_id, (void)buffer;
	return (uintptr_t)start;
}

static inline int cpu_peer_unregister(uint64_t target_id, uint64_t peer_id)
{
	(void)target_id, (void)peer_id;
	return 0;
}

static inline struct ibv_exp_peer_direct_attr cpu_peer_attributes(void)
{
	return (struct ibv_exp_peer_direct_attr){
		.register_va = cpu_peer_register,
		.unregister_va = cpu_peer_unregister,
		.caps = IBV_EXP_PEER_OP_FENCE_CAP | IBV_EXP_PEER_OP_STORE_DWORD_CAP |
			IBV_EXP_PEER_OP_STORE_QWORD_CAP | IBV_EXP_PEER_OP_POLL_AND_DWORD_CAP |
			IBV_EXP_PEER_OP_POLL_GEQ_DWORD_CAP,
		.comp_mask = IBV_EXP_PEER_DIRECT_VERSION,
		.version = 1,
	};
}

static inline struct peer_op_wr *cpu_peer_link(struct peer_op_wr *ops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ops[i] = (struct peer_op_wr){ .next = i + 1 < count ? &ops[i + 1] : NULL };
	return ops;
}

/* Returns false for a poll that is not yet satisfied. */
static inline bool cpu_peer_try(const struct peer_op_wr *op)
{
	_Atomic uint32_t *dword = (void *)(op->wr.dword_va.target_id + op->wr.dword_va.offset);
	_Atomic uint64_t *qword = (void *)(op->wr.qword_va.target_id + op->wr.qword_va.offset);

	switch (op->type) {
	case IBV_EXP_PEER_OP_FENCE: /* C11's plain atomic stores are already in order */
		return true;
	case IBV_EXP_PEER_OP_STORE_DWORD:
		*dword = op->wr.dword_va.data;
		return true;
	case IBV_EXP_PEER_OP_STORE_QWORD:
		*qword = op->wr.qword_va.data;
		return true;
	case IBV_EXP_PEER_OP_POLL_AND_DWORD:
		return *dword & op->wr.dword_va.data;
	case IBV_EXP_PEER_OP_POLL_GEQ_DWORD:
		return (int32_t)(*dword - op->wr.dword_va.data) >= 0;
	default:
		abort(); /* it is not in our caps */
	}
}

static inline void cpu_peer_execute(const struct peer_op_wr *op, uint32_t count)
{
	for (; count; count--, op = op->next)
		while (!cpu_peer_try(op))
			sched_yield();
}

#endif
