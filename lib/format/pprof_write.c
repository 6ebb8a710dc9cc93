/* Text and modules keep their numbers, and functions get theirs plus one: 0 is no ID. */
#include "format/pprof_fields.h"

#include "base/text.h"
#include "format/gzip.h"
#include "profile/users.h"

#include <string.h>
#include <sys/param.h>

enum {
	BATCH_BYTES = 64 << 10,
	SHORT_IDS = 127,   /* take one byte each */
	SURVEY_EVERY = 32, /* samples */
};

struct writer {
	const struct query *query;
	const struct profile *profile;
	struct gzip_writer *gzip; /* or NULL */
	bool keeps;               /* all of the file stays in `file` */
	size_t written;           /* the bytes that have left `file` */
	struct pb_buffer file;
	struct pb_buffer *labels; /* each set as a sample's fields, once it has been used */

	/* Only what is used is written: a filter or later names may leave some over. */
	uint32_t *ids; /* of each location, or 0 */
	struct {
		VEC(uint32_t);
	} locations; /* in order of ID */
	bool *functions;
	struct intern steps; /* their numbers, in order of ID */
};

static void flush(struct writer *writer)
{
	if (writer->gzip)
		gzip_write(writer->gzip, writer->file.at, writer->file.len);
	writer->written += writer->file.len;
	writer->file.len = 0;
}

static inline void end_entry(struct writer *writer, size_t start)
{
	pb_end(&writer->file, start);
	if (writer->file.len >= BATCH_BYTES && !writer->keeps)
		flush(writer);
}

static void put_type(struct writer *writer, unsigned int field, size_t column)
{
	const size_t start = pb_begin(&writer->file, field);

	pb_put_number(&writer->file, PB_TYPE_NAME, writer->profile->columns[column].name);
	pb_put_number(&writer->file, PB_TYPE_UNIT, writer->profile->columns[column].unit);
	end_entry(writer, start);
}

__attribute__((noinline)) static uint32_t give_id(struct writer *writer, uint32_t location)
{
	vec_push(&writer->locations, location);
	return writer->ids[location] = (uint32_t)writer->locations.len;
}

static int most_used_first(const void *left, const void *right, void *uses)
{
	return COMPARE(((const uint32_t *)uses)[*(const size_t *)right],
		       ((const uint32_t *)uses)[*(const size_t *)left]);
}

/* A few callers make up most of all stacks. With short IDs, there is a third less to compress. */
static void give_short_ids(struct writer *writer)
{
	const struct query *query = writer->query;
	scoped(freep) uint32_t *uses =
		xcalloc(writer->profile->locations.keys.len + 1, sizeof(*uses));
	scoped(indexes_free) struct indexes callers = {0};

	for (size_t i = SURVEY_EVERY; i < query->len; i += SURVEY_EVERY) {
		for (size_t depth = 1; depth < query->at[i].key->depth; depth++) {
			if (!uses[query->at[i].key->locations[depth]]++)
				vec_push(&callers, query->at[i].key->locations[depth]);
		}
	}
	if (callers.len)
		qsort_r(callers.at, callers.len, sizeof(*callers.at), most_used_first, uses);
	for (size_t i = 0; i < MIN(callers.len, SHORT_IDS); i++)
		give_id(writer, (uint32_t)callers.at[i]);
}

static void put_stack(struct writer *writer, const uint32_t *locations, size_t depth)
{
	const size_t start = pb_begin(&writer->file, PB_SAMPLE_LOCATION);
	const uint32_t *const ids = writer->ids, *const end = locations + depth;
	uint8_t *at = pb_room(&writer->file, depth * (size_t)PB_LONGEST_VARINT);

	for (const uint32_t *location = locations; location < end; location++) {
		const uint32_t id = ids[*location];

		if (__builtin_expect(id - 1 < SHORT_IDS, 1))
			*at++ = (uint8_t)id;
		else
			at = pb_encode_varint(at, id ?: give_id(writer, *location));
	}
	writer->file.len = (size_t)(at - writer->file.at);
	pb_end(&writer->file, start);
}

