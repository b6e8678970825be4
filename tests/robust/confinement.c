/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Containers and limits: the device works, or refuses at once with the cause. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "filter.h"
#include "stream.h"

#define SHARED_BY_USER                                                                             \
	(ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR | IBV_EXP_ACCESS_SHARED_MR_USER_READ |            \
	 IBV_EXP_ACCESS_SHARED_MR_USER_WRITE)

enum {
	SOME_USER = 61001
};

static void expect_traffic_works(enum way way)
{
	struct stream stream = stream_with_peer(&server, way, &patient_link);

	stream_run(&stream, rounds(30, 1000));
	expect_eq(stream_halt(server), OK);
	pair_open(.way = way);
	expect_pair_works();
}

static struct ibv_mr *try_allocate(struct end *end, size_t length, uint64_t access)
{
	return ibv_exp_reg_mr(&(struct ibv_exp_reg_mr_in){
		.pd = end->pd, .length = length, .exp_access = access });
}

TEST_EACH(a_seccomp_policy_may_deny_the_optional_calls, variant, 4)
{
	static const int calls[] = { SYS_process_vm_readv, SYS_process_vm_writev, SYS_membarrier };

	filter_calls(calls, variant < 2 ? 2 : 3,
		     SECCOMP_RET_ERRNO | (variant % 2 ? EPERM : ENOSYS));
	expect_traffic_works(variant == 3 ? DIRECT : PROCESS_VM);
}

TEST(a_denied_call_that_is_needed_is_a_refusal)
{
	filter_calls(&(int){ SYS_memfd_create }, 1, SECCOMP_RET_ERRNO | EPERM);
	expect_null(try_open(), EPERM);
	expect_reason(strerror(EPERM));
}

/* Under Yama's scope 1 a parent may reach its child, and not the other way round. */
TEST(ptrace_rules_are_obeyed_and_left_as_they_are)
{
	/* Root may trace anyone. Changing user makes a process untraceable, so that is undone. */
	if (!geteuid()) {
		expect_ok(setuid(SOME_USER));
		expect_ok(prctl(PR_SET_DUMPABLE, 1));
	}
	expect_traffic_works(PROCESS_VM);
	expect_ok(prctl(PR_SET_DUMPABLE, 0));
	expect_traffic_works(PROCESS_VM);
	expect_eq(prctl(PR_GET_DUMPABLE), 0);
}

TEST(a_default_containers_shm_does_not_limit_allocated_regions)
{
	require_private_shm("64m");
	expect_traffic_works(DIRECT);
	memset(own(client, try_allocate(client, 80 * MIB, ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR))
		       ->addr,
	       1, 80 * MIB);
	expect_null(try_allocate(client, 80 * MIB, SHARED_BY_USER), ENOMEM);
	expect_reason("/dev/shm");
}

static void fill_shm(void)
{
	static const char page[PAGE];
	int fd = open("/dev/shm/filler", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	expect(fd >= 0);
	while (write(fd, page, sizeof(page)) > 0)
		;
	expect_eq(errno, ENOSPC);
	close(fd);
}

TEST(a_context_joins_the_fabric_with_its_first_object)
{
	struct ibv_device **devices;
	struct ibv_context *context;
	struct ibv_port_attr port;
	size_t threads;

	require_private_shm("64m");
	devices = made(ibv_get_device_list(NULL));
	threads = count_paths("/proc/self/task/*");
	context = made(ibv_open_device(devices[0]));
	expect_ok(ibv_query_port(context, 1, &port));
	expect_ok(ibv_exp_setenv(context, "IBV_SOFT_FAULTS", "max_pd=1", 1));
	expect_eq(count_paths("/dev/shm/*"), 0);
	expect_eq(count_paths("/proc/self/task/*"), threads);

	/* A join that has failed is tried again. */
	exhaust_descriptors();
	expect_null(ibv_alloc_pd(context), EMFILE);
	restore_descriptors();
	made(ibv_alloc_pd(context));
	expect_null(ibv_alloc_pd(context), ENOMEM);
	expect_eq(count_paths("/dev/shm/*/*/registry"), 1);
	expect_ok(ibv_close_device(context));
	ibv_free_device_list(devices);
	expect_eq(count_paths("/dev/shm/*"), 0);
}

TEST(a_full_shm_refuses_a_new_fabric)
{
	require_private_shm("4m");
	fill_shm();
	expect_null(try_open(), ENOSPC);
	expect_reason("/dev/shm");
	expect_ok(unlink("/dev/shm/filler"));
	expect_eq(count_paths("/dev/shm/*"), 0);
	expect_clean_fabric();
}

TEST_EACH(a_fabric_carries_on_when_shm_fills_up, way, FAR_WAYS)
{
	struct end *first;
	struct ibv_mr *shared;

	require_private_shm("4m");
	first = end_open(CONFIG(0), false);
	shared = own(first, try_allocate(first, MIB, SHARED_BY_USER));
	fill_shm();
	memset(shared->addr, 1, MIB);
	expect_null(try_allocate(first, PAGE, SHARED_BY_USER), ENOMEM);
	expect_traffic_works(RINGS + way);
	pair_open(.way = RINGS + way, .transport = XRC);
	expect_delivery(client, server, 1000);
}

TEST_EACH(an_unusable_shm_is_named_in_the_refusal, missing, 2)
{
	require_private_shm("4m");
	if (missing)
		expect_ok(mount("tmpfs", "/dev", "tmpfs", 0, NULL));
	else
		expect_ok(mount("none", "/dev/shm", "none", MS_REMOUNT | MS_RDONLY, NULL));
	expect_null(try_open(), missing ? ENOTDIR : EROFS);
	expect_reason("/dev/shm");
}

static void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	expect_ok(getrlimit(resource, &limit));
	limit.rlim_cur = value;
	expect_ok(setrlimit(resource, &limit));
}

