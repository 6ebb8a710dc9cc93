/*
 * Numbers distinct byte strings 0, 1, 2... in order of arrival. With a vector beside it, indexed by
 * that number, it is a hash map. A zeroed one is empty.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct intern_key {
	void *bytes; /* never moves; aligned as by malloc, and followed by a NUL */
	size_t size;
};

struct intern {
	struct {
		VEC(struct intern_key);
	} keys;
	struct intern_slot *slots;
	size_t slot_count;
};

/* The key's number. It is new if that equals keys.len from before the call. */
uint32_t intern_add(struct intern *intern, const void *bytes, size_t size);
uint32_t intern_add_text(struct intern *intern, const char *text);
void intern_free(struct intern *intern);
