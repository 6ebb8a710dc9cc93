/* The columns that a profile's text tables have for its metrics, or else for its further events. */
#pragma once

#include "query/estimate.h"
#include "render/table.h"

struct extra_column {
	enum {
		EXTRA_CAUSE, /* how much of the metric a row causes */
		EXTRA_METRIC,
		EXTRA_EVENT,
	} kind;
	const struct query_metric *metric;
	size_t event;
	char *title;
	size_t width; /* about how much it takes, with its gap */
};

/* The most telling come first. */
struct extra_columns {
	VEC(struct extra_column);
	const struct query *query;
	double all_caused; /* for EXTRA_CAUSE */
	bool with_margins; /* events have their intervals too */
};

enum extra_choice {
	EXTRAS_OF_METRICS,
	EXTRAS_OF_DATA,   /* the events that say which data they touched */
	EXTRAS_OF_EITHER, /* the events too, unless metrics were asked for */
	EXTRAS_ALL,       /* every metric and every event */
};

struct extra_columns extra_columns_choose(const struct query *query, enum extra_choice choice);
/* Just two: how much of that metric each row causes, and the metric. */
struct extra_columns extra_columns_of_cause(const struct query *query,
					    const struct query_metric *metric);
void extra_columns_free(struct extra_columns *columns);

/* Some of them, for one table. */
struct extra_span {
	const struct extra_columns *columns;
	size_t first, end, width;
};

/* From `first` on, as many as leave `reserved` columns of `out` free, and at least `least`. */
struct extra_span extra_span_fit(const struct extra_columns *columns, size_t first, size_t least,
				 size_t reserved, FILE *out);

/* Whether those samples have a figure in any of the columns. */
bool extra_span_has_figure(struct extra_span span, struct sample_sums sums);

void extra_span_add_titles(struct extra_span span, struct table *table);

/* Without values, the cells are empty. With values `before`, each shows a change. */
void extra_span_add_cells(struct extra_span span, struct sample_sums now, struct sample_sums before,
			  struct table *table);
