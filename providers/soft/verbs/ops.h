/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The device's ops. Each file of verbs lays its own over the context's tables. */
#ifndef SOFT_VERBS_OPS_H
#define SOFT_VERBS_OPS_H

#include "verbs/context.h"

/* clang-format off */
#define SOFT_FOR_EACH_OPS_FILE(X) \
	X(query) X(events) X(pd) X(mr) X(mw) X(dm) X(umr) X(cq) X(poll) X(srq) X(qp) X(qp_state) \
	X(post_send) X(post_exp) X(post_recv) X(dct) X(ah) X(multicast) X(xrc) X(families) \
	X(flow) X(wq) X(trigger) X(peek)
/* clang-format on */

#define SOFT_DECLARE_OPS(file) void soft_set_##file##_ops(struct ibv_context *context);
SOFT_FOR_EACH_OPS_FILE(SOFT_DECLARE_OPS)

#define SOFT_SET_OPS(context, ...)                                                                 \
	verbs_exp_set_ops(context, &(struct verbs_stable_ops){ sizeof(struct verbs_stable_ops),    \
							       __VA_ARGS__ })
#define SOFT_SET_EXP_OPS(context, ...)                                                             \
	verbs_exp_set_drv_ops(context, &(struct verbs_exp_drv_ops){                                \
					       sizeof(struct verbs_exp_drv_ops), __VA_ARGS__ })

#endif
