/* The layouts are those of perf.data-file-format.txt in the kernel's tools/perf/Documentation. */
#include "sample/perf_header.h"

#include "base/file.h"
#include "pmu/generic.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define MISC_BUILD_ID_SIZE (1 << 15)

enum {
	MOST_EVENTS = 4096,
	LARGEST_SECTION = 64 << 20,
	LONGEST_TEXT = 4096,
	UPDATE_NAME = 2,
};

enum perf_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME,
	FEATURE_RELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_COMMAND = 11,
	FEATURE_EVENTS,
	FEATURE_STAT = 19,
	FEATURE_FOLDER = 24,
};

struct perf_section {
	uint64_t offset, size;
};

/* What follows the magic and the header's own size. */
struct perf_file_header {
	uint64_t attr_size;
	struct perf_section attrs, data, unused;
	uint64_t features[4];
};

/* Bytes that are still to be read, which need not be aligned. Past their end come zeros. */
struct perf_span {
	const char *at;
	size_t left;
	bool broken;
};

static struct perf_span take_span(struct perf_span *span, uint64_t size)
{
	const struct perf_span part = {span->at, MIN(size, span->left), size > span->left};

	span->at += part.left;
	span->left -= part.left;
	span->broken |= part.broken;
	return part;
}

static void take_into(struct perf_span *span, uint64_t size, void *object, size_t room)
{
	const struct perf_span part = take_span(span, size);

	memset(object, 0, room);
	memcpy(object, part.at, MIN(part.left, room));
}

static uint64_t take_number(struct perf_span *span, size_t size)
{
	uint64_t number = 0;

	take_into(span, size, &number, sizeof(number));
	return number;
}

static char *text_of(struct perf_span span)
{
	return xstrndup(span.at, MIN(span.left, LONGEST_TEXT));
}

static void replace_text(char **kept, char *text)
{
	free(*kept);
	*kept = text;
}

static char *take_text(struct perf_span *span)
{
	return text_of(take_span(span, take_number(span, sizeof(uint32_t))));
}

void perf_header_free(struct perf_header *header)
{
	vec_each(event, &header->events)
		free(event->name);
	vec_free(&header->events);
	free(header->host);
	free(header->release);
	free(header->machine);
	free(header->version);
	free(header->command);
	intern_free(&header->paths);
	vec_free(&header->build_ids);
}

/* For a file that was cut off before its names. */
static char *name_of(const struct perf_event_attr *attr)
{
	return generic_name(attr->type, attr->config)
		       ?: xasprintf("type %" PRIu32 " config 0x%" PRIx64, attr->type,
				    (uint64_t)attr->config);
}

static struct error *add_event(struct perf_header *header, struct perf_span attr,
			       struct perf_span ids)
{
	struct decoder_event event = {.number = (uint32_t)header->events.len};
	uint64_t first_id = 0;

	if (header->events.len == MOST_EVENTS)
		return error_new(ERROR_LIMIT, "it has more than the limit of %d events",
				 MOST_EVENTS);
	take_into(&attr, attr.left, &event.full, sizeof(event.full));
	event.chain_limit = event.full.attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	event.user_only = event.full.attr.exclude_kernel;
	decoder_add_event(header->decoder, &event);
	while (ids.left >= sizeof(uint64_t)) {
		const uint64_t id = take_number(&ids, sizeof(id));

		first_id = first_id ?: id;
		decoder_add_id(header->decoder, id, event.number);
	}
	vec_push(&header->events, {event.full, name_of(&event.full.attr), first_id});
	return NULL;
}

static void name_event(struct perf_header *header, uint64_t id, size_t index, char *name)
{
	scoped(freep) char *owned = name;

	for (size_t i = 0; *name && i < header->events.len; i++) {
		if (id ? header->events.at[i].first_id == id : i == index) {
			replace_text(&header->events.at[i].name, take(owned));
			return;
		}
	}
}

