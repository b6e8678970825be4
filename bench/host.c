/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Opens the device, connects QPs, and makes and verifies payloads. */
#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

static struct ibv_context *open_by_name(const char *name)
{
	struct ibv_device **list = CREATE(ibv_get_device_list(NULL));

	for (struct ibv_device **device = list; *device; device++) {
		if (!strcmp(ibv_get_device_name(*device), name)) {
			struct ibv_context *context = CREATE(ibv_open_device(*device));

			ibv_free_device_list(list);
			return context;
		}
	}
	team_fail("there is no device %s", name);
}

struct host host_open(const struct workload *work, unsigned rank)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	struct host host = { 0 };

	if (work->engine_pinned)
		team_pin(rank);
	host.context = open_by_name(work->device);
	team_pin(rank);
	host.pd = CREATE(ibv_alloc_pd(host.context));
	TRY(ibv_query_device(host.context, &device));
	TRY(ibv_query_port(host.context, PORT, &port));
	host.mtu = port.active_mtu;
	host.read_depth = MIN(device.max_qp_rd_atom, UINT8_MAX);
	host.address.port_num = PORT;
	host.address.dlid = port.lid;
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
		host.address.is_global = 1;
		host.address.grh.hop_limit = 1;
		host.address.grh.sgid_index = work->gid;
		TRY(ibv_query_gid(host.context, PORT, (int)work->gid, &host.address.grh.dgid));
	}
	return host;
}

void host_close(struct host *host)
{
	team_barrier();
	TRY(ibv_close_device(host->context));
}

struct ibv_qp *host_create_rc(const struct host *host, struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { depth, depth, 1, 1, 64 },
	};

	return CREATE(ibv_create_qp(host->pd, &attr));
}

enum {
	TO_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	PATH = IBV_QP_AV | IBV_QP_PATH_MTU,
	PEER = PATH | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	REQUESTER = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		    IBV_QP_MAX_QP_RD_ATOMIC,
};

/* The attributes that each QP type needs on its way to INIT, RTR and RTS; -1 where it stops. */
static const struct transitions {
	enum ibv_qp_type type;
	int masks[3];
} transitions[] = {
	{ IBV_QPT_RC, { TO_INIT | IBV_QP_ACCESS_FLAGS, PEER | RESPONDER, REQUESTER } },
	{ IBV_QPT_UC, { TO_INIT | IBV_QP_ACCESS_FLAGS, PEER, IBV_QP_SQ_PSN } },
	{ IBV_QPT_UD, { TO_INIT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN } },
	{ IBV_QPT_XRC_SEND, { TO_INIT | IBV_QP_ACCESS_FLAGS, PEER, REQUESTER } },
	{ IBV_QPT_XRC_RECV, { TO_INIT | IBV_QP_ACCESS_FLAGS, PEER | RESPONDER, -1 } },
	{ IBV_EXP_QPT_DC_INI, { TO_INIT, PATH, REQUESTER } },
};

void host_connect(const struct host *host, struct ibv_qp *qp, const struct ibv_ah_attr *address,
		  uint32_t remote_qpn)
{
	static const enum ibv_qp_state states[] = { IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS };
	const struct transitions *way = transitions;
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags =
			qp->qp_type == IBV_QPT_UC ? IBV_ACCESS_REMOTE_WRITE : REMOTE_ACCESS,
		.ah_attr = *address,
		.path_mtu = host->mtu,
		.dest_qp_num = remote_qpn,
		.max_dest_rd_atomic = host->read_depth,
		.max_rd_atomic = host->read_depth,
		.min_rnr_timer = 1,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	while (way->type != qp->qp_type)
		way++;
	for (size_t i = 0; i < COUNT_OF(states) && way->masks[i] >= 0; i++) {
		attr.qp_state = states[i];
		TRY(ibv_modify_qp(qp, &attr, IBV_QP_STATE | way->masks[i]));
	}
}

void *map_buffer(size_t length)
{
	void *buffer = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (buffer == MAP_FAILED)
		team_call_failed("mmap");
	return buffer;
}

/* No byte is zero, and each differs between any two numbers less than 127 apart. */
static uint64_t payload_word(size_t position, uint64_t number)
{
	uint64_t noise = (position / 8 + 1) * 0x9e3779b97f4a7c15;

	return ((noise ^ noise >> 32) & 0x7f7f7f7f7f7f7f7f) +
	       (1 + number % 127) * 0x0101010101010101;
}

uint8_t payload_byte(size_t position, uint64_t number)
{
	uint64_t word = payload_word(position, number);

	return ((const uint8_t *)&word)[position % 8];
}

void payload_fill(void *payload, size_t length, uint64_t number)
{
	size_t at = 0;

	for (; at + 8 <= length; at += 8) {
		uint64_t word = payload_word(at, number);

		memcpy((uint8_t *)payload + at, &word, 8);
	}
	for (; at < length; at++)
		((uint8_t *)payload)[at] = payload_byte(at, number);
}

void payload_verify(const void *payload, size_t length, uint64_t number)
{
	size_t at = 0;

	for (; at + 8 <= length; at += 8) {
		uint64_t word = payload_word(at, number);

		if (memcmp((const uint8_t *)payload + at, &word, 8) != 0)
			break;
	}
	for (; at < length; at++)
		if (((const uint8_t *)payload)[at] != payload_byte(at, number))
			team_fail("byte %zu of message %ju is wrong", at, (uintmax_t)number);
}
