/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a device can do: the groups of limits in struct ibv_exp_device_attr. */
#ifndef INFINIBAND_EXP_CAPS_H
#define INFINIBAND_EXP_CAPS_H

#include <infiniband/exp/stock.h>

enum ibv_exp_atomic_cap {
	IBV_EXP_ATOMIC_NONE = 0,
	IBV_EXP_ATOMIC_HCA = 1,		    /* atomic among this device's own requests */
	IBV_EXP_ATOMIC_GLOB = 2,	    /* atomic against the CPU too */
	IBV_EXP_ATOMIC_HCA_REPLY_BE = 0x40, /* as _HCA, with big-endian replies */
};

/* The low half is as in enum ibv_device_cap_flags. */
__extension__ enum ibv_exp_device_cap_flags {
	IBV_EXP_DEVICE_RESIZE_MAX_WR = 1ULL << 0,
	IBV_EXP_DEVICE_BAD_PKEY_CNTR = 1ULL << 1,
	IBV_EXP_DEVICE_BAD_QKEY_CNTR = 1ULL << 2,
	IBV_EXP_DEVICE_RAW_MULTI = 1ULL << 3,
	IBV_EXP_DEVICE_AUTO_PATH_MIG = 1ULL << 4,
	IBV_EXP_DEVICE_CHANGE_PHY_PORT = 1ULL << 5,
	IBV_EXP_DEVICE_UD_AV_PORT_ENFORCE = 1ULL << 6,
	IBV_EXP_DEVICE_CURR_QP_STATE_MOD = 1ULL << 7,
	IBV_EXP_DEVICE_SHUTDOWN_PORT = 1ULL << 8,
	IBV_EXP_DEVICE_INIT_TYPE = 1ULL << 9,
	IBV_EXP_DEVICE_PORT_ACTIVE_EVENT = 1ULL << 10,
	IBV_EXP_DEVICE_SYS_IMAGE_GUID = 1ULL << 11,
	IBV_EXP_DEVICE_RC_RNR_NAK_GEN = 1ULL << 12,
	IBV_EXP_DEVICE_SRQ_RESIZE = 1ULL << 13,
	IBV_EXP_DEVICE_N_NOTIFY_CQ = 1ULL << 14,
	IBV_EXP_DEVICE_XRC = 1ULL << 20,
	IBV_EXP_DEVICE_DC_TRANSPORT = 1ULL << 32,
	IBV_EXP_DEVICE_QPG = 1ULL << 33,
	IBV_EXP_DEVICE_UD_RSS = 1ULL << 34,
	IBV_EXP_DEVICE_UD_TSS = 1ULL << 35,
	IBV_EXP_DEVICE_EXT_ATOMICS = 1ULL << 36,
	IBV_EXP_DEVICE_NOP = 1ULL << 37,
	IBV_EXP_DEVICE_UMR = 1ULL << 38,
	IBV_EXP_DEVICE_ODP = 1ULL << 39,
	IBV_EXP_DEVICE_VXLAN_SUPPORT = 1ULL << 42,
	IBV_EXP_DEVICE_RX_CSUM_TCP_UDP_PKT = 1ULL << 43,
	IBV_EXP_DEVICE_RX_CSUM_IP_PKT = 1ULL << 44,
	IBV_EXP_DEVICE_EC_OFFLOAD = 1ULL << 45,
	IBV_EXP_DEVICE_EXT_MASKED_ATOMICS = 1ULL << 46,
	IBV_EXP_DEVICE_RX_TCP_UDP_PKT_TYPE = 1ULL << 47,
	IBV_EXP_DEVICE_SCATTER_FCS = 1ULL << 48,
	IBV_EXP_DEVICE_MEM_WINDOW = 1ULL << 49,
	IBV_EXP_DEVICE_WQ_DELAY_DROP = 1ULL << 50,
	IBV_EXP_DEVICE_PHYSICAL_RANGE_MR = 1ULL << 51,
	IBV_EXP_DEVICE_CAPI = 1ULL << 52,
	IBV_EXP_DEVICE_MEM_MGT_EXTENSIONS = 1ULL << 53,
	IBV_EXP_DEVICE_DC_INFO = 1ULL << 54,
	IBV_EXP_DEVICE_MW_TYPE_2A = 1ULL << 55,
	IBV_EXP_DEVICE_MW_TYPE_2B = 1ULL << 56,
	IBV_EXP_DEVICE_UMR_FIXED_SIZE = 1ULL << 57,
	IBV_EXP_DEVICE_PACKET_BASED_CREDIT_MODE = 1ULL << 58,
	IBV_EXP_DEVICE_CROSS_CHANNEL = 1ULL << 60,
	IBV_EXP_DEVICE_MANAGED_FLOW_STEERING = 1ULL << 61,
	IBV_EXP_DEVICE_MR_ALLOCATE = 1ULL << 62,
	IBV_EXP_DEVICE_SHARED_MR = 1ULL << 63,
};

