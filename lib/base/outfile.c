#include "base/outfile.h"

#include "base/number.h"
#include "base/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct error *cannot_write(const struct outfile *file, int errnum)
{
	return error_errno(errnum, "cannot write %s", file->name);
}

/* A file may be writable though its name is not: in another's folder, or at a mount point. */
static bool is_forbidden(int errnum)
{
	return errnum == EACCES || errnum == EPERM || errnum == EROFS || errnum == EBUSY;
}

static mode_t new_mode(const struct outfile *file)
{
	return file->flags & OUTFILE_PUBLIC ? 0666 : 0600;
}

/* Takes over a descriptor, or -1 and errno. */
static struct error *adopt(struct outfile *file, int fd)
{
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
	struct error *error = stream ? NULL : cannot_write(file, errno);

	if (error)
		closep(&fd);
	else
		file->stream = pipe_guard(stream);
	return error;
}

static void remove_temporary(void *arg)
{
	const struct outfile *file = arg;

	if (file->temporary)
		unlinkat(file->entry.folder, file->temporary, 0);
}

static void drop_stream(struct outfile *file)
{
	if (!file->borrowed)
		fclosep(&file->stream);
	remove_temporary(file);
	free(take(file->temporary));
	file->state = OUTFILE_IN_PLACE;
}

/* Creating and linking are both exclusive, so the name need only be unlikely, not secret. */
static char *unlikely_name(void)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_REALTIME, &now);
	return xasprintf(".pmutool-%d-%lx", getpid(), (unsigned long)now.tv_nsec);
}

static int create(const struct outfile *file, const char *name, int flags)
{
	return (int)TEMP_FAILURE_RETRY(
		openat(file->entry.folder, name, flags | O_WRONLY | O_CLOEXEC, new_mode(file)));
}

/* A nameless file leaves nothing behind even after SIGKILL. Naming it later needs /proc. */
static struct error *open_replacement(struct outfile *file)
{
	scoped(freep) char *name = unlikely_name();
	int fd = access("/proc/self/fd", X_OK) ? -1 : create(file, ".", O_TMPFILE);

	if (fd < 0 && (fd = create(file, name, O_CREAT | O_EXCL)) >= 0)
		file->temporary = take(name);
	TRY(adopt(file, fd));
	file->state = OUTFILE_REPLACEMENT;
	/* A full disk still takes an empty file. */
	if (TEMP_FAILURE_RETRY(pwrite(fd, "", 1, 0)) < 0 || TEMP_FAILURE_RETRY(ftruncate(fd, 0)))
		return cannot_write(file, errno);
	return NULL;
}

static bool is_refusal(int result)
{
	return result && (errno == EPERM || errno == EINVAL);
}

/* Only root can keep another user's file theirs, and only a member can keep its group. */
static struct error *inherit(const struct outfile *file)
{
	const struct stat *old = &file->entry.status;
	const int fd = fileno(file->stream);
	mode_t mode = old->st_mode & 0777;
	int result = fchown(fd, old->st_uid, old->st_gid);

	if (is_refusal(result))
		result = fchown(fd, (uid_t)-1, old->st_gid);
	if (is_refusal(result))
		mode &= ~(mode_t)S_IRWXG | mode << 3; /* Our own group gets what everyone had. */
	else if (result)
		return cannot_write(file, errno);
	return fchmod(fd, mode) && errno != EPERM ? cannot_write(file, errno) : NULL;
}

static struct error *planted(const struct outfile *file)
{
	return error_hint(error_new(ERROR_PERMISSION,
				    "cannot write %s: another user may have put it there",
				    file->name),
			  "remove it, or choose another name");
}

/* The file is judged once it is open, since the name may have been given to another meanwhile. */
static struct error *open_in_place(struct outfile *file, int flags)
{
	struct stat status;

	drop_stream(file);

	scoped(closep) int fd = entry_open(&file->entry, O_WRONLY | flags, new_mode(file));

