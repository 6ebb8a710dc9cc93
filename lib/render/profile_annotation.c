/* A function's instructions between their source lines, with loops marked and cold code folded. */
#include "render/profile_words.h"

#include "base/text.h"
#include "query/cause.h"
#include "render/metrics_json.h"
#include "render/page.h"
#include "render/source_file.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	HOT_FRACTION = 200, /* an instruction is hot with one part in this many */
	CONTEXT = 3,        /* instructions that are shown on each side of a hot one */
	SHORT_LOOP = 50,    /* a hot loop of up to this many is shown whole */
	SHORTEST_FOLD = 4,
	MOST_RAILS = 6, /* loops that are drawn side by side */
	LONGEST_TEXT = 200,
	RESERVED_WIDTH = 54, /* for all but the metrics */
};

struct annotation_listing {
	const struct query *query;
	const struct annotation *annotation;
	struct table *table;
	struct extra_span extras;
	struct source_file *sources; /* one for each of the annotation's files, read when needed */
	const struct annotation_row *source_shown;
	struct indexes
		open; /* the last instruction of each loop around this one, outermost first */
};

static void show_range(bool *shown, size_t first, size_t end)
{
	memset(shown + first, true, end - first);
}

static uint64_t weight_inside(const struct annotation_row *row)
{
	uint64_t weight = 0;

	for (size_t i = 0; i < FRAME_ENTRIES; i++)
		weight += row->inside[i];
	return weight;
}

/* Whether it has a part of the metric that ranks the rows, though it may take little time. */
static bool is_cause(const struct annotation_listing *listing, const struct annotation_row *row)
{
	const struct query *query = listing->query;

	return query->ranking && row->values &&
	       cause_percent(estimate_cause(query->ranking,
					    (struct sample_sums){query, row->values, .fine = true}),
			     listing->extras.columns->all_caused) > 100.0 / HOT_FRACTION;
}

static bool *choose_shown(const struct annotation_listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	const size_t count = annotation->code.len;
	const uint64_t least = annotation->self.weight / HOT_FRACTION;
	bool *shown = xcalloc(count, sizeof(*shown));
	uint64_t called = 0;

	for (size_t i = 0; i < count; i++)
		called = MAX(called, weight_inside(&annotation->rows[i]));
	for (size_t i = 0; i < count; i++) {
		if (annotation->rows[i].self.weight > least ||
		    is_cause(listing, &annotation->rows[i]) ||
		    weight_inside(&annotation->rows[i]) > MAX(called / HOT_FRACTION, least))
			show_range(shown, i - MIN(i, CONTEXT), MIN(i + CONTEXT + 1, count));
	}
	vec_each(loop, &annotation->code.loops) {
		if (annotation_weight(annotation, loop->first, loop->last + 1) <= 10 * least)
			continue;
		shown[loop->first] = shown[loop->last] = true;
		if (loop->last - loop->first < SHORT_LOOP)
			show_range(shown, loop->first, loop->last + 1);
	}
	for (size_t first = 0, end = 0; first < count; first = end + 1) {
		for (end = first; end < count && !shown[end];)
			end++;
		if (end - first < SHORTEST_FOLD)
			show_range(shown, first, end);
	}
	return shown;
}

/* The loops that are open have a rail each. The last `closing` of them end on this row. */
static void add_rails(const struct annotation_listing *listing, bool opening, size_t closing)
{
	static const char *const strokes[2][3] = {{"|", ",", "`"}, {"│", "╭", "╰"}};
	const char *const *stroke = strokes[words_can_draw()];
	const size_t count = listing->open.len;
	char rails[MOST_RAILS * sizeof("│")] = "";
	char *end = rails;

	for (size_t i = 0; i < MIN(count, MOST_RAILS); i++)
		end = stpcpy(end, stroke[opening && i + 1 == count ? 1
					 : i + closing >= count    ? 2
								   : 0]);
	table_cell(listing->table, "%s", rails);
}

/* Of the instructions first..end, if they have samples. */
static void add_metrics(const struct annotation_listing *listing, size_t first, size_t end)
{
	uint64_t values[PROFILE_MAX_COLUMNS];
	struct sample_sums sums = {0};

	if (end > first + 1 || (end > first && listing->annotation->rows[first].values))
		sums = annotation_sums(listing->query, listing->annotation, first, end, values);
	extra_span_add_cells(listing->extras, sums, (struct sample_sums){0}, listing->table);
}

