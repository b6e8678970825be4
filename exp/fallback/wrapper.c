/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Creates and finds wrapper objects. */
#include "exp/fallback/wrapper.h"

static const char owners[WRAPPER_KINDS];

struct wrapper *wrapper_create(enum wrapper_kind kind)
{
	return object_state_create(sizeof(struct wrapper), &owners[kind], NULL);
}

bool wrapper_settle(struct ibv_context *context, struct wrapper *wrapper, void *stable,
		    const char *verb)
{
	if (!stable) {
		essential_failed(context, verb, errno);
		free(wrapper);
		return false;
	}
	wrapper->stable = stable;
	wrapper->dm.context = context; /* which every member of the union begins with */
	object_state_attach(context, &wrapper->state, &wrapper->dm);
	return true;
}

struct wrapper *wrapper_find(struct ibv_context *context, enum wrapper_kind kind,
			     const void *object, const char *name)
{
	struct wrapper *wrapper = object_state_find(context, object, &owners[kind]);

	if (!wrapper)
		verbs_exp_refuse(context, EINVAL, "%s is of another kind or context", name);
	return wrapper;
}
