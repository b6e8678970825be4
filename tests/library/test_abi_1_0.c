/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Programs bound to the IBVERBS_1.0 symbol versions run on our devices. */
#include <dlfcn.h>
#include <poll.h>

#include "classic.h"
#include "compat/abi_1_0_objects.h"
#include "mock.h"

#if defined(__x86_64__)
_Static_assert(offsetof(struct context_1_0, ops.poll_cq) == 64 &&
		       offsetof(struct context_1_0, ops.post_srq_recv) == 136 &&
		       offsetof(struct context_1_0, ops.post_send) == 176 &&
		       offsetof(struct context_1_0, cmd_fd) == 224 &&
		       offsetof(struct mr_1_0, lkey) == 20 && offsetof(struct cq_1_0, cqe) == 20 &&
		       offsetof(struct qp_1_0, qp_num) == 52 &&
		       offsetof(struct send_wr_1_0, wr) == 40 && sizeof(struct send_wr_1_0) == 72,
	       "old binaries have these offsets built in");
#endif

/* Calls the old version of a verb that returns @type. */
#define OLD(type, name, ...)                                                                       \
	((type(*)())MADE(dlvsym(RTLD_DEFAULT, "ibv_" #name, "IBVERBS_1.0")))(__VA_ARGS__)

static struct context_1_0 *context;
static struct channel_1_0 *channel;
static struct pd_1_0 *pd;
static struct cq_1_0 *cq;
static struct qp_1_0 *qp;

static void start(const struct ibv_device *device, enum ibv_qp_type type)
{
	struct qp_init_attr_1_0 init = { .qp_context = &qp, .qp_type = type };
	struct device_1_0 **list;
	int count;

	setenv("IBV_EXP_HIDE_STOCK", "1", 1);
	list = MADE(OLD(struct device_1_0 **, get_device_list, &count));
	ck_assert(count == 1 && !list[1]);
	context = MADE(OLD(void *, open_device, list[0]));
	OLD(void, free_device_list, list);
	ck_assert_str_eq(OLD(char *, get_device_name, context->device), device->name);
	channel = MADE(OLD(void *, create_comp_channel, context));
	pd = MADE(OLD(void *, alloc_pd, context));
	init.send_cq = init.recv_cq = cq =
		MADE(OLD(void *, create_cq, context, 4, &cq, channel, 0));
	qp = MADE(OLD(void *, create_qp, pd, &init));
	ck_assert(qp->context == context && qp->pd == pd && qp->send_cq == cq &&
		  qp->qp_context == &qp);
}

static void stop(void)
{
	EQ(OLD(int, destroy_comp_channel, channel), EBUSY);
	OK(OLD(int, destroy_qp, qp));
	OK(OLD(int, destroy_cq, cq));
	OK(OLD(int, destroy_comp_channel, channel));
	OK(OLD(int, dealloc_pd, pd));
	OK(OLD(int, close_device, context));
}

static void move_to(enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state, .dest_qp_num = qp->qp_num };

	OK(OLD(int, modify_qp, qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN));
	EQ(qp->state, state);
}

TEST(an_old_program_moves_data_and_gets_events)
{
	static char buffer[16] = "old";
	struct ibv_sge source = { (uintptr_t)buffer, 4, 0 }, target = { source.addr + 8, 8, 0 };
	struct recv_wr_1_0 recv = { NULL, 1, &target, 1 }, *bad_recv;
	struct send_wr_1_0 send = { NULL, 2,	       &source,
				    1,	  IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED },
			   *bad_send;
	struct ibv_async_event event;
	struct cq_1_0 *notified;
	struct mr_1_0 *mr;
	struct ibv_wc wc[2];
	void *cq_context;

	start(classic_register(), IBV_QPT_RC);
	mr = MADE(OLD(void *, reg_mr, pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE));
	EQ(source.lkey = target.lkey = mr->lkey, 0x101);
	move_to(IBV_QPS_RTS);
	OK(context->ops.req_notify_cq(cq, 0));
	OK(context->ops.post_recv(qp, &recv, &bad_recv));
	OK(context->ops.post_send(qp, &send, &bad_send));
	EQ(poll(&(struct pollfd){ *(int *)channel, POLLIN, 0 }, 1, 0), 1);
	OK(OLD(int, get_cq_event, channel, &notified, &cq_context));
	ck_assert(notified == cq && cq_context == &cq);
	OLD(void, ack_cq_events, cq, 1);
	EQ(context->ops.poll_cq(cq, 2, wc), 2);
	ck_assert(wc[0].wr_id == 1 && wc[1].wr_id == 2 && !strcmp(buffer + 8, "old"));

	move_to(IBV_QPS_ERR);
	ck_assert(context->num_comp_vectors == 1 &&
		  poll(&(struct pollfd){ context->async_fd, POLLIN, 0 }, 1, 0) == 1);
	OK(OLD(int, get_async_event, context, &event));
	SAME(event.element.qp, qp);
	OLD(void, ack_async_event, &event);
	EQ(qp->real->events_completed, 1);
	OK(OLD(int, dereg_mr, mr));
	stop();
}

TEST(old_queries_fit_old_structs_and_need_no_srq)
{
	struct ibv_qp_attr attr = { .rate_limit = 77 };
	struct ibv_port_attr port = { .port_cap_flags2 = 99 };
	struct qp_init_attr_1_0 init;
	struct ibv_device_attr device;
	union ibv_gid gid;
	__be16 pkey;

	start(mock_device(), IBV_QPT_RC);
	move_to(IBV_QPS_INIT);
	OK(OLD(int, query_qp, qp, &attr, -1, &init));
	ck_assert(attr.qp_state == IBV_QPS_INIT && attr.rate_limit == 77 && !init.srq &&
		  init.send_cq == cq && init.qp_context == &qp);
	ck_assert(!OLD(int, query_port, context, 1, &port) && port.lid == 7 &&
		  port.port_cap_flags2 == 99);
	ck_assert(!OLD(int, query_device, context, &device) && device.vendor_part_id == 42);
	ck_assert(!OLD(int, query_gid, context, 1, 0, &gid) && gid.raw[0] == 0xfe);
	ck_assert(!OLD(int, query_pkey, context, 1, 1, &pkey) && pkey == 101);
	EQ(OLD(__be64, get_device_guid, context->device), 0x1234);
	EQ(OLD(int, resize_cq, cq, 9), EOPNOTSUPP);
	EQ(OLD(int, attach_mcast, qp, &gid, 0), EOPNOTSUPP);
	stop();
	EQ(mock.objects, 0);
}

TEST(old_address_handles_and_srqs_are_unwrapped)
{
	struct ibv_srq_init_attr srq_attr = { .srq_context = &srq_attr };
	struct send_wr_1_0 send = { .wr_id = 5, .imm_data = 6, .wr.ud.remote_qkey = 7 }, *bad_send;
	struct recv_wr_1_0 recv = { .wr_id = 8 }, *bad_recv;
	struct ibv_ah_attr ah_attr = { 0 };
	struct ibv_async_event event;
	struct srq_1_0 *srq;
	struct ah_1_0 *ah;

	start(mock_device(), IBV_QPT_UD);
	ah = MADE(OLD(void *, create_ah, pd, &ah_attr));
	send.wr.ud.ah = (void *)ah;
	OK(context->ops.post_send(qp, &send, &bad_send));
	ck_assert(mock.sends[0].wr_id == 5 && mock.sends[0].imm_data == 6 &&
		  mock.sends[0].wr.ud.remote_qkey == 7 && mock.sends[0].wr.ud.ah == ah->real);
	srq = MADE(OLD(void *, create_srq, pd, &srq_attr));
	ck_assert(srq->srq_context == &srq_attr && srq_attr.srq_context == &srq_attr &&
		  srq_attr.attr.max_wr == 1);
	OK(context->ops.post_srq_recv(srq, &recv, &bad_recv));
	EQ(mock.recvs[0].wr_id, 8);

	mock.event =
		(struct ibv_async_event){ .element.srq = srq->real, IBV_EVENT_SRQ_LIMIT_REACHED };
	ck_assert(!OLD(int, get_async_event, context, &event) && event.element.srq == (void *)srq);
	OLD(void, ack_async_event, &event);
	mock.event = (struct ibv_async_event){ .element.cq = cq->real, IBV_EVENT_CQ_ERR };
	ck_assert(!OLD(int, get_async_event, context, &event) && event.element.cq == (void *)cq);
	OLD(void, ack_async_event, &event);
	ck_assert(srq->real->events_completed == 1 && cq->real->async_events_completed == 1);
	OK(OLD(int, destroy_srq, srq));
	OK(OLD(int, destroy_ah, ah));
	mock.error = ENOSPC;
	NOT_MADE(OLD(void *, alloc_pd, context), ENOSPC, "");
	mock.error = 0;
	stop();
}

TEST(a_long_old_list_needs_no_long_stack)
{
	const size_t count = 400000;
	struct recv_wr_1_0 *wrs = MADE(calloc(count, sizeof(*wrs))), *bad;

	start(mock_device(), IBV_QPT_RC);
	for (size_t i = 0; i + 1 < count; i++)
		wrs[i] = (struct recv_wr_1_0){ .next = &wrs[i + 1], .wr_id = i };
	mock.room = 100;
	EQ(context->ops.post_recv(qp, wrs, &bad), ENOMEM);
	ck_assert(bad == &wrs[100] && mock.recvs[99].wr_id == 99);
	free(wrs);
	stop();
}

TEST(a_long_old_list_of_sends_stops_at_the_request_that_failed)
{
	struct send_wr_1_0 wrs[100] = { 0 }, *bad = NULL;

	start(mock_device(), IBV_QPT_UD);
	for (size_t i = 0; i + 1 < LENGTH_OF(wrs); i++)
		wrs[i] = (struct send_wr_1_0){ .next = &wrs[i + 1], .wr_id = i };
	mock.room = 70;
	EQ(context->ops.post_send(qp, wrs, &bad), ENOMEM);
	ck_assert(bad == &wrs[70] && mock.send_count == 70 && mock.sends[69].wr_id == 69);
	mock.room = 30;
	OK(context->ops.post_send(qp, bad, &bad));
	EQ(mock.send_count, LENGTH_OF(wrs));
	stop();
}

TEST(an_old_qp_may_have_an_srq_and_no_cqs)
{
	struct ibv_srq_init_attr srq_attr = { 0 };
	struct qp_init_attr_1_0 init = { .qp_type = IBV_QPT_RC };
	struct recv_wr_1_0 wrs[40] = { 0 }, *bad = NULL;
	struct qp_1_0 *sharing;

	start(mock_device(), IBV_QPT_RC);
	init.srq = MADE(OLD(void *, create_srq, pd, &srq_attr));
	sharing = MADE(OLD(void *, create_qp, pd, &init));
	ck_assert(sharing->srq == init.srq && mock.qp_init.srq == init.srq->real &&
		  !mock.qp_init.send_cq);
	for (size_t i = 0; i + 1 < LENGTH_OF(wrs); i++)
		wrs[i].next = &wrs[i + 1];
	mock.room = 35;
	EQ(context->ops.post_srq_recv(init.srq, wrs, &bad), ENOMEM);
	SAME(bad, &wrs[35]);
	EQ(OLD(int, modify_srq, init.srq, &srq_attr.attr, 0), EOPNOTSUPP);
	EQ(OLD(int, query_srq, init.srq, &srq_attr.attr), EOPNOTSUPP);
	EQ(OLD(int, detach_mcast, sharing, &(union ibv_gid){ 0 }, 0), EOPNOTSUPP);
	OK(OLD(int, destroy_qp, sharing) || OLD(int, destroy_srq, init.srq));
	stop();
}

TEST(the_errors_of_a_device_reach_an_old_program)
{
	struct ibv_srq_init_attr srq_attr = { 0 };
	struct qp_init_attr_1_0 init = { 0 };
	struct ibv_ah_attr ah_attr = { 0 };
	struct ibv_async_event event;
	struct ibv_qp_attr attr;
	struct cq_1_0 *notified;
	void *cq_context;

	start(mock_device(), IBV_QPT_RC);
	mock.error = ENOSPC;
	NOT_MADE(OLD(void *, open_device, context->device), ENOSPC, "the mock fails");
	NOT_MADE(OLD(void *, create_comp_channel, context), ENOSPC, "");
	NOT_MADE(OLD(void *, create_cq, context, 1, NULL, NULL, 0), ENOSPC, "");
	NOT_MADE(OLD(void *, reg_mr, pd, &attr, sizeof(attr), 0), ENOSPC, "");
	NOT_MADE(OLD(void *, create_ah, pd, &ah_attr), ENOSPC, "");
	NOT_MADE(OLD(void *, create_srq, pd, &srq_attr), ENOSPC, "");
	NOT_MADE(OLD(void *, create_qp, pd, &init), ENOSPC, "");
	REFUSED(OLD(int, query_qp, qp, &attr, -1, &init), ENOSPC, "");
	REFUSED(OLD(int, destroy_qp, qp), ENOSPC, "");
	REFUSED_AS(OLD(int, get_async_event, context, &event), -1, ENOSPC, "");
	REFUSED_AS(OLD(int, get_cq_event, channel, &notified, &cq_context), -1, EOPNOTSUPP, "");
	setenv("IBV_EXP_HIDE_STOCK", "maybe", 1);
	NOT_MADE(OLD(void *, get_device_list, NULL), EINVAL, "IBV_EXP_HIDE_STOCK");
	mock.error = 0;
	stop();
	EQ(mock.objects, 0);
}

TEST(an_event_of_a_port_reaches_an_old_program_as_it_is)
{
	struct ibv_async_event event;

	start(mock_device(), IBV_QPT_RC);
	mock.event = (struct ibv_async_event){ .element.port_num = 2, IBV_EVENT_PORT_ACTIVE };
	OK(OLD(int, get_async_event, context, &event));
	OLD(void, ack_async_event, &event);
	ck_assert(event.event_type == IBV_EVENT_PORT_ACTIVE && event.element.port_num == 2);
	stop();
}
