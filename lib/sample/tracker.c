#include "sample/tracker.h"

#include "arch/unwind.h"
#include "base/idmap.h"
#include "base/text.h"
#include "process/processes.h"
#include "target/tasks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	BLOCKED_STACK_BYTES = (1024 + 128) << 10,
	OUTSIDER_NS = 250000000, /* the longest time between readings of an outsider */
};

/* A thread outside the target. The first of a process stands for its mappings too. */
struct outsider {
	uint64_t met_ns, due_ns; /* when it first woke the target, and is next to be read */
	uint8_t spared;
	char name[32];
};

struct tracked_process {
	uint32_t pid;
	bool known;        /* its mappings have been read or told */
	bool maps_unknown; /* /proc showed none */
	bool seen_to_start;
	bool leader_ended;
	uint8_t spared;
	size_t threads;
};

struct tracker {
	struct sink *sink;
	struct tracker_config config;
	struct idmap processes, threads, outsiders;
	struct procfs_ids newcomers;
};

uint64_t *counter_totals_find(struct counter_totals *totals, uint64_t counter, size_t width)
{
	const uint64_t key[] = {counter, width};
	const size_t before = totals->counters.keys.len;
	const uint32_t number = intern_add(&totals->counters, key, sizeof(key));

	if (number == before) {
		vec_push(&totals->starts, totals->len);
		while (width--)
			vec_push(totals, 0);
	}
	return &totals->at[totals->starts.at[number]];
}

void counter_totals_free(struct counter_totals *totals)
{
	intern_free(&totals->counters);
	vec_free(&totals->starts);
	vec_free(totals);
}

struct tracker *tracker_new(struct sink *sink, const struct tracker_config *config)
{
	return xmemdup(&(struct tracker){sink, .config = *config}, sizeof(struct tracker));
}

static void free_thread(void *thread)
{
	counter_totals_free(&((struct tracked_thread *)thread)->totals);
	free(thread);
}

void tracker_free(struct tracker *tracker)
{
	idmap_free(&tracker->threads, free_thread);
	idmap_free(&tracker->processes, free);
	idmap_free(&tracker->outsiders, free);
	procfs_ids_free(&tracker->newcomers);
	free(tracker);
}

static bool expire_thread(void *object)
{
	struct tracked_thread *thread = object;

	if (!idmap_is_over(&thread->ended))
		return false;
	free_thread(thread);
	return true;
}

static bool expire_process(void *object)
{
	struct tracked_process *process = object;

	process->spared = process->threads ? 0 : process->spared + 1;
	if (process->spared <= 1)
		return false;
	free(process);
	return true;
}

static struct tracked_process *find_process(struct tracker *tracker, uint32_t pid)
{
	struct tracked_process *process = idmap_find(&tracker->processes, pid);

	if (!process) {
		process = xmemdup(&(struct tracked_process){.pid = pid}, sizeof(*process));
		idmap_add(&tracker->processes, pid, process, expire_process);
	}
	return process;
}

static struct tracked_thread *find_thread(struct tracker *tracker, uint32_t tid)
{
	struct tracked_thread *thread = idmap_find(&tracker->threads, tid);

	if (!thread) {
		thread = xmemdup(&(struct tracked_thread){.tid = tid}, sizeof(*thread));
		idmap_add(&tracker->threads, tid, thread, expire_thread);
	}
	return thread;
}

static struct tracked_thread *add_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	struct tracked_thread *thread = find_thread(tracker, tid);

	if (!thread->alive || thread->pid != pid)
		find_process(tracker, pid)->threads++;
	thread->pid = pid;
	thread->alive = true;
	thread->ended = 0;
	return thread;
}

static void tell_state(const struct tracker *tracker, uint32_t pid, uint32_t tid,
		       enum sink_thread_state state, uint64_t time_ns)
{
	sink_tell(tracker->sink, SINK_STATE, pid, tid, .state = state, .time_ns = time_ns);
}