static void encode_labels(const struct intern_key *set, struct pb_buffer *fields)
{
	const struct profile_label *labels = set->bytes;

	for (size_t i = 0; i < set->size / sizeof(*labels); i++) {
		const size_t start = pb_begin(fields, PB_SAMPLE_LABEL);

		pb_put_number(fields, PB_LABEL_KEY, labels[i].key);
		pb_put_number(fields, PB_LABEL_TEXT, labels[i].text);
		pb_put_number(fields, PB_LABEL_NUMBER, labels[i].number);
		/* pprof drops a label such as CPU 0 unless it has a unit. */
		if (!labels[i].text && !labels[i].number)
			pb_put_number(fields, PB_LABEL_UNIT, labels[i].key);
		pb_end(fields, start);
	}
}

static void put_labels(struct writer *writer, uint32_t number)
{
	struct pb_buffer *labels = &writer->labels[number];

	if (!labels->len)
		encode_labels(&writer->profile->label_sets.keys.at[number], labels);
	pb_append(&writer->file, labels->at, labels->len);
}

static void put_waits(struct writer *writer, struct sample_waits waits, uint32_t cause)
{
	struct pb_buffer *file = &writer->file;
	const size_t start = pb_begin(file, PB_SAMPLE_WAITS);
	size_t count = 0;
	const uint32_t *steps = profile_cause(writer->profile, cause, &count);

	pb_put_number(file, PB_WAITS_COUNT, waits.count);
	pb_put_number(file, PB_WAITS_LONGEST, waits.longest_ns);
	pb_put_number(file, PB_WAITS_LONGEST_AT, waits.longest_at_ns);
	if (writer->keeps)
		pb_put_number(file, PB_WAITS_FIRST, waits.first_ns);
	for (size_t i = 0; i < count; i++)
		pb_put_number(file, PB_WAITS_STEP,
			      intern_add(&writer->steps, &steps[i], sizeof(*steps)) + 1);
	pb_end(file, start);
}

static void put_step(struct writer *writer, uint32_t number)
{
	size_t depth = 0;
	const struct profile_step *step = profile_step(writer->profile, number, &depth);
	const size_t start = pb_begin(&writer->file, PB_STEP);

	put_stack(writer, step->locations, depth);
	put_labels(writer, step->labels);
	end_entry(writer, start);
}

static void put_sample(struct writer *writer, const struct query *side,
		       const struct query_sample *sample)
{
	const struct profile *profile = writer->profile;
	const struct profile_sample *key = sample->key;
	struct pb_buffer *file = &writer->file;
	uint64_t any = 0;

	for (size_t i = 0; i < profile->column_count; i++)
		any |= sample->values[i];
	if (!any)
		return;

	const size_t start = pb_begin(file, PB_SAMPLE);

	put_stack(writer, key->locations, key->depth);

	size_t part = pb_begin(file, PB_SAMPLE_VALUE);

	for (size_t i = 0; i < profile->column_count; i++)
		pb_put_varint(file, key->negative ? -sample->values[i] : sample->values[i]);
	pb_end(file, part);
	put_labels(writer, key->labels);
	if (key->cause)
		put_waits(writer, query_waits(side, sample), key->cause);
	if (timeline_count(&profile->samples.timeline, query_track(side, sample))) {
		part = pb_begin(file, PB_SAMPLE_TRACK);
		pprof_put_track(side, sample, file);
		pb_end(file, part);
	}
	end_entry(writer, start);
}

struct extent {
	uint64_t last;
	size_t locations;
	bool has_lines;
};

/* Every mapping starts at address 0 and offset 0, so that an address is an offset in its file. */
static void put_mapping(struct writer *writer, uint32_t module, const struct extent *extent)
{
	const struct profile *profile = writer->profile;
	struct pb_buffer *file = &writer->file;
	const size_t start = pb_begin(file, PB_MAPPING);

	pb_put_number(file, PB_ID, module);
	pb_put_number(file, PB_MAPPING_LIMIT, extent->last + 1);
	pb_put_number(file, PB_MAPPING_PATH, profile_module(profile, module)->path);
	pb_put_number(file, PB_MAPPING_BUILD_ID, profile_module(profile, module)->build_id);
	pb_put_number(file, PB_MAPPING_HAS_FUNCTIONS, true);
	pb_put_number(file, PB_MAPPING_HAS_FILES, extent->has_lines);
	pb_put_number(file, PB_MAPPING_HAS_LINES, extent->has_lines);
	pb_put_number(file, PB_MAPPING_HAS_INLINED, extent->has_lines);
	pb_put_number(file, PB_MAPPING_USER, users_text(profile, module));
	end_entry(writer, start);
}

