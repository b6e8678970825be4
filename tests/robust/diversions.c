/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A verb that fails on demand has done nothing, and one that the device lacks says so. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "rig.h"

static void plan_failure(const char *verb)
{
	char plan[64];

	snprintf(plan, sizeof(plan), "%s:1:EXDEV", verb);
	expect_ok(ibv_exp_setenv(client->context, "IBV_EXP_FAULTS", plan, 1));
}

static void check_failed(bool succeeded)
{
	if (succeeded || !strstr(ibv_exp_last_error(), "IBV_EXP_FAULTS"))
		fail_test("the call did not fail as planned");
}

/* The first call fails, and the same call then works. These differ in what success looks like. */
#define remake(verb, ...)                                                                          \
	(HERE, plan_failure(#verb), check_failed(verb(__VA_ARGS__)), made(verb(__VA_ARGS__)))
#define redo(verb, ...)                                                                            \
	(HERE, plan_failure(#verb), check_failed(!verb(__VA_ARGS__)), expect_ok(verb(__VA_ARGS__)))

TEST(stable_verbs_work_after_a_planned_failure)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_srq_init_attr_ex shared = { .attr = { 4, 1, 0 },
					       .comp_mask = IBV_SRQ_INIT_ATTR_TYPE |
							    IBV_SRQ_INIT_ATTR_PD |
							    IBV_SRQ_INIT_ATTR_XRCD |
							    IBV_SRQ_INIT_ATTR_CQ,
					       .srq_type = IBV_SRQT_XRC };
	struct ibv_recv_wr *bad;
	struct ibv_srq *srq;
	struct ibv_mw *window;
	struct ibv_td *td;
	struct ibv_dm *dm;
	uint32_t number;

	pair_open(.way = ONE_PROCESS);
	shared.pd = client->pd;
	shared.cq = client->recv_cq;
	shared.xrcd = remake(ibv_open_xrcd, client->context, &domain);
	srq = remake(ibv_create_srq_ex, client->context, &shared);
	redo(ibv_get_srq_num, srq, &number);
	redo(ibv_post_srq_recv, srq, &(struct ibv_recv_wr){ 0 }, &bad);
	expect_ok(ibv_destroy_srq(srq));
	redo(ibv_close_xrcd, shared.xrcd);

	window = remake(ibv_alloc_mw, client->pd, IBV_MW_TYPE_1);
	redo(ibv_bind_mw, client->qp, window, &(struct ibv_mw_bind){ .bind_info.mr = client->mr });
	redo(ibv_dealloc_mw, window);
	td = remake(ibv_alloc_td, client->context, &(struct ibv_td_init_attr){ 0 });
	redo(ibv_dealloc_td, td);
	dm = remake(ibv_alloc_dm, client->context, &(struct ibv_alloc_dm_attr){ .length = 64 });
	expect_ok(
		ibv_dereg_mr(remake(ibv_reg_dm_mr, client->pd, dm, 0, 64, IBV_ACCESS_ZERO_BASED)));
	redo(ibv_free_dm, dm);
	own(client, remake(ibv_alloc_null_mr, client->pd));
	own(client, remake(ibv_alloc_parent_domain, client->context,
			   &(struct ibv_parent_domain_init_attr){ .pd = client->pd }));
	own(client, ibv_cq_ex_to_cq(remake(ibv_create_cq_ex, client->context,
					   &(struct ibv_cq_init_attr_ex){ .cqe = 1 })));
	redo(ibv_modify_cq, client->send_cq, &(struct ibv_modify_cq_attr){ 0 });
	redo(ibv_req_notify_cq, client->send_cq, 0);
	redo(ibv_query_rt_values_ex, client->context, &(struct ibv_values_ex){ 0 });
	expect_pair_works();
}

TEST(exp_memory_verbs_work_after_a_planned_failure)
{
	struct end *end = client = end_open(CONFIG(.memory = ON_DEMAND), false);
	struct ibv_exp_reg_mr_in region = { .pd = end->pd,
					    .length = PAGE,
					    .exp_access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR |
							  IBV_EXP_ACCESS_SHARED_MR_USER_READ };
	struct ibv_exp_create_mr_in indirect = {
		.pd = end->pd, .attr = { 4, IBV_EXP_MR_INDIRECT_KLMS, ALL_RIGHTS }
	};
	struct ibv_exp_memcpy_dm_attr copy = { .memcpy_dir = IBV_EXP_DM_CPY_TO_HOST,
					       .host_addr = end->buffer,
					       .length = 8 };
	struct ibv_exp_mkey_list_container_attr capacity = { .pd = end->pd,
							     .max_klm_list_size = 4 };
	struct ibv_exp_mkey_attr key = { 0 };
	struct ibv_exp_mkey_list_container *list;
	struct ibv_exp_dm *dm;
	struct ibv_mr *mr;

	mr = own(end, remake(ibv_exp_reg_mr, &region));
	own(end, remake(ibv_exp_reg_shared_mr, &(struct ibv_exp_reg_shared_mr_in){
						       .mr_handle = mr->handle, .pd = end->pd }));
	redo(ibv_exp_prefetch_mr, end->mr,
	     &(struct ibv_exp_prefetch_attr){ .addr = end->buffer, .length = PAGE });
	mr = own(end, remake(ibv_exp_create_mr, &indirect));
	redo(ibv_exp_query_mkey, mr, &key);
	expect_eq(key.max_klm_list_size, 4);
	list = remake(ibv_exp_alloc_mkey_list_memory, &capacity);
	redo(ibv_exp_dealloc_mkey_list_memory, list);
	dm = remake(ibv_exp_alloc_dm, end->context,
		    &(struct ibv_exp_alloc_dm_attr){ .length = 64 });
	redo(ibv_exp_memcpy_dm, dm, &copy);
	redo(ibv_exp_free_dm, dm);
}

TEST(exp_queue_verbs_work_after_a_planned_failure)
{
	struct ibv_exp_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct ibv_exp_dct_init_attr target;
	struct ibv_exp_qp_init_attr initiator;
	struct ibv_exp_res_domain *domain;
	struct ibv_exp_dct *dct;
	struct ibv_qp *qp;
	struct ibv_cq *cq;

	client = end_open(CONFIG(.transport = DC), false);
	end_create_qp(client, TARGET);
	target = dct_init_attributes(client);
	dct = remake(ibv_exp_create_dct, client->context, &target);
	redo(ibv_exp_query_dct, dct, &(struct ibv_exp_dct_attr){ 0 });
	redo(ibv_exp_arm_dct, dct, &(struct ibv_exp_arm_attr){ 0 });
	redo(ibv_exp_destroy_dct, dct);
	initiator = exp_qp_init_attributes(client);
	qp = own(client, remake(ibv_exp_create_qp, client->context, &initiator));
	redo(ibv_exp_modify_qp, qp, &reset, IBV_EXP_QP_STATE);
	cq = own(client, remake(ibv_exp_create_cq, client->context, 1, NULL, NULL, 0,
				&(struct ibv_exp_cq_init_attr){ 0 }));
	redo(ibv_exp_modify_cq, cq, &(struct ibv_exp_cq_attr){ 0 }, 0);
	domain = remake(ibv_exp_create_res_domain, client->context,
			&(struct ibv_exp_res_domain_init_attr){ 0 });
	redo(ibv_exp_destroy_res_domain, client->context, domain, NULL);
	redo(ibv_exp_query_device, client->context, &(struct ibv_exp_device_attr){ 0 });
	redo(ibv_exp_query_port, client->context, 1, &(struct ibv_exp_port_attr){ 0 });
	redo(ibv_exp_query_values, client->context, IBV_EXP_VALUES_HW_CLOCK,
	     &(struct ibv_exp_values){ 0 });
	redo(ibv_exp_query_gid_attr, client->context, 1, 0, &(struct ibv_exp_gid_attr){ 0 });
}

/* Stock would take our objects for a kernel device's, so these must never be passed on. */
TEST(verbs_of_later_releases_are_refused_by_name)
{
	static const char *const on_contexts[] = { "ibv_alloc_dmah", "ibv_query_port_speed",
						   "_ibv_query_comp_cntr_caps",
						   "ibv_create_comp_cntr" };
	static const char *const on_objects[] = {
		"ibv_dealloc_dmah",	 "ibv_dm_export_dmabuf_fd", "ibv_alloc_buf",
		"ibv_reg_buf_mr",	 "ibv_qp_attach_comp_cntr", "ibv_destroy_comp_cntr",
		"ibv_set_comp_cntr",	 "ibv_set_err_comp_cntr",   "ibv_inc_comp_cntr",
		"ibv_inc_err_comp_cntr", "ibv_read_comp_cntr",	    "ibv_read_err_comp_cntr",
	};
	struct end *end = end_open(CONFIG(0), false);

	for (int i = 0; i < ARRAY_SIZE(on_contexts) + ARRAY_SIZE(on_objects); i++) {
		bool on_context = i < ARRAY_SIZE(on_contexts);
		const char *name =
			on_context ? on_contexts[i] : on_objects[i - ARRAY_SIZE(on_contexts)];
		/* Every object begins with its context, and no other argument is looked at. */
		void (*verb)(void *first) = made(dlsym(RTLD_DEFAULT, name));

		errno = 0;
		verb(on_context ? (void *)end->context : end->pd);
		expect_eq(errno, EOPNOTSUPP);
		expect_reason(name);
	}
}
