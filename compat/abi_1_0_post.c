/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ABI 1.0: the data path, which converts lists of any length in batches. */
#include "compat/abi_1_0_objects.h"

#define BATCH 32

static int poll_cq(struct cq_1_0 *cq, int num_entries, struct ibv_wc *wc)
{
	return ibv_poll_cq(cq->real, num_entries, wc);
}

static int req_notify_cq(struct cq_1_0 *cq, int solicited_only)
{
	return ibv_req_notify_cq(cq->real, solicited_only);
}

static struct ibv_send_wr convert_send(const struct qp_1_0 *qp, const struct send_wr_1_0 *old)
{
	struct ibv_send_wr wr = {
		.wr_id = old->wr_id,
		.sg_list = old->sg_list,
		.num_sge = old->num_sge,
		.opcode = old->opcode,
		.send_flags = old->send_flags,
		.imm_data = old->imm_data,
		.wr = old->wr,
	};

	if (qp->qp_type == IBV_QPT_UD && wr.wr.ud.ah)
		wr.wr.ud.ah = ((struct ah_1_0 *)wr.wr.ud.ah)->real;
	return wr;
}

static struct ibv_recv_wr convert_recv(const void *queue, const struct recv_wr_1_0 *old)
{
	(void)queue;
	return (struct ibv_recv_wr){ .wr_id = old->wr_id,
				     .sg_list = old->sg_list,
				     .num_sge = old->num_sge };
}

#define DEFINE_POST(verb, queue_type, kind)                                                        \
	static int verb(struct queue_type *queue, struct kind##_wr_1_0 *wr,                        \
			struct kind##_wr_1_0 **bad_wr)                                             \
	{                                                                                          \
		struct kind##_wr_1_0 *originals[BATCH];                                            \
		struct ibv_##kind##_wr batch[BATCH], *bad = NULL;                                  \
		int error = 0;                                                                     \
                                                                                                   \
		while (wr && !error) {                                                             \
			for (int i = 0; wr && i < BATCH; i++, wr = wr->next) {                     \
				originals[i] = wr;                                                 \
				batch[i] = convert_##kind(queue, wr);                              \
				batch[i].next = wr->next && i + 1 < BATCH ? &batch[i + 1] : NULL;  \
			}                                                                          \
			error = ibv_##verb(queue->real, batch, &bad);                              \
		}                                                                                  \
		if (error)                                                                         \
			*bad_wr = originals[bad ? bad - batch : 0];                                \
		return error;                                                                      \
	}

DEFINE_POST(post_send, qp_1_0, send)
DEFINE_POST(post_recv, qp_1_0, recv)
DEFINE_POST(post_srq_recv, srq_1_0, recv)

const struct context_ops_1_0 context_ops_1_0 = {
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.post_srq_recv = post_srq_recv,
	.post_send = post_send,
	.post_recv = post_recv,
};
