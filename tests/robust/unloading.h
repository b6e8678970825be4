/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the module of the unloading test gives its host. */
#ifndef TESTS_ROBUST_UNLOADING_H
#define TESTS_ROBUST_UNLOADING_H

#include <stdbool.h>

#include <infiniband/verbs.h>

/* A request that copies *source to *target. */
struct connection {
	struct ibv_qp *qp;
	struct ibv_send_wr write;
	struct ibv_sge sge;
	uint64_t *source, *target;
};

void open_connection(struct connection *connection);

#endif
