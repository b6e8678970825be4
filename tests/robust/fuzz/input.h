/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reading a fuzzer's input. Past its end there are only zeros. */
#ifndef TESTS_ROBUST_FUZZ_INPUT_H
#define TESTS_ROBUST_FUZZ_INPUT_H

#include "robust/rig.h"

/* Each target defines these: once for the process, and once for each input. */
void fuzz_prepare(void);
void fuzz_one(void);

bool input_left(void);
void take_bytes(void *to, size_t length);
unsigned int take_below(unsigned int bound);
/* Mostly @usual or a number near it, sometimes a power of two or near one, sometimes anything. */
uint64_t take_wild(uint64_t usual);
/* Up to the next zero byte. The caller frees it. */
char *take_text(void);

#define TAKE_FROM(array) (array)[take_below(ARRAY_SIZE(array))]

#endif
