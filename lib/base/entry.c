#include "base/entry.h"

#include "base/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
	MOST_LINKS = 40 /* as in the kernel */
};

/* In a user namespace root's files show another owner, and /proc is always one of them. */
bool entry_distrusts(uid_t owner)
{
	struct stat roots;

	return !identity_is_trusted(owner) && (stat("/proc", &roots) || owner != roots.st_uid);
}

bool entry_is_planted(const struct folder_entry *entry, const struct stat *file)
{
	struct stat folder;

	if (entry->is_descriptor)
		return false;
	if (fstat(entry->folder, &folder))
		return true;

	const bool open_to_all = folder.st_mode & S_IWOTH;
	const bool shared = open_to_all || (folder.st_mode & S_IWGRP && folder.st_gid);
	const bool same_owner = file->st_uid == folder.st_uid;

	if (S_ISREG(file->st_mode) && file->st_nlink > 1 &&
	    (shared || (!same_owner && entry_distrusts(folder.st_uid))))
		return true;
	/* A team shares the files in its folder, unless that is sticky. */
	return (open_to_all || (shared && folder.st_mode & S_ISVTX)) && !same_owner &&
	       entry_distrusts(file->st_uid);
}

int entry_open(const struct folder_entry *entry, int flags, mode_t mode)
{
	flags |= O_CLOEXEC | O_NOCTTY | (entry->is_descriptor ? 0 : O_NOFOLLOW);
	return (int)TEMP_FAILURE_RETRY(openat(entry->folder, entry->name, flags, mode));
}

static int open_start(const char *path)
{
	return (int)TEMP_FAILURE_RETRY(open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC));
}

/* Makes `fd` the folder that the next name is sought in. */
static struct error *enter(struct folder_entry *entry, int fd)
{
	if (fd < 0)
		return error_cause(errno);
	closep(&entry->folder);
	entry->folder = fd;
	return NULL;
}

/* Gives the entry's status, and for a link that is ours to follow, its text. */
static struct error *examine(struct folder_entry *entry, char link[PATH_MAX])
{
	scoped(closep) int fd = entry_open(entry, O_PATH, 0);
	struct statfs system;

	if (fd < 0 || fstat(fd, &entry->status))
		return errno == ENOENT ? NULL : error_cause(errno);
	if (!S_ISLNK(entry->status.st_mode))
		return NULL;
	if (entry_distrusts(entry->status.st_uid))
		return error_hint(
			error_new(ERROR_PERMISSION,
				  "%s is a link that belongs to another user (ID %u)", entry->name,
				  entry->status.st_uid),
			"choose another name; or if you trust the link, name what it leads to");
	if (fstatfs(fd, &system))
		return error_cause(errno);
	/* The text of such a link, as "pipe:[7]", need not be a path. */
	entry->is_descriptor = system.f_type == PROC_SUPER_MAGIC;
	if (entry->is_descriptor ? fstatat(entry->folder, entry->name, &entry->status, 0)
				 : readlinkat(fd, "", link, PATH_MAX - 1) < 0)
		return error_cause(errno);
	return NULL;
}

/* Takes the first name off `*path`. What is left is empty only if that was the last. */
static void take_name(struct folder_entry *entry, const char **path)
{
	*path += strspn(*path, "/");

	const size_t len = strcspn(*path, "/");

	free(entry->name);
	entry->name = len ? xstrndup(*path, len) : xstrdup(".");
	entry->status = (struct stat){0};
	entry->is_descriptor = false;
	*path += len;
}

struct error *entry_find(struct folder_entry *entry, const char *path, bool make_folders)
{
	scoped(freep) char *followed = NULL;

	*entry = (struct folder_entry){.folder = -1, .name = xstrdup("")};
	if (!*path)
		return error_cause(ENOENT);
	TRY(enter(entry, open_start(path)));
	for (int links = 0; links <= MOST_LINKS;) {
		char link[PATH_MAX] = "";

		take_name(entry, &path);
		if (*path && make_folders && mkdirat(entry->folder, entry->name, 0777) &&
		    errno != EEXIST)
			return error_cause(errno);
		TRY(examine(entry, link));
		if (!*link && !*path)
			return NULL;
		if (!*link) {
			/* O_DIRECTORY also wakes the automounter. */
			TRY(enter(entry, entry_open(entry, O_PATH | O_DIRECTORY, 0)));
			continue;
		}
		if (*link == '/')
			TRY(enter(entry, open_start(link)));

		char *rest = xasprintf("%s%s", link, path);

		free(followed);
		path = followed = rest;
		links++;
	}
	return error_cause(ELOOP);
}

void entry_close(struct folder_entry *entry)
{
	if (entry->name)
		closep(&entry->folder);
	free(entry->name);
	*entry = (struct folder_entry){0};
}
