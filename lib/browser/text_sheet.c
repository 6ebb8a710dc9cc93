/* A page that scrolls: a section of the text report, a list, or the command's output. */
#include "browser/sheet.h"

#include "base/saturate.h"
#include "base/text.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MOST_LINES = 50, /* of source that have samples */
	MOST_WAITS = 50,
	LAST_OUTPUT = 64 << 10,
};

static void print_error(struct error *error, FILE *out)
{
	scoped(freep) char *words = error_words(error);

	terminal_paragraph(out, "", "%s.", words);
	error_free(error);
}

static void print_code(const struct browser *browser, const struct breakdown_key *key, FILE *out)
{
	const struct browser_request *request = browser->request;
	scoped(annotation_free) struct annotation annotation = {0};
	const struct annotation_request asked = {profile_text(browser->profile, key->name),
						 request->annotate.objdump, key};

	/* A live view has the earlier picture meanwhile. */
	if (browser_place(browser)->serial != browser->text_serial)
		browser_busy("Disassembling...");

	struct error *error =
		annotation_make(browser->report.query, &asked, request->symfs, &annotation);

	if (error)
		print_error(error, out);
	else
		profile_print_annotation(browser->report.query, &annotation, out);
}

static void print_about(const struct browser *browser, FILE *out)
{
	const struct query *query = browser->query;

	profile_print_header(&(struct text_report){query, browser->request->style,
						   breakdown_summarize(query), .out = out},
			     false);
	profile_print_idle(query, &browser->rest.idle, "Idle      ", " below; the key I shows it",
			   out);
	if (!query->base && !query->ranking)
		profile_print_answer(browser->report.query, browser->request->style->inlined, out);
	profile_print_metrics(browser->report.query, out);
}

/* A progress bar's line is what follows its last carriage return. */
static void print_output(int fd, FILE *out)
{
	struct stat status = {0};
	scoped(freep) char *text = xcalloc(LAST_OUTPUT + 1, 1);

	fstat(fd, &status);

	const ssize_t size = pread(fd, text, LAST_OUTPUT, MAX(status.st_size - LAST_OUTPUT, 0));

	for (ssize_t i = 0; i < size; i++)
		text[i] = (char)(!text[i] || text[i] == '\t' ? ' ' : text[i]);
	for (char *rest = text; rest && *rest;) {
		char *line = strsep(&rest, "\n");

		if (text_ends_with(line, "\r"))
			line[strlen(line) - 1] = '\0';
		terminal_line(out, STYLE_PLAIN, "%s",
			      strrchr(line, '\r') ? strrchr(line, '\r') + 1 : line);
	}
	if (size <= 0)
		fputs("The command has printed nothing so far.\n", out);
}

static void print_page(struct browser *browser, struct place *place, FILE *out)
{
	const struct breakdown_key *key = &place->subject.key;
	struct profile_style style = *browser->request->style;

	if (place->subject.by && !mark_bind(&place->subject, browser->report.query)) {
		fputs("There are no samples.\n", out);
	} else if (place->kind == PLACE_SOURCE) {
		profile_print_source(browser->report.query, key->name, key->module, true,
				     MOST_LINES, out);
	} else if (place->kind == PLACE_CODE) {
		print_code(browser, key, out);
	} else if (place->kind == PLACE_WAITS && waits_apply(browser->query)) {
		style.waits = true;
		style.idle = place->with_idle;
		style.top = style.top ?: MOST_WAITS;
		profile_print_waits(browser->query, &style, out);
	} else if (place->kind == PLACE_WAITS) {
		fputs("Only wall-clock time has waits.\n", out);
	} else if (place->kind == PLACE_ABOUT) {
		print_about(browser, out);
	} else if (place->kind == PLACE_COLUMNS) {
		columns_print(browser, out);
	} else if (place->kind == PLACE_OUTPUT) {
		print_output(browser->request->output, out);
	} else {
		keys_print(out);
	}
}

static bool is_link(uint64_t link)
{
	return link != PAGE_NO_LINK && link < PAGE_PROSE;
}

/* The hottest line, of those of the place's source line if it has any; or the first link. */
static size_t find_start(const struct page *page, const struct place *place)
{
	const bool has_heat = place->kind != PLACE_WAITS;
	uint64_t best = 0;
	size_t start = 0;

	for (size_t i = 0; i < page->len; i++) {
		const uint64_t link = page->at[i].link;
		const uint64_t wanted = place->line && (uint32_t)link == place->line;
		const uint64_t rank = wanted << 32 | (has_heat ? link >> 32 : 1);

		if (is_link(link) && rank > best) {
			best = rank;
			start = i;
		}
	}
	return place->kind == PLACE_OUTPUT ? excess(page->len, 1) : start;
}

static void make(struct browser *browser)
{
	struct place *place = browser_place(browser);

	print_page(browser, place, page_open(&browser->page, browser->width));
	page_close(&browser->page);
	browser->text_serial = place->serial;
}

static bool has_text(const char *line, const char *search)
{
	scoped(strings_free) struct strings pieces = {0};

	for (enum style style = STYLE_PLAIN; *line;)
		vec_push(&pieces, page_next_piece(&line, &style));

	scoped(freep) char *text = strings_join(&pieces, "");

	return strcasestr(text, search);
}

