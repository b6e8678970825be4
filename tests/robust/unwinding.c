/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Each allocation and system call of a long session fails in turn. The verb that meets the failure
 * must say why, work when tried again, and leave nothing behind once the session has closed.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "saboteur.h"

enum {
	SIZE = 64 * KIB,
	DEPTH = 8
};

#define SHARED_BY_USER (IBV_EXP_ACCESS_SHARED_MR_USER_READ | IBV_EXP_ACCESS_SHARED_MR_USER_WRITE)

static uint8_t buffers[2][SIZE] __attribute__((aligned(PAGE)));
static int nth;
static bool excused;

static void excuse(const char *call)
{
	if (!sabotage_victim() || excused)
		fail_test("%s failed for no reason (number %d, %s)", call, nth,
			  sabotage_victim() ? sabotage_victim() : "nothing");
	if (!errno || !*ibv_exp_last_error())
		fail_test("%s does not say that %s failed", call, sabotage_victim());
	excused = true;
}

/* Evaluates to what @call makes, at the second attempt if need be. */
#define persist(call)                                                                              \
	({                                                                                         \
		__typeof__(call) result;                                                           \
                                                                                                   \
		while (errno = 0, !(result = (call)))                                              \
			HERE, excuse(#call);                                                       \
		result;                                                                            \
	})

static void open_end(struct end *end, struct ibv_device *device, uint8_t *buffer)
{
	struct ibv_qp_init_attr_ex attr;

	*end = (struct end){
		.config = { .port = 1, .depth = DEPTH, .size = SIZE, .api = BUILDER_API },
		.buffer = buffer
	};
	end->context = persist(ibv_open_device(device));
	expect_ok(ibv_query_port(end->context, 1, &end->port));
	expect_ok(ibv_query_gid(end->context, 1, 0, &end->self.gid));
	end->pd = persist(ibv_alloc_pd(end->context));
	end->channel = persist(ibv_create_comp_channel(end->context));
	end->send_cq = persist(ibv_create_cq(end->context, DEPTH, NULL, end->channel, 0));
	end->recv_cq = persist(ibv_exp_create_cq(end->context, DEPTH, NULL, NULL, 0,
						 &(struct ibv_exp_cq_init_attr){ 0 }));
	end->mr = persist(ibv_reg_mr(end->pd, buffer, SIZE, ALL_RIGHTS));
	attr = qp_init_attributes(end, INITIATOR);
	end->qp = persist(ibv_create_qp_ex(end->context, &attr));
	end->lkey = end->mr->lkey;
	end->self.lid = end->port.lid;
	end->self.qpn = end->qp->qp_num;
	end->self.rkey = end->mr->rkey;
	end->self.base = (uintptr_t)buffer;
}

static struct ibv_mr *allocate(struct end *end, uint64_t access)
{
	return persist(ibv_exp_reg_mr(&(struct ibv_exp_reg_mr_in){
		.pd = end->pd,
		.length = SIZE,
		.exp_access = ALL_RIGHTS | IBV_EXP_ACCESS_ALLOCATE_MR | access }));
}

static void make_memory_objects(struct end *end)
{
	struct ibv_exp_reg_shared_mr_in import = { .mr_handle =
							   allocate(end, SHARED_BY_USER)->handle,
						   .pd = end->pd,
						   .exp_access = ALL_RIGHTS };
	struct ibv_exp_reg_mr_in on_device = { .pd = end->pd,
					       .length = PAGE,
					       .exp_access = ALL_RIGHTS,
					       .comp_mask = IBV_EXP_REG_MR_DM };

	persist(ibv_exp_reg_shared_mr(&import));
	on_device.dm = persist(
		ibv_exp_alloc_dm(end->context, &(struct ibv_exp_alloc_dm_attr){ .length = PAGE }));
	persist(ibv_exp_reg_mr(&on_device));
	persist(ibv_alloc_mw(end->pd, IBV_MW_TYPE_2));
	persist(ibv_alloc_null_mr(end->pd));
	persist(!ibv_exp_setenv(end->context, "IBV_SOFT_PART_ID", "7", 1));
	persist(!ibv_rereg_mr(end->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_RIGHTS));
}

static void make_queue_objects(struct end end)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	const union ibv_gid group = { .raw = { 0xff, 1 } };
	struct ibv_ah_attr path = path_to_target(&end);
	struct ibv_qp_init_attr_ex attr;
	struct ibv_exp_qp_init_attr exp;
	struct ibv_qp *datagrams;

	persist(!ibv_resize_cq(end.send_cq, 4 * DEPTH));
	persist(ibv_create_ah(end.pd, &path));
	persist(ibv_alloc_td(end.context, &(struct ibv_td_init_attr){ 0 }));
	persist(ibv_alloc_parent_domain(end.context,
					&(struct ibv_parent_domain_init_attr){ .pd = end.pd }));
	end.config.transport = UD;
	exp = exp_qp_init_attributes(&end);
	datagrams = persist(ibv_exp_create_qp(end.context, &exp));
	persist(!ibv_attach_mcast(datagrams, &group, 0xc001));
	end.srq = persist(
		ibv_create_srq(end.pd, &(struct ibv_srq_init_attr){ .attr = { DEPTH, 1, 0 } }));
	persist(!ibv_modify_srq(end.srq, &(struct ibv_srq_attr){ .max_wr = 4 * DEPTH },
				IBV_SRQ_MAX_WR));
	end.xrcd = persist(ibv_open_xrcd(end.context, &domain));
	end.config.transport = XRC;
	attr = qp_init_attributes(&end, TARGET);
	persist(ibv_create_qp_ex(end.context, &attr));
	if (testing_driver_ops()) {
		struct ibv_exp_dct_init_attr target = dct_init_attributes(&end);

		persist(ibv_exp_create_dct(end.context, &target));
		persist(ibv_exp_create_mr(&(struct ibv_exp_create_mr_in){
			.pd = end.pd, .attr = { 4, IBV_EXP_MR_INDIRECT_KLMS, ALL_RIGHTS } }));
	}
}

