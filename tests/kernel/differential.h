/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The differential test: seeded steps, taken on two devices and compared after each. */
#ifndef TESTS_KERNEL_DIFFERENTIAL_H
#define TESTS_KERNEL_DIFFERENTIAL_H

#include "support/traffic.h"

enum aspect {
	RESULT,
	SENDS,
	RECEIVES,
	EVENTS,
	STATES,
	MEMORY,
	ASPECTS
};
enum {
	TEXT_BYTES = 256,
	COMPARED_BYTES = 32 * KIB
};

/* One device's half of the test. */
struct side {
	struct end *client, *server;
	struct region client_stale, client_read_only, server_stale, server_read_only;
	int sends_due;
	char step[TEXT_BYTES];
	char seen[ASPECTS][TEXT_BYTES];
};

/* Takes one random step, whose choices depend on the generator alone. Notes its name and result. */
void take_step(struct side *side);
void append(char *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *state_name(enum ibv_qp_state state);

#endif
