/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Settings: declared once, and read through a context's private environment. */
#ifndef INFINIBAND_DRIVER_SETTINGS_H
#define INFINIBAND_DRIVER_SETTINGS_H

#include <stdbool.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

enum verbs_exp_setting_type {
	VERBS_EXP_SETTING_BOOL,	  /* 1, yes, On */
	VERBS_EXP_SETTING_NUMBER, /* 4115, 0x1013 */
	VERBS_EXP_SETTING_SIZE,	  /* 256k, 256 KiB */
	VERBS_EXP_SETTING_TEXT,
};

struct verbs_exp_setting {
	const char *name;
	enum verbs_exp_setting_type type;
	const char *default_value;
	const char *takes_effect; /* such as "at open" */
	const char *help;
	uint64_t min, max; /* of a number or a size */
};

/* Makes settings known, for listing and for spelling checks. The table is kept by pointer. */
void verbs_exp_declare_settings(const struct verbs_exp_setting *settings, size_t count);

/*
 * Read a setting; with a NULL @context, from the process environment. They work from
 * init_context on, and return 0, or refuse with EINVAL and name the setting.
 */
int verbs_exp_read_number(struct ibv_context *context, const struct verbs_exp_setting *setting,
			  uint64_t *value);
int verbs_exp_read_text(struct ibv_context *context, const struct verbs_exp_setting *setting,
			char *value, size_t size);

/* The same for a number that @text gives, such as a part of a longer setting. */
int verbs_exp_parse_number(struct ibv_context *context, const struct verbs_exp_setting *setting,
			   const char *text, uint64_t *value);

/*
 * For a driver whose settings take effect at once. ibv_exp_setenv calls @watcher twice: first to
 * check the value, which it may refuse, and then with @apply once the value is stored.
 */
typedef int verbs_exp_settings_watcher(struct ibv_context *context, const char *name,
				       const char *value, bool apply);
void verbs_exp_watch_settings(struct ibv_context *context, verbs_exp_settings_watcher *watcher);

/* Returns 0, or the size needed if @size is too small, or -1 if @name is not set. */
int ibv_exp_cmd_getenv(struct ibv_context *context, const char *name, char *value, size_t size);

#ifdef __cplusplus
}
#endif

#endif
