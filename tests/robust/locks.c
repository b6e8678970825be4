/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Processes that die or stop while they hold one of the fabric's shared locks. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inside.h"

enum {
	WIDE = 32
};

static struct ibv_xrcd *try_open_domain(struct ibv_context *context)
{
	return ibv_open_xrcd(
		context, &(struct ibv_xrcd_init_attr){
				 IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT });
}

/* Takes the lock of the directory and that of the records. Returns 0 or an errno value. */
static int visit_fabric(void)
{
	struct ibv_context *context = try_open();
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD };
	int error;

	if (!context)
		return errno;
	target.xrcd = try_open_domain(context);
	error = target.xrcd && ibv_create_qp_ex(context, &target) ? 0 : errno;
	expect_ok(ibv_close_device(context));
	return error;
}

static void visit_for_ever(void *unused)
{
	(void)unused;
	for (;;) {
		int error = visit_fabric();

		expect(!error || error == ETIMEDOUT);
	}
}

static void kill_child(pid_t child)
{
	int status = 0;

	expect_ok(kill(child, SIGKILL));
	expect_eq(waitpid(child, &status, 0), child);
	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

TEST_EACH(members_may_die_while_they_join_and_leave, round, rounds(2, 25))
{
	require_private_shm("64m");
	random_seed(round);
	expect_ok(visit_fabric());
	for (int i = 0; i < 20; i++) {
		pid_t visitors[] = { start_child(visit_for_ever, NULL),
				     start_child(visit_for_ever, NULL) };

		sleep_up_to_us(10000);
		kill_child(visitors[0]);
		expect_ok(visit_fabric());
		kill_child(visitors[1]);
		expect_clean_fabric();
	}
}

TEST_EACH(a_member_that_stops_while_joining_causes_at_worst_a_refusal, round, rounds(1, 10))
{
	struct ibv_context *resident;
	pid_t visitor;

	random_seed(round);
	/* With nobody else in the fabric, each visit builds it, and waiting for that is slow. */
	resident = round % 2 ? NULL : open_device(tested_device());
	visitor = start_child(visit_for_ever, NULL);
	for (int i = 0; i < (resident ? 20 : 5); i++) {
		int error;

		sleep_up_to_us(5000);
		expect_ok(kill(visitor, SIGSTOP));
		expect_eq(waitpid(visitor, NULL, WUNTRACED), visitor);
		error = visit_fabric();
		expect(!error || error == ETIMEDOUT);
		expect_ok(kill(visitor, SIGCONT));
	}
	kill_child(visitor);
	expect_ok(visit_fabric());
	if (resident)
		expect_ok(ibv_close_device(resident));
}

static void join_and_wait(void *joined)
{
	struct ibv_context *context = open_device(tested_device());

	/* Nobody leaves before all have joined, so all must be in one directory. */
	atomic_fetch_add((atomic_int *)joined, 1);
	while (atomic_load((atomic_int *)joined) > 0)
		sleep_ms(1);
	expect_ok(ibv_close_device(context));
}

TEST_EACH(racing_founders_end_up_in_one_fabric, round, rounds(5, 200))
{
	atomic_int *joined = map_pages(PAGE, MAP_SHARED);
	uint64_t deadline = deadline_in(PATIENCE_MS);
	pid_t founders[6];

	require_private_shm("64m");
	for (int i = 0; i < ARRAY_SIZE(founders); i++)
		founders[i] = start_child(join_and_wait, joined);
	while (atomic_load(joined) < ARRAY_SIZE(founders) && now_ns() < deadline)
		sleep_ms(1);
	expect_eq(count_paths("/dev/shm/*/*/registry"), 1);
	expect_eq(count_paths("/dev/shm/*/*/[0-9]*"), ARRAY_SIZE(founders));
	atomic_store(joined, 0);
	for (int i = 0; i < ARRAY_SIZE(founders); i++)
		expect_child_passes(founders[i]);
	expect_clean_fabric();
}

/* These are held for nanoseconds, which no random signal would hit. */
static void take_registry_locks(struct end *end, void *unused)
{
	struct soft_registry *registry = to_transport(end->context)->node.registry;

	(void)unused;
	expect_ok(pthread_mutex_lock(&registry->records_lock));
	for (int i = 0; i < SOFT_ATOMIC_STRIPES; i++)
		expect_ok(pthread_mutex_lock(&registry->atomic_locks[i]));
}

static void post_wide_add(struct end *end)
{
	static const uint64_t one[WIDE / 8] = { 1 }, no_boundaries[WIDE / 8];
	struct request request = { .length = WIDE };
	struct ibv_exp_send_wr wr = exp_request(end, &request);

	wr.exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD;
	wr.exp_send_flags |= IBV_EXP_SEND_EXT_ATOMIC_INLINE;
	wr.ext_op.masked_atomics.log_arg_sz = 5;
	wr.ext_op.masked_atomics.remote_addr = end->target.base;
	wr.ext_op.masked_atomics.rkey = end->target.rkey;
	wr.ext_op.masked_atomics.wr_data.inline_data.op.fetch_add =
		(struct ibv_exp_fetch_add){ (uintptr_t)one, (uintptr_t)no_boundaries };
	expect_ok(try_exp_send(end, &wr));
}

TEST(the_registrys_locks_outlive_their_holder)
{
	struct end *holder = end_open(CONFIG(0), true);

	end_run(holder, take_registry_locks, NULL, 0);
	end_stop(holder);
	pair_open(.way = RINGS, .max_atomic_arg = WIDE);
	expect_null(try_open_domain(client->context), ETIMEDOUT);
	expect_pair_works();
	post_wide_add(client);
	expect_quiet(client);

	end_kill(holder);
	expect_sent(client, 0, OK);
	model_set_word(server, 0, model_word(server, 0) + 1);
	expect_memory(server);
	own(client, try_open_domain(client->context));
}
