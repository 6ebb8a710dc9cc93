#include "metric/constants.h"

#include "base/clock.h"
#include "base/nearest.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/topology.h"

#include <math.h>
#include <unistd.h>

struct constant_query {
	struct catalog *catalog;
	const struct metric_target *target;
	struct topology topology;
};

static struct error *read_sharers(const struct constant_query *query, int cpu, const char *level,
				  struct cpuset *sharers)
{
	TRY(sysroot_read_cpus(sharers, SYSROOT_CPU "/cpu%d/topology/%s_list", cpu, level));
	*sharers = cpuset_and(sharers, &query->topology.online);
	return NULL;
}

/* Each core, die or package is counted at the first of its CPUs. */
static struct error *count_level(const struct constant_query *query, const char *level,
				 double *count)
{
	struct cpuset sharers;

	*count = 0;
	cpuset_each(cpu, &query->topology.online) {
		TRY(read_sharers(query, cpu, level, &sharers));
		*count += cpuset_next(&sharers, 0) == cpu;
	}
	return NULL;
}

static struct error *num_cpus(const struct constant_query *query, double *value)
{
	cpuset_each(cpu, &query->topology.present)
		*value = cpu + 1;
	return NULL;
}

static struct error *num_cpus_online(const struct constant_query *query, double *value)
{
	*value = (double)cpuset_count(&query->topology.online);
	return NULL;
}

static struct error *num_cores(const struct constant_query *query, double *value)
{
	return count_level(query, "thread_siblings", value);
}

static struct error *num_packages(const struct constant_query *query, double *value)
{
	return count_level(query, "core_siblings", value);
}

/* Only some architectures have dies. */
static struct error *num_dies(const struct constant_query *query, double *value)
{
	return error_discard(count_level(query, "die_cpus", value)) ? num_packages(query, value)
								    : NULL;
}

static struct error *smt_on(const struct constant_query *query, double *value)
{
	TRY(num_cores(query, value));
	*value = *value < (double)cpuset_count(&query->topology.online);
	return NULL;
}

/* Whether every hardware thread of each counted core is counted. */
static struct error *core_wide(const struct constant_query *query, double *value)
{
	const struct cpuset *online = &query->topology.online;
	const struct cpuset counted = cpuset_and(query->target->cpus ?: online, online);
	struct cpuset siblings;

	/* A sample cannot be charged with what the core's other threads did. */
	const bool whole_cpus = query->target->whole_cpus && !query->target->sampled;

	*value = true;
	cpuset_each(cpu, &counted) {
		TRY(read_sharers(query, cpu, "thread_siblings", &siblings));

		const struct cpuset left_out = cpuset_minus(&siblings, &counted);

		if (whole_cpus ? !cpuset_empty(&left_out) : cpuset_count(&siblings) > 1)
			*value = false;
	}
	return NULL;
}

static struct error *target_cpu(const struct constant_query *query, double *value)
{
	*value = query->target->whole_cpus;
	return NULL;
}

static struct error *slots(const struct constant_query *query, double *value)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};
	int64_t count = 0;

	TRY(catalog_cores(query->catalog, &cores));
	TRY(sysroot_optional(
		sysroot_read_int(&count, PMU_FOLDER "/%s/caps/slots", cores.at[0]->name)));
	*value = (double)count;
	return count > 0 ? NULL
			 : error_new(ERROR_UNSUPPORTED,
				     "the kernel does not say how many slots a cycle has");
}

/* ACPI describes persistent memory in this table. */
static struct error *has_pmem(const struct constant_query *query, double *value)
{
	scoped(freep) char *path = sysroot_path("/sys/firmware/acpi/tables/NFIT");

	(void)query;
	*value = access(path, F_OK) == 0;
	return NULL;
}

/* A program starts with this length. A kernel without the file lets none use SVE. */
static struct error *sve_bits(const struct constant_query *query, double *value)
{
	int64_t bytes = 0;

	(void)query;
	TRY(sysroot_optional(sysroot_read_int(&bytes, "/proc/sys/abi/sve_default_vector_length")));
	*value = 8 * (double)bytes;
	return NULL;
}

#if defined(__x86_64__) || defined(__i386__)
/* The clock's time, and the time-stamp counter's at the same moment: the closest of a few tries. */
static uint64_t read_both_clocks(uint64_t *ticks)
{
	uint64_t closest = UINT64_MAX, ns = 0;

	for (int i = 0; i < 4; i++) {
		const uint64_t before = __builtin_ia32_rdtsc();
		const uint64_t now = clock_ns(CLOCK_MONOTONIC_RAW);
		const uint64_t took = __builtin_ia32_rdtsc() - before;

		if (took < closest) {
			closest = took;
			ns = now;
			*ticks = before + took / 2;
		}
	}
	return ns;
}

/* It is measured, since many processors and most hypervisors do not state it. */
static struct error *system_tsc_freq(const struct constant_query *query, double *value)
{
	uint64_t first = 0, last = 0;
	const uint64_t start = read_both_clocks(&first);

	(void)query;
	usleep(2000);

	const uint64_t end = read_both_clocks(&last);

	*value = (double)(last - first) * NS_PER_SECOND / (double)(end - start);
	return NULL;
}
#else
static struct error *system_tsc_freq(const struct constant_query *query, double *value)
{
	(void)query;
	*value = 0;
	return error_new(ERROR_UNSUPPORTED, "only x86 has a time-stamp counter");
}
#endif

/* A model stands for a machine with one CPU. */
static const struct {
	const char *name;
	struct error *(*read)(const struct constant_query *query, double *value);
	double of_model;     /* or NaN if it is no fact of the machine */
	bool chooses_events; /* formulas branch on it, so a plan for a model depends on it */
} constants[] = {
	{"num_cpus", num_cpus, 1, false},         {"num_cpus_online", num_cpus_online, 1, false},
	{"num_cores", num_cores, 1, false},       {"num_dies", num_dies, 1, false},
	{"num_packages", num_packages, 1, false}, {"smt_on", smt_on, 0, true},
	{"core_wide", core_wide, 1, false},       {"slots", slots, 1, false},
	{"has_pmem", has_pmem, 0, true},          {"system_tsc_freq", system_tsc_freq, 1, false},
	{"sve_bits", sve_bits, 128, false},       {"target_cpu", target_cpu, NAN, false},
};

const char *metric_constant_name(size_t index)
{
	return index < ARRAY_LEN(constants) ? constants[index].name : NULL;
}

struct error *metric_constant(struct catalog *catalog, const struct metric_target *target,
			      const char *name, double *value, bool *assumed)
{
	struct constant_query query = {.catalog = catalog, .target = target};
	struct nearest nearest = {.wanted = name};

	for (size_t i = 0; i < ARRAY_LEN(constants); i++) {
		if (!text_equal_fold(constants[i].name, name))
			continue;
		if (isnan(constants[i].of_model))
			return constants[i].read(&query, value);
		*value = constants[i].of_model;
		*assumed = catalog->model && constants[i].chooses_events;
		if (catalog->model)
			return NULL;
		return topology_read(&query.topology) ?: constants[i].read(&query, value);
	}
	for (size_t i = 0; i < ARRAY_LEN(constants); i++)
		nearest_offer(&nearest, constants[i].name, constants[i].name);

	scoped(freep) char *hint = nearest_finish(&nearest, "pmutool-metrics(7) lists them");

	return error_hint(error_new(ERROR_NOT_FOUND, "unknown constant #%s", name), "%s", hint);
}
