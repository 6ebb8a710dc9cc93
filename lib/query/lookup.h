/* Finds the function that a user means by a name. */
#pragma once

#include "query/query.h"

struct lookup_result {
	uint32_t name;    /* as text of the profile's */
	uint32_t module;  /* the first with that file name */
	size_t namesakes; /* other functions that the name could mean */
	uint32_t rival;   /* the name of one of them, if only its file tells it apart; or 0 */
};

/* Of the functions with samples that match most closely, inlined ones too, it gives the hottest. */
struct error *lookup_function(const struct query *query, const char *typed,
			      struct lookup_result *result);

/* What to tell the user if there are namesakes. The caller frees it. */
char *lookup_advice(const struct profile *profile, const struct lookup_result *result);

/*
 * For each location, whether it is in a function of that name, or with `inlined` in an inlined copy
 * too. A walk of the stacks is far quicker with this than with a look at each. The caller frees it.
 */
bool *lookup_locations(const struct profile *profile, uint32_t name, bool inlined);
