#include "base/distribution.h"

#include "base/saturate.h"

#include <math.h>
#include <sys/param.h>

const char *landmark_key(enum landmark landmark)
{
	static const char *const keys[] = {"ns-min", "ns-median", "ns-p99", "ns-max"};

	return keys[landmark];
}

const char *landmark_name(enum landmark landmark)
{
	return landmark_key(landmark) + sizeof("ns-") - 1;
}

void distribution_reach(struct distribution *distribution, uint64_t value)
{
	distribution->least = distribution->has_ends ? MIN(distribution->least, value) : value;
	distribution->most = distribution->has_ends ? MAX(distribution->most, value) : value;
	distribution->has_ends = true;
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
	const struct distribution own = *distribution;

	distribution->at = NULL;
	distribution->len = distribution->cap = 0;
	for (size_t i = 0, j = 0; i < own.len || j < other->len;) {
		const bool is_own =
			j == other->len || (i < own.len && own.at[i].value <= other->at[j].value);
		const struct distribution_bucket next = is_own ? own.at[i++] : other->at[j++];

		if (distribution->len &&
		    distribution->at[distribution->len - 1].value == next.value)
			add_saturating(&distribution->at[distribution->len - 1].count, next.count);
		else
			vec_push(distribution, next);
	}
	free(own.at);
	if (other->has_ends) {
		distribution_reach(distribution, other->least);
		distribution_reach(distribution, other->most);
	}
}

double distribution_landmark(const struct distribution *distribution, enum landmark landmark)
{
	const unsigned int percent = landmark == LANDMARK_MEDIAN ? 50 : 99;
	const struct distribution_bucket *found = distribution->at;
	unsigned __int128 count = 0;

	if (!distribution->len || !distribution->has_ends)
		return NAN;
	if (landmark == LANDMARK_MIN || landmark == LANDMARK_MAX)
		return (double)(landmark == LANDMARK_MIN ? distribution->least
							 : distribution->most);
	vec_each(bucket, distribution)
		count += bucket->count;

	/* The first value that so many percent of all do not exceed. */
	const unsigned __int128 rank = (count * percent + 99) / 100;

	if (rank == count)
		return (double)distribution->most;
	if (rank == 1)
		return (double)distribution->least;
	for (unsigned __int128 so_far = found->count; so_far < rank; so_far += found->count)
		found++;
	return (double)MIN(MAX(found->value, distribution->least), distribution->most);
}

void distribution_free(struct distribution *distribution)
{
	vec_free(distribution);
	*distribution = (struct distribution){0};
}
