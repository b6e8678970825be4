/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Dynamically connected transport: one initiator sends to several targets, with no connections. */
#include "example.h"

enum {
	TARGETS = 3,
	LENGTH = 1000,
	FIRST_KEY = 0x1234
};

int main(int argc, char **argv)
{
	struct node sender = open_node(argc > 1 ? argv[1] : NULL);
	struct node server = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_mr *out = create_buffer(&sender, LENGTH, 0);
	struct ibv_mr *in = create_buffer(&server, LENGTH, 0);
	struct ibv_sge from = sge_of(out, 0, LENGTH), to = sge_of(in, 0, LENGTH);
	struct ibv_qp *initiator = create_dc_initiator(&sender);
	struct ibv_exp_send_wr wr = {
		.exp_opcode = IBV_EXP_WR_SEND,
		.sg_list = &from,
		.num_sge = 1,
		.dc.ah = ibv_create_ah(sender.pd, &server.address),
	};

	MUST(wr.dc.ah);
	for (unsigned i = 0; i < TARGETS; i++) {
		struct ibv_exp_dct *target = create_dc_target(&server, FIRST_KEY + i);
		struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 }, *bad;
		struct ibv_exp_wc wc;

		MUST(!ibv_post_srq_recv(target->srq, &receive, &bad));

		/* Each request says where it goes, and gives that target's key. */
		wr.dc.dct_number = target->dct_num;
		wr.dc.dct_access_key = FIRST_KEY + i;
		fill_pattern(out->addr, LENGTH, i);
		MUST(execute(initiator, &wr) == IBV_WC_SUCCESS);

		wc = next_completion(server.cq);
		MUST(wc.status == IBV_WC_SUCCESS && wc.byte_len == LENGTH);
		MUST(wc.qp_num == target->dct_num && wc.src_qp == initiator->qp_num);
		MUST(has_pattern(in->addr, LENGTH, i));
		printf("Target %#x received %u bytes from initiator %#x\n", wc.qp_num, wc.byte_len,
		       wc.src_qp);
		destroy_dc_target(target);
	}

	MUST(!ibv_destroy_qp(initiator));
	MUST(!ibv_destroy_ah(wr.dc.ah));
	destroy_buffer(in);
	destroy_buffer(out);
	close_node(&server);
	close_node(&sender);
	return 0;
}
