/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The fallbacks for allocated, shared and on-demand regions, windows and device memory. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mock.h"

#define USER_READ (IBV_EXP_ACCESS_ALLOCATE_MR | IBV_EXP_ACCESS_SHARED_MR_USER_READ)
#define USER_WRITE (USER_READ | IBV_EXP_ACCESS_SHARED_MR_USER_WRITE)

static struct ibv_mr *reg(void *addr, size_t length, uint64_t access)
{
	struct ibv_exp_reg_mr_in in = {
		.pd = mock.pd, .addr = addr, .length = length, .exp_access = access
	};
	struct ibv_mr *mr = ibv_exp_reg_mr(&in);

	if (mr)
		SAME(in.addr, mr->addr);
	return mr;
}

static struct ibv_mr *import(uint32_t handle, uint64_t access)
{
	struct ibv_exp_reg_shared_mr_in in = { .mr_handle = handle,
					       .pd = mock.pd,
					       .exp_access = access };

	return ibv_exp_reg_shared_mr(&in);
}

static bool has_name(uint32_t handle)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/shm/ibv_exp_mr.%08x", handle);
	return !access(path, F_OK);
}

TEST(allocated_memory_lives_as_long_as_its_region)
{
	struct ibv_mr *mr;
	char *memory;

	mock_start();
	mr = MADE(reg(NULL, 5000, IBV_EXP_ACCESS_ALLOCATE_MR | IBV_EXP_ACCESS_LOCAL_WRITE));
	ck_assert(mr == mock.mr && mr->length == 5000 && mock.access == IBV_ACCESS_LOCAL_WRITE);
	memory = mr->addr;
	mock.error = EBUSY;
	REFUSED(ibv_dereg_mr(mr), EBUSY, "");
	memory[4999] = 1;
	NOT_MADE(reg(NULL, 1, IBV_EXP_ACCESS_ALLOCATE_MR), EBUSY, "");
	ck_assert(!is_mapped((void *)(uintptr_t)mock.iova));
	mock.error = 0;
	OK(ibv_dereg_mr(mr));
	ck_assert(!is_mapped(memory));

	memory = MADE(reg(NULL, 1, IBV_EXP_ACCESS_ALLOCATE_MR))->addr;
	OK(ibv_close_device(mock.context));
	ck_assert(!is_mapped(memory));
}

static const struct {
	bool has_addr;
	size_t length;
	uint64_t access;
	int error;
	const char *words;
} refused_regions[] = {
	{ true, 1, IBV_EXP_ACCESS_RESERVED, EINVAL, "exp_access" },
	{ true, 1, IBV_EXP_ACCESS_REMOTE_WRITE, EINVAL, "LOCAL_WRITE" },
	{ true, 1, IBV_EXP_ACCESS_ALLOCATE_MR, EINVAL, "addr to be NULL" },
	{ true, 1, IBV_EXP_ACCESS_RELAXED, EINVAL, "ON_DEMAND" },
	{ true, 1, IBV_EXP_ACCESS_NO_RDMA, EINVAL, "NO_RDMA" },
	{ true, 1, IBV_EXP_ACCESS_ON_DEMAND, EOPNOTSUPP, "ON_DEMAND" },
	{ true, 1, IBV_EXP_ACCESS_PHYSICAL_ADDR, EOPNOTSUPP, "PHYSICAL_ADDR" },
	{ true, 1, IBV_EXP_ACCESS_SHARED_MR_USER_READ, EOPNOTSUPP, "without ALLOCATE_MR" },
	{ false, 0, IBV_EXP_ACCESS_ALLOCATE_MR, EINVAL, "length" },
	{ false, SIZE_MAX / 2, IBV_EXP_ACCESS_ALLOCATE_MR, ENOMEM, "cannot allocate" },
	{ false, SIZE_MAX, USER_READ, ENOMEM, "length" },
	{ false, SIZE_MAX / 8, USER_READ, ENOMEM, "/dev/shm" },
	{ false, 1, USER_READ | IBV_EXP_ACCESS_MW_BIND, EOPNOTSUPP, "MW_BIND" },
};

