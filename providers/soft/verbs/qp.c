/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creating and destroying queue pairs. */
#include <stdlib.h>

#include "memory/atomic.h"
#include "transport/tags/tags.h"
#include "verbs/ethernet/objects.h"
#include "verbs/objects.h"
#include "verbs/ops.h"
#include "verbs/peer_direct/direct.h"
#include "verbs/settings.h"

#define UC_OPCODES (SOFT_SENDS | SOFT_OP(WRITE) | SOFT_OP(WRITE_IMM) | SOFT_WINDOW_OPS)
#define DC_OPCODES (SOFT_REMOTE | SOFT_OP(NOP))
#define RC_OPCODES (DC_OPCODES | SOFT_WINDOW_OPS)

#define STABLE_MEMBERS                                                                             \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS |             \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
#define EXP_MEMBERS                                                                                \
	(IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_XRCD | IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS | \
	 IBV_EXP_QP_INIT_ATTR_INL_RECV | IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG |                        \
	 IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS | IBV_EXP_QP_INIT_ATTR_PEER_DIRECT |                    \
	 IBV_EXP_QP_INIT_ATTR_RES_DOMAIN | IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER)
#define EXP_FLAGS                                                                                  \
	(IBV_EXP_QP_CREATE_CROSS_CHANNEL | IBV_EXP_QP_CREATE_MANAGED_SEND |                        \
	 IBV_EXP_QP_CREATE_MANAGED_RECV | IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW |                   \
	 IBV_EXP_QP_CREATE_IGNORE_RQ_OVERFLOW | IBV_EXP_QP_CREATE_UMR |                            \
	 IBV_EXP_QP_CREATE_EC_PARITY_EN | IBV_EXP_QP_CREATE_SCATTER_FCS)

/* What only ibv_exp_create_qp can ask for. */
struct extras {
	uint32_t flags;
	uint32_t max_inline_recv, max_atomic, max_inline_entries;
	bool accepts_in_reset;
};

struct qp_type {
	enum ibv_qp_type type;
	enum soft_transport transport;
	uint32_t opcodes;
	bool receives;
};

static const struct qp_type qp_types[] = {
	{ IBV_QPT_RC, SOFT_RC, RC_OPCODES, true },
	{ IBV_QPT_UC, SOFT_UC, UC_OPCODES, true },
	{ IBV_QPT_UD, SOFT_UD, SOFT_OP(SEND) | SOFT_OP(SEND_IMM), true },
	{ IBV_QPT_XRC_SEND, SOFT_XRC, RC_OPCODES, false },
	{ IBV_EXP_QPT_DC_INI, SOFT_DC, DC_OPCODES, false },
	{ IBV_QPT_RAW_PACKET, SOFT_RAW, SOFT_OP(SEND), true },
};

static void retire(struct soft_verbs_context *context, struct soft_verbs_qp *qp)
{
	soft_detach_all(qp);
	soft_xrc_release_target(context, qp);
	if (qp->qp.endpoint.tags)
		soft_tags_forget(&qp->qp.endpoint);
	soft_qp_remove(&qp->qp);
}

static void release_qp(struct soft_verbs_context *context, void *object)
{
	struct soft_verbs_qp *qp = object;

	retire(context, qp);
	free(qp->qp.endpoint.tags);
	soft_wire_destroy(qp->qp.wire);
	soft_trigger_destroy(qp->trigger);
	soft_buffer_free(&qp->send_buffer);
	soft_buffer_free(&qp->recv_buffer);
	for (size_t i = 0; i < ARRAY_SIZE(qp->used); i++)
		if (qp->used[i])
			qp->used[i]->users--;
}

struct soft_verbs_qp *soft_qp_create_object(struct ibv_context *ibv, enum soft_transport transport)
{
	struct soft_verbs_qp *qp = soft_object_create(ibv, SOFT_QP, sizeof(*qp), release_qp);

	if (!qp)
		return NULL;
	soft_qp_init(to_transport(ibv), &qp->qp, transport);
	qp->qp.endpoint.qp = &qp->ibv;
	qp->qp.endpoint.source.event.element.qp = &qp->ibv;
	qp->ibv.handle = ++to_verbs_context(ibv)->next_handle;
	return qp;
}

