/*
 * A flame graph in one SVG file, complete without its script, which adds zoom and search. It hangs
 * from its root, or the first screen of a deep one would hold only the tips of a few towers.
 */
#include "render/profile_words.h"

#include "base/embed.h"
#include "base/text.h"
#include "query/cause.h"
#include "query/origin.h"
#include "query/stacks.h"
#include "render/metric_words.h"
#include "result/topdown.h"
#include "symbol/shorten.h"

#include <math.h>

EMBED(flame_script, "lib/render/flame.js");
EMBED(flame_style, "lib/render/flame.css");

enum {
	ROW = 17,
	NOTES_TOP = 44, /* the first line below the title */
	NOTE_LINE = 16,
	CONTROLS = 44,    /* the height of the search field and of the line below it */
	TITLE_WIDTH = 80, /* characters; these two fit a window of 900 pixels */
	NOTE_WIDTH = 130,
	MOST_WARNINGS = 10,
	MOST_NAMED = 3,
	BOTTOM = 12,
	MOST_BOXES = 100000,
	NARROWEST = 10000, /* a box is at least one part in this many */
	LONGEST_NAME = 2000,
	LABEL_WIDTH = 60,
	LEGEND = 24,
	SWATCHES = 5,
	SWATCH_WIDTH = 76,
	LETTER_WIDTH = 7,
	SCALE_WIDTH = 200, /* a box of one part in this many may set the ends of the scale */
};

#define GREY "#c8c8c8"

/* Light enough for black text, also when put_palette() darkens them. */
static const struct palette {
	const char *name;
	int colour[3];
} palettes[ORIGIN_KINDS] = {
	[ORIGIN_USER] = {"user code", {238, 142, 84}},
	[ORIGIN_KERNEL] = {"kernel", {112, 168, 232}},
	[ORIGIN_GENERATED] = {"generated (JIT)", {120, 208, 160}},
	[ORIGIN_PYTHON] = {"Python", {238, 222, 84}},
	[ORIGIN_NONE] = {"not code", {200, 200, 200}},
};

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
	size_t roots;         /* the levels of threads, ranks and the like, above the code */
	struct strings notes; /* the lines below the title */
	size_t first_warning; /* among those */
	size_t top;           /* where the boxes start */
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

static void put_scale(const struct graph *graph)
{
	const struct query_metric *metric = graph->metric;
	const int count = graph->most > graph->least ? SWATCHES : 1;
	scoped(freep) char *title = xasprintf(
		"%s %s%s%s", metric->stored->name, metric_words_unit(metric),
		metric->reason ? " has no figure: "
		: metric->read ? " (read at another event's samples, so only right for long calls)"
			       : "",
		metric->reason ?: "");

	for (int i = 0; i < count; i++)
		put_swatch(graph, i,
			   graph->least + (graph->most - graph->least) * i / (SWATCHES - 1));
	put_swatch(graph, count, NAN);
	fprintf(graph->out, "<text x=\"%d\" y=\"12.5\">", (count + 2) * SWATCH_WIDTH - 24);
	put_text(title, graph->out);
	fputs("</text>\n", graph->out);
}

static unsigned int hash_text(const char *text)
{
	unsigned int hash = 2166136261U;

	for (size_t i = 0; text[i] && i < LONGEST_NAME; i++)
		hash = (hash ^ (unsigned char)text[i]) * 16777619U;
	return hash >> 8;
}

static void put_change(double before, double after, FILE *out)
{
	const int pale = 240 - (int)(140 * fabs(after - before) / fmax(fmax(before, after), 1));

	fprintf(out, "#%02x%02x%02x", after > before ? 240 : pale, pale,
		after < before ? 240 : pale);
}

/* `shift` lightens or darkens it a little, so that neighbours differ. */
static void put_palette(enum origin_kind kind, bool inlined, int shift, FILE *out)
{
	fputc('#', out);
	for (size_t i = 0; i < ARRAY_LEN(palettes->colour); i++) {
		const int level = palettes[kind].colour[i] + shift;

		fprintf(out, "%02x", inlined ? (level + 255) / 2 : level);
	}
}

static enum origin_kind kind_of(const struct graph *graph, const struct stacks_node *node)
{
	const struct profile *profile = graph->query->profile;

	if (node->depth <= graph->roots)
		return ORIGIN_NONE;

	const struct stacks_name *frame = stacks_name(&graph->stacks, node);

