/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Measures a row: all of its series in turn, round after round, so that drift hits each alike. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "suite.h"
#include "team.h"

enum {
	MAX_ROUNDS = 99,
	MAX_SERIES = 256,
	MAX_UCX_PROGRAMS = 4
};

struct options {
	unsigned rounds;
	double seconds;
	bool check, smoke;
	const char *ucx_programs[MAX_UCX_PROGRAMS];
	unsigned ucx_count;
};

enum role {
	ROLE_OURS,
	ROLE_PEER,
	ROLE_FLOOR,
	ROLE_PERFTEST
};

struct series {
	enum role role;
	char label[256]; /* what sets it apart in its row */
	struct workload work;
	struct run run;
	struct outcome outcome; /* of the latest run; only good ones are followed by more */
	double samples[MAX_ROUNDS];
	unsigned sample_count;
	double median, spread; /* the spread is half the interquartile range, over the median */
};

struct result {
	const struct section *section; /* NULL for a workload from the command line */
	const struct row *row;
	struct series *series;
	unsigned count;
	struct result *next;
};

/* @overrides are words that follow the row's own. */
struct result *result_plan(const struct section *section, const struct row *row,
			   const char *overrides, bool with_peers, const struct options *options);
void result_measure(struct result *result, const struct options *options);
void result_free(struct result *result);

/* The fastest series in that role which has a figure, or NULL. */
const struct series *result_best(const struct result *result, enum role role);

struct score {
	double value; /* what the row's target applies to; NAN if it could not be measured */
	bool met;
	const struct series *step; /* of a curve: the larger size of its worst step */
};

struct score result_score(const struct result *result);

#endif
