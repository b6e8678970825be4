/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's life in the exp layer, and the resolution of its verbs at open. */
#include "exp/context.h"
#include "exp/fallback/fallback.h"
#include "exp/faults.h"
#include "exp/plugins.h"
#include "exp/setenv.h"
#include "src/core/loader.h"
#include "src/core/settings.h"
#include "src/core/stock.h"

#define PREFIX offsetof(struct exp_context, record)

static struct exp_context *contexts; /* under the library lock */

/* A task runs the provider's code, so fork cannot wait for it. The child has no such thread. */
static void free_task_locks(void)
{
	for (struct exp_context *exp = contexts; exp; exp = exp->next)
		pthread_mutex_init(&exp->task_lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, free_task_locks);
}

void (*exp_op_at(const struct verbs_exp_drv_ops *ops, enum exp_verb verb))(void)
{
	void (*op)(void) = NULL;
	size_t at = sizeof(ops->sz) + verb * sizeof(op);

	if (at + sizeof(op) <= ops->sz)
		memcpy(&op, (const char *)ops + at, sizeof(op));
	return op;
}

static struct context_record *prepare(struct context_record *record)
{
	struct exp_context *exp;

	if (!record)
		return NULL;
	exp = exp_context_in(record);
	exp->driver.sz = sizeof(exp->driver);
	pthread_mutex_init(&exp->task_lock, NULL);
	LINK_FIRST(&contexts, exp);
	return record;
}

struct context_record *exp_context_create_extended(struct verbs_device *device)
{
	return prepare(record_create_extended(PREFIX, device));
}

struct context_record *exp_context_create_apart(enum context_kind kind, struct ibv_context *context)
{
	return prepare(record_create_apart(PREFIX, kind, context));
}

EXPORT void verbs_exp_set_drv_ops(struct ibv_context *context, const struct verbs_exp_drv_ops *ops)
{
	struct context_record *record = record_of(context);

	if (!record || exp_context_in(record)->resolved.sz)
		verbs_exp_refuse(context, EINVAL, "driver ops can be set only from init_context");
	else
		overlay_table(&exp_context_in(record)->driver, ops);
}

/* A missing op goes straight to its stub, so that ENOSYS wins over any check. */
static const struct verbs_exp_drv_ops *table_reached(const struct exp_context *exp,
						     enum exp_verb verb)
{
	bool missing = exp_op_at(&exp->resolved, verb) == exp_op_at(&exp_stubs, verb);

	return missing || !exp_op_at(&exp_entries, verb) ? &exp->resolved : &exp_entries;
}

static void fill_block(struct exp_context *exp)
{
	struct verbs_context_exp *block = &exp->record.block;

#define FILL_SLOTS(verb, type, parameters, arguments, context, fails, missing, slot, drv_slot)     \
	block->drv_slot = exp->driver.drv_exp_##verb;                                              \
	block->slot = table_reached(exp, EXP_VERB_##verb)->drv_exp_##verb;
	VERBS_EXP_FOR_EACH_VERB(FILL_SLOTS)
	/* Here a bad request has always been EINVAL, even without an op. */
	block->drv_exp_set_context_attr = exp_entries.drv_exp_set_context_attr;
	block->lib_exp_use_priv_env = exp_use_priv_env;
	block->lib_exp_setenv = exp_setenv;
}

/* Providers written for 4.6 put their ops straight into the block. */
static struct verbs_exp_drv_ops ops_in_block(const struct verbs_context_exp *block)
{
#define READ_SLOT(verb, type, parameters, arguments, context, fails, missing, slot, drv_slot)      \
	.drv_exp_##verb = block->drv_slot,
	return (struct verbs_exp_drv_ops){ .sz = sizeof(struct verbs_exp_drv_ops),
					   VERBS_EXP_FOR_EACH_VERB(READ_SLOT) };
}

int exp_context_start(struct context_record *record)
{
	struct verbs_exp_drv_ops old_style = ops_in_block(&record->block);
	struct exp_context *exp = exp_context_in(record);
	struct ibv_context *context = record->context;
	struct fault_plan *plan;
	uint64_t use_driver;

	if (verbs_exp_read_number(context, &library_settings[SETTING_DRIVER_OPS], &use_driver) ||
	    faults_read_setting(context, &plan))
		return errno;
	settings_report_near_misses(context);

	overlay_table(&exp->driver, &old_style);
	if (!use_driver)
		exp->driver = (struct verbs_exp_drv_ops){ .sz = sizeof(exp->driver) };
	exp->resolved = exp_stubs;
	overlay_table(&exp->resolved, verbs_exp_fallback_ops());
	overlay_table(&exp->resolved, &exp->driver);
	fallback_keep_own_objects(&exp->resolved, &exp->driver);

	fill_block(exp); /* since a plug-in may call exp verbs while it attaches */
	plugins_attach(exp);
	fill_block(exp);
	if (plan)
		faults_arm(context, plan);
	return 0;
}

void exp_context_stop(struct context_record *record)
{
	plugins_detach(exp_context_in(record));
	ec_calcs_close(record->context);
}

void exp_context_destroy(struct context_record *record)
{
	struct exp_context *exp = exp_context_in(record);

	UNLINK(&contexts, exp);
	faults_destroy(exp);
	ec_regions_close(exp);
	pthread_mutex_destroy(&exp->task_lock);
	record_destroy(record);
}

struct context_record *exp_attach_stock(struct ibv_context *context)
{
	struct context_record *outer = unpublished_record;
	struct context_record *record;

	providers_load();
	/* One thread at a time, since starting may arm faults in the context's own slots. */
	library_lock();
	record = record_of(context);
	if (!record) {
		record = exp_context_create_apart(CONTEXT_STOCK, context);
		unpublished_record = record;
		if (record && exp_context_start(record)) {
			exp_context_destroy(record);
			record = NULL;
		}
		if (record)
			record_publish(record);
		unpublished_record = outer;
	}
	library_unlock();
	return record;
}

EXPORT struct verbs_context_exp *verbs_exp_attach(struct ibv_context *context)
{
	struct context_record *record = record_of(context);

	if (!record && !verbs_get_ctx(context))
		FAIL_OBJECT(verbs_exp_refuse(NULL, ENOSYS,
					     "the context did not come from ibv_open_device"));
	if (!record && !stock_check_link_order())
		record = exp_attach_stock(context);
	return record ? &record->block + 1 : NULL;
}
