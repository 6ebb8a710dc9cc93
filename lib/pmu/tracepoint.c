#include "pmu/tracepoint.h"

#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The same on all our machines, and newer than the oldest headers that we build with. */
enum {
	CALL_FSOPEN = 430,
	CALL_FSCONFIG,
	CALL_FSMOUNT,
	CREATE_SUPERBLOCK = 6,
	CLOSE_ON_EXEC = 1,
};

/* Tracefs's events folder, below the sysroot, or why there is none to read. */
static struct error *tracepoint_folder(const char **folder)
{
	static const char *const places[] = {"/sys/kernel/tracing/events",
					     "/sys/kernel/debug/tracing/events"};
	bool denied = false;

	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		scoped(freep) char *path = sysroot_path("%s", places[i]);

		*folder = places[i];
		if (access(path, R_OK | X_OK) == 0)
			return NULL;
		denied |= errno == EACCES;
	}
	if (denied)
		return error_hint(
			error_new(ERROR_PERMISSION,
				  "tracepoints are named in tracefs, which you may not read"),
			"run as root, or have root run: mount -o remount,mode=755 "
			"/sys/kernel/tracing");
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "tracepoints are named in tracefs, which is not mounted"),
			  "as root: mount -t tracefs nodev /sys/kernel/tracing");
}

static bool has_id(const char *folder, const char *subsystem, const char *name)
{
	scoped(freep) char *path = sysroot_path("%s/%s/%s/id", folder, subsystem, name);

	return access(path, F_OK) == 0 || errno == EACCES;
}

static struct error *match_in(const char *folder, const char *subsystem, const char *glob,
			      struct strings *names)
{
	scoped(strings_free) struct strings entries = {0};

	/* Plain files lie among the subsystems, and list as nothing. */
	TRY(sysroot_optional(sysroot_list(&entries, "%s/%s", folder, subsystem)));
	vec_each(entry, &entries) {
		if (text_equal(*entry, "enable") || text_equal(*entry, "filter") ||
		    !text_glob(glob, *entry))
			continue;
		/* Only ftrace's own records can lack an id, so the others are spared the look. */
		if (!text_equal(subsystem, "ftrace") || has_id(folder, subsystem, *entry))
			strings_add(names, "%s:%s", subsystem, *entry);
	}
	return NULL;
}

struct error *tracepoint_match(const char *glob, struct strings *names)
{
	const char *name = strchrnul(glob, ':');
	scoped(freep) char *subsystem = xstrndup(glob, (size_t)(name - glob));
	scoped(strings_free) struct strings subsystems = {0};
	const char *folder = NULL;

	name += *name == ':';
	TRY(tracepoint_folder(&folder));
	if (*subsystem && *subsystem != '.' && *name && *name != '.' &&
	    has_id(folder, subsystem, name)) {
		strings_add(names, "%s", glob);
		return NULL;
	}
	TRY(sysroot_list(&subsystems, "%s", folder));
	vec_each(each, &subsystems) {
		if (text_glob(subsystem, *each))
			TRY(match_in(folder, *each, name, names));
	}
	return NULL;
}

struct error *tracepoint_id(const char *name, uint64_t *id)
{
	const int len = (int)strcspn(name, ":");
	const char *folder = NULL;
	int64_t value = 0;

	TRY(tracepoint_folder(&folder));
	TRY(sysroot_read_int(&value, "%s/%.*s/%s/id", folder, len, name, name + len + 1));
	*id = (uint64_t)value;
	return NULL;
}

/* A mount that is attached nowhere ends with its descriptor. */
int tracepoint_reach(void)
{
	const int folder = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);

	if (folder >= 0 && (!faccessat(folder, "events", F_OK, AT_EACCESS) || errno != ENOENT))
		return folder;
	if (folder >= 0)
		close(folder);

	scoped(closep) int setup = (int)syscall(CALL_FSOPEN, "tracefs", CLOSE_ON_EXEC);

	if (setup < 0 || syscall(CALL_FSCONFIG, setup, CREATE_SUPERBLOCK, NULL, NULL, 0))
		return -1;
	return (int)syscall(CALL_FSMOUNT, setup, CLOSE_ON_EXEC, 0);
}

struct error *tracepoint_find(const char *name, const char *field, uint64_t *id, size_t *offset)
{
	scoped(freep) char *path = xasprintf("events/%s/format", name);
	scoped(freep) char *lead = xasprintf(" %s;\toffset:", field);
	scoped(bytes_free) struct bytes format = {0};
	scoped(closep) int folder = tracepoint_reach();
	scoped(closep) int fd = folder < 0 ? -1 : openat(folder, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return error_new(ERROR_PERMISSION, "this user may not read tracefs");
	if (fd < 0)
		return error_hint(error_errno(errno, "cannot read %s in tracefs", path),
				  "use a kernel with CONFIG_EVENT_TRACING, and as root: mount -t "
				  "tracefs nodev /sys/kernel/tracing");
	TRY(file_read_fd(fd, path, 1 << 16, &format));

	const char *number = strstr(format.at, "\nID: "), *place = strstr(format.at, lead);

	if (!number || !place)
		return error_new(ERROR_UNSUPPORTED, "%s has no field %s", name, field);
	*id = strtoull(number + strlen("\nID: "), NULL, 10);
	*offset = strtoul(place + strlen(lead), NULL, 10);
	return NULL;
}
