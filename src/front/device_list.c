/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Lists stock's devices and ours together. */
#include <endian.h>

#include "compat/legacy.h"
#include "src/core/devices.h"
#include "src/core/loader.h"
#include "src/core/settings.h"
#include "src/core/shared_pages.h"
#include "src/front/front.h"

struct device_list {
	struct device_list *next;
	struct ibv_device **stock; /* holds stock's references to its devices */
	/* An allocation of its own, as stock's is: qperf releases it with free(). */
	struct ibv_device **devices;
};

__thread bool listing_stock_only;

/* Lists in use, under the library lock. ibv_free_device_list() also gets lists built by others. */
static struct device_list *lists;

static void free_stock_list(struct ibv_device **stock)
{
	int saved_errno = errno;

	if (stock)
		STOCK(ibv_free_device_list, "1.1")(stock);
	errno = saved_errno;
}

/* Returns the number of devices, or a negated errno value. */
static int join_lists(struct ibv_device **stock, int shown, struct ibv_device ***joined)
{
	struct ibv_device *own[MAX_OWN_DEVICES];
	struct device_list *list;
	int own_count;

	listing_stock_only = true; /* in case a driver lists devices itself */
	own_count = own_devices_list(own, stock, shown);
	listing_stock_only = false;
	if (own_count < 0)
		return own_count;
	if (own_count)
		shared_pages_remove_orphans();

	list = allocate(sizeof(*list), "a device list");
	if (!list)
		return -ENOMEM;
	list->devices =
		allocate((shown + own_count + 1) * sizeof(struct ibv_device *), "a device list");
	if (!list->devices) {
		free(list);
		return -ENOMEM;
	}
	list->stock = stock;
	for (int i = 0; i < shown + own_count; i++)
		list->devices[i] = i < shown ? stock[i] : own[i - shown];
	LINK_FIRST(&lists, list);
	*joined = list->devices;
	return shown + own_count;
}

static int list_devices(struct ibv_device ***devices)
{
	struct ibv_device **stock;
	uint64_t hide_stock;
	int count = 0;

	providers_load();
	if (verbs_exp_read_number(NULL, &library_settings[SETTING_HIDE_STOCK], &hide_stock))
		return -errno;
	/* ENOSYS only means that the kernel has no RDMA support. */
	stock = STOCK(ibv_get_device_list, "1.1")(&count);
	if (!stock && errno != ENOSYS && !hide_stock)
		return -verbs_exp_refuse(NULL, errno, "stock libibverbs cannot list devices: %m");
	count = join_lists(stock, stock && !hide_stock ? count : 0, devices);
	if (count < 0)
		free_stock_list(stock);
	return count;
}

EXPORT struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct ibv_device **devices = NULL;
	int saved_errno = errno;
	int count;

	if (listing_stock_only)
		return STOCK(ibv_get_device_list, "1.1")(num_devices);
	count = list_devices(&devices);
	if (num_devices)
		*num_devices = MAX(count, 0);
	errno = count < 0 ? -count : saved_errno;
	return devices;
}

EXPORT struct ibv_device **ibv_exp_get_device_list(int *num_devices)
{
	if (num_devices)
		*num_devices = 0;
	return stock_check_link_order() ? NULL : ibv_get_device_list(num_devices);
}

EXPORT void ibv_free_device_list(struct ibv_device **devices)
{
	struct device_list **link = &lists;
	struct device_list *list;

	library_lock();
	while (*link && (*link)->devices != devices)
		link = &(*link)->next;
	list = *link;
	if (list)
		*link = list->next;
	library_unlock();
	free_stock_list(list ? list->stock : devices);
	if (list)
		free(list->devices);
	free(list);
}

EXPORT const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

EXPORT __be64 ibv_get_device_guid(struct ibv_device *device)
{
	const struct own_device *own = own_device_of(device);
	const struct verbs_device *extended = (struct verbs_device *)device;

	if (!own)
		return STOCK(ibv_get_device_guid, "1.1")(device);
	if (!own->legacy && HAS_MEMBER(extended, node_guid))
		return extended->node_guid;
	return legacy_device_guid(device);
}

EXPORT int ibv_get_device_index(struct ibv_device *device)
{
	return own_device_of(device) ? -1 : STOCK(ibv_get_device_index, "1.9")(device);
}
