/* The report for people: a header and a table, then callers and source lines. */
#include "render/profile_table.h"

#include "base/text.h"
#include "query/comparison.h"
#include "query/lookup.h"
#include "query/origin.h"
#include "render/change_words.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	DEFAULT_ROWS = 20
};

static void print_verdict(const struct text_report *report)
{
	const struct change change = comparison_of_total(report->query, &report->summary);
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

static bool has_module(const struct query *query, const char *ending)
{
	for (uint32_t i = 0; i < query->profile->modules.keys.len; i++)
		if (text_ends_with(
			    profile_text(query->profile, profile_module(query->profile, i)->path),
			    ending))
			return true;
	return false;
}

/* A live run has seen the options of a JVM whose code it sampled, and warns of them itself. */
static bool may_lack_java_flag(const struct query *query)
{
	return has_module(query, "/libjvm.so") &&
	       !strstr(query->info.command ?: "", "+PreserveFramePointer") &&
	       (text_equal(query->info.backend ?: "", "perf.data") || !has_module(query, "[jit]"));
}

void profile_print_header(const struct text_report *report, bool brief)
{
	const struct query *query = report->query;
	const struct profile_info *info = &query->info;
	const struct breakdown_summary *summary = &report->summary;
	scoped(freep) char *headline = words_headline(query, summary);

	if (info->command && !brief)
		terminal_paragraph(report->out, "Command   ", "%.300s%s", info->command,
				   strlen(info->command) > 300 ? "..." : "");
	terminal_paragraph(report->out, "Event     ", "%s", headline);
	if (comparison_has_runs(query))
		print_verdict(report);
	if (query->base)
		print_times(report->out, "Before    ", &query->base->info);
	print_times(report->out, query->base ? "After     " : "Time      ", info);
	/* A live view's rows would jump whenever its target was idle. */
	if (brief && !query->base && info->duration_ns && !profile_has_cpu(info))
		terminal_paragraph(report->out, "Time      ", "%.2f s wall",
				   (double)info->duration_ns / 1e9);
	if (info->backend && !brief)
		terminal_paragraph(report->out, "Back end  ", "%s%s%s", info->backend,
				   info->reason ? ": " : "", info->reason ?: "");
	if (!brief)
		profile_print_methods(query, report->out);
	if (info->filter)
		terminal_paragraph(report->out, "Filter    ", "%s", info->filter);
	if (percent_of(summary->cut.weight, summary->now.self.weight) >= 0.05)
		terminal_paragraph(
			report->out, "Stacks    ",
			"%.1f%% are cut off, so outer functions' totals are too low%s",
			percent_of(summary->cut.weight, summary->now.self.weight),
			may_lack_java_flag(query) ? "; give java -XX:+PreserveFramePointer" : "");
	for (size_t i = 0; !brief && i < info->warnings.len; i++)
		terminal_paragraph(report->out, "Warning   ", "%s", info->warnings.at[i].text);
}

static void print_branches(const struct text_report *report, size_t most)
{
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(report->query, BY_BRANCH, false);
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "Branches", COLUMN_RIGHT);
	table_column(table, "Mispredicted", COLUMN_RIGHT);
	table_column(table, "From", COLUMN_CUT);
	table_column(table, "To", COLUMN_CUT);
	for (size_t i = 0; i < MIN(rows.len, most); i++) {
		const struct breakdown_row *row = &rows.at[i];

		table_row(table);
		table_take(table, words_count(row->now.self.weight));
		words_percent_cell(table, row->now.self.samples, row->now.self.weight);
		table_take(table, words_place(report->query->profile, row->key.from));
		table_take(table, words_place(report->query->profile, row->key.to));
	}
	fputs(rows.len ? "\n" : "", report->out);
	table_print(table, report->out, 0);
}

static struct error *print_asked_source(const struct text_report *report)
{
	struct lookup_result found;
	struct error *error = lookup_function(report->query, report->style->source, &found);

	if (error)
		return error_context(error, "--source");
	profile_print_source(report->query, found.name, found.module, true, report->style->top,
			     report->out);
	if (found.namesakes) {
		scoped(freep) char *advice = lookup_advice(report->query->profile, &found);

		terminal_paragraph(report->out, "Note: ", "%s", advice);
	}
	return NULL;
}

/* The hottest functions of each of the hottest regions. */
static void print_regions(struct text_report *report, const struct breakdown *regions)
{
	if (regions->len == 1 && !regions->at[0].key.task.region) {
		fputc('\n', report->out);
		terminal_paragraph(
			report->out, "",
			"No sample has a region. The program marks those with pmutool.h, and "
			"only the back ends ebb and timer see them.");
		return;
	}
	for (size_t i = 0; i < MIN(regions->len, report->style->top ?: SIDE_ROWS); i++) {
		const struct task_key *task = &regions->at[i].key.task;
		scoped(freep) char *name =
			breakdown_task_name(report->query->profile, task, BY_REGION);
		scoped(breakdown_free) struct breakdown rows =
			breakdown_in_region(report->query, task->region, report->style->inlined);

		fputc('\n', report->out);
		terminal_line(report->out, STYLE_BOLD, "In %s:", name);
		profile_print_table(report, &rows, (struct sort_keys){0},
				    report->style->top ?: SIDE_ROWS);
	}
}

