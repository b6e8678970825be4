/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Every process streams sends to every other one, over an RC QP for each pair. */
#include <sched.h>
#include <sys/param.h>

#include "host.h"
#include "runners.h"

enum {
	LIST = 16,
	WINDOW = 2 * LIST,
	RECEIVES = 4 * WINDOW,
	WARM_UP = 32 * WINDOW,
	BATCH = 64
};

struct directory {
	struct ibv_ah_attr address;
	uint32_t qpns[MAX_PROCESSES];
};

struct link {
	struct ibv_qp *qp;
	uint64_t posted, receives_posted, received;
};

struct node {
	const struct run *run;
	unsigned rank, peers;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	uint64_t goal, unfinished;
	struct link links[MAX_PROCESSES];
};

/* A timed run has one buffer each way. A check has one for each message that a link can hold. */
static uint8_t *slot(const struct node *node, unsigned peer, bool inbound, uint64_t number)
{
	uint64_t index = node->run->check ? (uint64_t)peer * RECEIVES + number % RECEIVES : 0;

	return (uint8_t *)node->mr->addr +
	       (2 * index + inbound) * roundup(node->run->work->size, 64);
}

static void post_receives(struct node *node, unsigned peer)
{
	struct link *link = &node->links[peer];
	struct ibv_recv_wr wrs[LIST], *bad;
	struct ibv_sge sges[LIST];

	for (unsigned i = 0; i < LIST; i++) {
		sges[i] = (struct ibv_sge){ (uintptr_t)slot(node, peer, true,
							    link->receives_posted++),
					    node->run->work->size, node->mr->lkey };
		wrs[i] = (struct ibv_recv_wr){ peer, i + 1 < LIST ? &wrs[i + 1] : NULL, &sges[i],
					       1 };
	}
	TRY(ibv_post_recv(link->qp, wrs, &bad));
}

static void post_sends(struct node *node, unsigned peer)
{
	struct link *link = &node->links[peer];
	uint32_t size = node->run->work->size;
	struct ibv_send_wr wrs[LIST], *bad;
	struct ibv_sge sges[LIST];

	if (link->posted == node->goal)
		return;
	for (unsigned i = 0; i < LIST; i++, link->posted++) {
		uint8_t *payload = slot(node, peer, false, link->posted);

		if (node->run->check)
			payload_fill(payload, size, link->posted + node->rank);
		sges[i] = (struct ibv_sge){ (uintptr_t)payload, size, node->mr->lkey };
		wrs[i].wr_id = peer;
		wrs[i].next = &wrs[i + 1];
		wrs[i].sg_list = &sges[i];
		wrs[i].num_sge = 1;
		wrs[i].opcode = IBV_WR_SEND;
		wrs[i].send_flags = size <= 64 ? IBV_SEND_INLINE : 0;
	}
	wrs[LIST - 1].next = NULL;
	wrs[LIST - 1].send_flags |= IBV_SEND_SIGNALED;
	TRY(ibv_post_send(link->qp, wrs, &bad));
}

static void handle(struct node *node, const struct ibv_wc *wc)
{
	unsigned peer = wc->wr_id;
	struct link *link = &node->links[peer];

	require_success(wc->status);
	if (wc->opcode == IBV_WC_SEND) {
		node->unfinished -= LIST;
		post_sends(node, peer);
		return;
	}
	if (node->run->check)
		payload_verify(slot(node, peer, true, link->received), node->run->work->size,
			       link->received + peer);
	node->unfinished--;
	if (++link->received % LIST == 0)
		post_receives(node, peer);
}

static void exchange(void *state, uint64_t count)
{
	struct node *node = state;
	struct ibv_wc wcs[BATCH];

	node->goal += count;
	node->unfinished = 2 * count * node->peers;
	for (unsigned step = 1; step <= node->peers; step++)
		for (unsigned sent = 0; sent < WINDOW; sent += LIST)
			post_sends(node, (node->rank + step) % (node->peers + 1));
	while (node->unfinished) {
		int polled = ibv_poll_cq(node->cq, BATCH, wcs);

		if (polled < 0)
			team_call_failed("ibv_poll_cq");
		for (int i = 0; i < polled; i++)
			handle(node, &wcs[i]);
		if (!polled && node->peers > 1)
			sched_yield();
	}
}

double run_all_to_all(const struct run *run, unsigned rank)
{
	unsigned size = run->work->processes;
	size_t length = 2 * roundup(run->work->size, 64) * (run->check ? size * RECEIVES : 1);
	struct host host = host_open(run->work, rank);
	struct directory *own = team_board(rank);
	struct node node = {
		.run = run,
		.rank = rank,
		.peers = size - 1,
		.cq = CREATE(ibv_create_cq(host.context, (int)size * (RECEIVES + WINDOW), NULL,
					   NULL, 0)),
		.mr = CREATE(ibv_reg_mr(host.pd, map_buffer(length), length, FULL_ACCESS)),
	};
	double time;

	if (size < 2)
		team_skip("all to all needs two processes or more");
	own->address = host.address;
	for (unsigned peer = 0; peer < size; peer++) {
		if (peer == rank)
			continue;
		node.links[peer].qp = host_create_rc(&host, node.cq, RECEIVES);
		own->qpns[peer] = node.links[peer].qp->qp_num;
	}
	team_barrier();
	for (unsigned peer = 0; peer < size; peer++) {
		const struct directory *theirs = team_board(peer);

		if (peer == rank)
			continue;
		host_connect(&host, node.links[peer].qp, &theirs->address, theirs->qpns[rank]);
		while (node.links[peer].receives_posted < RECEIVES)
			post_receives(&node, peer);
	}
	/* The first lap of a ring takes page faults, on each of a thousand links. */
	if (!run->check)
		exchange(&node, WARM_UP);
	time = team_time(exchange, &node, WINDOW);
	host_close(&host);
	return time / size / node.peers;
}
