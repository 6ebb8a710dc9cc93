/* The frame around a sheet: the tabs, the profile's header, a title, a detail and the hints. */
#include "browser/sheet.h"

#include "base/saturate.h"
#include "base/text.h"
#include "query/lookup.h"

#include <sys/param.h>

enum {
	LEAST_HEIGHT = 12, /* of a screen that has room for the header */
	HEADER_PART = 4,   /* which takes at most one part in this many */
};

const struct sheet_calls *browser_sheet(const struct browser *browser)
{
	const enum place_kind kind = browser_place(browser)->kind;

	return kind <= PLACE_CALLS ? &rows_sheet : kind == PLACE_FLAME ? &flame_sheet : &text_sheet;
}

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	free(browser->message);
	browser->message = xvasprintf(format, args);
	va_end(args);
}

/* Each takes a row off the area. */
static struct area take_first(struct area *area)
{
	const struct area row = {area->top, area->left, MIN(area->height, 1), area->width};

	area->top += row.height;
	area->height -= row.height;
	return row;
}

static struct area take_last(struct area *area)
{
	const size_t height = MIN(area->height, 1);

	area->height -= height;
	return (struct area){area->top + area->height, area->left, height, area->width};
}

/* Text that is too long for the row ends in dots. */
__attribute__((format(printf, 3, 4))) static void put_words(struct area row, struct look look,
							    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *raw = xvasprintf(format, args);
	va_end(args);

	scoped(freep) char *text = text_for_locale(raw);
	const size_t kept = text_fit(text, &(size_t){excess(row.width, strlen("..."))});
	scoped(freep) char *cut =
		text_width(text) > row.width ? xasprintf("%.*s...", (int)kept, text) : NULL;

	display_put(row, look, cut ?: text);
}

/* Puts ASCII at the right of the row, and gives what is left of that. */
static struct area put_right(struct area row, struct look look, const char *text)
{
	const size_t width = MIN(strlen(text), row.width);

	display_put((struct area){row.top, row.left + row.width - width, row.height, width}, look,
		    text);
	row.width -= width;
	return row;
}

void browser_busy(const char *words)
{
	struct area screen = display_area();

	put_words(take_last(&screen), (struct look){.reversed = true}, "%s", words);
	display_show();
}

static char *tab_words(const struct browser_tab *tab)
{
	const ptrdiff_t number = tab - browser_tabs + 1;

	return number <= NUMBERED_TABS ? xasprintf(" %td %s", number, tab->title)
				       : xasprintf(" | %s", tab->title);
}

/* Where they do not all fit, the first are left out until the current one does. */
static void draw_tabs(const struct browser *browser, struct area row)
{
	const struct browser_tab *current = tab_of_place(browser);
	scoped(strings_free) struct strings words = {0};
	size_t needed = 0, chosen = SIZE_MAX;

	display_put(row, (struct look){.reversed = true}, "");
	if (browser->request->live)
		row = put_right(row, (struct look){STYLE_BOLD, .reversed = true},
				browser->frozen   ? " FROZEN "
				: browser->ending ? " ENDED "
						  : " LIVE ");
	for (const struct browser_tab *tab = browser_tabs; tab < browser_tabs + TABS; tab++) {
		if (tab != current && !tab_applies(browser, tab))
			continue;
		chosen = tab == current ? words.len : chosen;

		const size_t width = strlen(*vec_push(&words, tab_words(tab)));

		needed += current && tab <= current ? width : 0;
	}
	for (size_t i = 0; i < words.len; i++) {
		const size_t width = strlen(words.at[i]);
		const bool is_left_out = i < chosen && needed > row.width;

		needed = excess(needed, width);
		if (is_left_out)
			continue;
		if (width > row.width)
			break;
		display_put((struct area){row.top, row.left + 1, row.height, width - 1},
			    (struct look){i == chosen ? STYLE_BOLD : STYLE_PLAIN,
					  .reversed = i != chosen},
			    words.at[i] + 1);
		row.left += width;
		row.width -= width;
	}
}