static struct soft_tags *tags_of(const struct ibv_qp_init_attr_ex *attr, const struct qp_type *type)
{
	return type->receives && attr->srq ? to_srq(attr->srq)->tags : NULL;
}

static int check_srq(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr)
{
	const struct soft_srq *srq = to_srq(attr->srq);

	if (soft_require(ibv, attr->srq->context == ibv && !srq->xrcd,
			 "srq must be a basic or tag-matching SRQ of this context"))
		return EINVAL;
	if (!srq->tags)
		return 0;
	return soft_require(ibv, attr->qp_type == IBV_QPT_RC && attr->pd->handle == srq->rq.pd,
			    "a QP on a tag-matching SRQ must be RC, and in the SRQ's pd")
		       ?: soft_require(
				  ibv,
				  !attr->cap.max_send_wr &&
					  !(attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS),
				  "a tag-matching SRQ takes over its QPs' send queues, so cap.max_send_wr must be 0, with no send_ops_flags");
}

static int check_qp(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr,
		    const struct qp_type *type)
{
	const struct soft_limits *limits = &to_verbs_context(ibv)->limits;
	const struct ibv_qp_cap *cap = &attr->cap;

	if (soft_require(ibv, attr->send_cq && attr->send_cq->context == ibv,
			 "the QP needs a send_cq of this context") ||
	    soft_check_limit(ibv, "cap.max_send_wr", cap->max_send_wr, limits->wr) ||
	    soft_check_limit(ibv, "cap.max_send_sge", cap->max_send_sge, limits->sge) ||
	    soft_check_limit(ibv, "cap.max_inline_data", cap->max_inline_data, limits->inline_data))
		return EINVAL;
	if (!type->receives)
		return 0;
	if (soft_require(ibv, attr->recv_cq && attr->recv_cq->context == ibv,
			 "the QP needs a recv_cq of this context"))
		return EINVAL;
	if (attr->srq)
		return check_srq(ibv, attr);
	return soft_check_limit(ibv, "cap.max_recv_wr", cap->max_recv_wr, limits->wr)
		       ?: soft_check_limit(ibv, "cap.max_recv_sge", cap->max_recv_sge, limits->sge);
}

static int make_send_queue(struct soft_verbs_qp *qp, struct ibv_qp_init_attr_ex *attr,
			   const struct qp_type *type, const struct extras *extras)
{
	struct ibv_context *ibv = qp->qp.endpoint.context->ibv;
	struct soft_send_rules *rules = &qp->rules;
	struct soft_sq *sq = &qp->qp.sq;
	const struct soft_tags *tags = tags_of(attr, type);
	uint32_t slots, room;

	*rules = (struct soft_send_rules){
		.opcodes = type->opcodes,
		.depth = attr->cap.max_send_wr,
		.max_sge = soft_max(attr->cap.max_send_sge, 1),
		.max_atomic = soft_min(extras->max_atomic, SOFT_MAX_ATOMIC),
		.max_inline_entries = extras->max_inline_entries,
		.flags = attr->sq_sig_all ? SOFT_SIGNALED : 0,
		.ignores_overflow = extras->flags & IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW,
		.cross_channel = extras->flags &
				 (IBV_EXP_QP_CREATE_CROSS_CHANNEL | IBV_EXP_QP_CREATE_EC_PARITY_EN),
	};
	if (rules->cross_channel && type->transport != SOFT_UD && !qp->qp.wire)
		rules->opcodes |= SOFT_CROSS_CHANNEL_OPS;
	if ((extras->flags & IBV_EXP_QP_CREATE_UMR) && qp->qp.reliable)
		rules->opcodes |= SOFT_UMR_OPS;
	/* As on hardware, the room for SGEs can hold inline data too. */
	rules->max_inline = soft_min(
		soft_max(attr->cap.max_inline_data, rules->max_sge * sizeof(struct ibv_sge)),
		to_verbs_context(ibv)->limits.inline_data);
	room = soft_max(rules->max_inline, rules->max_sge * sizeof(struct ibv_sge));
	if (rules->max_atomic)
		room = soft_max(room,
				sizeof(struct ibv_sge) +
					soft_atomic_operands_size(false, true, rules->max_atomic));
	if (qp->qp.addressed)
		room += soft_max(sizeof(struct soft_destination),
				 qp->qp.wire ? qp->qp.wire->max_tso_header : 0);
	if (tags) {
		rules->opcodes = 0;
		room = sizeof(struct soft_rendezvous);
	}

	slots = 1U << soft_log2_up(tags ? tags->max_tags * SOFT_RENDEZVOUS_REQUESTS : rules->depth);
	sq->mask = slots - 1;
	sq->stride = soft_align(sizeof(struct soft_wqe) + room, SOFT_CACHE_LINE);
	sq->managed = !tags && (extras->flags & IBV_EXP_QP_CREATE_MANAGED_SEND);
	sq->cq = &to_cq(attr->send_cq)->cq;
	if (soft_buffer_alloc(ibv, &qp->send_buffer, attr->pd, (size_t)(slots + 1) * sq->stride))
		return ENOMEM;
	sq->wqes = qp->send_buffer.memory;
	qp->batch.spare = (struct soft_wqe *)(sq->wqes + (size_t)slots * sq->stride);
	qp->batch.spare->opcode = SOFT_NOP;
	return 0;
}

