/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Tag matching, through the exp verbs, with the driver's polling and with the fallback's. */
#include <endian.h>
#include <stdlib.h>

#include "support/traffic.h"

enum {
	TAGS = 64,
	OPS = 8,
	HEADER = sizeof(struct ibv_exp_tmh),
	RENDEZVOUS = HEADER + sizeof(struct ibv_exp_tmh_rvh),
	APP_CONTEXT = 0x11223344,
	SPARE_ID = 1000,
	/* In both buffers: messages and tagged buffers, then data, then untagged receives. */
	DATA = 512 * 1024,
	SPARE = 1024 * 1024,
	LONG_MESSAGE = 100000,
};

#define MATCH IBV_EXP_WC_TM_MATCH
#define VALID IBV_EXP_WC_TM_DATA_VALID
#define SYNC_REQ IBV_EXP_WC_TM_SYNC_REQ
#define TAG_FLAGS                                                                                  \
	(MATCH | VALID | SYNC_REQ | IBV_EXP_WC_TM_DEL_FAILED | IBV_EXP_WC_TM_RNDV_INCOMPLETE)

/* The server, which matches, is always here. The variant is its peer's way, and its own polling. */
#define TAG_TEST(name) TEST_EACH(name, variant, 2 * WAYS)

static struct ibv_cq *cq;

static struct ibv_exp_create_srq_attr srq_attributes(void)
{
	return (struct ibv_exp_create_srq_attr){
		.base.attr = { .max_wr = 16, .max_sge = 1 },
		.srq_type = IBV_EXP_SRQT_TAG_MATCHING,
		.pd = server->pd,
		.comp_mask = IBV_EXP_CREATE_SRQ_CQ | IBV_EXP_CREATE_SRQ_TM,
		.cq = cq,
		.tm_cap = { TAGS, OPS },
	};
}

static void open_matching_pair(int variant)
{
	enum way way = variant % WAYS;
	struct ibv_exp_create_srq_attr srq;
	struct ibv_qp_init_attr_ex attr;

	if (variant >= WAYS)
		setenv("IBV_EXP_DRIVER_OPS", "0", 1);
	client = end_open(CONFIG(.way = way, .size = 2 * MIB, .depth = 2 * TAGS),
			  way != ONE_PROCESS);
	server = end_open(CONFIG(.way = way, .size = 2 * MIB), false);
	end_create_qp(client, INITIATOR);
	cq = own(server, ibv_exp_create_cq(server->context, 4 * TAGS, NULL, NULL, 0,
					   &(struct ibv_exp_cq_init_attr){ 0 }));
	srq = srq_attributes();
	server->srq = own(server, ibv_exp_create_srq(server->context, &srq));
	attr = qp_init_attributes(server, TARGET);
	attr.cap.max_send_wr = 0;
	end_adopt_qp(server, ibv_create_qp_ex(server->context, &attr));
	connect_ends(client, server, &patient_link);
}

#define expect_tagged(id, opcode, flags) (HERE, await_tagged(id, IBV_EXP_WC_TM_##opcode, flags))
static struct ibv_exp_wc await_tagged(uint64_t id, enum ibv_exp_wc_opcode opcode, uint64_t flags)
{
	struct ibv_exp_wc wc = await_exp_completion(cq, id, OK);

	if (wc.exp_opcode != opcode || (wc.exp_wc_flags & TAG_FLAGS) != flags)
		fail_test("opcode %#x with flags %#lx; expected %#x with %#lx", wc.exp_opcode,
			  wc.exp_wc_flags & TAG_FLAGS, opcode, flags);
	return wc;
}

static int operate(struct ibv_exp_ops_wr *wr)
{
	struct ibv_exp_ops_wr *bad = NULL;
	int error = ibv_exp_post_srq_ops(server->srq, wr, &bad);

	expect(bad == (error ? wr : NULL));
	return error;
}

