/*
 * Gives each wait its cause. Two things would hide the thread that is really to blame:
 *
 * - In a queue for a lock, the holder wakes only the first, which later wakes the second. So while
 *   a waker was itself waiting at the same point, the cause of its wait is that of ours.
 * - A wait with a time limit is ended by a timer, and is then started again. So a wait that an
 *   interrupt ends is held back, and if it is resumed, it is also given the next one's cause.
 */
#include "profile/wall_state.h"

#include "base/saturate.h"

#include <string.h>
#include <sys/param.h>

enum {
	SMALL_PART = 16, /* less than one part in this many of a wait is not followed further */
	/* A brief wait has a short cause, or threads that take turns would fill memory. */
	BRIEF_NS = 1000000,
	BRIEF_STEPS = 3,
	MOST_INTERRUPTED = 64,
};

static void mark_stack(struct wall *wall, uint32_t mark, const uint32_t *frames, size_t depth)
{
	wall->marked.len = 0;
	vec_push(&wall->marked, mark);
	for (size_t i = 0; i < depth; i++)
		vec_push(&wall->marked, frames[i]);
}

/* The kernel's frames are left out, since /proc gives them in another form than samples do. */
static uint32_t point_of(const struct wall *wall, const struct wall_stack *stack)
{
	const struct processes *processes = wall->processes;
	const uint32_t *frame = stack->at;
	size_t left = stack->len;
	uint32_t hash = 0;

	for (; left &&
	       processes_code_at(processes, processes_frame_at(processes, *frame)->code)->kind ==
		       CODE_KERNEL;
	     left--)
		frame++;
	while (left--)
		hash = (uint32_t)(((uint64_t)hash << 32 | frame[left]) *
					  UINT64_C(0x9e3779b97f4a7c15) >>
				  32);
	return hash;
}

/* It goes to the stack in hand. */
static void charge_part(struct wall *wall, struct wall_thread *thread, struct history_entry wait,
			bool counts_wait)
{
	const struct wall_charge charge = {
		{thread->pid, thread->tid, wait.from_ns, .weight = wait.part.ns},
		wall->marked.at,
		wall->marked.len,
		wall_count(wall, &thread->spare_wait_ns, wait.part.ns),
		wait.to_ns - wait.from_ns,
		wait.part.cause,
		counts_wait};

	history_add(&thread->history, wait);
	wall->charge(wall->arg, &charge);
}

/* What a waker did during a wait. Small parts are joined, and those that stay small are dropped. */
static void recall(const struct wall *wall, const struct wall_thread *waker,
		   const struct history_entry *wait, struct history_parts *parts)
{
	const uint64_t small = (wait->to_ns - wait->from_ns) / SMALL_PART;
	uint64_t ran = excess(wait->to_ns, MAX(wait->from_ns, waker->history.since_ns));
	struct history_parts all;
	size_t kept = 0;

	history_between(&waker->history, wait->from_ns, wait->to_ns, &all);
	for (struct history_part *part = all.at; part < all.at + all.len; part++) {
		ran = excess(ran, part->ns);
		part->cause = part->ns > small ? part->cause : CAUSE_UNKNOWN;
		history_parts_add(parts, *part);
	}
	history_parts_add(parts, (struct history_part){wall_mark_step(wall, FRAME_RUNNING),
						       CAUSE_UNKNOWN, .ns = ran});
	for (size_t i = 0; i < parts->len; i++) {
		if (parts->at[i].ns > small)
			parts->at[kept++] = parts->at[i];
	}
	parts->len = kept;
}

static void append(struct cause *cause, const uint32_t *steps, size_t count)
{
	for (size_t i = 0; i < count && cause->count < PROFILE_MAX_STEPS; i++)
		cause->steps[cause->count++] = steps[i];
}

/* Continues a cause with the waker, and with what that was `doing` for a part of the wait. */
static uint32_t follow(const struct wall *wall, const struct history_entry *wait,
		       struct cause cause, uint32_t waker, const struct history_part *doing)
{
	const struct cause rest = causes_at(wall->causes, doing->cause);
	size_t first = 0;

	if (!doing->point || doing->point != wait->part.point || !rest.count)
		append(&cause, (uint32_t[]){waker, doing->step}, 2);
	else if (rest.count > 2 && rest.steps[1] == wall_mark_step(wall, FRAME_RESUMED))
		first = 2;
	append(&cause, rest.steps + first, rest.count - first);
	if (wait->to_ns - wait->from_ns < BRIEF_NS)
		cause.count = MIN(cause.count, BRIEF_STEPS);
	return causes_add(wall->causes, cause);
}

