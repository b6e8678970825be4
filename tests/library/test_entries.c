/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries check their arguments before the driver runs, and calls are routed by their objects. */
#include "mock.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int driver_calls;

/* A driver that has every op. Each sets EDOM, and returns 0 or NULL. */
#define DEFINE_OP(verb, type, parameters, ...)                                                     \
	static type driver_##verb parameters                                                       \
	{                                                                                          \
		driver_calls++;                                                                    \
		return (type)(intptr_t)!verbs_exp_refuse(NULL, EDOM, "reached " #verb);            \
	}
#define NAME_OP(verb, ...) .drv_exp_##verb = driver_##verb,
VERBS_EXP_FOR_EACH_VERB(DEFINE_OP)

static const struct verbs_exp_drv_ops every_op = { sizeof(every_op),
						   VERBS_EXP_FOR_EACH_VERB(NAME_OP) };

static void start_with_every_op(void)
{
	mock.exp_ops = &every_op;
	mock_start();
}

/* The call is refused for its mask while @mask is set, and reaches the driver once it is clear. */
#define CHECKS(mask, call)                                                                         \
	do {                                                                                       \
		(mask) = 1U << 30;                                                                 \
		driver_calls = 0;                                                                  \
		(void)(call);                                                                      \
		ck_assert_msg(errno == EINVAL && !driver_calls &&                                  \
				      strstr(ibv_exp_last_error(), "unknown bits 0x40000000"),     \
			      "%s", #call);                                                        \
		(mask) = 0;                                                                        \
		(void)(call);                                                                      \
		ck_assert_msg(driver_calls == 1, "%s: %s", #call, ibv_exp_last_error());           \
	} while (0)

TEST(entries_of_memory_verbs_refuse_unknown_bits)
{
	struct ibv_exp_mkey_list_container_attr list = { 0 };
	struct ibv_exp_reg_shared_mr_in shared = { 0 };
	struct ibv_exp_ec_calc_init_attr calc = { 0 };
	struct ibv_exp_prefetch_attr prefetch = { 0 };
	struct ibv_exp_rereg_mr_attr rereg = { 0 };
	struct ibv_exp_memcpy_dm_attr copy = { 0 };
	struct ibv_exp_alloc_dm_attr alloc = { 0 };
	struct ibv_exp_create_mr_in key = { 0 };
	struct ibv_exp_mkey_attr mkey = { 0 };
	struct ibv_exp_reg_mr_in reg = { 0 };
	struct ibv_exp_mw_bind bind = { 0 };
	struct ibv_exp_dm dm = { 0 };
	struct ibv_mr *mr;

	start_with_every_op();
	list.pd = shared.pd = key.pd = reg.pd = mock.pd;
	dm.context = mock.context;
	bind.qp = mock.qp;
	bind.mw = MADE(ibv_alloc_mw(mock.pd, IBV_MW_TYPE_1));
	mr = MADE(ibv_reg_mr(mock.pd, &dm, 1, 0));
	CHECKS(reg.comp_mask, ibv_exp_reg_mr(&reg));
	CHECKS(shared.comp_mask, ibv_exp_reg_shared_mr(&shared));
	CHECKS(rereg.comp_mask, ibv_exp_rereg_mr(mr, 0, NULL, NULL, 0, 0, &rereg));
	CHECKS(prefetch.comp_mask, ibv_exp_prefetch_mr(mr, &prefetch));
	CHECKS(prefetch.flags, ibv_exp_prefetch_mr(mr, &prefetch));
	CHECKS(bind.comp_mask, ibv_exp_bind_mw(&bind));
	CHECKS(key.comp_mask, ibv_exp_create_mr(&key));
	CHECKS(mkey.comp_mask, ibv_exp_query_mkey(mr, &mkey));
	CHECKS(list.comp_mask, ibv_exp_alloc_mkey_list_memory(&list));
	CHECKS(alloc.comp_mask, ibv_exp_alloc_dm(mock.context, &alloc));
	CHECKS(copy.comp_mask, ibv_exp_memcpy_dm(&dm, &copy));
	CHECKS(calc.comp_mask, ibv_exp_alloc_ec_calc(mock.pd, &calc));
}

TEST(entries_of_other_verbs_refuse_unknown_bits)
{
	struct ibv_exp_rwq_ind_table_init_attr table = { .ind_tbl = (void *)&table };
	struct ibv_exp_res_domain_init_attr domain = { 0 };
	struct ibv_exp_release_intf_params release = { 0 };
	struct ibv_exp_dct_init_attr dct_init = { .srq = (void *)&dct_init };
	struct ibv_exp_create_srq_attr srq = { 0 };
	struct ibv_exp_wq_init_attr wq_init = { 0 };
	struct ibv_exp_cq_init_attr cq_init = { 0 };
	struct ibv_exp_dct_attr dct_attr = { 0 };
	struct ibv_exp_wq_attr wq_attr = { 0 };
	struct ibv_exp_cq_attr cq_attr = { 0 };
	struct ibv_exp_values values = { 0 };
	struct ibv_exp_gid_attr gid = { 0 };
	struct ibv_exp_dct dct = { 0 };
	struct ibv_exp_wq wq = { 0 };
	struct ibv_context *context;

	start_with_every_op();
	context = dct.context = wq.context = mock.context;
	dct_init.pd = srq.pd = wq_init.pd = mock.pd;
	dct_init.cq = wq_init.cq = mock.cq;
	CHECKS(gid.comp_mask, ibv_exp_query_gid_attr(context, 1, 0, &gid));
	CHECKS(values.comp_mask, ibv_exp_query_values(context, 0, &values));
	CHECKS(domain.comp_mask, ibv_exp_create_res_domain(context, &domain));
	CHECKS(release.comp_mask, ibv_exp_release_intf(context, NULL, &release));
	CHECKS(cq_init.comp_mask, ibv_exp_create_cq(context, 1, NULL, NULL, 0, &cq_init));
	CHECKS(cq_attr.comp_mask, ibv_exp_modify_cq(mock.cq, &cq_attr, 0));
	CHECKS(srq.comp_mask, ibv_exp_create_srq(context, &srq));
	CHECKS(dct_init.comp_mask, ibv_exp_create_dct(context, &dct_init));
	CHECKS(dct_init.create_flags, ibv_exp_create_dct(context, &dct_init));
	CHECKS(dct_attr.comp_mask, ibv_exp_query_dct(&dct, &dct_attr));
	CHECKS(wq_init.comp_mask, ibv_exp_create_wq(context, &wq_init));
	CHECKS(wq_attr.attr_mask, ibv_exp_modify_wq(&wq, &wq_attr));
	CHECKS(table.comp_mask, ibv_exp_create_rwq_ind_table(context, &table));
}

TEST(a_qp_needs_a_home_and_known_flags)
{
	struct ibv_exp_qp_init_attr attr = { .comp_mask = IBV_EXP_QP_INIT_ATTR_XRCD };
	struct ibv_exp_rx_hash_conf hash = { 0 };

	start_with_every_op();
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EINVAL, "a pd or an xrcd");
	attr.xrcd = MADE(ibv_open_xrcd(mock.context, NULL));
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EDOM, "reached create_qp");
	attr.comp_mask = IBV_EXP_QP_INIT_ATTR_PD | IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS;
	attr.pd = MADE(ibv_alloc_pd(mock_open()));
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EINVAL, "another context");
	attr.pd = mock.pd;
	CHECKS(attr.exp_create_flags, ibv_exp_create_qp(mock.context, &attr));
	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_RX_HASH;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EINVAL, "rx_hash_conf");
	attr.rx_hash_conf = &hash;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EINVAL, "rwq_ind_tbl");
}

