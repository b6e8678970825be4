/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a context resolved each verb to, and which settings there are. */
#ifndef INFINIBAND_DRIVER_INTROSPECT_H
#define INFINIBAND_DRIVER_INTROSPECT_H

#include <infiniband/verbs.h>
#include <infiniband/driver/settings.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The name of verb @index without its prefix, such as "create_qp"; NULL past the last. */
const char *verbs_exp_verb_name(size_t index);

/* "driver", "fallback" or "unsupported"; NULL past the last verb. A plug-in counts as a driver. */
const char *verbs_exp_verb_source(struct ibv_context *context, size_t index);

/* The name of the plug-in whose op verb @index reaches first, or NULL if there is none. */
const char *verbs_exp_verb_plugin(struct ibv_context *context, size_t index);

/*
 * Declared setting @index; NULL past the last. Plug-ins declare theirs at the first device listing.
 * verbs_exp_read_text() gives the current value of a setting of any type, as it was typed.
 */
const struct verbs_exp_setting *verbs_exp_setting_at(size_t index);

/* The setting that a misspelt @name probably means; NULL if it is one, or if none is close. */
const char *verbs_exp_suggest_setting(const char *name);

/* Why a provider or plug-in was skipped, in order of occurrence; NULL past the last. */
const char *verbs_exp_load_problem(size_t index);

#ifdef __cplusplus
}
#endif

#endif