/* Each mask has one bit per ordinal of the matching enum ibv_exp_calc_*. */
struct ibv_exp_device_calc_cap {
	uint64_t data_types;
	uint64_t data_sizes;
	uint64_t int_ops;
	uint64_t uint_ops;
	uint64_t fp_ops;
};

struct ibv_exp_ext_atomics_params {
	uint64_t log_atomic_arg_sizes;	/* bit n: operands of 2^n bytes */
	uint32_t max_fa_bit_boundary;	/* longest field of an addition, in bits */
	uint32_t log_max_atomic_inline; /* log2 of the widest operand in bytes */
};

/* As above, with the widths whose replies are big-endian. */
struct ibv_exp_masked_atomic_params {
	uint32_t max_fa_bit_boundary;
	uint32_t log_max_atomic_inline;
	uint64_t masked_log_atomic_arg_sizes;
	uint64_t masked_log_atomic_arg_sizes_network_endianness;
};

enum ibv_exp_pci_atomic_cap_ops_supported_sizes {
	IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_4_BYTES = 1 << 0,
	IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_8_BYTES = 1 << 1,
	IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_16_BYTES = 1 << 2,
};

/* Masks of enum ibv_exp_pci_atomic_cap_ops_supported_sizes. */
struct ibv_exp_pci_atomic_caps {
	uint16_t fetch_add;
	uint16_t swap;
	uint16_t compare_swap;
};

enum ibv_exp_tunneled_atomic_caps {
	IBV_EXP_TUNNELED_ATOMIC_SUPPORTED = 1 << 0,
};

struct ibv_exp_umr_caps {
	uint32_t max_klm_list_size;	   /* entries in an indirect key */
	uint32_t max_send_wqe_inline_klms; /* entries in an inline fill */
	uint32_t max_umr_recursion_depth;
	uint32_t max_umr_stride_dimension;
};

struct ibv_exp_umr_fixed_size_caps {
	uint64_t max_entity_size;
};

enum ibv_odp_general_cap_bits {
	IBV_EXP_ODP_SUPPORT = 1 << 0,
	IBV_EXP_ODP_SUPPORT_IMPLICIT = 1 << 1,
};

enum ibv_exp_odp_transport_cap_bits {
	IBV_EXP_ODP_SUPPORT_SEND = 1 << 0,
	IBV_EXP_ODP_SUPPORT_RECV = 1 << 1,
	IBV_EXP_ODP_SUPPORT_WRITE = 1 << 2,
	IBV_EXP_ODP_SUPPORT_READ = 1 << 3,
	IBV_EXP_ODP_SUPPORT_ATOMIC = 1 << 4,
	IBV_EXP_ODP_SUPPORT_SRQ_RECV = 1 << 5,
};

struct ibv_exp_odp_caps {
	uint64_t general_odp_caps; /* enum ibv_odp_general_cap_bits */
	/* Masks of enum ibv_exp_odp_transport_cap_bits. */
	struct {
		uint32_t rc_odp_caps;
		uint32_t uc_odp_caps;
		uint32_t ud_odp_caps;
		uint32_t dc_odp_caps;
		uint32_t xrc_odp_caps;
		uint32_t raw_eth_odp_caps;
	} per_transport_caps;
};