static void take_event_names(struct perf_header *header, struct perf_span *span)
{
	const uint64_t count = take_number(span, sizeof(uint32_t));
	const uint64_t attr_size = take_number(span, sizeof(uint32_t));

	for (size_t i = 0; i < MIN(count, MOST_EVENTS) && !span->broken; i++) {
		take_span(span, attr_size);

		const uint64_t id_count = take_number(span, sizeof(uint32_t));
		char *name = take_text(span);
		struct perf_span ids = take_span(span, id_count * sizeof(uint64_t));

		name_event(header, take_number(&ids, sizeof(uint64_t)), i, name);
	}
}

/* Before its size was kept, a shorter ID was filled up with zeros. */
static void take_build_id(struct perf_header *header, struct perf_span *span)
{
	struct perf_event_header record;
	struct perf_build_id id;

	take_into(span, sizeof(record), &record, sizeof(record));

	struct perf_span rest = take_span(span, MAX(record.size, sizeof(record)) - sizeof(record));

	take_span(&rest, sizeof(uint32_t));
	take_into(&rest, sizeof(id.bytes), id.bytes, sizeof(id.bytes));
	id.size = (uint8_t)take_number(&rest, sizeof(uint32_t));
	if (!(record.misc & MISC_BUILD_ID_SIZE) || id.size > sizeof(id.bytes)) {
		for (id.size = sizeof(id.bytes);
		     id.size && !memcmp(&id.bytes[id.size - 4], "\0\0\0", 4);)
			id.size -= 4;
	}

	const unsigned int mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	scoped(freep) char *path = text_of(rest);

	if (rest.broken || (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_KERNEL))
		return;

	const uint32_t number = intern_add_text(&header->paths, path);

	if (number == header->build_ids.len)
		vec_push(&header->build_ids, id);
	/* Two files that had one path cannot be told apart by it. */
	else if (memcmp(&header->build_ids.at[number], &id, sizeof(id)) != 0)
		header->build_ids.at[number].size = 0;
}

const struct perf_build_id *perf_header_build_id(const struct perf_header *header, const char *path)
{
	const uint32_t number = intern_find(&header->paths, path, strlen(path));

	return number == INTERN_NONE ? NULL : &header->build_ids.at[number];
}

static char *take_command(struct perf_span *span)
{
	scoped(strings_free) struct strings words = {0};

	for (uint64_t left = take_number(span, sizeof(uint32_t));
	     left && !span->broken && words.len < LONGEST_TEXT; left--)
		vec_push(&words, take_text(span));
	return strings_join(&words, " ");
}

/* False if it is damaged. */
static bool take_feature(struct perf_header *header, uint64_t feature, struct perf_span span)
{
	char **const texts[] = {[FEATURE_HOSTNAME] = &header->host,
				[FEATURE_RELEASE] = &header->release,
				[FEATURE_VERSION] = &header->version,
				[FEATURE_ARCH] = &header->machine};

	if (feature < ARRAY_LEN(texts) && texts[feature])
		replace_text(texts[feature], take_text(&span));
	if (feature == FEATURE_COMMAND)
		replace_text(&header->command, take_command(&span));
	if (feature == FEATURE_EVENTS)
		take_event_names(header, &span);
	while (feature == FEATURE_BUILD_ID && span.left)
		take_build_id(header, &span);
	header->is_stat |= feature == FEATURE_STAT;
	header->is_folder |= feature == FEATURE_FOLDER;
	return !span.broken;
}

struct error *perf_header_take(struct perf_header *header, const struct perf_event_header *record)
{
	struct perf_span whole = {(const char *)record, record->size, false};
	struct perf_span span = {(const char *)(record + 1), record->size - sizeof(*record), false};

	if (record->type == PERF_DATA_ATTR) {
		struct perf_span start = span;

		take_span(&start, offsetof(struct perf_event_attr, size));

		const struct perf_span attr =
			take_span(&span, take_number(&start, sizeof(uint32_t)));

		return add_event(header, attr, span);
	}
	/* A stream has no FEATURE_STAT. */
	header->is_stat |= record->type == PERF_DATA_STAT_CONFIG;
	if (record->type == PERF_DATA_BUILD_ID) {
		take_build_id(header, &whole);
	} else if (record->type == PERF_DATA_TIME_CONV) {
		const uint64_t shift = take_number(&span, sizeof(shift));
		const uint64_t factor = take_number(&span, sizeof(factor));

		header->counter.ns = take_number(&span, sizeof(uint64_t));
		header->counter.per_ns =
			factor && shift < 64 ? (double)(UINT64_C(1) << shift) / (double)factor : 0;
	} else if (record->type == PERF_DATA_FEATURE) {
		const uint64_t feature = take_number(&span, sizeof(feature));

		take_feature(header, feature, span);
	} else if (record->type == PERF_DATA_EVENT_UPDATE &&
		   take_number(&span, sizeof(uint64_t)) == UPDATE_NAME) {
		const uint64_t id = take_number(&span, sizeof(id));

		name_event(header, id, SIZE_MAX, text_of(span));
	}
	return NULL;
}

