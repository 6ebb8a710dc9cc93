#include "render/saved.h"

#include "base/text.h"
#include "render/change_words.h"
#include "render/profile_words.h"

#include <inttypes.h>
#include <sys/param.h>

/* Whole from a thousand up, and otherwise to four digits. */
static void add_value(struct table *table, double value)
{
	if (fabs(value) < 999.95 || fabs(value) > 1e19) {
		table_cell(table, "%.4g", value);
		return;
	}

	scoped(freep) char *count = words_count((uint64_t)round(fabs(value)));

	table_cell(table, "%s%s", value < 0 ? "-" : "", count);
}

static void add_mean(struct table *table, const struct stats *stats)
{
	if (stats->count)
		add_value(table, stats->mean);
	else
		table_cell(table, "-");
}

static struct table *new_table(const char *const *titles)
{
	struct table *table = table_new();

	table_column(table, "Region", COLUMN_CUT | COLUMN_OPTIONAL);
	table_column(table, "Where", COLUMN_CUT | COLUMN_OPTIONAL);
	table_column(table, "Event or metric", COLUMN_CUT);
	for (; *titles; titles++)
		table_column(table, *titles, COLUMN_RIGHT | COLUMN_OPTIONAL);
	return table;
}

/* Every row names its region, so that grep finds whole rows. */
static void add_key(struct table *table, const struct saved_key *key, bool regions)
{
	table_row(table);
	table_cell(table, "%s", *key->region || !regions ? key->region : "(whole run)");
	table_cell(table, "%s", key->place);
	table_cell(table, *key->unit ? "%s (%s)" : "%s%s", key->name, key->unit);
}

static bool has_regions(const struct saved *saved)
{
	bool regions = false;

	vec_each(row, saved)
		regions |= *row->key.region != '\0';
	return regions;
}

static void add_note(struct table *table, const struct saved *saved, const struct saved_row *row)
{
	const unsigned int flags = row->sides[SAVED_BEFORE].flags | row->sides[SAVED_AFTER].flags;
	const size_t files =
		row->sides[SAVED_BEFORE].files.count + row->sides[SAVED_AFTER].files.count;
	const size_t all = saved->files[SAVED_BEFORE] + saved->files[SAVED_AFTER];
	scoped(strings_free) struct strings notes = {0};

	if (flags & (SAVED_PARTIAL | SAVED_ESTIMATED))
		strings_add(&notes, flags & SAVED_PARTIAL ? "partial" : "estimated");
	if (flags & SAVED_WIDENED)
		strings_add(&notes, "%s", saved_scope(&row->key));
	if (!files)
		strings_add(&notes, "not counted");
	else if (files < all)
		strings_add(&notes, "in %zu of %zu files", files, all);

	scoped(freep) char *note = strings_join(&notes, ", ");

	table_cell(table, "%s", note);
	table_style(table, STYLE_DIM);
}

static void add_spread(struct table *table, const struct saved_series *series)
{
	const struct stats *files = &series->files;
	const bool uneven = files->most > files->least;

	if (files->count) {
		add_value(table, files->least);
		add_value(table, files->mean);
		add_value(table, files->most);
	}
	for (int i = 0; !files->count && i < 3; i++)
		table_cell(table, "-");
	if (uneven && files->least >= 0)
		table_cell(table, "%.2f", files->most / files->mean);
	else
		table_cell(table, "%s", "");
	table_cell(table, "%s", uneven ? series->most_file : "");
}

static void print_spread(const struct saved *saved, FILE *out)
{
	const bool many = saved->files[SAVED_AFTER] > 1, regions = has_regions(saved);
	scoped(table_freep) struct table *table =
		new_table(many ? (const char *[]){"Least", "Mean", "Most", "Most/mean", NULL}
			       : (const char *[]){"Value", NULL});

	if (many)
		table_column(table, "Most in", COLUMN_CUT | COLUMN_OPTIONAL);
	table_column(table, "", COLUMN_WRAP | COLUMN_OPTIONAL);
	vec_each(row, saved) {
		add_key(table, &row->key, regions);
		if (many)
			add_spread(table, &row->sides[SAVED_AFTER]);
		else
			add_mean(table, &row->sides[SAVED_AFTER].files);
		add_note(table, saved, row);
	}
	table_print(table, out, 0);
}

static void add_change(struct table *table, const struct saved_row *row)
{
	const struct change *change = &row->change;
	scoped(freep) char *percent = change_words_percent(change);
	scoped(freep) char *interval = change_words_interval(change);

	table_cell(table, "%s", row->judged ? percent : "");
	table_style(table, change_style(change));
	table_cell(table, "%s", change_is_beyond_noise(change) ? "*" : "");
	table_cell(table, "%s", interval);
}

