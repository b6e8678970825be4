/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory regions: what may be registered, how it is addressed, and paging on demand. */

#include "support/traffic.h"

TEST(registration_checks_rights_and_mappings)
{
	struct end *end = end_open(CONFIG(0), false);
	uint8_t *pages = map_pages(3 * PAGE, MAP_PRIVATE);

	expect_null(ibv_reg_mr(end->pd, pages, PAGE, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	expect_null(ibv_reg_mr(end->pd, pages, PAGE, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
	expect_null(ibv_reg_mr(end->pd, pages, SIZE_MAX - PAGE, 0), EINVAL);
	expect_null(ibv_reg_mr(end->pd, pages, PAGE, 1 << 15), EINVAL);
	own(end, ibv_reg_mr(end->pd, pages, PAGE, IBV_ACCESS_OPTIONAL_FIRST << 5));

	expect_ok(mprotect(pages + 2 * PAGE, PAGE, PROT_READ));
	expect_null(ibv_reg_mr(end->pd, pages, 3 * PAGE, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	own(end, ibv_reg_mr(end->pd, pages, 3 * PAGE, IBV_ACCESS_REMOTE_READ));
	/* The regions above are deregistered after this, which is safe. */
	expect_ok(munmap(pages + PAGE, PAGE));
	expect_null(ibv_reg_mr(end->pd, pages, 3 * PAGE, 0), EFAULT);
	expect_null(ibv_reg_mr(end->pd, pages + PAGE - 1, 2, 0), EFAULT);
}

/* Has the server write 100 bytes to @address of a region of the client. */
static void write_from_server(const struct ibv_mr *mr, uint64_t address, enum ibv_wc_status status)
{
	perform(server, status, IBV_WR_RDMA_WRITE, .remote = address - client->self.base,
		.rkey = mr->rkey, .length = 100);
}

TEST_EACH(stack_and_static_bytes_can_be_registered, way, WAYS)
{
	static uint8_t data[102];
	uint8_t stack[102] = { 0 };
	uint8_t *places[] = { data, stack };

	pair_open(.way = way);
	for (int i = 0; i < ARRAY_SIZE(places); i++) {
		struct ibv_mr *mr = made(ibv_reg_mr(client->pd, places[i] + 1, 100, ALL_RIGHTS));

		write_from_server(mr, (uintptr_t)places[i] + 1, OK);
		expect_ok(memcmp(places[i] + 1, server->model, 100));
		expect(!places[i][0] && !places[i][101]);
		expect_ok(ibv_dereg_mr(mr));
	}
}

TEST_EACH(a_region_is_addressed_from_its_iova, variant, 2 * WAYS)
{
	uint64_t iova = variant / WAYS ? 0x7700000000 : 0;
	struct ibv_mr *mr;

	pair_open(.way = variant % WAYS);
	mr = own(client,
		 iova ? ibv_reg_mr_iova(client->pd, client->buffer + PAGE, PAGE, iova, ALL_RIGHTS)
		      : ibv_reg_mr(client->pd, client->buffer + PAGE, PAGE,
				   ALL_RIGHTS | IBV_ACCESS_ZERO_BASED));
	write_from_server(mr, iova + 10, OK);
	perform(client, OK, IBV_WR_RDMA_WRITE, .remote = 500, .num_sge = 1,
		.sges = { { iova + 5, 200, mr->lkey } });
	write_from_server(mr, client->self.base + PAGE, IBV_WC_REM_ACCESS_ERR);
	model_copy(client, PAGE + 10, server, 0, 100);
	model_copy(server, 500, client, PAGE + 5, 200);
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(the_null_region_reads_zeros_and_swallows_writes, way, WAYS)
{
	struct ibv_sge null = { 0, 20000, 0 };

	pair_open(.way = way);
	null.lkey = own(client, ibv_alloc_null_mr(client->pd))->lkey;
	perform(client, OK, IBV_WR_RDMA_READ, .num_sge = 2,
		.sges = { null, buffer_sge(client, 0, 50) });
	model_copy(client, 0, server, null.length, 50);
	post_receive(client, .num_sge = 2, .sges = { null, buffer_sge(client, 50, 50) });
	perform(server, OK, IBV_WR_SEND, .local = 1, .length = null.length + 50);
	model_copy(client, 50, server, 1 + null.length, 50);
	perform(client, OK, IBV_WR_RDMA_WRITE, .remote = 9, .num_sge = 1, .sges = { null });
	memset(server->model + 9, 0, null.length);
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(reregistration_changes_range_rights_and_pd, way, WAYS)
{
	struct ibv_mr *mr;

	pair_open(.way = way);
	mr = own(client, ibv_reg_mr(client->pd, client->buffer, PAGE, IBV_ACCESS_LOCAL_WRITE));
	expect_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_RIGHTS));
	write_from_server(mr, client->self.base, OK);
	expect_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, client->buffer + PAGE,
			       2 * PAGE, 0));
	expect(mr->addr == client->buffer + PAGE && mr->length == 2 * PAGE);
	write_from_server(mr, client->self.base + 2 * PAGE, OK);
	write_from_server(mr, client->self.base + 200, IBV_WC_REM_ACCESS_ERR);

	pair_connect(&patient_link);
	expect_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD,
			       own(client, ibv_alloc_pd(client->context)), NULL, 0, 0));
	write_from_server(mr, client->self.base + PAGE, IBV_WC_REM_ACCESS_ERR);
	expect_eq(destroy(client, mr->pd), EBUSY);
	expect_ok(destroy(client, mr));
	model_copy(client, 0, server, 0, 100);
	model_copy(client, 2 * PAGE, server, 0, 100);
	expect_memory(client);
}

TEST_EACH(device_memory_is_reached_by_copies_and_regions, way, WAYS)
{
	struct ibv_alloc_dm_attr attr = { .length = PAGE };
	struct ibv_dm *dm;
	struct ibv_mr *mr;
	uint8_t bytes[200];

	pair_open(.way = way);
	dm = own(client, ibv_alloc_dm(client->context, &attr));
	expect_ok(ibv_memcpy_to_dm(dm, 0, client->model, PAGE));
	expect(ibv_memcpy_to_dm(dm, PAGE - 4, bytes, 8) && ibv_memcpy_from_dm(bytes, dm, PAGE, 4));
	expect_null(ibv_reg_dm_mr(client->pd, dm, 0, PAGE, ALL_RIGHTS), EINVAL);
	expect_null(ibv_reg_dm_mr(client->pd, dm, 64, PAGE, IBV_ACCESS_ZERO_BASED), EINVAL);
	mr = own(client,
		 ibv_reg_dm_mr(client->pd, dm, 64, KIB, ALL_RIGHTS | IBV_ACCESS_ZERO_BASED));
	expect_eq(destroy(client, dm), EBUSY);

	write_from_server(mr, 36, OK);
	expect_ok(ibv_memcpy_from_dm(bytes, dm, 0, sizeof(bytes)));
	expect(!memcmp(bytes, client->model, 100) && !memcmp(bytes + 100, server->model, 100));
	write_from_server(mr, KIB - 99, IBV_WC_REM_ACCESS_ERR);
}

TEST_EACH(an_on_demand_region_follows_the_mapping, way, WAYS)
{
	uint8_t *pages;
	struct ibv_mr *mr;

	pair_open(.way = way);
	pages = map_pages(8 * PAGE, MAP_PRIVATE);
	mr = own(client,
		 ibv_reg_mr(client->pd, pages, 8 * PAGE, ALL_RIGHTS | IBV_ACCESS_ON_DEMAND));
	expect_eq(resident_pages(pages, 8 * PAGE), 0);
	for (int round = 0; round < 2; round++) {
		write_from_server(mr, (uintptr_t)pages + PAGE - 50, OK);
		expect_ok(memcmp(pages + PAGE - 50, server->model, 100));
		expect_eq(resident_pages(pages, 8 * PAGE), 2);
		expect(mmap(pages, 8 * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages);
	}
}

static void punch_hole(struct end *end, void *unused)
{
	(void)unused;
	expect_ok(munmap(end->buffer + PAGE, PAGE));
}

static const enum ibv_wr_opcode touching[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
					       IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_SEND };

TEST_EACH(a_remote_hole_is_a_completion_error, variant, DIRECT *ARRAY_SIZE(touching))
{
	enum ibv_wr_opcode opcode = touching[variant / DIRECT];
	bool atomic = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	pair_open(.way = variant % DIRECT, .memory = ON_DEMAND);
	expect_delivery(client, server, 100);
	end_run(server, punch_hole, NULL, 0);
	post_receive(server, .local = PAGE - 8, .length = 16);
	perform(client, opcode == IBV_WR_SEND ? IBV_WC_REM_OP_ERR : IBV_WC_REM_ACCESS_ERR, opcode,
		.remote = atomic ? PAGE : PAGE - 8, .length = atomic ? 8 : 16);
	expect_received(server, 0,
			opcode == IBV_WR_SEND ? IBV_WC_LOC_PROT_ERR : IBV_WC_WR_FLUSH_ERR);
}

TEST_EACH(a_local_hole_is_a_completion_error, variant, WAYS *ARRAY_SIZE(touching))
{
	uint32_t lkey;

	pair_open(.way = variant % WAYS);
	lkey = end_register(client, (struct region){ .rights = ALL_RIGHTS | IBV_ACCESS_ON_DEMAND })
		       .lkey;
	expect_delivery(client, server, 100);
	perform(client, OK, IBV_WR_RDMA_READ, .length = 8, .lkey = lkey);
	post_receive(server, .length = 8);
	punch_hole(client, NULL);
	perform(client, IBV_WC_LOC_PROT_ERR, touching[variant / WAYS], .local = PAGE, .length = 8,
		.lkey = lkey);
}

TEST_EACH(an_implicit_region_covers_whatever_is_mapped, way, WAYS)
{
	uint8_t *later;
	struct ibv_mr *mr;

	pair_open(.way = way);
	expect(client->device.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT);
	mr = own(client, ibv_reg_mr(client->pd, NULL, SIZE_MAX, ALL_RIGHTS | IBV_ACCESS_ON_DEMAND));
	later = map_pages(PAGE, MAP_PRIVATE);
	write_from_server(mr, (uintptr_t)later, OK);
	expect_ok(memcmp(later, server->model, 100));
	expect_ok(mprotect(later, PAGE, PROT_READ));
	write_from_server(mr, (uintptr_t)later, IBV_WC_REM_ACCESS_ERR);
}

TEST(advice_makes_pages_resident)
{
	struct end *end = end_open(CONFIG(0), false);
	uint8_t *pages = map_pages(8 * PAGE, MAP_PRIVATE);
	struct ibv_mr *mr =
		own(end, ibv_reg_mr(end->pd, pages, 6 * PAGE, ALL_RIGHTS | IBV_ACCESS_ON_DEMAND));
	struct ibv_sge sges[] = { { (uintptr_t)pages + PAGE, 2 * PAGE, mr->lkey },
				  { (uintptr_t)pages + 5 * PAGE, PAGE + 1, mr->lkey },
				  buffer_sge(end, 0, PAGE) };

	for (int i = 0; i < ARRAY_SIZE(sges); i++)
		expect_eq(!ibv_advise_mr(end->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
					 IBV_ADVISE_MR_FLAG_FLUSH, &sges[i], 1),
			  i == 0);
	expect_eq(resident_pages(pages + PAGE, 2 * PAGE), 2);
	expect_eq(resident_pages(pages, 8 * PAGE), 2);
}
