/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion queues: events, overrun, resizing, extended polling and threads. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "support/traffic.h"

static void expect_no_cq_event(struct end *end)
{
	expect(!readable_within(end->channel->fd, QUIET_MS));
}

TEST_EACH(arming_yields_one_event_for_the_next_completion, way, WAYS)
{
	pair_open(.way = way, .channel = true);
	for (int i = 0; i < 4; i++)
		post_receive(client, 0);
	perform(server, OK, IBV_WR_SEND);
	expect_no_cq_event(client);
	expect_received(client, 0, OK);

	expect_ok(ibv_req_notify_cq(client->recv_cq, 0));
	expect_ok(ibv_req_notify_cq(client->recv_cq, 0));
	perform(server, OK, IBV_WR_SEND);
	expect_cq_event(client, client->recv_cq);
	perform(server, OK, IBV_WR_SEND);
	expect_no_cq_event(client);

	expect_ok(ibv_req_notify_cq(client->send_cq, 0));
	post_send(client, IBV_WR_RDMA_READ, .length = 100);
	expect_cq_event(client, client->send_cq);
	expect_sent(client, 0, OK);
}

TEST_EACH(solicited_arming_waits_for_a_solicited_message_or_an_error, transport, TRANSPORTS)
{
	pair_open(.transport = transport, .channel = true);
	for (int i = 0; i < 3; i++)
		post_receive(server, .length = 100);
	expect_ok(ibv_req_notify_cq(server->recv_cq, 1));
	perform(client, OK, IBV_WR_SEND);
	expect_no_cq_event(server);
	perform(client, OK, IBV_WR_SEND, .flags = IBV_SEND_SOLICITED);
	expect_cq_event(server, server->recv_cq);

	expect_ok(ibv_req_notify_cq(client->send_cq, 1));
	perform(client, OK, IBV_WR_SEND);
	expect_no_cq_event(client);
	post_send(client, IBV_WR_SEND, .local = client->config.size, .length = 1);
	expect_cq_event(client, client->send_cq);
}

static void echo_by_events(struct end *end, void *starts)
{
	for (int i = 0; i < 300; i++) {
		struct ibv_wc wc;

		post_receive(end, 0);
		if (*(bool *)starts)
			perform(end, OK, IBV_WR_SEND);
		for (;;) {
			expect_ok(ibv_req_notify_cq(end->recv_cq, 0));
			if (poll_within(end, RECEIVE_QUEUE, 0, &wc))
				break;
			expect_cq_event(end, end->recv_cq);
		}
		if (!*(bool *)starts)
			perform(end, OK, IBV_WR_SEND);
	}
}

TEST(no_wake_up_is_lost)
{
	bool starts = false;

	pair_open(.way = RINGS, .channel = true);
	end_start(server, echo_by_events, &starts, sizeof(starts));
	echo_by_events(client, &(bool){ true });
	end_finish(server, &starts, sizeof(starts));
}

TEST(event_descriptors_obey_o_nonblock)
{
	struct end *end = end_open(CONFIG(.channel = true), false);
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *cq_context;

	expect_ok(fcntl(end->channel->fd, F_SETFL, O_NONBLOCK));
	expect_ok(fcntl(end->context->async_fd, F_SETFL, O_NONBLOCK));
	expect(ibv_get_cq_event(end->channel, &cq, &cq_context) == -1 && errno == EAGAIN);
	expect(ibv_get_async_event(end->context, &event) == -1 && errno == EAGAIN);
	expect(fcntl(end->channel->fd, F_GETFD) & FD_CLOEXEC);
	expect(fcntl(end->context->async_fd, F_GETFD) & FD_CLOEXEC);
}

TEST(destruction_withdraws_completions_and_unread_events)
{
	pair_open(.channel = true);
	expect_ok(ibv_req_notify_cq(server->recv_cq, 0));
	post_receive(server, 0);
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .remote = MIB, .length = 1);
	expect(readable_within(server->context->async_fd, PATIENCE_MS));
	expect(readable_within(server->channel->fd, PATIENCE_MS));
	expect_ok(destroy(server, server->qp));
	expect_quiet(server);
	expect_no_event(server);
	expect_ok(destroy(server, server->recv_cq));
	expect_no_cq_event(server);
}

struct late_ack {
	struct ibv_async_event event;
	atomic_bool given;
};

static void *acknowledge_late(void *argument)
{
	struct late_ack *ack = argument;

	sleep_ms(2 * QUIET_MS);
	ack->given = true;
	ibv_ack_async_event(&ack->event);
	return NULL;
}

TEST_EACH(destruction_waits_for_acknowledgements, variant, 2)
{
	struct late_ack ack = { 0 };
	pthread_t thread;

	pair_open(.transport = variant ? DC : RC);
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .remote = MIB, .length = 1);
	expect_ok(ibv_get_async_event(server->context, &ack.event));
	expect_ok(pthread_create(&thread, NULL, acknowledge_late, &ack));
	expect_ok(destroy(server, ack.event.element.qp));
	expect(ack.given);
	expect_ok(pthread_join(thread, NULL));
}

