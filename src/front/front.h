/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* How an exported stable verb finds who serves it. */
#ifndef FRONT_FRONT_H
#define FRONT_FRONT_H

#include "exp/context.h"
#include "exp/faults.h"
#include "src/core/stock.h"

/* The provider's op on our contexts, and stock's function of the same signature on others. */
#define SERVER(context, verb) (own_ops(context) ? own_ops(context)->verb : STOCK(ibv_##verb, "1.1"))

/* The whole of a verb that returns an errno value and needs nothing else from us. */
#define SERVE(context, verb, ...) (fault_due(context, #verb) ?: SERVER(context, verb)(__VA_ARGS__))

#define SERVE_DESTRUCTOR(verb, object)                                                             \
	DESTROY_OBJECT((object)->context, object, SERVE((object)->context, verb, object))

static inline int refuse_unsupported(struct ibv_context *context, const char *verb)
{
	return verbs_exp_refuse(context, EOPNOTSUPP, "the device does not support %s", verb);
}

/* Turns an errno value into the 0 or -1 that some verbs return. */
static inline int minus_one_if(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

/* While set, this thread's listings are stock's own. */
extern __thread bool listing_stock_only;

#endif
