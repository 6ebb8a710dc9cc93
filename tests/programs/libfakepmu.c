/*
 * Preloaded, it stands in for a PMU that can sample, by opening cpu-clock in place of any hardware
 * event. FAKE_PMU adds a real driver's refusals: "ibs" takes no exclude_ bit, as AMD's IBS does
 * not, and "big.little" takes a generic event only on one CPU and with no PMU named, as on
 * Linux 6.1. "mediated" counts only outside guests, as while one has KVM's mediated PMU.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refusal(const struct perf_event_attr *attr, int cpu)
{
	const char *kind = getenv("FAKE_PMU") ?: "";

	if (!strcmp(kind, "ibs") && (attr->precise_ip || attr->type != PERF_TYPE_HARDWARE) &&
	    (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
	     attr->exclude_host || attr->exclude_guest))
		return EINVAL;
	if (!strcmp(kind, "mediated") && !attr->exclude_guest)
		return EOPNOTSUPP;
	return !strcmp(kind, "big.little") && (attr->config >> 32 || cpu < 0) ? ENOENT : 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(args, long);
	va_end(args);

	struct perf_event_attr *attr = (struct perf_event_attr *)words[0];

	if (number == SYS_perf_event_open && attr->type != PERF_TYPE_SOFTWARE) {
		errno = refusal(attr, (int)words[2]);
		if (errno)
			return -1;
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->precise_ip = 0;
	}
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
