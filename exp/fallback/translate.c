/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The refusals of fallbacks. */
#include "exp/fallback/translate.h"

int refuse_inexact(struct ibv_context *context, const char *what)
{
	return verbs_exp_refuse(context, EOPNOTSUPP,
				"%s needs the driver's support, as it has no exact fallback", what);
}

int refuse_any_of(struct ibv_context *context, uint64_t flags, const struct inexact_flag *inexact,
		  size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (flags & inexact[i].flag)
			return refuse_inexact(context, inexact[i].name);
	return 0;
}

int stable_failed(struct ibv_context *context, const char *verb, int result)
{
	struct context_record *record = record_of(context);
	int error = (result == -1 ? errno : abs(result)) ?: EIO;

	if (record->kind == CONTEXT_EXTENDED && !record->has_classic_ops && errno == error)
		return error;
	return verbs_exp_refuse(context, error, "%s failed: %s", verb, strerror(error));
}

int essential_failed(struct ibv_context *context, const char *verb, int result)
{
	int error = stable_failed(context, verb, result);

	if (error != EOPNOTSUPP)
		return error;
	return verbs_exp_refuse(context, ENOSYS,
				"the fallback needs %s, which the device refuses: %s", verb,
				ibv_exp_last_error());
}
