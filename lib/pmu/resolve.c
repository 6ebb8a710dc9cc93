#include "pmu/resolve.h"

#include "pmu/advice.h"
#include "pmu/breakpoint.h"
#include "pmu/dialect.h"
#include "pmu/generic.h"
#include "pmu/libpfm.h"
#include "pmu/published.h"
#include "pmu/terms.h"
#include "pmu/tracepoint.h"

#include <string.h>

struct lookup {
	struct catalog *catalog;
	const struct item *item;
	struct event_list *found;
	char *name;          /* the head, less any modifiers */
	const char *letters; /* those modifiers */
	bool unknown; /* the error is that the name is not known, so it quotes the name already */
};

static void lookup_free(struct lookup *lookup)
{
	free(lookup->name);
}

/* The head up to its first colon. */
static char *first_word(const struct item *item)
{
	return xstrndup(item->head, strcspn(item->head, ":"));
}

bool resolve_is_generic(const struct item *item, bool *hardware)
{
	scoped(freep) char *word = first_word(item);
	struct generic generic;

	/* "node/event=1/" could be a PMU's, and "branch:x" a tracepoint: a lone cache is a last
	 * resort. */
	if (!generic_find(word, &generic) || (!generic.name && !strchr(word, '-')))
		return false;
	*hardware = generic.type != PERF_TYPE_SOFTWARE;
	return true;
}

bool resolve_is_on(const struct item *item, const struct pmu *pmu)
{
	scoped(freep) char *word = first_word(item);

	return pmu_find_sysfs_event(pmu, word);
}

/* Takes the name. */
static struct event *add(const struct lookup *lookup, const struct pmu *pmu, char *name)
{
	return vec_push(lookup->found, {.name = name, .pmu = pmu, .type = pmu->type, .scale = 1});
}

static struct event *add_as_typed(const struct lookup *lookup, const struct pmu *pmu)
{
	return add(lookup, pmu, xstrdup(lookup->item->text));
}

/* A value of cpu= is a CPU, a range of them, or a PMU that stands for its CPUs. */
static struct error *read_cpu_term(struct catalog *catalog, const char *value, struct cpuset *cpus,
				   bool *all)
{
	scoped(pmu_list_free) struct pmu_list pmus = {0};

	if (!*value)
		return error_hint(error_new(ERROR_INPUT, "cpu= is empty"),
				  "give a CPU, a range such as 0-3, or a PMU such as cpu_core");
	if (*value >= '0' && *value <= '9')
		return cpuset_parse(value, cpus);
	TRY(catalog_match(catalog, value, &pmus));
	vec_each(pmu, &pmus) {
		*cpus = cpuset_or(cpus, &(*pmu)->cpus);
		*all |= !(*pmu)->has_cpus;
	}
	return NULL;
}

static struct error *narrow(struct catalog *catalog, struct event *event,
			    const struct strings *values)
{
	struct cpuset cpus = {0};
	bool all = false;

	if (event->pmu->kind == PMU_UNCORE || event->pmu->kind == PMU_BREAKPOINT)
		return error_hint(
			error_new(ERROR_INPUT, "the PMU %s takes no cpu=", event->pmu->name),
			"choose the CPUs with -C");
	vec_each(value, values) {
		struct cpuset more = {0};

		TRY(read_cpu_term(catalog, *value, &more, &all));
		cpus = cpuset_or(&cpus, &more);
	}
	if (!all)
		event->pmu = pmu_narrow(event->pmu, &cpus);
	return NULL;
}

/* Applies the terms and the modifiers. */
static struct error *finish(const struct lookup *lookup, struct event *event, const char *terms)
{
	const char *bad = event_modifiers_parse(lookup->letters, &event->modifiers);
	scoped(terms_rest_free) struct terms_rest rest = {0};

	bad = bad ?: event_modifiers_parse(lookup->item->tail ?: "", &event->modifiers);
	if (bad)
		return syntax_bad_modifier(bad);
	TRY(terms_apply(event, terms ?: "", &rest));
	if (rest.cpus.len)
		TRY(narrow(lookup->catalog, event, &rest.cpus));
	if (rest.label) {
		free(event->name);
		event->name = take(rest.label);
		if (event->merged_name) {
			free(event->merged_name);
			event->merged_name = xstrdup(event->name);
		}
	}
	return NULL;
}

