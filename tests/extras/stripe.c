/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Setting up stripes, and plain field arithmetic to hold the results against. */
#include "stripe.h"

#include <sched.h>

struct ibv_exp_ec_calc_init_attr stripe_attributes(struct stripe *stripe)
{
	return (struct ibv_exp_ec_calc_init_attr){
		.comp_mask = IBV_EXP_EC_CALC_INIT_ATTR_RESERVED - 1,
		.max_inflight_calcs = INFLIGHT,
		.k = stripe->k,
		.m = stripe->m,
		.w = stripe->w,
		.max_data_sge = stripe->k,
		.max_code_sge = stripe->m,
		.encode_matrix = stripe->matrix,
		.polling = stripe->calling == POLLED,
	};
}

static int free_calc(void *calc)
{
	ibv_exp_dealloc_ec_calc(calc);
	return 0;
}

struct stripe *stripe_create(struct stripe *stripe)
{
	struct ibv_exp_ec_calc_init_attr attr;
	size_t stride;
	int count;

	if (!stripe->k) {
		stripe->k = 3;
		stripe->m = 2;
		stripe->w = 8;
	}
	stripe->size = stripe->size ? stripe->size : 256;
	stride = (size_t)stripe->size + 3;
	count = 2 * (stripe->k + stripe->m);
	if (!stripe->end)
		stripe->end = end_open(CONFIG(.size = count * stride), false);
	for (int i = 0; i < count; i++)
		stripe->blocks[i] = buffer_sge(stripe->end, i * stride, stripe->size);
	stripe->mem =
		(struct ibv_exp_ec_mem){ stripe->blocks, stripe->k, stripe->blocks + stripe->k,
					 stripe->m, stripe->size };
	if (stripe->given_matrix)
		memcpy(stripe->matrix, stripe->given_matrix, (size_t)stripe->k * stripe->m);
	else
		random_fill(stripe->matrix, (size_t)stripe->k * stripe->m);
	attr = stripe_attributes(stripe);
	stripe->calc = end_own(stripe->end, made(ibv_exp_alloc_ec_calc(stripe->end->pd, &attr)),
			       free_calc);
	return stripe;
}

uint8_t *modelled(const struct stripe *stripe, int block)
{
	return stripe->end->model + (size_t)block * (stripe->size + 3);
}

static unsigned int field_product(unsigned int a, unsigned int b, int w)
{
	static const unsigned int polynomials[] = { [1] = 0x3, [2] = 0x7, [4] = 0x13, [8] = 0x11d };
	unsigned int product = 0;

	for (int bit = 0; bit < w; bit++)
		product ^= (b >> bit & 1) * (a << bit);
	for (int bit = 2 * w - 2; bit >= w; bit--)
		product ^= (product >> bit & 1) * (polynomials[w] << (bit - w));
	return product;
}

static uint8_t byte_product(uint8_t coefficient, uint8_t byte, int w)
{
	unsigned int mask = (1U << w) - 1, product = 0;

	for (int shift = 0; shift < 8; shift += w)
		product |= field_product(coefficient & mask, byte >> shift & mask, w) << shift;
	return product;
}

void model_encode(const struct stripe *stripe)
{
	for (int j = 0; j < stripe->m; j++) {
		uint8_t *code = modelled(stripe, stripe->k + j);

		memset(code, 0, stripe->size);
		for (int i = 0; i < stripe->k; i++)
			for (int at = 0; at < stripe->size; at++)
				code[at] ^= byte_product(stripe->matrix[i * stripe->m + j],
							 modelled(stripe, i)[at], stripe->w);
	}
}

void count_call(struct ibv_exp_ec_comp *comp)
{
	((struct completion *)comp)->calls++;
}

void await_call(const struct stripe *stripe, struct completion *completion)
{
	uint64_t deadline = deadline_in(PATIENCE_MS);

	while (!completion->calls) {
		expect(now_ns() < deadline);
		if (stripe->calling == POLLED)
			expect(ibv_exp_ec_poll(stripe->calc, 1) >= 0);
		else
			sched_yield();
	}
	expect_eq(completion->calls, 1);
}
