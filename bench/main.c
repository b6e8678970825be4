/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ibv_exp_bench: chooses what to measure from the command line, and writes the reports. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

static struct options options = { .rounds = 7, .seconds = 0.05, .check = true };
static bool with_peers;
static const char *output_prefix;
static char overrides[1024];
static struct result *results, **last_result = &results;

static void print_help(void)
{
	printf("Usage: ibv_exp_bench [OPTION]... [SECTION|ROW]... [KEY=VALUE[,VALUE]...]...\n"
	       "Measures sections, rows, or the workload that the keys describe.\n"
	       "With none of them, measures every section that needs only the software device.\n\n"
	       "  -p, --peers         also measure the peers of a row or a workload\n"
	       "  -r, --rounds N      interleaved rounds (7)\n"
	       "  -s, --seconds S     length of each (0.05)\n"
	       "  -b, --both          wait for the CPUs to be both near and far, and show each\n"
	       "  -n, --no-check      leave out the pass that verifies payloads\n"
	       "  -u, --ucx PROGRAM   a ucx_perftest to try; may be repeated (the one in PATH)\n"
	       "  -o, --output PREFIX write PREFIX.md, PREFIX.json and PREFIX.svg\n"
	       "      --smoke         run everything briefly; the figures mean nothing\n"
	       "  -l, --list          list sections and rows\n\n"
	       "Keys, with the default first:\n");
	workload_print_keys(stdout);
}

static void print_list(void)
{
	for (const struct section *section = sections; section->name; section++) {
		printf("%s\n", section->name);
		for (const struct row *row = section->rows; row->name; row++)
			printf("  %-20s %s%s%s\n", row->name, row->work,
			       row->peer ? "  against  " : "", row->peer ? row->peer : "");
	}
}

static double number_between(const char *name, double least, double most)
{
	char *end;
	double number = strtod(optarg, &end);

	if (*end || !(number >= least && number <= most))
		errx(2, "--%s %s: expected a number from %g to %g", name, optarg, least, most);
	return number;
}

static void parse_options(int argc, char **argv)
{
	static const struct option names[] = {
		{ "peers", no_argument, NULL, 'p' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "seconds", required_argument, NULL, 's' },
		{ "both", no_argument, NULL, 'b' },
		{ "no-check", no_argument, NULL, 'n' },
		{ "ucx", required_argument, NULL, 'u' },
		{ "output", required_argument, NULL, 'o' },
		{ "smoke", no_argument, NULL, 'S' },
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, "pr:s:bnu:o:lh", names, NULL)) != -1;) {
		switch (option) {
		case 'p':
			with_peers = true;
			break;
		case 'r':
			options.rounds = (unsigned)number_between("rounds", 1, MAX_ROUNDS);
			break;
		case 's':
			options.seconds = number_between("seconds", 0.0001, 600);
			break;
		case 'b':
			options.both_placements = true;
			break;
		case 'n':
			options.check = false;
			break;
		case 'u':
			if (options.ucx_count == MAX_UCX_PROGRAMS)
				errx(2, "--ucx may be given at most %d times", MAX_UCX_PROGRAMS);
			options.ucx_programs[options.ucx_count++] = optarg;
			break;
		case 'o':
			output_prefix = optarg;
			break;
		case 'S':
			options.smoke = true;
			options.rounds = 1;
			options.seconds = 0.0005;
			break;
		case 'l':
			print_list();
			exit(0);
		case 'h':
			print_help();
			exit(0);
		default:
			exit(2);
		}
	}
	if (!options.ucx_count)
		options.ucx_programs[options.ucx_count++] = "ucx_perftest";
}

static void measure(const struct section *section, const struct row *row, bool peers,
		    void (*report)(FILE *, const struct result *))
{
	struct result *result = result_plan(section, row, overrides, peers, &options);

	result_measure(result, &options);
	for (const struct series *series = result->series; series < result->series + result->count;
	     series++)
		if (series->outcome.verdict != RUN_OK)
			warnx("%s %s: %s", row->name, series->label, series->outcome.reason);
	for (*last_result = result; *last_result; last_result = &(*last_result)->next)
		report(stdout, *last_result);
}

static void measure_section(const struct section *section)
{
	report_heading(stdout, section);
	for (const struct row *row = section->rows; row->name; row++)
		measure(section, row, true, report_row);
}

/* Finds a section, or a row and its section. */
static const struct section *find(const char *name, const struct row **row)
{
	for (const struct section *section = sections; section->name; section++) {
		*row = NULL;
		if (!strcmp(section->name, name))
			return section;
		for (*row = section->rows; (*row)->name; ++*row)
			if (!strcmp((*row)->name, name))
				return section;
	}
	errx(2, "%s: no such section or row; --list shows them", name);
}

static void save(const char *extension,
		 void (*write)(FILE *, const struct result *, const struct options *))
{
	char *path;
	FILE *file;

	if (asprintf(&path, "%s.%s", output_prefix, extension) < 0)
		err(1, "asprintf");
	/* Without a writer this only proves, before minutes are spent, that the file can be made.
	 */
	file = fopen(path, write ? "we" : "ae");
	if (file && write)
		write(file, results, &options);
	if (!file || ferror(file) || fclose(file))
		err(1, "%s", path);
	free(path);
}

static unsigned free_results_and_count_failures(void)
{
	unsigned failures = 0;

	while (results) {
		struct result *result = results;

		for (unsigned i = 0; i < result->count; i++)
			failures += result->series[i].outcome.verdict == RUN_FAILED;
		results = result->next;
		result_free(result);
	}
	return failures;
}

int main(int argc, char **argv)
{
	static const struct row workload = { "workload", overrides, NULL, NO_TARGET };
	const struct row *row;
	size_t used = 0;
	int names = 0;

	parse_options(argc, argv);
	for (int i = optind; i < argc; i++) {
		if (!strchr(argv[i], '=')) {
			find(argv[i], &row);
			argv[optind + names++] = argv[i];
			continue;
		}
		used += snprintf(overrides + used, sizeof(overrides) - used, " %s", argv[i]);
		if (used >= sizeof(overrides))
			errx(2, "the workload is longer than %zu characters", sizeof(overrides));
	}
	if (output_prefix)
		save("json", NULL);
	setlinebuf(stdout);

	for (int i = 0; i < names; i++) {
		const struct section *section = find(argv[optind + i], &row);

		if (row)
			measure(section, row, with_peers, report_details);
		else
			measure_section(section);
	}
	if (!names && used)
		measure(NULL, &workload, with_peers, report_details);
	for (const struct section *section = sections; !names && !used && section->name; section++)
		if (!section->on_request)
			measure_section(section);

	if (output_prefix) {
		save("md", report_markdown);
		save("json", report_json);
		save("svg", report_svg);
	}
	return free_results_and_count_failures() != 0;
}