TEST(queues_name_the_member_that_they_lack)
{
	struct ibv_exp_create_srq_attr srq = { .srq_type = IBV_EXP_SRQT_XRC };
	struct ibv_exp_wq_init_attr wq = { .comp_mask = IBV_EXP_CREATE_WQ_FLAGS };
	struct ibv_exp_rwq_ind_table_init_attr table = { 0 };
	struct ibv_exp_dct_init_attr dct = { 0 };

	start_with_every_op();
	NOT_MADE(ibv_exp_create_srq(mock.context, &srq), EINVAL, "needs a pd");
	NOT_MADE(ibv_exp_create_wq(mock.context, &wq), EINVAL, "a pd and a cq");
	NOT_MADE(ibv_exp_create_dct(mock.context, &dct), EINVAL, "a pd, a cq and an srq");
	NOT_MADE(ibv_exp_create_rwq_ind_table(mock.context, &table), EINVAL, "ind_tbl");
	srq.pd = wq.pd = dct.pd = mock.pd;
	NOT_MADE(ibv_exp_create_wq(mock.context, &wq), EINVAL, "a pd and a cq");
	NOT_MADE(ibv_exp_create_dct(mock.context, &dct), EINVAL, "a pd, a cq and an srq");
	srq.comp_mask = IBV_EXP_CREATE_SRQ_CQ | IBV_EXP_CREATE_SRQ_XRCD;
	NOT_MADE(ibv_exp_create_srq(mock.context, &srq), EINVAL, "a cq and an xrcd");
	srq.cq = wq.cq = mock.cq;
	NOT_MADE(ibv_exp_create_srq(mock.context, &srq), EINVAL, "a cq and an xrcd");
	srq.srq_type = IBV_EXP_SRQT_TAG_MATCHING;
	NOT_MADE(ibv_exp_create_srq(mock.context, &srq), EINVAL, "tm_cap");
	EQ(driver_calls, 0);
	CHECKS(wq.flags, ibv_exp_create_wq(mock.context, &wq));
}

TEST(open_device_needs_a_peer_and_closes_on_failure)
{
	struct ibv_exp_open_device_attr attr = { 0 };

	mock.exp_ops = &every_op;
	NOT_MADE(ibv_exp_open_device(mock_device(), &attr), EINVAL, "PEER_INFO");
	attr.comp_mask = IBV_EXP_SET_ATTR_PEER_INFO;
	NOT_MADE(ibv_exp_open_device(mock_device(), &attr), EINVAL, "peer_name");
	EQ(mock.open_contexts, 0);
	attr.peer_info.peer_name = "peer";
	MADE(ibv_exp_open_device(mock_device(), &attr));
	EQ(driver_calls, 1);
}

