/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The device works while programs make no call, rests when idle, and survives dying peers. */
#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/traffic.h"

static void await_model(struct end *end, void *unused)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);

	(void)unused;
	while (memcmp(end->buffer, end->model, end->config.size) != 0) {
		expect(now_ns() < deadline);
		sleep_ms(1);
	}
}

TEST_EACH(work_finishes_while_neither_end_calls, way, WAYS)
{
	const uint32_t third = 2 * MIB;

	pair_open(.way = way, .size = 3 * (size_t)third);
	/* Long enough for both engines to fall asleep. */
	sleep_ms(50);
	post_send(client, IBV_WR_SEND, .length = third);
	post_send(client, IBV_WR_RDMA_WRITE, .local = third, .remote = third, .length = third);
	post_send(client, IBV_WR_RDMA_READ, .local = 2 * (size_t)third, .remote = 2 * (size_t)third,
		  .length = third);
	sleep_ms(QUIET_MS);
	post_receive(server, .length = third);
	model_copy(server, 0, client, 0, 2 * (size_t)third);
	model_copy(client, 2 * (size_t)third, server, 2 * (size_t)third, third);
	end_run(server, await_model, NULL, 0);
	await_model(client, NULL);
}

TEST(a_target_that_stops_polling_is_still_served)
{
	struct ibv_wc wc;

	pair_open(.way = RINGS);
	for (int round = 0; round < 40; round++) {
		expect(!poll_within(server, RECEIVE_QUEUE, round % 3, &wc));
		usleep((unsigned int)random_size(3000));
		perform(client, OK, IBV_WR_RDMA_READ, .length = 100);
	}
}

TEST(allocated_memory_needs_nothing_from_its_owner)
{
	pair_open(.way = DIRECT);
	/* The first access is the one that maps it. */
	for (int i = 0; i < 10; i++) {
		perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8);
		sleep_ms(2);
	}
	end_stop(server);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 30000);
	perform(client, OK, IBV_WR_RDMA_READ, .local = 30000, .remote = 30000, .length = 30000);
	end_resume(server);
	model_copy(server, 0, client, 0, 30000);
	model_copy(client, 30000, server, 30000, 30000);
	expect_memory(client);
	expect_memory(server);
}

static void write_until_refused(struct end *end, void *unused)
{
	struct ibv_wc wc;

	(void)unused;
	do {
		post_send(end, IBV_WR_RDMA_WRITE, .length = (uint32_t)end->config.size);
		expect(poll_within(end, SEND_QUEUE, PATIENCE_MS, &wc));
	} while (wc.status == OK);
}

enum revocation {
	DESTROY_QP,
	FAIL_QP,
	REREGISTER,
	REVOCATIONS
};

TEST_EACH(nothing_lands_after_a_stopped_writer_loses_its_access, variant,
	  REVOCATIONS *(WAYS - RINGS))
{
	const struct link link = { .timeout = 14, .retry_cnt = 2, .rights = REMOTE_RIGHTS };
	enum revocation how = variant / (WAYS - RINGS);

	pair_create(CONFIG(.way = RINGS + variant % (WAYS - RINGS), .size = 4 * MIB));
	pair_connect(&link);
	end_start(server, write_until_refused, NULL, 0);
	sleep_ms(10);
	end_stop(server);
	if (how == DESTROY_QP)
		expect_ok(destroy(client, client->qp));
	else if (how == FAIL_QP)
		end_move(client, IBV_QPS_ERR);
	else
		expect_ok(ibv_rereg_mr(client->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				       IBV_ACCESS_LOCAL_WRITE));
	memset(client->model, 0, client->config.size);
	end_store(client);
	end_resume(server);
	end_finish(server, NULL, 0);
	expect_memory(client);
}

static uint64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

