/* Which CPUs there are, how they nest, and which of them a PMU's owner CPU stands for. */
#pragma once

#include "pmu/pmu.h"

struct topology {
	struct cpuset online, present;
};

/* Always reads afresh. */
struct error *topology_read(struct topology *topology);

/* An online CPU's ids, as perf stat aggregates by them; -1 where the kernel gives none. */
struct cpu_place {
	int socket, die, cluster, core, node;
};

struct error *topology_place(int cpu, struct cpu_place *place);

/* One instance of a PMU's hardware. */
struct domain {
	int owner;          /* the online CPU to open it on */
	struct cpuset cpus; /* those that it stands for, with offline ones where that is known */
};

struct domains {
	VEC(struct domain);
	struct cpuset skipped;  /* in the PMU's mask, but offline */
	struct cpuset unplaced; /* offline, and sysfs no longer says whose they are */
	bool guessed;           /* no level of the topology fits the owners: CPUs went by number */
};

/*
 * For an uncore PMU, one domain for each online CPU of a freshly read cpumask, in order of owner;
 * for any other, one for each of its online CPUs.
 */
struct error *domains_read(const struct pmu *pmu, const struct topology *topology,
			   struct domains *domains);
void domains_free(struct domains *domains);
