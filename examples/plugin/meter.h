/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The verbs that the meter plug-in adds, for applications to include. */
#ifndef EXAMPLES_PLUGIN_METER_H
#define EXAMPLES_PLUGIN_METER_H

#include <infiniband/verbs.h>

#define METER_VENDOR_GUID UINT64_C(0x6d65746572) /* a vendor would use its own OUI */
#define METER_INTF 1

struct meter_reading {
	uint64_t requests;
	uint64_t bytes;
};

/* Both return 0 or an errno value. */
struct meter_verbs {
	/* Starts to count what ibv_exp_post_send() posts to @qp. */
	int (*watch)(struct ibv_qp *qp);
	int (*read)(struct ibv_qp *qp, struct meter_reading *reading);
};

#endif
