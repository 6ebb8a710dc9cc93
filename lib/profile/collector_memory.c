/* Keeps what the collector holds within its bound, however long the run. */
#include "profile/collector_state.h"

#include "profile/thin.h"

#include <string.h>
#include <sys/param.h>

static size_t bytes_held(const struct collector *collector)
{
	size_t bytes = sample_table_bytes(&collector->branches) +
		       intern_bytes(&collector->contexts) + processes_bytes(collector->processes);

	vec_each(event, &collector->events)
		bytes += sample_table_bytes(&event->table);
	return bytes;
}

static void change_labels(const void *numbers, size_t sample, struct profile_sample *key)
{
	(void)sample;
	key->labels = ((const uint32_t *)numbers)[key->labels];
}

void collector_drop_contexts(struct collector *collector)
{
	const size_t count = collector->contexts.keys.len;
	scoped(freep) uint32_t *numbers = xcalloc(count + 1, sizeof(*numbers));

	memset(numbers, 0xff, count * sizeof(*numbers));
	vec_each(event, &collector->events) {
		vec_each(sample, &event->table)
			numbers[sample->labels] = 0;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct sample_context *context = collector_context(collector, i);

		if (numbers[i] == INTERN_NONE) {
			collector->data_contexts -= context->data_address != 0;
			thread_release(context->thread);
		}
	}
	intern_keep(&collector->contexts, numbers);
	collector->latest_context.thread = NULL;
	vec_each(event, &collector->events) {
		if (collector->contexts.keys.len < count)
			sample_table_rekey(&event->table, change_labels, numbers);
	}
}

/* A thread's samples on different CPUs are paired first, which leaves the thread's weight exact. */
static bool thin_contexts(struct collector *collector, struct sample_table *table)
{
	scoped(freep) uint32_t *threads = xcalloc(collector->contexts.keys.len, sizeof(*threads));

	for (uint32_t i = 0; i < collector->contexts.keys.len; i++)
		threads[i] = collector_context(collector, i)->thread->tid;
	if (!thin_labels(table, 1, threads))
		return false;
	collector_drop_contexts(collector);
	return collector->thinned_labels = true;
}

/* It thins whichever there is more of: distinct stacks, or distinct threads and CPUs for each. */
static bool thin_table(struct collector *collector, struct sample_table *table)
{
	const bool many_labels = table->len > 2 * table->stacks.keys.len;

	if (many_labels && thin_contexts(collector, table))
		return true;
	if (thin_stacks(table, 1))
		return collector->thinned_stacks = true;
	return !many_labels && thin_contexts(collector, table);
}

/* A table that is far smaller than the others is left exact. */
static bool thin_tables(struct collector *collector)
{
	size_t largest = 0;
	bool thinned = false;

	vec_each(event, &collector->events)
		largest = MAX(largest, sample_table_bytes(&event->table));
	vec_each(event, &collector->events) {
		if (event->table.len && sample_table_bytes(&event->table) >= largest / 4)
			thinned |= thin_table(collector, &event->table);
	}
	return thinned;
}

void collector_make_room(struct collector *collector)
{
	collector->unchecked_rows = 0;
	if (bytes_held(collector) <= collector->thin_at)
		return;
	collector_settle_flat(collector);
	while (bytes_held(collector) > collector->most_bytes / 4 * 3 && thin_tables(collector))
		;

	/* What cannot be thinned is a row for each address, and the addresses have their own limit.
	 */
	const size_t left = bytes_held(collector);

	collector->thin_at = MAX(collector->most_bytes, left / 4 * 5);
}