struct tag {
	uint64_t id, tag, ignored;
	size_t offset;
	uint32_t length;
	uint64_t flags; /* of the completion */
};

#define add_tag(...) (HERE, add(&(struct tag){ __VA_ARGS__ }))
static uint32_t add(const struct tag *tag)
{
	struct ibv_sge sge = buffer_sge(server, tag->offset, tag->length);
	struct ibv_exp_ops_wr wr = { .opcode = IBV_EXP_WR_TAG_ADD,
				     .flags = IBV_EXP_OPS_SIGNALED,
				     .tm.add = { tag->id, &sge, tag->length != 0, tag->tag,
						 ~tag->ignored } };

	expect_ok(operate(&wr));
	await_tagged(0, IBV_EXP_WC_TM_ADD, tag->flags);
	return wr.tm.handle;
}

static void delete_tag(uint32_t handle, uint64_t flags)
{
	expect_ok(operate(&(struct ibv_exp_ops_wr){ .opcode = IBV_EXP_WR_TAG_DEL,
						    .flags = IBV_EXP_OPS_SIGNALED,
						    .tm.handle = handle }));
	await_tagged(0, IBV_EXP_WC_TM_DEL, flags);
}

static void synchronise(uint32_t count, uint64_t flags)
{
	expect_ok(operate(
		&(struct ibv_exp_ops_wr){ .opcode = IBV_EXP_WR_TAG_SYNC,
					  .flags = IBV_EXP_OPS_SIGNALED | IBV_EXP_OPS_TM_SYNC,
					  .tm.unexpected_cnt = count }));
	await_tagged(0, IBV_EXP_WC_TM_SYNC, flags);
}

/* Writes both headers at @offset of the client's model. An eager message has only the first. */
static void write_headers(size_t offset, uint8_t opcode, uint64_t tag, size_t data, uint32_t length)
{
	struct ibv_exp_tmh tmh = { .opcode = opcode,
				   .app_ctx = htobe32(APP_CONTEXT),
				   .tag = htobe64(tag) };
	struct ibv_exp_tmh_rvh rvh = { htobe64(client->self.base + data),
				       htobe32(client->self.rkey), htobe32(length) };

	memcpy(client->model + offset, &tmh, sizeof(tmh));
	if (opcode == IBV_EXP_TMH_RNDV)
		memcpy(client->model + offset + HEADER, &rvh, sizeof(rvh));
}

static void send_tagged(uint8_t opcode, uint64_t tag, uint32_t length, enum ibv_wc_status status)
{
	write_headers(0, opcode, tag, DATA, length);
	end_store(client);
	complete_request(client, status,
			 REQUEST(.opcode = IBV_WR_SEND, .length = opcode == IBV_EXP_TMH_RNDV
									  ? RENDEZVOUS
									  : HEADER + length));
}

static void send_unexpected(uint64_t tag, uint32_t length)
{
	post_receive(server, .id = SPARE_ID, .local = SPARE, .length = HEADER + length);
	send_tagged(IBV_EXP_TMH_EAGER, tag, length, OK);
	expect_eq(await_tagged(SPARE_ID, IBV_EXP_WC_TM_RECV, 0).byte_len, HEADER + length);
	model_copy(server, SPARE, client, 0, HEADER + length);
}

TAG_TEST(an_eager_message_lands_without_its_header)
{
	const uint32_t lengths[] = { 0, 1, 16, 17, 4000, LONG_MESSAGE };

	open_matching_pair(variant);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint64_t tag = random_next();
		struct ibv_exp_wc wc;

		add_tag(.id = i, .tag = tag, .offset = 3, .length = lengths[i]);
		send_tagged(IBV_EXP_TMH_EAGER, tag, lengths[i], OK);
		wc = expect_tagged(i, RECV, lengths[i] == LONG_MESSAGE ? MATCH : MATCH | VALID);
		expect_eq(wc.tm_info.tag, tag);
		expect_eq(wc.tm_info.priv, APP_CONTEXT);
		expect_eq(wc.qp_num, server->self.qpn);
		if (lengths[i] == LONG_MESSAGE)
			wc = expect_tagged(i, RECV, VALID);
		expect_eq(wc.byte_len, lengths[i]);
		model_copy(server, 3, client, HEADER, lengths[i]);
		expect_memory(server);
	}
}

