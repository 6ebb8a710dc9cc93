/* What the browser's frame (browser.c), its keys (keys.c) and its three kinds of sheet share. */
#pragma once

#include "browser/browser.h"
#include "browser/display.h"
#include "browser/place.h"
#include "render/page.h"
#include "render/profile_table.h"

struct flame_box {
	struct stacks_node node;
	size_t parent;
	uint64_t start; /* the weight to its left, in the box that fills the width */
	size_t left, width;
};

/* The rows of an earlier place. Users go back and forth between a few. */
struct kept_rows {
	char *place; /* all that they depend on, in words */
	struct breakdown rows;
};

struct browser {
	const struct browser_request *request;
	struct places places;

	/* Each of these groups is made from the one before, when it is next needed. */
	const struct profile *profile;
	bool is_current, has_lines;
	struct query *whole;       /* before any focus */
	struct stacks stacks;      /* of that */
	struct kept_rows kept[12]; /* the latest first */

	struct query *query; /* for the place's question */
	unsigned int question;
	struct idle_rest rest;
	struct idle_verdict *verdicts; /* of the whole profile */
	struct text_report report;     /* of what is left beside the idle threads */
	bool stacks_weighed;

	unsigned int serial;       /* of the place that the sheet was made for, or 0 */
	size_t width;              /* likewise */
	struct breakdown rows;     /* which `kept` owns */
	struct breakdown matching; /* copies of those that a search has left */
	struct breakdown listed;   /* `matching` during a search, and otherwise `rows` */
	struct page page;
	unsigned int text_serial; /* of the place that a page of text was last made for */
	struct indexes widths;    /* of the table's columns, which outlast an update */
	unsigned int widths_serial;
	struct {
		VEC(struct flame_box);
	} boxes;         /* level by level */
	size_t selected; /* of those */

	/* Of the latest picture. */
	size_t count, height; /* the sheet's lines, and how many fit */
	size_t more_columns;

	enum {
		PROMPT_NONE,
		PROMPT_SEARCH,
		PROMPT_SAVE,
	} prompt;
	char *typed;
	char *message; /* until the next key, or NULL */
	char *ending;  /* or NULL while the target runs */
	bool frozen;
	bool started; /* it has gone where the command line said */
};

/* The caller frees them. Each may be NULL. */
struct sheet_words {
	char *title, *detail;
};

struct sheet_calls {
	/* Makes what depends on the place's serial. */
	void (*make)(struct browser *browser);
	/* Lays out the rest, and draws it. */
	struct sheet_words (*draw)(struct browser *browser, struct area area);
	/* Gives whether it knows the key. */
	bool (*press)(struct browser *browser, int key);
	/* The row or the function at the cursor, or a mark of nothing. */
	struct mark (*chosen)(const struct browser *browser);
	const char *hints;
};

extern const struct sheet_calls rows_sheet, flame_sheet, text_sheet;

static inline struct place *browser_place(const struct browser *browser)
{
	return &browser->places.at[browser->places.len - 1];
}

const struct sheet_calls *browser_sheet(const struct browser *browser);

/* Brings the profile and the query up to the place. There is no query while there is no profile. */
struct error *browser_answer(struct browser *browser, bool with_lines);
void browser_forget(struct browser *browser);
/* The place's rows if they have been kept, or else an empty breakdown to fill. */
struct breakdown *browser_rows(struct browser *browser);
/* Weighed by the place's question. */
const struct stacks *browser_stacks(struct browser *browser);

__attribute__((format(printf, 2, 3))) void browser_say(struct browser *browser, const char *format,
						       ...);
/* Shows the words at once, before work that may be long. */
void browser_busy(const char *words);

/* Goes to a sheet about the function that is chosen. */
void keys_open_function(struct browser *browser, enum place_kind kind);
/* Moves the cursor, if it is such a key. */
bool keys_move(struct browser *browser, int key);
/* Gives false to quit. */
bool keys_press(struct browser *browser, int key);
void keys_print(FILE *out);

/* What the rows can be sorted by. */
struct sort_column {
	const char *event; /* or a metric */
	const struct query_metric *metric;
	size_t column;
	bool by_total;
};

struct sort_columns {
	VEC(struct sort_column);
	size_t current;
};

/* The caller frees the vector. */
struct sort_columns columns_list(const struct browser *browser);
void columns_choose(struct browser *browser, struct sort_column column);
/* Each line's link has its index in the list. */
void columns_print(const struct browser *browser, FILE *out);

/* The sheets that Tab goes through. The first few have their digits. */
struct browser_tab {
	const char *title;
	enum place_kind kind;
	enum breakdown_by by;
	const char *label; /* that some sample must have, or NULL */
};

enum {
	TABS = 12,
	NUMBERED_TABS = 9,
};

extern const struct browser_tab browser_tabs[TABS];
bool tab_applies(const struct browser *browser, const struct browser_tab *tab);
/* The one that the place is on, or was reached from. */
const struct browser_tab *tab_of_place(const struct browser *browser);
