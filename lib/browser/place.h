/* The places that the browser has been to: see browser.h. */
#pragma once

#include "query/mark.h"

enum place_kind {
	PLACE_ROWS,
	PLACE_CALLS,
	PLACE_FLAME,
	PLACE_SOURCE,
	PLACE_CODE,
	PLACE_WAITS,
	PLACE_ABOUT,
	PLACE_COLUMNS,
	PLACE_OUTPUT,
	PLACE_KEYS,
};

struct place_focus {
	struct mark mark;
	unsigned int serial; /* of the place that first had it */
	bool drops;          /* it leaves the row out */
};

struct place {
	/* Its question: which samples, weighed how. Places with one `question` ask the same. */
	unsigned int question;
	char *event; /* or a metric; or NULL for the profile's own choice */
	struct {
		VEC(struct place_focus);
	} focus;
	bool with_idle;

	/* What it shows of the answer. Places with one `serial` show the same. */
	unsigned int serial;
	enum place_kind kind;
	struct sort_keys keys; /* of its rows */
	struct mark subject;   /* a function; or for rows, the only module to list */
	bool by_total;

	/* Where in that the user is. */
	char *search; /* or NULL */
	size_t cursor, top, first_column;
	struct mark chosen; /* the row under the cursor, which moves as a live view's rows do */
	enum breakdown_relation relation; /* that row's */
	bool has_cursor;                  /* otherwise the sheet chooses where to start */
	uint32_t line;                    /* of source to start at, or 0 */
	struct strings path;              /* to the selected box of a flame graph */
	size_t zoom; /* how much of that leads to the box that fills the width */
};

/* The last is where it is. */
struct places {
	VEC(struct place);
	unsigned int serials;
};

/* Each adds a place, and gives it. The first is just like the last. */
struct place *places_stay(struct places *places);
/* This one asks the same question, and starts afresh on another sheet. */
struct place *places_go(struct places *places, enum place_kind kind);
/* This one is on the same sheet, and the caller changes its question. */
struct place *places_ask(struct places *places);

/* False if there is only one. */
bool places_back(struct places *places);
void places_free(struct places *places);

/* Scrolls as little as will show the cursor, among `count` lines of which `height` fit. */
void place_scroll(struct place *place, size_t count, size_t height);
