/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* How exp verbs resolve, what their entries check, and old and new tables. */
#include "mock.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int driver_calls;

static int driver_post_send(struct ibv_qp *qp, struct ibv_exp_send_wr *wr,
			    struct ibv_exp_send_wr **bad_wr)
{
	return ++driver_calls;
}

static int driver_modify_qp(struct ibv_qp *qp, struct ibv_exp_qp_attr *attr, uint64_t mask)
{
	return !++driver_calls;
}

static struct ibv_exp_dct *driver_create_dct(struct ibv_context *context,
					     struct ibv_exp_dct_init_attr *attr)
{
	static struct ibv_exp_dct dct = { .events_completed = 9 };

	return &dct;
}

static int driver_arm_dct(struct ibv_exp_dct *dct, struct ibv_exp_arm_attr *attr)
{
	return !++driver_calls;
}

static struct ibv_cq *driver_create_cq(struct ibv_context *context, int cqe,
				       struct ibv_comp_channel *channel, int comp_vector,
				       struct ibv_exp_cq_init_attr *attr)
{
	static struct ibv_cq cq;

	return &cq;
}

static struct ibv_mr *driver_reg_mr(struct ibv_exp_reg_mr_in *in)
{
	driver_calls++;
	return verbs_exp_fallback_ops()->drv_exp_reg_mr(in);
}

static struct verbs_exp_drv_ops driver = {
	.sz = sizeof(driver),
	.drv_exp_post_send = driver_post_send,
	.drv_exp_modify_qp = driver_modify_qp,
	.drv_exp_create_cq = driver_create_cq,
	.drv_exp_reg_mr = driver_reg_mr,
	.drv_exp_create_dct = driver_create_dct,
	.drv_exp_arm_dct = driver_arm_dct,
};

static void start_with_driver(void)
{
	mock.exp_ops = &driver;
	mock_start();
}

TEST(the_block_is_where_old_binaries_look)
{
	struct verbs_context_exp *block;
	struct verbs_context *extended;

	start_with_driver();
	extended = MADE(verbs_get_ctx(mock.context));
	ck_assert(extended->has_comp_mask & VERBS_CONTEXT_EXP);
	block = (struct verbs_context_exp *)((char *)(mock.context + 1) - extended->sz) - 1;
	SAME(verbs_get_exp_ctx(mock.context), block);
	SAME(verbs_exp_attach(mock.context), block + 1);
	EQ(block->sz, sizeof(*block));
	EQ((uintptr_t)mock.context % 64, 0);

	SAME(block->drv_exp_post_send, driver_post_send);
	SAME(block->drv_exp_modify_qp, driver_modify_qp);
	ck_assert(block->lib_exp_modify_qp != driver_modify_qp);
	SAME(block->drv_exp_query_device, NULL);
}

TEST(verbs_resolve_to_the_driver_then_a_fallback_then_nothing)
{
	struct ibv_context *without;

	start_with_driver();
	setenv("IBV_EXP_DRIVER_OPS", "Off", 1);
	without = mock_open();
	ck_assert_str_eq(source_of(mock.context, "post_send"), "driver");
	ck_assert_str_eq(source_of(mock.context, "arm_dct"), "driver");
	ck_assert_str_eq(source_of(mock.context, "poll_cq"), "fallback");
	ck_assert_str_eq(source_of(mock.context, "open_device"), "unsupported");
	ck_assert_str_eq(source_of(without, "post_send"), "fallback");
	ck_assert_str_eq(source_of(without, "arm_dct"), "unsupported");
	SAME(verbs_exp_verb_source(without, 1000), NULL);

	ck_assert_str_eq(source_of(without, "alloc_dm"), "unsupported");
	mock.attr.max_dm_size = 1;
	ck_assert_str_eq(source_of(without, "alloc_dm"), "fallback");
}

TEST(a_missing_op_fails_as_its_verb_always_did)
{
	struct ibv_exp_open_device_attr open_attr = { IBV_EXP_SET_ATTR_PEER_INFO, { 1, "peer" } };
	struct ibv_exp_arm_attr bad_mask = { 1 };
	struct ibv_exp_dct dct = { 0 };

	mock_start();
	dct.context = mock.context;
	REFUSED(ibv_exp_arm_dct(&dct, &bad_mask), ENOSYS, "ibv_exp_arm_dct");
	NOT_MADE(ibv_exp_create_dct(mock.context, NULL), ENOSYS, "ibv_exp_create_dct");
	REFUSED_AS(ibv_exp_poll_dc_info(mock.context, NULL, 0, 1), -1, ENOSYS, "poll_dc_info");
	REFUSED(ibv_exp_peer_commit_qp(mock.qp, NULL), ENOSYS, "peer_commit_qp");
	NOT_MADE(ibv_exp_open_device(mock_device(), &open_attr), ENOSYS, "ibv_exp_open_device");
	EQ(mock.open_contexts, 1);
}

