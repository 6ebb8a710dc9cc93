/* Logging the spans of calls, and watching what the other threads do during a few of them. */
#include "agent/region.h"

#include <sys/param.h>

enum {
	SMALLEST_PAGE = 4096,
	RINGS_IN_DRAIN = 8,
	TOUCH_GROWTH = 4,
	/* More than the spans of one call can take. */
	RING_AHEAD = (REGION_GROUPS + 1) * sizeof(struct agent_span) +
		     REGION_WORDS * sizeof(struct region_range),
};

/* The first process and its first thread have the first two serial numbers. */
static bool run_has_threads(void)
{
	return __atomic_load_n(&agent.header->serial, __ATOMIC_RELAXED) > 2;
}

/* With many threads each gets a smaller part of its ring, so that one drain stays short. */
static bool is_launcher_behind(const struct region_thread *thread)
{
	const uint64_t slots = __atomic_load_n(&agent.header->slots_used, __ATOMIC_RELAXED);
	const uint64_t waiting = agent.config.ring_size - channel_room(&thread->channel);

	return waiting > RINGS_IN_DRAIN * agent.config.ring_size / MAX(slots, 2 * RINGS_IN_DRAIN);
}

/* `elapsed` has the words of that shared group, or is NULL for a span of the clock alone. */
static bool write_span(struct region_thread *thread, const struct region_node *node, uint32_t group,
		       struct region_range time, const uint64_t *elapsed)
{
	const struct region_group *shared = elapsed ? &region_config.groups[group] : NULL;
	const uint32_t count = shared ? WORD_VALUES + (uint32_t)shared->count : 1;
	struct region_range ranges[WORD_VALUES + REGION_EVENTS];
	const size_t size = count * sizeof(*ranges);
	const struct agent_span span = {{RECORD_SPAN, (uint32_t)(sizeof(span) + size)},
					node->index,
					shared ? shared->word : WORD_TIME,
					shared ? thread->groups[group].domain : 0};

	ranges[0] = time;
	for (uint32_t i = 1; i < count; i++) {
		const uint64_t from = node->start[span.word + i];

		ranges[i] = (struct region_range){from, from + elapsed[i]};
	}
	/* A ring has one writer, so a signal handler that interrupts it leaves its own call out. */
	if (thread->logging)
		return false;
	thread->logging = true;
	signal_fence();

	const bool written =
		channel_write(&thread->channel,
			      (struct channel_part[]){{&span, sizeof(span)}, {ranges, size}}, 2);

	signal_fence();
	thread->logging = false;
	return written;
}

/* `earlier` is the time of the calls before it. `elapsed` may be NULL if no group is shared. */
static void log_call(struct region_thread *thread, struct region_node *node,
		     struct region_range time, uint64_t earlier, const uint64_t *elapsed)
{
	struct region_record *record = node->record;
	const uint64_t tick = time.to >> REGION_TICK_SHIFT;
	const bool is_within_tick = time.from >> REGION_TICK_SHIFT == tick;
	const bool among_threads = run_has_threads(),
		   logs_all = among_threads && node->logged < REGION_LOGGED_CALLS;

	node->log_at = logs_all ? 0 : (tick + 1) << REGION_TICK_SHIFT;
	if (among_threads && !(record->flags & REGION_AMONG_THREADS)) {
		record->accounted_time = earlier;
		record->flags |= REGION_AMONG_THREADS;
	}
	if (is_within_tick && !logs_all)
		return;
	/* Once one call has been left out, only those that span a tick are of use. */
	if (is_within_tick && is_launcher_behind(thread)) {
		node->logged = REGION_LOGGED_CALLS;
		return;
	}

	bool written = write_span(thread, node, 0, time, NULL);

	for (uint32_t i = 0; elapsed && i < region_config.group_count; i++) {
		const struct region_group *group = &region_config.groups[i];

		if (group->method == REGION_SHARED && thread->groups[i].live)
			written &= write_span(thread, node, i, time, elapsed + group->word);
	}
	node->logged += logs_all;
	record->accounted_time += written ? time.to - time.from : 0;
}

