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

static bool scan_field(const char **cursor, uint64_t *value)
{
	*cursor = text_after(*cursor, "0x") ?: *cursor;
	if (!number_scan(cursor, 16, value) || **cursor != ' ')
		return false;
	*cursor += strspn(*cursor, " ");
	return true;
}

uint64_t jit_parse(struct bytes text, uint64_t offset, jit_visitor *visit, void *arg)
{
	char *line = text.at;

	/* A last line with no newline is still being written, or the program died there. */
	for (char *end; (end = memchr(line, '\n', (size_t)(text.at + text.len - line)));
	     line = end + 1) {
		struct jit_entry entry = {.name = line,
					  .moment = offset + (uint64_t)(end + 1 - text.at)};

		*end = '\0';
		if (!scan_field(&entry.name, &entry.start) ||
		    !scan_field(&entry.name, &entry.size) || !*entry.name ||
		    entry.start + entry.size <= entry.start)
			continue;
		if (end - entry.name > JIT_MAX_NAME)
			line[entry.name - line + JIT_MAX_NAME] = '\0';
		visit(arg, &entry);
	}
	return offset + (uint64_t)(line - text.at);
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

	const bool contained = user.contained;

	/* The map is sought only in the process's own /tmp, where its ids do count. */
	user.contained = false;
	if (folder >= 0 && !fstat(folder, &theirs) && !stat("/tmp", &ours) &&
	    file_is_same(&theirs, &ours))
		closep(&folder);
	return (struct jit_source){xasprintf("/tmp/perf-%" PRIu64 ".map", inner_pid),
				   folder,
				   xmemdup(&user, sizeof(user)),
				   times.start_ns,
				   (uint32_t)inner_pid,
				   contained};
}

struct jit_source jit_source_under(const char *root, uint32_t pid, const struct identity *user)
{
	return (struct jit_source){xasprintf("%s/tmp/perf-%" PRIu32 ".map", root, pid),
				   -1,
				   xmemdup(user, sizeof(*user)),
				   0,
				   pid,
				   user->contained};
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
	/* File times come from a coarser clock. */
	if ((uint64_t)status->st_mtime + 1 < source->since_ns / NS_PER_SECOND)
		return "it is older than its process";
	return NULL;
}

/* `name` is for messages. */
static struct error *open_trusted(const struct jit_source *source, int root, const char *path,
				  const char *name, int *fd, struct stat *status)
{
	*fd = untrusted_open_in(source->user, root, path, O_NOFOLLOW, status);
	if (*fd < 0 && errno != ELOOP && errno != ENOEXEC)
		return errno == ENOENT ? NULL : untrusted_error(errno, source->user, name);

	const char *why = *fd >= 0         ? why_distrusted(status, source)
			  : errno == ELOOP ? "it is a symbolic link"
					   : "it is not a regular file";

	if (!why)
		return NULL;
	closep(fd);
	return error_new(ERROR_INPUT, "%s was not read: %s", name, why);
}

struct error *jit_open(const struct jit_source *source, int root, const char *path, int *fd)
{
	return open_trusted(source, root, path, path, fd, &(struct stat){0});
}

static int map_folder(const struct jit_source *source)
{
	return source->folder < 0 ? AT_FDCWD : source->folder;
}

static const char *map_name(const struct jit_source *source)
{
	return source->folder < 0 ? source->path : basename(source->path);
}

struct error *jit_open_map(const struct jit_source *source, int *fd)
{
	struct stat status;

	TRY(open_trusted(source, map_folder(source), map_name(source), source->path, fd, &status));
	if (*fd < 0 || status.st_size <= JIT_MAX_BYTES)
		return NULL;
	closep(fd);
	return error_new(ERROR_INPUT, "%s was not read: it is larger than the limit of 64 MiB",
			 source->path);
}

bool jit_stat_map(const struct jit_source *source, struct stat *status)
{
	return !fstatat(map_folder(source), map_name(source), status, AT_SYMLINK_NOFOLLOW);
}

struct error *jit_read_map(const struct jit_source *source, jit_visitor *visit, void *arg)
{
	scoped(bytes_free) struct bytes text = {0};
	scoped(closep) int fd = -1;

	TRY(jit_open_map(source, &fd));
	if (fd < 0)
		return NULL;
	TRY(file_read_fd(fd, source->path, JIT_MAX_BYTES, &text));
	jit_parse(text, 0, visit, arg);
	return NULL;
}
