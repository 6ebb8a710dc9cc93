/* What each key does, beside those that a sheet takes for itself. */
#include "browser/sheet.h"

#include "base/saturate.h"
#include "base/text.h"

#include <limits.h>
#include <sys/param.h>
#include <time.h>
#include <wchar.h>

#define CONTROL(letter) ((letter)&0x1f)

const struct browser_tab browser_tabs[TABS] = {
	{"Functions", PLACE_ROWS, BY_FUNCTION, NULL},
	{"Flame", PLACE_FLAME, 0, NULL},
	{"Threads", PLACE_ROWS, BY_THREAD, NULL},
	{"Processes", PLACE_ROWS, BY_PROCESS, NULL},
	{"Lines", PLACE_ROWS, BY_LINE, NULL},
	{"Modules", PLACE_ROWS, BY_MODULE, NULL},
	{"Waits", PLACE_WAITS, 0, NULL},
	{"Commands", PLACE_ROWS, BY_COMM, LABEL_PROCESS},
	{"CPUs", PLACE_ROWS, BY_CPU, LABEL_CPU},
	{"Regions", PLACE_ROWS, BY_REGION, LABEL_REGION},
	{"Ranks", PLACE_ROWS, BY_RANK, LABEL_RANK},
	{"Data", PLACE_ROWS, BY_DATA, LABEL_DATA_NAME},
};

bool tab_applies(const struct browser *browser, const struct browser_tab *tab)
{
	const struct profile *profile = browser->profile;

	if (tab->kind == PLACE_WAITS)
		return browser->whole && waits_apply(browser->whole);
	if (!tab->label || !profile ||
	    intern_find(&profile->texts, tab->label, strlen(tab->label)) == INTERN_NONE)
		return !tab->label;
	for (uint32_t i = 0; i < profile->label_sets.keys.len; i++)
		if (profile_find_label(profile, i, tab->label))
			return true;
	return false;
}

const struct browser_tab *tab_of_place(const struct browser *browser)
{
	const struct place *place = browser_place(browser);

	while (place->kind != PLACE_ROWS && place->kind != PLACE_FLAME &&
	       place->kind != PLACE_WAITS)
		place--;
	for (const struct browser_tab *tab = browser_tabs; tab < browser_tabs + TABS; tab++)
		if (tab->kind == place->kind && (!tab->by || tab->by == sort_set(&place->keys)))
			return tab;
	return NULL;
}

static void open_tab(struct browser *browser, const struct browser_tab *tab)
{
	if (!tab_applies(browser, tab)) {
		browser_say(browser, "%s",
			    tab->label             ? "The profile does not tell those apart."
			    : browser->whole->base ? "A comparison has no table of waits."
						   : "For waits, profile with --wall.");
		return;
	}

	struct place *place = places_go(&browser->places, tab->kind);
	const int event = tab->by == BY_DATA
				  ? measures_data_event(browser->profile, browser->query->weight)
				  : -1;

	place->keys.at[0] = tab->by;
	if (event < 0 || (size_t)event == browser->query->weight)
		return;
	free(place->event);
	place->event = xstrdup(profile_column_name(browser->profile, (size_t)event));
	place->question = place->serial;
}

static void next_tab(struct browser *browser, int key)
{
	size_t index = (size_t)((tab_of_place(browser) ?: browser_tabs) - browser_tabs);

	do
		index = (index + (key == '\t' ? 1 : TABS - 1)) % TABS;
	while (!tab_applies(browser, &browser_tabs[index]));
	open_tab(browser, &browser_tabs[index]);
}

static void numbered_tab(struct browser *browser, int key)
{
	open_tab(browser, &browser_tabs[key - '1']);
}

void keys_open_function(struct browser *browser, enum place_kind kind)
{
	scoped(mark_free) struct mark mark = browser_sheet(browser)->chosen(browser);
	const uint32_t line = mark.key.line;

	if (!(mark.by & (BY_FUNCTION | BY_LINE))) {
		browser_say(browser, "Move to a function first.");
		return;
	}

	struct place *place = places_go(&browser->places, kind);

	place->line = line;
	place->subject = mark_function(&mark);
}

static void open_function(struct browser *browser, int key)
{
	keys_open_function(browser, key == 'c'   ? PLACE_CALLS
				    : key == 's' ? PLACE_SOURCE
						 : PLACE_CODE);
}

static void focus(struct browser *browser, int key)
{
	const struct mark mark = browser_sheet(browser)->chosen(browser);

	if (!mark.by) {
		browser_say(browser, "Move to a row first.");
		return;
	}

	struct place *place = places_ask(&browser->places);

	vec_push(&place->focus, {mark, place->serial, key == 'x'});
	/* The search has served to find the row. */
	free(take(place->search));
	place->has_cursor &= key != 'x';
}