enum ibv_exp_supported_qp_types {
	IBV_EXP_QPT_RC = 1 << 0,
	IBV_EXP_QPT_UC = 1 << 1,
	IBV_EXP_QPT_UD = 1 << 2,
	IBV_EXP_QPT_XRC_INIT = 1 << 3,
	IBV_EXP_QPT_XRC_TGT = 1 << 4,
	IBV_EXP_QPT_RAW_PACKET = 1 << 5,
	IBV_EXP_QPT_RESERVED = 1 << 6,
};

struct ibv_exp_rx_hash_caps {
	uint32_t max_rwq_indirection_tables;
	uint32_t max_rwq_indirection_table_size;
	uint8_t supported_hash_functions; /* enum ibv_exp_rx_hash_function_flags */
	uint64_t supported_packet_fields; /* enum ibv_exp_rx_hash_fields */
	uint32_t supported_qps;		  /* enum ibv_exp_supported_qp_types */
};

enum ibv_exp_mp_rq_sup_types {
	IBV_EXP_MP_RQ_SUP_TYPE_SRQ_TM = 1 << 0,
	IBV_EXP_MP_RQ_SUP_TYPE_WQ_RQ = 1 << 5,
};

/* Multi-packet receive queues. */
struct ibv_exp_mp_rq_caps {
	uint32_t supported_qps;	 /* enum ibv_exp_mp_rq_sup_types */
	uint32_t allowed_shifts; /* enum ibv_exp_mp_rq_shifts */
	uint8_t min_single_wqe_log_num_of_strides;
	uint8_t max_single_wqe_log_num_of_strides;
	uint8_t min_single_stride_log_num_of_bytes;
	uint8_t max_single_stride_log_num_of_bytes;
};

struct ibv_exp_ec_caps {
	uint32_t max_ec_data_vector_count;
	uint32_t max_ec_calc_inflight_calcs;
};

struct ibv_exp_tso_caps {
	uint32_t max_tso;	 /* payload bytes */
	uint32_t supported_qpts; /* test with ibv_is_qpt_supported() */
};

enum ibv_exp_packet_pacing_cap_flags {
	IBV_EXP_QP_SUPPORT_BURST = 1 << 0,
};

struct ibv_exp_packet_pacing_caps {
	uint32_t qp_rate_limit_min; /* kbit/s */
	uint32_t qp_rate_limit_max;
	uint32_t supported_qpts;
	uint8_t cap_flags; /* enum ibv_exp_packet_pacing_cap_flags */
	uint8_t reserved[3];
};

enum ibv_exp_ooo_transport_cap_bits {
	IBV_EXP_OOO_SUPPORT_RW_DATA_PLACEMENT = 1 << 0,
};

/* Out-of-order placement: masks of enum ibv_exp_ooo_transport_cap_bits. */
struct ibv_exp_ooo_caps {
	uint32_t rc_caps;
	uint32_t xrc_caps;
	uint32_t dc_caps;
	uint32_t ud_caps;
};

enum ibv_exp_sw_parsing_offloads {
	IBV_EXP_SW_PARSING = 1 << 0,
	IBV_EXP_SW_PARSING_CSUM = 1 << 1,
	IBV_EXP_SW_PARSING_LSO = 1 << 2,
};

struct ibv_exp_sw_parsing_caps {
	uint32_t sw_parsing_offloads;
	uint32_t supported_qpts;
};

enum ibv_exp_tm_cap_flags {
	IBV_EXP_TM_CAP_RC = 1 << 0,
	IBV_EXP_TM_CAP_DC = 1 << 1,
};

/* Tag matching. */
struct ibv_exp_tm_caps {
	uint32_t max_rndv_hdr_size;
	uint32_t max_num_tags;
	uint32_t capability_flags; /* enum ibv_exp_tm_cap_flags */
	uint32_t max_ops;
	uint32_t max_sge;
};

enum ibv_exp_tunnel_offloads_caps {
	IBV_EXP_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN = 1 << 0,
	IBV_EXP_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE = 1 << 1,
	IBV_EXP_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GENEVE = 1 << 2,
};

#endif
