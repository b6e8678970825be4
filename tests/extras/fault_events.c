/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Ports that go down and up, and fatal errors. */
#include "inject.h"

struct port_change {
	int port;
	enum ibv_event_type type;
};

static void await_port_event(struct end *end, void *argument)
{
	const struct port_change *change = argument;
	struct ibv_async_event event;

	expect(readable_within(end->context->async_fd, PATIENCE_MS));
	expect_ok(ibv_get_async_event(end->context, &event));
	ibv_ack_async_event(&event);
	expect_eq(event.event_type, change->type);
	expect_eq(event.element.port_num, change->port);
}

#define expect_port_event(end, port, type)                                                         \
	end_run(end, await_port_event, &(struct port_change){ port, type },                        \
		sizeof(struct port_change))

static enum ibv_port_state port_state(uint8_t port)
{
	struct ibv_port_attr attr;

	expect_ok(ibv_query_port(client->context, port, &attr));
	return attr.state;
}

TEST_EACH(a_port_goes_down_and_up_alone, variant, 2)
{
	pair_open(.device = variant ? "soft_2" : "soft_0", .global_route = variant);
	for (int again = 0; again < 2; again++)
		inject(client, "port2_down:now");
	expect_port_event(client, 2, IBV_EVENT_PORT_ERR);
	expect_eq(port_state(1), IBV_PORT_ACTIVE);
	expect_eq(port_state(2), IBV_PORT_DOWN);
	expect_delivery(client, server, 100);
	expect_delivery(server, client, 100);
	inject(client, "%s", "");
	expect_port_event(client, 2, IBV_EVENT_PORT_ACTIVE);
	expect_eq(port_state(2), IBV_PORT_ACTIVE);
	expect_no_event(client);
	expect_no_event(server);
}

TEST_EACH(nothing_crosses_a_port_that_is_down, variant, 2 * RELIABLE_TRANSPORTS * WAYS)
{
	pair_create(CONFIG(.way = variant % WAYS, .transport = variant / WAYS / 2));
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
	pair_connect(&hasty_link);
	/* These open whichever shortcut the way has. */
	for (int i = 0; i < 3; i++)
		perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8);
	model_copy(server, 0, client, 0, 8);
	inject(variant / WAYS % 2 ? client : server, "port_down:now");
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .remote = 64, .length = 8);
	expect_reason("is down, as IBV_SOFT_FAULTS asks");
	expect_memory(server);
}

TEST_EACH(a_connection_rides_out_a_short_outage, variant, 2 * WAYS)
{
	struct link link = patient_link;
	uint64_t start = now_ns();

	link.timeout = variant < WAYS ? 0 : 15;
	pair_create(CONFIG(.way = variant % WAYS));
	pair_connect(&link);
	inject(client, "port_down:2:25ms");
	expect_delivery(client, server, 100);
	expect_eq(port_state(1), IBV_PORT_ACTIVE);
	expect_delivery(client, server, 30000);
	expect(now_ns() - start >= 25000000);
	expect_port_event(client, 1, IBV_EVENT_PORT_ERR);
	expect_port_event(client, 1, IBV_EVENT_PORT_ACTIVE);
}

TEST_EACH(datagrams_are_lost_at_a_port_that_is_down, variant, 2)
{
	pair_open(.way = RINGS, .transport = UD);
	inject(variant ? client : server, "port_down:now");
	post_receive(server, .id = 1, .length = 100);
	perform(client, OK, IBV_WR_SEND_WITH_IMM, .word = 1);
	expect_quiet(server);
	inject(variant ? client : server, "seed=1");
	perform(client, OK, IBV_WR_SEND_WITH_IMM, .word = 2);
	expect_eq(expect_received(server, 1, OK).imm_data, 2);
}

TEST(a_timed_fault_strikes_a_process_that_makes_no_call)
{
	uint64_t start;

	pair_open(.way = RINGS);
	start = now_ns();
	inject(server, "port_down:10ms:0.01s");
	expect_port_event(server, 1, IBV_EVENT_PORT_ERR);
	expect_port_event(server, 1, IBV_EVENT_PORT_ACTIVE);
	expect(now_ns() - start >= 20000000);
	expect_delivery(client, server, 100);
}

TEST_EACH(a_fatal_error_flushes_one_qp, way, WAYS)
{
	pair_open(.way = way);
	inject(client, "qp_fatal:2");
	post_receive(client, .id = 9);
	for (int i = 1; i <= 3; i++)
		post_send(client, IBV_WR_RDMA_READ, .id = i, .length = 8);
	for (int i = 1; i <= 3; i++)
		expect_sent(client, i, i == 1 ? OK : IBV_WC_WR_FLUSH_ERR);
	expect_reason("fatal error of the QP");
	expect_received(client, 9, IBV_WC_WR_FLUSH_ERR);
	expect_event(client, IBV_EVENT_QP_FATAL, client->qp);
	expect_state(server, IBV_QPS_RTS);
	pair_connect(&patient_link);
	perform(client, OK, IBV_WR_RDMA_READ, .length = 8);
}

TEST(a_timed_fatal_error_spares_qps_in_reset)
{
	struct ibv_qp *busy;

	pair_open();
	busy = client->qp;
	end_create_qp(client, INITIATOR);
	inject(client, "qp_fatal:1ms");
	expect_event(client, IBV_EVENT_QP_FATAL, busy);
	expect_no_event(client);
	expect_state(client, IBV_QPS_RESET);
}

TEST_EACH(a_dead_device_stays_dead_and_can_be_closed, way, WAYS)
{
	pair_open(.way = way);
	post_receive(client, .id = 1);
	inject(client, "device_fatal:1");
	perform(client, IBV_WC_WR_FLUSH_ERR, IBV_WR_SEND);
	expect_received(client, 1, IBV_WC_WR_FLUSH_ERR);
	expect_event(client, IBV_EVENT_DEVICE_FATAL, NULL);
	inject(client, "%s", "");
	expect_no_event(client);
	expect_eq(port_state(1), IBV_PORT_DOWN);
	expect_null(ibv_alloc_pd(client->context), EIO);
	pair_connect(&hasty_link);
	perform(server, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	expect_memory(client);
}
