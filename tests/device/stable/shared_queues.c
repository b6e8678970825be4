/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shared receive queues, and XRC, which is built on them. */
#include <fcntl.h>
#include <stdio.h>

#include "support/traffic.h"

static struct ibv_srq_attr query_srq(void)
{
	struct ibv_srq_attr attr;

	expect_ok(ibv_query_srq(server->srq, &attr));
	return attr;
}

TEST_EACH(qps_take_turns_at_one_srq, variant, TRANSPORTS * 2)
{
	struct end *senders[3];
	uint32_t qpns[3];

	server = end_open(CONFIG(.transport = variant / 2, .srq = true), false);
	for (int i = 0; i < 3; i++) {
		senders[i] = end_open(&server->config, variant % 2);
		end_create_qp(senders[i], INITIATOR);
		end_create_qp(server, TARGET);
		connect_ends(senders[i], server, &patient_link);
		qpns[i] = server->self.qpn;
	}
	for (size_t id = 0; id < 12; id++)
		post_receive(server, .id = id, .local = id * KIB, .length = KIB);
	for (size_t id = 0; id < 12; id++) {
		size_t sender = random_below(3);

		perform(senders[sender], OK, IBV_WR_SEND, .local = id, .length = 500);
		expect_eq(expect_received(server, id, OK).qp_num, qpns[sender]);
		model_copy(server, id * KIB + payload_offset(server), senders[sender], id, 500);
	}
	expect_memory(server);
}

TEST(a_qp_on_an_srq_takes_no_receives_of_its_own)
{
	struct ibv_recv_wr wr = { 0 };
	struct ibv_recv_wr *bad;

	pair_open(.srq = true);
	expect_eq(ibv_post_recv(server->qp, &wr, &bad), EINVAL);
}

/* perftest asks for it with -c DC. */
TEST(a_basic_srq_has_a_number_too)
{
	uint32_t number = 0;

	pair_create(CONFIG(.srq = true));
	expect_ok(ibv_get_srq_num(server->srq, &number));
}

TEST(the_limit_fires_once_when_the_queue_falls_below_it)
{
	pair_open(.srq = true);
	for (int i = 0; i < 6; i++)
		post_receive(server, 0);
	expect_eq(ibv_modify_srq(server->srq,
				 &(struct ibv_srq_attr){ .srq_limit = query_srq().max_wr + 1 },
				 IBV_SRQ_LIMIT),
		  EINVAL);
	expect_ok(ibv_modify_srq(server->srq, &(struct ibv_srq_attr){ .srq_limit = 4 },
				 IBV_SRQ_LIMIT));
	perform(client, OK, IBV_WR_SEND);
	perform(client, OK, IBV_WR_SEND);
	expect_no_event(server);
	expect_eq(query_srq().srq_limit, 4);
	perform(client, OK, IBV_WR_SEND);
	expect_event(server, IBV_EVENT_SRQ_LIMIT_REACHED, server->srq);
	expect_eq(query_srq().srq_limit, 0);
	perform(client, OK, IBV_WR_SEND);
	expect_no_event(server);
}

TEST(resizing_keeps_the_receives)
{
	uint64_t posted = 0;

	pair_open(.srq = true, .depth = 8, .cq_depth = 256);
	expect_delivery(client, server, 10);
	for (uint32_t size = 8; size <= 40; size += 32) {
		expect_ok(ibv_modify_srq(server->srq, &(struct ibv_srq_attr){ .max_wr = size },
					 IBV_SRQ_MAX_WR));
		expect(query_srq().max_wr >= size);
		for (; posted < query_srq().max_wr; posted++)
			post_receive(server, .id = posted, .local = posted, .length = 1);
		expect_eq(try_receive(server, REQUEST(0)), ENOMEM);
	}
	expect_eq(
		ibv_modify_srq(server->srq, &(struct ibv_srq_attr){ .max_wr = 2 }, IBV_SRQ_MAX_WR),
		EINVAL);
	for (uint64_t id = 0; id < posted; id++) {
		perform(client, OK, IBV_WR_SEND, .local = id, .length = 1);
		expect_received(server, id, OK);
	}
	model_copy(server, 0, client, 0, posted);
	expect_memory(server);
}

TEST(a_failed_qp_reaches_its_last_wqe_and_leaves_the_srq_alone)
{
	pair_open(.srq = true);
	post_receive(server, .id = 1);
	end_move(server, IBV_QPS_ERR);
	expect_event(server, IBV_EVENT_QP_LAST_WQE_REACHED, server->qp);
	expect_quiet(server);
	expect_ok(destroy(server, server->qp));

	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	perform(client, OK, IBV_WR_SEND);
	expect_received(server, 1, OK);
}

TEST(destroying_a_qp_returns_the_slots_of_its_unpolled_receives)
{
	pair_open(.srq = true, .depth = 8);
	send_empty_messages((int)query_srq().max_wr, 0);
	expect_eq(try_receive(server, REQUEST(0)), ENOMEM);
	expect_ok(destroy(server, server->qp));
	for (uint32_t i = 0; i < query_srq().max_wr; i++)
		post_receive(server, 0);
}

TEST(receive_buffers_are_checked_in_the_pd_of_the_srq)
{
	pair_create(CONFIG(.srq = true));
	server->pd = own(server, ibv_alloc_pd(server->context));
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	expect_delivery(client, server, 100);
}

