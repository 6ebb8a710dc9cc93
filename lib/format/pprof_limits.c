/* Keeps a profile small enough to hold while it is read, and to be read again once it is saved. */
#include "format/pprof.h"

/* With what a tree or a flame graph then takes to lay out its stacks. */
static size_t memory_needed(const struct profile *profile)
{
	const size_t per_stack = 96, per_sample = 48;

	return profile_bytes(profile) + profile->samples.len * per_sample +
	       profile->frames * sizeof(uint32_t) + profile->samples.stacks.keys.len * per_stack;
}

static struct error *too_large(const char *what, size_t limit)
{
	return error_hint(
		error_new(ERROR_LIMIT, "it has more than the limit of %zu %s", limit, what),
		"pmutool-compare(7) lists the limits, which hold for merged files together");
}

struct error *pprof_make_room(struct profile *profile)
{
	if (profile->functions.keys.len > PPROF_MAX_FUNCTIONS)
		return too_large("functions", PPROF_MAX_FUNCTIONS);
	if (profile->lines > PPROF_MAX_LINES)
		return too_large("lines over all its locations", PPROF_MAX_LINES);
	while (memory_needed(profile) > PPROF_MAX_MEMORY) {
		const size_t in_samples = sample_table_row_bytes(&profile->samples);

		if (!(in_samples > PPROF_MAX_MEMORY / 3 && profile_drop_labels(profile)) &&
		    !profile_thin_stacks(profile) && !profile_drop_labels(profile))
			return too_large("MiB of distinct stacks and names",
					 PPROF_MAX_MEMORY >> 20);
	}
	return NULL;
}

/* A file repeats a stack for each set of labels that has it. */
struct error *pprof_shrink(struct profile *profile)
{
	if (!(profile->samples.len > 2 * profile->samples.stacks.keys.len &&
	      profile_drop_labels(profile)) &&
	    !profile_thin_stacks(profile) && !profile_drop_labels(profile))
		return too_large("MiB in one file", PPROF_MAX_BYTES >> 20);
	return NULL;
}
