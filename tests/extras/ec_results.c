/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Erasure coding gives what plain arithmetic and Jerasure give, and touches nothing else. */
#include <jerasure.h>
#include <reed_sol.h>
#include <stdlib.h>

#include "stripe.h"

enum {
	FIELDS = 4,
	ROUNDS = 12
};

static void random_code(struct stripe *stripe, int variant)
{
	static const int sizes[] = { 1, 15, 63, 64, 65, 100, 128, 1000, 4096, 8300 };
	int w = 1 << variant % FIELDS, room = w == 8 ? 40 : 1 << w;

	*stripe = (struct stripe){ .w = w, .calling = variant / FIELDS };
	stripe->k = 1 + (int)random_below(room - 1);
	stripe->m = 1 + (int)random_below(room - stripe->k);
	stripe->size = sizes[random_below(ARRAY_SIZE(sizes))];
}

static void encode_and_compare(struct stripe *stripe)
{
	calculate(stripe, encode, &stripe->mem);
	model_encode(stripe);
	expect_memory(stripe->end);
}

TEST_EACH(encoding_is_field_arithmetic, variant, CALLINGS *FIELDS)
{
	struct stripe stripe;

	random_seed(variant);
	for (int round = 0; round < ROUNDS; round++) {
		random_code(&stripe, variant);
		encode_and_compare(stripe_create(&stripe));
		end_close(stripe.end);
	}
}

TEST_EACH(the_widest_codes_work, variant, 3)
{
	static const int ks[] = { 255, 128, 1 };

	encode_and_compare(
		stripe_open(.k = ks[variant], .m = 256 - ks[variant], .w = 8, .size = 70));
}

TEST_EACH(every_product_is_jerasures, field, FIELDS)
{
	int w = 1 << field, mask = (1 << w) - 1;
	struct end *end = end_open(CONFIG(0), false);

	for (int byte = 0; byte < 256; byte++)
		end->model[byte] = byte;
	end_store(end);
	for (int coefficient = 0; coefficient <= mask; coefficient++) {
		struct stripe *stripe = stripe_open(.end = end, .k = 1, .m = 1, .w = w,
						    .given_matrix = &(uint8_t){ coefficient });

		calculate(stripe, encode, &stripe->mem);
		end_load(end);
		for (int byte = 0; byte < 256; byte++)
			for (int shift = 0; shift < 8; shift += w)
				expect_eq(modelled(stripe, 1)[byte] >> shift & mask,
					  galois_single_multiply(coefficient, byte >> shift & mask,
								 w));
		expect_ok(destroy(end, stripe->calc));
	}
}

/* Jerasure has a row for each output. */
static int *use_reed_solomon(struct stripe *stripe)
{
	static uint8_t transposed[sizeof(stripe->matrix)];
	int *matrix = made(reed_sol_vandermonde_coding_matrix(stripe->k, stripe->m, stripe->w));

	for (int j = 0; j < stripe->m; j++)
		for (int i = 0; i < stripe->k; i++)
			transposed[i * stripe->m + j] = matrix[j * stripe->k + i];
	stripe->given_matrix = transposed;
	stripe_create(stripe);
	return matrix;
}

TEST(a_stripe_is_encoded_as_jerasure_does)
{
	enum {
		K = 10,
		M = 4,
		SIZE = 65536
	};
	struct stripe stripe = { .k = K, .m = M, .w = 8, .size = SIZE };
	int *matrix = use_reed_solomon(&stripe);
	char *blocks[K + M];

	for (int i = 0; i < K + M; i++)
		blocks[i] = memcpy(map_pages(SIZE, MAP_PRIVATE), modelled(&stripe, i), SIZE);
	jerasure_matrix_encode(K, M, 8, matrix, blocks, blocks + K, SIZE);
	for (int i = K; i < K + M; i++)
		memcpy(modelled(&stripe, i), blocks[i], SIZE);
	calculate(&stripe, encode, &stripe.mem);
	expect_memory(stripe.end);
	free(matrix);
}

/* Jerasure's inverse gives the data from the survivors; a code block is a combination of those. */
static void make_decode_matrix(const struct stripe *stripe, int *code, int *erased, int lost,
			       uint8_t *result)
{
	int k = stripe->k, inverse[64 * 64], survivors[64], column = 0;

	expect_ok(jerasure_make_decoding_matrix(k, stripe->m, stripe->w, code, erased, inverse,
						survivors));
	for (int block = 0; block < k + stripe->m; block++) {
		if (!erased[block])
			continue;
		for (int input = 0; input < k; input++) {
			int sum = 0;

			for (int i = 0; i < k; i++)
				sum ^= galois_single_multiply(block < k ? i == block
									: code[(block - k) * k + i],
							      inverse[i * k + input], stripe->w);
			result[input * lost + column] = sum;
		}
		column++;
	}
}

