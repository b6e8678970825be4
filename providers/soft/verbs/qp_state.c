/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The QP state machine: which transitions exist, and what each requires and allows. */
#include "transport/ethernet/wire.h"
#include "transport/progress.h"
#include "transport/tags/tags.h"
#include "verbs/objects.h"
#include "verbs/ops.h"
#include "verbs/peer_direct/direct.h"

enum column {
	RC,
	UC,
	UD,
	XRC_SEND,
	XRC_RECV,
	DC,
	RAW,
	COLUMNS
};

struct transition {
	enum ibv_qp_state from, to;
	int required[COLUMNS], optional[COLUMNS];
};

#define PLACE (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define RIGHTS IBV_QP_ACCESS_FLAGS
#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define AT_RTR (IBV_QP_ALT_PATH | RIGHTS | IBV_QP_PKEY_INDEX)
#define LIVE (IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | RIGHTS | IBV_QP_PATH_MIG_STATE)
#define DRAINED (IBV_QP_AV | AT_RTR | IBV_QP_PATH_MIG_STATE)
#define NOTIFY IBV_QP_EN_SQD_ASYNC_NOTIFY

/* clang-format off */
#define IN_INIT { PLACE | RIGHTS, PLACE | RIGHTS, PLACE | IBV_QP_QKEY, PLACE | RIGHTS, PLACE | RIGHTS, PLACE, \
		  IBV_QP_PORT }
#define IN_RTS { LIVE | IBV_QP_MIN_RNR_TIMER, LIVE, IBV_QP_CUR_STATE | IBV_QP_QKEY, LIVE, \
		 LIVE | IBV_QP_MIN_RNR_TIMER, IBV_QP_CUR_STATE | IBV_QP_MIN_RNR_TIMER | IBV_QP_SQ_PSN, \
		 IBV_QP_RATE_LIMIT }

/* Besides these, any state can go to RESET, and any but RESET to ERR. */
static const struct transition transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, .required = IN_INIT },
	{ IBV_QPS_INIT, IBV_QPS_INIT, .optional = IN_INIT },
	{ IBV_QPS_INIT, IBV_QPS_RTR,
	  .required = { PATH | RESPONDER, PATH, 0, PATH, PATH | RESPONDER, IBV_QP_PATH_MTU },
	  .optional = { AT_RTR, AT_RTR, IBV_QP_PKEY_INDEX | IBV_QP_QKEY, AT_RTR, AT_RTR,
			IBV_QP_PKEY_INDEX | IBV_QP_AV } },
	{ IBV_QPS_RTR, IBV_QPS_RTS,
	  .required = { REQUESTER | IBV_QP_SQ_PSN, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN,
			REQUESTER | IBV_QP_SQ_PSN, IBV_QP_TIMEOUT | IBV_QP_SQ_PSN, REQUESTER },
	  .optional = IN_RTS },
	{ IBV_QPS_RTS, IBV_QPS_RTS, .optional = IN_RTS },
	{ IBV_QPS_RTS, IBV_QPS_SQD, .optional = { NOTIFY, NOTIFY, NOTIFY, NOTIFY, NOTIFY, NOTIFY } },
	{ IBV_QPS_SQD, IBV_QPS_RTS, .optional = IN_RTS },
	{ IBV_QPS_SQD, IBV_QPS_SQD,
	  .optional = { DRAINED | IBV_QP_PORT | REQUESTER | RESPONDER, DRAINED,
			IBV_QP_PKEY_INDEX | IBV_QP_QKEY, DRAINED | IBV_QP_PORT | REQUESTER,
			DRAINED | IBV_QP_PORT | IBV_QP_TIMEOUT | RESPONDER, REQUESTER } },
	{ IBV_QPS_SQE, IBV_QPS_RTS,
	  .optional = { [UC] = IBV_QP_CUR_STATE | RIGHTS, [UD] = IBV_QP_CUR_STATE | IBV_QP_QKEY } },
};
/* clang-format on */

/* The name of the lowest bit of @mask. */
static const char *attribute_name(int mask)
{
	static const char *const names[] = {
		"STATE",
		"CUR_STATE",
		"EN_SQD_ASYNC_NOTIFY",
		"ACCESS_FLAGS",
		"PKEY_INDEX",
		"PORT",
		"QKEY",
		"AV",
		"PATH_MTU",
		"TIMEOUT",
		"RETRY_CNT",
		"RNR_RETRY",
		"RQ_PSN",
		"MAX_QP_RD_ATOMIC",
		"ALT_PATH",
		"MIN_RNR_TIMER",
		"SQ_PSN",
		"MAX_DEST_RD_ATOMIC",
		"PATH_MIG_STATE",
		"CAP",
		"DEST_QPN",
		[25] = "RATE_LIMIT",
	};
	size_t bit = __builtin_ctz(mask);

	return bit < ARRAY_SIZE(names) && names[bit] ? names[bit] : "(unknown)";
}