/* The titles of a table whose start has scrolled away, or NULL. */
static const char *titles_above(const struct page *page, size_t top)
{
	for (size_t i = top; i < page->len && *page->at[i].text; i--)
		if (page->at[i].link == PAGE_TITLES)
			return i < top ? page->at[i].text : NULL;
	return NULL;
}

/* The last paragraph before the table, which may say why there is no source. */
static char *prose_above(const struct page *page, size_t top)
{
	size_t last = top;

	for (size_t i = 0; i < page->len && page->at[i].link != PAGE_TITLES; i++)
		last = page->at[i].link == PAGE_PROSE ? i : last;
	return last < top ? xstrdup(page->at[last].text) : NULL;
}

static char *title_of(const struct place *place)
{
	static const char *const titles[] = {
		[PLACE_SOURCE] = "Source of ", [PLACE_CODE] = "Instructions of ",
		[PLACE_WAITS] = "Waits",       [PLACE_ABOUT] = "About this profile",
		[PLACE_COLUMNS] = "Sort by",   [PLACE_OUTPUT] = "The end of the command's output",
		[PLACE_KEYS] = "Keys"};

	return xasprintf("%s%s", titles[place->kind], place->subject.title ?: "");
}

static struct sheet_words draw(struct browser *browser, struct area area)
{
	struct place *place = browser_place(browser);
	const struct page *page = &browser->page;

	if (place->kind == PLACE_OUTPUT)
		make(browser);
	if (!place->has_cursor) {
		place->cursor = find_start(page, place);
		place->top = place->cursor < area.height ? 0 : place->cursor - area.height / 2;
		/* The output is followed as it grows, until the user moves. */
		place->has_cursor = place->kind != PLACE_OUTPUT;
	}
	browser->count = page->len;
	browser->height = area.height;
	place_scroll(place, page->len, area.height);
	if (place->top == place->cursor && area.height > 1 && titles_above(page, place->top))
		place->top--;
	for (size_t i = place->top; i < MIN(page->len, place->top + area.height); i++) {
		const char *titles =
			i == place->top && i != place->cursor ? titles_above(page, i) : NULL;
		const bool found =
			!titles && place->search && has_text(page->at[i].text, place->search);

		display_put((struct area){area.top + i - place->top, 0, 1, area.width},
			    (struct look){titles || page->at[i].link == PAGE_TITLES ? STYLE_BOLD
										    : STYLE_PLAIN,
					  found ? TINT_FOUND : TINT_NONE,
					  .reversed = i == place->cursor},
			    titles ?: page->at[i].text);
	}
	return (struct sheet_words){title_of(place),
				    place->subject.by ? prose_above(page, place->top) : NULL};
}

static uint64_t link_at_cursor(const struct browser *browser)
{
	const size_t cursor = browser_place(browser)->cursor;
	const uint64_t link = cursor < browser->page.len ? browser->page.at[cursor].link : 0;

	return is_link(link) ? link : PAGE_NO_LINK;
}

static struct mark chosen(const struct browser *browser)
{
	const struct place *place = browser_place(browser);
	const uint64_t link = link_at_cursor(browser);
	struct mark mark = mark_copy(&place->subject);

	if (place->kind == PLACE_WAITS && link)
		return mark_make(
			browser->query, BY_FUNCTION,
			&(struct breakdown_key){(uint32_t)link, .module = (uint32_t)(link >> 32)});
	/* So that the source and the instructions lead to the same line of each other. */
	mark.key.line = mark.by ? (uint32_t)link : 0;
	return mark;
}

static void search(struct browser *browser, bool forward)
{
	struct place *place = browser_place(browser);
	const size_t count = browser->page.len;

	for (size_t i = 1; place->search && i <= count; i++) {
		const size_t index = (place->cursor + (forward ? i : count - i)) % count;

		if (has_text(browser->page.at[index].text, place->search)) {
			place->cursor = index;
			place->has_cursor = true;
			return;
		}
	}
	browser_say(browser, "%s", place->search ? "No line matches." : "Search with / first.");
}

static void enter(struct browser *browser)
{
	const enum place_kind kind = browser_place(browser)->kind;
	const uint64_t link = link_at_cursor(browser);

	if (kind == PLACE_SOURCE) {
		keys_open_function(browser, PLACE_CODE);
	} else if (kind == PLACE_WAITS) {
		keys_open_function(browser, PLACE_CALLS);
	} else if (kind == PLACE_COLUMNS && link) {
		struct sort_columns columns = columns_list(browser);

		while (browser_place(browser)->kind == PLACE_COLUMNS)
			places_back(&browser->places);
		columns_choose(browser, columns.at[(uint32_t)link]);
		vec_free(&columns);
	}
}

static bool press(struct browser *browser, int key)
{
	if (key == PRESS_ENTER)
		enter(browser);
	else if (key == 'n' || key == 'N')
		search(browser, key == 'n');
	else if (keys_move(browser, key))
		browser_place(browser)->has_cursor = true;
	else
		return false;
	return true;
}

const struct sheet_calls text_sheet = {make, draw, press, chosen,
				       "Arrows move  Enter go in  Esc back  / search  n next"};
