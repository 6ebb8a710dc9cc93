#include "render/table.h"

#include "base/text.h"
#include "base/vec.h"

#include <libsmartcols/libsmartcols.h>
#include <stdint.h>
#include <sys/param.h>
#include <wchar.h>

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
	size_t rows, next_column;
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
	free(take(*table));
}

void table_column(struct table *table, const char *title, unsigned int flags)
{
	vec_push(&table->columns, {.title = text_for_locale(title), .flags = flags});
}

void table_row(struct table *table)
{
	table->rows++;
	table->next_column = 0;
}

/* The bytes that fit in *columns, which becomes the columns that they take. */
static size_t measure(const char *text, size_t *columns)
{
	mbstate_t state = {0};
	size_t used = 0;
	size_t len = 0;

	while (text[len]) {
		wchar_t wide = 0;
		size_t step = 1;
		size_t width = 1;

		if (text[len] & 0x80) {
			step = mbrtowc(&wide, text + len, strnlen(text + len, 4), &state);
			width = (size_t)MAX(wcwidth(wide), 0);
		}
		if (used + width > *columns)
			break;
		used += width;
		len += step;
	}
	*columns = used;
	return len;
}

static size_t width_of(const char *text)
{
	size_t columns = SIZE_MAX;

	measure(text, &columns);
	return columns;
}

void table_cell(struct table *table, const char *format, ...)
{
	struct column *column = &table->columns.at[table->next_column];
	va_list args;

	va_start(args, format);
	scoped(freep) char *raw = xvasprintf(format, args);
	va_end(args);

	/* libsmartcols 2.38 loops for ever on bytes that the locale cannot decode. */
	char *text = text_for_locale(raw);
	const size_t width = width_of(text);

	column->widest = MAX(column->widest, width);
	vec_push(&table->cells, {table->rows - 1, table->next_column++, text, STYLE_PLAIN});
}

void table_style(struct table *table, enum style style)
{
	table->cells.at[table->cells.len - 1].style = style;
}

static bool is_shown(const struct column *column)
{
	return column->widest || !(column->flags & COLUMN_OPTIONAL);
}

/* libsmartcols would cut without a mark and wrap inside words, so the widths are settled here. */
static size_t *fit_widths(const struct table *table, size_t room)
{
	size_t *widths = xcalloc(table->columns.len, sizeof(*widths));
	size_t total = 0;

	for (size_t i = 0; i < table->columns.len; i++) {
		const struct column *column = &table->columns.at[i];

		widths[i] = MAX(column->widest, width_of(column->title));
		total += is_shown(column) ? widths[i] + GAP : 0;
	}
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
	size_t len = measure(text, &(size_t){width});

	if (text[len] && !(flags & COLUMN_WRAP)) {
		*rest = "";
		return xasprintf("%.*s...", (int)measure(text, &(size_t){width - 3}), text);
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

static void check(int status)
{
	if (status)
		mem_exhausted();
}

/* Adds the lines of the row whose cells are first..end. */
static void add_lines(const struct table *table, struct libscols_table *layout,
		      const struct table_cell *first, const struct table_cell *end,
		      const size_t *widths, FILE *out)
{
	scoped(freep) const char **rests = xcalloc(table->columns.len, sizeof(*rests));

	for (bool more = true; more;) {
		struct libscols_line *line = mem_check(scols_table_new_line(layout, NULL));

		more = false;
		for (const struct table_cell *cell = first; cell < end; cell++) {
			const size_t i = cell->column;

			rests[i] = rests[i] ?: cell->text;
			check(scols_line_refer_data(
				line, i,
				next_piece(&rests[i], table->columns.at[i].flags, widths[i])));
			more |= *rests[i] != '\0';
			if (cell->style != STYLE_PLAIN && *terminal_style(out, cell->style))
				check(scols_cell_set_color(scols_line_get_cell(line, i),
							   terminal_style(out, cell->style)));
		}
	}
}

static struct libscols_table *new_layout(const struct table *table, FILE *out)
{
	struct libscols_table *layout = mem_check(scols_new_table());
	bool titled = false;

	vec_each(column, &table->columns) {
		const int flags = (column->flags & COLUMN_RIGHT ? SCOLS_FL_RIGHT : 0) |
				  (is_shown(column) ? 0 : SCOLS_FL_HIDDEN);

		mem_check(scols_table_new_column(layout, column->title, 0, flags));
		titled |= *column->title != '\0';
	}
	scols_table_enable_noheadings(layout, !titled);
	scols_table_enable_noencoding(layout, true);
	scols_table_enable_colors(layout, *terminal_style(out, STYLE_BOLD) != '\0');
	scols_table_set_termforce(layout, SCOLS_TERMFORCE_NEVER);
	check(scols_table_set_column_separator(layout, "  "));
	return layout;
}

void table_print(const struct table *table, FILE *out, size_t indent)
{
	if (!table->cells.len)
		return;

	const size_t width = terminal_width(out);
	scoped(freep) size_t *widths = fit_widths(table, width > indent ? width - indent : 0);
	struct libscols_table *layout = new_layout(table, out);
	const struct table_cell *cell = table->cells.at;
	scoped(freep) char *text = NULL;

	for (size_t row = 0; row < table->rows; row++) {
		const struct table_cell *first = cell;

		while (cell < table->cells.at + table->cells.len && cell->row == row)
			cell++;
		add_lines(table, layout, first, cell, widths, out);
	}
	check(scols_print_table_to_string(layout, &text));
	scols_unref_table(layout);
	for (char *rest = mem_check(text); rest;) {
		const char *line = strsep(&rest, "\n");
		size_t len = strlen(line);

		while (len && line[len - 1] == ' ')
			len--;
		fprintf(out, "%*s%.*s\n", len ? (int)indent : 0, "", (int)len, line);
	}
}
