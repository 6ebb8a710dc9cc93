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

size_t timeline_find(const struct timeline *timeline, size_t track, uint64_t slice)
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

static struct timeline_entry *insert_entry(struct timeline *timeline, size_t track, size_t index,
					   uint64_t slice)
{
	const size_t words = 1 + timeline->width;
	struct timeline_track *all = &timeline->at[track];

	timeline->repeats += all->len > 0;
	if (all->len == all->cap) {
		all->cap = 2 * all->cap ?: words;
		all->at = xreallocarray(all->at, all->cap, sizeof(*all->at));
	}

	struct timeline_entry *entry = timeline_entry(timeline, track, index);

	if (index * words < all->len)
		memmove(entry->values + timeline->width, entry,
			(all->len - index * words) * sizeof(*all->at));
	all->len += words;
	entry->slice = slice;
	memset(entry->values, 0, timeline->width * sizeof(*entry->values));
	return entry;
}

static struct timeline_entry *find_entry(struct timeline *timeline, size_t track, uint64_t slice)
{
	while (timeline->len <= track)
		vec_push(timeline, {0});

	const size_t count = timeline_count(timeline, track);
	const uint64_t last = count ? timeline_entry(timeline, track, count - 1)->slice : 0;
	/* Samples nearly always come in order of time. */
	const size_t index = !count || last < slice ? count
			     : last == slice        ? count - 1
						    : timeline_find(timeline, track, slice);

	if (index < count && timeline_entry(timeline, track, index)->slice == slice)
		return timeline_entry(timeline, track, index);
	return insert_entry(timeline, track, index, slice);
}

static void keep_to_limit(struct timeline *timeline)
{
	while (timeline->repeats * entry_size(timeline) >
	       (timeline->most_bytes ?: TIMELINE_MAX_BYTES))
		timeline_widen(timeline, timeline->slice_ns + 1);
}

bool timeline_copy(struct timeline *to, size_t track, const struct timeline *from,
		   size_t from_track)
{
	const struct timeline_track *old = &from->at[from_track];

	if (to->slice_ns != from->slice_ns || timeline_count(to, track))
		return false;
	while (to->len <= track)
		vec_push(to, {0});
	free(to->at[track].at);
	to->at[track] = (struct timeline_track){xmemdup(old->at, old->len * sizeof(*old->at)),
						old->len, old->len};
	to->repeats += timeline_count(to, track) - 1;
	keep_to_limit(to);
	return true;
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

	if ((start + length) / TIMELINE_MAX_SLICES >= timeline->slice_ns)
		timeline_widen(timeline, (start + length) / TIMELINE_MAX_SLICES + 1);
	do {
		const uint64_t slice = (start + done) / timeline->slice_ns;
		const uint64_t until = MIN((slice + 1) * timeline->slice_ns - start, length);
		struct timeline_entry *entry = find_entry(timeline, track, slice);

		for (size_t i = 0; i < timeline->width; i++)
			entry->values[i] += portion(values[i], until, length) -
					    (done ? portion(values[i], done, length) : 0);
		done = until;
		keep_to_limit(timeline);
	} while (done < length);
}
