/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Refusals and the log. */
#ifndef INFINIBAND_DRIVER_REPORT_H
#define INFINIBAND_DRIVER_REPORT_H

#include <stdbool.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

enum verbs_exp_log_level {
	VERBS_EXP_LOG_ERROR = 1,
	VERBS_EXP_LOG_INFO,
	VERBS_EXP_LOG_DEBUG,
};

/*
 * Records why the calling thread's verb fails, for ibv_exp_last_error() and the log. Name the
 * field and the rule. Sets errno to @error and returns it. @context may be NULL.
 */
int verbs_exp_refuse(struct ibv_context *context, int error, const char *format, ...)
	__attribute__((cold, format(printf, 3, 4)));

/* Writes a line if IBV_EXP_LOG asks for @level. Keeps errno. @context may be NULL. */
void verbs_exp_log(struct ibv_context *context, enum verbs_exp_log_level level, const char *format,
		   ...) __attribute__((cold, format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
