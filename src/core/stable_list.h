/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The stable ops, as lists from which stubs and fault injection follow. */
#ifndef CORE_STABLE_LIST_H
#define CORE_STABLE_LIST_H

/*
 * X(op, return type, (parameters), (arguments), its context, how it fails)
 *
 * Inlines reach classic slots in ibv_context.ops, and the others in verbs_context, where a flow
 * slot's name has the prefix ibv_. Each slot has the signature of its op.
 */
/* clang-format off */
#define FOR_EACH_CLASSIC_SLOT(X) \
	X(post_send, int, (struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr), \
	  (qp, wr, bad_wr), qp->context, POST) \
	X(post_recv, int, (struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr), \
	  (qp, wr, bad_wr), qp->context, POST) \
	X(post_srq_recv, int, \
	  (struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr), \
	  (srq, wr, bad_wr), srq->context, POST) \
	X(poll_cq, int, (struct ibv_cq *cq, int count, struct ibv_wc *wc), \
	  (cq, count, wc), cq->context, NEGATED) \
	X(req_notify_cq, int, (struct ibv_cq *cq, int solicited_only), \
	  (cq, solicited_only), cq->context, ERRNO) \
	X(alloc_mw, struct ibv_mw *, (struct ibv_pd *pd, enum ibv_mw_type type), \
	  (pd, type), pd->context, OBJECT) \
	X(bind_mw, int, (struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind), \
	  (qp, mw, bind), qp->context, ERRNO) \
	X(dealloc_mw, int, (struct ibv_mw *mw), (mw), mw->context, ERRNO)

