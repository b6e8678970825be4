/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The tables that ibv_exp_query_intf gives out. Version 1 of each begins with version 0. */
#ifndef SOFT_VERBS_FAMILIES_H
#define SOFT_VERBS_FAMILIES_H

#include <infiniband/driver_exp.h>

extern const struct ibv_exp_qp_burst_family_v1 soft_qp_family;
extern const struct ibv_exp_cq_family_v1 soft_cq_family;

#endif