TEST(an_idle_device_leaves_the_cpu_alone)
{
	uint64_t before;

	pair_open(.way = RINGS);
	expect_delivery(client, server, 100);
	expect_delivery(server, client, 100);
	sleep_ms(100);
	before = cpu_ns();
	sleep_ms(300);
	/* Spinning would take ten times this, even on a busy machine. */
	expect(cpu_ns() - before < 10000000);
}

TEST_EACH(a_dead_peer_gives_an_error_completion, variant, RELIABLE_TRANSPORTS *(WAYS - RINGS))
{
	pair_create(CONFIG(.way = RINGS + variant / RELIABLE_TRANSPORTS,
			   .transport = variant % RELIABLE_TRANSPORTS));
	pair_connect(&(struct link){
		.timeout = 14, .retry_cnt = 3, .rd_atomic = 1, .rights = REMOTE_RIGHTS });
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 100);
	end_kill(server);
	post_send(client, IBV_WR_RDMA_WRITE, .id = 1, .length = 100);
	post_send(client, IBV_WR_SEND, .id = 2);
	expect_sent(client, 1, IBV_WC_RETRY_EXC_ERR);
	expect_sent(client, 2, IBV_WC_WR_FLUSH_ERR);
}

static void write_for_ever(struct end *end, void *unused)
{
	(void)unused;
	for (;;)
		perform(end, OK, IBV_WR_RDMA_WRITE, .length = (uint32_t)random_size(MIB));
}

TEST_EACH(a_peer_may_die_in_mid_transfer, variant, 3 * (WAYS - RINGS))
{
	struct end *successor;

	random_seed((uint64_t)variant);
	pair_open(.way = RINGS + variant % (WAYS - RINGS), .size = MIB);
	end_start(server, write_for_ever, NULL, 0);
	sleep_ms(5 + (int)random_below(10));
	end_kill(server);

	successor = end_open(&server->config, true);
	end_create_qp(successor, TARGET);
	connect_ends(client, successor, &patient_link);
	end_load(client);
	expect_delivery(successor, client, 100000);
	expect_delivery(client, successor, 100000);
}

TEST_EACH(a_forked_child_leaves_the_parent_working, way, WAYS)
{
	pid_t child;

	pair_open(.way = way);
	child = fork();
	if (!child) {
		execlp("true", "true", NULL);
		_exit(1);
	}
	/* Copy-on-write must not part the buffer from its region. */
	end_store(client);
	expect_eq(waitpid(child, NULL, 0), child);
	expect_delivery(server, client, 10000);
}

static int entries_in(const char *path)
{
	DIR *directory = made(opendir(path));
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

TEST(closing_returns_descriptors_and_threads)
{
	int descriptors = 0;
	int threads = 0;

	for (int round = 0; round < 2 * WAYS; round++) {
		pair_open(.way = round % WAYS, .channel = true);
		expect_delivery(client, server, 10000);
		perform(client, OK, IBV_WR_RDMA_READ, .length = 100);
		close_all_ends();
		if (!round) {
			descriptors = entries_in("/proc/self/fd");
			threads = entries_in("/proc/self/task");
		}
	}
	/* A joined thread lingers in /proc for a moment. */
	sleep_ms(QUIET_MS);
	expect_eq(entries_in("/proc/self/fd"), descriptors);
	expect(entries_in("/proc/self/task") <= threads);
}

static void ignore_signal(int number)
{
	(void)number;
}

TEST(signals_interrupt_waits_for_events)
{
	struct end *end = end_with_qp(CONFIG(.channel = true));
	struct itimerspec often = { .it_value.tv_nsec = 5000000, .it_interval.tv_nsec = 5000000 };
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *cq_context;
	timer_t timer;

	expect_ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL));
	expect_ok(timer_create(CLOCK_MONOTONIC, NULL, &timer));
	expect_ok(timer_settime(timer, 0, &often, NULL));
	expect(ibv_get_cq_event(end->channel, &cq, &cq_context) == -1 && errno == EINTR);
	expect(ibv_get_async_event(end->context, &event) == -1 && errno == EINTR);
	expect_ok(timer_delete(timer));
}
