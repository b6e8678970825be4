/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The helpers of rig.h. */
#include "rig.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct rlimit usual_descriptors;

int rounds(int quick, int soak)
{
	return getenv("IBV_TEST_SOAK") ? soak : quick;
}

void skip_test(const char *reason)
{
	printf("skipped %s: %s\n", tcase_name(), reason);
	close_all_ends();
	exit(EXIT_SUCCESS);
}

void sleep_up_to_us(size_t microseconds)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)random_below(microseconds * 1000) }, NULL);
}

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && write(fd, text, strlen(text)) > 0 && !close(fd);
}

static bool enter_user_namespace(void)
{
	char users[32], groups[32];

	snprintf(users, sizeof(users), "%u %u 1", geteuid(), geteuid());
	snprintf(groups, sizeof(groups), "%u %u 1", getegid(), getegid());
	return !unshare(CLONE_NEWUSER) && write_file("/proc/self/setgroups", "deny") &&
	       write_file("/proc/self/uid_map", users) && write_file("/proc/self/gid_map", groups);
}

bool try_private_shm(const char *size)
{
	char options[32];

	snprintf(options, sizeof(options), "size=%s", size);
	return (!geteuid() || enter_user_namespace()) && !unshare(CLONE_NEWNS) &&
	       !mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) &&
	       !mount("tmpfs", "/dev/shm", "tmpfs", 0, options);
}

void require_private_shm(const char *size)
{
	if (!try_private_shm(size))
		skip_test("this process may not create a mount namespace");
}

size_t count_paths(const char *pattern)
{
	glob_t found;
	size_t count;

	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return 0;
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

void expect_clean_fabric(void)
{
	expect_ok(ibv_close_device(open_device(tested_device())));
	expect_eq(count_paths("/dev/shm/*"), 0);
}

pid_t start_child(void (*body)(void *argument), void *argument)
{
	pid_t child = fork();

	expect(child >= 0);
	if (child)
		return child;
	body(argument);
	_exit(EXIT_SUCCESS);
}

void expect_child_passes(pid_t child)
{
	int status = -1;

	expect_eq(waitpid(child, &status, 0), child);
	/* A child that failed an assertion has left its own message. */
	if (WIFEXITED(status) && WEXITSTATUS(status))
		_exit(EXIT_FAILURE);
	expect_eq(status, 0);
}

struct ibv_context *try_open(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	if (!devices)
		return NULL;
	for (struct ibv_device **device = devices; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), tested_device()))
			context = ibv_open_device(*device);
	ibv_free_device_list(devices);
	if (context && !ibv_alloc_pd(context)) {
		int error = errno;

		expect_ok(ibv_close_device(context));
		errno = error;
		return NULL;
	}
	return context;
}

static int destroy_sibling(void *object)
{
	struct end *sibling = object;
	int error = 0;

	while (sibling->owned_count && !error)
		error = destroy(sibling, sibling->owned[sibling->owned_count - 1].object);
	return error;
}

struct end *sibling_of(struct end *end, enum transport transport, enum role role)
{
	struct end *sibling = end_own(end, map_pages(sizeof(*end), MAP_SHARED), destroy_sibling);
	int depth = end->config.cq_depth;

	*sibling = *end;
	sibling->owned_count = 0;
	sibling->qp = NULL;
	sibling->config.transport = transport;
	if (transport == DC)
		sibling->config.api = EXP_API;
	sibling->send_cq = own(sibling, ibv_create_cq(end->context, depth, NULL, end->channel, 0));
	sibling->recv_cq = own(sibling, ibv_create_cq(end->context, depth, NULL, end->channel, 0));
	end_create_qp(sibling, role);
	return sibling;
}

static void exercise(struct end *from, struct end *to)
{
	uint32_t half = from->config.size / 2;

	expect_delivery(from, to, half);
	/* The first requests of a connection go by ring, whatever the way. */
	for (size_t shift = 0; shift < 3; shift++) {
		perform(from, OK, IBV_WR_RDMA_WRITE, .local = shift, .length = half);
		model_copy(to, 0, from, shift, half);
		perform(from, OK, IBV_WR_RDMA_READ, .remote = half - shift, .length = half);
		model_copy(from, 0, to, half - shift, half);
	}
	perform(from, OK, IBV_WR_ATOMIC_FETCH_AND_ADD, .compare_add = 1);
	model_set_word(from, 0, model_word(to, 0));
	model_set_word(to, 0, model_word(to, 0) + 1);
	expect_memory(from);
	expect_memory(to);
}

void expect_pair_works(void)
{
	exercise(client, server);
	exercise(server, client);
}

void exhaust_descriptors(void)
{
	expect_ok(getrlimit(RLIMIT_NOFILE, &usual_descriptors));
	expect_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, usual_descriptors.rlim_max }));
	while (dup(STDERR_FILENO) >= 0)
		;
}

void restore_descriptors(void)
{
	expect_ok(setrlimit(RLIMIT_NOFILE, &usual_descriptors));
}
