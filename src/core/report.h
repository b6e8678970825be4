/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The library's own controls on refusals and the log. */
#ifndef CORE_REPORT_H
#define CORE_REPORT_H

#include "src/core/context.h"

/* Forgets this thread's last refusal, to learn whether a call into a provider records one. */
void last_error_clear(void);

/* The level that a value of IBV_EXP_LOG names. Refuses and returns -1 if it names none. */
int log_level_parse(struct ibv_context *context, const char *text);

/* Sets the level from the process environment. Returns 0 or refuses. */
int log_level_init(struct context_record *record);

#endif
