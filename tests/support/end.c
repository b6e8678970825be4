/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Opening and closing ends, their memory, and the process behind a remote one. */
#include "end.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MAX_ENDS = 64,
	MAX_ARGUMENT = 4096
};

struct call {
	end_step *step;
	size_t size;
	struct source_line line;
};

static struct end *open_ends[MAX_ENDS];
static int open_end_count;
/* In the process behind a remote end, that end. */
static struct end *served_end;

static int destroy_res_domain(struct ibv_exp_res_domain *domain)
{
	return ibv_exp_destroy_res_domain(domain->context, domain, NULL);
}

#define DEFINE_DESTRUCTOR(type, verb)                                                              \
	int destroy_##type(void *object)                                                           \
	{                                                                                          \
		return verb(object);                                                               \
	}
OWNED_KINDS(DEFINE_DESTRUCTOR)

void *end_own(struct end *end, void *object, int (*destructor)(void *object))
{
	expect(end->owned_count < MAX_OWNED);
	end->owned[end->owned_count++] = (struct owned){ destructor, object };
	return object;
}

int destroy(struct end *end, void *object)
{
	for (int i = 0; i < end->owned_count; i++) {
		struct owned *owned = &end->owned[i];
		int error;

		if (owned->object != object)
			continue;
		error = owned->destroy(object);
		if (!error)
			memmove(owned, owned + 1,
				(size_t)(--end->owned_count - i) * sizeof(*owned));
		return error;
	}
	fail_test("the end does not own %p", object);
}

static bool receive_all(int socket, void *bytes, size_t size)
{
	return !size || recv(socket, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static void send_all(int socket, const void *bytes, size_t size)
{
	if (size && send(socket, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		fail_test("the other process has died");
}

static _Noreturn void serve(struct end *end, int socket)
{
	_Alignas(max_align_t) char argument[MAX_ARGUMENT];
	struct call call;

	served_end = end;
	while (receive_all(socket, &call, sizeof(call)) && call.step) {
		expect(receive_all(socket, argument, call.size));
		current_line = call.line;
		call.step(end, argument);
		send_all(socket, "", 1);
		send_all(socket, argument, call.size);
	}
	exit(EXIT_SUCCESS);
}

static void spawn(struct end *end)
{
	int sockets[2];
	pid_t pid;

	expect_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets));
	pid = fork();
	expect(pid >= 0);
	close(sockets[pid != 0]);
	if (!pid)
		serve(end, sockets[1]);
	end->pid = pid;
	end->socket = sockets[0];
}

static bool is_elsewhere(const struct end *end)
{
	return end->pid && end != served_end;
}

void end_start(struct end *end, end_step *step, void *argument, size_t size)
{
	struct call call = { step, size, current_line };

	expect(is_elsewhere(end) && size <= MAX_ARGUMENT);
	send_all(end->socket, &call, sizeof(call));
	send_all(end->socket, argument, size);
}

bool end_finished(struct end *end)
{
	return readable_within(end->socket, 0);
}

void end_finish(struct end *end, void *argument, size_t size)
{
	char done;

	if (!receive_all(end->socket, &done, 1) || !receive_all(end->socket, argument, size))
		fail_test("the other process has died");
}

void end_run(struct end *end, end_step *step, void *argument, size_t size)
{
	if (!is_elsewhere(end)) {
		step(end, argument);
		return;
	}
	end_start(end, step, argument, size);
	end_finish(end, argument, size);
}

struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL));
	struct ibv_context *context = NULL;

	for (struct ibv_device **device = devices; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			context = made(ibv_open_device(*device));
	ibv_free_device_list(devices);
	if (!context)
		fail_test("no device is named %s", name);
	expect_ok(ibv_dealloc_pd(made(ibv_alloc_pd(context))));
	return context;
}

struct ibv_exp_device_attr exp_attributes(struct end *end)
{
	struct ibv_exp_device_attr attr = { .comp_mask = UINT32_MAX,
					    .comp_mask_2 = IBV_EXP_DEVICE_ATTR_RESERVED_2 - 1 };

	expect_ok(ibv_exp_query_device(end->context, &attr));
	return attr;
}

