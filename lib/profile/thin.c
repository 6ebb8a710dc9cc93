#include "profile/thin.h"

#include <string.h>
#include <sys/param.h>

struct thin_stack {
	const uint32_t *locations;
	uint32_t head[4]; /* the first of those, so that sorting seldom has to fetch them */
	uint32_t number;
	uint16_t depth;
	uint8_t sides; /* a bit for each side of a comparison that has it */
	double weight;
};

/* Moves the samples to new tables, each with the stack that `stack_for` gives for its own. */
static void rebuild(struct profile *profile, const uint32_t *stack_for)
{
	scoped(intern_free) struct intern stacks = profile->stacks;
	scoped(intern_free) struct intern samples = profile->samples;
	scoped(freep) uint64_t *values = profile->values.at;
	scoped(freep) uint32_t *moved = xcalloc(stacks.keys.len + 1, sizeof(*moved));
	scoped(timeline_free) struct timeline timeline = profile->timeline;
	const size_t columns = profile->column_count;

	/* Each old key goes as soon as it is copied, since memory is short. */
	profile->stacks = profile->samples = (struct intern){0};
	memset(&profile->values, 0, sizeof(profile->values));
	profile->bytes -= samples.keys.len * profile_sample_bytes(profile);
	profile->frames = 0;
	profile->timeline = (struct timeline){.slice_ns = timeline.slice_ns};
	free(take(stacks.slots));
	free(take(samples.slots));
	for (uint32_t i = 0; i < stacks.keys.len; i++) {
		struct intern_key *key = &stacks.keys.at[i];

		profile->bytes -= key->size + PROFILE_KEY_BYTES;
		if (!stack_for || stack_for[i] == i)
			moved[i] = profile_add_stack(profile, key->bytes,
						     key->size / sizeof(uint32_t));
		free(take(key->bytes));
	}
	for (size_t i = 0; i < samples.keys.len; i++) {
		scoped(freep) struct profile_sample *sample = take(samples.keys.at[i].bytes);

		sample->stack = moved[stack_for ? stack_for[sample->stack] : sample->stack];
		profile_put_sample(profile, *sample, &values[i * columns]);
		timeline_each(entry, &timeline, i)
			profile_add_time(profile, entry->slice * timeline.slice_ns, entry->values);
	}
}

/* From the leaf outwards, so that neighbours have their nearest callers in common. */
static int compare_stacks(const void *left, const void *right)
{
	const struct thin_stack *a = left;
	const struct thin_stack *b = right;

	return COMPARE(a->sides, b->sides)
		       ?: memcmp(a->head, b->head, sizeof(a->head))
		       ?: memcmp(a->locations, b->locations,
				 MIN(a->depth, b->depth) * sizeof(*a->locations))
		       ?: COMPARE(a->depth, b->depth);
}

static struct thin_stack *weigh_stacks(const struct profile *profile)
{
	struct thin_stack *stacks = xcalloc(profile->stacks.keys.len + 1, sizeof(*stacks));

	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		struct thin_stack *stack = &stacks[sample->stack];

		*stack = (struct thin_stack){
			sample->locations,
			{0},
			sample->stack,
			sample->depth,
			(uint8_t)(stack->sides | 1 << sample->in_base),
			stack->weight + (double)profile_values(profile, i)[profile->weight]};
	}
	for (struct thin_stack *stack = stacks; stack < stacks + profile->stacks.keys.len;
	     stack++) {
		for (size_t i = 0; i < MIN(stack->depth, ARRAY_LEN(stack->head)); i++)
			stack->head[i] = stack->locations[i];
	}
	qsort(stacks, profile->stacks.keys.len, sizeof(*stacks), compare_stacks);
	return stacks;
}

/* Gives the number of pairs. */
static size_t pair_stacks(const struct profile *profile, uint32_t *stack_for)
{
	const size_t count = profile->stacks.keys.len;
	scoped(freep) struct thin_stack *stacks = weigh_stacks(profile);
	/* At most half of the stacks can be above twice the mean. */
	const double light = 2 *
			     (double)(profile->totals[0][profile->weight] +
				      profile->totals[1][profile->weight]) /
			     (double)count;
	unsigned short seed[3] = {1, (unsigned short)count, 1};
	const struct thin_stack *single = NULL;
	size_t pairs = 0;

	for (const struct thin_stack *stack = stacks; stack < stacks + count; stack++) {
		stack_for[stack->number] = stack->number;
		/* A stack of two may be a recorded branch, and would save little. */
		if (stack->weight > light || stack->depth <= 2)
			continue;
		if (!single || single->sides != stack->sides || single->head[0] != stack->head[0]) {
			single = stack;
			continue;
		}

		const bool first =
			erand48(seed) * (single->weight + stack->weight) < single->weight;

		stack_for[single->number] = stack_for[stack->number] =
			(first ? single : stack)->number;
		single = NULL;
		pairs++;
	}
	return pairs;
}

bool thin_stacks(struct profile *profile)
{
	const size_t count = profile->stacks.keys.len;
	scoped(freep) uint32_t *stack_for = xcalloc(count + 1, sizeof(*stack_for));

	if (!count || pair_stacks(profile, stack_for) <= count / 16)
		return false;
	rebuild(profile, stack_for);
	profile_warn(profile,
		     "there were too many distinct stacks to keep, so rare ones were merged: "
		     "self figures are exact, but totals and callers are estimates");
	return true;
}

bool thin_labels(struct profile *profile)
{
	if (profile->unlabelled || profile->label_sets.keys.len <= 2)
		return false;
	profile->unlabelled = true;
	rebuild(profile, NULL);
	profile_warn(profile, "there were too many samples to keep their processes, threads and "
			      "other labels apart");
	return true;
}
