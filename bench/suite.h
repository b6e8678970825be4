/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The rows of the benchmark, in sections. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include <stdbool.h>

struct row {
	const char *name;
	/* A value with commas stands for each of its parts, and "size=all" for every size. */
	const char *work;
	/* The words that turn the work into the peer's, or NULL. */
	const char *peer;
	/* With a peer, the least that its figure over ours may be. Without, the most that ours may.
	 */
	double target;
};

#define NO_TARGET (-1)

enum layout {
	LAYOUT_TARGETS,
	LAYOUT_VARIANTS,
	LAYOUT_CURVES
};

struct section {
	const char *name, *title;
	enum layout layout;
	bool shows_context; /* the floor and stock perftest, beside the peer */
	bool on_request;
	const struct row *rows; /* until one without a name */
};

extern const struct section sections[]; /* likewise */

#endif
