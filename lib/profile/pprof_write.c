/* Text and modules keep their numbers. Functions and locations get theirs plus one: 0 is no ID. */
#include "profile/pprof_fields.h"

#include "base/text.h"
#include "profile/gzip.h"
#include "profile/users.h"

#include <sys/param.h>

struct writer {
	const struct profile *profile;
	struct pb_buffer file, entry, part;
};

static void put_type(struct writer *writer, unsigned int field, size_t column)
{
	pb_put_number(&writer->entry, PB_TYPE_NAME, writer->profile->columns[column].name);
	pb_put_number(&writer->entry, PB_TYPE_UNIT, writer->profile->columns[column].unit);
	pb_put_message(&writer->file, field, &writer->entry);
}

static void put_sample(struct writer *writer, size_t number)
{
	const struct profile *profile = writer->profile;
	const struct profile_sample *sample = profile_sample(profile, number);
	const struct intern_key *set = &profile->label_sets.keys.at[sample->labels];
	const struct profile_label *labels = set->bytes;
	const uint64_t *values = profile_values(profile, number);
	uint64_t any = 0;

	for (size_t i = 0; i < profile->column_count; i++)
		any |= values[i];
	/* A filter has dropped it. */
	if (!any)
		return;
	for (size_t i = 0; i < sample->depth; i++)
		pb_put_varint(&writer->part, sample->locations[i] + 1);
	pb_put_message(&writer->entry, PB_SAMPLE_LOCATION, &writer->part);
	/* A file has no "before" side: what went down is negative. */
	for (size_t i = 0; i < profile->column_count; i++)
		pb_put_varint(&writer->part, sample->in_base ? -values[i] : values[i]);
	pb_put_message(&writer->entry, PB_SAMPLE_VALUE, &writer->part);
	for (size_t i = 0; i < set->size / sizeof(*labels); i++) {
		pb_put_number(&writer->part, PB_LABEL_KEY, labels[i].key);
		pb_put_number(&writer->part, PB_LABEL_TEXT, labels[i].text);
		pb_put_number(&writer->part, PB_LABEL_NUMBER, labels[i].number);
		pb_put_message(&writer->entry, PB_SAMPLE_LABEL, &writer->part);
	}
	if (timeline_count(&profile->timeline, number)) {
		pprof_put_track(profile, number, &writer->part);
		pb_put_message(&writer->entry, PB_SAMPLE_TRACK, &writer->part);
	}
	pb_put_message(&writer->file, PB_SAMPLE, &writer->entry);
}

struct extent {
	uint64_t last;
	bool has_lines;
};

/* Every mapping starts at address 0 and offset 0, so that an address is an offset in its file. */
static void put_mappings(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	scoped(freep) struct extent *extents = xcalloc(profile->modules.keys.len, sizeof(*extents));

	vec_each(key, &profile->locations.keys) {
		const struct profile_location *location = key->bytes;
		struct extent *extent = &extents[location->module];

		extent->last = MAX(extent->last, location->offset);
		extent->has_lines |= location->lines[0].line != 0;
	}
	for (uint32_t i = 1; i < profile->modules.keys.len; i++) {
		pb_put_number(&writer->entry, PB_ID, i);
		pb_put_number(&writer->entry, PB_MAPPING_LIMIT, extents[i].last + 1);
		pb_put_number(&writer->entry, PB_MAPPING_PATH, profile_module(profile, i)->path);
		pb_put_number(&writer->entry, PB_MAPPING_BUILD_ID,
			      profile_module(profile, i)->build_id);
		pb_put_number(&writer->entry, PB_MAPPING_HAS_FUNCTIONS, true);
		pb_put_number(&writer->entry, PB_MAPPING_HAS_FILES, extents[i].has_lines);
		pb_put_number(&writer->entry, PB_MAPPING_HAS_LINES, extents[i].has_lines);
		pb_put_number(&writer->entry, PB_MAPPING_HAS_INLINED, extents[i].has_lines);
		pb_put_number(&writer->entry, PB_MAPPING_USER, users_text(profile, i));
		pb_put_message(&writer->file, PB_MAPPING, &writer->entry);
	}
}