TAG_TEST(the_oldest_entry_that_agrees_wins)
{
	open_matching_pair(variant);
	add_tag(.id = 1, .tag = 0x15);
	add_tag(.id = 2, .tag = 0x20, .ignored = 0xf);
	add_tag(.id = 3, .tag = 0x25);
	add_tag(.id = 4, .ignored = UINT64_MAX);
	for (int id = 2; id <= 4; id++) {
		send_tagged(IBV_EXP_TMH_EAGER, 0x25, 0, OK);
		expect_eq(expect_tagged(id, RECV, MATCH | VALID).tm_info.tag, 0x25);
	}
	send_unexpected(0x25, 0);
}

TAG_TEST(new_tags_wait_until_software_has_caught_up)
{
	open_matching_pair(variant);
	add_tag(.id = 1, .tag = 1);
	send_unexpected(2, LONG_MESSAGE);
	expect_memory(server);
	add_tag(.id = 2, .tag = 2, .flags = SYNC_REQ);
	send_unexpected(2, 10);
	send_tagged(IBV_EXP_TMH_EAGER, 1, 0, OK);
	expect_tagged(1, RECV, MATCH | VALID);
	synchronise(1, SYNC_REQ);
	send_unexpected(2, 10);
	synchronise(3, 0);
	send_tagged(IBV_EXP_TMH_EAGER, 2, 0, OK);
	expect_tagged(2, RECV, MATCH | VALID);
}

TAG_TEST(untagged_messages_are_neither_matched_nor_counted)
{
	const uint8_t opcodes[] = { IBV_EXP_TMH_NO_TAG, IBV_EXP_TMH_FIN };

	open_matching_pair(variant);
	add_tag(.id = 1, .ignored = UINT64_MAX);
	for (int i = 0; i < 3; i++) {
		post_receive(server, .id = SPARE_ID, .local = SPARE, .length = 100);
		if (i < 2)
			send_tagged(opcodes[i], 0, 20, OK);
		else
			perform(client, OK, IBV_WR_SEND, .length = 0);
		expect_eq(expect_tagged(SPARE_ID, NO_TAG, 0).byte_len, i < 2 ? HEADER + 20 : 0);
	}
	synchronise(0, 0);
}

TAG_TEST(a_message_that_waits_for_a_buffer_counts_once)
{
	open_matching_pair(variant);
	write_headers(0, IBV_EXP_TMH_EAGER, 1, 0, 0);
	end_store(client);
	post_send(client, IBV_WR_SEND, .length = LONG_MESSAGE);
	expect_quiet(client);
	synchronise(0, 0);
	post_receive(server, .id = SPARE_ID, .local = SPARE, .length = LONG_MESSAGE);
	expect_tagged(SPARE_ID, RECV, 0);
	synchronise(1, 0);
}

TEST_EACH(messages_that_go_with_their_qp_are_not_counted, destroyed, 2)
{
	open_matching_pair(RINGS);
	send_unexpected(1, 10);
	post_receive(server, .id = SPARE_ID, .local = SPARE, .length = 100);
	send_tagged(IBV_EXP_TMH_EAGER, 1, 10, OK);
	if (destroyed)
		expect_ok(destroy(server, server->qp));
	else
		end_move(server, IBV_QPS_RESET);
	synchronise(1, 0);
}

