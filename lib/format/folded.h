/* Folded stacks: "outer;inner COUNT" on each line, as flame graph tools use them. */
#pragma once

#include "render/profile.h"

/* Fails unless the text is one or more such lines, besides blank ones and comments. */
struct error *folded_check(const char *text);

/*
 * Adds the stacks of a text that has passed that check, taking each count for a number of samples.
 * If every line has two counts, they are the two sides of a comparison.
 */
struct error *folded_parse(const char *text, struct profile *profile);

/* Write errors stay in the stream. */
void folded_write(const struct query *query, const struct profile_style *style, FILE *out);
