/* The collector's record of processes, threads and what they have mapped. */
#include "profile/collector_state.h"

static void start_image(struct collector *collector, struct process *process, uint32_t pid,
			uint32_t name)
{
	vec_free(&process->space);
	process->program = CODE_ID_ANONYMOUS;
	process->image = (uint32_t)collector->images.len;
	process->token = ++collector->last_token;
	vec_push(&collector->images, {pid, name});
}

/* Finding a new process moves the others. */
static struct process *find_process(struct collector *collector, uint32_t pid)
{
	const uint32_t index = intern_add(&collector->pids, &pid, sizeof(pid));

	if (index == collector->processes.len)
		start_image(collector, vec_push(&collector->processes, {.image = 0}), pid, 0);
	return &collector->processes.at[index];
}

static uint32_t find_thread(struct collector *collector, uint32_t pid, uint32_t tid)
{
	const struct process *process = find_process(collector, pid);
	const uint32_t key[] = {pid, tid};
	const uint32_t slot = intern_add(&collector->tids, key, sizeof(key));

	if (slot == collector->current_threads.len)
		vec_push(&collector->current_threads, SIZE_MAX);

	size_t *current = &collector->current_threads.at[slot];

	if (*current == SIZE_MAX || collector->threads.at[*current].image != process->image) {
		*current = collector->threads.len;
		vec_push(&collector->threads,
			 {.tid = tid,
			  .whole = (uint32_t)*current,
			  .image = process->image,
			  .process = (uint32_t)(process - collector->processes.at)});
	}
	return (uint32_t)*current;
}

static bool is_last_thread(const struct collector *collector, uint32_t pid, uint32_t tid)
{
	if (!collector->threads.len)
		return false;

	const struct thread *last = &collector->threads.at[collector->last_thread];

	return last->tid == tid && collector->images.at[last->image].pid == pid &&
	       collector->processes.at[last->process].image == last->image;
}

/* A thread has a further record for each region that it is sampled in. */
static uint32_t find_in_region(struct collector *collector, uint32_t whole)
{
	const uint32_t key[] = {whole, collector->region};
	const uint32_t slot = intern_add(&collector->region_keys, key, sizeof(key));

	if (slot == collector->region_threads.len) {
		struct thread part = collector->threads.at[whole];

		part.region = collector->region;
		part.process_token = 0;
		vec_push(&collector->region_threads, collector->threads.len);
		vec_push(&collector->threads, part);
	}
	return (uint32_t)collector->region_threads.at[slot];
}

uint32_t collector_thread(struct collector *collector, uint32_t pid, uint32_t tid)
{
	if (!is_last_thread(collector, pid, tid))
		collector->last_thread = find_thread(collector, pid, tid);

	const uint32_t index = collector->region ? find_in_region(collector, collector->last_thread)
						 : collector->last_thread;
	struct thread *thread = &collector->threads.at[index];
	const uint32_t process_token = collector->processes.at[thread->process].token;

	if (thread->process_token != process_token) {
		thread->process_token = process_token;
		thread->token = ++collector->last_token;
	}
	return index;
}

void collector_map(struct collector *collector, uint32_t pid, const struct sink_mapping *mapping)
{
	struct process *process = find_process(collector, pid);

	collector_map_code(collector, process, mapping);
	process->token = ++collector->last_token;
}

void collector_fork(struct collector *collector, uint32_t parent, uint32_t child)
{
	const struct process *from = find_process(collector, parent);
	const uint32_t name = collector->images.at[from->image].name;
	const uint32_t program = from->program;
	const struct space space = space_copy(&from->space);
	struct process *to = find_process(collector, child);

	start_image(collector, to, child, name);
	to->space = space;
	to->program = program;
	to->parent = parent;
}

void collector_exec(struct collector *collector, uint32_t pid)
{
	struct process *process = find_process(collector, pid);

	start_image(collector, process, pid, collector->images.at[process->image].name);
}

void collector_exit(struct collector *collector, uint32_t pid)
{
	struct process *process = find_process(collector, pid);

	vec_free(&process->space);
	process->token = ++collector->last_token;
}

void collector_name(struct collector *collector, uint32_t pid, uint32_t tid, const char *name)
{
	const uint32_t index = find_thread(collector, pid, tid);
	struct thread *thread = &collector->threads.at[index];

	thread->name = profile_add_string(collector->profile, name);
	if (tid == pid)
		collector->images.at[thread->image].name = thread->name;
}