/* A row that is no instruction. It may open a loop. */
static void add_remark(const struct annotation_listing *listing,
		       const struct disassembly_loop *loop, enum style style, char *text)
{
	table_row(listing->table);
	table_cell(listing->table, "%s", "");
	add_metrics(listing, loop ? loop->first : 0, loop ? loop->last + 1 : 0);
	table_cell(listing->table, "%s", "");
	add_rails(listing, loop, 0);
	table_cell(listing->table, "%s", text);
	table_style(listing->table, style);
	free(text);
}

static void add_source(struct annotation_listing *listing, const struct annotation_row *row)
{
	const struct annotation_row *last = listing->source_shown;
	const char *path = annotation_file(listing->annotation, row);
	struct source_file *file = &listing->sources[row->file];

	if (!row->line || (last && last->file == row->file && last->line == row->line))
		return;
	if (!file->bytes.at && !file->failure)
		*file = source_file_read(listing->query, &listing->annotation->user, path);

	scoped(freep) char *text = source_file_line(file, row->line);

	listing->source_shown = row;
	add_remark(listing, NULL, STYLE_GREEN,
		   xasprintf("%s:%" PRIu32 "  %s", basename(path), row->line,
			     text ? text + strspn(text, " ") : ""));
}

static void add_instruction(const struct annotation_listing *listing, size_t index)
{
	const struct annotation *annotation = listing->annotation;
	const struct annotation_row *row = &annotation->rows[index];
	const struct instruction *instruction = &annotation->code.at[index];
	const double percent = percent_of(row->self.weight, annotation->self.weight);
	const size_t count = listing->open.len;

	table_row(listing->table);
	table_link(listing->table, page_hot_link(percent, row->line));
	if (row->self.weight)
		words_percent_cell(listing->table, row->self.weight, annotation->self.weight);
	else
		table_cell(listing->table, "%s", "");
	table_style(listing->table, percent >= 10 ? STYLE_RED : STYLE_PLAIN);
	add_metrics(listing, index, index + 1);
	table_cell(listing->table, "%" PRIx64, instruction->address);
	add_rails(listing, false, count && listing->open.at[count - 1] == index);
	table_cell(listing->table, "    %.*s", LONGEST_TEXT, instruction->text);
	table_style(listing->table, percent >= 10 ? STYLE_BOLD : STYLE_PLAIN);
	for (enum frame_entry entry = 0; entry < FRAME_ENTRIES; entry++) {
		const double inside = percent_of(row->inside[entry], query_weight(listing->query));

		/* Any instruction may be interrupted now and then. */
		if (entry == ENTRY_CALL ? inside > 0 : inside >= 0.5)
			add_remark(listing, NULL, STYLE_DIM,
				   xasprintf("    (%s %.1f%% of the profile)", words_entry(entry),
					     inside));
	}
}

static void add_fold(struct annotation_listing *listing, size_t first, size_t end)
{
	const struct annotation *annotation = listing->annotation;
	const uint64_t weight = annotation_weight(annotation, first, end);

	listing->source_shown = NULL;
	add_remark(listing, NULL, STYLE_DIM,
		   weight ? xasprintf("    ... %zu instructions, with %.1f%%", end - first,
				      percent_of(weight, annotation->self.weight))
			  : xasprintf("    ... %zu instructions", end - first));
}

static void add_rows(struct annotation_listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	const struct disassembly *code = &annotation->code;
	scoped(freep) bool *shown = choose_shown(listing);
	size_t next_loop = 0;

	for (size_t i = 0, folded = 0; i < code->len; i++) {
		for (; next_loop < code->loops.len && code->loops.at[next_loop].first == i;
		     next_loop++) {
			const size_t last = code->loops.at[next_loop].last;

			if (!shown[i] || !shown[last])
				continue;
			vec_push(&listing->open, last);
			add_remark(listing, &code->loops.at[next_loop], STYLE_YELLOW,
				   xasprintf("loop with %.1f%%",
					     percent_of(annotation_weight(annotation, i, last + 1),
							annotation->self.weight)));
		}
		folded = shown[i] ? 0 : folded + 1;
		if (shown[i]) {
			add_source(listing, &annotation->rows[i]);
			add_instruction(listing, i);
		} else if (i + 1 == code->len || shown[i + 1]) {
			add_fold(listing, i + 1 - folded, i + 1);
		}
		if (listing->open.len && listing->open.at[listing->open.len - 1] == i)
			listing->open.len--;
	}
}