static void start_sampling(struct tracker *tracker, struct tracked_thread *thread)
{
	thread->sampled = true;
	if (tracker->config.wall)
		vec_push(&tracker->newcomers, thread->tid);
}

bool tracker_samples(const struct tracker *tracker, uint32_t tid)
{
	const struct tracked_thread *thread = idmap_find(&tracker->threads, tid);

	return thread && thread->alive && thread->sampled;
}

struct procfs_ids tracker_take_newcomers(struct tracker *tracker)
{
	const struct procfs_ids tids = tracker->newcomers;

	tracker->newcomers = (struct procfs_ids){0};
	return tids;
}

void tracker_begin(struct tracker *tracker, uint32_t pid)
{
	start_sampling(tracker, add_thread(tracker, pid, pid));
	find_process(tracker, pid)->known = true;
}

static bool read_mappings(const struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	error_discard(procfs_read_maps(tid, &maps));
	vec_each(map, &maps) {
		const struct sink_mapping mapping = processes_mapping_of(map);

		sink_tell(tracker->sink, SINK_MAP, pid, .mapping = &mapping);
	}
	return maps.len;
}

static void read_name(const struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	scoped(freep) char *name = procfs_text(tid, "comm");

	if (!name || !*name)
		return;
	name[strlen(name) - 1] = '\0';
	sink_tell(tracker->sink, SINK_NAME, pid, tid, .name = name);
}

void tracker_read(struct tracker *tracker, uint32_t pid, uint64_t time_ns)
{
	scoped(procfs_ids_free) struct procfs_ids tids = procfs_threads(pid);
	bool mapped = false;

	find_process(tracker, pid)->known = true;
	vec_each(tid, &tids) {
		/* If the first thread has ended, only the others still show the mappings. */
		mapped = mapped || read_mappings(tracker, pid, *tid);
		read_name(tracker, pid, *tid);
		if (find_thread(tracker, *tid)->ended)
			continue;
		add_thread(tracker, pid, *tid);
		if (tracker->config.all_sampled)
			tracker_watch(tracker, pid, *tid, time_ns);
	}
	find_process(tracker, pid)->maps_unknown = !mapped;
}

/*
 * A thread's stack may lie just below another's. process_vm_readv() stops at the guard page between
 * them, and /proc/PID/mem does not. So that file is read only where the call is forbidden, and for
 * fewer bytes.
 */
static size_t read_stack(const struct tracker *tracker, uint32_t tid, uint64_t sp, void *bytes)
{
	ssize_t size = process_vm_readv((pid_t)tid, &(struct iovec){bytes, BLOCKED_STACK_BYTES}, 1,
					&(struct iovec){(void *)sp, BLOCKED_STACK_BYTES}, 1, 0);

	if (size < 0) {
		scoped(freep) char *path = xasprintf("/proc/%" PRIu32 "/mem", tid);
		scoped(closep) int memory = open(path, O_RDONLY | O_CLOEXEC);

		size = pread(memory, bytes, tracker->config.stack_bytes, (off_t)sp);
	}
	return size > 0 ? (size_t)size : 0;
}

/* Root sees lines such as "[<0>] pipe_read+0x2f/0x90", and its owner the first of those names. */
static struct strings read_kernel_names(uint32_t tid)
{
	scoped(freep) char *text = procfs_text(tid, "stack") ?: procfs_text(tid, "wchan");
	struct strings names = {0};

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *name = text_after(line, "[<0>] ") ?: line;

		if (*name && *name != '0' && *name != '[')
			strings_add(&names, "%.*s", (int)strcspn(name, "+"), name);
	}
	return names;
}

