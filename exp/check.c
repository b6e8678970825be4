/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Refuses masks with unknown bits. */
#include <inttypes.h>

#include "exp/check.h"

int check_bits(struct ibv_context *context, const char *field, uint64_t mask, uint64_t known)
{
	if (!(mask & ~known))
		return 0;
	return verbs_exp_refuse(context, EINVAL, "%s has unknown bits %#" PRIx64, field,
				mask & ~known);
}
