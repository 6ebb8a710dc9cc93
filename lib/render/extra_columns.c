#include "render/extra_columns.h"

#include "base/text.h"
#include "query/cause.h"
#include "render/metric_words.h"
#include "render/profile_words.h"
#include "result/topdown.h"

#include <math.h>
#include <sys/param.h>

enum {
	GAP = 2,
	LONGEST_TITLE = 40,
	AMOUNT_WIDTH = 6,
	SHARE_WIDTH = 7,
	FIGURE_WIDTH = 10,
	WHOLE_TREE = 12, /* of a larger tree, only the way to the largest loss is shown */
};

static void add_column(struct extra_columns *columns, struct extra_column column, size_t cell)
{
	column.width = MAX(strlen(column.title), cell) + GAP;
	vec_push(columns, column);
}

/* "tma_bad_speculation" becomes "bad_spec", so that a level of the tree fits beside a name. */
static char *short_title(const struct query_metric *metric)
{
	static const char *const shorter[][2] = {
		{"RUN_CPI", "CPI"},      {"run_cpi", "CPI"},   {"_STALL", ""}, {"tma_", ""},
		{"_bound", ""},          {"_cpi", ""},         {"_CPI", ""},   {"[cpu_", "["},
		{"speculation", "spec"}, {"operations", "ops"}};
	char *title = xstrndup(metric->unasked ? "IPC" : metric->stored->name, LONGEST_TITLE);

	for (size_t i = 0; metric->stored->is_node && i < ARRAY_LEN(shorter); i++) {
		char *at = strstr(title, shorter[i][0]);
		const char *rest = at ? at + strlen(shorter[i][0]) : NULL;

		if (at)
			memmove(mempcpy(at, shorter[i][1], strlen(shorter[i][1])), rest,
				strlen(rest) + 1);
	}
	return title;
}

static void add_metric(struct extra_columns *columns, const struct query_metric *metric)
{
	const size_t cell = metric_is_share(metric->stored) ? SHARE_WIDTH : FIGURE_WIDTH;

	vec_each(column, columns)
		if (column->kind == EXTRA_METRIC && column->metric == metric)
			return;
	if (!metric->reason)
		add_column(
			columns,
			(struct extra_column){EXTRA_METRIC, metric, .title = short_title(metric)},
			columns->query->base ? 2 * cell : cell);
}

static void add_cause(struct extra_columns *columns, const struct query_metric *metric)
{
	columns->all_caused = cause_of_all(columns->query, metric);
	add_column(columns, (struct extra_column){EXTRA_CAUSE, metric, .title = xstrdup("Owns")},
		   AMOUNT_WIDTH);
}

/* Level by level. A total such as POWER's CPI goes with the first. */
static void add_tree(struct extra_columns *columns, const struct topdown_tree *tree)
{
	for (unsigned int level = 1; level <= TOPDOWN_MAX_LEVEL; level++) {
		const struct topdown_part *parent = NULL;

		vec_each(part, tree) {
			parent = part->level == level - 1 ? part : parent;
			if (MAX(part->level, 1) == level &&
			    (level == 1 || tree->len <= WHOLE_TREE ||
			     (parent && topdown_on_path(tree, &tree->loss, parent))))
				add_metric(columns, part->metric);
		}
	}
}

static void add_metrics(struct extra_columns *columns)
{
	const struct query *query = columns->query;
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_profile(query);

	if (query->ranking && !query->base)
		add_cause(columns, query->ranking);
	if (query->ranking)
		add_metric(columns, query->ranking);
	vec_each(metric, &query->metrics)
		if (metric->added)
			add_metric(columns, metric);
	vec_each(tree, &trees)
		add_tree(columns, tree);
	vec_each(metric, &query->metrics)
		if (!metric->stored->in_tree)
			add_metric(columns, metric);
}

/* A recording may name events that took no sample, such as those of cores that it never used. */
static void add_events(struct extra_columns *columns, bool of_data)
{
	const struct query *query = columns->query;

	for (size_t i = 0; !query->base && i < query->profile->column_count; i++) {
		const struct column_measure *event = &query->measures.at[i];

		if (query_is_extra(query, i) && event->method != METHOD_NONE &&
		    (!of_data || event->has_data) &&
		    (query->totals[i] || profile_find_own_count(query->profile, i) < 0))
			add_column(columns,
				   (struct extra_column){
					   EXTRA_EVENT, .event = i,
					   .title = xstrndup(profile_column_name(query->profile, i),
							     LONGEST_TITLE)},
				   columns->with_margins ? 2 * AMOUNT_WIDTH : AMOUNT_WIDTH);
	}
}

struct extra_columns extra_columns_choose(const struct query *query, enum extra_choice choice)
{
	struct extra_columns columns = {.query = query, .with_margins = choice == EXTRAS_ALL};

