#include "base/idmap.h"

#include "base/mem.h"

#include <stdlib.h>

enum {
	FEWEST_SLOTS = 1024
};

/* The id's slot, or the free one where it belongs. */
static struct idmap_slot *slot_for(const struct idmap *map, uint64_t id)
{
	for (size_t i = id * UINT64_C(0x9e3779b97f4a7c15) >> 32;; i++) {
		struct idmap_slot *slot = &map->slots[i & (map->size - 1)];

		if (!slot->object || slot->id == id)
			return slot;
	}
}

void *idmap_find(const struct idmap *map, uint64_t id)
{
	return map->size ? slot_for(map, id)->object : NULL;
}

/* It leaves the table at most three eighths full, so that many additions come before the next. */
static void rebuild(struct idmap *map, bool (*expire)(void *object))
{
	struct idmap fresh = {.count = map->count, .size = FEWEST_SLOTS};

	for (size_t i = 0; i < map->size; i++) {
		if (map->slots[i].object && expire(map->slots[i].object)) {
			map->slots[i].object = NULL;
			fresh.count--;
		}
	}
	while (8 * fresh.count > 3 * fresh.size)
		fresh.size *= 2;
	fresh.slots = xcalloc(fresh.size, sizeof(*fresh.slots));
	for (size_t i = 0; i < map->size; i++) {
		if (map->slots[i].object)
			*slot_for(&fresh, map->slots[i].id) = map->slots[i];
	}
	free(map->slots);
	*map = fresh;
}

void idmap_add(struct idmap *map, uint64_t id, void *object, bool (*expire)(void *object))
{
	if (2 * map->count >= map->size)
		rebuild(map, expire);
	*slot_for(map, id) = (struct idmap_slot){id, object};
	map->count++;
}

void idmap_replace(struct idmap *map, uint64_t id, void *object)
{
	slot_for(map, id)->object = object;
}

void idmap_free(struct idmap *map, void (*free_object)(void *object))
{
	idmap_each(void, object, map)
		free_object(object);
	free(map->slots);
	*map = (struct idmap){0};
}
