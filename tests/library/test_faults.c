/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* IBV_EXP_FAULTS fails the chosen calls, and touches nothing else. */
#include "mock.h"

static void plan(const char *faults)
{
	OK(ibv_exp_setenv(mock.context, "IBV_EXP_FAULTS", faults, 1));
}

TEST(the_nth_call_fails_on_each_context)
{
	setenv("IBV_EXP_FAULTS", "ibv_alloc_pd:2:ENOMEM, dealloc_pd : 2+ : 16", 1);
	for (int i = 0; i < 2; i++) {
		struct ibv_context *context = mock_open();
		struct ibv_pd *pd = MADE(ibv_alloc_pd(context));

		NOT_MADE(ibv_alloc_pd(context), ENOMEM, "call 2 of ibv_alloc_pd");
		OK(ibv_dealloc_pd(MADE(ibv_alloc_pd(context))));
		REFUSED(ibv_dealloc_pd(pd), EBUSY, "call 2");
		REFUSED(ibv_dealloc_pd(pd), EBUSY, "call 3");
	}
	EQ(mock.objects, 2);
}

TEST(only_the_named_slots_are_diverted)
{
	struct ibv_send_wr wr = { 0 }, *bad = NULL;
	struct verbs_context_exp block;

	mock_start();
	block = *MADE(verbs_get_exp_ctx(mock.context));
	SAME(mock.context->ops.post_send, mock.stable_ops->post_send);
	plan("post_send:2:enomem");
	SAME(mock.context->ops.post_recv, mock.stable_ops->post_recv);
	ck_assert_mem_eq(verbs_get_exp_ctx(mock.context), &block, sizeof(block));
	OK(ibv_post_send(mock.qp, &wr, &bad));
	REFUSED(ibv_post_send(mock.qp, &wr, &bad), ENOMEM, "ibv_post_send");
	SAME(bad, &wr);
	EQ(mock.send_count, 1);

	plan("post_send:1+:EIO");
	REFUSED(ibv_post_send(mock.qp, &wr, &bad), EIO, "call 1");
	plan("");
	OK(ibv_post_send(mock.qp, &wr, &bad));
	OK(ibv_close_device(mock.context));
}

TEST(each_verb_fails_in_its_own_convention)
{
	struct ibv_exp_query_intf_params params = { 0 };
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 1 };
	struct ibv_flow_attr flow = { .size = sizeof(flow) };
	enum ibv_exp_query_intf_status status = IBV_EXP_INTF_STAT_OK;
	struct ibv_exp_send_wr wr = { 0 }, *bad = NULL;
	struct ibv_device_attr_ex device;
	struct ibv_port_attr port;
	struct ibv_exp_wc wc;
	union ibv_gid gid;

	mock_start();
	plan("exp_post_send:1:EIO;ibv_exp_poll_cq:1:EIO,exp_query_intf:1:EIO,query_port:1:EIO,query_gid:1:EIO,"
	     "create_cq_ex:1:ENOTSUP,create_flow:1:EIO,query_device_ex:1:EIO,reg_mr:1:EIO");
	REFUSED(ibv_exp_post_send(mock.qp, &wr, &bad), EIO, "ibv_exp_post_send");
	SAME(bad, &wr);
	REFUSED_AS(ibv_exp_poll_cq(mock.cq, 1, &wc, sizeof(wc)), -EIO, EIO, "ibv_exp_poll_cq");
	EQ(ibv_exp_poll_cq(mock.cq, 1, &wc, sizeof(wc)), 0);
	NOT_MADE(ibv_exp_query_intf(mock.context, &params, &status), EIO, "query_intf");
	ck_assert(status != IBV_EXP_INTF_STAT_OK);
	REFUSED(ibv_query_port(mock.context, 1, &port), EIO, "query_port");
	OK(ibv_query_port(mock.context, 1, &port));
	REFUSED_AS(ibv_query_gid(mock.context, 1, 0, &gid), -1, EIO, "query_gid");
	NOT_MADE(ibv_create_cq_ex(mock.context, &cq_attr), EOPNOTSUPP, "create_cq_ex");
	NOT_MADE(ibv_create_flow(mock.qp, &flow), EIO, "create_flow");
	MADE(ibv_create_flow(mock.qp, &flow));
	REFUSED(ibv_query_device_ex(mock.context, NULL, &device), EIO, "query_device_ex");
	NOT_MADE(ibv_reg_mr(mock.pd, &gid, 1, 0), EIO, "ibv_reg_mr");
}