/* Receives complete on the SRQ's CQ, whatever recv_cq is. */
static int join_tags(struct soft_endpoint *endpoint, const struct soft_srq *srq)
{
	endpoint->tags = calloc(1, sizeof(*endpoint->tags));
	if (!endpoint->tags)
		return verbs_exp_refuse(srq->ibv.context, ENOMEM, "no memory for the QP");
	endpoint->tags->tags = srq->tags;
	soft_list_init(&endpoint->tags->fetching);
	endpoint->cq = srq->endpoint.cq;
	endpoint->detail_exp = soft_tags_detail_exp;
	return 0;
}

static int make_receive_queue(struct soft_verbs_qp *qp, struct ibv_qp_init_attr_ex *attr,
			      const struct extras *extras)
{
	struct soft_endpoint *endpoint = &qp->qp.endpoint;
	struct soft_rq *rq = &qp->qp.rq;

	endpoint->cq = &to_cq(attr->recv_cq)->cq;
	endpoint->srq = attr->srq;
	endpoint->rq = attr->srq ? &to_srq(attr->srq)->rq : rq;
	if (attr->srq)
		return to_srq(attr->srq)->tags ? join_tags(endpoint, to_srq(attr->srq)) : 0;
	rq->accepts_in_reset = extras->accepts_in_reset;
	rq->managed = extras->flags & IBV_EXP_QP_CREATE_MANAGED_RECV;
	rq->ignores_overflow = extras->flags & IBV_EXP_QP_CREATE_IGNORE_RQ_OVERFLOW;
	/* An inline message waits in its request's slot, which must last until it is polled. */
	if (!rq->ignores_overflow && !qp->qp.addressed && !endpoint->cq->observer)
		rq->max_inline = extras->max_inline_recv;
	return soft_rq_alloc(rq, &qp->recv_buffer, attr->pd, attr->cap.max_recv_wr,
			     soft_max(attr->cap.max_recv_sge, 1));
}

static void use_objects(struct soft_verbs_qp *qp, const struct ibv_qp_init_attr_ex *attr,
			bool receives)
{
	qp->used[0] = &to_pd(attr->pd)->object;
	qp->used[1] = &to_cq(attr->send_cq)->object;
	qp->used[2] = receives ? &to_cq(attr->recv_cq)->object : NULL;
	qp->used[3] = receives && attr->srq ? &to_srq(attr->srq)->object : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(qp->used); i++)
		if (qp->used[i])
			qp->used[i]->users++;
}

static const struct qp_type *find_type(struct ibv_context *ibv, enum ibv_qp_type type)
{
	for (size_t i = 0; i < ARRAY_SIZE(qp_types); i++)
		if (qp_types[i].type == type)
			return &qp_types[i];
	verbs_exp_refuse(ibv, EOPNOTSUPP, "the device has no QPs of type %u", type);
	return NULL;
}

