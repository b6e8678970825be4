/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks of the queries. */
#include <limits.h>

#include "exp/fallback/fallback.h"

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
#define NANOSECONDS_PER_KILOHERTZ_CYCLE UINT64_C(1000000)

static const struct flag_pair capability_flags[] = {
	{ IBV_EXP_DEVICE_MEM_WINDOW, IBV_DEVICE_MEM_WINDOW },
	{ IBV_EXP_DEVICE_MW_TYPE_2A, IBV_DEVICE_MEM_WINDOW_TYPE_2A },
	{ IBV_EXP_DEVICE_MW_TYPE_2B, IBV_DEVICE_MEM_WINDOW_TYPE_2B },
	{ IBV_EXP_DEVICE_MEM_MGT_EXTENSIONS, IBV_DEVICE_MEM_MGT_EXTENSIONS },
	{ IBV_EXP_DEVICE_MANAGED_FLOW_STEERING, IBV_DEVICE_MANAGED_FLOW_STEERING },
	{ IBV_EXP_DEVICE_SCATTER_FCS, IBV_DEVICE_RAW_SCATTER_FCS },
};

static const struct flag_pair raw_packet_flags[] = {
	{ IBV_EXP_DEVICE_SCATTER_FCS, IBV_RAW_PACKET_CAP_SCATTER_FCS },
	{ IBV_EXP_DEVICE_WQ_DELAY_DROP, IBV_RAW_PACKET_CAP_DELAY_DROP },
};

static const struct flag_pair odp_operations[] = {
	{ IBV_EXP_ODP_SUPPORT_SEND, IBV_ODP_SUPPORT_SEND },
	{ IBV_EXP_ODP_SUPPORT_RECV, IBV_ODP_SUPPORT_RECV },
	{ IBV_EXP_ODP_SUPPORT_WRITE, IBV_ODP_SUPPORT_WRITE },
	{ IBV_EXP_ODP_SUPPORT_READ, IBV_ODP_SUPPORT_READ },
	{ IBV_EXP_ODP_SUPPORT_ATOMIC, IBV_ODP_SUPPORT_ATOMIC },
	{ IBV_EXP_ODP_SUPPORT_SRQ_RECV, IBV_ODP_SUPPORT_SRQ_RECV },
};

static const struct flag_pair hashed_qp_types[] = {
	{ IBV_EXP_QPT_UD, 1 << IBV_QPT_UD },
	{ IBV_EXP_QPT_RAW_PACKET, 1 << IBV_QPT_RAW_PACKET },
};

static const struct flag_pair pci_atomic_sizes[] = {
	{ IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_4_BYTES, IBV_PCI_ATOMIC_OPERATION_4_BYTE_SIZE_SUP },
	{ IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_8_BYTES, IBV_PCI_ATOMIC_OPERATION_8_BYTE_SIZE_SUP },
	{ IBV_EXP_PCI_ATOMIC_OP_SIZE_SUP_16_BYTES, IBV_PCI_ATOMIC_OPERATION_16_BYTE_SIZE_SUP },
};

/* The exp struct begins as the stable one does, with two members renamed. */
#define SAME_OFFSET(exp, stable)                                                                   \
	(offsetof(struct ibv_exp_device_attr, exp) == offsetof(struct ibv_device_attr, stable))
_Static_assert(SAME_OFFSET(reserved, device_cap_flags) && SAME_OFFSET(exp_atomic_cap, atomic_cap) &&
		       SAME_OFFSET(phys_port_cnt, phys_port_cnt),
	       "ibv_device_attr has changed");

static void fill_stable_part(struct ibv_exp_device_attr *attr, const struct ibv_device_attr *stable)
{
	memcpy(attr, stable,
	       offsetof(struct ibv_device_attr, phys_port_cnt) + sizeof(stable->phys_port_cnt));
	attr->exp_atomic_cap = stable->atomic_cap == IBV_ATOMIC_HCA    ? IBV_EXP_ATOMIC_HCA
			       : stable->atomic_cap == IBV_ATOMIC_GLOB ? IBV_EXP_ATOMIC_GLOB
								       : IBV_EXP_ATOMIC_NONE;
}

