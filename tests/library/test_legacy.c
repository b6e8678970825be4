/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Providers with no extension support get the stable verbs, events and exp fallbacks. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <infiniband/driver.h>

#include "classic.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *qp;

/* The QP is connected to itself. */
static void start(struct ibv_device *device)
{
	struct ibv_exp_qp_init_attr init = { .qp_type = IBV_QPT_RC,
					     .comp_mask = IBV_EXP_QP_INIT_ATTR_PD |
							  IBV_EXP_QP_INIT_ATTR_INL_RECV };
	struct ibv_exp_qp_attr attr = { .qp_state = IBV_QPS_RTS };
	struct ibv_exp_cq_init_attr cq_attr = { 0 };

	context = MADE(ibv_open_device(device));
	channel = MADE(ibv_create_comp_channel(context));
	init.pd = pd = MADE(ibv_alloc_pd(context));
	init.send_cq = init.recv_cq = cq =
		MADE(ibv_exp_create_cq(context, 4, &cq, channel, 0, &cq_attr));
	qp = MADE(ibv_exp_create_qp(context, &init));
	attr.dest_qp_num = qp->qp_num;
	OK(ibv_exp_modify_qp(qp, &attr, IBV_EXP_QP_STATE | IBV_EXP_QP_DEST_QPN));
}

static void stop(void)
{
	OK(ibv_destroy_qp(qp) || ibv_destroy_cq(cq) || ibv_destroy_comp_channel(channel) ||
	   ibv_dealloc_pd(pd));
	OK(ibv_close_device(context));
}

static void move_data(void)
{
	struct ibv_exp_reg_mr_in in = { .pd = pd,
					.length = 64,
					.exp_access = IBV_EXP_ACCESS_ALLOCATE_MR |
						      IBV_EXP_ACCESS_LOCAL_WRITE |
						      IBV_EXP_ACCESS_REMOTE_WRITE };
	struct ibv_mr *mr = MADE(ibv_exp_reg_mr(&in));
	struct ibv_sge source = { (uintptr_t)mr->addr, 6, mr->lkey },
		       target = { source.addr + 16, 16, mr->lkey };
	struct ibv_recv_wr recv = { 1, NULL, &target, 1 }, *bad_recv;
	struct ibv_exp_send_wr *bad, wrs[] = {
		{ 2, &wrs[1], &source, 1, .exp_opcode = IBV_EXP_WR_SEND },
		{ 3, NULL, &source, 1, IBV_EXP_WR_RDMA_WRITE,
		  .wr.rdma = { source.addr + 32, mr->rkey },
		  .exp_send_flags = IBV_EXP_SEND_SIGNALED },
	};
	struct ibv_exp_wc wc[3];

	memcpy(mr->addr, "hello", 6);
	REFUSED(ibv_exp_post_send(qp, wrs, &bad), EAGAIN, "ibv_post_send failed");
	OK(ibv_post_recv(qp, &recv, &bad_recv));
	OK(ibv_exp_post_send(qp, wrs, &bad));
	EQ(ibv_exp_poll_cq(cq, 3, wc, sizeof(*wc)), 2);
	ck_assert(wc[0].wr_id == 1 && wc[0].byte_len == 6 &&
		  wc[1].exp_opcode == IBV_EXP_WC_RDMA_WRITE);
	ck_assert_str_eq((char *)mr->addr + 16, "hello");
	ck_assert_str_eq((char *)mr->addr + 32, "hello");
	OK(ibv_dereg_mr(mr));
}

TEST(exp_verbs_move_data_through_a_legacy_provider)
{
	struct ibv_device *device = classic_register();
	struct ibv_exp_device_attr attr = { 0 };
	struct ibv_context_ops served;
	struct ibv_context untouched;
	int fds = count_open_fds();

	start(device);
	SAME(verbs_get_ctx(context), NULL);
	EQ(context->cmd_fd, -1);
	OK(ibv_exp_query_device(context, &attr));
	EQ(attr.max_qp_wr, 256);
	move_data();
	served = context->ops;
	stop();
	EQ(classic_log.contexts, 0);
	EQ(count_open_fds(), fds);

	classic_fill_context(&untouched);
	ck_assert(served.post_send == untouched.ops.post_send &&
		  served.poll_cq == untouched.ops.poll_cq);
}

