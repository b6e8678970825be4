/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What old programs and legacy providers take from <infiniband/driver.h>. */
#ifndef INFINIBAND_DRIVER_H
#define INFINIBAND_DRIVER_H

#include <infiniband/verbs.h>
#include <infiniband/driver/device.h>

BEGIN_C_DECLS

/* Returns the driver's device for @uverbs_sys_path, with its ops filled, or NULL. */
typedef struct ibv_device *(*ibv_driver_init_func)(const char *uverbs_sys_path, int abi_version);

/* Registers a provider that allocates plain contexts. New ones use verbs_register_driver(). */
void ibv_register_driver(const char *name, ibv_driver_init_func init_func);

/* Returns where sysfs is mounted. */
const char *ibv_get_sysfs_path(void);

/* Reads @dir/@file into @buf as a string without its newline. Returns the length, or -1. */
int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size);

/* After ibv_fork_init(), these keep a range out of child processes, and let it in again. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

END_C_DECLS

#endif