static uint64_t exp_capabilities(const struct ibv_device_attr_ex *stable)
{
	uint32_t low_half = stable->orig_attr.device_cap_flags;

	return low_half | TO_EXP(capability_flags, low_half | stable->device_cap_flags_ex) |
	       TO_EXP(raw_packet_flags, stable->raw_packet_caps) |
	       (stable->odp_caps.general_caps & IBV_ODP_SUPPORT ? IBV_EXP_DEVICE_ODP : 0) |
	       IBV_EXP_DEVICE_MR_ALLOCATE | IBV_EXP_DEVICE_SHARED_MR | IBV_EXP_DEVICE_EC_OFFLOAD;
}

static struct ibv_exp_odp_caps exp_odp_caps(const struct ibv_device_attr_ex *stable)
{
	const struct ibv_odp_caps *odp = &stable->odp_caps;

	return (struct ibv_exp_odp_caps){
		.general_odp_caps = IBV_EXP_ODP_SUPPORT | (odp->general_caps & IBV_ODP_SUPPORT_IMPLICIT ? IBV_EXP_ODP_SUPPORT_IMPLICIT : 0),
		.per_transport_caps = {
			.rc_odp_caps = TO_EXP(odp_operations, odp->per_transport_caps.rc_odp_caps),
			.uc_odp_caps = TO_EXP(odp_operations, odp->per_transport_caps.uc_odp_caps),
			.ud_odp_caps = TO_EXP(odp_operations, odp->per_transport_caps.ud_odp_caps),
			.xrc_odp_caps = TO_EXP(odp_operations, stable->xrc_odp_caps),
		},
	};
}

static struct ibv_exp_rx_hash_caps exp_hash_caps(const struct ibv_rss_caps *rss)
{
	return (struct ibv_exp_rx_hash_caps){
		.max_rwq_indirection_tables = rss->max_rwq_indirection_tables,
		.max_rwq_indirection_table_size = rss->max_rwq_indirection_table_size,
		.supported_hash_functions = rss->rx_hash_function & IBV_RX_HASH_FUNC_TOEPLITZ
						    ? IBV_EXP_RX_HASH_FUNC_TOEPLITZ
						    : 0,
		.supported_packet_fields = TO_EXP(hash_fields, rss->rx_hash_fields_mask),
		.supported_qps = TO_EXP(hashed_qp_types, rss->supported_qpts),
	};
}

static struct ibv_exp_tm_caps exp_tag_caps(const struct ibv_tm_caps *tags)
{
	return (struct ibv_exp_tm_caps){
		.max_rndv_hdr_size = tags->max_rndv_hdr_size,
		.max_num_tags = tags->max_num_tags,
		.capability_flags = tags->flags & IBV_TM_CAP_RC ? IBV_EXP_TM_CAP_RC : 0,
		.max_ops = tags->max_ops,
		.max_sge = tags->max_sge,
	};
}

