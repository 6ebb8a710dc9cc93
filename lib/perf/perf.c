#include "perf/perf.h"

#include "base/sysroot.h"
#include "base/text.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	SPARE_DESCRIPTORS = 4, /* for sysfs files and the output */
	PARANOID_UNKNOWN = -2,
};

/* The limit belongs to the process, and so does the memory of it. */
static struct rlimit original_limit;
static bool guests_left_out;

bool perf_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}))
		return false;
	original_limit = limit;
	return true;
}

void perf_restore_limit(void)
{
	if (original_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &original_limit);
}

struct error *perf_reserve(size_t count)
{
	scoped(strings_free) struct strings open = {0};
	struct rlimit limit;

	/* Counting the open ones costs time, so it waits until the limit is near. */
	if (getrlimit(RLIMIT_NOFILE, &limit) || count + 256 < limit.rlim_cur)
		return NULL;
	perf_raise_limit();
	error_discard(file_list("/proc/self/fd", &open));

	const size_t needed = count + open.len + SPARE_DESCRIPTORS;

	if (needed <= limit.rlim_max)
		return NULL;
	return error_hint(error_new(ERROR_LIMIT,
				    "%zu counters need %zu open files, and the hard limit is %ju",
				    count, needed, (uintmax_t)limit.rlim_max),
			  "raise it (ulimit -n %zu, as root), or count fewer events or CPUs",
			  needed);
}

static int open_as_given(const union event_attr *attr, struct perf_site site, int leader)
{
	const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.cgroup ? PERF_FLAG_PID_CGROUP : 0);

	for (;;) {
		/* The kernel writes its own size back when it finds ours too large. */
		union event_attr copy = *attr;
		const long fd =
			syscall(SYS_perf_event_open, &copy, site.pid, site.cpu, leader, flags);
		const int errnum = errno;

		if (fd >= 0 || (errnum != EINTR && (errnum != EMFILE || !perf_raise_limit()))) {
			errno = errnum;
			return (int)fd;
		}
	}
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/*
 * While a guest has KVM's mediated PMU, the host may count only outside guests. That is not asked
 * for at once, since many uncore drivers refuse it.
 */
static int open_outside_guests(const union event_attr *attr, struct perf_site site, int leader)
{
	union event_attr host = *attr;

	host.attr.exclude_guest = true;

	const int fd = open_as_given(&host, site, leader);

	guests_left_out |= fd >= 0;
	if (fd < 0 && errno == EINVAL && !guests_left_out)
		errno = EOPNOTSUPP;
	return fd;
}

bool perf_leaves_out_guests(void)
{
	return guests_left_out;
}

union event_attr perf_attr(const struct event *event, int cpu)
{
	union event_attr full = event_attr(event, cpu);

	if (guests_left_out && event->pmu->kind == PMU_CORE && !event->modifiers.guest)
		full.attr.exclude_guest = true;
	return full;
}

int perf_open(const union event_attr *attr, struct perf_site site, int leader)
{
	const int fd = open_as_given(attr, site, leader);
	union event_attr plain = *attr;

	if (fd < 0 && errno == EOPNOTSUPP && !attr->attr.exclude_guest && !attr->attr.exclude_host)
		return open_outside_guests(attr, site, leader);
	/*
	 * Before Linux 6.6, Arm's drivers refuse a generic event that names its PMU. On one CPU it
	 * need not, since only that CPU's PMU will take it.
	 */
	if (fd >= 0 || errno != ENOENT || site.cpu < 0 || plain.attr.config <= PERF_HW_EVENT_MASK ||
	    !is_generic(&plain.attr))
		return fd;
	plain.attr.config &= PERF_HW_EVENT_MASK;
	return open_as_given(&plain, site, leader);
}

/* The running kernel decides, so this does not go through the sysroot. */
static int paranoid_level(void)
{
	scoped(bytes_free) struct bytes text = {0};

	if (error_discard(file_read("/proc/sys/kernel/perf_event_paranoid", 64, &text)))
		return PARANOID_UNKNOWN;
	return (int)strtol(text.at, NULL, 10);
}

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, data) == 0 &&
	       ((data[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) ||
		(data[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON)));
}

static bool is_cpu_wide(struct perf_site site)
{
	return site.pid < 0 || site.cgroup;
}

