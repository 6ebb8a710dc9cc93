/*
 * A flame graph in one SVG file, complete without its script, which adds zoom and search. It hangs
 * from its root, or the first screen of a deep one would hold only the tips of a few towers.
 */
#include "render/profile_words.h"

#include "base/text.h"
#include "query/cause.h"
#include "query/stacks.h"
#include "render/metric_words.h"
#include "result/topdown.h"
#include "symbol/shorten.h"

#include <math.h>

#define EMBED(symbol, path) \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char symbol[] __attribute__((visibility("hidden")))

EMBED(flame_script, "lib/render/flame.js");
EMBED(flame_style, "lib/render/flame.css");

enum {
	ROW = 17,
	TOP = 104,
	BOTTOM = 12,
	MOST_BOXES = 100000,
	NARROWEST = 10000, /* a box is at least one part in this many */
	LONGEST_NAME = 2000,
	LABEL_WIDTH = 60,
	LEGEND = 24,
	SWATCHES = 5,
	SWATCH_WIDTH = 76,
	SCALE_WIDTH = 200, /* a box of one part in this many may set the ends of the scale */
};

#define GREY "#c8c8c8"

struct box {
	struct stacks_node node;
	uint64_t start;
	struct estimate figure;
};

struct graph {
	const struct query *query;
	struct breakdown_summary summary;
	struct stacks stacks;
	struct {
		VEC(struct box);
	} boxes;
	bool pruned;
	const struct query_metric *metric; /* that gives the colours, or NULL */
	double least, most;                /* the ends of their scale */
	size_t top;
	FILE *out;
};

static void put_text(const char *text, FILE *out)
{
	scoped(freep) char *start = xstrndup(text, LONGEST_NAME);
	scoped(freep) char *safe = text_safe(start);

	for (const char *at = safe; *at; at++) {
		/* U+FFFE and U+FFFF are valid UTF-8, but not valid XML. */
		if (text_after(at, "\xef\xbf\xbe") || text_after(at, "\xef\xbf\xbf")) {
			fputs("&#xfffd;", out);
			at += 2;
		} else if (strchr("<>&\"'", *at)) {
			fprintf(out, "&#%d;", *at);
		} else {
			fputc(*at, out);
		}
	}
}

/* Level by level, so that the limit on boxes drops the deepest. */
static void lay_out(struct graph *graph)
{
	const struct stacks_node root = stacks_root(&graph->stacks);

	vec_push(&graph->boxes, {.node = root});
	for (size_t i = 0; i < graph->boxes.len; i++) {
		struct stacks_nodes children =
			stacks_children(&graph->stacks, &graph->boxes.at[i].node);
		uint64_t start = graph->boxes.at[i].start;

		vec_each(child, &children) {
			if (graph->boxes.len < MOST_BOXES &&
			    child->weight[0] > root.weight[0] / NARROWEST)
				vec_push(&graph->boxes, {*child, .start = start});
			else
				graph->pruned |= child->weight[0] > 0;
			start += child->weight[0];
		}
		vec_free(&children);
	}
}

/* Unless one is named, it is the largest loss. A comparison has colours of its own. */
static const struct query_metric *choose_metric(const struct query *query)
{
	if (query->colouring || query->ranking || query->base)
		return query->colouring ?: query->ranking;

	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_profile(query);

	vec_each(tree, &trees) {
		const struct topdown_part *part = tree->loss.cause ?: tree->loss.pair[0];

		if (part)
			return part->metric;
	}
	return NULL;
}

static void measure_boxes(struct graph *graph)
{
	uint64_t values[PROFILE_MAX_COLUMNS];

	vec_each(box, &graph->boxes) {
		box->figure =
			estimate_metric(graph->metric, stacks_sums(graph->query, &graph->stacks,
								   &box->node, false, values));
		if (box->node.weight[0] < graph->summary.now.self.weight / SCALE_WIDTH)
			continue;
		graph->least = fmin(graph->least, box->figure.value);
		graph->most = fmax(graph->most, box->figure.value);
	}
}

