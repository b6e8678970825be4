/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A fabric's place in /dev/shm: ibv-soft-UID.XXXXXX/FABRIC/ holds the registry and a socket for
 * each node. Every member holds a shared lock on the registry file, so whoever gets the exclusive
 * lock is alone, and may set the fabric up afresh or remove it.
 */
#ifndef SOFT_FABRIC_DIRECTORY_H
#define SOFT_FABRIC_DIRECTORY_H

#include "base/util.h"

#define SOFT_SHM_ROOT "/dev/shm"

struct soft_directory {
	char path[80];
	int registry_fd;
};

/* Fills an empty registry file, and returns 0 or an errno value. */
typedef int (*soft_registry_builder)(int fd);

/* Returns 0 or an errno value. A fabric's first member calls @build. */
int soft_directory_enter(struct soft_directory *directory, uint64_t fabric_id,
			 soft_registry_builder build);

/* The last member to leave removes every file. */
void soft_directory_leave(struct soft_directory *directory);

#endif
