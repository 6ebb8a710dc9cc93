/* Forks, execs, exits and names. What has ended is freed, unless a sample still holds it. */
#include "process/processes_state.h"

#include "base/clock.h"
#include "base/text.h"
#include "process/rank.h"
#include "symbol/procfs.h"

#include <argz.h>

enum {
	LONGEST_COMMAND = 4096
};

static void set_text(const struct image *owner, char **field, const char *text)
{
	scoped(freep) char *old = *field;

	*field = text ? xstrndup(text, LONGEST_COMMAND) : NULL;
	*owner->bytes += (text ? strlen(*field) : 0) - (old ? strlen(old) : 0);
}

static void image_release(struct image *image)
{
	if (!image || --image->references)
		return;
	set_text(image, &image->name, NULL);
	set_text(image, &image->command, NULL);
	vec_free(&image->codes);
	*image->bytes -= 2 * sizeof(*image);
	free(image);
}

void thread_hold(struct thread *thread)
{
	thread->references++;
}

void thread_release(struct thread *thread)
{
	if (--thread->references)
		return;
	set_text(thread->image, &thread->name, NULL);
	*thread->image->bytes -= 2 * sizeof(*thread);
	image_release(thread->image);
	free(thread);
}

static void release_thread(void *thread)
{
	thread_release(thread);
}

static void free_process(void *object)
{
	struct process *process = object;

	process->image->over = true;
	image_release(process->image);
	vec_free(&process->space);
	data_free(process);
	generated_leave(process);
	free(process->next_command);
	free(process);
}

static bool expire_thread(void *object)
{
	struct thread *thread = object;

	thread->ended = thread->ended ?: thread->image->over;
	if (!idmap_is_over(&thread->ended))
		return false;
	thread_release(thread);
	return true;
}

static bool expire_process(void *object)
{
	struct process *process = object;

	if (!idmap_is_over(&process->ended))
		return false;
	free_process(process);
	return true;
}

struct processes *processes_new(const struct sample_host *host)
{
	struct processes *processes = xcalloc(1, sizeof(*processes));

	processes->host = *host;
	processes->start_ns = host->live ? clock_ns(CLOCK_REALTIME) : 0;
	processes->most_frames = INT32_MAX;
	code_start(processes);
	data_start(processes);
	generated_start(processes);
	return processes;
}

void processes_free(struct processes *processes)
{
	idmap_free(&processes->by_tid, release_thread);
	idmap_free(&processes->by_pid, free_process);
	code_free(processes);
	intern_free(&processes->data);
	vec_free(&processes->generated.times);
	free(processes);
}

/* The new image has the name and the rank of `from`, which may be NULL. */
static void start_image(struct processes *processes, struct process *process, uint32_t pid,
			const struct image *from)
{
	struct image *image = xcalloc(1, sizeof(*image));

	*image = (struct image){pid, .references = 1, .bytes = &processes->bytes};
	/* Its list of codes and malloc() take about as much again. */
	processes->bytes += 2 * sizeof(*image);
	if (from) {
		set_text(image, &image->name, from->name);
		image->rank = from->rank;
		image->has_rank = from->has_rank;
	}
	if (process->image)
		process->image->over = true;
	image_release(process->image);
	vec_free(&process->space);
	data_free(process);
	generated_leave(process);
	process->holes = (struct process_holes){0};
	process->image = image;
	process->program = CODE_ID_ANONYMOUS;
	process->token = ++processes->last_token;
	process->ended = 0;
}

static struct process *find_process(struct processes *processes, uint32_t pid)
{
	struct process *process = idmap_find(&processes->by_pid, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		start_image(processes, process, pid, NULL);
		idmap_add(&processes->by_pid, pid, process, expire_process);
	}
	return process;
}

static uint64_t thread_id(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

static struct thread *find_thread(struct processes *processes, const struct process *process,
				  uint32_t tid)
{
	struct image *image = process->image;
	struct thread *old = idmap_find(&processes->by_tid, thread_id(image->pid, tid));

	if (old && old->image == image)
		return old;

	struct thread *thread = xcalloc(1, sizeof(*thread));

	*thread = (struct thread){tid, .image = image, .references = 1};
	processes->bytes += 2 * sizeof(*thread);
	image->references++;
	if (old) {
		idmap_replace(&processes->by_tid, thread_id(image->pid, tid), thread);
		thread_release(old);
	} else {
		idmap_add(&processes->by_tid, thread_id(image->pid, tid), thread, expire_thread);
	}
	return thread;
}

/* We hear of a process late. If its name is another by now, so may its program be. */
static void describe(struct image *image)
{
	scoped(bytes_free) struct bytes words = procfs_bytes(image->pid, "cmdline");
	uint64_t rank = 0;
	const bool has_rank = words.len && rank_of_process(image->pid, &rank);
	scoped(freep) char *name = words.len ? procfs_text(image->pid, "comm") : NULL;

	if (!name || !text_equal(text_after(name, image->name ?: "") ?: "", "\n"))
		return;
	/* A server that rewrites its words leaves the rest of their room empty. */
	while (words.len && !words.at[words.len - 1])
		words.len--;
	argz_stringify(words.at, words.len + 1, ' ');
	set_text(image, &image->command, words.at);
	if (has_rank) {
		image->rank = rank;
		image->has_rank = true;
	}
}

/* A server's child starts with its parent's words, and writes its own later. */
static void describe_again(const struct process *process)
{
	struct image *image = process->image;
	const uint64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);

	if (now < image->stale_ns)
		return;
	if (image->stale_ns && !process->ended)
		describe(image);
	image->fresh_for_ns = 2 * image->fresh_for_ns ?: 20 * NS_PER_MS;
	image->stale_ns = now + image->fresh_for_ns;
}

