/*
 * Who is to blame for a wait for Python's GIL. The waiter sleeps for 5 ms, is woken by a timer, and
 * asks the holder to let go. The holder does so within microseconds, mostly before the waiter has
 * blocked again, and so no waking names it. But only the holder can run the interpreter, and its
 * samples show that it did.
 */
#include "profile/wall_state.h"

#include <string.h>

static const struct code *code_of(const struct wall *wall, uint32_t frame)
{
	return processes_code_at(wall->processes, processes_frame_at(wall->processes, frame)->code);
}

void wall_gil_note(struct wall *wall, const struct wall_thread *thread, uint64_t time_ns)
{
	if (thread->last_run.len && code_of(wall, *thread->last_run.at)->kind == CODE_PYTHON)
		wall->runners[thread->pid % ARRAY_LEN(wall->runners)] =
			(struct wall_runner){thread->tid, time_ns};
}

static bool is_gil_call(const struct wall *wall, uint32_t frame)
{
	struct module *module = code_of(wall, frame)->module;
	uint64_t address = 0;

	return module && module_open(module) &&
	       module_address(module, processes_frame_at(wall->processes, frame)->offset,
			      &address) &&
	       strstr(module_function(module, address).name ?: "", PYTHON_GIL_CALL);
}

static bool waits_for_gil(const struct wall *wall, const struct wall_stack *stack)
{
	for (size_t i = 1; i < stack->len; i++) {
		if (code_of(wall, stack->at[i])->kind == CODE_PYTHON)
			return is_gil_call(wall, stack->at[i - 1]);
	}
	return false;
}

const struct wall_thread *wall_gil_holder(const struct wall *wall, const struct wall_thread *waiter)
{
	const struct wall_runner *runner = &wall->runners[waiter->pid % ARRAY_LEN(wall->runners)];

	if (waiter->state != THREAD_BLOCKED || runner->time_ns <= waiter->changed_ns)
		return NULL;

	const struct wall_thread *holder = idmap_find(&wall->threads, runner->tid);

	return holder && holder->pid == waiter->pid && holder->last_run.len &&
			       waits_for_gil(wall, &waiter->left)
		       ? holder
		       : NULL;
}
