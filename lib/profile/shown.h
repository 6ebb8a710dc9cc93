/*
 * The names under which functions are shown. Every view goes by those, so they must differ where
 * the functions do, and agree where two builds spell one function differently. That depends on what
 * else the profile holds, so it is settled last, and is not saved.
 */
#pragma once

#include "profile/profile.h"

/* Parts a name from the file that tells it from its namesakes, as in "step@grid.c". */
#define SHOWN_AT '@'

/* If `runs_before` is not 0, the profile's first runs will be compared with the rest. */
void shown_settle(struct profile *profile, size_t runs_before);

/* The source file that the function is known by, or "". */
const char *shown_source(const struct profile *profile, const struct profile_function *function);

/* The name without any file. */
static inline uint32_t shown_bare(const struct profile_function *function)
{
	return function->bare ?: function->name;
}

/* The name that release 1.1 showed. */
const char *shown_formerly(const struct profile *profile, const struct profile_function *function);