static void read_blocked_stack(const struct tracker *tracker, struct sink_sample sample)
{
	uint64_t regs[UNWIND_REGS] = {0};

	if (!task_read_blocked((pid_t)sample.tid, &regs[UNWIND_NATIVE->sp], &sample.address))
		return;
	regs[UNWIND_NATIVE->pc] = sample.address;

	scoped(freep) void *bytes = mem_check(malloc(BLOCKED_STACK_BYTES));
	scoped(strings_free) struct strings names =
		tracker->config.with_kernel ? read_kernel_names(sample.tid) : (struct strings){0};

	sample.kernel_names = &names;
	sample.stack = &(struct sink_stack){
		regs, bytes, read_stack(tracker, sample.tid, regs[UNWIND_NATIVE->sp], bytes),
		~(UINT64_C(1) << UNWIND_NATIVE->sp | UINT64_C(1) << UNWIND_NATIVE->pc)};
	sample.leaving = true;
	tracker->sink->add(tracker->sink, &sample);
}

void tracker_watch(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	struct tracked_thread *thread = find_thread(tracker, tid);
	struct task_state state;

	start_sampling(tracker, thread);
	if (!tracker->config.wall || !thread->alive || task_read((pid_t)pid, (pid_t)tid, &state) ||
	    state.ended)
		return;
	tell_state(tracker, pid, tid, state.runnable ? THREAD_RUNNING : THREAD_BLOCKED, time_ns);
	if (!state.runnable)
		read_blocked_stack(tracker, (struct sink_sample){pid, tid, .time_ns = time_ns});
}

struct tracked_thread *tracker_meet(struct tracker *tracker, uint32_t pid, uint32_t tid,
				    uint64_t time_ns)
{
	/*
	 * The kernel gives 0 for an idle CPU and for any task outside our PID namespace, and -1 for
	 * a task so far gone that it has no id.
	 */
	const char *nobody = tracker->config.in_namespace ? "[outside or idle]" : "swapper";
	const bool is_task = pid && pid != UINT32_MAX;
	struct tracked_process *process = find_process(tracker, pid);

	if (!process->known && !is_task)
		sink_tell(tracker->sink, SINK_NAME, pid, pid, .name = pid ? "[exiting]" : nobody);
	if (!process->known && tracker->config.attached)
		tracker_read(tracker, pid, time_ns);
	process->known = true;

	struct tracked_thread *thread = find_thread(tracker, tid);

	if (!tid || tid == UINT32_MAX)
		thread->ended = 1;
	if (!thread->alive)
		thread->pid = pid;
	thread->maps_unknown = process->maps_unknown;
	return thread;
}

static bool expire_outsider(void *object)
{
	struct outsider *outsider = object;

	if (!idmap_is_over(&outsider->spared))
		return false;
	free(outsider);
	return true;
}

static void read_outsider(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	struct outsider *outsider = idmap_find(&tracker->outsiders, tid);

	if (!outsider) {
		outsider = xcalloc(1, sizeof(*outsider));
		outsider->met_ns = time_ns;
		idmap_add(&tracker->outsiders, tid, outsider, expire_outsider);
	}
	outsider->spared = 1;
	if (time_ns <= outsider->due_ns)
		return;
	/* One that is new to us may be about to exec, or be loading its libraries. */
	outsider->due_ns = time_ns + MIN(time_ns - outsider->met_ns, OUTSIDER_NS);

	scoped(freep) char *name = procfs_text(tid, "comm");

	/* Its new name is the only sign that it runs another program. */
	if (name && tid == pid && !text_equal(name, outsider->name))
		sink_tell(tracker->sink, SINK_EXEC, .pid = pid);
	if (name)
		snprintf(outsider->name, sizeof(outsider->name), "%s", name);
	read_name(tracker, pid, tid);
	if (tid != pid)
		return;
	read_mappings(tracker, pid, pid);
	/* We shall not hear of its end, so the sink may drop it once it falls silent. */
	sink_tell(tracker->sink, SINK_EXIT, pid, .uncertain = true);
}

