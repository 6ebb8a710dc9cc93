#include "profile/records.h"

#include <string.h>

struct record_slot {
	uint32_t hash; /* never 0 once it is taken */
	uint32_t record;
};

/* The words are multiplied independently, so the processor overlaps them. */
static uint32_t hash_key(const struct record_key *key, size_t words)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < words; i++) {
		uint64_t word = 0;

		memcpy(&word, (const char *)key + i * sizeof(word), sizeof(word));
		sum = (sum << 23 | sum >> 41) + word * 0x9e3779b97f4a7c15U;
	}
	return (uint32_t)((sum ^ sum >> 32) * 0xd6e8feb86659fd93U >> 32) ?: 1;
}

static void grow_slots(struct records *records)
{
	const size_t count = records->slot_count ? 2 * records->slot_count : 256;
	struct record_slot *slots = xcalloc(count, sizeof(*slots));

	for (const struct record_slot *old = records->slots; records->slot_count--; old++) {
		size_t i = old->hash;

		while (old->hash && slots[i & (count - 1)].hash)
			i++;
		if (old->hash)
			slots[i & (count - 1)] = *old;
	}
	free(records->slots);
	records->slots = slots;
	records->slot_count = count;
}

static uint32_t append(struct records *records, const struct record_key *key, size_t words)
{
	const size_t record = records->len;

	if (record + records->width + words >= RECORDS_NONE)
		mem_exhausted();
	for (size_t i = 0; i < records->width + words; i++)
		vec_push(records, 0);
	memcpy(records_key(records, record), key, words * sizeof(uint64_t));
	records->count++;
	return (uint32_t)record;
}

uint32_t records_find(struct records *records, struct record_key *key, bool may_add)
{
	if (2 * records->count >= records->slot_count)
		grow_slots(records);
	key->frames[key->depth] = 0;

	const size_t words = records_key_words(key);
	const uint32_t hash = hash_key(key, words);

	for (size_t i = hash;; i++) {
		struct record_slot *slot = &records->slots[i & (records->slot_count - 1)];

		if (!slot->hash && !may_add)
			return RECORDS_NONE;
		if (!slot->hash)
			*slot = (struct record_slot){hash, append(records, key, words)};
		if (slot->hash != hash)
			continue;

		const struct record_key *held = records_key(records, slot->record);

		if (held->depth == key->depth && memcmp(held, key, words * sizeof(uint64_t)) == 0)
			return slot->record;
	}
}

void records_free(struct records *records)
{
	vec_free(records);
	free(take(records->slots));
	records->slot_count = records->count = 0;
}
