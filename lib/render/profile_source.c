/* A function's hottest lines beside their source. */
#include "render/profile_words.h"

#include "base/text.h"
#include "profile/users.h"
#include "query/lookup.h"
#include "render/page.h"
#include "render/source_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
	MOST_INLINED = 5,
	RESERVED_WIDTH = 50, /* for all but the metrics */
};

struct source_listing {
	const struct query *query;
	struct breakdown_summary summary;
	struct breakdown rows; /* by line, once the hottest are chosen */
	struct source_file source;
	struct extra_span extras;
	struct table *table;
};

static void add_line(struct source_listing *listing, uint32_t line, const struct breakdown_row *row,
		     bool hot)
{
	scoped(freep) char *text = source_file_line(&listing->source, line);

	if (!text && !row)
		return;
	table_row(listing->table);
	table_link(listing->table, page_hot_link(row ? percent_of(row->now.total.weight,
								  query_weight(listing->query))
						     : 0,
						 line));
	for (int column = 0; column <= listing->summary.stacks; column++) {
		if (row)
			words_percent_cell(listing->table,
					   column ? row->now.total.weight : row->now.self.weight,
					   listing->summary.now.self.weight);
		else
			table_cell(listing->table, "%s", "");
	}
	struct sample_sums sums[2] = {0};

	for (int side = 0; row && listing->extras.width && side <= !!listing->query->base; side++)
		sums[side] = breakdown_sums(listing->query, row, side, true);
	extra_span_add_cells(listing->extras, sums[0], sums[1], listing->table);
	table_cell(listing->table, "%" PRIu32, line);
	table_cell(listing->table, "%s", text ?: "");
	table_style(listing->table, hot ? STYLE_BOLD : STYLE_DIM);
}

static int compare_causes(const void *left, const void *right)
{
	const struct breakdown_row *a = left;
	const struct breakdown_row *b = right;

	return COMPARE(b->cause, a->cause) ?: COMPARE(a->key.line, b->key.line);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct breakdown_row *)a)->key.line,
		       ((const struct breakdown_row *)b)->key.line);
}

/*
 * Keeps the rows of the module's hottest file, by line. Each row's cause becomes its total, of the
 * weight or of the metric that ranks the rows. Gives the least of the `top` hottest.
 */
static double choose_rows(const struct query *query, struct breakdown *rows, uint32_t module,
			  size_t top)
{
	const char *module_name =
		profile_module_name(query->profile, query_alias(&query->module_aliases, module));
	size_t kept = 0;

	vec_each(row, rows)
		row->cause = query->ranking
				     ? fmax(estimate_cause(query->ranking,
							   breakdown_sums(query, row, false, true)),
					    0)
				     : (double)row->now.total.weight;
	vec_sort(rows, compare_causes);
	vec_each(row, rows) {
		const struct breakdown_key *first = &rows->at[0].key;

		if (row->key.line &&
		    text_equal(profile_module_name(query->profile, row->key.module), module_name) &&
		    (row->now.total.weight || row->cause > 0) &&
		    (!kept || row->key.file == first->file))
			rows->at[kept++] = *row;
		else
			free(row->values);
	}
	rows->len = kept;

	const double least = kept ? rows->at[MIN(top, kept) - 1].cause : 0;

	vec_sort(rows, compare_lines);
	return least;
}

static void add_lines(struct source_listing *listing, double least, size_t top, uint32_t context)
{
	const struct breakdown_row *next = listing->rows.at;
	const struct breakdown_row *end = next + listing->rows.len;
	uint32_t done = 0;

	vec_each(row, &listing->rows) {
		const uint32_t line = row->key.line;

		/* Of lines that tie for the last place, only as many as there are places. */
		if (row->cause < least || (row->cause == least && !top))
			continue;
		top -= top > 0;
		for (done = MAX(done, line - MIN(line, context + 1)); done < line + context;
		     done++) {
			while (next < end && next->key.line <= done)
				next++;

			const bool sampled = next < end && next->key.line == done + 1;

			add_line(listing, done + 1, sampled ? next : NULL,
				 sampled && next->cause >= least);
		}
	}
}

/* Gives the name of an inlined function that has a quarter of `weight` on one line, or 0. */
static uint32_t print_inlined(const struct query *query, uint32_t name, uint64_t weight, FILE *out)
{
	scoped(breakdown_free) struct breakdown rows = breakdown_inlined_in(query, name);
	scoped(table_freep) struct table *table = table_new();
	const uint64_t whole = query_weight(query);
	size_t shown = 0;

	table_column(table, "Self", COLUMN_RIGHT);
	table_column(table, "Inlined there", COLUMN_CUT);
	table_column(table, "Line", COLUMN_CUT);
	for (; shown < MIN(rows.len, MOST_INLINED); shown++) {
		const struct breakdown_row *row = &rows.at[shown];
		scoped(freep) char *text =
			words_function(profile_text(query->profile, row->key.name), true, out, 32);

		if (percent_of(row->now.self.weight, whole) < 0.5)
			break;
		table_row(table);
		words_percent_cell(table, row->now.self.weight, whole);
		table_cell(table, "%s", text);
		table_cell(table, "%s:%" PRIu32,
			   basename(profile_text(query->profile, row->key.file)), row->key.line);
	}
	fputs(shown ? "\n" : "", out);
	table_print(table, out, 0);
	return shown && rows.at[0].now.self.weight > weight / 4 ? rows.at[0].key.name : 0;
}

