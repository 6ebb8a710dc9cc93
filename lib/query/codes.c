#include "query/codes.h"

#include "query/breakdown.h"

/* What `of_location` holds. */
enum {
	NOT_MET,
	NO_CODE,
	FIRST_CODE,          /* plus its only code */
	FIRST_RUN = 1 << 30, /* plus a place in `runs` */
};

void codes_free(struct codes *codes)
{
	intern_free(&codes->keys);
	intern_free(&codes->module_names);
	vec_free(&codes->facts);
	vec_free(&codes->namesakes);
	vec_free(&codes->runs);
	vec_free(&codes->stack);
	free(codes->of_module);
	free(codes->of_function);
	free(codes->of_location);
}

uint32_t codes_add(struct codes *codes, struct code_key key, struct code_facts facts)
{
	const uint32_t code = intern_add(&codes->keys, &key, sizeof(key));

	if (code == codes->facts.len)
		vec_push(&codes->facts, facts);
	else
		codes->facts.at[code].real |= facts.real;
	return code;
}

uint32_t codes_module(struct codes *codes, uint32_t module)
{
	const struct profile *profile = codes->query->profile;

	if (!codes->of_module)
		codes->of_module = xcalloc(profile->modules.keys.len, sizeof(*codes->of_module));
	if (!codes->of_module[module]) {
		const uint32_t alias = query_alias(&codes->query->module_aliases, module);
		const uint32_t number =
			intern_add_text(&codes->module_names, profile_module_name(profile, alias));

		codes->of_module[module] =
			1 + (uint32_t)(number < codes->namesakes.len
					       ? codes->namesakes.at[number]
					       : *vec_push(&codes->namesakes, alias));
	}
	return codes->of_module[module] - 1;
}

static void add_run(struct codes *codes, const struct profile_location *location)
{
	const struct profile *profile = codes->query->profile;
	const bool by_line = codes->by & BY_LINE;
	const uint32_t last = location->count - 1;
	const uint32_t module = codes_module(codes, location->module);

	if (codes->within &&
	    (!last || profile_real_function(profile, location)->name != codes->within))
		return;
	for (uint32_t i = by_line || codes->inlined ? 0 : last; i <= last; i++) {
		const struct profile_line *line = &location->lines[i];
		const struct profile_function *function = profile_function(profile, line->function);
		const struct code_key key = {
			codes->by & (BY_FUNCTION | BY_LINE) ? function->name : 0, module,
			by_line ? function->file : 0, .line = by_line ? line->line : 0};

		if (!codes->only || function->name == codes->only)
			vec_push(&codes->runs,
				 codes_add(codes, key,
					   (struct code_facts){line->function, i == last}));
	}
}

static uint32_t work_out(struct codes *codes, uint32_t location)
{
	const struct profile *profile = codes->query->profile;
	const size_t start = codes->runs.len;

	vec_push(&codes->runs, 0);
	if (!breakdown_is_cut(profile, location))
		add_run(codes, profile_location(profile, location));

	const uint32_t count = codes->runs.at[start] = (uint32_t)(codes->runs.len - start - 1);

	if (count > 1)
		return FIRST_RUN + (uint32_t)start;
	codes->runs.len = start;
	return count ? FIRST_CODE + codes->runs.at[start + 1] : NO_CODE;
}

/* A function has many locations, and most are just like the one before. */
__attribute__((noinline)) static uint32_t meet(struct codes *codes, uint32_t number)
{
	const struct profile_location *location = profile_location(codes->query->profile, number);
	const struct profile_line *real = &location->lines[location->count - 1];
	const uint32_t line = codes->by & BY_LINE ? real->line : 0;
	struct code_memory *latest = &codes->of_function[real->function];

	if (location->count > 1 && (codes->inlined || codes->by & BY_LINE))
		return codes->of_location[number] = work_out(codes, number);
	if (latest->known == NOT_MET || latest->module != location->module || latest->line != line)
		*latest = (struct code_memory){location->module, line, work_out(codes, number)};
	return codes->of_location[number] = latest->known;
}

static void reserve(struct code_numbers *numbers, size_t count)
{
	if (count <= numbers->cap)
		return;
	numbers->cap = 2 * count;
	numbers->at = xreallocarray(numbers->at, numbers->cap, sizeof(*numbers->at));
}

void codes_walk(struct codes *codes, const struct profile_sample *sample, size_t depth)
{
	struct code_numbers *stack = &codes->stack;
	const uint32_t *locations = sample->locations;
	size_t count = 0;

	if (!codes->of_location) {
		const struct profile *profile = codes->query->profile;

		codes->of_location =
			xcalloc(profile->locations.keys.len, sizeof(*codes->of_location));
		codes->of_function =
			xcalloc(profile->functions.keys.len, sizeof(*codes->of_function));
	}
	reserve(stack, depth);

	const uint32_t *of_location = codes->of_location;
	uint32_t *at = stack->at;

	for (size_t i = 0; i < depth; i++) {
		const uint32_t known = of_location[locations[i]] ?: meet(codes, locations[i]);

		if (__builtin_expect(known < FIRST_RUN, 1)) {
			at[count] = known - FIRST_CODE;
			count += known != NO_CODE;
			continue;
		}

		const uint32_t *run = &codes->runs.at[known - FIRST_RUN];

		reserve(stack, count + *run + depth);
		at = stack->at;
		for (size_t k = 1; k <= *run; k++)
			at[count++] = run[k];
	}
	stack->len = count;
	codes->has_leaf = codes->of_location[locations[0]] != NO_CODE;
}