static void register_buffer(struct end *end)
{
	const struct config *config = &end->config;
	struct ibv_exp_reg_mr_in in = { .pd = end->pd,
					.length = config->size,
					.exp_access = ALL_RIGHTS | config->extra_rights };

	switch (config->memory) {
	case ALLOCATED:
		in.exp_access |= IBV_EXP_ACCESS_ALLOCATE_MR;
		end->mr = own(end, ibv_exp_reg_mr(&in));
		end->buffer = end->mr->addr;
		break;
	case ON_DEVICE:
		end->dm = own(end, ibv_exp_alloc_dm(end->context, &(struct ibv_exp_alloc_dm_attr){
									  .length = in.length }));
		in.comp_mask = IBV_EXP_REG_MR_DM;
		in.dm = end->dm;
		end->mr = own(end, ibv_exp_reg_mr(&in));
		break;
	case ON_DEMAND:
		in.exp_access |= IBV_ACCESS_ON_DEMAND;
		/* fall through */
	case ORDINARY:
		end->buffer = map_pages(config->size, MAP_PRIVATE);
		end->mr = own(end, ibv_reg_mr(end->pd, end->buffer, in.length,
					      (unsigned int)in.exp_access));
		break;
	}
	end->lkey = end->mr->lkey;
	end->self.rkey = end->mr->rkey;
	end->self.base = (uintptr_t)end->buffer;
}

static void open_here(struct end *end, void *unused)
{
	const struct config *config = &end->config;

	(void)unused;
	if (config->way == RINGS || config->way == PROCESS_VM)
		setenv("IBV_SOFT_DIRECT", "0", 1);
	if (config->way == RINGS || config->way == DIRECT)
		setenv("IBV_SOFT_PROCESS_VM", "0", 1);
	end->context = open_device(config->device);
	expect_ok(ibv_query_device_ex(end->context, NULL, &end->device));
	expect_ok(ibv_query_port(end->context, config->port, &end->port));
	expect_ok(ibv_query_gid(end->context, config->port, tested_gid_index(), &end->self.gid));
	end->self.lid = end->port.lid;
	end->pd = own(end, ibv_alloc_pd(end->context));
	if (config->channel)
		end->channel = own(end, ibv_create_comp_channel(end->context));
	end->send_cq =
		own(end, ibv_create_cq(end->context, config->cq_depth, end, end->channel, 0));
	end->recv_cq =
		own(end, ibv_create_cq(end->context, config->cq_depth, end, end->channel, 0));
	register_buffer(end);
	end_store(end);
}

static struct config with_defaults(struct config config)
{
	if (!config.device)
		config.device = tested_device();
	if (!config.port)
		config.port = 1;
	if (!config.size)
		config.size = 64 * KIB;
	if (!config.depth)
		config.depth = DEFAULT_DEPTH;
	if (!config.cq_depth)
		config.cq_depth = 4 * (int)config.depth;
	if (config.way == DIRECT && config.memory == ORDINARY)
		config.memory = ALLOCATED;
	if (config.transport == DC || config.create_flags || config.max_atomic_arg ||
	    config.inline_receive)
		config.api = EXP_API;
	return config;
}

struct end *end_open(const struct config *config, bool remote)
{
	struct end *end = map_pages(sizeof(*end), MAP_SHARED);

	end->config = with_defaults(*config);
	end->model = map_pages(end->config.size, MAP_SHARED);
	random_fill(end->model, end->config.size);
	/* Close enough to 2^24 that many tests wrap it. */
	end->self.psn = 0xffffff - (uint32_t)random_below(64);
	if (remote)
		spawn(end);
	expect(open_end_count < MAX_ENDS);
	open_ends[open_end_count++] = end;
	end_run(end, open_here, NULL, 0);
	return end;
}

static void close_here(struct end *end, void *unused)
{
	(void)unused;
	while (end->owned_count) {
		struct owned *owned = &end->owned[--end->owned_count];
		int error = owned->destroy(owned->object);

		if (error)
			fail_test("destroying object %d of an end: error %d", end->owned_count,
				  error);
	}
	expect_ok(ibv_close_device(end->context));
}

static int reap(struct end *end)
{
	int status;

	expect_eq(waitpid(end->pid, &status, 0), end->pid);
	close(end->socket);
	return status;
}

