/*
 * Wall-clock profiles, in which every moment of a thread's life goes to one stack. Time off the CPU
 * goes to the stack with which the thread left it, under a leaf that marks it as blocked or
 * preempted. Time on the CPU goes to the thread's next sample.
 */
#include "profile/collector_state.h"

#include <string.h>
#include <sys/param.h>

static struct wall_thread *find_life(struct collector *collector, uint32_t pid, uint32_t tid)
{
	struct wall *wall = &collector->wall;
	const uint32_t index = intern_add(&wall->tids, &tid, sizeof(tid));

	if (index == wall->threads.len)
		vec_push(&wall->threads, {.state = THREAD_ENDED, .last_run = LEDGER_NONE});
	wall->threads.at[index].thread = collector_thread(collector, pid, tid);
	return &wall->threads.at[index];
}

static uint32_t add_marked(struct collector *collector, const struct wall_thread *life,
			   uint32_t mark)
{
	union stack_room stack;

	stack.key = (struct ledger_key){.thread = life->thread, .depth = 1};
	stack.key.frames[0] = mark;
	vec_each(frame, &life->stack)
		stack.key.frames[stack.key.depth++] = *frame;
	return ledger_find(&collector->stacks, &stack.key, true);
}

/* Accounts for the thread's time up to `now`. */
static void advance(struct collector *collector, struct wall_thread *life, uint64_t now)
{
	const uint64_t from = MAX(life->since_ns, collector->from_ns);
	const uint64_t length = now > from ? now - from : 0;

	life->since_ns = MAX(life->since_ns, now);
	if (!length || life->state == THREAD_ENDED)
		return;
	if (life->state == THREAD_RUNNING) {
		life->run_ns += length;
		collector->wall.running_ns += length;
		return;
	}

	/* A wait counts as the samples that would have fallen in it, so counts stay in proportion.
	 */
	const uint64_t count = (life->waited_ns + length) / collector->wall.period;
	const uint32_t mark = life->state == THREAD_BLOCKED ? FRAME_BLOCKED : FRAME_PREEMPTED;

	life->waited_ns = (life->waited_ns + length) % collector->wall.period;
	collector_charge(collector, add_marked(collector, life, mark), count,
			 &(struct sink_sample){.time_ns = from, .weight = length}, length);
}

/* No sample follows the last stretch on the CPU, so it goes to the one before, if there was one. */
static void end_life(struct collector *collector, struct wall_thread *life)
{
	vec_free(&life->stack);
	if (life->run_ns)
		collector_charge(
			collector,
			life->last_run != LEDGER_NONE ? life->last_run
						      : add_marked(collector, life, FRAME_RUNNING),
			0, &(struct sink_sample){.time_ns = life->since_ns, .weight = life->run_ns},
			0);
	life->run_ns = 0;
	life->last_run = LEDGER_NONE;
}

void wall_change(struct collector *collector, const struct sink_change *change)
{
	if (change->time_ns > collector->to_ns)
		return;

	struct wall_thread *life = find_life(collector, change->pid, change->tid);

	advance(collector, life, change->time_ns);
	life->state = change->state;
	if (life->state == THREAD_RUNNING)
		life->stack.len = 0;
	else if (life->state == THREAD_ENDED)
		end_life(collector, life);
}

void wall_add(struct collector *collector, const struct sink_sample *sample, struct ledger_key *key)
{
	if (sample->time_ns > collector->to_ns)
		return;

	struct wall_thread *life = find_life(collector, sample->pid, sample->tid);

	advance(collector, life, sample->time_ns);
	life->stack.len = 0;
	if (sample->leaving) {
		for (size_t i = 0; i < MIN(key->depth, COLLECTOR_MAX_DEPTH - 2); i++)
			vec_push(&life->stack, key->frames[i]);
		if (life->stack.len < key->depth)
			vec_push(&life->stack, FRAME_CUT);
	} else if (life->state != THREAD_ENDED) {
		/* It is running, even if the news of that was lost. */
		life->state = THREAD_RUNNING;
		if (!life->run_ns)
			return;
		life->last_run = ledger_find(&collector->stacks, key, true);
		collector_charge(
			collector, life->last_run, 1,
			&(struct sink_sample){.time_ns = sample->time_ns, .weight = life->run_ns},
			0);
		life->run_ns = 0;
	}
}

void wall_end(struct collector *collector)
{
	vec_each(life, &collector->wall.threads) {
		advance(collector, life, collector->to_ns);
		end_life(collector, life);
		life->state = THREAD_ENDED;
	}
}

/* Every wait ends in the same few functions of the scheduler, and their caller says more. */
static size_t skip_scheduler(const struct collector *collector, const struct ledger_key *key)
{
	size_t after = 1;

	for (size_t i = 1; i < key->depth; i++) {
		if (collector->frames.at[key->frames[i]].in_scheduler)
			after = i + 1;
		else if (after > 1)
			break;
	}
	return after;
}

size_t wall_name_mark(struct collector *collector, const struct ledger_key *key,
		      uint32_t *locations)
{
	static const char *const names[] = {[FRAME_RUNNING] = "running",
					    [FRAME_BLOCKED] = "blocked",
					    [FRAME_PREEMPTED] = "preempted"};
	struct profile *profile = collector->profile;
	const uint32_t mark = key->frames[0];
	const size_t caller = skip_scheduler(collector, key);
	const char *place = NULL;

	if (mark == FRAME_BLOCKED && caller < key->depth)
		place = profile_text(
			profile,
			profile_real_function(profile, profile_location(profile, locations[caller]))
				->name);

	scoped(freep) char *name = place ? xasprintf("[%s in %s]", names[mark], place)
					 : xasprintf("[%s]", names[mark]);
	const struct profile_function function = {.name = profile_add_string(profile, name)};
	const struct profile_line line = {profile_add_function(profile, function), 0};

	locations[caller - 1] = profile_add_location(profile, 0, 0, &line, 1);
	return caller - 1;
}

void wall_free(struct wall *wall)
{
	vec_each(life, &wall->threads)
		vec_free(&life->stack);
	vec_free(&wall->threads);
	intern_free(&wall->tids);
}