TAG_TEST(a_deletion_can_lose_its_race)
{
	uint32_t handle;

	open_matching_pair(variant);
	delete_tag(add_tag(.id = 1, .tag = 5), 0);
	handle = add_tag(.id = 2, .tag = 5);
	send_tagged(IBV_EXP_TMH_EAGER, 5, 0, OK);
	expect_tagged(2, RECV, MATCH | VALID);
	/* Every entry is in use again, and none of them is the one that the handle named. */
	for (int id = 0; id < TAGS; id++)
		add_tag(.id = id, .tag = 6);
	delete_tag(handle, IBV_EXP_WC_TM_DEL_FAILED);
	expect_eq(operate(&(struct ibv_exp_ops_wr){ .opcode = IBV_EXP_WR_TAG_ADD }), ENOMEM);
}

/* All of the SRQ's tags at once, twice over, so that the QP's own send queue wraps. */
TAG_TEST(the_device_fetches_a_rendezvous_and_says_so)
{
	const size_t slice = DATA / TAGS;

	open_matching_pair(variant);
	for (int round = 0; round < 2; round++) {
		uint32_t lengths[TAGS];

		for (size_t i = 0; i < TAGS; i++) {
			lengths[i] = i < 2 ? i * slice : random_size(slice);
			add_tag(.id = i, .tag = i, .offset = i * slice, .length = slice);
			write_headers(i * RENDEZVOUS, IBV_EXP_TMH_RNDV, i, DATA + i * slice,
				      lengths[i]);
			model_copy(server, i * slice, client, DATA + i * slice, lengths[i]);
		}
		end_store(client);
		for (size_t i = 0; i < TAGS; i++) {
			post_send(client, IBV_WR_SEND, .id = i, .local = i * RENDEZVOUS,
				  .length = RENDEZVOUS);
			expect_eq(expect_tagged(i, RECV, MATCH).tm_info.tag, i);
		}
		for (size_t i = 0; i < TAGS; i++) {
			post_receive(client, .id = i, .local = SPARE + i * RENDEZVOUS,
				     .length = RENDEZVOUS);
			expect_sent(client, i, OK);
			expect_eq(expect_received(client, i, OK).byte_len, RENDEZVOUS);
			expect_eq(expect_tagged(i, RECV, VALID).byte_len, lengths[i]);
			write_headers(SPARE + i * RENDEZVOUS, IBV_EXP_TMH_RNDV, i, DATA + i * slice,
				      lengths[i]);
			client->model[SPARE + i * RENDEZVOUS] = IBV_EXP_TMH_FIN;
		}
		expect_memory(server);
		expect_memory(client);
	}
}

TAG_TEST(a_rendezvous_that_does_not_fit_is_left_to_software)
{
	open_matching_pair(variant);
	add_tag(.id = 1, .tag = 1, .length = 100);
	send_tagged(IBV_EXP_TMH_RNDV, 1, 101, OK);
	expect_eq(expect_tagged(1, RECV, MATCH | VALID | IBV_EXP_WC_TM_RNDV_INCOMPLETE).byte_len,
		  RENDEZVOUS);
	model_copy(server, 0, client, 0, RENDEZVOUS);
	expect_memory(server);
	expect_quiet(client);
}

TAG_TEST(a_rendezvous_with_a_bad_address_fails_once)
{
	struct ibv_wc wc;

	open_matching_pair(variant);
	add_tag(.id = 1, .tag = 1, .length = 2 * MIB);
	write_headers(0, IBV_EXP_TMH_RNDV, 1, DATA, 2 * MIB);
	end_store(client);
	post_send(client, IBV_WR_SEND, .length = RENDEZVOUS);
	expect_tagged(1, RECV, MATCH);
	expect_exp_completion(cq, 1, IBV_WC_REM_ACCESS_ERR);
	expect_state(server, IBV_QPS_ERR);
	expect_eq(ibv_poll_cq(cq, 1, &wc), 0);
	expect_quiet(server);
	expect_memory(server);
}

