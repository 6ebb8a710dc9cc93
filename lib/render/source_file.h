/* The text of a source file, if it is still what the profiled program was built from. */
#pragma once

#include "base/file.h"
#include "base/identity.h"
#include "query/query.h"

struct source_file {
	struct bytes bytes;
	struct indexes starts; /* of each line */
	struct error *failure; /* why it has no lines, or NULL */
};

/* It is read only if that user may read it. */
struct source_file source_file_read(const struct query *query, const struct identity *user,
				    const char *path);
void source_file_free(struct source_file *file);

/* Lines count from 1. Gives a copy with its tabs expanded, or NULL if there is no such line. */
char *source_file_line(const struct source_file *file, uint32_t line);