TEST(an_older_provider_has_a_shorter_table)
{
	driver.sz = offsetof(struct verbs_exp_drv_ops, drv_exp_post_send);
	mock.device.sz = offsetof(struct verbs_device, node_guid);
	start_with_driver();
	ck_assert_str_eq(source_of(mock.context, "modify_qp"), "driver");
	ck_assert_str_eq(source_of(mock.context, "post_send"), "fallback");
	NOT_MADE(ibv_exp_create_dct(mock.context, NULL), ENOSYS, "create_dct");
	EQ(ibv_get_device_guid(mock.context->device), 0);
}

TEST(a_newer_provider_has_a_longer_table)
{
	struct {
		struct verbs_exp_drv_ops known;
		void (*unknown[64])(void);
	} newer = { driver, { abort } };

	memset(newer.unknown, 0x55, sizeof(newer.unknown));
	newer.known.sz = sizeof(newer);
	mock.exp_ops = &newer.known;
	mock_start();
	EQ(ibv_exp_post_send(mock.qp, NULL, NULL), 1);
	OK(ibv_close_device(mock.context));
}

TEST(a_newer_header_finds_an_older_block_too_short)
{
	struct ibv_exp_alloc_dm_attr attr = { .length = 4 };

	mock_start();
	MADE(verbs_get_exp_ctx(mock.context))->sz -=
		offsetof(struct verbs_context_exp, exp_post_srq_ops);
	NOT_MADE(ibv_exp_alloc_dm(mock.context, &attr), ENOSYS, "");
	ck_assert(verbs_get_exp_ctx_op(mock.context, exp_post_srq_ops));
}

TEST(driver_ops_cannot_change_after_open)
{
	mock_start();
	verbs_exp_set_drv_ops(mock.context, &driver);
	ck_assert(strstr(ibv_exp_last_error(), "init_context"));
	ck_assert_str_eq(source_of(mock.context, "post_send"), "fallback");
}

TEST(entries_check_masks_before_the_driver_runs)
{
	struct ibv_exp_qp_attr attr = { .qp_state = IBV_QPS_INIT, .comp_mask = 0x10 };
	struct ibv_exp_dct_init_attr init = { 0 };
	struct ibv_exp_arm_attr arm = { 1 };
	struct ibv_exp_dct *dct;
	struct ibv_srq srq;

	start_with_driver();
	REFUSED(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE), EINVAL,
		"comp_mask has unknown bits 0x10");
	NOT_MADE(ibv_exp_create_dct(mock.context, &init), EINVAL, "a pd, a cq and an srq");
	init = (struct ibv_exp_dct_init_attr){ .pd = mock.pd, .cq = mock.cq, .srq = &srq };
	dct = MADE(ibv_exp_create_dct(mock.context, &init));
	ck_assert(dct->context == mock.context && dct->pd == mock.pd && dct->cq == mock.cq &&
		  dct->srq == &srq && !dct->events_completed);
	REFUSED(ibv_exp_arm_dct(dct, &arm), EINVAL, "comp_mask");
	EQ(driver_calls, 0);

	attr.comp_mask = arm.comp_mask = 0;
	OK(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE));
	EQ(mock.qp->state, IBV_QPS_INIT);
	/* Old binaries hold this lock around DCT calls. */
	pthread_mutex_lock(&mock.context->mutex);
	OK(ibv_exp_arm_dct(dct, &arm));
	EQ(driver_calls, 2);
}

TEST(an_old_inline_counts_the_channel_itself)
{
	struct ibv_exp_cq_init_attr attr = { 0 };
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;

	start_with_driver();
	channel = MADE(ibv_create_comp_channel(mock.context));
	pthread_mutex_lock(&mock.context->mutex);
	cq = verbs_get_exp_ctx(mock.context)->exp_create_cq(mock.context, 1, channel, 0, &attr);
	EQ(++channel->refcnt, 1);
	pthread_mutex_unlock(&mock.context->mutex);
	OK(ibv_destroy_cq(cq));
	OK(ibv_destroy_comp_channel(channel));
}

TEST(a_fallbacks_objects_never_reach_the_driver)
{
	struct ibv_exp_alloc_dm_attr attr = { .length = 8 };
	struct ibv_exp_reg_mr_in in = { .length = 8 };

	start_with_driver();
	in.pd = mock.pd;
	MADE(ibv_exp_reg_mr(&in));
	EQ(driver_calls, 1);
	in.comp_mask = IBV_EXP_REG_MR_DM;
	in.dm = MADE(ibv_exp_alloc_dm(mock.context, &attr));
	MADE(ibv_exp_reg_mr(&in));
	EQ(driver_calls, 1);
}

TEST(a_foreign_plain_context_has_no_exp_verbs)
{
	struct ibv_context context = { 0 };

	REFUSED(ibv_exp_query_device(&context, NULL), ENOSYS, "ibv_open_device");
}

TEST(opcodes_have_names)
{
	ck_assert_str_eq(ibv_exp_wr_opcode_str(IBV_EXP_WR_UMR_FILL), "UMR_FILL");
	ck_assert_str_eq(ibv_exp_wc_opcode_str(IBV_EXP_WC_MASKED_FETCH_ADD), "MASKED_FETCH_ADD");
	ck_assert_str_eq(ibv_exp_wr_opcode_str(50), "unknown");
	ck_assert_str_eq(ibv_exp_wc_opcode_str(50), "unknown");
}
