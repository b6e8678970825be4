/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the device says of itself, its ports and its clock. */
#include <endian.h>
#include <unistd.h>

#include "verbs/ethernet/objects.h"
#include "verbs/ops.h"
#include "verbs/settings.h"

/* A locally administered OUI, which no vendor can have. */
#define VENDOR_ID 0x02ffff
#define CLOCK_KHZ 1000000
#define DEFAULT_PKEY 0xffff
#define PEER_NAME_SIZE 64

enum {
	WIDTH_4X = 2,
	SPEED_EDR = 32,
	PHYSICAL_POLLING = 2,
	PHYSICAL_LINK_UP = 5,
	ONE_VIRTUAL_LANE = 1
};

#define ODP_SENDS (IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV)
#define ODP_ALL (ODP_SENDS | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC)

static struct ibv_device_attr basic_attributes(struct soft_verbs_context *context)
{
	const struct soft_limits *limits = &context->limits;
	__be64 guid = soft_node_guid(&context->transport.addresses.identity);

	return (struct ibv_device_attr){
		.fw_ver = PACKAGE_VERSION,
		.node_guid = guid,
		.sys_image_guid = guid,
		.max_mr_size = limits->mr_size,
		.page_size_cap = ~((uint64_t)getpagesize() - 1),
		.vendor_id = VENDOR_ID,
		.hw_ver = SOFT_LAYOUT_VERSION,
		.max_qp = limits->objects[SOFT_QP],
		.max_qp_wr = limits->wr,
		.device_cap_flags = IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD |
				    IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
				    IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_XRC |
				    IBV_DEVICE_MEM_MGT_EXTENSIONS | IBV_DEVICE_MEM_WINDOW_TYPE_2B,
		.max_sge = limits->sge,
		.max_sge_rd = limits->sge,
		.max_cq = limits->objects[SOFT_CQ],
		.max_cqe = limits->cqe,
		.max_mr = limits->objects[SOFT_MR],
		.max_pd = limits->objects[SOFT_PD],
		.max_qp_rd_atom = limits->rd_atomic,
		.max_res_rd_atom = limits->rd_atomic * limits->objects[SOFT_QP],
		.max_qp_init_rd_atom = limits->rd_atomic,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mw = limits->objects[SOFT_MW],
		.max_mcast_grp = SOFT_MAX_GROUPS,
		.max_mcast_qp_attach = SOFT_MAX_GROUP_QPS,
		.max_total_mcast_qp_attach = SOFT_MAX_GROUPS * SOFT_MAX_GROUP_QPS,
		.max_ah = limits->objects[SOFT_AH],
		.max_srq = limits->objects[SOFT_SRQ],
		.max_srq_wr = limits->srq_wr,
		.max_srq_sge = limits->srq_sge,
		.max_pkeys = 1,
		.local_ca_ack_delay = 16,
		.phys_port_cnt = SOFT_PORTS,
	};
}

static void describe_ethernet(struct ibv_device_attr_ex *attr)
{
	const uint32_t raw_only = 1 << IBV_QPT_RAW_PACKET;

	attr->orig_attr.device_cap_flags |=
		IBV_DEVICE_MANAGED_FLOW_STEERING | IBV_DEVICE_RAW_IP_CSUM;
	attr->device_cap_flags_ex = IBV_DEVICE_RAW_SCATTER_FCS;
	attr->raw_packet_caps = IBV_RAW_PACKET_CAP_CVLAN_STRIPPING |
				IBV_RAW_PACKET_CAP_SCATTER_FCS | IBV_RAW_PACKET_CAP_IP_CSUM |
				IBV_RAW_PACKET_CAP_DELAY_DROP;
	attr->tso_caps = (struct ibv_tso_caps){ SOFT_MAX_TSO, raw_only };
	attr->rss_caps = (struct ibv_rss_caps){ raw_only, SOFT_MAX_TABLES, 1 << SOFT_LOG_MAX_TABLE,
						SOFT_RSS_FIELDS, IBV_RX_HASH_FUNC_TOEPLITZ };
	attr->max_wq_type_rq = SOFT_MAX_WQ;
	attr->packet_pacing_caps =
		(struct ibv_packet_pacing_caps){ SOFT_MIN_RATE, SOFT_MAX_RATE, raw_only };
}