#define FOR_EACH_EXTENDED_SLOT(X) \
	X(query_rt_values, int, (struct ibv_context *context, struct ibv_values_ex *values), \
	  (context, values), context, ERRNO) \
	X(alloc_parent_domain, struct ibv_pd *, \
	  (struct ibv_context *context, struct ibv_parent_domain_init_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(alloc_td, struct ibv_td *, (struct ibv_context *context, struct ibv_td_init_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(dealloc_td, int, (struct ibv_td *td), (td), td->context, ERRNO) \
	X(open_xrcd, struct ibv_xrcd *, \
	  (struct ibv_context *context, struct ibv_xrcd_init_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(close_xrcd, int, (struct ibv_xrcd *xrcd), (xrcd), xrcd->context, ERRNO) \
	X(alloc_null_mr, struct ibv_mr *, (struct ibv_pd *pd), (pd), pd->context, OBJECT) \
	X(advise_mr, int, \
	  (struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, \
	   struct ibv_sge *sg_list, uint32_t num_sge), \
	  (pd, advice, flags, sg_list, num_sge), pd->context, ERRNO) \
	X(alloc_dm, struct ibv_dm *, (struct ibv_context *context, struct ibv_alloc_dm_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(free_dm, int, (struct ibv_dm *dm), (dm), dm->context, ERRNO) \
	X(reg_dm_mr, struct ibv_mr *, \
	  (struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length, \
	   unsigned int access), \
	  (pd, dm, offset, length, access), pd->context, OBJECT) \
	X(create_cq_ex, struct ibv_cq_ex *, \
	  (struct ibv_context *context, struct ibv_cq_init_attr_ex *attr), \
	  (context, attr), context, OBJECT) \
	X(modify_cq, int, (struct ibv_cq *cq, struct ibv_modify_cq_attr *attr), \
	  (cq, attr), cq->context, ERRNO) \
	X(create_srq_ex, struct ibv_srq *, \
	  (struct ibv_context *context, struct ibv_srq_init_attr_ex *attr), \
	  (context, attr), context, OBJECT) \
	X(get_srq_num, int, (struct ibv_srq *srq, uint32_t *number), \
	  (srq, number), srq->context, ERRNO) \
	X(post_srq_ops, int, \
	  (struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr), \
	  (srq, wr, bad_wr), srq->context, POST) \
	X(create_qp_ex, struct ibv_qp *, \
	  (struct ibv_context *context, struct ibv_qp_init_attr_ex *attr), \
	  (context, attr), context, OBJECT) \
	X(open_qp, struct ibv_qp *, (struct ibv_context *context, struct ibv_qp_open_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(modify_qp_rate_limit, int, (struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr), \
	  (qp, attr), qp->context, ERRNO) \
	X(create_wq, struct ibv_wq *, (struct ibv_context *context, struct ibv_wq_init_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(modify_wq, int, (struct ibv_wq *wq, struct ibv_wq_attr *attr), \
	  (wq, attr), wq->context, ERRNO) \
	X(destroy_wq, int, (struct ibv_wq *wq), (wq), wq->context, ERRNO) \
	X(create_rwq_ind_table, struct ibv_rwq_ind_table *, \
	  (struct ibv_context *context, struct ibv_rwq_ind_table_init_attr *attr), \
	  (context, attr), context, OBJECT) \
	X(destroy_rwq_ind_table, int, (struct ibv_rwq_ind_table *table), \
	  (table), table->context, ERRNO)

#define FOR_EACH_FLOW_SLOT(X) \
	X(create_flow, struct ibv_flow *, (struct ibv_qp *qp, struct ibv_flow_attr *attr), \
	  (qp, attr), qp->context, OBJECT) \
	X(destroy_flow, int, (struct ibv_flow *flow), (flow), flow->context, ERRNO)

/* Ops behind an exported verb of the same name. Nothing is forwarded, so they need no arguments. */
#define FOR_EACH_EXPORTED_OP(X) \
	X(query_device, int, (struct ibv_context *context, struct ibv_device_attr_ex *attr), \
	  (), context, ERRNO) \
	X(query_port, int, (struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr), \
	  (), context, ERRNO) \
	X(query_gid, int, \
	  (struct ibv_context *context, uint32_t port, uint32_t index, \
	   struct ibv_gid_entry *entry), (), context, ERRNO) \
	X(query_pkey, int, (struct ibv_context *context, uint8_t port, int index, __be16 *pkey), \
	  (), context, ERRNO) \
	X(get_async_event, int, (struct ibv_context *context, struct ibv_async_event *event), \
	  (), context, ERRNO) \
	X(create_comp_channel, struct ibv_comp_channel *, (struct ibv_context *context), \
	  (), context, OBJECT) \
	X(destroy_comp_channel, int, (struct ibv_comp_channel *channel), \
	  (), channel->context, ERRNO) \
	X(get_cq_event, int, (struct ibv_comp_channel *channel, struct ibv_cq **cq), \
	  (), channel->context, ERRNO) \
	X(alloc_pd, struct ibv_pd *, (struct ibv_context *context), (), context, OBJECT) \
	X(dealloc_pd, int, (struct ibv_pd *pd), (), pd->context, ERRNO) \
	X(reg_mr, struct ibv_mr *, \
	  (struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access), \
	  (), pd->context, OBJECT) \
	X(rereg_mr, int, \
	  (struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, \
	   unsigned int access), (), mr->context, ERRNO) \
	X(dereg_mr, int, (struct ibv_mr *mr), (), mr->context, ERRNO) \
	X(resize_cq, int, (struct ibv_cq *cq, int cqe), (), cq->context, ERRNO) \
	X(destroy_cq, int, (struct ibv_cq *cq), (), cq->context, ERRNO) \
	X(modify_srq, int, (struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask), \
	  (), srq->context, ERRNO) \
	X(query_srq, int, (struct ibv_srq *srq, struct ibv_srq_attr *attr), \
	  (), srq->context, ERRNO) \
	X(destroy_srq, int, (struct ibv_srq *srq), (), srq->context, ERRNO) \
	X(modify_qp, int, (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask), \
	  (), qp->context, ERRNO) \
	X(query_qp, int, \
	  (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, \
	   struct ibv_qp_init_attr *init_attr), (), qp->context, ERRNO) \
	X(destroy_qp, int, (struct ibv_qp *qp), (), qp->context, ERRNO) \
	X(create_ah, struct ibv_ah *, (struct ibv_pd *pd, struct ibv_ah_attr *attr), \
	  (), pd->context, OBJECT) \
	X(destroy_ah, int, (struct ibv_ah *ah), (), ah->context, ERRNO) \
	X(attach_mcast, int, (struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid), \
	  (), qp->context, ERRNO) \
	X(detach_mcast, int, (struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid), \
	  (), qp->context, ERRNO)

/* Exported constructors whose default is the provider's extended form. */
#define FOR_EACH_PLAIN_CONSTRUCTOR(X) X(create_cq, ) X(create_srq, ) X(create_qp, )
/* clang-format on */

#endif
