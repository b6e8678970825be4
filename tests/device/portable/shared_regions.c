/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shared regions: other processes get the very pages of the owner. */
#include "support/traffic.h"

#define USER_READ IBV_EXP_ACCESS_SHARED_MR_USER_READ
#define USER_WRITE IBV_EXP_ACCESS_SHARED_MR_USER_WRITE
enum {
	SHARED_BYTES = 16 * PAGE
};

struct sharing {
	uint64_t access;
	uint32_t handle;
	int error;
};

/* Makes @mr the end's buffer. */
static void adopt(struct end *end, struct ibv_mr *mr)
{
	end->mr = own(end, mr);
	end->buffer = mr->addr;
	end->lkey = mr->lkey;
	end->self.rkey = mr->rkey;
	end->self.base = (uintptr_t)mr->addr;
}

static void export_here(struct end *end, void *argument)
{
	struct sharing *sharing = argument;
	struct ibv_exp_reg_mr_in in = {
		.pd = end->pd,
		.length = SHARED_BYTES - 100,
		.exp_access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR | sharing->access,
	};

	adopt(end, made(ibv_exp_reg_mr(&in)));
	sharing->handle = end->mr->handle;
	end_store(end);
}

static uint32_t export_from(struct end *end, uint64_t access)
{
	struct sharing sharing = { .access = access };

	end_run(end, export_here, &sharing, sizeof(sharing));
	return sharing.handle;
}

static void import_here(struct end *end, void *argument)
{
	struct sharing *sharing = argument;
	struct ibv_mr *mr = ibv_exp_reg_shared_mr(&(struct ibv_exp_reg_shared_mr_in){
		.mr_handle = sharing->handle, .pd = end->pd, .exp_access = sharing->access });

	sharing->error = mr ? 0 : errno;
	if (!mr)
		return;
	expect(mr->length == SHARED_BYTES && mr->pd == end->pd);
	adopt(end, mr);
}

static int import_to(struct end *end, uint32_t handle, uint64_t access)
{
	struct sharing sharing = { .access = access, .handle = handle };

	end_run(end, import_here, &sharing, sizeof(sharing));
	return sharing.error;
}

static struct end *open_sharer(bool remote)
{
	return end_open(CONFIG(.size = SHARED_BYTES), remote);
}

static void expect_same_pages(struct end *writer, struct end *reader)
{
	random_fill(writer->model, SHARED_BYTES);
	end_store(writer);
	model_copy(reader, 0, writer, 0, SHARED_BYTES);
	expect_memory(reader);
}

TEST_EACH(owner_and_importer_see_each_others_stores_and_traffic, remote, 2)
{
	struct end *owner = open_sharer(remote);
	struct end *importer = open_sharer(remote);

	client = end_with_qp(CONFIG(0));
	expect_ok(import_to(importer, export_from(owner, USER_READ | USER_WRITE), ALL_RIGHTS));
	expect_same_pages(owner, importer);
	expect_same_pages(importer, owner);
	for (int turn = 0; turn < 2; turn++) {
		struct end *target = turn ? owner : importer;
		struct end *witness = turn ? importer : owner;

		end_create_qp(target, TARGET);
		connect_ends(client, target, &patient_link);
		perform(client, OK, IBV_WR_RDMA_WRITE, .local = turn, .remote = 5, .length = 30000);
		end_load(target);
		model_copy(witness, 5, client, turn, 30000);
		expect_memory(witness);
	}
}

TEST(owners_in_different_processes_get_different_handles)
{
	struct end *owners[] = { open_sharer(true), open_sharer(true) };
	uint32_t handles[] = { export_from(owners[0], USER_READ),
			       export_from(owners[1], USER_READ) };

	for (int i = 0; i < 2; i++) {
		struct end *importer = open_sharer(false);

		expect_ok(import_to(importer, handles[i], IBV_EXP_ACCESS_REMOTE_READ));
		expect_same_pages(owners[i], importer);
	}
}

TEST_EACH(imports_outlive_the_owner_but_the_name_does_not, killed, 2)
{
	struct end *owner = open_sharer(true);
	struct end *importers[] = { open_sharer(true), open_sharer(false) };
	uint32_t handle = export_from(owner, USER_READ | USER_WRITE);

	expect_ok(import_to(importers[0], handle, ALL_RIGHTS));
	expect_ok(import_to(importers[1], handle, ALL_RIGHTS));
	if (killed)
		end_kill(owner);
	else
		end_deregister(owner, owner->mr);
	model_copy(importers[0], 0, owner, 0, SHARED_BYTES);
	expect_memory(importers[0]);
	expect_same_pages(importers[0], importers[1]);
	expect(import_to(importers[1], handle, ALL_RIGHTS));

	expect_ok(destroy(importers[1], importers[1]->mr));
	expect(msync(importers[1]->buffer, PAGE, MS_ASYNC));
}

TEST(the_owners_flags_are_permissions)
{
	struct end *owner = open_sharer(true);
	struct end *importer = open_sharer(false);
	uint32_t handle = export_from(owner, USER_READ);

	expect_eq(import_to(importer, handle, IBV_EXP_ACCESS_LOCAL_WRITE), EACCES);
	expect_ok(import_to(importer, handle, IBV_EXP_ACCESS_REMOTE_READ));
	expect_same_pages(owner, importer);
	/* The kernel cannot store into a read-only mapping. */
	expect(mincore(importer->buffer, PAGE, importer->buffer) && errno == EFAULT);
}

TEST(no_rdma_maps_without_keys)
{
	struct end *owner = open_sharer(true);
	struct end *importer = open_sharer(false);

	expect_ok(import_to(importer, export_from(owner, USER_READ | USER_WRITE),
			    IBV_EXP_ACCESS_LOCAL_WRITE | IBV_EXP_ACCESS_NO_RDMA));
	expect(!importer->mr->lkey && !importer->mr->rkey);
	expect_same_pages(importer, owner);
}

TEST(ordinary_memory_cannot_be_shared)
{
	struct end *end = open_sharer(false);
	struct ibv_exp_reg_mr_in in = { .pd = end->pd,
					.addr = end->buffer,
					.length = PAGE,
					.exp_access = ALL_RIGHTS | USER_READ };

	errno = 0;
	expect(!ibv_exp_reg_mr(&in) && errno);
}
