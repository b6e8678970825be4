/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What has no exact fallback is advertised only with driver ops, and is otherwise refused. */
#include "support/traffic.h"

static void forget_last_refusal(char *previous, size_t size)
{
	struct ibv_exp_gid_attr attr = { .comp_mask = UINT32_MAX };

	expect_eq(ibv_exp_query_gid_attr(client->context, 1, 0, &attr), EINVAL);
	strncpy(previous, ibv_exp_last_error(), size - 1);
	errno = 0;
}

/* Without driver ops, @failed is true, errno is set, and there is a new reason. */
#define expect_refused(failed)                                                                     \
	do {                                                                                       \
		char previous[512] = "";                                                           \
                                                                                                   \
		forget_last_refusal(previous, sizeof(previous));                                   \
		expect(failed);                                                                    \
		expect(errno &&*ibv_exp_last_error());                                             \
		expect(strcmp(ibv_exp_last_error(), previous) != 0);                               \
	} while (0)

TEST(driver_features_are_advertised_only_with_driver_ops)
{
	static const uint64_t flags[] = { IBV_EXP_DEVICE_DC_TRANSPORT,
					  IBV_EXP_DEVICE_DC_INFO,
					  IBV_EXP_DEVICE_EXT_ATOMICS,
					  IBV_EXP_DEVICE_EXT_MASKED_ATOMICS,
					  IBV_EXP_DEVICE_NOP,
					  IBV_EXP_DEVICE_UMR,
					  IBV_EXP_DEVICE_UMR_FIXED_SIZE,
					  IBV_EXP_DEVICE_CROSS_CHANNEL };
	struct ibv_exp_device_attr attr = exp_attributes(end_open(CONFIG(0), false));
	bool present = testing_driver_ops();

	for (int i = 0; i < ARRAY_SIZE(flags); i++)
		expect_eq(attr.exp_device_cap_flags & flags[i], present ? flags[i] : 0);
	expect_eq(attr.max_dct > 0, present);
	expect_eq(attr.inline_recv_sz > 0, present);
	expect_eq(attr.umr_caps.max_klm_list_size > 0, present);
	expect_eq(attr.masked_atomic.masked_log_atomic_arg_sizes > 0, present);
	expect_eq(attr.ext_atom.log_atomic_arg_sizes > 0, present);
	expect_eq(attr.calc_cap.data_types > 0, present);
}

static struct ibv_qp *try_qp(enum ibv_qp_type type, uint32_t flags)
{
	struct ibv_exp_qp_init_attr attr = exp_qp_init_attributes(client);

	attr.qp_type = type;
	attr.exp_create_flags = flags;
	if (flags & IBV_EXP_QP_CREATE_UMR) {
		attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS;
		attr.max_inl_send_klms = 4;
	}
	return ibv_exp_create_qp(client->context, &attr);
}

TEST(driver_objects_are_refused_without_driver_ops)
{
	struct ibv_exp_query_intf_params family = { .intf = IBV_EXP_INTF_CQ };
	struct ibv_exp_cq_attr overrun = { .cq_cap_flags = IBV_EXP_CQ_IGNORE_OVERRUN };
	struct ibv_exp_create_mr_in key = { .attr = { 4, IBV_EXP_MR_INDIRECT_KLMS, ALL_RIGHTS } };
	enum ibv_exp_query_intf_status status;
	struct ibv_exp_dct_init_attr dct;
	struct ibv_exp_dc_info_ent trace;

	pair_open(.srq = true);
	dct = dct_init_attributes(server);
	key.pd = client->pd;
	family.obj = client->send_cq;
	expect_refused(!try_qp(IBV_QPT_RC, IBV_EXP_QP_CREATE_ATOMIC_BE_REPLY));
	if (testing_driver_ops())
		return;
	expect_refused(!ibv_exp_create_dct(server->context, &dct) && errno == ENOSYS);
	expect_refused(ibv_exp_arm_dct(&(struct ibv_exp_dct){ .context = client->context },
				       &(struct ibv_exp_arm_attr){ 0 }) == ENOSYS);
	expect_refused(ibv_exp_poll_dc_info(client->context, &trace, 1, 1) < 0);
	expect_refused(!ibv_exp_create_mr(&key) && errno == ENOSYS);
	expect_refused(!try_qp(IBV_EXP_QPT_DC_INI, 0));
	expect_refused(!try_qp(IBV_QPT_RC, IBV_EXP_QP_CREATE_UMR));
	expect_refused(!try_qp(IBV_QPT_RC, IBV_EXP_QP_CREATE_CROSS_CHANNEL));
	expect_refused(!try_qp(IBV_QPT_RC, IBV_EXP_QP_CREATE_MANAGED_SEND));
	expect_refused(!try_qp(IBV_QPT_RC, IBV_EXP_QP_CREATE_IGNORE_SQ_OVERFLOW));
	expect_refused(ibv_exp_modify_cq(client->send_cq, &overrun, IBV_EXP_CQ_CAP_FLAGS));
	expect_refused(!ibv_exp_query_intf(client->context, &family, &status));
}

TEST(driver_opcodes_are_refused_without_their_feature)
{
	static const enum ibv_exp_wr_opcode opcodes[] = {
		IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP,
		IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD,
		IBV_EXP_WR_UMR_FILL,
		IBV_EXP_WR_UMR_INVALIDATE,
		IBV_EXP_WR_CQE_WAIT,
		IBV_EXP_WR_SEND_ENABLE,
		IBV_EXP_WR_RECV_ENABLE,
		IBV_EXP_WR_TSO,
	};
	struct request request = { .opcode = IBV_WR_RDMA_WRITE, .length = 16 };
	struct ibv_exp_send_wr wr;

	/* The width is only a cap, so a fallback accepts it at creation. */
	pair_open(.api = EXP_API, .max_atomic_arg = testing_driver_ops() ? 0 : 8);
	for (int i = 0; i < ARRAY_SIZE(opcodes); i++) {
		wr = exp_request(client, &request);
		memset(&wr.task, 0, sizeof(wr.task));
		memset(&wr.ext_op, 0, sizeof(wr.ext_op));
		memset(&wr.tso, 0, sizeof(wr.tso));
		wr.exp_opcode = opcodes[i];
		wr.exp_send_flags |= IBV_EXP_SEND_EXT_ATOMIC_INLINE;
		wr.ext_op.masked_atomics.log_arg_sz = 3;
		expect_refused(try_exp_send(client, &wr));
	}
	wr = exp_request(client, &request);
	wr.exp_send_flags |= IBV_EXP_SEND_WITH_CALC;
	expect_refused(try_exp_send(client, &wr));
	wr.exp_opcode = IBV_EXP_WR_NOP;
	wr.exp_send_flags = 0;
	if (!testing_driver_ops())
		expect_refused(try_exp_send(client, &wr));
	expect_quiet(client);
	expect_delivery(client, server, 100);
}
