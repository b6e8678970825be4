/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The exp queries agree with the stable ones, and honour their masks. */
#include "support/traffic.h"

TEST(the_device_query_repeats_the_stable_one)
{
	struct end *end = end_open(CONFIG(0), false);
	const struct ibv_device_attr *stable = &end->device.orig_attr;
	struct ibv_exp_device_attr attr = exp_attributes(end);

	expect(attr.node_guid == stable->node_guid && attr.vendor_id == stable->vendor_id);
	expect(attr.max_qp_wr == stable->max_qp_wr && attr.max_sge == stable->max_sge);
	expect(attr.max_srq_sge == stable->max_srq_sge && attr.max_cqe == stable->max_cqe);
	expect_eq(attr.phys_port_cnt, stable->phys_port_cnt);
	expect_eq(attr.exp_atomic_cap, IBV_EXP_ATOMIC_HCA);
	expect(attr.exp_device_cap_flags & IBV_EXP_DEVICE_RC_RNR_NAK_GEN);
	expect(attr.exp_device_cap_flags & IBV_EXP_DEVICE_MR_ALLOCATE);
	expect(attr.exp_device_cap_flags & IBV_EXP_DEVICE_SHARED_MR);
	expect_eq(!(attr.exp_device_cap_flags & IBV_EXP_DEVICE_MEM_WINDOW),
		  !(stable->device_cap_flags & IBV_DEVICE_MEM_WINDOW));
	expect_eq(!(attr.exp_device_cap_flags & IBV_EXP_DEVICE_ODP),
		  !(end->device.odp_caps.general_caps & IBV_ODP_SUPPORT));
	expect_eq(attr.max_dm_size, end->device.max_dm_size);
	expect_eq(attr.hca_core_clock, end->device.hca_core_clock);
}

TEST(the_device_query_fills_only_what_was_requested)
{
	const size_t groups = offsetof(struct ibv_exp_device_attr, calc_cap);
	struct end *end = end_open(CONFIG(0), false);
	struct ibv_exp_device_attr attr;
	struct ibv_exp_device_attr junk;

	memset(&junk, 0xee, sizeof(junk));
	attr = junk;
	attr.comp_mask = 0;
	expect_ok(ibv_exp_query_device(end->context, &attr));
	expect(!attr.comp_mask && attr.max_qp == end->device.orig_attr.max_qp);
	for (size_t i = groups; i < sizeof(attr); i++)
		expect_eq(((uint8_t *)&attr)[i], 0xee);

	/* Callers pass uninitialised structs. */
	attr = junk;
	expect_ok(ibv_exp_query_device(end->context, &attr));
	expect_eq(attr.comp_mask & ~junk.comp_mask & ~IBV_EXP_DEVICE_ATTR_CALC_CAP, 0);
	expect(attr.comp_mask & IBV_EXP_DEVICE_ATTR_EXP_CAP_FLAGS);
}

TEST(the_port_query_has_its_own_masks)
{
	struct end *end = end_open(CONFIG(0), false);
	struct ibv_exp_port_attr attr = { .mask1 = UINT32_MAX };

	for (int masked = 0; masked < 2; masked++) {
		expect_ok(ibv_exp_query_port(end->context, 1, &attr));
		expect(attr.lid == end->port.lid && attr.state == IBV_PORT_ACTIVE);
		expect(attr.link_layer == end->port.link_layer);
		expect(attr.active_mtu == end->port.active_mtu);
		expect_eq(attr.comp_mask, masked);
		expect_eq(attr.mask1, masked ? IBV_EXP_QUERY_PORT_STD_MASK : UINT32_MAX);
		expect_eq(ibv_exp_query_port(end->context, 99, &attr), EINVAL);
		attr = (struct ibv_exp_port_attr){ .comp_mask = IBV_EXP_QUERY_PORT_ATTR_MASK1,
						   .mask1 = IBV_EXP_QUERY_PORT_STD_MASK };
	}
	attr.mask1 = 0;
	expect_ok(ibv_exp_query_port(end->context, 1, &attr));
	attr.mask1 = IBV_EXP_QUERY_PORT_MASK + 1;
	expect_eq(ibv_exp_query_port(end->context, 1, &attr), -EINVAL);
}