void tracker_meet_waker(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	const struct tracked_process *process = idmap_find(&tracker->processes, pid);

	/* With --no-inherit we hear of a child's birth, and of nothing that it does after. */
	if (process && process->known &&
	    (!process->seen_to_start || tracker->config.inherit || tracker->config.all_sampled))
		return;
	read_outsider(tracker, pid, pid, time_ns);
	read_outsider(tracker, pid, tid, time_ns);
}

void tracker_fork(struct tracker *tracker, const struct task_record *record)
{
	const struct tracked_thread parent =
		*tracker_meet(tracker, record->parent, record->parent_tid, record->time_ns);

	sink_tell(tracker->sink, SINK_FORK, record->pid, record->tid, .parent = record->parent,
		  .parent_tid = record->parent_tid, .time_ns = record->time_ns);
	if (record->pid != record->parent) {
		*find_process(tracker, record->pid) = (struct tracked_process){
			record->pid, .known = true, parent.maps_unknown, .seen_to_start = true};
		find_thread(tracker, record->tid)->alive = false;
	}

	struct tracked_thread *thread = add_thread(tracker, record->pid, record->tid);

	counter_totals_free(&thread->totals);
	thread->sampled = false;
	if (tracker->config.all_sampled || (parent.sampled && tracker->config.inherit)) {
		start_sampling(tracker, thread);
		tell_state(tracker, record->pid, record->tid, THREAD_PREEMPTED, record->time_ns);
	}
}

/* A recording may not name every thread, so a process also lives as long as its first does. */
bool tracker_exit(struct tracker *tracker, const struct task_record *record)
{
	struct tracked_process *process = find_process(tracker, record->pid);
	struct tracked_thread *thread = find_thread(tracker, record->tid);
	const bool counted = thread->alive && process->threads;

	thread->alive = false;
	thread->ended = 1;
	process->leader_ended |= record->tid == record->pid;
	tell_state(tracker, record->pid, record->tid, THREAD_ENDED, record->time_ns);
	return counted && --process->threads == 0 && process->leader_ended;
}

static void end_threads(struct tracker *tracker, uint32_t pid, uint64_t time_ns)
{
	idmap_each(struct tracked_thread, thread, &tracker->threads) {
		if (thread->alive && thread->pid == pid)
			tracker_exit(tracker, &(struct task_record){pid, .tid = thread->tid,
								    .time_ns = time_ns});
	}
}

/* A thread that execs takes its process's id, and no record says that its old one is gone. */
void tracker_exec(struct tracker *tracker, uint32_t pid, uint64_t time_ns)
{
	const bool took_over = find_thread(tracker, pid)->ended;

	if (took_over)
		end_threads(tracker, pid, time_ns);
	sink_tell(tracker->sink, SINK_EXEC, .pid = pid);

	struct tracked_process *process = find_process(tracker, pid);

	process->known = true;
	process->maps_unknown = process->leader_ended = false;

	struct tracked_thread *thread = add_thread(tracker, pid, pid);

	if (took_over)
		counter_totals_free(&thread->totals);
	if (thread->sampled ? took_over : tracker->config.all_sampled)
		start_sampling(tracker, thread);
	if (thread->sampled)
		tell_state(tracker, pid, pid, THREAD_RUNNING, time_ns);
}

void tracker_end_vanished(struct tracker *tracker, uint64_t time_ns)
{
	idmap_each(struct tracked_thread, thread, &tracker->threads) {
		struct task_state state;

		if (thread->pid && !thread->ended &&
		    (task_read((pid_t)thread->pid, (pid_t)thread->tid, &state) || state.exiting))
			tracker_exit(tracker, &(struct task_record){thread->pid, .tid = thread->tid,
								    .time_ns = time_ns});
	}
}

struct procfs_ids tracker_survivors(const struct tracker *tracker, bool only_new)
{
	struct procfs_ids pids = {0};

	idmap_each(struct tracked_process, process, &tracker->processes) {
		if (process->threads && (process->seen_to_start || !only_new))
			vec_push(&pids, process->pid);
	}
	return pids;
}
