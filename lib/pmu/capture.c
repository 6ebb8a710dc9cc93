#include "pmu/capture.h"

#include "base/outfile.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FILE_MAX = 16 << 20
};

#define CPU SYSROOT_CPU "/cpu[0-9]*"
#define CPUINFO "/proc/cpuinfo"

/* Nothing here names the host or its users. Each part of a path is a glob. */
static const char *const wanted[] = {
	PMU_FOLDER "/*/type",
	PMU_FOLDER "/*/*cpus",
	PMU_FOLDER "/*/cpumask",
	PMU_FOLDER "/*/identifier",
	PMU_FOLDER "/*/perf_event_mux_interval_ms",
	PMU_FOLDER "/*/caps/*",
	PMU_FOLDER "/*/format/*",
	PMU_FOLDER "/*/events/*",
	PMU_FOLDER "/*/event_descs/*",
	PMU_FOLDER "/*/interface/*chip*",
	PMU_FOLDER "/*/interface/sockets",
	SYSROOT_CPU "/online",
	SYSROOT_CPU "/present",
	SYSROOT_CPU "/possible",
	CPU "/topology/*_id",
	CPU "/topology/*_list",
	CPU "/cache/index[23]/shared_cpu_list",
	CPU "/node[0-9]*/cpulist",
	"/sys/devices/system/node/node[0-9]*/cpulist",
	"/sys/kernel/tracing/events/*/*/id",
	CPUINFO,
	"/proc/sys/abi/sve_default_vector_length",
	"/proc/sys/kernel/nmi_watchdog",
	"/proc/sys/kernel/osrelease",
	"/proc/sys/kernel/perf_event_paranoid",
};

/*
 * The files are gathered in a private folder, and moved out of it when they are whole. It is
 * reached by its descriptor, since the user who owns the folder above it could replace it.
 */
struct capture {
	const char *dir;
	struct folder_entry staging;
	int fd;
	char *path; /* of the descriptor */
	size_t files;
	struct undo undo;
};

/* What is missing or closed to this user is simply not part of the picture. */
static struct error *unless_out_of_reach(struct error *error)
{
	if (error &&
	    (error->kind != ERROR_SYSTEM || error->errnum == EINVAL || error->errnum == ENODEV))
		error_freep(&error);
	return error;
}

static void print_bytes(void *arg, FILE *out)
{
	const struct bytes *bytes = arg;

	fwrite(bytes->at, 1, bytes->len, out);
}

/* Arm boards give their serial number here, and it singles out the machine as a name would. */
static void print_cpuinfo(void *arg, FILE *out)
{
	const struct bytes *bytes = arg;

	for (size_t at = 0; at < bytes->len;) {
		const char *line = bytes->at + at;
		const char *end = memchr(line, '\n', bytes->len - at);
		const size_t len = end ? (size_t)(end - line) + 1 : bytes->len - at;
		scoped(freep) char *key = xstrndup(line, strcspn(line, " \t:\n"));

		if (!text_equal_fold(key, "serial"))
			fwrite(line, 1, len, out);
		at += len;
	}
}

static struct error *copy_file(struct capture *capture, const char *path)
{
	scoped(freep) char *from = sysroot_path("%s", path);
	scoped(freep) char *to = xasprintf("%s%s", capture->path, path);
	scoped(entry_close) struct folder_entry entry = {0};
	scoped(bytes_free) struct bytes bytes = {0};
	scoped(outfile_close) struct outfile file = {0};
	struct stat info;

	if (stat(from, &info) || !S_ISREG(info.st_mode))
		return NULL;
	TRY(unless_out_of_reach(file_read(from, FILE_MAX, &bytes)));
	if (!bytes.at)
		return NULL;
	capture->files++;

	const struct outfile_printer printer = {
		text_equal(path, CPUINFO) ? print_cpuinfo : print_bytes, &bytes};
	struct error *error = entry_find(&entry, to, true) ?: outfile_open(&file, to, OUTFILE_PUBLIC) ?: outfile_save(&file, printer);
	const int errnum = error ? error->errnum : 0;

	return error_discard(error) ? error_errno(errnum, "cannot write %s%s", capture->dir, path)
				    : NULL;
}

/* Not glob(3), which would read the sysroot's own name as a pattern too. */
static struct error *copy_matches(struct capture *capture, const char *path, const char *pattern)
{
	if (!*pattern)
		return copy_file(capture, path);

	const size_t len = strcspn(pattern + 1, "/");
	scoped(freep) char *part = xstrndup(pattern + 1, len);
	scoped(strings_free) struct strings names = {0};

	if (strchr(part, '*') || strchr(part, '['))
		TRY(unless_out_of_reach(sysroot_list(&names, "%s", path)));
	else
		strings_add(&names, "%s", part);
	vec_each(name, &names) {
		scoped(freep) char *child = xasprintf("%s/%s", path, *name);

		if (text_glob(part, *name))
			TRY(copy_matches(capture, child, pattern + 1 + len));
	}
	return NULL;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	remove(path);
	return 0;
}

static void remove_staging(void *arg)
{
	const struct capture *capture = arg;

	if (capture->path)
		nftw(capture->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	unlinkat(capture->staging.folder, capture->staging.name, AT_REMOVEDIR);
}

static const char *const tops[] = {"proc", "sys"};

static struct error *fill(struct capture *capture)
{
	const int folder = capture->staging.folder;
	struct stat status;

	capture->fd = entry_open(&capture->staging, O_PATH | O_DIRECTORY, 0);
	if (capture->fd < 0 || fstat(capture->fd, &status))
		return error_errno(errno, "cannot write in %s", capture->dir);
	if (entry_distrusts(status.st_uid))
		return error_errno(EPERM, "cannot make a folder of our own in %s", capture->dir);
	capture->path = xasprintf("/proc/self/fd/%d/.", capture->fd);
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++)
		TRY(copy_matches(capture, "", wanted[i]));
	for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
		if (renameat(capture->fd, tops[i], folder, tops[i]) && errno != ENOENT)
			return error_errno(errno, "cannot make %s/%s", capture->dir, tops[i]);
	}
	return NULL;
}

static struct error *make_staging(struct folder_entry *staging, const char *dir)
{
	if (!*dir)
		return error_errno(ENOENT, "cannot write in %s", dir);

	scoped(freep) char *path = xasprintf("%s/.pmutool-%d", dir, getpid());
	struct error *error = entry_find(staging, path, true);

	if (error)
		return error_context(error, "cannot write in %s", dir);
	for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
		if (!fstatat(staging->folder, tops[i], &(struct stat){0}, AT_SYMLINK_NOFOLLOW))
			return error_hint(
				error_new(ERROR_INPUT, "%s/%s is already there", dir, tops[i]),
				"capture into a new folder");
	}
	return mkdirat(staging->folder, staging->name, 0700)
		       ? error_errno(errno, "cannot write in %s", dir)
		       : NULL;
}

static void capture_free(struct capture *capture)
{
	entry_close(&capture->staging);
	closep(&capture->fd);
	free(capture->path);
}

struct error *capture_save(const char *dir, size_t *files)
{
	scoped(capture_free) struct capture capture = {dir, .fd = -1,
						       .undo = {remove_staging, &capture, NULL}};

	TRY(make_staging(&capture.staging, dir));
	undo_push(&capture.undo);

	struct error *error = fill(&capture);

	undo_drop(&capture.undo);
	remove_staging(&capture);
	*files = capture.files;
	return error;
}
