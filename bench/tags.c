/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Times tagged messages, eager or by rendezvous, each with the adding of its tag. One process plays
 * both ends, so the figure is all the work that a message costs.
 */
#include <endian.h>
#include <infiniband/tm_types.h>
#include <string.h>

#include "host.h"
#include "runners.h"

enum {
	BATCH = 16
};

struct headers {
	struct ibv_tmh tmh;
	struct ibv_rvh rvh;
};

struct fixture {
	const struct run *run;
	bool rendezvous;
	struct ibv_cq *sender_cq, *tag_cq;
	struct ibv_qp *sender;
	struct ibv_srq *srq;
	struct ibv_sge message, answer, destination;
};

static void post_batch(struct fixture *fixture)
{
	struct ibv_ops_wr add = { .opcode = IBV_WR_TAG_ADD,
				  .tm.add = { 0, &fixture->destination, 1, 0, UINT64_MAX } },
			  *bad_add;
	struct ibv_recv_wr receive = { .sg_list = &fixture->answer, .num_sge = 1 }, *bad_receive;
	struct ibv_send_wr send = { .sg_list = &fixture->message,
				    .num_sge = 1,
				    .opcode = IBV_WR_SEND },
			   *bad_send;

	for (unsigned i = 1; i <= BATCH; i++) {
		add.flags = i == BATCH ? IBV_OPS_SIGNALED : 0;
		send.send_flags = i == BATCH ? IBV_SEND_SIGNALED : 0;
		TRY(ibv_post_srq_ops(fixture->srq, &add, &bad_add));
		if (fixture->rendezvous)
			TRY(ibv_post_recv(fixture->sender, &receive, &bad_receive));
		TRY(ibv_post_send(fixture->sender, &send, &bad_send));
	}
}

/* Polls until @count completions have had all of @flags. */
static void await(struct ibv_cq *cq, int count, unsigned flags)
{
	while (count) {
		struct ibv_wc wcs[BATCH];

		for (int i = 0, got = ibv_poll_cq(cq, BATCH, wcs); i < got; i++) {
			require_success(wcs[i].status);
			count -= (wcs[i].wc_flags & flags) == flags;
		}
	}
}

static void exchange(void *state, uint64_t count)
{
	struct fixture *fixture = state;
	void *destination = (void *)(uintptr_t)fixture->destination.addr;

	for (; count; count -= BATCH) {
		post_batch(fixture);
		await(fixture->tag_cq, BATCH, IBV_WC_TM_DATA_VALID);
		await(fixture->sender_cq, 1 + (fixture->rendezvous ? BATCH : 0), 0);
		if (fixture->run->check) {
			payload_verify(destination, fixture->destination.length, 0);
			memset(destination, 0, fixture->destination.length);
		}
	}
}

static struct ibv_sge create_buffer(const struct host *host, size_t length, uint32_t *rkey)
{
	struct ibv_mr *mr = CREATE(ibv_reg_mr(host->pd, map_buffer(length), length, FULL_ACCESS));

	if (rkey)
		*rkey = mr->rkey;
	return (struct ibv_sge){ (uintptr_t)mr->addr, length, mr->lkey };
}

static struct ibv_sge create_message(const struct host *host, size_t size, bool rendezvous)
{
	size_t header = rendezvous ? sizeof(struct headers) : sizeof(struct ibv_tmh);
	uint32_t rkey;
	struct ibv_sge sge = create_buffer(host, header + size, &rkey);
	struct headers headers = { { .opcode = rendezvous ? IBV_TMH_RNDV : IBV_TMH_EAGER },
				   { htobe64(sge.addr + header), htobe32(rkey), htobe32(size) } };
	uint8_t *bytes = (uint8_t *)(uintptr_t)sge.addr;

	memcpy(bytes, &headers, header);
	payload_fill(bytes + header, size, 0);
	if (rendezvous)
		sge.length = header;
	return sge;
}

double run_tags(const struct run *run, unsigned rank)
{
	struct host host = host_open(run->work, rank);
	bool rendezvous = run->work->op == OP_RENDEZVOUS;
	struct fixture fixture = {
		.run = run,
		.rendezvous = rendezvous,
		.sender_cq = CREATE(ibv_create_cq(host.context, 4 * BATCH, NULL, NULL, 0)),
		.tag_cq = CREATE(ibv_create_cq(host.context, 4 * BATCH, NULL, NULL, 0)),
		.message = create_message(&host, run->work->size, rendezvous),
		.answer = create_buffer(&host, sizeof(struct headers), NULL),
		.destination = create_buffer(&host, run->work->size, NULL),
	};
	struct ibv_srq_init_attr_ex srq = {
		.attr = { .max_wr = BATCH, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
			     IBV_SRQ_INIT_ATTR_TM,
		.srq_type = IBV_SRQT_TM,
		.pd = host.pd,
		.cq = fixture.tag_cq,
		.tm_cap = { BATCH, 2 * BATCH },
	};
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC,
					 .send_cq = fixture.tag_cq,
					 .recv_cq = fixture.tag_cq };
	struct ibv_qp *receiver;
	double time;

	attr.srq = fixture.srq = CREATE(ibv_create_srq_ex(host.context, &srq));
	receiver = CREATE(ibv_create_qp(host.pd, &attr));
	fixture.sender = host_create_rc(&host, fixture.sender_cq, BATCH);
	host_connect(&host, receiver, &host.address, fixture.sender->qp_num);
	host_connect(&host, fixture.sender, &host.address, receiver->qp_num);
	time = team_time(exchange, &fixture, BATCH);
	host_close(&host);
	return time;
}