static void explain_missing(const struct text_report *report, const struct breakdown *rows,
			    unsigned int by)
{
	bool ranks = !(by & BY_RANK), cpus = !(by & BY_CPU);

	vec_each(row, rows) {
		ranks |= row->key.task.rank != 0;
		cpus |= row->key.task.cpu != 0;
	}
	if (!ranks)
		terminal_paragraph(
			report->out, "Note: ",
			"no sample has a rank: MPI or Slurm must have started the process");
	if (!cpus)
		terminal_paragraph(
			report->out, "Note: ",
			"no sample has a CPU: record with --sort cpu, or give perf record "
			"--sample-cpu");
}

/* The table of a build has hundreds of tiny rows, of a few names. */
static void print_commands(struct text_report *report, const struct breakdown *processes)
{
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(report->query, BY_COMM, false);

	if (2 * rows.len > processes->len)
		return;
	fputc('\n', report->out);
	terminal_line(report->out, STYLE_BOLD, "Added up by name, as with --sort comm:");
	profile_print_table(report, &rows, (struct sort_keys){{BY_COMM}}, SIDE_ROWS);
}

/* What follows the main table, where that alone would mislead. */
static void explain_tasks(struct text_report *report, const struct breakdown *rows, unsigned int by)
{
	const bool parted = report->heaviest_parted;
	uint64_t unsure = 0;

	vec_each(row, rows)
		unsure += row->parts[PART_UNSURE];
	if (percent_of(unsure, report->summary.now.self.weight) >= 1)
		terminal_paragraph(
			report->out, "Note: ",
			"Unsure is in the kernel or the C library, with no caller known%s",
			report->summary.stacks ? "" : "; record with -g to tell whose it is");
	if (by == BY_FUNCTION || by & (BY_RANK | BY_PROCESS))
		profile_print_ranks(report->query, parted, report->out);
	if (by == BY_PROCESS && !parted && !report->style->top && rows->len > 2 * DEFAULT_ROWS)
		print_commands(report, rows);
}

/* Such a row says only that the program was started. */
static void drop_startup(const struct query *query, struct breakdown *rows)
{
	size_t kept = 0;

	vec_each(row, rows) {
		if (!kept || row->now.self.weight || row->base.self.weight ||
		    !origin_is_startup(profile_text(query->profile, row->key.name)))
			rows->at[kept++] = *row;
		else
			free(row->values);
	}
	rows->len = kept;
}

static void print_data(struct text_report *report, size_t most)
{
	const struct query *query = report->query;
	const int event = measures_data_event(query->profile, query->weight);

	if (event < 0)
		return;
	if ((size_t)event != query->weight) {
		fputc('\n', report->out);
		terminal_paragraph(report->out, "", "--sort data shows which data %s touched.",
				   profile_column_name(query->profile, (size_t)event));
		return;
	}

	scoped(breakdown_free) struct breakdown data =
		breakdown_make(query, BY_DATA | BY_FUNCTION, false);

	profile_print_table(report, &data, (struct sort_keys){{BY_DATA, BY_FUNCTION}}, most);
}

/* `whole` is the query with its idle threads. */
static struct error *print_body(const struct query *query, const struct query *whole,
				const struct profile_style *style, FILE *out)
{
	struct text_report report = {query, style, breakdown_summarize(query), .out = out};
	const unsigned int sort = sort_set(&style->sort);
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, sort, style->inlined);
	const bool overview = sort == BY_FUNCTION && style->tree == TREE_DEFAULT &&
			      !style->source && !style->annotation && !query->base;

	if (!rows.len && query->info.filter)
		return NULL;
	if (!rows.len) {
		terminal_paragraph(out, "",
				   sort & BY_DATA && report.summary.now.self.weight
					   ? "No sample has a data address."
					   : "No samples were taken.");
		return NULL;
	}
	if (overview && waits_apply(whole))
		profile_print_waits(whole, style, out);
	if (overview && !query->ranking && !style->brief)
		profile_print_answer(query, style->inlined, out);
	profile_print_metrics(query, out);
	if (sort == BY_FUNCTION && !style->top)
		drop_startup(query, &rows);
	profile_print_table(&report, &rows, style->sort, style->top ?: DEFAULT_ROWS);
	explain_missing(&report, &rows, sort);
	explain_tasks(&report, &rows, sort);
	if (!query->base && !(sort & BY_DATA))
		print_data(&report, style->top ?: SIDE_ROWS);
	if (!query->base)
		print_branches(&report, style->top ?: SIDE_ROWS);
	if (!query->base && query_has_timeline(query))
		profile_print_timeline(query, style, out);
	if (sort == BY_REGION && style->tree == TREE_DEFAULT && !query->base)
		print_regions(&report, &rows);
	if (style->tree != TREE_DEFAULT || (overview && !style->brief && report.summary.stacks))
		profile_print_tree(query, style, out);
	if (overview && !style->brief)
		profile_print_source(query, rows.at[0].key.name, rows.at[0].key.module, false, 0,
				     out);
	if (style->annotation)
		profile_print_annotation(query, style->annotation, out);
	return style->source ? print_asked_source(&report) : NULL;
}

struct error *profile_print_text(const struct query *query, const struct profile_style *style,
				 FILE *out)
{
	scoped(idle_rest_free) struct idle_rest rest = idle_fold(query, style->idle);

	if (!style->headless)
		profile_print_header(
			&(struct text_report){query, style, breakdown_summarize(query), .out = out},
			false);
	profile_print_idle(query, &rest.idle, "Idle      ", IDLE_BY_OPTION, out);
	if (!style->waits || !waits_apply(query) || !query_weight(query))
		return print_body(&rest.query, query, style, out);
	profile_print_waits(query, style, out);
	return NULL;
}
