#include "symbol/procfs.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "base/untrusted.h"
#include "target/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	LARGEST_MAPS = 256 << 20,
	LARGEST_TEXT = 1 << 20,
};

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_map(const char *at, struct procfs_map *map, bool *executable)
{
	if (!number_scan(&at, 16, &map->start) || *at++ != '-' ||
	    !number_scan(&at, 16, &map->end) || strnlen(at, 6) < 6)
		return false;
	*executable = at[3] == 'x';
	map->shared = at[4] == 's';
	at += 6;
	if (!number_scan(&at, 16, &map->offset) || *at++ != ' ')
		return false;
	at = strchrnul(at, ' ');
	if (*at++ != ' ' || !number_scan(&at, 10, &map->inode))
		return false;
	map->path = at + strspn(at, " ");
	return true;
}

/* Anonymous code between two parts of one file is a copy of that file's; see `file_start`. */
static void adopt_copies(struct procfs_maps *maps, const struct procfs_map *before,
			 const struct procfs_map *after, uint64_t file_start)
{
	for (size_t i = maps->len; i-- && maps->at[i].start >= before->end;) {
		struct procfs_map *copy = &maps->at[i];

		if (!*copy->path)
			*copy = (struct procfs_map){copy->start, copy->end,
						    0,           after->inode,
						    after->path, .file_start = file_start};
	}
}

void procfs_parse_maps(struct procfs_maps *maps)
{
	struct procfs_map file = {0};
	uint64_t file_start = 0;
	char *rest = maps->text.at;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		struct procfs_map map = {0};
		bool executable = false;

		if (!parse_map(line, &map, &executable))
			continue;
		if (map.inode) {
			if (!map.offset || map.inode != file.inode)
				file_start = map.offset ? 0 : map.start;
			else if (file_start)
				adopt_copies(maps, &file, &map, file_start);
			file = map;
		}
		if (executable || maps->with_data)
			vec_push(maps, map);
	}
}

struct error *procfs_read_maps(uint32_t tid, struct procfs_maps *maps)
{
	scoped(freep) char *path = xasprintf("/proc/%" PRIu32 "/maps", tid);

	procfs_maps_free(maps);
	TRY(file_read(path, LARGEST_MAPS, &maps->text));
	procfs_parse_maps(maps);
	return NULL;
}

const struct procfs_map *procfs_find_map(const struct procfs_maps *maps, uint64_t address)
{
	vec_each(map, maps) {
		if (map->start <= address && address < map->end)
			return map;
	}
	return NULL;
}

void procfs_maps_free(struct procfs_maps *maps)
{
	vec_free(maps);
	bytes_free(&maps->text);
}

static int reach(uint32_t pid, const char *name)
{
	scoped(freep) char *path = xasprintf("/proc/%" PRIu32 "/%s", pid, name);

	return open(path, O_PATH | O_CLOEXEC);
}

int procfs_reach_root(uint32_t pid)
{
	return reach(pid, "root");
}

int procfs_reach_path(uint32_t pid, const char *path)
{
	scoped(closep) int root = procfs_reach_root(pid);

	return root < 0 ? -1 : untrusted_find(root, path, 0);
}

int procfs_reach_program(uint32_t pid)
{
	return reach(pid, "exe");
}

/* The name must have the mapping's present bounds, which mprotect() may have changed. */
int procfs_reach_mapping(uint32_t pid, uint64_t address)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	error_discard(procfs_read_maps(pid, &maps));

	const struct procfs_map *map = procfs_find_map(&maps, address);

	if (!map) {
		errno = ENOENT;
		return -1;
	}

	scoped(freep) char *name =
		xasprintf("map_files/%" PRIx64 "-%" PRIx64, map->start, map->end);

	return reach(pid, name);
}

static void add_numbers(const struct strings *names, struct procfs_ids *ids)
{
	uint64_t id = 0;

	vec_each(name, names) {
		if (number_parse(*name, &id))
			vec_push(ids, (uint32_t)id);
	}
}

static struct procfs_ids list_ids(const char *folder)
{
	scoped(strings_free) struct strings names = {0};
	struct procfs_ids ids = {0};

	error_discard(file_list(folder, &names));
	add_numbers(&names, &ids);
	return ids;
}

struct procfs_ids procfs_processes(void)
{
	return list_ids("/proc");
}

struct procfs_ids procfs_threads(uint32_t pid)
{
	scoped(freep) char *folder = xasprintf("/proc/%" PRIu32 "/task", pid);

	return list_ids(folder);
}

