#include "base/intern.h"

#include <string.h>
#include <sys/param.h>

enum {
	FEWEST_SLOTS = 16,
	SMALLEST_BLOCK = 256,
	LARGEST_BLOCK = 64 << 10, /* unless one key needs more */
};

/* Keys lie end to end, in order of number: most are so small that malloc() would double them. */
struct intern_block {
	struct intern_block *next;
	size_t used, size;
	char bytes[];
};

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
static inline uint32_t hash_bytes(const unsigned char *bytes, size_t size)
{
	uint64_t state = size;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		state = mix(state, word);
	}
	word = 0;
	if (size >= sizeof(uint32_t)) {
		memcpy(&word, bytes, sizeof(uint32_t));
		bytes += sizeof(uint32_t);
		size -= sizeof(uint32_t);
	}
	for (; size; size--)
		word = word << 8 | *bytes++;
	return (uint32_t)(mix(mix(state, word), 0) >> 16);
}

/* The key's slot, or the empty one where it belongs. */
static inline struct intern_slot *slot_for(const struct intern *intern, const void *bytes,
					   size_t size, uint32_t hash)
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

/* `numbers` is as intern_keep() leaves it, or NULL if all keys stay. */
static void rehash(struct intern *intern, size_t count, const uint32_t *numbers)
{
	struct intern_slot *slots = xcalloc(count, sizeof(*slots));

	for (size_t old = 0; old < intern->slot_count; old++) {
		struct intern_slot slot = intern->slots[old];
		size_t i = slot.hash;

		if (slot.taken && numbers)
			slot.taken = numbers[slot.taken - 1] + 1;
		if (!slot.taken)
			continue;
		while (slots[i & (count - 1)].taken)
			i++;
		slots[i & (count - 1)] = slot;
	}
	free(intern->slots);
	intern->slots = slots;
	intern->slot_count = count;
}

/* Puts a key after the last one. Only intern_keep() finds used blocks there. */
static void *store(struct intern *intern, const void *bytes, size_t size)
{
	const size_t room = (size | 7) + 1;

	while (!intern->last || intern->last->size - intern->last->used < room) {
		struct intern_block **link = intern->last ? &intern->last->next : &intern->first;

		if (!*link) {
			const size_t block =
				MAX(room, MIN(intern->key_bytes + SMALLEST_BLOCK, LARGEST_BLOCK));

			*link = xreallocarray(NULL, 1, sizeof(**link) + block);
			**link = (struct intern_block){.size = block};
		}
		intern->last = *link;
		intern->last->used = 0;
	}

	char *copy = intern->last->bytes + intern->last->used;

	intern->last->used += room;
	intern->key_bytes += room;
	if (size)
		memmove(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

static void free_blocks(struct intern_block *block)
{
	while (block) {
		struct intern_block *next = block->next;

		free(block);
		block = next;
	}
}

uint32_t intern_add(struct intern *intern, const void *bytes, size_t size)
{
	if (2 * intern->keys.len >= intern->slot_count)
		intern_reserve(intern, 0);

	const uint32_t hash = hash_bytes(bytes, size);
	struct intern_slot *slot = slot_for(intern, bytes, size, hash);

	if (!slot->taken) {
		vec_push(&intern->keys, {store(intern, bytes, size), size});
		*slot = (struct intern_slot){hash, (uint32_t)intern->keys.len};
	}
	return slot->taken - 1;
}

void intern_reserve(struct intern *intern, size_t more)
{
	size_t count = intern->slot_count ?: FEWEST_SLOTS;

	while (count <= 2 * (intern->keys.len + more))
		count *= 2;
	if (count > intern->slot_count)
		rehash(intern, count, NULL);
}

uint32_t intern_find(const struct intern *intern, const void *bytes, size_t size)
{
	return intern->slot_count
		       ? slot_for(intern, bytes, size, hash_bytes(bytes, size))->taken - 1
		       : INTERN_NONE;
}

/* Keys only move towards the first block, so this needs no second copy of them. */
void intern_keep(struct intern *intern, uint32_t *numbers)
{
	size_t kept = 0;

	if (!intern->keys.len)
		return;
	intern->last = NULL;
	intern->key_bytes = 0;
	for (size_t i = 0; i < intern->keys.len; i++) {
		const struct intern_key key = intern->keys.at[i];

		if (numbers[i] == INTERN_NONE)
			continue;
		numbers[i] = (uint32_t)kept;
		intern->keys.at[kept++] =
			(struct intern_key){store(intern, key.bytes, key.size), key.size};
	}
	intern->keys.len = kept;
	free_blocks(intern->last ? take(intern->last->next) : take(intern->first));
	rehash(intern, intern->slot_count, numbers);
}

void intern_free_before(struct intern *intern, uint32_t number)
{
	const uintptr_t key = (uintptr_t)intern->keys.at[number].bytes;

	while (key - (uintptr_t)intern->first->bytes >= intern->first->size) {
		struct intern_block *block = intern->first;

		intern->first = block->next;
		free(block);
	}
}

/* The table of slots is from a quarter to a half full. */
size_t intern_bytes(const struct intern *intern)
{
	return intern->key_bytes +
	       intern->keys.len * (sizeof(struct intern_key) + 3 * sizeof(struct intern_slot));
}

uint32_t intern_add_text(struct intern *intern, const char *text)
{
	return intern_add(intern, text, strlen(text));
}

void intern_free(struct intern *intern)
{
	free_blocks(intern->first);
	vec_free(&intern->keys);
	free(intern->slots);
	*intern = (struct intern){0};
}
