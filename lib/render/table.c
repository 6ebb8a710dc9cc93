#include "render/table.h"

#include "base/text.h"
#include "render/page.h"

#include <sys/param.h>

enum {
	GAP = 2,
	NARROWEST = 12
};

struct column {
	char *title;
	unsigned int flags;
	size_t widest; /* of its cells */
};

struct table_cell {
	size_t row, column;
	char *text;
	enum style style;
};

struct table {
	struct {
		VEC(struct column);
	} columns;
	struct {
		VEC(struct table_cell);
	} cells;
	struct {
		VEC(uint64_t);
	} links; /* of each row */
	size_t next_column;
};

struct table *table_new(void)
{
	return xcalloc(1, sizeof(struct table));
}

void table_freep(struct table **table)
{
	if (!*table)
		return;
	vec_each(column, &(*table)->columns)
		free(column->title);
	vec_each(cell, &(*table)->cells)
		free(cell->text);
	vec_free(&(*table)->columns);
	vec_free(&(*table)->cells);
	vec_free(&(*table)->links);
	free(take(*table));
}

void table_column(struct table *table, const char *title, unsigned int flags)
{
	vec_push(&table->columns, {.title = text_for_locale(title), .flags = flags});
}

void table_row(struct table *table)
{
	vec_push(&table->links, PAGE_NO_LINK);
	table->next_column = 0;
}

void table_link(struct table *table, uint64_t link)
{
	table->links.at[table->links.len - 1] = link;
}

void table_cell(struct table *table, const char *format, ...)
{
	struct column *column = &table->columns.at[table->next_column];
	va_list args;

	va_start(args, format);
	scoped(freep) char *raw = xvasprintf(format, args);
	va_end(args);

	char *text = text_for_locale(raw);
	const size_t width = text_width(text);

	column->widest = MAX(column->widest, width);
	vec_push(&table->cells, {table->links.len - 1, table->next_column++, text, STYLE_PLAIN});
}

void table_take(struct table *table, char *text)
{
	table_cell(table, "%s", text);
	free(text);
}

void table_style(struct table *table, enum style style)
{
	table->cells.at[table->cells.len - 1].style = style;
}

static bool is_shown(const struct column *column)
{
	return column->widest || !(column->flags & COLUMN_OPTIONAL);
}

void table_hold_widths(struct table *table, struct indexes *widths)
{
	for (size_t i = 0; i < table->columns.len; i++) {
		size_t *held = i < widths->len ? &widths->at[i] : vec_push(widths, 0);

		table->columns.at[i].widest = *held = MAX(*held, table->columns.at[i].widest);
	}
}

static size_t natural_width(const struct column *column)
{
	return MAX(column->widest, text_width(column->title));
}

size_t table_width(const struct table *table)
{
	size_t total = 0;

	vec_each(column, &table->columns)
		total += is_shown(column) ? natural_width(column) + GAP : 0;
	return total;
}

/* The widest of the columns that may be cut gives way first. */
static size_t *fit_widths(const struct table *table, size_t room)
{
	size_t *widths = xcalloc(table->columns.len, sizeof(*widths));
	size_t total = table_width(table);

	for (size_t i = 0; i < table->columns.len; i++)
		widths[i] = natural_width(&table->columns.at[i]);
	for (; room && total > room + GAP; total--) {
		size_t *widest = NULL;

		for (size_t i = 0; i < table->columns.len; i++) {
			if ((table->columns.at[i].flags & (COLUMN_CUT | COLUMN_WRAP)) &&
			    widths[i] > (widest ? *widest : NARROWEST))
				widest = &widths[i];
		}
		if (!widest)
			break;
		--*widest;
	}
	return widths;
}

/* The next line's worth of a cell; *rest moves on to what remains of it. */
static char *next_piece(const char **rest, unsigned int flags, size_t width)
{
	const char *text = *rest;
	size_t len = text_fit(text, &(size_t){width});

	if (text[len] && !(flags & COLUMN_WRAP)) {
		*rest = "";
		return xasprintf("%.*s...", (int)text_fit(text, &(size_t){width - 3}), text);
	}
	for (size_t end = len; text[len] && end; end--) {
		if (text[end] == ' ' || text[end - 1] == ',') {
			len = end;
			break;
		}
	}
	*rest = text + len + strspn(text + len, " ");
	return xstrndup(text, len);
}

struct table_layout {
	const struct table *table;
	const size_t *widths;
	size_t indent;
	FILE *out;
};

/* Prints a line of the cells, one for each column, and moves them on. Gives whether more remains.
 */
static bool print_line(const struct table_layout *layout, const char **rests,
		       const enum style *styles)
{
	size_t blanks = layout->indent; /* which are printed only if something follows them */
	bool more = false;

	for (size_t i = 0; i < layout->table->columns.len; i++) {
		const struct column *column = &layout->table->columns.at[i];

		if (!is_shown(column))
			continue;

		scoped(freep) char *piece = next_piece(&rests[i], column->flags, layout->widths[i]);
		const size_t spare = layout->widths[i] - text_width(piece);
		const char *style = styles[i] ? terminal_style(layout->out, styles[i]) : "";
		size_t len = strlen(piece);

		while (len && piece[len - 1] == ' ')
			len--;
		blanks += column->flags & COLUMN_RIGHT ? spare : 0;
		if (len)
			fprintf(layout->out, "%*s%s%.*s%s", (int)blanks, "", style, (int)len, piece,
				*style ? terminal_style(layout->out, STYLE_PLAIN) : "");
		blanks = (len ? 0 : blanks) + strlen(piece + len) + GAP +
			 (column->flags & COLUMN_RIGHT ? 0 : spare);
		more |= *rests[i] != '\0';
	}
	fputc('\n', layout->out);
	return more;
}

void table_print(const struct table *table, FILE *out, size_t indent)
{
	if (!table->cells.len)
		return;

	const size_t width = terminal_width(out), count = table->columns.len;
	scoped(freep) size_t *widths = fit_widths(table, width > indent ? width - indent : 0);
	scoped(freep) const char **rests = xcalloc(count, sizeof(*rests));
	scoped(freep) enum style *styles = xcalloc(count, sizeof(*styles));
	const struct table_layout layout = {table, widths, indent, out};
	const struct table_cell *cell = table->cells.at;
	bool more = false;

	for (size_t i = 0; i < count; i++) {
		rests[i] = table->columns.at[i].title;
		more |= *rests[i] != '\0';
	}
	for (; more; more = print_line(&layout, rests, styles))
		page_link(out, PAGE_TITLES);
	for (size_t row = 0; row < table->links.len; row++) {
		for (; cell < table->cells.at + table->cells.len && cell->row == row; cell++) {
			rests[cell->column] = cell->text;
			styles[cell->column] = cell->style;
		}
		do
			page_link(out, table->links.at[row]);
		while (print_line(&layout, rests, styles));
	}
}
