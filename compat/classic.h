/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The classic table of context ops, under the names that stock's header has withdrawn. */
#ifndef COMPAT_CLASSIC_H
#define COMPAT_CLASSIC_H

#include "src/core/context.h"

struct classic_context_ops {
	int (*query_device)(struct ibv_context *context, struct ibv_device_attr *attr);
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	int (*dealloc_pd)(struct ibv_pd *pd);
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access);
	int (*rereg_mr)(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
			int access);
	int (*dereg_mr)(struct ibv_mr *mr);
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *pd, enum ibv_mw_type type);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
	int (*dealloc_mw)(struct ibv_mw *mw);
	struct ibv_cq *(*create_cq)(struct ibv_context *context, int cqe,
				    struct ibv_comp_channel *channel, int comp_vector);
	int (*poll_cq)(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	void (*cq_event)(struct ibv_cq *cq);
	int (*resize_cq)(struct ibv_cq *cq, int cqe);
	int (*destroy_cq)(struct ibv_cq *cq);
	struct ibv_srq *(*create_srq)(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
	int (*modify_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
	int (*query_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
	int (*destroy_srq)(struct ibv_srq *srq);
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr);
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init_attr);
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	int (*destroy_qp)(struct ibv_qp *qp);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
	struct ibv_ah *(*create_ah)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
	int (*destroy_ah)(struct ibv_ah *ah);
	int (*attach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	int (*detach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	void (*async_event)(struct ibv_async_event *event);
};

/* (classic name, the prefix that stock gives it), by whether our stable op has its signature. */
/* clang-format off */
#define FOR_EACH_CLASSIC_OP(SAME, ADAPTED) \
	ADAPTED(query_device, _compat_) SAME(query_port, _compat_) \
	SAME(alloc_pd, _compat_) SAME(dealloc_pd, _compat_) \
	ADAPTED(reg_mr, _compat_) ADAPTED(rereg_mr, _compat_) SAME(dereg_mr, _compat_) \
	SAME(alloc_mw, ) SAME(bind_mw, ) SAME(dealloc_mw, ) \
	SAME(create_cq, _compat_) SAME(poll_cq, ) SAME(req_notify_cq, ) \
	SAME(resize_cq, _compat_) SAME(destroy_cq, _compat_) \
	SAME(create_srq, _compat_) SAME(modify_srq, _compat_) SAME(query_srq, _compat_) \
	SAME(destroy_srq, _compat_) SAME(post_srq_recv, ) \
	SAME(create_qp, _compat_) SAME(query_qp, _compat_) SAME(modify_qp, _compat_) \
	SAME(destroy_qp, _compat_) SAME(post_send, ) SAME(post_recv, ) \
	SAME(create_ah, _compat_) SAME(destroy_ah, _compat_) \
	SAME(attach_mcast, _compat_) SAME(detach_mcast, _compat_)

#define ASSERT_CLASSIC_OFFSET(op, prefix) \
	_Static_assert(offsetof(struct classic_context_ops, op) == \
		       offsetof(struct ibv_context_ops, prefix##op), #op " has moved");

FOR_EACH_CLASSIC_OP(ASSERT_CLASSIC_OFFSET, ASSERT_CLASSIC_OFFSET)
ASSERT_CLASSIC_OFFSET(cq_event, _compat_)
ASSERT_CLASSIC_OFFSET(async_event, _compat_)
/* clang-format on */

_Static_assert(sizeof(struct classic_context_ops) == sizeof(struct ibv_context_ops),
	       "the classic table has changed its size");
_Static_assert(offsetof(struct ibv_device, ops.alloc_context) == 0 &&
		       offsetof(struct ibv_device, node_type) == sizeof(struct ibv_device_ops),
	       "the device ops have moved");

/* The provider's table as it filled it. */
static inline struct classic_context_ops classic_ops_of(struct ibv_context *context)
{
	struct classic_context_ops ops;

	memcpy(&ops, &record_of(context)->classic_ops, sizeof(ops));
	return ops;
}

/* What classic providers left to the library. */
extern const struct verbs_stable_ops classic_event_ops;
extern const struct verbs_stable_ops classic_sysfs_ops;

#endif
