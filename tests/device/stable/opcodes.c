/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Every opcode on every transport that has it, through each API and each way of moving bytes. */
#include "support/traffic.h"

enum {
	PER_TRANSPORT = WAYS * APIS,
	IMMEDIATE = 0x11223344,
	INLINE_BYTES = 200
};

static void open_variant(int variant)
{
	pair_open(.way = variant % WAYS, .api = variant / WAYS % APIS,
		  .transport = variant / PER_TRANSPORT, .inline_send = INLINE_BYTES);
}

static void check_send(enum ibv_wr_opcode opcode, uint32_t length, unsigned int flags)
{
	bool with_immediate = opcode == IBV_WR_SEND_WITH_IMM;
	size_t header = payload_offset(server);
	struct ibv_wc wc;

	post_receive(server, .id = 1, .local = 101, .length = 8000);
	wc = perform(client, OK, opcode, .id = 2, .local = 7, .length = length, .flags = flags,
		     .word = IMMEDIATE);
	expect_eq(wc.opcode, IBV_WC_SEND);
	expect_eq(wc.qp_num, client->self.qpn);

	wc = expect_received(server, 1, OK);
	expect_eq(wc.opcode, IBV_WC_RECV);
	expect_eq(wc.byte_len, header + length);
	expect_eq(wc.qp_num, server->self.qpn);
	expect_eq(wc.wc_flags, with_immediate ? IBV_WC_WITH_IMM : 0);
	expect(!with_immediate || wc.imm_data == IMMEDIATE);
	model_copy(server, 101 + header, client, 7, length);
	expect_memory(server);
}

TEST_EACH(sends_arrive, variant, TRANSPORTS *PER_TRANSPORT)
{
	static const uint32_t lengths[] = { 0, 1, 8, 63, 65, INLINE_BYTES, 1000, 4096 };

	open_variant(variant);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		check_send(IBV_WR_SEND, lengths[i], 0);
		check_send(IBV_WR_SEND_WITH_IMM, lengths[i], IBV_SEND_FENCE);
		if (lengths[i] <= INLINE_BYTES)
			check_send(IBV_WR_SEND, lengths[i], IBV_SEND_INLINE);
	}
	expect_memory(client);
}

TEST_EACH(writes_arrive, variant, UD *PER_TRANSPORT)
{
	static const uint32_t lengths[] = { 0, 1, 8, 129, 4097, 30000 };
	struct ibv_wc wc;

	open_variant(variant);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint32_t length = lengths[i];

		post_receive(server, .id = 1, .local = 0, .length = 2);
		wc = perform(client, OK, IBV_WR_RDMA_WRITE, .local = 3 + i, .remote = 5,
			     .length = length,
			     .flags = length < INLINE_BYTES ? IBV_SEND_INLINE : 0);
		expect_eq(wc.opcode, IBV_WC_RDMA_WRITE);
		wc = perform(client, OK, IBV_WR_RDMA_WRITE_WITH_IMM, .local = 900 + i,
			     .remote = 32001, .length = length, .word = IMMEDIATE);
		expect_eq(wc.opcode, IBV_WC_RDMA_WRITE);

		wc = expect_received(server, 1, OK);
		expect_eq(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
		expect_eq(wc.byte_len, length);
		expect_eq(wc.wc_flags, IBV_WC_WITH_IMM);
		expect_eq(wc.imm_data, IMMEDIATE);
		model_copy(server, 5, client, 3 + i, length);
		model_copy(server, 32001, client, 900 + i, length);
		expect_memory(server);
	}
}

TEST_EACH(reads_and_atomics_return_data, variant, RELIABLE_TRANSPORTS *PER_TRANSPORT)
{
	static const uint32_t lengths[] = { 0, 1, 8, 129, 4097, 60000 };
	struct ibv_wc wc;
	uint64_t old;

	open_variant(variant);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		wc = perform(client, OK, IBV_WR_RDMA_READ, .local = 9, .remote = 77 + i,
			     .length = lengths[i]);
		expect_eq(wc.opcode, IBV_WC_RDMA_READ);
		expect_eq(wc.byte_len, lengths[i]);
		model_copy(client, 9, server, 77 + i, lengths[i]);
		expect_memory(client);
	}

	old = model_word(server, 64);
	wc = perform(client, OK, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = 0, .remote = 64,
		     .compare_add = UINT64_MAX);
	expect_eq(wc.opcode, IBV_WC_FETCH_ADD);
	expect_eq(wc.byte_len, 8);
	wc = perform(client, OK, IBV_WR_ATOMIC_CMP_AND_SWP, .local = 8, .remote = 64,
		     .compare_add = old, .swap = 1);
	expect_eq(wc.opcode, IBV_WC_COMP_SWAP);
	expect_eq(wc.byte_len, 8);
	/* Only the remote address has to be aligned. */
	perform(client, OK, IBV_WR_ATOMIC_CMP_AND_SWP, .local = 17, .remote = 64,
		.compare_add = old - 1, .swap = 2);
	model_set_word(client, 0, old);
	model_set_word(client, 8, old - 1);
	model_set_word(client, 17, old - 1);
	model_set_word(server, 64, 2);
	expect_memory(client);
	expect_memory(server);
}

