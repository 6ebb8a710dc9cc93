/*
 * kernel-allows FEATURE: asks the kernel directly, so that a fault in pmutool cannot turn a test
 * into a skip. The status is 0 if this user has the feature, or 77 with the reason.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct perf_event_attr attr = {
	.size = sizeof(attr),
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

static bool opens(int pid, int cpu, unsigned long flags)
{
	return syscall(SYS_perf_event_open, &attr, pid, cpu, -1, flags) >= 0;
}

static bool events(void)
{
	return opens(0, -1, 0);
}

static bool kernel(void)
{
	attr.exclude_kernel = 0;
	return events();
}

static bool cpus(void)
{
	return opens(-1, 0, 0);
}

static bool cgroups(void)
{
	FILE *mounts = setmntent("/proc/mounts", "r");

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (strncmp(mount->mnt_type, "cgroup", 6) == 0 &&
		    opens(open(mount->mnt_dir, O_RDONLY), 0, PERF_FLAG_PID_CGROUP))
			return true;
	return false;
}

static bool cycles(void)
{
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	return events();
}

static bool breakpoints(void)
{
	attr.type = PERF_TYPE_BREAKPOINT;
	attr.config = 0;
	attr.bp_type = HW_BREAKPOINT_W;
	attr.bp_len = HW_BREAKPOINT_LEN_8;
	for (attr.bp_addr = 0x1000; attr.bp_addr <= 0x4000; attr.bp_addr += 0x1000)
		if (!events())
			return false;
	return true;
}

static bool inherited_reads(void)
{
	attr.inherit = 1;
	attr.sample_period = 1000000;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ;
	return events();
}

/* Whoever may open this PMU's events is root, and so may use tracefs too. */
static bool probes(void)
{
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	char type[16] = "";

	if (!file || !fgets(type, sizeof(type), file))
		return false;
	attr.type = (__u32)strtoul(type, NULL, 10);
	attr.config = 0;
	/* With no file to probe it fails in any case, but for want of privilege first. */
	return !events() && errno == EINVAL && !geteuid();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name, *action;
		bool (*works)(void);
	} features[] = {
		{"events", "open perf events", events},
		{"kernel", "measure the kernel", kernel},
		{"cpus", "count on whole CPUs", cpus},
		{"cgroups", "count in a cgroup", cgroups},
		{"cycles", "count cycles", cycles},
		{"breakpoints", "set four breakpoints", breakpoints},
		{"probes", "use the kernel's probes", probes},
		{"inherited-reads", "read counters at each sample of a process tree",
		 inherited_reads},
	};

	for (size_t i = 0; argc == 2 && i < sizeof(features) / sizeof(*features); i++) {
		if (strcmp(argv[1], features[i].name) != 0)
			continue;
		if (features[i].works())
			return 0;
		printf("this user cannot %s here: %s\n", features[i].action, strerror(errno));
		return 77;
	}
	fputs("kernel-allows: no such feature\n", stderr);
	return 2;
}
