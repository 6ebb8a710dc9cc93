#include "target/tasks.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <signal.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_FAULTS = 10,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_REAPED_USER_TIME = 16,
	STAT_REAPED_SYSTEM_TIME = 17,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_CPU = 39,
};

/* The kernel's PF_EXITING and PF_FORKNOEXEC. */
enum {
	FLAG_EXITING = 0x4,
	FLAG_ONLY_FORKED = 0x40,
};

int task_read(pid_t id, pid_t tid, struct task_state *state)
{
	scoped(freep) char *path =
		tid ? xasprintf("/proc/%d/task/%d/stat", id, tid) : xasprintf("/proc/%d/stat", id);
	scoped(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t fields[STAT_CPU + 1] = {0};
	char text[1024] = "";

	*state = (struct task_state){0};
	if (fd < 0 || TEMP_FAILURE_RETRY(read(fd, text, sizeof(text) - 1)) < 0)
		return errno == ENOENT ? ESRCH : errno;

	const char *name = strchr(text, '(');
	char *at = strrchr(text, ')');

	if (!name || !at || !at[1] || !at[2])
		return ESRCH;
	snprintf(state->name, sizeof(state->name), "%.*s", (int)(at - name - 1), name + 1);

	const char letter = at[2];
	const uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);

	at += strlen(") R");
	for (size_t i = STAT_PARENT; i < ARRAY_LEN(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	state->ended = letter == 'Z' || letter == 'X';
	state->stopped = letter == 'T' || letter == 't';
	state->exiting = fields[STAT_FLAGS] & FLAG_EXITING;
	state->only_forked = fields[STAT_FLAGS] & FLAG_ONLY_FORKED;
	state->runnable = letter == 'R';
	state->busy = letter == 'R' || letter == 'D';
	state->has_run = letter != 'R' || fields[STAT_FAULTS] || fields[STAT_USER_TIME] ||
			 fields[STAT_SYSTEM_TIME];
	state->parent = (pid_t)fields[STAT_PARENT];
	state->threads = fields[STAT_THREADS];
	state->start_ns = tick_ns * fields[STAT_START];
	state->cpu = (uint32_t)fields[STAT_CPU];
	state->own_time = (struct task_time){tick_ns * fields[STAT_USER_TIME],
					     tick_ns * fields[STAT_SYSTEM_TIME]};
	/* The kernel gives every thread these figures of its process. */
	if (!tid)
		state->reaped_time = (struct task_time){tick_ns * fields[STAT_REAPED_USER_TIME],
							tick_ns * fields[STAT_REAPED_SYSTEM_TIME]};
	return 0;
}

/* The line is "running", or else it ends with the two registers. */
bool task_read_blocked(pid_t tid, uint64_t *sp, uint64_t *pc)
{
	scoped(freep) char *path = xasprintf("/proc/%d/syscall", tid);
	scoped(bytes_free) struct bytes text = {0};
	const char *last =
		error_discard(file_read(path, 1024, &text)) ? NULL : strrchr(text.at, ' ');
	const char *before = last ? memrchr(text.at, ' ', (size_t)(last - text.at)) : NULL;

	if (!before)
		return false;
	*sp = strtoull(before, NULL, 16);
	*pc = strtoull(last, NULL, 16);
	return *pc;
}

pid_t task_process(pid_t tid)
{
	static const char key[] = "\nTgid:";
	scoped(freep) char *path = xasprintf("/proc/%d/status", tid);
	scoped(bytes_free) struct bytes text = {0};
	const char *line =
		error_discard(file_read(path, 1 << 20, &text)) ? NULL : strstr(text.at, key);

	return line ? (pid_t)strtol(line + strlen(key), NULL, 10) : tid;
}

bool tasks_are_in_namespace(void)
{
	const ino_t first = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
	struct stat space;

	return stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != first;
}

/* In a new PID namespace, /proc may still number the tasks as the old one does. */
static bool is_proc_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool task_is_short_of_exit(pid_t pid)
{
	struct task_state state;

	return !task_read(pid, pid, &state) && !state.exiting && is_proc_ours();
}

bool task_is_going_on(pid_t pid)
{
	struct task_state state;

	return !task_read(pid, pid, &state) && !state.stopped && !state.ended && is_proc_ours();
}

static int by_parent(const void *a, const void *b)
{
	const struct process_link *left = a, *right = b;

	return COMPARE(left->parent, right->parent) ?: COMPARE(left->pid, right->pid);
}

struct process_tree process_tree_read(void)
{
	scoped(strings_free) struct strings names = {0};
	struct process_tree tree = {0};

	if (is_proc_ours())
		error_discard(file_list("/proc", &names));
	vec_each(name, &names) {
		const pid_t pid = (pid_t)strtol(*name, NULL, 10);
		struct task_state state;

		if (pid && !task_read(pid, pid, &state) && (!state.ended || state.threads > 1))
			vec_push(&tree, {state.parent, pid, state.start_ns});
	}
	vec_sort(&tree, by_parent);
	return tree;
}

void process_tree_free(struct process_tree *tree)
{
	vec_free(tree);
}

const struct process_link *process_tree_next(const struct process_tree *tree,
					     const struct process_link *previous, pid_t parent)
{
	const size_t next = previous ? (size_t)(previous - tree->at) + 1
				     : count_up_to(tree->at, tree->len, parent, parent - 1);

	return next < tree->len && tree->at[next].parent == parent ? &tree->at[next] : NULL;
}

/* The tree is not read in one instant, so a reused id could close a loop in it. */
struct pids tasks_descendants(pid_t pid)
{
	scoped(process_tree_free) struct process_tree tree = process_tree_read();
	struct pids family = {0};

	for (size_t i = 0; i <= family.len && i < tree.len; i++) {
		const pid_t parent = i ? family.at[i - 1] : pid;

		process_tree_each_child(child, &tree, parent)
			vec_push(&family, child->pid);
	}
	return family;
}

void tasks_signal_family(pid_t pid, int number)
{
	/* All are found before any is signalled, since orphans leave the tree. */
	struct pids family = tasks_descendants(pid);

	kill(pid, number);
	vec_each(member, &family)
		kill(*member, number);
	vec_free(&family);
}

/* The controller is in the unified hierarchy unless a version 1 mount has claimed it. */
static char *find_hierarchy(FILE *mounts)
{
	char *top = NULL;

	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		if ((text_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event")) ||
		    (text_equal(mount->mnt_type, "cgroup2") && !top)) {
			free(top);
			top = xstrdup(mount->mnt_dir);
		}
	}
	return top;
}

struct error *cgroup_open(const char *name, int *fd)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	if (!mounts)
		return error_errno(errno, "cannot read /proc/self/mounts");

	scoped(freep) char *top = find_hierarchy(mounts);

	endmntent(mounts);
	if (!top)
		return error_hint(error_new(ERROR_NOT_FOUND, "no cgroup hierarchy is mounted"),
				  "mount one: mount -t cgroup2 none /sys/fs/cgroup");

	const char *inside = text_after(name, top) ?: name;
	scoped(freep) char *path = xasprintf("%s/%s", top, inside + strspn(inside, "/"));

	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_hint(error_errno(errno, "cannot open the cgroup %s", path),
				  "name a folder under %s; /proc/PID/cgroup gives a process's own",
				  top);
	return NULL;
}