static enum column column_of(const struct soft_verbs_qp *qp)
{
	static const enum column columns[] = {
		[SOFT_RC] = RC,	       [SOFT_UC] = UC, [SOFT_UD] = UD,
		[SOFT_XRC] = XRC_SEND, [SOFT_DC] = DC, [SOFT_RAW] = RAW,
	};

	return qp->xrc.target ? XRC_RECV : columns[qp->qp.endpoint.view.transport];
}

static int check_transition(const struct soft_verbs_qp *qp, enum ibv_qp_state from,
			    enum ibv_qp_state to, int mask)
{
	bool exists = to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET);
	struct ibv_context *ibv = qp->ibv.context;
	int required = 0, allowed = IBV_QP_STATE;

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		if (transitions[i].from != from || transitions[i].to != to)
			continue;
		exists = true;
		required = transitions[i].required[column_of(qp)];
		allowed |= required | transitions[i].optional[column_of(qp)];
	}
	if (soft_require(ibv, exists, "a QP cannot go from %s to %s", soft_qp_state_name(from),
			 soft_qp_state_name(to)) ||
	    soft_require(ibv, !(required & ~mask), "%s to %s needs IBV_QP_%s on this type of QP",
			 soft_qp_state_name(from), soft_qp_state_name(to),
			 attribute_name(required & ~mask)) ||
	    soft_require(ibv, !(mask & ~allowed),
			 "%s to %s does not allow IBV_QP_%s on this type of QP",
			 soft_qp_state_name(from), soft_qp_state_name(to),
			 attribute_name(mask & ~allowed)))
		return EINVAL;
	return 0;
}

/* Copies the members that @mask selects. Others may be garbage, or missing from an old struct. */
static void merge(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
#define TAKE(bit, member) (to->member = mask & IBV_QP_##bit ? from->member : to->member)
	TAKE(STATE, qp_state);
	TAKE(EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify);
	TAKE(ACCESS_FLAGS, qp_access_flags);
	TAKE(PKEY_INDEX, pkey_index);
	TAKE(PORT, port_num);
	TAKE(QKEY, qkey);
	TAKE(AV, ah_attr);
	TAKE(PATH_MTU, path_mtu);
	TAKE(TIMEOUT, timeout);
	TAKE(RETRY_CNT, retry_cnt);
	TAKE(RNR_RETRY, rnr_retry);
	TAKE(RQ_PSN, rq_psn);
	TAKE(MAX_QP_RD_ATOMIC, max_rd_atomic);
	TAKE(ALT_PATH, alt_ah_attr);
	TAKE(ALT_PATH, alt_pkey_index);
	TAKE(ALT_PATH, alt_port_num);
	TAKE(ALT_PATH, alt_timeout);
	TAKE(MIN_RNR_TIMER, min_rnr_timer);
	TAKE(SQ_PSN, sq_psn);
	TAKE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	TAKE(PATH_MIG_STATE, path_mig_state);
	TAKE(DEST_QPN, dest_qp_num);
	TAKE(RATE_LIMIT, rate_limit);
	/* Programs pass random 32-bit numbers, of which hardware keeps 24 bits. */
	to->rq_psn &= SOFT_PSN_MASK;
	to->sq_psn &= SOFT_PSN_MASK;
}

static int check_values(struct ibv_context *ibv, const struct ibv_qp_attr *attr, int mask)
{
	uint32_t rd_atomic = to_verbs_context(ibv)->limits.rd_atomic;

	if (((mask & IBV_QP_PORT) && soft_check_port(ibv, attr->port_num)) ||
	    ((mask & IBV_QP_ALT_PATH) && soft_check_port(ibv, attr->alt_port_num)) ||
	    soft_require(ibv,
			 !(mask & IBV_QP_PATH_MTU) ||
				 (attr->path_mtu >= IBV_MTU_256 && attr->path_mtu <= IBV_MTU_4096),
			 "path_mtu must be from IBV_MTU_256 to IBV_MTU_4096") ||
	    soft_check_limit(ibv, "pkey_index", attr->pkey_index, 0) ||
	    soft_check_limit(ibv, "dest_qp_num", attr->dest_qp_num, SOFT_PSN_MASK) ||
	    soft_check_limit(ibv, "timeout", attr->timeout, 31) ||
	    soft_check_limit(ibv, "alt_timeout", attr->alt_timeout, 31) ||
	    soft_check_limit(ibv, "min_rnr_timer", attr->min_rnr_timer, 31) ||
	    soft_check_limit(ibv, "retry_cnt", attr->retry_cnt, 7) ||
	    soft_check_limit(ibv, "rnr_retry", attr->rnr_retry, 7) ||
	    soft_check_limit(ibv, "path_mig_state", attr->path_mig_state, IBV_MIG_ARMED) ||
	    soft_check_limit(ibv, "rate_limit", attr->rate_limit, SOFT_MAX_RATE) ||
	    soft_check_limit(ibv, "max_rd_atomic", attr->max_rd_atomic, rd_atomic) ||
	    soft_check_limit(ibv, "max_dest_rd_atomic", attr->max_dest_rd_atomic, rd_atomic))
		return EINVAL;
	return 0;
}