	return origin_kind(frame->text,
			   profile_text(profile, profile_module(profile, frame->module)->path));
}

static void put_colour(const struct graph *graph, const struct stacks_node *node)
{
	const enum origin_kind kind = kind_of(graph, node);

	if (kind == ORIGIN_NONE) {
		fputs(GREY, graph->out);
		return;
	}

	const struct stacks_name *frame = stacks_name(&graph->stacks, node);

	put_palette(kind, !frame->real, (int)(hash_text(frame->text) % 25) - 12, graph->out);
}

/* Starts an entry of the legend at *x, and moves that on. The caller gives its colour. */
static void begin_key(const char *name, size_t *x, FILE *out)
{
	fprintf(out, "<text x=\"%zu\" y=\"12.5\">%s</text>", *x + ROW + 4, name);
	fprintf(out, "<rect x=\"%zu\" width=\"%d\" height=\"%d\" fill=\"", *x, ROW, ROW);
	*x += 2 * (size_t)ROW + LETTER_WIDTH * strlen(name);
}

static void put_change_keys(FILE *out)
{
	static const char *const names[] = {"shrank", "the same", "grew"};
	static const double afters[] = {1, 4, 16};

	for (size_t i = 0, x = 0; i < ARRAY_LEN(names); i++) {
		begin_key(names[i], &x, out);
		put_change(afters[1], afters[i], out);
		fputs("\"/>\n", out);
	}
}

/* Only those that the graph has. */
static void put_kind_keys(const struct graph *graph)
{
	bool has_kind[ORIGIN_KINDS] = {0};
	enum origin_kind inlined = ORIGIN_NONE;
	size_t x = 0;

	vec_each(box, &graph->boxes) {
		const enum origin_kind kind = kind_of(graph, &box->node);

		has_kind[kind] |= box->node.depth > 0;
		if (kind < inlined && !stacks_name(&graph->stacks, &box->node)->real)
			inlined = kind;
	}
	for (enum origin_kind kind = 0; kind < ORIGIN_KINDS; kind++) {
		if (!has_kind[kind])
			continue;
		begin_key(palettes[kind].name, &x, graph->out);
		put_palette(kind, false, 0, graph->out);
		fputs("\"/>\n", graph->out);
	}
	if (inlined == ORIGIN_NONE)
		return;
	begin_key("paler: inlined", &x, graph->out);
	put_palette(inlined, true, 0, graph->out);
	fputs("\"/>\n", graph->out);
}

static void put_legend(const struct graph *graph)
{
	fprintf(graph->out, "<svg id=\"legend\" x=\"1%%\" y=\"%zu\">\n", graph->top - LEGEND);
	if (graph->metric)
		put_scale(graph);
	else if (graph->query->base)
		put_change_keys(graph->out);
	else
		put_kind_keys(graph);
	fputs("</svg>\n", graph->out);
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
	else if (graph->query->base)
		put_change(query_per_run(graph->query->base, node->weight[1]),
			   query_per_run(graph->query, node->weight[0]), out);
	else
		put_colour(graph, node);
	fputs("\"/><text x=\"4\" y=\"12.5\">", out);
	put_text(label, out);
	fputs("</text></svg>\n", out);
}

/* SVG does not wrap text. */
static void add_note(struct graph *graph, const char *text)
{
	scoped(freep) char *start = xstrndup(text, LONGEST_NAME);
	scoped(freep) char *safe = text_safe(start);

	for (const char *at = safe; *at;) {
		const size_t len = text_line(at, NOTE_WIDTH);

		vec_push(&graph->notes, xstrndup(at, len));
		at += len + strspn(at + len, " ");
	}
}

static void write_notes(struct graph *graph)
{
	const struct profile_info *info = &graph->query->info;
	scoped(strings_free) struct strings parts = {0}, warnings = {0};

	vec_push(&parts, words_headline(graph->query, &graph->summary));
	if (info->backend)
		strings_add(&parts, "back end %s", info->backend);
	if (info->filter)
		strings_add(&parts, "%s", info->filter);
	if (graph->pruned)
		strings_add(&parts, "the smallest frames are left out");

	scoped(freep) char *summary = strings_join(&parts, "; ");

	add_note(graph, summary);
	graph->first_warning = graph->notes.len;
	for (size_t i = 0; i < info->warnings.len && i < MOST_WARNINGS; i++)
		strings_add(&warnings, "Warning: %s", info->warnings.at[i].text);
	if (info->warnings.len > MOST_WARNINGS)
		strings_add(&warnings, "The text report has %zu more.",
			    info->warnings.len - MOST_WARNINGS);
	vec_each(warning, &warnings)
		add_note(graph, *warning);
}