/* "pmu/name/" and the modifiers. */
static char *full_name(const struct lookup *lookup, const struct pmu *pmu, const char *name)
{
	const struct item *item = lookup->item;
	const bool terms = item->terms && *item->terms;

	return xasprintf("%s/%s%s%s/%s%s", pmu->name, name, terms ? "," : "",
			 terms ? item->terms : "", lookup->letters, item->tail ?: "");
}

/* Where cores differ, a generic event says in its upper bits which kind it is for. */
static struct error *aim_at_core(const struct lookup *lookup, struct event *event)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	if (event->pmu->kind != PMU_CORE || event->type == event->pmu->type)
		return NULL;
	TRY(catalog_cores(lookup->catalog, &cores));
	if (cores.len > 1 && event->type == PERF_TYPE_RAW)
		event->type = event->pmu->type;
	else if (cores.len > 1)
		event->config[0] |= (uint64_t)event->pmu->type << PERF_PMU_TYPE_SHIFT;
	return NULL;
}

static struct error *add_on_cores(const struct lookup *lookup, const struct pmu *company,
				  uint32_t type, const uint64_t config[CONFIG_WORDS])
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	TRY(catalog_cores(lookup->catalog, &cores));
	vec_each(core, &cores) {
		if (company && company != *core)
			continue;
		TRY(pmu_load(*core));

		struct event *event =
			cores.len > 1 && !company
				? add(lookup, *core, full_name(lookup, *core, lookup->name))
				: add_as_typed(lookup, *core);

		event->type = type;
		memcpy(event->config, config, sizeof(event->config));
		TRY(finish(lookup, event, lookup->item->terms));
		TRY(aim_at_core(lookup, event));
	}
	return NULL;
}

static struct error *add_named(const struct lookup *lookup, const struct pmu *pmu, bool in_full,
			       bool merged)
{
	const char *name = pmu_find_event(pmu, lookup->name)->name;
	const char *more = lookup->item->terms ?: "";
	scoped(freep) char *terms = xasprintf("event='%s'%s%s", name, *more ? "," : "", more);
	struct event *event = in_full ? add(lookup, pmu, full_name(lookup, pmu, name))
				      : add_as_typed(lookup, pmu);

	event->merged_name = merged ? xstrdup(lookup->item->text) : NULL;
	return finish(lookup, event, terms);
}

static struct error *add_generic(const struct lookup *lookup, const struct generic *generic,
				 const struct resolve_company *company)
{
	const struct pmu *core = NULL;

	for (size_t i = 0; company && i < company->pmus.len; i++) {
		const struct pmu *pmu = company->pmus.at[i];

		if (pmu->kind == PMU_CORE)
			core = pmu;
		else if (pmu_find_sysfs_event(pmu, lookup->name))
			TRY(add_named(lookup, pmu, true, company->merged));
	}
	if (lookup->found->len)
		return NULL;
	if (generic->type != PERF_TYPE_SOFTWARE)
		return add_on_cores(lookup, core, generic->type,
				    (uint64_t[CONFIG_WORDS]){generic->config});

	struct event *event = add_as_typed(lookup, catalog_builtin(lookup->catalog, PMU_SOFTWARE));

	event->config[0] = generic->config;
	event->tool = generic->tool;
	if (generic->tool) {
		event->unit = xstrdup("ns");
	} else if (generic->config == PERF_COUNT_SW_CPU_CLOCK ||
		   generic->config == PERF_COUNT_SW_TASK_CLOCK) {
		event->unit = xstrdup("msec");
		event->scale = 1e-6;
	}
	return finish(lookup, event, lookup->item->terms);
}

static struct error *add_breakpoint(struct lookup *lookup)
{
	struct event *event =
		add_as_typed(lookup, catalog_builtin(lookup->catalog, PMU_BREAKPOINT));

	TRY(breakpoint_parse(lookup->item->head, event, &lookup->letters));
	return finish(lookup, event, lookup->item->terms);
}

/* An instance that lacks the event is passed over, as long as another has it. */
static struct error *add_on_pmus(const struct lookup *lookup, const struct pmu_list *pmus)
{
	const struct item *item = lookup->item;
	scoped(error_freep) struct error *lacking = NULL;