static struct sampled_task find_task(struct processes *processes, uint32_t pid, uint32_t tid)
{
	const struct thread *latest = processes->latest.thread;

	if (latest && latest->tid == tid && latest->image->pid == pid)
		return processes->latest;

	struct process *process = find_process(processes, pid);

	if (!process->image->described && processes->host.live)
		describe(process->image);
	process->image->described = true;
	process->ended = !!process->ended;
	processes->latest = (struct sampled_task){process, find_thread(processes, process, tid)};
	return processes->latest;
}

struct sampled_task processes_find(struct processes *processes, uint32_t pid, uint32_t tid)
{
	const struct sampled_task task = find_task(processes, pid, tid);

	if (task.process->forked && processes->host.live)
		describe_again(task.process);
	return task;
}

static void fork_process(struct processes *processes, uint32_t parent, uint32_t child,
			 uint64_t time_ns)
{
	struct process *from = find_process(processes, parent);

	/* Finding the child must not expire it. */
	from->ended = !!from->ended;

	struct process *to = find_process(processes, child);

	if (to == from)
		return;
	start_image(processes, to, child, from->image);
	set_text(to->image, &to->image->command, from->image->command);
	to->space = space_copy(&from->space);
	to->data = space_copy(&from->data);
	to->program = from->program;
	to->parent = parent;
	to->forked = true;
	generated_fork(processes, from, to, time_ns);
}

static void exec_process(struct processes *processes, struct process *process, uint32_t parent)
{
	scoped(freep) char *command = take(process->next_command);

	start_image(processes, process, process->image->pid, process->image);
	set_text(process->image, &process->image->command, command);
	process->parent = parent ?: process->parent;
	process->forked = parent;
}

static void name_thread(struct processes *processes, const struct process *process,
			const struct sink_change *change)
{
	struct thread *thread = find_thread(processes, process, change->tid);
	struct image *image = thread->image;

	set_text(image, &thread->name, change->name);
	thread->ended = 0;
	if (change->tid != change->pid || text_equal(image->name ?: "", change->name))
		return;
	set_text(image, &image->name, change->name);
	image->described = false;
}

static void fork_task(struct processes *processes, const struct sink_change *change)
{
	const struct image *from = find_process(processes, change->parent)->image;
	const struct thread *parent =
		idmap_find(&processes->by_tid, thread_id(change->parent, change->parent_tid));
	const char *name =
		parent && parent->image == from && parent->name ? parent->name : from->name;
	scoped(freep) char *copy = name ? xstrdup(name) : NULL;

	fork_process(processes, change->parent, change->pid, change->time_ns);
	if (copy && change->tid)
		name_thread(processes, find_process(processes, change->pid),
			    &(struct sink_change){
				    .pid = change->pid, .tid = change->tid, .name = copy});
}

static void change_state(const struct processes *processes, const struct sink_change *change)
{
	struct thread *thread = idmap_find(&processes->by_tid, thread_id(change->pid, change->tid));

	if (thread)
		thread->ended = change->state == THREAD_ENDED;
}

static void change_process(struct processes *processes, struct process *process,
			   const struct sink_change *change)
{
	switch (change->kind) {
	case SINK_MAP:
		code_map(processes, process, change->mapping);
		process->token = ++processes->last_token;
		break;
	case SINK_MAP_DATA:
		data_map(processes, process, change->mapping);
		break;
	case SINK_EXEC:
		exec_process(processes, process, change->parent);
		break;
	case SINK_EXIT:
		/* In a recording, perf writes its samples of time off the CPU after all else. */
		if (processes->host.live && !change->uncertain) {
			vec_free(&process->space);
			data_free(process);
		}
		process->token = ++processes->last_token;
		process->ended = 1;
		break;
	case SINK_NAME:
		name_thread(processes, process, change);
		break;
	case SINK_COMMAND:
		free(process->next_command);
		process->next_command = xstrdup(change->name);
		process->image->has_rank = rank_of_self(&process->image->rank);
		break;
	default:
		break;
	}
}

void processes_change(struct processes *processes, const struct sink_change *change)
{
	if (change->kind == SINK_STATE) {
		change_state(processes, change);
		return;
	}
	processes->latest = (struct sampled_task){0};
	if (change->kind == SINK_FORK)
		fork_task(processes, change);
	else if (change->kind == SINK_MAP_KERNEL)
		code_map_kernel(processes, change->mapping);
	else if (change->kind == SINK_KERNEL_FUNCTION || change->kind == SINK_KERNEL_FUNCTION_GONE)
		code_change_kernel_function(processes, change);
	else if (change->kind != SINK_REGION)
		change_process(processes, find_process(processes, change->pid), change);
}

uint32_t process_token(const struct process *process)
{
	return process->token;
}

const struct sample_host *processes_host(const struct processes *processes)
{
	return &processes->host;
}

size_t processes_bytes(const struct processes *processes)
{
	return processes->bytes;
}