TEST(missing_classic_ops_give_errors)
{
	struct ibv_srq_init_attr srq_attr = { 0 };
	struct ibv_recv_wr wr = { 0 }, *bad = NULL;
	struct ibv_exp_cq_attr moderation = { 0 };
	struct ibv_srq srq = { 0 };
	union ibv_gid gid;

	start(classic_register());
	srq.context = context;
	NOT_MADE(ibv_create_srq(pd, &srq_attr), EOPNOTSUPP, "ibv_create_srq");
	NOT_MADE(ibv_alloc_mw(pd, IBV_MW_TYPE_1), EOPNOTSUPP, "ibv_alloc_mw");
	NOT_MADE(ibv_reg_mr_iova(pd, &gid, 1, 0, 0), EOPNOTSUPP, "iova");
	REFUSED(ibv_post_srq_recv(&srq, &wr, &bad), EOPNOTSUPP, "ibv_post_srq_recv");
	REFUSED(ibv_exp_modify_cq(cq, &moderation, IBV_EXP_CQ_MODERATION), ENOSYS, "ibv_modify_cq");
	REFUSED_AS(ibv_query_gid(context, 1, 0, &gid), -1, EINVAL, "ibdev_path");
	stop();
}

TEST(events_reach_the_hooks_and_then_the_application)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_async_event event;
	struct ibv_cq *notified;
	void *cq_context;

	start(classic_register());
	OK(ibv_req_notify_cq(cq, 0));
	move_data();
	OK(ibv_get_cq_event(channel, &notified, &cq_context));
	ck_assert(notified == cq && cq_context == &cq && classic_log.cq_hooks == 1);
	ibv_ack_cq_events(cq, 1);
	EQ(cq->comp_events_completed, 1);
	OK(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	REFUSED_AS(ibv_get_cq_event(channel, &notified, &cq_context), -1, EAGAIN, "");
	EQ(write(channel->fd, "x", 1), 1);
	REFUSED_AS(ibv_get_cq_event(channel, &notified, &cq_context), -1, EIO,
		   "1 of an event's 8 bytes");

	OK(ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	OK(ibv_get_async_event(context, &event));
	ck_assert(event.event_type == IBV_EVENT_QP_FATAL && event.element.qp == qp);
	ibv_ack_async_event(&event);
	EQ(qp->events_completed, 1);
	OK(ibv_get_async_event(context, &event));
	ck_assert(event.event_type == IBV_EVENT_PORT_ERR && event.element.port_num == 1 &&
		  classic_log.async_hooks == 2);
	stop();
}

static struct ibv_context *declare_extensions(struct ibv_device *device, int cmd_fd)
{
	return (struct ibv_context *)UINTPTR_MAX;
}

static int query_values(struct ibv_context *queried, int wanted, struct ibv_exp_values *values)
{
	return wanted;
}

/* As a provider written for 4.6 does it. */
static int init_context(struct verbs_device *device, struct ibv_context *opened, int cmd_fd)
{
	classic_fill_context(opened);
	verbs_set_exp_ctx_op(verbs_get_exp_ctx(opened), drv_exp_query_values, query_values);
	return 0;
}

static struct ibv_device *probe_extended(const char *sys_path, int abi_version)
{
	static struct verbs_device device = {
		.device.ops.alloc_context = declare_extensions,
		.sz = offsetof(struct verbs_device, node_guid),
		.init_context = init_context,
	};

	return &device.device;
}

TEST(minus_one_from_alloc_context_declares_extensions)
{
	struct ibv_exp_values values = { 0 };

	ibv_register_driver("extended", probe_extended);
	start(MADE(find_device("extended_0")));
	ck_assert(verbs_get_ctx(context));
	EQ(ibv_exp_query_values(context, 42, &values), 42);
	move_data();
	stop();
}

static struct ibv_context *fail_to_allocate(struct ibv_device *device, int cmd_fd)
{
	return NULL;
}

TEST(a_failed_legacy_open_gives_everything_back)
{
	struct ibv_device *device = classic_register();
	int fds = count_open_fds();

	setenv("IBV_EXP_FAULTS", "nonsense", 1);
	NOT_MADE(ibv_open_device(device), EINVAL, "IBV_EXP_FAULTS");
	capture_log();
	setenv("IBV_EXP_LOG", "nonsense", 1);
	NOT_MADE(ibv_open_device(device), EINVAL, "IBV_EXP_LOG");
	EQ(classic_log.contexts, 0);
	EQ(count_open_fds(), fds);
	device->ops.alloc_context = fail_to_allocate;
	NOT_MADE(ibv_open_device(device), ENODEV, "alloc_context failed");
}

static int rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *new_pd, void *addr, size_t length,
		    int access)
{
	mr->rkey = access;
	return 0;
}

/* A provider that can only reregister, and has no events. */
static struct ibv_context *alloc_sparse(struct ibv_device *device, int cmd_fd)
{
	static struct ibv_context sparse;

	sparse.ops._compat_rereg_mr = (void *)rereg_mr;
	return &sparse;
}

