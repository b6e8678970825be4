/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Registers plug-ins, attaches them to contexts and keeps their state. */
#include "exp/plugins.h"
#include "src/core/loader.h"
#include "src/core/report.h"

struct registered_plugin {
	struct registered_plugin *next;
	const struct verbs_exp_plugin *key;
	struct verbs_exp_plugin whole; /* with zeros where the plug-in's struct is shorter */
};

struct attached_plugin {
	struct attached_plugin *earlier;
	const struct registered_plugin *plugin;
	void *state;
	struct verbs_exp_drv_ops next;
};

struct plugin_object {
	struct object_state state; /* its owner is the attached plug-in */
	void *data;
};

static struct registered_plugin *registered; /* only grows, under the library lock */

EXPORT void verbs_exp_register_plugin(const struct verbs_exp_plugin *plugin)
{
	struct registered_plugin **link = &registered;
	struct registered_plugin *added;

	providers_note_registration();
	if (!HAS_MEMBER(plugin, matches) || !plugin->name || !plugin->matches ||
	    (HAS_MEMBER(plugin, ops) && plugin->ops && !plugin->ops->sz)) {
		verbs_exp_refuse(
			NULL, EINVAL,
			"skipped a plug-in that leaves sz, name, matches or ops->sz unset");
		providers_note_problem();
		return;
	}
	added = allocate(sizeof(*added), "a plug-in");
	if (!added)
		return;
	added->key = plugin;
	memcpy(&added->whole, plugin, MIN(plugin->sz, sizeof(added->whole)));
	if (added->whole.settings)
		verbs_exp_declare_settings(added->whole.settings, added->whole.setting_count);
	library_lock();
	while (*link && (*link)->key != plugin)
		link = &(*link)->next;
	if (*link)
		free(added);
	else
		LINK_IN(link, added);
	library_unlock();
}

static void drop_newest(struct exp_context *exp, bool started)
{
	struct attached_plugin *attached = exp->plugins;
	struct ibv_context *context = exp->record.context;

	object_states_release_owner(context, attached);
	exp->resolved = attached->next;
	if (started && attached->plugin->whole.detach)
		attached->plugin->whole.detach(context, attached->state);
	exp->plugins = attached->earlier;
	free(attached);
}

static int attach(struct exp_context *exp, const struct registered_plugin *plugin)
{
	struct attached_plugin *attached = allocate(sizeof(*attached), "a plug-in's state");
	int error = 0;

	if (!attached)
		return ENOMEM;
	*attached = (struct attached_plugin){ .earlier = exp->plugins,
					      .plugin = plugin,
					      .next = exp->resolved };
	exp->plugins = attached;
	if (plugin->whole.attach)
		error = plugin->whole.attach(exp->record.context, &attached->state);
	if (error)
		drop_newest(exp, false);
	else if (plugin->whole.ops)
		overlay_table(&exp->resolved, plugin->whole.ops);
	return error;
}

void plugins_attach(struct exp_context *exp)
{
	struct ibv_context *context = exp->record.context;

	library_lock();
	for (const struct registered_plugin *plugin = registered; plugin; plugin = plugin->next) {
		int error;

		if (!device_matches(context, plugin->whole.matches))
			continue;
		last_error_clear();
		error = attach(exp, plugin);
		if (!error) {
			verbs_exp_log(context, VERBS_EXP_LOG_INFO, "attached plug-in %s",
				      plugin->whole.name);
			continue;
		}
		verbs_exp_refuse(context, error, "skipped plug-in %s on %s: %s", plugin->whole.name,
				 context->device->name,
				 *ibv_exp_last_error() ? ibv_exp_last_error() : strerror(error));
		providers_note_problem();
	}
	library_unlock();
}

void plugins_detach(struct exp_context *exp)
{
	while (exp->plugins)
		drop_newest(exp, true);
}

