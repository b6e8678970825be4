/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Writes results as JSON, with every sample. */
#include <err.h>
#include <math.h>

#include <jansson.h>

#include "report.h"

static json_t *real_if(bool known, double value)
{
	return known ? json_real(value) : json_null();
}

static json_t *series_to_json(const struct series *series, enum placement placement)
{
	static const char *const roles[] = { "ours", "peer", "floor", "perftest" };
	static const char *const verdicts[] = { "ok", "skipped", "failed" };
	bool ok = series->outcome.verdict == RUN_OK;
	json_t *samples = json_array();

	for (unsigned i = 0; i < series->samples[placement].count; i++)
		json_array_append_new(samples, json_real(series->samples[placement].values[i]));
	/* Text that is not UTF-8 makes no string, and its member is left out. */
	return json_pack("{ss so* ss so* so* ss* sI ss so so so}", "role", roles[series->role],
			 "label", json_string(series->label), "verdict",
			 verdicts[series->outcome.verdict], "reason",
			 ok ? NULL : json_string(series->outcome.reason), "ucx_program",
			 json_string(series->run.ucx_program), "ucx_settings",
			 series->run.ucx_settings, "size", (json_int_t)series->work.size, "unit",
			 workload_unit(&series->work), "median", real_if(ok, series->median),
			 "spread", real_if(ok, series->spread), "samples", samples);
}

static json_t *result_to_json(const struct result *result)
{
	const struct row *row = result->row;
	struct score score = result_score(result);
	bool has_target = row->target != NO_TARGET, scored = !isnan(score.value);
	json_t *series = json_array();

	for (unsigned i = 0; i < result->count; i++)
		json_array_append_new(series,
				      series_to_json(&result->series[i], result->placement));
	return json_pack("{ss ss ss? ss ss? so so so so}", "name", row->name, "cpus",
			 result_placement_name(result), "section",
			 result->section ? result->section->name : NULL, "work", row->work, "peer",
			 row->peer, "score", real_if(scored, score.value), "target",
			 real_if(has_target, row->target), "met",
			 has_target && scored ? json_boolean(score.met) : json_null(), "series",
			 series);
}

void report_json(FILE *out, const struct result *results, const struct options *options)
{
	json_t *rows = json_array(), *root;

	for (const struct result *result = results; result; result = result->next)
		json_array_append_new(rows, result_to_json(result));
	root = json_pack("{ss si sf sb so}", "machine", describe_machine().chars, "rounds",
			 options->rounds, "seconds", options->seconds, "payloads_checked",
			 options->check, "rows", rows);
	if (json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(5)))
		errx(1, "cannot write the JSON");
	fputc('\n', out);
	json_decref(root);
}
