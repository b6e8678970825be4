/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Draws results as SVG: each ratio against its target, and throughput against size. */
#include <math.h>

#include "report.h"

enum {
	WIDTH = 800,
	LEFT = 170,
	SPAN = 500,
	TITLE = 40,
	AXIS = 40,
	BAR = 18,
	CURVES = 300
};

/* Both axes of ratio and of throughput are logarithmic, between these powers. */
enum {
	LEAST_RATIO_LOG2 = -3,
	MOST_RATIO_LOG2 = 5,
	LEAST_GBS_LOG10 = -3,
	MOST_GBS_LOG10 = 2
};
enum {
	MOST_SIZE_LOG2 = 28
};

static double fraction(double value, double least, double most)
{
	return (fmin(fmax(value, least), most) - least) / (most - least);
}

static void label(FILE *out, double x, double y, const char *anchor, const char *text)
{
	fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, text);
}

static void line(FILE *out, double x1, double y1, double x2, double y2, const char *colour)
{
	fprintf(out, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='1.5'/>\n", x1, y1,
		x2, y2, colour);
}

static bool has_bar(const struct result *result)
{
	return result->section && result->row->peer && result->row->target != NO_TARGET &&
	       !isnan(result_score(result).value);
}

static bool has_curve(const struct result *result)
{
	return result->section && result->section->layout == LAYOUT_CURVES;
}

static double ratio_x(double ratio)
{
	return LEFT + SPAN * fraction(log2(ratio), LEAST_RATIO_LOG2, MOST_RATIO_LOG2);
}

static void draw_bars(FILE *out, const struct result *results, unsigned bars)
{
	double y = TITLE, bottom = TITLE + bars * BAR;

	label(out, LEFT, TITLE - 14, "start",
	      "Speed relative to the peer. The tick is the target.");
	for (int power = LEAST_RATIO_LOG2; power <= MOST_RATIO_LOG2; power++) {
		double x = ratio_x(exp2(power));

		line(out, x, TITLE, x, bottom, power ? "#eee" : "#999");
		label(out, x, bottom + 16, "middle", format_text("%gx", exp2(power)).chars);
	}
	for (const struct result *result = results; result; result = result->next) {
		struct score score = result_score(result);
		double target = ratio_x(result->row->target);

		if (!has_bar(result))
			continue;
		fprintf(out, "<rect x='%d' y='%.1f' width='%.1f' height='%d' fill='%s'/>\n", LEFT,
			y + 3, ratio_x(score.value) - LEFT, BAR - 6,
			score.met ? "#56b4e9" : "#e69f00");
		line(out, target, y + 1, target, y + BAR - 1, "#000");
		label(out, LEFT - 8, y + 13, "end",
		      format_text("%s, %s", result->row->name, result_placement_name(result))
			      .chars);
		label(out, fmax(ratio_x(score.value), target) + 6, y + 13, "start",
		      format_text("%.2fx", score.value).chars);
		y += BAR;
	}
}

static double size_x(uint64_t size)
{
	return LEFT + SPAN * fraction(log2((double)size), 0, MOST_SIZE_LOG2);
}

static double throughput_y(double top, double gbs)
{
	return top + CURVES * (1 - fraction(log10(gbs), LEAST_GBS_LOG10, MOST_GBS_LOG10));
}

static void draw_curves(FILE *out, const struct result *results, double top)
{
	static const char *const colours[] = { "#0072b2", "#e69f00", "#009e73", "#d55e00",
					       "#cc79a7", "#56b4e9", "#000" };
	unsigned drawn = 0;

	label(out, LEFT, top - 14, "start", "Throughput by message size");
	for (int power = LEAST_GBS_LOG10; power <= MOST_GBS_LOG10; power++) {
		double y = throughput_y(top, exp10(power));

		line(out, LEFT, y, LEFT + SPAN, y, "#eee");
		label(out, LEFT - 8, y + 4, "end", format_text("%g GB/s", exp10(power)).chars);
	}
	for (uint64_t size = 1; size >> MOST_SIZE_LOG2 <= 1; size *= 16) {
		line(out, size_x(size), top, size_x(size), top + CURVES, "#eee");
		label(out, size_x(size), top + CURVES + 16, "middle", format_size(size).chars);
	}
	for (const struct result *result = results; result; result = result->next) {
		const char *colour = colours[drawn % COUNT_OF(colours)];
		double y = top + 10 + drawn * BAR;

		if (!has_curve(result))
			continue;
		fprintf(out, "<polyline fill='none' stroke-width='1.5' stroke='%s' points='",
			colour);
		for (unsigned i = 0; i < result->count; i++) {
			const struct series *point = &result->series[i];

			if (point->outcome.verdict == RUN_OK)
				fprintf(out, "%.1f,%.1f ", size_x(point->work.size),
					throughput_y(top,
						     (double)point->work.size / point->median));
		}
		fputs("'/>\n", out);
		line(out, LEFT + SPAN + 10, y, LEFT + SPAN + 30, y, colour);
		label(out, LEFT + SPAN + 36, y + 4, "start", result->row->name);
		drawn++;
	}
}

void report_svg(FILE *out, const struct result *results, const struct options *options)
{
	unsigned bars = 0, curves = 0, bars_height;

	(void)options;
	for (const struct result *result = results; result; result = result->next) {
		bars += has_bar(result);
		curves += has_curve(result);
	}
	bars_height = bars ? TITLE + bars * BAR + AXIS : 0;
	fprintf(out,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%u' "
		"font-family='sans-serif' font-size='12'>\n"
		"<rect width='100%%' height='100%%' fill='#fff'/>\n",
		WIDTH, bars_height + (curves ? TITLE + CURVES + AXIS : 0));
	if (bars)
		draw_bars(out, results, bars);
	if (curves)
		draw_curves(out, results, bars_height + TITLE);
	fputs("</svg>\n", out);
}
