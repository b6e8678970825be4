/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library's own settings, and checks on everyone's. */
#ifndef CORE_SETTINGS_H
#define CORE_SETTINGS_H

#include "src/core/context.h"

enum library_setting {
	SETTING_LOG,
	SETTING_DRIVER_OPS,
	SETTING_HIDE_STOCK,
	SETTING_PROVIDERS,
	SETTING_PROVIDERS_DIR,
	SETTING_FAULTS,
	SETTING_COUNT,
};

extern const struct verbs_exp_setting library_settings[SETTING_COUNT];

/* Returns 0, or refuses a bad value of a declared setting, or a near miss of one's name. */
int setting_check(struct ibv_context *context, const char *name, const char *value);

/* The same for the value alone. */
int setting_check_value(struct ibv_context *context, const struct verbs_exp_setting *setting,
			const char *text);

/* Logs each variable of the process environment that looks like a misspelt setting. */
void settings_report_near_misses(struct ibv_context *context);

/* 1 or 0 for the ways in which people write yes and no; otherwise -1. */
int parse_bool(const char *text);

#endif
