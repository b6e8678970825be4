/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The provider's entry point: which software devices there are. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "inspect/report.h"
#include "verbs/context.h"
#include "verbs/fork.h"
#include "verbs/settings.h"

#define DEFAULT_DEVICE "soft_0"

/* Programs compare devices by address, so each is made once and kept. */
static struct soft_device *known_devices;

static int init_context(struct verbs_device *device, struct ibv_context *ibv, int cmd_fd)
{
	(void)cmd_fd;
	to_transport(ibv)->answer_inquiry = soft_inspect_answer;
	return soft_init_context(container_of(device, struct soft_device, verbs), ibv);
}

static struct soft_device *get_device(const char *name, uint64_t fabric_id, bool ethernet)
{
	struct soft_identity identity = soft_identity_of(fabric_id, name, ethernet);
	struct soft_device *device;

	for (device = known_devices; device; device = device->next)
		if (device->verbs.node_guid == soft_node_guid(&identity) &&
		    !strcmp(device->verbs.device.name, name))
			return device;
	device = malloc(sizeof(*device));
	if (!device)
		return NULL;
	*device = (struct soft_device){
		.verbs = { .device = { .node_type = IBV_NODE_CA,
				       .transport_type = IBV_TRANSPORT_IB },
			   .sz = sizeof(device->verbs),
			   .size_of_context = sizeof(struct soft_verbs_context),
			   .init_context = init_context,
			   .uninit_context = soft_uninit_context,
			   .node_guid = soft_node_guid(&identity) },
		.ethernet = ethernet,
		.next = known_devices,
	};
	snprintf(device->verbs.device.name, IBV_SYSFS_NAME_MAX, "%s", name);
	snprintf(device->verbs.device.dev_name, IBV_SYSFS_NAME_MAX, "%s", name);
	/* Nothing is there, but programs append to these paths and must not reach other files. */
	snprintf(device->verbs.device.dev_path, IBV_SYSFS_PATH_MAX, "/sys/class/infiniband_soft/%s",
		 name);
	memcpy(device->verbs.device.ibdev_path, device->verbs.device.dev_path, IBV_SYSFS_PATH_MAX);
	known_devices = device;
	return device;
}

static bool is_valid_name(const char *name)
{
	for (const char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("_-.", *letter))
			return false;
	return name[0] && name[0] != '.' && strlen(name) < IBV_SYSFS_NAME_MAX;
}

static int refuse_item(const char *item, const char *rule)
{
	return verbs_exp_refuse(NULL, EINVAL, "%s: \"%s\" %s",
				soft_settings[SOFT_SETTING_DEVICES].name, item, rule);
}

/* Adds NAME[:ib|:eth] as devices[count]. */
static int add_device(struct verbs_device **devices, int count, char *item, uint64_t fabric_id)
{
	char *name = soft_trim(strsep(&item, ":"));
	const char *layer = item ? soft_trim(item) : "ib";
	bool ethernet = !strcasecmp(layer, "eth") || !strcasecmp(layer, "ethernet");
	struct soft_device *device;

	if (!is_valid_name(name))
		return refuse_item(name,
				   "is no device name: use up to 63 letters, digits, _ - and .");
	if (!ethernet && strcasecmp(layer, "ib") != 0 && strcasecmp(layer, "infiniband") != 0)
		return refuse_item(layer, "is no link layer: use ib or eth");
	for (int i = 0; i < count; i++)
		if (!strcmp(devices[i]->device.name, name))
			return refuse_item(name, "is listed twice");
	device = get_device(name, fabric_id, ethernet);
	if (!device)
		return verbs_exp_refuse(NULL, ENOMEM, "no memory for a software device");
	devices[count] = &device->verbs;
	return 0;
}

static int list_devices(struct verbs_device **devices, int capacity, int others)
{
	char text[VERBS_MAX_ENV_VAL], *rest;
	int error =
		verbs_exp_read_text(NULL, &soft_settings[SOFT_SETTING_DEVICES], text, sizeof(text));
	uint64_t fabric_id;
	int count = 0;

	if (error)
		return -error;
	rest = soft_trim(text);
	if (!strcasecmp(rest, "none") || (!strcasecmp(rest, "auto") && others))
		return 0;
	if (!strcasecmp(rest, "auto"))
		rest = memcpy(text, DEFAULT_DEVICE, sizeof(DEFAULT_DEVICE));
	error = soft_read_fabric(NULL, &fabric_id);
	while (!error && rest) {
		char *item = soft_trim(strsep(&rest, ","));

		if (*item && count == capacity)
			error = refuse_item(item, "is one device too many");
		else if (*item)
			error = add_device(devices, count++, item, fabric_id);
	}
	return error ? -error : count;
}

static __attribute__((constructor)) void soft_register(void)
{
	verbs_exp_declare_settings(soft_settings, SOFT_SETTINGS);
	verbs_exp_register_lister("soft", list_devices);
	soft_fork_register();
}
