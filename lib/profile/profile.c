#include "profile/profile.h"

#include "base/text.h"
#include "profile/thin.h"
#include "python/decode.h"

#include <inttypes.h>
#include <limits.h>

struct profile *profile_new(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile_add_string(profile, "");
	profile_add_module(profile, (struct profile_module){0});
	profile_add_labels(profile, NULL, 0);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	profile_info_free(&profile->info);
	vec_each(run, &profile->earlier_runs)
		profile_info_free(run);
	vec_free(&profile->earlier_runs);
	intern_free(&profile->texts);
	intern_free(&profile->modules);
	intern_free(&profile->functions);
	intern_free(&profile->locations);
	intern_free(&profile->label_sets);
	intern_free(&profile->steps);
	intern_free(&profile->causes);
	sample_table_free(&profile->samples);
	vec_free(&profile->users);
	bytes_free(&profile->clues);
	free(profile);
}

void profile_freep(struct profile **profile)
{
	profile_free(take(*profile));
}

void profile_next_run(struct profile *profile)
{
	vec_push(&profile->earlier_runs, profile->info);
	profile->info = (struct profile_info){0};
}

void profile_add_column(struct profile *profile, const char *name, const char *unit)
{
	profile->columns[profile->column_count++] = (struct profile_column){
		profile_add_string(profile, name), profile_add_string(profile, unit)};
	profile->samples.width = profile->column_count;
}

uint32_t profile_add_text(struct profile *profile, const char *text, size_t len)
{
	return intern_add(&profile->texts, text, len);
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
	return intern_add(&profile->modules, &module, sizeof(module));
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
	return intern_add(&profile->functions, &function, sizeof(function));
}

uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t offset,
			      const struct profile_line *lines, size_t count)
{
	union {
		struct profile_location location;
		char room[sizeof(struct profile_location) + PROFILE_MAX_INLINED * sizeof(*lines)];
	} key;

	key.location = (struct profile_location){offset, module, (uint32_t)count};
	memcpy(key.location.lines, lines, count * sizeof(*lines));

	const size_t before = profile->locations.keys.len;
	const uint32_t location = intern_add(&profile->locations, &key,
					     sizeof(key.location) + count * sizeof(*lines));

	profile->lines += location == before ? count : 0;
	return location;
}

uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
			    size_t count)
{
	return intern_add(&profile->label_sets, labels, count * sizeof(*labels));
}

uint32_t profile_add_step(struct profile *profile, uint32_t labels, const uint32_t *locations,
			  size_t depth)
{
	const size_t size = sizeof(struct profile_step) + depth * sizeof(*locations);
	scoped(freep) struct profile_step *step = xcalloc(1, size);

	step->labels = labels;
	memcpy(step->locations, locations, depth * sizeof(*locations));
	return intern_add(&profile->steps, step, size);
}

uint32_t profile_add_cause(struct profile *profile, const uint32_t *steps, size_t count)
{
	return intern_add(&profile->causes, steps, count * sizeof(*steps)) + 1;
}

uint32_t profile_add_nameless(struct profile *profile, uint32_t module, uint64_t offset)
{
	scoped(freep) char *name =
		module ? xasprintf("%s+0x%" PRIx64, profile_module_name(profile, module), offset)
		       : xstrdup("[unknown]");

	return profile_add_function(
		profile, (struct profile_function){.name = profile_add_string(profile, name)});
}

bool profile_is_nameless(const struct profile *profile, const struct profile_location *location)
{
	const struct profile_function *function = profile_real_function(profile, location);
	const char *rest = text_after(profile_text(profile, function->name),
				      profile_module_name(profile, location->module));

	return location->module && !function->system_name && rest && text_after(rest, "+0x");
}

static void count_frames(struct profile *profile, const struct intern_key *stack)
{
	const uint32_t *locations = stack->bytes;

	for (size_t i = 0; i < stack->size / sizeof(*locations); i++)
		profile->frames += profile_location(profile, locations[i])->count;
}

uint32_t profile_add_stack(struct profile *profile, const uint32_t *locations, size_t depth)
{
	const size_t before = profile->samples.stacks.keys.len;
	const uint32_t stack = sample_table_stack(&profile->samples, locations, depth);

	if (stack == before)
		count_frames(profile, &profile->samples.stacks.keys.at[stack]);
	return stack;
}

static uint64_t magnitude(uint64_t value)
{
	return value > INT64_MAX ? -value : value;
}

