/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The plug-ins that are attached to a context. */
#ifndef EXP_PLUGINS_H
#define EXP_PLUGINS_H

#include "exp/context.h"

/* Lays each matching plug-in's ops over exp->resolved. One that fails is reported and skipped. */
void plugins_attach(struct exp_context *exp);
void plugins_detach(struct exp_context *exp);

/* The name of the outermost plug-in that has an op for @verb, or NULL. */
const char *plugin_overriding(const struct exp_context *exp, enum exp_verb verb);

/* The table that @params asks for, with *status OK; else NULL, and how near a plug-in came. */
const void *plugins_find_intf(const struct exp_context *exp,
			      const struct ibv_exp_query_intf_params *params,
			      enum ibv_exp_query_intf_status *status);
bool plugins_own_intf(const struct exp_context *exp, const void *table);

bool device_matches(struct ibv_context *context, const struct verbs_exp_match *matches);

#endif