/* Of the files that are not named like a library, the one with the most locations; or 0. */
static uint32_t find_program(const struct profile *profile, const struct extent *extents)
{
	uint32_t program = 0;

	for (uint32_t i = 1; i < profile->modules.keys.len; i++) {
		const char *path = profile_text(profile, profile_module(profile, i)->path);

		if (*path == '/' && !text_ends_with(path, ".so") &&
		    !strstr(basename(path), ".so.") &&
		    (!program || extents[i].locations > extents[program].locations))
			program = i;
	}
	return program;
}

/* pprof takes the first mapping for the program's, and `pprof PROGRAM FILE` renames it. */
static void put_mappings(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	scoped(freep) struct extent *extents = xcalloc(profile->modules.keys.len, sizeof(*extents));

	vec_each(number, &writer->locations) {
		const struct profile_location *location = profile_location(profile, *number);
		struct extent *extent = &extents[location->module];

		extent->last = MAX(extent->last, location->offset);
		extent->locations++;
		extent->has_lines |= location->lines[0].line != 0;
	}

	const uint32_t program = find_program(profile, extents);

	if (program)
		put_mapping(writer, program, &extents[program]);
	for (uint32_t i = 1; i < profile->modules.keys.len; i++) {
		if (i != program)
			put_mapping(writer, i, &extents[i]);
	}
}

static void put_location(struct writer *writer, uint32_t number)
{
	const struct profile_location *location = profile_location(writer->profile, number);
	struct pb_buffer *file = &writer->file;
	const size_t start = pb_begin(file, PB_LOCATION);

	pb_put_number(file, PB_ID, writer->ids[number]);
	pb_put_number(file, PB_LOCATION_MAPPING, location->module);
	pb_put_number(file, PB_LOCATION_ADDRESS, location->offset);
	for (size_t i = 0; i < location->count; i++) {
		const size_t line = pb_begin(file, PB_LOCATION_LINE);

		writer->functions[location->lines[i].function] = true;
		pb_put_number(file, PB_LINE_FUNCTION, location->lines[i].function + 1);
		pb_put_number(file, PB_LINE_NUMBER, location->lines[i].line);
		pb_end(file, line);
	}
	end_entry(writer, start);
}

static void put_function(struct writer *writer, uint32_t number)
{
	const struct profile_function *function = profile_function(writer->profile, number);
	const size_t start = pb_begin(&writer->file, PB_FUNCTION);

	pb_put_number(&writer->file, PB_ID, number + 1);
	pb_put_number(&writer->file, PB_FUNCTION_NAME, function->given ?: function->name);
	pb_put_number(&writer->file, PB_FUNCTION_SYSTEM_NAME, function->system_name);
	pb_put_number(&writer->file, PB_FUNCTION_FILE, function->file);
	if (function->home || function->unit || function->ordinal) {
		const size_t place = pb_begin(&writer->file, PB_FUNCTION_PLACE);

		pb_put_number(&writer->file, PB_PLACE_HOME, function->home);
		pb_put_number(&writer->file, PB_PLACE_UNIT, function->unit);
		pb_put_number(&writer->file, PB_PLACE_ORDINAL, function->ordinal);
		pb_put_number(&writer->file, PB_PLACE_HAS_NAMESAKE, function->has_namesake);
		pb_end(&writer->file, place);
	}
	end_entry(writer, start);
}

/* A protocol buffer's strings must be UTF-8, and strict readers refuse the file otherwise. */
static void put_string(struct writer *writer, const char *text)
{
	scoped(freep) char *clean = text_utf8(text);
	const size_t start = pb_begin(&writer->file, PB_STRING);

	pb_append(&writer->file, clean, strlen(clean));
	end_entry(writer, start);
}

