/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Masked atomics, against a model that works bit by bit, and under contention. */
#include "support/traffic.h"

enum {
	MAX_WIDTH = 32,
	MAX_WORDS = MAX_WIDTH / 8,
	WIDTHS = 4,
	MEMORIES = ON_DEMAND
};

struct masked {
	bool adds;
	size_t width, remote;
	/* An addition uses value and mask, the latter for its field boundaries. */
	uint64_t value[MAX_WORDS], mask[MAX_WORDS], compare[MAX_WORDS], compare_mask[MAX_WORDS];
};

static uint64_t operand(const struct masked *atomic, const uint64_t *words)
{
	return atomic->width > 8 ? (uintptr_t)words : words[0];
}

static struct ibv_exp_send_wr masked_request(struct end *end, struct request *request,
					     const struct masked *atomic)
{
	struct ibv_exp_send_wr wr = exp_request(end, request);
	__typeof__(wr.ext_op.masked_atomics) *masked = &wr.ext_op.masked_atomics;

	memset(&wr.wr, 0xa5, sizeof(wr.wr));
	wr.exp_send_flags |= IBV_EXP_SEND_EXT_ATOMIC_INLINE;
	masked->log_arg_sz = (uint32_t)__builtin_ctzl(atomic->width);
	masked->remote_addr = end->target.base + atomic->remote;
	masked->rkey = end->target.rkey;
	if (atomic->adds) {
		wr.exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD;
		masked->wr_data.inline_data.op.fetch_add = (struct ibv_exp_fetch_add){
			.add_val = operand(atomic, atomic->value),
			.field_boundary = operand(atomic, atomic->mask),
		};
	} else {
		wr.exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP;
		masked->wr_data.inline_data.op.cmp_swap = (struct ibv_exp_cmp_swap){
			.compare_mask = operand(atomic, atomic->compare_mask),
			.compare_val = operand(atomic, atomic->compare),
			.swap_val = operand(atomic, atomic->value),
			.swap_mask = operand(atomic, atomic->mask),
		};
	}
	return wr;
}

/* The reply goes to the start of the buffer. Operands are consumed by the call. */
static int try_masked(struct end *end, const struct masked *atomic, uint32_t reply_room)
{
	struct masked scratch = *atomic;
	struct request request = { .length = reply_room };
	struct ibv_exp_send_wr wr = masked_request(end, &request, &scratch);
	int error = try_exp_send(end, &wr);

	explicit_bzero(&scratch, sizeof(scratch));
	return error;
}

static void perform_masked(struct end *end, const struct masked *atomic)
{
	struct ibv_exp_wc wc;

	expect_ok(try_masked(end, atomic, MAX_WIDTH));
	wc = expect_exp_completion(end->send_cq, 0, OK);
	expect_eq(wc.exp_opcode,
		  atomic->adds ? IBV_EXP_WC_MASKED_FETCH_ADD : IBV_EXP_WC_MASKED_COMP_SWAP);
	expect_eq(wc.byte_len, atomic->width);
}

static unsigned int bit(const void *bytes, size_t index)
{
	return ((const uint8_t *)bytes)[index / 8] >> (index % 8) & 1;
}

static void set_bit(uint8_t *bytes, size_t index, unsigned int value)
{
	bytes[index / 8] ^= (uint8_t)((bit(bytes, index) ^ value) << (index % 8));
}

static void model_masked(const struct masked *atomic, uint8_t *target, uint8_t *reply)
{
	size_t bits = 8 * atomic->width;
	/* Every width but 8 replies big-endian, in words of at most 8 bytes. */
	size_t mirror = atomic->width == 8 ? 0 : atomic->width == 4 ? 3 : 7;
	unsigned int carry = 0;
	bool equal = true;

	for (size_t i = 0; i < atomic->width; i++)
		reply[i ^ mirror] = target[i];
	for (size_t i = 0; i < bits; i++)
		equal &= !bit(atomic->compare_mask, i) || bit(atomic->compare, i) == bit(target, i);
	for (size_t i = 0; i < bits; i++) {
		unsigned int sum = bit(target, i) + bit(atomic->value, i) + carry;

		carry = bit(atomic->mask, i) || i % 64 == 63 ? 0 : sum / 2;
		if (atomic->adds)
			set_bit(target, i, sum % 2);
		else if (equal && bit(atomic->mask, i))
			set_bit(target, i, bit(atomic->value, i));
	}
}

