/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* How a fallback turns flags and failures from one API into the other, or refuses to. */
#ifndef EXP_FALLBACK_TRANSLATE_H
#define EXP_FALLBACK_TRANSLATE_H

#include "src/core/context.h"

/* Refuses @what, a field or flag of an exp verb, with EOPNOTSUPP. */
int refuse_inexact(struct ibv_context *context, const char *what);

/*
 * Sets and returns the errno of a stable verb's failure, whatever sign it came with, and says
 * that @verb failed unless the provider has said why. The second is for a verb that the whole
 * fallback rests on, where EOPNOTSUPP becomes ENOSYS.
 */
int stable_failed(struct ibv_context *context, const char *verb, int result);
int essential_failed(struct ibv_context *context, const char *verb, int result);

/* Flags are translated by name: equal values are an accident of history. */
struct flag_pair {
	uint64_t exp;
	uint64_t stable;
};

#define TRANSLATE(pairs, flags, from, to)                                                          \
	({                                                                                         \
		uint64_t translated = 0;                                                           \
		_Pragma("GCC unroll 32") for (size_t at = 0; at < ARRAY_SIZE(pairs); at++)         \
			translated |= (flags) & (pairs)[at].from ? (pairs)[at].to : 0;             \
		translated;                                                                        \
	})
#define TO_STABLE(pairs, flags) TRANSLATE(pairs, flags, exp, stable)
#define TO_EXP(pairs, flags) TRANSLATE(pairs, flags, stable, exp)

#define HASH_FIELD(name)                                                                           \
	{                                                                                          \
		IBV_EXP_RX_HASH_##name, IBV_RX_HASH_##name                                         \
	}
static const struct flag_pair hash_fields[] = {
	HASH_FIELD(SRC_IPV4),	  HASH_FIELD(DST_IPV4),	    HASH_FIELD(SRC_IPV6),
	HASH_FIELD(DST_IPV6),	  HASH_FIELD(SRC_PORT_TCP), HASH_FIELD(DST_PORT_TCP),
	HASH_FIELD(SRC_PORT_UDP), HASH_FIELD(DST_PORT_UDP), HASH_FIELD(INNER),
};

/* A flag that has no exact fallback, and what to call it. */
struct inexact_flag {
	uint64_t flag;
	const char *name;
};

#define INEXACT(flag)                                                                              \
	{                                                                                          \
		flag, #flag                                                                        \
	}
int refuse_any_of(struct ibv_context *context, uint64_t flags, const struct inexact_flag *inexact,
		  size_t count);
#define REFUSE_ANY_OF(context, flags, inexact)                                                     \
	refuse_any_of(context, flags, inexact, ARRAY_SIZE(inexact))

#endif
