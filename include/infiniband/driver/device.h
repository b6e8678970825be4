/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Devices, and how a provider announces them. */
#ifndef INFINIBAND_DRIVER_DEVICE_H
#define INFINIBAND_DRIVER_DEVICE_H

#include <stdbool.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A provider's device. It lives as long as the process, and the struct grows at its end. */
struct verbs_device {
	struct ibv_device device;
	size_t sz;		/* sizeof(struct verbs_device) as the provider was built */
	size_t size_of_context; /* zeroed bytes wanted directly after struct ibv_context */
	/* Fills the ops, async_fd and num_comp_vectors. Returns 0 or an errno value. */
	int (*init_context)(struct verbs_device *device, struct ibv_context *context, int cmd_fd);
	/* Releases everything that the context still owns. */
	void (*uninit_context)(struct verbs_device *device, struct ibv_context *context);
	__be64 node_guid;
};

/* Returns the driver's device for @sys_path, which is empty if no kernel device is behind it. */
typedef struct verbs_device *(*verbs_driver_init_func)(const char *sys_path, int abi_version);

void verbs_register_driver(const char *name, verbs_driver_init_func init_func);

/*
 * Stores up to @capacity devices, and returns their number or a negated errno value. It is called
 * at each listing, never concurrently. @others counts the devices listed so far.
 */
typedef int (*verbs_exp_list_func)(struct verbs_device **devices, int capacity, int others);

/* Registers a driver that has any number of devices. They are listed after all others. */
void verbs_exp_register_lister(const char *name, verbs_exp_list_func list);

#ifdef __cplusplus
}
#endif

#endif