static void open_domain(struct end *end, void *fd)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					   *(int *)fd, O_CREAT };

	end->xrcd = own(end, ibv_open_xrcd(end->context, &attr));
}

static struct end *open_in_domain(int fd, bool remote)
{
	struct end *end = end_open(CONFIG(.transport = XRC), remote);

	end_run(end, open_domain, &fd, sizeof(fd));
	end_create_qp(end, TARGET);
	return end;
}

/* Points the client's requests at the SRQ and the buffer of @end, through the same target QP. */
static void aim_at(const struct end *end)
{
	client->target.srqn = end->self.srqn;
	client->target.rkey = end->self.rkey;
	client->target.base = end->self.base;
}

TEST(one_xrc_connection_reaches_every_process_of_the_domain)
{
	int fd = fileno(made(tmpfile()));
	struct end *members[] = { open_in_domain(fd, true), open_in_domain(fd, true),
				  open_in_domain(fd, false) };

	client = end_with_qp(CONFIG(.transport = XRC));
	connect_ends(client, members[0], &patient_link);
	for (size_t round = 0; round < 12; round++) {
		struct end *member = members[round % 3];

		aim_at(member);
		expect_delivery(client, member, 1 + (uint32_t)random_size(50000));
		perform(client, OK, IBV_WR_RDMA_WRITE, .local = round, .remote = 7, .length = 999);
		model_copy(member, 7, client, round, 999);
		expect_memory(member);
	}
}

TEST(an_srq_of_another_domain_is_out_of_reach)
{
	struct end *outsider = open_in_domain(fileno(made(tmpfile())), false);

	pair_open(.transport = XRC);
	post_receive(outsider, .length = 100);
	aim_at(outsider);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_SEND, .length = 100);
	expect_quiet(outsider);
	expect_memory(outsider);
}

TEST(open_flags_decide_whether_a_domain_is_made)
{
	struct end *end = end_open(CONFIG(0), false);
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					   fileno(made(tmpfile())), 0 };
	struct ibv_xrcd *first;

	expect(!ibv_open_xrcd(end->context, &attr));
	attr.oflags = O_CREAT | O_EXCL;
	first = own(end, ibv_open_xrcd(end->context, &attr));
	expect(!ibv_open_xrcd(end->context, &attr));
	attr.oflags = 0;
	expect_ok(ibv_close_xrcd(made(ibv_open_xrcd(end->context, &attr))));
	expect_ok(destroy(end, first));
	expect(!ibv_open_xrcd(end->context, &attr));
}

static void destroy_own_qp(struct end *end, void *unused)
{
	(void)unused;
	expect_ok(destroy(end, end->qp));
}

TEST_EACH(an_opened_qp_outlives_its_creators_handle, remote, 2)
{
	int fd = fileno(made(tmpfile()));
	struct end *creator = open_in_domain(fd, remote);
	struct end *opener = open_in_domain(fd, false);
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = creator->self.qpn,
		.xrcd = opener->xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	client = end_with_qp(CONFIG(.transport = XRC));
	connect_ends(client, creator, &patient_link);
	opener->qp = own(opener, ibv_open_qp(opener->context, &attr));
	expect_eq(opener->qp->qp_num, creator->self.qpn);
	expect_eq(end_state(opener), IBV_QPS_RTS);
	end_run(creator, destroy_own_qp, NULL, 0);
	aim_at(opener);
	expect_delivery(client, opener, 100);

	expect_ok(destroy(opener, opener->qp));
	expect_null(ibv_open_qp(opener->context, &attr), EINVAL);
}

TEST(a_domain_dies_with_its_last_process)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					   fileno(made(tmpfile())), O_CREAT | O_EXCL };
	struct end *holder = open_in_domain(attr.fd, true);
	struct end *end = end_open(CONFIG(0), false);

	expect(!ibv_open_xrcd(end->context, &attr));
	end_kill(holder);
	own(end, ibv_open_xrcd(end->context, &attr));
}

TEST_EACH(a_receive_that_a_dead_sender_left_half_filled_completes_once, srq, 2)
{
	struct end *sender = end_open(CONFIG(.way = RINGS, .size = 32 * MIB), true);
	struct ibv_wc wc;

	server = end_open(CONFIG(.way = RINGS, .size = 32 * MIB, .srq = srq), true);
	end_create_qp(sender, INITIATOR);
	end_create_qp(server, TARGET);
	connect_ends(sender, server, &patient_link);
	expect_delivery(sender, server, 100);
	post_receive(server, .id = 1, .length = 32 * MIB);
	/* With the receiver stopped, the sender dies having sent what fits the ring. */
	end_stop(server);
	post_send(sender, IBV_WR_SEND, .length = 32 * MIB);
	end_kill(sender);
	end_resume(server);
	expect_quiet(server);
	end_move(server, IBV_QPS_ERR);

	if (poll_within(server, RECEIVE_QUEUE, QUIET_MS, &wc)) {
		expect(wc.wr_id == 1 && wc.status != OK);
	} else {
		/* An SRQ may keep the buffer for the next message instead. */
		expect(srq);
		client = end_with_qp(CONFIG(0));
		pair_connect(&patient_link);
		perform(client, OK, IBV_WR_SEND);
		expect_received(server, 1, OK);
	}
	expect_quiet(server);
}
