/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Prints results as plain lines and as Markdown tables. */
#include "report.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

struct text format_text(const char *format, ...)
{
	struct text text;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text.chars, sizeof(text.chars), format, arguments);
	va_end(arguments);
	return text;
}

struct text format_size(uint64_t bytes)
{
	if (bytes % MIB == 0)
		return format_text("%ju MiB", (uintmax_t)(bytes / MIB));
	if (bytes % KIB == 0)
		return format_text("%ju KiB", (uintmax_t)(bytes / KIB));
	return format_text("%ju B", (uintmax_t)bytes);
}

struct text describe_machine(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256], model[64] = "";
	struct utsname system;

	uname(&system);
	while (file && !*model && fgets(line, sizeof(line), file))
		sscanf(line, "model name : %63[^\n]", model);
	if (file)
		fclose(file);
	return format_text("%s, %ld CPUs, Linux %.*s", *model ? model : system.machine,
			   sysconf(_SC_NPROCESSORS_ONLN), (int)strcspn(system.release, "-+"),
			   system.release);
}

static struct text format_figure(const struct series *series)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const char *unit = workload_unit(&series->work);
	double figure = series->median;
	unsigned scale = 0;

	if (series->outcome.verdict != RUN_OK)
		return format_text(series->outcome.verdict == RUN_FAILED ? "FAILED" : "skipped");
	if (strcmp(unit, "ns") != 0)
		return *unit ? format_text("%.0f %s", figure, unit) : format_text("%.2g", figure);
	for (; figure >= 999.5 && scale + 1 < COUNT_OF(units); scale++)
		figure /= 1000;
	return format_text("%.3g %s", figure, units[scale]);
}

static struct text format_with_spread(const struct series *series)
{
	if (series->outcome.verdict != RUN_OK)
		return format_figure(series);
	return format_text("%s ~%.0f%%", format_figure(series).chars, 100 * series->spread);
}

static struct text format_rate(const struct series *series)
{
	const struct workload *work = &series->work;

	if (series->outcome.verdict != RUN_OK || work->mode == MODE_LATENCY || work->op >= OP_OPEN)
		return format_text("%s", "");
	if (work->size >= KIB)
		return format_text("%.1f GB/s", (double)work->size / series->median);
	return format_text("%.3g M/s", 1000 / series->median);
}

void report_details(FILE *out, const struct result *result)
{
	for (unsigned i = 0; i < result->count; i++) {
		const struct series *series = &result->series[i];

		fprintf(out, "%-20s %-4s %15s %12s  %s", result->row->name,
			result_placement_name(result), format_with_spread(series).chars,
			format_rate(series).chars, series->label);
		if (series->run.ucx_program)
			fprintf(out, " %s %s", series->run.ucx_settings, series->run.ucx_program);
		fputc('\n', out);
	}
	if (result_best(result, ROLE_PEER) && result->section)
		fprintf(out, "%-25s %14.2fx\n", result->row->name, result_score(result).value);
}

static void print_target_line(FILE *out, const struct section *section, const char *const cells[])
{
	static const int widths[] = { 21, 4, 15, 10, 15, 24, 7, 10, 6, 9, 9 };

	for (size_t i = 0; i < COUNT_OF(widths) - (section->shows_context ? 0 : 2); i++)
		fprintf(out, "| %-*s ", widths[i], cells[i]);
	fputs("|\n", out);
}

void report_heading(FILE *out, const struct section *section)
{
	static const char *const names[] = { "Row",  "CPUs",	"Ours",	   "Rate",
					     "Peer", "Peer is", "Ratio",   "Target",
					     "Met",  "Floor",	"perftest" };
	static const char *const rules[] = { "---", "---", "---", "---", "---", "---",
					     "---", "---", "---", "---", "---" };

	fprintf(out, "\n### %s\n\n", section->title);
	if (section->layout == LAYOUT_TARGETS) {
		print_target_line(out, section, names);
		print_target_line(out, section, rules);
	} else if (section->layout == LAYOUT_VARIANTS) {
		fputs("| Row | CPUs | Work | Time for each |\n|---|---|---|---|\n", out);
	} else {
		fputs("| Row | CPUs | Smallest | Largest | Steepest step | Target | Met |\n"
		      "|---|---|---|---|---|---|---|\n",
		      out);
	}
}

