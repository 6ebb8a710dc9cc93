/* The rows of a breakdown as a table: all of them for the text report, or a screenful. */
#pragma once

#include "render/profile_words.h"

enum {
	SIDE_ROWS = 10 /* of a table that is not the main one */
};

struct text_report {
	const struct query *query;
	const struct profile_style *style;
	struct breakdown_summary summary;
	FILE *out;

	/* Each table sets these. */
	bool with_totals, with_bar, with_margin;
	uint64_t heaviest_parted; /* of the table's rows that have MPI's part set apart, or 0 */
};

/* With `brief`, only its figures: not the command, the methods or the warnings. */
void profile_print_header(const struct text_report *report, bool brief);

/* The columns that do not fit follow in further tables, for the first rows that have a figure. */
void profile_print_table(struct text_report *report, const struct breakdown *rows,
			 struct sort_keys keys, size_t most);

/* The part of a table that is on a screen. */
struct table_window {
	const struct breakdown *rows;
	struct sort_keys keys;
	size_t first, count;
	bool by_total;          /* the metrics and events then include what each row calls */
	size_t first_extra;     /* of their columns */
	struct indexes *widths; /* for table_hold_widths() */
};

/* Prints the titles, and a line for each row. Gives how many columns lie further to the right. */
size_t profile_print_window(struct text_report *report, const struct table_window *window);
