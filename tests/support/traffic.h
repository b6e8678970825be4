/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Posting work on an end, and waiting for its completions and events. Tests include this alone. */
#ifndef TESTS_SUPPORT_TRAFFIC_H
#define TESTS_SUPPORT_TRAFFIC_H

#include "connection.h"

/* A send or receive request. Offsets are into the buffers, whose keys apply unless overridden. */
struct request {
	enum ibv_wr_opcode opcode;
	uint64_t id;
	size_t local, remote;
	uint32_t length;
	uint32_t lkey, rkey;
	/* When not zero, the list replaces local, length and lkey. */
	int num_sge;
	struct ibv_sge sges[MAX_SGES + 1];
	unsigned int flags;
	bool unsignalled;
	/* The immediate data, or the key to invalidate or to bind. */
	uint32_t word;
	uint64_t compare_add, swap;
	/* UD and DC. */
	uint32_t qkey;
	uint64_t dc_key;
	struct ibv_mw *mw;
	struct ibv_mw_bind_info bind;
};
#define REQUEST(...) (&(struct request){ __VA_ARGS__ })

struct ibv_sge buffer_sge(const struct end *end, size_t offset, size_t length);
/* The two forms of @request, which point into it. For a local end. */
struct ibv_send_wr stable_request(const struct end *end, struct request *request);
struct ibv_exp_send_wr exp_request(const struct end *end, struct request *request);

/* Each returns the verb's result. */
int try_send(struct end *end, const struct request *request);
int try_receive(struct end *end, const struct request *request);
int try_exp_send(struct end *end, struct ibv_exp_send_wr *wr);

/* These take designated initialisers of a struct request, after the opcode if there is one. */
#define post_send(end, ...) (HERE, expect_ok(try_send(end, REQUEST(.opcode = __VA_ARGS__))))
#define post_receive(end, ...) (HERE, expect_ok(try_receive(end, REQUEST(__VA_ARGS__))))
/* Posts a send request and waits until it completes with @status. */
#define perform(end, status, ...)                                                                  \
	(HERE, complete_request(end, status, REQUEST(.opcode = __VA_ARGS__)))
struct ibv_wc complete_request(struct end *end, enum ibv_wc_status status,
			       const struct request *request);

enum queue {
	SEND_QUEUE,
	RECEIVE_QUEUE
};
#define OK IBV_WC_SUCCESS

/* The next completion of the queue, which must have this id and status. */
#define expect_sent(end, id, status) (HERE, await_completion(end, SEND_QUEUE, id, status))
#define expect_received(end, id, status) (HERE, await_completion(end, RECEIVE_QUEUE, id, status))
struct ibv_wc await_completion(struct end *end, enum queue queue, uint64_t id,
			       enum ibv_wc_status status);
bool poll_within(struct end *end, enum queue queue, int milliseconds, struct ibv_wc *wc);
/* The same through ibv_exp_poll_cq(), for a local CQ. */
#define expect_exp_completion(cq, id, status) (HERE, await_exp_completion(cq, id, status))
struct ibv_exp_wc await_exp_completion(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status);

/* Neither CQ yields anything for a while. */
#define expect_quiet(end) (HERE, check_quiet(end))
void check_quiet(struct end *end);

/* The next async event, which must have this type and object. It is acknowledged. */
#define expect_event(end, type, object) (HERE, await_event(end, type, object))
void await_event(struct end *end, enum ibv_event_type type, const void *object);
#define expect_no_event(end) (HERE, check_no_event(end))
void check_no_event(struct end *end);
/* The next event on a local end's completion channel, which must be for @cq. */
#define expect_cq_event(end, cq) (HERE, await_cq_event(end, cq))
void await_cq_event(struct end *end, struct ibv_cq *cq);

/* Where the payload starts in a receive buffer. */
size_t payload_offset(const struct end *end);
/* Sends @length bytes, and checks both completions and all of the receiver's memory. */
#define expect_delivery(from, to, length) (HERE, check_delivery(from, to, length))
void check_delivery(struct end *from, struct end *to, uint32_t length);
/* Sends @count empty messages from the client, and leaves the server's completions unpolled. */
void send_empty_messages(int count, unsigned int flags);

#endif
