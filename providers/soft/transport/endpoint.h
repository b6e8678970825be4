/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * An endpoint is what a queue number names: the responder's side of a QP, a DC target, or an XRC
 * shared queue.
 */
#ifndef SOFT_TRANSPORT_ENDPOINT_H
#define SOFT_TRANSPORT_ENDPOINT_H

#include "transport/rq.h"

enum soft_transport {
	SOFT_RC,
	SOFT_UC,
	SOFT_UD,
	SOFT_XRC,
	SOFT_DC,
	SOFT_RAW,
};

static inline bool soft_is_reliable(enum soft_transport transport)
{
	return transport != SOFT_UC && transport != SOFT_UD && transport != SOFT_RAW;
}

#define SOFT_PSN_MASK 0xffffff

/* How many packets hardware would have cut @length bytes into. @mtu is an enum ibv_mtu. */
SOFT_INLINE uint32_t soft_packets(uint32_t length, uint8_t mtu)
{
	return length ? ((length - 1) >> (7 + (mtu & 7))) + 1 : 1;
}

static inline uint32_t soft_mtu_bytes(uint8_t mtu)
{
	return 128U << (mtu & 7);
}

struct soft_endpoint {
	struct soft_context *context;
	struct soft_rq *rq;
	struct soft_cq *cq;
	_Atomic uint32_t *psn;
	struct soft_endpoint_view view;
	uint32_t number;
	uint32_t access;
	uint8_t min_rnr_timer, port;
	bool accepting;
	bool established; /* no request will raise IBV_EVENT_COMM_EST */
	bool published;
	bool doomed, removed;
	bool blocks_own_multicast;

	/* Whichever of these it has. */
	struct ibv_qp *qp;
	struct ibv_srq *srq;
	struct ibv_exp_dct *dct;
	struct soft_event_source source;

	struct soft_tag_receiver *tags; /* of a QP on a tag-matching SRQ */
	/* Set if its completions have details. Adds them to @wc, and returns its exp_wc_flags. */
	uint64_t (*detail_exp)(const struct soft_cqe *cqe, struct ibv_exp_wc *wc, uint32_t size);

	uint32_t xrc_domain;
	uint32_t key_violations;
	bool reports_key_violation;

	struct soft_list deliveries;
	char *reason; /* for its error completions */
};

/* A receive buffer that a message of several fragments is filling. */
struct soft_delivery {
	struct soft_list member;
	struct soft_delivery **owner; /* where the sender's next fragment will look */
	struct soft_endpoint *endpoint;
	uint32_t filled;
	alignas(struct soft_rwqe)
		uint8_t rwqe[sizeof(struct soft_rwqe) + SOFT_MAX_SGE * sizeof(struct ibv_sge)];
};

/* A QP in a multicast group. */
struct soft_attachment {
	struct soft_list member;
	struct soft_endpoint *endpoint;
};

void soft_endpoint_init(struct soft_context *context, struct soft_endpoint *endpoint,
			enum soft_transport transport);
/* Gives it a number. The limits on objects ensure that there is one. */
void soft_endpoint_insert(struct soft_endpoint *endpoint);
/* Ends its traffic, and withdraws its completions and undelivered events. Can be repeated. */
void soft_endpoint_remove(struct soft_endpoint *endpoint);

/* Lets peers bypass the ring, as far as the endpoint's present state and rights allow. */
void soft_endpoint_publish(struct soft_endpoint *endpoint);
void soft_endpoint_withdraw(struct soft_endpoint *endpoint);

/* Keeps context->reason for the endpoint's error completions, and logs it. */
void soft_endpoint_keep_reason(struct soft_endpoint *endpoint);

/* Has its QP fail in a moment, with IBV_EVENT_QP_FATAL, when the caller is done with it. */
void soft_endpoint_doom(struct soft_endpoint *endpoint);

/* Completes a receive with an error. */
void soft_endpoint_fail_receive(struct soft_endpoint *endpoint, uint64_t wr_id,
				enum ibv_wc_status status);
/* Completes as flushed all that @rq, a queue of its own, still holds. */
void soft_endpoint_flush_receives(struct soft_endpoint *endpoint, struct soft_rq *rq);

/* Takes the next buffer of the endpoint's queue. Returns NULL if memory is short. */
struct soft_delivery *soft_delivery_open(struct soft_endpoint *endpoint,
					 struct soft_delivery **owner);
void soft_delivery_close(struct soft_delivery *delivery);
/* For a message that will never be finished: its buffer becomes the next to be used. */
void soft_delivery_abandon(struct soft_delivery *delivery);
void soft_deliveries_abandon(struct soft_endpoint *endpoint);
void soft_deliveries_free(struct soft_context *context);

static inline struct soft_rwqe *soft_delivery_rwqe(struct soft_delivery *delivery)
{
	return (struct soft_rwqe *)delivery->rwqe;
}

#endif
