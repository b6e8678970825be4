/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Plug-ins: matching, chaining, state, vendor verbs, and tables of other sizes. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "mock.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct verbs_exp_plugin inner, outer;
static char history[32];

static void note(const void *letter)
{
	history[strlen(history)] = *(const char *)letter;
}

static int attach(struct ibv_context *context, void **state)
{
	*state = "d";
	return 0;
}

static void detach(struct ibv_context *context, void *state)
{
	EQ(mock.open_contexts, 1);
	note(state);
}

static void release_object(void *state, void *object_state)
{
	ck_assert_str_eq(state, "d");
	note(object_state);
}

#define CHAINING_OP(plugin)                                                                        \
	static int plugin##_modify(struct ibv_qp *qp, struct ibv_exp_qp_attr *attr, uint64_t mask) \
	{                                                                                          \
		note((plugin).name);                                                               \
		return verbs_exp_plugin_next(qp->context, &(plugin))                               \
			->drv_exp_modify_qp(qp, attr, mask);                                       \
	}                                                                                          \
	static struct verbs_exp_drv_ops plugin##_ops = { sizeof(plugin##_ops),                     \
							 .drv_exp_modify_qp = plugin##_modify }

CHAINING_OP(inner);
CHAINING_OP(outer);

static const struct verbs_exp_match any[] = { { .name = "*" }, { 0 } };
static const struct verbs_exp_vendor_intf interfaces[] = { { 5, 1, 2, "table" }, { 0 } };

static struct verbs_exp_plugin inner = {
	sizeof(inner), "inner", any, &inner_ops, attach, detach, release_object, NULL, 0, interfaces
};
static struct verbs_exp_plugin outer = {
	.sz = sizeof(outer), .name = "outer", .matches = any, .ops = &outer_ops
};

static void modify(void)
{
	struct ibv_exp_qp_attr attr = { .qp_state = IBV_QPS_INIT };

	OK(ibv_exp_modify_qp(mock.qp, &attr, IBV_EXP_QP_STATE));
	EQ(mock.qp_attr.qp_state, IBV_QPS_INIT);
}

TEST(plugins_chain_from_the_newest_down_to_the_fallback)
{
	size_t index = 0;

	verbs_exp_register_plugin(&inner);
	verbs_exp_register_plugin(&outer);
	verbs_exp_register_plugin(&inner);
	mock_start();
	modify();
	ck_assert_str_eq(history, "oi");
	ck_assert_str_eq(source_of(mock.context, "modify_qp"), "driver");
	while (!verbs_exp_verb_plugin(mock.context, index))
		index++;
	ck_assert_str_eq(verbs_exp_verb_name(index), "modify_qp");
	ck_assert_str_eq(verbs_exp_verb_plugin(mock.context, index), "outer");
	NOT_MADE(
		verbs_exp_plugin_next(mock.context, &inner)->drv_exp_create_dct(mock.context, NULL),
		ENOSYS, "create_dct");
}

static const struct {
	struct verbs_exp_match matches[3];
	bool attaches;
} matchers[] = {
	{ { { .name = "mock_?" } }, true },
	{ { { .name = "mlx5_*" } }, false },
	{ { { .vendor_id = 0xabc } }, true },
	{ { { .vendor_id = 0xabc, .part_id = 43 } }, false },
	{ { { .vendor_id = 0xabd }, { .name = "mock*", .part_id = 42 } }, true },
	{ { { .name = "mock*", .driver_id = RDMA_DRIVER_RXE } }, false },
	{ { { 0 } }, false },
};

TEST_EACH(a_device_must_agree_with_a_whole_entry, matchers)
{
	inner.matches = matchers[_i].matches;
	verbs_exp_register_plugin(&inner);
	EQ(verbs_exp_plugin_state(mock_open(), &inner) != NULL, matchers[_i].attaches);
}

