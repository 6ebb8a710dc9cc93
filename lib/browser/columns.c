/*
 * The events and metrics that rows can be sorted by. To choose one is to give report -e its name.
 */
#include "browser/sheet.h"

#include "base/text.h"
#include "render/metric_words.h"

#include <math.h>

static void add(struct sort_columns *columns, const struct browser *browser,
		struct sort_column column)
{
	const struct query *query = browser->query;
	const bool is_it =
		query->ranking
			? column.metric && text_equal(query->ranking->stored->name, column.event)
			: !column.metric && column.column == query->weight;

	if (is_it && (!column.by_total || browser_place(browser)->by_total))
		columns->current = columns->len;
	vec_push(columns, column);
}

/* They come from the query before any choice, so that their order is always the same. */
struct sort_columns columns_list(const struct browser *browser)
{
	const struct query *whole = browser->whole;
	struct sort_columns columns = {0};

	for (int total = 0; total <= browser->report.summary.stacks; total++)
		add(&columns, browser,
		    (struct sort_column){query_event(whole), .column = whole->weight,
					 .by_total = total});
	vec_each(metric, &whole->metrics)
		if (!metric->reason)
			add(&columns, browser,
			    (struct sort_column){metric->stored->name, .metric = metric});
	for (size_t i = 0; i < whole->profile->column_count; i++)
		if (query_is_extra(whole, i) && whole->measures.at[i].method != METHOD_NONE)
			add(&columns, browser,
			    (struct sort_column){profile_column_name(whole->profile, i),
						 .column = i});
	return columns;
}

void columns_choose(struct browser *browser, struct sort_column column)
{
	struct place *place = places_ask(&browser->places);

	free(place->event);
	place->event = xstrdup(column.event);
	place->by_total = column.by_total;
	place->first_column = 0;
	place->has_cursor &= place->kind != PLACE_ROWS;
}

void columns_print(const struct browser *browser, FILE *out)
{
	const struct query *query = browser->report.query;
	struct sort_columns columns = columns_list(browser);
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "", 0);
	table_column(table, query->base ? "After" : "Overall", COLUMN_RIGHT);
	table_column(table, "Event or metric", COLUMN_CUT);
	for (size_t i = 0; i < columns.len; i++) {
		const struct sort_column *column = &columns.at[i];
		const struct query_metric *metric =
			column->metric ? query_metrics_find(&query->metrics, column->event) : NULL;

		table_row(table);
		table_link(table, page_hot_link(i == columns.current, (uint32_t)i));
		table_cell(table, "%s", i == columns.current ? ">" : "");
		table_take(
			table,
			metric ? metric_words(metric, estimate_metric(metric, sums_of_all(query)),
					      WORDS_FULL)
			       : words_amount(query->profile, column->column,
					      query_whole_per_run(query,
								  query->totals[column->column])));
		table_cell(table, "%s%s", column->event,
			   column->by_total ? ", with what each row calls" : "");
	}
	table_print(table, out, 0);
	vec_free(&columns);
}
