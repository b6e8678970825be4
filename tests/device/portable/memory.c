/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Exp registration: allocated, on demand, changed in place, on the device, and through windows. */

#include "support/traffic.h"

static struct ibv_mr *try_register(struct end *end, void *address, size_t length, uint64_t access)
{
	return ibv_exp_reg_mr(&(struct ibv_exp_reg_mr_in){
		.pd = end->pd, .addr = address, .length = length, .exp_access = access });
}

static bool is_mapped(void *page)
{
	return !msync(page, PAGE, MS_ASYNC);
}

static void write_from_client(const struct ibv_mr *mr, void *address, enum ibv_wc_status status)
{
	perform(client, status, IBV_WR_RDMA_WRITE, .remote = (uintptr_t)address - server->self.base,
		.rkey = mr->rkey, .length = 100);
	expect(status != OK || !memcmp(address, client->model, 100));
}

TEST_EACH(an_allocated_region_lives_as_long_as_its_registration, contiguous, 2)
{
	struct ibv_exp_reg_mr_in in = { .length = 2 * PAGE + 100, .exp_access = ALL_RIGHTS };
	struct ibv_mr *mr;
	uint8_t *pages;

	pair_open(0);
	in.pd = server->pd;
	if (contiguous) {
		in.comp_mask = IBV_EXP_REG_MR_CREATE_FLAGS;
		in.create_flags = IBV_EXP_REG_MR_CREATE_CONTIG;
	} else {
		in.exp_access |= IBV_EXP_ACCESS_ALLOCATE_MR;
	}
	mr = made(ibv_exp_reg_mr(&in));
	pages = mr->addr;
	expect(pages && (contiguous || pages == in.addr) && (uintptr_t)pages % PAGE == 0);
	expect(mr->length == 2 * PAGE + 100 && mr->pd == server->pd);
	write_from_client(mr, pages + 2 * PAGE, OK);
	write_from_client(mr, pages + 2 * PAGE + 1, IBV_WC_REM_ACCESS_ERR);
	expect_ok(ibv_dereg_mr(mr));
	expect(!is_mapped(pages));
}

TEST(bad_registrations_are_refused)
{
	struct end *end = end_open(CONFIG(0), false);
	const uint64_t bad[] = { IBV_EXP_ACCESS_REMOTE_WRITE, IBV_EXP_ACCESS_REMOTE_ATOMIC,
				 IBV_EXP_ACCESS_RESERVED, IBV_EXP_ACCESS_ALLOCATE_MR,
				 IBV_EXP_ACCESS_RELAXED };
	struct ibv_exp_reg_mr_in in = { .pd = end->pd,
					.length = 8,
					.comp_mask = IBV_EXP_REG_MR_DM };

	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		expect_null(try_register(end, end->buffer, PAGE, bad[i]), EINVAL);
	expect_null(ibv_exp_reg_mr(&in), EINVAL);
	in.comp_mask = IBV_EXP_REG_MR_RESERVED;
	expect_null(ibv_exp_reg_mr(&in), EINVAL);
}

static int prefetch(struct ibv_mr *mr, uint8_t *address, size_t length, uint32_t flags)
{
	return ibv_exp_prefetch_mr(mr, &(struct ibv_exp_prefetch_attr){
					       .flags = flags, .addr = address, .length = length });
}

TEST_EACH(prefetched_pages_become_resident, variant, 3)
{
	const uint64_t access = ALL_RIGHTS | IBV_EXP_ACCESS_ON_DEMAND;
	const uint32_t flags = variant ? IBV_EXP_PREFETCH_WRITE_ACCESS : 0;
	uint8_t *pages;
	struct ibv_mr *mr;

	pair_open(0);
	pages = map_pages(64 * PAGE, MAP_PRIVATE);
	if (!(server->device.odp_caps.general_caps & IBV_ODP_SUPPORT))
		expect(!try_register(server, pages, PAGE, access));
	require(server->device.odp_caps.general_caps & IBV_ODP_SUPPORT, "on-demand paging");
	mr = own(server, variant == 2 ? try_register(server, NULL, IBV_EXP_IMPLICIT_MR_SIZE, access)
				      : try_register(server, pages, 60 * PAGE, access));
	expect_eq(resident_pages(pages, 64 * PAGE), 0);
	expect_ok(prefetch(mr, pages + 10 * PAGE + 1, 20 * PAGE, flags));
	expect_eq(resident_pages(pages + 10 * PAGE, 21 * PAGE), 21);
	expect_eq(resident_pages(pages, 64 * PAGE), 21);

	write_from_client(mr, pages + 40 * PAGE, OK);
	expect_ok(prefetch(mr, pages + 40 * PAGE, PAGE, flags));
	expect_ok(memcmp(pages + 40 * PAGE, client->model, 100));

	expect(variant == 2 || prefetch(mr, pages + 59 * PAGE, PAGE + 1, flags) == EFAULT);
	expect_eq(prefetch(mr, pages, PAGE, 2), EINVAL);
	expect_eq(prefetch(server->mr, server->buffer, PAGE, flags), EINVAL);
	expect_ok(munmap(pages + PAGE, PAGE));
	expect_eq(prefetch(mr, pages, 2 * PAGE, flags), EFAULT);
}