TEST(queues_that_a_fallback_made_stay_with_the_fallback)
{
	struct verbs_exp_drv_ops ops = { sizeof(ops), .drv_exp_create_qp = driver_create_qp,
					 .drv_exp_query_intf = driver_query_intf };
	struct ibv_exp_rx_hash_conf hash = { .rwq_ind_tbl = (void *)&hash };
	struct ibv_exp_qp_init_attr attr = { .comp_mask = IBV_EXP_QP_INIT_ATTR_PD |
							  IBV_EXP_QP_INIT_ATTR_PORT,
					     .rx_hash_conf = &hash };
	struct ibv_exp_query_intf_params params = { 0 };
	enum ibv_exp_query_intf_status status;

	mock.exp_ops = &ops;
	mock_start();
	attr.pd = mock.pd;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EDOM, "reached create_qp");
	NOT_MADE(ibv_exp_query_intf(mock.context, &params, &status), EDOM, "reached query_intf");
	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_RX_HASH;
	params.intf = IBV_EXP_INTF_WQ;
	NOT_MADE(ibv_exp_create_qp(mock.context, &attr), EINVAL, "rx_hash_function");
	NOT_MADE(ibv_exp_query_intf(mock.context, &params, &status), EINVAL, "obj is NULL");
}

TEST(a_family_that_the_fallback_handed_out_is_not_the_drivers_to_release)
{
	struct verbs_exp_drv_ops ops = { sizeof(ops), .drv_exp_query_intf = driver_query_intf,
					 .drv_exp_release_intf = driver_release_intf };
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_WQ };
	struct ibv_exp_wq_init_attr wq = { .max_recv_wr = 1 };
	enum ibv_exp_query_intf_status status;

	mock.exp_ops = &ops;
	mock_start();
	wq.pd = mock.pd;
	wq.cq = mock.cq;
	params.obj = MADE(ibv_exp_create_wq(mock.context, &wq));
	OK(ibv_exp_release_intf(mock.context,
				MADE(ibv_exp_query_intf(mock.context, &params, &status)), NULL));
	EQ(driver_calls, 0);
	OK(ibv_exp_release_intf(mock.context, &params, NULL));
	EQ(driver_calls, 1);
}

/* A driver would take the wrapper for the start of its own, longer struct. */
TEST(a_shared_region_of_the_fallback_reaches_no_op_of_the_driver)
{
	struct verbs_exp_drv_ops ops = every_op;
	struct ibv_exp_reg_mr_in in = { .length = 4096,
					.exp_access = IBV_EXP_ACCESS_ALLOCATE_MR |
						      IBV_EXP_ACCESS_SHARED_MR_USER_READ };
	struct ibv_exp_prefetch_attr range = { .length = 1 };
	struct ibv_exp_mkey_attr key = { 0 };
	struct ibv_exp_mw_bind bind = { 0 };
	struct ibv_mr *mr;

	ops.drv_exp_reg_mr = NULL;
	mock.exp_ops = &ops;
	mock_start();
	in.pd = mock.pd;
	bind.qp = mock.qp;
	bind.mw = MADE(ibv_alloc_mw(mock.pd, IBV_MW_TYPE_1));
	mr = bind.bind_info.mr = MADE(ibv_exp_reg_mr(&in));
	range.addr = mr->addr;
	OK(ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0, NULL));
	OK(ibv_exp_prefetch_mr(mr, &range));
	REFUSED(ibv_exp_bind_mw(&bind), EINVAL, "shared region's owner");
	REFUSED(ibv_exp_query_mkey(mr, &key), EINVAL, "not an indirect key");
	EQ(driver_calls, 0);
	OK(ibv_dereg_mr(mr));

	mr = bind.bind_info.mr = MADE(ibv_reg_mr(mock.pd, &key, 1, 0));
	OK(ibv_exp_rereg_mr(mr, 0, NULL, NULL, 0, 0, NULL) || ibv_exp_prefetch_mr(mr, &range) ||
	   ibv_exp_bind_mw(&bind) || ibv_exp_query_mkey(mr, &key));
	EQ(driver_calls, 4);
}

TEST(a_fallback_counts_only_where_the_device_has_its_feature)
{
	static const char *const verbs[] = {
		"query_values", "modify_cq", "prefetch_mr",	     "bind_mw",
		"free_dm",	"modify_wq", "create_rwq_ind_table", "create_flow",
		"post_srq_ops"
	};
	struct ibv_context *context = mock_open();

	for (size_t i = 0; i < LENGTH_OF(verbs); i++)
		ck_assert_str_eq(source_of(context, verbs[i]), "unsupported");
	memset(&mock.attr, 0xff, sizeof(mock.attr));
	for (size_t i = 0; i < LENGTH_OF(verbs); i++)
		ck_assert_str_eq(source_of(context, verbs[i]), "fallback");
}
