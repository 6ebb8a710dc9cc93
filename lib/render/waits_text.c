/* The waits of a wall-clock profile, for people: tables, sentences, and each wait's chain. */
#include "render/profile_words.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/shown.h"
#include "query/waits.h"
#include "symbol/shorten.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	ALL_ROWS = 20,
	BRIEF_ROWS = 5,
	SENTENCES = 3,
	MOST_CALLERS = 5,
	TITLE_CALLERS = 3,
	MOST_BRANCHES = 3, /* under one node of a chain */
	SMALL_PART = 20,   /* less than one part in this many of a wait is not shown by itself */
	BESIDE_NAME = 40,
	LONG_NAME = 40,
};

struct waits_report {
	const struct query *query;
	struct waits waits;
	bool with_idle;
	FILE *out;
};

static char *time_of(const struct waits_report *report, uint64_t ns)
{
	return words_amount(report->query->profile, report->query->weight, ns);
}

/* Fit for a sentence. A lambda that is inlined into its std::thread stands for that. */
static char *name_of(const struct waits_report *report, const char *name)
{
	const char *body =
		text_after(name, "std::thread::_State_impl<std::thread::_Invoker<std::tuple<");
	const char *end = body ? strstr(body, "}> > >::_M_run()") : NULL;
	scoped(freep) char *brief =
		end ? xstrndup(body, (size_t)(end + 1 - body))
		: strlen(name) > LONG_NAME && strstr(name, "::") && !strchr(name, SHOWN_AT)
			? shorten_plain(name)
			: xstrdup(name);

	return words_function(brief, true, report->out, BESIDE_NAME);
}

/* "read < get_request < serve", as far as all its stacks agree, without nameless callers. */
static char *path_of(const struct waits_report *report, const struct wait_node *node,
		     size_t callers)
{
	scoped(strings_free) struct strings names = {0};

	vec_push(&names, name_of(report, waits_name(node)));
	for (size_t i = 1; i < node->depth && names.len <= callers && !node->point->in_kernel;
	     i++) {
		const char *name =
			points_path(report->waits.points, node->point->path, &(size_t){0})[i];

		if (!strstr(name, "+0x") && !text_equal(name, POINT_UNKNOWN))
			vec_push(&names, name_of(report, name));
	}
	return strings_join(&names, " < ");
}

/* A function that has several rows is known by its callers. */
static char *title_of(const struct waits_report *report, const struct wait_node *node)
{
	size_t rows = 0;

	waits_each(row, &report->waits, report->waits.at, WAIT_ROW)
		rows += row->point->name == waits_name(node) &&
			row->point->path != node->point->path;
	return path_of(report, node, rows ? TITLE_CALLERS : 0);
}

static bool has_most(const struct wait_node *part, const struct wait_node *whole)
{
	return part && part->ns > whole->ns / 2;
}

/* As the program spells it: wait4, and not the C library's __GI___wait4. NULL gives "". */
static char *call_name(const struct waits_report *report, const char *call)
{
	call = call ? text_after(call, "__GI_") ?: call : "";
	call = text_after(call, "__libc_") ?: call;
	return name_of(
		report,
		call + (text_after(call, "__") && !strstr(call, "::") ? strspn(call, "_") : 0));
}

/* What most of it was in, such as pthread_mutex_lock; or NULL. */
static const char *call_of(const struct waits_report *report, const struct wait_node *node)
{
	const char *call = waits_first(&report->waits, node, WAIT_STACK)->point->call;
	uint64_t ns = 0;

	waits_each(stack, &report->waits, node, WAIT_STACK)
		ns += stack->point->call == call ? stack->ns : 0;
	return ns > node->ns / 2 ? call : NULL;
}

