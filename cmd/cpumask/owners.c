#include "cmd/cpumask/owners.h"

#include "render/table.h"

struct error *owners_read(const struct pmu_list *pmus, struct owners *owners)
{
	TRY(topology_read(&owners->topology));
	vec_each(pmu, pmus)
		TRY(domains_read(*pmu, &owners->topology,
				 &vec_push(owners, {.pmu = *pmu})->domains));
	return NULL;
}

void owners_free(struct owners *owners)
{
	vec_each(each, owners)
		domains_free(&each->domains);
	vec_free(owners);
}

/* "0-3 (2 offline)" */
static char *describe_cpus(const struct owners *owners, const struct cpuset *cpus)
{
	const struct cpuset offline = cpuset_minus(cpus, &owners->topology.online);
	scoped(freep) char *all = cpuset_format(cpus);
	scoped(freep) char *marked = cpuset_format(&offline);

	return *marked ? xasprintf("%s (%s offline)", all, marked) : take(all);
}

static void add_row(struct table *table, const struct pmu *pmu, const char *owner, const char *cpus,
		    const char *note)
{
	table_row(table);
	table_cell(table, "%s", pmu->name);
	table_cell(table, "%s", pmu_kind_name(pmu->kind));
	table_cell(table, "%s", owner);
	table_cell(table, "%s", cpus);
	table_cell(table, "%s", note);
}

static void add_uncore_rows(struct table *table, const struct owners *owners,
			    const struct pmu_owners *each)
{
	const struct domains *domains = &each->domains;
	const struct cpuset unplaced = cpuset_minus(&domains->unplaced, &domains->skipped);
	scoped(freep) char *skipped = cpuset_format(&domains->skipped);
	scoped(freep) char *offline = cpuset_format(&unplaced);

	vec_each(domain, domains) {
		scoped(freep) char *owner = xasprintf("%d", domain->owner);
		scoped(freep) char *cpus = describe_cpus(owners, &domain->cpus);

		add_row(table, each->pmu, owner, cpus,
			domains->guessed ? "guessed by CPU number" : "");
	}
	if (*skipped)
		add_row(table, each->pmu, "-", skipped, "in its cpumask, but offline");
	if (*offline)
		add_row(table, each->pmu, "-", offline, "offline");
	if (!domains->len && !*skipped)
		add_row(table, each->pmu, "-", "-", "empty cpumask: it cannot count");
}

void owners_print(const struct owners *owners, FILE *out)
{
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "PMU", 0);
	table_column(table, "KIND", 0);
	table_column(table, "OWNER", COLUMN_RIGHT);
	table_column(table, "CPUS", COLUMN_WRAP);
	table_column(table, "NOTE", COLUMN_WRAP | COLUMN_OPTIONAL);
	vec_each(each, owners) {
		const struct pmu *pmu = each->pmu;

		if (pmu->kind == PMU_UNCORE) {
			add_uncore_rows(table, owners, each);
			continue;
		}

		scoped(freep) char *cpus = describe_cpus(
			owners, pmu->has_cpus ? &pmu->cpus : &owners->topology.present);

		add_row(table, pmu, "each", cpus, "");
	}
	table_print(table, out, 0);
}

static void add_domains(json *object, const struct domains *domains,
			const struct topology *topology)
{
	json *array = json_add_array(object, "domains");

	vec_each(domain, domains) {
		const struct cpuset offline = cpuset_minus(&domain->cpus, &topology->online);
		json *entry = json_add_object(array, NULL);

		json_add_int(entry, "owner", domain->owner);
		json_add_cpus(entry, "cpus", &domain->cpus);
		if (!cpuset_empty(&offline))
			json_add_cpus(entry, "offline", &offline);
	}
	json_add_cpus(object, "skipped", &domains->skipped);
	json_add_bool(object, "guessed", domains->guessed);
}

json *owners_json(const struct owners *owners)
{
	const struct cpuset offline =
		cpuset_minus(&owners->topology.present, &owners->topology.online);
	json *document = json_document();
	json *pmus = json_add_array(document, "pmus");

	vec_each(each, owners) {
		json *object = json_add_object(pmus, NULL);

		json_add_text(object, "pmu", each->pmu->name);
		json_add_text(object, "kind", pmu_kind_name(each->pmu->kind));
		add_domains(object, &each->domains, &owners->topology);
	}
	json_add_cpus(document, "offline", &offline);
	return document;
}
