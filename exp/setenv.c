/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Changes a context's private environment, and applies what takes effect at once. */
#include "exp/faults.h"
#include "exp/setenv.h"
#include "src/core/report.h"
#include "src/core/settings.h"

/* The copy is always taken at open. */
int exp_use_priv_env(struct ibv_context *context)
{
	(void)context;
	return 0;
}

int exp_setenv(struct ibv_context *context, const char *name, const char *value, int overwrite)
{
	struct context_record *record = record_of(context);
	struct fault_plan *plan = NULL;
	int level = -1;
	int error;

	if (!name || !*name || strchr(name, '=') || !value)
		FAIL_MINUS_ONE(verbs_exp_refuse(
			context, EINVAL, "a variable needs a value, and a name without '='"));
	if (setting_check(context, name, value) ||
	    (record->settings_watcher && record->settings_watcher(context, name, value, false)))
		return -1;
	if (!strcmp(name, library_settings[SETTING_LOG].name)) {
		level = log_level_parse(context, value);
		if (level < 0)
			return -1;
	} else if (!strcmp(name, library_settings[SETTING_FAULTS].name)) {
		plan = faults_parse(context, value);
		if (!plan)
			return -1;
	}
	error = environment_set(&record->environment, name, value, overwrite);
	if (error) {
		free(plan);
		FAIL_MINUS_ONE(verbs_exp_refuse(context, error, "cannot set %s: %s", name,
						error == EEXIST
							? "it has another value, and overwrite is 0"
							: strerror(error)));
	}
	if (level >= 0)
		record->log_level = level;
	if (plan)
		faults_arm(context, plan);
	if (record->settings_watcher)
		record->settings_watcher(context, name, value, true);
	return 0;
}