/* Each part's cause starts as `cause` does, and goes on with that waking. */
static void charge_parts(struct wall *wall, struct wall_thread *thread, struct history_entry wait,
			 struct cause cause, struct wall_waking waking)
{
	const struct wall_thread *waker = idmap_find(&wall->threads, waking.tid);
	uint64_t left = wait.to_ns - wait.from_ns;
	struct history_parts parts;

	parts.len = 0;
	if (waker && waker != thread)
		recall(wall, waker, &wait, &parts);
	for (size_t i = 0; i < parts.len && left; i++) {
		wait.part.cause = follow(wall, &wait, cause, waking.step, &parts.at[i]);
		wait.part.ns = MIN(parts.at[i].ns, left);
		charge_part(wall, thread, wait, !i);
		left -= wait.part.ns;
	}
	if (!left)
		return;
	append(&cause, &waking.step, 1);
	wait.part.cause = causes_add(wall->causes, cause);
	wait.part.ns = left;
	charge_part(wall, thread, wait, !parts.len);
}

/* Charges the first `count` that were held back. `next` ended the wait that resumed them. */
static void release(struct wall *wall, struct wall_thread *thread, size_t count,
		    const struct wall_waking *next)
{
	if (!count)
		return;
	for (const struct history_entry *wait = thread->interrupted.at;
	     wait < thread->interrupted.at + count; wait++) {
		size_t depth = 0;
		const struct cause_step *step = causes_step(wall->causes, wait->part.step, &depth);

		mark_stack(wall, FRAME_BLOCKED, step->frames + 1, depth - 1);
		if (next)
			charge_parts(
				wall, thread, *wait,
				(struct cause){
					2, {wait->part.cause, wall_mark_step(wall, FRAME_RESUMED)}},
				*next);
		else
			charge_parts(wall, thread, *wait, (struct cause){0},
				     (struct wall_waking){.step = wait->part.cause});
	}
	thread->interrupted.len -= count;
	memmove(thread->interrupted.at, thread->interrupted.at + count,
		thread->interrupted.len * sizeof(*thread->interrupted.at));
}

void wall_settle(struct wall *wall, struct wall_thread *thread)
{
	release(wall, thread, thread->interrupted.len, NULL);
}

void wall_charge_blocked(struct wall *wall, struct wall_thread *thread, uint64_t from_ns,
			 uint64_t to_ns, struct wall_waking waking)
{
	struct wall_thread *waker = idmap_find(&wall->threads, waking.tid);
	struct history_entry wait = {{.point = point_of(wall, &thread->left)}, from_ns, to_ns};
	const bool resumes = thread->interrupted.len && thread->awake_ns < BRIEF_NS &&
			     thread->interrupted.at->part.point == wait.part.point;
	/* One attempt whose waking was missed must not cut the earlier ones off from the holder. */
	const bool timed_out = waking.time_ns ? !waking.tid : resumes && waking.step == INTERN_NONE;
	const bool held = timed_out && wait.part.point && to_ns - from_ns >= BRIEF_NS;

	thread->awake_ns = 0;
	if (waker)
		wall_settle(wall, waker);
	if (!resumes || !held)
		release(wall, thread, thread->interrupted.len,
			resumes && (waking.tid || !waking.time_ns) ? &waking : NULL);
	if (thread->interrupted.len == MOST_INTERRUPTED)
		release(wall, thread, MOST_INTERRUPTED / 2, NULL);
	mark_stack(wall, FRAME_BLOCKED, thread->left.at, thread->left.len);
	wait.part.step = causes_add_step(wall->causes, NULL, wall->marked.at, wall->marked.len);
	wait.part.cause = waking.step;
	if (held && wait.part.step != INTERN_NONE)
		vec_push(&thread->interrupted, wait);
	else
		charge_parts(wall, thread, wait, (struct cause){0}, waking);
}

void wall_charge_ready(struct wall *wall, struct wall_thread *thread, uint64_t from_ns,
		       uint64_t to_ns)
{
	const struct history_part part = {wall_mark_step(wall, FRAME_PREEMPTED), CAUSE_UNKNOWN,
					  .ns = to_ns - from_ns};

	mark_stack(wall, FRAME_PREEMPTED, thread->left.at, thread->left.len);
	charge_part(wall, thread, (struct history_entry){part, from_ns, to_ns}, true);
}