TEST_EACH(a_scan_of_the_gid_table_succeeds_in_every_slot, variant, 2)
{
	struct end *end = end_open(
		CONFIG(.device = variant && testing_soft_device() ? "soft_2" : NULL), false);
	struct ibv_exp_gid_attr attr = { .comp_mask = IBV_EXP_QUERY_GID_ATTR_TYPE |
						      IBV_EXP_QUERY_GID_ATTR_GID };

	for (unsigned int index = 0; index < 16 && (int)index < end->port.gid_tbl_len; index++) {
		struct ibv_gid_entry entry;

		if (ibv_query_gid_ex(end->context, 1, index, &entry, 0))
			entry = (struct ibv_gid_entry){ 0 };
		expect_ok(ibv_exp_query_gid_attr(end->context, 1, index, &attr));
		expect_ok(memcmp(&attr.gid, &entry.gid, sizeof(attr.gid)));
		expect_eq(attr.type, entry.gid_type == IBV_GID_TYPE_ROCE_V2
					     ? IBV_EXP_ROCE_V2_GID_TYPE
					     : IBV_EXP_IB_ROCE_V1_GID_TYPE);
	}
	expect(ibv_exp_query_gid_attr(end->context, 1, (unsigned int)end->port.gid_tbl_len, &attr));
	attr.comp_mask = IBV_EXP_QUERY_GID_ATTR_RESERVED;
	expect_eq(ibv_exp_query_gid_attr(end->context, 1, 0, &attr), EINVAL);
}

static struct ibv_exp_values read_clock(struct end *end, int request)
{
	struct ibv_exp_values values = { 0 };

	expect_ok(ibv_exp_query_values(end->context, request, &values));
	expect_eq(values.comp_mask, request);
	return values;
}

TEST(the_clock_keeps_time)
{
	struct end *end = end_open(CONFIG(0), false);
	uint64_t start = now_ns();
	struct ibv_exp_values before;
	uint64_t cycles;
	uint64_t elapsed;

	require(end->device.hca_core_clock, "a clock");
	before = read_clock(end, IBV_EXP_VALUES_HW_CLOCK | IBV_EXP_VALUES_HW_CLOCK_NS);
	sleep_ms(20);
	cycles = read_clock(end, IBV_EXP_VALUES_HW_CLOCK).hwclock - before.hwclock;
	elapsed = read_clock(end, IBV_EXP_VALUES_HW_CLOCK_NS).hwclock_ns - before.hwclock_ns;
	expect(elapsed >= 19000000 && elapsed <= (now_ns() - start) * 21 / 20);
	expect(cycles / end->device.hca_core_clock >= 19);
	expect(cycles / end->device.hca_core_clock <= elapsed / 1000000 + 1);
}

TEST(completions_carry_the_clock_when_asked)
{
	struct ibv_exp_cq_init_attr attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_FLAGS,
					     .flags = IBV_EXP_CQ_TIMESTAMP };
	struct ibv_exp_wc wc;
	uint64_t before;

	pair_create(CONFIG(.api = EXP_API));
	require(client->device.completion_timestamp_mask, "timestamps");
	client->send_cq = own(client, ibv_exp_create_cq(client->context, 16, NULL, NULL, 0, &attr));
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
	before = read_clock(client, IBV_EXP_VALUES_HW_CLOCK).hwclock;
	post_send(client, IBV_WR_RDMA_READ, .length = 8);
	wc = expect_exp_completion(client->send_cq, 0, OK);
	expect((wc.exp_wc_flags & IBV_EXP_WC_WITH_TIMESTAMP) && wc.byte_len == 8);
	expect(wc.timestamp >= before);
	expect(wc.timestamp <= read_clock(client, IBV_EXP_VALUES_HW_CLOCK).hwclock);

	/* The stable poll drains the same queue. */
	client->config.api = STABLE_API;
	perform(client, OK, IBV_WR_RDMA_READ, .id = 1);
}

TEST(a_device_opens_for_a_peer_client_only_with_driver_ops)
{
	struct ibv_device *device = end_open(CONFIG(0), false)->context->device;
	struct ibv_exp_open_device_attr attr = { .peer_info = { 7, "gpu" } };
	struct ibv_context *context;

	expect_null(ibv_exp_open_device(device, &attr), EINVAL);
	attr.comp_mask = IBV_EXP_SET_ATTR_PEER_INFO;
	if (!testing_driver_ops()) {
		expect_null(ibv_exp_open_device(device, &attr), ENOSYS);
		return;
	}
	context = made(ibv_exp_open_device(device, &attr));
	expect_ok(ibv_dealloc_pd(made(ibv_alloc_pd(context))));
	expect_ok(ibv_close_device(context));
}
