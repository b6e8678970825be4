/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Other users, odd names and other releases, all in a /dev/shm of the test's own. */
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "rig.h"

/* Numbers that need no account. */
enum {
	OWNER = 61001,
	COLLEAGUE,
	STRANGER,
	TEAM = OWNER
};

struct attempt {
	uid_t user;
	uint32_t handle;
	uint64_t access;
	bool allowed;
};

static void require_users(void)
{
	if (geteuid())
		skip_test("only root can start processes of other users");
	require_private_shm("64m");
}

static void become(uid_t user)
{
	expect_ok(setgroups(0, NULL));
	expect_ok(setgid(user == STRANGER ? STRANGER : TEAM));
	expect_ok(setuid(user));
}

/* The one path that matches. It stays valid until the next call. */
static const char *only_path(const char *pattern)
{
	static char path[100];
	glob_t found;

	expect_ok(glob(pattern, 0, NULL, &found));
	expect_eq(found.gl_pathc, 1);
	snprintf(path, sizeof(path), "%s", found.gl_pathv[0]);
	globfree(&found);
	return path;
}

static void find_every_door_shut(void *unused)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int registry_probe, fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	const char *registry;

	(void)unused;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s",
		 only_path("/dev/shm/*/*/[0-9]*"));
	registry = only_path("/dev/shm/*/*/registry");
	become(COLLEAGUE);
	registry_probe = open(registry, O_RDONLY);
	expect(registry_probe < 0 && errno == EACCES);
	expect(connect(fd, (struct sockaddr *)&address, sizeof(address)) && errno == EACCES);
	expect_eq(count_paths("/dev/shm/*/*"), 0);
	pair_open(.way = ONE_PROCESS);
	expect_pair_works();
	end_close(client);
	end_close(server);
}

TEST(another_user_can_neither_read_nor_join_even_with_no_umask)
{
	require_users();
	umask(0);
	end_open(CONFIG(0), false);
	expect_child_passes(start_child(find_every_door_shut, NULL));
	expect_eq(count_paths("/dev/shm/*"), 1);
}

static void take_the_owners_names(void *unused)
{
	(void)unused;
	become(STRANGER);
	umask(0);
	expect_ok(mkdir("/dev/shm/ibv-soft-61001.public", 0777));
	expect_ok(mkdir("/dev/shm/ibv-soft-61001.public/used", 0777));
	expect_ok(mkdir("/dev/shm/ibv-soft-61001.closed", 0700));
	expect_ok(mkdir("/dev/shm/ibv-soft-61001.closed/used", 0700));
	expect_ok(symlink("/dev/shm/papers", "/dev/shm/ibv-soft-61001.linked"));
	expect_ok(symlink("/dev/shm/absent", "/dev/shm/ibv-soft-61001.broken"));
	expect_ok(mkfifo("/dev/shm/ibv-soft-61001.a_fifo", 0666));
}

TEST(names_that_another_user_took_first_are_passed_over)
{
	require_users();
	expect_child_passes(start_child(take_the_owners_names, NULL));
	become(OWNER);
	expect_ok(mkdir("/dev/shm/papers", 0700));
	expect_ok(mkdir("/dev/shm/papers/empty", 0700));
	pair_open(.way = RINGS);
	expect_pair_works();
	expect_eq(count_paths("/dev/shm/*"), 7);
	expect_eq(count_paths("/dev/shm/papers/*"), 1);
	expect_eq(count_paths("/dev/shm/ibv-soft-61001.public/*"), 1);
	close_all_ends();
	expect_eq(count_paths("/dev/shm/*"), 6);
	expect_eq(count_paths("/dev/shm/papers/empty"), 1);
}

