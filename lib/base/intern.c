#include "base/intern.h"

#include <string.h>

struct intern_slot {
	uint32_t hash;
	uint32_t taken; /* the key's number plus one */
};

static uint64_t mix(uint64_t state, uint64_t word)
{
	state = (state ^ word) * 0x9e3779b97f4a7c15ULL;
	return state ^ (state >> 29);
}

/* A word at a time, since most keys are arrays of addresses. */
static uint32_t hash_bytes(const unsigned char *bytes, size_t size)
{
	uint64_t state = size;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		state = mix(state, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return (uint32_t)(mix(mix(state, word), 0) >> 16);
}

/* The key's slot, or the empty one where it belongs. */
static struct intern_slot *slot_for(const struct intern *intern, const void *bytes, size_t size,
				    uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct intern_slot *slot = &intern->slots[i & (intern->slot_count - 1)];

		if (!slot->taken)
			return slot;
		if (slot->hash != hash)
			continue;

		const struct intern_key *key = &intern->keys.at[slot->taken - 1];

		if (key->size == size && (!size || memcmp(key->bytes, bytes, size) == 0))
			return slot;
	}
}

static void grow(struct intern *intern)
{
	const size_t count = intern->slot_count ? 2 * intern->slot_count : 16;
	struct intern_slot *slots = xcalloc(count, sizeof(*slots));

	for (size_t old = 0; old < intern->slot_count; old++) {
		if (!intern->slots[old].taken)
			continue;

		size_t i = intern->slots[old].hash;

		while (slots[i & (count - 1)].taken)
			i++;
		slots[i & (count - 1)] = intern->slots[old];
	}
	free(intern->slots);
	intern->slots = slots;
	intern->slot_count = count;
}

uint32_t intern_add(struct intern *intern, const void *bytes, size_t size)
{
	if (2 * intern->keys.len >= intern->slot_count)
		grow(intern);

	const uint32_t hash = hash_bytes(bytes, size);
	struct intern_slot *slot = slot_for(intern, bytes, size, hash);

	if (!slot->taken) {
		void *copy = xcalloc(size + 1, 1);

		if (size)
			memcpy(copy, bytes, size);
		vec_push(&intern->keys, {copy, size});
		*slot = (struct intern_slot){hash, (uint32_t)intern->keys.len};
	}
	return slot->taken - 1;
}

uint32_t intern_add_text(struct intern *intern, const char *text)
{
	return intern_add(intern, text, strlen(text));
}

void intern_free(struct intern *intern)
{
	vec_each(key, &intern->keys)
		free(key->bytes);
	vec_free(&intern->keys);
	free(intern->slots);
	*intern = (struct intern){0};
}