void region_add_elapsed(struct region_thread *thread, struct region_node *node,
			const uint64_t *elapsed)
{
	uint64_t *words = node->record->words;

	if (!region_config.words)
		return;

	const uint64_t start = node->start[WORD_TIME], end = start + elapsed[WORD_TIME];

	if (end >= node->log_at && end > start)
		log_call(thread, node, (struct region_range){start, end}, words[WORD_TIME],
			 elapsed);
	for (uint32_t i = 0; i < region_config.words; i++)
		words[i] += elapsed[i];
}

#define each_begun_region(node, thread) \
	for (struct region_node *node = (thread)->stack->current; node->depth; \
	     node = node->parent) \
		if (node != (thread)->beginning)

void region_split(struct region_thread *thread)
{
	uint64_t *elapsed = thread->root->start + region_config.words;

	region_hide_starts(thread);
	each_begun_region(node, thread) {
		for (uint32_t i = 0; i < region_config.words; i++)
			elapsed[i] = thread->frozen[i] - node->start[i];
		region_add_elapsed(thread, node, elapsed);
		for (uint32_t i = 0; i < region_config.words; i++)
			node->start[i] = thread->frozen[i];
		node->watched = 0;
		node->earlier_time += node->has_begun ? elapsed[WORD_TIME] : 0;
		node->record->flags |= REGION_PAUSED;
	}
}

void region_split_group(struct region_thread *thread, uint32_t group, const uint64_t *words)
{
	const struct region_group *config = &region_config.groups[group];
	const uint32_t count = WORD_VALUES + (uint32_t)config->count;
	uint64_t elapsed[WORD_VALUES + REGION_EVENTS] = {0};

	region_hide_starts(thread);
	each_begun_region(node, thread) {
		uint64_t *start = node->start + config->word;

		for (uint32_t i = WORD_ENABLED; i < count; i++)
			elapsed[i] = words[i] - start[i];
		write_span(thread, node, group,
			   (struct region_range){node->start[WORD_TIME], agent_clock()}, elapsed);
		for (uint32_t i = WORD_ENABLED; i < count; i++) {
			node->record->words[config->word + i] += elapsed[i];
			start[i] = words[i];
		}
	}
}

static bool process_has_threads(void)
{
	return agent.log.slot && __atomic_load_n(&agent.log.slot->threads, __ATOMIC_RELAXED) > 1;
}

uint64_t region_clock_ns(clockid_t clock)
{
	struct timespec time = {0};

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* That takes system calls, which no region is charged with. */
static uint64_t others_cpu_time(struct region_thread *thread)
{
	if (!process_has_threads())
		return 0;

	UNCOUNTED(thread);
	const uint64_t own = region_clock_ns(CLOCK_THREAD_CPUTIME_ID),
		       all = region_clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	return all - own;
}

/* The first call is watched, and then ever fewer: the second, the third, the fifth, the ninth... */
void region_watch(struct region_thread *thread, struct region_node *node)
{
	const uint64_t calls = node->record->calls;

	node->watched = 0;
	if (calls & (calls - 1) || node->log_at == UINT64_MAX || thread->holds)
		return;
	node->watched = agent_clock();
	node->others_ns = others_cpu_time(thread);
	node->log_at = 0;
}

/* Takes the ring's page faults ahead of need. That costs system calls, so the steps grow. */
void region_touch_ring(struct region_thread *thread)
{
	const uint64_t needed =
		MIN(thread->channel.slot->head + RING_AHEAD, agent.config.ring_size);

	if (thread->touched >= needed || !region_config.words)
		return;

	UNCOUNTED(thread);
	const uint64_t goal = MIN(TOUCH_GROWTH * needed, agent.config.ring_size);

	for (; thread->touched < goal; thread->touched += SMALLEST_PAGE)
		__atomic_fetch_or(thread->channel.ring + thread->touched, 0, __ATOMIC_RELAXED);
}

void region_after_end(struct region_thread *thread, struct region_node *node)
{
	if (node->watched) {
		const int64_t others = (int64_t)(others_cpu_time(thread) - node->others_ns);

		node->record->others_ns += (uint64_t)MAX(others, 0);
		node->record->watched_time += agent_clock() - node->watched;
		node->watched = 0;
	}
	region_touch_ring(thread);
}

void region_log_late(struct region_node *node, uint64_t end, uint64_t time)
{
	KEEP_ERRNO;

	log_call(node->thread, node, (struct region_range){end - time, end},
		 node->record->words[WORD_TIME] - time, NULL);
	region_after_end(node->thread, node);
}
