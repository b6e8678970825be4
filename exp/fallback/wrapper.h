/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Exp objects that have no stable twin of the same layout, and so hold one. */
#ifndef EXP_FALLBACK_WRAPPER_H
#define EXP_FALLBACK_WRAPPER_H

#include "exp/fallback/fallback.h"

/*
 * Each is the state beside its own public struct. The entry that destroys it therefore frees it,
 * and so does closing the context.
 */
struct wrapper {
	struct object_state state;
	void *stable;
	size_t length; /* of device memory */
	union {
		struct ibv_exp_dm dm;
		struct ibv_exp_res_domain domain;
		struct ibv_exp_wq wq;
		struct ibv_exp_rwq_ind_table table;
		struct ibv_exp_flow flow;
	};
};

enum wrapper_kind {
	WRAPS_DM,
	WRAPS_DOMAIN,
	WRAPS_WQ,
	WRAPS_TABLE,
	WRAPS_FLOW,
	WRAPPER_KINDS,
};

struct wrapper *wrapper_create(enum wrapper_kind kind);

/* Completes @wrapper; or if @stable is NULL, frees it and reports that @verb failed. */
bool wrapper_settle(struct ibv_context *context, struct wrapper *wrapper, void *stable,
		    const char *verb);

/* Refuses and returns NULL unless @object, which the caller calls @name, is a wrapper's. */
struct wrapper *wrapper_find(struct ibv_context *context, enum wrapper_kind kind,
			     const void *object, const char *name);

/* For an op that is given an object from its own constructor. */
#define WRAPPER_OF(object) container_of((struct ibv_exp_dm *)(void *)(object), struct wrapper, dm)

#define DESTROY_WRAPPED(verb, object)                                                              \
	({                                                                                         \
		int result = verb(WRAPPER_OF(object)->stable);                                     \
		result ? stable_failed((object)->context, #verb, result) : 0;                      \
	})

#endif
