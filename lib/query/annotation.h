/*
 * A function's instructions with their samples. A profile holds only offsets, so the instructions
 * come from the file that ran, which must be at hand and unchanged.
 */
#pragma once

#include "base/identity.h"
#include "query/breakdown.h"
#include "query/entry.h"
#include "symbol/disassembly.h"

struct annotation_request {
	const char *function;
	const char *objdump;             /* or NULL */
	const struct breakdown_key *row; /* if not NULL, this row's function is meant */
};

struct annotation_row {
	struct breakdown_sum self;
	uint64_t inside[FRAME_ENTRIES]; /* the weight of the samples in what it led to */
	uint64_t *values;               /* its own for each column, or NULL if it has no sample */
	uint32_t file;                  /* a number in `files`, where 0 is "" */
	uint32_t line;
};

struct annotation {
	uint32_t name, module; /* as the profile numbers them */
	char *path;            /* where the file was found */
	struct identity user;  /* whose rights count for the files that it names */
	struct breakdown_sum self;
	struct disassembly code;
	struct annotation_row *rows; /* one for each instruction */
	struct intern files;
	struct strings notes; /* what the reader should know of how it was chosen and checked */
};

/*
 * Start with a zeroed one, and free it after an error too. `symfs` is a folder with copies of
 * another machine's files, or NULL.
 */
struct error *annotation_make(const struct query *query, const struct annotation_request *request,
			      const char *symfs, struct annotation *annotation);
void annotation_free(struct annotation *annotation);

uint64_t annotation_weight(const struct annotation *annotation, size_t first, size_t end);

/* The samples of the instructions from `first` up to `end`. They are added up in `values`. */
struct sample_sums annotation_sums(const struct query *query, const struct annotation *annotation,
				   size_t first, size_t end, uint64_t values[PROFILE_MAX_COLUMNS]);

static inline const char *annotation_file(const struct annotation *annotation,
					  const struct annotation_row *row)
{
	return annotation->files.keys.at[row->file].bytes;
}
