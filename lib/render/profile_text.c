/* The report for people: a header and a table, then callers and source lines. */
#include "render/profile_words.h"

#include "base/text.h"
#include "profile/comparison.h"
#include "profile/lookup.h"
#include "profile/origin.h"
#include "render/change_words.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	DEFAULT_ROWS = 20,
	SIDE_ROWS = 10,
	BAR_WIDTH = 8,
	MODULE_WIDTH = 20,
	FIGURE_WIDTH = 8, /* a percentage and its gap */
};

struct text_report {
	const struct profile *profile;
	const struct profile_style *style;
	struct breakdown_summary summary;
	struct breakdown_ipc ipc;
	bool with_totals, many_hosts;
	size_t reserved; /* columns beside a function's name */
	FILE *out;
};

static void print_verdict(const struct text_report *report)
{
	const struct change change = comparison_of_total(report->profile, &report->summary);
	scoped(freep) char *words = change_words(&change);

	terminal_paragraph(
		report->out, "Change    ", "%s, %s", words,
		change_is_beyond_noise(&change) ? "beyond the noise (*)"
		: change.noise_known            ? "within the noise"
		: change.has_interval
			? "allowing only for sampling: with one run a side the noise is unknown"
			: "but with one run a side the noise is unknown");
}

static void print_times(FILE *out, const char *title, const struct profile_info *info)
{
	scoped(freep) char *times = words_times(info);

	if (times)
		terminal_paragraph(out, title, "%s", times);
}

static bool ran_java(const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->modules.keys.len; i++)
		if (text_ends_with(profile_text(profile, profile_module(profile, i)->path),
				   "/libjvm.so"))
			return true;
	return false;
}

static void print_header(const struct text_report *report)
{
	const struct profile *profile = report->profile;
	const struct profile_info *info = &profile->info;
	const struct breakdown_summary *summary = &report->summary;
	scoped(freep) char *headline = words_headline(profile, summary);

	if (info->command)
		terminal_paragraph(report->out, "Command   ", "%.300s%s", info->command,
				   strlen(info->command) > 300 ? "..." : "");
	terminal_paragraph(report->out, "Event     ", "%s", headline);
	if (comparison_has_runs(profile))
		print_verdict(report);
	print_times(report->out, "Before    ", &profile->base_info);
	print_times(report->out, profile->compared ? "After     " : "Time      ", info);
	if (info->backend)
		terminal_paragraph(report->out, "Back end  ", "%s%s%s", info->backend,
				   info->reason ? ": " : "", info->reason ?: "");
	if (info->filter)
		terminal_paragraph(report->out, "Filter    ", "%s", info->filter);
	if (percent_of(summary->cut.weight, summary->all.weight) >= 0.05)
		terminal_paragraph(report->out, "Stacks    ",
				   "%.1f%% are cut off, so outer functions' totals are too low%s",
				   percent_of(summary->cut.weight, summary->all.weight),
				   ran_java(profile) ? "; give java -XX:+PreserveFramePointer"
						     : "");
	vec_each(warning, &info->warnings)
		terminal_paragraph(report->out, "Warning   ", "%s", *warning);
}

/* Solid for the function itself, in eighths of a column, and shaded for what it calls. */
static void add_bar(struct table *table, const struct breakdown_row *row, uint64_t whole)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	const bool draw = words_can_draw();
	const long self = lround(percent_of(row->self.weight, whole) * BAR_WIDTH * 8 / 100);
	const long total = lround(percent_of(row->total.weight, whole) * BAR_WIDTH / 100);
	char bar[BAR_WIDTH * sizeof("█")] = "";
	char *end = bar;

	for (long column = 0; column < BAR_WIDTH; column++) {
		const long filled = self - 8 * column;

		if (filled >= (draw ? 8 : 4))
			end = stpcpy(end, draw ? "█" : "#");
		else if (draw && filled > 0 && column + 1 >= total)
			end = stpcpy(end, eighths[filled]);
		else if (column < total)
			end = stpcpy(end, !draw ? "-" : filled >= 4 ? "█" : "░");
	}
	table_cell(table, "%s", bar);
	table_style(table, self >= 2 * BAR_WIDTH ? STYLE_RED : STYLE_YELLOW);
}

