#include "symbol/jit.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "base/untrusted.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* The shortest useful line in practice; it bounds the table at about twice the file's limit. */
enum {
	MOST_ENTRIES = JIT_MAX_BYTES / 16
};

static bool scan_field(const char **cursor, uint64_t *value)
{
	*cursor = text_after(*cursor, "0x") ?: *cursor;
	if (!number_scan(cursor, 16, value) || **cursor != ' ')
		return false;
	*cursor += strspn(*cursor, " ");
	return true;
}

void jit_parse(struct bytes text, struct jit_map *map)
{
	char *line = text.at;

	map->text = text;
	/* A last line with no newline was cut short when the program died. */
	for (char *end; map->ranges.len < MOST_ENTRIES &&
			(end = memchr(line, '\n', (size_t)(text.at + text.len - line)));
	     line = end + 1) {
		const char *name = line;
		uint64_t start = 0;
		uint64_t size = 0;

		*end = '\0';
		if (!scan_field(&name, &start) || !scan_field(&name, &size) || !*name)
			continue;
		if (end - name > JIT_MAX_NAME)
			line[name - line + JIT_MAX_NAME] = '\0';
		ranges_add(&map->ranges, start, size, (uint64_t)(name - text.at));
	}
	ranges_seal(&map->ranges);
}

struct jit_source jit_source_of(uint32_t pid, uint64_t since_ns)
{
	struct procfs_times times = {.start_ns = since_ns};
	uint64_t inner_pid = pid;
	struct identity user;
	int folder = procfs_reach_path(pid, "/tmp");
	struct stat theirs;
	struct stat ours;

	procfs_read_times(pid, true, &times);
	procfs_status(pid, "NSpid", &inner_pid);
	if (!procfs_identity(pid, &user))
		user = identity_of_user(geteuid());
	/* The map is sought only in the process's own /tmp, where its ids do count. */
	user.contained = false;
	if (folder >= 0 && !fstat(folder, &theirs) && !stat("/tmp", &ours) &&
	    file_is_same(&theirs, &ours))
		closep(&folder);
	return (struct jit_source){xasprintf("/tmp/perf-%" PRIu64 ".map", inner_pid), folder,
				   xmemdup(&user, sizeof(user)), times.start_ns};
}

struct jit_source jit_source_under(const char *root, uint32_t pid, const struct identity *user)
{
	return (struct jit_source){xasprintf("%s/tmp/perf-%" PRIu32 ".map", root, pid), -1,
				   xmemdup(user, sizeof(*user)), 0};
}

void jit_source_free(struct jit_source *source)
{
	if (source->path)
		closep(&source->folder);
	free(take(source->path));
	free(take(source->user));
}

static const char *why_distrusted(const struct stat *status, const struct jit_source *source)
{
	if (status->st_uid != source->user->uid && !identity_is_trusted(status->st_uid))
		return "it belongs to another user";
	if (status->st_nlink > 1)
		return "it is a link to another file";
	if (status->st_size > JIT_MAX_BYTES)
		return "it is larger than the limit of 64 MiB";
	/* File times come from a coarser clock. */
	if ((uint64_t)status->st_mtime + 1 < source->since_ns / NS_PER_SECOND)
		return "it is older than its process";
	return NULL;
}

struct error *jit_read(const struct jit_source *source, struct jit_map *map)
{
	const char *path = source->path;
	struct stat status;
	struct bytes text = {0};
	scoped(closep) int fd =
		untrusted_open_in(source->user, source->folder < 0 ? AT_FDCWD : source->folder,
				  source->folder < 0 ? path : basename(path), O_NOFOLLOW, &status);

	if (fd < 0 && errno != ELOOP && errno != ENOEXEC)
		return errno == ENOENT ? NULL : untrusted_error(errno, source->user, path);

	const char *why = fd >= 0          ? why_distrusted(&status, source)
			  : errno == ELOOP ? "it is a symbolic link"
					   : "it is not a regular file";

	if (why)
		return error_new(ERROR_INPUT, "%s was not read: %s", path, why);
	TRY(file_read_fd(fd, path, JIT_MAX_BYTES, &text));
	jit_parse(text, map);
	return NULL;
}

const char *jit_find(const struct jit_map *map, uint64_t address)
{
	const struct range *range = ranges_find(&map->ranges, address);

	return range ? map->text.at + range->value : NULL;
}

void jit_free(struct jit_map *map)
{
	bytes_free(&map->text);
	vec_free(&map->ranges);
}
