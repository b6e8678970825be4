/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fills the public members of the objects that our providers create. */
#ifndef CORE_OBJECTS_H
#define CORE_OBJECTS_H

#include "src/core/context.h"

/* Initialisers for the members that every form of a QP's creation attributes shares. */
#define QP_INIT_MEMBERS(attr)                                                                      \
	.qp_context = (attr)->qp_context, .send_cq = (attr)->send_cq, .recv_cq = (attr)->recv_cq,  \
	.srq = (attr)->srq, .cap = (attr)->cap, .qp_type = (attr)->qp_type,                        \
	.sq_sig_all = (attr)->sq_sig_all

/* The bytes of the structs that binaries built with old headers pass. */
#define OLD_QP_ATTR_SIZE offsetof(struct ibv_qp_attr, rate_limit)
#define OLD_PORT_ATTR_SIZE offsetof(struct ibv_port_attr, port_cap_flags2)

#define INIT_EVENT_WAIT(object, counter)                                                           \
	((object)->counter = 0, pthread_mutex_init(&(object)->mutex, NULL),                        \
	 pthread_cond_init(&(object)->cond, NULL))

/* Each returns its object, which may be NULL. Filling one twice does no harm. */
struct ibv_mr *fill_mr(struct ibv_mr *mr, struct ibv_pd *pd);
struct ibv_srq *fill_srq(struct ibv_srq *srq, struct ibv_context *context, struct ibv_pd *pd,
			 void *srq_context);
struct ibv_qp *fill_qp(struct ibv_qp *qp, struct ibv_context *context, struct ibv_pd *pd,
		       const struct ibv_qp_init_attr *attr);

/* Also counts the CQ in its channel, once. If memory runs out, destroys it and returns NULL. */
struct ibv_cq *fill_cq(struct ibv_cq *cq, struct ibv_context *context,
		       struct ibv_comp_channel *channel, void *cq_context);

/* Returns 0, or refuses a size, channel or vector that no provider could take. */
int check_cq_arguments(struct ibv_context *context, int64_t cqe, struct ibv_comp_channel *channel,
		       int64_t comp_vector);

/* Channels of our providers, with the count of their CQs. */
struct ibv_comp_channel *channel_create(struct ibv_context *context);
int channel_destroy(struct ibv_comp_channel *channel);

/* Queries of our providers that write at most @size bytes. */
int query_own_device(struct ibv_context *context, void *attr, size_t size);
int query_own_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		   size_t size);

#endif