TEST_EACH(reg_mr_says_what_it_refuses, refused_regions)
{
	mock_start();
	NOT_MADE(reg(refused_regions[_i].has_addr ? &mock : NULL, refused_regions[_i].length,
		     refused_regions[_i].access),
		 refused_regions[_i].error, refused_regions[_i].words);
}

TEST(an_import_has_the_same_pages_and_outlives_the_owner)
{
	struct ibv_mr *owner, *registered, *bare;
	uint32_t handle;

	mock_start();
	owner = MADE(reg(NULL, 100, USER_WRITE));
	handle = owner->handle;
	ck_assert(handle && handle <= 0xffff);
	ck_assert(owner != mock.mr && owner->lkey == mock.mr->lkey && owner->length == 100);
	registered = MADE(import(handle, IBV_EXP_ACCESS_LOCAL_WRITE));
	ck_assert(registered == mock.mr && registered->length == (size_t)getpagesize());
	bare = MADE(import(handle, IBV_EXP_ACCESS_NO_RDMA));
	ck_assert(!bare->lkey && !bare->rkey && mock.objects == 5);
	REFUSED_AS(ibv_rereg_mr(bare, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), -1, EINVAL,
		   "NO_RDMA");

	((char *)registered->addr)[99] = 'x';
	EQ(((char *)owner->addr)[99], 'x');
	OK(ibv_dereg_mr(owner));
	ck_assert(!has_name(handle));
	NOT_MADE(import(handle, 0), ENOENT, "mr_handle");
	EQ(((char *)bare->addr)[99], 'x');
	OK(ibv_dereg_mr(registered));
	OK(ibv_dereg_mr(bare));
	EQ(mock.objects, 3);
}

TEST(a_read_only_import_stays_so_where_pinning_needs_write_access)
{
	struct ibv_mr *mr;
	uint32_t handle;
	int ends[2];

	mock_start();
	handle = MADE(reg(NULL, 1, USER_READ))->handle;
	OK(ibv_exp_setenv(mock.context, "IBV_EXP_FAULTS", "reg_mr:1:EFAULT", 1));
	mr = MADE(import(handle, IBV_EXP_ACCESS_REMOTE_READ));
	ck_assert(!pipe(ends) && write(ends[1], mr->addr, 1) == 1);
	REFUSED_AS(read(ends[0], mr->addr, 1), -1, EFAULT, "");
	OK(ibv_close_device(mock.context));
}

TEST(sharing_flags_act_as_permissions)
{
	uint32_t read_only, for_others;

	mock_start();
	read_only = MADE(reg(NULL, 1, USER_READ))->handle;
	for_others =
		MADE(reg(NULL, 1, IBV_EXP_ACCESS_ALLOCATE_MR | IBV_EXP_ACCESS_SHARED_MR_OTHER_READ))
			->handle;
	MADE(import(read_only, IBV_EXP_ACCESS_REMOTE_READ));
	NOT_MADE(import(read_only, IBV_EXP_ACCESS_LOCAL_WRITE), EACCES, "for writing");
	NOT_MADE(import(for_others, 0), EACCES, "for reading");
	OK(ibv_close_device(mock.context));
	ck_assert(!has_name(read_only) && !has_name(for_others));
}

static uint32_t handle_of_a_killed_owner(void)
{
	uint32_t handle = 0;
	int ends[2];

	OK(pipe(ends));
	if (!fork()) {
		handle = MADE(reg(NULL, 1, USER_READ))->handle;
		EQ(write(ends[1], &handle, sizeof(handle)), sizeof(handle));
		raise(SIGKILL);
	}
	close(ends[1]);
	EQ(read(ends[0], &handle, sizeof(handle)), sizeof(handle));
	wait(NULL);
	return handle;
}

TEST(a_forked_child_leaves_its_parents_name_alone)
{
	struct ibv_mr *owner;
	int status;

	mock_start();
	owner = MADE(reg(NULL, 1, USER_READ));
	if (!fork())
		_exit(ibv_dereg_mr(owner));
	ck_assert(wait(&status) > 0 && !status);
	MADE(import(owner->handle, 0));
	OK(ibv_close_device(mock.context));
}

