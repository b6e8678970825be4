/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Queries from callers whose structs may be shorter or longer than ours. */
#ifndef CORE_QUERY_H
#define CORE_QUERY_H

#include "src/core/context.h"

/* The bytes of the structs that binaries built with old headers pass. */
#define OLD_QP_ATTR_SIZE offsetof(struct ibv_qp_attr, rate_limit)
#define OLD_PORT_ATTR_SIZE offsetof(struct ibv_port_attr, port_cap_flags2)

/* Queries of our providers that write at most @size bytes. */
int query_own_device(struct ibv_context *context, void *attr, size_t size);
int query_own_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		   size_t size);

#endif
