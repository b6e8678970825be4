/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Tag matching: the device picks each message's buffer, and fetches a large one by itself. */
#include <endian.h>

#include "example.h"

enum {
	SMALL_TAG = 1,
	LARGE_TAG = 2,
	SMALL = 16,
	LARGE = 1 << 20
};

struct message {
	struct ibv_exp_tmh header;
	union {
		char payload[SMALL];
		struct ibv_exp_tmh_rvh rendezvous;
	};
};

static void expect_tag(struct ibv_srq *srq, uint64_t tag, const struct ibv_mr *buffer)
{
	struct ibv_sge sge = sge_of(buffer, 0, buffer->length);
	struct ibv_exp_ops_wr add = { .opcode = IBV_EXP_WR_TAG_ADD,
				      .tm.add = { tag, &sge, 1, tag, UINT64_MAX } },
			      *bad;

	MUST(!ibv_exp_post_srq_ops(srq, &add, &bad));
}

static void send_message(struct ibv_qp *qp, const struct message *message)
{
	struct ibv_sge sge = { .addr = (uintptr_t)message, .length = sizeof(*message) };
	struct ibv_exp_send_wr wr = { .exp_opcode = IBV_EXP_WR_SEND,
				      .exp_send_flags = IBV_EXP_SEND_INLINE,
				      .sg_list = &sge,
				      .num_sge = 1 };

	MUST(execute(qp, &wr) == IBV_WC_SUCCESS);
}

/* The match and the data may complete together or apart. */
static void await_data(struct ibv_cq *cq, uint64_t tag)
{
	struct ibv_exp_wc wc;

	do {
		wc = next_completion(cq);
		MUST(wc.status == IBV_WC_SUCCESS && wc.wr_id == tag);
	} while (!(wc.exp_wc_flags & IBV_EXP_WC_TM_DATA_VALID));
}

int main(int argc, char **argv)
{
	struct node near = open_node(argc > 1 ? argv[1] : NULL),
		    far = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_mr *small = create_buffer(&far, SMALL, 0),
		      *large = create_buffer(&far, LARGE, 0);
	struct ibv_mr *source = create_buffer(&near, LARGE, 0);
	struct ibv_mr *answer = create_buffer(&near, sizeof(struct message), 0);
	struct ibv_exp_create_srq_attr srq_attr = {
		.base.attr = { .max_wr = DEPTH, .max_sge = 1 },
		.srq_type = IBV_EXP_SRQT_TAG_MATCHING,
		.pd = far.pd,
		.comp_mask = IBV_EXP_CREATE_SRQ_CQ | IBV_EXP_CREATE_SRQ_TM,
		.cq = ibv_exp_create_cq(far.context, DEPTH, NULL, NULL, 0,
					&(struct ibv_exp_cq_init_attr){ 0 }),
		.tm_cap = { .max_num_tags = 8, .max_ops = 8 },
	};
	struct ibv_exp_qp_init_attr attr = rc_attributes(&far);
	struct message eager = { .header = { .opcode = IBV_EXP_TMH_EAGER,
					     .tag = htobe64(SMALL_TAG) } };
	struct message rendezvous = {
		.header = { .opcode = IBV_EXP_TMH_RNDV, .tag = htobe64(LARGE_TAG) },
		.rendezvous = { htobe64((uintptr_t)source->addr), htobe32(source->rkey),
				htobe32(LARGE) },
	};
	struct ibv_qp *sender = create_qp(rc_attributes(&near)), *receiver;

	/* The SRQ takes over the send queue of a QP that uses it. */
	MUST(attr.srq = ibv_exp_create_srq(far.context, &srq_attr));
	attr.cap = (struct ibv_qp_cap){ 0 };
	receiver = create_qp(attr);
	connect_qp(sender, &far.address, receiver->qp_num);
	connect_qp(receiver, &near.address, sender->qp_num);
	expect_tag(attr.srq, LARGE_TAG, large);
	expect_tag(attr.srq, SMALL_TAG, small);

	fill_pattern(eager.payload, SMALL, 1);
	send_message(sender, &eager);
	await_data(srq_attr.cq, SMALL_TAG);
	MUST(has_pattern(small->addr, SMALL, 1));

	fill_pattern(source->addr, LARGE, 2);
	post_receive(sender, sge_of(answer, 0, answer->length));
	send_message(sender, &rendezvous);
	MUST(next_completion(near.cq).status == IBV_WC_SUCCESS);
	MUST(((struct message *)answer->addr)->header.opcode == IBV_EXP_TMH_FIN);
	await_data(srq_attr.cq, LARGE_TAG);
	MUST(has_pattern(large->addr, LARGE, 2));
	printf("Messages of %d and %d bytes found their buffers by tag\n", SMALL, LARGE);

	MUST(!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver));
	MUST(!ibv_destroy_srq(attr.srq) && !ibv_destroy_cq(srq_attr.cq));
	destroy_buffer(answer);
	destroy_buffer(source);
	destroy_buffer(large);
	destroy_buffer(small);
	close_node(&far);
	close_node(&near);
	return 0;
}