TEST(a_file_size_limit_is_a_refusal_and_no_signal)
{
	client = end_open(CONFIG(0), false);
	set_limit(RLIMIT_FSIZE, MIB);
	expect_null(try_open(), EFBIG);
	expect(!try_allocate(client, 2 * MIB, ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR));
	expect(!try_allocate(client, 2 * MIB, SHARED_BY_USER));
}

TEST(each_descriptor_limit_works_or_is_named)
{
	struct ibv_context *context = NULL;
	size_t held;

	expect_ok(ibv_close_device(open_device(tested_device())));
	held = count_paths("/proc/self/fd/*");
	for (rlim_t limit = 3; !context; limit++) {
		set_limit(RLIMIT_NOFILE, limit);
		context = try_open();
		set_limit(RLIMIT_NOFILE, 256);
		expect(limit < held + 10);
		if (context)
			expect_ok(ibv_close_device(context));
		else
			expect_reason(strerror(EMFILE));
		expect_eq(count_paths("/proc/self/fd/*"), held);
	}
}

static void exhaust_here(struct end *end, void *unused)
{
	(void)end, (void)unused;
	exhaust_descriptors();
}

static void restore_here(struct end *end, void *unused)
{
	(void)end, (void)unused;
	restore_descriptors();
}

TEST_EACH(a_link_survives_a_shortage_of_descriptors_at_either_end, variant, 2 * FAR_WAYS)
{
	struct end *starved;

	pair_create(CONFIG(.way = RINGS + variant / 2));
	starved = variant % 2 ? server : client;
	end_run(starved, exhaust_here, NULL, 0);
	pair_connect(&patient_link);
	sleep_ms(QUIET_MS);
	end_run(starved, restore_here, NULL, 0);
	expect_pair_works();
}

TEST(a_requester_with_no_descriptor_is_told_why)
{
	pair_create(CONFIG(.way = RINGS));
	exhaust_descriptors();
	pair_connect(&patient_link);
	perform(client, IBV_WC_GENERAL_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	expect_reason(strerror(EMFILE));
	restore_descriptors();
}

TEST_EACH(an_established_link_needs_no_descriptor_or_locked_memory, way, FAR_WAYS)
{
	set_limit(RLIMIT_MEMLOCK, 0);
	pair_open(.way = RINGS + way);
	expect_pair_works();
	end_run(server, exhaust_here, NULL, 0);
	exhaust_descriptors();
	expect_pair_works();
	restore_descriptors();
	end_run(server, restore_here, NULL, 0);
}

/* A container has a /proc of its own. The fixture has no step before it opens the device. */
static void mount_own_proc(void)
{
	if (getpid() != 1)
		return;
	expect_ok(unshare(CLONE_NEWNS));
	expect_ok(mount("proc", "/proc", "proc", 0, NULL));
}

static struct end *open_in_new_pid_namespace(const struct config *config)
{
	int ours = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
	struct end *end;

	/* Going back takes privilege over the namespace that we came from. */
	if (setns(ours, CLONE_NEWPID) || unshare(CLONE_NEWPID))
		skip_test("this process may not switch PID namespaces");
	end = end_open(config, true);
	expect_ok(setns(ours, CLONE_NEWPID));
	close(ours);
	end_create_qp(end, INITIATOR);
	return end;
}

/* Both are process 1, with the same thread numbers and the same addresses. */
TEST_EACH(containers_that_share_shm_reach_each_other_and_notice_death, variant, 2 * FAR_WAYS)
{
	const struct config *config = CONFIG(.way = RINGS + variant / 2);

	require_private_shm("64m");
	if (variant % 2)
		expect_ok(pthread_atfork(NULL, NULL, mount_own_proc));
	server = open_in_new_pid_namespace(config);
	client = open_in_new_pid_namespace(config);
	pair_connect(&patient_link);
	expect_pair_works();
	pair_connect(&hasty_link);
	end_kill(server);
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	close_all_ends();
	expect_eq(count_paths("/dev/shm/*"), 0);
}
