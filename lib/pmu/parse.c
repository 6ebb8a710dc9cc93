#include "pmu/parse.h"

#include "pmu/dialect.h"
#include "pmu/listfile.h"
#include "pmu/range.h"

#include <string.h>

struct parse {
	struct items items;
	struct event_list *found; /* for each item */
	struct resolve_company company;
	size_t total;
};

static void parse_free(struct parse *parse)
{
	for (size_t i = 0; parse->found && i < parse->items.len; i++)
		event_list_free(&parse->found[i]);
	free(parse->found);
	pmu_list_free(&parse->company.pmus);
	items_free(&parse->items);
}

static struct error *split_argument(const char *argument, struct items *items)
{
	scoped(freep) char *text = NULL;

	if (*argument != '@')
		return syntax_split(argument, NULL, items);
	TRY(listfile_read(argument + 1, &text));
	TRY(dialect_check_file(argument + 1, text));
	return syntax_split(text, argument + 1, items);
}

/* hisi_sccl1_l3c0 and hisi_sccl3_l3c2 are, and so are smmuv3_pmcg_2b0 and smmuv3_pmcg_ff1. */
static bool are_instances(const struct pmu *a, const struct pmu *b)
{
	const char *last = strrchr(a->name, '_');
	scoped(freep) char *stem = xstrndup(a->name, last ? (size_t)(last - a->name) : 0);
	const char *first = a->name;
	const char *second = b->name;

	for (; *first && *first == *second; first++, second++) {
		first += strspn(first + 1, "0123456789");
		second += strspn(second + 1, "0123456789");
	}
	return a->kind != PMU_CORE && b->kind != PMU_CORE &&
	       (*first == *second || (*stem && pmu_name_is_instance(stem, a->name) &&
				      pmu_name_is_instance(stem, b->name)));
}

/* False if the event is on another PMU than the company's. */
static bool join(struct resolve_company *company, const struct event *event)
{
	const struct pmu *own = event->pmu->whole ?: event->pmu;

	if (!pmu_is_hardware(own) || own->kind == PMU_BREAKPOINT)
		return true;
	company->merged = event->merged_name && (company->merged || !company->pmus.len);
	vec_each(pmu, &company->pmus) {
		if (*pmu == own)
			return true;
	}
	vec_push(&company->pmus, (struct pmu *)own);
	return company->pmus.len == 1 || are_instances(company->pmus.at[0], own);
}

/* False unless every hardware event is on one PMU or its instances, or could be. */
static bool find_company(const struct parse *parse, struct resolve_company *company)
{
	for (size_t i = 0; i < parse->items.len; i++) {
		vec_each(event, &parse->found[i]) {
			if (!join(company, event))
				return false;
		}
	}
	vec_each(item, &parse->items) {
		bool hardware = false;

		if (company->pmus.len && resolve_is_generic(item, &hardware) && hardware &&
		    !resolve_is_on(item, company->pmus.at[0]))
			return false;
	}
	return true;
}

static struct error *resolve_kind(struct catalog *catalog, struct parse *parse, bool generic)
{
	const struct resolve_company *company =
		generic && find_company(parse, &parse->company) ? &parse->company : NULL;

	for (size_t i = 0; i < parse->items.len; i++) {
		const struct item *item = &parse->items.at[i];
		struct event_list *found = &parse->found[i];

		if (resolve_is_generic(item, &(bool){false}) != generic)
			continue;
		TRY(range_resolve(catalog, item, company, found));
		/* Nearly every item is one event, and a long list should not pay for spare room. */
		found->cap = found->len;
		found->at = xreallocarray(found->at, found->cap, sizeof(*found->at));
		parse->total += found->len;
		if (parse->total > EVENT_LIST_MAX)
			return item_error(item, event_list_too_long());
	}
	return NULL;
}

/* Moves to the list the events of items first..end that are on `pmu`, or all if that is NULL. */
static void move_events(struct parse *parse, size_t first, size_t end, const struct pmu *pmu,
			struct event_list *list)
{
	const unsigned int typed = parse->items.at[first].group;
	const unsigned int group = typed ? ++list->groups : 0;

	for (size_t i = first; i < end; i++) {
		vec_each(event, &parse->found[i]) {
			if (!event->pmu || (pmu && event->pmu != pmu))
				continue;
			event->group = group;
			event->origin = list->origins + i;
			if (typed)
				event_modifiers_parse(parse->items.group_letters.at[typed - 1],
						      &event->modifiers);
			vec_push(list, *event);
			*event = (struct event){0};
		}
	}
}

/*
 * The kernel keeps a group on one PMU, so one whose members each stand for several becomes a group
 * for each PMU. So do its software members, which in any other would miss the rest of the CPUs.
 */
static void move_group(struct parse *parse, size_t first, size_t end, struct event_list *list)
{
	bool spread = false;

	for (size_t i = first; i < end; i++)
		spread |= parse->found[i].len > 1 && pmu_is_hardware(parse->found[i].at[0].pmu);
	if (!spread) {
		move_events(parse, first, end, NULL, list);
		return;
	}
	for (size_t i = first; i < end; i++) {
		vec_each(event, &parse->found[i]) {
			if (event->pmu)
				move_events(parse, first, end, event->pmu, list);
		}
	}
}

/* A group is opened where its leader is. */
static struct error *check_cpus(const struct event_list *list)
{
	for (size_t i = 1; i < list->len; i++) {
		const struct event *a = &list->at[i - 1], *b = &list->at[i];

		if (a->group && a->group == b->group && (a->pmu->whole || b->pmu->whole) &&
		    a->pmu != b->pmu)
			return error_hint(
				error_new(ERROR_INPUT,
					  "%s and %s are in one group, but cpu= parts them",
					  a->name, b->name),
				"give every member the same PMU and cpu=, or choose the CPUs with "
				"-C");
	}
	return NULL;
}

struct error *events_parse(struct catalog *catalog, const struct strings *arguments,
			   struct event_list *list)
{
	scoped(parse_free) struct parse parse = {.total = list->len};
	const struct items *items = &parse.items;
	scoped(indexes_free) struct indexes argument_of = {0};
	const size_t earlier = list->len;

	for (size_t i = 0; i < arguments->len; i++) {
		TRY(split_argument(arguments->at[i], &parse.items));
		while (argument_of.len < items->len)
			vec_push(&argument_of, i);
	}
	parse.found = xcalloc(items->len, sizeof(*parse.found));
	TRY(resolve_kind(catalog, &parse, false));
	TRY(resolve_kind(catalog, &parse, true));
	for (size_t first = 0, end = 0; first < items->len; first = end) {
		const unsigned int group = items->at[end++].group;

		while (group && end < items->len && items->at[end].group == group)
			end++;
		move_group(&parse, first, end, list);
	}
	for (size_t i = earlier; argument_of.len && i < list->len; i++)
		list->at[i].argument = argument_of.at[list->at[i].origin - list->origins];
	list->origins += items->len;
	return check_cpus(list);
}

struct error *events_parse_text(struct catalog *catalog, const char *text, struct event_list *list)
{
	scoped(strings_free) struct strings arguments = {0};

	strings_add(&arguments, "%s", text);
	return events_parse(catalog, &arguments, list);
}
