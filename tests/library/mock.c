/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The recording provider. */
#include <sys/mman.h>
#include <unistd.h>

#include "mock.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Objects are never freed, so that a test need not destroy them. */
static void *new_object(size_t size)
{
	static _Alignas(16) char pool[1 << 22];
	static _Atomic size_t used;

	if (mock.error) {
		verbs_exp_refuse(NULL, mock.error, "the mock fails");
		return NULL;
	}
	__atomic_fetch_add(&mock.objects, 1, __ATOMIC_RELAXED);
	ck_assert_uint_lt(used + size, sizeof(pool));
	return &pool[(used += (size + 15) / 16 * 16) - (size + 15) / 16 * 16];
}

#define NEW(type) ((struct type *)new_object(sizeof(struct type)))

static int outcome(void)
{
	return mock.error ? verbs_exp_refuse(NULL, mock.error, "the mock fails") : 0;
}

static int take_room(void)
{
	return mock.room-- > 0 ? outcome() : verbs_exp_refuse(NULL, ENOMEM, "the queue is full");
}

#define DESTRUCTOR(name, type)                                                                     \
	static int name(struct type *object)                                                       \
	{                                                                                          \
		__atomic_fetch_sub(&mock.objects, !mock.error, __ATOMIC_RELAXED);                  \
		return outcome();                                                                  \
	}
#define CONSTRUCTOR(name, type, ...)                                                               \
	static struct type *name(__VA_ARGS__)                                                      \
	{                                                                                          \
		return NEW(type);                                                                  \
	}

/* clang-format off */
DESTRUCTOR(dealloc_pd, ibv_pd) DESTRUCTOR(dereg_mr, ibv_mr) DESTRUCTOR(destroy_cq, ibv_cq)
DESTRUCTOR(destroy_srq, ibv_srq) DESTRUCTOR(destroy_qp, ibv_qp) DESTRUCTOR(destroy_ah, ibv_ah)
DESTRUCTOR(free_dm, ibv_dm) DESTRUCTOR(destroy_wq, ibv_wq) DESTRUCTOR(destroy_flow, ibv_flow)
DESTRUCTOR(destroy_table, ibv_rwq_ind_table) DESTRUCTOR(destroy_channel, ibv_comp_channel)
CONSTRUCTOR(alloc_pd, ibv_pd, struct ibv_context *context)
CONSTRUCTOR(create_channel, ibv_comp_channel, struct ibv_context *context)
CONSTRUCTOR(alloc_mw, ibv_mw, struct ibv_pd *pd, enum ibv_mw_type type)
CONSTRUCTOR(alloc_null_mr, ibv_mr, struct ibv_pd *pd)
CONSTRUCTOR(alloc_td, ibv_td, struct ibv_context *context, struct ibv_td_init_attr *attr)
CONSTRUCTOR(alloc_parent_domain, ibv_pd, struct ibv_context *context,
	    struct ibv_parent_domain_init_attr *attr)
CONSTRUCTOR(open_xrcd, ibv_xrcd, struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
CONSTRUCTOR(open_qp, ibv_qp, struct ibv_context *context, struct ibv_qp_open_attr *attr)

static int query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
/* clang-format on */
{
	*attr = mock.attr;
	return outcome();
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	*attr = (struct ibv_port_attr){ .lid = 7,
					.gid_tbl_len = 4,
					.link_layer = IBV_LINK_LAYER_ETHERNET,
					.flags = 1,
					.port_cap_flags2 = 5 };
	return port == 1 ? 0 : verbs_exp_refuse(context, EINVAL, "no such port");
}

/* fe80::1 for RoCE v1, a hole, and then fe80::1 and 10.0.0.1 for v2. */
static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	static const union ibv_gid link_local = { .raw = { 0xfe, 0x80, [15] = 1 } };
	static const union ibv_gid ipv4 = { .raw = { [10] = 0xff, 0xff, 10, 0, 0, 1 } };

	entry->gid = index == 3 ? ipv4 : link_local;
	entry->gid_type = index ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
	return index == 1 ? ENODATA : index > 3 ? EINVAL : 0;
}

static int query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	*pkey = 100 + index;
	return index < 3 ? 0 : EINVAL;
}

static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	values->raw_clock = (struct timespec){ 4000000000, 625 };
	return outcome();
}

static int get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	*event = mock.event;
	return outcome();
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     unsigned int access)
{
	mock.access = access;
	mock.iova = iova;
	mock.mr = NEW(ibv_mr);
	if (mock.mr)
		mock.mr->lkey = mock.mr->rkey = mock.mr->handle = 1000 + mock.objects;
	return mock.mr;
}

static int rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		    unsigned int access)
{
	mock.mr = mr;
	mock.mask = flags;
	mock.access = access;
	mr->rkey += !mock.error;
	return outcome();
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *sg_list, uint32_t num_sge)
{
	mock.advice = advice;
	mock.mask = (int)flags;
	mock.advised[mock.advice_count++] = *sg_list;
	return outcome();
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	mock.bind = *bind;
	return outcome();
}