TEST(a_dead_owners_name_is_removed)
{
	uint32_t handle;

	mock_start();
	handle = handle_of_a_killed_owner();
	NOT_MADE(import(handle, 0), ENOENT, "mr_handle");
	ck_assert(!has_name(handle));
	handle = handle_of_a_killed_owner();
	OK(ibv_dereg_mr(MADE(reg(NULL, 1, USER_READ))));
	ck_assert(!has_name(handle));
}

TEST(every_call_unwraps_a_shared_owner)
{
	struct ibv_exp_mw_bind bind = { .bind_info.length = 1 };
	struct ibv_mr *owner, *real;
	uint32_t handle;

	mock_start();
	owner = MADE(reg(NULL, 1, USER_READ));
	handle = owner->handle;
	real = mock.mr;
	OK(ibv_exp_rereg_mr(owner, IBV_EXP_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			    IBV_EXP_ACCESS_REMOTE_READ, NULL));
	ck_assert(mock.mr == real && owner->rkey == real->rkey && owner->rkey != owner->lkey &&
		  owner->handle == handle);
	REFUSED_AS(
		ibv_rereg_mr(owner, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_MW_BIND),
		-1, EOPNOTSUPP, "MW_BIND");
	bind.qp = mock.qp;
	bind.mw = MADE(ibv_alloc_mw(mock.pd, IBV_MW_TYPE_1));
	bind.bind_info.mr = owner;
	REFUSED(ibv_exp_bind_mw(&bind), EINVAL, "shared region");
	OK(ibv_dereg_mr(owner));
}

TEST(relaxed_ordering_is_passed_on)
{
	mock_start();
	MADE(reg(NULL, 1, IBV_EXP_ACCESS_ALLOCATE_MR | IBV_ACCESS_RELAXED_ORDERING));
	EQ(mock.access, IBV_ACCESS_RELAXED_ORDERING);
}

TEST(rereg_ignores_what_does_not_change)
{
	struct ibv_mr *mr;

	mock_start();
	mr = MADE(reg(&mock, 1, 0));
	OK(ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_CHANGE_TRANSLATION, NULL, &mock, 2, UINT64_MAX,
			    NULL));
	ck_assert(mr->length == 2 && mock.mask == IBV_REREG_MR_CHANGE_TRANSLATION && !mock.access);
	REFUSED(ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_KEEP_VALID, NULL, NULL, 0, 0, NULL),
		EOPNOTSUPP, "KEEP_VALID");
	REFUSED(ibv_exp_rereg_mr(mr, 16, NULL, NULL, 0, 0, NULL), EINVAL, "flags");
	REFUSED(ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, USER_READ,
				 NULL),
		EOPNOTSUPP, "exp access");
}

TEST(prefetch_splits_a_long_range)
{
	const size_t gibibyte = (size_t)1 << 30;
	struct ibv_exp_prefetch_attr attr = { IBV_EXP_PREFETCH_WRITE_ACCESS, (void *)8192,
					      2 * gibibyte + 5, 0 };
	struct ibv_mr *mr;

	mock.attr.odp_caps.general_caps = IBV_ODP_SUPPORT;
	mock_start();
	NOT_MADE(reg(NULL, IBV_EXP_IMPLICIT_MR_SIZE, IBV_EXP_ACCESS_ON_DEMAND), EOPNOTSUPP,
		 "implicit");
	NOT_MADE(reg((void *)4096, gibibyte, IBV_EXP_ACCESS_ON_DEMAND | IBV_EXP_ACCESS_RELAXED),
		 EINVAL, "128 MiB");
	mr = MADE(reg((void *)4096, 3 * gibibyte, IBV_EXP_ACCESS_ON_DEMAND));
	EQ(mock.access, IBV_ACCESS_ON_DEMAND);
	OK(ibv_exp_prefetch_mr(mr, &attr));
	ck_assert(mock.advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE &&
		  mock.mask == IBV_ADVISE_MR_FLAG_FLUSH && mock.advice_count == 3);
	ck_assert(mock.advised[2].addr == 8192 + 2 * gibibyte && mock.advised[2].length == 5 &&
		  mock.advised[2].lkey == mr->lkey);
	mock.error = EOPNOTSUPP;
	REFUSED(ibv_exp_prefetch_mr(mr, &attr), ENOSYS, "ibv_advise_mr");
	attr.length = SIZE_MAX;
	REFUSED(ibv_exp_prefetch_mr(mr, &attr), EFAULT, "outside");
	attr = (struct ibv_exp_prefetch_attr){ .addr = (void *)4095, .length = 1 };
	REFUSED(ibv_exp_prefetch_mr(mr, &attr), EFAULT, "outside");
}

