/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Registered drivers, and the devices that they have announced. */
#ifndef CORE_DEVICES_H
#define CORE_DEVICES_H

#include <infiniband/driver_exp.h>

#include "src/core/util.h"

#define MAX_OWN_DEVICES 64

typedef struct ibv_device *(*legacy_driver_init_func)(const char *sys_path, int abi_version);

/* A device that we serve. It lives as long as the process. */
struct own_device {
	struct own_device *next;
	struct ibv_device *device;
	struct driver *driver;
	bool legacy;	 /* registered as a plain ibv_device */
	bool has_kernel; /* found through a uverbs device that stock does not drive */
};

void driver_register_legacy(const char *name, legacy_driver_init_func init);

/* NULL if the device is stock's. */
const struct own_device *own_device_of(const struct ibv_device *device);

/*
 * Stores up to MAX_OWN_DEVICES devices and returns their number, or a negated errno value. @stock
 * is stock's list, of which @shown are being listed.
 */
int own_devices_list(struct ibv_device **devices, struct ibv_device *const *stock, int shown);

#endif