static void print_changes(const struct saved *saved, FILE *out)
{
	const bool regions = has_regions(saved);
	scoped(table_freep) struct table *table =
		new_table((const char *[]){"Before", "After", "Change", "", "Interval", NULL});
	size_t known = 0, marked = 0;

	table_column(table, "", COLUMN_WRAP | COLUMN_OPTIONAL);
	vec_each(row, saved) {
		add_key(table, &row->key, regions);
		add_mean(table, &row->sides[SAVED_BEFORE].runs);
		add_mean(table, &row->sides[SAVED_AFTER].runs);
		add_change(table, row);
		add_note(table, saved, row);
		known += row->change.noise_known;
		marked += change_is_beyond_noise(&row->change);
	}
	table_print(table, out, 0);
	fputc('\n', out);
	if (marked)
		terminal_paragraph(out, "", "%zu change%s beyond the noise (*).", marked,
				   marked == 1 ? " is" : "s are");
	else if (known)
		terminal_paragraph(out, "", "No change is beyond the noise.");
	else if (saved_judged(saved))
		terminal_paragraph(
			out, "",
			"With one run a side the noise is unknown: count with 'stat -r 10 --vs', "
			"or give several files a side.");
	else
		terminal_paragraph(out, "", "No row could be compared.");
}

static void add_durations(struct table *table, const struct saved *saved,
			  const struct saved_row *row, enum saved_side side)
{
	const struct distribution *durations = &row->sides[side].durations;

	if (!durations->len)
		return;
	table_row(table);
	table_cell(table, "%s", row->key.region);
	table_cell(table, "%s", row->key.place);
	table_cell(table, "%s", saved->files[SAVED_BEFORE] ? saved_side_name(side) : "");
	for (enum landmark landmark = 0; landmark < LANDMARKS; landmark++)
		add_value(table, distribution_landmark(durations, landmark));
}

static void print_durations(const struct saved *saved, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();
	bool has_any = false;

	table_column(table, "Function", COLUMN_CUT);
	table_column(table, "Where", COLUMN_CUT | COLUMN_OPTIONAL);
	table_column(table, "", COLUMN_OPTIONAL);
	for (enum landmark landmark = 0; landmark < LANDMARKS; landmark++)
		table_column(table, landmark_key(landmark), COLUMN_RIGHT);
	vec_each(row, saved) {
		add_durations(table, saved, row, SAVED_BEFORE);
		add_durations(table, saved, row, SAVED_AFTER);
		has_any |= row->sides[SAVED_BEFORE].durations.len ||
			   row->sides[SAVED_AFTER].durations.len;
	}
	if (has_any)
		fputs("\nThe time of one call, over all the calls:\n\n", out);
	table_print(table, out, 0);
}

static char *describe_side(const struct saved *saved, enum saved_side side)
{
	const size_t files = saved->files[side];
	uint64_t runs = 0;

	vec_each(row, saved)
		runs = MAX(runs, row->sides[side].runs.count);
	if (runs > files)
		return xasprintf("%" PRIu64 " runs in %zu file%s", runs, files, text_plural(files));
	return xasprintf("%zu file%s", files, text_plural(files));
}

static void print_commands(const struct saved *saved, FILE *out)
{
	terminal_paragraph(out, "Before    ", "%s", saved->runs[SAVED_BEFORE].name);
	terminal_paragraph(out, "After     ", "%s", saved->runs[SAVED_AFTER].name);
	terminal_paragraph(out, "Counts    ", "%" PRIu64 " run%s a side, in turns", saved->pairs,
			   text_plural(saved->pairs));
}

void saved_print_text(const struct saved *saved, FILE *out)
{
	const bool compared = saved->files[SAVED_BEFORE];
	scoped(freep) char *before = describe_side(saved, SAVED_BEFORE);
	scoped(freep) char *after = describe_side(saved, SAVED_AFTER);

	if (saved->pairs)
		print_commands(saved, out);
	else if (compared)
		terminal_paragraph(out, "Counts    ", "%s before, %s after", before, after);
	else
		terminal_paragraph(out, "Counts    ", "%s", after);
	vec_each(warning, &saved->warnings.keys)
		terminal_paragraph(out, "Warning   ", "%s", (const char *)warning->bytes);
	fputc('\n', out);
	(compared ? print_changes : print_spread)(saved, out);
	print_durations(saved, out);
}