static void put_location(struct writer *writer, uint32_t number)
{
	const struct profile_location *location = profile_location(writer->profile, number);

	pb_put_number(&writer->entry, PB_ID, number + 1);
	pb_put_number(&writer->entry, PB_LOCATION_MAPPING, location->module);
	pb_put_number(&writer->entry, PB_LOCATION_ADDRESS, location->offset);
	for (size_t i = 0; i < location->count; i++) {
		pb_put_number(&writer->part, PB_LINE_FUNCTION, location->lines[i].function + 1);
		pb_put_number(&writer->part, PB_LINE_NUMBER, location->lines[i].line);
		pb_put_message(&writer->entry, PB_LOCATION_LINE, &writer->part);
	}
	pb_put_message(&writer->file, PB_LOCATION, &writer->entry);
}

static void put_function(struct writer *writer, uint32_t number)
{
	const struct profile_function *function = profile_function(writer->profile, number);

	pb_put_number(&writer->entry, PB_ID, number + 1);
	pb_put_number(&writer->entry, PB_FUNCTION_NAME, function->name);
	pb_put_number(&writer->entry, PB_FUNCTION_SYSTEM_NAME, function->system_name);
	pb_put_number(&writer->entry, PB_FUNCTION_FILE, function->file);
	pb_put_message(&writer->file, PB_FUNCTION, &writer->entry);
}

/* A protocol buffer's strings must be UTF-8, and strict readers refuse the file otherwise. */
static void put_string(struct writer *writer, const char *text)
{
	scoped(freep) char *clean = text_utf8(text);

	pb_put_bytes(&writer->file, PB_STRING, clean, strlen(clean));
}

static void put_description(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	scoped(strings_free) struct strings comments = {0};

	pprof_describe(profile, &comments);
	for (size_t i = 0; i < comments.len; i++) {
		put_string(writer, comments.at[i]);
		pb_put_number(&writer->file, PB_COMMENT, profile->texts.keys.len + i);
	}
	pb_put_number(&writer->file, PB_TIME, profile->info.start_ns);
	pb_put_number(&writer->file, PB_DURATION, profile->info.duration_ns);
	put_type(writer, PB_PERIOD_TYPE, profile->weight);
	pb_put_number(&writer->file, PB_PERIOD, profile->info.period);
	pb_put_number(&writer->file, PB_DEFAULT_TYPE, profile->columns[profile->weight].name);
}

static void writer_free(struct writer *writer)
{
	pb_free(&writer->file);
	pb_free(&writer->entry);
	pb_free(&writer->part);
}

/* Gives the file's size. Unless it is to `keep` them, the samples are only measured. */
static size_t put_profile(struct writer *writer, bool keep)
{
	const struct profile *profile = writer->profile;
	size_t dropped = 0;

	for (size_t i = 0; i < profile->column_count; i++)
		put_type(writer, PB_SAMPLE_TYPE, i);
	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		put_sample(writer, i);
		if (!keep) {
			dropped += writer->file.len;
			writer->file.len = 0;
		}
	}
	put_mappings(writer);
	for (uint32_t i = 0; i < profile->locations.keys.len; i++)
		put_location(writer, i);
	for (uint32_t i = 0; i < profile->functions.keys.len; i++)
		put_function(writer, i);
	vec_each(text, &profile->texts.keys)
		put_string(writer, text->bytes);
	put_description(writer);
	return dropped + writer->file.len;
}

size_t pprof_size(const struct profile *profile)
{
	scoped(writer_free) struct writer writer = {.profile = profile};

	return put_profile(&writer, false);
}

void pprof_write(const struct profile *profile, FILE *out)
{
	scoped(writer_free) struct writer writer = {.profile = profile};
	const size_t size = put_profile(&writer, true);

	gzip_write(writer.file.at, size, out);
}