static int query_device(struct ibv_context *ibv, struct ibv_device_attr_ex *attr)
{
	uint64_t part_id, dm_size;

	if (soft_read_setting(ibv, SOFT_SETTING_PART_ID, &part_id) ||
	    soft_read_setting(ibv, SOFT_SETTING_DM_SIZE, &dm_size))
		return EINVAL;
	*attr = (struct ibv_device_attr_ex){
		.orig_attr = basic_attributes(to_verbs_context(ibv)),
		.odp_caps = { IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
			      { .rc_odp_caps = ODP_ALL,
				.uc_odp_caps = ODP_SENDS | IBV_ODP_SUPPORT_WRITE,
				.ud_odp_caps = ODP_SENDS } },
		.xrc_odp_caps = ODP_ALL,
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = CLOCK_KHZ,
		.cq_mod_caps = { UINT16_MAX, UINT16_MAX },
		.max_dm_size = dm_size,
		.tm_caps = { SOFT_MAX_RENDEZVOUS_HEADER, SOFT_MAX_TAGS, IBV_TM_CAP_RC, SOFT_MAX_WR,
			     1 },
	};
	attr->orig_attr.vendor_part_id = part_id;
	if (soft_has_ethernet(ibv))
		describe_ethernet(attr);
	return 0;
}

static int query_port(struct ibv_context *ibv, uint8_t port, struct ibv_port_attr *attr)
{
	struct soft_context *context = to_transport(ibv);
	const struct soft_identity *identity = &context->addresses.identity;
	SOFT_LOCKED(context);

	if (soft_check_port(ibv, port))
		return EINVAL;
	*attr = (struct ibv_port_attr){
		.state = IBV_PORT_ACTIVE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_4096,
		.gid_tbl_len = soft_gid_count(identity),
		.max_msg_sz = context->max_message,
		.qkey_viol_cntr = context->qkey_violations,
		.pkey_tbl_len = 1,
		.max_vl_num = ONE_VIRTUAL_LANE,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_EDR,
		.phys_state = PHYSICAL_LINK_UP,
	};
	if (soft_port_is_down(context, port)) {
		attr->state = IBV_PORT_DOWN;
		attr->phys_state = PHYSICAL_POLLING;
	}
	if (identity->ethernet) {
		attr->link_layer = IBV_LINK_LAYER_ETHERNET;
		attr->port_cap_flags = IBV_PORT_IP_BASED_GIDS;
		attr->flags = IBV_QPF_GRH_REQUIRED;
	} else {
		attr->link_layer = IBV_LINK_LAYER_INFINIBAND;
		attr->port_cap_flags = IBV_PORT_SYS_IMAGE_GUID_SUP | IBV_PORT_EXTENDED_SPEEDS_SUP;
		attr->lid = soft_port_lid(identity, port);
		attr->sm_lid = 1;
	}
	return 0;
}

static int query_gid(struct ibv_context *ibv, uint32_t port, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	struct soft_context *context = to_transport(ibv);
	SOFT_LOCKED(context);

	if (soft_check_port(ibv, port) ||
	    soft_check_limit(ibv, "the GID index", index,
			     soft_gid_count(&context->addresses.identity) - 1))
		return EINVAL;
	return soft_gid_get(&context->addresses, port, index, entry) ? 0 : ENODATA;
}

static int query_pkey(struct ibv_context *ibv, uint8_t port, int index, __be16 *pkey)
{
	if (soft_check_port(ibv, port) || soft_require(ibv, !index, "the only P_Key has index 0"))
		return EINVAL;
	*pkey = htobe16(DEFAULT_PKEY);
	return 0;
}

/* As on mlx5, the whole count is in tv_nsec. */
static int query_rt_values(struct ibv_context *ibv, struct ibv_values_ex *values)
{
	if (soft_require(ibv, values->comp_mask < IBV_VALUES_MASK_RESERVED,
			 "comp_mask has unknown bits"))
		return EINVAL;
	if (values->comp_mask)
		values->raw_clock = (struct timespec){ .tv_nsec = (long)soft_now() };
	return 0;
}