/* " (worker 412)", with that thread's share if there are others; or "" for no thread. */
static char *threads_of(const struct waits_report *report, const struct wait_node *node)
{
	const struct wait_node *first = waits_first(&report->waits, node, WAIT_THREAD);
	const size_t others = node->children[WAIT_THREAD].len - 1;

	if (!first || (first->point->in_kernel && !has_most(first, node)))
		return xstrdup("");

	const struct task_key task = breakdown_task(report->query, first->labels, BY_THREAD);
	scoped(freep) char *name = breakdown_task_name(report->query->profile, &task, BY_THREAD);

	if (!others || percent_of(first->ns, node->ns) >= 99.5)
		return xasprintf(" (%s %" PRIu64 ")", name, task.tid);
	return xasprintf(" (%.0f%% %s %" PRIu64 ", and %zu more thread%s)",
			 percent_of(first->ns, node->ns), name, task.tid, others,
			 text_plural(others));
}

/* "for refresh (worker 412)". */
static char *waker_words(const struct waits_report *report, const struct wait_node *waker,
			 size_t callers)
{
	const enum wait_ending ending = waker->point ? waker->point->ending : ENDED_UNKNOWN;
	scoped(freep) char *name = path_of(report, waker, ending == ENDED_THREAD ? callers : 0);
	scoped(freep) char *threads = threads_of(report, waker);

	if (!waker->point)
		return xstrdup("for an unknown cause");
	if (ending == ENDED_NEVER)
		return xasprintf("until %s ended",
				 text_equal(waker->point->name, PROFILE_UNFINISHED)
					 ? "the profile"
					 : "its process");
	return xasprintf("%s %s%s", waker->point->is_signal ? "until a signal came from" : "for",
			 name, threads);
}

/* "which was itself in fsync, called by flush". `how` is "" or such as "mostly ". */
static char *doing_words(const struct waits_report *report, const struct wait_node *doing,
			 const char *how, size_t callers)
{
	const struct wait_point *point = doing->point;

	if (point->state != POINT_BLOCKED)
		return xasprintf("which was %s%s", how,
				 point->state == POINT_READY ? "ready to run, without a CPU"
							     : "running");

	scoped(freep) char *name =
		callers ? path_of(report, doing, callers) : title_of(report, doing);
	scoped(freep) char *call = call_name(report, point->call);

	return xasprintf("which was itself %sin %s%s%s", how, call, *call ? ", called by " : "",
			 name);
}

/* Follows the heaviest waker, and goes on while one cause has most of that one's time. */
static void print_sentence(const struct waits_report *report, const struct wait_node *row)
{
	const struct waits *waits = &report->waits;
	const struct wait_node *waker = waits_first(waits, row, WAIT_WAKER);
	scoped(strings_free) struct strings parts = {0};
	scoped(freep) char *title = title_of(report, row);
	scoped(freep) char *part = time_of(report, waker->ns);
	scoped(freep) char *whole = time_of(report, row->ns);
	const bool is_all = percent_of(waker->ns, row->ns) >= 99;

	strings_add(&parts, "%s waited %s%s%s ", title, part, is_all ? "" : " of its ",
		    is_all ? "" : whole);
	for (const struct wait_node *node = waker; has_most(node, waker);) {
		const struct wait_node *doing = waits_first(waits, node, WAIT_DOING);

		vec_push(&parts, waker_words(report, node, 0));
		if (!has_most(doing, waker))
			break;
		strings_add(&parts, ", ");
		vec_push(&parts,
			 doing_words(report, doing,
				     percent_of(doing->ns, node->ns) >= 90 ? "" : "mostly ", 0));
		node = waits_first(waits, doing, WAIT_WAKER);
		if (has_most(node, waker))
			strings_add(&parts, ", waiting ");
	}

	scoped(freep) char *sentence = strings_join(&parts, "");

	terminal_paragraph(report->out, "- ", "%s.", sentence);
}

static void print_branch(const struct waits_report *report, const struct wait_node *row,
			 uint64_t ns, size_t level, const char *words)
{
	scoped(freep) char *time = time_of(report, ns);
	scoped(freep) char *lead =
		xasprintf("%9s %4.0f%%  %*s", time, percent_of(ns, row->ns), (int)level, "");

	terminal_paragraph(report->out, lead, "%s", words);
}

