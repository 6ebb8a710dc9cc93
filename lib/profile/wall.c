#include "profile/wall_state.h"

#include "base/saturate.h"
#include "unwind/unwinder.h"

#include <string.h>
#include <sys/param.h>

enum {
	LEAVING_NS = 200000 /* a thread may be woken while it is still on its way off the CPU */
};

struct wall *wall_new(uint64_t period_ns, struct processes *processes, struct causes *causes,
		      void (*charge)(void *arg, const struct wall_charge *charge), void *arg)
{
	const struct wall wall = {
		period_ns,        0,         UINT64_MAX, .processes = processes, .causes = causes,
		.charge = charge, .arg = arg};

	return xmemdup(&wall, sizeof(wall));
}

static void free_thread(void *object)
{
	struct wall_thread *thread = object;

	vec_free(&thread->left);
	vec_free(&thread->last_run);
	vec_free(&thread->history);
	vec_free(&thread->interrupted);
	free(thread);
}

static bool expire_thread(void *object)
{
	const bool ended = ((const struct wall_thread *)object)->state == THREAD_ENDED;

	if (ended)
		free_thread(object);
	return ended;
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	idmap_free(&wall->threads, free_thread);
	vec_free(&wall->marked);
	free(wall);
}

void wall_set_span(struct wall *wall, uint64_t from_ns, uint64_t to_ns)
{
	wall->from_ns = from_ns;
	wall->to_ns = to_ns;
}

static struct wall_thread *find_thread(struct wall *wall, uint32_t pid, uint32_t tid)
{
	struct wall_thread *thread = idmap_find(&wall->threads, tid);

	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->state = THREAD_ENDED;
		thread->spare_run_ns = wall->period_ns / 2;
		idmap_add(&wall->threads, tid, thread, expire_thread);
	}
	thread->pid = pid;
	thread->tid = tid;
	return thread;
}

/* Accounts for the thread's time up to `now`. `unseen` is the step for a waker that is missing. */
static void advance(struct wall *wall, struct wall_thread *thread, uint64_t now, uint32_t unseen)
{
	const uint64_t from = MAX(thread->since_ns, wall->from_ns);
	uint64_t ready = from;

	if (thread->state == THREAD_BLOCKED) {
		const struct wall_waking waking = thread->waking;
		const bool woken =
			waking.time_ns && waking.time_ns + LEAVING_NS >= thread->changed_ns;

		/*
		 * The last profile may have called it unfinished because its end was read late. A
		 * piece of 1 ns then carries the waker, for a live view to join to the rest.
		 */
		ready = MAX(from + (thread->was_unfinished && (woken || now < from)),
			    woken ? MIN(waking.time_ns, now) : now);
		if (ready > from)
			wall_charge_blocked(wall, thread, from, ready,
					    woken ? waking : (struct wall_waking){.step = unseen});
		thread->state = woken ? THREAD_PREEMPTED : THREAD_BLOCKED;
		thread->waking.time_ns = 0;
		thread->was_unfinished = unseen != INTERN_NONE && !woken;
	}
	thread->since_ns = MAX(thread->since_ns, ready > from ? MAX(ready, now) : now);
	if (thread->state == THREAD_PREEMPTED && now > ready)
		wall_charge_ready(wall, thread, ready, now);
	if (thread->state == THREAD_RUNNING) {
		thread->run_ns += excess(now, from);
		thread->awake_ns += excess(now, from);
		wall->running_ns += excess(now, from);
	}
}

/* Time on the CPU goes to the latest sample. */
static void charge_run(struct wall *wall, struct wall_thread *thread, uint64_t time_ns)
{
	static const uint32_t unsampled = FRAME_RUNNING;
	const struct wall_stack *stack = &thread->last_run;

	if (thread->run_ns)
		wall->charge(
			wall->arg,
			&(struct wall_charge){
				{thread->pid, thread->tid, time_ns, .weight = thread->run_ns,
				 .cpu = thread->last_cpu, .has_cpu = thread->has_cpu},
				stack->len ? stack->at : &unsampled,
				stack->len ?: 1,
				.count = wall_count(wall, &thread->spare_run_ns, thread->run_ns)});
	thread->run_ns = 0;
}

void wall_change(struct wall *wall, const struct sink_change *change)
{
	if (change->time_ns > wall->to_ns)
		return;

	struct wall_thread *thread = find_thread(wall, change->pid, change->tid);

	if (thread->state == THREAD_ENDED) {
		thread->history.since_ns = change->time_ns;
		thread->history.len = 0;
	}
	advance(wall, thread, change->time_ns, INTERN_NONE);
	thread->state = change->state;
	thread->changed_ns = change->time_ns;
	if (thread->state == THREAD_RUNNING || thread->state == THREAD_ENDED)
		thread->left.len = 0;
	if (thread->state == THREAD_ENDED) {
		wall_settle(wall, thread);
		charge_run(wall, thread, thread->since_ns);
		thread->last_run.len = 0;
		thread->has_cpu = false;
	}
}

