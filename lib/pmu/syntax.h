/* Cuts an event list into its events and groups, without looking up any name. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum {
	SYNTAX_EVENT_MAX = 4096
}; /* bytes in one event */

struct item {
	char *text;         /* all of it, as typed */
	char *head;         /* what comes before any terms, with its colons */
	char *terms;        /* between the slashes, or NULL */
	char *tail;         /* the modifiers after them, or NULL */
	unsigned int group; /* counting from 1, or 0 */

	const char *file; /* or NULL for an argument; borrowed */
	size_t line, column;
};

struct items {
	VEC(struct item);
	struct strings group_letters; /* each group's modifiers */
};

/* A file may also have comments, quotes, and any mix of separators. */
struct error *syntax_split(const char *text, const char *file, struct items *items);
void items_free(struct items *items);

/* Adds the item's position to an error. */
struct error *item_error(const struct item *item, struct error *error);

/* For a letter that event_modifiers_parse() refused. */
struct error *syntax_bad_modifier(const char *letter);
