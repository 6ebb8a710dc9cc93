#include "count/derived.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define CACHE(cache, result) \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define MISSES(cache, unit) \
	{ \
		NULL, PERF_TYPE_HW_CACHE, CACHE(cache, MISS), CACHE(cache, ACCESS), 2, unit, \
			"of accesses", false \
	}
#define HARDWARE(top, bottom, ...) \
	{ \
		NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##top, PERF_COUNT_HW_##bottom, \
			__VA_ARGS__, false \
	}

enum {
	L2_READS = 0x405,
	L2_WRITES = 0x406,
};

static const struct ratio {
	const char *pmu; /* in place of the type, where sysfs assigns that */
	uint32_t type, top, bottom;
	int decimals;
	const char *unit;
	const char *percent_of;
	bool of_both; /* it divides by the sum of the two */
} ratios[] = {
	HARDWARE(INSTRUCTIONS, CPU_CYCLES, 2, "insn per cycle", NULL),
	HARDWARE(BRANCH_MISSES, BRANCH_INSTRUCTIONS, 2, "of all branches", "of branches"),
	HARDWARE(CACHE_MISSES, CACHE_REFERENCES, 3, "of all cache refs", "of references"),
	HARDWARE(STALLED_CYCLES_FRONTEND, CPU_CYCLES, 2, "frontend cycles idle", "of cycles"),
	HARDWARE(STALLED_CYCLES_BACKEND, CPU_CYCLES, 2, "backend cycles idle", "of cycles"),
	MISSES(L1D, "of all L1-dcache accesses"),
	MISSES(L1I, "of all L1-icache accesses"),
	MISSES(LL, "of all LL-cache accesses"),
	MISSES(DTLB, "of all dTLB cache accesses"),
	MISSES(ITLB, "of all iTLB cache accesses"),
	{"l2cache_0", 0, L2_READS, L2_WRITES, 2, "of all reads and writes", "reads", true},
	{"l2cache_0", 0, L2_WRITES, L2_READS, 2, "of all reads and writes", "writes", true},
};

/* On a hybrid machine, a generic event's upper half names its PMU. */
static bool is_event(const struct event *event, uint32_t type, uint32_t config)
{
	return event->type == type && (uint32_t)event->config[0] == config;
}

static bool matches(const struct ratio *ratio, const struct event *event, uint32_t config)
{
	if (ratio->pmu)
		return event->config[0] == config && text_equal(event->pmu->name, ratio->pmu);
	return is_event(event, ratio->type, config);
}

static bool is_clock(const struct event *event)
{
	return event->pmu->kind == PMU_SOFTWARE &&
	       (is_event(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
		is_event(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK));
}

static bool count_alike(const struct line *a, const struct line *b)
{
	const struct event_modifiers *x = &a->event->modifiers;
	const struct event_modifiers *y = &b->event->modifiers;

	return a->cgroup == b->cgroup && a->event->pmu == b->event->pmu && x->user == y->user &&
	       x->kernel == y->kernel && x->hypervisor == y->hypervisor && x->guest == y->guest &&
	       x->host == y->host && x->non_idle == y->non_idle;
}

/* The count that a ratio divides by, or with no ratio the time on a CPU. NaN if there is none. */
static double partner(const struct sheet *sheet, const struct line *line, const struct ratio *ratio,
		      const double *values)
{
	for (size_t i = 0; i < sheet->lines.len; i++) {
		const struct line *other = &sheet->lines.at[i];

		if (ratio ? matches(ratio, other->event, ratio->bottom) && count_alike(line, other)
			  : is_clock(other->event) && other->cgroup == line->cgroup) {
			if (!isnan(values[i]))
				return values[i];
		}
	}
	return NAN;
}

static struct derived figure(double value, const char *prefix, const char *unit, int decimals)
{
	struct derived derived = {.decimals = decimals};

	if (isfinite(value)) {
		derived.value = value;
		snprintf(derived.unit, sizeof(derived.unit), "%.32s%s", prefix, unit);
	}
	return derived;
}

static struct derived rate(const struct event *event, double per_second)
{
	static const char *const prefixes[] = {"", "K", "M", "G"};
	size_t prefix = 0;

	per_second *= event->scale;
	if (event->unit && *event->unit)
		return figure(per_second, event->unit, "/sec", 3);
	for (; per_second > 1000 && prefix + 1 < ARRAY_LEN(prefixes); prefix++)
		per_second /= 1000;
	return figure(per_second, prefixes[prefix], "/sec", 3);
}

struct derived derived_figure(const struct sheet *sheet, size_t line, const double *values,
			      double seconds, double enabled_ns)
{
	const struct line *own = &sheet->lines.at[line];
	const struct event *event = own->event;
	const double value = values[line];

	if (event->snapshot || event->tool || isnan(value))
		return (struct derived){0};
	if (is_clock(event))
		return figure(value / NS_PER_SECOND / seconds, "", "CPUs utilized", 3);
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_LEN(ratios); ratio++) {
		if (!matches(ratio, event, ratio->top))
			continue;

		const double bottom =
			partner(sheet, own, ratio, values) + (ratio->of_both ? value : 0);
		struct derived derived = figure((ratio->percent_of ? 100 : 1) * value / bottom, "",
						ratio->unit, ratio->decimals);

		derived.percent_of = ratio->percent_of;
		if (*derived.unit)
			return derived;
	}
	/* An uncore PMU counts all the time, whichever CPUs are busy. */
	if (event->pmu->kind == PMU_UNCORE || own->widened)
		return rate(event, value / seconds);

	const double clocked_ns = partner(sheet, own, NULL, values);
	/* The clock runs on every kind of core, and such an event on its own kind alone. */
	const double busy_ns = event->pmu->has_cpus && !isnan(clocked_ns) ? enabled_ns : clocked_ns;

	if (is_event(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
		return figure(value / busy_ns, "", "GHz", 3);
	return rate(event, value / busy_ns * NS_PER_SECOND);
}