TEST(a_sparse_provider_serves_what_it_has_and_keeps_off_stdin)
{
	struct ibv_device *device = classic_register();
	struct ibv_device_attr attr;
	struct ibv_pd fake_pd = { 0 };
	struct ibv_mr mr = { .pd = &fake_pd };
	int fds = count_open_fds();

	device->ops = (struct ibv_device_ops){ .alloc_context = alloc_sparse };
	mr.context = fake_pd.context = context = MADE(ibv_open_device(device));
	EQ(context->async_fd, -1);
	REFUSED(ibv_query_device(context, &attr), EOPNOTSUPP, "ibv_query_device");
	NOT_MADE(ibv_reg_mr(&fake_pd, &attr, 1, 0), EOPNOTSUPP, "ibv_reg_mr");
	OK(ibv_rereg_mr(&mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING));
	EQ(mr.rkey, IBV_ACCESS_REMOTE_READ);
	REFUSED_AS(ibv_get_async_event(context, &(struct ibv_async_event){ 0 }), -1, EBADF, "");
	EQ(ibv_get_device_guid(device), 0);
	OK(ibv_close_device(context));
	EQ(count_open_fds(), fds);
}

TEST(a_channel_needs_descriptors_and_says_so)
{
	struct rlimit limit, none;
	struct ibv_comp_channel *refused;

	start(classic_register());
	OK(getrlimit(RLIMIT_NOFILE, &limit));
	none = (struct rlimit){ 0, limit.rlim_max };
	OK(setrlimit(RLIMIT_NOFILE, &none));
	refused = ibv_create_comp_channel(context);
	check_refusal("ibv_create_comp_channel", (intptr_t)refused, 0, EMFILE, "pipe");
	OK(setrlimit(RLIMIT_NOFILE, &limit));
	stop();
}

static void put_file(const char *path, const char *text)
{
	char directory[128];
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(directory, sizeof(directory), "%.*s", (int)(slash - path), path);
		mkdir(directory, 0700);
	}
	file = MADE(fopen(path, "we"));
	fprintf(file, "%s\n", text);
	OK(fclose(file));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static struct ibv_device *probe_kernel(const char *sys_path, int abi_version)
{
	return abi_version == 7 ? &classic_device : NULL;
}

static struct ibv_device *probe_copy(const char *sys_path, int abi_version)
{
	static struct ibv_device copy;

	copy = classic_device;
	copy.name[0] = '\0';
	return &copy;
}

TEST(sysfs_names_a_kernel_device_and_holds_its_tables)
{
	char root[256];
	struct ibv_device *device;
	union ibv_gid gid;
	__be16 pkey;

	snprintf(root, sizeof(root), "%s/sysfs.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	OK(chdir(MADE(mkdtemp(root))));
	put_file("class/infiniband_verbs/uverbs900/ibdev", "old0");
	put_file("class/infiniband_verbs/uverbs900/abi_version", "7");
	put_file("class/infiniband/old0/node_type", "4: RNIC");
	put_file("class/infiniband/old0/node_guid", "0002:c903:0000:0001");
	put_file("class/infiniband/old0/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:0000:0002");
	put_file("class/infiniband/old0/ports/1/gids/1", "0000:0000:0000:0000:0000:0000:0000:0000");
	put_file("class/infiniband/old0/ports/1/gids/2", "nonsense");
	put_file("class/infiniband/old0/ports/1/pkeys/0", "0x8001");
	setenv("SYSFS_PATH", root, 1);
	setenv("IBV_EXP_HIDE_STOCK", "1", 1);

	ibv_register_driver("old", probe_kernel);
	device = MADE(find_device("old0"));
	ck_assert_str_eq(device->dev_name, "uverbs900");
	EQ(device->transport_type, IBV_TRANSPORT_IWARP);
	EQ(be64toh(ibv_get_device_guid(device)), 0x0002c90300000001);
	NOT_MADE(ibv_open_device(device), ENOENT, "/dev/infiniband/uverbs900");

	/* A software device may point at such tables too. */
	ibv_register_driver("copy", probe_copy);
	context = MADE(ibv_open_device(MADE(find_device("copy_0"))));
	OK(ibv_query_gid(context, 1, 0, &gid));
	EQ(be64toh(gid.global.interface_id), 0x0002c90300000002);
	EQ(ibv_query_gid_ex(context, 1, 1, &(struct ibv_gid_entry){ 0 }, 0), ENODATA);
	REFUSED_AS(ibv_query_gid(context, 1, 2, &gid), -1, EINVAL, "not a GID");
	OK(ibv_query_pkey(context, 1, 0, &pkey));
	EQ(be16toh(pkey), 0x8001);
	EQ(ibv_query_pkey(context, 1, 1, &pkey), -1);
	OK(ibv_close_device(context));
	OK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}
