#include "profile/profile.h"

#include "base/text.h"

#include <inttypes.h>
#include <limits.h>

enum {
	MOST_WARNINGS = 100,
	KEY_OVERHEAD = 96, /* an interned key's table slots and allocation, just after a doubling */
};

static uint32_t add(struct profile *profile, struct intern *table, const void *key, size_t size)
{
	const size_t before = table->keys.len;
	const uint32_t number = intern_add(table, key, size);

	if (number == before)
		profile->bytes += size + KEY_OVERHEAD;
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
	strings_free(&info->warnings);
	*info = (struct profile_info){0};
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free_info(&profile->info);
	intern_free(&profile->texts);
	intern_free(&profile->modules);
	intern_free(&profile->functions);
	intern_free(&profile->locations);
	intern_free(&profile->label_sets);
	intern_free(&profile->samples);
	vec_free(&profile->values);
	free(profile);
}

void profile_freep(struct profile **profile)
{
	profile_free(take(*profile));
}

void profile_warn(struct profile *profile, const char *format, ...)
{
	struct strings *warnings = &profile->info.warnings;
	va_list args;

	if (warnings->len >= MOST_WARNINGS) {
		if (warnings->len == MOST_WARNINGS)
			strings_add(warnings, "further warnings were dropped");
		return;
	}
	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	vec_each(warning, warnings) {
		if (text_equal(*warning, text))
			return;
	}
	vec_push(warnings, take(text));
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

static uint32_t add_stack(struct profile *profile, uint32_t labels, const uint32_t *locations,
			  size_t depth)
{
	const size_t before = profile->samples.keys.len;
	union {
		struct profile_sample sample;
		char room[sizeof(struct profile_sample) + PROFILE_MAX_DEPTH * sizeof(*locations)];
	} key;

	key.sample = (struct profile_sample){.labels = labels, .depth = (uint16_t)depth};
	memcpy(key.sample.locations, locations, depth * sizeof(*locations));

	const uint32_t sample = add(profile, &profile->samples, &key,
				    sizeof(key.sample) + depth * sizeof(*locations));

	if (sample == before) {
		for (size_t i = 0; i < profile->column_count; i++)
			vec_push(&profile->values, 0);
		for (size_t i = 0; i < depth; i++)
			profile->frames += profile_location(profile, locations[i])->count;
		profile->bytes += 2 * profile->column_count * sizeof(*profile->values.at);
	}
	return sample;
}

bool profile_add_sample(struct profile *profile, uint32_t labels, const uint32_t *locations,
			size_t depth, const uint64_t *values)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		if (values[i] > INT64_MAX - profile->totals[0][i])
			return false;
	}

	const size_t first = add_stack(profile, labels, locations, depth) * profile->column_count;

	for (size_t i = 0; i < profile->column_count; i++) {
		profile->values.at[first + i] += values[i];
		profile->totals[0][i] += values[i];
	}
	return true;
}

void profile_make_base(struct profile *profile)
{
	scoped(intern_free) struct intern samples = profile->samples;
	scoped(free_info) struct profile_info info = profile->info;

	profile->samples = (struct intern){0};
	vec_each(key, &samples.keys) {
		((struct profile_sample *)key->bytes)->in_base = true;
		intern_add(&profile->samples, key->bytes, key->size);
		free(take(key->bytes));
	}
	memcpy(profile->totals[1], profile->totals[0], sizeof(profile->totals[0]));
	memset(profile->totals[0], 0, sizeof(profile->totals[0]));
	profile->compared = true;
	profile->sources = 0;
	profile->info = (struct profile_info){0};
	if (info.lost)
		profile_warn(profile, "before: %" PRIu64 " samples were lost", info.lost);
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
