/* A table of rows: by any keys, or of a function's callers and callees. */
#include "browser/sheet.h"

#include "base/saturate.h"
#include "base/text.h"

#include <math.h>
#include <sys/param.h>

/* As gprof has them: the heaviest caller just above the function, the heaviest callee below. */
static void arrange_calls(struct breakdown *rows)
{
	struct breakdown arranged = {0};

	for (size_t i = rows->len; i--;)
		if (rows->at[i].relation == RELATION_CALLER)
			vec_push(&arranged, rows->at[i]);
	for (enum breakdown_relation rest = RELATION_ITSELF; rest <= RELATION_CALLEE; rest++) {
		vec_each(row, rows)
			if (row->relation == rest)
				vec_push(&arranged, *row);
	}
	vec_free(rows);
	*rows = arranged;
}

static void make(struct browser *browser)
{
	struct place *place = browser_place(browser);
	const struct query *query = browser->report.query;
	const bool inlined = browser->request->style->inlined;
	struct breakdown *rows = browser_rows(browser);

	if (!rows->len)
		breakdown_free(rows);
	if (!rows->len && place->kind == PLACE_ROWS) {
		*rows = (place->by_total ? breakdown_by_total
					 : breakdown_make)(query, sort_set(&place->keys), inlined);
	} else if (!rows->len && mark_bind(&place->subject, query)) {
		*rows = breakdown_around(query, &place->subject.key,
					 inlined || place->subject.of_line);
		arrange_calls(rows);
	}
	browser->rows = *rows;
}

/* Any of the row's names, in any letter case. */
static bool has_text(const struct profile *profile, const struct breakdown_row *row,
		     const char *text)
{
	const struct task_key *task = &row->key.task;
	const uint32_t names[] = {row->key.name, task->thread, task->process,
				  task->region,  task->data,   row->command};
	const uint64_t number =
		strspn(text, "0123456789") == strlen(text) ? strtoull(text, NULL, 10) : 0;

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (names[i] && strcasestr(profile_text(profile, names[i]), text))
			return true;
	return strcasestr(profile_module_name(profile, row->key.module), text) ||
	       strcasestr(basename(profile_text(profile, row->key.file)), text) ||
	       (number && (number == task->pid || number == task->tid));
}

static void list_rows(struct browser *browser, const struct place *place)
{
	const struct query *query = browser->report.query;
	const bool one_module = place->kind == PLACE_ROWS && place->subject.by;

	browser->listed = browser->rows;
	if (!place->search && !one_module)
		return;
	browser->matching.len = 0;
	vec_each(row, &browser->rows) {
		if ((!one_module || mark_has_module(&place->subject, query, row->key.module)) &&
		    (!place->search || row->relation == RELATION_ITSELF ||
		     has_text(query->profile, row, place->search)))
			vec_push(&browser->matching, *row);
	}
	browser->listed = browser->matching;
}

static void place_cursor(struct browser *browser, struct place *place)
{
	const struct query *query = browser->report.query;
	const bool bound = place->has_cursor && mark_bind(&place->chosen, query);

	if (!place->has_cursor)
		place->cursor = 0;
	for (size_t i = 0; i < browser->listed.len; i++) {
		const struct breakdown_row *row = &browser->listed.at[i];

		if (!place->has_cursor && row->relation == RELATION_ITSELF)
			place->top = excess(place->cursor = i, browser->height / 2);
		if (bound && row->relation == place->relation &&
		    mark_is_row(&place->chosen, query, &row->key))
			place->cursor = i;
	}
	place_scroll(place, browser->listed.len, browser->height);
}

static char *title_of(const struct browser *browser, const struct place *place)
{
	const struct query *query = browser->report.query;
	const struct browser_tab *tab = tab_of_place(browser);
	const bool by_total = place->by_total && browser->report.with_totals;

	if (place->kind == PLACE_CALLS)
		return xasprintf("Callers and callees of %s", place->subject.title);
	return xasprintf("%s%s%s, by %s%s %s%s", tab ? tab->title : "Rows",
			 place->subject.by ? " in " : "", place->subject.title ?: "",
			 query->base ? "the change in " : "",
			 query->ranking ? "how much of"
			 : by_total     ? "total"
					: "self",
			 query->ranking ? query->ranking->stored->name : query_event(query),
			 !query->ranking ? ""
			 : by_total      ? " they and their callees own"
					 : " they own");
}