static void add_owned(struct table *table, char *text)
{
	table_cell(table, "%s", text);
	free(text);
}

static void add_change(const struct text_report *report, struct table *table, uint64_t before,
		       uint64_t after)
{
	const double change = profile_change(report->profile, before, after);

	add_owned(table, words_change(report->profile, before, after));
	table_style(table, change > 0 ? STYLE_RED : change < 0 ? STYLE_GREEN : STYLE_DIM);
}

static void add_noise(const struct text_report *report, struct table *table,
		      const struct breakdown_row *row)
{
	const struct profile *profile = report->profile;
	const struct change change = comparison_of_row(profile, &report->summary, row);

	table_style(table, change_style(&change));
	table_cell(table, "%s", change_is_beyond_noise(&change) ? "*" : "");
	if (!row->self.weight && !row->base_self.weight) {
		table_cell(table, "%s", "");
		return;
	}
	add_owned(table, words_amount(profile, profile->weight,
				      (uint64_t)fmin(ceil(change.margin), 9e18)));
	table_style(table, STYLE_DIM);
}

/* Gives about how wide they are. */
static size_t add_figure_columns(const struct text_report *report, struct table *table)
{
	const struct profile *profile = report->profile;
	size_t width = FIGURE_WIDTH + BAR_WIDTH + 2;

	if (profile->compared) {
		table_column(table, "Before", COLUMN_RIGHT);
		table_column(table, "After", COLUMN_RIGHT);
		table_column(table, "Self", COLUMN_RIGHT);
		if (comparison_knows_noise(profile)) {
			table_column(table, "", COLUMN_OPTIONAL);
			table_column(table, "Noise", COLUMN_RIGHT);
		}
		if (report->with_totals)
			table_column(table, "Total", COLUMN_RIGHT);
		return (report->with_totals ? 4U : 3U) * (FIGURE_WIDTH + 1) +
		       (comparison_knows_noise(profile) ? FIGURE_WIDTH + 4U : 0);
	}
	table_column(table, "Self", COLUMN_RIGHT);
	table_column(table, "", 0);
	if (report->with_totals)
		table_column(table, "Total", COLUMN_RIGHT);
	if (report->ipc.known)
		table_column(table, "IPC", COLUMN_RIGHT);
	for (size_t i = 0; i < profile->column_count; i++) {
		scoped(freep) char *title =
			xstrndup(profile_text(profile, profile->columns[i].name), 40);

		if (breakdown_is_extra(profile, i)) {
			table_column(table, title, COLUMN_RIGHT);
			width += MAX(strlen(title) + 2, FIGURE_WIDTH);
		}
	}
	return width + (size_t)(report->with_totals + report->ipc.known) * FIGURE_WIDTH;
}

static void add_figures(const struct text_report *report, struct table *table,
			const struct breakdown_row *row)
{
	const struct profile *profile = report->profile;
	const uint64_t whole = report->summary.all.weight;

	if (profile->compared) {
		words_percent_cell(table, row->base_self.weight, report->summary.base.weight);
		words_percent_cell(table, row->self.weight, whole);
		add_change(report, table, row->base_self.weight, row->self.weight);
		if (comparison_knows_noise(profile))
			add_noise(report, table, row);
		if (report->with_totals)
			add_change(report, table, row->base_total.weight, row->total.weight);
		return;
	}
	words_percent_cell(table, row->self.weight, whole);
	add_bar(table, row, whole);
	if (report->with_totals)
		words_percent_cell(table, row->total.weight, whole);
	if (report->ipc.known && row->values[report->ipc.cycles])
		table_cell(table, "%.2f", breakdown_ipc(report->ipc, row->values));
	else if (report->ipc.known)
		table_cell(table, "-");
	for (size_t i = 0; i < profile->column_count; i++) {
		if (breakdown_is_extra(profile, i))
			add_owned(table, words_amount(profile, i, row->values[i]));
	}
}

