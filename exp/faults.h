/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fails chosen calls on demand, as IBV_EXP_FAULTS asks. */
#ifndef EXP_FAULTS_H
#define EXP_FAULTS_H

#include "exp/context.h"

struct fault_plan;

/* Refuses and returns NULL. A plan that is not armed is released with free(). */
struct fault_plan *faults_parse(struct ibv_context *context, const char *text);

/* Stores the context's plan, or NULL if it asks for no faults. Returns 0 or refuses. */
int faults_read_setting(struct ibv_context *context, struct fault_plan **plan);

/* Replaces the context's plan, and diverts the slots of the verbs that it names. */
void faults_arm(struct ibv_context *context, struct fault_plan *plan);
void faults_destroy(struct exp_context *exp);

int faults_count_call(struct exp_context *exp, const char *verb);

/* Counts a call of the exported ibv_<verb>. Returns 0, or refuses with the planned error. */
static inline int fault_due(struct ibv_context *context, const char *verb)
{
	struct context_record *record = published_record_of(context);

	if (!record || !exp_context_in(record)->faults)
		return 0;
	return faults_count_call(exp_context_in(record), verb);
}

#endif
