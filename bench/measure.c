/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Turns a row into series, runs them interleaved, and scores them. */
#include "measure.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runners.h"

#define LARGEST_SIZE (256 * MIB)
#define PROBE_SECONDS 0.0005

enum {
	MAX_WORDS = 4096,
	FAR_CROSSING_NS = 150,
	ROUNDS_OF_PATIENCE = 300,
	PAUSE_US = 30000
};

struct plan {
	struct result *result;
	const struct options *options;
	enum role role;
};

/* A smoke run is over in seconds even where the two sides have to share a CPU. */
static void shrink(struct workload *work)
{
	work->list = MIN(work->list, 4);
	work->depth = MIN(work->depth, 8);
	work->qps = MIN(work->qps, 100);
	work->regions = MIN(work->regions, 100);
	work->processes = MIN(work->processes, 4);
}

static struct series *add_series(const struct plan *plan, const struct workload *work,
				 const char *label)
{
	struct series *series = &plan->result->series[plan->result->count];

	if (plan->result->count++ == MAX_SERIES)
		errx(2, "a row may have at most %d variants", MAX_SERIES);
	series->role = plan->role;
	series->work = *work;
	if (plan->options->smoke)
		shrink(&series->work);
	series->run = (struct run){ .work = &series->work, .seconds = plan->options->seconds };
	snprintf(series->label, sizeof(series->label), "%s", label + strspn(label, " "));
	return series;
}

static void add_workload(const struct plan *plan, const char *words, const char *label)
{
	struct workload work = workload_parse(words);

	if (work.with != WITH_UCX) {
		add_series(plan, &work, label);
		return;
	}
	for (unsigned i = 0; i < plan->options->ucx_count; i++) {
		for (const char *const *settings = ucx_settings_for(&work); *settings; settings++) {
			struct series *series = add_series(plan, &work, label);

			series->run.ucx_program = plan->options->ucx_programs[i];
			series->run.ucx_settings = *settings;
		}
	}
}

/* Each power of two, and the odd size after it. */
static const char *all_sizes(bool smoke)
{
	static char list[1024];
	size_t used = 0;

	if (smoke)
		return "1,129,4097,1M";
	for (uint64_t size = 2; size < LARGEST_SIZE; size *= 2)
		used += snprintf(list + used, sizeof(list) - used, "%s%ju,%ju,", used ? "" : "1,",
				 (uintmax_t)size, (uintmax_t)size + 1);
	snprintf(list + used, sizeof(list) - used, "%ju", (uintmax_t)LARGEST_SIZE);
	return list;
}

static bool is_overridden(const char *word, size_t key_length, const char *later)
{
	for (; (later = strchr(later, ' ')); later++)
		if (!strncmp(later + 1, word, key_length))
			return true;
	return false;
}

