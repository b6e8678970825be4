/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The provider SDK: all that a device or a preview plug-in needs from the library. */
#ifndef INFINIBAND_DRIVER_EXP_H
#define INFINIBAND_DRIVER_EXP_H

#include <infiniband/verbs.h>
#include <infiniband/peer_ops.h>

#include <infiniband/driver/device.h>
#include <infiniband/driver/exp_ops.h>
#include <infiniband/driver/introspect.h>
#include <infiniband/driver/plugin.h>
#include <infiniband/driver/report.h>
#include <infiniband/driver/settings.h>
#include <infiniband/driver/shared_pages.h>
#include <infiniband/driver/stable_ops.h>

#endif
