#include "render/table.h"

#include "base/saturate.h"
#include "base/text.h"
#include "render/page.h"

#include <sys/param.h>

enum {
	GAP = 2,
	NARROWEST = 12,
	NARROWEST_IN_PIPE = 36, /* so that an encoding or a short remark stays on its row's line */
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

struct table_layout {
	const struct table *table;
	size_t *widths;
	size_t indent;
	bool is_terminal;
	unsigned int yielding; /* the flags of the columns whose cells keep to their width */
	size_t longest;        /* of a cell that may be cut, where it need not keep to its width */
	FILE *out;
};

/* As wide as the column's cells are, but for those that would take most of the line. */
static size_t usual_width(const struct table *table, size_t column, size_t room)
{
	const size_t most = room * 3 / 5;
	size_t width = text_width(table->columns.at[column].title);

	if (table->columns.at[column].widest <= most)
		return natural_width(&table->columns.at[column]);
	vec_each(cell, &table->cells) {
		const size_t own = cell->column == column ? text_width(cell->text) : 0;

		width = own <= most ? MAX(width, own) : width;
	}
	return width;
}

bool table_fits(const struct table *table, FILE *out, size_t indent)
{
	const size_t room = terminal_room(out);
	size_t total = indent;

	for (size_t i = 0; i < table->columns.len; i++)
		total += is_shown(&table->columns.at[i]) ? usual_width(table, i, room) + GAP : 0;
	return total <= room + GAP;
}

/* The widest of the columns that may yield gives way first. */
static void fit_widths(const struct table_layout *layout)
{
	const struct table *table = layout->table;
	const size_t room = terminal_room(layout->out);
	const size_t least = layout->is_terminal ? NARROWEST : NARROWEST_IN_PIPE;
	size_t *widths = layout->widths, total = layout->indent;

	for (size_t i = 0; i < table->columns.len; i++) {
		const struct column *column = &table->columns.at[i];

		widths[i] = layout->is_terminal || column->flags & layout->yielding
				    ? natural_width(column)
				    : usual_width(table, i, room);
		total += is_shown(column) ? widths[i] + GAP : 0;
	}
	for (; total > room + GAP; total--) {
		size_t *widest = NULL;

		for (size_t i = 0; i < table->columns.len; i++) {
			if (table->columns.at[i].flags & layout->yielding &&
			    widths[i] > (widest ? *widest : least))
				widest = &widths[i];
		}
		if (!widest)
			break;
		--*widest;
	}
}

/* The next line's worth of a cell; *rest moves on to what remains of it. */
static char *next_piece(const struct table_layout *layout, size_t column, const char **rest)
{
	const unsigned int flags = layout->table->columns.at[column].flags;
	const unsigned int yields = flags & layout->yielding;
	const size_t width = yields               ? layout->widths[column]
			     : flags & COLUMN_CUT ? layout->longest
						  : SIZE_MAX;
	const char *text = *rest;
	size_t len = text_fit(text, &(size_t){width});

	if (text[len] && !(yields & COLUMN_WRAP)) {
		*rest = "";
		return xasprintf("%.*s...", (int)text_fit(text, &(size_t){width - 3}), text);
	}

	const size_t words = text_line(text, len);

	len = layout->is_terminal ? MIN(words, len) : words;
	*rest = text + len + strspn(text + len, " ");
	return xstrndup(text, len);
}

/* Prints one line of a row's cells, and moves them on. Gives whether more remains. */
static bool print_line(const struct table_layout *layout, const char **rests,
		       const enum style *styles)
{
	size_t start = layout->indent, printed = 0;
	bool more = false;

	for (size_t i = 0; i < layout->table->columns.len; i++) {
		const struct column *column = &layout->table->columns.at[i];

		if (!is_shown(column))
			continue;

		scoped(freep) char *piece = next_piece(layout, i, &rests[i]);
		const size_t width = text_width(piece), spare = excess(layout->widths[i], width);
		const size_t due = start + (column->flags & COLUMN_RIGHT ? spare : 0);
		const size_t blanks = MAX(excess(due, printed), printed ? GAP : 0U);
		const char *style = styles[i] ? terminal_style(layout->out, styles[i]) : "";
		size_t len = strlen(piece);

		while (len && piece[len - 1] == ' ')
			len--;
		if (len) {
			fprintf(layout->out, "%*s%s%.*s%s", (int)blanks, "", style, (int)len, piece,
				*style ? terminal_style(layout->out, STYLE_PLAIN) : "");
			printed += blanks + width - strlen(piece + len);
		}
		start += layout->widths[i] + GAP;
		more |= *rests[i] != '\0';
	}
	fputc('\n', layout->out);
	return more;
}

void table_print(const struct table *table, FILE *out, size_t indent)
{
	if (!table->cells.len)
		return;

	const size_t count = table->columns.len;
	const bool is_terminal = terminal_width(out);
	const unsigned int yielding =
		(is_terminal ? COLUMN_CUT : 0U) | (terminal_wraps(out) ? COLUMN_WRAP : 0U);
	scoped(freep) size_t *widths = xcalloc(count, sizeof(*widths));
	scoped(freep) const char **rests = xcalloc(count, sizeof(*rests));
	scoped(freep) enum style *styles = xcalloc(count, sizeof(*styles));
	const size_t longest = yielding ? MAX(terminal_room(out), PIPE_LONGEST) : SIZE_MAX;
	const struct table_layout layout = {table,    widths,  indent, is_terminal,
					    yielding, longest, out};
	const struct table_cell *cell = table->cells.at;
	bool more = false;

	fit_widths(&layout);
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
