#include "base/untrusted.h"

#include "base/file.h"

#include <errno.h>
#include <grp.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_openat2
#include <linux/openat2.h>
#endif

enum {
	MOST_TRIES = 1000
};

/* What we had before we took on another user's ids. */
struct own_ids {
	gid_t *groups; /* NULL while nothing has changed */
	int group_count, dumpable, death_signal;
};

/* Only the ids for files change, and root's power over files goes with them. */
static bool take_ids(const struct identity *user, struct own_ids *own)
{
	const int count = getgroups(0, NULL);
	scoped(freep) gid_t *groups = xcalloc((size_t)count + 1, sizeof(*groups));

	if (geteuid() || getgroups(count, groups) < 0 || setgroups(user->group_count, user->groups))
		return false;
	*own = (struct own_ids){take(groups), count, prctl(PR_GET_DUMPABLE), 0};
	prctl(PR_GET_PDEATHSIG, &own->death_signal);
	setfsgid(user->gid);
	setfsuid(user->uid);
	/* These calls report no failure, but each gives the id from before it. */
	return (gid_t)setfsgid(user->gid) == user->gid && (uid_t)setfsuid(user->uid) == user->uid;
}

static void restore_ids(struct own_ids *own)
{
	if (!own->groups)
		return;
	setfsuid(geteuid());
	setfsgid(getegid());
	(void)!setgroups((size_t)own->group_count, own->groups);
	/* Any change of ids clears these two. Agents need the first to reach our descriptors. */
	prctl(PR_SET_DUMPABLE, (unsigned long)own->dumpable);
	prctl(PR_SET_PDEATHSIG, (unsigned long)own->death_signal);
	free(own->groups);
}

int untrusted_find(int root, const char *path, int flags)
{
	flags |= O_PATH | O_CLOEXEC;
	if (root == AT_FDCWD)
		return openat(root, path, flags);
#ifdef SYS_openat2
	struct open_how how = {.flags = (unsigned int)flags, .resolve = RESOLVE_IN_ROOT};
	long fd = -1;

	/* It gives up at a ".." if any process renamed or mounted anything during the look-up. */
	errno = EAGAIN;
	for (int tries = 0; fd < 0 && errno == EAGAIN && tries < MOST_TRIES; tries++)
		fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
		return (int)fd;
#endif
	/* Before Linux 5.6, a link among the folders may still lead out of the root. */
	return openat(root, path + strspn(path, "/"), flags | O_NOFOLLOW);
}

char *untrusted_name(int place, const char *path)
{
	return access("/proc/self/fd", F_OK) ? xstrdup(path) : xasprintf("/proc/self/fd/%d", place);
}

/* The kernel's own files pass for regular ones, but may block, or show us more than others. */
static bool is_regular(int place, const struct stat *status)
{
	struct statfs system;

	return S_ISREG(status->st_mode) && !fstatfs(place, &system) &&
	       system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
	       system.f_type != TRACEFS_MAGIC && system.f_type != DEBUGFS_MAGIC;
}

/* Whether everyone may search each folder on the path and read the file. It destroys `path`. */
static bool is_public(char *path, const struct stat *file)
{
	struct stat folder;

	for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
		*slash = '\0';
		if (stat(path, &folder) || !(folder.st_mode & S_IXOTH))
			return false;
	}
	return file->st_mode & S_IROTH;
}

/* Gives 0 or an errno. `user` is NULL unless that user's rights count, and not ours. */
static int open_as(const struct identity *user, int root, const char *path, int flags, int *fd,
		   struct stat *status)
{
	scoped(restore_ids) struct own_ids own = {0};
	const bool judged = !user || take_ids(user, &own);
	scoped(closep) int place = untrusted_find(root, path, flags);

	if (place < 0 || fstat(place, status))
		return errno;
	if (!is_regular(place, status))
		return S_ISLNK(status->st_mode) ? ELOOP : ENOEXEC;

	scoped(freep) char *checked = untrusted_name(place, path);
	scoped(freep) char *real = user ? realpath(checked, NULL) : NULL;

	/* A relative path, or one through /proc/self/cwd, passes over the folders above ours. */
	if (user && root == AT_FDCWD && !(real && file_is_at(real, status)))
		return EACCES;
	/* The kernel answers for another user only to root. Anyone else has to assume the least. */
	if (!judged && status->st_uid != user->uid && !(real && is_public(real, status)))
		return EACCES;
	*fd = (int)TEMP_FAILURE_RETRY(openat(AT_FDCWD, checked, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
	return *fd < 0 ? errno : 0;
}

static const struct identity *other_user(const struct identity *user, int root)
{
	if (user && user->contained && root == AT_FDCWD)
		return &IDENTITY_ANYONE;
	return user && !identity_is_trusted(user->uid) ? user : NULL;
}

int untrusted_open_in(const struct identity *user, int root, const char *path, int flags,
		      struct stat *status)
{
	int fd = -1;

	errno = open_as(other_user(user, root), root, path, flags, &fd, status);
	return fd;
}

int untrusted_open(const struct identity *user, const char *path, struct stat *status)
{
	return untrusted_open_in(user, AT_FDCWD, path, 0, status);
}

struct error *untrusted_error(int errnum, const struct identity *user, const char *path)
{
	user = other_user(user, AT_FDCWD);
	if (errnum == ENOEXEC)
		return error_new(ERROR_INPUT, "%s is not a regular file", path);
	if (errnum != EACCES || !user)
		return error_errno(errnum, "cannot open %s", path);
	if (user->uid == IDENTITY_NOBODY)
		return error_new(ERROR_PERMISSION,
				 "not everyone may read %s, and the program's user is not known to "
				 "have that right",
				 path);
	return error_new(ERROR_PERMISSION,
			 "%s was named by a program or profile of user %u, who may not read it",
			 path, user->uid);
}