/* Whole words only, as stock's mlx5 provider. */
static int copy_to_dm(struct ibv_dm *dm, uint64_t offset, const void *host, size_t length)
{
	ck_assert(offset % 4 == 0 && length % 4 == 0 && offset + length <= dm->handle);
	memcpy(mock.dm + offset, host, length);
	return 0;
}

static int copy_from_dm(void *host, struct ibv_dm *dm, uint64_t offset, size_t length)
{
	ck_assert(offset % 4 == 0 && length % 4 == 0 && offset + length <= dm->handle);
	memcpy(host, mock.dm + offset, length);
	return 0;
}

static struct ibv_dm *alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	struct ibv_dm *dm = NEW(ibv_dm);

	if (dm)
		*dm = (struct ibv_dm){ NULL, copy_to_dm, copy_from_dm, 0, attr->length };
	return dm;
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	SAME(dm->memcpy_to_dm, copy_to_dm);
	return reg_mr(pd, NULL, length, offset, access);
}

static int poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
	int count = 0;

	while (count < wanted && mock.polled < mock.completion_count)
		wc[count++] = mock.completions[mock.polled++].wc;
	return count ?: -outcome();
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct ibv_wc wc = { 0 };

	if (poll_cq(NULL, 1, &wc) <= 0)
		return mock.error ?: ENOENT;
	cq->wr_id = wc.wr_id;
	cq->status = wc.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return next_poll(cq);
}

static void end_poll(struct ibv_cq_ex *cq)
{
}

#define CURRENT (mock.completions[mock.polled - 1])
/* clang-format off */
#define FOR_EACH_READER(X) \
	X(opcode, CURRENT.wc.opcode) X(vendor_err, CURRENT.wc.vendor_err) \
	X(byte_len, CURRENT.wc.byte_len) X(imm_data, CURRENT.wc.imm_data) \
	X(qp_num, CURRENT.wc.qp_num) X(src_qp, CURRENT.wc.src_qp) X(wc_flags, CURRENT.wc.wc_flags) \
	X(slid, CURRENT.wc.slid) X(sl, CURRENT.wc.sl) X(dlid_path_bits, CURRENT.wc.dlid_path_bits) \
	X(completion_ts, CURRENT.timestamp) X(completion_wallclock_ns, CURRENT.timestamp + 1)
/* clang-format on */
#define DEFINE_READER(name, value)                                                                 \
	static typeof(((struct ibv_cq_ex *)0)->read_##name(NULL)) read_##name(                     \
		struct ibv_cq_ex *cq)                                                              \
	{                                                                                          \
		return value;                                                                      \
	}
#define SET_READER(name, value) cq->read_##name = read_##name;
FOR_EACH_READER(DEFINE_READER)

static void read_tm_info(struct ibv_cq_ex *cq, struct ibv_wc_tm_info *info)
{
	*info = CURRENT.tm_info;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq = attr->wc_flags & mock.bad_readers ? NULL : NEW(ibv_cq_ex);

	mock.cq_init = *attr;
	if (!cq) {
		verbs_exp_refuse(context, mock.error ?: EOPNOTSUPP, "the mock fails");
		return NULL;
	}
	*cq = (struct ibv_cq_ex){ .cqe = (int)attr->cqe + 1,
				  .start_poll = start_poll,
				  .next_poll = next_poll,
				  .end_poll = end_poll,
				  .read_tm_info = read_tm_info };
	FOR_EACH_READER(SET_READER);
	return cq;
}

static int modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	mock.moderation = *attr;
	return outcome();
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	mock.srq_init = *attr;
	attr->attr.max_wr++;
	return NEW(ibv_srq);
}

static int post_srq_ops(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr)
{
	for (*bad_wr = wr; wr; *bad_wr = wr = wr->next) {
		if (take_room())
			return errno;
		mock.tags[mock.tag_count++] = *wr;
		if (wr->opcode == IBV_WR_TAG_ADD)
			wr->tm.handle = 500 + mock.tag_count;
	}
	return 0;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	mock.qp_init = *attr;
	attr->cap.max_send_wr++;
	return NEW(ibv_qp);
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	mock.qp_attr = *attr;
	mock.mask = mask;
	return outcome();
}

static int query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init_attr)
{
	*attr = mock.qp_attr;
	return outcome();
}

static int modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr)
{
	mock.rate = *attr;
	return outcome();
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	for (*bad_wr = wr; wr; *bad_wr = wr = wr->next) {
		if (take_room())
			return errno;
		if (wr->num_sge)
			mock.first_sges[mock.send_count] = *wr->sg_list;
		mock.sends[mock.send_count++] = *wr;
	}
	return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	for (*bad_wr = wr; wr; *bad_wr = wr = wr->next) {
		if (take_room())
			return errno;
		mock.recvs[mock.recv_count++] = *wr;
	}
	return 0;
}

