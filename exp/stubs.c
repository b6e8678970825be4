/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a verb does when neither the driver nor the library has an op for it. */
#include "exp/context.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DEFINE_STUB(verb, type, parameters, arguments, context, fails, missing, ...)               \
	static type stub_##verb parameters                                                         \
	{                                                                                          \
		FAIL_##missing(verbs_exp_refuse(                                                   \
			context, ENOSYS,                                                           \
			"the driver has no op for ibv_exp_%s, and it has no exact fallback",       \
			verbs_exp_verb_name(EXP_VERB_##verb)));                                    \
	}
VERBS_EXP_FOR_EACH_VERB(DEFINE_STUB) /* NOLINT(misc-unused-parameters) */

#define NAME_STUB(verb, ...) .drv_exp_##verb = stub_##verb,
const struct verbs_exp_drv_ops exp_stubs = { .sz = sizeof(exp_stubs),
					     VERBS_EXP_FOR_EACH_VERB(NAME_STUB) };
