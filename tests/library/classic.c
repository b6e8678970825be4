/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The classic provider. It knows nothing of extensions, and has no SRQs, windows or AHs. */
#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include <infiniband/driver.h>

#include "classic.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DEPTH 256

struct classic_cq {
	struct ibv_cq cq;
	struct ibv_wc entries[DEPTH];
	unsigned int head, tail;
	bool armed;
};

struct classic_qp {
	struct ibv_qp qp;
	struct ibv_qp_attr attr;
	struct {
		uint64_t wr_id;
		struct ibv_sge sge;
	} receives[DEPTH];
	unsigned int head, tail;
};

struct classic_log classic_log;
static struct classic_qp *qps[16];
static int async_input;

static int query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	attr->max_qp_wr = DEPTH;
	attr->phys_port_cnt = 1;
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	attr->lid = 3;
	return port == 1 ? 0 : EINVAL;
}

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
	return calloc(1, sizeof(struct ibv_pd));
}

static int destroy(void *object)
{
	free(object);
	return 0;
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	struct ibv_mr *mr = MADE(calloc(1, sizeof(*mr)));

	mr->lkey = mr->rkey = 0x100 | access;
	return mr;
}

static struct ibv_cq *create_cq(struct ibv_context *context, int cqe,
				struct ibv_comp_channel *channel, int comp_vector)
{
	struct classic_cq *cq = MADE(calloc(1, sizeof(*cq)));

	cq->cq.cqe = DEPTH;
	return &cq->cq;
}

static int poll_cq(struct classic_cq *cq, int wanted, struct ibv_wc *wc)
{
	int count = 0;

	while (count < wanted && cq->head != cq->tail)
		wc[count++] = cq->entries[cq->head++ % DEPTH];
	return count;
}

static int req_notify_cq(struct classic_cq *cq, int solicited_only)
{
	cq->armed = true;
	return 0;
}

static void cq_event(struct ibv_cq *cq)
{
	classic_log.cq_hooks++;
}

static void async_event(struct ibv_async_event *event)
{
	classic_log.async_hooks++;
}

static void complete(struct ibv_cq *ibcq, struct ibv_wc wc)
{
	struct ib_uverbs_comp_event_desc record = { (uintptr_t)ibcq };
	struct classic_cq *cq = (struct classic_cq *)ibcq;

	cq->entries[cq->tail++ % DEPTH] = wc;
	if (cq->armed)
		EQ(write(ibcq->channel->fd, &record, sizeof(record)), sizeof(record));
	cq->armed = false;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	static uint32_t count;

	qps[++count] = MADE(calloc(1, sizeof(struct classic_qp)));
	qps[count]->qp.qp_num = count;
	attr->cap.max_recv_wr = DEPTH;
	return &qps[count]->qp;
}

static int query_qp(struct classic_qp *qp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init_attr)
{
	*attr = qp->attr;
	return 0;
}

/* Entering the error state raises one event of the QP, and one of its port. */
static int modify_qp(struct classic_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ib_uverbs_async_event_desc records[] = {
		{ (uintptr_t)qp, IBV_EVENT_QP_FATAL, 0 },
		{ 1, IBV_EVENT_PORT_ERR, 0 },
	};

	qp->attr = *attr;
	if (attr->qp_state == IBV_QPS_ERR)
		EQ(write(async_input, records, sizeof(records)), sizeof(records));
	return 0;
}

static int post_recv(struct classic_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	for (; wr; wr = wr->next, qp->tail++) {
		if (qp->tail - qp->head == DEPTH) {
			*bad_wr = wr;
			return -1; /* as many old providers did */
		}
		qp->receives[qp->tail % DEPTH].wr_id = wr->wr_id;
		qp->receives[qp->tail % DEPTH].sge = *wr->sg_list;
	}
	return 0;
}

static int post_send(struct classic_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct classic_qp *peer = qps[qp->attr.dest_qp_num];

	for (; wr; wr = wr->next) {
		bool is_send = wr->opcode == IBV_WR_SEND;
		uint64_t target = is_send ? peer->receives[peer->head % DEPTH].sge.addr
					  : wr->wr.rdma.remote_addr;

		if (is_send ? peer->head == peer->tail
			    : !(wr->wr.rdma.rkey & IBV_ACCESS_REMOTE_WRITE)) {
			*bad_wr = wr;
			return EAGAIN;
		}
		memcpy((void *)(uintptr_t)target, (void *)(uintptr_t)wr->sg_list->addr,
		       wr->sg_list->length);
		if (is_send)
			complete(peer->qp.recv_cq,
				 (struct ibv_wc){
					 .wr_id = peer->receives[peer->head++ % DEPTH].wr_id,
					 .opcode = IBV_WC_RECV,
					 .byte_len = wr->sg_list->length });
		if (wr->send_flags & IBV_SEND_SIGNALED)
			complete(qp->qp.send_cq,
				 (struct ibv_wc){ .wr_id = wr->wr_id,
						  .opcode = is_send ? IBV_WC_SEND
								    : IBV_WC_RDMA_WRITE });
	}
	return 0;
}

void classic_fill_context(struct ibv_context *context)
{
	/* By position, as a binary built long ago has them. */
	static void *const slots[32] = {
		[0] = query_device,   [1] = query_port,	  [2] = alloc_pd,   [3] = destroy,
		[4] = reg_mr,	      [6] = destroy,	  [10] = create_cq, [11] = poll_cq,
		[12] = req_notify_cq, [13] = cq_event,	  [15] = destroy,   [21] = create_qp,
		[22] = query_qp,      [23] = modify_qp,	  [24] = destroy,   [25] = post_send,
		[26] = post_recv,     [31] = async_event,
	};
	int ends[2];

	_Static_assert(sizeof(slots) == sizeof(context->ops), "the classic table has 32 slots");
	memcpy(&context->ops, slots, sizeof(slots));
	OK(pipe(ends));
	context->async_fd = ends[0];
	context->num_comp_vectors = 1;
	async_input = ends[1];
	classic_log.contexts++;
}

static struct ibv_context *alloc_context(struct ibv_device *device, int cmd_fd)
{
	struct ibv_context *context = MADE(malloc(sizeof(*context)));

	memset(context, 0xff, sizeof(*context));
	classic_fill_context(context);
	return context;
}

static void free_context(struct ibv_context *context)
{
	close(async_input);
	classic_log.contexts--;
	free(context);
}

struct ibv_device classic_device = { .ops = { alloc_context, free_context } };

static struct ibv_device *probe(const char *sys_path, int abi_version)
{
	return &classic_device;
}

struct ibv_device *classic_register(void)
{
	ibv_register_driver("classic", probe);
	return MADE(find_device("classic_0"));
}
