#include "region/cover.h"

#include <string.h>
#include <sys/param.h>

enum {
	MOST_BLOCKS = 512
};

/* The part of a block between those two, which may be empty. */
static struct cover_block part_of(const struct cover_block *block, uint64_t from, uint64_t to)
{
	if (from >= to)
		return (struct cover_block){0};
	return (struct cover_block){from, to,
				    (uint64_t)((unsigned __int128)block->covered * (to - from) /
					       (block->to - block->from))};
}

static bool is_full(const struct cover_block *block)
{
	return block->covered == block->to - block->from;
}

/* Gives how much of it is new. */
static uint64_t insert(struct cover *cover, uint64_t from, uint64_t to)
{
	const size_t first = count_up_to(cover->at, cover->len, to, from);
	const size_t end = count_up_to(cover->at, cover->len, from, to - 1);
	struct cover_block before = {0}, after = {0}, parts[3];
	uint64_t old = 0;
	size_t count = 0;

	for (size_t i = first; i < end; i++)
		old += cover->at[i].covered;
	if (first < end) {
		const struct cover_block *low = &cover->at[first], *high = &cover->at[end - 1];

		if (is_full(low))
			from = MIN(from, low->from);
		if (is_full(high))
			to = MAX(to, high->to);
		before = part_of(low, low->from, from);
		after = part_of(high, to, high->to);
	}
	if (before.to)
		parts[count++] = before;
	parts[count++] = (struct cover_block){from, to, to - from};
	if (after.to)
		parts[count++] = after;

	const size_t later = cover->len - end;

	while (cover->len < first + count + later)
		vec_push(cover, {0});
	memmove(cover->at + first + count, cover->at + end, later * sizeof(*cover->at));
	memcpy(cover->at + first, parts, count * sizeof(*parts));
	cover->len = first + count + later;
	return MAX(before.covered + (to - from) + after.covered, old) - old;
}

void cover_add(struct cover *cover, uint64_t from, uint64_t to)
{
	if (from < to)
		vec_push(&cover->waiting, {from, to, to - from});
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct cover_block *)left)->from,
		       ((const struct cover_block *)right)->from);
}

/* In their order, each goes in near the end, where it moves few others. */
uint64_t cover_settle(struct cover *cover)
{
	uint64_t fresh = 0;

	vec_sort(&cover->waiting, by_start);
	vec_each(range, &cover->waiting)
		fresh += insert(cover, range->from, range->to);
	vec_free(&cover->waiting);
	return fresh;
}

void cover_compact(struct cover *cover)
{
	if (cover->len <= MOST_BLOCKS)
		return;
	for (uint64_t fineness = MOST_BLOCKS / 4; cover->len > MOST_BLOCKS && fineness;
	     fineness /= 2) {
		const uint64_t newest = cover->at[cover->len - 1].to;
		struct cover_block *kept = cover->at;

		for (const struct cover_block *next = kept + 1; next < cover->at + cover->len;
		     next++) {
			if (next->to - kept->from <= (newest - next->to) / fineness)
				*kept = (struct cover_block){kept->from, next->to,
							     kept->covered + next->covered};
			else
				*++kept = *next;
		}
		cover->len = (size_t)(kept - cover->at) + 1;
	}
	cover->cap = cover->len;
	cover->at = xreallocarray(cover->at, cover->cap, sizeof(*cover->at));
}

void cover_free(struct cover *cover)
{
	vec_free(&cover->waiting);
	vec_free(cover);
}
