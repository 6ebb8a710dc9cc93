#include "function/probe_events.h"

#include "base/file.h"
#include "pmu/tracepoint.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
	KERNEL_ENOTSUPP = 524,
	LIST_LIMIT = 64 << 20,
};

struct error *probe_events_open(struct probe_events *events)
{
	*events = (struct probe_events){tracepoint_reach(), .list = -1};
	if (events->folder >= 0)
		events->list =
			openat(events->folder, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	if (events->list >= 0)
		return NULL;
	if (errno == EACCES || errno == EPERM)
		return error_hint(error_new(ERROR_PERMISSION, "the kernel's probes need root"),
				  "run as root, or with CAP_PERFMON, CAP_SYS_PTRACE and the right "
				  "to write /sys/kernel/tracing/uprobe_events");
	if (errno == ENOSYS)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "the kernel's probes need tracefs, which is not mounted"),
			"as root: mount -t tracefs nodev /sys/kernel/tracing");
	if (errno == ENOENT || errno == ENODEV)
		return error_hint(error_new(ERROR_UNSUPPORTED, "this kernel has no uprobes"),
				  "use one that was built with CONFIG_UPROBE_EVENTS");
	return error_errno(errno, "cannot reach the kernel's probes");
}

void probe_events_close(struct probe_events *events)
{
	closep(&events->folder);
	closep(&events->list);
}

/* A group's name is this and the keeper's id, which is unique only in one PID namespace. */
static char *group_prefix(void)
{
	struct stat space = {0};

	stat("/proc/self/ns/pid", &space);
	return xasprintf("pmutool_%jx_", (uintmax_t)space.st_ino);
}

union event_attr probe_attr(uint64_t id)
{
	return (union event_attr){.attr = {.type = PERF_TYPE_TRACEPOINT,
					   .size = sizeof(struct perf_event_attr),
					   .config = id,
					   .sample_period = 1}};
}

static int read_id(const struct probe_events *events, const char *name, uint64_t *id)
{
	scoped(freep) char *path = xasprintf("events/%s/id", name);
	scoped(closep) int fd = openat(events->folder, path, O_RDONLY | O_CLOEXEC);
	char text[32] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return errno;
	*id = strtoull(text, NULL, 10);
	return 0;
}

int probe_events_add(struct probe_events *events, const struct probe_place *places, size_t count,
		     uint32_t first, pid_t tid, struct probe_event *event)
{
	scoped(freep) char *prefix = group_prefix();
	scoped(freep) char *name = xasprintf("%s%d/p%u", prefix, events->keeper, events->defined++);

	/* The descriptor leads to the very file, whatever its path and its namespace. */
	for (size_t i = 0; i < count; i++) {
		if (dprintf(events->list, "p:%s /proc/self/fd/%d:0x%" PRIx64 " n=\\%zu:u32\n", name,
			    places[i].file, places[i].offset, first + i) < 0)
			return errno == EINVAL ? ENOSYS : errno;
	}

	const int errnum = read_id(events, name, &event->id);
	union event_attr attr = probe_attr(event->id);

	if (errnum)
		return errnum;
	attr.attr.disabled = 1;
	event->anchor = perf_open(&attr, (struct perf_site){tid, .cpu = -1}, -1);
	return event->anchor < 0 ? errno : 0;
}

bool probe_is_refusal(int errnum)
{
	return errnum == KERNEL_ENOTSUPP || errnum == EOPNOTSUPP || errnum == ENOEXEC ||
	       errnum == EINVAL;
}

/* A keeper that was killed with pmutool stays a zombie until init reaps it, which some never do. */
static bool has_ended(pid_t keeper)
{
	scoped(freep) char *status = procfs_text((uint32_t)keeper, "status");

	return (kill(keeper, 0) && errno == ESRCH) || (status && strstr(status, "\nState:\tZ"));
}

bool probe_events_remove(const struct probe_events *events)
{
	scoped(closep) int fd = openat(events->folder, "uprobe_events", O_RDONLY | O_CLOEXEC);
	scoped(bytes_free) struct bytes list = {0};
	scoped(freep) char *prefix = group_prefix();
	const char *previous = "";
	bool is_clear = true;
	char *rest = NULL;

	if (fd < 0 || error_discard(file_read_fd(fd, "uprobe_events", LIST_LIMIT, &list)))
		return true;
	/* Each probe has a line, such as "p:GROUP/EVENT FILE:OFFSET". */
	for (char *line = strtok_r(list.at, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		line[strcspn(line, " ")] = '\0';
		if (strncmp(line, "p:", 2) != 0 || strncmp(line + 2, prefix, strlen(prefix)) != 0 ||
		    strcmp(line, previous) == 0)
			continue;
		previous = line;

		const pid_t keeper = (pid_t)strtol(line + 2 + strlen(prefix), NULL, 10);
		const bool is_ours = keeper == events->keeper;

		if ((is_ours || has_ended(keeper)) && dprintf(events->list, "-:%s\n", line + 2) < 0)
			is_clear &= !is_ours || errno != EBUSY;
	}
	return is_clear;
}
