/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Interface families: post and poll through direct function tables, in a domain with no locks. */
#include "example.h"

enum {
	MESSAGES = 32,
	LENGTH = 200
};

static void *query_family(struct ibv_context *context, enum ibv_exp_intf_family kind, void *object)
{
	struct ibv_exp_query_intf_params params = {
		.intf_scope = IBV_EXP_INTF_GLOBAL,
		.intf = kind,
		.obj = object,
	};
	enum ibv_exp_query_intf_status status;
	void *family;

	MUST(family = ibv_exp_query_intf(context, &params, &status));
	return family;
}

int main(int argc, char **argv)
{
	struct node node = open_node(argc > 1 ? argv[1] : NULL);
	struct ibv_exp_res_domain_init_attr model = {
		.comp_mask = IBV_EXP_RES_DOMAIN_THREAD_MODEL,
		.thread_model = IBV_EXP_THREAD_SINGLE,
	};
	struct ibv_exp_cq_init_attr cq_attr = {
		.comp_mask = IBV_EXP_CQ_INIT_ATTR_RES_DOMAIN,
		.res_domain = ibv_exp_create_res_domain(node.context, &model),
	};
	struct ibv_exp_qp_init_attr attr = rc_attributes(&node);
	struct ibv_mr *out = create_buffer(&node, MESSAGES * LENGTH, 0);
	struct ibv_mr *in = create_buffer(&node, MESSAGES * LENGTH, 0);
	struct ibv_sge sends[MESSAGES], receives[MESSAGES];
	struct ibv_exp_qp_burst_family *burst;
	struct ibv_exp_cq_family *completions;
	struct ibv_cq *cq;
	struct ibv_qp *qp;

	MUST(cq_attr.res_domain);
	MUST(cq = ibv_exp_create_cq(node.context, DEPTH, NULL, NULL, 0, &cq_attr));
	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_RES_DOMAIN;
	attr.res_domain = cq_attr.res_domain;
	attr.send_cq = attr.recv_cq = cq;
	qp = create_loopback_qp(&node, attr);
	burst = query_family(node.context, IBV_EXP_INTF_QP_BURST, qp);
	completions = query_family(node.context, IBV_EXP_INTF_CQ, cq);

	fill_pattern(out->addr, out->length, 0);
	for (size_t i = 0; i < MESSAGES; i++) {
		sends[i] = sge_of(out, i * LENGTH, LENGTH);
		receives[i] = sge_of(in, i * LENGTH, LENGTH);
	}
	MUST(!burst->recv_burst(qp, receives, MESSAGES));
	MUST(!burst->send_burst(qp, sends, MESSAGES, IBV_EXP_QP_BURST_SIGNALED));
	for (int left = 2 * MESSAGES, count; left; left -= count)
		MUST((count = completions->poll_cnt(cq, left)) >= 0);
	MUST(has_pattern(in->addr, in->length, 0));
	printf("One call sent %d messages\n", MESSAGES);

	MUST(!ibv_exp_release_intf(node.context, completions, NULL));
	MUST(!ibv_exp_release_intf(node.context, burst, NULL));
	MUST(!ibv_destroy_qp(qp));
	MUST(!ibv_destroy_cq(cq));
	MUST(!ibv_exp_destroy_res_domain(node.context, cq_attr.res_domain, NULL));
	destroy_buffer(in);
	destroy_buffer(out);
	close_node(&node);
	return 0;
}