static struct ibv_qp_attr *attributes_of(struct soft_verbs_qp *qp)
{
	return qp->xrc.target ? &qp->xrc.target->attr : &qp->qp.attr;
}

/* Other processes act as the target, so its new state is stored last. */
static void store_in_target(struct soft_verbs_qp *qp, struct ibv_qp_attr attr, int mask)
{
	struct soft_xrc_target *target = qp->xrc.target;
	enum ibv_qp_state state = attr.qp_state;

	attr.qp_state = target->attr.qp_state;
	target->attr = attr;
	target->lid = soft_port_lid(&qp->qp.endpoint.context->addresses.identity, attr.port_num);
	if (mask & IBV_QP_AV)
		target->peer_lid = qp->qp.route.dlid;
	if (mask & IBV_QP_RQ_PSN)
		target->psn = attr.rq_psn;
	if (state == IBV_QPS_RESET) {
		target->events = 0;
		soft_xrc_announce(qp->qp.endpoint.context, target);
	}
	__atomic_store_n(&target->attr.qp_state, state, __ATOMIC_RELEASE);
}

static int resolve_path(struct soft_verbs_qp *qp, struct ibv_qp_attr *attr,
			struct soft_route *route)
{
	const char *fault;

	if (!attr->ah_attr.port_num)
		attr->ah_attr.port_num = attr->port_num;
	fault = soft_route_resolve(&qp->qp.endpoint.context->addresses, &attr->ah_attr, route);
	/* A DC initiator's address vector names no peer, so it needs no GRH either. */
	if (column_of(qp) == DC)
		return soft_check_port(qp->ibv.context, attr->ah_attr.port_num);
	if (soft_require(qp->ibv.context, !fault, "ah_attr.%s", fault))
		return EINVAL;
	return soft_require(qp->ibv.context, attr->ah_attr.port_num == attr->port_num,
			    "ah_attr.port_num is %u, but the QP is on port %u",
			    attr->ah_attr.port_num, attr->port_num);
}

/* As in the kernel, each half of XRC ignores the other's attributes. */
static int ignored_by(const struct soft_verbs_qp *qp)
{
	if (column_of(qp) == XRC_SEND)
		return RESPONDER;
	return column_of(qp) == XRC_RECV ? REQUESTER & ~IBV_QP_TIMEOUT : 0;
}

/* @burst goes with IBV_QP_RATE_LIMIT. */
static int modify(struct ibv_qp *ibv, struct ibv_qp_attr *wanted, int mask, uint32_t burst)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	SOFT_LOCKED(qp->qp.endpoint.context);
	struct soft_route route = qp->qp.route;
	struct ibv_qp_attr attr;
	enum ibv_qp_state from;

	if (qp->qp.wire && qp->qp.wire->rss)
		return verbs_exp_refuse(ibv->context, ENOSYS, "a QP that hashes has no states");
	soft_progress_settle(qp->qp.endpoint.context);
	attr = *attributes_of(qp);
	from = attr.qp_state;
	mask &= ~ignored_by(qp);
	merge(&attr, wanted, mask);
	if (soft_require(ibv->context, !(mask & IBV_QP_CUR_STATE) || wanted->cur_qp_state == from,
			 "cur_qp_state is wrong: the QP is in %s", soft_qp_state_name(from)) ||
	    check_transition(qp, from, attr.qp_state, mask) ||
	    check_values(ibv->context, &attr, mask) ||
	    ((mask & IBV_QP_AV) && resolve_path(qp, &attr, &route)))
		return EINVAL;
	if (qp->qp.sq.draining && attr.qp_state == IBV_QPS_SQD)
		return verbs_exp_refuse(ibv->context, EBUSY, "the send queue has not yet drained");
	if (attr.qp_state == IBV_QPS_RESET)
		attr = (struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET, .cap = attr.cap };
	qp->qp.route = route;
	if (qp->xrc.target) {
		store_in_target(qp, attr, mask);
	} else {
		qp->qp.attr = attr;
		if (mask & IBV_QP_RATE_LIMIT)
			soft_pace_restart(&qp->qp, burst);
		if (attr.qp_state == IBV_QPS_RESET && qp->qp.endpoint.tags)
			soft_tags_forget(&qp->qp.endpoint);
		soft_qp_apply(&qp->qp, from, mask);
		if (attr.qp_state == IBV_QPS_RESET)
			soft_trigger_reset(qp->trigger);
	}
	return 0;
}

