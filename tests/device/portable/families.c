/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Resource domains, and the QP family of ibv_exp_query_intf(). */
#include "support/traffic.h"

TEST_EACH(a_resource_domain_holds_working_members, model, 3)
{
	struct ibv_exp_res_domain_init_attr attr = {
		.comp_mask = IBV_EXP_RES_DOMAIN_THREAD_MODEL | IBV_EXP_RES_DOMAIN_MSG_MODEL,
		.thread_model = IBV_EXP_THREAD_SAFE + model,
		.msg_model = IBV_EXP_MSG_DEFAULT + model,
	};
	struct ibv_exp_cq_init_attr cq = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_RES_DOMAIN };
	struct ibv_exp_qp_init_attr qp;
	struct ibv_exp_res_domain *domain;

	pair_create(CONFIG(.way = RINGS, .size = MIB));
	domain = own(client, ibv_exp_create_res_domain(client->context, &attr));
	cq.res_domain = domain;
	client->send_cq = own(client, ibv_exp_create_cq(client->context, 64, NULL, NULL, 0, &cq));
	qp = exp_qp_init_attributes(client);
	qp.comp_mask |= IBV_EXP_QP_INIT_ATTR_RES_DOMAIN;
	qp.res_domain = domain;
	end_adopt_qp(client, made(ibv_exp_create_qp(client->context, &qp)));
	expect(client->qp->pd == client->pd);
	pair_connect(&patient_link);
	expect_delivery(client, server, 500000);
	/* The device serves a member while its one thread is elsewhere. */
	expect_delivery(server, client, 500000);

	expect_eq(destroy(client, domain), EBUSY);
	expect_ok(destroy(client, client->qp));
	expect_eq(destroy(client, domain), EBUSY);
	expect_ok(destroy(client, client->send_cq));
	expect_ok(destroy(client, domain));
	expect_eq(ibv_exp_destroy_res_domain(client->context, NULL, NULL), EINVAL);
	attr.thread_model = 9;
	expect_null(ibv_exp_create_res_domain(client->context, &attr), EINVAL);
}

static struct ibv_exp_qp_burst_family *burst_family(struct end *end)
{
	struct ibv_exp_query_intf_params params = { .intf = IBV_EXP_INTF_QP_BURST, .obj = end->qp };
	enum ibv_exp_query_intf_status status = IBV_EXP_INTF_STAT_INVAL_OBJ;
	void *family = made(ibv_exp_query_intf(end->context, &params, &status));

	expect_eq(status, IBV_EXP_INTF_STAT_OK);
	return family;
}

static struct ibv_wc next(struct end *end, enum queue queue)
{
	struct ibv_wc wc;

	expect(poll_within(end, queue, PATIENCE_MS, &wc) && wc.status == OK);
	return wc;
}

TEST_EACH(the_qp_family_sends_and_receives, variant, 2)
{
	enum {
		MESSAGES = 7
	};
	struct ibv_exp_qp_burst_family *sender;
	struct ibv_exp_qp_burst_family *receiver;
	struct ibv_sge out[MESSAGES];
	struct ibv_sge in[MESSAGES];
	uint8_t copied[21];

	pair_open(.transport = variant ? UC : RC, .inline_send = 64);
	sender = burst_family(client);
	receiver = burst_family(server);
	for (size_t i = 0; i < MESSAGES; i++) {
		in[i] = buffer_sge(server, i * 100, 100);
		out[i] = buffer_sge(client, i * 50, 20 + i);
		model_copy(server, i * 100, client, i * 50, 20 + i);
	}
	expect_ok(receiver->recv_burst(server->qp, in, MESSAGES));

	expect_ok(sender->send_pending(client->qp, out[0].addr, out[0].length, out[0].lkey, 0));
	memcpy(copied, client->buffer + 50, sizeof(copied));
	expect_ok(sender->send_pending_inline(client->qp, copied, sizeof(copied), 0));
	memset(copied, 0, sizeof(copied));
	expect_ok(sender->send_pending_sg_list(
		client->qp,
		(struct ibv_sge[]){ buffer_sge(client, 100, 2), buffer_sge(client, 102, 20) }, 2,
		IBV_EXP_QP_BURST_SIGNALED));
	expect_ok(sender->send_flush(client->qp));
	next(client, SEND_QUEUE);
	expect_ok(sender->send_burst(client->qp, out + 3, MESSAGES - 3, IBV_EXP_QP_BURST_SIGNALED));
	for (size_t i = 0; i < MESSAGES; i++) {
		expect_eq(next(server, RECEIVE_QUEUE).byte_len, 20 + i);
		expect(i < 3 || next(client, SEND_QUEUE).opcode == IBV_WC_SEND);
	}
	expect_quiet(client);
	expect_memory(server);
	expect_ok(ibv_exp_release_intf(client->context, sender, NULL));
	expect_ok(ibv_exp_release_intf(server->context, receiver, NULL));
}

static void expect_status(struct ibv_exp_query_intf_params params,
			  enum ibv_exp_query_intf_status wanted)
{
	enum ibv_exp_query_intf_status status = IBV_EXP_INTF_STAT_OK;

	errno = 0;
	expect(!ibv_exp_query_intf(client->context, &params, &status) && errno);
	expect_eq(status, wanted);
}

TEST(a_refused_interface_query_says_why)
{
	typedef struct ibv_exp_query_intf_params params;
	void *qp;

	pair_create(CONFIG(0));
	qp = client->qp;
	expect_status((params){ .obj = qp }, IBV_EXP_INTF_STAT_INVAL_OBJ_STATE);
	pair_connect(&patient_link);
	expect_status((params){ .obj = NULL }, IBV_EXP_INTF_STAT_INVAL_OBJ);
	expect_status((params){ .obj = qp, .intf = 77 }, IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED);
	expect_status((params){ .obj = qp, .intf_scope = IBV_EXP_INTF_EXPERIMENTAL },
		      IBV_EXP_INTF_STAT_INTF_NOT_SUPPORTED);
	expect_status((params){ .obj = qp, .intf_scope = IBV_EXP_INTF_VENDOR },
		      IBV_EXP_INTF_STAT_VENDOR_NOT_SUPPORTED);
	expect_status((params){ .obj = qp, .intf_version = 2 },
		      IBV_EXP_INTF_STAT_VERSION_NOT_SUPPORTED);
	expect_status((params){ .obj = qp, .flags = 2 }, IBV_EXP_INTF_STAT_FLAGS_NOT_SUPPORTED);
	expect_status((params){ .obj = qp, .family_flags = 4 },
		      IBV_EXP_INTF_STAT_FAMILY_FLAGS_NOT_SUPPORTED);
	pair_open(.transport = UD);
	expect_status((params){ .obj = client->qp }, IBV_EXP_INTF_STAT_INVAL_PARARM);
}