static void put_description(struct writer *writer)
{
	const struct query *query = writer->query;
	scoped(strings_free) struct strings comments = {0};

	pprof_describe(&query->info, &comments);
	for (size_t i = 0; i < comments.len; i++) {
		put_string(writer, comments.at[i]);
		pb_put_number(&writer->file, PB_COMMENT, writer->profile->texts.keys.len + i);
	}
	pb_put_number(&writer->file, PB_TIME, query->info.start_ns);
	pb_put_number(&writer->file, PB_DURATION, query->info.duration_ns);
	put_type(writer, PB_PERIOD_TYPE, query->weight);
	pb_put_number(&writer->file, PB_PERIOD, query->info.period);
	pb_put_number(&writer->file, PB_DEFAULT_TYPE, writer->profile->columns[query->weight].name);
}

static struct writer writer_of(const struct query *query)
{
	const struct profile *profile = query->profile;

	return (struct writer){
		query, profile,
		.labels = xcalloc(profile->label_sets.keys.len, sizeof(struct pb_buffer)),
		.ids = xcalloc(profile->locations.keys.len + 1, sizeof(uint32_t)),
		.functions = xcalloc(profile->functions.keys.len + 1, sizeof(bool))};
}

static void writer_free(struct writer *writer)
{
	pb_free(&writer->file);
	for (size_t i = 0; i < writer->profile->label_sets.keys.len; i++)
		pb_free(&writer->labels[i]);
	free(writer->labels);
	free(writer->ids);
	vec_free(&writer->locations);
	free(writer->functions);
	intern_free(&writer->steps);
}

static void put_profile(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	for (size_t i = 0; i < profile->column_count; i++)
		put_type(writer, PB_SAMPLE_TYPE, i);
	give_short_ids(writer);
	query_each_side(side, writer->query) {
		vec_each(sample, side)
			put_sample(writer, side, sample);
	}
	vec_each(step, &writer->steps.keys)
		put_step(writer, *(const uint32_t *)step->bytes);
	put_mappings(writer);
	vec_each(location, &writer->locations)
		put_location(writer, *location);
	for (uint32_t i = 0; i < profile->functions.keys.len; i++) {
		if (writer->functions[i])
			put_function(writer, i);
	}
	vec_each(text, &profile->texts.keys)
		put_string(writer, text->bytes);
	put_description(writer);
}

/* A file repeats stacks and labels, and nothing else in it is three times its size in memory. */
static bool surely_fits(const struct profile *profile)
{
	size_t bytes = 3 * profile_bytes(profile) + 2 * (size_t)TIMELINE_MAX_BYTES;

	vec_each(sample, &profile->samples)
		bytes += sample->depth * sizeof(*sample->locations) +
			 2 * profile->label_sets.keys.at[sample->labels].size;
	return bytes <= PPROF_MAX_BYTES;
}

bool pprof_fits(const struct query *query)
{
	if (query->len + (query->base ? query->base->len : 0) > PPROF_MAX_ENTRIES)
		return false;
	if (surely_fits(query->profile))
		return true;

	scoped(writer_free) struct writer writer = writer_of(query);

	put_profile(&writer);
	return writer.written + writer.file.len <= PPROF_MAX_BYTES;
}

void pprof_write(const struct query *query, FILE *out)
{
	scoped(writer_free) struct writer writer = writer_of(query);

	writer.gzip = gzip_open(out);
	put_profile(&writer);
	flush(&writer);
	gzip_close(writer.gzip);
}

struct error *pprof_encode(const struct profile *profile, struct bytes *file)
{
	scoped(query_freep) struct query *query = NULL;

	TRY(query_new(profile, NULL, &query));

	scoped(writer_free) struct writer writer = writer_of(query);

	writer.keeps = true;
	put_profile(&writer);
	*file = (struct bytes){(char *)take(writer.file.at), writer.file.len};
	return NULL;
}

struct error *pprof_merge(const struct profile *from, const char *name, struct profile *to)
{
	scoped(bytes_free) struct bytes file = {0};

	TRY(pprof_encode(from, &file));
	return pprof_parse(file.at, file.len, name, to);
}
