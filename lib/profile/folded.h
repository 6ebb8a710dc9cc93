/* Reads folded stacks: "outer;inner COUNT" on each line, as flame graph tools write them. */
#pragma once

#include "profile/profile.h"

/*
 * Adds the stacks to the profile, taking each count for a number of samples. If every line has two
 * counts, they are the two sides of a comparison.
 */
struct error *folded_parse(const char *text, struct profile *profile);