static void lose_and_rebuild(struct stripe *stripe, int *code)
{
	int erased[64] = { 0 }, lost = 0;
	uint8_t erasures[64] = { 0 }, matrix[64 * 64];

	for (size_t tries = random_below(stripe->m + 1); tries; tries--) {
		size_t block = random_below(stripe->k + stripe->m);

		lost += !erased[block];
		erased[block] = 1;
		erasures[block] = 1 + random_below(255);
		random_fill((void *)(uintptr_t)stripe->blocks[block].addr, stripe->size);
	}
	make_decode_matrix(stripe, code, erased, lost, matrix);
	calculate(stripe, decode, &stripe->mem, erasures, matrix);
	expect_memory(stripe->end);
}

TEST_EACH(lost_blocks_are_rebuilt_in_place, variant, CALLINGS *FIELDS)
{
	struct stripe stripe;

	random_seed(variant);
	for (int round = 0; round < ROUNDS; round++) {
		int *code;

		random_code(&stripe, variant);
		code = use_reed_solomon(&stripe);
		encode_and_compare(&stripe);
		for (int losses = 0; losses < 8; losses++)
			lose_and_rebuild(&stripe, code);
		free(code);
		end_close(stripe.end);
	}
}

/* New data goes to the spare blocks. So does new code, unless it is updated in place. */
static void change_and_update(struct stripe *stripe, bool in_place)
{
	int k = stripe->k, count = k + stripe->m;
	struct ibv_sge inputs[3 * 64], outputs[64];
	struct ibv_exp_ec_mem mem = { inputs, 0, outputs, 0, stripe->size };
	uint8_t changed[64] = { 0 }, *before = made(malloc(stripe->end->config.size));
	size_t size = stripe->size;

	for (int i = 0; i < count; i++)
		changed[i] = random_below(3) != 0;
	for (int j = k; j < count; j++) {
		if (!changed[j])
			continue;
		inputs[mem.num_data_sge++] = stripe->blocks[j];
		outputs[mem.num_code_sge++] = stripe->blocks[in_place ? j : count + j];
	}
	memcpy(before, stripe->end->model, stripe->end->config.size);
	for (int i = 0; i < k; i++) {
		if (!changed[i])
			continue;
		inputs[mem.num_data_sge++] = stripe->blocks[i];
		inputs[mem.num_data_sge++] = stripe->blocks[count + i];
		memcpy(modelled(stripe, i), modelled(stripe, count + i), size);
	}
	model_encode(stripe);
	for (int j = k; j < count; j++)
		if (changed[j])
			memcpy(before + (modelled(stripe, in_place ? j : count + j) -
					 stripe->end->model),
			       modelled(stripe, j), size);
	memcpy(stripe->end->model, before, stripe->end->config.size);
	free(before);
	calculate(stripe, update, &mem, changed, changed + k);
	expect_memory(stripe->end);
}

TEST_EACH(an_update_equals_encoding_again, variant, CALLINGS *FIELDS)
{
	struct stripe stripe;

	random_seed(variant);
	for (int round = 0; round < ROUNDS; round++) {
		random_code(&stripe, variant);
		stripe_create(&stripe);
		for (int in_place = 0; in_place < 2; in_place++) {
			encode_and_compare(&stripe);
			change_and_update(&stripe, in_place);
		}
		end_close(stripe.end);
	}
}

TEST(encode_send_delivers_the_data_and_the_fresh_code)
{
	struct ibv_exp_ec_stripe stripes[5];
	struct ibv_send_wr requests[5];
	struct stripe *stripe;

	pair_open(.way = RINGS,
		  .create_flags = testing_driver_ops() ? IBV_EXP_QP_CREATE_EC_PARITY_EN : 0);
	stripe = stripe_open(.end = client, .size = 4096);
	for (int i = 0; i < 5; i++) {
		requests[i] = (struct ibv_send_wr){ .wr_id = i,
						    .sg_list = &stripe->blocks[i],
						    .num_sge = 1,
						    .opcode = IBV_WR_SEND,
						    .send_flags = IBV_SEND_SIGNALED };
		stripes[i] = (struct ibv_exp_ec_stripe){ client->qp, &requests[i] };
		post_receive(server, .id = i, .local = i * PAGE, .length = PAGE);
	}
	stripe->mem.block_size--;
	expect_eq(ibv_exp_ec_encode_send(stripe->calc, &stripe->mem, stripes, stripes + 3), EINVAL);
	stripe->mem.block_size++;
	expect_eq(ibv_exp_ec_encode_send(stripe->calc, &stripe->mem, stripes, NULL), EINVAL);
	expect_quiet(server);
	expect_ok(ibv_exp_ec_encode_send(stripe->calc, &stripe->mem, stripes, stripes + 3));
	model_encode(stripe);
	for (int i = 0; i < 5; i++) {
		expect_sent(client, i, OK);
		expect_received(server, i, OK);
		memcpy(server->model + i * PAGE, modelled(stripe, i), PAGE);
	}
	expect_memory(server);
	requests[4].num_sge = 1000;
	expect(ibv_exp_ec_encode_send(stripe->calc, &stripe->mem, stripes, stripes + 3) > 0);
}