	vec_each(pmu, pmus) {
		TRY(pmu_load(*pmu));

		struct event *event = add_as_typed(lookup, *pmu);

		if (pmus->len > 1) {
			event->merged_name = event->name;
			event->name = xasprintf("%s/%s/%s", (*pmu)->name, item->terms, item->tail);
		}

		struct error *error =
			finish(lookup, event, item->terms) ?: aim_at_core(lookup, event);

		if (error && error->kind != ERROR_NOT_FOUND)
			return error;
		if (error) {
			event_free(&lookup->found->at[--lookup->found->len]);
			error_free(lacking);
			lacking = error;
		}
	}
	return lookup->found->len ? NULL : take(lacking);
}

/* As in perf, a vendor's uncore event is one row, the sum over its PMU's instances. */
static struct error *add_on_instance(const struct lookup *lookup, const struct pmu *pmu)
{
	const bool merged = pmu_find_event(pmu, lookup->name)->vendor;
	size_t instances = 0;

	vec_each(other, &lookup->catalog->pmus)
		instances += merged && pmu_find_published(*other, lookup->name);
	return add_named(lookup, pmu, instances != 1, instances > 1);
}

/* The cores' event of that name if they have one, and otherwise every other PMU's. */
static struct error *add_from_pmus(const struct lookup *lookup)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	TRY(catalog_cores(lookup->catalog, &cores));
	vec_each(core, &cores) {
		TRY(pmu_load(*core));
		if (pmu_find_event(*core, lookup->name))
			TRY(add_named(lookup, *core, cores.len > 1, false));
	}
	if (lookup->found->len)
		return NULL;
	TRY(catalog_load(lookup->catalog));
	vec_each(pmu, &lookup->catalog->pmus) {
		struct error *error = pmu_load(*pmu);

		if (error && error->kind == ERROR_SYSTEM)
			return error;
		if (!error_discard(error) && pmu_find_event(*pmu, lookup->name))
			TRY(add_on_instance(lookup, *pmu));
	}
	return NULL;
}

static struct error *add_from_libpfm(const struct lookup *lookup)
{
	const struct pmu_spec *model = lookup->catalog->model;
	scoped(pmu_list_free) struct pmu_list cores = {0};
	struct libpfm_event vendor;
	struct pmu *owner = NULL;

	if (!libpfm_find(model ? model->model : NULL, lookup->name, &vendor))
		return NULL;
	/* Each kind of core has its own codes, so the event is for the PMU of its type alone. */
	TRY(catalog_cores(lookup->catalog, &cores));
	TRY(catalog_load(lookup->catalog));
	vec_each(pmu, &lookup->catalog->pmus)
		owner = (*pmu)->type == vendor.type ? *pmu : owner;
	if (!owner && (vendor.type != PERF_TYPE_RAW || cores.len > 1))
		return NULL;
	owner = owner ?: cores.at[0];
	TRY(pmu_load(owner));

	struct event *event = add_as_typed(lookup, owner);

	event->type = vendor.type;
	memcpy(event->config, vendor.config, sizeof(event->config));
	return finish(lookup, event, lookup->item->terms);
}

static struct error *add_tracepoints(const struct lookup *lookup)
{
	const struct pmu *pmu = catalog_builtin(lookup->catalog, PMU_TRACEPOINT);
	const bool glob = strpbrk(lookup->name, "*?[");
	scoped(strings_free) struct strings names = {0};

	TRY(tracepoint_match(lookup->name, &names));
	vec_each(name, &names) {
		struct event *event =
			glob ? add(lookup, pmu,
				   xasprintf("%s%s%s", *name, *lookup->letters ? ":" : "",
					     lookup->letters))
			     : add_as_typed(lookup, pmu);

		TRY(tracepoint_id(*name, &event->config[0]));
		TRY(finish(lookup, event, lookup->item->terms));
	}
	return NULL;
}

/* A name with no colon. Finding nothing is no error. */
static struct error *add_plain(const struct lookup *lookup)
{
	uint64_t config[CONFIG_WORDS] = {0};
	const bool raw = terms_parse_raw(lookup->name, &config[0]);
	struct generic generic;