/* From a pale yellow to red, or to green where more is better. */
static void put_shade(const struct graph *graph, double value)
{
	static const double pale[] = {255, 247, 200}, deep[][3] = {{232, 78, 52}, {52, 168, 110}};
	const double *end = deep[cause_is_benefit(graph->metric)];
	const double part = fmin(fmax((value - graph->least) / (graph->most - graph->least), 0), 1);

	fputs(isnan(value) ? GREY : "#", graph->out);
	for (size_t i = 0; !isnan(value) && i < ARRAY_LEN(pale); i++)
		fprintf(graph->out, "%02x", (int)(pale[i] + part * (end[i] - pale[i])));
}

static void put_swatch(const struct graph *graph, int place, double value)
{
	scoped(freep) char *text =
		metric_words(graph->metric, (struct estimate){value, NAN, NAN, value}, WORDS_VALUE);

	fprintf(graph->out, "<rect x=\"%d\" width=\"%d\" height=\"%d\" fill=\"",
		place * SWATCH_WIDTH, SWATCH_WIDTH * (isnan(value) ? 3 : 2) / 2, ROW);
	put_shade(graph, value);
	fprintf(graph->out, "\"/><text x=\"%d\" y=\"12.5\">%s</text>\n", place * SWATCH_WIDTH + 4,
		isnan(value) ? "too few samples" : text);
}

static void put_legend(const struct graph *graph)
{
	const struct query_metric *metric = graph->metric;
	const int count = graph->most > graph->least ? SWATCHES : 1;
	scoped(freep) char *title = xasprintf(
		"%s %s%s%s", metric->stored->name, metric_words_unit(metric),
		metric->reason ? " has no figure: "
		: metric->read ? " (read at another event's samples, so only right for long calls)"
			       : "",
		metric->reason ?: "");

	fprintf(graph->out, "<svg id=\"legend\" x=\"1%%\" y=\"%d\">\n", TOP);
	for (int i = 0; i < count; i++)
		put_swatch(graph, i,
			   graph->least + (graph->most - graph->least) * i / (SWATCHES - 1));
	put_swatch(graph, count, NAN);
	fprintf(graph->out, "<text x=\"%d\" y=\"12.5\">", (count + 2) * SWATCH_WIDTH - 24);
	put_text(title, graph->out);
	fputs("</text></svg>\n", graph->out);
}

static unsigned int hash_text(const char *text)
{
	unsigned int hash = 2166136261U;

	for (size_t i = 0; text[i] && i < LONGEST_NAME; i++)
		hash = (hash ^ (unsigned char)text[i]) * 16777619U;
	return hash >> 8;
}

static void put_colour(const struct graph *graph, const struct stacks_node *node, const char *name,
		       bool real)
{
	const unsigned int hash = hash_text(name);

	if (graph->query->base) {
		const double before = query_per_run(graph->query->base, node->weight[1]);
		const double after = query_per_run(graph->query, node->weight[0]);
		const int pale =
			240 - (int)(140 * fabs(after - before) / fmax(fmax(before, after), 1));

		fprintf(graph->out, "#%02x%02x%02x", after > before ? 240 : pale, pale,
			after < before ? 240 : pale);
	} else if (!node->depth || name[0] == '[') {
		fputs(GREY, graph->out);
	} else if (real) {
		fprintf(graph->out, "#%02x%02x%02x", 236 + hash % 20, 130 + hash / 20 % 90,
			70 + hash / 1800 % 30);
	} else {
		fprintf(graph->out, "#%02x%02x%02x", 130 + hash % 30, 200 + hash / 30 % 20, 205);
	}
}

