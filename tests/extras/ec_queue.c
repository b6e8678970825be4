/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Asynchronous erasure coding: order, limits, callbacks, and the end of what it uses. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stripe.h"

static void submit(struct stripe *stripe, struct completion *completions, int count)
{
	for (int i = 0; i < count; i++) {
		completions[i] = COMPLETION;
		expect_ok(
			ibv_exp_ec_encode_async(stripe->calc, &stripe->mem, &completions[i].comp));
	}
}

TEST(polling_reports_in_order_and_frees_room)
{
	struct stripe *stripe = stripe_open(.calling = POLLED);
	struct completion completions[INFLIGHT];

	expect_eq(ibv_exp_ec_poll(stripe->calc, 5), 0);
	submit(stripe, completions, INFLIGHT);
	expect_eq(ibv_exp_ec_encode_async(stripe->calc, &stripe->mem, NULL), EOVERFLOW);
	expect_eq(ibv_exp_ec_poll(stripe->calc, 0), 0);
	expect_eq(ibv_exp_ec_poll(stripe->calc, 3), 3);
	for (int i = 0; i < INFLIGHT; i++)
		expect_eq(completions[i].calls, i < 3);
	expect_ok(ibv_exp_ec_encode_async(stripe->calc, &stripe->mem, NULL));
	/* The descriptors are the caller's again. */
	memset(stripe->blocks, 0, sizeof(stripe->blocks));
	expect_eq(ibv_exp_ec_poll(stripe->calc, 100), INFLIGHT - 2);
	model_encode(stripe);
	expect_memory(stripe->end);
	expect_eq(ibv_exp_ec_encode_send(stripe->calc, &stripe->mem, NULL, NULL), EINVAL);
	expect_reason("polling");
}

TEST(a_synchronous_call_comes_after_queued_work_and_calls_nobody_back)
{
	struct stripe *stripe = stripe_open(.k = 1, .m = 1, .w = 1, .calling = POLLED,
					    .given_matrix = &(uint8_t){ 1 });
	struct ibv_exp_ec_mem onward = { &stripe->blocks[1], 1, &stripe->blocks[2], 1,
					 stripe->size };
	struct completion first;

	submit(stripe, &first, 1);
	expect_ok(ibv_exp_ec_encode_sync(stripe->calc, &onward));
	expect_eq(first.calls, 0);
	for (int i = 1; i <= 2; i++)
		memcpy(modelled(stripe, i), modelled(stripe, 0), stripe->size);
	expect_memory(stripe->end);
	await_call(stripe, &first);
}

TEST(work_whose_region_has_gone_fails)
{
	struct stripe *stripe = stripe_open(.calling = POLLED);
	struct completion completion;

	submit(stripe, &completion, 1);
	expect_ok(destroy(stripe->end, stripe->end->mr));
	await_call(stripe, &completion);
	expect_eq(completion.comp.status, IBV_EXP_EC_CALC_FAIL);
	expect(!memcmp(stripe->end->buffer, stripe->end->model, stripe->end->config.size));
}

TEST(memory_can_be_unmapped_once_it_is_deregistered)
{
	struct stripe *stripe = stripe_open(.size = MIB, .calling = THREADED);
	struct completion completions[INFLIGHT];

	for (int round = 0; round < 20; round++) {
		uint8_t *pages = map_pages(MIB, MAP_PRIVATE);
		struct ibv_mr *mr =
			made(ibv_reg_mr(stripe->end->pd, pages, MIB, IBV_ACCESS_LOCAL_WRITE));

		stripe->blocks[4] = (struct ibv_sge){ (uintptr_t)pages, MIB, mr->lkey };
		submit(stripe, completions, INFLIGHT);
		await_call(stripe, &completions[0]);
		expect_ok(ibv_dereg_mr(mr));
		expect_ok(munmap(pages, MIB));
		await_call(stripe, &completions[INFLIGHT - 1]);
		expect_eq(completions[0].comp.status, IBV_EXP_EC_CALC_SUCCESS);
	}
}

static struct stripe *shared_stripe;
static sem_t may_go_on, has_finished;

static void free_own_calc(struct ibv_exp_ec_comp *comp)
{
	sem_wait(&may_go_on);
	expect_ok(destroy(shared_stripe->end, shared_stripe->calc));
	count_call(comp);
	sem_post(&has_finished);
}

TEST_EACH(a_callback_may_free_its_calculator, polled, 2)
{
	struct completion first = { .comp.done = free_own_calc }, later[3];

	shared_stripe = stripe_open(.calling = polled ? POLLED : THREADED);
	sem_init(&may_go_on, 0, 0);
	sem_init(&has_finished, 0, 0);
	expect_ok(ibv_exp_ec_encode_async(shared_stripe->calc, &shared_stripe->mem, &first.comp));
	submit(shared_stripe, later, 3);
	sem_post(&may_go_on);
	if (polled)
		expect_eq(ibv_exp_ec_poll(shared_stripe->calc, 10), 1);
	sem_wait(&has_finished);
	for (int i = 0; i < 3; i++) {
		expect_eq(later[i].calls, !polled);
		expect(polled || later[i].comp.status == IBV_EXP_EC_CALC_FAIL);
	}
	shared_stripe = NULL;
}

TEST_EACH(freeing_or_closing_reports_each_calculation_once, closes, 2)
{
	struct stripe *stripe = stripe_open(.size = MIB, .calling = THREADED);
	struct completion completions[INFLIGHT];

	submit(stripe, completions, INFLIGHT);
	if (closes) {
		expect_ok(ibv_close_device(stripe->end->context));
		stripe->end->context = NULL;
	} else {
		expect_ok(destroy(stripe->end, stripe->calc));
	}
	for (int i = 0; i < INFLIGHT; i++) {
		expect_eq(completions[i].calls, 1);
		expect(completions[i].comp.status <= IBV_EXP_EC_CALC_FAIL);
	}
}

static void *encode_often(void *argument)
{
	struct stripe *stripe = argument;

	for (int i = 0; i < 300; i++)
		calculate(stripe, encode, &stripe->mem);
	return NULL;
}

TEST_EACH(threads_share_a_calculator, polled, 2)
{
	struct stripe *stripe = stripe_open(.size = 100, .calling = polled ? POLLED : THREADED);
	struct stripe synchronous = *stripe;
	pthread_t threads[4];

	synchronous.calling = SYNC;
	for (int i = 0; i < ARRAY_SIZE(threads); i++)
		expect_ok(pthread_create(&threads[i], NULL, encode_often,
					 i % 2 ? stripe : &synchronous));
	for (int i = 0; i < ARRAY_SIZE(threads); i++)
		expect_ok(pthread_join(threads[i], NULL));
	model_encode(stripe);
	expect_memory(stripe->end);
}

TEST(a_child_of_fork_can_use_and_free_a_busy_calculator)
{
	struct stripe *stripe = stripe_open(.size = MIB, .calling = THREADED);
	struct completion completions[INFLIGHT];
	int status;
	pid_t child;

	submit(stripe, completions, INFLIGHT);
	child = fork();
	if (!child) {
		status = ibv_exp_ec_encode_sync(stripe->calc, &stripe->mem);
		ibv_exp_dealloc_ec_calc(stripe->calc);
		_exit(status || ibv_dereg_mr(stripe->end->mr));
	}
	expect_eq(waitpid(child, &status, 0), child);
	expect_eq(status, 0);
	await_call(stripe, &completions[INFLIGHT - 1]);
}
