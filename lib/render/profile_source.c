/* A function's hottest lines beside their source. */
#include "render/profile_words.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbol/debugfile.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
	LARGEST_SOURCE = 16 << 20,
	LONGEST_LINE = 200,
	TAB_WIDTH = 4,
	MOST_INLINED = 5,
};

struct listing {
	const struct profile *profile;
	struct tally_summary summary;
	struct tally rows; /* by line, once the hottest are chosen */
	struct bytes source;
	const char *cursor; /* the start of line `cursor_line`, or NULL past the end */
	uint32_t cursor_line;
	struct table *table;
};

static struct error *read_source(const struct profile *profile, const char *path,
				 struct bytes *source)
{
	struct stat status;
	scoped(closep) int fd = debugfile_open(path, &status);

	if (fd < 0)
		return errno == ENOEXEC ? error_new(ERROR_INPUT, "%s is not a regular file", path)
					: error_errno(errno, "cannot open %s", path);
	if (profile->info.start_ns &&
	    status.st_mtime > (time_t)(profile->info.start_ns / NS_PER_SECOND))
		return error_new(ERROR_INPUT, "%s has changed since the run", path);
	return file_read_fd(fd, path, LARGEST_SOURCE, source);
}

/* Lines are asked for in rising order. Gives NULL where there is no text. */
static char *line_text(struct listing *listing, uint32_t line)
{
	for (; listing->cursor && listing->cursor_line < line; listing->cursor_line++) {
		const char *end = strchr(listing->cursor, '\n');

		listing->cursor = end && end[1] ? end + 1 : NULL;
	}
	if (!listing->cursor)
		return NULL;

	char *text = xcalloc(LONGEST_LINE + TAB_WIDTH + 1, 1);
	size_t len = 0;

	for (const char *at = listing->cursor; len < LONGEST_LINE && !strchr("\r\n", *at); at++) {
		do
			text[len++] = (char)(*at == '\t' ? ' ' : *at);
		while (*at == '\t' && len % TAB_WIDTH);
	}
	return text;
}

static void add_line(struct listing *listing, uint32_t line, const struct tally_row *row, bool hot)
{
	scoped(freep) char *text = line_text(listing, line);

	if (!text && !row)
		return;
	table_row(listing->table);
	for (int column = 0; column <= listing->summary.stacks; column++) {
		if (row)
			words_percent_cell(listing->table,
					   column ? row->total.weight : row->self.weight,
					   listing->summary.all.weight);
		else
			table_cell(listing->table, "%s", "");
	}
	table_cell(listing->table, "%" PRIu32, line);
	table_cell(listing->table, "%s", text ?: "");
	table_style(listing->table, hot ? STYLE_BOLD : STYLE_DIM);
}

static int compare_totals(const void *left, const void *right)
{
	const struct tally_row *a = left;
	const struct tally_row *b = right;

	return COMPARE(b->total.weight, a->total.weight) ?: COMPARE(a->key.line, b->key.line);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct tally_row *)a)->key.line,
		       ((const struct tally_row *)b)->key.line);
}

/* Keeps the rows of the hottest file, by line. Gives the least weight of the `top` hottest. */
static uint64_t choose_rows(struct tally *rows, size_t top)
{
	size_t kept = 0;

	vec_sort(rows, compare_totals);
	vec_each(row, rows) {
		const struct tally_key *first = &rows->at[0].key;

		if (row->key.line && row->total.weight &&
		    (!kept || (row->key.file == first->file && row->key.module == first->module)))
			rows->at[kept++] = *row;
		else
			free(row->values);
	}
	rows->len = kept;

	const uint64_t least = kept ? rows->at[MIN(top, kept) - 1].total.weight : 0;

	vec_sort(rows, compare_lines);
	return least;
}

static void add_lines(struct listing *listing, uint64_t least, size_t top, uint32_t context)
{
	const struct tally_row *next = listing->rows.at;
	const struct tally_row *end = next + listing->rows.len;
	uint32_t done = 0;

	vec_each(row, &listing->rows) {
		const uint32_t line = row->key.line;

		/* Of lines that tie for the last place, only as many as there are places. */
		if (row->total.weight < least || (row->total.weight == least && !top))
			continue;
		top -= top > 0;
		for (done = MAX(done, line - MIN(line, context + 1)); done < line + context;
		     done++) {
			while (next < end && next->key.line <= done)
				next++;

			const bool sampled = next < end && next->key.line == done + 1;

			add_line(listing, done + 1, sampled ? next : NULL,
				 sampled && next->total.weight >= least);
		}
	}
}

