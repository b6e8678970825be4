/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The verbs objects of raw Ethernet. All of these functions expect the lock. */
#ifndef SOFT_VERBS_ETHERNET_OBJECTS_H
#define SOFT_VERBS_ETHERNET_OBJECTS_H

#include "transport/ethernet/wire.h"
#include "verbs/objects.h"

#define SOFT_RAW_CREATE_FLAGS (IBV_QP_CREATE_SCATTER_FCS | IBV_QP_CREATE_CVLAN_STRIPPING)
#define SOFT_HASH_MEMBERS (IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH)
#define SOFT_RAW_MEMBERS (SOFT_HASH_MEMBERS | IBV_QP_INIT_ATTR_MAX_TSO_HEADER)

struct soft_wq {
	struct soft_object object;
	struct ibv_wq ibv;
	struct soft_endpoint endpoint;
	struct soft_rq rq;
	struct soft_sink sink;
	struct soft_buffer buffer;
};

struct soft_table {
	struct soft_object object;
	struct ibv_rwq_ind_table ibv;
	uint32_t size;
	struct soft_sink *entries[];
};

SOFT_DOWNCAST(wq, ibv_wq, soft_wq, ibv)
SOFT_DOWNCAST(table, ibv_rwq_ind_table, soft_table, ibv)

static inline bool soft_has_ethernet(struct ibv_context *ibv)
{
	return to_transport(ibv)->addresses.identity.ethernet;
}

/* The context's station, made at its first use. Refuses, and returns NULL, without memory. */
struct soft_station *soft_station_get(struct ibv_context *ibv);

/* Gives a raw packet QP its wire, which is freed with it. Returns 0 or refuses. */
int soft_wire_create(struct soft_verbs_qp *qp, const struct ibv_qp_init_attr_ex *attr,
		     uint32_t flags);
void soft_wire_destroy(struct soft_wire *wire);
struct soft_verbs_qp *soft_qp_create_hashing(struct ibv_context *ibv,
					     struct ibv_qp_init_attr_ex *attr, uint32_t flags);

/* ibv_attach_mcast and ibv_detach_mcast, for which a raw packet QP's group is a MAC address. */
int soft_wire_join(struct soft_verbs_qp *qp, const uint8_t *mac);
int soft_wire_leave(struct soft_verbs_qp *qp, const uint8_t *mac);

/* Fills in what a rule and its specs say. Returns 0 or refuses. */
int soft_rule_read(struct ibv_context *ibv, const struct ibv_flow_attr *attr,
		   struct soft_rule *rule, union soft_fields *mask);

#endif
