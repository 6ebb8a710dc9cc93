#include "profile/profile.h"

#include "base/text.h"

#include <inttypes.h>
#include <limits.h>

static uint32_t add(struct profile *profile, struct intern *table, const void *key, size_t size)
{
	const size_t before = table->keys.len;
	const uint32_t number = intern_add(table, key, size);

	if (number == before)
		profile->bytes += size + PROFILE_KEY_BYTES;
	return number;
}

struct profile *profile_new(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile_add_string(profile, "");
	profile_add_module(profile, (struct profile_module){0});
	profile_add_labels(profile, NULL, 0);
	return profile;
}

static void free_info(struct profile_info *info)
{
	free(info->command);
	free(info->backend);
	free(info->reason);
	free(info->filter);
	free(info->filtered_by);
	free(info->failure);
	strings_free(&info->warnings);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free_info(&profile->info);
	free_info(&profile->base_info);
	intern_free(&profile->texts);
	intern_free(&profile->modules);
	intern_free(&profile->functions);
	intern_free(&profile->locations);
	intern_free(&profile->label_sets);
	intern_free(&profile->stacks);
	intern_free(&profile->samples);
	vec_free(&profile->values);
	vec_free(&profile->users);
	timeline_free(&profile->timeline);
	free(profile->unlike);
	free(profile);
}

void profile_freep(struct profile **profile)
{
	profile_free(take(*profile));
}

void profile_add_column(struct profile *profile, const char *name, const char *unit)
{
	profile->columns[profile->column_count++] = (struct profile_column){
		profile_add_string(profile, name), profile_add_string(profile, unit)};
}

uint32_t profile_add_text(struct profile *profile, const char *text, size_t len)
{
	return add(profile, &profile->texts, text, len);
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
	return add(profile, &profile->modules, &module, sizeof(module));
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
	return add(profile, &profile->functions, &function, sizeof(function));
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
	const uint32_t location = add(profile, &profile->locations, &key,
				      sizeof(key.location) + count * sizeof(*lines));

	profile->lines += location == before ? count : 0;
	return location;
}

uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
			    size_t count)
{
	return add(profile, &profile->label_sets, labels, count * sizeof(*labels));
}

uint32_t profile_add_nameless(struct profile *profile, uint32_t module, uint64_t offset)
{
	scoped(freep) char *name =
		module ? xasprintf("%s+0x%" PRIx64, profile_module_name(profile, module), offset)
		       : xstrdup("[unknown]");

	return profile_add_function(
		profile, (struct profile_function){profile_add_string(profile, name), 0, 0});
}

uint32_t profile_add_stack(struct profile *profile, const uint32_t *locations, size_t depth)
{
	const size_t before = profile->stacks.keys.len;
	const uint32_t stack =
		add(profile, &profile->stacks, locations, depth * sizeof(*locations));

	for (size_t i = 0; stack == before && i < depth; i++)
		profile->frames += profile_location(profile, locations[i])->count;
	return stack;
}

static uint64_t magnitude(uint64_t value)
{
	return value > INT64_MAX ? -value : value;
}

void profile_put_sample(struct profile *profile, struct profile_sample sample,
			const uint64_t *values)
{
	const struct intern_key *stack = &profile->stacks.keys.at[sample.stack];

	sample.locations = stack->bytes;
	sample.depth = (uint16_t)(stack->size / sizeof(*sample.locations));
	sample.labels = profile->unlabelled ? 0 : sample.labels;
	profile->latest = intern_add(&profile->samples, &sample, sizeof(sample));

	const size_t first = profile->latest * profile->column_count;

	if (first == profile->values.len)
		profile->bytes += profile_sample_bytes(profile);
	for (size_t i = 0; i < profile->column_count; i++) {
		if (first + i == profile->values.len)
			vec_push(&profile->values, 0);
		profile->values.at[first + i] += values[i];
	}
}

bool profile_add_to_side(struct profile *profile, bool in_base, uint32_t labels,
			 const uint32_t *locations, size_t depth, const uint64_t *values)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		if (magnitude(values[i]) > INT64_MAX - profile->magnitudes[i])
			return false;
	}
	for (size_t i = 0; i < profile->column_count; i++) {
		profile->totals[in_base][i] += values[i];
		profile->magnitudes[i] += magnitude(values[i]);
	}
	profile_put_sample(
		profile,
		(struct profile_sample){.stack = profile_add_stack(profile, locations, depth),
					.labels = labels,
					.run = profile->runs[in_base],
					.in_base = in_base},
		values);
	profile->compared |= in_base;
	return true;
}

bool profile_add_sample(struct profile *profile, uint32_t labels, const uint32_t *locations,
			size_t depth, const uint64_t *values)
{
	return profile_add_to_side(profile, false, labels, locations, depth, values);
}

void profile_add_time(struct profile *profile, uint64_t time_ns, const uint64_t *values)
{
	profile->timeline.width = profile->column_count;
	timeline_add(&profile->timeline, profile->latest, time_ns, 0, values);
}

bool profile_has_timeline(const struct profile *profile)
{
	uint64_t weight = 0;

	for (size_t i = 0; i < profile->timeline.len; i++) {
		timeline_each(entry, &profile->timeline, i)
			weight += entry->values[profile->weight];
	}
	return weight &&
	       weight == profile->totals[0][profile->weight] + profile->totals[1][profile->weight];
}

struct error *profile_need_timeline(const struct profile *profile, const char *option)
{
	if (!profile->magnitudes[profile->weight] || profile_has_timeline(profile))
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT, "%s: %s", option,
			  profile->timeline.len
				  ? "only some of the samples say when they were taken"
				  : "the profile does not say when its samples were taken"),
		"profile the program again with --timeline");
}

bool profile_weighs_time(const struct profile *profile)
{
	return text_equal(profile_text(profile, profile->columns[profile->weight].unit),
			  "nanoseconds");
}

void profile_make_base(struct profile *profile)
{
	const struct profile_info info = profile->base_info = profile->info;

	/* The changed keys can no longer be found, and nothing more is added to them. */
	vec_each(key, &profile->samples.keys)
		((struct profile_sample *)key->bytes)->in_base = true;
	profile->runs[1] = profile->runs[0];
	profile->runs[0] = 0;
	memcpy(profile->totals[1], profile->totals[0], sizeof(profile->totals[0]));
	memset(profile->totals[0], 0, sizeof(profile->totals[0]));
	profile->compared = true;
	profile->base_sources = profile->sources;
	profile->sources = 0;
	profile->info = (struct profile_info){0};
	if (info.lost)
		profile_warn(profile, "before: %" PRIu64 " samples were lost", info.lost);
	if (info.filter)
		profile_warn(profile, "before: %s", info.filter);
	vec_each(warning, &info.warnings)
		profile_warn(profile, "before: %s", *warning);
}

int profile_find_column(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		if (text_equal(profile_text(profile, profile->columns[i].name), name))
			return (int)i;
	}
	return -1;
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
