/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* How plans of faults are read, and the limits that they lower. */
#include <stdlib.h>

#include "inject.h"

static const struct {
	const char *plan, *cause;
} bad_plans[] = {
	{ "sned:1:12", "\"sned\" is not send" },
	{ "send", "looks like send:3:" },
	{ "send:1", "looks like send:3:" },
	{ "drop:1:2", "looks like drop:" },
	{ "send:0:12", "\"0\" is not a count" },
	{ "send:-1:12", "\"-1\" is not a count" },
	{ "drop:5-3", "\"5-3\" is not a count" },
	{ "drop:101%", "\"101%\" is not a count" },
	{ "drop:99999999999999999999", "is not a count" },
	{ "drop:5ms", "\"5ms\" is not a count" },
	{ "drop:", "\"\" is not a count" },
	{ "send:1:SUCCESS", "not an error status" },
	{ "send:1:0", "not an error status" },
	{ "send:1:", "not an error status" },
	{ "delay:1:5", "\"5\" is not a time" },
	{ "delay:1:99999999999s", "is not a time" },
	{ "port_down:soon", "\"soon\" is not a count" },
	{ "max_qps=3", "\"max_qps\" is not seed" },
	{ "max_qp=1000000", "max_qp=1000000: must be from 0 to" },
	{ "max_sge=0", "must be from 1 to" },
	{ "seed=x", "seed=x" },
};

TEST_EACH(a_bad_plan_is_refused_and_changes_nothing, variant, ARRAY_SIZE(bad_plans))
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL));

	pair_open();
	inject(client, "send:1:GENERAL_ERR");
	expect_eq(ibv_exp_setenv(client->context, "IBV_SOFT_FAULTS", bad_plans[variant].plan, 1),
		  -1);
	expect_reason(bad_plans[variant].cause);
	expect_eq(ibv_exp_setenv(client->context, "IBV_SOFT_FAULTS", "drop:1", 0), -1);
	perform(client, IBV_WC_GENERAL_ERR, IBV_WR_SEND);

	setenv("IBV_SOFT_FAULTS", bad_plans[variant].plan, 1);
	expect_null(ibv_open_device(client->context->device), EINVAL);
	expect_reason("IBV_SOFT_FAULTS");
	expect_reason(bad_plans[variant].cause);
	ibv_free_device_list(devices);
}

TEST(a_plan_has_at_most_32_rules)
{
	char plan[33 * 6 + 1];

	pair_open();
	for (size_t i = 0; i < 33; i++)
		snprintf(plan + i * 6, 7, "rnr:9,");
	expect_ok(ibv_exp_setenv(client->context, "IBV_SOFT_FAULTS", plan + 6, 1));
	expect_eq(ibv_exp_setenv(client->context, "IBV_SOFT_FAULTS", plan, 1), -1);
	expect_reason("more than 32 rules");
}

TEST(lowered_limits_are_reported)
{
	struct ibv_device_attr attr;
	struct ibv_port_attr port;

	pair_open();
	inject(client, "max_pd=1,max_mr=2,max_mw=3,max_cq=4,max_qp=5,max_srq=6,max_ah=7,max_dct=8,"
		       "max_qp_wr=9,max_srq_wr=10,max_sge=11,max_srq_sge=12,max_cqe=13,"
		       "max_qp_rd_atom=14,max_ctx_res_domain=15,max_mr_size=1 MiB,max_msg_sz=8k");
	expect_ok(ibv_query_device(client->context, &attr));
	expect_ok(ibv_query_port(client->context, 1, &port));
	{
		struct ibv_exp_device_attr exp = exp_attributes(client);
		const int reported[] = {
			attr.max_pd,	 attr.max_mr,	      attr.max_mw,
			attr.max_cq,	 attr.max_qp,	      attr.max_srq,
			attr.max_ah,	 (int)exp.max_dct,    attr.max_qp_wr,
			attr.max_srq_wr, attr.max_sge,	      attr.max_srq_sge,
			attr.max_cqe,	 attr.max_qp_rd_atom, (int)exp.max_ctx_res_domain
		};

		for (int i = 0; i < ARRAY_SIZE(reported); i++)
			expect_eq(reported[i], i + 1);
	}
	expect_eq(attr.max_mr_size, MIB);
	expect_eq(port.max_msg_sz, 8 * KIB);
	expect_ok(ibv_query_device(server->context, &attr));
	expect_eq(attr.max_qp, server->device.orig_attr.max_qp);
}

TEST_EACH(lowered_limits_are_enforced_until_lifted, way, WAYS)
{
	struct ibv_qp_init_attr_ex attr;

	pair_open(.way = way);
	inject(client, "max_pd=2,max_cqe=7,max_mr_size=4k,max_msg_sz=4k,max_inline_data=0");
	own(client, ibv_alloc_pd(client->context));
	expect_null(ibv_alloc_pd(client->context), ENOMEM);
	expect_reason("max_pd");
	expect_null(ibv_create_cq(client->context, 8, NULL, NULL, 0), EINVAL);
	expect_null(ibv_reg_mr(client->pd, client->model, 4097, 0), EINVAL);
	attr = qp_init_attributes(client, INITIATOR);
	attr.cap.max_inline_data = 1;
	expect_null(ibv_create_qp_ex(client->context, &attr), EINVAL);
	perform(client, OK, IBV_WR_RDMA_WRITE, .length = 4096);
	perform(client, IBV_WC_LOC_LEN_ERR, IBV_WR_RDMA_WRITE, .length = 4097);
	inject(client, "%s", "");
	own(client, ibv_alloc_pd(client->context));
}
