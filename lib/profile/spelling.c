#include "profile/spelling.h"

#include "base/text.h"
#include "symbol/demangle.h"

enum {
	BEFORE = 1,
	AFTER = 2,
	/* The rest are of a stem. */
	UNEVEN = 4,  /* one of its spellings is on one side only */
	CROWDED = 8, /* some build has it in two files */
	SWAPPED = 16 /* one of its spellings stands for different functions */
};

struct clone_survey {
	const struct profile *profile;
	size_t runs_before;
	const uint32_t *bare, *stems; /* for each function */
	uint8_t *sides, *of_stem;     /* for each text */
	struct intern builds;         /* a stem in a build, as a number for its first home */
	struct indexes homes;
};

static void note_clone(void *arg, const struct profile_location *location, uint32_t run)
{
	struct clone_survey *survey = arg;

	for (size_t i = 0; i < location->count; i++) {
		const uint32_t number = location->lines[i].function;
		const uint32_t home = profile_function(survey->profile, number)->home;
		const uint32_t key[] = {survey->stems[number], location->module, run};

		survey->sides[survey->bare[number]] |= run < survey->runs_before ? BEFORE : AFTER;
		if (!home)
			continue;

		const uint32_t index = intern_add(&survey->builds, key, sizeof(key));

		if (index == survey->homes.len)
			vec_push(&survey->homes, home);
		else if (survey->homes.at[index] != home)
			survey->of_stem[survey->stems[number]] |= CROWDED;
	}
}

/* LTO numbers the clones of namesakes in the order of the link, which another build may change. */
static void note_swaps(const struct clone_survey *survey)
{
	const struct profile *profile = survey->profile;
	scoped(freep) uint32_t *homes = xcalloc(profile->texts.keys.len, sizeof(*homes));

	for (uint32_t i = 0; i < profile->functions.keys.len; i++) {
		const struct profile_function *function = profile_function(profile, i);
		const uint32_t name = survey->bare[i], stem = survey->stems[i];

		if (name == stem || !function->home || function->has_namesake)
			continue;
		homes[name] = homes[name] ?: function->home;
		/* Two homes may also be one file in the folders of two builds. */
		if (homes[name] != function->home &&
		    (survey->of_stem[stem] & CROWDED ||
		     !text_common_parts(profile_text(profile, homes[name]),
					profile_text(profile, function->home))))
			survey->of_stem[stem] |= SWAPPED;
	}
}

/* Where builds differ in the clones of a function, all of those go by its own name. */
static void join_clones(struct profile *profile, uint32_t *bare, size_t runs_before)
{
	const size_t count = profile->functions.keys.len;
	const uint8_t differs = BEFORE | AFTER | UNEVEN;
	scoped(freep) uint32_t *stems = xcalloc(count + 1, sizeof(*stems));

	for (size_t i = 0; i < count; i++) {
		scoped(freep) char *stem =
			demangle_stem(profile_text(profile, bare[i]), &(uint32_t){0});

		stems[i] = profile_add_string(profile, stem);
	}

	scoped(freep) uint8_t *sides = xcalloc(profile->texts.keys.len, 1);
	scoped(freep) uint8_t *of_stem = xcalloc(profile->texts.keys.len, 1);
	struct clone_survey survey = {profile, runs_before, bare, stems, sides, .of_stem = of_stem};

	profile_each_location(profile, note_clone, &survey);
	intern_free(&survey.builds);
	vec_free(&survey.homes);
	note_swaps(&survey);
	for (size_t i = 0; i < count; i++) {
		const uint8_t own = sides[bare[i]];

		of_stem[stems[i]] |= own == BEFORE || own == AFTER ? own | UNEVEN : own;
	}
	for (size_t i = 0; i < count; i++) {
		if (of_stem[stems[i]] & SWAPPED || (of_stem[stems[i]] & differs) == differs)
			bare[i] = stems[i];
	}
}

/* Where one side calls all the instances of a generic Go function "f[...]", so does the other. */
static void join_instances(const struct profile *profile, uint32_t *bare)
{
	for (size_t i = 0; i < profile->functions.keys.len; i++) {
		scoped(freep) char *generic = demangle_go_generic(profile_text(profile, bare[i]));
		const uint32_t text =
			generic ? intern_find(&profile->texts, generic, strlen(generic))
				: INTERN_NONE;

		if (text != INTERN_NONE)
			bare[i] = text;
	}
}

uint32_t *spelling_agree(struct profile *profile, size_t runs_before)
{
	const size_t count = profile->functions.keys.len;
	uint32_t *bare = xcalloc(count + 1, sizeof(*bare));

	for (uint32_t i = 0; i < count; i++) {
		const struct profile_function *function = profile_function(profile, i);
		const uint32_t given = function->given ?: function->name;
		/* Release 1.1 saved Fortran's names as the linker has them. */
		scoped(freep) char *fortran = demangle_fortran(profile_text(profile, given));

		bare[i] = fortran ? profile_add_string(profile, fortran) : given;
	}
	if (runs_before)
		join_instances(profile, bare);
	join_clones(profile, bare, runs_before);
	return bare;
}