TEST(an_overrun_is_fatal_to_the_cq_and_its_qp)
{
	pair_open(.cq_depth = 7);
	/* A ring may hold one entry more than it promises. */
	for (int i = 0; i < client->send_cq->cqe + 2; i++) {
		if (i == client->send_cq->cqe)
			expect_no_event(client);
		post_send(client, IBV_WR_RDMA_WRITE);
	}
	expect_event(client, IBV_EVENT_CQ_ERR, client->send_cq);
	expect_event(client, IBV_EVENT_QP_FATAL, client->qp);
	expect_state(client, IBV_QPS_ERR);
}

TEST(resizing_keeps_the_entries)
{
	struct ibv_wc wc[DEFAULT_DEPTH];
	struct ibv_cq *cq;

	pair_open(.cq_depth = 7);
	cq = server->recv_cq;
	/* So that the entries wrap around the end of the ring. */
	send_empty_messages(5, 0);
	expect_eq(ibv_poll_cq(cq, DEFAULT_DEPTH, wc), 5);
	send_empty_messages(7, 0);
	expect_eq(ibv_resize_cq(cq, 2), EINVAL);
	expect_eq(ibv_resize_cq(cq, server->device.orig_attr.max_cqe + 1), EINVAL);
	expect_ok(ibv_resize_cq(cq, 100));
	expect(cq->cqe >= 100);
	send_empty_messages(20, 0);
	expect_ok(ibv_resize_cq(cq, 27));
	expect_eq(ibv_poll_cq(cq, 3, wc), 3);
	expect_eq(ibv_poll_cq(cq, DEFAULT_DEPTH - 3, wc + 3), 24);
	for (int i = 0; i < 27; i++)
		expect_eq(wc[i].wr_id, i < 7 ? i : i - 7);
	expect_no_event(server);
}

TEST(stable_moderation_holds_events_until_the_count)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 4, 0 } };
	uint64_t start;

	pair_open(.channel = true);
	attr.moderate.cq_period = server->device.cq_mod_caps.max_cq_period;
	expect(attr.moderate.cq_period > 0);
	expect_ok(ibv_modify_cq(server->recv_cq, &attr));
	expect_ok(ibv_req_notify_cq(server->recv_cq, 0));
	start = now_ns();
	send_empty_messages(3, 0);
	expect_cq_event(server, server->recv_cq);
	expect(now_ns() - start >= attr.moderate.cq_period * 1000ULL);
}

static uint64_t device_clock(struct end *end)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	expect_ok(ibv_query_rt_values_ex(end->context, &values));
	return (uint64_t)values.raw_clock.tv_sec * 1000000000 + (uint64_t)values.raw_clock.tv_nsec;
}

TEST(an_extended_cq_reads_every_field)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 16, .wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
	};
	struct ibv_poll_cq_attr poll = { 0 };
	struct ibv_cq_ex *cq;
	uint64_t times[3];

	pair_create(CONFIG(.transport = UD));
	cq = made(ibv_create_cq_ex(server->context, &attr));
	server->recv_cq = own(server, ibv_cq_ex_to_cq(cq));
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	expect_eq(ibv_start_poll(cq, &poll), ENOENT);

	for (uint32_t i = 0; i < 3; i++) {
		times[i] = device_clock(server);
		post_receive(server, .id = i, .length = 100);
		perform(client, OK, IBV_WR_SEND_WITH_IMM, .length = i, .word = 50 + i);
		sleep_ms(QUIET_MS);
	}
	expect_ok(ibv_start_poll(cq, &poll));
	for (uint32_t i = 0; i < 2; i++) {
		expect(!i || !ibv_next_poll(cq));
		expect(cq->wr_id == i && cq->status == OK);
		expect_eq(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		expect_eq(ibv_wc_read_byte_len(cq), GRH_BYTES + i);
		expect_eq(ibv_wc_read_imm_data(cq), 50 + i);
		expect_eq(ibv_wc_read_wc_flags(cq), IBV_WC_WITH_IMM);
		expect_eq(ibv_wc_read_qp_num(cq), server->self.qpn);
		expect_eq(ibv_wc_read_src_qp(cq), client->self.qpn);
		expect_eq(ibv_wc_read_slid(cq), client->self.lid);
		expect(!ibv_wc_read_sl(cq) && !ibv_wc_read_dlid_path_bits(cq));
		expect_ok(ibv_wc_read_vendor_err(cq));
		expect(ibv_wc_read_completion_ts(cq) >= times[i]);
		expect(ibv_wc_read_completion_ts(cq) <= device_clock(server));
	}
	ibv_end_poll(cq);
	expect_received(server, 2, OK);
}

