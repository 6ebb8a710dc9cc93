#include "query/lookup.h"

#include "base/text.h"
#include "query/breakdown.h"
#include "symbol/shorten.h"

static struct error *not_found(const struct profile *profile, const struct breakdown *rows,
			       const char *wanted)
{
	struct error *error =
		error_new(ERROR_NOT_FOUND, "no function named '%s' has samples", wanted);

	vec_each(row, rows) {
		const char *name = profile_text(profile, row->key.name);

		if (strstr(name, wanted) || text_distance(name, wanted) <= 2) {
			scoped(freep) char *shown = shorten_to_fit(name, 100);

			return error_hint(error, "did you mean '%s'?", shown);
		}
	}
	return error_hint(error, "give a name from the Function column");
}

struct error *lookup_function(const struct query *query, const char *typed,
			      struct lookup_result *result)
{
	const struct profile *profile = query->profile;
	const size_t mark =
		text_ends_with(typed, BREAKDOWN_INLINED) ? strlen(BREAKDOWN_INLINED) : 0;
	scoped(freep) char *wanted = xstrndup(typed, strlen(typed) - mark);
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, true);
	const struct breakdown_row *best = NULL;
	enum shorten_match closest = MATCH_NONE;
	size_t matches = 0;

	vec_each(row, &rows) {
		const enum shorten_match match =
			shorten_match(profile_text(profile, row->key.name), wanted);

		if (match == MATCH_NONE || (best && row->key.name == best->key.name))
			continue;
		matches++;
		/* A function's self weight would leave out what was inlined in it. */
		if (!best || match > closest ||
		    (match == closest && row->now.total.weight > best->now.total.weight)) {
			best = row;
			closest = match;
		}
	}
	if (!best)
		return not_found(profile, &rows, wanted);
	*result = (struct lookup_result){best->key.name, closest == MATCH_EXACT ? 0 : matches - 1};
	return NULL;
}

char *lookup_advice(const struct lookup_result *result)
{
	return xasprintf("the name also fits %zu other function%s; give more of it to choose",
			 result->namesakes, text_plural(result->namesakes));
}