/* An inner <svg> clips its label, so the graph fits any window with no text to measure. */
static void put_box(const struct graph *graph, const struct box *box)
{
	const struct stacks_node *node = &box->node;
	const struct stacks_name *frame = node->depth ? stacks_name(&graph->stacks, node) : NULL;
	const char *name = frame ? frame->text : "all";
	const uint64_t whole = graph->summary.now.self.weight;
	scoped(freep) char *label = shorten_details(name, LABEL_WIDTH);
	scoped(freep) char *description =
		words_box(graph->query, &graph->stacks, node, graph->metric, box->figure);
	FILE *out = graph->out;

	fprintf(out,
		"<svg class=\"box\" x=\"%.7f%%\" y=\"%zu\" width=\"%.7f%%\" height=\"%d\"><title>",
		percent_of(box->start, whole), graph->top + node->depth * ROW,
		frame ? percent_of(node->weight[0], whole) : 100, ROW);
	put_text(name, out);
	fputc('\n', out);
	put_text(description, out);
	fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", out);
	if (graph->metric)
		put_shade(graph, box->figure.value);
	else
		put_colour(graph, node, name, !frame || frame->real);
	fputs("\"/><text x=\"4\" y=\"12.5\">", out);
	put_text(label, out);
	fputs("</text></svg>\n", out);
}

static void put_line(const char *id, int y, const char *text, FILE *out)
{
	fprintf(out, "<text id=\"%s\" x=\"1%%\" y=\"%d\">", id, y);
	put_text(text, out);
	fputs("</text>\n", out);
}

static void put_heading(const struct graph *graph)
{
	const struct profile_info *info = &graph->query->info;
	scoped(strings_free) struct strings notes = {0};

	vec_push(&notes, words_headline(graph->query, &graph->summary));
	if (info->backend)
		strings_add(&notes, "back end %s", info->backend);
	if (info->filter)
		strings_add(&notes, "%s", info->filter);
	if (graph->query->base && !graph->metric)
		strings_add(&notes, "red grew and blue shrank");
	if (graph->pruned)
		strings_add(&notes, "the smallest frames are left out");
	vec_each(warning, &info->warnings)
		strings_add(&notes, "warning: %s", warning->text);

	scoped(freep) char *summary = strings_join(&notes, "; ");

	put_line("heading", 24, info->command ?: "Flame graph", graph->out);
	put_line("summary", 44, summary, graph->out);
	put_line("details", 94, "", graph->out);
	fputs("<foreignObject x=\"1%\" y=\"52\" width=\"98%\" height=\"28\">"
	      "<div xmlns=\"http://www.w3.org/1999/xhtml\" id=\"controls\">"
	      "<input id=\"search\" type=\"search\" placeholder=\"Search (/)\" "
	      "aria-label=\"Search\"/>"
	      "<button id=\"reset\">Reset (Esc)</button><span id=\"matched\"></span></div>"
	      "</foreignObject>\n",
	      graph->out);
}

void profile_print_flame(const struct query *query, const struct profile_style *style, FILE *out)
{
	const struct query_metric *metric = choose_metric(query);
	struct graph graph = {
		query,
		breakdown_summarize(query),
		stacks_build(query, (struct stacks_form){style->inlined, .measured = metric,
							 .by = style->sort}),
		.metric = metric,
		.top = metric ? TOP + LEGEND : TOP,
		.out = out};

	lay_out(&graph);
	if (metric)
		measure_boxes(&graph);

	const size_t levels = graph.boxes.at[graph.boxes.len - 1].node.depth;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n"
		"<style><![CDATA[\n%s]]></style>\n<rect width=\"100%%\" height=\"100%%\" "
		"fill=\"#fff\"/>\n",
		graph.top + (levels + 1) * ROW + BOTTOM, flame_style);
	put_heading(&graph);
	if (metric)
		put_legend(&graph);
	fputs("<svg id=\"boxes\" x=\"1%\" width=\"98%\">\n", out);
	vec_each(box, &graph.boxes)
		put_box(&graph, box);
	fprintf(out, "</svg>\n<script type=\"text/javascript\"><![CDATA[\n%s]]></script>\n</svg>\n",
		flame_script);
	vec_free(&graph.boxes);
	stacks_free(&graph.stacks);
}
