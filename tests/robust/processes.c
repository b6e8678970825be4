/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* fork, exec, system and signals, with open contexts and live traffic. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "stream.h"

/* AddressSanitizer's allocator stays locked in a child if another thread was in it at the fork. */
extern void address_sanitizer(void) __asm__("__asan_init") __attribute__((weak));

static atomic_bool streaming, finished;
static atomic_uint signals_handled;

static void *keep_streaming(void *stream)
{
	atomic_store(&streaming, true);
	while (!atomic_load(&finished))
		stream_run(stream, 1);
	return NULL;
}

static void *keep_configuring(void *unused)
{
	(void)unused;
	while (!atomic_load(&finished)) {
		/* No listing: stock libibverbs would hold a lock of its own across the fork. */
		struct ibv_context *context = made(ibv_open_device(client->context->device));

		made(ibv_alloc_pd(context));
		for (int i = 0; i < 50; i++) {
			expect_ok(ibv_exp_setenv(context, "IBV_SOFT_PART_ID", "7", 1));
			expect_ok(ibv_exp_setenv(client->context, "IBV_SOFT_PART_ID", "7", 1));
		}
		expect_ok(ibv_close_device(context));
	}
	return NULL;
}

static void close_inherited_and_start_afresh(void *unused)
{
	struct ibv_device_attr attr;

	(void)unused;
	expect_ok(ibv_query_device(client->context, &attr));
	expect_ok(ibv_close_device(client->context));
	pair_open(.way = ONE_PROCESS);
	expect_pair_works();
	end_close(client);
	end_close(server);
}

TEST_EACH(children_of_a_busy_process_can_close_and_open_devices, way, FAR_WAYS)
{
	struct stream stream = stream_with_peer(&server, RINGS + way, &patient_link);
	int thread_count = address_sanitizer ? 1 : 2;
	pthread_t threads[2];

	client = stream.end;
	expect_ok(pthread_create(&threads[0], NULL, keep_streaming, &stream));
	if (thread_count > 1)
		expect_ok(pthread_create(&threads[1], NULL, keep_configuring, NULL));
	/* A thread also allocates while it starts. */
	while (!atomic_load(&streaming))
		sleep_ms(1);
	for (int i = 0; i < rounds(10, 200); i++)
		expect_child_passes(start_child(close_inherited_and_start_afresh, NULL));
	atomic_store(&finished, true);
	for (int i = 0; i < thread_count; i++)
		expect_ok(pthread_join(threads[i], NULL));
	stream_run(&stream, 3);
	expect_eq(stream_halt(server), OK);
}

TEST_EACH(commands_inherit_nothing_and_disturb_nothing, way, FAR_WAYS)
{
	struct stream stream = stream_with_peer(&server, RINGS + way, &patient_link);
	pthread_t thread;

	own(stream.end, ibv_create_comp_channel(stream.end->context));
	expect_ok(pthread_create(&thread, NULL, keep_streaming, &stream));
	for (int i = 0; i < rounds(3, 50); i++)
		/* NOLINTNEXTLINE(cert-env33-c): system() is what is being tested. */
		expect_ok(system("! ls -l /proc/self/fd/ | grep -E 'ibv-soft|eventfd'"));
	atomic_store(&finished, true);
	expect_ok(pthread_join(thread, NULL));
	expect_eq(stream_halt(server), OK);
}

static void become_sleep(struct end *end, void *unused)
{
	(void)end, (void)unused;
	execlp("sleep", "sleep", "60", NULL);
	fail_test("cannot run sleep");
}

TEST_EACH(a_peer_that_calls_exec_is_gone, way, FAR_WAYS)
{
	pair_create(CONFIG(.way = RINGS + way));
	pair_connect(&hasty_link);
	expect_pair_works();
	end_start(server, become_sleep, NULL, 0);
	/* Its socket closes at exec. */
	expect(readable_within(server->socket, PATIENCE_MS));
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	end_kill(server);
}

static void linger(void *unused)
{
	(void)unused;
	sleep_ms(2 * PATIENCE_MS);
}

static void leave_a_child(struct end *end, void *child)
{
	(void)end;
	*(pid_t *)child = start_child(linger, NULL);
}

TEST_EACH(a_child_does_not_keep_its_dead_parent_alive, way, FAR_WAYS)
{
	bool isolated = try_private_shm("64m");
	uint64_t deadline = deadline_in(PATIENCE_MS);
	pid_t orphan;

	pair_create(CONFIG(.way = RINGS + way));
	pair_connect(&hasty_link);
	expect_pair_works();
	end_run(server, leave_a_child, &orphan, sizeof(orphan));
	end_kill(server);
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	close_all_ends();
	/* The child lets go of the fabric as soon as it gets to run. */
	while (isolated && count_paths("/dev/shm/*")) {
		expect(now_ns() < deadline);
		expect_ok(ibv_close_device(open_device(tested_device())));
	}
	expect_ok(kill(orphan, SIGKILL));
}

