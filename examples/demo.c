/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A tour in two processes: how verbs resolve, a per-context setting, five exp verbs, and speed. */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/driver/introspect.h>

#include "example.h"

enum {
	MIB = 1 << 20,
	WINDOW = 8,
	SMALL = 8,
	DC_KEY = 0x5eed
};

/* Both processes run each step. The server owns what the client reaches. */
struct side {
	bool server;
	int socket;
	struct node node;
	struct ibv_qp *qp;
	struct ibv_mr *buffer;
	struct card {
		struct ibv_ah_attr address;
		uint64_t buffer;
		uint32_t qpn, rkey;
	} peer;
};

static void trade(const struct side *side, void *bytes, ssize_t length)
{
	MUST(send(side->socket, bytes, length, MSG_NOSIGNAL) == length);
	MUST(recv(side->socket, bytes, length, MSG_WAITALL) == length);
}

/* Gives a number to the other process and returns theirs, so it is also a meeting point. */
static uint32_t meet(const struct side *side, uint32_t number)
{
	trade(side, &number, sizeof(number));
	return number;
}

static void heading(const struct side *side, const char *title)
{
	meet(side, 0);
	if (side->server)
		printf("\n%s\n", title);
	meet(side, 0);
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void list_verbs(struct ibv_context *context, const char *source, bool by_name)
{
	int column = printf("    %-12s", source), count = 0;
	const char *name;

	for (size_t i = 0; (name = verbs_exp_verb_name(i)); i++) {
		if (strcmp(verbs_exp_verb_source(context, i), source) != 0)
			continue;
		count++;
		if (by_name && column + strlen(name) > 78)
			column = printf("\n%16s", "") - 1;
		if (by_name)
			column += printf("%s ", name);
	}
	printf("(%d)\n", count);
}

static void show_resolution(const char *device)
{
	printf("\nEach verb is resolved once, when the device is opened\n");
	for (int driver_ops = 1; driver_ops >= 0; driver_ops--) {
		struct node node;

		MUST(!setenv("IBV_EXP_DRIVER_OPS", driver_ops ? "1" : "0", 1));
		node = open_node(device);
		printf(driver_ops ? "  %s:\n" : "  %s, as if its driver had no exp verbs:\n",
		       ibv_get_device_name(node.context->device));
		list_verbs(node.context, "driver", true);
		list_verbs(node.context, "fallback", true);
		list_verbs(node.context, "unsupported", driver_ops);
		close_node(&node);
	}
	MUST(!unsetenv("IBV_EXP_DRIVER_OPS"));
}

static struct ibv_qp *create_qp_with_inline_receive(struct ibv_exp_qp_init_attr attr,
						    uint32_t *granted)
{
	struct ibv_qp *qp;

	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_INL_RECV;
	attr.max_inl_recv = 64;
	MUST(qp = ibv_exp_create_qp(attr.pd->context, &attr));
	*granted = attr.max_inl_recv;
	return qp;
}

static uint32_t inline_receive_grant(const struct node *node)
{
	uint32_t granted;

	MUST(!ibv_destroy_qp(create_qp_with_inline_receive(rc_attributes(node), &granted)));
	return granted;
}

static void show_private_setting(const char *device)
{
	struct node first = open_node(device), second = open_node(device);
	uint32_t before = inline_receive_grant(&first), changed, other;

	printf("\nibv_exp_setenv: a setting belongs to one context\n");
	MUST(!ibv_exp_setenv(first.context, "IBV_SOFT_MAX_INLINE_RECV", "32", 1));
	changed = inline_receive_grant(&first);
	other = inline_receive_grant(&second);
	printf("  IBV_SOFT_MAX_INLINE_RECV=32 on the first of two contexts\n"
	       "  inline receive granted: first %u -> %u bytes, second still %u\n",
	       before, changed, other);
	MUST(changed == 32 && other == before);
	close_node(&second);
	close_node(&first);
}

static void connect_sides(struct side *side)
{
	struct ibv_exp_qp_init_attr attr = rc_attributes(&side->node);
	struct ibv_comp_channel *channel = ibv_create_comp_channel(side->node.context);
	uint32_t granted;

	heading(side, "ibv_exp_create_qp: two processes connect");
	MUST(channel);
	MUST(attr.recv_cq = ibv_create_cq(side->node.context, DEPTH, NULL, channel, 0));
	side->qp = create_qp_with_inline_receive(attr, &granted);
	side->buffer = create_buffer(&side->node, WINDOW * MIB, 0);
	side->peer = (struct card){ side->node.address, (uintptr_t)side->buffer->addr,
				    side->qp->qp_num, side->buffer->rkey };
	trade(side, &side->peer, sizeof(side->peer));
	connect_qp(side->qp, &side->peer.address, side->peer.qpn);
	printf("  %s: process %d, user %u, QP %#x, inline receive of %u bytes\n",
	       side->server ? "server" : "client", getpid(), getuid(), side->qp->qp_num, granted);
}

static void disconnect_sides(const struct side *side)
{
	struct ibv_cq *cq = side->qp->recv_cq;
	struct ibv_comp_channel *channel = cq->channel;

	meet(side, 0);
	MUST(!ibv_destroy_qp(side->qp));
	MUST(!ibv_destroy_cq(cq));
	MUST(!ibv_destroy_comp_channel(channel));
	destroy_buffer(side->buffer);
}

static void post_send(const struct side *side, struct ibv_sge sge, unsigned flags)
{
	struct ibv_send_wr wr, *bad;

	wr = (struct ibv_send_wr){
		.opcode = IBV_WR_SEND, .send_flags = flags, .sg_list = &sge, .num_sge = 1
	};
	MUST(!ibv_post_send(side->qp, &wr, &bad));
}

static void await(struct ibv_cq *cq)
{
	MUST(next_completion(cq).status == IBV_WC_SUCCESS);
}

/* Small messages carry their own number, and each has its own place to land. */
static void send_number(const struct side *side, uint64_t number, unsigned flags)
{
	post_send(side, (struct ibv_sge){ (uintptr_t)&number, SMALL, 0 }, IBV_SEND_INLINE | flags);
}

static void expect_numbers(const struct side *side, unsigned count)
{
	memset(side->buffer->addr, 0xff, count * SMALL);
	for (unsigned i = 0; i < count; i++)
		post_receive(side->qp, sge_of(side->buffer, i * SMALL, SMALL));
	meet(side, 0);
}

static void verify_numbers(const struct side *side, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		MUST(((uint64_t *)side->buffer->addr)[i] == i);
}

/* Returns the time of one message, one way. The first trip only waits for the other side. */
static double ping_pong(const struct side *side)
{
	double start = 0, time;

	expect_numbers(side, DEPTH);
	for (unsigned i = 0; i < DEPTH; i++) {
		if (i == 1)
			start = seconds();
		if (side->server)
			await(side->qp->recv_cq);
		send_number(side, i, i + 1 == DEPTH ? IBV_SEND_SIGNALED : 0);
		if (!side->server)
			await(side->qp->recv_cq);
	}
	time = seconds() - start;
	await(side->qp->send_cq);
	verify_numbers(side, DEPTH);
	return time / (DEPTH - 1) / 2;
}

/* Returns the time of one message. The bytes are made before the clock, and verified after it. */
static double stream(const struct side *side)
{
	static unsigned round;
	double time;

	round++;
	for (size_t i = 0; side->server && i < WINDOW; i++)
		post_receive(side->qp, sge_of(side->buffer, i * MIB, MIB));
	if (!side->server)
		fill_pattern(side->buffer->addr, WINDOW * MIB, round);
	meet(side, 0);
	time = seconds();
	for (size_t i = 0; !side->server && i < WINDOW; i++)
		post_send(side, sge_of(side->buffer, i * MIB, MIB), IBV_SEND_SIGNALED);
	for (size_t i = 0; i < WINDOW; i++)
		await(side->server ? side->qp->recv_cq : side->qp->send_cq);
	time = seconds() - time;
	MUST(!side->server || has_pattern(side->buffer->addr, WINDOW * MIB, round));
	return time / WINDOW;
}

/* The client decides when to stop, so a busy machine does fewer rounds rather than take longer. */
static double best_time(const struct side *side, double (*round)(const struct side *))
{
	double deadline = seconds() + 0.4, best = round(side);

	for (;;) {
		bool more = seconds() < deadline, client_wants_more = meet(side, more);
		double time;

		if (!(side->server ? client_wants_more : more))
			return best;
		time = round(side);
		best = time < best ? time : best;
	}
}

static void show_speed(struct side *side)
{
	double latency, large;

	heading(side, "Sends between them, with every byte verified (best round)");
	latency = best_time(side, ping_pong);
	large = best_time(side, stream);
	if (!side->server)
		printf("  latency    %.0f ns one way, %d bytes\n"
		       "  bandwidth  %.1f GB/s, in messages of 1 MiB\n",
		       latency * 1e9, SMALL, MIB / large / 1e9);
}

/* The client sends a slow trickle of messages. Returns how often the server was woken for them. */
static unsigned trickle(const struct side *side, unsigned messages)
{
	struct ibv_cq *cq = side->qp->recv_cq;
	unsigned events = 0, received = 0;

	expect_numbers(side, side->server ? messages : 0);
	for (unsigned i = 0; !side->server && i < messages; i++) {
		usleep(300);
		send_number(side, i, IBV_SEND_SIGNALED);
		await(side->qp->send_cq);
	}
	while (side->server) {
		struct ibv_wc wc;
		void *unused;

		MUST(!ibv_req_notify_cq(cq, 0));
		for (; ibv_poll_cq(cq, 1, &wc) == 1; received++)
			MUST(wc.status == IBV_WC_SUCCESS);
		if (received == messages)
			break;
		MUST(!ibv_get_cq_event(cq->channel, &cq, &unused));
		ibv_ack_cq_events(cq, 1);
		events++;
	}
	verify_numbers(side, received);
	return events;
}

static void show_moderation(struct side *side)
{
	enum {
		MESSAGES = 64,
		COUNT = 16,
		PERIOD_US = 50000
	};
	struct ibv_exp_cq_attr attr = {
		.comp_mask = IBV_EXP_CQ_ATTR_MODERATION,
		.moderation = { .cq_count = COUNT, .cq_period = PERIOD_US },
	};
	unsigned plain, merged, periods;
	double start;

	heading(side, "ibv_exp_modify_cq: moderation merges completion events");
	plain = trickle(side, MESSAGES);
	MUST(!ibv_exp_modify_cq(side->qp->recv_cq, &attr, IBV_EXP_CQ_MODERATION));
	start = seconds();
	merged = trickle(side, MESSAGES);
	periods = (unsigned)((seconds() - start) * 1e6 / PERIOD_US);
	/* One more event may be left over from the first trickle. */
	MUST(merged <= MESSAGES / COUNT + periods + 1);
	if (side->server)
		printf("  %d messages woke the server %u times, and %u times with a count of %d\n",
		       MESSAGES, plain, merged, COUNT);
}

static void show_shared_region(struct side *side)
{
	struct ibv_exp_reg_mr_in export = {
		.pd = side->node.pd,
		.length = MIB,
		.exp_access = IBV_EXP_ACCESS_LOCAL_WRITE | IBV_EXP_ACCESS_ALLOCATE_MR |
			      IBV_EXP_ACCESS_SHARED_MR_USER_READ |
			      IBV_EXP_ACCESS_SHARED_MR_USER_WRITE,
	};
	struct ibv_exp_reg_shared_mr_in import = { .pd = side->node.pd,
						   .exp_access = IBV_EXP_ACCESS_LOCAL_WRITE };
	struct ibv_mr *mr;

	heading(side, "ibv_exp_reg_shared_mr: a second process gets the same pages");
	if (side->server) {
		MUST(mr = ibv_exp_reg_mr(&export));
		fill_pattern(mr->addr, MIB, 1);
		meet(side, mr->handle);
		meet(side, 0);
		MUST(has_pattern(mr->addr, MIB, 2));
		printf("  through handle %#x, each process read 1 MiB that the other had stored\n",
		       mr->handle);
	} else {
		import.mr_handle = meet(side, 0);
		MUST(mr = ibv_exp_reg_shared_mr(&import));
		MUST(has_pattern(mr->addr, MIB, 1));
		fill_pattern(mr->addr, MIB, 2);
		meet(side, 0);
	}
	MUST(!ibv_dereg_mr(mr));
}

static size_t resident_pages(void *bytes)
{
	unsigned char pages[MIB / 4096] = { 0 };
	size_t count = 0;

	MUST(!mincore(bytes, MIB, pages));
	for (size_t i = 0; i < sizeof(pages); i++)
		count += pages[i] & 1;
	return count;
}

static void show_prefetch(struct side *side)
{
	struct ibv_exp_reg_mr_in in = {
		.pd = side->node.pd,
		.length = MIB,
		.exp_access = IBV_EXP_ACCESS_LOCAL_WRITE | IBV_EXP_ACCESS_ON_DEMAND,
	};
	struct ibv_exp_prefetch_attr range = { .flags = IBV_EXP_PREFETCH_WRITE_ACCESS,
					       .length = MIB };
	size_t before, after;
	struct ibv_mr *mr;

	if (side->server)
		fill_pattern(side->buffer->addr, MIB, 3);
	heading(side, "ibv_exp_prefetch_mr: an on-demand region becomes resident");
	if (side->server)
		return;
	in.addr = range.addr =
		mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(in.addr != MAP_FAILED);
	MUST(mr = ibv_exp_reg_mr(&in));
	before = resident_pages(in.addr);
	MUST(!ibv_exp_prefetch_mr(mr, &range));
	after = resident_pages(in.addr);
	MUST(before == 0 && after == (size_t)MIB / getpagesize());
	MUST(!execute_rdma(side->qp, IBV_EXP_WR_RDMA_READ, sge_of(mr, 0, MIB), side->peer.buffer,
			   side->peer.rkey));
	MUST(has_pattern(in.addr, MIB, 3));
	printf("  resident pages: %zu -> %zu; then 1 MiB was read into them from the server\n",
	       before, after);
	destroy_buffer(mr);
}

static void guard_dc_target(const struct side *side)
{
	struct ibv_exp_dct *dct = create_dc_target(&side->node, DC_KEY);
	struct ibv_exp_arm_attr arm = { 0 };
	struct ibv_async_event event;

	MUST(!ibv_exp_arm_dct(dct, &arm));
	meet(side, dct->dct_num);
	meet(side, 0);
	MUST(!ibv_get_async_event(side->node.context, &event));
	MUST(event.event_type == IBV_EXP_EVENT_DCT_KEY_VIOLATION && event.element.dct == dct);
	MUST(has_pattern(side->buffer->addr, MIB, DC_KEY));
	printf("  the server got the event \"%s\", and holds only the first write\n",
	       ibv_event_type_str(event.event_type));
	ibv_ack_async_event(&event);
	destroy_dc_target(dct);
}

static void try_dc_keys(struct side *side)
{
	struct ibv_qp *qp = create_dc_initiator(&side->node);
	struct ibv_sge sge = sge_of(side->buffer, 0, MIB);
	struct ibv_exp_send_wr wr = {
		.exp_opcode = IBV_EXP_WR_RDMA_WRITE,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { side->peer.buffer, side->peer.rkey },
		.dc = { .ah = ibv_create_ah(side->node.pd, &side->peer.address),
			.dct_number = meet(side, 0) },
	};

	MUST(wr.dc.ah);
	for (unsigned key = DC_KEY; key <= DC_KEY + 1; key++) {
		enum ibv_wc_status status;

		fill_pattern(side->buffer->addr, MIB, key);
		wr.dc.dct_access_key = key;
		status = execute(qp, &wr);
		MUST((status == IBV_WC_SUCCESS) == (key == DC_KEY));
		printf("  a write with the %s key: %s\n", key == DC_KEY ? "right" : "wrong",
		       ibv_wc_status_str(status));
	}
	meet(side, 0);
	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_destroy_ah(wr.dc.ah));
}