/* A warning gets only one row here. */
static void draw_header(const struct browser *browser, struct area *area, size_t most)
{
	const struct query *query = browser->query;
	const struct warnings *warnings = &query->info.warnings;
	scoped(page_free) struct page page = {0};
	struct text_report report = browser->report;

	report.query = query;
	report.out = page_open(&page, area->width);
	if (browser->rest.idle.weight)
		report.summary = breakdown_summarize(query);
	profile_print_header(&report, true);
	profile_print_idle(query, &browser->rest.idle, "Idle      ", " (I)", report.out);
	page_close(&page);
	if (query->info.command)
		put_words(take_first(area), (struct look){0}, "Command   %s%s%s",
			  browser->ending ?: "", browser->ending ? ": " : "", query->info.command);
	for (size_t i = 0, count = page.len + warnings->len; i < MIN(count, most); i++) {
		struct area row = take_first(area);
		scoped(freep) char *more = xasprintf(" (%zu more: key i)", count - most);

		if (i + 1 == most && count > most)
			row = put_right(row, (struct look){.style = STYLE_BOLD}, more);
		if (i < page.len)
			put_words(row, (struct look){0}, "%s", page.at[i].text);
		else
			put_words(row, (struct look){.style = STYLE_YELLOW}, "Warning   %s",
				  warnings->at[i - page.len].text);
	}
}

static void draw_title(const struct browser *browser, struct area row, const char *title)
{
	const struct place *place = browser_place(browser);
	const struct look look = {STYLE_BOLD, .underlined = true};
	scoped(freep) char *position =
		xasprintf(" %s%s%zu/%zu", place->first_column ? "<- " : "",
			  browser->more_columns ? "-> " : "", place->cursor + 1, browser->count);

	if (browser->count && place->kind != PLACE_FLAME)
		row = put_right(row, (struct look){.underlined = true}, position);
	put_words(row, look, "%s%s%s", title ?: "", place->search ? "; search: " : "",
		  place->search ?: "");
}

/* A long answer scrolls, so that its end shows. */
static void draw_prompt(const struct browser *browser, struct area row)
{
	const char *lead = browser->prompt == PROMPT_SAVE ? "Save as: " : "/";
	scoped(freep) char *typed = text_for_locale(browser->typed);
	size_t hidden = excess(strlen(lead) + text_width(typed) + 2, row.width);
	scoped(freep) char *line = xasprintf("%s%s", lead, typed + text_fit(typed, &hidden));

	display_put(row, (struct look){0}, line);
	if (text_width(line) < row.width)
		display_put((struct area){row.top, text_width(line), row.height, 1},
			    (struct look){.reversed = true}, "");
}

static void draw_foot(const struct browser *browser, struct area row)
{
	const struct look look = {.reversed = true};

	if (browser->prompt)
		draw_prompt(browser, row);
	else if (browser->message)
		put_words(row, (struct look){STYLE_BOLD, .reversed = true}, "%s", browser->message);
	else
		put_words(put_right(row, look, "  ? keys  q quit "), look, " %s",
			  browser_sheet(browser)->hints);
}

static struct error *draw(struct browser *browser)
{
	TRY(browser_answer(browser, false));

	const struct sheet_calls *sheet = browser_sheet(browser);
	const struct place *place = browser_place(browser);
	const bool can_draw = browser->query || place->kind >= PLACE_OUTPUT;
	struct area area = display_area();
	const size_t height = area.height;

