/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_exp_modify_cq() delays and merges completion events. */
#include "support/traffic.h"

enum {
	LONGEST_PERIOD_US = 65535
};

/* Returns the period in force, in nanoseconds. */
static uint64_t moderate(uint16_t count, uint16_t period)
{
	/* The third argument selects; the flags are not meant to be read. */
	struct ibv_exp_cq_attr attr = { .moderation = { count, period },
					.cq_cap_flags = UINT32_MAX };
	uint16_t longest = server->device.cq_mod_caps.max_cq_period;

	require(longest, "CQ moderation");
	if (period > longest)
		attr.moderation.cq_period = longest;
	expect_ok(ibv_exp_modify_cq(server->recv_cq, &attr, IBV_EXP_CQ_MODERATION));
	expect_ok(ibv_req_notify_cq(server->recv_cq, 0));
	return attr.moderation.cq_period * 1000ULL;
}

TEST(too_few_completions_wait_for_the_period_and_share_one_event)
{
	uint64_t period;
	uint64_t start;

	pair_open(.channel = true);
	period = moderate(8, 30000);
	start = now_ns();
	send_empty_messages(3, 0);
	/* The entries themselves are not held back. */
	for (uint64_t id = 0; id < 3; id++)
		expect_received(server, id, OK);
	expect_cq_event(server, server->recv_cq);
	expect(now_ns() - start >= period);
	expect(!readable_within(server->channel->fd, 2 * QUIET_MS));
}

/* Load can only make an event late, so one early event in many tries is proof. */
static void expect_event_before(uint64_t period, int messages)
{
	for (int attempt = 0; attempt < 50; attempt++) {
		uint64_t start = now_ns();
		bool early;

		send_empty_messages(messages, 0);
		expect_cq_event(server, server->recv_cq);
		early = now_ns() - start < period;
		for (int id = 0; id < messages; id++)
			expect_received(server, (uint64_t)id, OK);
		expect_ok(ibv_req_notify_cq(server->recv_cq, 0));
		if (early)
			return;
	}
	fail_here("the event always waited for the period");
}

TEST(the_count_cuts_the_period_short)
{
	uint64_t period;

	pair_open(.channel = true);
	period = moderate(8, LONGEST_PERIOD_US);
	expect_event_before(period, 8);
	moderate(0, 0);
	expect_event_before(period, 1);
}

TEST(a_cq_can_go_while_its_event_is_held)
{
	pair_open(.channel = true);
	moderate(8, 10000);
	send_empty_messages(1, 0);
	expect_ok(destroy(server, server->qp));
	expect_ok(destroy(server, server->recv_cq));
	expect(!readable_within(server->channel->fd, 2 * QUIET_MS));
}

TEST(unknown_bits_are_refused)
{
	struct end *end = end_open(CONFIG(0), false);
	struct ibv_exp_cq_attr attr = { .comp_mask = IBV_EXP_CQ_ATTR_RESERVED };
	struct ibv_exp_cq_init_attr init = { 0 };

	expect_eq(ibv_exp_modify_cq(end->send_cq, &attr, IBV_EXP_CQ_MODERATION), EINVAL);
	attr = (struct ibv_exp_cq_attr){ .cq_cap_flags = 2 };
	expect_eq(ibv_exp_modify_cq(end->send_cq, &attr, IBV_EXP_CQ_CAP_FLAGS), EINVAL);
	expect_null(ibv_exp_create_cq(end->context, 0, NULL, NULL, 0, &init), EINVAL);
	init.comp_mask = IBV_EXP_CQ_INIT_ATTR_RESERVED1;
	expect_null(ibv_exp_create_cq(end->context, 1, NULL, NULL, 0, &init), EINVAL);
}

TEST(an_exp_cq_holds_its_channel_and_raises_events)
{
	struct ibv_exp_cq_init_attr attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_FLAGS,
					     .flags = IBV_EXP_CQ_COMPRESSED_CQE };

	pair_create(CONFIG(0));
	server->channel = own(server, ibv_create_comp_channel(server->context));
	server->recv_cq = own(
		server, ibv_exp_create_cq(server->context, 15, &attr, server->channel, 0, &attr));
	expect(server->recv_cq->cqe >= 15 && server->recv_cq->cq_context == &attr);
	expect_eq(destroy(server, server->channel), EBUSY);
	end_create_qp(server, TARGET);
	pair_connect(&patient_link);
	expect_ok(ibv_req_notify_cq(server->recv_cq, 0));
	send_empty_messages(1, 0);
	expect_cq_event(server, server->recv_cq);
}
