/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A child of fork can use the library, whatever the parent's other threads were doing in it. */
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mock.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
	PATIENCE_SECONDS = 20,
	FORKS = 50,
};

static sem_t entered, released;
static __thread bool stalls;
static struct ibv_exp_ec_calc *calc;

static void stall_if_chosen(void)
{
	if (stalls) {
		sem_post(&entered);
		sem_wait(&released);
	}
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	stall_if_chosen();
	return 0;
}

static int list_none(struct verbs_device **devices, int capacity, int others)
{
	stall_if_chosen();
	return 0;
}

/* These return whether they worked. An assertion would take a lock of Check's own. */

static bool post_a_task(void)
{
	struct ibv_recv_wr wr = { 0 };
	struct ibv_exp_task *bad,
		task = { .task_type = IBV_EXP_TASK_RECV, .item = { mock.qp, .recv_wr = &wr } };

	return !ibv_exp_post_task(mock.context, &task, &bad);
}

static bool list_devices(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	if (list)
		ibv_free_device_list(list);
	return list;
}

static bool change_a_setting(void)
{
	return !ibv_exp_setenv(mock.context, "ANY_NAME", "any value", 1);
}

static bool keep_state_beside_an_object(void)
{
	struct ibv_exp_res_domain_init_attr attr = { 0 };
	struct ibv_exp_res_domain *domain = ibv_exp_create_res_domain(mock.context, &attr);

	return domain && !ibv_exp_destroy_res_domain(mock.context, domain, NULL);
}

static uint8_t blocks[2][64];
static struct ibv_mr *mr;

static bool calculate(void)
{
	struct ibv_sge data = { (uintptr_t)blocks[0], sizeof(*blocks), mr->lkey };
	struct ibv_sge code = { (uintptr_t)blocks[1], sizeof(*blocks), mr->lkey };
	struct ibv_exp_ec_mem stripe = { &data, 1, &code, 1, sizeof(*blocks) };

	return !ibv_exp_ec_encode_async(calc, &stripe, NULL) && ibv_exp_ec_poll(calc, 1) == 1 &&
	       !ibv_exp_ec_encode_sync(calc, &stripe);
}

static bool use_every_lock(void)
{
	return post_a_task() && list_devices() && change_a_setting() &&
	       keep_state_beside_an_object() && calculate();
}

static void start(void)
{
	static const struct verbs_stable_ops ops = { sizeof(ops), .post_recv = post_recv };
	struct ibv_exp_ec_calc_init_attr attr = {
		.max_inflight_calcs = 1,
		.k = 1,
		.m = 1,
		.w = 8,
		.max_data_sge = 1,
		.max_code_sge = 1,
		.encode_matrix = (uint8_t[]){ 1 },
		.polling = 1,
	};

	setenv("IBV_EXP_HIDE_STOCK", "1", 1);
	mock_start();
	verbs_exp_set_ops(mock.context, &ops);
	verbs_exp_register_lister("none", list_none);
	mr = MADE(ibv_reg_mr(mock.pd, blocks, sizeof(blocks), IBV_ACCESS_LOCAL_WRITE));
	calc = MADE(ibv_exp_alloc_ec_calc(mock.pd, &attr));
}

static void use_every_lock_in_a_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		signal(SIGALRM, SIG_DFL);
		alarm(PATIENCE_SECONDS);
		_exit(!use_every_lock());
	}
	EQ(waitpid(child, &status, 0), child);
	ck_assert_msg(status == 0, "the child %s",
		      WIFSIGNALED(status) ? "hung or crashed" : "failed");
}

static bool (*const callers_of_providers[])(void) = { post_a_task, list_devices };

static void *stall_in(void *call)
{
	stalls = true;
	return (*(bool (*const *)(void))call)() ? call : NULL;
}

TEST_EACH(a_thread_that_is_inside_a_provider_holds_up_no_child, callers_of_providers)
{
	pthread_t thread;
	void *worked;

	start();
	OK(sem_init(&entered, 0, 0) || sem_init(&released, 0, 0));
	OK(pthread_create(&thread, NULL, stall_in, (void *)&callers_of_providers[_i]));
	OK(sem_wait(&entered));
	use_every_lock_in_a_child();
	OK(sem_post(&released));
	OK(pthread_join(thread, &worked));
	ck_assert(worked);
}

static void *keep_busy(void *done)
{
	while (!*(atomic_bool *)done)
		if (!post_a_task() || !change_a_setting() || !keep_state_beside_an_object() ||
		    !calculate())
			return NULL;
	return done;
}

TEST(a_fork_at_any_moment_leaves_every_lock_free)
{
	atomic_bool done = false;
	pthread_t thread;
	void *worked;

	start();
	OK(pthread_create(&thread, NULL, keep_busy, &done));
	for (int i = 0; i < FORKS; i++)
		use_every_lock_in_a_child();
	done = true;
	OK(pthread_join(thread, &worked));
	ck_assert(worked);
}