	if (browser->width != area.width && sheet != &rows_sheet)
		browser->serial = 0;
	if (browser->width != area.width || browser->widths_serial != place->serial)
		browser->widths.len = 0;
	browser->widths_serial = place->serial;
	browser->width = area.width;
	if (can_draw && browser->serial != place->serial) {
		sheet->make(browser);
		browser->serial = place->serial;
	}
	display_clear();
	draw_tabs(browser, take_first(&area));
	draw_foot(browser, take_last(&area));
	if (browser->query && height >= LEAST_HEIGHT && place->kind < PLACE_ABOUT)
		draw_header(browser, &area, height / HEADER_PART - 1);
	browser->count = browser->more_columns = 0;
	if (can_draw) {
		const struct area title = take_first(&area), detail = take_last(&area);
		const struct sheet_words words = sheet->draw(browser, area);

		draw_title(browser, title, words.title);
		put_words(detail, (struct look){.style = STYLE_DIM}, "%s", words.detail ?: "");
		free(words.title);
		free(words.detail);
	} else {
		put_words(area, (struct look){0}, "%s", "Sampling; the first figures will follow.");
	}
	return NULL;
}

static struct error *open_named(struct browser *browser, enum place_kind kind, const char *name)
{
	struct lookup_result found;
	struct error *error = lookup_function(browser->query, name, &found);

	if (error)
		return error_context(error, kind == PLACE_SOURCE ? "--source" : "--annotate");
	places_go(&browser->places, kind)->subject =
		mark_make(browser->query, BY_FUNCTION,
			  &(struct breakdown_key){found.name, .module = found.module});
	return NULL;
}

/* Goes where the command line says. In a live view, a function may take a while to have samples. */
static struct error *start(struct browser *browser)
{
	const struct browser_request *request = browser->request;
	const char *function = request->annotate.function ?: request->style->source;

	TRY(browser_answer(browser, false));
	if (browser->started || !browser->query)
		return NULL;
	if (function)
		TRY(open_named(browser, request->annotate.function ? PLACE_CODE : PLACE_SOURCE,
			       function));
	else if (request->style->waits && waits_apply(browser->query))
		places_go(&browser->places, PLACE_WAITS);
	else if (request->style->tree == TREE_CALLEES)
		places_go(&browser->places, PLACE_FLAME);
	free(take(browser->message));
	browser->started = true;
	return NULL;
}

struct error *browser_open(const struct browser_request *request, struct browser **result)
{
	scoped(browser_closep) struct browser *browser = xcalloc(1, sizeof(*browser));
	const char *event = request->query.event;

	browser->request = request;
	browser->places.serials = 1;
	vec_push(&browser->places, {.event = event ? xstrdup(event) : NULL,
				    .with_idle = request->style->idle,
				    .serial = 1,
				    .keys = request->style->sort});
	TRY(display_check());
	TRY(start(browser));
	/* Sort the stacks now, since that takes too long to do while a key is waiting. */
	if (browser->query)
		browser_stacks(browser);
	TRY(display_open());
	*result = take(browser);
	return NULL;
}

void browser_closep(struct browser **pointer)
{
	struct browser *browser = take(*pointer);

	if (!browser)
		return;
	display_close();
	browser_forget(browser);
	places_free(&browser->places);
	vec_free(&browser->matching);
	page_free(&browser->page);
	vec_free(&browser->widths);
	vec_free(&browser->boxes);
	free(browser->typed);
	free(browser->message);
	free(browser->ending);
	free(browser);
}

void browser_renew(struct browser *browser)
{
	browser->is_current = false;
}

void browser_end(struct browser *browser, const char *words)
{
	free(browser->ending);
	browser->ending = xstrdup(words);
}

bool browser_is_frozen(const struct browser *browser)
{
	return browser->frozen;
}

/* A key that is waiting acts on the picture that the user saw, and not on a newer profile's. */
struct error *browser_step(struct browser *browser, bool *quit)
{
	int key = browser->width ? display_key() : PRESS_NONE;

	do {
		browser->started |= browser->query && key != PRESS_NONE && key != PRESS_OTHER;
		*quit = key != PRESS_NONE && !keys_press(browser, key);
		if (*quit)
			return NULL;

		scoped(error_freep) struct error *error = start(browser);

		if (error)
			browser_say(browser, "%s", error->message);
		TRY(draw(browser));
		key = display_key();
	} while (key != PRESS_NONE);
	display_show();
	return NULL;
}
