#include "pmu/tracepoint.h"

#include "base/sysroot.h"
#include "base/text.h"

#include <errno.h>
#include <unistd.h>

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
