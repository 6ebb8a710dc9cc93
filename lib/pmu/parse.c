#include "pmu/parse.h"

#include "pmu/listfile.h"
#include "pmu/resolve.h"

struct parse {
	struct items items;
	struct event_list *found; /* for each item */
	size_t total;
};

static void parse_free(struct parse *parse)
{
	for (size_t i = 0; parse->found && i < parse->items.len; i++)
		event_list_free(&parse->found[i]);
	free(parse->found);
	items_free(&parse->items);
}

static struct error *split_argument(const char *argument, struct items *items)
{
	scoped(freep) char *text = NULL;

	if (*argument != '@')
		return syntax_split(argument, NULL, items);
	TRY(listfile_read(argument + 1, &text));
	return syntax_split(text, argument + 1, items);
}

/* The one PMU that every hardware event is on, or could be, or NULL. */
static const struct pmu *find_company(const struct parse *parse)
{
	const struct pmu *company = NULL;

	for (size_t i = 0; i < parse->items.len; i++) {
		vec_each(event, &parse->found[i]) {
			if (!pmu_is_hardware(event->pmu) || event->pmu->kind == PMU_BREAKPOINT)
				continue;
			if (company && company != event->pmu)
				return NULL;
			company = event->pmu;
		}
	}
	vec_each(item, &parse->items) {
		bool hardware = false;

		if (company && resolve_is_generic(item, &hardware) && hardware &&
		    !resolve_is_on(item, company))
			return NULL;
	}
	return company;
}

static struct error *resolve_kind(struct catalog *catalog, struct parse *parse, bool generic)
{
	const struct pmu *company = generic ? find_company(parse) : NULL;

	for (size_t i = 0; i < parse->items.len; i++) {
		const struct item *item = &parse->items.at[i];
		struct event_list *found = &parse->found[i];

		if (resolve_is_generic(item, &(bool){false}) != generic)
			continue;
		TRY(resolve_item(catalog, item, company, found));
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

struct error *events_parse(struct catalog *catalog, const struct strings *arguments,
			   struct event_list *list)
{
	scoped(parse_free) struct parse parse = {.total = list->len};
	const struct items *items = &parse.items;

	vec_each(argument, arguments)
		TRY(split_argument(*argument, &parse.items));
	parse.found = xcalloc(items->len, sizeof(*parse.found));
	TRY(resolve_kind(catalog, &parse, false));
	TRY(resolve_kind(catalog, &parse, true));
	for (size_t first = 0, end = 0; first < items->len; first = end) {
		const unsigned int group = items->at[end++].group;

		while (group && end < items->len && items->at[end].group == group)
			end++;
		move_group(&parse, first, end, list);
	}
	list->origins += items->len;
	return NULL;
}

struct error *events_parse_text(struct catalog *catalog, const char *text, struct event_list *list)
{
	scoped(strings_free) struct strings arguments = {0};

	strings_add(&arguments, "%s", text);
	return events_parse(catalog, &arguments, list);
}
