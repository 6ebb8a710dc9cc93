/* The report for people: a header and a table, then callers and source lines. */
#include "render/profile_words.h"

#include "base/text.h"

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

struct report {
	const struct profile *profile;
	const struct profile_style *style;
	struct tally_summary summary;
	struct tally_ipc ipc;
	bool with_totals, many_hosts;
	size_t reserved; /* columns beside a function's name */
	FILE *out;
};

static void print_header(const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct profile_info *info = &profile->info;
	const struct tally_summary *summary = &report->summary;
	scoped(freep) char *headline = words_headline(profile, summary);

	if (info->command)
		terminal_paragraph(report->out, "Command   ", "%.300s%s", info->command,
				   strlen(info->command) > 300 ? "..." : "");
	terminal_paragraph(report->out, "Event     ", "%s", headline);
	if (info->backend)
		terminal_paragraph(report->out, "Back end  ", "%s%s%s", info->backend,
				   info->reason ? ": " : "", info->reason ?: "");
	if (tally_percent(summary->cut.weight, summary->all.weight) >= 0.05)
		terminal_paragraph(report->out, "Stacks    ",
				   "%.1f%% are cut off, so outer functions' totals are too low",
				   tally_percent(summary->cut.weight, summary->all.weight));
	vec_each(warning, &info->warnings)
		terminal_paragraph(report->out, "Warning   ", "%s", *warning);
}

/* Solid for the function itself, in eighths of a column, and shaded for what it calls. */
static void add_bar(struct table *table, const struct tally_row *row, uint64_t whole)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	const bool draw = words_can_draw();
	const long self = lround(tally_percent(row->self.weight, whole) * BAR_WIDTH * 8 / 100);
	const long total = lround(tally_percent(row->total.weight, whole) * BAR_WIDTH / 100);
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

static void add_change(const struct report *report, struct table *table, uint64_t before,
		       uint64_t after)
{
	add_owned(table, words_change(report->profile, before, after));
	table_style(table, after > before ? STYLE_RED : after < before ? STYLE_GREEN : STYLE_DIM);
}

/* Gives about how wide they are. */
static size_t add_figure_columns(const struct report *report, struct table *table)
{
	const struct profile *profile = report->profile;
	size_t width = FIGURE_WIDTH + BAR_WIDTH + 2;

	if (profile->compared) {
		table_column(table, "Before", COLUMN_RIGHT);
		table_column(table, "After", COLUMN_RIGHT);
		table_column(table, "Self", COLUMN_RIGHT);
		if (report->with_totals)
			table_column(table, "Total", COLUMN_RIGHT);
		return (report->with_totals ? 4 : 3) * (FIGURE_WIDTH + 1);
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

		if (tally_is_extra(profile, i)) {
			table_column(table, title, COLUMN_RIGHT);
			width += MAX(strlen(title) + 2, FIGURE_WIDTH);
		}
	}
	return width + (size_t)(report->with_totals + report->ipc.known) * FIGURE_WIDTH;
}

static void add_figures(const struct report *report, struct table *table,
			const struct tally_row *row)
{
	const struct profile *profile = report->profile;
	const uint64_t whole = report->summary.all.weight;

	if (profile->compared) {
		words_percent_cell(table, row->base_self.weight, report->summary.base.weight);
		words_percent_cell(table, row->self.weight, whole);
		add_change(report, table, row->base_self.weight, row->self.weight);
		if (report->with_totals)
			add_change(report, table, row->base_total.weight, row->total.weight);
		return;
	}
	words_percent_cell(table, row->self.weight, whole);
	add_bar(table, row, whole);
	if (report->with_totals)
		words_percent_cell(table, row->total.weight, whole);
	if (report->ipc.known && row->values[report->ipc.cycles])
		table_cell(table, "%.2f", tally_ipc(report->ipc, row->values));
	else if (report->ipc.known)
		table_cell(table, "-");
	for (size_t i = 0; i < profile->column_count; i++) {
		if (tally_is_extra(profile, i))
			add_owned(table, words_amount(profile, i, row->values[i]));
	}
}

