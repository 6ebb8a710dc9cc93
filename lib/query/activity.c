#include "query/activity.h"

#include "query/origin.h"

#include <sys/param.h>

enum {
	SAMPLES_IN_STEP = 4, /* on average, at least */
};

struct activity_steps activity_divide(const struct query *query, size_t most)
{
	const struct timeline *timeline = &query->profile->samples.timeline;
	const struct breakdown_summary summary = breakdown_summarize(query);
	uint64_t first = UINT64_MAX;
	uint64_t last = 0;

	vec_each(sample, query) {
		query_each_time(entry, query, sample) {
			first = MIN(first, entry->slice);
			last = MAX(last, entry->slice);
		}
	}
	if (summary.counted)
		most = MIN(most, summary.now.self.samples / SAMPLES_IN_STEP + 1);

	const uint64_t slices = (last - first) / most + 1;

	return (struct activity_steps){first * timeline->slice_ns, slices * timeline->slice_ns,
				       (last - first) / slices + 1};
}

bool activity_is_wait(const struct profile *profile, const struct profile_sample *sample)
{
	const struct profile_location *leaf = profile_location(profile, sample->locations[0]);

	return !leaf->module &&
	       origin_is_wait(profile_text(profile, profile_real_function(profile, leaf)->name));
}

static int compare_strips(const void *left, const void *right)
{
	const struct activity_strip *a = left;
	const struct activity_strip *b = right;

	return COMPARE(b->running, a->running) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->task.tid, b->task.tid);
}

struct activity_strips activity_strips(const struct query *query, struct activity_steps steps)
{
	const struct timeline *timeline = &query->profile->samples.timeline;
	scoped(intern_free) struct intern threads = {0};
	struct activity_strips strips = {0};

	vec_each(sample, query) {
		if (!sample->values[query->weight])
			continue;

		const struct task_key key = breakdown_task(query, sample->key->labels, BY_THREAD);
		const size_t index = intern_add(&threads, &key, sizeof(key));
		const bool waits = activity_is_wait(query->profile, sample->key);

		if (index == strips.len)
			vec_push(&strips, {key, .steps = xcalloc(steps.count, sizeof(uint64_t)),
					   .waits = xcalloc(steps.count, sizeof(uint64_t))});

		struct activity_strip *strip = &strips.at[index];
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been pushed.
		uint64_t *weights = waits ? strip->waits : strip->steps;

		query_each_time(entry, query, sample) {
			const uint64_t weight = entry->values[query->weight];

			weights[activity_step(steps, timeline, entry)] += weight;
			strip->weight += weight;
			strip->running += waits ? 0 : weight;
		}
	}
	vec_sort(&strips, compare_strips);
	return strips;
}

void activity_strips_free(struct activity_strips *strips)
{
	vec_each(strip, strips) {
		free(strip->steps);
		free(strip->waits);
	}
	vec_free(strips);
}
