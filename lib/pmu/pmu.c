#include "pmu/pmu.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/published.h"

#include <unistd.h>

const char *const config_names[CONFIG_WORDS] = {"config", "config1", "config2", "config3",
						"config4"};

const char *pmu_kind_name(enum pmu_kind kind)
{
	static const char *const names[] = {
		[PMU_SOFTWARE] = "software",     [PMU_TRACEPOINT] = "tracepoint",
		[PMU_BREAKPOINT] = "breakpoint", [PMU_CORE] = "core",
		[PMU_UNCORE] = "uncore",         [PMU_OTHER] = "other",
	};

	return names[kind];
}

static struct error *read_cpus(struct pmu *pmu, const char *file, enum pmu_kind kind)
{
	struct error *error = sysroot_read_cpus(&pmu->cpus, PMU_FOLDER "/%s/%s", pmu->name, file);

	if (!error) {
		pmu->has_cpus = true;
		pmu->kind = kind;
	}
	return sysroot_optional(error);
}

static struct error *read_identity(struct pmu *pmu)
{
	int64_t type = 0;

	TRY(sysroot_read_int(&type, PMU_FOLDER "/%s/type", pmu->name));
	if (type < 0 || type > UINT32_MAX)
		return error_new(ERROR_INPUT, "PMU %s has an impossible type", pmu->name);
	pmu->type = (uint32_t)type;
	/* The core PMUs of x86, POWER, RISC-V and s390 are known by name alone. */
	pmu->kind = text_equal(pmu->name, "cpu") || text_equal(pmu->name, "cpum_cf") ? PMU_CORE
										     : PMU_OTHER;
	TRY(read_cpus(pmu, "cpus", PMU_CORE));
	return pmu->kind == PMU_CORE ? NULL : read_cpus(pmu, "cpumask", PMU_UNCORE);
}

struct error *pmu_open(const char *name, struct pmu **pmu)
{
	struct pmu *opened = xcalloc(1, sizeof(*opened));

	opened->name = xstrdup(name);
	opened->published = pmu_published_new();

	struct error *error = read_identity(opened);

	if (error)
		pmu_free(opened);
	else
		*pmu = opened;
	return error;
}

/* "0-7,32-35" as a mask, or 0. */
static uint64_t parse_bits(const char *at)
{
	for (uint64_t mask = 0;; at++) {
		uint64_t first = 0;

		if (!number_scan(&at, 10, &first))
			return 0;

		uint64_t last = first;

		if (*at == '-' && (at++, !number_scan(&at, 10, &last)))
			return 0;
		if (last < first || last > 63)
			return 0;
		mask |= UINT64_MAX << first & UINT64_MAX >> (63 - last);
		if (*at != ',')
			return *at ? 0 : mask;
	}
}

static void add_format(struct pmu *pmu, const char *name, const char *text)
{
	struct pmu_format *format =
		vec_push(&pmu->formats, {.name = xstrdup(name), .text = xstrdup(text)});

	for (unsigned int word = 0; word < CONFIG_WORDS; word++) {
		const char *rest = text_after(text, config_names[word]);

		if (rest && *rest == ':') {
			format->word = word;
			format->mask = parse_bits(rest + 1);
		}
	}
}

static int compare_events(const void *a, const void *b)
{
	const char *first = ((const struct pmu_event *)a)->name;
	const char *second = ((const struct pmu_event *)b)->name;

	return text_compare_fold(first, second) ?: strcmp(first, second);
}

struct pmu *pmu_from_spec(const struct pmu_spec *spec)
{
	struct pmu *pmu = xcalloc(1, sizeof(*pmu));

	*pmu = (struct pmu){.name = xstrdup(spec->name),
			    .type = spec->type,
			    .kind = spec->kind,
			    .spec = spec->model ? spec : NULL,
			    .published = pmu_published_new(),
			    .loaded = true};
	for (const struct pmu_spec_entry *format = spec->formats; format && format->name; format++)
		add_format(pmu, format->name, format->text);
	for (const struct pmu_spec_entry *event = spec->events; event && event->name; event++)
		vec_push(&pmu->events, {.name = xstrdup(event->name),
					.terms = xstrdup(event->text),
					.scale = 1,
					.loaded = true});
	vec_sort(&pmu->events, compare_events);
	return pmu;
}