static bool is_denial(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

/* Its name starts "SUBSYSTEM:NAME", and tracefs lists a uprobe as "p:SUBSYSTEM/NAME FILE". */
static bool is_uprobe(const struct event *event)
{
	const char *name = event->name + strcspn(event->name, ":");
	scoped(freep) char *probes = NULL;

	if (!*name || error_discard(sysroot_read(&probes, "/sys/kernel/tracing/uprobe_events")))
		return false;

	scoped(freep) char *entry = xasprintf(":%.*s/%.*s ", (int)(name - event->name), event->name,
					      (int)strcspn(name + 1, ":/"), name + 1);

	return strstr(probes, entry);
}

bool perf_happens_only_in_kernel(const struct event *event)
{
	if (event->type == PERF_TYPE_TRACEPOINT)
		return !text_after(event->name, "syscalls:") && !is_uprobe(event);
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		event->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS ||
		event->config[0] == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Intel's AnyThread bit, with which an event sees whoever else runs on the core. */
static bool counts_whole_core(const struct event *event)
{
	const struct pmu_format *any = pmu_find_format(event->pmu, "any");

	return any && event->pmu->kind == PMU_CORE && event->type == event->pmu->type &&
	       (event->config[any->word] & any->mask);
}

struct privilege {
	int level; /* the highest that allows it */
	const char *purpose;
};

/* Without a "k", we fall back to user space by ourselves where that leaves something to count. */
static struct privilege privilege_needed(const struct event *event, struct perf_site site)
{
	if (is_cpu_wide(site))
		return (struct privilege){0, "counting whole CPUs"};
	if (counts_whole_core(event))
		return (struct privilege){0, "counting all of a core's threads (AnyThread)"};
	if (event->modifiers.kernel)
		return (struct privilege){1, "counting in the kernel"};
	if (!event->modifiers.user && perf_happens_only_in_kernel(event))
		return (struct privilege){1, "counting what happens only in the kernel"};
	return (struct privilege){2, "counting one's own processes"};
}

bool perf_wants_user_only(int errnum, const struct event *event, struct perf_site site)
{
	const struct event_modifiers *modifiers = &event->modifiers;

	return is_denial(errnum) && !is_cpu_wide(site) && !modifiers->user && !modifiers->kernel &&
	       !modifiers->hypervisor && paranoid_level() >= 2 &&
	       !perf_happens_only_in_kernel(event);
}

static int try_dummy(struct perf_site site, bool user_only)
{
	const union event_attr attr = {.attr = {.type = PERF_TYPE_SOFTWARE,
						.size = PERF_ATTR_SIZE_VER0,
						.config = PERF_COUNT_SW_DUMMY,
						.disabled = 1,
						.exclude_kernel = user_only,
						.exclude_hv = user_only}};
	scoped(closep) int fd = perf_open(&attr, site, -1);

	return fd < 0 ? errno : 0;
}

int perf_try_dummy(struct perf_site site)
{
	return try_dummy(site, false);
}

int perf_try(const struct event *event, struct perf_site site)
{
	union event_attr attr = perf_attr(event, site.cpu);

	attr.attr.disabled = true;

	scoped(closep) int fd = perf_open(&attr, site, -1);

	return fd < 0 ? errno : 0;
}

bool perf_denies_only(int errnum, const struct event *event, struct perf_site site)
{
	return is_denial(errnum) && !is_cpu_wide(site) &&
	       !(event->modifiers.kernel && event->tie == TIE_TYPED) && !try_dummy(site, true);
}

struct advice {
	enum error_kind kind;
	char *cause, *hint;
};

static struct advice advise(enum error_kind kind, const char *cause, const char *hint)
{
	return (struct advice){kind, xstrdup(cause), xstrdup(hint)};
}

static struct advice advise_denial(const struct event *event, struct perf_site site)
{
	const int level = paranoid_level();
	const struct privilege needed = privilege_needed(event, site);

	if (is_privileged())
		return advise(ERROR_PERMISSION, "the kernel denies it even to a privileged user",
			      "check for a container's seccomp or user-namespace limits, a "
			      "security module, or kernel lockdown");
	if (level > needed.level)
		return (struct advice){
			ERROR_PERMISSION,
			xasprintf("kernel.perf_event_paranoid is %d, and %s needs %d or less",
				  level, needed.purpose, needed.level),
			xasprintf("run 'sudo sysctl kernel.perf_event_paranoid=%d', or run as root",
				  needed.level)};
	return advise(ERROR_PERMISSION, "permission denied, though perf_event_paranoid allows it",
		      "another user's process, a kernel address and some PMUs need root or "
		      "CAP_PERFMON; a container must allow perf_event_open in its seccomp profile");
}

static struct advice advise_unsupported(int errnum, const struct event *event,
					const struct perf_event_attr *attr, struct perf_site site)
{
	const bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			      attr->exclude_guest || attr->exclude_host || attr->exclude_idle;
	const enum pmu_kind kind = event->pmu->kind;

	if (event->pmu->absent)
		return advise(ERROR_UNSUPPORTED, "this machine has no core PMU",
			      "a virtual machine needs one from its hypervisor; software "
			      "events such as task-clock still count");
	/* POWER and x86 give EINVAL for a generic event that their tables mark as impossible. */
	if (errnum == ENOENT || errnum == ENXIO ||
	    (errnum == EINVAL && is_generic(attr) && !attr->precise_ip && !attr->sample_period))
		return advise(ERROR_UNSUPPORTED, "the PMU has no such event",
			      "'pmutool list' shows this machine's events");
	if (kind == PMU_BREAKPOINT)
		return advise(
			ERROR_UNSUPPORTED,
			"the hardware cannot watch that address, length and kind of access",
			"use a length of 1, 2, 4 or 8 and an address aligned to it; x86 cannot "
			"watch reads alone, so use :rw");
	if (kind == PMU_UNCORE && !is_cpu_wide(site))
		return advise(ERROR_UNSUPPORTED, "its PMU counts whole CPUs, not tasks",
			      "count it with 'pmutool stat -a'");
	if (attr->precise_ip)
		return advise(ERROR_UNSUPPORTED, "the PMU does not offer that precision",
			      "use fewer 'p' modifiers");
	if (attr->sample_period)
		return advise(ERROR_UNSUPPORTED, "the PMU cannot sample it in this way",
			      "try another event or rate, or count it with 'pmutool stat'");
	if (kind == PMU_CORE && strcasestr(event->name, "topdown-"))
		return advise(ERROR_UNSUPPORTED, "it counts only in a group that slots leads",
			      "write it as in '{slots,topdown-retiring}'");
	if (excludes && kind != PMU_CORE)
		return advise(ERROR_UNSUPPORTED, "the PMU cannot tell user space from the kernel",
			      "leave out the modifiers; counting both needs root, or "
			      "kernel.perf_event_paranoid at 1 or less");
	return advise(ERROR_UNSUPPORTED, "the PMU's driver refuses its encoding or modifiers",
		      "'pmutool list' shows this machine's events and their fields");
}

static struct advice advise_refusal(int errnum, const struct event *event,
				    const struct perf_event_attr *attr, struct perf_site site)
{
	if (site.cgroup && !is_denial(errnum) && errnum != EMFILE && perf_try_dummy(site) == errnum)
		return advise(ERROR_INPUT, "the cgroup has no perf_event controller",
			      "in cgroup v2 it appears once any controller is enabled in the top "
			      "cgroup.subtree_control; the kernel needs CONFIG_CGROUP_PERF");
	switch (errnum) {
	case EACCES:
	case EPERM:
		return advise_denial(event, site);
	case ENOENT:
	case ENXIO:
	case EINVAL:
	case EOPNOTSUPP:
		return advise_unsupported(errnum, event, attr, site);
	case ENODEV:
		if (event->pmu->kind == PMU_BREAKPOINT && site.cpu < 0)
			return advise(ERROR_UNSUPPORTED,
				      "the kernel offers no hardware breakpoints on this CPU",
				      "Linux turns them off on most POWER9 chips, where they can "
				      "crash the machine; use a tracepoint or uprobe");
		return advise(ERROR_UNSUPPORTED, "the CPU is offline or lacks the feature",
			      "'pmutool cpumask' shows each PMU's CPUs");
	case E2BIG:
		return advise(
			ERROR_UNSUPPORTED,
			"this kernel is too old for one of its fields, or the group too large",
			"leave out config3 and config4 terms, or split the group");
	case ENOSYS:
		return advise(
			ERROR_SYSTEM, "this kernel has no perf events",
			"use a kernel built with CONFIG_PERF_EVENTS, outside any sandbox that "
			"hides perf_event_open");
	case ESRCH:
		return advise(ERROR_NOT_FOUND, "the task has ended", "check the process id");
	case ENOSPC:
		return advise(ERROR_LIMIT, "every hardware slot for it is taken",
			      "'pmutool stat --exact' takes turns, in several runs; a debugger may "
			      "hold slots too");
	case EBUSY:
		return advise(ERROR_SYSTEM, "another program has the PMU to itself",
			      "stop the other profiler, and try again");
	case EMFILE:
		return advise(ERROR_LIMIT, "the hard limit on open files is reached",
			      "raise it (ulimit -n, as root), or count fewer events or CPUs");
	default:
		return advise(ERROR_SYSTEM, strerror(errnum),
			      "the kernel's log (dmesg) may say more");
	}
}

char *perf_cause(int errnum, const struct event *event, const union event_attr *attr,
		 struct perf_site site)
{
	const struct advice advice = advise_refusal(errnum, event, &attr->attr, site);

	free(advice.hint);
	return advice.cause;
}

struct error *perf_explain(int errnum, const struct event *event, const union event_attr *attr,
			   struct perf_site site)
{
	const struct advice advice = advise_refusal(errnum, event, &attr->attr, site);
	struct error *error =
		error_new(advice.kind, "cannot open %s: %s", event->name, advice.cause);

	error->errnum = errnum;
	error->hint = advice.hint;
	free(advice.cause);
	return error;
}