enum {
	THREADS = 4,
	PER_THREAD = 1000
};
static atomic_int seen[THREADS * PER_THREAD];
static atomic_int next_id;

/* Each thread keeps one request in flight, and reaps whichever completes. */
static void *add_and_reap(void *unused)
{
	for (int i = 0; i < PER_THREAD; i++) {
		struct ibv_wc wc;

		post_send(client, IBV_WR_ATOMIC_FETCH_AND_ADD, .id = (uint64_t)next_id++,
			  .compare_add = 1);
		expect(poll_within(client, SEND_QUEUE, PATIENCE_MS, &wc) && wc.status == OK);
		seen[wc.wr_id]++;
	}
	return unused;
}

TEST_EACH(threads_share_a_qp_and_a_cq, variant, WAYS *APIS)
{
	pthread_t threads[THREADS];

	pair_open(.way = variant % WAYS, .api = variant / WAYS);
	/* One thread uses the objects first, as a device that biases its locks would like. */
	perform(client, OK, IBV_WR_RDMA_WRITE);
	for (int i = 0; i < THREADS; i++)
		expect_ok(pthread_create(&threads[i], NULL, add_and_reap, NULL));
	for (int i = 0; i < THREADS; i++)
		expect_ok(pthread_join(threads[i], NULL));
	for (int i = 0; i < ARRAY_SIZE(seen); i++)
		expect_eq(seen[i], 1);
	model_set_word(server, 0, model_word(server, 0) + ARRAY_SIZE(seen));
	expect_memory(server);
}

TEST(a_parent_domain_stands_for_its_pd)
{
	struct ibv_parent_domain_init_attr attr = { 0 };

	pair_create(CONFIG(0));
	attr.pd = client->pd;
	attr.td = own(client, ibv_alloc_td(client->context, &(struct ibv_td_init_attr){ 0 }));
	client->pd = own(client, ibv_alloc_parent_domain(client->context, &attr));
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
	expect_delivery(server, client, 100);
	expect_eq(destroy(client, attr.td), EBUSY);
	expect_eq(destroy(client, client->pd), EBUSY);
}

TEST(qps_and_cqs_that_share_keep_their_own_entries_and_events)
{
	struct ibv_qp *first;

	pair_open(.channel = true);
	first = server->qp;
	expect_ok(ibv_req_notify_cq(server->recv_cq, 0));
	expect_ok(ibv_req_notify_cq(server->send_cq, 0));
	send_empty_messages(3, 0);
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	send_empty_messages(2, 0);
	perform(server, OK, IBV_WR_RDMA_WRITE);
	expect_cq_event(server, server->recv_cq);
	expect_cq_event(server, server->send_cq);

	expect_ok(destroy(server, first));
	for (uint64_t id = 0; id < 2; id++)
		expect_eq(expect_received(server, id, OK).qp_num, server->self.qpn);
	expect_quiet(server);
}

static void *allocate_counted(struct ibv_pd *pd, void *count, size_t size, size_t alignment,
			      uint64_t type)
{
	(void)pd, (void)type;
	expect(alignment <= PAGE);
	++*(int *)count;
	return map_pages(size, MAP_PRIVATE);
}

static void free_counted(struct ibv_pd *pd, void *count, void *memory, uint64_t type)
{
	(void)pd, (void)memory, (void)type;
	--*(int *)count;
}

TEST(queues_of_a_parent_domain_come_from_its_allocator)
{
	int allocations = 0;
	struct ibv_parent_domain_init_attr domain = {
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = allocate_counted,
		.free = free_counted,
		.pd_context = &allocations,
	};
	struct ibv_cq_init_attr_ex cq = { .cqe = 16, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD };

	pair_create(CONFIG(0));
	domain.pd = client->pd;
	client->pd = own(client, ibv_alloc_parent_domain(client->context, &domain));
	cq.parent_domain = client->pd;
	client->send_cq = own(client, ibv_cq_ex_to_cq(ibv_create_cq_ex(client->context, &cq)));
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
	expect(allocations >= 2);
	end_close(client);
	expect_eq(allocations, 0);
}

static uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

TEST(wall_clock_timestamps_tell_the_time_of_day)
{
	const uint64_t second = 1000000000;
	struct ibv_cq_init_attr_ex attr = { .cqe = 4,
					    .wc_flags =
						    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK };
	uint64_t before = wall_clock();
	struct ibv_cq_ex *cq;
	uint64_t stamp;

	pair_create(CONFIG(0));
	cq = made(ibv_create_cq_ex(server->context, &attr));
	server->recv_cq = own(server, ibv_cq_ex_to_cq(cq));
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	send_empty_messages(1, 0);
	expect_ok(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }));
	stamp = ibv_wc_read_completion_wallclock_ns(cq);
	ibv_end_poll(cq);
	expect(stamp > before - second && stamp < wall_clock() + second);
}