/* Adds to `weights`, which has FRAME_ENTRIES for each row, what the sample has inside its lines. */
static void weigh_entries(const struct source_listing *listing, const struct query_sample *sample,
			  const bool *has_function, uint64_t *weights)
{
	const struct profile *profile = listing->query->profile;
	const struct breakdown *rows = &listing->rows;

	for (size_t depth = 1; depth < sample->key->depth; depth++) {
		if (!has_function[sample->key->locations[depth]])
			continue;

		const struct profile_location *location =
			profile_location(profile, sample->key->locations[depth]);

		for (size_t i = 0; i < location->count; i++) {
			const struct profile_line *line = &location->lines[i];
			const struct profile_function *function =
				profile_function(profile, line->function);

			if (function->name != rows->at[0].key.name ||
			    function->file != rows->at[0].key.file)
				continue;

			const size_t end = count_up_to(rows->at, rows->len, key.line, line->line);

			if (end && rows->at[end - 1].key.line == line->line)
				weights[(end - 1) * FRAME_ENTRIES +
					entry_from(profile, sample->key, depth)] +=
					sample->values[listing->query->weight];
		}
	}
}

/* A line's total may be far above its own share though it calls nothing. */
static void print_entries(const struct source_listing *listing, FILE *out)
{
	const size_t count = listing->rows.len * FRAME_ENTRIES;
	scoped(freep) uint64_t *weights = xcalloc(count, sizeof(*weights));
	scoped(freep) bool *has_function =
		lookup_locations(listing->query->profile, listing->rows.at[0].key.name, true);

	vec_each(sample, listing->query)
		weigh_entries(listing, sample, has_function, weights);
	for (size_t i = 0; i < count; i++) {
		const double percent = percent_of(weights[i], query_weight(listing->query));

		if (i % FRAME_ENTRIES != ENTRY_CALL && percent >= 1)
			terminal_paragraph(out, "", "Line %" PRIu32 ": %s %.1f%% of the profile.",
					   listing->rows.at[i / FRAME_ENTRIES].key.line,
					   words_entry(i % FRAME_ENTRIES), percent);
	}
}

static void print_listing(struct source_listing *listing, const char *function, double least,
			  size_t top, uint32_t context, FILE *out)
{
	const uint32_t file = listing->rows.at[0].key.file;
	const char *path = profile_text(listing->query->profile, file);
	const struct identity user = users_of_source(listing->query->profile, file);
	scoped(table_freep) struct table *table = table_new();
	scoped(extra_columns_free) struct extra_columns extras =
		extra_columns_choose(listing->query, EXTRAS_OF_METRICS);

	listing->table = table;
	listing->extras = extra_span_fit(&extras, 0, 1, RESERVED_WIDTH, out);
	listing->source = source_file_read(listing->query, &user, path);
	table_column(table, "Self", COLUMN_RIGHT);
	if (listing->summary.stacks)
		table_column(table, "Total", COLUMN_RIGHT);
	extra_span_add_titles(listing->extras, table);
	table_column(table, "Line", COLUMN_RIGHT);
	table_column(table, "Source", COLUMN_CUT | COLUMN_OPTIONAL);
	add_lines(listing, least, top, context);
	fputc('\n', out);
	terminal_paragraph(out, "", "Hottest lines of %s%s%s", function, *path ? ", in " : "",
			   basename(path));
	if (listing->source.failure)
		terminal_paragraph(out, "", "No source is shown: %s.",
				   listing->source.failure->message);
	table_print(table, out, 0);
	source_file_free(&listing->source);
}

/* Adds the weight of the function's lines to *weight. False if it has none. */
static bool print_function(const struct query *query, uint32_t name, uint32_t module, size_t top,
			   bool asked, uint64_t *weight, FILE *out)
{
	struct source_listing listing = {query, breakdown_summarize(query),
					 .rows = breakdown_function_lines(query, name)};
	scoped(freep) char *function =
		words_function(profile_text(query->profile, name), true, out, 20);
	const double least = choose_rows(query, &listing.rows, module, top);
	const bool found = listing.rows.len;

	vec_each(row, &listing.rows)
		*weight += row->now.self.weight;
	if (found)
		print_listing(&listing, function, least, top, asked ? 2 : 1, out);
	if (found && asked)
		print_entries(&listing, out);
	breakdown_free(&listing.rows);
	return found;
}

void profile_print_source(const struct query *query, uint32_t name, uint32_t module, bool asked,
			  size_t top, FILE *out)
{
	uint64_t weight = 0;

	top = top ?: asked ? 20 : 3;
	if (print_function(query, name, module, top, asked, &weight, out)) {
		const uint32_t inlined = print_inlined(query, name, weight, out);

		/* Otherwise all that was shown of the hot loop would be a call. */
		if (inlined && inlined != name)
			print_function(query, inlined, module, top, asked, &weight, out);
	} else if (asked) {
		fputc('\n', out);
		terminal_paragraph(out, "",
				   "%s has no line numbers: build it with -g, or install its debug "
				   "file, and profile it again.",
				   profile_text(query->profile, name));
	}
}
