/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Tables of products, and the kernels that apply them. */

/*
 * ISA-L multiplies a byte by looking each of its nibbles up in a table of products. No symbol of
 * the smaller fields straddles two nibbles, so the same kernels serve them, given our own tables.
 */
#include "exp/ec/field.h"

#include <isa-l/erasure_code.h>

#include "exp/ec/ec.h"

#define NIBBLES 16

struct kernels {
	typeof(ec_encode_data) *store;
	typeof(ec_encode_data_update) *add;
};

static void store_by_rows(int length, int inputs, int outputs, uint8_t *tables, uint8_t **in,
			  uint8_t **out)
{
	for (int row = 0; row < outputs; row++)
		gf_vect_dot_prod(length, inputs, tables + row * inputs * EC_TABLE_SIZE, in,
				 out[row]);
}

static void add_by_rows(int length, int inputs, int outputs, int input, uint8_t *tables,
			uint8_t *in, uint8_t **out)
{
	for (int row = 0; row < outputs; row++)
		gf_vect_mad(length, inputs, input, tables + row * inputs * EC_TABLE_SIZE, in,
			    out[row]);
}

static const struct kernels whole = { ec_encode_data, ec_encode_data_update };
static const struct kernels by_rows = { store_by_rows, add_by_rows };
/* For w below 8. NULL if ISA-L has no kernel for this CPU that goes by nibble tables. */
static const struct kernels *narrow;

/* The polynomials x + 1, x^2 + x + 1 and x^4 + x + 1 all have 3 below their leading term. */
static unsigned int multiply(unsigned int a, unsigned int b, int w)
{
	unsigned int product = 0;

	for (; b; b >>= 1) {
		if (b & 1)
			product ^= a;
		a <<= 1;
		if (a >> w)
			a ^= 1U << w | 3;
	}
	return product;
}

static void fill_narrow_table(uint8_t *table, unsigned int coefficient, int w)
{
	unsigned int mask = (1U << w) - 1;

	table[0] = 0;
	for (int bit = 0; bit < 4; bit++) {
		unsigned int product = multiply(coefficient & mask, 1U << bit % w, w)
				       << (bit - bit % w);

		for (int lower = 0; lower < 1 << bit; lower++)
			table[(1 << bit) + lower] = table[lower] ^ product;
	}
	for (int nibble = 0; nibble < NIBBLES; nibble++)
		table[NIBBLES + nibble] = table[nibble] << 4;
}

/* Its plain C and GFNI kernels read the tables in other ways, and ISA-L does not say which runs. */
static bool goes_by_nibbles(const struct kernels *kernels)
{
	uint8_t table[EC_TABLE_SIZE], in[256], stored[sizeof(in)], added[sizeof(in)] = { 0 };

	fill_narrow_table(table, 7, 4);
	for (size_t i = 0; i < sizeof(in); i++)
		in[i] = i;
	kernels->store(sizeof(in), 1, 1, table, &(uint8_t *){ in }, &(uint8_t *){ stored });
	kernels->add(sizeof(in), 1, 1, 0, table, in, &(uint8_t *){ added });
	for (size_t i = 0; i < sizeof(in); i++)
		if (stored[i] != (table[i % NIBBLES] ^ table[NIBBLES + i / NIBBLES]) ||
		    added[i] != stored[i])
			return false;
	return true;
}

static void choose_kernels(void)
{
	if (goes_by_nibbles(&whole))
		narrow = &whole;
	else if (goes_by_nibbles(&by_rows))
		narrow = &by_rows;
}

uint32_t ec_fields(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose_kernels);
	return 1U << 7 | (narrow ? 1U << 3 | 1U << 1 | 1U << 0 : 0);
}

void ec_tables_fill(struct ec_tables *tables, const uint8_t *matrix, int inputs, int outputs)
{
	/* ISA-L wants a row for each output. That form is kept past the end of the tables. */
	uint8_t *rows = tables->bytes + inputs * outputs * EC_TABLE_SIZE;

	tables->inputs = inputs;
	tables->outputs = outputs;
	for (int output = 0; output < outputs; output++)
		for (int input = 0; input < inputs; input++)
			rows[output * inputs + input] = matrix[input * outputs + output];
	if (tables->w == 8)
		ec_init_tables(inputs, outputs, rows, tables->bytes);
	else
		for (int i = 0; i < inputs * outputs; i++)
			fill_narrow_table(tables->bytes + i * EC_TABLE_SIZE, rows[i], tables->w);
}

static void subtract(uint8_t *restrict to, const uint8_t *a, const uint8_t *b, int length)
{
	typedef uint8_t vector __attribute__((vector_size(16), aligned(1), may_alias));

#pragma GCC unroll 4
	for (int at = 0; at < length; at += sizeof(vector))
		*(vector *)(to + at) = *(const vector *)(a + at) ^ *(const vector *)(b + at);
}

static void run_kernels(const struct ec_tables *tables, bool updates, uint8_t **blocks, int length,
			uint8_t *change)
{
	const struct kernels *kernels = tables->w == 8 ? &whole : narrow;
	uint8_t **outputs = blocks + (tables->inputs << updates);

	if (!updates)
		kernels->store(length, tables->inputs, tables->outputs, tables->bytes, blocks,
			       outputs);
	for (int input = 0; updates && input < tables->inputs; input++) {
		subtract(change, blocks[2 * input], blocks[2 * input + 1], length);
		kernels->add(length, tables->inputs, tables->outputs, input, tables->bytes, change,
			     outputs);
	}
}

/* ISA-L leaves less than a vector to its plain C, so such a rest is padded. */
static void combine_rest(const struct ec_tables *tables, bool updates, uint8_t **blocks, int length,
			 uint8_t *spare)
{
	int inputs = tables->inputs << updates, outputs = tables->outputs;
	uint8_t *homes[EC_MAX_BLOCKS];

	memcpy(homes, blocks + inputs, outputs * sizeof(*homes));
	for (int i = 0; i < inputs + outputs; i++)
		blocks[i] = memcpy(spare + EC_PIECE + i * EC_VECTOR, blocks[i], length);
	run_kernels(tables, updates, blocks, EC_VECTOR, spare);
	for (int i = 0; i < outputs; i++)
		memcpy(homes[i], blocks[inputs + i], length);
}

void ec_combine(const struct ec_tables *tables, bool updates, uint8_t **blocks, int length,
		uint8_t *spare)
{
	while (length >= EC_VECTOR) {
		int piece = (updates ? MIN(length, EC_PIECE) : length) & -EC_VECTOR;

		run_kernels(tables, updates, blocks, piece, spare);
		length -= piece;
		for (int i = 0; length && i < (tables->inputs << updates) + tables->outputs; i++)
			blocks[i] += piece;
	}
	if (length)
		combine_rest(tables, updates, blocks, length, spare);
}
