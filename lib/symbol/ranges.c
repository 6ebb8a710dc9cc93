#include "symbol/ranges.h"

#include <sys/param.h>

/* Bounds a look-up among hostile overlaps. */
enum {
	MOST_TRIED = 1024
};

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, uint64_t value)
{
	if (start + size > start)
		vec_push(ranges, {.start = start, .end = start + size, .value = value});
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->value, b->value);
}

void ranges_seal(struct ranges *ranges)
{
	uint64_t reach = 0;

	vec_sort(ranges, compare_ranges);
	vec_each(range, ranges)
		range->reach = reach = MAX(reach, range->end);
}

const struct range *ranges_find_near(const struct ranges *ranges, uint64_t address, size_t *latest)
{
	const struct range *best = NULL;
	const size_t after = count_up_to_near(ranges->at, ranges->len, start, address, *latest);

	for (size_t i = after; i && after - i < MOST_TRIED && ranges->at[i - 1].reach > address;
	     i--) {
		const struct range *range = &ranges->at[i - 1];

		if (range->end > address && (!best || range->value > best->value))
			best = range;
	}
	return best;
}
