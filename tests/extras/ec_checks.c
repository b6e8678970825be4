/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What erasure coding refuses, and how it follows the regions that hold its blocks. */
#include "stripe.h"

#define expect_refusal(stripe, text)                                                               \
	(expect_eq(ibv_exp_ec_encode_sync((stripe)->calc, &(stripe)->mem), EINVAL),                \
	 expect_reason(text),                                                                      \
	 expect_eq(ibv_exp_ec_encode_async((stripe)->calc, &(stripe)->mem, NULL), EINVAL),         \
	 expect_reason(text), expect_memory((stripe)->end))

TEST(the_device_advertises_it)
{
	struct ibv_exp_device_attr attr = exp_attributes(end_open(CONFIG(0), false));

	expect(attr.exp_device_cap_flags & IBV_EXP_DEVICE_EC_OFFLOAD);
	expect(attr.comp_mask & IBV_EXP_DEVICE_ATTR_EC_CAPS);
	expect(attr.comp_mask & IBV_EXP_DEVICE_ATTR_EC_GF_BASE);
	expect_eq(attr.ec_w_mask, 0x8b);
	expect_eq(attr.ec_caps.max_ec_data_vector_count, 255);
}

TEST(attributes_must_describe_a_code)
{
	struct stripe *stripe = stripe_open(0);
	struct ibv_exp_ec_calc_init_attr attr;

#define REFUSED_WITH(text, ...)                                                                    \
	(attr = stripe_attributes(stripe), __VA_ARGS__,                                            \
	 expect_null(ibv_exp_alloc_ec_calc(stripe->end->pd, &attr), EINVAL), expect_reason(text))
	REFUSED_WITH("w must be", attr.w = 3);
	REFUSED_WITH("w must be", attr.w = 16);
	REFUSED_WITH("from 1 to 255", attr.k = attr.max_data_sge = 0);
	REFUSED_WITH("from 1 to 255", attr.m = attr.max_code_sge = INT32_MAX);
	REFUSED_WITH("2^w", attr.w = 2);
	REFUSED_WITH("max_data_sge", attr.max_data_sge++);
	REFUSED_WITH("max_code_sge", attr.max_code_sge--);
	REFUSED_WITH("encode_matrix", attr.encode_matrix = NULL);
	REFUSED_WITH("max_inflight_calcs", attr.max_inflight_calcs = UINT32_MAX);
}

TEST(blocks_must_be_right_in_number_and_length)
{
	struct stripe *stripe = stripe_open(0);
	struct ibv_exp_ec_mem good = stripe->mem;
	uint8_t marks[5] = { 1, 1, 0, 1, 0 };

	stripe->mem.num_data_sge = 2;
	expect_refusal(stripe, "are 2 and 2, and must be 3 and 2");
	stripe->mem = good;
	stripe->mem.code_blocks = NULL;
	expect_refusal(stripe, "NULL");
	stripe->mem = good;
	stripe->mem.block_size = -1;
	expect_refusal(stripe, "positive block_size");
	stripe->mem = good;
	expect_eq(ibv_exp_ec_decode_sync(stripe->calc, &good, marks, stripe->matrix), EINVAL);
	expect_reason("marks 3 blocks");
	expect_eq(ibv_exp_ec_decode_sync(stripe->calc, &good, marks, NULL), EINVAL);
	expect_eq(ibv_exp_ec_update_sync(stripe->calc, &good, marks, marks + 3), EINVAL);
	expect_reason("must be 5 and 1");
	expect_eq(ibv_exp_ec_update_sync(stripe->calc, &good, NULL, marks), EINVAL);
	expect_eq(ibv_exp_ec_poll(stripe->calc, 1), -EINVAL);
	stripe->blocks[4].length--;
	expect_refusal(stripe, "not of block_size");
}

static uint32_t lkey_over(struct end *end, size_t offset, size_t length, unsigned int rights,
			  bool other_pd)
{
	struct region region = {
		.offset = offset, .length = length, .rights = rights, .other_pd = other_pd
	};

	return end_register(end, region).lkey;
}

