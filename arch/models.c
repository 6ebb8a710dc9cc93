#include "arch/models.h"

#include "arch/arm64/centriq.h"
#include "arch/arm64/pmuv3.h"
#include "arch/powerpc/power.h"
#include "arch/x86/x86.h"
#include "base/text.h"

/* Where a PMU matches two, the first counts. */
const struct pmu_spec *const model_specs[] = {
	&centriq_l2_model.spec,
	&centriq_l3_model.spec,
	&pmuv3_model.spec,
	&pmuv3_8_model.spec,
	&pmuv3_12_model.spec,
	&power8_model.spec,
	&power9_model.spec,
	&power11_model.spec,
	&power10_model.spec,
	&isav3_model.spec,
	&skylake_model.spec,
	&cascadelakex_model.spec,
	&skylakex_model.spec,
	&icelake_model.spec,
	&icelakex_model.spec,
	&tigerlake_model.spec,
	&rocketlake_model.spec,
	&alderlake_model.spec,
	&sapphirerapids_model.spec,
	&emeraldrapids_model.spec,
	&graniterapids_model.spec,
	&sierraforest_model.spec,
	&meteorlake_model.spec,
	&amdzen1_model.spec,
	&amdzen2_model.spec,
	&amdzen3_model.spec,
	&amdzen4_model.spec,
	&amdzen5_model.spec,
	NULL,
};

/* Loading only fills the catalog's cache. A PMU that cannot be read has no formats. */
static bool has_format(const struct pmu *pmu, const struct pmu_spec_entry *entry)
{
	const struct pmu_format *format = error_discard(pmu_load((struct pmu *)pmu))
						  ? NULL
						  : pmu_find_format(pmu, entry->name);

	return format && text_equal(format->text, entry->text);
}

bool model_has_formats(const struct model *model, const struct pmu *pmu)
{
	return has_format(pmu, &model->spec.formats[0]) && has_format(pmu, &model->spec.formats[1]);
}

/* A --model that has only a vendor table is matched as a machine is, if it gives a CPU id. */
static bool is_model_of(const struct model *model, const struct pmu *pmu)
{
	if (pmu->spec && !(pmu->spec->stands_in && pmu->spec->cpuid))
		return pmu->spec == &model->spec;
	return model->matches
		       ? model->matches(model, pmu)
		       : text_equal(pmu->name, model->spec.name) && model_has_formats(model, pmu);
}

const struct model *model_find(const struct pmu *pmu)
{
	for (const struct pmu_spec *const *first = model_specs; *first && !pmu->absent; first++) {
		for (const struct pmu_spec *spec = *first; spec; spec = spec->next) {
			const struct model *model =
				(const struct model *)spec; /* its first member */

			if (is_model_of(model, pmu))
				return model;
		}
	}
	return NULL;
}

const struct model *model_find_partial(const struct pmu *pmu)
{
	return intel_slots_model.matches(&intel_slots_model, pmu) ? &intel_slots_model : NULL;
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
	*demand = (struct demand){.role = ROLE_PLAIN};
	if (model->counts_only)
		TRY(check_plain_count(model, event, per_task));
	return model->demand(model, event, per_task, demand);
}

const struct companion *model_companion_of(const struct event *event)
{
	const struct model *model = model_find(event->pmu) ?: model_find_partial(event->pmu);
	struct demand demand;

	return model && !error_discard(model_demand(model, event, true, &demand)) &&
			       demand.role == ROLE_DEPENDANT
		       ? model->companion
		       : NULL;
}

struct error *model_check_sampling(const struct event *event)
{
	const struct model *model = model_find(event->pmu);

	if (event->pmu->whole)
		return error_hint(
			error_new(ERROR_INPUT, "%s: cpu= is only for counting", event->name),
			"choose the CPUs with -C");
	if (model && model->counts_only)
		return error_context(cannot_sample(model), "%s", event->name);
	return NULL;
}
