/* What pprof_read.c, which reads a file's tables, shares with the reader of its samples. */
#pragma once

#include "base/identity.h"
#include "format/pprof_fields.h"

/* From the file's IDs to the profile's numbers. */
struct id {
	uint64_t id;
	uint32_t number;
	uint64_t bias; /* of a mapping: turns an address into an offset */
};

struct ids {
	VEC(struct id);
};

struct reader {
	struct profile *profile;
	struct pb_span file;
	uint64_t fields[PB_PROFILE_FIELDS];
	struct {
		VEC(uint32_t);
	} texts;
	struct ids mappings, functions, locations, steps;
	struct profile_column columns[PROFILE_MAX_COLUMNS];
	size_t column_count, comment_count;
	int samples_column;
	struct pprof_comments comments;
	struct identity author;
	uint32_t *stack; /* room for the deepest */
};

static inline struct error *damaged(const char *what)
{
	return error_new(ERROR_INPUT, "it is damaged: %s", what);
}

static inline struct error *too_many(const char *what, size_t limit)
{
	return error_new(ERROR_LIMIT, "it has more than the limit of %zu %s", limit, what);
}

static inline struct error *read_numbers(struct pb_span bytes, uint64_t *values, size_t count)
{
	return pb_read_numbers(bytes, values, count) ? NULL : damaged("an entry is malformed");
}

static inline struct error *find_text(const struct reader *reader, uint64_t index, uint32_t *text)
{
	if (index >= reader->texts.len)
		return damaged("it refers to a string that it does not hold");
	*text = reader->texts.at[index];
	return NULL;
}

static inline int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct id *)a)->id, ((const struct id *)b)->id);
}

/* Writers nearly always count from 1. */
static inline const struct id *find_id(const struct ids *ids, uint64_t id)
{
	if (id - 1 < ids->len && ids->at[id - 1].id == id)
		return &ids->at[id - 1];
	return ids->len ? bsearch(&(struct id){.id = id}, ids->at, ids->len, sizeof(*ids->at),
				  compare_ids)
			: NULL;
}

/* Each takes one entry, once the locations have been read. The steps come first. */
struct error *pprof_read_step(struct reader *reader, struct pb_span bytes);
struct error *pprof_read_sample(struct reader *reader, struct pb_span bytes);
