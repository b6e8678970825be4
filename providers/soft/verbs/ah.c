/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Address handles. */
#include "verbs/objects.h"
#include "verbs/ops.h"

static void release_ah(struct soft_verbs_context *context, void *object)
{
	(void)context;
	to_pd(((struct soft_ah *)object)->ibv.pd)->object.users--;
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct soft_verbs_context *context = to_verbs_context(pd->context);
	SOFT_LOCKED(&context->transport);
	struct soft_route route;
	const char *fault = soft_route_resolve(&context->transport.addresses, attr, &route);
	struct soft_ah *ah;

	if (soft_require(pd->context, !fault, "%s", fault))
		return NULL;
	ah = soft_object_create(pd->context, SOFT_AH, sizeof(*ah), release_ah);
	if (!ah)
		return NULL;
	to_pd(pd)->object.users++;
	ah->ibv = (struct ibv_ah){ pd->context, pd, ++context->next_handle };
	ah->route = route;
	return &ah->ibv;
}

static int destroy_ah(struct ibv_ah *ah)
{
	return soft_object_destroy_unused(ah->context, &to_ah(ah)->object, "address handle");
}

void soft_set_ah_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .create_ah = create_ah, .destroy_ah = destroy_ah);
}
