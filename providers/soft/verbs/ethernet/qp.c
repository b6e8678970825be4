/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What creating a raw packet QP adds to creating any other, and QPs that hash. */
#include <stdlib.h>

#include "verbs/ethernet/objects.h"

struct station_object {
	struct soft_object object;
	struct soft_station station;
};

static void release_station(struct soft_verbs_context *context, void *object)
{
	(void)object;
	soft_rules_destroy(&context->transport.station->rules);
	context->transport.station = NULL;
}

struct soft_station *soft_station_get(struct ibv_context *ibv)
{
	struct soft_context *context = to_transport(ibv);
	struct station_object *object;

	if (context->station)
		return context->station;
	object = soft_object_create(ibv, SOFT_OTHER, sizeof(*object), release_station);
	if (!object)
		return NULL;
	soft_rules_init(&object->station.rules);
	return context->station = &object->station;
}

int soft_wire_create(struct soft_verbs_qp *qp, const struct ibv_qp_init_attr_ex *attr,
		     uint32_t flags)
{
	uint32_t header =
		attr->comp_mask & IBV_QP_INIT_ATTR_MAX_TSO_HEADER ? attr->max_tso_header : 0;
	struct ibv_context *ibv = attr->pd->context;

	if (soft_check_limit(ibv, "max_tso_header", header, SOFT_MAX_TSO_HEADER))
		return EINVAL;
	qp->qp.wire = calloc(1, sizeof(*qp->qp.wire));
	if (!qp->qp.wire)
		return verbs_exp_refuse(ibv, ENOMEM, "no memory for the QP") ?: ENOMEM;
	qp->qp.wire->own.endpoint = &qp->qp.endpoint;
	qp->qp.wire->own.flags =
		(flags & IBV_QP_CREATE_SCATTER_FCS ? IBV_WQ_FLAGS_SCATTER_FCS : 0) |
		(flags & IBV_QP_CREATE_CVLAN_STRIPPING ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0);
	qp->qp.wire->max_tso_header = header;
	soft_list_init(&qp->qp.wire->groups);
	qp->qp.endpoint.detail_exp = soft_frame_detail_exp;
	return 0;
}

void soft_wire_destroy(struct soft_wire *wire)
{
	if (wire)
		free(wire->rss);
	free(wire);
}

static int check_hash(struct ibv_context *ibv, const struct ibv_rx_hash_conf *hash)
{
	uint64_t fields = hash->rx_hash_fields_mask;

	if (hash->rx_hash_function != IBV_RX_HASH_FUNC_TOEPLITZ || (fields & ~SOFT_RSS_FIELDS))
		return verbs_exp_refuse(
			ibv, EOPNOTSUPP,
			"the device hashes only outer addresses and ports, and only by Toeplitz");
	if (soft_require(ibv, hash->rx_hash_key && hash->rx_hash_key_len == SOFT_RSS_KEY_SIZE,
			 "rx_hash_key must have %d bytes", SOFT_RSS_KEY_SIZE) ||
	    soft_require(ibv,
			 !((fields & SOFT_RSS_IPV4) && (fields & SOFT_RSS_IPV6)) &&
				 !((fields & SOFT_RSS_TCP) && (fields & SOFT_RSS_UDP)),
			 "rx_hash_fields_mask cannot mix IPv4 with IPv6, nor TCP with UDP"))
		return EINVAL;
	return 0;
}

static int check_hashing(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr,
			 uint32_t flags)
{
	const uint32_t needed = SOFT_HASH_MEMBERS | IBV_QP_INIT_ATTR_PD;
	const struct ibv_qp_cap *cap = &attr->cap;

	if (soft_require(ibv,
			 (attr->comp_mask & ~IBV_QP_INIT_ATTR_CREATE_FLAGS) == needed && !flags,
			 "a QP that hashes takes PD, IND_TABLE and RX_HASH, and no more") ||
	    soft_require(ibv,
			 attr->pd && attr->pd->context == ibv && attr->rwq_ind_tbl &&
				 attr->rwq_ind_tbl->context == ibv,
			 "a QP that hashes needs a pd and an rwq_ind_tbl of this context") ||
	    soft_require(ibv,
			 !attr->recv_cq && !attr->srq && !cap->max_recv_wr && !cap->max_send_wr,
			 "a QP that hashes has no queues, so no recv_cq, srq or depths"))
		return EINVAL;
	return check_hash(ibv, &attr->rx_hash_conf);
}

struct soft_verbs_qp *soft_qp_create_hashing(struct ibv_context *ibv,
					     struct ibv_qp_init_attr_ex *attr, uint32_t flags)
{
	struct soft_verbs_qp *qp;
	struct soft_table *table;

	if (check_hashing(ibv, attr, flags))
		return NULL;
	qp = soft_qp_create_object(ibv, SOFT_RAW);
	if (!qp)
		return NULL;
	if (soft_wire_create(qp, attr, 0))
		return soft_object_destroy(ibv, &qp->object);
	qp->qp.wire->rss = malloc(sizeof(*qp->qp.wire->rss));
	if (!qp->qp.wire->rss) {
		verbs_exp_refuse(ibv, ENOMEM, "no memory for the QP's hash");
		return soft_object_destroy(ibv, &qp->object);
	}
	soft_rss_init(qp->qp.wire->rss, attr->rx_hash_conf.rx_hash_key,
		      attr->rx_hash_conf.rx_hash_fields_mask);
	table = to_table(attr->rwq_ind_tbl);
	qp->qp.wire->table = table->entries;
	qp->qp.wire->table_mask = table->size - 1;
	qp->used[0] = &to_pd(attr->pd)->object;
	qp->used[1] = &table->object;
	qp->used[0]->users++;
	qp->used[1]->users++;
	soft_endpoint_insert(&qp->qp.endpoint);
	qp->ibv.qp_num = qp->qp.endpoint.number;
	attr->cap = qp->qp.attr.cap;
	return qp;
}
