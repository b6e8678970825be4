/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Threads that share QPs, CQs, SRQs, keys and the private environment. Also for ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include <infiniband/driver_exp.h>

#include "rig.h"

enum {
	THREADS = 4,
	SLOTS = 32
};

struct worker {
	pthread_t thread;
	uint64_t index;
	void (*body)(uint64_t index);
};

static int per_thread;
/* Moves on with each completion. Relaxed, so that it hides no race from ThreadSanitizer. */
static uint64_t deadline;
static struct end *senders[THREADS];
static atomic_int completed[THREADS], received;
static atomic_uchar *seen;

static void *work(void *argument)
{
	struct worker *worker = argument;

	random_seed(worker->index + 1);
	worker->body(worker->index);
	return NULL;
}

static void run_threads(void (*body)(uint64_t index))
{
	struct worker workers[THREADS];

	deadline = deadline_in(PATIENCE_MS);
	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .index = i, .body = body };
		expect_ok(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++)
		expect_ok(pthread_join(workers[i].thread, NULL));
}

static bool take(struct ibv_cq *cq, struct ibv_wc *wc)
{
	expect(now_ns() < __atomic_load_n(&deadline, __ATOMIC_RELAXED));
	if (ibv_poll_cq(cq, 1, wc) != 1) {
		sched_yield();
		return false;
	}
	expect_eq(wc->status, OK);
	__atomic_store_n(&deadline, deadline_in(PATIENCE_MS), __ATOMIC_RELAXED);
	return true;
}

/* Whoever polls a completion credits it to the thread that posted it. */
static void collect(struct end *end)
{
	struct ibv_wc wc;

	if (take(end->send_cq, &wc))
		atomic_fetch_add(&completed[wc.wr_id], 1);
}

static void expect_every_add_counted(void)
{
	/*
	 * Each context maps a ring at its own address, so ThreadSanitizer cannot see that a
	 * completion follows the responder's store. Any call on the responder's context shows it.
	 */
	expect_state(server, IBV_QPS_RTS);
	model_set_word(server, 0, model_word(server, 0) + (uint64_t)THREADS * per_thread);
	expect_memory(server);
}

static void add_on_the_shared_qp(uint64_t index)
{
	for (int i = 0; i < per_thread; i++) {
		uint64_t ticket;

		post_send(client, IBV_WR_ATOMIC_FETCH_AND_ADD, .id = index, .local = 64 * index,
			  .compare_add = 1);
		while (atomic_load(&completed[index]) <= i)
			collect(client);
		memcpy(&ticket, client->buffer + 64 * index, sizeof(ticket));
		ticket -= model_word(server, 0);
		expect(ticket < (uint64_t)THREADS * per_thread);
		expect(!atomic_exchange(&seen[ticket], 1));
	}
}

TEST_EACH(threads_on_one_qp_each_get_their_own_tickets, variant, APIS *WAYS)
{
	per_thread = rounds(300, 20000);
	seen = map_pages((size_t)THREADS * per_thread, MAP_PRIVATE);
	pair_open(.way = variant % WAYS, .api = variant / WAYS);
	run_threads(add_on_the_shared_qp);
	expect_every_add_counted();
}

static void offer_slot(uint64_t slot)
{
	post_receive(server, .id = slot, .local = slot * 32 * KIB, .length = 32 * KIB);
}

static void receive_one(void)
{
	struct ibv_wc wc;

	if (!take(server->recv_cq, &wc))
		return;
	expect(!atomic_exchange(&seen[wc.imm_data], 1));
	expect_ok(memcmp(server->buffer + wc.wr_id * 32 * KIB, client->model + wc.imm_data,
			 wc.byte_len));
	offer_slot(wc.wr_id);
	atomic_fetch_add(&received, 1);
}

static void send_and_serve_the_shared_queue(uint64_t index)
{
	for (int i = 0; i < per_thread; i++) {
		uint32_t serial = index * per_thread + i;

		post_send(senders[index], IBV_WR_SEND_WITH_IMM, .id = index, .local = serial,
			  .length = random_size(32 * KIB), .word = serial);
		while (atomic_load(&completed[index]) <= i) {
			collect(senders[index]);
			receive_one();
		}
	}
	while (atomic_load(&received) < THREADS * per_thread)
		receive_one();
}

TEST_EACH(threads_share_an_srq_and_its_cq, transport, RELIABLE_TRANSPORTS)
{
	per_thread = rounds(300, 20000);
	seen = map_pages((size_t)THREADS * per_thread, MAP_PRIVATE);
	pair_open(.transport = transport, .srq = true, .size = 32 * KIB * SLOTS, .depth = SLOTS);
	for (int i = 0; i < THREADS; i++) {
		senders[i] = sibling_of(client, transport, INITIATOR);
		end_create_qp(server, TARGET);
		connect_ends(senders[i], server, &patient_link);
	}
	for (int slot = 0; slot < SLOTS; slot++)
		offer_slot(slot);
	run_threads(send_and_serve_the_shared_queue);
}