/* Gives the name of an inlined function that has a quarter of `weight` on one line, or 0. */
static uint32_t print_inlined(const struct profile *profile, uint32_t name, uint64_t weight,
			      FILE *out)
{
	scoped(tally_free) struct tally rows = tally_inlined_in(profile, name);
	scoped(table_freep) struct table *table = table_new();
	const uint64_t whole = profile->totals[0][profile->weight];
	size_t shown = 0;

	table_column(table, "Self", COLUMN_RIGHT);
	table_column(table, "Inlined there", COLUMN_CUT);
	table_column(table, "Line", COLUMN_CUT);
	for (; shown < MIN(rows.len, MOST_INLINED); shown++) {
		const struct tally_row *row = &rows.at[shown];
		scoped(freep) char *text = words_function(profile, row->key.name, true, out, 32);

		if (tally_percent(row->self.weight, whole) < 0.5)
			break;
		table_row(table);
		words_percent_cell(table, row->self.weight, whole);
		table_cell(table, "%s", text);
		table_cell(table, "%s:%" PRIu32, basename(profile_text(profile, row->key.file)),
			   row->key.line);
	}
	fputs(shown ? "\n" : "", out);
	table_print(table, out, 0);
	return shown && rows.at[0].self.weight > weight / 4 ? rows.at[0].key.name : 0;
}

static void print_listing(struct listing *listing, const char *function, uint64_t least, size_t top,
			  uint32_t context, FILE *out)
{
	const char *path = profile_text(listing->profile, listing->rows.at[0].key.file);
	scoped(error_freep) struct error *error =
		read_source(listing->profile, path, &listing->source);
	scoped(table_freep) struct table *table = table_new();

	listing->table = table;
	listing->cursor = listing->source.at;
	listing->cursor_line = 1;
	table_column(table, "Self", COLUMN_RIGHT);
	if (listing->summary.stacks)
		table_column(table, "Total", COLUMN_RIGHT);
	table_column(table, "Line", COLUMN_RIGHT);
	table_column(table, "Source", COLUMN_CUT | COLUMN_OPTIONAL);
	add_lines(listing, least, top, context);
	fputc('\n', out);
	terminal_paragraph(out, "", "Hottest lines of %s, in %s", function, basename(path));
	if (error)
		terminal_paragraph(out, "", "No source is shown: %s.", error->message);
	table_print(table, out, 0);
	bytes_free(&listing->source);
}

/* Adds the weight of the function's lines to *weight. False if it has none. */
static bool print_function(const struct profile *profile, uint32_t name, size_t top,
			   uint32_t context, uint64_t *weight, FILE *out)
{
	struct listing listing = {profile, tally_summarize(profile),
				  .rows = tally_function_lines(profile, name)};
	scoped(freep) char *function = words_function(profile, name, true, out, 20);
	const uint64_t least = choose_rows(&listing.rows, top);
	const bool found = listing.rows.len;

	vec_each(row, &listing.rows)
		*weight += row->self.weight;
	if (found)
		print_listing(&listing, function, least, top, context, out);
	tally_free(&listing.rows);
	return found;
}

void profile_print_source(const struct profile *profile, uint32_t name, bool asked, size_t top,
			  FILE *out)
{
	const uint32_t context = asked ? 2 : 1;
	uint64_t weight = 0;

	top = top ?: asked ? 20 : 3;
	if (print_function(profile, name, top, context, &weight, out)) {
		const uint32_t inlined = print_inlined(profile, name, weight, out);

		/* Otherwise all that was shown of the hot loop would be a call. */
		if (inlined && inlined != name)
			print_function(profile, inlined, top, context, &weight, out);
	} else if (asked) {
		fputc('\n', out);
		terminal_paragraph(out, "",
				   "%s has no line numbers: build it with -g, or install its debug "
				   "file, and profile it again.",
				   profile_text(profile, name));
	}
}
