/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks that create and modify queue pairs. */
#include "exp/check.h"
#include "exp/fallback/wrapper.h"
#include "src/core/objects.h"

static const struct inexact_flag inexact_create_flags[] = {
	INEXACT(IBV_EXP_QP_CREATE_CROSS_CHANNEL),
	INEXACT(IBV_EXP_QP_CREATE_MANAGED_SEND),
	INEXACT(IBV_EXP_QP_CREATE_MANAGED_RECV),
	INEXACT(IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW),
	INEXACT(IBV_EXP_QP_CREATE_IGNORE_RQ_OVERFLOW),
	INEXACT(IBV_EXP_QP_CREATE_ATOMIC_BE_REPLY),
	INEXACT(IBV_EXP_QP_CREATE_UMR),
	INEXACT(IBV_EXP_QP_CREATE_TUNNEL_OFFLOADS),
	INEXACT(IBV_EXP_QP_CREATE_PACKET_BASED_CREDIT_MODE),
};

static const struct inexact_flag inexact_init_groups[] = {
	INEXACT(IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS),
	INEXACT(IBV_EXP_QP_INIT_ATTR_PEER_DIRECT),
};

static const struct flag_pair create_flags[] = {
	{ IBV_EXP_QP_CREATE_SCATTER_FCS, IBV_QP_CREATE_SCATTER_FCS },
	{ IBV_EXP_QP_CREATE_RX_END_PADDING, IBV_QP_CREATE_PCI_WRITE_END_PADDING },
};

static const struct flag_pair init_groups[] = {
	{ IBV_EXP_QP_INIT_ATTR_PD, IBV_QP_INIT_ATTR_PD },
	{ IBV_EXP_QP_INIT_ATTR_XRCD, IBV_QP_INIT_ATTR_XRCD },
	{ IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER, IBV_QP_INIT_ATTR_MAX_TSO_HEADER },
	{ IBV_EXP_QP_INIT_ATTR_RX_HASH, IBV_QP_INIT_ATTR_RX_HASH | IBV_QP_INIT_ATTR_IND_TABLE },
};

static int check_init_attr(struct ibv_context *context, const struct ibv_exp_qp_init_attr *attr,
			   uint32_t flags)
{
	uint32_t mask = attr->comp_mask;

	if (attr->qp_type == IBV_EXP_QPT_DC_INI)
		return refuse_inexact(context, "IBV_EXP_QPT_DC_INI");
	if ((mask & IBV_EXP_QP_INIT_ATTR_QPG) && attr->qpg.qpg_type != IBV_EXP_QPG_NONE)
		return refuse_inexact(context, "IBV_EXP_QP_INIT_ATTR_QPG");
	if (REFUSE_ANY_OF(context, flags, inexact_create_flags) ||
	    REFUSE_ANY_OF(context, mask, inexact_init_groups) ||
	    require(context,
		    !(mask & IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER) ||
			    attr->qp_type == IBV_QPT_RAW_PACKET,
		    "max_tso_header needs a raw packet QP") ||
	    require(context,
		    !(mask & IBV_EXP_QP_INIT_ATTR_ASSOCIATED_QPN) || attr->qp_type == IBV_QPT_UD,
		    "associated_qpn needs a UD QP"))
		return errno;
	return 0;
}

static int translate_hash(struct ibv_context *context, const struct ibv_exp_qp_init_attr *attr,
			  struct ibv_qp_init_attr_ex *stable)
{
	const struct ibv_exp_rx_hash_conf *hash = attr->rx_hash_conf;
	const struct ibv_qp_cap no_queues = { 0 };
	const struct wrapper *table;

	if (hash->rx_hash_function == IBV_EXP_RX_HASH_FUNC_XOR)
		return refuse_inexact(context, "IBV_EXP_RX_HASH_FUNC_XOR");
	if (require(context, hash->rx_hash_function == IBV_EXP_RX_HASH_FUNC_TOEPLITZ,
		    "rx_hash_function is unknown") ||
	    require(context, hash->rx_hash_key || !hash->rx_hash_key_len, "rx_hash_key is NULL") ||
	    check_bits(context, "rx_hash_fields_mask", hash->rx_hash_fields_mask,
		       TO_EXP(hash_fields, UINT64_MAX)) ||
	    require(context, attr->comp_mask & IBV_EXP_QP_INIT_ATTR_PORT,
		    "RX_HASH needs a port_num") ||
	    require(context,
		    !attr->send_cq && !attr->recv_cq && !attr->srq &&
			    !memcmp(&attr->cap, &no_queues, sizeof(no_queues)),
		    "a hashing QP has no queues, so its CQs, srq and cap must be zero"))
		return EINVAL;
	table = wrapper_find(context, WRAPS_TABLE, hash->rwq_ind_tbl, "rwq_ind_tbl");
	if (!table)
		return EINVAL;
	stable->rwq_ind_tbl = table->stable;
	stable->rx_hash_conf = (struct ibv_rx_hash_conf){
		.rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ,
		.rx_hash_key_len = hash->rx_hash_key_len,
		.rx_hash_key = hash->rx_hash_key,
		.rx_hash_fields_mask = TO_STABLE(hash_fields, hash->rx_hash_fields_mask),
	};
	return 0;
}