TEST(a_relaxed_region_is_an_on_demand_one)
{
	const uint64_t access = ALL_RIGHTS | IBV_EXP_ACCESS_ON_DEMAND | IBV_EXP_ACCESS_RELAXED;
	uint8_t *pages = map_pages(4 * PAGE, MAP_PRIVATE);

	pair_open(0);
	require(server->device.odp_caps.general_caps & IBV_ODP_SUPPORT, "on-demand paging");
	write_from_client(own(server, try_register(server, pages, 4 * PAGE, access)), pages, OK);
	expect_eq(resident_pages(pages, 4 * PAGE), 1);
	expect_null(try_register(server, pages, 128 * MIB + 1, access), EINVAL);
}

TEST(reregistration_moves_a_region_and_changes_its_rights)
{
	struct ibv_exp_rereg_mr_attr attr = { 0 };
	struct ibv_mr *mr;
	int error;

	pair_open(0);
	mr = own(server, try_register(server, server->buffer, PAGE, IBV_EXP_ACCESS_LOCAL_WRITE));
	error = ibv_exp_rereg_mr(
		mr, IBV_EXP_REREG_MR_CHANGE_TRANSLATION | IBV_EXP_REREG_MR_CHANGE_ACCESS, NULL,
		server->buffer + PAGE, PAGE, ALL_RIGHTS, &attr);
	require(error != ENOSYS && error != EOPNOTSUPP, "reregistration");
	expect_ok(error);
	expect(mr->addr == server->buffer + PAGE && mr->length == PAGE);
	expect_eq(ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				   IBV_EXP_ACCESS_REMOTE_WRITE, &attr),
		  EINVAL);
	expect_eq(ibv_exp_rereg_mr(mr, 16, NULL, NULL, 0, 0, &attr), EINVAL);
	write_from_client(mr, server->buffer + PAGE, OK);
	write_from_client(mr, server->buffer, IBV_WC_REM_ACCESS_ERR);

	pair_connect(&patient_link);
	expect_ok(ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_CHANGE_PD,
				   own(server, ibv_alloc_pd(server->context)), NULL, 0, 0, &attr));
	write_from_client(mr, server->buffer + PAGE, IBV_WC_REM_ACCESS_ERR);
	expect_ok(destroy(server, mr));
}

static int copy_dm(enum ibv_exp_dm_memcpy_dir direction, void *host, uint64_t offset, size_t length)
{
	return ibv_exp_memcpy_dm(
		server->dm, &(struct ibv_exp_memcpy_dm_attr){ direction, host, offset, length, 0 });
}

static void require_device_memory(void)
{
	struct end *end = end_open(CONFIG(0), false);

	if (!end->device.max_dm_size)
		expect(!ibv_exp_alloc_dm(end->context, &(struct ibv_exp_alloc_dm_attr){ 8, 0 }));
	require(end->device.max_dm_size, "device memory");
	end_close(end);
}

TEST(device_memory_copies_take_ragged_lengths)
{
	const size_t size = 1001;
	uint8_t bytes[1008];

	require_device_memory();
	server = end_open(CONFIG(.memory = ON_DEVICE, .size = size), false);
	for (int i = 0; i < 300; i++) {
		size_t offset = random_below(size) & ~(size_t)3;
		size_t length = i % 10 ? random_size(size - offset) : size - offset;

		random_fill(server->model + offset, length);
		expect_ok(
			copy_dm(IBV_EXP_DM_CPY_TO_DEVICE, server->model + offset, offset, length));
		expect_memory(server);
		memset(bytes, 0xee, sizeof(bytes));
		expect_ok(copy_dm(IBV_EXP_DM_CPY_TO_HOST, bytes, offset, length));
		expect(!memcmp(bytes, server->model + offset, length) && bytes[length] == 0xee);
	}
	expect_eq(copy_dm(IBV_EXP_DM_CPY_TO_DEVICE, bytes, 2, 4), EINVAL);
	expect_eq(copy_dm(IBV_EXP_DM_CPY_TO_DEVICE, bytes, size - 1, 2), EINVAL);
	expect_eq(copy_dm(IBV_EXP_DM_CPY_TO_DEVICE, bytes, UINT64_MAX - 3, 8), EINVAL);
	expect_eq(destroy(server, server->dm), EBUSY);
	expect_memory(server);
}

