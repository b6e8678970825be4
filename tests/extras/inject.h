/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Giving an end, local or remote, a plan of faults. */
#ifndef TESTS_EXTRAS_INJECT_H
#define TESTS_EXTRAS_INJECT_H

#include <stdio.h>

#include "support/traffic.h"

static inline void inject_here(struct end *end, void *plan)
{
	expect_ok(ibv_exp_setenv(end->context, "IBV_SOFT_FAULTS", plan, 1));
}

#define inject(end, ...)                                                                           \
	do {                                                                                       \
		char plan_[256];                                                                   \
                                                                                                   \
		snprintf(plan_, sizeof(plan_), __VA_ARGS__);                                       \
		HERE, end_run(end, inject_here, plan_, sizeof(plan_));                             \
	} while (0)

#define expect_reason(text) expect(strstr(ibv_exp_last_error(), text))

#endif