/* It shares all else with the whole. Equal sets give one PMU, so their events can be grouped. */
const struct pmu *pmu_narrow(const struct pmu *pmu, const struct cpuset *cpus)
{
	const struct cpuset own = pmu->has_cpus ? cpuset_and(&pmu->cpus, cpus) : *cpus;
	struct pmu **place = &((struct pmu *)pmu)->narrowed;

	while (*place && !cpuset_equal(&(*place)->cpus, &own))
		place = &(*place)->narrowed;
	if (!*place) {
		struct pmu *part = xmemdup(pmu, sizeof(*pmu));

		part->whole = pmu;
		part->narrowed = NULL;
		part->has_cpus = true;
		part->cpus = own;
		*place = part;
	}
	return *place;
}

struct pmu_event pmu_event_from_vendor(const struct vendor_event *entry)
{
	struct pmu_event event = {.name = xstrdup(entry->name),
				  .loaded = true,
				  .terms = xstrdup(entry->terms ?: ""),
				  .per_pkg = entry->per_pkg,
				  .vendor = entry};
	const char *unit = NULL;

	if (!entry->scale_unit || !vendor_scale_unit(entry->scale_unit, &event.scale, &unit))
		event.scale = 1;
	else if (*unit)
		event.unit = xstrdup(unit);
	return event;
}

void pmu_event_free(struct pmu_event *event)
{
	free(event->name);
	free(event->terms);
	free(event->unit);
	free(event->description);
}

static void unload(struct pmu *pmu)
{
	vec_each(format, &pmu->formats) {
		free(format->name);
		free(format->text);
	}
	vec_each(event, &pmu->events)
		pmu_event_free(event);
	vec_free(&pmu->formats);
	vec_free(&pmu->events);
}

void pmu_free(struct pmu *pmu)
{
	if (!pmu)
		return;
	for (struct pmu *next = NULL; pmu->narrowed; pmu->narrowed = next) {
		next = pmu->narrowed->narrowed;
		free(pmu->narrowed);
	}
	unload(pmu);
	pmu_published_free(pmu->published);
	free(pmu->name);
	free(pmu);
}

static struct error *load_formats(struct pmu *pmu)
{
	scoped(strings_free) struct strings names = {0};

	TRY(sysroot_optional(sysroot_list(&names, PMU_FOLDER "/%s/format", pmu->name)));
	vec_each(name, &names) {
		scoped(freep) char *text = NULL;
		struct error *error =
			sysroot_read(&text, PMU_FOLDER "/%s/format/%s", pmu->name, *name);

		/* A bad file counts as malformed, so that it hides no other. */
		if (error && error->kind == ERROR_SYSTEM)
			return error;
		add_format(pmu, *name, error_discard(error) ? "unreadable" : text);
	}
	return NULL;
}

/* The dot that starts a side file's ending, or NULL. */
static char *side_ending(char *name)
{
	char *dot = strrchr(name, '.');

	return dot && (text_equal(dot, ".scale") || text_equal(dot, ".unit") ||
		       text_equal(dot, ".snapshot") || text_equal(dot, ".per-pkg"))
		       ? dot
		       : NULL;
}

static struct error *load_event_names(struct pmu *pmu)
{
	scoped(strings_free) struct strings names = {0};

	TRY(sysroot_optional(sysroot_list(&names, PMU_FOLDER "/%s/events", pmu->name)));
	vec_each(name, &names) {
		if (!side_ending(*name))
			vec_push(&pmu->events, {.name = take(*name), .scale = 1});
	}
	vec_sort(&pmu->events, compare_events);
	vec_each(name, &names) {
		if (!*name)
			continue;
		*side_ending(*name) = '\0';

		struct pmu_event *event = pmu_find_sysfs_event(pmu, *name);

		if (event)
			event->has_sides = true;
	}
	return NULL;
}

