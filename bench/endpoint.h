/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* One end of a connection: its queues, its buffers and the requests that it posts. */
#ifndef BENCH_ENDPOINT_H
#define BENCH_ENDPOINT_H

#include <stdatomic.h>

#include "host.h"

enum {
	GRH_SIZE = 40,
	POLL_BATCH = 32,
	INDIRECT_PIECES = 4
};

/* What an end writes on its board for the other. */
struct card {
	struct ibv_ah_attr address;
	uint32_t qpn, target_qpn, srq_number;
	uint64_t inbox;
	uint32_t rkeys[MAX_OBJECTS], idle_qpns[MAX_OBJECTS];
	/* UC and UD drop what finds no receive, so their senders stay below this count. */
	_Alignas(128) _Atomic uint64_t receives_posted;
	_Alignas(128) _Atomic uint64_t finished; /* releases a spinning target */
};
_Static_assert(sizeof(struct card) <= TEAM_BOARD_SIZE, "a card fits on a board");

struct queue {
	struct ibv_cq *cq;
	struct ibv_cq_ex *cq_ex;
	struct ibv_exp_cq_family *family;
};

/* A timed run reuses one slot, as the peers do. A check has a slot per outstanding message. */
struct buffer {
	uint8_t *bytes;
	uint64_t address; /* of the first slot, in the key's terms */
	struct ibv_mr *mr;
};

struct endpoint {
	struct workload work;
	bool check;
	unsigned rank;
	struct host host;
	struct card *own, *peer;

	struct ibv_qp *qp;
	struct ibv_qp_ex *qp_ex;
	struct ibv_exp_qp_burst_family *burst;
	struct ibv_qp *xrc_target;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	struct queue send_queue, receive_queue;

	struct buffer local; /* what requests gather from or scatter to */
	struct buffer inbox; /* what the peer's requests reach */
	struct ibv_exp_dm *dm;
	struct ibv_exp_mem_region pieces[INDIRECT_PIECES];
	uint64_t slots, stride, header; /* the header is UD's room for a GRH */

	/* Every signal_every-th request is signalled, and its completion retires that many. */
	uint64_t depth, signal_every, unsignalled, posted, retired;
	uint64_t receive_depth, repost_batch, receives_posted, received;
	bool use_inline;
	void (*post)(struct endpoint *end, bool signal);
	unsigned (*poll)(struct queue *queue); /* returns how many it took */

	struct ibv_sge sges[MAX_LIST * MAX_SGE], receive_sges[POLL_BATCH];
	struct ibv_send_wr wrs[MAX_LIST];
	struct ibv_exp_send_wr exp_wrs[MAX_LIST];
	struct ibv_recv_wr receive_wrs[POLL_BATCH];
	uint64_t wide_operands[MAX_LIST][2][4];
};

/* endpoint.c. Both members call these together. */
struct endpoint *endpoint_connect(const struct run *run, unsigned rank);
void endpoint_add_idle_qps(struct endpoint *end);

/* buffers.c */
void buffers_create(struct endpoint *end);
void buffers_describe_fill(struct endpoint *end, struct ibv_exp_send_wr *wr);
void buffers_copy_device_memory(struct endpoint *end, enum ibv_exp_dm_memcpy_dir direction);

/* post.c */
void post_prepare(struct endpoint *end);
/* Makes entry @index of the list stand for message @number. */
void post_aim(struct endpoint *end, unsigned index, uint64_t number);
void post_receives(struct endpoint *end, unsigned count);

/* poll.c */
void queue_create(struct endpoint *end, struct queue *queue, uint64_t depth,
		  struct ibv_exp_res_domain *domain);
void *query_family(struct ibv_context *context, enum ibv_exp_intf_family family, void *object);

static inline uint64_t slot_offset(const struct endpoint *end, uint64_t number)
{
	return end->slots == 1 ? 0 : number % end->slots * end->stride;
}

#endif