/* The call fails as planned, and names the verb. */
#define FAILS(verb, result, ...)                                                                   \
	(plan(#verb ":1:EDOM"), REFUSED_AS(verb(__VA_ARGS__), result, EDOM, #verb))

TEST(exported_verbs_fail_before_they_reach_the_provider)
{
	struct ibv_srq_init_attr srq_init = { 0 };
	struct ibv_qp_init_attr qp_init = { 0 };
	struct ibv_qp_attr qp_attr = { 0 };
	struct ibv_ah_attr ah_attr = { 0 };
	struct ibv_comp_channel *channel;
	struct ibv_device_attr device;
	struct ibv_async_event event;
	union ibv_gid gid = { 0 };
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	void *cq_context;
	__be16 pkey;
	int objects;

	mock_start();
	channel = MADE(ibv_create_comp_channel(mock.context));
	srq = MADE(ibv_create_srq(mock.pd, &srq_init));
	mr = MADE(ibv_reg_mr(mock.pd, &gid, 1, 0));
	ah = MADE(ibv_create_ah(mock.pd, &ah_attr));
	objects = mock.objects;
	FAILS(ibv_query_device, EDOM, mock.context, &device);
	FAILS(ibv_query_pkey, -1, mock.context, 1, 0, &pkey);
	FAILS(ibv_get_async_event, -1, mock.context, &event);
	FAILS(ibv_create_comp_channel, 0, mock.context);
	FAILS(ibv_get_cq_event, -1, channel, &cq, &cq_context);
	FAILS(ibv_destroy_comp_channel, EDOM, channel);
	FAILS(ibv_rereg_mr, IBV_REREG_MR_ERR_INPUT, mr, 0, NULL, NULL, 0, 0);
	FAILS(ibv_dereg_mr, EDOM, mr);
	FAILS(ibv_create_cq, 0, mock.context, 1, NULL, NULL, 0);
	FAILS(ibv_resize_cq, EDOM, mock.cq, 1);
	FAILS(ibv_destroy_cq, EDOM, mock.cq);
	FAILS(ibv_create_srq, 0, mock.pd, &srq_init);
	FAILS(ibv_modify_srq, EDOM, srq, &srq_init.attr, 0);
	FAILS(ibv_query_srq, EDOM, srq, &srq_init.attr);
	FAILS(ibv_destroy_srq, EDOM, srq);
	FAILS(ibv_create_qp, 0, mock.pd, &qp_init);
	FAILS(ibv_modify_qp, EDOM, mock.qp, &qp_attr, 0);
	FAILS(ibv_query_qp, EDOM, mock.qp, &qp_attr, 0, &qp_init);
	FAILS(ibv_attach_mcast, EDOM, mock.qp, &gid, 0);
	FAILS(ibv_detach_mcast, EDOM, mock.qp, &gid, 0);
	FAILS(ibv_destroy_qp, EDOM, mock.qp);
	FAILS(ibv_create_ah, 0, mock.pd, &ah_attr);
	FAILS(ibv_destroy_ah, EDOM, ah);
	EQ(mock.objects, objects);
}

static const char *const bad_plans[][2] = {
	{ "reg_mr", "VERB:N:ERRNO" },
	{ "reg_mr:1", "VERB:N:ERRNO" },
	{ "reg_mt:1:EIO", "\"reg_mt\" is not a verb" },
	{ "reg_mr:0:EIO", "\"0\" is not the number" },
	{ "reg_mr:-1:EIO", "\"-1\" is not the number" },
	{ "reg_mr:1x:EIO", "\"1x\" is not the number" },
	{ "reg_mr:1:EWHAT", "\"EWHAT\" is not an errno" },
	{ "reg_mr:1:", "is not an errno" },
	{ "alloc_pd:1:EIO,reg_mr:1:5000", "\"5000\" is not an errno" },
};

TEST_EACH(a_bad_plan_is_refused_whole, bad_plans)
{
	mock_start();
	REFUSED_AS(ibv_exp_setenv(mock.context, "IBV_EXP_FAULTS", bad_plans[_i][0], 1), -1, EINVAL,
		   bad_plans[_i][1]);
	MADE(ibv_alloc_pd(mock.context));
	setenv("IBV_EXP_FAULTS", bad_plans[_i][0], 1);
	NOT_MADE(ibv_open_device(mock_device()), EINVAL, "IBV_EXP_FAULTS");
}
