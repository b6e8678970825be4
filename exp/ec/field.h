/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Linear combinations of blocks over GF(2^w), by ISA-L's vector kernels. */
#ifndef EXP_EC_FIELD_H
#define EXP_EC_FIELD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EC_TABLE_SIZE 32 /* for each coefficient */
#define EC_TABLES_ROOM(coefficients) ((size_t)(coefficients) * (EC_TABLE_SIZE + 1))
#define EC_VECTOR 64
#define EC_PIECE 4096 /* of a difference, which then stays in the first cache */
#define EC_SPARE_ROOM(blocks) (EC_PIECE + (blocks)*EC_VECTOR)

struct ec_tables {
	int w, inputs, outputs;
	uint8_t *bytes;
};

/* @matrix has a row for each input. tables->w and tables->bytes are set. */
void ec_tables_fill(struct ec_tables *tables, const uint8_t *matrix, int inputs, int outputs);

/*
 * Stores the combinations of the inputs in the outputs. With @updates, each input is an old and a
 * new block, and the combinations of their differences are added. @blocks lists the inputs and then
 * the outputs, and is clobbered. @spare has EC_SPARE_ROOM() bytes.
 */
void ec_combine(const struct ec_tables *tables, bool updates, uint8_t **blocks, int length,
		uint8_t *spare);

#endif
