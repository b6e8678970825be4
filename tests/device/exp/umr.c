/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Indirect keys. The client fills them over its buffer; both ends move data through them. */
#include "support/traffic.h"

enum {
	INLINE_ENTRIES = 4,
	MAX_ENTRIES = 40,
	MAX_COVERED = 32 * KIB,
	BASE = 0x5000003
};

/* A key, and for each byte that it covers the offset of that byte in the client's buffer. */
struct indirect {
	struct ibv_mr *mr;
	size_t length;
	size_t *offsets;
};

static void open_pair(enum way way, enum transport transport)
{
	pair_create(CONFIG(.way = way, .transport = transport));
	client->config.api = EXP_API;
	client->config.create_flags = IBV_EXP_QP_CREATE_UMR;
	client->config.inline_klms = INLINE_ENTRIES;
	end_create_qp(client, INITIATOR);
	pair_connect(&patient_link);
}

static struct indirect new_key(uint32_t flags, uint32_t entries)
{
	struct ibv_exp_create_mr_in in = { client->pd, { entries, flags, ALL_RIGHTS }, 0 };

	return (struct indirect){ own(client, ibv_exp_create_mr(&in)), 0,
				  map_pages(MAX_COVERED * sizeof(size_t), MAP_PRIVATE) };
}

static struct ibv_exp_mkey_list_container *new_container(uint32_t entries)
{
	struct ibv_exp_mkey_list_container_attr attr = { client->pd,
							 IBV_EXP_MKEY_LIST_TYPE_INDIRECT_MR,
							 entries, 0 };

	return own(client, ibv_exp_alloc_mkey_list_memory(&attr));
}

static void cover(struct indirect *key, size_t offset, size_t length)
{
	while (length--)
		key->offsets[key->length++] = offset++;
}

static struct ibv_exp_send_wr fill_request(const struct indirect *key, uint32_t entries)
{
	static struct request request;
	struct ibv_exp_send_wr wr = exp_request(client, &request);

	wr.exp_opcode = IBV_EXP_WR_UMR_FILL;
	wr.ext_op.umr.umr_type = IBV_EXP_UMR_MR_LIST;
	wr.ext_op.umr.exp_access = ALL_RIGHTS;
	wr.ext_op.umr.modified_mr = key->mr;
	wr.ext_op.umr.base_addr = BASE;
	wr.ext_op.umr.num_mrs = entries;
	if (entries <= INLINE_ENTRIES)
		wr.exp_send_flags |= IBV_EXP_SEND_INLINE;
	else
		wr.ext_op.umr.memory_objects = new_container(entries);
	return wr;
}

static void run(struct ibv_exp_send_wr *wr)
{
	expect_ok(try_exp_send(client, wr));
	expect_eq(expect_exp_completion(client->send_cq, 0, OK).exp_opcode, IBV_EXP_WC_UMR);
}

/* A list of disjoint pieces in descending order, of random lengths unless @fixed is set. */
static struct ibv_exp_send_wr list_request(struct indirect *key, uint32_t entries, size_t fixed)
{
	static struct ibv_exp_mem_region list[MAX_ENTRIES];
	struct ibv_exp_send_wr wr = fill_request(key, entries);

	key->length = 0;
	for (size_t i = 0; i < entries; i++) {
		size_t offset = (entries - i) * KIB + (fixed ? 0 : random_below(200));
		size_t length = fixed ? fixed / (i + 1 < entries ? 1 : 2) : 8 + random_size(700);

		list[i] = (struct ibv_exp_mem_region){ client->self.base + offset, client->mr,
						       length };
		cover(key, offset, length);
	}
	wr.ext_op.umr.mem_list.mem_reg_list = list;
	if (fixed)
		wr.ext_op.umr.umr_type = IBV_EXP_UMR_MR_LIST_FIXED_SIZE;
	return wr;
}

static struct indirect filled_list(uint32_t entries)
{
	struct indirect key = new_key(IBV_EXP_MR_INDIRECT_KLMS, entries);
	struct ibv_exp_send_wr wr = list_request(&key, entries, 0);

	run(&wr);
	return key;
}

