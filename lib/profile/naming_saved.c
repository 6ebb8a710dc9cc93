/* Names and lines for a saved profile, from files that were not at hand when it was made. */
#include "profile/naming.h"

#include "base/text.h"
#include "profile/users.h"
#include "symbol/search.h"

struct saved_module {
	uint64_t weight; /* of its own samples */
	bool has_lines, has_offsets;
	const struct clue *clue; /* or NULL */
};

struct saved_namer {
	struct namer namer;
	const char *symfs;
	struct saved_module *modules;
	bool improved;
	struct naming_cache earlier; /* its files are closed, unless they are needed again */
};

static void survey(const struct profile *profile, struct saved_module *modules)
{
	vec_each(key, &profile->locations.keys) {
		const struct profile_location *location = key->bytes;

		modules[location->module].has_lines |= location->lines[0].line != 0;
		modules[location->module].has_offsets |= profile_is_nameless(profile, location);
	}
	for (uint32_t i = 0; i < profile->modules.keys.len; i++) {
		const struct profile_module *module = profile_module(profile, i);

		modules[i].clue = clues_find(&profile->clues, profile_text(profile, module->path),
					     profile_text(profile, module->build_id));
	}
	for (size_t i = 0; i < profile->samples.len; i++) {
		const uint32_t leaf = profile_sample(profile, i)->locations[0];

		modules[profile_location(profile, leaf)->module].weight +=
			profile_values(profile, i)[profile->weight];
	}
}

static bool wants_lines(const struct saved_namer *state, uint32_t module)
{
	const struct profile *profile = state->namer.profile;

	return namer_wants_lines(&state->namer, state->modules[module].weight,
				 profile->totals[profile->weight]);
}

/*
 * A module with lines was named from its debug file, though perhaps in only some of the merged
 * files. Without a build ID or a clue, only the user can vouch.
 */
static bool may_gain(const struct saved_namer *state, uint32_t number)
{
	const struct profile *profile = state->namer.profile;
	const struct profile_module *module = profile_module(profile, number);
	const struct saved_module *known = &state->modules[number];

	if ((known->has_lines && !known->has_offsets) ||
	    *profile_text(profile, module->path) != '/')
		return false;
	return module->build_id || known->clue ? known->has_offsets || wants_lines(state, number)
					       : known->has_offsets && state->symfs;
}

static void withdraw_warning(struct warnings *warnings, const char *path)
{
	size_t kept = 0;

	vec_each(warning, warnings) {
		if (warning->kind == warning_kind(NAMING_OFFSETS_WARNING) && !warning->more &&
		    strstr(warning->text, path))
			free(warning->text);
		else
			warnings->at[kept++] = *warning;
	}
	warnings->len = kept;
}

static uint64_t end_of_runs(const struct profile *profile)
{
	const struct profile_info *info = &profile->info;

	return info->start_ns && !profile->earlier_runs.len ? info->start_ns + info->duration_ns
							    : 0;
}

static struct module *take_earlier(struct saved_namer *state, const struct module_search *search)
{
	vec_each(file, &state->earlier.files) {
		if (*file && text_equal((*file)->build_id, search->build_id) &&
		    module_is_proven(search, *file))
			return take(*file);
	}
	return NULL;
}

static void name_module(void *arg, const struct naming_item *first, const struct naming_item *end)
{
	struct saved_namer *state = arg;
	struct profile *profile = state->namer.profile;
	const struct profile_module *module = profile_module(profile, first->file);
	const struct identity user = users_of_module(profile, first->file);
	const struct module_search search = {.path = profile_text(profile, module->path),
					     .build_id = profile_text(profile, module->build_id),
					     .symfs = state->symfs,
					     .user = &user,
					     .clue = state->modules[first->file].clue,
					     .debug_file_will_do = true,
					     .until_ns = end_of_runs(profile),
					     .elsewhere = true};
	const size_t before = profile->locations.keys.len;
	struct naming_cache *cache = state->namer.request->cache;
	scoped(module_freep) struct module *found = take_earlier(state, &search);

	if (found ? !module_recheck(found)
		  : error_discard(module_search(&search, &found)) || !module_reopen(found))
		return;

	struct module *file = cache ? *vec_push(&cache->files, take(found)) : found;

	namer_name_file(&state->namer, file, first->file, first, end,
			wants_lines(state, first->file));
	if (profile->locations.keys.len == before)
		return;
	state->improved = true;
	withdraw_warning(&profile->info.warnings, search.path);
	vec_each(run, &profile->earlier_runs)
		withdraw_warning(&run->warnings, search.path);
	if (!module_is_proven(&search, file))
		profile_warn(profile, NAMING_UNPROVEN_WARNING, file->path);
}

static void change_stack(const void *stacks, size_t sample, struct profile_sample *key)
{
	(void)sample;
	key->stack = ((const uint32_t *)stacks)[key->stack];
}

static void replace_locations(struct profile *profile, const uint32_t *replacements)
{
	const size_t count = profile->samples.stacks.keys.len;
	scoped(freep) uint32_t *stacks = xcalloc(count + 1, sizeof(*stacks));
	scoped(freep) uint32_t *locations =
		xreallocarray(NULL, PROFILE_MAX_DEPTH, sizeof(*locations));

	for (size_t i = 0; i < count; i++) {
		const struct intern_key old = profile->samples.stacks.keys.at[i];
		const size_t depth = old.size / sizeof(*locations);

		for (size_t j = 0; j < depth; j++)
			locations[j] = replacements[((const uint32_t *)old.bytes)[j]];
		stacks[i] = profile_add_stack(profile, locations, depth);
	}
	sample_table_rekey(&profile->samples, change_stack, stacks);
	profile_count_frames(profile);
	/* Steps are known only by their numbers, so it does no harm if two become alike. */
	vec_each(key, &profile->steps.keys) {
		struct profile_step *step = key->bytes;

		for (size_t i = 0; i < key->size / sizeof(uint32_t) - 1; i++)
			step->locations[i] = replacements[step->locations[i]];
	}
}

void naming_improve(struct profile *profile, const char *symfs,
		    const struct naming_request *request)
{
	const size_t count = profile->locations.keys.len;
	scoped(freep) uint32_t *locations = xcalloc(count + 1, sizeof(*locations));
	scoped(freep) struct saved_module *modules =
		xcalloc(profile->modules.keys.len, sizeof(*modules));
	struct saved_namer state = {
		{profile, request, locations, .only_better = true}, symfs, .modules = modules};
	struct naming_items items = {0};

	survey(profile, modules);
	for (uint32_t i = 0; i < count; i++) {
		const struct profile_location *location = profile_location(profile, i);

		locations[i] = i;
		if (may_gain(&state, location->module))
			vec_push(&items, {location->offset, location->module, i});
	}
	if (request->cache) {
		state.earlier.files = request->cache->files;
		request->cache->files = (__typeof__(state.earlier.files)){0};
	}
	namer_run(&state.namer, &items, name_module, &state);
	naming_cache_free(&state.earlier);
	if (state.improved)
		replace_locations(profile, locations);
}