	if (fd < 0 || fstat(fd, &status))
		return cannot_write(file, errno);
	if ((status.st_mode & S_IFMT) != (file->entry.status.st_mode & S_IFMT ?: S_IFREG) ||
	    entry_is_planted(&file->entry, &status))
		return planted(file);
	file->state = flags & O_APPEND ? OUTFILE_IN_PLACE : OUTFILE_STALE;
	return adopt(file, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

/* A copy shares its place in the file with the shell, which a new opening would not. */
static int copy_if_ours(const struct folder_entry *entry)
{
	struct stat ours;
	uint64_t fd = 0;

	if (!entry->is_descriptor || !number_parse(entry->name, &fd) || fstat((int)fd, &ours) ||
	    !file_is_same(&ours, &entry->status) ||
	    (fcntl((int)fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return -1;
	return fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
}

/* A FIFO waits for its reader. Nothing has been measured yet, so any signal may end pmutool. */
static struct error *open_stream(struct outfile *file)
{
	const struct stat *status = &file->entry.status;
	const int copy = copy_if_ours(&file->entry);
	sigset_t none, held;

	if (copy >= 0)
		return adopt(file, copy);
	if (entry_is_planted(&file->entry, status) ||
	    (file->flags & OUTFILE_KEEP_OLD && entry_distrusts(status->st_uid)))
		return planted(file);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, S_ISFIFO(status->st_mode) ? &none : NULL, &held);

	struct error *error = open_in_place(file, O_APPEND);

	sigprocmask(SIG_SETMASK, &held, NULL);
	return error;
}

/* O_NONBLOCK does nothing to a regular file, and spares us a FIFO that has taken its place. */
static struct error *open_regular(struct outfile *file)
{
	const struct folder_entry *entry = &file->entry;
	const bool exists = entry->status.st_mode;
	const bool trusted = exists && !entry_is_planted(entry, &entry->status);
	const bool moves_aside = trusted && file->flags & OUTFILE_KEEP_OLD;

	if (exists && !moves_aside && faccessat(entry->folder, entry->name, W_OK, 0))
		return cannot_write(file, errno);

	scoped(error_freep) struct error *error = open_replacement(file);
	const bool carries_on = trusted && !moves_aside;

	if (error && !(carries_on && is_forbidden(error->errnum)))
		return take(error);
	if (file->flags & OUTFILE_APPEND)
		return open_in_place(file, O_NONBLOCK | O_APPEND | O_CREAT);
	if (!carries_on)
		return NULL;
	/* A reader of a live file may have it open already. */
	return error || file->flags & OUTFILE_LIVE ? open_in_place(file, O_NONBLOCK)
						   : inherit(file);
}

static struct error *open_path(struct outfile *file, bool after_run)
{
	drop_stream(file);
	entry_close(&file->entry);

	struct error *error = entry_find(&file->entry, file->name, false);
	const mode_t mode = file->entry.status.st_mode;

	if (error)
		return error_context(error, "cannot write %s", file->name);
	if (file->entry.is_descriptor || (mode && !S_ISREG(mode)))
		return after_run ? planted(file) : open_stream(file);
	return open_regular(file);
}

struct error *outfile_open(struct outfile *file, const char *path, unsigned int flags)
{
	*file = (struct outfile){.name = xstrdup(path),
				 .flags = flags,
				 .undo = {.run = remove_temporary, .arg = file}};
	undo_push(&file->undo);

	struct error *error = open_path(file, false);

	if (error)
		outfile_close(file);
	return error;
}

void outfile_borrow(struct outfile *file, FILE *stream, unsigned int flags)
{
	*file = (struct outfile){
		.stream = stream,
		.name = xstrdup(stream == stdout ? "standard output" : "standard error"),
		.flags = flags,
		.borrowed = true};
}

struct error *outfile_duplicate(struct outfile *file, int fd, unsigned int flags)
{
	*file = (struct outfile){.name = xasprintf("descriptor %d", fd), .flags = flags};
	return adopt(file, fcntl(fd, F_DUPFD_CLOEXEC, 3));
}

struct error *outfile_flush(struct outfile *file)
{
	/* An earlier write's errno is the best that is left of it. */
	const int earlier = errno;
	const bool telling = earlier == ENOSPC || earlier == EDQUOT || earlier == EFBIG ||
			     earlier == EPIPE || earlier == ETIMEDOUT;

	if (fflush(file->stream))
		return cannot_write(file, errno);
	return ferror(file->stream) ? cannot_write(file, telling ? earlier : EIO) : NULL;
}

static struct error *name_replacement(struct outfile *file)
{
	if (file->state != OUTFILE_REPLACEMENT || file->temporary)
		return NULL;

	scoped(freep) char *self = xasprintf("/proc/self/fd/%d", fileno(file->stream));
	scoped(freep) char *name = unlikely_name();

	if (linkat(AT_FDCWD, self, file->entry.folder, name, AT_SYMLINK_FOLLOW))
		return cannot_write(file, errno);
	file->temporary = take(name);
	return NULL;
}

static struct error *replace(struct outfile *file)
{
	const struct folder_entry *entry = &file->entry;
	scoped(freep) char *old = xasprintf("%s.old", entry->name);

	if (file->flags & OUTFILE_KEEP_OLD &&
	    renameat(entry->folder, entry->name, entry->folder, old) && errno != ENOENT)
		return error_errno(errno, "cannot keep the earlier %s as %s", file->name, old);
	if (renameat(entry->folder, file->temporary, entry->folder, entry->name))
		return cannot_write(file, errno);
	free(take(file->temporary));
	file->state = OUTFILE_IN_PLACE;
	return NULL;
}

static struct error *empty_if_stale(struct outfile *file)
{
	if (file->state != OUTFILE_STALE)
		return NULL;
	if (TEMP_FAILURE_RETRY(ftruncate(fileno(file->stream), 0)))
		return cannot_write(file, errno);
	file->state = OUTFILE_IN_PLACE;
	return NULL;
}

struct error *outfile_start(struct outfile *file)
{
	if (!(file->flags & OUTFILE_LIVE))
		return NULL;
	TRY(name_replacement(file));
	return file->state == OUTFILE_REPLACEMENT ? replace(file) : empty_if_stale(file);
}

struct bytes outfile_to_memory(struct outfile_printer printer)
{
	struct bytes text = {0};
	FILE *memory = mem_check(open_memstream(&text.at, &text.len));

	printer.print(printer.arg, memory);
	if (ferror(memory) | fclose(memory))
		mem_exhausted();
	return text;
}

static struct error *add(struct outfile *file, struct outfile_printer printer)
{
	const int fd = fileno(file->stream);

	TRY(empty_if_stale(file));
	/* Only a run's file is shared. A pipe takes small pieces, and a terminal has a width. */
	if (!(file->flags & OUTFILE_RUN) || file->state == OUTFILE_REPLACEMENT || fd < 0 ||
	    isatty(fd)) {
		printer.print(printer.arg, file->stream);
		return outfile_flush(file);
	}

	scoped(bytes_free) struct bytes text = outfile_to_memory(printer);

	TRY(outfile_flush(file));
	for (size_t done = 0; done < text.len;) {
		const ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, text.at + done, text.len - done));

		if (written < 0)
			return cannot_write(file, errno);
		done += (size_t)written;
	}
	return NULL;
}

static struct error *save(struct outfile *file, struct outfile_printer printer)
{
	/* The command may have made the folder anew, as `make clean all` does. */
	if (file->state == OUTFILE_REPLACEMENT && file->flags & OUTFILE_RUN)
		TRY(open_path(file, true));
	TRY(add(file, printer));
	TRY(name_replacement(file));
	/* NFS reports a full disk only at close. */
	if (!file->borrowed && fclose(take(file->stream)))
		return cannot_write(file, errno);

	struct error *error = file->state == OUTFILE_REPLACEMENT ? replace(file) : NULL;

	if (!error || !is_forbidden(error->errnum) || file->flags & OUTFILE_KEEP_OLD)
		return error;
	/* The last resort, since a failure now leaves the earlier file short. */
	error_free(error);
	TRY(open_in_place(file, O_NONBLOCK));
	return save(file, printer);
}

/* After an error, writes the piece to a spare file. Gives the error back, with where that is. */
static struct error *rescue(struct outfile *file, struct outfile_printer printer,
			    struct error *error)
{
	/* A reader that has left wants no more, and without stderr nobody could be told where. */
	if (!error || !(file->flags & OUTFILE_RUN) || error->errnum == EPIPE ||
	    file->stream == stderr)
		return error;

	const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", getenv("HOME"),
				       "/dev/shm"};
	const bool is_named = file->entry.name && !file->entry.is_descriptor;
	scoped(freep) char *prefix = unlikely_name();
	scoped(freep) struct outfile *spare = xcalloc(1, sizeof(*spare));

	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		if (!folders[i] || !*folders[i])
			continue;

		scoped(freep) char *path = xasprintf("%s/%s-%.200s", folders[i], prefix + 1,
						     is_named ? basename(file->name) : "output");

		if (!error_discard(outfile_open(spare, path, OUTFILE_LIVE) ?: add(spare, printer) ?: outfile_start(spare))) {
			file->spare = take(spare);
			return error_hint(error, "what did not reach it is saved in %s", path);
		}
		outfile_close(spare);
	}
	return error;
}

struct error *outfile_add(struct outfile *file, struct outfile_printer printer)
{
	return file->spare ? add(file->spare, printer) : rescue(file, printer, add(file, printer));
}

struct error *outfile_save(struct outfile *file, struct outfile_printer printer)
{
	struct error *error = file->spare ? save(file->spare, printer)
					  : rescue(file, printer, save(file, printer));

	outfile_close(file);
	return error;
}

void outfile_close(struct outfile *file)
{
	if (file->spare)
		outfile_close(file->spare);
	drop_stream(file);
	undo_drop(&file->undo);
	entry_close(&file->entry);
	free(file->spare);
	free(file->name);
	*file = (struct outfile){0};
}
