/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory that has been taken back is never touched again, by a running peer or a stopped one. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "rig.h"

enum {
	SIZE = 512 * KIB,
	SECRET = 0xee,
	PUBLIC = 0x11
};

enum revocation {
	DEREGISTER,
	INVALIDATE,
	FREE_WINDOW,
	DESTROY_QP,
	DENY_QP,
	REVOCATIONS
};

static const struct link link = {
	.timeout = 12, .retry_cnt = 1, .rd_atomic = 16, .rights = REMOTE_RIGHTS
};

static atomic_uint *successes;

static void touch_until_refused(struct end *end, void *seed)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP };
	struct ibv_wc wc;

	random_seed(*(uint64_t *)seed);
	memset(end->buffer, PUBLIC, SIZE);
	do {
		enum ibv_wr_opcode opcode = opcodes[random_below(ARRAY_SIZE(opcodes))];
		uint32_t length = opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? 8 : random_size(SIZE);

		post_send(end, opcode, .length = length, .compare_add = UINT64_MAX / 0xff * SECRET,
			  .swap = 0);
		expect(poll_within(end, SEND_QUEUE, PATIENCE_MS, &wc));
		/* Not even a read that fails may bring any of it. */
		expect(!memchr(end->buffer, SECRET, length));
		atomic_fetch_add(successes, wc.status == OK);
		/* Requests that come back to back would all move to the ring. */
		if (end->config.way == PROCESS_VM && random_below(2))
			sleep_up_to_us(30);
	} while (wc.status == OK);
}

static struct ibv_mw *grant_window(void)
{
	struct ibv_mw *window = own(client, ibv_alloc_mw(client->pd, IBV_MW_TYPE_2));

	server->target.rkey = ibv_inc_rkey(window->rkey);
	perform(client, OK, IBV_WR_BIND_MW, .mw = window, .word = server->target.rkey,
		.bind = { client->mr, client->self.base, SIZE, REMOTE_RIGHTS });
	return window;
}

static void deregister(void)
{
	struct ibv_exp_reg_mr_in in = { .pd = client->pd,
					.length = SIZE,
					.exp_access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR };

	expect_ok(destroy(client, client->mr));
	/* Allocated pages go with their region, and come back in the next one of that size. */
	if (client->config.memory == ALLOCATED)
		client->buffer = own(client, ibv_exp_reg_mr(&in))->addr;
}

static void take_back(enum revocation how, struct ibv_mw *window)
{
	if (how == DEREGISTER)
		deregister();
	else if (how == INVALIDATE)
		perform(client, OK, IBV_WR_LOCAL_INV, .word = server->target.rkey);
	else if (how == FREE_WINDOW)
		expect_ok(destroy(client, window));
	else if (how == DESTROY_QP)
		expect_ok(destroy(client, client->qp));
	else
		expect_ok(
			ibv_modify_qp(client->qp, &(struct ibv_qp_attr){ 0 }, IBV_QP_ACCESS_FLAGS));
	memset(client->buffer, SECRET, SIZE);
	memset(client->model, SECRET, SIZE);
}

/* Here the server, in the other process, is the requester. */
static void open_pair(enum way way)
{
	const struct config *config =
		CONFIG(.way = way, .size = SIZE,
		       .extra_rights = way == DIRECT ? IBV_EXP_ACCESS_MW_BIND : IBV_ACCESS_MW_BIND);

	successes = map_pages(PAGE, MAP_SHARED);
	server = end_open(CONFIG(.way = way, .size = SIZE), true);
	end_create_qp(server, TARGET);
	client = end_with_qp(config);
	memset(client->buffer, PUBLIC, SIZE);
	pair_connect(&link);
}

static void start_touching(uint64_t seed)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);

	end_start(server, touch_until_refused, &seed, sizeof(seed));
	while (atomic_load(successes) < 10) {
		expect(now_ns() < deadline);
		sleep_ms(1);
	}
	sleep_up_to_us(1000);
}

static void expect_untouched(void)
{
	uint64_t seed;

	end_finish(server, &seed, sizeof(seed));
	expect_memory(client);
}

