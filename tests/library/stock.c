/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The stable path on a real device is stock's own. These tests need Soft-RoCE as rxe0. */
#include <dlfcn.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include "mock.h"

#define STOCK(function)                                                                            \
	((typeof(&(function)))MADE(                                                                \
		dlvsym(MADE(dlopen("libibverbs.so.1", RTLD_NOW)), #function, "IBVERBS_1.1")))

static struct ibv_context *open_real(void)
{
	struct ibv_device **list = MADE(ibv_get_device_list(NULL));
	struct ibv_context *context = MADE(ibv_open_device(MADE(list[0])));

	ck_assert_str_eq(context->device->name, "rxe0");
	ibv_free_device_list(list);
	return context;
}

static struct ibv_context *open_behind_our_back(void)
{
	return MADE(STOCK(ibv_open_device)(MADE(STOCK(ibv_get_device_list)(NULL))[0]));
}

static void use_exp_verbs(struct ibv_context *context)
{
	struct ibv_exp_reg_mr_in in = { .pd = MADE(ibv_alloc_pd(context)),
					.length = 4096,
					.exp_access = IBV_EXP_ACCESS_ALLOCATE_MR };
	struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
	struct ibv_exp_cq_init_attr attr = { 0 };
	struct ibv_cq *cq = MADE(ibv_exp_create_cq(context, 4, NULL, channel, 0, &attr));

	OK(ibv_dereg_mr(MADE(ibv_exp_reg_mr(&in))));
	ck_assert(!is_mapped(in.addr));
	EQ(channel->refcnt, 1);
	OK(ibv_destroy_cq(cq));
	OK(ibv_destroy_comp_channel(channel));
	OK(ibv_dealloc_pd(in.pd));
}

TEST(every_slot_of_a_stock_context_is_stocks_own)
{
	struct ibv_context *ours = open_real(), *stocks = open_behind_our_back();
	struct verbs_context seen, expected = *MADE(verbs_get_ctx(stocks));

	use_exp_verbs(ours);
	seen = *MADE(verbs_get_ctx(ours));
	ck_assert(seen.has_comp_mask && seen.has_comp_mask % 64 == 0 &&
		  !(seen.has_comp_mask & VERBS_CONTEXT_EXP));
	seen.priv = expected.priv;
	ck_assert_mem_eq(&seen, &expected, offsetof(struct verbs_context, has_comp_mask));
	ck_assert_mem_eq(&ours->ops, &stocks->ops, sizeof(ours->ops));
	OK(ibv_close_device(ours));
	OK(ibv_close_device(stocks));
}

static void *find_block(void *context)
{
	return verbs_get_exp_ctx(context);
}

TEST(a_context_opened_behind_our_back_gets_one_block)
{
	struct ibv_context *context = open_behind_our_back();
	pthread_t thread;
	void *here, *there;

	EQ(verbs_get_ctx(context)->has_comp_mask, 0);
	OK(pthread_create(&thread, NULL, find_block, context));
	here = MADE(find_block(context));
	OK(pthread_join(thread, &there));
	SAME(here, there);
	use_exp_verbs(context);
	OK(ibv_close_device(context));
}

TEST(a_context_from_librdmacm_takes_exp_verbs)
{
	struct ibv_context **contexts = MADE(rdma_get_devices(NULL));

	use_exp_verbs(MADE(contexts[0]));
	rdma_free_devices(contexts);
}

TEST(importing_a_real_device_is_safe_beside_ours)
{
	struct ibv_context *context = open_real(), *imported;

	mock_device();
	imported = ibv_import_device(dup(context->cmd_fd));
	if (imported)
		use_exp_verbs(imported);
	else
		EQ(errno, EOPNOTSUPP);
	use_exp_verbs(context);
}

TEST(real_and_software_devices_work_side_by_side)
{
	struct ibv_context *real, *software;

	SAME(find_device("soft_0"), NULL);
	setenv("IBV_SOFT_DEVICES", "soft_0", 1);
	real = open_real();
	software = MADE(ibv_open_device(MADE(find_device("soft_0"))));
	use_exp_verbs(software);
	use_exp_verbs(real);
	OK(ibv_close_device(software));
	use_exp_verbs(real);
	setenv("IBV_EXP_HIDE_STOCK", "1", 1);
	SAME(find_device("rxe0"), NULL);
}

TEST(plugins_match_by_kernel_driver)
{
	static const struct verbs_exp_match rxe[] = { { .driver_id = RDMA_DRIVER_RXE }, { 0 } };
	static const struct verbs_exp_match mlx5[] = { { .driver_id = RDMA_DRIVER_MLX5 }, { 0 } };
	static const struct verbs_exp_plugin right = { .sz = sizeof(right),
						       .name = "right",
						       .matches = rxe };
	static const struct verbs_exp_plugin wrong = { .sz = sizeof(wrong),
						       .name = "wrong",
						       .matches = mlx5 };
	struct ibv_context *context;

	verbs_exp_register_plugin(&right);
	verbs_exp_register_plugin(&wrong);
	context = open_real();
	ck_assert(verbs_exp_plugin_next(context, &right) &&
		  !verbs_exp_plugin_next(context, &wrong));
}

TEST(faults_reach_a_real_device)
{
	struct ibv_context *context = open_real();
	struct ibv_cq *cq = MADE(ibv_create_cq(context, 4, NULL, NULL, 0));
	struct ibv_wc wc;

	OK(ibv_exp_setenv(context, "IBV_EXP_FAULTS", "poll_cq:2:EIO,reg_mr:2:ENOMEM", 1));
	EQ(ibv_poll_cq(cq, 1, &wc), 0);
	REFUSED_AS(ibv_poll_cq(cq, 1, &wc), -EIO, EIO, "call 2");
	MADE(ibv_reg_mr(MADE(ibv_alloc_pd(context)), &wc, 1, 0));
	NOT_MADE(ibv_reg_mr(MADE(ibv_alloc_pd(context)), &wc, 1, 0), ENOMEM, "call 2");
}
