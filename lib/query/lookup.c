#include "query/lookup.h"

#include "base/text.h"
#include "profile/shown.h"
#include "query/breakdown.h"
#include "symbol/shorten.h"

#include <sys/param.h>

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

/* Whether the path ends in those whole parts. */
static bool is_in(const char *path, const char *end)
{
	return text_ends_with(path, end) &&
	       (strlen(path) == strlen(end) || path[strlen(path) - strlen(end) - 1] == '/');
}

/* A file may follow the name, whether or not it is shown with one. */
static enum shorten_match match_function(const struct profile *profile,
					 const struct profile_function *function, const char *typed)
{
	const char *bare = profile_text(profile, shown_bare(function));
	const char *former = shown_formerly(profile, function);
	const char *file = strrchr(typed, SHOWN_AT);
	const bool in_file =
		file && (is_in(shown_source(profile, function), file + 1) ||
			 text_equal(profile_text(profile, function->name) + strlen(bare), file));
	scoped(freep) char *name = xstrndup(typed, in_file ? (size_t)(file - typed) : SIZE_MAX);
	const enum shorten_match match = shorten_match(bare, name);

	return former == bare ? match : MAX(match, shorten_match(former, name));
}

/* For each text, how well it fits as a function's name, by the best of that one's spellings. */
static uint8_t *match_names(const struct profile *profile, const char *typed)
{
	uint8_t *matches = xcalloc(profile->texts.keys.len, 1);

	for (uint32_t i = 0; i < profile->functions.keys.len; i++) {
		const struct profile_function *function = profile_function(profile, i);
		const uint8_t match = (uint8_t)match_function(profile, function, typed);

		matches[function->name] = MAX(matches[function->name], match);
	}
	return matches;
}

/* A function's self weight would leave out what was inlined in it. */
static bool is_better(const struct profile *profile, const uint8_t *matches,
		      const struct breakdown_row *a, const struct breakdown_row *b)
{
	/* The interpreter has a main() too, and all of the program lies inside that. */
	return (COMPARE(matches[a->key.name], matches[b->key.name])
			?: COMPARE(profile_is_python(profile, a->key.module),
				   profile_is_python(profile, b->key.module))
			?: COMPARE(a->now.total.weight, b->now.total.weight)) > 0;
}

struct error *lookup_function(const struct query *query, const char *typed,
			      struct lookup_result *result)
{
	const struct profile *profile = query->profile;
	const size_t mark =
		text_ends_with(typed, BREAKDOWN_INLINED) ? strlen(BREAKDOWN_INLINED) : 0;
	scoped(freep) char *wanted = xstrndup(typed, strlen(typed) - mark);
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, true);
	scoped(freep) uint8_t *matches = match_names(profile, wanted);
	const struct breakdown_row *best = NULL;

	vec_each(row, &rows) {
		if (matches[row->key.name] && (!best || is_better(profile, matches, row, best)))
			best = row;
	}
	if (!best)
		return not_found(profile, &rows, wanted);

	const uint8_t least = matches[best->key.name] == MATCH_EXACT ? MATCH_EXACT : MATCH_PART;
	const uint32_t bare = profile_function(profile, best->function)->bare;

	*result = (struct lookup_result){best->key.name, .module = best->key.module};
	vec_each(row, &rows) {
		if (matches[row->key.name] < least || row->key.name == best->key.name)
			continue;
		result->namesakes++;
		if (!result->rival && bare &&
		    profile_function(profile, row->function)->bare == bare)
			result->rival = row->key.name;
	}
	return NULL;
}

char *lookup_advice(const struct profile *profile, const struct lookup_result *result)
{
	return xasprintf(
		"the name also fits %zu other function%s; give more of it to choose%s%.200s",
		result->namesakes, text_plural(result->namesakes), result->rival ? ", as in " : "",
		profile_text(profile, result->rival));
}

bool *lookup_locations(const struct profile *profile, uint32_t name, bool inlined)
{
	bool *named = xcalloc(profile->locations.keys.len + 1, sizeof(*named));

	for (uint32_t number = 0; number < profile->locations.keys.len; number++) {
		const struct profile_location *location = profile_location(profile, number);

		for (size_t i = inlined ? 0 : location->count - 1; i < location->count; i++)
			named[number] |=
				profile_function(profile, location->lines[i].function)->name ==
				name;
	}
	return named;
}
