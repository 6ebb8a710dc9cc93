#include "target/tasks.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "perf/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <unistd.h>

enum {
	FAMILY_MAX = 65536
};

/* An open /proc/PID/stat stays with its task when the number is reused, as a pidfd would. */
struct task_watch {
	int fd;
	bool whole_process;
};

struct task_state {
	char name[sizeof(((struct target_thread *)0)->name)];
	bool ended, stopped;
	bool exiting; /* or ended */
	long threads;
};

static int open_state(pid_t id, pid_t tid)
{
	scoped(freep) char *path = xasprintf("/proc/%d/task/%d/stat", id, tid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static long number_after(const char *field, int spaces, long otherwise)
{
	for (int i = 0; field && i < spaces; i++)
		field = strchr(field + 1, ' ');
	return field ? strtol(field, NULL, 10) : otherwise;
}

static bool read_state(int fd, struct task_state *state)
{
	enum {
		FIELDS_BEFORE_FLAGS = 7, /* after the name; see proc(5) */
		FIELDS_BEFORE_THREADS = 18,
		FLAG_EXITING = 4,
	};
	char text[1024] = "";

	if (TEMP_FAILURE_RETRY(pread(fd, text, sizeof(text) - 1, 0)) <= 0)
		return false;

	const char *name = strchr(text, '(');
	const char *field = strrchr(text, ')');

	if (!name || !field || !field[1])
		return false;
	snprintf(state->name, sizeof(state->name), "%.*s", (int)(field - name - 1), name + 1);
	state->ended = field[2] == 'Z' || field[2] == 'X';
	state->stopped = field[2] == 'T' || field[2] == 't';
	state->exiting = number_after(field, FIELDS_BEFORE_FLAGS, FLAG_EXITING) & FLAG_EXITING;
	state->threads = number_after(field, FIELDS_BEFORE_THREADS, 1);
	return true;
}

/* A process lives on after its first thread has ended. */
static bool is_alive(const struct task_watch *watch)
{
	struct task_state state;

	return read_state(watch->fd, &state) &&
	       (!state.ended || (watch->whole_process && state.threads > 1));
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
	scoped(closep) int fd = open_state(pid, pid);
	struct task_state state;

	return read_state(fd, &state) && !state.exiting && is_proc_ours();
}

bool task_is_going_on(pid_t pid)
{
	scoped(closep) int fd = open_state(pid, pid);
	struct task_state state;

	return read_state(fd, &state) && !state.stopped && !state.ended && is_proc_ours();
}

static struct error *add_thread(struct target_threads *threads, pid_t id, pid_t tid)
{
	scoped(closep) int fd = open_state(id, tid);
	struct task_state state;

	if (fd < 0 && errno != ENOENT && errno != ESRCH)
		return error_errno(errno, "cannot look at thread %d", tid);
	vec_each(thread, threads) {
		if (thread->tid == tid)
			return NULL;
	}
	if (read_state(fd, &state) && !state.ended)
		memcpy(vec_push(threads, {.pid = id, .tid = tid})->name, state.name,
		       sizeof(state.name));
	return NULL;
}

struct error *tasks_add(struct target_threads *threads, struct task_watches *watches, pid_t id,
			bool whole_process)
{
	const char *kind = whole_process ? "process" : "thread";

	TRY(perf_reserve(1));

	const int fd = open_state(id, id);

	if (fd < 0 && errno != ENOENT && errno != ESRCH)
		return error_errno(errno, "cannot look at %s %d", kind, id);
	if (!is_alive(vec_push(watches, {fd, whole_process})))
		return error_hint(error_new(ERROR_NOT_FOUND, "there is no running %s %d", kind, id),
				  "'ps -eL' lists the processes and their threads");
	if (!whole_process)
		return add_thread(threads, id, id);

	scoped(freep) char *folder = xasprintf("/proc/%d/task", id);
	scoped(strings_free) struct strings tids = {0};

	TRY(file_list(folder, &tids));
	vec_each(tid, &tids)
		TRY(add_thread(threads, id, (pid_t)strtol(*tid, NULL, 10)));
	return NULL;
}

bool tasks_alive(struct task_watches *watches)
{
	while (watches->len && !is_alive(&watches->at[watches->len - 1]))
		closep(&watches->at[--watches->len].fd);
	return watches->len;
}

void task_watches_free(struct task_watches *watches)
{
	vec_each(watch, watches)
		closep(&watch->fd);
	vec_free(watches);
}

static void add_children(struct pids *family, pid_t parent)
{
	scoped(freep) char *folder = xasprintf("/proc/%d/task", parent);
	scoped(strings_free) struct strings threads = {0};

	error_discard(file_list(folder, &threads));
	vec_each(thread, &threads) {
		scoped(freep) char *path = xasprintf("%s/%s/children", folder, *thread);
		scoped(bytes_free) struct bytes list = {0};
		uint64_t pid = 0;

		if (error_discard(file_read(path, 8 * FAMILY_MAX, &list)))
			continue;
		for (const char *at = list.at; number_scan(&at, 10, &pid); at += *at == ' ')
			vec_push(family, (pid_t)pid);
	}
}

struct pids tasks_descendants(pid_t pid)
{
	struct pids family = {0};

	add_children(&family, pid);
	for (size_t i = 0; i < family.len && i < FAMILY_MAX; i++)
		add_children(&family, family.at[i]);
	return family;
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