static void print_chain(const struct waits_report *report, const struct wait_node *row,
			const struct wait_node *node, size_t level)
{
	const enum wait_role role = level % 2 ? WAIT_DOING : WAIT_WAKER;
	uint64_t rest = node->ns;
	size_t shown = 0;

	waits_each(child, &report->waits, node, role) {
		if ((level || shown) &&
		    (shown == MOST_BRANCHES || child->ns < row->ns / SMALL_PART))
			continue;

		scoped(freep) char *words = role == WAIT_WAKER
						    ? waker_words(report, child, MOST_CALLERS)
						    : doing_words(report, child, "", MOST_CALLERS);

		print_branch(report, row, child->ns, level, words);
		print_chain(report, row, child, level + 1);
		rest -= child->ns;
		shown++;
	}
	if (!level && rest >= row->ns / SMALL_PART && rest)
		print_branch(report, row, rest, level, "for others");
}

static void print_detail(const struct waits_report *report, const struct wait_node *row)
{
	scoped(freep) char *path = path_of(report, row, 2 * MOST_CALLERS);
	scoped(freep) char *threads = threads_of(report, row);

	fputc('\n', report->out);
	terminal_paragraph(report->out, "", "%s%s waited", path, threads);
	print_chain(report, row, row, 0);
}

static bool is_shown(const struct waits_report *report, const struct wait_node *row)
{
	return report->with_idle || !row->is_idle;
}

static uint64_t shown_ns(const struct waits_report *report)
{
	return query_weight(report->query) - (report->with_idle ? 0 : report->waits.idle_ns);
}

static void add_time(const struct waits_report *report, struct table *table, uint64_t ns)
{
	scoped(freep) char *time = time_of(report, ns);

	table_cell(table, "%s", time);
}

static void add_row(const struct waits_report *report, struct table *table,
		    const struct wait_node *row, bool blocked)
{
	const bool known = row->waits.count != UINT64_MAX;
	scoped(freep) char *count = words_count(row->waits.count);
	scoped(freep) char *longest = time_of(report, row->waits.longest_ns);
	scoped(freep) char *title = blocked ? title_of(report, row) : path_of(report, row, 0);
	scoped(freep) char *call = call_name(report, blocked ? call_of(report, row) : NULL);
	const uint32_t name = intern_find(&report->query->profile->texts, row->point->name,
					  strlen(row->point->name));

	table_row(table);
	if (name != INTERN_NONE)
		table_link(table, (uint64_t)row->point->module << 32 | name);
	add_time(report, table, row->ns);
	table_cell(table, "%s", known ? count : "-");
	table_cell(table, "%s", known ? longest : "-");
	if (known)
		table_cell(table, "%.3f s", (double)row->waits.longest_at_ns / NS_PER_SECOND);
	else
		table_cell(table, "-");
	/* Only a waker shows when a thread became ready. */
	if (blocked && !row->ready_ns && !waits_first(&report->waits, row, WAIT_WAKER)->point)
		table_cell(table, "-");
	else if (blocked)
		add_time(report, table, row->ready_ns);
	table_cell(table, "%s%s%s%s%s", row->is_idle ? "(idle) " : "", title, *call ? " (" : "",
		   call, *call ? ")" : "");
}

static void print_table(const struct waits_report *report, enum wait_role role, size_t most)
{
	scoped(table_freep) struct table *table = table_new();
	uint64_t rest = 0;
	size_t count = 0;

	table_column(table, role == WAIT_ROW ? "Blocked" : "Ready", COLUMN_RIGHT);
	table_column(table, "Waits", COLUMN_RIGHT);
	table_column(table, "Longest", COLUMN_RIGHT);
	table_column(table, "At", COLUMN_RIGHT);
	if (role == WAIT_ROW)
		table_column(table, "Ready", COLUMN_RIGHT);
	table_column(table, role == WAIT_ROW ? "Function" : "Function that lacked a CPU",
		     COLUMN_WRAP);
	waits_each(row, &report->waits, report->waits.at, role) {
		if (is_shown(report, row) && count++ < most)
			add_row(report, table, row, role == WAIT_ROW);
		else if (is_shown(report, row))
			rest += row->ns;
	}
	fputs(count ? "\n" : "", report->out);
	table_print(table, report->out, 0);

	scoped(freep) char *time = time_of(report, rest);

	if (count > most)
		terminal_line(report->out, STYLE_DIM, "and %zu more, with %s (--top N shows more)",
			      count - most, time);
}

