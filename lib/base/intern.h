/*
 * Numbers distinct byte strings 0, 1, 2... in order of arrival. With a vector beside it, indexed by
 * that number, it is a hash map. A zeroed one is empty.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define INTERN_NONE UINT32_MAX

struct intern_key {
	void *bytes; /* aligned to 8 and followed by a NUL; only intern_keep() moves it */
	size_t size;
};

struct intern {
	struct {
		VEC(struct intern_key);
	} keys;
	struct intern_slot *slots;
	size_t slot_count;
	struct intern_block *first, *last; /* which hold the keys' bytes */
	size_t key_bytes;
};

/* The key's number. It is new if that equals keys.len from before the call. */
uint32_t intern_add(struct intern *intern, const void *bytes, size_t size);
uint32_t intern_add_text(struct intern *intern, const char *text);
/* Makes room for that many more keys, which spares growing step by step. */
void intern_reserve(struct intern *intern, size_t more);

/* The key's number, or INTERN_NONE. */
uint32_t intern_find(const struct intern *intern, const void *bytes, size_t size);

/* Drops each key i for which numbers[i] is INTERN_NONE. The others get their new numbers there. */
void intern_keep(struct intern *intern, uint32_t *numbers);

/*
 * Frees most of the keys before that one, to save memory in a last pass over them all. After that
 * pass, only intern_free() may follow.
 */
void intern_free_before(struct intern *intern, uint32_t number);

/* About how much memory it takes. */
size_t intern_bytes(const struct intern *intern);
void intern_free(struct intern *intern);