TEST(object_state_is_released_at_destroy_or_before_detach)
{
	verbs_exp_register_plugin(&inner);
	mock_start();
	OK(verbs_exp_set_object_state(mock.context, &inner, mock.qp, "q"));
	OK(verbs_exp_set_object_state(mock.context, &inner, mock.cq, "c"));
	REFUSED(verbs_exp_set_object_state(mock.context, &inner, mock.cq, "x"), EEXIST, "inner");
	REFUSED(verbs_exp_set_object_state(mock.context, &outer, mock.cq, "x"), EINVAL, "outer");
	SAME(verbs_exp_object_state(mock.context, &outer, mock.qp), NULL);

	mock.error = EBUSY;
	REFUSED(ibv_destroy_qp(mock.qp), EBUSY, "");
	ck_assert_str_eq(verbs_exp_object_state(mock.context, &inner, mock.qp), "q");
	mock.error = 0;
	OK(ibv_destroy_qp(mock.qp));
	SAME(verbs_exp_object_state(mock.context, &inner, mock.qp), NULL);
	OK(ibv_close_device(mock.context));
	ck_assert_str_eq(history, "qcd");
}

static enum ibv_exp_query_intf_status query(uint64_t guid, uint32_t intf, uint32_t version)
{
	struct ibv_exp_query_intf_params params = { .intf_scope = IBV_EXP_INTF_VENDOR,
						    .vendor_guid = guid,
						    .intf = intf,
						    .intf_version = version };
	enum ibv_exp_query_intf_status status;
	void *table = ibv_exp_query_intf(mock.context, &params, &status);

	SAME(table, status == IBV_EXP_INTF_STAT_OK ? interfaces[0].table : NULL);
	if (table)
		OK(ibv_exp_release_intf(mock.context, table, NULL));
	return status;
}

TEST(vendor_verbs_are_found_by_guid_intf_and_version)
{
	verbs_exp_register_plugin(&inner);
	mock_start();
	EQ(query(5, 1, 0), IBV_EXP_INTF_STAT_OK);
	EQ(query(5, 1, 2), IBV_EXP_INTF_STAT_OK);
	EQ(query(5, 1, 3), IBV_EXP_INTF_STAT_VERSION_NOT_SUPPORTED);
	EQ(query(5, 2, 0), IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED);
	EQ(query(6, 1, 0), IBV_EXP_INTF_STAT_VENDOR_NOT_SUPPORTED);
}

static int fail_to_attach(struct ibv_context *context, void **state)
{
	return verbs_exp_refuse(context, ENODEV, "firmware too old");
}

TEST(a_plugin_that_fails_is_reported_and_skipped)
{
	static const struct verbs_exp_plugin nameless = { .sz = sizeof(nameless) };

	inner.attach = fail_to_attach;
	verbs_exp_register_plugin(&nameless);
	verbs_exp_register_plugin(&inner);
	verbs_exp_register_plugin(&outer);
	OK(ibv_close_device(mock_open()));
	mock_start();
	modify();
	ck_assert_str_eq(history, "o");
	ck_assert(strstr(verbs_exp_load_problem(0), "name"));
	ck_assert_str_eq(verbs_exp_load_problem(1),
			 "skipped plug-in inner on mock_0: firmware too old");
	SAME(verbs_exp_load_problem(2), NULL);
}

TEST(older_and_newer_plugins_both_load)
{
	inner.sz = offsetof(struct verbs_exp_plugin, attach);
	inner.attach = fail_to_attach;
	outer_ops.sz = offsetof(struct verbs_exp_drv_ops, drv_exp_modify_qp);
	outer.sz += 64;
	verbs_exp_register_plugin(&inner);
	verbs_exp_register_plugin(&outer);
	mock_start();
	modify();
	ck_assert_str_eq(history, "i");
	ck_assert(verbs_exp_plugin_next(mock.context, &outer));
	EQ(query(5, 1, 0), IBV_EXP_INTF_STAT_VENDOR_NOT_SUPPORTED);
}
