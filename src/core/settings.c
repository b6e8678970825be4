/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library's settings, the list of everyone's, and their spelling check. */
#include <strings.h>
#include <unistd.h>

#include "src/core/settings.h"

#define MAX_NAME 64
#define MAX_SPELLING_ERRORS 2

const struct verbs_exp_setting library_settings[SETTING_COUNT] = {
	[SETTING_LOG] = {
		.name = "IBV_EXP_LOG",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = "off",
		.takes_effect = "at once",
		.help = "What to write to standard error: off, error, info or debug",
	},
	[SETTING_DRIVER_OPS] = {
		.name = "IBV_EXP_DRIVER_OPS",
		.type = VERBS_EXP_SETTING_BOOL,
		.default_value = "yes",
		.takes_effect = "at open",
		.help = "Use the driver's exp ops; without them, verbs resolve to fallbacks",
	},
	[SETTING_HIDE_STOCK] = {
		.name = "IBV_EXP_HIDE_STOCK",
		.type = VERBS_EXP_SETTING_BOOL,
		.default_value = "no",
		.takes_effect = "at each listing",
		.help = "Leave the devices of stock libibverbs out of the list",
	},
	[SETTING_PROVIDERS] = {
		.name = "IBV_EXP_PROVIDERS",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = "",
		.takes_effect = "at the first listing",
		.help = "Provider and plug-in libraries to load, separated by colons or commas",
	},
	[SETTING_PROVIDERS_DIR] = {
		.name = "IBV_EXP_PROVIDERS_DIR",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = PROVIDERS_CONFIG_DIR,
		.takes_effect = "at the first listing",
		.help = "The directory whose *.conf files name libraries to load, one a line",
	},
	[SETTING_FAULTS] = {
		.name = "IBV_EXP_FAULTS",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = "",
		.takes_effect = "at once",
		.help = "Calls to fail, as VERB:N:ERRNO,... such as ibv_reg_mr:3:ENOMEM; N+ fails later calls too",
	},
};

struct declared_table {
	struct declared_table *next;
	const struct verbs_exp_setting *settings;
	size_t count;
};

static struct declared_table declared = { .settings = library_settings, .count = SETTING_COUNT };

EXPORT void verbs_exp_declare_settings(const struct verbs_exp_setting *settings, size_t count)
{
	struct declared_table *table = &declared;

	library_lock();
	while (table->settings != settings && table->next)
		table = table->next;
	if (table->settings != settings) {
		struct declared_table *added = allocate(sizeof(*added), "a table of settings");

		if (added) {
			*added = (struct declared_table){ .settings = settings, .count = count };
			LINK_IN(&table->next, added);
		}
	}
	library_unlock();
}

EXPORT const struct verbs_exp_setting *verbs_exp_setting_at(size_t index)
{
	const struct declared_table *table;

	library_lock();
	for (table = &declared; table && index >= table->count; table = table->next)
		index -= table->count;
	library_unlock();
	return table ? &table->settings[index] : NULL;
}

static const struct verbs_exp_setting *setting_named(const char *name)
{
	const struct verbs_exp_setting *setting;

	for (size_t i = 0; (setting = verbs_exp_setting_at(i)); i++)
		if (!strcmp(setting->name, name))
			break;
	return setting;
}

/* Edits that turn one into the other, case aside. @typed is shorter than MAX_NAME. */
static size_t edit_distance(const char *typed, const char *name)
{
	size_t length = strlen(typed);
	size_t row[MAX_NAME];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (strncasecmp(&typed[i - 1], name, 1) != 0);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

EXPORT const char *verbs_exp_suggest_setting(const char *name)
{
	size_t best_distance = MAX_SPELLING_ERRORS + 1;
	const struct verbs_exp_setting *setting;
	const char *best = NULL;

	if (strlen(name) >= MAX_NAME || setting_named(name))
		return NULL;
	for (size_t i = 0; (setting = verbs_exp_setting_at(i)); i++) {
		size_t distance = edit_distance(name, setting->name);

		if (distance < best_distance) {
			best_distance = distance;
			best = setting->name;
		}
	}
	return best;
}

#define NEAR_MISS "%s is not a setting; did you mean %s?"

void settings_report_near_misses(struct ibv_context *context)
{
	if (!record_of(context)->log_level)
		return;
	for (char **variable = environ; variable && *variable; variable++) {
		char name[MAX_NAME + 1];
		const char *meant;

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(*variable, "="), *variable);
		meant = verbs_exp_suggest_setting(name);
		if (meant)
			verbs_exp_log(context, VERBS_EXP_LOG_ERROR, NEAR_MISS, name, meant);
	}
}

EXPORT void verbs_exp_watch_settings(struct ibv_context *context,
				     verbs_exp_settings_watcher *watcher)
{
	record_of(context)->settings_watcher = watcher;
}

int setting_check(struct ibv_context *context, const char *name, const char *value)
{
	const struct verbs_exp_setting *setting = setting_named(name);
	const char *meant = verbs_exp_suggest_setting(name);

	if (meant)
		return verbs_exp_refuse(context, EINVAL, NEAR_MISS, name, meant);
	return setting && *value ? setting_check_value(context, setting, value) : 0;
}
