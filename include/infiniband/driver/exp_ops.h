/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The list of experimental verbs, and the table in which a provider supplies them. */
#ifndef INFINIBAND_DRIVER_EXP_OPS_H
#define INFINIBAND_DRIVER_EXP_OPS_H

#include <infiniband/verbs.h>
#include <infiniband/peer_ops.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * One row for each ibv_exp_<verb>. The ops table, the stubs, the resolution at open, fault
 * injection and ibv_exp_info all follow from it. New rows go at the end.
 *
 *   X(verb, return type, (parameters), (arguments), its context, how it fails,
 *     how it fails without an op, the slot that callers reach, the slot that shows the driver's op)
 *
 * Every failure sets errno. ERRNO returns that value and NEGATED its negation; OBJECT returns
 * NULL; the POST forms also set *bad_wr, and INTF sets *status.
 */
/* clang-format off */
#define VERBS_EXP_FOR_EACH_VERB(X) \
	X(query_device, int, (struct ibv_context *context, struct ibv_exp_device_attr *attr), \
	  (context, attr), context, ERRNO, ERRNO, lib_exp_query_device, drv_exp_query_device) \
	X(query_port, int, \
	  (struct ibv_context *context, uint8_t port, struct ibv_exp_port_attr *attr), \
	  (context, port, attr), context, ERRNO, ERRNO, lib_exp_query_port, drv_exp_query_port) \
	X(query_gid_attr, int, \
	  (struct ibv_context *context, uint8_t port, unsigned int index, \
	   struct ibv_exp_gid_attr *attr), \
	  (context, port, index, attr), context, ERRNO, ERRNO, \
	  exp_query_gid_attr, exp_query_gid_attr) \
	X(query_values, int, \
	  (struct ibv_context *context, int wanted, struct ibv_exp_values *values), \
	  (context, wanted, values), context, NEGATED, NEGATED, \
	  drv_exp_query_values, drv_exp_query_values) \
	X(set_context_attr, int, \
	  (struct ibv_context *context, struct ibv_exp_open_device_attr *attr), \
	  (context, attr), context, ERRNO, ERRNO, \
	  drv_exp_set_context_attr, drv_exp_set_context_attr) \
	X(create_qp, struct ibv_qp *, \
	  (struct ibv_context *context, struct ibv_exp_qp_init_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, lib_exp_create_qp, drv_exp_create_qp) \
	X(modify_qp, int, (struct ibv_qp *qp, struct ibv_exp_qp_attr *attr, uint64_t mask), \
	  (qp, attr, mask), qp->context, ERRNO, ERRNO, lib_exp_modify_qp, drv_exp_modify_qp) \
	X(post_send, int, \
	  (struct ibv_qp *qp, struct ibv_exp_send_wr *wr, struct ibv_exp_send_wr **bad_wr), \
	  (qp, wr, bad_wr), qp->context, POST, NEGATED_POST, drv_exp_post_send, drv_exp_post_send) \
	X(post_task, int, \
	  (struct ibv_context *context, struct ibv_exp_task *wr, struct ibv_exp_task **bad_wr), \
	  (context, wr, bad_wr), context, POST, POST, lib_exp_post_task, drv_exp_post_task) \
	X(create_cq, struct ibv_cq *, \
	  (struct ibv_context *context, int cqe, struct ibv_comp_channel *channel, \
	   int comp_vector, struct ibv_exp_cq_init_attr *attr), \
	  (context, cqe, channel, comp_vector, attr), context, OBJECT, OBJECT, \
	  exp_create_cq, exp_create_cq) \
	X(modify_cq, int, (struct ibv_cq *cq, struct ibv_exp_cq_attr *attr, int mask), \
	  (cq, attr, mask), cq->context, ERRNO, ERRNO, lib_exp_modify_cq, drv_exp_modify_cq) \
	X(poll_cq, int, \
	  (struct ibv_cq *cq, int num_entries, struct ibv_exp_wc *wc, uint32_t wc_size), \
	  (cq, num_entries, wc, wc_size), cq->context, NEGATED, NEGATED, \
	  drv_exp_ibv_poll_cq, drv_exp_ibv_poll_cq) \
	X(reg_mr, struct ibv_mr *, (struct ibv_exp_reg_mr_in *in), \
	  (in), in->pd->context, OBJECT, OBJECT, lib_exp_reg_mr, drv_exp_reg_mr) \
	X(reg_shared_mr, struct ibv_mr *, (struct ibv_exp_reg_shared_mr_in *in), \
	  (in), in->pd->context, OBJECT, OBJECT, \
	  lib_exp_ibv_reg_shared_mr, drv_exp_ibv_reg_shared_mr) \
	X(rereg_mr, int, \
	  (struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, \
	   uint64_t access, struct ibv_exp_rereg_mr_attr *attr), \
	  (mr, flags, pd, addr, length, access, attr), mr->context, ERRNO, ERRNO, \
	  lib_exp_rereg_mr, drv_exp_rereg_mr) \
	X(prefetch_mr, int, (struct ibv_mr *mr, struct ibv_exp_prefetch_attr *attr), \
	  (mr, attr), mr->context, ERRNO, ERRNO, lib_exp_prefetch_mr, drv_exp_prefetch_mr) \
	X(bind_mw, int, (struct ibv_exp_mw_bind *bind), \
	  (bind), bind->qp->context, ERRNO, ERRNO, lib_exp_bind_mw, drv_exp_bind_mw) \
	X(create_dct, struct ibv_exp_dct *, \
	  (struct ibv_context *context, struct ibv_exp_dct_init_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, create_dct, create_dct) \
	X(query_dct, int, (struct ibv_exp_dct *dct, struct ibv_exp_dct_attr *attr), \
	  (dct, attr), dct->context, ERRNO, ERRNO, query_dct, query_dct) \
	X(arm_dct, int, (struct ibv_exp_dct *dct, struct ibv_exp_arm_attr *attr), \
	  (dct, attr), dct->context, ERRNO, ERRNO, lib_exp_arm_dct, drv_exp_arm_dct) \
	X(destroy_dct, int, (struct ibv_exp_dct *dct), \
	  (dct), dct->context, ERRNO, ERRNO, destroy_dct, destroy_dct) \
	X(poll_dc_info, int, \
	  (struct ibv_context *context, struct ibv_exp_dc_info_ent *entries, int count, int port), \
	  (context, entries, count, port), context, NEGATED, MINUS_ONE, \
	  drv_exp_poll_dc_info, drv_exp_poll_dc_info) \
	X(create_mr, struct ibv_mr *, (struct ibv_exp_create_mr_in *in), \
	  (in), in->pd->context, OBJECT, OBJECT, lib_exp_create_mr, drv_exp_create_mr) \
	X(query_mkey, int, (struct ibv_mr *mr, struct ibv_exp_mkey_attr *attr), \
	  (mr, attr), mr->context, ERRNO, ERRNO, lib_exp_query_mkey, drv_exp_query_mkey) \
	X(alloc_mkey_list_memory, struct ibv_exp_mkey_list_container *, \
	  (struct ibv_exp_mkey_list_container_attr *attr), \
	  (attr), attr->pd->context, OBJECT, OBJECT, \
	  lib_exp_alloc_mkey_list_memory, drv_exp_alloc_mkey_list_memory) \
	X(dealloc_mkey_list_memory, int, (struct ibv_exp_mkey_list_container *list), \
	  (list), list->context, ERRNO, ERRNO, \
	  lib_exp_dealloc_mkey_list_memory, drv_exp_dealloc_mkey_list_memory) \
	X(alloc_dm, struct ibv_exp_dm *, \
	  (struct ibv_context *context, struct ibv_exp_alloc_dm_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, exp_alloc_dm, exp_alloc_dm) \
	X(memcpy_dm, int, (struct ibv_exp_dm *dm, struct ibv_exp_memcpy_dm_attr *attr), \
	  (dm, attr), dm->context, ERRNO, ERRNO, exp_memcpy_dm, exp_memcpy_dm) \
	X(free_dm, int, (struct ibv_exp_dm *dm), \
	  (dm), dm->context, ERRNO, ERRNO, exp_free_dm, exp_free_dm) \
	X(create_res_domain, struct ibv_exp_res_domain *, \
	  (struct ibv_context *context, struct ibv_exp_res_domain_init_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, exp_create_res_domain, exp_create_res_domain) \
	X(destroy_res_domain, int, \
	  (struct ibv_context *context, struct ibv_exp_res_domain *domain, \
	   struct ibv_exp_destroy_res_domain_attr *attr), \
	  (context, domain, attr), context, ERRNO, ERRNO, \
	  exp_destroy_res_domain, exp_destroy_res_domain) \
	X(query_intf, void *, \
	  (struct ibv_context *context, struct ibv_exp_query_intf_params *params, \
	   enum ibv_exp_query_intf_status *status), \
	  (context, params, status), context, INTF, INTF, exp_query_intf, exp_query_intf) \
	X(release_intf, int, \
	  (struct ibv_context *context, void *intf, struct ibv_exp_release_intf_params *params), \
	  (context, intf, params), context, ERRNO, ERRNO, exp_release_intf, exp_release_intf) \
	X(create_wq, struct ibv_exp_wq *, \
	  (struct ibv_context *context, struct ibv_exp_wq_init_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, exp_create_wq, exp_create_wq) \
	X(modify_wq, int, (struct ibv_exp_wq *wq, struct ibv_exp_wq_attr *attr), \
	  (wq, attr), wq->context, ERRNO, ERRNO, exp_modify_wq, exp_modify_wq) \
	X(destroy_wq, int, (struct ibv_exp_wq *wq), \
	  (wq), wq->context, ERRNO, ERRNO, exp_destroy_wq, exp_destroy_wq) \
	X(create_rwq_ind_table, struct ibv_exp_rwq_ind_table *, \
	  (struct ibv_context *context, struct ibv_exp_rwq_ind_table_init_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, \
	  exp_create_rwq_ind_table, exp_create_rwq_ind_table) \
	X(destroy_rwq_ind_table, int, (struct ibv_exp_rwq_ind_table *table), \
	  (table), table->context, ERRNO, ERRNO, \
	  exp_destroy_rwq_ind_table, exp_destroy_rwq_ind_table) \
	X(create_flow, struct ibv_exp_flow *, (struct ibv_qp *qp, struct ibv_exp_flow_attr *attr), \
	  (qp, attr), qp->context, OBJECT, OBJECT, \
	  lib_exp_ibv_create_flow, drv_exp_ibv_create_flow) \
	X(destroy_flow, int, (struct ibv_exp_flow *flow), \
	  (flow), flow->context, ERRNO, NEGATED, \
	  lib_exp_ibv_destroy_flow, drv_exp_ibv_destroy_flow) \
	X(create_srq, struct ibv_srq *, \
	  (struct ibv_context *context, struct ibv_exp_create_srq_attr *attr), \
	  (context, attr), context, OBJECT, OBJECT, exp_create_srq, exp_create_srq) \
	X(post_srq_ops, int, \
	  (struct ibv_srq *srq, struct ibv_exp_ops_wr *wr, struct ibv_exp_ops_wr **bad_wr), \
	  (srq, wr, bad_wr), srq->context, POST, POST, exp_post_srq_ops, exp_post_srq_ops) \
	X(alloc_ec_calc, struct ibv_exp_ec_calc *, \
	  (struct ibv_pd *pd, struct ibv_exp_ec_calc_init_attr *attr), \
	  (pd, attr), pd->context, OBJECT, OBJECT, alloc_ec_calc, alloc_ec_calc) \
	X(dealloc_ec_calc, void, (struct ibv_exp_ec_calc *calc), \
	  (calc), calc->pd->context, NOTHING, NOTHING, dealloc_ec_calc, dealloc_ec_calc) \
	X(ec_encode_sync, int, (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem), \
	  (calc, mem), calc->pd->context, ERRNO, ERRNO, ec_encode_sync, ec_encode_sync) \
	X(ec_encode_async, int, \
	  (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem, struct ibv_exp_ec_comp *comp), \
	  (calc, mem, comp), calc->pd->context, ERRNO, ERRNO, ec_encode_async, ec_encode_async) \
	X(ec_decode_sync, int, \
	  (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem, uint8_t *erasures, \
	   uint8_t *matrix), \
	  (calc, mem, erasures, matrix), calc->pd->context, ERRNO, ERRNO, \
	  ec_decode_sync, ec_decode_sync) \
	X(ec_decode_async, int, \
	  (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem, uint8_t *erasures, \
	   uint8_t *matrix, struct ibv_exp_ec_comp *comp), \
	  (calc, mem, erasures, matrix, comp), calc->pd->context, ERRNO, ERRNO, \
	  ec_decode_async, ec_decode_async) \
	X(ec_update_sync, int, \
	  (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem, uint8_t *data_updates, \
	   uint8_t *code_updates), \
	  (calc, mem, data_updates, code_updates), calc->pd->context, ERRNO, NEGATED, \
	  ec_update_sync, ec_update_sync) \
	X(ec_update_async, int, \
	  (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem, uint8_t *data_updates, \
	   uint8_t *code_updates, struct ibv_exp_ec_comp *comp), \
	  (calc, mem, data_updates, code_updates, comp), calc->pd->context, ERRNO, NEGATED, \
	  ec_update_async, ec_update_async) \
	X(ec_encode_send, int, \
	  (struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem, \
	   struct ibv_exp_ec_stripe *data_stripes, struct ibv_exp_ec_stripe *code_stripes), \
	  (calc, mem, data_stripes, code_stripes), calc->pd->context, ERRNO, NEGATED, \
	  ec_encode_send, ec_encode_send) \
	X(ec_poll, int, (struct ibv_exp_ec_calc *calc, int count), \
	  (calc, count), calc->pd->context, NEGATED, NEGATED, ec_poll, ec_poll) \
	X(peer_commit_qp, int, (struct ibv_qp *qp, struct ibv_exp_peer_commit *commit), \
	  (qp, commit), qp->context, NEGATED, ERRNO, exp_peer_commit_qp, exp_peer_commit_qp) \
	X(rollback_qp, int, (struct ibv_qp *qp, struct ibv_exp_rollback_ctx *rollback), \
	  (qp, rollback), qp->context, NEGATED, ERRNO, exp_rollback_send, exp_rollback_send) \
	X(peer_peek_cq, int, (struct ibv_cq *cq, struct ibv_exp_peer_peek *peek), \
	  (cq, peek), cq->context, ERRNO, ERRNO, exp_peer_peek_cq, exp_peer_peek_cq) \
	X(peer_abort_peek_cq, int, (struct ibv_cq *cq, struct ibv_exp_peer_abort_peek *peek), \
	  (cq, peek), cq->context, ERRNO, ERRNO, exp_peer_abort_peek_cq, exp_peer_abort_peek_cq)
/* clang-format on */

/*
 * A member drv_exp_<verb> for each row. ibv_exp_open_device() reaches drv_exp_set_context_attr.
 *
 * The library checks comp_mask members before it calls an op, except in post_send, post_srq_ops
 * and poll_cq, which the application calls directly. Afterwards it fills the public members of a
 * new object as <infiniband/driver/stable_ops.h> describes, and keeps a QP's or WQ's state
 * current. A region's addr and length are the provider's to fill, since it may choose them.
 */
struct verbs_exp_drv_ops {
	size_t sz; /* sizeof(struct verbs_exp_drv_ops) as the provider was built */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define VERBS_EXP_DECLARE_OP(verb, type, parameters, ...) type(*drv_exp_##verb) parameters;
	VERBS_EXP_FOR_EACH_VERB(VERBS_EXP_DECLARE_OP)
#undef VERBS_EXP_DECLARE_OP
};

/* Lays the non-NULL entries of @ops over the context's driver ops. Call it from init_context. */
void verbs_exp_set_drv_ops(struct ibv_context *context, const struct verbs_exp_drv_ops *ops);

/*
 * The library's fallbacks, NULL where there is none, for a driver that serves only part of a verb.
 * Device memory, work queues, tables, families and shared regions that a fallback made reach no op
 * of the driver's, unless the application names one in a request that it posts.
 */
const struct verbs_exp_drv_ops *verbs_exp_fallback_ops(void);

/* The stable flags for those of @exp_access that have a counterpart, and stock's optional ones. */
unsigned int verbs_exp_stable_access(uint64_t exp_access);

/*
 * Answers ibv_exp_query_device() from the context's stable verbs. On return the masks name only
 * the groups that were filled, so a driver saves the request first, and then adds its own groups.
 */
int verbs_exp_query_device_stable(struct ibv_context *context, struct ibv_exp_device_attr *attr);

#ifdef __cplusplus
}
#endif

#endif
