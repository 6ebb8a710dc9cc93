/*
 * A sample's track of the timeline, as a packed list in a field of our own that other readers
 * skip: the slices' length in ms, then for each entry its distance in slices and its values.
 */
#include "format/pprof_fields.h"

#include "base/clock.h"

#include <string.h>

void pprof_put_track(const struct query *query, const struct query_sample *sample,
		     struct pb_buffer *buffer)
{
	const struct timeline *timeline = &query->profile->samples.timeline;
	uint64_t slice = 0;

	pb_put_varint(buffer, timeline->slice_ns / NS_PER_MS);
	query_each_time(entry, query, sample) {
		pb_put_varint(buffer, entry->slice - slice);
		slice = entry->slice;
		for (size_t i = 0; i < timeline->width; i++)
			pb_put_varint(buffer, entry->values[i]);
	}
}

bool pprof_read_track(struct pb_span bytes, const uint64_t *values, struct profile *profile)
{
	uint64_t left[PROFILE_MAX_COLUMNS];
	uint64_t entry[PROFILE_MAX_COLUMNS];
	uint64_t slice_ms = 0;
	uint64_t slice = 0;

	if (!pb_read_varint(&bytes, &slice_ms) || !slice_ms || slice_ms > INT32_MAX / 2)
		return false;
	memcpy(left, values, profile->column_count * sizeof(*left));
	timeline_widen(&profile->samples.timeline, slice_ms * NS_PER_MS);
	for (uint64_t distance = 0; pb_read_varint(&bytes, &distance);) {
		if (distance >= TIMELINE_MAX_SLICES - slice)
			return false;
		slice += distance;
		for (size_t i = 0; i < profile->column_count; i++) {
			if (!pb_read_varint(&bytes, &entry[i]) ||
			    __builtin_sub_overflow(left[i], entry[i], &left[i]))
				return false;
		}
		profile_add_time(profile, profile->origin_ns + slice * slice_ms * NS_PER_MS, entry);
	}
	return !bytes.broken;
}
