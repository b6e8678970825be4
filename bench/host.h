/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* An open device, and the set-up steps that every verbs workload shares. */
#ifndef BENCH_HOST_H
#define BENCH_HOST_H

#include <infiniband/verbs_exp.h>

#include "team.h"

#define PORT 1
#define QKEY 0x11111111
#define DC_KEY 0x1234
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

enum {
	INLINE_LIMIT = 128,
	SMALL_QP_DEPTH = 16
};

struct host {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_ah_attr address; /* by which others reach this port */
	enum ibv_mtu mtu;
	uint8_t read_depth;
};

/* Applies the workload's settings, opens its device and pins the caller. */
struct host host_open(const struct workload *work, unsigned rank);

/* Waits for the other members, then closes the device with all that is left on it. */
void host_close(struct host *host);

struct ibv_qp *host_create_rc(const struct host *host, struct ibv_cq *cq, uint32_t depth);
void host_connect(const struct host *host, struct ibv_qp *qp, const struct ibv_ah_attr *address,
		  uint32_t remote_qpn);

/* Page-aligned, zeroed and resident. */
void *map_buffer(size_t length);

/* Every byte of a payload depends on its position and on @number. */
void payload_fill(void *payload, size_t length, uint64_t number);
void payload_verify(const void *payload, size_t length, uint64_t number);
uint8_t payload_byte(size_t position, uint64_t number);

static inline void require_success(enum ibv_wc_status status)
{
	if (status != IBV_WC_SUCCESS)
		team_fail("a request completed with \"%s\"", ibv_wc_status_str(status));
}

#endif
