/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The experimental verbs, with one header for each family. */
#ifndef INFINIBAND_VERBS_EXP_H
#define INFINIBAND_VERBS_EXP_H

/*
 * Unless its comment says otherwise, a verb returns 0 or a positive errno value, or an object or
 * NULL. Every failure sets errno, and ibv_exp_last_error() says why the library refused a call.
 * ENOSYS means that neither the device nor an exact fallback can do what was asked.
 *
 * A comp_mask says which optional members of a struct are valid. An unknown bit gives EINVAL.
 */

#include <infiniband/exp/ah.h>
#include <infiniband/exp/caps.h>
#include <infiniband/exp/clock.h>
#include <infiniband/exp/context.h>
#include <infiniband/exp/cq.h>
#include <infiniband/exp/dc.h>
#include <infiniband/exp/device.h>
#include <infiniband/exp/dm.h>
#include <infiniband/exp/ec.h>
#include <infiniband/exp/flow.h>
#include <infiniband/exp/intf.h>
#include <infiniband/exp/mr.h>
#include <infiniband/exp/mw.h>
#include <infiniband/exp/qp.h>
#include <infiniband/exp/query.h>
#include <infiniband/exp/res_domain.h>
#include <infiniband/exp/send.h>
#include <infiniband/exp/srq.h>
#include <infiniband/exp/task.h>
#include <infiniband/exp/umr.h>
#include <infiniband/exp/wc.h>
#include <infiniband/exp/wq.h>

#endif