struct error *pmu_load(struct pmu *pmu)
{
	if (pmu->loaded)
		return NULL;

	scoped(freep) char *descriptions = sysroot_path(PMU_FOLDER "/%s/event_descs", pmu->name);
	struct error *error = load_formats(pmu) ?: load_event_names(pmu);

	if (error)
		unload(pmu);
	pmu->loaded = !error;
	pmu->has_descriptions = pmu->kind != PMU_CORE && access(descriptions, X_OK) == 0;
	return error;
}

static struct error *read_side(const struct pmu *pmu, const struct pmu_event *event,
			       const char *ending, char **text)
{
	free(take(*text));
	return sysroot_optional(
		sysroot_read(text, PMU_FOLDER "/%s/events/%s.%s", pmu->name, event->name, ending));
}

static struct error *load_sides(const struct pmu *pmu, struct pmu_event *event)
{
	scoped(freep) char *text = NULL;

	TRY(read_side(pmu, event, "unit", &event->unit));
	TRY(read_side(pmu, event, "snapshot", &text));
	event->snapshot = text && !text_equal(text, "0");
	TRY(read_side(pmu, event, "per-pkg", &text));
	event->per_pkg = text && !text_equal(text, "0");
	TRY(read_side(pmu, event, "scale", &text));
	if (text && (!number_parse_real(text, &event->scale) || event->scale <= 0))
		return error_hint(
			error_new(ERROR_INPUT,
				  "%s/events/%s.scale holds '%.40s', not a positive number",
				  pmu->name, event->name, text),
			"count it unscaled, as %s/%s/", pmu->name, event->terms);
	return NULL;
}

struct error *pmu_event_load(const struct pmu *pmu, struct pmu_event *event)
{
	if (event->loaded)
		return NULL;
	free(take(event->terms));
	TRY(sysroot_read(&event->terms, PMU_FOLDER "/%s/events/%s", pmu->name, event->name));
	if (event->has_sides)
		TRY(load_sides(pmu, event));
	event->loaded = true;
	return NULL;
}

const char *pmu_event_description(const struct pmu *pmu, struct pmu_event *event)
{
	const struct pmu_event *published = pmu_find_published(pmu, event->name);

	if (pmu->has_descriptions && !event->description)
		error_discard(sysroot_read(&event->description, PMU_FOLDER "/%s/event_descs/%s",
					   pmu->name, event->name));
	return event->description ?: published ? published->vendor->brief : NULL;
}

const struct pmu_format *pmu_find_format(const struct pmu *pmu, const char *name)
{
	const struct pmu_format *found = NULL;

	vec_each(format, &pmu->formats) {
		if (found ? text_equal(format->name, name) : text_equal_fold(format->name, name))
			found = format;
	}
	return found;
}

struct pmu_event *pmu_find_sysfs_event(const struct pmu *pmu, const char *name)
{
	struct pmu_event *found = NULL;

	/* Of names that differ only in case, the search ends at the exact one if there is one. */
	for (size_t low = 0, high = pmu->events.len; low < high;) {
		const size_t middle = low + (high - low) / 2;
		struct pmu_event *event = &pmu->events.at[middle];
		int order = text_compare_fold(name, event->name);

		if (!order) {
			found = event;
			order = strcmp(name, event->name);
		}
		if (!order)
			break;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return found;
}

struct pmu_event *pmu_find_event(const struct pmu *pmu, const char *name)
{
	return pmu_find_sysfs_event(pmu, name) ?: pmu_find_published(pmu, name);
}

bool pmu_name_is_instance(const char *stem, const char *name)
{
	const char *suffix = text_after(name, stem);

	if (!suffix || !*suffix)
		return suffix;
	if (*suffix != '_')
		return !strchr("0123456789", suffix[-1]) && !suffix[strspn(suffix, "0123456789_")];
	/* A digit tells a hex number from a word that is spelt with a to f. */
	return !suffix[strspn(suffix, "0123456789abcdef_")] &&
	       (strpbrk(suffix, "0123456789") || strlen(suffix) == 2);
}
