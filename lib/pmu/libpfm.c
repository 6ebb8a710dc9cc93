#include "pmu/libpfm.h"

#include "base/library.h"
#include "base/sysroot.h"
#include "base/text.h"

/* This has its own perf_event_attr, so the kernel's header must stay out of this file. */
#include <perfmon/pfmlib_perf_event.h>

static struct library libpfm = {.file = "libpfm.so.4", .package = "libpfm4"};

#define PFM(name) ON_DEMAND(libpfm, pfm_##name)

/* Its "perf" tables only repeat the generic events. */
static bool is_vendors(pfm_pmu_t id, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){.size = sizeof(*info)};
	return PFM(get_pmu_info)(id, info) == PFM_SUCCESS && info->is_present &&
	       info->type != PFM_PMU_TYPE_OS_GENERIC;
}

/* libpfm4 takes another processor's table only from the environment. */
static bool initialize(const char *model)
{
	const bool force = model && !getenv("LIBPFM_FORCE_PMU");
	pfm_pmu_info_t info;

	if (force && setenv("LIBPFM_FORCE_PMU", model, 1))
		mem_exhausted();

	const bool started = PFM(initialize)() == PFM_SUCCESS;

	if (force)
		unsetenv("LIBPFM_FORCE_PMU");
	for (pfm_pmu_t id = PFM_PMU_NONE; started && id < PFM_PMU_MAX; id++) {
		if (is_vendors(id, &info) && (!model || text_equal(info.name, model)))
			return true;
	}
	return false;
}

/* libpfm4 keeps global state, so it is started once. */
static bool is_ready(const char *model)
{
	static bool tried, ready;

	/* It asks the processor itself, which a captured tree does not describe. */
	if (!tried && (model || sysroot_is_live()))
		ready = !error_discard(library_load(&libpfm)) && initialize(model);
	tried = true;
	return ready;
}

bool libpfm_find(const char *model, const char *name, struct libpfm_event *found)
{
	struct perf_event_attr attr = {.size = sizeof(attr)};
	pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof(encoding)};
	pfm_event_info_t event = {.size = sizeof(event)};
	pfm_pmu_info_t table;

	if (!is_ready(model) ||
	    PFM(get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) !=
		    PFM_SUCCESS ||
	    PFM(get_event_info)(encoding.idx, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS ||
	    !is_vendors(event.pmu, &table))
		return false;
	*found = (struct libpfm_event){.description = event.desc,
				       .type = attr.type,
				       .config = {attr.config, attr.config1, attr.config2}};
	return true;
}

/* Takes the name. */
static void add(const char *model, struct libpfm_events *events, char *name,
		const char *description)
{
	struct libpfm_event event;

	if (!libpfm_find(model, name, &event)) {
		free(name);
		return;
	}
	event.name = name;
	event.description = description ?: "";
	vec_push(events, event);
}

/* An event that has unit masks is listed once for each. */
static void add_variants(const char *model, struct libpfm_events *events,
			 const pfm_pmu_info_t *table, int index)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	const size_t before = events->len;

	if (PFM(get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;

	const bool usual = table->type == PFM_PMU_TYPE_CORE;
	scoped(freep) char *name =
		xasprintf("%s%s%s", usual ? "" : table->name, usual ? "" : "::", event.name);

	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = {.size = sizeof(mask)};

		if (PFM(get_event_attr_info)(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			add(model, events, xasprintf("%s:%s", name, mask.name), mask.desc);
	}
	if (events->len == before)
		add(model, events, take(name), event.desc);
}

void libpfm_list(const char *model, struct libpfm_events *events)
{
	if (!is_ready(model))
		return;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t table;

		if (!is_vendors(id, &table))
			continue;
		for (int index = table.first_event; index >= 0; index = PFM(get_event_next)(index))
			add_variants(model, events, &table, index);
	}
}

void libpfm_events_free(struct libpfm_events *events)
{
	vec_each(event, events)
		free(event->name);
	vec_free(events);
}