bool profile_add_keyed(struct profile *profile, struct profile_sample key,
		       const uint32_t *locations, size_t depth, const uint64_t *values)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		if (magnitude(values[i]) > INT64_MAX - profile->totals[i])
			return false;
	}

	key.stack = profile_add_stack(profile, locations, depth);
	key.run = (uint32_t)profile->earlier_runs.len;
	if (profile->unlabelled)
		key.labels = key.cause = 0;
	profile->latest = sample_table_find(&profile->samples, &key);
	profile->negatives += key.negative;
	for (size_t i = 0; i < profile->column_count; i++) {
		sample_table_values(&profile->samples, profile->latest)[i] += values[i];
		profile->totals[i] += magnitude(values[i]);
	}
	return true;
}

void profile_add_time(struct profile *profile, uint64_t time_ns, const uint64_t *values)
{
	sample_table_add_time(&profile->samples, profile->latest, time_ns, 0, values);
}

size_t profile_bytes(const struct profile *profile)
{
	return intern_bytes(&profile->texts) + intern_bytes(&profile->modules) +
	       intern_bytes(&profile->functions) + intern_bytes(&profile->locations) +
	       intern_bytes(&profile->label_sets) + intern_bytes(&profile->steps) +
	       intern_bytes(&profile->causes) + sample_table_bytes(&profile->samples);
}

void profile_count_frames(struct profile *profile)
{
	profile->frames = 0;
	vec_each(stack, &profile->samples.stacks.keys)
		count_frames(profile, stack);
}

bool profile_thin_stacks(struct profile *profile)
{
	if (!thin_stacks(&profile->samples, profile->weight, 0))
		return false;
	profile_count_frames(profile);
	profile_warn(profile, THIN_STACKS_WARNING);
	return true;
}

static void drop_labels(const void *arg, size_t sample, struct profile_sample *key)
{
	(void)arg, (void)sample;
	key->labels = key->cause = 0;
}

bool profile_drop_labels(struct profile *profile)
{
	if (profile->unlabelled || profile->label_sets.keys.len <= 2)
		return false;
	profile->unlabelled = true;
	sample_table_rekey(&profile->samples, drop_labels, NULL);
	profile_warn(profile, "there were too many samples to keep their processes, threads and "
			      "other labels apart");
	return true;
}

int profile_find_column(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		if (text_equal(profile_text(profile, profile->columns[i].name), name))
			return (int)i;
	}
	return -1;
}

int profile_find_own_count(const struct profile *profile, size_t column)
{
	scoped(freep) char *name =
		xasprintf(COLUMN_SAMPLES_OF "%s", profile_column_name(profile, column));

	return profile_find_column(profile, name);
}

const struct profile_label *profile_find_label(const struct profile *profile, uint32_t labels,
					       const char *key)
{
	const struct intern_key *set = &profile->label_sets.keys.at[labels];
	const struct profile_label *label = set->bytes;

	for (size_t i = 0; i < set->size / sizeof(*label); i++) {
		if (text_equal(profile_text(profile, label[i].key), key))
			return &label[i];
	}
	return NULL;
}

const char *profile_module_name(const struct profile *profile, uint32_t module)
{
	const char *path = profile_text(profile, profile_module(profile, module)->path);
	const size_t len = profile->texts.keys.at[profile_module(profile, module)->path].size;
	/* No real name is longer, and many rows repeat it. */
	const char *tail = path + (len > NAME_MAX ? len - NAME_MAX : 0);
	const char *slash = strrchr(tail, '/');

	return slash && slash[1] ? slash + 1 : tail;
}

bool profile_is_python(const struct profile *profile, uint32_t module)
{
	return text_equal(profile_text(profile, profile_module(profile, module)->path),
			  PYTHON_MODULE);
}

bool profile_names_data(const struct profile *profile)
{
	for (uint32_t labels = 0; labels < profile->label_sets.keys.len; labels++)
		if (profile_find_label(profile, labels, LABEL_DATA_NAME))
			return true;
	return false;
}

void profile_each_location(const struct profile *profile,
			   void (*visit)(void *arg, const struct profile_location *location,
					 uint32_t run),
			   void *arg)
{
	const uint32_t count = (uint32_t)profile->locations.keys.len;

	if (!profile->earlier_runs.len) {
		for (uint32_t i = 0; i < count; i++)
			visit(arg, profile_location(profile, i), 0);
		return;
	}

	scoped(freep) uint32_t *seen_in = xcalloc(count + 1, sizeof(*seen_in));

	vec_each(sample, &profile->samples) {
		for (size_t i = 0; i < sample->depth; i++) {
			const uint32_t location = sample->locations[i];

			if (seen_in[location] != sample->run + 1)
				visit(arg, profile_location(profile, location), sample->run);
			seen_in[location] = sample->run + 1;
		}
	}
}
