/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Peers that are killed or stopped at random moments of two-way traffic. */
#include <signal.h>

#include "stream.h"

/* Far above the retry budget of hasty_link, and below the device's patience with a slow peer. */
enum {
	GIVE_UP_MS = 8000,
	VICTIMS = 4
};

struct storm {
	struct stream bystander, doomed;
	struct end *witness, *victim;
};

static void begin(struct storm *storm, int round)
{
	random_seed(round);
	storm->bystander =
		stream_with_peer(&storm->witness, RINGS + round % FAR_WAYS, &patient_link);
}

/* The new connection shares the bystander's context, and so its lock, engine and rings' list. */
static void add_victim(struct storm *storm, const struct link *link)
{
	struct end *base = storm->bystander.end;
	struct end *end = sibling_of(base, RC, INITIATOR);
	struct ibv_exp_reg_mr_in in = { .pd = end->pd,
					.length = STREAM_BUFFER,
					.exp_access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR };

	end->mr = own(end, base->config.way == DIRECT
				   ? ibv_exp_reg_mr(&in)
				   : ibv_reg_mr(end->pd, map_pages(in.length, MAP_PRIVATE),
						in.length, ALL_RIGHTS));
	end->buffer = end->mr->addr;
	end->lkey = end->mr->lkey;
	end->self.rkey = end->mr->rkey;
	end->self.base = (uintptr_t)end->buffer;
	end_store(end);

	storm->victim = end_open(&base->config, true);
	end_create_qp(storm->victim, TARGET);
	connect_ends(end, storm->victim, link);
	stream_remotely(storm->victim, end);
	storm->doomed = stream_start(end, storm->victim);
}

/* Sometimes this is over before the link is even set up. */
static void run_for_a_moment(struct storm *storm)
{
	for (size_t steps = random_size(2000); steps; steps--) {
		stream_advance(&storm->doomed);
		stream_advance(&storm->bystander);
	}
	expect_eq(storm->doomed.failure, OK);
}

static void expect_only_the_victim_fails(struct storm *storm)
{
	uint64_t deadline = deadline_in(GIVE_UP_MS);

	while (stream_advance(&storm->doomed)) {
		stream_advance(&storm->bystander);
		expect(now_ns() < deadline);
	}
	expect_eq(storm->doomed.failure, IBV_WC_RETRY_EXC_ERR);
	stream_run(&storm->bystander, 3);
}

static void end_storm(struct storm *storm)
{
	expect_eq(stream_halt(storm->witness), OK);
	close_all_ends();
}

TEST_EACH(killed_peers_fail_their_own_connections_alone, round, rounds(12, 1000 / VICTIMS))
{
	bool isolated = try_private_shm("64m");
	struct storm storm;

	begin(&storm, round);
	for (int i = 0; i < VICTIMS; i++) {
		add_victim(&storm, &hasty_link);
		run_for_a_moment(&storm);
		end_kill(storm.victim);
		expect_only_the_victim_fails(&storm);
	}
	end_storm(&storm);
	if (isolated)
		expect_eq(count_paths("/dev/shm/*"), 0);
}

TEST_EACH(a_peer_that_stays_stopped_times_out_alone, round, rounds(6, 150))
{
	struct storm storm;

	begin(&storm, round);
	add_victim(&storm, &hasty_link);
	run_for_a_moment(&storm);
	end_stop(storm.victim);
	expect_only_the_victim_fails(&storm);
	/* What it finds in its rings on waking must still be right. */
	end_resume(storm.victim);
	stream_run(&storm.bystander, 10);
	stream_halt(storm.victim);
	end_storm(&storm);
}

TEST_EACH(short_stops_lose_nothing, round, rounds(3, 50))
{
	struct storm storm;

	begin(&storm, round);
	add_victim(&storm, &patient_link);
	for (int i = 0; i < 20; i++) {
		run_for_a_moment(&storm);
		end_stop(storm.victim);
		run_for_a_moment(&storm);
		end_resume(storm.victim);
	}
	stream_run(&storm.doomed, 3);
	stream_run(&storm.bystander, 3);
	expect_eq(stream_halt(storm.victim), OK);
	end_storm(&storm);
}

TEST_EACH(the_next_user_clears_up_after_everyone_is_killed, way, rounds(FAR_WAYS, 30))
{
	const struct config *config = CONFIG(.way = RINGS + way % FAR_WAYS, .size = STREAM_BUFFER);

	require_private_shm("64m");
	server = end_open(config, true);
	end_create_qp(server, TARGET);
	client = end_open(config, true);
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	stream_remotely(client, server);
	random_seed(way);
	sleep_up_to_us(5000);
	end_kill(client);
	end_kill(server);
	expect(count_paths("/dev/shm/*/*/*"));
	expect_clean_fabric();
}

/* A job that is suspended as a whole, or a process at a breakpoint, has not been kept waiting. */
TEST(time_that_the_requester_spends_stopped_does_not_count)
{
	const struct link link = { .timeout = 15, .retry_cnt = 7, .rights = REMOTE_RIGHTS };

	server = end_open(CONFIG(.way = RINGS), true);
	end_create_qp(server, TARGET);
	client = end_open(CONFIG(.way = RINGS), true);
	end_create_qp(client, INITIATOR);
	pair_connect(&link);
	end_stop(server);
	post_send(client, IBV_WR_RDMA_WRITE, .length = 8);
	sleep_ms(QUIET_MS);
	end_stop(client);
	sleep_ms(1200);
	end_resume(client);
	sleep_ms(QUIET_MS);
	end_resume(server);
	expect_sent(client, 0, OK);
}

TEST(a_qp_has_its_own_budget_with_a_peer_that_has_long_been_stopped)
{
	const struct link link = { .timeout = 15, .retry_cnt = 7, .rights = REMOTE_RIGHTS };
	struct end *earlier;

	pair_create(CONFIG(.way = RINGS));
	pair_connect(&link);
	earlier = sibling_of(client, RC, INITIATOR);
	end_bring_up(earlier, &link, IBV_QPS_RTS);
	end_stop(server);
	perform(earlier, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	post_send(client, IBV_WR_RDMA_WRITE, .length = 8);
	sleep_ms(5 * QUIET_MS);
	end_resume(server);
	expect_sent(client, 0, OK);
}