	if (choice != EXTRAS_OF_DATA)
		add_metrics(&columns);
	else if (query->ranking)
		columns = extra_columns_of_cause(query, query->ranking);
	for (size_t i = 0; choice == EXTRAS_ALL && i < query->metrics.len; i++)
		add_metric(&columns, &query->metrics.at[i]);
	if (choice == EXTRAS_OF_DATA || choice == EXTRAS_ALL ||
	    (choice == EXTRAS_OF_EITHER && (!columns.len || columns.at[0].metric->unasked)))
		add_events(&columns, choice == EXTRAS_OF_DATA);
	return columns;
}

struct extra_columns extra_columns_of_cause(const struct query *query,
					    const struct query_metric *metric)
{
	struct extra_columns columns = {.query = query};

	add_cause(&columns, metric);
	add_metric(&columns, metric);
	return columns;
}

void extra_columns_free(struct extra_columns *columns)
{
	vec_each(column, columns)
		free(column->title);
	vec_free(columns);
}

struct extra_span extra_span_fit(const struct extra_columns *columns, size_t first, size_t least,
				 size_t reserved, FILE *out)
{
	const size_t width = terminal_room(out);
	struct extra_span span = {columns, first, first, 0};

	while (span.end < columns->len &&
	       (span.end - first < least ||
		reserved + span.width + columns->at[span.end].width <= width))
		span.width += columns->at[span.end++].width;
	return span;
}

bool extra_span_has_figure(struct extra_span span, struct sample_sums sums)
{
	for (size_t i = span.first; i < span.end; i++) {
		const struct extra_column *column = &span.columns->at[i];

		if (!isnan(column->kind == EXTRA_EVENT
				   ? estimate_count(column->event, sums)
				   : estimate_metric(column->metric, sums).value))
			return true;
	}
	return false;
}

void extra_span_add_titles(struct extra_span span, struct table *table)
{
	for (size_t i = span.first; i < span.end; i++)
		table_column(table, span.columns->at[i].title, COLUMN_RIGHT);
}

static char *event_text(size_t event, struct sample_sums sums, bool with_margin)
{
	const double count = estimate_count(event, sums);

	if (!(fabs(count) < 9e18))
		return xstrdup("-");

	scoped(freep) char *amount =
		words_amount(sums.side->profile, event, (uint64_t)llround(count));
	const char *mark = column_is_estimated(&sums.side->measures.at[event]) ? "~" : "";
	const struct estimate all = with_margin ? estimate_event(event, sums)
						: (struct estimate){count, NAN, NAN, count};

	if (isnan(estimate_margin(all)))
		return xasprintf("%s%s", mark, amount);

	const struct profile *profile = sums.side->profile;
	const bool is_time =
		text_equal(profile_text(profile, profile->columns[event].unit), "nanoseconds");
	const double unit = is_time ? 1e6 : 1;
	scoped(freep) char *figure = estimate_words(
		(struct estimate){all.value / unit, all.low / unit, all.high / unit, NAN});

	return xasprintf("%s%s%s", mark, figure, is_time ? " ms" : "");
}

static char *change_text(const struct query_metric *metric, struct sample_sums now,
			 struct sample_sums before)
{
	const struct estimate old = estimate_metric(metric, before);
	const struct estimate new = estimate_metric(metric, now);
	scoped(freep) char *from = metric_words(metric, old, WORDS_VALUE);
	scoped(freep) char *to = metric_words(metric, new, WORDS_VALUE);

	if (isnan(old.value) && isnan(new.value))
		return xstrdup("-  ");
	return xasprintf("%s -> %s %c", from, to, estimates_differ(old, new) ? '*' : ' ');
}

static char *cell_text(const struct extra_columns *columns, const struct extra_column *column,
		       struct sample_sums now, struct sample_sums before)
{
	if (column->kind == EXTRA_EVENT)
		return event_text(column->event, now, columns->with_margins);
	if (column->kind == EXTRA_METRIC)
		return before.values
			       ? change_text(column->metric, now, before)
			       : metric_words(column->metric, estimate_metric(column->metric, now),
					      WORDS_CELL);

	const double percent =
		cause_percent(estimate_cause(column->metric, now), columns->all_caused);

	return isnan(percent) ? xstrdup("-") : xasprintf("%.0f%%", percent);
}

void extra_span_add_cells(struct extra_span span, struct sample_sums now, struct sample_sums before,
			  struct table *table)
{
	for (size_t i = span.first; i < span.end; i++) {
		scoped(freep) char *text =
			now.values ? cell_text(span.columns, &span.columns->at[i], now, before)
				   : NULL;

		table_cell(table, "%s", text ?: "");
	}
}
