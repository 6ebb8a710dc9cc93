#include "profile/shown.h"

#include "base/text.h"
#include "profile/spelling.h"
#include "symbol/demangle.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	/* A file may have a million functions of one name. Most pairs are told apart at a glance.
	 */
	MOST_COMPARISONS = 1 << 30,
	CLOSER_LOOK = 16,
};

/* A function as one build has it in one run. Those of one `identity` are the same function. */
struct sighting {
	uint32_t name;
	bool in_python;
	uint32_t run, module;
	uint32_t function;
	const struct profile_function *is;
	bool real;                 /* it is not only inlined */
	const char *path;          /* its source file, or NULL */
	uint32_t serial;           /* see demangle_stem() */
	uint32_t base;             /* the last part of that, or else its unit, as a text */
	struct sighting *leader;   /* the first in its build that is the same function */
	struct sighting *identity; /* the first in any build */
	bool contested;            /* of an identity: some build has another of its name */
	uint32_t label;            /* of an identity: its name with its file */
};

struct sightings {
	VEC(struct sighting);
};

struct settler {
	struct profile *profile;
	uint32_t *bare, *names; /* for each function */
	size_t comparisons;
};

const char *shown_source(const struct profile *profile, const struct profile_function *function)
{
	return profile_text(profile, function->home ?: function->file ?: function->unit);
}

const char *shown_formerly(const struct profile *profile, const struct profile_function *function)
{
	const char *symbol = profile_text(profile, function->system_name);
	scoped(freep) char *fortran = demangle_fortran(symbol);

	return fortran ? symbol : profile_text(profile, function->given ?: function->name);
}

struct sighting_survey {
	const struct settler *settler;
	uint8_t *uses; /* for each text, how many functions have that name, up to 2 */
	struct intern seen;
	struct sightings all;
};

static void note_sighting(void *arg, const struct profile_location *location, uint32_t run)
{
	struct sighting_survey *survey = arg;
	const struct profile *profile = survey->settler->profile;

	for (size_t i = 0; i < location->count; i++) {
		const uint32_t number = location->lines[i].function;
		const uint32_t key[] = {number, location->module, run};
		const uint32_t name = survey->settler->bare[number];

		if (survey->uses[name] < 2)
			continue;

		const uint32_t index = intern_add(&survey->seen, key, sizeof(key));

		if (index == survey->all.len)
			vec_push(&survey->all, {name, profile_is_python(profile, location->module),
						run, location->module, number,
						.is = profile_function(profile, number)});
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been pushed.
		survey->all.at[index].real |= i == location->count - 1;
	}
}

/* Files from release 1.1 and from other tools do not say where a function is. */
static bool is_placed(const struct sighting *one)
{
	return one->is->home || one->is->unit || (one->in_python && one->is->file);
}

static int compare_names(const struct sighting *a, const struct sighting *b)
{
	return COMPARE(a->name, b->name) ?: COMPARE(a->in_python, b->in_python);
}

static int compare_builds(const struct sighting *a, const struct sighting *b)
{
	return COMPARE(is_placed(b), is_placed(a))
		       ?: COMPARE(a->run, b->run) ?: COMPARE(a->module, b->module);
}

/* In a build, those of which most is known come first, and so lead the others. */
static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left;
	const struct sighting *b = right;

	return compare_names(a, b) ?: compare_builds(a, b) ?: COMPARE(!a->is->home, !b->is->home)
		       ?: COMPARE(!a->is->unit, !b->is->unit)
		       ?: COMPARE(a->is->ordinal, b->is->ordinal)
		       ?: COMPARE(a->function, b->function);
}

static bool is_global(const struct profile *profile, const struct sighting *one)
{
	return text_equal(profile_text(profile, one->is->unit), UNIT_GLOBAL);
}