/* Fills a group's member, and its bit, if it was asked for and the device has it. */
#define GROUP(bit, present, member, ...)                                                           \
	if ((wanted & IBV_EXP_DEVICE_ATTR_##bit) && (present)) {                                   \
		attr->member = __VA_ARGS__;                                                        \
		attr->comp_mask |= IBV_EXP_DEVICE_ATTR_##bit;                                      \
	}

static void fill_groups(struct ibv_exp_device_attr *attr, const struct ibv_device_attr_ex *stable)
{
	const struct ibv_packet_pacing_caps *pacing = &stable->packet_pacing_caps;
	bool has_odp = stable->odp_caps.general_caps & IBV_ODP_SUPPORT;
	uint32_t wanted = attr->comp_mask;

	attr->comp_mask = 0;
	GROUP(EXP_CAP_FLAGS, true, exp_device_cap_flags, exp_capabilities(stable));
	GROUP(WITH_TIMESTAMP_MASK, stable->completion_timestamp_mask, timestamp_mask,
	      stable->completion_timestamp_mask);
	GROUP(WITH_HCA_CORE_CLOCK, stable->hca_core_clock, hca_core_clock, stable->hca_core_clock);
	GROUP(INLINE_RECV_SZ, true, inline_recv_sz, 0);
	GROUP(ODP, has_odp, odp_caps, exp_odp_caps(stable));
	GROUP(ODP_MAX_SIZE, has_odp, odp_mr_max_size, stable->orig_attr.max_mr_size);
	GROUP(MAX_CTX_RES_DOMAIN, true, max_ctx_res_domain, INT_MAX);
	GROUP(RX_HASH, stable->rss_caps.max_rwq_indirection_tables, rx_hash_caps,
	      exp_hash_caps(&stable->rss_caps));
	GROUP(MAX_WQ_TYPE_RQ, stable->max_wq_type_rq, max_wq_type_rq, stable->max_wq_type_rq);
	GROUP(VLAN_OFFLOADS, stable->raw_packet_caps & IBV_RAW_PACKET_CAP_CVLAN_STRIPPING,
	      wq_vlan_offloads_cap, IBV_EXP_RECEIVE_WQ_CVLAN_STRIP);
	GROUP(TSO_CAPS, stable->tso_caps.max_tso, tso_caps,
	      (struct ibv_exp_tso_caps){ stable->tso_caps.max_tso,
					 stable->tso_caps.supported_qpts });
	GROUP(PACKET_PACING_CAPS, pacing->qp_rate_limit_max, packet_pacing_caps,
	      (struct ibv_exp_packet_pacing_caps){ .qp_rate_limit_min = pacing->qp_rate_limit_min,
						   .qp_rate_limit_max = pacing->qp_rate_limit_max,
						   .supported_qpts = pacing->supported_qpts });
	GROUP(TM_CAPS, stable->tm_caps.max_num_tags, tm_caps, exp_tag_caps(&stable->tm_caps));
	GROUP(EC_CAPS, true, ec_caps, (struct ibv_exp_ec_caps){ EC_MAX_BLOCKS, EC_MAX_INFLIGHT });
	GROUP(EC_GF_BASE, true, ec_w_mask, ec_fields());
	GROUP(MAX_DM_SIZE, stable->max_dm_size, max_dm_size, stable->max_dm_size);
}

static void fill_second_groups(struct ibv_exp_device_attr *attr,
			       const struct ibv_pci_atomic_caps *pci)
{
	attr->comp_mask |= IBV_EXP_DEVICE_ATTR_COMP_MASK_2;
	attr->comp_mask_2 &= pci->fetch_add || pci->swap || pci->compare_swap
				     ? IBV_EXP_DEVICE_ATTR_PCI_ATOMIC_CAPS
				     : 0;
	if (attr->comp_mask_2)
		attr->pci_atomic_caps = (struct ibv_exp_pci_atomic_caps){
			.fetch_add = TO_EXP(pci_atomic_sizes, pci->fetch_add),
			.swap = TO_EXP(pci_atomic_sizes, pci->swap),
			.compare_swap = TO_EXP(pci_atomic_sizes, pci->compare_swap),
		};
}

int fallback_query_device(struct ibv_context *context, struct ibv_exp_device_attr *attr)
{
	bool wants_second = attr->comp_mask & IBV_EXP_DEVICE_ATTR_COMP_MASK_2;
	struct ibv_device_attr_ex stable;
	int result = ibv_query_device_ex(context, NULL, &stable);

	if (result)
		return stable_failed(context, "ibv_query_device_ex", result);
	fill_stable_part(attr, &stable.orig_attr);
	fill_groups(attr, &stable);
	if (wants_second)
		fill_second_groups(attr, &stable.pci_atomic_caps);
	return 0;
}

EXPORT int verbs_exp_query_device_stable(struct ibv_context *context,
					 struct ibv_exp_device_attr *attr)
{
	return fallback_query_device(context, attr);
}

int fallback_query_port(struct ibv_context *context, uint8_t port, struct ibv_exp_port_attr *attr)
{
	struct ibv_port_attr stable;
	int result = ibv_query_port(context, port, &stable);

	if (result)
		return stable_failed(context, "ibv_query_port", result);
	memcpy(attr, &stable,
	       offsetof(struct ibv_port_attr, link_layer) + sizeof(stable.link_layer));
	attr->reserved = 0;
	return 0;
}

int fallback_query_gid_attr(struct ibv_context *context, uint8_t port, unsigned int index,
			    struct ibv_exp_gid_attr *attr)
{
	struct ibv_gid_entry entry;
	int result = attr->comp_mask ? ibv_query_gid_ex(context, port, index, &entry, 0) : 0;

	if (result == ENODATA)
		entry = (struct ibv_gid_entry){ .gid_type = IBV_GID_TYPE_IB };
	else if (result)
		return verbs_exp_refuse(
			context, attr->comp_mask & IBV_EXP_QUERY_GID_ATTR_GID ? ENOENT : EINVAL,
			"cannot read GID %u of port %u: %s", index, port, strerror(result));
	if (attr->comp_mask & IBV_EXP_QUERY_GID_ATTR_TYPE)
		attr->type = entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? IBV_EXP_ROCE_V2_GID_TYPE
								    : IBV_EXP_IB_ROCE_V1_GID_TYPE;
	if (attr->comp_mask & IBV_EXP_QUERY_GID_ATTR_GID)
		attr->gid = entry.gid;
	return 0;
}

static int read_clock(struct ibv_context *context, uint64_t *cycles, uint64_t *kilohertz)
{
	struct ibv_values_ex raw = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	struct ibv_device_attr_ex device;
	int result = ibv_query_rt_values_ex(context, &raw);

	if (!result && kilohertz)
		result = ibv_query_device_ex(context, NULL, &device);
	if (result)
		return stable_failed(context, "ibv_query_rt_values_ex", result);
	if (!(raw.comp_mask & IBV_VALUES_MASK_RAW_CLOCK) || (kilohertz && !device.hca_core_clock))
		return verbs_exp_refuse(context, EOPNOTSUPP,
					"the device has no clock of known rate");
	/* Providers put cycles in the timespec, usually all of them in tv_nsec. */
	*cycles = raw.raw_clock.tv_sec * NANOSECONDS_PER_SECOND + raw.raw_clock.tv_nsec;
	if (kilohertz)
		*kilohertz = device.hca_core_clock;
	return 0;
}

int fallback_query_values(struct ibv_context *context, int wanted, struct ibv_exp_values *values)
{
	bool scaled = wanted & IBV_EXP_VALUES_HW_CLOCK_NS;
	uint64_t cycles = 0, kilohertz = 1;

	values->comp_mask = 0;
	if (wanted & IBV_EXP_VALUES_CLOCK_INFO)
		return -verbs_exp_refuse(context, EINVAL,
					 "IBV_EXP_VALUES_CLOCK_INFO has no exact fallback");
	wanted &= IBV_EXP_VALUES_HW_CLOCK | IBV_EXP_VALUES_HW_CLOCK_NS;
	if (wanted && read_clock(context, &cycles, scaled ? &kilohertz : NULL))
		return -errno;
	if (wanted & IBV_EXP_VALUES_HW_CLOCK)
		values->hwclock = cycles;
	if (scaled)
		values->hwclock_ns =
			cycles / kilohertz * NANOSECONDS_PER_KILOHERTZ_CYCLE +
			cycles % kilohertz * NANOSECONDS_PER_KILOHERTZ_CYCLE / kilohertz;
	values->comp_mask = wanted;
	return 0;
}
