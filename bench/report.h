/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Presents results: as text, as Markdown tables, as JSON and as a plot. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

/* Short text that can be returned by value, and so used among printf's arguments. */
struct text {
	char chars[160];
};

struct text format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct text format_size(uint64_t bytes);
struct text describe_machine(void);

/* Every series of one result, a line each. */
void report_details(FILE *out, const struct result *result);

void report_heading(FILE *out, const struct section *section);
void report_row(FILE *out, const struct result *result);

/* These take a whole list of results. */
void report_markdown(FILE *out, const struct result *results, const struct options *options);
void report_json(FILE *out, const struct result *results, const struct options *options);
void report_svg(FILE *out, const struct result *results, const struct options *options);

#endif
