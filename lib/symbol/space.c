#include "symbol/space.h"

#include <string.h>

/* The index of the first mapping that ends after the address. */
static size_t first_after(const struct space *space, uint64_t address)
{
	return count_up_to(space->at, space->len, end, address);
}

void space_add(struct space *space, struct space_map map)
{
	const size_t first = first_after(space, map.start);
	const size_t old_len = space->len;
	size_t end = first;
	struct space_map pieces[3];
	size_t count = 0;

	while (end < old_len && space->at[end].start < map.end)
		end++;
	if (first < end && space->at[first].start < map.start) {
		pieces[count] = space->at[first];
		pieces[count++].end = map.start;
	}
	pieces[count++] = map;
	if (first < end && space->at[end - 1].end > map.end) {
		pieces[count] = space->at[end - 1];
		pieces[count].offset += map.end - pieces[count].start;
		pieces[count++].start = map.end;
	}

	const size_t new_len = old_len - (end - first) + count;

	while (space->len < new_len)
		vec_push(space, map);
	memmove(&space->at[first + count], &space->at[end], (old_len - end) * sizeof(map));
	memcpy(&space->at[first], pieces, count * sizeof(map));
	space->len = new_len;
}

const struct space_map *space_above(const struct space *space, uint64_t address)
{
	const size_t index = first_after(space, address);

	return index < space->len ? &space->at[index] : NULL;
}

const struct space_map *space_find(const struct space *space, uint64_t address)
{
	const struct space_map *map = space_above(space, address);

	return map && map->start <= address ? map : NULL;
}

struct space space_copy(const struct space *space)
{
	struct space copy = {0};

	vec_each(map, space)
		vec_push(&copy, *map);
	return copy;
}
