/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Resolves a context's exp verbs at open, and serves its private environment. */
#include "exp/context.h"
#include "exp/fallback/fallback.h"
#include "exp/faults.h"
#include "exp/plugins.h"
#include "src/core/devices.h"
#include "src/core/settings.h"
#include "src/core/stock.h"

#define PREFIX offsetof(struct exp_context, record)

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
	if (record) {
		exp_context_in(record)->driver.sz = sizeof(struct verbs_exp_drv_ops);
		pthread_mutex_init(&exp_context_in(record)->task_lock, NULL);
	}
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

/* The copy is always taken at open. */
static int use_private_environment(struct ibv_context *context)
{
	(void)context;
	return 0;
}

static int set_variable(struct ibv_context *context, const char *name, const char *value,
			int overwrite)
{
	struct context_record *record = record_of(context);
	struct fault_plan *plan = NULL;
	int level = -1;
	int error;

	if (!name || !*name || strchr(name, '=') || !value)
		FAIL_MINUS_ONE(verbs_exp_refuse(
			context, EINVAL, "a variable needs a value, and a name without '='"));
	if (setting_check(context, name, value) ||
	    (record->settings_watcher && record->settings_watcher(context, name, value, false)))
		return -1;
	if (!strcmp(name, library_settings[SETTING_LOG].name)) {
		level = log_level_parse(context, value);
		if (level < 0)
			return -1;
	} else if (!strcmp(name, library_settings[SETTING_FAULTS].name)) {
		plan = faults_parse(context, value);
		if (!plan)
			return -1;
	}
	error = environment_set(&record->environment, name, value, overwrite);
	if (error) {
		free(plan);
		FAIL_MINUS_ONE(verbs_exp_refuse(context, error, "cannot set %s: %s", name,
						error == EEXIST
							? "it has another value, and overwrite is 0"
							: strerror(error)));
	}
	if (level >= 0)
		record->log_level = level;
	if (plan)
		faults_arm(context, plan);
	if (record->settings_watcher)
		record->settings_watcher(context, name, value, true);
	return 0;
}

static void fill_block(struct exp_context *exp)
{
	struct verbs_context_exp *block = &exp->record.block;

	/* A missing op goes straight to its stub, so that ENOSYS wins over any check. */
#define FILL_SLOTS(verb, type, parameters, arguments, context, fails, missing, slot, drv_slot)     \
	block->drv_slot = exp->driver.drv_exp_##verb;                                              \
	block->slot = exp->resolved.drv_exp_##verb;                                                \
	if (exp_entries.drv_exp_##verb && block->slot != exp_stubs.drv_exp_##verb)                 \
		block->slot = exp_entries.drv_exp_##verb;
	VERBS_EXP_FOR_EACH_VERB(FILL_SLOTS)
	/* Except here, where a bad request has always been EINVAL. */
	block->drv_exp_set_context_attr = exp_entries.drv_exp_set_context_attr;
	block->lib_exp_use_priv_env = use_private_environment;
	block->lib_exp_setenv = set_variable;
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
	faults_destroy(exp_context_in(record));
	ec_regions_close(exp_context_in(record));
	pthread_mutex_destroy(&exp_context_in(record)->task_lock);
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
