/*
 * This folder turns results and profiles into text: tables for people, and CSV, JSON, Prometheus
 * and SVG for programs. Names come from users, sysfs and symbol tables, so each format's writer
 * escapes them, and no caller has to. This header has the aligned tables.
 *
 * A table is made to fit a terminal. In a pipe or a file, a very long cell instead pushes the
 * rest of its own row to the right, and leaves the other rows as they would be without it.
 */
#pragma once

#include "base/vec.h"
#include "render/terminal.h"

#include <stdint.h>

enum {
	COLUMN_RIGHT = 1 << 0,
	COLUMN_CUT = 1 << 1,      /* may be cut short to fit the terminal */
	COLUMN_WRAP = 1 << 2,     /* goes on in further lines, if it does not fit */
	COLUMN_OPTIONAL = 1 << 3, /* left out if no row fills it */
};

struct table;

struct table *table_new(void);
void table_freep(struct table **table);

/* Columns come before rows. A table whose titles are all "" has no heading. */
void table_column(struct table *table, const char *title, unsigned int flags);

/* Starts a row. Its cells follow from left to right; those left out are empty. */
void table_row(struct table *table);
__attribute__((format(printf, 2, 3))) void table_cell(struct table *table, const char *format, ...);
/* The same for a string, which it frees. */
void table_take(struct table *table, char *text);
/* Styles the latest cell. */
void table_style(struct table *table, enum style style);

/* On a page (page.h), says what the latest row leads to. */
void table_link(struct table *table, uint64_t link);

/*
 * For a table that scrolls, so that its columns stand still. Makes each at least as wide as it has
 * been, and brings `widths` up to date.
 */
void table_hold_widths(struct table *table, struct indexes *widths);

/* With a gap after each column, if nothing is cut. */
size_t table_width(const struct table *table);

/* Whether it fits the stream's width with nothing cut, but for any very long cells. */
bool table_fits(const struct table *table, FILE *out, size_t indent);

/* Prints nothing if there are no rows. Write errors stay in the stream. */
void table_print(const struct table *table, FILE *out, size_t indent);