/* Two processes that poll must not share a CPU, and the scheduler is slow to part them. */
static void take_own_cpu(bool second)
{
	cpu_set_t cpus;
	int seen = 0;

	MUST(!sched_getaffinity(0, sizeof(cpus), &cpus));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && seen++ != second)
			CPU_CLR(cpu, &cpus);
	if (CPU_COUNT(&cpus))
		MUST(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void take_part(bool server, int socket, const char *device)
{
	struct side side = { .server = server, .socket = socket, .node = open_node(device) };

	take_own_cpu(server);
	connect_sides(&side);
	show_speed(&side);
	show_moderation(&side);
	show_shared_region(&side);
	show_prefetch(&side);
	heading(&side, "ibv_exp_arm_dct: a wrong key moves nothing, and is reported");
	if (server)
		guard_dc_target(&side);
	else
		try_dc_keys(&side);
	disconnect_sides(&side);
	close_node(&side.node);
}

int main(int argc, char **argv)
{
	const char *device = argc > 1 ? argv[1] : NULL;
	int sockets[2], status;

	setlinebuf(stdout);
	printf("libibverbs-exp demo\n");
	show_resolution(device);
	show_private_setting(device);

	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	for (int i = 0; i < 2; i++) {
		pid_t child = fork();

		MUST(child >= 0);
		if (child)
			continue;
		/* If one fails, this process exits, and that ends the other. */
		MUST(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		take_part(i == 0, sockets[i], device);
		return 0;
	}
	for (int i = 0; i < 2; i++)
		MUST(wait(&status) > 0 && status == 0);
	printf("\nEvery byte arrived as it was sent.\n");
	return 0;
}