/* Copies the next word of @rest to @words, once for each of its values, and goes on from there. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void expand(const struct plan *plan, const char *rest, char *words, char *label)
{
	const char *word = rest + strspn(rest, " "), *values;
	size_t length = strcspn(word, " "), key = MIN(length, strcspn(word, "=") + 1);
	size_t words_end = strlen(words), label_end = strlen(label);
	bool varies;

	if (!length) {
		add_workload(plan, words, label);
		return;
	}
	rest = word + length;
	if (word[key - 1] == '=' && is_overridden(word, key, rest)) {
		expand(plan, rest, words, label);
		return;
	}
	values = word + key;
	if (length == strlen("size=all") && !strncmp(word, "size=all", length))
		values = all_sizes(plan->options->smoke);
	varies = values[strcspn(values, ", ")] == ',';
	do {
		length = strcspn(values, ", ");
		snprintf(words + words_end, MAX_WORDS - words_end, " %.*s%.*s", (int)key, word,
			 (int)length, values);
		if (varies)
			snprintf(label + label_end, MAX_WORDS - label_end, "%s", words + words_end);
		expand(plan, rest, words, label);
		values += length;
	} while (*values++ == ',');
	label[label_end] = '\0';
}

static void plan_role(struct plan *plan, enum role role, const char *overrides, const char *more)
{
	char all[MAX_WORDS / 2], words[MAX_WORDS] = "", label[MAX_WORDS];

	if (snprintf(all, sizeof(all), "%s %s %s", plan->result->row->work, overrides, more) >=
	    (int)sizeof(all))
		errx(2, "the workload is longer than %zu characters", sizeof(all));
	snprintf(label, sizeof(label), "%s", more);
	plan->role = role;
	expand(plan, all, words, label);
}

static struct result *result_create(const struct section *section, const struct row *row)
{
	struct result *result = calloc(1, sizeof(*result));
	struct series *series = calloc(MAX_SERIES, sizeof(*series));

	if (!result || !series)
		err(1, "calloc");
	*result = (struct result){ .section = section, .row = row, .series = series };
	return result;
}

struct result *result_plan(const struct section *section, const struct row *row,
			   const char *overrides, bool with_peers, const struct options *options)
{
	struct plan plan = { .result = result_create(section, row), .options = options };
	const struct series *series = plan.result->series;
	plan_role(&plan, ROLE_OURS, overrides, "");
	if (!with_peers)
		return plan.result;
	if (row->peer)
		plan_role(&plan, ROLE_PEER, overrides, row->peer);
	if (section && !section->shows_context)
		return plan.result;
	if (!section && ucx_can_do(&series->work))
		plan_role(&plan, ROLE_PEER, overrides, "with=ucx");
	if (floor_can_do(&series->work) && series[plan.result->count - 1].work.with != WITH_FLOOR)
		plan_role(&plan, ROLE_FLOOR, overrides, "with=floor");
	if (perftest_can_do(&series->work))
		plan_role(&plan, ROLE_PERFTEST, overrides, "with=perftest");
	return plan.result;
}

void result_free(struct result *result)
{
	free(result->series);
	free(result);
}

static double run_member(const struct run *run, unsigned rank)
{
	static double (*const others[])(const struct run *, unsigned) = {
		[WITH_UCX] = run_ucx,
		[WITH_PERFTEST] = run_perftest,
		[WITH_FLOOR] = run_floor,
		[WITH_PROCESS_VM] = run_floor,
	};
	const struct workload *work = run->work;

	TRY(setenv("IBV_SOFT_FABRIC", "bench", 0));
	TRY(setenv("IBV_SOFT_DEVICES", "soft_0", 0));
	if (work->no_direct)
		TRY(setenv("IBV_SOFT_DIRECT", "0", 1));
	if (work->no_process_vm)
		TRY(setenv("IBV_SOFT_PROCESS_VM", "0", 1));
	if (work->no_driver_ops)
		TRY(setenv("IBV_EXP_DRIVER_OPS", "0", 1));

	if (is_coding(work) && (work->with == WITH_VERBS || work->with == WITH_ISAL))
		return run_coding(run, rank);
	if (work->with != WITH_VERBS)
		return others[work->with](run, rank);
	if (work->op <= OP_RELAY)
		return run_traffic(run, rank);
	if (work->op <= OP_RENDEZVOUS)
		return work->op == OP_FRAMES ? run_frames(run, rank) : run_tags(run, rank);
	if (work->op == OP_PEER_DIRECT)
		return run_peer_direct(run, rank);
	if (work->op == OP_ALL_TO_ALL)
		return run_all_to_all(run, rank);
	return work->op <= OP_REGISTER ? run_control_path(run, rank) : run_census(run, rank);
}

static bool run_once(struct series *series)
{
	const struct workload *work = &series->work;
	unsigned size = work->op == OP_ALL_TO_ALL ? work->processes : 2;
	unsigned attempts = work->with == WITH_PERFTEST ? 3 : 1; /* its calibration is fickle */

	if (series->outcome.verdict != RUN_OK)
		return false;
	if (work->with == WITH_VERBS && work->op >= OP_OPEN && work->op <= OP_REGISTER)
		size = 1;
	if ((work->op >= OP_FRAMES && work->op <= OP_RENDEZVOUS) || is_coding(work) ||
	    work->op == OP_PEER_DIRECT)
		size = 1;
	do
		series->outcome = team_run(&series->run, size, run_member);
	while (series->outcome.verdict == RUN_SKIPPED && --attempts);
	series->run.estimate = series->outcome.figure;
	return series->outcome.verdict == RUN_OK;
}