static int post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_recv(NULL, wr, bad_wr);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_recv(NULL, wr, bad_wr);
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	mock.ah_attr = *attr;
	return NEW(ibv_ah);
}

static struct ibv_wq *create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	struct ibv_wq *wq = NEW(ibv_wq);

	mock.wq_init = *attr;
	attr->max_wr++;
	if (wq)
		*wq = (struct ibv_wq){ .wq_num = 700 + mock.objects, .post_recv = post_wq_recv };
	return wq;
}

static int modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr)
{
	mock.wq_attr = *attr;
	return outcome();
}

static struct ibv_rwq_ind_table *create_table(struct ibv_context *context,
					      struct ibv_rwq_ind_table_init_attr *attr)
{
	struct ibv_rwq_ind_table *table = NEW(ibv_rwq_ind_table);

	for (int i = 0; i < 1 << attr->log_ind_tbl_size; i++)
		mock.table[i] = attr->ind_tbl[i]->wq_num;
	if (table)
		table->ind_tbl_num = 900;
	return table;
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	memcpy(mock.flow, attr, attr->size);
	return NEW(ibv_flow);
}

static const struct verbs_stable_ops all_ops = {
	.sz = sizeof(all_ops),
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_rt_values = query_rt_values,
	.get_async_event = get_async_event,
	.create_comp_channel = create_channel,
	.destroy_comp_channel = destroy_channel,
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.alloc_td = alloc_td,
	.alloc_parent_domain = alloc_parent_domain,
	.open_xrcd = open_xrcd,
	.reg_mr = reg_mr,
	.rereg_mr = rereg_mr,
	.dereg_mr = dereg_mr,
	.alloc_null_mr = alloc_null_mr,
	.advise_mr = advise_mr,
	.alloc_mw = alloc_mw,
	.bind_mw = bind_mw,
	.alloc_dm = alloc_dm,
	.free_dm = free_dm,
	.reg_dm_mr = reg_dm_mr,
	.create_cq_ex = create_cq_ex,
	.modify_cq = modify_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.create_srq_ex = create_srq_ex,
	.destroy_srq = destroy_srq,
	.post_srq_recv = post_srq_recv,
	.post_srq_ops = post_srq_ops,
	.create_qp_ex = create_qp_ex,
	.open_qp = open_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.modify_qp_rate_limit = modify_qp_rate_limit,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,
	.create_ah = create_ah,
	.destroy_ah = destroy_ah,
	.create_wq = create_wq,
	.modify_wq = modify_wq,
	.destroy_wq = destroy_wq,
	.create_rwq_ind_table = create_table,
	.destroy_rwq_ind_table = destroy_table,
	.create_flow = create_flow,
	.destroy_flow = destroy_flow,
};

static int init_context(struct verbs_device *device, struct ibv_context *context, int cmd_fd)
{
	static const char zeros[MOCK_PRIVATE_BYTES];

	ck_assert_int_eq(cmd_fd, -1);
	ck_assert_mem_eq(context + 1, zeros, sizeof(zeros));
	if (outcome())
		return errno;
	memset(context + 1, 0xee, MOCK_PRIVATE_BYTES);
	context->cmd_fd = memfd_create("mock", MFD_CLOEXEC);
	verbs_exp_set_ops(context, mock.stable_ops);
	if (mock.exp_ops)
		verbs_exp_set_drv_ops(context, mock.exp_ops);
	mock.open_contexts++;
	return 0;
}

static void uninit_context(struct verbs_device *device, struct ibv_context *context)
{
	close(context->cmd_fd);
	mock.open_contexts--;
}

struct mock mock = {
	.device = {
		.sz = sizeof(struct verbs_device),
		.size_of_context = MOCK_PRIVATE_BYTES,
		.init_context = init_context,
		.uninit_context = uninit_context,
		.node_guid = 0x1234,
	},
	.stable_ops = &all_ops,
	.attr = { .orig_attr = { .vendor_id = 0xabc, .vendor_part_id = 42, .phys_port_cnt = 1 } },
	.room = MOCK_MAX,
};

static struct verbs_device *probe(const char *sys_path, int abi_version)
{
	ck_assert_str_eq(sys_path, "");
	return &mock.device;
}

struct ibv_device *mock_device(void)
{
	if (!mock.device.device.name[0])
		verbs_register_driver("mock", probe);
	return MADE(find_device("mock_0"));
}

struct ibv_context *mock_open(void)
{
	return MADE(ibv_open_device(mock_device()));
}

void mock_start(void)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC };

	mock.context = mock_open();
	mock.pd = MADE(ibv_alloc_pd(mock.context));
	mock.cq = attr.send_cq = attr.recv_cq = MADE(ibv_create_cq(mock.context, 8, NULL, NULL, 0));
	mock.qp = MADE(ibv_create_qp(mock.pd, &attr));
}

void mock_complete(struct ibv_wc wc)
{
	mock.completions[mock.completion_count++].wc = wc;
}
