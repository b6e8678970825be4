/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Address attributes with a link-layer address. No verb takes them; old providers name them. */
#ifndef INFINIBAND_EXP_AH_H
#define INFINIBAND_EXP_AH_H

#include <infiniband/exp/stock.h>

enum ll_address_type {
	LL_ADDRESS_UNKNOWN,
	LL_ADDRESS_IB,
	LL_ADDRESS_ETH,
	LL_ADDRESS_SIZE,
};

enum ibv_exp_ah_attr_attr_comp_mask {
	IBV_EXP_AH_ATTR_LL = 1 << 0,
	IBV_EXP_AH_ATTR_VID = 1 << 1,
	IBV_EXP_AH_ATTR_RESERVED = 1 << 2,
};

struct ibv_exp_ah_attr {
	struct ibv_global_route grh;
	uint16_t dlid;
	uint8_t sl;
	uint8_t src_path_bits;
	uint8_t static_rate;
	uint8_t is_global;
	uint8_t port_num;
	uint32_t comp_mask;
	struct {
		enum ll_address_type type;
		uint32_t len;
		char *address;
	} ll_address;
	uint16_t vid;
};

#endif
