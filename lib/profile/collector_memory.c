/* Keeps what the collector holds within its bound, however long the run. */
#include "profile/collector_state.h"

#include "base/saturate.h"
#include "base/thread.h"
#include "profile/thin.h"

#include <malloc.h>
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
			collector->data_contexts -= context->data != 0;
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
static bool thin_contexts(struct thinning *thinning, struct sample_table *table)
{
	return thin_labels(table, 1, thinning->tids) && (thinning->labels = true);
}

/* It thins whichever there is more of: distinct stacks, or distinct threads and CPUs for each. */
static bool thin_table(struct thinning *thinning, struct sample_table *table)
{
	const bool many_labels = table->len > 2 * table->stacks.keys.len;

	if (many_labels && thin_contexts(thinning, table))
		return true;
	if (thin_stacks(table, 1, thinning->marks))
		return thinning->stacks = true;
	return !many_labels && thin_contexts(thinning, table);
}

/* A table that is far smaller than the others is left exact. */
static bool thin_tables(struct thinning *thinning)
{
	size_t largest = 0;
	bool thinned = false;

	vec_each(table, thinning)
		largest = MAX(largest, sample_table_bytes(table));
	vec_each(table, thinning) {
		if (table->len && sample_table_bytes(table) >= largest / 4)
			thinned |= thin_table(thinning, table);
	}
	return thinned;
}

static size_t bytes_taken(const struct thinning *thinning)
{
	size_t bytes = 0;

	vec_each(table, thinning)
		bytes += sample_table_bytes(table);
	return bytes;
}

static void *run_thinning(void *arg)
{
	struct thinning *thinning = arg;

	while (bytes_taken(thinning) > thinning->goal && thin_tables(thinning))
		;
	__atomic_store_n(&thinning->done, true, __ATOMIC_RELEASE);
	return NULL;
}

static void start_thinning(struct collector *collector)
{
	struct thinning *thinning = &collector->thinning;

	collector_settle_flat(collector);
	*thinning = (struct thinning){
		.tids = xcalloc(collector->contexts.keys.len + 1, sizeof(*thinning->tids)),
		.marks = collector->wall ? FIXED_FRAMES : 0};
	for (uint32_t i = 0; i < collector->contexts.keys.len; i++)
		thinning->tids[i] = collector_context(collector, i)->thread->tid;
	vec_each(event, &collector->events)
		vec_push(thinning, sample_table_take(&event->table));
	thinning->rest = bytes_held(collector);
	/* The rest shrinks too, once threads have lost their last samples. */
	thinning->goal = MAX(excess(collector->most_bytes / 4 * 3, thinning->rest),
			     bytes_taken(thinning) / 2);
	mallopt(M_ARENA_MAX, 1); /* the thread's own would take much address space */
	thinning->has_thread = processes_host(collector->processes)->live &&
			       thread_start_quiet(&thinning->thread, run_thinning, thinning);
	if (!thinning->has_thread) {
		run_thinning(thinning);
		collector_settle(collector);
	}
}

static void put_back(struct sample_table *thinned, struct sample_table *table)
{
	for (size_t i = 0; i < table->len; i++) {
		struct profile_sample key = table->at[i];

		key.stack = sample_table_stack(thinned, key.locations, key.depth);
		sample_table_copy(thinned, &key, table, i, NULL);
	}
	sample_table_free(table);
	*table = *thinned;
}

void collector_settle(struct collector *collector)
{
	struct thinning *thinning = &collector->thinning;

	collector_settle_flat(collector);
	if (!thinning->len)
		return;
	if (thinning->has_thread)
		pthread_join(thinning->thread, NULL);

	const size_t fresh = excess(bytes_held(collector), thinning->rest);

	for (size_t i = 0; i < thinning->len; i++)
		put_back(&thinning->at[i], &collector->events.at[i].table);
	vec_free(thinning);
	free(thinning->tids);
	collector->thinned_stacks |= thinning->stacks;
	collector->thinned_labels |= thinning->labels;
	if (thinning->labels)
		collector_drop_contexts(collector);
	/* Running threads and the last row of an address are limited elsewhere. */
	collector->thin_at = MAX(collector->most_bytes,
				 excess(bytes_held(collector), fresh) + collector->most_bytes / 4);
}

void collector_make_room(struct collector *collector)
{
	const struct thinning *thinning = &collector->thinning;

	collector->unchecked_rows = 0;
	if (!thinning->len && bytes_held(collector) > collector->thin_at)
		start_thinning(collector);
	else if (thinning->len &&
		 (__atomic_load_n(&thinning->done, __ATOMIC_ACQUIRE) ||
		  bytes_held(collector) > thinning->rest + collector->most_bytes / 8))
		collector_settle(collector);
}
