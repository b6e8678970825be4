/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A calculator with a stripe of blocks in an end's buffer, and what the blocks should hold. */
#ifndef TESTS_EXTRAS_STRIPE_H
#define TESTS_EXTRAS_STRIPE_H

#include <stdatomic.h>

#include "inject.h"

enum {
	MAX_BLOCKS = 256,
	INFLIGHT = 16
};

enum calling {
	SYNC,
	THREADED,
	POLLED,
	CALLINGS
};

/* The members up to @calling describe it. The matrix is random unless one is given. */
struct stripe {
	struct end *end;
	int k, m, w, size;
	const uint8_t *given_matrix;
	enum calling calling;

	uint8_t matrix[MAX_BLOCKS * MAX_BLOCKS / 4];
	struct ibv_exp_ec_calc *calc;
	/* The data, the code, and as many spare blocks. Odd gaps keep them apart and unaligned. */
	struct ibv_sge blocks[2 * MAX_BLOCKS];
	struct ibv_exp_ec_mem mem;
};

#define stripe_open(...) stripe_create(&(struct stripe){ __VA_ARGS__ })
struct stripe *stripe_create(struct stripe *stripe) __attribute__((returns_nonnull));
struct ibv_exp_ec_calc_init_attr stripe_attributes(struct stripe *stripe);

/* The block's place in the model. */
uint8_t *modelled(const struct stripe *stripe, int block);
/* Computes the model's code blocks a bit at a time. */
void model_encode(const struct stripe *stripe);

struct completion {
	struct ibv_exp_ec_comp comp;
	atomic_int calls;
};
void count_call(struct ibv_exp_ec_comp *comp);
#define COMPLETION ((struct completion){ .comp = { count_call, 77 } })
void await_call(const struct stripe *stripe, struct completion *completion);

/* Calls ibv_exp_ec_VERB_sync or _async, as the stripe says, and waits for success. */
#define calculate(stripe, verb, ...)                                                               \
	do {                                                                                       \
		struct completion done = COMPLETION;                                               \
                                                                                                   \
		if ((stripe)->calling == SYNC) {                                                   \
			expect_ok(ibv_exp_ec_##verb##_sync((stripe)->calc, __VA_ARGS__));          \
			break;                                                                     \
		}                                                                                  \
		expect_ok(ibv_exp_ec_##verb##_async((stripe)->calc, __VA_ARGS__, &done.comp));     \
		await_call(stripe, &done);                                                         \
		expect_eq(done.comp.status, IBV_EXP_EC_CALC_SUCCESS);                              \
	} while (0)

#endif
