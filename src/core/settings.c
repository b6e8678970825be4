/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Declares, parses and spell-checks settings. */
#include <ctype.h>
#include <inttypes.h>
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
			table->next = added;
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

int parse_bool(const char *text)
{
	static const char *const words[] = { "0",     "1",    "no", "yes", "off",     "on",
					     "false", "true", "n",  "y",   "disable", "enable" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return (int)(i % 2);
	return -1;
}

/* The power of two that a unit such as "k", "MB" or "GiB" stands for, or -1. */
static int unit_shift(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix;

	if (!*unit || !strcasecmp(unit, "b") || !strcasecmp(unit, "bytes"))
		return 0;
	prefix = strchr(prefixes, tolower((unsigned char)*unit++));
	if (!prefix || (*unit && strcasecmp(unit, "b") != 0 && strcasecmp(unit, "i") != 0 &&
			strcasecmp(unit, "ib") != 0))
		return -1;
	return 10 * (int)(prefix - prefixes + 1);
}

/* A leading zero does not mean octal. */
static bool parse_quantity(char *text, bool with_unit, uint64_t *value)
{
	char *rest;
	int shift;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &rest, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (errno || (*rest && !with_unit))
		return false;
	shift = unit_shift(trim(rest));
	if (shift < 0 || *value > UINT64_MAX >> shift)
		return false;
	*value <<= shift;
	return true;
}

static int parse_number(struct ibv_context *context, const struct verbs_exp_setting *setting,
			char *typed, uint64_t *result)
{
	bool is_size = setting->type == VERBS_EXP_SETTING_SIZE;
	uint64_t max = setting->max ? setting->max : UINT64_MAX;
	int saved_errno = errno;
	char *text = trim(typed);
	uint64_t value;

	if (setting->type == VERBS_EXP_SETTING_BOOL) {
		int truth = parse_bool(text);

		if (truth < 0)
			return verbs_exp_refuse(context, EINVAL, "%s=%s: expected yes or no",
						setting->name, text);
		*result = truth;
		return 0;
	}
	if (!parse_quantity(text, is_size, &value))
		return verbs_exp_refuse(context, EINVAL, "%s=%s: expected %s", setting->name, text,
					is_size ? "a size such as 4096 or 256k" : "a whole number");
	if (value < setting->min || value > max)
		return verbs_exp_refuse(context, EINVAL,
					"%s=%s: must be from %" PRIu64 " to %" PRIu64,
					setting->name, text, setting->min, max);
	*result = value;
	errno = saved_errno;
	return 0;
}

static int refuse_length(struct ibv_context *context, const char *name, size_t size)
{
	return verbs_exp_refuse(context, EINVAL, "%s: the value must be shorter than %zu bytes",
				name, size);
}

/* An empty value stands for the default, as in the shell's ${name:-default}. */
EXPORT int verbs_exp_read_text(struct ibv_context *context, const struct verbs_exp_setting *setting,
			       char *value, size_t size)
{
	const char *preset = setting->default_value ? setting->default_value : "";
	int found = ibv_exp_cmd_getenv(context, setting->name, value, size);

	if (!found && *value)
		return 0;
	if (found > 0 || (size_t)snprintf(value, size, "%s", preset) >= size)
		return refuse_length(context, setting->name, size);
	return 0;
}

EXPORT int verbs_exp_read_number(struct ibv_context *context,
				 const struct verbs_exp_setting *setting, uint64_t *value)
{
	char text[VERBS_MAX_ENV_VAL];
	int error = verbs_exp_read_text(context, setting, text, sizeof(text));

	return error ? error : parse_number(context, setting, text, value);
}

EXPORT int verbs_exp_parse_number(struct ibv_context *context,
				  const struct verbs_exp_setting *setting, const char *text,
				  uint64_t *value)
{
	char copy[VERBS_MAX_ENV_VAL];

	if ((size_t)snprintf(copy, sizeof(copy), "%s", text) >= sizeof(copy))
		return refuse_length(context, setting->name, sizeof(copy));
	return parse_number(context, setting, copy, value);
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
	char text[VERBS_MAX_ENV_VAL];
	uint64_t number;

	if (meant)
		return verbs_exp_refuse(context, EINVAL, NEAR_MISS, name, meant);
	if (!setting || !*value)
		return 0;
	if ((size_t)snprintf(text, sizeof(text), "%s", value) >= sizeof(text))
		return refuse_length(context, name, sizeof(text));
	if (setting->type == VERBS_EXP_SETTING_TEXT)
		return 0;
	return parse_number(context, setting, text, &number);
}
