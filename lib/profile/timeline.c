#include "profile/timeline.h"

#include "base/clock.h"

#include <string.h>
#include <sys/param.h>

/* Some 73 years. Later times are taken as this, so that no slice's end overflows. */
#define LATEST_NS (UINT64_C(1) << 61)

void timeline_free(struct timeline *timeline)
{
	vec_each(track, timeline)
		vec_free(track);
	vec_free(timeline);
}

static size_t entry_size(const struct timeline *timeline)
{
	return (1 + timeline->width) * sizeof(uint64_t);
}

static void keep_entries(struct timeline *timeline, size_t track, size_t count)
{
	timeline->repeats -= MAX(timeline_count(timeline, track), 1) - MAX(count, 1);
	timeline->at[track].len = count * (1 + timeline->width);
}

static void join_slices(struct timeline *timeline, size_t track, uint64_t factor)
{
	struct timeline_track *words = &timeline->at[track];
	struct timeline_entry *last = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < timeline_count(timeline, track); i++) {
		struct timeline_entry *entry = timeline_entry(timeline, track, i);

		entry->slice /= factor;
		if (!last || last->slice != entry->slice) {
			last = memmove(timeline_entry(timeline, track, kept++), entry,
				       entry_size(timeline));
			continue;
		}
		for (size_t column = 0; column < timeline->width; column++)
			last->values[column] += entry->values[column];
	}
	keep_entries(timeline, track, kept);
	/* A track may never grow again, so it gives back its room. */
	if (words->len) {
		words->cap = words->len;
		words->at = xreallocarray(words->at, words->cap, sizeof(*words->at));
	}
}

void timeline_widen(struct timeline *timeline, uint64_t slice_ns)
{
	timeline->slice_ns = timeline->slice_ns ?: NS_PER_MS;
	while (timeline->slice_ns < MIN(slice_ns, LATEST_NS)) {
		uint64_t digit = timeline->slice_ns;

		while (digit >= 10)
			digit /= 10;

		const uint64_t factor = digit == 1 ? 5 : 2;

		timeline->slice_ns *= factor;
		for (size_t track = 0; track < timeline->len; track++)
			join_slices(timeline, track, factor);
	}
}

/* The index of the first entry at or after the slice. */
static size_t find_slice(const struct timeline *timeline, size_t track, uint64_t slice)
{
	size_t low = 0;

	for (size_t high = timeline_count(timeline, track); low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (timeline_entry(timeline, track, middle)->slice < slice)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct timeline_entry *find_entry(struct timeline *timeline, size_t track, uint64_t slice)
{
	const size_t count = timeline_count(timeline, track);
	const size_t index = find_slice(timeline, track, slice);

	if (index < count && timeline_entry(timeline, track, index)->slice == slice)
		return timeline_entry(timeline, track, index);
	while (timeline->len <= track)
		vec_push(timeline, {0});
	for (size_t i = 0; i <= timeline->width; i++)
		vec_push(&timeline->at[track], 0);

	struct timeline_entry *entry = timeline_entry(timeline, track, index);

	memmove(entry->values + timeline->width, entry, (count - index) * entry_size(timeline));
	memset(entry, 0, entry_size(timeline));
	entry->slice = slice;
	timeline->repeats += count > 0;
	return entry;
}

/* How much of a value falls in the first `part` of its length. */
static uint64_t portion(uint64_t value, uint64_t part, uint64_t length)
{
	return length ? (uint64_t)((unsigned __int128)value * part / length) : value;
}

void timeline_add(struct timeline *timeline, size_t track, uint64_t time_ns, uint64_t length_ns,
		  const uint64_t *values)
{
	const uint64_t start = MIN(time_ns, LATEST_NS);
	const uint64_t length = MIN(length_ns, LATEST_NS - start);
	uint64_t done = 0;

	timeline_widen(timeline, (start + length) / TIMELINE_MAX_SLICES + 1);
	do {
		const uint64_t slice = (start + done) / timeline->slice_ns;
		const uint64_t until = MIN((slice + 1) * timeline->slice_ns - start, length);
		struct timeline_entry *entry = find_entry(timeline, track, slice);

		for (size_t i = 0; i < timeline->width; i++)
			entry->values[i] += portion(values[i], until, length) -
					    (done ? portion(values[i], done, length) : 0);
		done = until;
		while (timeline->repeats * entry_size(timeline) > TIMELINE_MAX_BYTES)
			timeline_widen(timeline, timeline->slice_ns + 1);
	} while (done < length);
}

void timeline_trim(struct timeline *timeline, size_t track, uint64_t first, uint64_t end)
{
	if (!timeline_count(timeline, track))
		return;

	const size_t from = find_slice(timeline, track, first);
	const size_t count = MAX(find_slice(timeline, track, end), from) - from;

	memmove(timeline_entry(timeline, track, 0), timeline_entry(timeline, track, from),
		count * entry_size(timeline));
	keep_entries(timeline, track, count);
}

const struct timeline_entry *timeline_next(const struct timeline *timeline, size_t track,
					   const struct timeline_entry *entry)
{
	const size_t count = timeline_count(timeline, track);

	if (!entry)
		return count ? timeline_entry(timeline, track, 0) : NULL;
	return entry == timeline_entry(timeline, track, count - 1)
		       ? NULL
		       : (const struct timeline_entry *)(entry->values + timeline->width);
}