/* Prints the first rows, as far as they have more than a trifle of the query's time. */
static size_t print_each(const struct waits_report *report, size_t most, const char *gap,
			 void (*print)(const struct waits_report *report,
				       const struct wait_node *row))
{
	const uint64_t whole = shown_ns(report);
	size_t count = 0;

	waits_each(row, &report->waits, report->waits.at, WAIT_ROW) {
		if (!is_shown(report, row) || count == most || (gap && row->ns < whole / 100))
			continue;
		fputs(count++ || !gap ? "" : gap, report->out);
		print(report, row);
	}
	return count;
}

static struct waits_report start_report(const struct query *query,
					const struct profile_style *style, FILE *out)
{
	const struct waits waits = waits_make(query, style->inlined, false);

	return (struct waits_report){query, waits,
				     style->idle || waits.idle_ns == query_weight(query), out};
}

void profile_print_idle(const struct query *query, const struct idle *idle, const char *lead,
			const char *remedy, FILE *out)
{
	scoped(freep) char *time = words_amount(query->profile, query->weight, idle->weight);

	if (idle->weight)
		terminal_paragraph(out, lead,
				   "%.1f%% (%s), in %zu thread%s that waited for work, is left out"
				   "%s",
				   percent_of(idle->weight, query_weight(query)), time,
				   idle->threads, text_plural(idle->threads), remedy);
}

void profile_print_waits(const struct query *query, const struct profile_style *style, FILE *out)
{
	struct waits_report report = start_report(query, style, out);
	const size_t rows = style->top ?: style->waits ? ALL_ROWS : BRIEF_ROWS;

	print_each(&report, style->waits ? BRIEF_ROWS : SENTENCES, "\n", print_sentence);
	print_table(&report, WAIT_ROW, rows);
	if (style->waits) {
		print_table(&report, WAIT_READY_ROW, style->top ?: BRIEF_ROWS);
		if (!print_each(&report, style->top ?: BRIEF_ROWS, NULL, print_detail))
			fputs("\nNo thread was blocked in the middle of its work.\n", out);
	}
	waits_free(&report.waits);
}

void profile_summarize_waits(const struct query *query, const struct profile_style *style,
			     FILE *out)
{
	struct waits_report report = start_report(query, style, out);
	const enum wait_role roles[] = {WAIT_READY_ROW, WAIT_RUNNING_ROW};

	if (!report.with_idle)
		profile_print_idle(query,
				   &(struct idle){report.waits.idle_ns, report.waits.idle_threads},
				   "Idle: ", IDLE_BY_OPTION, out);
	print_each(&report, SENTENCES, "", print_sentence);
	for (const enum wait_role *role = roles; role < roles + ARRAY_LEN(roles); role++) {
		const struct wait_node *first = waits_first(&report.waits, report.waits.at, *role);
		uint64_t ns = 0;

		waits_each(row, &report.waits, report.waits.at, *role)
			ns += row->ns;
		if (!first || (*role == WAIT_READY_ROW && ns < shown_ns(&report) / 100))
			continue;

		scoped(freep) char *time = time_of(&report, ns);
		scoped(freep) char *name = path_of(&report, first, 0);
		scoped(freep) char *most =
			xasprintf(", %.0f%% of it in %s", percent_of(first->ns, ns), name);

		terminal_paragraph(out, "- ", "Threads %s for %s%s.",
				   *role == WAIT_READY_ROW ? "lacked a CPU" : "ran", time,
				   first->point->module ? most : "");
	}
	waits_free(&report.waits);
}