static void describe(struct profile *profile, struct sighting *one)
{
	const struct profile_function *is = one->is;
	const bool by_file = one->in_python || !is->unit || is_global(profile, one);
	const uint32_t path = is->home ?: by_file ? is->file : 0;

	one->path = path ? profile_text(profile, path) : NULL;
	one->base =
		profile_add_string(profile, basename(one->path ?: profile_text(profile, is->unit)));
	free(demangle_stem(profile_text(profile, is->given ?: is->name), &one->serial));
}

static const char *file_name(const struct profile *profile, const struct sighting *one)
{
	return profile_text(profile, one->base);
}

static bool are_numbered_apart(const struct sighting *a, const struct sighting *b)
{
	return a->is->unit == b->is->unit && a->is->ordinal && b->is->ordinal &&
	       a->is->ordinal != b->is->ordinal;
}

/* For two of one build. The copies that several files make of a header's function are one. */
static bool are_one(const struct profile *profile, const struct sighting *a,
		    const struct sighting *b)
{
	const struct profile_function *x = a->is, *y = b->is;

	if (a->in_python)
		return x->file == y->file && x->ordinal == y->ordinal;
	if (a->real && b->real && x->system_name == y->system_name && !x->has_namesake &&
	    !y->has_namesake)
		return true;
	if (x->home && y->home)
		return x->home == y->home &&
		       !(are_numbered_apart(a, b) &&
			 text_equal(file_name(profile, a), profile_text(profile, x->unit)));
	if (a->serial && b->serial && a->serial != b->serial)
		return false;
	/* A global function's clones are local, and each kind of clone has its own ordinals. */
	if (!x->home && !y->home && (x->given ?: x->name) != (y->given ?: y->name))
		return x->unit == y->unit || is_global(profile, a) || is_global(profile, b);
	if (x->unit && y->unit)
		return x->unit == y->unit && x->ordinal == y->ordinal;
	return a->base == b->base;
}

/*
 * For two of different builds, which may lie in different folders: 0 if they are not the same
 * function, and otherwise more for a likelier match.
 */
static size_t likeness(const struct profile *profile, const struct sighting *a,
		       const struct sighting *b)
{
	const bool same_unit = a->is->unit && a->is->unit == b->is->unit;
	const size_t same_number = a->is->ordinal == b->is->ordinal && a->serial == b->serial;
	const bool apart = !a->in_python && are_numbered_apart(a, b);

	if (apart && a->module == b->module && profile_module(profile, a->module)->build_id)
		return 0;
	if (same_unit && is_global(profile, a) && !(a->is->home && b->is->home))
		return SIZE_MAX;
	if (!a->path || !b->path)
		return !apart && (same_unit || a->base == b->base) ? 1 + same_number : 0;

	const size_t parts = text_common_parts(a->path, b->path);
	const size_t needed = apart || text_ends_with(a->path, "/__init__.py") ? 2 : 1;

	if (parts < needed)
		return 0;
	/* An edit moves a Python function, but seldom past another of its name. */
	if (a->in_python)
		return (parts << 32) -
		       (MAX(a->is->ordinal, b->is->ordinal) - MIN(a->is->ordinal, b->is->ordinal));
	return 2 * parts + same_number;
}

/* Of the sightings from `first` to `end`, the likeliest identity, or with `leaders` the leader. */
static struct sighting *likeliest(struct settler *settler, const struct sighting *one,
				  struct sighting *first, const struct sighting *end, bool leaders)
{
	struct sighting *best = NULL;
	size_t most = 0;

	for (struct sighting *other = first; other < end; other++, settler->comparisons++) {
		if ((leaders ? other->leader : other->identity) != other ||
		    (other->base != one->base &&
		     (!one->is->unit || other->is->unit != one->is->unit)))
			continue;

		const size_t score = likeness(settler->profile, one, other);

		settler->comparisons += CLOSER_LOOK;
		best = score > most ? other : best;
		most = MAX(most, score);
	}
	return best;
}

/* Python's functions are always known by their files, but a script may have been renamed. */
static bool is_contested(const struct profile *profile, const struct sighting *one)
{
	const char *command = profile_run(profile, one->run)->command;

	return one->in_python ? !command || !strstr(command, file_name(profile, one))
			      : one->is->has_namesake || (one->serial && one->is->home);
}

