/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Describes devices and settings as JSON. */
#include <endian.h>
#include <inttypes.h>
#include <unistd.h>
#include <infiniband/driver/introspect.h>

#include "info.h"

#define CAPABILITY(name)                                                                           \
	{                                                                                          \
		IBV_EXP_DEVICE_##name, #name                                                       \
	}

static const struct {
	uint64_t flag;
	const char *name;
} capabilities[] = {
	CAPABILITY(DC_TRANSPORT),
	CAPABILITY(DC_INFO),
	CAPABILITY(EXT_ATOMICS),
	CAPABILITY(EXT_MASKED_ATOMICS),
	CAPABILITY(NOP),
	CAPABILITY(CROSS_CHANNEL),
	CAPABILITY(UMR),
	CAPABILITY(UMR_FIXED_SIZE),
	CAPABILITY(ODP),
	CAPABILITY(MR_ALLOCATE),
	CAPABILITY(SHARED_MR),
	CAPABILITY(PHYSICAL_RANGE_MR),
	CAPABILITY(MEM_MGT_EXTENSIONS),
	CAPABILITY(MEM_WINDOW),
	CAPABILITY(MW_TYPE_2A),
	CAPABILITY(MW_TYPE_2B),
	CAPABILITY(EC_OFFLOAD),
	CAPABILITY(MANAGED_FLOW_STEERING),
	CAPABILITY(QPG),
	CAPABILITY(UD_RSS),
	CAPABILITY(UD_TSS),
	CAPABILITY(VXLAN_SUPPORT),
	CAPABILITY(RX_CSUM_IP_PKT),
	CAPABILITY(RX_CSUM_TCP_UDP_PKT),
	CAPABILITY(RX_TCP_UDP_PKT_TYPE),
	CAPABILITY(SCATTER_FCS),
	CAPABILITY(WQ_DELAY_DROP),
	CAPABILITY(PACKET_BASED_CREDIT_MODE),
	CAPABILITY(CAPI),
};

const char *failure_reason(void)
{
	const char *reason = ibv_exp_last_error();

	return reason && *reason ? reason : strerror(errno);
}