/* max_atomic_arg is only a cap, and EC_PARITY_EN and res_domain need nothing from the device. */
struct ibv_qp *fallback_create_qp(struct ibv_context *context, struct ibv_exp_qp_init_attr *attr)
{
	uint32_t mask = attr->comp_mask;
	uint32_t flags = mask & IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS ? attr->exp_create_flags : 0;
	struct ibv_qp_init_attr_ex stable = {
		QP_INIT_MEMBERS(attr),
		.comp_mask = TO_STABLE(init_groups, mask),
		.pd = mask & IBV_EXP_QP_INIT_ATTR_PD ? attr->pd : NULL,
		.xrcd = mask & IBV_EXP_QP_INIT_ATTR_XRCD ? attr->xrcd : NULL,
		.create_flags = TO_STABLE(create_flags, flags),
		.max_tso_header =
			mask & IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER ? attr->max_tso_header : 0,
	};
	struct ibv_qp *qp;

	if (check_init_attr(context, attr, flags) ||
	    ((mask & IBV_EXP_QP_INIT_ATTR_RX_HASH) && translate_hash(context, attr, &stable)))
		return NULL;
	if (mask & IBV_EXP_QP_INIT_ATTR_ASSOCIATED_QPN) {
		stable.create_flags |= IBV_QP_CREATE_SOURCE_QPN;
		stable.source_qpn = attr->associated_qpn;
	}
	if (stable.create_flags)
		stable.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	qp = ibv_create_qp_ex(context, &stable);
	if (!qp)
		FAIL_OBJECT(stable_failed(context, "ibv_create_qp_ex", errno));
	attr->cap = stable.cap;
	if (mask & IBV_EXP_QP_INIT_ATTR_INL_RECV)
		attr->max_inl_recv = 0;
	return qp;
}

static const struct inexact_flag inexact_attributes[] = {
	INEXACT(IBV_EXP_QP_GROUP_RSS),
	INEXACT(IBV_EXP_QP_DC_KEY),
	INEXACT(IBV_EXP_QP_FLOW_ENTROPY),
	INEXACT(IBV_EXP_QP_OOO_RW_DATA_PLACEMENT),
};

#define ATTRIBUTE(name)                                                                            \
	{                                                                                          \
		IBV_EXP_QP_##name, IBV_QP_##name                                                   \
	}
static const struct flag_pair attributes[] = {
	ATTRIBUTE(STATE),
	ATTRIBUTE(CUR_STATE),
	ATTRIBUTE(EN_SQD_ASYNC_NOTIFY),
	ATTRIBUTE(ACCESS_FLAGS),
	ATTRIBUTE(PKEY_INDEX),
	ATTRIBUTE(PORT),
	ATTRIBUTE(QKEY),
	ATTRIBUTE(AV),
	ATTRIBUTE(PATH_MTU),
	ATTRIBUTE(TIMEOUT),
	ATTRIBUTE(RETRY_CNT),
	ATTRIBUTE(RNR_RETRY),
	ATTRIBUTE(RQ_PSN),
	ATTRIBUTE(MAX_QP_RD_ATOMIC),
	ATTRIBUTE(ALT_PATH),
	ATTRIBUTE(MIN_RNR_TIMER),
	ATTRIBUTE(SQ_PSN),
	ATTRIBUTE(MAX_DEST_RD_ATOMIC),
	ATTRIBUTE(PATH_MIG_STATE),
	ATTRIBUTE(CAP),
	ATTRIBUTE(DEST_QPN),
	ATTRIBUTE(RATE_LIMIT),
};

_Static_assert(offsetof(struct ibv_exp_qp_attr, alt_timeout) ==
		       offsetof(struct ibv_qp_attr, alt_timeout),
	       "the exp attributes no longer begin as the stable ones do");

static bool changes_only_rate(const struct ibv_qp *qp, const struct ibv_exp_qp_attr *attr,
			      uint64_t mask)
{
	if ((mask & IBV_EXP_QP_STATE) && attr->qp_state == IBV_QPS_RTS)
		mask &= ~(uint64_t)IBV_EXP_QP_STATE;
	return mask == IBV_EXP_QP_RATE_LIMIT && qp->state == IBV_QPS_RTS;
}

/* Always one stable call, since a failed modification must change nothing. */
int fallback_modify_qp(struct ibv_qp *qp, struct ibv_exp_qp_attr *attr, uint64_t mask)
{
	bool has_burst = attr->comp_mask & IBV_EXP_QP_ATTR_BURST_INFO;
	struct ibv_qp_attr stable = { 0 };
	int result;

	if (REFUSE_ANY_OF(qp->context, mask, inexact_attributes) ||
	    check_bits(qp->context, "exp_attr_mask", mask, TO_EXP(attributes, UINT64_MAX)))
		return errno;
	if (changes_only_rate(qp, attr, mask)) {
		struct ibv_qp_rate_limit_attr rate = {
			.rate_limit = attr->rate_limit,
			.max_burst_sz = has_burst ? attr->burst_info.max_burst_sz : 0,
			.typical_pkt_sz = has_burst ? attr->burst_info.typical_pkt_sz : 0,
		};

		result = ibv_modify_qp_rate_limit(qp, &rate);
		return result ? stable_failed(qp->context, "ibv_modify_qp_rate_limit", result) : 0;
	}
	if (has_burst)
		return refuse_inexact(qp->context, "burst_info, other than alone on a QP in RTS,");
	memcpy(&stable, attr,
	       offsetof(struct ibv_qp_attr, alt_timeout) + sizeof(stable.alt_timeout));
	if (mask & IBV_EXP_QP_RATE_LIMIT)
		stable.rate_limit = attr->rate_limit;
	result = ibv_modify_qp(qp, &stable, (int)TO_STABLE(attributes, mask));
	return result ? stable_failed(qp->context, "ibv_modify_qp", result) : 0;
}
