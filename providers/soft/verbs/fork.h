/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What fork does to open contexts. The child can destroy and close what it inherits, but it is cut
 * off from the fabric, so it neither disturbs its parent nor keeps it looking alive. A context that
 * had yet to join the fabric is whole in both, and each joins as a node of its own.
 */
#ifndef SOFT_VERBS_FORK_H
#define SOFT_VERBS_FORK_H

#include "verbs/context.h"

void soft_fork_register(void);

/* Between these no thread forks, so no child inherits half a context. */
void soft_fork_block(void);
void soft_fork_unblock(void);

void soft_fork_track(struct soft_verbs_context *context);

#endif