/* Our own traffic is verified first. Another program gets a trial, to learn how long it needs. */
static void prepare(struct series *series, const struct options *options)
{
	const struct workload *work = &series->work;

	series->run.check = options->check && work->with == WITH_VERBS && work->op <= OP_ALL_TO_ALL;
	if (series->run.check ||
	    (!options->smoke && (work->with == WITH_UCX || work->with == WITH_PERFTEST)))
		run_once(series);
	series->run.check = false;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double quantile(const double *sorted, unsigned count, double fraction)
{
	double position = fraction * (count - 1);
	double below = sorted[(unsigned)position], above = sorted[(unsigned)ceil(position)];

	return below + (above - below) * (position - floor(position));
}

static void summarize(struct result *result, enum placement placement)
{
	result->placement = placement;
	for (struct series *series = result->series; series < result->series + result->count;
	     series++) {
		struct samples sorted = series->samples[placement];
		double range;

		if (series->outcome.verdict != RUN_OK)
			continue;
		qsort(sorted.values, sorted.count, sizeof(*sorted.values), compare_doubles);
		series->median = quantile(sorted.values, sorted.count, 0.5);
		range = quantile(sorted.values, sorted.count, 0.75) -
			quantile(sorted.values, sorted.count, 0.25);
		series->spread = series->median ? range / 2 / series->median : 0;
	}
}

static enum placement find_placement(const struct options *options)
{
	struct workload work = workload_parse("op=write mode=latency with=floor");
	struct run run = { .work = &work, .seconds = PROBE_SECONDS };

	if (options->smoke)
		return NEAR;
	return team_run(&run, 2, run_floor).figure < FAR_CROSSING_NS ? NEAR : FAR;
}

/* How many samples every series has. */
static unsigned depth(const struct result *result, enum placement placement)
{
	unsigned least = MAX_ROUNDS;

	for (unsigned i = 0; i < result->count; i++)
		if (result->series[i].outcome.verdict == RUN_OK)
			least = MIN(least, result->series[i].samples[placement].count);
	return least;
}

/* A run during which the placement changed is not counted. */
static void run_round(struct result *result, const struct options *options)
{
	enum placement before = find_placement(options);

	for (struct series *series = result->series; series < result->series + result->count;
	     series++) {
		struct samples *samples = &series->samples[before];
		enum placement after;

		if (samples->count > depth(result, before) || samples->count == options->rounds ||
		    !run_once(series))
			continue;
		after = find_placement(options);
		if (after == before)
			samples->values[samples->count++] = series->outcome.figure;
		before = after;
	}
}

static struct result *copy_of(const struct result *result)
{
	struct result *copy = result_create(result->section, result->row);

	copy->count = result->count;
	memcpy(copy->series, result->series, result->count * sizeof(*copy->series));
	return copy;
}

/* The wait is long, so it is kept for the headline rows that use both CPUs. */
static bool shows_both(const struct result *result)
{
	const struct series *peer = result_best(result, ROLE_PEER);

	return !result->section ||
	       (result->section->shows_context && !(peer && peer->work.with == WITH_FLOOR));
}

void result_measure(struct result *result, const struct options *options)
{
	bool both = options->both_placements && shows_both(result);
	enum placement first;

	for (unsigned i = 0; i < result->count; i++)
		prepare(&result->series[i], options);
	while (MAX(depth(result, NEAR), depth(result, FAR)) < options->rounds)
		run_round(result, options);
	first = depth(result, NEAR) >= options->rounds ? NEAR : FAR;
	for (unsigned i = 0;
	     both && i < ROUNDS_OF_PATIENCE && depth(result, !first) < options->rounds; i++) {
		/* A CPU that has been idle is the likeliest to be moved. */
		usleep(PAUSE_US);
		run_round(result, options);
	}
	if (both && depth(result, !first) >= options->rounds) {
		first = NEAR;
		result->next = copy_of(result);
		summarize(result->next, FAR);
	}
	summarize(result, first);
}

const char *result_placement_name(const struct result *result)
{
	return result->placement == NEAR ? "near" : "far";
}

const struct series *result_best(const struct result *result, enum role role)
{
	const struct series *best = NULL, *series = result->series;

	for (; series < result->series + result->count; series++)
		if (series->role == role && series->outcome.verdict == RUN_OK &&
		    (!best || series->median < best->median))
			best = series;
	return best;
}

/* A step is steep if the larger size costs more per byte, or the smaller more per message. */
static struct score score_curve(const struct result *result)
{
	struct score score = { .value = NAN };

	for (unsigned i = 1; i < result->count; i++) {
		const struct series *small = &result->series[i - 1], *large = small + 1;
		double growth = (double)large->work.size / (double)small->work.size, steepness;

		if (small->outcome.verdict != RUN_OK || large->outcome.verdict != RUN_OK)
			return (struct score){ .value = NAN };
		steepness =
			fmax(large->median / small->median / growth, small->median / large->median);
		if (!score.step || steepness > score.value)
			score = (struct score){ steepness, steepness <= result->row->target,
						large };
	}
	return score;
}

struct score result_score(const struct result *result)
{
	const struct series *ours = result_best(result, ROLE_OURS);
	const struct series *peer = result_best(result, ROLE_PEER);
	double target = result->row->target;

	if (result->section && result->section->layout == LAYOUT_CURVES)
		return score_curve(result);
	if (ours && peer)
		return (struct score){ peer->median / ours->median,
				       peer->median / ours->median >= target, NULL };
	if (ours && !result->row->peer)
		return (struct score){ ours->median, ours->median <= target, NULL };
	return (struct score){ .value = NAN };
}
