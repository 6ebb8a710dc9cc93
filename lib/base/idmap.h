/*
 * Objects by a number that comes and goes, such as a thread's id. Nothing is removed by hand: when
 * the table fills, it offers each object to `expire`. So its size follows the ids that are in use,
 * and not all that ever were. A zeroed one is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct idmap_slot {
	uint64_t id;
	void *object; /* NULL if the slot is free */
};

struct idmap {
	struct idmap_slot *slots;
	size_t count, size;
};

/* The object with that id, or NULL. */
void *idmap_find(const struct idmap *map, uint64_t id);

/* Adds a new id. If `expire` gives true for an object, it has freed it, and its id is dropped. */
void idmap_add(struct idmap *map, uint64_t id, void *object, bool (*expire)(void *object));

/*
 * For an `expire` of tasks. A task is still seen for a moment after its end, so this gives true
 * only the second time that it is asked after that. `ended` is 0 while the task lives; set it to 1
 * at its end.
 */
static inline bool idmap_is_over(uint8_t *ended)
{
	return *ended && ++*ended > 2;
}

/* Gives an id that is there another object. */
void idmap_replace(struct idmap *map, uint64_t id, void *object);

void idmap_free(struct idmap *map, void (*free_object)(void *object));

/* Loops with `name` pointing at each object in turn. The body must add none, and cannot `break`. */
#define idmap_each(type, name, map) \
	for (size_t slot_ = 0; slot_ < (map)->size; slot_++) \
		for (__typeof__(type) *name = (map)->slots[slot_].object; name; (name) = NULL)