/* The client posts no receive for the answers, so the rendezvous cannot end. */
TEST_EACH(a_qp_that_stops_gives_its_tags_back, ending, 3)
{
	open_matching_pair(RINGS);
	for (int id = 0; id < 2; id++) {
		add_tag(.id = id, .tag = 1, .length = 100);
		send_tagged(IBV_EXP_TMH_RNDV, 1, 100, OK);
		expect_tagged(id, RECV, MATCH);
	}
	if (ending == 2)
		expect_ok(destroy(server, server->qp));
	else
		end_move(server, ending ? IBV_QPS_RESET : IBV_QPS_ERR);
	for (int id = 0; id < 2 && !ending; id++)
		expect_exp_completion(cq, id, IBV_WC_WR_FLUSH_ERR);
	for (int id = 0; id < TAGS; id++)
		add_tag(.id = id);
}

TEST_EACH(an_eager_message_that_does_not_fit_fails_both_ends, is_long, 2)
{
	uint32_t length = is_long ? LONG_MESSAGE : 100;

	open_matching_pair(RINGS);
	add_tag(.id = 1, .tag = 1, .length = length - 1);
	send_tagged(IBV_EXP_TMH_EAGER, 1, length, IBV_WC_REM_INV_REQ_ERR);
	if (is_long)
		expect_tagged(1, RECV, MATCH);
	expect_exp_completion(cq, 1, IBV_WC_LOC_LEN_ERR);
	expect_state(server, IBV_QPS_ERR);
	expect_eq(server->buffer[length - 1], server->model[length - 1]);
}

TEST(only_a_polled_completion_frees_operations)
{
	struct ibv_exp_ops_wr wr = { .opcode = IBV_EXP_WR_TAG_SYNC };

	open_matching_pair(ONE_PROCESS);
	for (int round = 0; round < 2; round++) {
		for (int i = 1; i <= OPS; i++) {
			wr.flags = i == OPS ? IBV_EXP_OPS_SIGNALED : 0;
			expect_ok(operate(&wr));
		}
		expect_eq(operate(&wr), ENOMEM);
		expect_tagged(0, SYNC, 0);
	}
}

TEST(what_cannot_match_tags_is_refused)
{
	struct ibv_exp_ops_wr wr = { .opcode = IBV_EXP_WR_TAG_ADD, .tm.add.num_sge = 2 };
	struct ibv_exp_create_srq_attr srq;
	struct ibv_exp_dct_init_attr dct;
	struct ibv_qp_init_attr_ex attr;

	open_matching_pair(ONE_PROCESS);
	expect_eq(operate(&wr), EINVAL);
	wr = (struct ibv_exp_ops_wr){ .opcode = IBV_EXP_WR_TAG_DEL, .tm.handle = TAGS };
	expect_eq(operate(&wr), EINVAL);
	expect_eq(try_send(server, REQUEST(.opcode = IBV_WR_SEND)), EINVAL);
	attr = qp_init_attributes(server, TARGET);
	expect_null(ibv_create_qp_ex(server->context, &attr), EINVAL);
	attr.cap.max_send_wr = 0;
	attr.qp_type = IBV_QPT_UC;
	expect_null(ibv_create_qp_ex(server->context, &attr), EINVAL);
	dct = dct_init_attributes(server);
	expect_null(ibv_exp_create_dct(server->context, &dct), EINVAL);
	expect_eq(destroy(server, cq), EBUSY);

	srq = srq_attributes();
	srq.tm_cap.max_num_tags = exp_attributes(server).tm_caps.max_num_tags + 1;
	expect_null(ibv_exp_create_srq(server->context, &srq), EINVAL);
	srq.srq_type = IBV_EXP_SRQT_BASIC;
	server->srq = own(server, ibv_exp_create_srq(server->context, &srq));
	expect_eq(operate(&(struct ibv_exp_ops_wr){ .opcode = IBV_EXP_WR_TAG_SYNC }), EINVAL);
}