TEST(bind_mw_checks_and_translates)
{
	struct ibv_exp_mw_bind bind = { .wr_id = 4,
					.exp_send_flags = IBV_EXP_SEND_SIGNALED,
					.bind_info = { NULL, 5, 6, IBV_EXP_ACCESS_REMOTE_READ } };

	mock_start();
	bind.qp = mock.qp;
	bind.mw = MADE(ibv_alloc_mw(mock.pd, IBV_MW_TYPE_1));
	REFUSED(ibv_exp_bind_mw(&bind), EINVAL, "needs an mr");
	bind.bind_info.mr = MADE(reg(&mock, 8, IBV_EXP_ACCESS_MW_BIND));
	OK(ibv_exp_bind_mw(&bind));
	ck_assert(mock.bind.wr_id == 4 && mock.bind.send_flags == IBV_SEND_SIGNALED &&
		  mock.bind.bind_info.length == 6);
	bind.mw = MADE(ibv_alloc_mw(MADE(ibv_alloc_pd(mock.context)), IBV_MW_TYPE_1));
	REFUSED(ibv_exp_bind_mw(&bind), EPERM, "different PDs");
	bind.bind_info.exp_mw_access_flags = IBV_EXP_ACCESS_MW_ZERO_BASED;
	REFUSED(ibv_exp_bind_mw(&bind), EINVAL, "type 2");
}

TEST(device_memory_copies_any_length)
{
	struct ibv_exp_alloc_dm_attr attr = { .length = 14 };
	struct ibv_exp_memcpy_dm_attr copy = { 0 };
	struct ibv_exp_reg_mr_in in = { .addr = (void *)4,
					.length = 10,
					.exp_access = IBV_EXP_ACCESS_REMOTE_READ,
					.comp_mask = IBV_EXP_REG_MR_DM };

	mock_start();
	in.pd = mock.pd;
	in.dm = MADE(ibv_exp_alloc_dm(mock.context, &attr));
	for (size_t length = 0; length <= 10; length++) {
		char expected[] = "................", back[] = "...........";

		memcpy(mock.dm, expected, 16);
		copy = (struct ibv_exp_memcpy_dm_attr){ IBV_EXP_DM_CPY_TO_DEVICE, "0123456789", 4,
							length, 0 };
		OK(ibv_exp_memcpy_dm(in.dm, &copy));
		memcpy(expected + 4, copy.host_addr, length);
		ck_assert_mem_eq(mock.dm, expected, 16);
		mock.dm[4 + length] = '!';
		copy = (struct ibv_exp_memcpy_dm_attr){ IBV_EXP_DM_CPY_TO_HOST, back, 4, length,
							0 };
		OK(ibv_exp_memcpy_dm(in.dm, &copy));
		ck_assert_mem_eq(back, expected + 4, 11);
	}
	copy.length = 11;
	REFUSED(ibv_exp_memcpy_dm(in.dm, &copy), EINVAL, "end past");
	copy.length = SIZE_MAX;
	REFUSED(ibv_exp_memcpy_dm(in.dm, &copy), EINVAL, "end past");
	copy.dm_offset = 2;
	REFUSED(ibv_exp_memcpy_dm(in.dm, &copy), EINVAL, "multiple of 4");

	MADE(ibv_exp_reg_mr(&in));
	ck_assert(mock.iova == 4 &&
		  mock.access == (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_ZERO_BASED));
	in.exp_access = IBV_EXP_ACCESS_MW_BIND;
	NOT_MADE(ibv_exp_reg_mr(&in), EINVAL, "three remote rights");
	mock.error = EBUSY;
	REFUSED(ibv_exp_free_dm(in.dm), EBUSY, "");
	mock.error = 0;
	OK(ibv_exp_free_dm(in.dm));
	mock.error = EOPNOTSUPP;
	NOT_MADE(ibv_exp_alloc_dm(mock.context, &attr), ENOSYS, "ibv_alloc_dm");
}