/* Moves part of the key's range to or from the server's buffer, as the lkey or as the rkey. */
static void move(const struct indirect *key, size_t start, uint32_t length, bool outwards,
		 bool by_server, enum ibv_wc_status status)
{
	size_t far = random_below(KIB);
	struct request request = { .opcode = outwards == by_server ? IBV_WR_RDMA_READ
								   : IBV_WR_RDMA_WRITE,
				   .length = length };

	*(by_server ? &request.remote : &request.local) = BASE + start - client->self.base;
	*(by_server ? &request.local : &request.remote) = far;
	*(by_server ? &request.rkey : &request.lkey) = by_server ? key->mr->rkey : key->mr->lkey;
	complete_request(by_server ? server : client, status, &request);
	for (size_t i = 0; status == OK && i < length; i++) {
		if (outwards)
			server->model[far + i] = client->model[key->offsets[start + i]];
		else
			client->model[key->offsets[start + i]] = server->model[far + i];
	}
	expect_memory(client);
	expect_memory(server);
}

static void exercise(const struct indirect *key)
{
	bool two_way = client->config.transport == RC;

	for (int round = 0; round < 24; round++) {
		size_t start = round < 4 ? 0 : random_below(key->length);
		size_t length = round < 4 ? key->length : 1 + random_size(key->length - start - 1);

		move(key, start, (uint32_t)length, round & 1, two_way && (round & 2), OK);
	}
	move(key, 1, (uint32_t)key->length, true, two_way,
	     two_way ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
}

TEST_EACH(a_list_concatenates_its_entries, variant, 3 * WAYS)
{
	static const uint32_t counts[] = { 1, INLINE_ENTRIES, MAX_ENTRIES };
	struct indirect key;

	open_pair(variant % WAYS, variant == 4 ? XRC : variant == 5 ? DC : RC);
	key = filled_list(counts[variant / WAYS]);
	/* Callers write these members themselves, so nothing may trust them. */
	key.mr->addr = NULL;
	key.mr->length = 1;
	exercise(&key);
}

TEST_EACH(a_fixed_size_list_may_end_short, way, WAYS)
{
	struct ibv_exp_send_wr wr;
	struct indirect key;

	open_pair(way, RC);
	key = new_key(IBV_EXP_MR_FIXED_BUFFER_SIZE, 20);
	wr = list_request(&key, 20, 512);
	run(&wr);
	expect_ok(destroy(client, wr.ext_op.umr.memory_objects));
	exercise(&key);
}

static struct ibv_exp_send_wr repeat_request(struct indirect *key, size_t *counts, size_t *strides,
					     size_t *rounds)
{
	static struct ibv_exp_mem_repeat_block blocks[3];
	struct ibv_exp_send_wr wr = fill_request(key, 3);

	for (size_t i = 0; i < 3; i++)
		blocks[i] =
			(struct ibv_exp_mem_repeat_block){ client->self.base + i * 20000,
							   client->mr, &counts[i], &strides[i] };
	wr.ext_op.umr.umr_type = IBV_EXP_UMR_REPEAT;
	wr.ext_op.umr.mem_list.rb.mem_repeat_block_list = blocks;
	wr.ext_op.umr.mem_list.rb.repeat_count = rounds;
	wr.ext_op.umr.mem_list.rb.stride_dim = 1;
	return wr;
}

TEST_EACH(repeat_blocks_interleave, variant, 2 * WAYS)
{
	size_t counts[] = { 100, 7, 33 };
	size_t strides[] = { 150, 7, variant / WAYS ? 0 : 64 };
	size_t rounds = 120;
	struct ibv_exp_send_wr wr;
	struct indirect key;

	open_pair(variant % WAYS, RC);
	key = new_key(IBV_EXP_MR_INDIRECT_KLMS, 4);
	for (size_t round = 0; round < rounds; round++)
		for (size_t i = 0; i < 3; i++)
			cover(&key, i * 20000 + round * strides[i], counts[i]);
	wr = repeat_request(&key, counts, strides, &rounds);
	run(&wr);
	if (strides[2])
		exercise(&key);
	else
		move(&key, 5, (uint32_t)key.length - 5, true, true, OK);
}

/* A key over the two halves of @inner, swapped. */
static struct indirect nest(const struct indirect *inner)
{
	size_t half = inner->length / 2;
	struct indirect key = new_key(IBV_EXP_MR_INDIRECT_KLMS, 2);
	struct ibv_exp_mem_region halves[] = { { BASE + half, inner->mr, inner->length - half },
					       { BASE, inner->mr, half } };
	struct ibv_exp_send_wr wr = fill_request(&key, 2);

	for (size_t i = 0; i < inner->length; i++)
		cover(&key, inner->offsets[(half + i) % inner->length], 1);
	wr.ext_op.umr.mem_list.mem_reg_list = halves;
	run(&wr);
	return key;
}

TEST_EACH(keys_nest_down_to_the_reported_depth, way, WAYS)
{
	struct indirect key;
	uint32_t depth;

	open_pair(way, RC);
	depth = exp_attributes(client).umr_caps.max_umr_recursion_depth;
	expect(depth >= 2);
	key = filled_list(10);
	while (--depth)
		key = nest(&key);
	exercise(&key);
	pair_connect(&patient_link);
	key = nest(&key);
	move(&key, 0, 8, true, false, IBV_WC_LOC_PROT_ERR);
}

TEST_EACH(the_next_request_may_use_the_key_at_once, way, WAYS)
{
	struct indirect key;

	open_pair(way, RC);
	key = new_key(IBV_EXP_MR_INDIRECT_KLMS, INLINE_ENTRIES);
	/* This holds the queue, so each fill must wait for the send before it. */
	post_send(client, IBV_WR_SEND, .unsignalled = true);
	for (size_t round = 0; round < 4; round++) {
		struct ibv_exp_send_wr wr = list_request(&key, INLINE_ENTRIES, 0);

		wr.exp_send_flags &= ~(uint64_t)IBV_EXP_SEND_SIGNALED;
		expect_ok(try_exp_send(client, &wr));
		post_send(client, IBV_WR_RDMA_WRITE, .id = round, .remote = round * PAGE,
			  .num_sge = 1, .sges = { { BASE, (uint32_t)key.length, key.mr->lkey } });
		for (size_t i = 0; i < key.length; i++)
			server->model[round * PAGE + i] = client->model[key.offsets[i]];
	}
	post_receive(server, 0);
	for (size_t round = 0; round < 4; round++)
		expect_sent(client, round, OK);
	expect_memory(server);
}

TEST(a_receive_scatters_through_a_key)
{
	struct indirect key;

	open_pair(RINGS, RC);
	key = filled_list(MAX_ENTRIES);
	post_receive(client, .num_sge = 1,
		     .sges = { { BASE, (uint32_t)key.length, key.mr->lkey } });
	perform(server, OK, IBV_WR_SEND, .length = (uint32_t)key.length);
	expect_received(client, 0, OK);
	for (size_t i = 0; i < key.length; i++)
		client->model[key.offsets[i]] = server->model[i];
	expect_memory(client);
}

enum unusable {
	NEVER_FILLED,
	INVALIDATED,
	READ_ONLY,
	ENTRY_GONE,
	ENTRY_TOO_LONG,
	UNUSABLES
};

TEST_EACH(an_unusable_key_fails_when_data_moves, variant, 2 * UNUSABLES)
{
	enum unusable why = variant / 2;
	struct ibv_exp_mem_region *entry;
	struct ibv_exp_send_wr wr;
	struct indirect key;

	open_pair(RINGS, RC);
	key = new_key(IBV_EXP_MR_INDIRECT_KLMS, 1);
	wr = list_request(&key, 1, 0);
	entry = wr.ext_op.umr.mem_list.mem_reg_list;
	entry->mr = end_register(client,
				 (struct region){ .offset = key.offsets[0],
						  .length = key.length - (why == ENTRY_TOO_LONG),
						  .rights = ALL_RIGHTS })
			    .mr;
	if (why == READ_ONLY)
		wr.ext_op.umr.exp_access = IBV_EXP_ACCESS_REMOTE_READ;
	if (why != NEVER_FILLED)
		run(&wr);
	if (why == INVALIDATED) {
		memset(&wr.ext_op, 0xa5, sizeof(wr.ext_op));
		wr.exp_opcode = IBV_EXP_WR_UMR_INVALIDATE;
		wr.ext_op.umr.modified_mr = key.mr;
		run(&wr);
	}
	if (why == ENTRY_GONE)
		expect_ok(destroy(client, entry->mr));
	move(&key, key.length - 1, 1, false, variant % 2,
	     variant % 2 ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);

	pair_connect(&patient_link);
	wr = list_request(&key, 1, 0);
	run(&wr);
	move(&key, 0, (uint32_t)key.length, false, true, OK);
}

TEST(malformed_fills_are_refused_at_the_post)
{
	size_t counts[] = { 8, 8, 8 };
	size_t strides[] = { 8, 8, 8 };
	size_t rounds = 2;
	struct ibv_exp_mkey_attr attr = { 0 };
	struct ibv_exp_send_wr wr;
	struct indirect key;

	open_pair(ONE_PROCESS, RC);
	key = new_key(IBV_EXP_MR_INDIRECT_KLMS, 30);
	expect_ok(ibv_exp_query_mkey(key.mr, &attr));
	expect(attr.max_klm_list_size >= 30 && attr.max_klm_list_size < MAX_ENTRIES);
	wr = list_request(&key, attr.max_klm_list_size + 1, 0);
	expect_eq(try_exp_send(client, &wr), EINVAL);
	wr = list_request(&key, 30, 0);
	wr.ext_op.umr.memory_objects = new_container(8);
	expect_eq(try_exp_send(client, &wr), EINVAL);
	wr.ext_op.umr.memory_objects = NULL;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	wr.exp_send_flags |= IBV_EXP_SEND_INLINE;
	expect_eq(try_exp_send(client, &wr), EINVAL);

	wr = list_request(&key, 2, 0);
	wr.ext_op.umr.umr_type = 9;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	wr = list_request(&key, 2, 0);
	wr.ext_op.umr.modified_mr = client->mr;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	wr = repeat_request(&key, counts, strides, &rounds);
	wr.ext_op.umr.mem_list.rb.stride_dim = 2;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	wr = repeat_request(&key, counts, strides, &rounds);
	strides[1] = 1 << 16;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	strides[1] = 8;
	rounds = SIZE_MAX / 8;
	expect_eq(try_exp_send(client, &wr), EINVAL);

	key = new_key(IBV_EXP_MR_FIXED_BUFFER_SIZE, 3);
	wr = list_request(&key, 3, 512);
	wr.ext_op.umr.mem_list.mem_reg_list[1].length--;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	expect_delivery(client, server, 100);
}

TEST(umr_limits_hold_at_creation)
{
	struct end *end = end_open(CONFIG(.create_flags = IBV_EXP_QP_CREATE_UMR), false);
	struct ibv_exp_umr_caps caps = exp_attributes(end).umr_caps;
	struct ibv_exp_qp_init_attr qp = exp_qp_init_attributes(end);
	struct ibv_exp_create_mr_in key = { end->pd,
					    { caps.max_klm_list_size, IBV_EXP_MR_INDIRECT_KLMS, 0 },
					    0 };

	expect_null(ibv_exp_create_qp(end->context, &qp), EINVAL);
	qp.comp_mask |= IBV_EXP_QP_INIT_ATTR_MAX_INL_KLMS;
	qp.max_inl_send_klms = caps.max_send_wqe_inline_klms;
	own(end, ibv_exp_create_qp(end->context, &qp));
	qp.max_inl_send_klms++;
	expect_null(ibv_exp_create_qp(end->context, &qp), EINVAL);
	qp.max_inl_send_klms = 1;
	qp.exp_create_flags = 0;
	expect_null(ibv_exp_create_qp(end->context, &qp), EINVAL);

	own(end, ibv_exp_create_mr(&key));
	key.attr.max_klm_list_size++;
	expect_null(ibv_exp_create_mr(&key), EINVAL);
	key.attr = (struct ibv_exp_mr_init_attr){ 1, IBV_EXP_MR_SIGNATURE_EN, 0 };
	expect_null(ibv_exp_create_mr(&key), EOPNOTSUPP);
}