void procfs_cgroup_members(int cgroup, struct procfs_ids *pids)
{
	scoped(strings_free) struct strings folders = {0};

	strings_add(&folders, "/proc/self/fd/%d", cgroup);
	for (size_t i = 0; i < folders.len; i++) {
		scoped(freep) char *path = xasprintf("%s/cgroup.procs", folders.at[i]);
		scoped(bytes_free) struct bytes text = {0};
		scoped(strings_free) struct strings lines = {0};
		scoped(strings_free) struct strings entries = {0};

		/* Most entries are files, and drop out here. */
		if (error_discard(file_read(path, LARGEST_MAPS, &text)))
			continue;
		strings_split(&lines, text.at, "\n");
		add_numbers(&lines, pids);
		error_discard(file_list(folders.at[i], &entries));
		vec_each(entry, &entries)
			strings_add(&folders, "%s/%s", folders.at[i], *entry);
	}
}

void procfs_ids_free(struct procfs_ids *ids)
{
	vec_free(ids);
}

struct bytes procfs_bytes(uint32_t tid, const char *name)
{
	scoped(freep) char *path = xasprintf("/proc/%" PRIu32 "/%s", tid, name);
	struct bytes text = {0};

	return error_discard(file_read(path, LARGEST_TEXT, &text)) ? (struct bytes){0} : text;
}

char *procfs_text(uint32_t tid, const char *name)
{
	return procfs_bytes(tid, name).at;
}

int64_t procfs_clock_shift_ns(void)
{
	scoped(bytes_free) struct bytes text = {0};
	struct stat ours, theirs;
	char *rest;

	/* The file describes our children's namespace, which need not be ours. */
	if (stat("/proc/self/ns/time", &ours) || stat("/proc/self/ns/time_for_children", &theirs) ||
	    ours.st_ino != theirs.st_ino ||
	    error_discard(file_read("/proc/self/timens_offsets", LARGEST_TEXT, &text)))
		return 0;

	/* Its first line has the clock's name or number, then seconds and nanoseconds. */
	const int64_t seconds = strtoll(text.at + strcspn(text.at, " "), &rest, 10);

	return seconds * (int64_t)NS_PER_SECOND + strtoll(rest, NULL, 10);
}

/* What follows the key and its colon, or "". The kernel escapes any newline in a task's name. */
static const char *status_line(const char *status, const char *key)
{
	scoped(freep) char *start = xasprintf("\n%s:", key);
	const char *at = status ? strstr(status, start) : NULL;

	return at ? at + strlen(start) : "";
}

bool procfs_status(uint32_t tid, const char *key, uint64_t *value)
{
	scoped(freep) char *text = procfs_text(tid, "status");
	bool found = false;

	for (const char *at = status_line(text, key); *at++ == '\t' && number_scan(&at, 10, value);)
		found = true;
	return found;
}

/* Of the real, effective, saved and file-system ids, gives the first that is not root's. */
static bool read_id(const char *at, id_t *id)
{
	uint64_t number = 0;
	bool found = false;

	while (!number && *at++ == '\t' && number_scan(&at, 10, &number))
		found = true;
	*id = (id_t)number;
	return found;
}

static bool shares_our_root(uint32_t pid)
{
	scoped(closep) int root = procfs_reach_root(pid);
	struct stat theirs;

	return !fstat(root, &theirs) && file_is_at("/", &theirs);
}

bool procfs_identity(uint32_t pid, struct identity *identity)
{
	scoped(freep) char *text = procfs_text(pid, "status");
	const char *groups = status_line(text, "Groups");

	*identity = (struct identity){0};
	if (!read_id(status_line(text, "Uid"), &identity->uid) ||
	    !read_id(status_line(text, "Gid"), &identity->gid))
		return false;
	identity_add_groups(identity, groups + (*groups == '\t'));
	/* An ordinary user's own containers, as Apptainer's are, run that user's own programs. */
	identity->contained = !geteuid() && !shares_our_root(pid);
	return true;
}

bool procfs_read_times(uint32_t id, bool whole_process, struct procfs_times *times)
{
	struct task_state task;

	if (task_read((pid_t)id, whole_process ? 0 : (pid_t)id, &task))
		return false;
	*times = (struct procfs_times){task.own_time.user_ns + task.reaped_time.user_ns,
				       task.own_time.system_ns + task.reaped_time.system_ns,
				       clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
					       task.start_ns,
				       task.reaped_time.user_ns, task.reaped_time.system_ns};
	return true;
}
