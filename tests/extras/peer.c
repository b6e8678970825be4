/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The fixture of the peer-direct tests. */
#include "peer.h"

struct ibv_exp_peer_direct_attr peer;

struct ibv_cq *create_peer_cq(struct end *end, int depth)
{
	struct ibv_exp_cq_init_attr attr = { .comp_mask = IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT,
					     .peer_direct_attrs = &peer };

	return ibv_exp_create_cq(end->context, depth, end, NULL, 0, &attr);
}

struct ibv_qp *create_peer_qp(struct end *end)
{
	struct ibv_exp_qp_init_attr attr = exp_qp_init_attributes(end);

	attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_PEER_DIRECT;
	attr.peer_direct_attrs = &peer;
	return ibv_exp_create_qp(end->context, &attr);
}

void peer_pair_create(const struct config *config)
{
	peer = cpu_peer_attributes();
	pair_create(config);
	client->send_cq = own(client, create_peer_cq(client, client->config.cq_depth));
	client->recv_cq = own(client, create_peer_cq(client, client->config.cq_depth));
	end_adopt_qp(client, made(create_peer_qp(client)));
	pair_connect(&patient_link);
}

struct op_list commit(void)
{
	struct op_list list;
	struct ibv_exp_peer_commit request = { .storage = cpu_peer_link(list.ops, MAX_OPS),
					       .entries = MAX_OPS };

	expect_ok(ibv_exp_peer_commit_qp(client->qp, &request));
	list.count = request.entries;
	list.id = request.rollback_id;
	return list;
}

int try_peek(struct ibv_cq *cq, uint32_t whence, uint32_t offset, struct op_list *list)
{
	struct ibv_exp_peer_peek request = { .storage = cpu_peer_link(list->ops, MAX_OPS),
					     .entries = MAX_OPS,
					     .whence = whence,
					     .offset = offset };
	int error = ibv_exp_peer_peek_cq(cq, &request);

	list->count = request.entries;
	list->id = request.peek_id;
	return error;
}

struct op_list peek(struct ibv_cq *cq, uint32_t whence, uint32_t offset)
{
	struct op_list list;

	expect_ok(try_peek(cq, whence, offset, &list));
	expect_eq(list.count, 2);
	return list;
}

int abort_peek(struct ibv_cq *cq, uint64_t id)
{
	return ibv_exp_peer_abort_peek_cq(cq, &(struct ibv_exp_peer_abort_peek){ .peek_id = id });
}

int roll_back(uint64_t id, uint32_t flags)
{
	return ibv_exp_rollback_qp(
		client->qp, &(struct ibv_exp_rollback_ctx){ .rollback_id = id, .flags = flags });
}

/* A list is copied by value, which leaves its links behind. */
void execute(const struct op_list *list)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);

	for (uint32_t i = 0; i < list->count; i++)
		for (; !cpu_peer_try(&list->ops[i]); sched_yield())
			expect(now_ns() < deadline);
}