static int modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	return modify(ibv, attr, mask, 0);
}

/* Frames are charged by their own length, so typical_pkt_sz has nothing to add. */
static int modify_qp_rate_limit(struct ibv_qp *ibv, struct ibv_qp_rate_limit_attr *attr)
{
	if (!to_qp(ibv)->qp.wire)
		return verbs_exp_refuse(ibv->context, EOPNOTSUPP,
					"only a raw packet QP has a rate limit");
	if (soft_require(ibv->context, !attr->comp_mask, "comp_mask must be 0") ||
	    soft_require(ibv->context,
			 attr->rate_limit || !(attr->max_burst_sz || attr->typical_pkt_sz),
			 "max_burst_sz and typical_pkt_sz need a rate_limit above 0"))
		return EINVAL;
	return modify(ibv, &(struct ibv_qp_attr){ .rate_limit = attr->rate_limit },
		      IBV_QP_RATE_LIMIT, attr->max_burst_sz);
}

/* The key of an initiator means nothing, as each request carries its own. */
static int exp_modify_qp(struct ibv_qp *ibv, struct ibv_exp_qp_attr *attr, uint64_t mask)
{
	uint64_t extra = mask >> 32 << 32 & ~IBV_EXP_QP_RATE_LIMIT &
			 ~(ibv->qp_type == IBV_EXP_QPT_DC_INI ? IBV_EXP_QP_DC_KEY : 0);
	bool has_burst = attr->comp_mask & IBV_EXP_QP_ATTR_BURST_INFO;
	struct ibv_qp_attr stable = { 0 };

	if (extra || (attr->comp_mask & ~IBV_EXP_QP_ATTR_BURST_INFO))
		return verbs_exp_refuse(
			ibv->context, EINVAL,
			"this QP has no use for exp_attr_mask bits %#llx and comp_mask %#x",
			(unsigned long long)extra, attr->comp_mask);
	memcpy(&stable, attr, offsetof(struct ibv_qp_attr, rate_limit));
	if (mask & IBV_EXP_QP_RATE_LIMIT) {
		stable.rate_limit = attr->rate_limit;
		mask |= IBV_QP_RATE_LIMIT;
	}
	return modify(ibv, &stable, (int)mask, has_burst ? attr->burst_info.max_burst_sz : 0);
}

static int query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *out, int mask,
		    struct ibv_qp_init_attr *init)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	SOFT_LOCKED(qp->qp.endpoint.context);
	struct ibv_qp_attr attr;

	soft_progress_settle(qp->qp.endpoint.context);
	attr = *attributes_of(qp);
	attr.cur_qp_state = attr.qp_state;
	attr.sq_draining = qp->qp.sq.draining;
	if (attr.qp_state >= IBV_QPS_RTR && (qp->xrc.target || !qp->qp.addressed))
		attr.rq_psn = qp->xrc.target ? qp->xrc.target->psn : *qp->qp.endpoint.psn;
	if (attr.qp_state >= IBV_QPS_RTS && !qp->xrc.target)
		attr.sq_psn = qp->qp.sq.psn;
	/* An old program's struct ends before rate_limit. */
	memcpy(out, &attr,
	       mask & IBV_QP_RATE_LIMIT ? sizeof(attr) : offsetof(struct ibv_qp_attr, rate_limit));
	*init = (struct ibv_qp_init_attr){ ibv->qp_context,  ibv->send_cq, ibv->recv_cq,
					   ibv->srq,	     attr.cap,	   ibv->qp_type,
					   !!qp->rules.flags };
	return 0;
}

void soft_set_qp_state_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .modify_qp = modify_qp, .modify_qp_rate_limit = modify_qp_rate_limit,
		     .query_qp = query_qp);
	SOFT_SET_EXP_OPS(context, .drv_exp_modify_qp = exp_modify_qp);
}
