#include "pmu/capture.h"

#include "base/outfile.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/pmu.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FILE_MAX = 16 << 20
};

#define CPU SYSROOT_CPU "/cpu[0-9]*"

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
	"/proc/cpuinfo",
	"/proc/sys/kernel/nmi_watchdog",
	"/proc/sys/kernel/osrelease",
	"/proc/sys/kernel/perf_event_paranoid",
};

struct capture {
	char *staging;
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

static struct error *copy_file(struct capture *capture, const char *path)
{
	scoped(freep) char *from = sysroot_path("%s", path);
	scoped(freep) char *to = xasprintf("%s%s", capture->staging, path);
	scoped(freep) char *copy = xstrdup(to);
	scoped(bytes_free) struct bytes bytes = {0};
	scoped(outfile_close) struct outfile file = {0};
	struct stat info;

	if (stat(from, &info) || !S_ISREG(info.st_mode))
		return NULL;
	TRY(unless_out_of_reach(file_read(from, FILE_MAX, &bytes)));
	if (!bytes.at)
		return NULL;
	TRY(file_make_folders(dirname(copy)));
	TRY(outfile_open_live(&file, to, NULL));
	fwrite(bytes.at, 1, bytes.len, file.stream);
	capture->files++;
	return outfile_commit(&file);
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

	nftw(capture->staging, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static const char *const tops[] = {"proc", "sys"};

static struct error *fill(struct capture *capture, const char *dir)
{
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++)
		TRY(copy_matches(capture, "", wanted[i]));
	for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
		scoped(freep) char *from = xasprintf("%s/%s", capture->staging, tops[i]);
		scoped(freep) char *to = xasprintf("%s/%s", dir, tops[i]);

		if (rename(from, to) && errno != ENOENT)
			return error_errno(errno, "cannot make %s", to);
	}
	return NULL;
}

struct error *capture_save(const char *dir, size_t *files)
{
	for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
		scoped(freep) char *path = xasprintf("%s/%s", dir, tops[i]);

		if (lstat(path, &(struct stat){0}) == 0)
			return error_hint(error_new(ERROR_INPUT, "%s is already there", path),
					  "capture into a new folder");
	}
	TRY(file_make_folders(dir));

	scoped(freep) char *staging = xasprintf("%s/.pmutool-XXXXXX", dir);
	struct capture capture = {staging, 0, {remove_staging, &capture, NULL}};

	if (!mkdtemp(staging))
		return error_errno(errno, "cannot write in %s", dir);
	undo_push(&capture.undo);

	struct error *error = fill(&capture, dir);

	undo_drop(&capture.undo);
	remove_staging(&capture);
	*files = capture.files;
	return error;
}