static int exp_query_values(struct ibv_context *ibv, int wanted, struct ibv_exp_values *values)
{
	uint64_t now = soft_now();

	(void)ibv;
	values->comp_mask = wanted & (IBV_EXP_VALUES_RESERVED - 1);
	if (wanted & IBV_EXP_VALUES_HW_CLOCK)
		values->hwclock = now;
	if (wanted & IBV_EXP_VALUES_HW_CLOCK_NS)
		values->hwclock_ns = now;
	if (wanted & IBV_EXP_VALUES_CLOCK_INFO)
		values->clock_info = (struct ibv_exp_clock_info){
			.cycles = now,
			.nsec = soft_clock(CLOCK_REALTIME),
			.mask = UINT64_MAX,
			.mult = 1,
		};
	return 0;
}

/* The device reaches only host memory, so a peer-memory client has nothing to add to it. */
static int set_context_attr(struct ibv_context *ibv, struct ibv_exp_open_device_attr *attr)
{
	if (soft_require(ibv, strnlen(attr->peer_info.peer_name, PEER_NAME_SIZE) < PEER_NAME_SIZE,
			 "peer_name must be shorter than %d bytes", PEER_NAME_SIZE))
		return EINVAL;
	verbs_exp_log(ibv, VERBS_EXP_LOG_INFO, "opened for peer %s", attr->peer_info.peer_name);
	return 0;
}

#define EXP_CAPABILITIES                                                                           \
	(IBV_EXP_DEVICE_DC_TRANSPORT | IBV_EXP_DEVICE_DC_INFO | IBV_EXP_DEVICE_EXT_ATOMICS |       \
	 IBV_EXP_DEVICE_EXT_MASKED_ATOMICS | IBV_EXP_DEVICE_NOP | IBV_EXP_DEVICE_UMR |             \
	 IBV_EXP_DEVICE_UMR_FIXED_SIZE | IBV_EXP_DEVICE_CROSS_CHANNEL)
#define ATOMIC_WIDTHS (4 | 8 | 16 | 32)
#define CALC_OPS                                                                                   \
	(1 << IBV_EXP_CALC_OP_ADD | 1 << IBV_EXP_CALC_OP_BAND | 1 << IBV_EXP_CALC_OP_BXOR |        \
	 1 << IBV_EXP_CALC_OP_BOR)

/* Fills a group's member, and sets its bit, if it was asked for. */
#define ANSWER(bit, member, ...)                                                                   \
	if (wanted & (bit)) {                                                                      \
		attr->member = (typeof(attr->member))__VA_ARGS__;                                  \
		attr->comp_mask |= (bit);                                                          \
	}

static void answer_groups(struct ibv_context *ibv, struct ibv_exp_device_attr *attr,
			  uint32_t wanted, uint32_t inline_recv)
{
	const struct soft_limits *limits = &to_verbs_context(ibv)->limits;
	uint32_t log_max_atomic = soft_log2_up(SOFT_MAX_ATOMIC);

	if (wanted & IBV_EXP_DEVICE_ATTR_EXP_CAP_FLAGS) {
		attr->exp_device_cap_flags |= EXP_CAPABILITIES;
		wanted |= IBV_EXP_DEVICE_ATTR_CALC_CAP;
	}
	if (wanted & IBV_EXP_DEVICE_ATTR_ODP)
		attr->odp_caps.per_transport_caps.dc_odp_caps =
			attr->odp_caps.per_transport_caps.rc_odp_caps;
	ANSWER(IBV_EXP_DEVICE_ATTR_CALC_CAP, calc_cap,
	       { (1 << IBV_EXP_CALC_DATA_TYPE_NUMBER) - 1, 1 << IBV_EXP_CALC_DATA_SIZE_64_BIT,
		 CALC_OPS, CALC_OPS, CALC_OPS });
	ANSWER(IBV_EXP_DEVICE_DC_RD_REQ, max_dc_req_rd_atom, limits->rd_atomic);
	ANSWER(IBV_EXP_DEVICE_DC_RD_RES, max_dc_res_rd_atom, limits->rd_atomic);
	ANSWER(IBV_EXP_DEVICE_ATTR_INLINE_RECV_SZ, inline_recv_sz, inline_recv);
	ANSWER(IBV_EXP_DEVICE_ATTR_EXT_ATOMIC_ARGS, ext_atom, { 8, 64, log_max_atomic });
	ANSWER(IBV_EXP_DEVICE_ATTR_MASKED_ATOMICS, masked_atomic,
	       { 64, log_max_atomic, ATOMIC_WIDTHS, ATOMIC_WIDTHS & ~8 });
	ANSWER(IBV_EXP_DEVICE_ATTR_UMR, umr_caps,
	       { SOFT_MAX_UMR_ENTRIES, SOFT_MAX_UMR_INLINE, SOFT_MAX_UMR_DEPTH, 1 });
	ANSWER(IBV_EXP_DEVICE_ATTR_MAX_DCT, max_dct, limits->objects[SOFT_DCT]);
	ANSWER(IBV_EXP_DEVICE_ATTR_MAX_CTX_RES_DOMAIN, max_ctx_res_domain,
	       limits->objects[SOFT_DOMAIN]);
	ANSWER(IBV_EXP_DEVICE_ATTR_MAX_DEVICE_CTX, max_device_ctx, (SOFT_NODES - 2));
}