static void print_heading(const struct query *query, const struct annotation *annotation, FILE *out)
{
	scoped(freep) char *name =
		words_function(profile_text(query->profile, annotation->name), true, out, 10);
	scoped(freep) char *amount =
		words_amount(query->profile, query->weight, annotation->self.weight);
	scoped(freep) char *count = words_count(annotation->self.samples);

	fputc('\n', out);
	terminal_paragraph(out, "Function  ", "%s", name);
	terminal_paragraph(out, "File      ", "%s", annotation->path);
	terminal_paragraph(
		out, "Self      ", "%s%s%s%s%s, which is %.1f%% of the profile", amount,
		annotation->self.samples ? " in " : "", annotation->self.samples ? count : "",
		annotation->self.samples ? " sample" : "", annotation->self.samples > 1 ? "s" : "",
		percent_of(annotation->self.weight, query_weight(query)));
	vec_each(note, &annotation->notes)
		terminal_paragraph(out, "Note      ", "%s", *note);
}

void profile_print_annotation(const struct query *query, const struct annotation *annotation,
			      FILE *out)
{
	scoped(table_freep) struct table *table = table_new();
	scoped(freep) struct source_file *sources =
		xcalloc(annotation->files.keys.len, sizeof(*sources));
	scoped(extra_columns_free) struct extra_columns extras =
		extra_columns_choose(query, EXTRAS_OF_METRICS);
	struct annotation_listing listing = {query, annotation, table,
					     extra_span_fit(&extras, 0, 1, RESERVED_WIDTH, out),
					     .sources = sources};
	bool explained = false;

	table_column(table, "Share", COLUMN_RIGHT);
	extra_span_add_titles(listing.extras, table);
	table_column(table, "Address", COLUMN_RIGHT);
	table_column(table, "", COLUMN_OPTIONAL);
	table_column(table, "Source and instructions", COLUMN_CUT);
	add_rows(&listing);
	print_heading(query, annotation, out);
	for (size_t i = 0; i < annotation->files.keys.len; i++) {
		if (sources[i].failure && !explained)
			terminal_paragraph(out, "Note      ", "source is missing: %s",
					   sources[i].failure->message);
		explained |= sources[i].failure != NULL;
		source_file_free(&sources[i]);
	}
	fputc('\n', out);
	table_print(table, out, 0);
	vec_free(&listing.open);
}

void profile_add_annotation(const struct query *query, const struct annotation *annotation,
			    json *root)
{
	static const char *const entry_keys[FRAME_ENTRIES] = {
		[ENTRY_FAULT] = "fault_weight",
		[ENTRY_INTERRUPT] = "interrupt_weight",
		[ENTRY_SYSTEM_CALL] = "system_call_weight",
		[ENTRY_KERNEL] = "kernel_weight",
		[ENTRY_SIGNAL] = "signal_weight",
		[ENTRY_WAIT] = "wait_weight",
	};
	const bool counted = query->count >= 0;
	uint64_t values[PROFILE_MAX_COLUMNS];
	json *object = json_add_object(root, "annotation");

	json_add_text(object, "name", profile_text(query->profile, annotation->name));
	json_add_text(object, "path", annotation->path);
	json_add_uint(object, "self_weight", annotation->self.weight);
	json_add_strings(object, "notes", &annotation->notes);

	json *list = json_add_array(object, "instructions");

	for (size_t i = 0; i < annotation->code.len; i++) {
		const struct annotation_row *row = &annotation->rows[i];
		json *item = json_add_object(list, NULL);

		json_add_hex(item, "address", annotation->code.at[i].address);
		json_add_text(item, "text", annotation->code.at[i].text);
		json_add_text(item, "file", row->file ? annotation_file(annotation, row) : NULL);
		json_add_uint(item, "line", row->line);
		json_add_real(item, "self", counted ? (double)row->self.samples : NAN, 0);
		json_add_uint(item, "self_weight", row->self.weight);
		json_add_real(item, "self_percent",
			      percent_of(row->self.weight, annotation->self.weight), 2);
		json_add_uint(item, "called_weight", row->inside[ENTRY_CALL]);
		for (size_t entry = ENTRY_FAULT; entry < FRAME_ENTRIES; entry++)
			if (row->inside[entry])
				json_add_uint(item, entry_keys[entry], row->inside[entry]);
		metrics_json_add(query, annotation_sums(query, annotation, i, i + 1, values), item);
	}
	list = json_add_array(object, "loops");
	vec_each(loop, &annotation->code.loops) {
		json *item = json_add_object(list, NULL);

		json_add_hex(item, "from", annotation->code.at[loop->first].address);
		json_add_hex(item, "to", annotation->code.at[loop->last].address);
		json_add_uint(item, "self_weight",
			      annotation_weight(annotation, loop->first, loop->last + 1));
		metrics_json_add(
			query,
			annotation_sums(query, annotation, loop->first, loop->last + 1, values),
			item);
	}
}