static int check_features(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr,
			  uint32_t flags)
{
	uint32_t members = attr->comp_mask & ~STABLE_MEMBERS;
	bool raw = attr->qp_type == IBV_QPT_RAW_PACKET;

	flags &= ~IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	if ((members & ~SOFT_RAW_MEMBERS) || (flags & ~SOFT_RAW_CREATE_FLAGS))
		return verbs_exp_refuse(ibv, EOPNOTSUPP,
					"comp_mask or create_flags has bits that the device lacks");
	if (!soft_has_ethernet(ibv) && (raw || members || flags))
		return verbs_exp_refuse(
			ibv, EOPNOTSUPP,
			"raw packet QPs and their offloads need an Ethernet device, such as IBV_SOFT_DEVICES=soft_0:eth");
	return soft_require(ibv, raw || !(members || flags),
			    "TSO, hashing, VLAN stripping and SCATTER_FCS need a raw packet QP");
}

static struct soft_verbs_qp *create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
				    const struct extras *extras)
{
	uint32_t flags = attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? attr->create_flags : 0;
	SOFT_LOCKED(to_transport(ibv));
	const struct qp_type *type;
	struct soft_verbs_qp *qp;

	if (check_features(ibv, attr, flags))
		return NULL;
	if (attr->comp_mask & SOFT_HASH_MEMBERS)
		return soft_qp_create_hashing(ibv, attr, flags);
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return soft_xrc_create_target(ibv, attr);
	type = find_type(ibv, attr->qp_type);
	if (!type ||
	    soft_require(ibv,
			 (attr->comp_mask & IBV_QP_INIT_ATTR_PD) && attr->pd &&
				 attr->pd->context == ibv,
			 "the QP needs a pd of this context") ||
	    check_qp(ibv, attr, type))
		return NULL;
	qp = soft_qp_create_object(ibv, type->transport);
	if (!qp)
		return NULL;
	use_objects(qp, attr, type->receives);
	if ((type->transport == SOFT_RAW && soft_wire_create(qp, attr, flags)) ||
	    make_send_queue(qp, attr, type, extras) ||
	    (type->receives && make_receive_queue(qp, attr, extras)) ||
	    ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) &&
	     soft_qp_set_ex_ops(qp, attr->send_ops_flags)))
		return soft_object_destroy(ibv, &qp->object);

	qp->qp.endpoint.view.pd = attr->pd->handle;
	qp->qp.endpoint.blocks_own_multicast = flags & IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	soft_endpoint_insert(&qp->qp.endpoint);
	qp->ibv.qp_num = qp->qp.endpoint.number;
	attr->cap = (struct ibv_qp_cap){ qp->rules.depth, qp->qp.rq.depth, qp->rules.max_sge,
					 qp->qp.rq.max_sge, qp->rules.max_inline };
	qp->qp.attr.cap = attr->cap;
	return qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr)
{
	struct soft_verbs_qp *qp = create(ibv, attr, &(struct extras){ 0 });

	return qp ? &qp->ibv : NULL;
}

static int read_extras(struct ibv_context *ibv, const struct ibv_exp_qp_init_attr *attr,
		       struct extras *extras)
{
	uint32_t mask = attr->comp_mask;
	uint64_t max_inline_recv;

	*extras = (struct extras){
		.accepts_in_reset = true,
		.flags = mask & IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS ? attr->exp_create_flags : 0,
		.max_atomic = mask & IBV_EXP_QP_INIT_ATTR_ATOMICS_ARG ? attr->max_atomic_arg : 0,
		.max_inline_entries =
			mask & IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS ? attr->max_inl_send_klms : 0,
	};
	if (soft_require(ibv, !(extras->flags & IBV_EXP_QP_CREATE_ATOMIC_BE_REPLY),
			 "ATOMIC_BE_REPLY is only for devices with IBV_EXP_ATOMIC_HCA_REPLY_BE") ||
	    soft_require(ibv,
			 !(extras->flags & IBV_EXP_QP_CREATE_UMR) ==
				 !(mask & IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS),
			 "IBV_EXP_QP_CREATE_UMR and MAX_INL_KLMS need each other") ||
	    soft_check_limit(ibv, "max_inl_send_klms", extras->max_inline_entries,
			     SOFT_MAX_UMR_INLINE) ||
	    soft_read_setting(ibv, SOFT_SETTING_MAX_INLINE_RECV, &max_inline_recv))
		return EINVAL;
	if ((mask & ~EXP_MEMBERS) || (extras->flags & ~EXP_FLAGS))
		return verbs_exp_refuse(
			ibv, EOPNOTSUPP,
			"the device lacks comp_mask bits %#x and exp_create_flags %#x",
			mask & ~EXP_MEMBERS, extras->flags & ~EXP_FLAGS);
	if ((mask & IBV_EXP_QP_INIT_ATTR_INL_RECV) && attr->max_inl_recv)
		extras->max_inline_recv =
			soft_min(soft_align(attr->max_inl_recv, 32), max_inline_recv);
	return 0;
}

