/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The exp verbs that stable verbs can serve exactly. */
#ifndef EXP_FALLBACK_FALLBACK_H
#define EXP_FALLBACK_FALLBACK_H

#include "exp/ec/ec.h"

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

/* Refuses @what, a field or flag of an exp verb, with EOPNOTSUPP. */
int refuse_inexact(struct ibv_context *context, const char *what);

/*
 * Sets and returns the errno of a stable verb's failure, whatever sign it came with, and says
 * that @verb failed unless the provider has said why. The second is for a verb that the whole
 * fallback rests on, where EOPNOTSUPP becomes ENOSYS.
 */
int stable_failed(struct ibv_context *context, const char *verb, int result);
int essential_failed(struct ibv_context *context, const char *verb, int result);

/* Flags are translated by name: equal values are an accident of history. */
struct flag_pair {
	uint64_t exp;
	uint64_t stable;
};

#define TRANSLATE(pairs, flags, from, to)                                                          \
	({                                                                                         \
		uint64_t translated = 0;                                                           \
		_Pragma("GCC unroll 32") for (size_t at = 0; at < ARRAY_SIZE(pairs); at++)         \
			translated |= (flags) & (pairs)[at].from ? (pairs)[at].to : 0;             \
		translated;                                                                        \
	})
#define TO_STABLE(pairs, flags) TRANSLATE(pairs, flags, exp, stable)
#define TO_EXP(pairs, flags) TRANSLATE(pairs, flags, stable, exp)

#define HASH_FIELD(name)                                                                           \
	{                                                                                          \
		IBV_EXP_RX_HASH_##name, IBV_RX_HASH_##name                                         \
	}
static const struct flag_pair hash_fields[] = {
	HASH_FIELD(SRC_IPV4),	  HASH_FIELD(DST_IPV4),	    HASH_FIELD(SRC_IPV6),
	HASH_FIELD(DST_IPV6),	  HASH_FIELD(SRC_PORT_TCP), HASH_FIELD(DST_PORT_TCP),
	HASH_FIELD(SRC_PORT_UDP), HASH_FIELD(DST_PORT_UDP), HASH_FIELD(INNER),
};

/* A flag that has no exact fallback, and what to call it. */
struct inexact_flag {
	uint64_t flag;
	const char *name;
};

#define INEXACT(flag)                                                                              \
	{                                                                                          \
		flag, #flag                                                                        \
	}
int refuse_any_of(struct ibv_context *context, uint64_t flags, const struct inexact_flag *inexact,
		  size_t count);
#define REFUSE_ANY_OF(context, flags, inexact)                                                     \
	refuse_any_of(context, flags, inexact, ARRAY_SIZE(inexact))

/*
 * The owner of a shared region is a wrapper, whose handle is the region's name. So is an import
 * that was never registered. Returns the provider's region, which is NULL for the latter.
 */
struct ibv_mr *fallback_unwrap_mr(struct ibv_mr *mr);
void fallback_refresh_wrapper(struct ibv_mr *wrapper, const struct ibv_mr *real);

/* Returns 0, or refuses a reregistration that a wrapper cannot take. */
int fallback_check_rereg(struct ibv_mr *mr, int flags, int access);

struct ibv_mr *fallback_reg_dm_mr(struct ibv_exp_reg_mr_in *in);

/* Whether the fallback can read tags from the completions of @cq. */
bool fallback_cq_has_tags(struct ibv_cq *cq);

#endif