/* Every deregistration interrupts the other threads' shortcuts, and must not fail them. */
static void register_write_and_deregister(uint64_t index)
{
	struct end *sender = senders[index];
	size_t start = index * PAGE;

	for (int i = 0; i < per_thread; i++) {
		struct ibv_mr *mr =
			made(ibv_reg_mr(server->pd, server->buffer + start, PAGE, ALL_RIGHTS));
		struct ibv_cq *cq = made(ibv_create_cq(client->context, 1, NULL, NULL, 0));
		size_t source = random_below(PAGE), length = random_size(PAGE);

		perform(sender, OK, IBV_WR_RDMA_WRITE, .local = source, .remote = start,
			.length = length, .rkey = mr->rkey);
		expect_ok(ibv_dereg_mr(mr));
		expect_ok(memcmp(server->buffer + start, client->model + source, length));
		expect_ok(ibv_destroy_cq(cq));
	}
}

TEST_EACH(control_calls_run_beside_traffic, rings, 2)
{
	const struct config *config = CONFIG(.way = rings ? RINGS : ONE_PROCESS);

	per_thread = rounds(100, 5000);
	client = end_open(config, false);
	server = end_open(config, false);
	for (int i = 0; i < THREADS; i++) {
		senders[i] = sibling_of(client, RC, INITIATOR);
		connect_ends(senders[i], sibling_of(server, RC, TARGET), &patient_link);
	}
	run_threads(register_write_and_deregister);
}

static void set_and_read_settings(uint64_t index)
{
	char name[32], value[32], found[32];
	struct ibv_device_attr attr;

	snprintf(name, sizeof(name), "THREAD_%d", (int)index);
	for (int i = 0; i < per_thread; i++) {
		snprintf(value, sizeof(value), "%zu", random_size(UINT32_MAX));
		expect_ok(ibv_exp_setenv(client->context, name, value, 1));
		expect_ok(ibv_exp_setenv(client->context, "IBV_SOFT_PART_ID", i % 2 ? "1" : "4119",
					 1));
		expect_ok(ibv_query_device(client->context, &attr));
		expect(attr.vendor_part_id == 1 || attr.vendor_part_id == 4119);
		expect_ok(ibv_exp_cmd_getenv(client->context, name, found, sizeof(found)));
		expect_ok(strcmp(found, value));
		/* The reason for a refusal is the thread's own. */
		expect_eq(ibv_exp_setenv(client->context, "IBV_SOFT_PART_ID", name, 1), -1);
		expect_reason(name);
	}
}

TEST(threads_share_the_private_environment)
{
	per_thread = rounds(100, 5000);
	client = end_open(CONFIG(0), false);
	run_threads(set_and_read_settings);
}

static void open_and_close(uint64_t index)
{
	for (int i = 0; i < per_thread; i++) {
		struct ibv_context *context = open_device(index % 2 ? "soft_0" : "soft_2");

		made(ibv_alloc_pd(context));
		expect_ok(ibv_close_device(context));
	}
}

TEST(threads_open_and_close_devices_at_once)
{
	per_thread = rounds(10, 300);
	run_threads(open_and_close);
}

/* Long runs earn the lock's bias, and the other threads then take it away. */
static void post_in_long_runs(uint64_t index)
{
	for (int run = 0; run < per_thread; run++) {
		for (int i = 0; i < 1000; i++)
			expect_ok(ibv_req_notify_cq(client->recv_cq, 0));
		perform(senders[index], OK, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = 64 * index,
			.compare_add = 1);
		sleep_up_to_us(300);
	}
}

TEST(the_locks_bias_moves_between_threads)
{
	per_thread = rounds(30, 2000);
	client = end_open(CONFIG(0), false);
	server = end_with_qp(CONFIG(0));
	end_bring_up(server, &patient_link, IBV_QPS_RTS);
	own(client, ibv_alloc_td(client->context, &(struct ibv_td_init_attr){ 0 }));
	for (int i = 0; i < THREADS; i++) {
		senders[i] = sibling_of(client, RC, INITIATOR);
		connect_ends(senders[i], sibling_of(server, RC, TARGET), &patient_link);
	}
	run_threads(post_in_long_runs);
	expect_every_add_counted();
}

static void *post_while_cancelled(void *posted)
{
	struct ibv_wc wc;

	expect_ok(pthread_cancel(pthread_self()));
	/* The first datagram to a peer makes system calls. */
	post_send(client, IBV_WR_SEND);
	while (!ibv_poll_cq(client->send_cq, 1, &wc))
		;
	*(bool *)posted = true;
	pthread_testcancel();
	return NULL;
}

TEST(posting_and_polling_are_no_cancellation_points)
{
	bool posted = false;
	pthread_t thread;
	void *result;

	pair_open(.transport = UD);
	post_receive(server, .length = GRH_BYTES);
	expect_ok(pthread_create(&thread, NULL, post_while_cancelled, &posted));
	expect_ok(pthread_join(thread, &result));
	expect(result == PTHREAD_CANCELED && posted);
	expect_received(server, 0, OK);
}
