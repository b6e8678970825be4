/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The stable verbs on our own devices: listing, opening, and the library's share of each verb. */
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/ip.h>
#include <unistd.h>

#include "mock.h"

TEST(listing_keeps_errno_and_device_pointers)
{
	struct ibv_device *device = mock_device();
	struct ibv_device **list;
	int count;

	setenv("IBV_EXP_HIDE_STOCK", "yes", 1);
	errno = EDOM;
	list = ibv_exp_get_device_list(&count);
	EQ(errno, EDOM);
	EQ(count, 1);
	SAME(list[0], device);
	SAME(list[1], NULL);
	EQ(device->node_type, IBV_NODE_CA);
	EQ(ibv_get_device_guid(device), 0x1234);
	ck_assert_int_eq(ibv_get_device_index(device), -1);
	ibv_free_device_list(list);
}

static int list_one(struct verbs_device **devices, int capacity, int others)
{
	static struct verbs_device listed = { .device.name = "listed" };
	struct ibv_device **nested = ibv_get_device_list(NULL); /* must not recurse */

	ck_assert_int_gt(capacity, 0);
	EQ(others, 1);
	if (nested)
		ibv_free_device_list(nested);
	*devices = &listed;
	return mock.error ? -verbs_exp_refuse(NULL, mock.error, "cannot list") : 1;
}

TEST(listers_come_last_and_may_fail_the_listing)
{
	struct ibv_device **list;
	int count = -1;

	setenv("IBV_EXP_HIDE_STOCK", "1", 1);
	verbs_exp_register_lister("lister", list_one);
	mock_device();
	list = MADE(ibv_get_device_list(NULL));
	ck_assert_str_eq(list[1]->name, "listed");
	NOT_MADE(ibv_open_device(list[1]), EINVAL, "init_context unset");
	ibv_free_device_list(list);

	mock.error = EDOM;
	NOT_MADE(ibv_get_device_list(&count), EDOM, "cannot list");
	EQ(count, 0);
}

TEST(a_list_that_we_did_not_build_goes_to_stock)
{
	static struct ibv_device **foreign;
	struct ibv_device **ours;

	setenv("IBV_EXP_HIDE_STOCK", "1", 1);
	mock_device();
	ours = MADE(ibv_get_device_list(NULL));
	foreign = MADE(calloc(1, sizeof(void *)));
	ibv_free_device_list(foreign);
	SAME(ours[0], &mock.device);
	ibv_free_device_list(ours);
}

TEST(a_failed_open_leaks_nothing)
{
	struct ibv_device *device = mock_device();
	int fds = count_open_fds();

	mock.error = ENODEV;
	NOT_MADE(ibv_open_device(device), ENODEV, "the mock fails");
	mock.error = 0;
	setenv("IBV_EXP_DRIVER_OPS", "maybe", 1);
	NOT_MADE(ibv_open_device(device), EINVAL, "IBV_EXP_DRIVER_OPS=maybe");
	EQ(mock.open_contexts, 0);
	EQ(count_open_fds(), fds);
}

TEST(importing_our_cmd_fd_is_unsupported)
{
	struct ibv_context *context = mock_open();
	int copy = dup(context->cmd_fd);
	int null = open("/dev/null", O_RDONLY);

	NOT_MADE(ibv_import_device(copy), EOPNOTSUPP, "ibv_import_device");
	/* Stock walks the device list for this one, and must not meet mock_0. */
	NOT_MADE(ibv_import_device(null), ENODEV, "");
	OK(ibv_close_device(context));
	NOT_MADE(ibv_import_device(copy), EINVAL, "");
	ck_assert(find_device("mock_0"));
}