static void undo(struct browser *browser, int key __attribute__((unused)))
{
	if (!browser_place(browser)->focus.len) {
		browser_say(browser, "There is no focus to undo; Esc goes back a step.");
		return;
	}

	struct place *place = places_ask(&browser->places);

	mark_free(&place->focus.at[--place->focus.len].mark);
}

static void next_column(struct browser *browser, int key)
{
	struct sort_columns columns = columns_list(browser);

	columns_choose(
		browser,
		columns.at[(columns.current + (key == '>' ? 1 : columns.len - 1)) % columns.len]);
	vec_free(&columns);
}

static void toggle_total(struct browser *browser, int key __attribute__((unused)))
{
	struct place *place = places_stay(&browser->places);

	place->serial = ++browser->places.serials;
	place->by_total = !place->by_total;
	place->has_cursor &= place->kind != PLACE_ROWS;
}

static void toggle_idle(struct browser *browser, int key __attribute__((unused)))
{
	if (waits_apply(browser->query))
		places_ask(&browser->places)->with_idle ^= true;
	else
		browser_say(browser, "Only wall-clock time has idle threads.");
}

static void open_page(struct browser *browser, int key)
{
	const enum place_kind kind = key == 'e'   ? PLACE_COLUMNS
				     : key == 'i' ? PLACE_ABOUT
				     : key == 'o' ? PLACE_OUTPUT
						  : PLACE_KEYS;

	if (kind == PLACE_OUTPUT && browser->request->output < 0)
		browser_say(browser, "No command's output is being kept.");
	else if (kind == browser_place(browser)->kind)
		places_back(&browser->places);
	else
		places_go(&browser->places, kind);
}

static void freeze(struct browser *browser, int key __attribute__((unused)))
{
	if (!browser->request->live) {
		browser_say(browser, "Only the view of 'pmutool top' moves.");
		return;
	}
	browser->frozen = !browser->frozen;
	browser->is_current &= browser->frozen;
}

