#include "sample/roster.h"

#include "arch/unwind.h"
#include "base/text.h"
#include "symbol/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Each of these may move the others of its kind. */
static struct roster_process *find_process(struct roster *roster, uint32_t pid)
{
	const uint32_t index = intern_add(&roster->pids, &pid, sizeof(pid));

	if (index == roster->processes.len)
		vec_push(&roster->processes, {0});
	return &roster->processes.at[index];
}

static struct roster_thread *find_thread(struct roster *roster, uint32_t tid)
{
	const uint32_t index = intern_add(&roster->tids, &tid, sizeof(tid));

	if (index == roster->threads.len)
		vec_push(&roster->threads, {0});
	return &roster->threads.at[index];
}

static struct roster_thread *add_thread(struct roster *roster, uint32_t pid, uint32_t tid)
{
	struct roster_thread *thread = find_thread(roster, tid);

	if (!thread->alive || thread->pid != pid)
		find_process(roster, pid)->threads++;
	thread->pid = pid;
	thread->alive = true;
	thread->ended = false;
	return thread;
}

static void tell_state(const struct roster *roster, uint32_t pid, uint32_t tid,
		       enum sink_thread_state state, uint64_t time_ns)
{
	if (roster->wall)
		sink_tell(roster->sink, SINK_STATE, pid, tid, .state = state, .time_ns = time_ns);
}

void roster_begin(struct roster *roster, uint32_t pid)
{
	add_thread(roster, pid, pid)->sampled = true;
	find_process(roster, pid)->known = true;
}

static bool read_mappings(const struct roster *roster, uint32_t pid, uint32_t tid)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	error_discard(procfs_read_maps(tid, &maps));
	vec_each(map, &maps) {
		const struct sink_mapping mapping = {.start = map->start,
						     .size = map->end - map->start,
						     .offset = map->offset,
						     .path = map->path,
						     .file_start = map->file_start,
						     .inode = map->inode};

		sink_tell(roster->sink, SINK_MAP, pid, .mapping = &mapping);
	}
	return maps.len;
}

static void read_name(const struct roster *roster, uint32_t pid, uint32_t tid)
{
	scoped(freep) char *name = procfs_text(tid, "comm");

	if (!name || !*name)
		return;
	name[strlen(name) - 1] = '\0';
	sink_tell(roster->sink, SINK_NAME, pid, tid, .name = name);
}

void roster_read(struct roster *roster, uint32_t pid, uint64_t time_ns)
{
	scoped(procfs_ids_free) struct procfs_ids tids = procfs_threads(pid);
	bool mapped = false;

	find_process(roster, pid)->known = true;
	/* The kernel gives 0 for an idle CPU, and -1 for a task so far gone that it has no id. */
	if (!pid || pid == UINT32_MAX)
		sink_tell(roster->sink, SINK_NAME, pid, pid, .name = pid ? "[exiting]" : "swapper");
	vec_each(tid, &tids) {
		/* If the first thread has ended, only the others still show the mappings. */
		mapped = mapped || read_mappings(roster, pid, *tid);
		read_name(roster, pid, *tid);
		if (find_thread(roster, *tid)->ended)
			continue;
		add_thread(roster, pid, *tid);
		if (roster->all_sampled)
			roster_watch(roster, pid, *tid, time_ns);
	}
	find_process(roster, pid)->stranger = !mapped;
}

/* The line ends with the stack pointer and the program counter. The thread is not disturbed. */
static void read_blocked_stack(const struct roster *roster, struct sink_sample sample,
			       const char *call)
{
	const char *pc = strrchr(call, ' ');
	const char *sp = pc ? memrchr(call, ' ', (size_t)(pc - call)) : NULL;
	uint64_t regs[UNWIND_REGS] = {0};

	if (!sp)
		return;
	regs[UNWIND_NATIVE->sp] = strtoull(sp, NULL, 16);
	regs[UNWIND_NATIVE->pc] = sample.address = strtoull(pc, NULL, 16);

	scoped(freep) char *path = xasprintf("/proc/%" PRIu32 "/mem", sample.tid);
	scoped(closep) int memory = open(path, O_RDONLY | O_CLOEXEC);
	scoped(freep) void *bytes = xcalloc(roster->stack_bytes, 1);
	const ssize_t size =
		pread(memory, bytes, roster->stack_bytes, (off_t)regs[UNWIND_NATIVE->sp]);

	sample.stack = &(struct sink_stack){regs, bytes, size > 0 ? (size_t)size : 0};
	sample.leaving = sample.few_regs = true;
	if (sample.address)
		roster->sink->add(roster->sink, &sample);
}

