/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the entries share: they check a call, and then pass it to the resolved op. */
#ifndef EXP_ENTRY_ENTRY_H
#define EXP_ENTRY_ENTRY_H

#include "exp/check.h"
#include "exp/context.h"

#define RESOLVED(context, verb) (exp_context_of(context)->resolved.drv_exp_##verb)
#define DESTROY_RESOLVED(verb, object)                                                             \
	DESTROY_OBJECT((object)->context, object, RESOLVED((object)->context, verb)(object))

/*
 * A resource domain counts its members. Prepare before creating one; *member stays NULL unless
 * @wanted. Then settle with the new object, or with NULL if there is none, which is returned.
 */
struct domain_member;
int domain_prepare(struct ibv_context *context, bool wanted,
		   struct ibv_exp_res_domain *const *domain, struct domain_member **member);
void *domain_settle(struct ibv_context *context, struct domain_member *member, void *object);

/* Verbs without an entry have nothing to check, or are on the data path. */
/* clang-format off */
#define FOR_EACH_ENTRY(X) \
	X(query_port) X(query_gid_attr) X(query_values) X(set_context_attr) \
	X(create_res_domain) X(destroy_res_domain) X(query_intf) X(release_intf) \
	X(create_qp) X(modify_qp) X(post_task) X(create_cq) X(modify_cq) X(create_srq) \
	X(create_dct) X(query_dct) X(arm_dct) X(destroy_dct) \
	X(create_wq) X(modify_wq) X(destroy_wq) X(create_rwq_ind_table) X(destroy_rwq_ind_table) \
	X(create_flow) X(destroy_flow) \
	X(reg_mr) X(reg_shared_mr) X(rereg_mr) X(prefetch_mr) X(bind_mw) \
	X(create_mr) X(query_mkey) X(alloc_mkey_list_memory) X(dealloc_mkey_list_memory) \
	X(alloc_dm) X(memcpy_dm) X(free_dm) X(alloc_ec_calc) X(dealloc_ec_calc)
/* clang-format on */

#define DECLARE_ENTRY(verb) typeof(*exp_entries.drv_exp_##verb) entry_##verb;
FOR_EACH_ENTRY(DECLARE_ENTRY)

#endif
