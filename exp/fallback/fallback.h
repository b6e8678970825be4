/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The exp verbs that stable verbs can serve exactly. */
#ifndef EXP_FALLBACK_FALLBACK_H
#define EXP_FALLBACK_FALLBACK_H

#include "exp/ec/ec.h"
#include "exp/fallback/translate.h"

/* A verb gets a fallback by a word here, and a function named fallback_<verb>. */
/* clang-format off */
#define FOR_EACH_FALLBACK(X) \
	X(query_device) X(query_port) X(query_gid_attr) X(query_values) \
	X(create_qp) X(modify_qp) X(post_send) X(post_task) \
	X(create_cq) X(modify_cq) X(poll_cq) \
	X(reg_mr) X(reg_shared_mr) X(rereg_mr) X(prefetch_mr) X(bind_mw) \
	X(alloc_dm) X(memcpy_dm) X(free_dm) \
	X(create_res_domain) X(destroy_res_domain) X(query_intf) X(release_intf) \
	X(create_wq) X(modify_wq) X(destroy_wq) X(create_rwq_ind_table) X(destroy_rwq_ind_table) \
	X(create_flow) X(destroy_flow) \
	X(create_srq) X(post_srq_ops) \
	FOR_EACH_EC_VERB(X)
/* clang-format on */

#define DECLARE_FALLBACK(verb) typeof(*exp_stubs.drv_exp_##verb) fallback_##verb;
FOR_EACH_FALLBACK(DECLARE_FALLBACK)

/* Whether there is a fallback, and the device has the stable feature behind it. */
bool fallback_works(struct ibv_context *context, enum exp_verb verb);

/* Where the driver has a verb but not the objects that it takes, sends those to the fallback. */
void fallback_keep_own_objects(struct verbs_exp_drv_ops *resolved,
			       const struct verbs_exp_drv_ops *driver);

/*
 * The owner of a shared region is a wrapper, whose handle is the region's name. So is an import
 * that was never registered. Returns the provider's region, which is NULL for the latter.
 */
struct ibv_mr *fallback_unwrap_mr(struct ibv_mr *mr);
void fallback_refresh_wrapper(struct ibv_mr *wrapper, const struct ibv_mr *real);

/* Returns 0, or refuses a reregistration that a wrapper cannot take. */
int fallback_check_rereg(struct ibv_mr *mr, int flags, int access);

/* The stable flags of a region, which MW_ZERO_BASED must not make zero-based itself. */
unsigned int region_access(uint64_t exp_access);

struct ibv_mr *fallback_reg_dm_mr(struct ibv_exp_reg_mr_in *in);

/* Whether @intf is a table that fallback_query_intf() hands out. */
bool fallback_owns_intf(const void *intf);

/* Whether the fallback can read tags from the completions of @cq. */
bool fallback_cq_has_tags(struct ibv_cq *cq);

#endif
