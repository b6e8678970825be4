/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Cross-channel: a server posts "wait for two numbers, then send their sum", and does no more. */
#include <endian.h>

#include "example.h"

/* A CALC operand is a 16-byte slot that starts with a big-endian value. */
enum {
	SLOT = 16,
	OPERANDS = 2
};

static uint64_t *slot(const struct ibv_mr *mr, size_t index)
{
	return (uint64_t *)((char *)mr->addr + index * SLOT);
}

static void post_graph(struct ibv_qp *qp, struct ibv_mr *mr)
{
	struct ibv_sge operands[OPERANDS] = { sge_of(mr, 0, SLOT), sge_of(mr, SLOT, SLOT) };
	struct ibv_recv_wr second = { .sg_list = &operands[1], .num_sge = 1 };
	struct ibv_recv_wr first = { .next = &second, .sg_list = &operands[0], .num_sge = 1 };
	struct ibv_exp_send_wr sum = {
		.exp_opcode = IBV_EXP_WR_SEND,
		.exp_send_flags = IBV_EXP_SEND_WITH_CALC,
		.sg_list = operands,
		.num_sge = OPERANDS,
		.op.calc = { IBV_EXP_CALC_OP_ADD, IBV_EXP_CALC_DATA_TYPE_UINT,
			     IBV_EXP_CALC_DATA_SIZE_64_BIT },
	};
	struct ibv_exp_send_wr wait = {
		.next = &sum,
		.exp_opcode = IBV_EXP_WR_CQE_WAIT,
		.exp_send_flags = IBV_EXP_SEND_WAIT_EN_LAST,
		.task.cqe_wait = { .cq = qp->recv_cq, .cq_count = OPERANDS },
	};
	struct ibv_exp_task sends = { .task_type = IBV_EXP_TASK_SEND,
				      .item = { .qp = qp, .send_wr = &wait } };
	struct ibv_exp_task receives = { .task_type = IBV_EXP_TASK_RECV,
					 .item = { .qp = qp, .recv_wr = &first },
					 .next = &sends };
	struct ibv_exp_task *bad;

	MUST(!ibv_exp_post_task(qp->context, &receives, &bad));
}

int main(int argc, char **argv)
{
	struct node client = open_node(argc > 1 ? argv[1] : NULL);
	struct node server = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_exp_qp_init_attr attr = rc_attributes(&server);
	struct ibv_mr *numbers = create_buffer(&client, (OPERANDS + 1) * SLOT, 0);
	struct ibv_mr *scratch = create_buffer(&server, OPERANDS * SLOT, 0);
	struct ibv_qp *asker = create_qp(rc_attributes(&client)), *adder;

	attr.exp_create_flags = IBV_EXP_QP_CREATE_CROSS_CHANNEL;
	adder = create_qp(attr);
	connect_qp(asker, &server.address, adder->qp_num);
	connect_qp(adder, &client.address, asker->qp_num);
	post_graph(adder, scratch);

	/* From here on only the client makes calls. */
	*slot(numbers, 0) = htobe64(40);
	*slot(numbers, 1) = htobe64(2);
	post_receive(asker, sge_of(numbers, OPERANDS * SLOT, SLOT));
	for (size_t i = 0; i < OPERANDS; i++) {
		struct ibv_sge sge = sge_of(numbers, i * SLOT, SLOT);
		struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };
		struct ibv_send_wr *bad;

		MUST(!ibv_post_send(asker, &wr, &bad));
	}
	MUST(next_completion(client.cq).status == IBV_WC_SUCCESS);
	MUST(be64toh(*slot(numbers, OPERANDS)) == 42);
	printf("The server's device answered 40 + 2 = 42 on its own\n");

	MUST(!ibv_destroy_qp(asker));
	MUST(!ibv_destroy_qp(adder));
	destroy_buffer(scratch);
	destroy_buffer(numbers);
	close_node(&server);
	close_node(&client);
	return 0;
}