void end_close(struct end *end)
{
	if (!end->context)
		return;
	end_run(end, close_here, NULL, 0);
	end->context = NULL;
	if (end->pid) {
		end_start(end, NULL, NULL, 0);
		expect_ok(reap(end));
	}
}

void end_kill(struct end *end)
{
	expect(end->pid > 0);
	expect_ok(kill(end->pid, SIGKILL));
	reap(end);
	end->context = NULL;
}

void end_stop(struct end *end)
{
	expect(end->pid > 0);
	expect_ok(kill(end->pid, SIGSTOP));
	expect_eq(waitpid(end->pid, NULL, WUNTRACED), end->pid);
}

void end_resume(struct end *end)
{
	expect(end->pid > 0);
	expect_ok(kill(end->pid, SIGCONT));
}

void close_all_ends(void)
{
	while (open_end_count)
		end_close(open_ends[--open_end_count]);
}

static void copy_buffer(struct end *end, uint8_t *bytes, enum ibv_exp_dm_memcpy_dir direction)
{
	struct ibv_exp_memcpy_dm_attr copy = { .memcpy_dir = direction,
					       .host_addr = bytes,
					       .length = end->config.size };

	if (end->dm)
		expect_ok(ibv_exp_memcpy_dm(end->dm, &copy));
	else if (direction == IBV_EXP_DM_CPY_TO_HOST)
		memcpy(bytes, end->buffer, copy.length);
	else
		memcpy(end->buffer, bytes, copy.length);
}

static void copy_model_here(struct end *end, void *direction)
{
	copy_buffer(end, end->model, *(enum ibv_exp_dm_memcpy_dir *)direction);
}

void end_store(struct end *end)
{
	enum ibv_exp_dm_memcpy_dir direction = IBV_EXP_DM_CPY_TO_DEVICE;

	end_run(end, copy_model_here, &direction, sizeof(direction));
}

void end_load(struct end *end)
{
	enum ibv_exp_dm_memcpy_dir direction = IBV_EXP_DM_CPY_TO_HOST;

	end_run(end, copy_model_here, &direction, sizeof(direction));
}

static void compare_here(struct end *end, void *unused)
{
	size_t size = end->config.size;
	uint8_t *actual = end->buffer;

	(void)unused;
	if (end->dm) {
		actual = map_pages(size, MAP_PRIVATE);
		copy_buffer(end, actual, IBV_EXP_DM_CPY_TO_HOST);
	}
	if (memcmp(actual, end->model, size) != 0) {
		size_t first = 0;
		size_t last = size - 1;

		while (first < last && actual[first] == end->model[first])
			first++;
		while (last > first && actual[last] == end->model[last])
			last--;
		fail_test("bytes %zu to %zu differ: the first is %#x, not %#x", first, last,
			  actual[first], end->model[first]);
	}
	if (end->dm)
		munmap(actual, size);
}

void check_memory(struct end *end)
{
	end_run(end, compare_here, NULL, 0);
}

void model_copy(struct end *to, size_t to_offset, const struct end *from, size_t from_offset,
		size_t length)
{
	memmove(to->model + to_offset, from->model + from_offset, length);
}

uint64_t model_word(const struct end *end, size_t offset)
{
	uint64_t value;

	memcpy(&value, end->model + offset, sizeof(value));
	return value;
}

void model_set_word(struct end *end, size_t offset, uint64_t value)
{
	memcpy(end->model + offset, &value, sizeof(value));
}

static void register_here(struct end *end, void *argument)
{
	struct region *region = argument;
	struct ibv_pd *pd = region->other_pd ? own(end, ibv_alloc_pd(end->context)) : end->pd;
	size_t length = region->length ? region->length : end->config.size - region->offset;

	region->mr = own(end, ibv_reg_mr(pd, end->buffer + region->offset, length, region->rights));
	region->lkey = region->mr->lkey;
	region->rkey = region->mr->rkey;
}

struct region end_register(struct end *end, struct region region)
{
	end_run(end, register_here, &region, sizeof(region));
	return region;
}

static void deregister_here(struct end *end, void *mr)
{
	expect_ok(destroy(end, *(void **)mr));
}

void end_deregister(struct end *end, struct ibv_mr *mr)
{
	void *object = mr;

	end_run(end, deregister_here, &object, sizeof(object));
}
