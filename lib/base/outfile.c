#include "base/outfile.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct error *cannot_write(const struct outfile *file, int errnum)
{
	return error_errno(errnum, "cannot write %s", file->name);
}

static void remove_temporary(void *arg)
{
	const struct outfile *file = arg;

	if (file->temporary)
		unlink(file->temporary);
}

static char *target_folder(const struct outfile *file)
{
	scoped(freep) char *copy = xstrdup(file->target);

	return xstrdup(dirname(copy));
}

/* Creating and linking are both exclusive, so the name need only be unlikely, not secret. */
static char *temporary_name(const struct outfile *file)
{
	scoped(freep) char *folder = target_folder(file);
	struct timespec now = {0};

	clock_gettime(CLOCK_REALTIME, &now);
	return xasprintf("%s/.pmutool-%d-%lx", folder, getpid(), (unsigned long)now.tv_nsec);
}

static int open_retrying(const char *path, int flags)
{
	return (int)TEMP_FAILURE_RETRY(open(path, flags | O_WRONLY | O_CLOEXEC | O_NOCTTY, 0666));
}

/* A nameless file leaves nothing behind even after SIGKILL. Naming it later needs /proc. */
static int open_temporary(struct outfile *file)
{
	scoped(freep) char *folder = target_folder(file);
	int fd = access("/proc/self/fd", X_OK) ? -1 : open_retrying(folder, O_TMPFILE);

	if (fd >= 0)
		return fd;

	scoped(freep) char *name = temporary_name(file);

	fd = open_retrying(name, O_CREAT | O_EXCL);
	if (fd >= 0)
		file->temporary = take(name);
	return fd;
}

/* /dev/stdout and its kin stand for a descriptor, even when that is a regular file. */
static bool names_descriptor(const char *path)
{
	return text_after(path, "/dev/std") || text_after(path, "/dev/fd/") ||
	       text_after(path, "/proc/");
}

/* A file may be writable though its name is not: in another's folder, or at a mount point. */
static bool is_forbidden(int errnum)
{
	return errnum == EACCES || errnum == EPERM || errnum == EROFS || errnum == EBUSY;
}

static int open_replacement(struct outfile *file)
{
	const char *path = file->name;
	struct stat old;

	if (stat(path, &old)) {
		if (errno != ENOENT || !*path || text_ends_with(path, "/"))
			return -1;
		file->target = xstrdup(path);
		return open_temporary(file);
	}
	if (!S_ISREG(old.st_mode))
		return open_retrying(path, 0);
	if (access(path, W_OK))
		return -1;
	/* A link is to lead to the new contents. stat() applied the kernel's link protection. */
	file->target = realpath(path, NULL);
	if (!file->target)
		return -1;

	int fd = open_temporary(file);

	if (fd < 0 && is_forbidden(errno)) {
		file->in_memory = true;
		return memfd_create("output", MFD_CLOEXEC);
	}
	/* Only root can keep another user's file theirs, and nobody else is held to it. */
	if (fd >= 0 && old.st_uid != geteuid() && fchown(fd, old.st_uid, old.st_gid) &&
	    errno != EPERM && errno != EINVAL)
		closep(&fd);
	if (fd >= 0 && fchmod(fd, old.st_mode & 0777) && errno != EPERM)
		closep(&fd);
	return fd;
}

static struct error *open_file(struct outfile *file, const char *path, FILE *fallback, bool live)
{
	*file = (struct outfile){.undo = {.run = remove_temporary, .arg = file}};
	if (!path) {
		file->name = xstrdup(fallback == stdout ? "standard output" : "standard error");
		file->stream = fallback;
		file->borrowed = true;
		return NULL;
	}
	file->name = xstrdup(path);
	undo_push(&file->undo);

	int fd = -1;

	if (names_descriptor(path))
		fd = open_retrying(path, O_APPEND);
	else
		fd = live ? open_retrying(path, O_CREAT | O_TRUNC) : open_replacement(file);
	if (fd >= 0)
		file->stream = fdopen(fd, "w");
	if (file->stream)
		return NULL;

	struct error *error = cannot_write(file, errno);

	closep(&fd);
	outfile_close(file);
	return error;
}

struct error *outfile_open(struct outfile *file, const char *path, FILE *fallback)
{
	return open_file(file, path, fallback, false);
}

struct error *outfile_open_live(struct outfile *file, const char *path, FILE *fallback)
{
	return open_file(file, path, fallback, true);
}

struct error *outfile_flush(struct outfile *file)
{
	/* An earlier write's errno is the best that is left of it. */
	const int earlier = errno;

	if (fflush(file->stream))
		return cannot_write(file, errno);
	if (!ferror(file->stream))
		return NULL;
	return cannot_write(
		file, earlier == ENOSPC || earlier == EPIPE || earlier == EDQUOT ? earlier : EIO);
}

struct error *outfile_write_whole(struct outfile *file, const char *bytes, size_t size)
{
	TRY(outfile_flush(file));
	for (size_t done = 0; done < size;) {
		const ssize_t written =
			TEMP_FAILURE_RETRY(write(fileno(file->stream), bytes + done, size - done));

		if (written < 0)
			return cannot_write(file, errno);
		done += (size_t)written;
	}
	return NULL;
}

/* The last resort, since a failure here leaves the target short. */
static struct error *overwrite(const struct outfile *file, int from)
{
	scoped(closep) int to = from < 0 ? -1 : open_retrying(file->target, O_TRUNC | O_NOFOLLOW);
	long sent = to < 0 ? -1 : 1;

	for (off_t offset = 0; sent > 0;)
		sent = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, INT32_MAX / 2));
	return sent < 0 || (fsync(to) && errno != EINVAL) ? cannot_write(file, errno) : NULL;
}

static struct error *replace(struct outfile *file)
{
	if (rename(file->temporary, file->target) == 0) {
		free(take(file->temporary));
		return NULL;
	}
	if (!is_forbidden(errno))
		return cannot_write(file, errno);

	scoped(closep) int from = open(file->temporary, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

	return overwrite(file, from);
}

static struct error *put_in_place(struct outfile *file)
{
	TRY(outfile_flush(file));
	if (file->borrowed)
		return NULL;
	if (file->in_memory)
		return overwrite(file, fileno(file->stream));
	if (file->target && !file->temporary) {
		scoped(freep) char *self = xasprintf("/proc/self/fd/%d", fileno(file->stream));
		scoped(freep) char *name = temporary_name(file);

		if (linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW))
			return cannot_write(file, errno);
		file->temporary = take(name);
	}
	/* NFS reports a full disk only at close. */
	if (fclose(take(file->stream)))
		return cannot_write(file, errno);
	return file->target ? replace(file) : NULL;
}

struct error *outfile_commit(struct outfile *file)
{
	struct error *error = put_in_place(file);

	outfile_close(file);
	return error;
}

void outfile_close(struct outfile *file)
{
	if (!file->borrowed)
		fclosep(&file->stream);
	remove_temporary(file);
	undo_drop(&file->undo);
	free(file->name);
	free(file->target);
	free(file->temporary);
	*file = (struct outfile){0};
}
