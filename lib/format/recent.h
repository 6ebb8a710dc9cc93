/*
 * The last few seconds of a run, for a live view. Each update brings a profile of the time since
 * the one before. They are held as pprof files, which are small, and added up as saved ones are.
 */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

struct recent_part {
	struct bytes file, clues;
	uint64_t duration_ns;
};

void recent_part_free(struct recent_part *part);

/* Set `span_ns`, and leave the rest zeroed. */
struct recent {
	VEC(struct recent_part); /* the oldest first */
	uint64_t span_ns;        /* it keeps the fewest that come to this */
	struct profile_metrics formulas;
	size_t frozen; /* if not 0, that many of the first are shown, and stay */
};

/* Updates come without the run's formulas. This takes them from a file that has nothing else. */
struct error *recent_read_formulas(struct recent *recent, const struct bytes *file);

/* It takes what the part holds. */
void recent_add(struct recent *recent, struct recent_part part);
void recent_freeze(struct recent *recent, bool frozen);

/* What is shown, as one profile; or NULL if there is nothing yet. The caller owns it. */
struct error *recent_profile(const struct recent *recent, struct profile **result);

void recent_free(struct recent *recent);