static void add_key_columns(struct table *table, enum breakdown_by by)
{
	static const char *const titles[] = {
		[BY_THREAD] = "Thread", [BY_PROCESS] = "Process", [BY_REGION] = "Region"};

	if (breakdown_is_by_task(by)) {
		table_column(table, titles[by], COLUMN_CUT);
		table_column(table, "PID", COLUMN_RIGHT | COLUMN_OPTIONAL);
		table_column(table, "TID", COLUMN_RIGHT | COLUMN_OPTIONAL);
		table_column(table, "Host", COLUMN_CUT | COLUMN_OPTIONAL);
		return;
	}
	if (by == BY_LINE || by == BY_DATA)
		table_column(table, by == BY_LINE ? "Line" : "Data address", COLUMN_CUT);
	if (by != BY_MODULE)
		table_column(table, "Function", COLUMN_CUT);
	if (by == BY_MODULE || by == BY_FUNCTION)
		table_column(table, "Module", COLUMN_CUT);
}

static void add_task(const struct text_report *report, struct table *table, enum breakdown_by by,
		     const struct breakdown_key *key)
{
	table_cell(table, "%s",
		   key->name ? profile_text(report->profile, key->name) : breakdown_no_name(by));
	table_cell(table, "%.0" PRIu64, key->pid);
	table_cell(table, "%.0" PRIu64, key->tid);
	table_cell(table, "%s",
		   report->many_hosts ? profile_text(report->profile, (uint32_t)key->host) : "");
}

static void add_key(const struct text_report *report, struct table *table, enum breakdown_by by,
		    const struct breakdown_row *row)
{
	const struct profile *profile = report->profile;
	const struct breakdown_key *key = &row->key;
	const char *module = key->module ? profile_module_name(profile, key->module) : "-";

	if (breakdown_is_by_task(by)) {
		add_task(report, table, by, key);
		return;
	}
	if (by == BY_DATA)
		table_cell(table, "0x%" PRIx64, key->address);
	else if (by == BY_LINE && key->line)
		table_cell(table, "%s:%" PRIu32, basename(profile_text(profile, key->file)),
			   key->line);
	else if (by == BY_LINE)
		table_cell(table, "%s", module);
	if (by != BY_MODULE)
		add_owned(table, words_function(profile_text(profile, key->name),
						row->real || by == BY_DATA, report->out,
						report->reserved));
	if (by == BY_FUNCTION && strlen(module) > MODULE_WIDTH && terminal_width(report->out))
		table_cell(table, "%.*s...", MODULE_WIDTH - 3, module);
	else if (by == BY_MODULE || by == BY_FUNCTION)
		table_cell(table, "%s", module);
}

static void print_rest(const struct text_report *report, const struct breakdown *rows, size_t shown)
{
	uint64_t weight = 0;

	for (size_t i = shown; i < rows->len; i++)
		weight += rows->at[i].self.weight;
	if (shown < rows->len)
		terminal_line(report->out, STYLE_DIM,
			      "and %zu more, with %.1f%% (--top N shows more)", rows->len - shown,
			      percent_of(weight, report->summary.all.weight));
}

static void print_table(struct text_report *report, const struct breakdown *rows,
			enum breakdown_by by, size_t most)
{
	scoped(table_freep) struct table *table = table_new();
	const size_t shown = MIN(rows->len, most);
	size_t beside = by == BY_FUNCTION ? strlen("Module") : MODULE_WIDTH;

	for (size_t i = 0; i < shown; i++) {
		const char *module = profile_module_name(report->profile, rows->at[i].key.module);

		beside = MAX(beside, strnlen(module, MODULE_WIDTH));
		report->many_hosts |= rows->at[i].key.host != rows->at[0].key.host;
	}
	report->with_totals = report->summary.stacks && by <= BY_MODULE;
	report->reserved = add_figure_columns(report, table) + beside + 2;
	add_key_columns(table, by);
	for (size_t i = 0; i < shown; i++) {
		table_row(table);
		add_figures(report, table, &rows->at[i]);
		add_key(report, table, by, &rows->at[i]);
	}
	fputs(shown ? "\n" : "", report->out);
	table_print(table, report->out, 0);
	print_rest(report, rows, shown);
}