TEST(a_fabrics_name_never_reaches_the_file_system)
{
	static const char *const names[] = { "..", "../escaped", "/dev/shm/escaped", "a/b",
					     ".",  "%s%n",	 "two words\n" };

	require_private_shm("64m");
	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		setenv("IBV_SOFT_FABRIC", names[i], 1);
		end_open(CONFIG(0), false);
		expect_eq(count_paths("/dev/shm/*"), 1);
		expect_eq(count_paths("/dev/shm/ibv-soft-*/[0-9a-f]*/registry"), i + 1);
	}
	close_all_ends();
	expect_eq(count_paths("/dev/shm/*"), 0);
}

/* Every layout begins with its version and its size. */
TEST_EACH(another_layout_is_refused_and_left_in_peace, word, 2)
{
	uint32_t *head;
	int fd;

	require_private_shm("64m");
	pair_open(.way = RINGS);
	fd = open(only_path("/dev/shm/*/*/registry"), O_RDWR | O_CLOEXEC);
	head = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	expect(head != MAP_FAILED);
	head[word]++;
	expect_null(try_open(), EPROTO);
	expect_reason("layout");
	expect_pair_works();
	/* Once its members have gone, the name is free for this release. */
	end_close(client);
	end_kill(server);
	expect_clean_fabric();
}

static void try_import(void *argument)
{
	const struct attempt *attempt = argument;
	struct end *end;
	struct ibv_mr *mr;

	become(attempt->user);
	end = end_open(CONFIG(0), false);
	mr = ibv_exp_reg_shared_mr(&(struct ibv_exp_reg_shared_mr_in){
		.mr_handle = attempt->handle, .pd = end->pd, .exp_access = attempt->access });
	if (attempt->allowed)
		expect_eq(*(uint8_t *)own(end, mr)->addr, 42);
	else
		expect(!mr && errno == EACCES);
	end_close(end);
}

static void export_as_owner(struct end *end, void *argument)
{
	struct attempt *export = argument;
	struct ibv_mr *mr;

	expect_ok(setegid(TEAM));
	expect_ok(seteuid(OWNER));
	mr = own(end, ibv_exp_reg_mr(&(struct ibv_exp_reg_mr_in){
			      .pd = end->pd, .length = PAGE, .exp_access = export->access }));
	expect_ok(seteuid(0));
	*(uint8_t *)mr->addr = 42;
	export->handle = mr->handle;
}

TEST_EACH(a_shared_region_obeys_its_user_group_and_other_bits, variant, 3 * 2)
{
	static const uint64_t bits[][2] = {
		{ IBV_EXP_ACCESS_SHARED_MR_USER_READ, IBV_EXP_ACCESS_SHARED_MR_USER_WRITE },
		{ IBV_EXP_ACCESS_SHARED_MR_GROUP_READ, IBV_EXP_ACCESS_SHARED_MR_GROUP_WRITE },
		{ IBV_EXP_ACCESS_SHARED_MR_OTHER_READ, IBV_EXP_ACCESS_SHARED_MR_OTHER_WRITE },
	};
	int class = variant / 2, writable = variant % 2;
	struct attempt export = { .access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR |
					    bits[class][0] | (writable ? bits[class][1] : 0) };

	require_users();
	end_run(end_open(CONFIG(0), true), export_as_owner, &export, sizeof(export));
	for (int who = 0; who < 3; who++) {
		for (int writes = 0; writes < 2; writes++) {
			struct attempt attempt = { OWNER + who, export.handle,
						   writes ? ALL_RIGHTS : IBV_ACCESS_REMOTE_READ,
						   who == class && writes <= writable };

			expect_child_passes(start_child(try_import, &attempt));
		}
	}
}

TEST(a_killed_owners_shared_region_is_cleared_up_by_the_next_user)
{
	struct attempt export = { .access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR |
					    IBV_EXP_ACCESS_SHARED_MR_USER_READ };

	require_users();
	server = end_open(CONFIG(0), true);
	end_run(server, export_as_owner, &export, sizeof(export));
	end_kill(server);
	expect_clean_fabric();
}
