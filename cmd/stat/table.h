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
/* Prints nothing if no tree was asked for. */
void topdown_print(const struct report *report, FILE *out);
/* The `record` line that finds the code behind that tree's largest loss, if anything was measured.
 */
void topdown_print_advice(const struct report *report, FILE *out);