static void print_branches(const struct text_report *report, size_t most)
{
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(report->profile, BY_BRANCH, false);
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "Branches", COLUMN_RIGHT);
	table_column(table, "Mispredicted", COLUMN_RIGHT);
	table_column(table, "From", COLUMN_CUT);
	table_column(table, "To", COLUMN_CUT);
	for (size_t i = 0; i < MIN(rows.len, most); i++) {
		const struct breakdown_row *row = &rows.at[i];

		table_row(table);
		add_owned(table, words_count(row->self.weight));
		words_percent_cell(table, row->self.samples, row->self.weight);
		add_owned(table, words_place(report->profile, row->key.from));
		add_owned(table, words_place(report->profile, row->key.to));
	}
	fputs(rows.len ? "\n" : "", report->out);
	table_print(table, report->out, 0);
}

static struct error *print_asked_source(const struct text_report *report)
{
	struct lookup_result found;
	struct error *error = lookup_function(report->profile, report->style->source, &found);

	if (error)
		return error_context(error, "--source");
	profile_print_source(report->profile, found.name, true, report->style->top, report->out);
	if (found.namesakes) {
		scoped(freep) char *advice = lookup_advice(&found);

		terminal_paragraph(report->out, "Note: ", "%s", advice);
	}
	return NULL;
}

/* The hottest functions of each of the hottest regions. */
static void print_regions(struct text_report *report, const struct breakdown *regions)
{
	if (regions->len == 1 && !regions->at[0].key.name) {
		fputc('\n', report->out);
		terminal_paragraph(
			report->out, "",
			"No sample has a region. The program marks those with pmutool.h, and "
			"only the back ends ebb and timer see them.");
		return;
	}
	for (size_t i = 0; i < MIN(regions->len, report->style->top ?: SIDE_ROWS); i++) {
		const uint32_t name = regions->at[i].key.name;
		scoped(breakdown_free) struct breakdown rows =
			breakdown_in_region(report->profile, name, report->style->inlined);

		fputc('\n', report->out);
		terminal_line(report->out, STYLE_BOLD, "In %s:",
			      name ? profile_text(report->profile, name)
				   : breakdown_no_name(BY_REGION));
		print_table(report, &rows, BY_FUNCTION, report->style->top ?: SIDE_ROWS);
	}
}

/* Such a row says only that the program was started. */
static void drop_startup(const struct profile *profile, struct breakdown *rows)
{
	size_t kept = 0;

	vec_each(row, rows) {
		if (!kept || row->self.weight || row->base_self.weight ||
		    !origin_is_startup(profile_text(profile, row->key.name)))
			rows->at[kept++] = *row;
		else
			free(row->values);
	}
	rows->len = kept;
}

struct error *profile_print_text(const struct profile *profile, const struct profile_style *style,
				 FILE *out)
{
	struct text_report report = {profile, style, breakdown_summarize(profile),
				     breakdown_find_ipc(profile), .out = out};
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(profile, style->sort, style->inlined);

	print_header(&report);
	if (!rows.len && profile->info.filter)
		return NULL;
	if (!rows.len) {
		terminal_paragraph(out, "", "No samples were taken.");
		return NULL;
	}
	if (style->sort == BY_FUNCTION && !style->top)
		drop_startup(profile, &rows);
	print_table(&report, &rows, style->sort, style->top ?: DEFAULT_ROWS);
	if (!profile->compared) {
		scoped(breakdown_free) struct breakdown data =
			breakdown_make(profile, BY_DATA, false);

		print_table(&report, &data, BY_DATA, style->top ?: SIDE_ROWS);
		print_branches(&report, style->top ?: SIDE_ROWS);
	}

	const bool overview = style->sort == BY_FUNCTION && style->tree == TREE_DEFAULT &&
			      !style->source && !style->annotation && !profile->compared;

	if (!profile->compared && profile_has_timeline(profile))
		profile_print_timeline(profile, style, out);
	if (style->sort == BY_REGION && style->tree == TREE_DEFAULT && !profile->compared)
		print_regions(&report, &rows);
	if (style->tree != TREE_DEFAULT || (overview && report.summary.stacks))
		profile_print_tree(profile, style, out);
	if (overview)
		profile_print_source(profile, rows.at[0].key.name, false, 0, out);
	if (style->annotation)
		profile_print_annotation(profile, style->annotation, out);
	return style->source ? print_asked_source(&report) : NULL;
}
