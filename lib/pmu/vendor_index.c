/*
 * After the header, a record is a little-endian word for each string's offset, and a CRC-32 of the
 * strings. Offset 0 is the empty string, which stands for NULL.
 */
#include "pmu/vendor_index.h"

#include "base/text.h"
#include "base/zlib.h"

#include <endian.h>

#define MAGIC "pmutool tables\n"
#define FIELDS(type) (sizeof(type) / sizeof(char *))

/* Raise the version with any change to the header or to a record's structure. */
enum {
	VERSION = 3,
	FIELDS_MAX = FIELDS(struct vendor_event)
};

struct vendor_header {
	char magic[sizeof(MAGIC)];
	uint32_t version;
	uint32_t counts[VENDOR_KINDS];
	uint32_t strings_size;
};

static const size_t widths[VENDOR_KINDS] = {
	FIELDS(struct vendor_cpu),  FIELDS(struct vendor_event), FIELDS(struct vendor_metric),
	FIELDS(struct vendor_note), FIELDS(struct vendor_note),
};

_Static_assert(FIELDS(struct vendor_metric) <= FIELDS_MAX, "an event is the widest record");

void vendor_builder_add(struct vendor_builder *builder, enum vendor_kind kind, const void *record)
{
	const char *fields[FIELDS_MAX];

	intern_add_text(&builder->strings, "");
	memcpy(fields, record, widths[kind] * sizeof(*fields));
	for (size_t i = 0; i < widths[kind]; i++)
		vec_push(&builder->records[kind],
			 fields[i] ? intern_add_text(&builder->strings, fields[i]) : 0);
}

static uint32_t checksum(uint32_t sum, const char *text)
{
	return (uint32_t)crc32(sum, (const Bytef *)text, (uInt)strlen(text) + 1);
}

static int compare_records(const void *a, const void *b, void *strings)
{
	const struct intern_key *keys = strings;
	const uint32_t *first = *(const uint32_t *const *)a;
	const uint32_t *second = *(const uint32_t *const *)b;

	return strcmp(keys[first[0]].bytes, keys[second[0]].bytes)
		       ?: text_compare_fold(keys[first[1]].bytes, keys[second[1]].bytes)
		       ?: COMPARE(first, second);
}

/* Gives the end of what it wrote. */
static uint32_t *write_records(const struct vendor_builder *builder, enum vendor_kind kind,
			       const uint32_t *offsets, uint32_t *out)
{
	const size_t count = builder->records[kind].len / widths[kind];
	scoped(freep) const uint32_t **order = xcalloc(count + 1, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		order[i] = &builder->records[kind].at[i * widths[kind]];
	qsort_r(order, count, sizeof(*order), compare_records, builder->strings.keys.at);
	for (size_t i = 0; i < count; i++) {
		uint32_t sum = 0;

		for (size_t field = 0; field < widths[kind]; field++) {
			sum = checksum(sum, builder->strings.keys.at[order[i][field]].bytes);
			*out++ = htole32(offsets[order[i][field]]);
		}
		*out++ = htole32(sum);
	}
	return out;
}

struct bytes vendor_builder_finish(struct vendor_builder *builder)
{
	intern_add_text(&builder->strings, "");

	scoped(freep) uint32_t *offsets = xcalloc(builder->strings.keys.len, sizeof(*offsets));
	struct vendor_header header = {.magic = MAGIC, .version = htole32(VERSION)};
	size_t size = 0;

	for (size_t i = 0; i < builder->strings.keys.len; i++) {
		offsets[i] = (uint32_t)size;
		size += builder->strings.keys.at[i].size + 1;
	}
	header.strings_size = htole32((uint32_t)size);
	size += sizeof(header);
	for (enum vendor_kind kind = 0; kind < VENDOR_KINDS; kind++) {
		const size_t count = builder->records[kind].len / widths[kind];

		header.counts[kind] = htole32((uint32_t)count);
		size += count * (widths[kind] + 1) * sizeof(uint32_t);
	}

	const struct bytes index = {xcalloc(size + 1, 1), size};
	void *out = mempcpy(index.at, &header, sizeof(header));

	for (enum vendor_kind kind = 0; kind < VENDOR_KINDS; kind++) {
		out = write_records(builder, kind, offsets, out);
		vec_free(&builder->records[kind]);
	}
	vec_each(key, &builder->strings.keys)
		out = mempcpy(out, key->bytes, key->size + 1);
	intern_free(&builder->strings);
	*builder = (struct vendor_builder){0};
	return index;
}

static struct error *refuse(const char *file, const char *cause)
{
	return error_hint(error_new(ERROR_INPUT, "%s %s", file, cause),
			  "build or install pmutool's tables again");
}

struct error *vendor_index_open(const char *file, const void *bytes, size_t size,
				struct vendor_index *index)
{
	const struct vendor_header *header = bytes;
	struct vendor_index opened = {0};
	uint64_t end = sizeof(*header);

	if (size < sizeof(*header) || memcmp(header->magic, MAGIC, sizeof(MAGIC)) != 0)
		return refuse(file, "is not an index of event tables");
	if (le32toh(header->version) != VERSION)
		return refuse(file, "was compiled by another release of pmutool");
	for (enum vendor_kind kind = 0; kind < VENDOR_KINDS && end <= size; kind++) {
		opened.records[kind] = (const uint32_t *)bytes + end / sizeof(uint32_t);
		opened.counts[kind] = le32toh(header->counts[kind]);
		end += (uint64_t)opened.counts[kind] * (widths[kind] + 1) * sizeof(uint32_t);
	}
	opened.strings_size = le32toh(header->strings_size);
	/* With a NUL at the end, any offset within the strings is safe to read. */
	if (!opened.strings_size || end + opened.strings_size != size ||
	    ((const char *)bytes)[size - 1])
		return refuse(file, "is damaged: its size is not the one in its header");
	opened.strings = (const char *)bytes + end;
	*index = opened;
	return NULL;
}

static const uint32_t *record_at(const struct vendor_index *index, enum vendor_kind kind,
				 size_t position)
{
	return index->records[kind] + position * (widths[kind] + 1);
}

static const char *string_at(const struct vendor_index *index, uint32_t word)
{
	return le32toh(word) < index->strings_size ? index->strings + le32toh(word) : "";
}

/* The first record whose order against the key is at least `least`. */
static size_t search(const struct vendor_index *index, enum vendor_kind kind, const char *folder,
		     const char *name, int least)
{
	size_t low = 0;

	for (size_t high = index->counts[kind]; low < high;) {
		const size_t middle = low + (high - low) / 2;
		const uint32_t *record = record_at(index, kind, middle);
		const int order = strcmp(string_at(index, record[0]), folder)
					  ?: name
					     ? text_compare_fold(string_at(index, record[1]), name)
					     : 0;

		if (order < least)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct vendor_range vendor_index_find(const struct vendor_index *index, enum vendor_kind kind,
				      const char *folder, const char *name)
{
	return (struct vendor_range){search(index, kind, folder, name, 0),
				     search(index, kind, folder, name, 1)};
}

bool vendor_index_get(const struct vendor_index *index, enum vendor_kind kind, size_t position,
		      void *record)
{
	const uint32_t *words = record_at(index, kind, position);
	const char *fields[FIELDS_MAX];
	uint32_t sum = 0;

	for (size_t i = 0; i < widths[kind]; i++) {
		const char *text = string_at(index, words[i]);

		sum = checksum(sum, text);
		fields[i] = *text ? text : NULL;
	}
	memcpy(record, fields, widths[kind] * sizeof(*fields));
	return sum == le32toh(words[widths[kind]]);
}