struct perf_file {
	FILE *in;
	off_t base;
	uint64_t size,
		budget; /* what sections may still take, so that overlapping ones cannot stall us */
};

/* False unless the file has all of it. The caller frees the bytes. */
static bool read_section(struct perf_file *file, struct perf_section section, struct bytes *bytes)
{
	if (section.size > MIN(file->budget, LARGEST_SECTION) || section.offset > file->size ||
	    section.size > file->size - section.offset ||
	    fseeko(file->in, file->base + (off_t)section.offset, SEEK_SET))
		return false;
	file->budget -= section.size;
	*bytes = (struct bytes){xcalloc(section.size + 1, 1), section.size};
	return fread(bytes->at, 1, bytes->len, file->in) == bytes->len;
}

static struct perf_span span_of(const struct bytes *bytes)
{
	return (struct perf_span){bytes->at, bytes->len, false};
}

static struct error *read_events(struct perf_header *header, struct perf_file *file,
				 const struct perf_file_header *start)
{
	scoped(bytes_free) struct bytes all = {0};

	if (start->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section) ||
	    !read_section(file, start->attrs, &all))
		return error_new(ERROR_INPUT, "its list of events is cut short or damaged");
	for (struct perf_span span = span_of(&all); span.left >= start->attr_size;) {
		const struct perf_span attr =
			take_span(&span, start->attr_size - sizeof(struct perf_section));
		scoped(bytes_free) struct bytes ids = {0};
		struct perf_section section;

		take_into(&span, sizeof(section), &section, sizeof(section));
		if (!read_section(file, section, &ids))
			return error_new(ERROR_INPUT, "its list of events is cut short or damaged");
		TRY(add_event(header, attr, span_of(&ids)));
	}
	return NULL;
}

/* A table after the records has a section for each feature's bit. */
static bool read_features(struct perf_header *header, struct perf_file *file, uint64_t features)
{
	const struct perf_section place = {header->data_offset + header->data_size,
					   sizeof(place) * (size_t)__builtin_popcountll(features)};
	scoped(bytes_free) struct bytes table = {0};
	bool whole = header->data_size && read_section(file, place, &table);

	for (struct perf_span span = span_of(&table); whole && features; features &= features - 1) {
		const unsigned int feature = (unsigned int)__builtin_ctzll(features);
		scoped(bytes_free) struct bytes bytes = {0};
		struct perf_section section;

		take_into(&span, sizeof(section), &section, sizeof(section));
		/* Only the bit of those after the events' names matters, and some are large. */
		if (feature < FEATURE_BUILD_ID || feature > FEATURE_EVENTS)
			section = (struct perf_section){section.offset + section.size, 0};
		whole = read_section(file, section, &bytes) &&
			take_feature(header, feature, span_of(&bytes));
	}
	return whole;
}

struct error *perf_header_read(struct perf_header *header, FILE *in, off_t base)
{
	struct perf_file_header start;

	if (fread(&start, sizeof(start), 1, in) != 1 || fseeko(in, 0, SEEK_END))
		return error_new(ERROR_INPUT, "it is cut short within its header");

	struct perf_file file = {in, base, .size = (uint64_t)(ftello(in) - base)};

	file.budget = 2 * file.size;
	TRY(read_events(header, &file, &start));
	header->data_offset = start.data.offset;
	header->data_size = start.data.size;
	header->lacks_features = !read_features(header, &file, start.features[0]);
	if (start.data.offset > file.size || fseeko(in, base + (off_t)start.data.offset, SEEK_SET))
		return error_new(ERROR_INPUT, "it is cut short before its first record");
	return NULL;
}