static uint64_t random_mask(void)
{
	uint64_t dense = random_next();
	uint64_t sparse = dense & random_next();
	const uint64_t masks[] = { 0,
				   UINT64_MAX,
				   0x8080808080808080,
				   1ULL << random_below(64),
				   dense,
				   sparse & random_next() };

	return masks[random_below(ARRAY_SIZE(masks))];
}

static struct masked random_masked(size_t width)
{
	struct masked atomic = { .adds = random_below(2),
				 .width = width,
				 .remote = random_below(128 / width) * width };

	for (size_t i = 0; i < MAX_WORDS; i++) {
		atomic.value[i] = random_below(4) ? random_next() : random_mask();
		atomic.mask[i] = random_mask();
		atomic.compare_mask[i] = random_mask();
		/* Equal wherever it is compared. */
		atomic.compare[i] = model_word(server, atomic.remote + 8 * i) ^
				    (random_next() & ~atomic.compare_mask[i]);
	}
	if (random_below(2))
		((uint8_t *)atomic.compare)[random_below(width)] ^= (uint8_t)(1 << random_below(8));
	return atomic;
}

TEST_EACH(every_width_agrees_with_the_model, variant, WAYS *MEMORIES)
{
	random_seed((uint64_t)variant);
	pair_open(.way = variant % WAYS, .memory = variant / WAYS, .size = PAGE,
		  .transport = (variant + variant / WAYS) % RELIABLE_TRANSPORTS,
		  .max_atomic_arg = MAX_WIDTH);
	/* Widths come in one at a time, since the widest may change how a region is served. */
	for (int round = 0; round < 600; round++) {
		struct masked atomic = random_masked(4U << random_below(1 + round * WIDTHS / 600));

		perform_masked(client, &atomic);
		model_masked(&atomic, server->model + atomic.remote, client->model);
		expect_memory(client);
		if (round % 50 == 49)
			expect_memory(server);
	}
}

TEST(the_specifications_example_holds)
{
	pair_open(.max_atomic_arg = 8);
	model_set_word(server, 0, 0x01ff);
	end_store(server);
	perform_masked(client, &(struct masked){ .adds = true,
						 .width = 8,
						 .value = { 1 },
						 .mask = { 0x8080808080808080 } });
	model_set_word(server, 0, 0x0100);
	model_set_word(client, 0, 0x01ff);
	expect_memory(client);
	expect_memory(server);
}

TEST(the_capabilities_describe_connectx_4)
{
	struct ibv_exp_device_attr attr = exp_attributes(end_open(CONFIG(0), false));

	expect_eq(attr.masked_atomic.masked_log_atomic_arg_sizes, 4 | 8 | 16 | 32);
	expect_eq(attr.masked_atomic.masked_log_atomic_arg_sizes_network_endianness, 4 | 16 | 32);
	expect_eq(attr.ext_atom.log_atomic_arg_sizes, 8);
	expect(attr.ext_atom.log_max_atomic_inline >= 5 && attr.ext_atom.max_fa_bit_boundary == 64);
}

TEST(malformed_requests_are_refused_at_the_post)
{
	struct masked atomic = { .adds = true, .width = 8 };
	struct request request = { .length = 8 };
	struct ibv_exp_send_wr wr;

	pair_open(.max_atomic_arg = 16);
	expect_eq(try_masked(client, &(struct masked){ .width = 32 }, 32), EINVAL);
	expect_eq(try_masked(client, &(struct masked){ .width = 2 }, 32), EINVAL);
	expect_eq(try_masked(client, &(struct masked){ .width = 16 }, 15), EINVAL);
	wr = masked_request(client, &request, &atomic);
	wr.exp_send_flags &= ~IBV_EXP_SEND_EXT_ATOMIC_INLINE;
	expect_eq(try_exp_send(client, &wr), EINVAL);
	perform_masked(client, &atomic);
}

TEST_EACH(the_target_must_be_aligned_and_in_range, variant, WAYS *WIDTHS)
{
	struct masked atomic = { .adds = true,
				 .width = 4U << variant / WAYS,
				 .value = { 1, 1, 1, 1 } };

	pair_open(.way = variant % WAYS, .max_atomic_arg = MAX_WIDTH, .size = PAGE - 1);
	atomic.remote = atomic.width / 2;
	expect_ok(try_masked(client, &atomic, MAX_WIDTH));
	expect_sent(client, 0, IBV_WC_REM_INV_REQ_ERR);
	expect_state(server, IBV_QPS_ERR);
	pair_connect(&patient_link);
	atomic.remote = PAGE - atomic.width;
	expect_ok(try_masked(client, &atomic, MAX_WIDTH));
	expect_sent(client, 0, IBV_WC_REM_ACCESS_ERR);
	expect_memory(server);
}