static void start_prompt(struct browser *browser, int key)
{
	char name[64] = "";

	if (key == '/') {
		struct place *place = places_stay(&browser->places);

		free(take(place->search));
	} else {
		strftime(name, sizeof(name),
			 browser->query->base ? "pmutool.%Y%m%d%H%M%S.svg"
					      : "pmutool.%Y%m%d%H%M%S.pb.gz",
			 gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
	}
	free(browser->typed);
	browser->typed = xstrdup(name);
	browser->prompt = key == '/' ? PROMPT_SEARCH : PROMPT_SAVE;
}

static void save(struct browser *browser)
{
	const struct browser_request *request = browser->request;

	browser_busy("Saving...");

	scoped(error_freep) struct error *error =
		browser_answer(browser, true)
			?: request->save(request, browser->typed, browser->query);
	scoped(freep) char *words = error ? error_words(error) : NULL;

	if (words)
		browser_say(browser, "%s", words);
	else
		browser_say(browser, "Saved to %s", browser->typed);
}

static void edit(char **text, int key)
{
	char character[MB_LEN_MAX + 1] = "";
	size_t len = strlen(*text);

	if (key == PRESS_ERASE) {
		while (len && ((*text)[--len] & 0xc0) == 0x80)
			continue;
		(*text)[len] = '\0';
	} else if (key == CONTROL('U')) {
		**text = '\0';
	} else if (key >= ' ' && key < PRESS_UP && len < PATH_MAX &&
		   wcrtomb(character, (wchar_t)key, &(mbstate_t){0}) != (size_t)-1) {
		scoped(freep) char *old = *text;

		*text = xasprintf("%s%s", old, character);
	}
}

/* A search acts as it is typed. */
static void answer_prompt(struct browser *browser, int key)
{
	const bool searches = browser->prompt == PROMPT_SEARCH;
	struct place *place = browser_place(browser);

	edit(&browser->typed, key);
	if (searches) {
		free(place->search);
		place->search = *browser->typed ? xstrdup(browser->typed) : NULL;
		place->has_cursor &= place->kind > PLACE_CALLS;
	}
	if (key != PRESS_ENTER && key != PRESS_ESCAPE)
		return;
	browser->prompt = PROMPT_NONE;
	if (searches && key == PRESS_ESCAPE)
		places_back(&browser->places);
	else if (searches && place->search)
		browser_sheet(browser)->press(browser, 'n');
	else if (key == PRESS_ENTER && *browser->typed)
		save(browser);
}

static void go_back(struct browser *browser, int key __attribute__((unused)))
{
	if (!places_back(&browser->places))
		browser_say(browser, "This is the start; q quits.");
}

static void repaint(struct browser *browser __attribute__((unused)),
		    int key __attribute__((unused)))
{
	display_repaint();
}

/* In the order in which they are listed. Those with no `act` are the sheets'. */
static const struct key_binding {
	const char *keys, *shown, *words;
	void (*act)(struct browser *browser, int key);
	bool before_samples; /* it needs no profile */
} bindings[] = {
	{"", "Arrows, h j k l", "Move. In a table, left and right show further columns", NULL, 0},
	{"", "PgUp PgDn Home End", "Move further. So do Space, g and G", NULL, 0},
	{"", "Enter", "Go in: to calls, then source, then instructions; or zoom", NULL, 0},
	{"\033", "Esc", "Go back a step", go_back, true},
	{"123456789", "1 to 9", "Show that tab", numbered_tab, 0},
	{"\t", "Tab", "Show the next tab", next_tab, 0},
	{"csa", "c s a", "The function's callers and callees; source; instructions", open_function,
	 0},
	{"/", "/", "Search. n and N go to the next match, and back", start_prompt, 0},
	{"fx", "f x", "Focus on the row's samples; leave them out", focus, 0},
	{"u", "u", "Undo the last focus", undo, 0},
	{"<>", "< >", "Sort by the event or metric before, or after", next_column, 0},
	{"e", "e", "Choose the event or metric from a list", open_page, 0},
	{"t", "t", "Sort by total, with what each row calls; or by self", toggle_total, 0},
	{"I", "I", "Show the idle threads of a wall-clock profile, or not", toggle_idle, 0},
	{"i", "i", "All about the profile: warnings, metrics, largest loss", open_page, 0},
	{"p", "p", "Freeze the live view, or let it go on", freeze, 0},
	{"o", "o", "The output of the command that top has started", open_page, true},
	{"w", "w", "Save what is shown, as a profile, .svg, .json or .folded", start_prompt, 0},
	{"\f", "Ctrl-L", "Draw the screen again", repaint, true},
	{"?", "? q", "List the keys; quit", open_page, true},
};

void keys_print(FILE *out)
{
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "", 0);
	table_column(table, "", COLUMN_WRAP);
	for (size_t i = 0; i < ARRAY_LEN(bindings); i++) {
		table_row(table);
		table_cell(table, "%s", bindings[i].shown);
		table_style(table, STYLE_BOLD);
		table_cell(table, "%s", bindings[i].words);
	}
	table_print(table, out, 0);
}

bool keys_move(struct browser *browser, int key)
{
	struct place *place = browser_place(browser);
	const bool back = key == PRESS_UP || key == PRESS_PAGE_UP || key == PRESS_HOME;
	const bool pages = key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN;
	const size_t step = pages                                   ? browser->height
			    : key == PRESS_HOME || key == PRESS_END ? browser->count
								    : 1;

	if (!back && key != PRESS_DOWN && key != PRESS_PAGE_DOWN && key != PRESS_END)
		return false;
	place->cursor = back ? excess(place->cursor, step)
			     : MIN(place->cursor + step, excess(browser->count, 1));
	if (pages)
		place->top = back ? excess(place->top, step) : place->top + step;
	return true;
}

static int usual_key(int key)
{
	static const int others[][2] = {{'h', PRESS_LEFT},      {'j', PRESS_DOWN},
					{'k', PRESS_UP},        {'l', PRESS_RIGHT},
					{'g', PRESS_HOME},      {'G', PRESS_END},
					{' ', PRESS_PAGE_DOWN}, {PRESS_ERASE, PRESS_ESCAPE}};

	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		if (others[i][0] == key)
			return others[i][1];
	return key;
}

bool keys_press(struct browser *browser, int key)
{
	if (key == PRESS_HANGUP || (key == 'q' && !browser->prompt))
		return false;
	if (key == PRESS_OTHER)
		return true;
	free(take(browser->message));
	if (browser->prompt) {
		answer_prompt(browser, key);
		return true;
	}
	key = usual_key(key);
	if (browser->serial == browser_place(browser)->serial &&
	    browser_sheet(browser)->press(browser, key))
		return true;
	if (key == PRESS_BACK_TAB && browser->query)
		next_tab(browser, key);
	for (size_t i = 0; key > 0 && key < CHAR_MAX && i < ARRAY_LEN(bindings); i++)
		if (strchr(bindings[i].keys, key) && (browser->query || bindings[i].before_samples))
			bindings[i].act(browser, key);
	return true;
}