/* Setting up a link is control path too, and one failure there must not cost a request. */
static void move_data(struct end *from, struct end *to)
{
	struct ibv_mr *regions[] = { to->mr, allocate(to, 0), allocate(to, SHARED_BY_USER) };

	connect_ends(from, to, &patient_link);
	post_receive(to, .length = SIZE);
	perform(from, OK, IBV_WR_SEND, .length = SIZE);
	expect_received(to, 0, OK);
	for (int i = 0; i < 2 * ARRAY_SIZE(regions); i++) {
		struct ibv_mr *region = regions[i / 2];

		random_fill(from->buffer, SIZE);
		from->target.base = (uintptr_t)region->addr;
		perform(from, OK, IBV_WR_RDMA_WRITE, .length = SIZE, .rkey = region->rkey);
		expect_ok(memcmp(region->addr, from->buffer, SIZE));
	}
}

static void run_session(void)
{
	struct ibv_device **devices = persist(ibv_get_device_list(NULL));
	static struct end ends[2];

	for (int i = 0; i < ARRAY_SIZE(ends); i++)
		open_end(&ends[i], devices[0], buffers[i]);
	ibv_free_device_list(devices);
	make_memory_objects(&ends[0]);
	move_data(&ends[0], &ends[1]);
	make_queue_objects(ends[0]);
	for (int i = 0; i < ARRAY_SIZE(ends); i++)
		expect_ok(ibv_close_device(ends[i].context));
}

static void expect_holdings(struct holdings wanted)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);
	struct holdings held;

	/* A thread is listed for a moment after it has been joined. */
	do
		held = count_holdings();
	while (held.threads != wanted.threads && now_ns() < deadline);
	if (memcmp(&held, &wanted, sizeof(held)) != 0)
		fail_test(
			"number %d, %s, leaks %ld blocks, %ld descriptors, %ld threads, %ld bytes",
			nth, sabotage_victim(), held.allocations - wanted.allocations,
			held.descriptors - wanted.descriptors, held.threads - wanted.threads,
			held.mapped_bytes - wanted.mapped_bytes);
}

TEST_EACH(every_failure_is_explained_and_unwound, variant, 2 * SABOTAGES)
{
	bool isolated = try_private_shm("64m");
	struct holdings baseline;

	setenv("IBV_EXP_HIDE_STOCK", "yes", 1);
	setenv("IBV_SOFT_DEVICES", variant / SABOTAGES ? "soft_0:eth" : "soft_0", 1);
	setenv("IBV_EXP_DRIVER_OPS", variant / SABOTAGES ? "0" : "1", 1);
	sabotage_prepare(variant % SABOTAGES);
	/* What the process keeps for good, such as its devices and thread stacks. */
	run_session();
	sleep_ms(QUIET_MS);
	baseline = count_holdings();
	do {
		excused = false;
		sabotage_arm(++nth);
		run_session();
		sabotage_arm(0);
		expect_holdings(baseline);
		if (isolated)
			expect_clean_fabric();
	} while (sabotage_victim());
	expect(nth > 50);
}
