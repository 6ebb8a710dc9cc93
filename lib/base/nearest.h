/* "Did you mean": the few names that are closest to a mistyped one. */
#pragma once

#include <stddef.h>

enum {
	NEAREST_MAX = 3
};

/* Set `wanted` and zero the rest. */
struct nearest {
	const char *wanted;
	struct {
		char *text;
		size_t distance;
	} best[NEAREST_MAX];
};

/* Compares `name`, and keeps a copy of `text` to suggest if it is among the closest. */
void nearest_offer(struct nearest *nearest, const char *name, const char *text);

/* "did you mean a or b?", or a copy of `otherwise`. The caller frees it; the search is over. */
char *nearest_finish(struct nearest *nearest, const char *otherwise);
