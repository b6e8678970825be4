/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The names of verbs and opcodes. */
#include "exp/context.h"

EXPORT const char *verbs_exp_verb_name(size_t index)
{
#define NAME_VERB(verb, ...) #verb,
	static const char *const names[] = { VERBS_EXP_FOR_EACH_VERB(NAME_VERB) };

	if (index == EXP_VERB_set_context_attr)
		return "open_device";
	return index < EXP_VERB_COUNT ? names[index] : NULL;
}

#define WR(name)                                                                                   \
	case IBV_EXP_WR_##name:                                                                    \
		return #name;
#define WC(name)                                                                                   \
	case IBV_EXP_WC_##name:                                                                    \
		return #name;

/* clang-format off */
EXPORT const char *ibv_exp_wr_opcode_str(enum ibv_exp_wr_opcode opcode)
{
	switch (opcode) {
	WR(RDMA_WRITE) WR(RDMA_WRITE_WITH_IMM) WR(SEND) WR(SEND_WITH_IMM) WR(RDMA_READ)
	WR(ATOMIC_CMP_AND_SWP) WR(ATOMIC_FETCH_AND_ADD) WR(LOCAL_INV) WR(BIND_MW) WR(SEND_WITH_INV)
	WR(TSO) WR(SEND_ENABLE) WR(RECV_ENABLE) WR(CQE_WAIT) WR(EXT_MASKED_ATOMIC_CMP_AND_SWP)
	WR(EXT_MASKED_ATOMIC_FETCH_AND_ADD) WR(NOP) WR(UMR_FILL) WR(UMR_INVALIDATE)
	}
	return "unknown";
}

EXPORT const char *ibv_exp_wc_opcode_str(enum ibv_exp_wc_opcode opcode)
{
	switch (opcode) {
	WC(SEND) WC(RDMA_WRITE) WC(RDMA_READ) WC(COMP_SWAP) WC(FETCH_ADD) WC(BIND_MW) WC(LOCAL_INV)
	WC(MASKED_COMP_SWAP) WC(MASKED_FETCH_ADD) WC(TSO) WC(RECV) WC(RECV_RDMA_WITH_IMM)
	WC(TM_ADD) WC(TM_DEL) WC(TM_SYNC) WC(TM_RECV) WC(TM_NO_TAG) WC(RECV_NOP) WC(UMR)
	}
	return "unknown";
}
/* clang-format on */
