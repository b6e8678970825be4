/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Checks of a verb's arguments, for entries and fallbacks alike. */
#ifndef EXP_CHECK_H
#define EXP_CHECK_H

#include <infiniband/driver_exp.h>

/* Returns 0, or refuses the bits of @mask that @known lacks. */
int check_bits(struct ibv_context *context, const char *field, uint64_t mask, uint64_t known);

/* For the member @mask of a struct whose enum ends with @reserved. */
#define CHECK_MASK(context, attr, mask, reserved)                                                  \
	check_bits(context, #mask, (attr)->mask, (uint64_t)(reserved)-1)

/* Refuses with EINVAL and the sentence @rule unless @holds. Returns 0 otherwise. */
static inline int require(struct ibv_context *context, bool holds, const char *rule)
{
	if (holds)
		return 0;
	verbs_exp_refuse(context, EINVAL, "%s", rule);
	return EINVAL;
}

#endif