static void post_on_inherited(void *unused)
{
	/* The fixture's ends are in shared memory, and must stay as the parent has them. */
	struct end inherited = *client;

	(void)unused;
	perform(&inherited, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 1000);
}

TEST_EACH(a_child_cannot_send_in_its_parents_name, way, WAYS)
{
	pair_create(CONFIG(.way = way));
	pair_connect(&hasty_link);
	expect_pair_works();
	random_fill(client->model, 1000);
	end_store(client);
	expect_child_passes(start_child(post_on_inherited, NULL));
	expect_memory(server);
	expect_pair_works();
}

static void use_inherited(void *context)
{
	struct ibv_async_event event;
	struct ibv_pd *pd = made(ibv_alloc_pd(context));

	alarm(PATIENCE_MS / 1000);
	expect(ibv_get_async_event(context, &event) && errno == EAGAIN);
	made(ibv_reg_mr(pd, &event, sizeof(event), IBV_ACCESS_LOCAL_WRITE));
	expect_ok(ibv_close_device(context));
}

TEST_EACH(a_fork_before_or_after_the_first_object_leaves_both_contexts_whole, after, 2)
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL));
	struct ibv_context *context = made(ibv_open_device(devices[0]));

	ibv_free_device_list(devices);
	expect_ok(fcntl(context->async_fd, F_SETFL, O_NONBLOCK));
	if (after)
		made(ibv_alloc_pd(context));
	expect_child_passes(start_child(use_inherited, context));
	use_inherited(context);
}

static void count_signal(int number)
{
	(void)number;
	atomic_fetch_add(&signals_handled, 1);
}

static timer_t signal_often(int flags)
{
	const struct sigaction action = { .sa_handler = count_signal, .sa_flags = flags };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2 };
	const struct timespec period = { .tv_nsec = 200000 };
	timer_t timer;

	expect_ok(sigaction(SIGUSR2, &action, NULL));
	expect_ok(timer_create(CLOCK_MONOTONIC, &event, &timer));
	expect_ok(timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL));
	return timer;
}

TEST_EACH(signals_fail_no_call_that_does_not_wait_for_events, way, FAR_WAYS)
{
	struct stream stream = stream_with_peer(&server, RINGS + way, &patient_link);
	timer_t timer = signal_often(0);

	while (atomic_load(&signals_handled) < (unsigned int)rounds(500, 20000)) {
		struct end *end = stream.end;

		stream_run(&stream, 5);
		expect_ok(ibv_dereg_mr(made(ibv_reg_mr(end->pd, end->model, MIB, ALL_RIGHTS))));
		expect_ok(ibv_close_device(open_device("soft_2")));
	}
	expect_ok(timer_delete(timer));
	expect_eq(stream_halt(server), OK);
}

static void send_later(struct end *end, void *unused)
{
	(void)unused;
	sleep_ms(QUIET_MS);
	perform(end, OK, IBV_WR_SEND);
}

TEST_EACH(an_interrupted_wait_loses_no_event, restart, 2)
{
	struct ibv_cq *cq;
	void *cq_context;
	timer_t timer;

	pair_open(.way = RINGS, .channel = true);
	post_receive(client, .id = 1);
	expect_ok(ibv_req_notify_cq(client->recv_cq, 0));
	end_start(server, send_later, NULL, 0);
	timer = signal_often(restart ? SA_RESTART : 0);
	while (ibv_get_cq_event(client->channel, &cq, &cq_context))
		expect(errno == EINTR && !restart);
	expect_ok(timer_delete(timer));
	ibv_ack_cq_events(cq, 1);
	expect_received(client, 1, OK);
	end_finish(server, NULL, 0);
}

TEST(the_engine_takes_no_signal_and_no_handler_is_installed)
{
	struct sigaction before[NSIG] = { 0 }, after = { 0 };
	sigset_t wanted;
	int number;

	for (number = 1; number < SIGSYS; number++)
		sigaction(number, NULL, &before[number]);
	pair_open(.way = ONE_PROCESS);
	expect_pair_works();
	for (number = 1; number < SIGSYS; number++) {
		sigaction(number, NULL, &after);
		expect(after.sa_handler == before[number].sa_handler);
	}
	/* An engine that had this unblocked would take it, and the process would die. */
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR2);
	expect_ok(pthread_sigmask(SIG_BLOCK, &wanted, NULL));
	expect_ok(kill(getpid(), SIGUSR2));
	sleep_ms(QUIET_MS);
	expect_ok(sigwait(&wanted, &number));
}
