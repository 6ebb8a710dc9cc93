/* Long function names: making them fit, and knowing them again in what a user types. */
#pragma once

#include <stddef.h>

/* Drops parameters, then template arguments, then the return type, until the name fits. */
char *shorten_details(const char *name, size_t width);

/* The same, and then drops its outer scopes, so that its own name is the last thing to be cut. */
char *shorten_to_fit(const char *name, size_t width);

/* With no type, arguments, parameters or qualifiers: "std::map::at". */
char *shorten_plain(const char *name);

/* Moves past one piece: a word, a pair of brackets with their contents, or a character. */
const char *shorten_skip(const char *at);

/* From the loosest to the closest. The examples are for `void std::sort<int*>(int*, int*)`. */
enum shorten_match {
	MATCH_NONE,
	MATCH_PART,  /* sort, ...::sort<>(), std::so... */
	MATCH_PLAIN, /* std::sort */
	MATCH_SHORT, /* void std::sort<int*>() */
	MATCH_EXACT,
};

enum shorten_match shorten_match(const char *name, const char *typed);
