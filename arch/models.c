#include "arch/models.h"

#include "arch/arm64/centriq.h"
#include "arch/powerpc/power.h"
#include "base/text.h"

const struct pmu_spec *const model_specs[] = {
	&centriq_l2_model.spec, &power8_model.spec, &power9_model.spec, &power10_model.spec, NULL,
};

static bool has_format(const struct pmu *pmu, const struct pmu_spec_entry *entry)
{
	const struct pmu_format *format = pmu_find_format(pmu, entry->name);

	return format && text_equal(format->text, entry->text);
}

/* Loading only fills the catalog's cache. A PMU that cannot be read matches nothing. */
static bool matches(const struct pmu *pmu, const struct pmu_spec *spec)
{
	return text_equal(pmu->name, spec->name) && !pmu->absent &&
	       !error_discard(pmu_load((struct pmu *)pmu)) && has_format(pmu, &spec->formats[0]) &&
	       has_format(pmu, &spec->formats[1]);
}

const struct model *model_find(const struct pmu *pmu)
{
	for (const struct pmu_spec *const *spec = model_specs; *spec; spec++)
		if (matches(pmu, *spec))
			return (const struct model *)*spec; /* its first member */
	return NULL;
}

static struct error *cannot_sample(const struct model *model)
{
	return error_hint(error_new(ERROR_INPUT, "%s counts, but cannot sample", model->spec.title),
			  "count it with 'pmutool stat -a', with no period or frequency");
}

static struct error *check_plain_count(const struct model *model, const struct event *event,
				       bool per_task)
{
	const struct event_modifiers *has = &event->modifiers;

	if (event->period || event->frequency)
		return cannot_sample(model);
	if (per_task)
		return error_hint(error_new(ERROR_INPUT,
					    "%s counts for whole CPUs, and cannot follow a task",
					    model->spec.title),
				  "count it system-wide, as 'pmutool stat' does with -a or -C");
	if (has->user || has->kernel || has->hypervisor || has->guest || has->host || has->non_idle)
		return error_hint(error_new(ERROR_INPUT, "%s cannot filter by privilege level",
					    model->spec.title),
				  "leave out the modifiers u, k, h, G, H and I");
	return NULL;
}

struct error *model_demand(const struct model *model, const struct event *event, bool per_task,
			   struct demand *demand)
{
	struct error *error = model->counts_only ? check_plain_count(model, event, per_task) : NULL;

	*demand = (struct demand){.role = ROLE_PLAIN};
	if (!error)
		error = model->demand(model, event, per_task, demand);
	return error ? error_context(error, "%s", event->name) : NULL;
}

struct error *model_check_sampling(const struct event *event)
{
	const struct model *model = model_find(event->pmu);

	if (model && model->counts_only)
		return error_context(cannot_sample(model), "%s", event->name);
	return NULL;
}