TEST(missing_stable_ops_are_unsupported)
{
	static const struct verbs_stable_ops none = { .sz = sizeof(none) };
	struct ibv_send_wr wr = { 0 }, *bad = NULL;
	struct ibv_qp_init_attr init = { 0 };
	struct ibv_context *context;
	struct ibv_device_attr attr;
	struct ibv_qp qp = { 0 };
	struct ibv_cq cq = { 0 };
	struct ibv_pd pd = { 0 };

	mock.stable_ops = &none;
	pd.context = qp.context = cq.context = context = mock_open();
	NOT_MADE(ibv_alloc_pd(context), EOPNOTSUPP, "ibv_alloc_pd");
	NOT_MADE(ibv_create_qp(&pd, &init), EOPNOTSUPP, "ibv_create_qp");
	NOT_MADE(ibv_alloc_mw(&pd, IBV_MW_TYPE_1), EOPNOTSUPP, "ibv_alloc_mw");
	NOT_MADE(ibv_create_comp_channel(context), EOPNOTSUPP, "ibv_create_comp_channel");
	REFUSED(ibv_query_device(context, &attr), EOPNOTSUPP, "ibv_query_device");
	REFUSED(ibv_resize_cq(&cq, 1), EOPNOTSUPP, "ibv_resize_cq");
	REFUSED(ibv_attach_mcast(&qp, NULL, 0), EOPNOTSUPP, "ibv_attach_mcast");
	REFUSED(ibv_detach_mcast(&qp, NULL, 0), EOPNOTSUPP, "ibv_detach_mcast");
	REFUSED(ibv_post_send(&qp, &wr, &bad), EOPNOTSUPP, "ibv_post_send");
	SAME(bad, &wr);
	REFUSED_AS(ibv_poll_cq(&cq, 1, NULL), -EOPNOTSUPP, EOPNOTSUPP, "ibv_poll_cq");
	SAME(ibv_qp_to_qp_ex(&qp), NULL);
	EQ(ibv_query_qp_data_in_order(&qp, IBV_WR_SEND, 0), 0);
}

static int in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	return qp && op == IBV_WR_RDMA_WRITE && !flags;
}

static int notify(struct ibv_cq *cq, int solicited_only)
{
	return cq ? solicited_only : 0;
}

TEST(ops_are_laid_over_each_other_and_called_directly)
{
	struct verbs_stable_ops more = { .sz = sizeof(more),
					 .req_notify_cq = notify,
					 .query_qp_data_in_order = in_order };

	mock_start();
	verbs_exp_set_ops(mock.context, &more);
	SAME(mock.context->ops.req_notify_cq, notify);
	SAME(mock.context->ops.post_send, mock.stable_ops->post_send);
	EQ(ibv_query_qp_data_in_order(mock.qp, IBV_WR_RDMA_WRITE, 0), 1);
	EQ(ibv_query_qp_data_in_order(mock.qp, IBV_WR_RDMA_WRITE, 1), 3);
	EQ(ibv_query_qp_data_in_order(mock.qp, IBV_WR_RDMA_WRITE, 4), 0);
	EQ(ibv_query_qp_data_in_order(mock.qp, IBV_WR_SEND, 0), 0);
}

TEST(kernel_only_verbs_are_unsupported)
{
	struct ibv_ece ece = { 0 };

	mock_start();
	NOT_MADE(ibv_import_pd(mock.context, 1), EOPNOTSUPP, "ibv_import_pd");
	NOT_MADE(ibv_import_mr(mock.pd, 1), EOPNOTSUPP, "ibv_import_mr");
	NOT_MADE(ibv_import_dm(mock.context, 1), EOPNOTSUPP, "ibv_import_dm");
	NOT_MADE(ibv_reg_dmabuf_mr(mock.pd, 0, 1, 0, -1, 0), EOPNOTSUPP, "ibv_reg_dmabuf_mr");
	REFUSED_AS(ibv_resolve_eth_l2_from_gid(mock.context, NULL, NULL, NULL), -EOPNOTSUPP,
		   EOPNOTSUPP, "ibv_resolve");
	REFUSED(ibv_query_ece(mock.qp, &ece), EOPNOTSUPP, "ibv_query_ece");
	REFUSED(ibv_set_ece(mock.qp, &ece), EOPNOTSUPP, "ibv_set_ece");
}