static struct ibv_qp *exp_create_qp(struct ibv_context *ibv, struct ibv_exp_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex stable = {
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD,
		.pd = attr->comp_mask & IBV_EXP_QP_INIT_ATTR_PD ? attr->pd : NULL,
		.xrcd = attr->comp_mask & IBV_EXP_QP_INIT_ATTR_XRCD ? attr->xrcd : NULL,
	};
	struct soft_verbs_qp *qp;
	struct extras extras;

	if (read_extras(ibv, attr, &extras))
		return NULL;
	if (extras.flags & IBV_EXP_QP_CREATE_SCATTER_FCS) {
		stable.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
		stable.create_flags = IBV_QP_CREATE_SCATTER_FCS;
	}
	if (attr->comp_mask & IBV_EXP_QP_INIT_ATTR_MAX_TSO_HEADER) {
		stable.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
		stable.max_tso_header = attr->max_tso_header;
	}
	qp = create(ibv, &stable, &extras);
	if (!qp)
		return NULL;
	attr->cap = stable.cap;
	if (attr->comp_mask & IBV_EXP_QP_INIT_ATTR_INL_RECV)
		attr->max_inl_recv = qp->qp.rq.max_inline;
	if ((attr->comp_mask & IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS) &&
	    !(qp->rules.opcodes & SOFT_UMR_OPS))
		attr->max_inl_send_klms = 0;
	if (attr->comp_mask & IBV_EXP_QP_INIT_ATTR_PEER_DIRECT)
		return soft_trigger_attach(&qp->ibv, attr->peer_direct_attrs);
	return &qp->ibv;
}

static struct ibv_qp_ex *qp_to_qp_ex(struct ibv_qp *ibv)
{
	return to_qp(ibv)->extended ? &to_qp(ibv)->ex : NULL;
}

static int query_qp_data_in_order(struct ibv_qp *ibv, enum ibv_wr_opcode opcode, uint32_t flags)
{
	(void)ibv;
	return !flags && (opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_READ);
}

static int retire_unattached(struct soft_verbs_qp *qp)
{
	SOFT_LOCKED(qp->qp.endpoint.context);

	if (qp->groups)
		return verbs_exp_refuse(qp->ibv.context, EBUSY,
					"the QP is attached to %u multicast groups", qp->groups);
	if (qp->object.users)
		return verbs_exp_refuse(qp->ibv.context, EBUSY,
					"the QP has %u flow rules or multicast attachments",
					qp->object.users);
	retire(to_verbs_context(qp->ibv.context), qp);
	return 0;
}

static int destroy_qp(struct ibv_qp *ibv)
{
	struct soft_verbs_qp *qp = to_qp(ibv);
	int error = retire_unattached(qp);

	if (error)
		return error;
	soft_events_await(qp->qp.endpoint.context, &ibv->mutex, &ibv->cond, &ibv->events_completed,
			  qp->qp.endpoint.source.delivered);
	return soft_object_destroy_unused(ibv->context, &qp->object, "QP");
}

void soft_set_qp_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .create_qp_ex = create_qp_ex, .qp_to_qp_ex = qp_to_qp_ex,
		     .query_qp_data_in_order = query_qp_data_in_order, .destroy_qp = destroy_qp);
	SOFT_SET_EXP_OPS(context, .drv_exp_create_qp = exp_create_qp);
}
