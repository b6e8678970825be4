/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The software device's settings. */
#ifndef SOFT_VERBS_SETTINGS_H
#define SOFT_VERBS_SETTINGS_H

#include <infiniband/driver_exp.h>

enum soft_setting {
	SOFT_SETTING_DEVICES,
	SOFT_SETTING_FABRIC,
	SOFT_SETTING_PART_ID,
	SOFT_SETTING_DM_SIZE,
	SOFT_SETTING_MAX_INLINE_RECV,
	SOFT_SETTING_DIRECT,
	SOFT_SETTING_PROCESS_VM,
	SOFT_SETTING_FAULTS,
	SOFT_SETTINGS,
};

extern const struct verbs_exp_setting soft_settings[SOFT_SETTINGS];

static inline int soft_read_setting(struct ibv_context *context, enum soft_setting setting,
				    uint64_t *value)
{
	return verbs_exp_read_number(context, &soft_settings[setting], value);
}

/* Identifies the fabric that @context, or with NULL the process, asks for. */
int soft_read_fabric(struct ibv_context *context, uint64_t *fabric_id);

/* Cuts white space off both ends. */
char *soft_trim(char *text);

#endif
