/* The files that a command loads at its start, learnt without running any of its code. */
#pragma once

#include "launch/sections.h"

/* A search of those files. */
struct closure {
	/* Gives true to end the search. */
	bool (*visit)(const char *path, const struct sections *sections, void *arg);
	void *arg;
	bool with_system; /* the libraries in the system's folders too, and those of LD_PRELOAD */
	bool has_gaps;    /* the search sets it if a file was not found, or is a script */
};

/*
 * Visits each word that names a program, since the first may be a wrapper such as taskset, and then
 * their libraries. Gives true if a visit did.
 */
bool closure_search(struct closure *closure, char *const *words);