	/* "read" could be the raw code 0xead, so a name with no digit goes to the PMUs first. */
	if (!raw || !strpbrk(lookup->name, "0123456789"))
		TRY(add_from_pmus(lookup));
	if (lookup->found->len)
		return NULL;
	if (raw)
		return add_on_cores(lookup, NULL, PERF_TYPE_RAW, config);
	return generic_find(lookup->name, &generic) ? add_generic(lookup, &generic, NULL)
						    : add_from_libpfm(lookup);
}

/* Reads the head as a name that ends at `end`, and modifiers. */
static void cut_head(struct lookup *lookup, const char *end)
{
	free(lookup->name);
	lookup->name = xstrndup(lookup->item->head, (size_t)(end - lookup->item->head));
	lookup->letters = end + (*end == ':');
}

static struct error *unknown(struct lookup *lookup, struct error *advice)
{
	lookup->unknown = true;
	return advice;
}

/* a:b is a tracepoint, a vendor's event and unit mask, or an event and its modifiers. */
static struct error *add_with_colon(struct lookup *lookup)
{
	const char *head = lookup->item->head;
	const char *first = strchr(head, ':');
	const char *last = strrchr(head, ':');
	const bool ends_in_letters = !event_modifiers_parse(last + 1, &(struct event_modifiers){0});
	const bool plain = ends_in_letters && first == last;

	if (plain) {
		cut_head(lookup, first);
		TRY(add_plain(lookup));
		if (lookup->found->len)
			return NULL;
	}
	cut_head(lookup, ends_in_letters && !plain ? last : strchr(head, '\0'));

	scoped(error_freep) struct error *no_tracefs = add_tracepoints(lookup);

	if (!lookup->found->len)
		TRY(add_from_libpfm(lookup));
	else
		return take(no_tracefs);
	if (lookup->found->len)
		return NULL;

	scoped(freep) char *whole = xstrdup(lookup->name);

	cut_head(lookup, first);
	if (plain)
		return unknown(lookup, advice_unknown_event(lookup->catalog, lookup->name));
	/* If the first word is an event, this reports its bad modifier. */
	TRY(add_plain(lookup));
	return take(no_tracefs) ?: unknown(lookup, advice_unknown_tracepoint(whole));
}

static struct error *add_any(struct lookup *lookup, const struct resolve_company *company)
{
	const struct item *item = lookup->item;
	scoped(pmu_list_free) struct pmu_list pmus = {0};
	scoped(error_freep) struct error *no_pmu = NULL;
	struct generic generic;

	cut_head(lookup, strchrnul(item->head, ':'));
	if (breakpoint_is(item->head))
		return add_breakpoint(lookup);
	if (resolve_is_generic(item, &(bool){false}) && generic_find(lookup->name, &generic))
		return add_generic(lookup, &generic, company);
	if (strchr(item->head, ':'))
		return add_with_colon(lookup);
	if (item->terms) {
		no_pmu = catalog_match(lookup->catalog, item->head, &pmus);
		if (!no_pmu)
			return add_on_pmus(lookup, &pmus);
	}
	TRY(add_plain(lookup));
	if (lookup->found->len)
		return NULL;
	return take(no_pmu) ?: unknown(lookup, advice_unknown_event(lookup->catalog, lookup->name));
}

/* Takes the error from looking the item up as it was typed. The event keeps that as its name. */
static struct error *add_translated(struct lookup *lookup, struct error *as_typed)
{
	scoped(error_freep) struct error *error = as_typed;
	const struct item *typed = lookup->item;
	struct item item = *typed;
	scoped(freep) char *head = NULL;
	struct error *refusal = dialect_translate(typed->head, &head);

	if (!refusal && !head)
		return take(error);
	lookup->unknown = false;
	if (refusal)
		return refusal;
	event_list_free(lookup->found);
	item.head = head;
	lookup->item = &item;
	refusal = add_any(lookup, NULL);
	lookup->item = typed;
	return refusal;
}

struct error *resolve_item(struct catalog *catalog, const struct item *item,
			   const struct resolve_company *company, struct event_list *found)
{
	scoped(lookup_free) struct lookup lookup = {
		.catalog = catalog, .item = item, .found = found};
	struct error *error = add_any(&lookup, company);

	if (error)
		error = add_translated(&lookup, error);
	if (error && !lookup.unknown)
		error_context(error, "event '%.80s'", item->text);
	return error ? item_error(item, error) : NULL;
}