TEST_EACH(revoked_memory_is_left_alone, round, rounds(2, 34) * 2 * FAR_WAYS * REVOCATIONS)
{
	enum revocation how = round / FAR_WAYS % REVOCATIONS;
	bool stopped = round / FAR_WAYS / REVOCATIONS % 2;
	struct ibv_mw *window = NULL;

	random_seed(round);
	open_pair(RINGS + round % FAR_WAYS);
	if (how == INVALIDATE || how == FREE_WINDOW)
		window = grant_window();
	start_touching(random_next());
	if (stopped)
		end_stop(server);
	take_back(how, window);
	if (stopped)
		end_resume(server);
	expect_untouched();
}

/* Each revocation, of whatever key, has to find out whether the peer is in mid-request. */
TEST(revoking_needs_no_free_descriptor)
{
	open_pair(DIRECT);
	start_touching(1);
	exhaust_descriptors();
	for (int i = 0; i < 40; i++) {
		struct ibv_mr *other = made(ibv_reg_mr(client->pd, client->model, 1, ALL_RIGHTS));

		sleep_up_to_us(1000);
		end_stop(server);
		expect_ok(ibv_dereg_mr(other));
		end_resume(server);
	}
	restore_descriptors();
	take_back(DESTROY_QP, NULL);
	expect_untouched();
}

TEST_EACH(a_stale_key_to_unmapped_memory_is_an_access_error, variant, 2 * 3)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };
	enum ibv_wr_opcode opcode = opcodes[variant / 2];

	pair_open(.way = ONE_PROCESS, .memory = variant % 2 ? ALLOCATED : ORDINARY);
	for (int i = 0; i < 10; i++)
		perform(client, OK, opcode, .length = 8);
	expect_ok(destroy(server, server->mr));
	if (server->config.memory == ORDINARY)
		expect_ok(munmap(server->buffer, server->config.size));
	perform(client, IBV_WC_REM_ACCESS_ERR, opcode, .length = 8);
}

static void unmap_and_deregister(struct end *end, void *unused)
{
	(void)unused;
	expect_ok(munmap(end->buffer, end->config.size));
	expect_ok(destroy(end, end->mr));
}

TEST_EACH(memory_may_be_unmapped_before_it_is_deregistered, way, DIRECT)
{
	pair_open(.way = way);
	expect_pair_works();
	end_run(server, unmap_and_deregister, NULL, 0);
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .length = 1000);
}

static atomic_bool flickering = true;

static void *flicker(void *page)
{
	while (atomic_load(&flickering)) {
		expect_ok(mprotect(page, PAGE, PROT_NONE));
		sleep_up_to_us(50);
		expect_ok(mprotect(page, PAGE, PROT_READ | PROT_WRITE));
		sleep_up_to_us(50);
	}
	return NULL;
}

TEST_EACH(a_hole_that_comes_and_goes_fails_requests_and_nothing_more, way, DIRECT)
{
	const struct config *config = CONFIG(.way = way, .memory = ON_DEMAND);
	pthread_t thread;
	struct ibv_wc wc;

	server = end_open(CONFIG(.way = way), way != ONE_PROCESS);
	end_create_qp(server, TARGET);
	client = end_with_qp(config);
	pair_connect(&patient_link);
	expect_ok(pthread_create(&thread, NULL, flicker, client->buffer + PAGE));
	for (int i = 0; i < rounds(200, 5000); i++) {
		post_send(server, i % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, .length = 3 * PAGE);
		expect(poll_within(server, SEND_QUEUE, PATIENCE_MS, &wc));
		if (wc.status == OK)
			continue;
		expect_eq(wc.status, IBV_WC_REM_ACCESS_ERR);
		expect_event(client, IBV_EVENT_QP_ACCESS_ERR, client->qp);
		pair_connect(&patient_link);
	}
	atomic_store(&flickering, false);
	expect_ok(pthread_join(thread, NULL));
	end_load(client);
	end_load(server);
	expect_pair_works();
}