static void set_stack(struct wall_stack *stack, const uint32_t *frames, size_t depth, size_t most)
{
	stack->len = 0;
	for (size_t i = 0; i < MIN(depth, most); i++)
		vec_push(stack, frames[i]);
	if (depth > most)
		vec_push(stack, FRAME_CUT);
}

void wall_add(struct wall *wall, const struct sink_sample *sample, const uint32_t *frames,
	      size_t depth)
{
	if (sample->time_ns > wall->to_ns)
		return;

	struct wall_thread *thread = find_thread(wall, sample->pid, sample->tid);

	advance(wall, thread, sample->time_ns, INTERN_NONE);
	thread->left.len = 0;
	if (sample->leaving) {
		set_stack(&thread->left, frames, depth, UNWIND_MAX_DEPTH - 2);
	} else if (thread->state != THREAD_ENDED) {
		/* It is running, even if the news of that was lost. */
		thread->state = THREAD_RUNNING;
		if (!thread->run_ns)
			return;
		set_stack(&thread->last_run, frames, depth, depth);
		thread->last_cpu = sample->cpu;
		thread->has_cpu = sample->has_cpu;
		wall_gil_note(wall, thread, sample->time_ns);
		charge_run(wall, thread, sample->time_ns);
	}
}

bool wall_awaits(const struct wall *wall, const struct sink_sample *sample)
{
	const struct wall_thread *thread = idmap_find(&wall->threads, sample->wakee);

	return thread && sample->time_ns <= wall->to_ns &&
	       (thread->state == THREAD_RUNNING ||
		(thread->state == THREAD_BLOCKED && thread->waking.time_ns <= thread->changed_ns));
}

void wall_wake(struct wall *wall, const struct sink_sample *sample, uint32_t step)
{
	struct wall_thread *thread = idmap_find(&wall->threads, sample->wakee);
	const struct wall_thread *holder =
		sample->in_interrupt ? wall_gil_holder(wall, thread) : NULL;
	/* A waker outside our PID namespace has an id of 0, and must not pass for an interrupt. */
	uint32_t waker = sample->in_interrupt ? 0 : sample->tid ?: UINT32_MAX;

	if (holder) {
		waker = holder->tid;
		step = causes_add_step(wall->causes,
				       processes_find(wall->processes, holder->pid, waker).thread,
				       holder->last_run.at, holder->last_run.len);
	}
	thread->waking = (struct wall_waking){sample->time_ns, step, waker};
}

void wall_flush(struct wall *wall, uint64_t now_ns)
{
	const uint32_t unfinished = wall_mark_step(wall, FRAME_UNFINISHED);

	idmap_each(struct wall_thread, thread, &wall->threads) {
		/* It is still off the CPU, so an earlier waking was not for this wait. */
		if (thread->state == THREAD_BLOCKED && thread->waking.time_ns <= thread->changed_ns)
			thread->waking.time_ns = 0;
		advance(wall, thread, now_ns, unfinished);
		wall_settle(wall, thread);
		charge_run(wall, thread, thread->since_ns);
	}
}

void wall_forget(struct wall *wall)
{
	idmap_each(struct wall_thread, thread, &wall->threads) {
		thread->history.len = 0;
		thread->waking.time_ns = 0;
	}
}

struct held_frames wall_frames(const struct wall *wall)
{
	struct held_frames held = {0};

	idmap_each(struct wall_thread, thread, &wall->threads) {
		vec_each(frame, &thread->left)
			vec_push(&held, frame);
		vec_each(frame, &thread->last_run)
			vec_push(&held, frame);
	}
	return held;
}

uint64_t wall_running_ns(const struct wall *wall)
{
	return wall->running_ns;
}

/* Every wait ends in the same few functions of the scheduler, and their caller says more. */
static size_t skip_scheduler(const struct frame_use *uses, const uint32_t *frames, size_t depth)
{
	size_t after = 1;

	for (size_t i = 1; i < depth; i++) {
		if (uses[frames[i]].in_scheduler)
			after = i + 1;
		else if (after > 1)
			break;
	}
	return after;
}

size_t wall_name_mark(struct profile *profile, const struct frame_use *uses, const uint32_t *frames,
		      size_t depth, uint32_t *locations)
{
	static const char *const names[] = {[FRAME_RUNNING] = "running",
					    [FRAME_BLOCKED] = "blocked",
					    [FRAME_PREEMPTED] = "preempted"};
	const uint32_t mark = frames[0];
	const size_t caller = skip_scheduler(uses, frames, depth);
	const char *place = NULL;

	if (mark == FRAME_BLOCKED && caller < depth)
		place = profile_text(
			profile,
			profile_real_function(profile, profile_location(profile, locations[caller]))
				->name);

	scoped(freep) char *name = place ? xasprintf("[%s in %s]", names[mark], place)
					 : xasprintf("[%s]", names[mark]);

	locations[caller - 1] = profile_add_location(
		profile, 0, 0, &(struct profile_line){namer_add_plain(profile, name), 0}, 1);
	return caller - 1;
}
