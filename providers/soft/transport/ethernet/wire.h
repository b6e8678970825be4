/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Raw Ethernet. The fabric is a switch, and each context is a station on it with flow rules of its
 * own. A frame travels as a datagram to every station that has a rule which could match its
 * destination address, and goes nowhere else: there is no way from here to a real interface.
 */
#ifndef SOFT_TRANSPORT_ETHERNET_WIRE_H
#define SOFT_TRANSPORT_ETHERNET_WIRE_H

#include "transport/ethernet/rss.h"
#include "transport/ethernet/rules.h"
#include "transport/request.h"
#include "transport/requester.h"

/* The bucket of listeners for rules that do not name one destination address. */
#define SOFT_ANY_MAC SOFT_MAC_BUCKETS

/* In kbit/s. */
#define SOFT_MIN_RATE 1
#define SOFT_MAX_RATE 100000000

#define SOFT_MIN_LOG_STRIDES 3
#define SOFT_MAX_LOG_STRIDES 16
#define SOFT_MIN_LOG_STRIDE_SIZE 6
#define SOFT_MAX_LOG_STRIDE_SIZE 13

/* Where frames end up: the receive side of a raw packet QP, or a work queue. */
struct soft_sink {
	struct soft_endpoint *endpoint;
	uint32_t flags; /* enum ibv_wq_flags */
	bool failed;	/* a work queue in ERR */
	/* Of multi-packet buffers, unless there are no strides. */
	uint32_t strides, next_stride;
	uint8_t log_stride_size, shift;
	/* While a frame is being steered. */
	const struct soft_rule *rule;
	struct soft_sink *next;
};

struct soft_pace {
	uint32_t burst;	    /* bytes, or 0 for the default */
	uint32_t remainder; /* of the last division by the rate */
	uint64_t due;	    /* when the next frame may go */
};

/* What a raw packet QP has beyond other QPs. */
struct soft_wire {
	struct soft_sink own;
	struct soft_pace pace;
	uint32_t max_tso_header;
	struct soft_list groups; /* the flows that stand for its multicast attachments */
	/* Of a QP that hashes, and has no queues. */
	struct soft_rss *rss;
	struct soft_sink **table;
	uint32_t table_mask;
};

struct soft_station {
	struct soft_rules rules;
	uint32_t listening[SOFT_MAC_BUCKETS + 1];   /* its rules in each bucket */
	struct soft_sink *work_queues[SOFT_MAX_WQ]; /* by number, less one */
	uint32_t next_work_queue;
};

static inline uint32_t soft_mac_bucket(const uint8_t *mac)
{
	return soft_hash(SOFT_HASH_SEED, mac, ETH_ALEN) % SOFT_MAC_BUCKETS;
}

static inline uint8_t *soft_wqe_tso_header(const struct soft_sq *sq, const struct soft_wqe *wqe)
{
	return (uint8_t *)wqe + sq->stride - wqe->frame.header;
}

/* Sends a request's next frame. */
enum soft_step soft_frame_transmit(struct soft_qp *qp, struct soft_wqe *wqe);
/* Call when the QP's rate limit has changed. */
void soft_pace_restart(struct soft_qp *qp, uint32_t burst);

enum soft_verdict soft_frame_receive(struct soft_request *request);
/* Flushes the receives of a work queue that has failed. */
void soft_sink_flush(struct soft_sink *sink);

uint64_t soft_frame_detail_exp(const struct soft_cqe *cqe, struct ibv_exp_wc *wc, uint32_t size);

static inline bool soft_cqe_is_frame(const struct soft_cqe *cqe)
{
	return cqe->endpoint->view.transport == SOFT_RAW && cqe->wc.opcode == IBV_WC_RECV;
}

#endif