/* Those from `first` to `build` have their identities. This gives the next build's theirs. */
static bool identify(struct settler *settler, struct sighting *first, struct sighting *build,
		     const struct sighting *end)
{
	const struct profile *profile = settler->profile;
	size_t functions = 0;

	for (struct sighting *one = build; one < end; one++) {
		const struct sighting *other = build;

		while (other < one && !are_one(profile, other, one))
			other++;
		one->leader = other->leader ?: one;
		functions += one->leader == one;
		settler->comparisons +=
			(size_t)(other - build) * (one->in_python ? 1 : CLOSER_LOOK);
		if (settler->comparisons > MOST_COMPARISONS)
			return false;
	}
	for (struct sighting *one = build; one < end; one++) {
		struct sighting *known =
			one->leader == one ? likeliest(settler, one, first, build, false) : NULL;

		if (known && likeliest(settler, known, build, end, true) == one)
			one->identity = known;
		else
			one->identity = one->leader->identity ?: one;
		one->identity->contested |= functions > 1 || is_contested(profile, one);
		if (settler->comparisons > MOST_COMPARISONS)
			return false;
	}
	return true;
}

static struct sighting *root_of(struct sighting *one)
{
	while (one->identity != one)
		one = one->identity;
	return one;
}

/* For one with no home: what its unit took from a header in another build, or NULL. */
static struct sighting *header_copy(struct settler *settler, const struct sighting *one,
				    struct sighting *first, const struct sighting *end)
{
	struct sighting *copy = NULL;

	for (struct sighting *other = first; other < end; other++, settler->comparisons++) {
		if (other->is->home && other->is->unit == one->is->unit &&
		    other->serial == one->serial && compare_builds(one, other) &&
		    (!copy || other->is->ordinal == one->is->ordinal))
			copy = other;
	}
	return copy && copy->base != copy->is->unit ? copy : NULL;
}

/* Without debug information, the copies of a header's function look like namesakes. */
static void join_copies(struct settler *settler, struct sighting *first, const struct sighting *end)
{
	for (struct sighting *one = first; one < end && settler->comparisons <= MOST_COMPARISONS;
	     one++) {
		if (one->leader != one || one->path || is_global(settler->profile, one) ||
		    text_equal(file_name(settler->profile, one), UNIT_UNKNOWN))
			continue;

		struct sighting *copy = header_copy(settler, one, first, end);

		if (copy && !root_of(one)->path)
			root_of(one)->identity = root_of(copy);
	}
	for (struct sighting *one = first; one < end; one++)
		one->identity = root_of(one);
}

/* As few parts of its path as tell it from the others, and a number if no path does. */
static uint32_t add_label(struct settler *settler, const struct sighting *one,
			  const struct sighting *first, const struct sighting *end,
			  struct intern *taken)
{
	struct profile *profile = settler->profile;
	const char *whole = one->path ?: file_name(profile, one);
	const char *start = whole + strlen(whole);
	uint32_t number = 0;
	size_t parts = 0;

	for (const struct sighting *other = first; other < end; other++, settler->comparisons++) {
		if (other == one || other->identity != other || one->base != other->base)
			continue;
		settler->comparisons += CLOSER_LOOK;
		if (one->path && other->path && one->path != other->path)
			parts = MAX(parts, text_common_parts(one->path, other->path));
		else
			number = one->is->ordinal ?: 1;
	}
	while (start > whole && (start[-1] != '/' || parts--))
		start--;
	for (;; number++, settler->comparisons += 8 * (size_t)CLOSER_LOOK) {
		scoped(freep) char *label =
			xasprintf("%s%c%s%s%.0" PRIu32, profile_text(profile, one->name), SHOWN_AT,
				  start, number ? "#" : "", number);
		const size_t before = taken->keys.len;

		if (intern_add_text(taken, label) == before)
			return profile_add_string(profile, label);
	}
}