static struct mark chosen(const struct browser *browser)
{
	const struct place *place = browser_place(browser);

	if (place->cursor >= browser->listed.len)
		return (struct mark){0};
	return mark_make(browser->report.query, sort_set(&place->keys),
			 &browser->listed.at[place->cursor].key);
}

/* The table may have cut the name short. */
static char *detail_of(const struct browser *browser, const struct breakdown_row *row)
{
	const struct query *query = browser->report.query;
	const bool total = row->relation || browser_place(browser)->by_total;
	const struct breakdown_sum sum = total ? row->now.total : row->now.self;
	const uint64_t samples = query_whole_per_run(query, sum.samples);
	scoped(mark_free) struct mark mark = chosen(browser);
	scoped(freep) char *amount =
		words_amount(query->profile, query->weight, query_whole_per_run(query, sum.weight));
	scoped(freep) char *count = words_count(samples);
	scoped(strings_free) struct strings parts = {0};

	strings_add(&parts, "%s %s", total ? "Total" : "Self", amount);
	if (query->count >= 0 && query->count != (int)query->weight)
		strings_add(&parts, " in %s sample%s", count, text_plural(samples));
	if (row->key.name && row->key.module)
		strings_add(&parts, ", in %s", mark.module);
	strings_add(&parts, ": %s", mark.title);
	return strings_join(&parts, "");
}

static struct sheet_words draw(struct browser *browser, struct area area)
{
	struct place *place = browser_place(browser);
	const struct breakdown *listed = &browser->listed;

	list_rows(browser, place);
	browser->count = listed->len;
	browser->height = excess(area.height, 1);
	place_cursor(browser, place);
	if (!listed->len) {
		display_put(area, (struct look){0},
			    browser->rows.len ? "No row matches." : "There are no samples.");
		return (struct sheet_words){.title = title_of(browser, place)};
	}

	const struct table_window window = {listed,
					    place->keys,
					    place->top,
					    MIN(listed->len - place->top, browser->height),
					    place->by_total || place->kind == PLACE_CALLS,
					    place->first_column,
					    &browser->widths};

	browser->report.out = page_open(&browser->page, area.width);
	browser->more_columns = profile_print_window(&browser->report, &window);
	page_close(&browser->page);
	for (size_t i = 0; i < browser->page.len; i++, area.top++)
		display_put(area,
			    (struct look){i ? STYLE_PLAIN : STYLE_BOLD,
					  .reversed = i && place->top + i - 1 == place->cursor},
			    browser->page.at[i].text);
	return (struct sheet_words){title_of(browser, place),
				    detail_of(browser, &listed->at[place->cursor])};
}

/* From a task or a module to its functions, then to one's calls, and then to its lines. */
static void enter(struct browser *browser)
{
	const struct place *place = browser_place(browser);
	const unsigned int by = sort_set(&place->keys);

	if (by & BY_LINE || browser->listed.at[place->cursor].relation == RELATION_ITSELF) {
		keys_open_function(browser, PLACE_SOURCE);
	} else if (by & BY_FUNCTION) {
		keys_open_function(browser, PLACE_CALLS);
	} else if (by == BY_MODULE) {
		const struct mark module = chosen(browser);

		places_go(&browser->places, PLACE_ROWS)->subject = module;
	} else {
		const struct mark task = chosen(browser);
		struct place *next = places_go(&browser->places, PLACE_ROWS);

		next->question = next->serial;
		vec_push(&next->focus, {task, .serial = next->serial});
	}
}

static bool press(struct browser *browser, int key)
{
	struct place *place = browser_place(browser);

	if (!browser->listed.len)
		return false;
	if (key == PRESS_ENTER) {
		enter(browser);
	} else if (key == PRESS_LEFT || key == PRESS_RIGHT) {
		place->first_column -= key == PRESS_LEFT && place->first_column;
		place->first_column += key == PRESS_RIGHT && browser->more_columns;
		browser->widths.len = 0;
	} else if (keys_move(browser, key)) {
		/* At the top, the cursor stays with whatever is heaviest. */
		place->has_cursor = place->cursor || place->kind == PLACE_CALLS;
		mark_free(&place->chosen);
		place->chosen = chosen(browser);
		place->relation = browser->listed.at[place->cursor].relation;
	} else {
		return false;
	}
	return true;
}

const struct sheet_calls rows_sheet = {
	make, draw, press, chosen, "Enter go in  Esc back  / search  f focus  u undo  < > sort"};
