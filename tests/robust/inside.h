/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The device's own structures, for the few tests that must reach its shared memory. */
#ifndef TESTS_ROBUST_INSIDE_H
#define TESTS_ROBUST_INSIDE_H

#include "transport/peer.h"
#include "verbs/context.h"

/* The tests have one of their own. */
#undef ARRAY_SIZE

#include "rig.h"

#endif