TEST_EACH(device_memory_is_addressed_from_zero, way, WAYS)
{
	require_device_memory();
	pair_open(.way = way, .memory = ON_DEVICE);
	expect_delivery(client, server, 5000);
	expect_delivery(server, client, 5000);
	perform(client, OK, IBV_WR_RDMA_WRITE, .local = 1, .remote = 6000, .length = 20000);
	perform(client, OK, IBV_WR_RDMA_READ, .local = 30000, .remote = 3, .length = 20000);
	model_copy(server, 6000, client, 1, 20000);
	model_copy(client, 30000, server, 3, 20000);
	perform(client, IBV_WC_REM_ACCESS_ERR, IBV_WR_RDMA_WRITE, .remote = server->config.size,
		.length = 1);
	expect_memory(client);
	expect_memory(server);
}

TEST(device_memory_runs_out_at_the_reported_size)
{
	struct ibv_exp_alloc_dm_attr attr = { 0 };
	struct ibv_exp_dm *all;
	struct end *end;

	require_device_memory();
	end = end_open(CONFIG(0), false);
	expect(end->device.max_dm_size >= 256 * KIB);
	attr.length = end->device.max_dm_size + 1;
	expect_null(ibv_exp_alloc_dm(end->context, &attr), EINVAL);
	attr.length--;
	all = made(ibv_exp_alloc_dm(end->context, &attr));
	expect_null(ibv_exp_alloc_dm(end->context, &(struct ibv_exp_alloc_dm_attr){ 64, 0 }),
		    ENOMEM);
	expect_ok(ibv_exp_free_dm(all));
	own(end, ibv_exp_alloc_dm(end->context, &attr));
}

TEST_EACH(windows_bind_and_invalidate, type_2, 2)
{
	struct ibv_exp_mw_bind bind = { .wr_id = 3, .exp_send_flags = IBV_EXP_SEND_SIGNALED };
	struct ibv_mr window = { 0 };
	struct ibv_mw *mw;

	pair_open(.api = EXP_API, .extra_rights = IBV_ACCESS_MW_BIND);
	require(server->device.orig_attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW, "windows");
	mw = own(server, ibv_alloc_mw(server->pd, type_2 ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1));
	window.rkey = ibv_inc_rkey(mw->rkey);
	bind.qp = server->qp;
	bind.mw = mw;
	bind.bind_info = (struct ibv_exp_mw_bind_info){ server->mr, server->self.base + 100, 200,
							IBV_EXP_ACCESS_REMOTE_WRITE };
	if (type_2) {
		post_send(server, IBV_WR_BIND_MW, .id = 3, .mw = mw, .word = window.rkey,
			  .bind = { server->mr, server->self.base + 100, 200,
				    IBV_ACCESS_REMOTE_WRITE });
	} else {
		expect_ok(ibv_exp_bind_mw(&bind));
		expect_eq(mw->rkey, window.rkey);
	}
	expect_eq(expect_exp_completion(server->send_cq, 3, OK).exp_opcode, IBV_EXP_WC_BIND_MW);
	write_from_client(&window, server->buffer + 200, OK);

	if (type_2) {
		struct ibv_exp_wc wc;

		post_receive(server, 0);
		perform(client, OK, IBV_WR_SEND_WITH_INV, .word = window.rkey);
		wc = expect_exp_completion(server->recv_cq, 0, OK);
		expect_eq(wc.imm_data, window.rkey);
		/* Soft-RoCE sets the wrong stable flag here, so ask only for a faithful copy. */
		expect_eq(!(wc.exp_wc_flags & IBV_EXP_WC_WITH_INV),
			  !(wc.reserved & IBV_WC_WITH_INV));
		expect((wc.exp_wc_flags & IBV_EXP_WC_WITH_INV) || !testing_soft_device());
	} else {
		bind.bind_info.exp_mw_access_flags |= IBV_EXP_ACCESS_MW_ZERO_BASED;
		expect_eq(ibv_exp_bind_mw(&bind), EINVAL);
		bind.bind_info.exp_mw_access_flags = 0;
		bind.bind_info.length = 0;
		expect_ok(ibv_exp_bind_mw(&bind));
		expect_sent(server, 3, OK);
	}
	write_from_client(&window, server->buffer + 200, IBV_WC_REM_ACCESS_ERR);
}
