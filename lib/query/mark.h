/*
 * A row of a breakdown, known by its names. A live view gets a new profile every second, in which
 * all things have new numbers, and a mark still finds "malloc in libc.so.6" or "thread 412" there.
 */
#pragma once

#include "query/breakdown.h"

enum {
	MARK_TEXTS = 8
};

/* A zeroed one marks nothing. */
struct mark {
	unsigned int by;
	struct breakdown_key key; /* its texts are numbered as in the latest mark_bind() */
	char *texts[MARK_TEXTS];
	char *module;
	char *bare, *source; /* of a function, whose shown name depends on what else ran */
	bool of_line;        /* it is the function of a line, and so may have been inlined */
	char *title;         /* for people: "malloc", "grid.c:41" or "thread worker 412" */
};

struct mark mark_make(const struct query *query, unsigned int by, const struct breakdown_key *key);
struct mark mark_copy(const struct mark *mark);
/* Of just its function. */
struct mark mark_function(const struct mark *mark);
void mark_free(struct mark *mark);

/* Gives the key the numbers of the query's profile. False if that has no such names. */
bool mark_bind(struct mark *mark, const struct query *query);

/* These need a bound mark. */
bool mark_has_module(const struct mark *mark, const struct query *query, uint32_t module);
bool mark_is_row(const struct mark *mark, const struct query *query,
		 const struct breakdown_key *key);

/*
 * Keeps only the samples that make up the row's total, or with `drop` only the others. `inlined` is
 * as it was for the row's breakdown.
 */
void mark_narrow(struct mark *mark, bool drop, bool inlined, struct query *query);