/* Such as "nginx (9 processes), php (4 processes)"; or NULL if the profile names none. */
static char *name_processes(const struct query *query)
{
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_COMM, false);
	scoped(strings_free) struct strings names = {0};
	size_t more = 0;

	vec_each(row, &rows) {
		const char *name = profile_text(query->profile, row->key.task.process);

		if (*name && names.len == MOST_NAMED)
			more++;
		else if (*name && row->processes > 1)
			strings_add(&names, "%s (%zu processes)", name, row->processes);
		else if (*name)
			strings_add(&names, "%s", name);
	}
	if (more)
		strings_add(&names, "and %zu more", more);
	return names.len ? strings_join(&names, ", ") : NULL;
}

/*
 * Where pmutool attached, a profile has the ids in place of a command, and they tell a reader
 * little.
 */
static char *title_of(const struct query *query)
{
	const char *command = query->info.command;
	const bool is_named = command && !text_after(command, "process id '") &&
			      !text_after(command, "thread id '");
	scoped(freep) char *names = is_named ? NULL : name_processes(query);
	scoped(freep) char *title = text_safe(names ?: command ?: "Flame graph");
	size_t len = strnlen(title, TITLE_WIDTH);

	while ((title[len] & 0xc0) == 0x80) /* inside a character */
		len--;
	return xasprintf("%.*s%s", (int)len, title, title[len] ? "..." : "");
}

static void put_heading(const struct graph *graph, const char *title)
{
	const size_t controls = NOTES_TOP + graph->notes.len * NOTE_LINE - NOTE_LINE / 2;
	FILE *out = graph->out;

	fputs("<g><title>", out);
	put_text(graph->query->info.command ?: title, out);
	fputs("</title><text id=\"heading\" x=\"1%\" y=\"24\">", out);
	put_text(title, out);
	fputs("</text></g>\n", out);
	for (size_t i = 0; i < graph->notes.len; i++) {
		fprintf(out, "<text class=\"%s\" x=\"1%%\" y=\"%zu\">",
			i < graph->first_warning ? "summary" : "warning",
			NOTES_TOP + i * NOTE_LINE);
		put_text(graph->notes.at[i], out);
		fputs("</text>\n", out);
	}
	fprintf(out,
		"<text id=\"details\" x=\"1%%\" y=\"%zu\"></text>\n"
		"<foreignObject x=\"1%%\" y=\"%zu\" width=\"98%%\" height=\"28\">"
		"<div xmlns=\"http://www.w3.org/1999/xhtml\" id=\"controls\">"
		"<input id=\"search\" type=\"search\" placeholder=\"Search (/)\" "
		"aria-label=\"Search\"/>"
		"<button id=\"reset\">Reset (Esc)</button><span id=\"matched\"></span></div>"
		"</foreignObject>\n",
		controls + CONTROLS - 2, controls);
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
		.roots =
			(size_t)__builtin_popcount(sort_set(&style->sort) & ~(unsigned int)BY_CODE),
		.out = out};

	lay_out(&graph);
	if (metric)
		measure_boxes(&graph);
	write_notes(&graph);
	graph.top = NOTES_TOP + graph.notes.len * NOTE_LINE + CONTROLS + LEGEND;

	const size_t levels = graph.boxes.at[graph.boxes.len - 1].node.depth;
	scoped(freep) char *title = title_of(query);

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n"
		"<title>",
		graph.top + (levels + 1) * ROW + BOTTOM);
	put_text(title, out);
	fprintf(out,
		"</title>\n<style><![CDATA[\n%s]]></style>\n<rect width=\"100%%\" height=\"100%%\" "
		"fill=\"#fff\"/>\n",
		flame_style);
	put_heading(&graph, title);
	put_legend(&graph);
	fputs("<svg id=\"boxes\" x=\"1%\" width=\"98%\">\n", out);
	vec_each(box, &graph.boxes)
		put_box(&graph, box);
	fprintf(out, "</svg>\n<script type=\"text/javascript\"><![CDATA[\n%s]]></script>\n</svg>\n",
		flame_script);
	vec_free(&graph.boxes);
	strings_free(&graph.notes);
	stacks_free(&graph.stacks);
}
