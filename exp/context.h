/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The exp layer's state for a context, and how its verbs are resolved. */
#ifndef EXP_CONTEXT_H
#define EXP_CONTEXT_H

#include "src/core/context.h"

enum exp_verb {
#define NUMBER_VERB(verb, ...) EXP_VERB_##verb,
	VERBS_EXP_FOR_EACH_VERB(NUMBER_VERB)
#undef NUMBER_VERB
	EXP_VERB_COUNT
};

struct exp_context {
	struct exp_context *next;
	struct verbs_exp_drv_ops driver;   /* as the provider gave them */
	struct verbs_exp_drv_ops resolved; /* no entry is NULL */
	struct attached_plugin *plugins;   /* the newest, which is called first, comes first */
	struct faults *_Atomic faults;	   /* NULL until some are asked for */
	pthread_mutex_t task_lock;	   /* keeps the fallback's task lists from interleaving */
	atomic_bool has_extended_cqs;	   /* until then, the fallback polls without a lookup */
	void *ec_regions;		   /* a tree by lkey, which exp/ec/regions.c keeps */
	struct context_record record;	   /* last */
};

static inline struct exp_context *exp_context_in(struct context_record *record)
{
	return container_of(record, struct exp_context, record);
}

static inline struct exp_context *exp_context_of(struct ibv_context *context)
{
	return exp_context_in(known_record_of(context));
}

/* Op number @verb of a table, for comparing; NULL if the table is too old to have it. */
void (*exp_op_at(const struct verbs_exp_drv_ops *ops, enum exp_verb verb))(void);

/* A context's life: create, let the provider fill its ops, start, publish, stop, close, destroy. */
struct context_record *exp_context_create_extended(struct verbs_device *device);
struct context_record *exp_context_create_apart(enum context_kind kind,
						struct ibv_context *context);
int exp_context_start(struct context_record *record);
void exp_context_stop(struct context_record *record);
void exp_context_destroy(struct context_record *record);

/* Gives a stock context its block, unless it has one. Refuses and returns NULL. */
struct context_record *exp_attach_stock(struct ibv_context *context);

/* What fails with ENOSYS, and what checks a call before it passes it to the resolved op. */
extern const struct verbs_exp_drv_ops exp_stubs;
extern const struct verbs_exp_drv_ops exp_entries;

#endif
