/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* From the text of IBV_SOFT_FAULTS to a plan of faults, and lower limits. */
#ifndef SOFT_VERBS_FAULT_PLAN_H
#define SOFT_VERBS_FAULT_PLAN_H

#include "verbs/context.h"

/* Fills @plan and lowers @limits. Returns 0, or refuses with EINVAL. */
int soft_fault_plan_parse(struct ibv_context *ibv, const char *text, struct soft_fault_plan *plan,
			  struct soft_limits *limits);

#endif