json_t *text(const char *bytes)
{
	json_t *string;
	char *escaped, *end;

	if (!bytes)
		return json_null();
	string = json_string(bytes);
	if (string)
		return string;

	end = escaped = calloc(strlen(bytes) + 1, sizeof("\\xff"));
	if (!escaped)
		return NULL;
	for (const unsigned char *byte = (const void *)bytes; *byte; byte++)
		end += sprintf(end, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
	string = json_string(escaped);
	free(escaped);
	return string;
}

static json_t *guid(uint64_t big_endian)
{
	uint64_t value = be64toh(big_endian);

	return json_sprintf("%04" PRIx64 ":%04" PRIx64 ":%04" PRIx64 ":%04" PRIx64, value >> 48,
			    value >> 32 & 0xffff, value >> 16 & 0xffff, value & 0xffff);
}

static json_t *describe_ports(struct ibv_context *context, int count)
{
	json_t *ports = json_array();

	for (int port = 1; port <= count; port++) {
		struct ibv_port_attr attr;

		if (ibv_query_port(context, port, &attr)) {
			json_decref(ports);
			return NULL;
		}
		json_array_append_new(
			ports, json_pack("{si ss ss si si}", "port", port, "state",
					 ibv_port_state_str(attr.state), "link_layer",
					 attr.link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet"
										    : "InfiniBand",
					 "lid", attr.lid, "mtu", 128 << attr.active_mtu));
	}
	return ports;
}

static json_t *describe_capabilities(const struct ibv_exp_device_attr *attr)
{
	json_t *names = json_array();

	for (size_t i = 0; i < sizeof(capabilities) / sizeof(*capabilities); i++)
		if (attr->exp_device_cap_flags & capabilities[i].flag)
			json_array_append_new(names, json_string(capabilities[i].name));
	return names;
}

/* Groups that the device lacks were left zero, and are left out. */
static json_t *describe_limits(const struct ibv_exp_device_attr *attr)
{
	const struct {
		const char *name;
		json_int_t value;
	} limits[] = {
		{ "inline_recv_sz", attr->inline_recv_sz },
		{ "max_dct", attr->max_dct },
		{ "max_dm_size", attr->max_dm_size },
		{ "log_max_atomic_inline", attr->ext_atom.log_max_atomic_inline },
		{ "max_klm_list_size", attr->umr_caps.max_klm_list_size },
		{ "max_ctx_res_domain", attr->max_ctx_res_domain },
		{ "max_wq_type_rq", attr->max_wq_type_rq },
		{ "max_tso", attr->tso_caps.max_tso },
		{ "max_num_tags", attr->tm_caps.max_num_tags },
		{ "max_ec_data_vector_count", attr->ec_caps.max_ec_data_vector_count },
		{ "hca_core_clock", attr->hca_core_clock },
	};
	json_t *found = json_object();

	for (size_t i = 0; i < sizeof(limits) / sizeof(*limits); i++)
		if (limits[i].value)
			json_object_set_new(found, limits[i].name, json_integer(limits[i].value));
	return found;
}

static json_t *by_verb(struct ibv_context *context,
		       const char *(*ask)(struct ibv_context *context, size_t index))
{
	json_t *answers = json_object();

	for (size_t i = 0; verbs_exp_verb_name(i); i++) {
		const char *answer = ask(context, i);

		if (answer)
			json_object_set_new(answers, verbs_exp_verb_name(i), text(answer));
	}
	return answers;
}

static json_t *describe_context(struct ibv_context *context)
{
	struct ibv_exp_device_attr attr = { .comp_mask = IBV_EXP_DEVICE_ATTR_RESERVED - 1 };

	if (ibv_exp_query_device(context, &attr))
		return NULL;
	return json_pack("{so so so sI sI so so so so so}", "name",
			 text(ibv_get_device_name(context->device)), "node_guid",
			 guid(attr.node_guid), "firmware", text(attr.fw_ver), "vendor_id",
			 (json_int_t)attr.vendor_id, "part_id", (json_int_t)attr.vendor_part_id,
			 "ports", describe_ports(context, attr.phys_port_cnt), "capabilities",
			 describe_capabilities(&attr), "limits", describe_limits(&attr), "verbs",
			 by_verb(context, verbs_exp_verb_source), "plugins",
			 by_verb(context, verbs_exp_verb_plugin));
}

json_t *describe_device(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	json_t *description = context ? describe_context(context) : NULL;

	if (!description)
		description = json_pack("{so so}", "name", text(ibv_get_device_name(device)),
					"error", text(failure_reason()));
	if (context)
		ibv_close_device(context);
	return description;
}

static json_t *describe_setting(const struct verbs_exp_setting *setting)
{
	static const char *const types[] = {
		[VERBS_EXP_SETTING_BOOL] = "bool",
		[VERBS_EXP_SETTING_NUMBER] = "number",
		[VERBS_EXP_SETTING_SIZE] = "size",
		[VERBS_EXP_SETTING_TEXT] = "text",
	};
	const char *typed = secure_getenv(setting->name);
	json_t *description;
	uint64_t number;

	description = json_pack("{so ss sb so so so so}", "name", text(setting->name), "type",
				types[setting->type], "set", typed != NULL, "value",
				text(typed ? typed : setting->default_value), "default",
				text(setting->default_value), "takes_effect",
				text(setting->takes_effect), "help", text(setting->help));
	if (setting->type != VERBS_EXP_SETTING_TEXT && typed &&
	    verbs_exp_read_number(NULL, setting, &number))
		json_object_set_new(description, "error", text(failure_reason()));
	return description;
}

json_t *describe_settings(void)
{
	json_t *settings = json_array();

	for (size_t i = 0; verbs_exp_setting_at(i); i++)
		json_array_append_new(settings, describe_setting(verbs_exp_setting_at(i)));
	return settings;
}

json_t *describe_problems(void)
{
	json_t *problems = json_array();

	for (size_t i = 0; verbs_exp_load_problem(i); i++)
		json_array_append_new(problems, text(verbs_exp_load_problem(i)));

	for (char **entry = environ; *entry; entry++) {
		char *name = strndup(*entry, strcspn(*entry, "="));
		const char *meant = name ? verbs_exp_suggest_setting(name) : NULL;

		if (meant)
			json_array_append_new(
				problems,
				json_sprintf("%s is not a setting; did you mean %s?", name, meant));
		free(name);
	}
	return problems;
}
