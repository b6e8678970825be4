/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* libFuzzer's entry points, and the readers of input.h. */
#include "input.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const uint8_t *input;
static size_t left;

/* The fixture's failures must look like crashes, and Check is not running. */
void __wrap__ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
	fprintf(stderr, "%s:%d: %s\n", file, line, expr ? expr : msg);
	abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char fabric[32];

	if (!fabric[0]) {
		snprintf(fabric, sizeof(fabric), "fuzz-%d", getpid());
		setenv("IBV_SOFT_FABRIC", fabric, 1);
		setenv("IBV_SOFT_DEVICES", "soft_0", 1);
		setenv("IBV_EXP_HIDE_STOCK", "yes", 1);
		fuzz_prepare();
	}
	input = data;
	left = size;
	fuzz_one();
	return 0;
}

bool input_left(void)
{
	return left;
}

void take_bytes(void *to, size_t length)
{
	size_t taken = length < left ? length : left;

	memset(to, 0, length);
	memcpy(to, input, taken);
	input += taken;
	left -= taken;
}

unsigned int take_below(unsigned int bound)
{
	uint16_t value = 0;

	take_bytes(&value, bound > 256 ? 2 : 1);
	return value % bound;
}

uint64_t take_wild(uint64_t usual)
{
	unsigned int kind = take_below(256);
	uint64_t value;

	if (kind < 224)
		return usual;
	if (kind < 240)
		return usual + kind - 232;
	if (kind < 252)
		return (UINT64_C(2) << take_below(64)) + kind % 3 - 1;
	take_bytes(&value, sizeof(value));
	return value;
}

char *take_text(void)
{
	char *text = made(strndup((const char *)input, left));
	size_t used = strlen(text) + (strlen(text) < left);

	input += used;
	left -= used;
	return text;
}