TEST_EACH(atomic_write_stores_eight_bytes, way, WAYS)
{
	pair_open(.way = way, .api = BUILDER_API);
	expect_eq(perform(client, OK, IBV_WR_ATOMIC_WRITE, .remote = 24, .swap = DC_KEY).opcode,
		  IBV_WC_ATOMIC_WRITE);
	model_set_word(server, 24, DC_KEY);
	perform(client, IBV_WC_REM_INV_REQ_ERR, IBV_WR_ATOMIC_WRITE, .remote = 41);
	expect_memory(server);
}

TEST(atomic_write_can_be_posted_with_an_sge)
{
	pair_open(0);
	perform(client, OK, IBV_WR_ATOMIC_WRITE, .local = 3, .remote = 24, .length = 8);
	model_copy(server, 24, client, 3, 8);
	expect_eq(try_send(client, REQUEST(.opcode = IBV_WR_ATOMIC_WRITE, .length = 9)), EINVAL);
	expect_memory(server);
}

TEST_EACH(empty_transfers_need_no_key, way, WAYS)
{
	struct ibv_send_wr *bad;
	struct ibv_send_wr wr = { .send_flags = IBV_SEND_SIGNALED };

	pair_open(.way = way);
	wr.opcode = IBV_WR_RDMA_WRITE;
	expect_ok(ibv_post_send(client->qp, &wr, &bad));
	expect_sent(client, 0, OK);
	wr.opcode = IBV_WR_RDMA_READ;
	expect_ok(ibv_post_send(client->qp, &wr, &bad));
	expect_sent(client, 0, OK);
}

TEST_EACH(inline_data_is_taken_at_the_post, api, APIS)
{
	char text[] = "neither registered nor kept";

	pair_open(.api = api, .inline_send = 64);
	post_send(client, IBV_WR_SEND, .flags = IBV_SEND_INLINE, .num_sge = 2,
		  .sges = { { (uintptr_t)text, 7, 0 },
			    { (uintptr_t)text + 7, sizeof(text) - 7, 0 } });
	memcpy(server->model, text, sizeof(text));
	memset(text, 0, sizeof(text));
	/* With no receive yet, the device has to send it again later. */
	expect_quiet(client);
	post_receive(server, .length = 64);
	expect_eq(expect_received(server, 0, OK).byte_len, sizeof(text));
	expect_memory(server);
}

TEST_EACH(opcodes_of_other_transports_are_refused, api, BUILDER_API)
{
	static const enum ibv_wr_opcode reliable_only[] = { IBV_WR_RDMA_READ,
							    IBV_WR_ATOMIC_CMP_AND_SWP,
							    IBV_WR_ATOMIC_FETCH_AND_ADD };

	for (enum transport transport = UC; transport <= UD; transport++) {
		pair_open(.transport = transport, .api = api);
		for (int i = 0; i < ARRAY_SIZE(reliable_only); i++)
			expect_eq(try_send(client, REQUEST(.opcode = reliable_only[i])), EINVAL);
		expect_eq(try_send(client, REQUEST(.opcode = 0x3f)), EINVAL);
		expect_delivery(client, server, 100);
	}
	expect_eq(try_send(client, REQUEST(.opcode = IBV_WR_RDMA_WRITE)), EINVAL);
}

TEST(a_qp_can_talk_to_itself)
{
	struct end *end = end_with_qp(CONFIG(0));

	connect_ends(end, end, &patient_link);
	perform(end, OK, IBV_WR_RDMA_WRITE, .local = 0, .remote = 20000, .length = 9000);
	post_receive(end, .local = 40000, .length = 9000);
	perform(end, OK, IBV_WR_SEND, .local = 20001, .length = 9000);
	expect_received(end, 0, OK);
	model_copy(end, 20000, end, 0, 9000);
	model_copy(end, 40000, end, 20001, 9000);
	expect_memory(end);
}

TEST(builder_batches_are_all_or_nothing)
{
	struct ibv_qp_ex *qp;

	pair_open(.api = BUILDER_API);
	qp = made(ibv_qp_to_qp_ex(client->qp));
	qp->wr_flags = IBV_SEND_SIGNALED;
	for (int ending = 0; ending < 3; ending++) {
		uint32_t count =
			ending == 1 ? client->cap.max_send_wr + 1 : client->cap.max_send_wr;

		ibv_wr_start(qp);
		for (uint32_t i = 0; i < count; i++) {
			qp->wr_id = i;
			ibv_wr_rdma_write(qp, server->self.rkey, server->self.base + i);
			ibv_wr_set_sge(qp, client->lkey, client->self.base + i, 1);
		}
		if (ending == 0)
			ibv_wr_abort(qp);
		else
			expect_eq(ibv_wr_complete(qp), ending == 1 ? ENOMEM : 0);
		if (ending < 2) {
			expect_quiet(client);
			expect_memory(server);
		}
	}
	for (uint32_t i = 0; i < client->cap.max_send_wr; i++)
		expect_sent(client, i, OK);
	model_copy(server, 0, client, 0, client->cap.max_send_wr);
	expect_memory(server);
}

TEST(builders_must_be_asked_for)
{
	struct end *end = end_with_qp(CONFIG(.transport = UD));
	struct ibv_qp_init_attr_ex attr = qp_init_attributes(end, INITIATOR);

	expect(!ibv_qp_to_qp_ex(end->qp));
	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ;
	expect_null(ibv_create_qp_ex(end->context, &attr), EOPNOTSUPP);
}