/* The first argument of each leads to the context; most are then refused without a further look. */
static const struct {
	const char *name, *version;
	bool takes_context;
	int result;
} recent_verbs[] = {
	{ "ibv_alloc_dmah", "IBVERBS_1.15", true, 0 },
	{ "ibv_dealloc_dmah", "IBVERBS_1.15", false, EOPNOTSUPP },
	{ "ibv_dm_export_dmabuf_fd", "IBVERBS_1.16", false, -1 },
	{ "ibv_query_port_speed", "IBVERBS_1.16", true, EOPNOTSUPP },
	{ "ibv_alloc_buf", "IBVERBS_1.17", false, 0 },
	{ "ibv_reg_buf_mr", "IBVERBS_1.17", false, 0 },
	{ "_ibv_query_comp_cntr_caps", "IBVERBS_1.18", true, EOPNOTSUPP },
	{ "ibv_create_comp_cntr", "IBVERBS_1.18", true, 0 },
	{ "ibv_qp_attach_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_destroy_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_set_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_set_err_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_inc_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_inc_err_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_read_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
	{ "ibv_read_err_comp_cntr", "IBVERBS_1.18", false, EOPNOTSUPP },
};

TEST_EACH(verbs_of_later_releases_are_unsupported, recent_verbs)
{
	int (*verb)(void *, void *, void *, void *, void *) =
		MADE(dlvsym(RTLD_DEFAULT, recent_verbs[_i].name, recent_verbs[_i].version));

	mock_start();
	REFUSED_AS(
		verb(recent_verbs[_i].takes_context ? (void *)mock.context : mock.pd, 0, 0, 0, 0),
		recent_verbs[_i].result, EOPNOTSUPP, recent_verbs[_i].name);
}

TEST(reg_mr_ex_registers_plain_memory)
{
	struct ibv_mr *(*reg_mr_ex)(struct ibv_pd *, void *) =
		MADE(dlvsym(RTLD_DEFAULT, "ibv_reg_mr_ex", "IBVERBS_1.15"));
	struct {
		size_t length;
		int access;
		uint64_t comp_mask, iova;
		void *addr;
	} attr = { 8, IBV_ACCESS_REMOTE_READ, 3, 0x5000, &attr };

	mock_start();
	SAME(MADE(reg_mr_ex(mock.pd, &attr))->addr, &attr);
	EQ(mock.iova, 0x5000);
	attr.comp_mask = 2;
	MADE(reg_mr_ex(mock.pd, &attr));
	EQ(mock.iova, (uintptr_t)&attr);
	attr.comp_mask = 4;
	NOT_MADE(reg_mr_ex(mock.pd, &attr), EOPNOTSUPP, "ibv_reg_mr_ex");
}

TEST(public_members_are_filled)
{
	struct ibv_srq_init_attr srq_attr = { .srq_context = &srq_attr, .attr.max_wr = 4 };
	struct ibv_qp_init_attr qp_attr = { .qp_context = &qp_attr, .qp_type = IBV_QPT_UD };
	struct ibv_qp_open_attr open_attr = { IBV_QP_OPEN_ATTR_CONTEXT, .qp_context = &open_attr };
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	struct ibv_qp *qp;

	mock_start();
	qp_attr.srq = MADE(ibv_create_srq(mock.pd, &srq_attr));
	ck_assert(qp_attr.srq->context == mock.context && qp_attr.srq->pd == mock.pd &&
		  qp_attr.srq->srq_context == &srq_attr);
	EQ(srq_attr.attr.max_wr, 5);
	qp_attr.send_cq = mock.cq;
	qp = MADE(ibv_create_qp(mock.pd, &qp_attr));
	ck_assert(qp->context == mock.context && qp->pd == mock.pd && qp->send_cq == mock.cq &&
		  !qp->recv_cq && qp->srq == qp_attr.srq && qp->qp_context == &qp_attr &&
		  qp->qp_type == IBV_QPT_UD);
	EQ(qp_attr.cap.max_send_wr, 1);
	SAME(MADE(ibv_open_qp(mock.context, &open_attr))->qp_context, &open_attr);

	mr = MADE(ibv_reg_mr(mock.pd, &qp_attr, 9,
			     IBV_ACCESS_RELAXED_ORDERING | IBV_ACCESS_RELAXED_ORDERING << 1));
	ck_assert(mr->context == mock.context && mr->pd == mock.pd && mr->addr == &qp_attr &&
		  mr->length == 9);
	EQ(mock.access, IBV_ACCESS_RELAXED_ORDERING);
	EQ(MADE(ibv_alloc_null_mr(mock.pd))->length, SIZE_MAX);
	mw = MADE(ibv_alloc_mw(mock.pd, IBV_MW_TYPE_2));
	ck_assert(mw->context == mock.context && mw->pd == mock.pd && mw->type == IBV_MW_TYPE_2);
	SAME(MADE(ibv_alloc_td(mock.context, NULL))->context, mock.context);
	SAME(MADE(ibv_alloc_parent_domain(mock.context, NULL))->context, mock.context);
	SAME(MADE(ibv_open_xrcd(mock.context, NULL))->context, mock.context);
}

TEST(rereg_checks_its_input_and_updates_the_region)
{
	static char buffer[16];
	struct ibv_pd *other;
	struct ibv_mr *mr;

	mock_start();
	other = MADE(ibv_alloc_pd(mock.context));
	mr = MADE(ibv_reg_mr(mock.pd, buffer, 4, 0));
	REFUSED_AS(ibv_rereg_mr(mr, 8, NULL, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT, EINVAL, "flags");
	REFUSED_AS(ibv_rereg_mr(mr, 1, NULL, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT, EINVAL, "addr");
	REFUSED_AS(ibv_rereg_mr(mr, 2, NULL, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT, EINVAL, "pd");
	REFUSED_AS(ibv_rereg_mr(mr, 2, other, NULL, 0, 1), IBV_REREG_MR_ERR_INPUT, EINVAL,
		   "access");
	mock.error = EBUSY;
	REFUSED_AS(ibv_rereg_mr(mr, 2, other, NULL, 0, 0), IBV_REREG_MR_ERR_CMD, EBUSY, "");
	SAME(mr->pd, mock.pd);
	mock.error = 0;
	OK(ibv_rereg_mr(mr, 3, other, buffer + 1, 15, 0));
	ck_assert(mr->pd == other && mr->addr == buffer + 1 && mr->length == 15);
}

TEST(a_channel_counts_each_kind_of_cq_once)
{
	struct ibv_context *context = mock_open();
	struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
	struct ibv_cq_init_attr_ex extended = { .cqe = 1, .channel = channel };
	struct ibv_exp_cq_init_attr exp = { 0 };
	struct ibv_cq *cqs[] = {
		MADE(ibv_create_cq(context, 1, NULL, channel, 0)),
		ibv_cq_ex_to_cq(MADE(ibv_create_cq_ex(context, &extended))),
		MADE(ibv_exp_create_cq(context, 1, &exp, channel, 0, &exp)),
	};

	SAME(cqs[2]->cq_context, &exp);
	NOT_MADE(ibv_create_cq(mock_open(), 1, NULL, channel, 0), EINVAL, "another context");
	NOT_MADE(ibv_create_cq(context, 0, NULL, channel, 0), EINVAL, "cqe");
	NOT_MADE(ibv_create_cq(context, 1, NULL, channel, -1), EINVAL, "comp_vector");
	mock.error = EBUSY;
	REFUSED(ibv_destroy_cq(cqs[0]), EBUSY, "the mock fails");
	mock.error = 0;
	for (int i = 0; i < 3; i++) {
		EQ(channel->refcnt, 3 - i);
		REFUSED(ibv_destroy_comp_channel(channel), EBUSY, "CQs still use");
		OK(ibv_destroy_cq(cqs[i]));
	}
	OK(ibv_destroy_comp_channel(channel));
}

TEST(short_structs_of_old_binaries_are_not_overrun)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .rate_limit = 77 };
	struct ibv_port_attr port = { .port_cap_flags2 = 99 };
	struct ibv_qp_init_attr init;

	mock_start();
	OK((ibv_query_port)(mock.context, 1, (struct _compat_ibv_port_attr *)&port));
	ck_assert(port.lid == 7 && port.port_cap_flags2 == 99);
	OK(mock.context->ops._compat_query_port(mock.context, 1,
						(struct _compat_ibv_port_attr *)&port));
	EQ(port.port_cap_flags2, 99);
	OK(ibv_query_port(mock.context, 1, &port));
	EQ(port.port_cap_flags2, 5);

	OK(ibv_modify_qp(mock.qp, &attr, IBV_QP_STATE));
	EQ(mock.qp_attr.rate_limit, 0);
	EQ(mock.qp->state, IBV_QPS_INIT);
	mock.qp_attr.qp_state = IBV_QPS_ERR;
	OK(ibv_query_qp(mock.qp, &attr, -1, &init));
	ck_assert(attr.rate_limit == 77 && mock.qp->state == IBV_QPS_ERR &&
		  init.send_cq == mock.cq);
	OK(ibv_query_qp(mock.qp, &attr, IBV_QP_RATE_LIMIT, &init));
	EQ(attr.rate_limit, 0);
}

TEST(gid_and_pkey_tables_have_stock_conventions)
{
	int (*query_type)(struct ibv_context *, uint8_t, unsigned int, int *) =
		MADE(dlvsym(RTLD_DEFAULT, "ibv_query_gid_type", "IBVERBS_PRIVATE_34"));
	struct ibv_context *context = mock_open();
	struct ibv_gid_entry entries[4];
	union ibv_gid gid;
	int type;

	OK(ibv_query_gid(context, 1, 1, &gid));
	EQ(gid.raw[0], 0);
	REFUSED_AS(ibv_query_gid(context, 1, 4, &gid), -1, EINVAL, "");
	EQ(ibv_query_gid_ex(context, 1, 1, entries, 0), ENODATA);
	REFUSED(ibv_query_gid_ex(context, 1, 0, entries, 1), EINVAL, "flags");
	EQ(ibv_query_gid_table(context, entries, 3, 0), 3);
	ck_assert(entries[2].gid_index == 3 && entries[2].port_num == 1 &&
		  entries[2].gid.raw[12] == 10);
	REFUSED_AS(ibv_query_gid_table(context, entries, 2, 0), -EINVAL, EINVAL, "max_entries");
	ck_assert(!query_type(context, 1, 0, &type) && type == 0);
	ck_assert(!query_type(context, 1, 2, &type) && type == 1);
	EQ(query_type(context, 1, 4, &type), -1);
	REFUSED_AS(ibv_query_pkey(context, 1, 3, &(__be16){ 0 }), -1, EINVAL, "");
	EQ(ibv_get_pkey_index(context, 1, 102), 2);
	EQ(ibv_get_pkey_index(context, 1, 103), -1);
}

TEST(an_address_is_built_from_each_kind_of_grh)
{
	struct iphdr ipv4 = { .version = 4,
			      .ihl = 5,
			      .ttl = 3,
			      .saddr = htobe32(0x0a000002),
			      .daddr = htobe32(0x0a000001) };
	struct ibv_wc wc = { .slid = 9, .sl = 2, .wc_flags = IBV_WC_GRH };
	struct ibv_grh grh = {
		.version_tclass_flow = htobe32(0x6ab12345),
		.next_hdr = 0x1b,
		.sgid.raw = { 0xfe, 0x80, [15] = 2 },
		.dgid.raw = { 0xfe, 0x80, [15] = 1 },
	};
	const struct ibv_global_route *route = &mock.ah_attr.grh;

	mock_start();
	OK(ibv_destroy_ah(MADE(ibv_create_ah_from_wc(mock.pd, &wc, &grh, 1))));
	ck_assert(mock.ah_attr.dlid == 9 && mock.ah_attr.sl == 2 && mock.ah_attr.is_global);
	ck_assert(route->sgid_index == 0 && route->dgid.raw[15] == 2 &&
		  route->flow_label == 0x12345 && route->traffic_class == 0xab);
	grh.next_hdr = IPPROTO_UDP;
	MADE(ibv_create_ah_from_wc(mock.pd, &wc, &grh, 1));
	EQ(route->sgid_index, 2);
	grh.dgid.raw[15] = 3;
	NOT_MADE(ibv_create_ah_from_wc(mock.pd, &wc, &grh, 1), EINVAL, "not a GID of port 1");
	grh.version_tclass_flow = 0;
	NOT_MADE(ibv_create_ah_from_wc(mock.pd, &wc, &grh, 1), EPROTONOSUPPORT, "GRH");
	memcpy((char *)&grh + 20, &ipv4, sizeof(ipv4));
	MADE(ibv_create_ah_from_wc(mock.pd, &wc, &grh, 1));
	ck_assert(route->sgid_index == 3 && route->dgid.raw[15] == 2 && route->hop_limit == 3);
}

TEST(an_ipv4_header_behind_leftover_bytes_is_known_by_its_checksum)
{
	struct ibv_grh grh = { .version_tclass_flow = htobe32(6U << 28) };
	struct ibv_wc wc = { .wc_flags = IBV_WC_GRH };
	struct iphdr ipv4 = { .version = 4,
			      .ihl = 5,
			      .check = htobe16(0xa6fc),
			      .saddr = htobe32(0x0a000002),
			      .daddr = htobe32(0x0a000001) };
	struct ibv_ah_attr attr;

	mock_start();
	memcpy((char *)&grh + 20, &ipv4, sizeof(ipv4));
	OK(ibv_init_ah_from_wc(mock.context, 1, &wc, &grh, &attr));
	EQ(attr.grh.sgid_index, 3);
	grh.dgid.raw[15]++;
	REFUSED_AS(ibv_init_ah_from_wc(mock.context, 1, &wc, &grh, &attr), -1, EPROTONOSUPPORT,
		   "GRH");
}

TEST(a_device_query_writes_what_its_caller_has_room_for)
{
	struct ibv_query_device_ex_input input = { 0 };
	struct ibv_context *context = mock_open();
	struct verbs_context *slots = MADE(verbs_get_ctx(context));
	struct ibv_device_attr_ex attr = { .max_dm_size = 77 };

	OK(context->ops._compat_query_device(context, &attr.orig_attr));
	OK(slots->query_device_ex(context, &input, &attr, sizeof(attr.orig_attr)));
	ck_assert(attr.orig_attr.vendor_part_id == 42 && attr.max_dm_size == 77);
	REFUSED(slots->query_device_ex(context, &input, &attr, 8), EINVAL, "attr_size");
	input.comp_mask = 1;
	REFUSED(slots->query_device_ex(context, &input, &attr, sizeof(attr)), EINVAL, "comp_mask");
}

TEST(a_driver_without_a_name_or_a_function_is_reported)
{
	verbs_exp_register_lister(NULL, list_one);
	verbs_register_driver("idle", NULL);
	ck_assert(strstr(MADE(verbs_exp_load_problem(0)), "without a name or a function"));
	SAME(verbs_exp_load_problem(1), NULL);
	SAME(find_device("listed"), NULL);
}

TEST(dct_events_are_named_and_acknowledged)
{
	struct ibv_exp_dct dct = { .mutex = PTHREAD_MUTEX_INITIALIZER,
				   .cond = PTHREAD_COND_INITIALIZER };
	struct ibv_async_event event;

	mock_start();
	mock.event =
		(struct ibv_async_event){ .element.dct = &dct, IBV_EXP_EVENT_DCT_KEY_VIOLATION };
	OK(ibv_get_async_event(mock.context, &event));
	ibv_ack_async_event(&event);
	EQ(dct.events_completed, 1);
	ck_assert_str_eq(ibv_event_type_str(event.event_type), "DCT key violation");
	ck_assert_str_eq(ibv_event_type_str(IBV_EVENT_PORT_ACTIVE), "port active");
	mock.error = EINTR;
	REFUSED_AS(ibv_get_async_event(mock.context, &event), -1, EINTR, "");
}
