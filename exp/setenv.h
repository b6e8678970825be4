/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library ops behind ibv_exp_use_priv_env() and ibv_exp_setenv(). */
#ifndef EXP_SETENV_H
#define EXP_SETENV_H

#include <infiniband/verbs.h>

int exp_use_priv_env(struct ibv_context *context);
int exp_setenv(struct ibv_context *context, const char *name, const char *value, int overwrite);

#endif