TEST(keys_are_checked_as_a_device_would)
{
	struct stripe *stripe = stripe_open(0);
	struct end *end = stripe->end;
	struct ibv_sge *last = &stripe->blocks[4];
	size_t start = last->addr - end->self.base;
	struct region region = { .offset = start, .length = 256, .rights = IBV_ACCESS_LOCAL_WRITE };

	last->lkey ^= 0x5500;
	expect_refusal(stripe, "no registered region");
	last->lkey = lkey_over(end, start, 255, region.rights, false);
	expect_refusal(stripe, "not within");
	last->lkey = lkey_over(end, start + 1, 256, region.rights, false);
	expect_refusal(stripe, "not within");
	last->lkey = lkey_over(end, start, 256, IBV_ACCESS_REMOTE_READ, false);
	expect_refusal(stripe, "lacks LOCAL_WRITE");
	last->lkey = lkey_over(end, start, 256, region.rights, true);
	expect_refusal(stripe, "protection domain");

	region = end_register(end, region);
	last->lkey = region.lkey;
	calculate(stripe, encode, &stripe->mem);
	model_encode(stripe);
	end_deregister(end, region.mr);
	expect_refusal(stripe, "no registered region");
}

TEST_EACH(every_kind_of_host_memory_serves, variant, 3)
{
	static const enum memory kinds[] = { ALLOCATED, ON_DEMAND, ON_DEVICE };
	struct stripe *stripe =
		stripe_open(.end = end_open(CONFIG(.memory = kinds[variant]), false));

	if (kinds[variant] == ON_DEVICE) {
		expect_refusal(stripe, "host memory");
		return;
	}
	calculate(stripe, encode, &stripe->mem);
	model_encode(stripe);
	expect_memory(stripe->end);
}

TEST(a_hole_in_an_on_demand_region_is_an_error)
{
	struct stripe *stripe = stripe_open(0);
	uint8_t *page = map_pages(PAGE, MAP_PRIVATE);
	struct ibv_mr *mr =
		own(stripe->end, ibv_reg_mr(stripe->end->pd, NULL, SIZE_MAX,
					    IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE));

	stripe->blocks[3] = (struct ibv_sge){ (uintptr_t)page + 1, 256, mr->lkey };
	expect_ok(munmap(page, PAGE));
	expect_refusal(stripe, "not mapped");
}

TEST_EACH(addresses_follow_the_iova_and_reregistration, by_exp, 2)
{
	enum {
		IOVA = 0x10000000
	};
	struct stripe *stripe = stripe_open(0);
	struct end *end = stripe->end;
	uint8_t *home = (uint8_t *)(uintptr_t)stripe->blocks[3].addr;
	uint8_t *page = map_pages(PAGE, MAP_PRIVATE);
	struct ibv_mr *mr =
		own(end, ibv_reg_mr_iova2(end->pd, home, 256, IOVA + (uintptr_t)home % PAGE,
					  IBV_ACCESS_LOCAL_WRITE));

	stripe->blocks[3] = (struct ibv_sge){ IOVA + (uintptr_t)home % PAGE, 256, mr->lkey };
	calculate(stripe, encode, &stripe->mem);
	model_encode(stripe);
	expect_memory(end);

	expect_ok(by_exp ? ibv_exp_rereg_mr(mr, IBV_EXP_REREG_MR_CHANGE_TRANSLATION, NULL, page,
					    PAGE, 0, NULL)
			 : ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, page, PAGE, 0));
	stripe->blocks[3].lkey = mr->lkey;
	expect_refusal(stripe, "not within");
	stripe->blocks[3].addr = (uintptr_t)page;
	expect(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, NULL, 0, 0));
	calculate(stripe, encode, &stripe->mem);
	expect(!memcmp(page, home, 256));

	expect_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	stripe->blocks[3].lkey = mr->lkey;
	expect_refusal(stripe, "lacks LOCAL_WRITE");
}
