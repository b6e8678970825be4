/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fails one allocation or one system call of this process, and counts what the process holds. */
#ifndef TESTS_ROBUST_SABOTEUR_H
#define TESTS_ROBUST_SABOTEUR_H

#include "rig.h"

enum sabotage {
	ALLOCATIONS,
	SYSTEM_CALLS,
	SABOTAGES
};

/* Call once, before the device starts any thread. */
void sabotage_prepare(enum sabotage kind);
/* The @nth from now fails. 0 disarms. */
void sabotage_arm(int nth);
/* What has failed since it was armed, or NULL. */
const char *sabotage_victim(void);

struct holdings {
	long allocations, descriptors, threads, mapped_bytes;
};

struct holdings count_holdings(void);

#endif