/* A series that has no figure is still worth showing, for its verdict. */
static const struct series *best_or_first(const struct result *result, enum role role)
{
	const struct series *best = result_best(result, role);

	for (unsigned i = 0; !best && i < result->count; i++)
		if (result->series[i].role == role)
			best = &result->series[i];
	return best;
}

static const char *verdict(const struct result *result, struct score score)
{
	if (result->row->target == NO_TARGET || isnan(score.value))
		return "";
	return score.met ? "yes" : "NO";
}

static const char *peer_name(const struct series *peer)
{
	switch (peer->work.with) {
	case WITH_UCX:
		return strchr(peer->run.ucx_settings, ' ') ? "UCX, tuned" : "UCX";
	case WITH_FLOOR:
		return "memcpy";
	case WITH_ISAL:
		return "ISA-L";
	case WITH_PROCESS_VM:
		return peer->work.op == OP_READ ? "process_vm_readv" : "process_vm_writev";
	default:
		return peer->label;
	}
}

static void print_targets(FILE *out, const struct result *result)
{
	const struct series *ours = best_or_first(result, ROLE_OURS);
	const struct series *peer = best_or_first(result, ROLE_PEER);
	const struct series *floor = best_or_first(result, ROLE_FLOOR);
	const struct series *perftest = best_or_first(result, ROLE_PERFTEST);
	struct score score = result_score(result);
	struct text none = { "" }, figure = format_with_spread(ours), rate = format_rate(ours);
	struct text theirs = peer ? format_with_spread(peer) : none;
	struct text ratio = peer && !isnan(score.value) ? format_text("%.2fx", score.value) : none;
	struct text target = format_text(peer ? ">= %.2gx" : "<= %g", result->row->target);
	struct text lowest = floor ? format_figure(floor) : none;
	struct text stock = perftest ? format_figure(perftest) : none;

	print_target_line(out, result->section,
			  (const char *[]){ result->row->name, result_placement_name(result),
					    figure.chars, rate.chars, theirs.chars,
					    peer ? peer_name(peer) : "", ratio.chars,
					    result->row->target == NO_TARGET ? "" : target.chars,
					    verdict(result, score), lowest.chars, stock.chars });
}

static void print_variants(FILE *out, const struct result *result)
{
	const char *work = result->row->work;

	/* The key that varies is the row's last, and its values go beside their figures. */
	fprintf(out, "| %s | %s | `%.*s` |", result->row->name, result_placement_name(result),
		(int)(strrchr(work, '=') + 1 - work), work);
	for (unsigned i = 0; i < result->count; i++) {
		const char *value = strrchr(result->series[i].label, '=');

		fprintf(out, "%s `%s` %s", i ? "," : "", value ? value + 1 : "",
			format_figure(&result->series[i]).chars);
	}
	fputs(" |\n", out);
}

static void print_curve(FILE *out, const struct result *result)
{
	const struct series *largest = &result->series[result->count - 1];
	struct score score = result_score(result);

	fprintf(out, "| %s | %s | %s | %s | ", result->row->name, result_placement_name(result),
		format_figure(result->series).chars, format_figure(largest).chars);
	if (score.step)
		fprintf(out, "%.2fx, from %s at %s to %s at %s", score.value,
			format_figure(score.step - 1).chars,
			format_size(score.step[-1].work.size).chars,
			format_figure(score.step).chars, format_size(score.step->work.size).chars);
	fprintf(out, " | <= %gx | %s |\n", result->row->target, verdict(result, score));
}

void report_row(FILE *out, const struct result *result)
{
	static void (*const printers[])(
		FILE *, const struct result *) = { print_targets, print_variants, print_curve };

	printers[result->section->layout](out, result);
}

void report_markdown(FILE *out, const struct result *results, const struct options *options)
{
	const struct section *section = NULL;

	fprintf(out, "%s. Medians of %u rounds of %g s.\n", describe_machine().chars,
		options->rounds, options->seconds);
	for (const struct result *result = results; result; result = result->next) {
		if (!result->section)
			continue;
		if (result->section != section)
			report_heading(out, result->section);
		section = result->section;
		report_row(out, result);
	}
}
