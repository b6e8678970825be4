/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Tells what each verb resolved to. */
#include "exp/fallback/fallback.h"
#include "exp/plugins.h"

EXPORT const char *verbs_exp_verb_plugin(struct ibv_context *context, size_t index)
{
	if (index >= EXP_VERB_COUNT || !verbs_exp_attach(context))
		return NULL;
	return plugin_overriding(exp_context_of(context), index);
}

EXPORT const char *verbs_exp_verb_source(struct ibv_context *context, size_t index)
{
	if (index >= EXP_VERB_COUNT)
		return NULL;
	if (!verbs_exp_attach(context))
		return "unsupported";
	if (verbs_exp_verb_plugin(context, index) ||
	    exp_op_at(&exp_context_of(context)->driver, index))
		return "driver";
	return fallback_works(context, index) ? "fallback" : "unsupported";
}