static void answer_ethernet(struct ibv_exp_device_attr *attr, uint32_t wanted)
{
	if (wanted & IBV_EXP_DEVICE_ATTR_EXP_CAP_FLAGS)
		attr->exp_device_cap_flags |= IBV_EXP_DEVICE_RX_CSUM_IP_PKT |
					      IBV_EXP_DEVICE_RX_CSUM_TCP_UDP_PKT |
					      IBV_EXP_DEVICE_RX_TCP_UDP_PKT_TYPE;
	if (wanted & IBV_EXP_DEVICE_ATTR_VLAN_OFFLOADS)
		attr->wq_vlan_offloads_cap |= IBV_EXP_RECEIVE_WQ_CVLAN_INSERTION;
	if (wanted & IBV_EXP_DEVICE_ATTR_PACKET_PACING_CAPS)
		attr->packet_pacing_caps.cap_flags = IBV_EXP_QP_SUPPORT_BURST;
	if (wanted & IBV_EXP_DEVICE_ATTR_ODP)
		attr->odp_caps.per_transport_caps.raw_eth_odp_caps =
			attr->odp_caps.per_transport_caps.ud_odp_caps;
	ANSWER(IBV_EXP_DEVICE_ATTR_MP_RQ, mp_rq_caps,
	       { IBV_EXP_MP_RQ_SUP_TYPE_WQ_RQ, IBV_EXP_MP_RQ_2BYTES_SHIFT, SOFT_MIN_LOG_STRIDES,
		 SOFT_MAX_LOG_STRIDES, SOFT_MIN_LOG_STRIDE_SIZE, SOFT_MAX_LOG_STRIDE_SIZE });
}

static int exp_query_device(struct ibv_context *ibv, struct ibv_exp_device_attr *attr)
{
	uint32_t wanted = attr->comp_mask;
	uint64_t wanted_2 = wanted & IBV_EXP_DEVICE_ATTR_COMP_MASK_2 ? attr->comp_mask_2 : 0;
	uint64_t inline_recv;
	int error = soft_read_setting(ibv, SOFT_SETTING_MAX_INLINE_RECV, &inline_recv);

	if (!error)
		error = verbs_exp_query_device_stable(ibv, attr);
	if (error)
		return error;
	answer_groups(ibv, attr, wanted, inline_recv);
	if (soft_has_ethernet(ibv))
		answer_ethernet(attr, wanted);
	if (wanted_2 & IBV_EXP_DEVICE_ATTR_UMR_FIXED_SIZE_CAPS) {
		attr->umr_fixed_size_caps.max_entity_size = SOFT_MAX_UMR_ENTITY;
		attr->comp_mask_2 |= IBV_EXP_DEVICE_ATTR_UMR_FIXED_SIZE_CAPS;
	}
	return 0;
}

void soft_set_query_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .query_device = query_device, .query_port = query_port,
		     .query_gid = query_gid, .query_pkey = query_pkey,
		     .query_rt_values = query_rt_values);
	SOFT_SET_EXP_OPS(context, .drv_exp_query_device = exp_query_device,
			 .drv_exp_query_values = exp_query_values,
			 .drv_exp_set_context_attr = set_context_attr);
}
