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
	bool check, smoke, both_placements;
	const char *ucx_programs[MAX_UCX_PROGRAMS];
	unsigned ucx_count;
};

enum role {
	ROLE_OURS,
	ROLE_PEER,
	ROLE_FLOOR,
	ROLE_PERFTEST
};

/*
 * Whether the two CPUs share a cache. A host moves a guest's CPUs every few seconds, and the same
 * code then runs up to four times as fast or slow. So only runs of one placement are compared.
 */
enum placement {
	NEAR,
	FAR,
	PLACEMENTS
};

struct samples {
	double values[MAX_ROUNDS];
	unsigned count;
};

struct series {
	enum role role;
	char label[256]; /* what sets it apart in its row */
	struct workload work;
	struct run run;
	struct outcome outcome; /* of the latest run; only good ones are followed by more */
	struct samples samples[PLACEMENTS];
	double median, spread; /* the spread is half the interquartile range, over the median */
};

struct result {
	const struct section *section; /* NULL for a workload from the command line */
	const struct row *row;
	struct series *series;
	unsigned count;
	enum placement placement; /* that the medians are of */
	struct result *next;
};

/* @overrides are words that follow the row's own. */
struct result *result_plan(const struct section *section, const struct row *row,
			   const char *overrides, bool with_peers, const struct options *options);
/* If both placements are wanted, and both came about, result->next is the second. */
void result_measure(struct result *result, const struct options *options);
void result_free(struct result *result);

const char *result_placement_name(const struct result *result);

/* The fastest series in that role which has a figure, or NULL. */
const struct series *result_best(const struct result *result, enum role role);

struct score {
	double value; /* what the row's target applies to; NAN if it could not be measured */
	bool met;
	const struct series *step; /* of a curve: the larger size of its worst step */
};

struct score result_score(const struct result *result);

#endif