void roster_watch(struct roster *roster, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	struct roster_thread *thread = find_thread(roster, tid);

	thread->sampled = true;
	if (!roster->wall || !thread->alive)
		return;

	scoped(freep) char *status = procfs_text(tid, "status");
	const char *state = status ? strstr(status, "\nState:\t") : NULL;
	const char letter = (state ? state + strlen("\nState:\t") : "X")[0];

	if (letter == 'Z' || letter == 'X')
		return;
	tell_state(roster, pid, tid, letter == 'R' ? THREAD_RUNNING : THREAD_BLOCKED, time_ns);

	scoped(freep) char *call = letter == 'R' ? NULL : procfs_text(tid, "syscall");

	if (call)
		read_blocked_stack(roster,
				   (struct sink_sample){.pid = pid, .tid = tid, .time_ns = time_ns},
				   call);
}

const struct roster_thread *roster_meet(struct roster *roster, uint32_t pid, uint32_t tid,
					uint64_t time_ns)
{
	if (roster->attached && !find_process(roster, pid)->known)
		roster_read(roster, pid, time_ns);

	struct roster_thread *thread = find_thread(roster, tid);

	/* On a whole CPU, a thread is still seen for a moment after its exit record. */
	thread->ended |= !tid || tid == UINT32_MAX;
	return thread;
}

bool roster_is_stranger(struct roster *roster, uint32_t pid)
{
	return find_process(roster, pid)->stranger;
}

void roster_fork(struct roster *roster, const struct roster_change *change)
{
	const bool parent_sampled =
		roster_meet(roster, change->parent, change->parent_tid, change->time_ns)->sampled;

	if (change->pid != change->parent) {
		const bool stranger = roster_is_stranger(roster, change->parent);

		sink_tell(roster->sink, SINK_FORK, change->pid, .parent = change->parent);
		*find_process(roster, change->pid) =
			(struct roster_process){.known = true, .stranger = stranger, .young = true};
		find_thread(roster, change->tid)->alive = false;
	}

	struct roster_thread *thread = add_thread(roster, change->pid, change->tid);

	thread->births++;
	thread->sampled = roster->all_sampled || (parent_sampled && roster->inherit);
	if (thread->sampled)
		tell_state(roster, change->pid, change->tid, THREAD_PREEMPTED, change->time_ns);
}

bool roster_exit(struct roster *roster, const struct roster_change *change)
{
	struct roster_process *process = find_process(roster, change->pid);
	struct roster_thread *thread = find_thread(roster, change->tid);
	const bool counted = thread->alive && process->threads;

	roster->ended_threads += !thread->ended;
	thread->alive = false;
	thread->ended = true;
	tell_state(roster, change->pid, change->tid, THREAD_ENDED, change->time_ns);
	return counted && --process->threads == 0;
}

/* A thread that execs takes its process's id, and no record says that its old one is gone. */
void roster_exec(struct roster *roster, uint32_t pid, uint64_t time_ns)
{
	const bool took_over = find_thread(roster, pid)->ended;

	for (size_t i = 0; took_over && i < roster->threads.len; i++) {
		const uint32_t tid = *(const uint32_t *)roster->tids.keys.at[i].bytes;

		if (roster->threads.at[i].alive && roster->threads.at[i].pid == pid)
			roster_exit(roster,
				    &(struct roster_change){pid, .tid = tid, .time_ns = time_ns});
	}
	sink_tell(roster->sink, SINK_EXEC, .pid = pid);
	find_process(roster, pid)->known = true;
	find_process(roster, pid)->stranger = false;

	struct roster_thread *thread = add_thread(roster, pid, pid);

	thread->births += took_over;
	thread->sampled |= roster->all_sampled;
	if (thread->sampled)
		tell_state(roster, pid, pid, THREAD_RUNNING, time_ns);
}

size_t roster_survivors(const struct roster *roster)
{
	size_t count = 0;

	vec_each(process, &roster->processes)
		count += process->threads > 0;
	return count;
}

void roster_free(struct roster *roster)
{
	intern_free(&roster->pids);
	intern_free(&roster->tids);
	vec_free(&roster->processes);
	vec_free(&roster->threads);
}
