/*
 * What the reader of a profile should know of it. Each warning has a kind. Past a few of one kind
 * the rest are only counted, so that a thousand ranks with the same trouble hide no other warning.
 */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct warning {
	char *text;    /* as it is shown, with the count of the rest */
	size_t length; /* of the text without that */
	uint32_t kind;
	uint64_t more; /* others of its kind that it stands for */
};

/* A zeroed one is empty. */
struct warnings {
	VEC(struct warning);
};

/* How the count of the rest is shown, as in "it is gone (and 12 more like it)". */
#define WARNING_MORE " (and "
#define WARNING_LIKE_IT " more like it)"

/* The kind that goes by that name. */
uint32_t warning_kind(const char *name);

/* Adds a warning, unless it is there. Its format names its kind; with "%s", its text does. */
__attribute__((format(printf, 2, 3))) void warnings_add(struct warnings *warnings,
							const char *format, ...);

/* Adds one that comes from elsewhere, with a prefix before its text. */
void warnings_copy(struct warnings *warnings, const char *prefix, const struct warning *warning);

void warnings_free(struct warnings *warnings);