static void add_key_columns(struct table *table, enum tally_by by)
{
	if (by == BY_THREAD || by == BY_PROCESS) {
		table_column(table, by == BY_THREAD ? "Thread" : "Process", COLUMN_CUT);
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

static void add_task(const struct report *report, struct table *table, const struct tally_key *key)
{
	table_cell(table, "%s", key->name ? profile_text(report->profile, key->name) : "[unknown]");
	table_cell(table, "%.0" PRIu64, key->pid);
	table_cell(table, "%.0" PRIu64, key->tid);
	table_cell(table, "%s",
		   report->many_hosts ? profile_text(report->profile, (uint32_t)key->host) : "");
}

static void add_key(const struct report *report, struct table *table, enum tally_by by,
		    const struct tally_row *row)
{
	const struct profile *profile = report->profile;
	const struct tally_key *key = &row->key;
	const char *module = key->module ? profile_module_name(profile, key->module) : "-";

	if (by == BY_THREAD || by == BY_PROCESS) {
		add_task(report, table, key);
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
		add_owned(table, words_function(profile, key->name, row->real || by == BY_DATA,
						report->out, report->reserved));
	if (by == BY_FUNCTION && strlen(module) > MODULE_WIDTH && terminal_width(report->out))
		table_cell(table, "%.*s...", MODULE_WIDTH - 3, module);
	else if (by == BY_MODULE || by == BY_FUNCTION)
		table_cell(table, "%s", module);
}

static void print_rest(const struct report *report, const struct tally *tally, size_t shown)
{
	uint64_t weight = 0;

	for (size_t i = shown; i < tally->len; i++)
		weight += tally->at[i].self.weight;
	if (shown < tally->len)
		terminal_line(report->out, STYLE_DIM,
			      "and %zu more, with %.1f%% (--top N shows more)", tally->len - shown,
			      tally_percent(weight, report->summary.all.weight));
}

static void print_table(struct report *report, const struct tally *tally, enum tally_by by,
			size_t most)
{
	scoped(table_freep) struct table *table = table_new();
	const size_t shown = MIN(tally->len, most);
	size_t beside = by == BY_FUNCTION ? strlen("Module") : MODULE_WIDTH;

	for (size_t i = 0; i < shown; i++) {
		const char *module = profile_module_name(report->profile, tally->at[i].key.module);

		beside = MAX(beside, strnlen(module, MODULE_WIDTH));
		report->many_hosts |= tally->at[i].key.host != tally->at[0].key.host;
	}
	report->with_totals = report->summary.stacks && by <= BY_MODULE;
	report->reserved = add_figure_columns(report, table) + beside + 2;
	add_key_columns(table, by);
	for (size_t i = 0; i < shown; i++) {
		table_row(table);
		add_figures(report, table, &tally->at[i]);
		add_key(report, table, by, &tally->at[i]);
	}
	fputs(shown ? "\n" : "", report->out);
	table_print(table, report->out, 0);
	print_rest(report, tally, shown);
}

static void print_branches(const struct report *report, size_t most)
{
	scoped(tally_free) struct tally tally = tally_profile(report->profile, BY_BRANCH, false);
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "Branches", COLUMN_RIGHT);
	table_column(table, "Mispredicted", COLUMN_RIGHT);
	table_column(table, "From", COLUMN_CUT);
	table_column(table, "To", COLUMN_CUT);
	for (size_t i = 0; i < MIN(tally.len, most); i++) {
		const struct tally_row *row = &tally.at[i];

		table_row(table);
		add_owned(table, words_count(row->self.weight));
		words_percent_cell(table, row->self.samples, row->self.weight);
		add_owned(table, words_place(report->profile, row->key.from));
		add_owned(table, words_place(report->profile, row->key.to));
	}
	fputs(tally.len ? "\n" : "", report->out);
	table_print(table, report->out, 0);
}

/* The hottest function of that name, which need not include C++'s parameters. */
static struct error *print_asked_source(const struct report *report)
{
	const char *wanted = report->style->source;
	scoped(tally_free) struct tally tally = tally_profile(report->profile, BY_FUNCTION, true);
	const char *similar = NULL;

	vec_each(row, &tally) {
		const char *name = profile_text(report->profile, row->key.name);
		const char *rest = text_after(name, wanted);

		if (rest && (!*rest || *rest == '(')) {
			profile_print_source(report->profile, row->key.name, true,
					     report->style->top, report->out);
			return NULL;
		}
		if (!similar && (strstr(name, wanted) || text_distance(name, wanted) <= 2))
			similar = name;
	}

	struct error *error =
		error_new(ERROR_NOT_FOUND, "--source: no function named '%s' has samples", wanted);

	return similar ? error_hint(error, "did you mean '%.200s'?", similar)
		       : error_hint(error, "give a name from the Function column");
}

struct error *profile_print_text(const struct profile *profile, const struct profile_style *style,
				 FILE *out)
{
	struct report report = {profile, style, tally_summarize(profile), tally_find_ipc(profile),
				.out = out};
	scoped(tally_free) struct tally rows = tally_profile(profile, style->sort, style->inlined);

	print_header(&report);
	if (!rows.len) {
		terminal_paragraph(
			out, "", "No samples were taken%s.",
			profile->info.warnings.len
				? ""
				: ": the event occurred too seldom for the sampling rate");
		return NULL;
	}
	print_table(&report, &rows, style->sort, style->top ?: DEFAULT_ROWS);
	if (!profile->compared) {
		scoped(tally_free) struct tally data = tally_profile(profile, BY_DATA, false);

		print_table(&report, &data, BY_DATA, style->top ?: SIDE_ROWS);
		print_branches(&report, style->top ?: SIDE_ROWS);
	}

	const bool overview = style->sort == BY_FUNCTION && style->tree == TREE_DEFAULT &&
			      !style->source && !profile->compared;

	if (style->tree != TREE_DEFAULT || (overview && report.summary.stacks))
		profile_print_tree(profile, style, out);
	if (overview)
		profile_print_source(profile, rows.at[0].key.name, false, 0, out);
	return style->source ? print_asked_source(&report) : NULL;
}
