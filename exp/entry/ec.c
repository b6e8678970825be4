/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of erasure-coding calculators. */
#include "exp/entry/entry.h"

struct ibv_exp_ec_calc *entry_alloc_ec_calc(struct ibv_pd *pd,
					    struct ibv_exp_ec_calc_init_attr *attr)
{
	struct ibv_exp_ec_calc *calc;

	if (CHECK_MASK(pd->context, attr, comp_mask, IBV_EXP_EC_CALC_INIT_ATTR_RESERVED))
		return NULL;
	calc = RESOLVED(pd->context, alloc_ec_calc)(pd, attr);
	if (calc)
		calc->pd = pd;
	return calc;
}

void entry_dealloc_ec_calc(struct ibv_exp_ec_calc *calc)
{
	struct ibv_context *context = calc->pd->context;

	DESTROY_OBJECT(context, calc, (RESOLVED(context, dealloc_ec_calc)(calc), 0));
}
