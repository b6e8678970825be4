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

#define INIT_EVENT_WAIT(object, counter)                                                           \
	((object)->counter = 0, pthread_mutex_init(&(object)->mutex, NULL),                        \
	 pthread_cond_init(&(object)->cond, NULL))

/* Each returns its object, which may be NULL. Filling one twice does no harm. */
struct ibv_mr *fill_mr(struct ibv_mr *mr, struct ibv_pd *pd);
struct ibv_srq *fill_srq(struct ibv_srq *srq, struct ibv_context *context, struct ibv_pd *pd,
			 void *srq_context);
struct ibv_qp *fill_qp(struct ibv_qp *qp, struct ibv_context *context, struct ibv_pd *pd,
		       const struct ibv_qp_init_attr *attr);

#endif
