/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the manual's snippets take to be declared elsewhere in the reader's program. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <infiniband/driver_exp.h>

#include "examples/plugin/meter.h"

extern struct ibv_context *context;
void check_that_the_client_fails_over(void);

/* A plug-in's. */
extern const struct verbs_exp_plugin meter;
int watch(struct ibv_qp *qp);
int read_counters(struct ibv_qp *qp, struct meter_reading *reading);

/* A provider's. */
struct my_context {
	struct ibv_context context;
	int state;
};

extern const struct verbs_stable_ops stable_ops;
extern const struct verbs_exp_drv_ops exp_ops;
void uninit_context(struct verbs_device *device, struct ibv_context *context);
