/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of DC targets. */
#include "exp/entry/entry.h"
#include "src/core/objects.h"

struct ibv_exp_dct *entry_create_dct(struct ibv_context *context,
				     struct ibv_exp_dct_init_attr *attr)
{
	struct ibv_exp_dct *dct;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_DCT_INIT_ATTR_RESERVED) ||
	    check_bits(context, "create_flags", attr->create_flags,
		       IBV_EXP_DCT_CREATE_FLAGS_MASK) ||
	    require(context, attr->pd && attr->cq && attr->srq,
		    "a DCT needs a pd, a cq and an srq"))
		return NULL;
	dct = RESOLVED(context, create_dct)(context, attr);
	if (dct) {
		dct->context = context;
		dct->pd = attr->pd;
		dct->cq = attr->cq;
		dct->srq = attr->srq;
		INIT_EVENT_WAIT(dct, events_completed);
	}
	return dct;
}

int entry_query_dct(struct ibv_exp_dct *dct, struct ibv_exp_dct_attr *attr)
{
	return CHECK_MASK(dct->context, attr, comp_mask, IBV_EXP_DCT_ATTR_RESERVED)
		       ?: RESOLVED(dct->context, query_dct)(dct, attr);
}

int entry_arm_dct(struct ibv_exp_dct *dct, struct ibv_exp_arm_attr *attr)
{
	return CHECK_MASK(dct->context, attr, comp_mask, IBV_EXP_ARM_ATTR_RESERVED)
		       ?: RESOLVED(dct->context, arm_dct)(dct, attr);
}

int entry_destroy_dct(struct ibv_exp_dct *dct)
{
	return DESTROY_RESOLVED(destroy_dct, dct);
}
