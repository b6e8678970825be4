/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reads the values of settings as people type them. */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "src/core/settings.h"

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

int setting_check_value(struct ibv_context *context, const struct verbs_exp_setting *setting,
			const char *text)
{
	uint64_t number;

	if (setting->type != VERBS_EXP_SETTING_TEXT)
		return verbs_exp_parse_number(context, setting, text, &number);
	if (strlen(text) >= VERBS_MAX_ENV_VAL)
		return refuse_length(context, setting->name, VERBS_MAX_ENV_VAL);
	return 0;
}
