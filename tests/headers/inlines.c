/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The inline verbs, against blocks laid out by hand. This file stands in for the library. */
#include <check.h>
#include <infiniband/verbs.h>

/* A library whose block and whose verbs_context are both larger than this header's. */
static struct {
	void *newer_slots[3];
	struct verbs_context_exp block;
	void *newer_ops[5];
	struct verbs_context extended;
} library;

static struct ibv_context *const context = &library.extended.context;
static struct verbs_context_exp *attach_result;
static int attach_calls;

struct verbs_context_exp *verbs_exp_attach(struct ibv_context *unused __attribute__((unused)))
{
	attach_calls++;
	errno = ENOMEM;
	return attach_result;
}

static int poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_exp_wc *wc, uint32_t wc_size)
{
	ck_assert_ptr_eq(cq->context, context);
	wc->wr_id = wc_size;
	return num_entries;
}

static int free_dm(struct ibv_exp_dm *dm)
{
	return (int)dm->handle;
}

static void set_up(void)
{
	memset(&library, 0, sizeof(library));
	attach_result = NULL;
	attach_calls = 0;
	library.block.sz = sizeof(library.newer_slots) + sizeof(library.block);
	library.block.drv_exp_ibv_poll_cq = poll_cq;
	library.block.exp_free_dm = free_dm;
	library.extended.sz = sizeof(library.newer_ops) + sizeof(library.extended);
	library.extended.has_comp_mask = VERBS_CONTEXT_EXP | VERBS_CONTEXT_QP;
	context->abi_compat = __VERBS_ABI_IS_EXTENDED;
}

static void expect_the_block_is_reached(void)
{
	struct ibv_cq cq = { .context = context };
	struct ibv_exp_dm dm = { .context = context, .handle = 7 };
	struct ibv_exp_wc wc = { 0 };

	ck_assert_int_eq(ibv_exp_poll_cq(&cq, 3, &wc, sizeof(wc)), 3);
	ck_assert_uint_eq(wc.wr_id, sizeof(wc));
	ck_assert_int_eq(ibv_exp_free_dm(&dm), 7);
}

START_TEST(a_block_before_the_context_is_found_without_a_call)
{
	expect_the_block_is_reached();
	ck_assert_int_eq(attach_calls, 0);
}

START_TEST(a_published_block_is_found_without_a_call)
{
	if (_i)
		context->abi_compat = &library.block + 1;
	else
		library.extended.has_comp_mask = (uintptr_t)(&library.block + 1);
	library.extended.sz = 0;
	expect_the_block_is_reached();
	ck_assert_int_eq(attach_calls, 0);
}

START_TEST(other_contexts_ask_the_library)
{
	attach_result = &library.block + 1;
	if (_i)
		context->abi_compat = NULL;
	else
		library.extended.has_comp_mask = 0;
	expect_the_block_is_reached();
	ck_assert_int_eq(attach_calls, 2);
}

START_TEST(a_failure_to_attach_is_reported)
{
	struct ibv_qp qp = { .context = context };
	struct ibv_exp_send_wr wr = { 0 }, *bad = NULL;

	library.extended.has_comp_mask = 0;
	ck_assert_int_eq(ibv_exp_post_send(&qp, &wr, &bad), -ENOMEM);
	ck_assert_ptr_eq(bad, &wr);
	ck_assert_int_eq(ibv_exp_query_device(context, NULL), ENOMEM);
	ck_assert_ptr_null(verbs_get_exp_ctx(NULL));
}

START_TEST(a_slot_beyond_an_older_block_is_neither_called_nor_set)
{
	struct ibv_exp_dm dm = { .context = context, .handle = 7 };

	library.block.sz = sizeof(library.block) - offsetof(struct verbs_context_exp, exp_free_dm);
	ck_assert_int_eq(ibv_exp_free_dm(&dm), 7);

	library.block.sz -= sizeof(void *);
	ck_assert_int_eq(ibv_exp_free_dm(&dm), ENOSYS);
	ck_assert_int_eq(errno, ENOSYS);
	verbs_set_exp_ctx_op(&library.block, exp_free_dm, NULL);
	ck_assert(library.block.exp_free_dm == free_dm);
}

START_TEST(an_empty_slot_fails_in_the_verbs_own_way)
{
	enum ibv_exp_query_intf_status status = IBV_EXP_INTF_STAT_OK;
	struct ibv_srq srq = { .context = context };
	struct ibv_exp_ops_wr op = { 0 }, *bad = NULL;

	ck_assert_ptr_null(ibv_exp_create_dct(context, NULL));
	ck_assert_int_eq(errno, ENOSYS);
	ck_assert_int_eq(ibv_exp_query_values(context, 0, NULL), -ENOSYS);
	ck_assert_int_eq(ibv_exp_use_priv_env(context), -1);
	ck_assert_int_eq(ibv_exp_post_srq_ops(&srq, &op, &bad), ENOSYS);
	ck_assert_ptr_eq(bad, &op);
	ck_assert_ptr_null(ibv_exp_query_intf(context, NULL, &status));
	ck_assert_int_eq(status, IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED);
}

START_TEST(timestamps_convert_on_both_sides_of_a_wrap)
{
	/* A 16-bit counter at 2.5 ns a cycle. */
	struct ibv_exp_clock_info clock = {
		.cycles = 0xfffe, .nsec = 1000, .mask = 0xffff, .mult = 5, .shift = 1
	};

	ck_assert_uint_eq(ibv_exp_cqe_ts_to_ns(&clock, 2), 1010);
	clock.cycles = 2;
	ck_assert_uint_eq(ibv_exp_cqe_ts_to_ns(&clock, 0xfffe), 990);
	clock.comp_mask = 1;
	ck_assert_uint_eq(ibv_exp_cqe_ts_to_ns(&clock, 2), 0);
	ck_assert_int_eq(errno, EINVAL);
}

int main(void)
{
	Suite *suite = suite_create("inlines");
	TCase *cases = tcase_create("dispatch");
	SRunner *runner = srunner_create(suite);
	int failed;

	tcase_add_checked_fixture(cases, set_up, NULL);
	tcase_add_test(cases, a_block_before_the_context_is_found_without_a_call);
	tcase_add_loop_test(cases, a_published_block_is_found_without_a_call, 0, 2);
	tcase_add_loop_test(cases, other_contexts_ask_the_library, 0, 2);
	tcase_add_test(cases, a_failure_to_attach_is_reported);
	tcase_add_test(cases, a_slot_beyond_an_older_block_is_neither_called_nor_set);
	tcase_add_test(cases, an_empty_slot_fails_in_the_verbs_own_way);
	tcase_add_test(cases, timestamps_convert_on_both_sides_of_a_wrap);
	suite_add_tcase(suite, cases);

	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed != 0;
}
