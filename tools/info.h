/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_exp_info collects its report as JSON, and renders the text form from that. */
#ifndef TOOLS_INFO_H
#define TOOLS_INFO_H

#include <stdbool.h>
#include <jansson.h>
#include <infiniband/verbs.h>

/* What cannot be described gets a member "error" in place of the rest. */
json_t *describe_device(struct ibv_device *device);
json_t *describe_settings(void);

/* Sentences about plug-ins that were skipped, and about misspelt names in the environment. */
json_t *describe_problems(void);

/* The open contexts of the fabric @name, or of the default one. NULL if that is refused. */
json_t *describe_fabric(const char *name);

/* A JSON string. If @bytes is not UTF-8, each high byte is written \xNN. */
json_t *text(const char *bytes);

/* Why the latest verb failed. */
const char *failure_reason(void);

void print_device(json_t *device);
void print_context(json_t *context);
void print_settings(json_t *settings, bool with_help);

#endif
