#include "pmu/published.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/cpuid.h"

#define PRECISE_SUFFIX "_PS"

struct published_event {
	struct pmu_event event;
	struct vendor_event entry;
};

/* Each part is looked up when it is first wanted, so that generic events never pay for it. */
struct pmu_published {
	bool has_cpuid, has_table, has_identifier;
	char *cpuid, *identifier;
	const struct vendor_table *table;
	struct {
		VEC(struct published_event *);
	} events;
};

struct pmu_published *pmu_published_new(void)
{
	return xcalloc(1, sizeof(struct pmu_published));
}

void pmu_published_free(struct pmu_published *published)
{
	vec_each(each, &published->events) {
		pmu_event_free(&(*each)->event);
		free(*each);
	}
	vec_free(&published->events);
	free(published->cpuid);
	free(published->identifier);
	free(published);
}

const char *pmu_cpuid(const struct pmu *pmu)
{
	struct pmu_published *published = pmu->published;

	if (pmu->spec)
		return pmu->spec->cpuid;
	/* Arm's big and little cores have different ids. */
	if (!published->has_cpuid)
		published->cpuid =
			cpuid_read(pmu->kind == PMU_CORE ? cpuset_next(&pmu->cpus, 0) : -1);
	published->has_cpuid = true;
	return published->cpuid;
}

const struct vendor_table *pmu_table(const struct pmu *pmu)
{
	struct pmu_published *published = pmu->published;

	if (published->has_table || pmu->kind < PMU_CORE)
		return published->table;
	published->has_table = true;
	if (pmu->spec)
		published->table = vendor_table_named(pmu->spec->model);
	if (!published->table && pmu_cpuid(pmu))
		published->table = vendor_table_for(pmu_cpuid(pmu));
	return published->table;
}

static const char *identifier_of(const struct pmu *pmu)
{
	struct pmu_published *published = pmu->published;

	if (!published->has_identifier && !pmu->spec && pmu->kind > PMU_CORE)
		error_discard(sysroot_read(&published->identifier, PMU_FOLDER "/%s/identifier",
					   pmu->name));
	published->has_identifier = true;
	return published->identifier;
}

const struct vendor_table *pmu_system_table(const struct pmu *pmu)
{
	return identifier_of(pmu) ? vendor_table_named(VENDOR_SYSTEM) : NULL;
}

/* "hisi_sccl,l3c" is for hisi_sccl3_l3c1: each part may have an instance's number after it. */
static bool is_instance_of(const char *unit, const char *name)
{
	for (size_t len = 0; unit[len = strcspn(unit, ",")]; unit += len + 1) {
		if (strncmp(name, unit, len) != 0)
			return false;
		name += len + strspn(name + len, "0123456789_");
	}
	return pmu_name_is_instance(unit, name);
}

bool pmu_is_unit(const struct pmu *pmu, const struct vendor_table *table, const char *unit,
		 const char *compat)
{
	if (unit ? !is_instance_of(unit, pmu->name) : pmu->kind != PMU_CORE)
		return false;
	if (compat && !(identifier_of(pmu) && cpuid_regex_matches(compat, identifier_of(pmu))))
		return false;
	return table == pmu_table(pmu) || table == pmu_system_table(pmu);
}

static struct pmu_event *keep(const struct pmu *pmu, const struct vendor_event *entry,
			      bool precise_form)
{
	vec_each(each, &pmu->published->events) {
		if ((*each)->entry.name == entry->name &&
		    (*each)->event.precise_form == precise_form)
			return &(*each)->event;
	}

	struct published_event *kept =
		*vec_push(&pmu->published->events, xcalloc(1, sizeof(*kept)));

	kept->entry = *entry;
	kept->event = pmu_event_from_vendor(&kept->entry);
	kept->event.precise_form = precise_form;
	if (precise_form) {
		free(kept->event.name);
		kept->event.name = xasprintf("%s" PRECISE_SUFFIX, entry->name);
	}
	return &kept->event;
}

static struct pmu_event *find_in(const struct pmu *pmu, const struct vendor_table *table,
				 const char *name, bool precise_form)
{
	const struct vendor_range found =
		table ? vendor_events(table, name) : (struct vendor_range){0};

	for (size_t i = found.first; i < found.end; i++) {
		const struct vendor_event entry = vendor_event_at(table, i);

		if (pmu_is_unit(pmu, table, entry.pmu, entry.compat))
			return keep(pmu, &entry, precise_form);
	}
	return NULL;
}

/* A --model may have no id, but then has a field that only Intel's cores have. */
static bool is_intel(const struct pmu *pmu)
{
	return pmu_cpuid(pmu) ? text_after(pmu_cpuid(pmu), "GenuineIntel") != NULL
			      : pmu_find_format(pmu, "offcore_rsp") != NULL;
}

/* Intel's metrics say "Sample with: NAME_PS" for the precise form of NAME, which has no entry. */
static struct pmu_event *find_precise_form(const struct pmu *pmu, const char *name)
{
	const char *suffix = strrchr(name, '_');

	if (!suffix || !text_equal_fold(suffix, PRECISE_SUFFIX) || pmu->kind != PMU_CORE ||
	    !is_intel(pmu))
		return NULL;

	scoped(freep) char *plain = xstrndup(name, (size_t)(suffix - name));

	return find_in(pmu, pmu_table(pmu), plain, true);
}

struct pmu_event *pmu_find_published(const struct pmu *pmu, const char *name)
{
	/* With no driver, there are no formats to encode them by. */
	if (pmu->absent)
		return NULL;

	struct pmu_event *plain = find_in(pmu, pmu_table(pmu), name, false)
					  ?: find_in(pmu, pmu_system_table(pmu), name, false);

	return plain ?: find_precise_form(pmu, name);
}