/* For the sightings of one name. */
static void tell_apart(struct settler *settler, struct sighting *first, const struct sighting *end)
{
	scoped(intern_free) struct intern taken = {0};
	struct sighting *placed = first;
	size_t identities = 0;

	for (struct sighting *one = first; one < end; one++)
		describe(settler->profile, one);
	while (placed < end && is_placed(placed)) {
		struct sighting *build = placed;

		while (placed < end && !compare_builds(build, placed))
			placed++;
		if (!identify(settler, first, build, placed))
			return;
	}
	join_copies(settler, first, placed);
	for (const struct sighting *one = first; one < placed; one++)
		identities += one->identity == one;
	if (identities < 2)
		return;
	for (struct sighting *one = placed; one < end; one++) {
		if (one->path && settler->comparisons <= MOST_COMPARISONS)
			one->identity = likeliest(settler, one, first, placed, false);
		/* It may be any of them, so they share its row. The kernel's own is none of them.
		 */
		if (!one->identity && one->real &&
		    *profile_module_name(settler->profile, one->module) != '[')
			return;
	}
	for (struct sighting *one = first; one < placed && settler->comparisons <= MOST_COMPARISONS;
	     one++) {
		if (one->identity == one && one->contested)
			one->label = add_label(settler, one, first, placed, &taken);
	}
	for (const struct sighting *one = first; one < end; one++) {
		if (one->identity && one->identity->label)
			settler->names[one->function] = one->identity->label;
	}
}

static void part_namesakes(struct settler *settler)
{
	const struct profile *profile = settler->profile;
	scoped(freep) uint8_t *uses = xcalloc(profile->texts.keys.len, 1);
	struct sighting_survey survey = {settler, .uses = uses};
	bool any = false;

	for (size_t i = 0; i < profile->functions.keys.len; i++) {
		any |= uses[settler->bare[i]];
		uses[settler->bare[i]] = uses[settler->bare[i]] ? 2 : 1;
	}
	if (any)
		profile_each_location(profile, note_sighting, &survey);
	intern_free(&survey.seen);
	vec_sort(&survey.all, compare_sightings);
	for (size_t first = 0, end = 0; first < survey.all.len; first = end) {
		while (end < survey.all.len &&
		       !compare_names(&survey.all.at[first], &survey.all.at[end]))
			end++;
		tell_apart(settler, &survey.all.at[first], &survey.all.at[end]);
	}
	vec_free(&survey.all);
}

static struct profile_function renamed(const struct settler *settler, uint32_t number)
{
	struct profile_function function = *profile_function(settler->profile, number);
	const uint32_t given = function.given ?: function.name;

	function.name = settler->names[number] ?: settler->bare[number];
	function.bare = settler->names[number] ? settler->bare[number] : 0;
	function.given = function.name == given ? 0 : given;
	return function;
}

/* Each keeps the name that it came with, so they stay distinct and keep their numbers. */
static void rename_functions(const struct settler *settler)
{
	struct profile *profile = settler->profile;
	struct intern functions = {0};
	bool any = false;

	for (uint32_t i = 0; i < profile->functions.keys.len; i++)
		any |= renamed(settler, i).name != profile_function(profile, i)->name;
	if (!any)
		return;
	for (uint32_t i = 0; i < profile->functions.keys.len; i++) {
		const struct profile_function function = renamed(settler, i);

		intern_add(&functions, &function, sizeof(function));
	}
	intern_free(&profile->functions);
	profile->functions = functions;
}

void shown_settle(struct profile *profile, size_t runs_before)
{
	const size_t count = profile->functions.keys.len;
	scoped(freep) uint32_t *bare = spelling_agree(profile, runs_before);
	scoped(freep) uint32_t *names = xcalloc(count + 1, sizeof(*names));
	struct settler settler = {profile, bare, .names = names};

	part_namesakes(&settler);
	rename_functions(&settler);
}
