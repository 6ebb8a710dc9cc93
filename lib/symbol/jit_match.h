/*
 * Finds, in one pass over a map or a dump, the entry that each of some addresses had at some
 * moment. That is the latest one up to then. If there is none, it is the first that came later,
 * since runtimes write late. Memory follows the questions, and not the file.
 */
#pragma once

#include "base/intern.h"
#include "symbol/jit.h"

struct jit_query {
	uint64_t address, moment;
	size_t number; /* the caller's */

	/* The answer. With no entry, its name is NULL; otherwise that lasts as the match does. */
	struct jit_entry entry;
	bool in_time;  /* the entry was there at that moment */
	bool doubtful; /* the address has had other names, and the moment did not settle it */
};

/* Zero it, push the queries, call jit_match_start(), and give jit_match_take() each entry. */
struct jit_match {
	VEC(struct jit_query);
	struct {
		VEC(struct jit_site);
	} sites;
	struct intern names;
	uint64_t entries, steps;
};

/* It puts the queries in another order. */
void jit_match_start(struct jit_match *match);
/* A jit_visitor, whose argument is the match. */
void jit_match_take(void *arg, const struct jit_entry *entry);
/* Fills in the answers. */
void jit_match_finish(struct jit_match *match);
void jit_match_free(struct jit_match *match);
