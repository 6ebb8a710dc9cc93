/* What the table of counts and the top-down tree have in common. */
#pragma once

#include "cmd/stat/format.h"
#include "render/table.h"

enum {
	STAT_INDENT = 1
};

/* A row is its time and place, two cells with these titles, its certainty, and a last cell. */
struct table *stat_table_new(const struct report *report, const char *value, const char *name);
void stat_table_begin_row(struct table *table, const struct report *report, const struct row *row);
void stat_table_add_certainty(struct table *table, const struct report *report,
			      const struct row *row);

/* The caller frees it. */
char *stat_table_value(const struct row *row, bool grouped);

/* Prints nothing if no row is of a region. */
void regions_print(const struct report *report, bool grouped, FILE *out);
/* The top-down tree of the rows, if one was asked for; and that tree with its verdict in words. */
void topdown_print_tree(const struct report *report, FILE *out);
void topdown_print(const struct report *report, FILE *out);
/* The `record` line that finds the code behind the tree's largest loss, if it has one. */
void topdown_print_advice(const struct report *report, FILE *out);
