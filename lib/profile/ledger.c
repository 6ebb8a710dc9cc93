#include "profile/ledger.h"

#include <string.h>

struct ledger_slot {
	uint32_t hash; /* never 0 once it is taken */
	uint32_t record;
};

/* The words are multiplied independently, so the processor overlaps them. */
static uint32_t hash_key(const struct ledger_key *key, size_t words)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < words; i++) {
		uint64_t word = 0;

		memcpy(&word, (const char *)key + i * sizeof(word), sizeof(word));
		sum = (sum << 23 | sum >> 41) + word * 0x9e3779b97f4a7c15U;
	}
	return (uint32_t)((sum ^ sum >> 32) * 0xd6e8feb86659fd93U >> 32) ?: 1;
}

static void grow_slots(struct ledger *ledger)
{
	const size_t count = ledger->slot_count ? 2 * ledger->slot_count : 256;
	struct ledger_slot *slots = xcalloc(count, sizeof(*slots));

	for (const struct ledger_slot *old = ledger->slots; ledger->slot_count--; old++) {
		size_t i = old->hash;

		while (old->hash && slots[i & (count - 1)].hash)
			i++;
		if (old->hash)
			slots[i & (count - 1)] = *old;
	}
	free(ledger->slots);
	ledger->slots = slots;
	ledger->slot_count = count;
}

static uint32_t append(struct ledger *ledger, const struct ledger_key *key, size_t words)
{
	const size_t record = ledger->len;

	if (record + ledger->width + words >= LEDGER_NONE)
		mem_exhausted();
	for (size_t i = 0; i < ledger->width + words; i++)
		vec_push(ledger, 0);
	memcpy(ledger_key(ledger, record), key, words * sizeof(uint64_t));
	ledger->count++;
	return (uint32_t)record;
}

uint32_t ledger_find(struct ledger *ledger, struct ledger_key *key, bool may_add)
{
	if (2 * ledger->count >= ledger->slot_count)
		grow_slots(ledger);
	key->frames[key->depth] = 0;

	const size_t words = ledger_key_words(key);
	const uint32_t hash = hash_key(key, words);

	for (size_t i = hash;; i++) {
		struct ledger_slot *slot = &ledger->slots[i & (ledger->slot_count - 1)];

		if (!slot->hash && !may_add)
			return LEDGER_NONE;
		if (!slot->hash)
			*slot = (struct ledger_slot){hash, append(ledger, key, words)};
		if (slot->hash != hash)
			continue;

		const struct ledger_key *held = ledger_key(ledger, slot->record);

		if (held->depth == key->depth && memcmp(held, key, words * sizeof(uint64_t)) == 0)
			return slot->record;
	}
}

void ledger_free(struct ledger *ledger)
{
	vec_free(ledger);
	free(take(ledger->slots));
	ledger->slot_count = ledger->count = 0;
}