enum {
	CONTENDERS = 3,
	ADDITIONS = 4000,
	BURST = 16
};

struct contest {
	size_t widest;
	uint64_t seed;
	/* What this contender added to each word. */
	uint64_t added[MAX_WORDS];
};

/* Adds to the low half of random words, with every width up to the widest, and plainly. */
static void contend(struct end *end, void *argument)
{
	struct contest *contest = argument;

	random_seed(contest->seed);
	for (int i = 1; i <= ADDITIONS; i++) {
		struct masked atomic = { .adds = true, .value = { 1, 1, 1, 1 } };
		size_t width = contest->widest >> random_below(4);
		size_t words = width > 8 ? width / 8 : 1;
		size_t first = random_below(MAX_WORDS / words) * words;

		atomic.width = width;
		atomic.remote = 8 * first;
		if (width < 4 || !random_below(4)) {
			words = 1;
			post_send(end, IBV_WR_ATOMIC_FETCH_AND_ADD, .remote = atomic.remote,
				  .compare_add = 1);
		} else {
			expect_ok(try_masked(end, &atomic, MAX_WIDTH));
		}
		while (words--)
			contest->added[first + words]++;
		for (int reaped = 0; i % BURST == 0 && reaped < BURST; reaped++)
			expect_sent(end, 0, OK);
	}
}

static void open_contenders(struct end **contenders, enum memory memory)
{
	/* Each gets there its own way, and the last shares the target's process. */
	static const enum way ways[CONTENDERS + 1] = { DIRECT, DIRECT, PROCESS_VM, ONE_PROCESS };

	for (int i = 0; i <= CONTENDERS; i++)
		contenders[i] = end_open(CONFIG(.way = ways[i], .max_atomic_arg = MAX_WIDTH),
					 i < CONTENDERS);
	server = end_open(CONFIG(.memory = memory, .size = PAGE), false);
	memset(server->model, 0, PAGE);
	end_store(server);
	for (int i = 0; i <= CONTENDERS; i++) {
		end_create_qp(contenders[i], INITIATOR);
		end_create_qp(server, TARGET);
		connect_ends(contenders[i], server, &patient_link);
	}
}

static void run_contenders(struct end **contenders, end_step *step, struct contest *contests)
{
	for (int i = 0; i < CONTENDERS; i++)
		end_start(contenders[i], step, &contests[i], sizeof(*contests));
	step(contenders[CONTENDERS], &contests[CONTENDERS]);
	for (int i = 0; i < CONTENDERS; i++)
		end_finish(contenders[i], &contests[i], sizeof(*contests));
}

TEST_EACH(no_addition_is_lost_between_widths_and_processes, variant, 2 * MEMORIES)
{
	struct end *contenders[CONTENDERS + 1];
	struct contest contests[CONTENDERS + 1];

	open_contenders(contenders, variant / 2);
	for (size_t i = 0; i <= CONTENDERS; i++)
		contests[i] =
			(struct contest){ .widest = variant % 2 && i % 2 ? 32 : 16, .seed = i };
	run_contenders(contenders, contend, contests);
	for (size_t i = 0; i <= CONTENDERS; i++)
		for (size_t word = 0; word < MAX_WORDS; word++)
			model_set_word(server, 8 * word,
				       model_word(server, 8 * word) + contests[i].added[word]);
	expect_memory(server);
}

/* Swaps a value into every word at once, so a reply with unequal words shows a torn operation. */
static void swap_whole(struct end *end, void *argument)
{
	const struct contest *contest = argument;
	struct masked atomic = { .width = contest->widest };

	memset(atomic.mask, 0xff, sizeof(atomic.mask));
	for (uint64_t i = 0; i < ADDITIONS / 8; i++) {
		for (size_t word = 0; word < MAX_WORDS; word++)
			atomic.value[word] = contest->seed << 32 | i;
		perform_masked(end, &atomic);
		expect_ok(memcmp(end->buffer, end->buffer + 8, atomic.width - 8));
	}
}

TEST_EACH(wide_swaps_are_never_torn, variant, 2 * MEMORIES)
{
	struct end *contenders[CONTENDERS + 1];
	struct contest contests[CONTENDERS + 1];

	open_contenders(contenders, variant / 2);
	for (size_t i = 0; i <= CONTENDERS; i++)
		contests[i] = (struct contest){ .widest = 16U << variant % 2, .seed = i };
	run_contenders(contenders, swap_whole, contests);
}
