/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Asks the registered drivers for their devices. */
#include <glob.h>

#include <infiniband/driver.h>

#include "src/core/devices.h"
#include "src/core/loader.h"

/* Exactly one of the three functions is set. */
struct driver {
	struct driver *next;
	verbs_driver_init_func init;
	legacy_driver_init_func legacy_init;
	verbs_exp_list_func list;
	bool asked;	      /* for a device with no kernel device behind it */
	bool is_all_software; /* it had one, so it is offered no kernel devices */
	char name[IBV_SYSFS_NAME_MAX / 2];
};

/* Both only grow, under the library lock. */
static struct driver *drivers;
static struct own_device *own_devices;

static void driver_register(const char *name, struct driver functions)
{
	struct driver *driver;

	providers_note_registration();
	if (!name || !(functions.init || functions.legacy_init || functions.list)) {
		verbs_exp_refuse(NULL, EINVAL,
				 "a driver was registered without a name or a function");
		providers_note_problem();
		return;
	}
	driver = allocate(sizeof(*driver), "a driver");
	if (!driver)
		return;
	*driver = functions;
	snprintf(driver->name, sizeof(driver->name), "%s", name);
	LINK_LAST(&drivers, driver);
}

EXPORT void verbs_register_driver(const char *name, verbs_driver_init_func init_func)
{
	driver_register(name, (struct driver){ .init = init_func });
}

EXPORT void verbs_exp_register_lister(const char *name, verbs_exp_list_func list)
{
	driver_register(name, (struct driver){ .list = list });
}

void driver_register_legacy(const char *name, legacy_driver_init_func init)
{
	driver_register(name, (struct driver){ .legacy_init = init });
}

const struct own_device *own_device_of(const struct ibv_device *device)
{
	const struct own_device *own;

	library_lock();
	for (own = own_devices; own && own->device != device;)
		own = own->next;
	library_unlock();
	return own;
}

static struct own_device *adopt(struct driver *driver, struct ibv_device *device)
{
	struct own_device *own = allocate(sizeof(*own), "a device");

	if (!own)
		return NULL;
	own->device = device;
	own->driver = driver;
	/* An old provider marks a plain device by filling in alloc_context. */
	own->legacy = device->ops.alloc_context != NULL;
	LINK_LAST(&own_devices, own);
	return own;
}

static struct ibv_device *ask(struct driver *driver, const char *sys_path, int abi_version)
{
	if (driver->legacy_init)
		return driver->legacy_init(sys_path, abi_version);
	return (struct ibv_device *)driver->init(sys_path, abi_version);
}

/* Old providers leave these members to the library, and need not have cleared them. */
static void name_software_device(struct ibv_device *device, const struct driver *driver)
{
	if (!device->name[0] || !memchr(device->name, '\0', sizeof(device->name)))
		snprintf(device->name, sizeof(device->name), "%s_0", driver->name);
	if (device->node_type < IBV_NODE_CA || device->node_type > IBV_NODE_UNSPECIFIED) {
		device->node_type = IBV_NODE_CA;
		device->transport_type = IBV_TRANSPORT_IB;
	}
}

static long read_sysfs_number(const char *directory, const char *file)
{
	char text[32];

	return ibv_read_sysfs_file(directory, file, text, sizeof(text)) > 0 ? strtol(text, NULL, 10)
									    : 0;
}

static void name_kernel_device(struct ibv_device *device, const char *sys_path, const char *name)
{
	snprintf(device->name, sizeof(device->name), "%s", name);
	snprintf(device->dev_name, sizeof(device->dev_name), "%s", strrchr(sys_path, '/') + 1);
	snprintf(device->dev_path, sizeof(device->dev_path), "%s", sys_path);
	snprintf(device->ibdev_path, sizeof(device->ibdev_path), "%s/class/infiniband/%s",
		 ibv_get_sysfs_path(), name);
	device->node_type = (enum ibv_node_type)read_sysfs_number(device->ibdev_path, "node_type");
	device->transport_type =
		device->node_type == IBV_NODE_RNIC ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
}

static bool is_driven(const char *name, struct ibv_device *const *stock)
{
	for (; stock && *stock; stock++)
		if (!strcmp((*stock)->name, name))
			return true;
	for (const struct own_device *own = own_devices; own; own = own->next)
		if (!strcmp(own->device->name, name))
			return true;
	return false;
}

static void offer_kernel_devices(struct driver *driver, struct ibv_device *const *stock)
{
	char pattern[IBV_SYSFS_PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/class/infiniband_verbs/uverbs*",
		 ibv_get_sysfs_path());
	if (glob(pattern, 0, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++) {
		char name[IBV_SYSFS_NAME_MAX];
		struct ibv_device *device;
		struct own_device *own;

		if (ibv_read_sysfs_file(*path, "ibdev", name, sizeof(name)) <= 0 ||
		    is_driven(name, stock))
			continue;
		device = ask(driver, *path, (int)read_sysfs_number(*path, "abi_version"));
		own = device ? adopt(driver, device) : NULL;
		if (own) {
			own->has_kernel = true;
			name_kernel_device(device, *path, name);
		}
	}
	globfree(&found);
}

static void probe(struct driver *driver, struct ibv_device *const *stock)
{
	if (!driver->asked) {
		struct ibv_device *device = ask(driver, "", 0);

		driver->asked = true;
		driver->is_all_software = device && adopt(driver, device);
		if (driver->is_all_software)
			name_software_device(device, driver);
	}
	if (!driver->is_all_software)
		offer_kernel_devices(driver, stock);
}

/* Appends to the @count devices so far, and returns the new count or a negated errno value. */
static int run_lister(struct driver *driver, struct ibv_device **devices, int count, int shown)
{
	struct verbs_device *listed[MAX_OWN_DEVICES];
	int room = MAX_OWN_DEVICES - count;
	int added = driver->list(listed, room, shown + count);

	if (added < 0)
		return added;
	for (int i = 0; i < MIN(added, room); i++) {
		if (!own_device_of(&listed[i]->device) && !adopt(driver, &listed[i]->device))
			return -ENOMEM;
		devices[count++] = &listed[i]->device;
	}
	return count;
}

int own_devices_list(struct ibv_device **devices, struct ibv_device *const *stock, int shown)
{
	int count = 0;

	library_lock();
	for (struct driver *driver = drivers; driver; driver = driver->next)
		if (!driver->list)
			probe(driver, stock);
	for (struct own_device *own = own_devices; own && count < MAX_OWN_DEVICES; own = own->next)
		if (!own->driver->list)
			devices[count++] = own->device;
	for (struct driver *driver = drivers; driver && count >= 0; driver = driver->next)
		if (driver->list)
			count = run_lister(driver, devices, count, shown);
	library_unlock();
	return count;
}