static struct attached_plugin *find_attached(struct ibv_context *context,
					     const struct verbs_exp_plugin *plugin)
{
	struct context_record *record = record_of(context);
	struct attached_plugin *attached = record ? exp_context_in(record)->plugins : NULL;

	while (attached && attached->plugin->key != plugin)
		attached = attached->earlier;
	return attached;
}

EXPORT const struct verbs_exp_drv_ops *verbs_exp_plugin_next(struct ibv_context *context,
							     const struct verbs_exp_plugin *plugin)
{
	struct attached_plugin *attached = find_attached(context, plugin);

	return attached ? &attached->next : NULL;
}

EXPORT void *verbs_exp_plugin_state(struct ibv_context *context,
				    const struct verbs_exp_plugin *plugin)
{
	struct attached_plugin *attached = find_attached(context, plugin);

	return attached ? attached->state : NULL;
}

static void release_object(struct object_state *state, bool closing)
{
	const struct attached_plugin *attached = state->owner;

	(void)closing;
	if (attached->plugin->whole.release_object)
		attached->plugin->whole.release_object(attached->state,
						       ((struct plugin_object *)state)->data);
}

EXPORT int verbs_exp_set_object_state(struct ibv_context *context,
				      const struct verbs_exp_plugin *plugin, const void *object,
				      void *object_state)
{
	struct attached_plugin *attached = find_attached(context, plugin);
	struct plugin_object *added;

	if (!attached || !object)
		return verbs_exp_refuse(context, EINVAL,
					"%s needs an object of a context that it is attached to",
					plugin->name);
	if (object_state_find(context, object, attached))
		return verbs_exp_refuse(context, EEXIST, "the object already has state from %s",
					plugin->name);
	added = object_state_create(sizeof(*added), attached, release_object);
	if (!added)
		return ENOMEM;
	added->data = object_state;
	object_state_attach(context, &added->state, object);
	return 0;
}

EXPORT void *verbs_exp_object_state(struct ibv_context *context,
				    const struct verbs_exp_plugin *plugin, const void *object)
{
	struct plugin_object *found =
		object_state_find(context, object, find_attached(context, plugin));

	return found ? found->data : NULL;
}

const char *plugin_overriding(const struct exp_context *exp, enum exp_verb verb)
{
	for (const struct attached_plugin *at = exp->plugins; at; at = at->earlier)
		if (at->plugin->whole.ops && exp_op_at(at->plugin->whole.ops, verb))
			return at->plugin->whole.name;
	return NULL;
}

#define FOR_EACH_INTF(exp, intf)                                                                   \
	for (const struct attached_plugin *at = (exp)->plugins; at; at = at->earlier)              \
		for ((intf) = at->plugin->whole.interfaces; (intf) && (intf)->table; (intf)++)

const void *plugins_find_intf(const struct exp_context *exp,
			      const struct ibv_exp_query_intf_params *params,
			      enum ibv_exp_query_intf_status *status)
{
	const struct verbs_exp_vendor_intf *intf;

	*status = IBV_EXP_INTF_STAT_VENDOR_NOT_SUPPORTED;
	FOR_EACH_INTF(exp, intf)
	{
		if (intf->vendor_guid != params->vendor_guid)
			continue;
		if (intf->intf == params->intf && intf->version >= params->intf_version) {
			*status = IBV_EXP_INTF_STAT_OK;
			return intf->table;
		}
		if (intf->intf == params->intf)
			*status = IBV_EXP_INTF_STAT_VERSION_NOT_SUPPORTED;
		else if (*status == IBV_EXP_INTF_STAT_VENDOR_NOT_SUPPORTED)
			*status = IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED;
	}
	return NULL;
}

bool plugins_own_intf(const struct exp_context *exp, const void *table)
{
	const struct verbs_exp_vendor_intf *intf;

	FOR_EACH_INTF(exp, intf)
	{
		if (intf->table == table)
			return true;
	}
	return false;
}
