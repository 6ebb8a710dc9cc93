#include "profile/causes.h"

#include <string.h>

enum {
	THREAD_WORDS = sizeof(struct cause_step) / sizeof(uint32_t),
	FEWEST_STEPS = 2, /* the waker, and what it was doing */
};

/* Gives INTERN_NONE if the key is new and one part in `share` of the room is taken. */
static uint32_t add_within(struct causes *causes, struct intern *intern, const void *key,
			   size_t size, size_t share)
{
	if (intern_bytes(&causes->steps) + intern_bytes(&causes->lists) <
	    causes->most_bytes / share)
		return intern_add(intern, key, size);

	const uint32_t known = intern_find(intern, key, size);

	causes->abridged |= known == INTERN_NONE;
	return known;
}

uint32_t causes_add_step(struct causes *causes, struct thread *thread, const uint32_t *frames,
			 size_t depth)
{
	const size_t before = causes->steps.keys.len;

	while (causes->key.len < THREAD_WORDS + depth)
		vec_push(&causes->key, 0);
	memcpy(causes->key.at, &(struct cause_step){thread}, sizeof(struct cause_step));
	memcpy(causes->key.at + THREAD_WORDS, frames, depth * sizeof(*frames));

	const uint32_t step = add_within(causes, &causes->steps, causes->key.at,
					 (THREAD_WORDS + depth) * sizeof(uint32_t), thread ? 2 : 1);

	if (thread && step == before)
		thread_hold(thread);
	return thread && step == INTERN_NONE ? causes_add_step(causes, NULL, frames, depth) : step;
}

uint32_t causes_add(struct causes *causes, struct cause cause)
{
	uint32_t count = 0;

	while (count < cause.count && cause.steps[count] != INTERN_NONE)
		count++;
	for (; count; count--) {
		const uint32_t list =
			add_within(causes, &causes->lists, cause.steps,
				   count * sizeof(*cause.steps), count > FEWEST_STEPS ? 2 : 1);

		if (list != INTERN_NONE)
			return CAUSE_UNKNOWN + 1 + list;
	}
	return CAUSE_UNKNOWN;
}

struct cause causes_at(const struct causes *causes, uint32_t number)
{
	struct cause cause = {0};

	if (number > CAUSE_UNKNOWN) {
		const struct intern_key *list = &causes->lists.keys.at[number - CAUSE_UNKNOWN - 1];

		cause.count = (uint32_t)(list->size / sizeof(*cause.steps));
		memcpy(cause.steps, list->bytes, list->size);
	}
	return cause;
}

void causes_clear(struct causes *causes)
{
	vec_each(key, &causes->steps.keys) {
		const struct cause_step *step = key->bytes;

		if (step->thread)
			thread_release(step->thread);
	}
	intern_free(&causes->steps);
	intern_free(&causes->lists);
	vec_free(&causes->key);
	*causes = (struct causes){.most_bytes = causes->most_bytes};
}
