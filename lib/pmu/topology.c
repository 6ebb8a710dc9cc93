#include "pmu/topology.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"

struct error *topology_read(struct topology *topology)
{
	struct error *error = sysroot_read_cpus(&topology->online, SYSROOT_CPU "/online");

	if (error && error->kind == ERROR_NOT_FOUND)
		error_hint(error, sysroot_is_live()
					  ? "mount sysfs on /sys"
					  : "make the tree with 'pmutool list --capture DIR'");
	TRY(error);
	topology->present = topology->online;
	return sysroot_optional(sysroot_read_cpus(&topology->present, SYSROOT_CPU "/present"));
}

static struct error *read_id(int cpu, const char *name, int *id)
{
	int64_t value = -1;

	TRY(sysroot_optional(
		sysroot_read_int(&value, SYSROOT_CPU "/cpu%d/topology/%s", cpu, name)));
	*id = value >= 0 && value <= INT32_MAX ? (int)value : -1;
	return NULL;
}

static struct error *read_node(int cpu, int *node)
{
	scoped(strings_free) struct strings names = {0};

	*node = -1;
	TRY(sysroot_optional(sysroot_list(&names, SYSROOT_CPU "/cpu%d", cpu)));
	vec_each(name, &names) {
		const char *digits = text_after(*name, "node");
		uint64_t number = 0;

		if (digits && number_parse(digits, &number) && number <= INT32_MAX)
			*node = (int)number;
	}
	return NULL;
}

#define L2_LEVEL "cache/index2/shared_cpu_list"

/* Before Linux 5.16 there are no cluster ids, so the first CPU that shares the L2 stands in. */
static struct error *read_cluster(int cpu, int *cluster)
{
	struct cpuset sharers = {0};

	TRY(read_id(cpu, "cluster_id", cluster));
	if (*cluster < 0)
		TRY(sysroot_optional(
			sysroot_read_cpus(&sharers, SYSROOT_CPU "/cpu%d/" L2_LEVEL, cpu)));
	if (!cpuset_empty(&sharers))
		*cluster = cpuset_next(&sharers, 0);
	return NULL;
}

struct error *topology_place(int cpu, struct cpu_place *place)
{
	TRY(read_id(cpu, "physical_package_id", &place->socket));
	TRY(read_id(cpu, "die_id", &place->die));
	TRY(read_cluster(cpu, &place->cluster));
	TRY(read_id(cpu, "core_id", &place->core));
	return read_node(cpu, &place->node);
}

#define NODE_LEVEL "node"

/* What CPUs may share, from small to large. */
static const char *const topology_levels[] = {
	"topology/thread_siblings_list",
	L2_LEVEL,
	"topology/cluster_cpus_list",
	"cache/index3/shared_cpu_list",
	"topology/die_cpus_list",
	NODE_LEVEL,
	"topology/package_cpus_list",
	"topology/core_siblings_list",
	NULL,
};

/* Empty if the kernel does not say. */
static struct error *read_sharers(int cpu, const char *level, struct cpuset *sharers)
{
	int node = -1;

	*sharers = (struct cpuset){0};
	if (!text_equal(level, NODE_LEVEL))
		return sysroot_optional(
			sysroot_read_cpus(sharers, SYSROOT_CPU "/cpu%d/%s", cpu, level));
	TRY(read_node(cpu, &node));
	return sysroot_optional(
		sysroot_read_cpus(sharers, "/sys/devices/system/node/node%d/cpulist", node));
}

/* Gives each domain its owner's sharers. They fit if that puts each of `cpus` in just one. */
static struct error *try_level(struct domains *domains, const char *level,
			       const struct cpuset *cpus, bool *fits)
{
	struct cpuset covered = {0};

	*fits = false;
	vec_each(domain, domains) {
		TRY(read_sharers(domain->owner, level, &domain->cpus));

		const struct cpuset twice = cpuset_and(&covered, &domain->cpus);

		if (!cpuset_has(&domain->cpus, domain->owner) || !cpuset_empty(&twice))
			return NULL;
		covered = cpuset_or(&covered, &domain->cpus);
	}

	const struct cpuset missed = cpuset_minus(cpus, &covered);

	*fits = cpuset_empty(&missed);
	return NULL;
}

/* Drivers pick the first CPU of a domain, so a CPU most likely belongs to the owner before it. */
static void place_by_number(struct domains *domains, const struct cpuset *cpus)
{
	struct domain *domain = domains->at;

	vec_each(each, domains)
		each->cpus = (struct cpuset){0};
	cpuset_each(cpu, cpus) {
		while (domain + 1 < domains->at + domains->len && domain[1].owner <= cpu)
			domain++;
		cpuset_add(&domain->cpus, cpu);
	}
	domains->guessed = domains->len > 1 && domains->len < cpuset_count(cpus);
}

/* sysfs names the owners, but not what they stand for: that is the level with one owner a part. */
static struct error *place_cpus(const struct pmu *pmu, const struct topology *topology,
				struct domains *domains)
{
	struct cpuset served = topology->online;
	bool fits = false;

	if (domains->len == 1) {
		/* The Arm DSU has a PMU for each cluster, and does say. */
		TRY(sysroot_optional(
			sysroot_read_cpus(&served, PMU_FOLDER "/%s/associated_cpus", pmu->name)));
		cpuset_add(&served, domains->at[0].owner);
	}
	for (const char *const *level = topology_levels; *level && !fits; level++)
		TRY(try_level(domains, *level, &served, &fits));
	if (!fits)
		place_by_number(domains, &served);
	return NULL;
}

static struct error *fill(const struct pmu *pmu, const struct topology *topology,
			  struct domains *domains)
{
	struct cpuset mask = pmu->has_cpus ? pmu->cpus : topology->online;

	if (pmu->kind == PMU_UNCORE)
		TRY(sysroot_read_cpus(&mask, PMU_FOLDER "/%s/cpumask", pmu->name));

	const struct cpuset owners = cpuset_and(&mask, &topology->online);

	domains->skipped = cpuset_minus(&mask, &topology->online);
	cpuset_each(cpu, &owners)
		cpuset_add(&vec_push(domains, {.owner = cpu})->cpus, cpu);
	if (pmu->kind == PMU_UNCORE && domains->len)
		TRY(place_cpus(pmu, topology, domains));
	domains->unplaced = cpuset_minus(&topology->present, &topology->online);
	vec_each(domain, domains)
		domains->unplaced = cpuset_minus(&domains->unplaced, &domain->cpus);
	return NULL;
}

struct error *domains_read(const struct pmu *pmu, const struct topology *topology,
			   struct domains *domains)
{
	*domains = (struct domains){0};

	struct error *error = fill(pmu, topology, domains);

	if (error)
		domains_free(domains);
	return error;
}

void domains_free(struct domains *domains)
{
	vec_free(domains);
}
