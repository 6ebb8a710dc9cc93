#include "pmu/range.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "pmu/terms.h"

#include <inttypes.h>

#define INTERFACE PMU_FOLDER "/hv_24x7/interface/"

/* Only POWER's hypervisor says how many there are. As in perf, the cores are the first chip's. */
static struct error *count_values(const char *term, uint64_t *last)
{
	const bool chips = text_equal_fold(term, "chip");
	int64_t count = 0;
	int64_t per_socket = 1;

	if (chips || text_equal_fold(term, "core"))
		TRY(sysroot_optional(sysroot_read_int(&count, INTERFACE "%s",
						      chips ? "sockets" : "coresperchip")));
	if (chips)
		TRY(sysroot_optional(sysroot_read_int(&per_socket, INTERFACE "chipspersocket")));
	if (count < 1 || count > EVENT_LIST_MAX || per_socket < 1 || per_socket > EVENT_LIST_MAX)
		return error_hint(
			error_new(ERROR_INPUT, "sysfs does not say which values '%.40s' has", term),
			"give a number, or a range such as 0-3");
	*last = (uint64_t)(count * per_socket - 1);
	return NULL;
}

static struct error *resolve_value(struct catalog *catalog, const struct item *item,
				   const struct resolve_company *company,
				   const struct terms_range *range, uint64_t value,
				   struct event_list *found)
{
	scoped(event_list_free) struct event_list events = {0};
	scoped(freep) char *terms = xasprintf("%.*s%" PRIu64 "%s", (int)range->start, item->terms,
					      value, item->terms + range->start + range->len);
	scoped(freep) char *text = xasprintf("%s/%s/%s", item->head, terms, item->tail);
	struct item one = *item;

	one.terms = terms;
	one.text = text;
	TRY(range_resolve(catalog, &one, company, &events));
	vec_each(event, &events) {
		/* Rows are merged by what was typed, so those of a range stay apart. */
		free(take(event->merged_name));
		/* A name= label would be the same for every value. */
		if (!strstr(event->name, "/")) {
			scoped(freep) char *label = event->name;

			event->name = xasprintf("%s/%s=%" PRIu64 "/", label, range->name, value);
		}
		vec_push(found, *event);
	}
	events.len = 0;
	return found->len > EVENT_LIST_MAX ? item_error(item, event_list_too_long()) : NULL;
}

static struct error *check_range(struct terms_range *range)
{
	if (range->every)
		return count_values(range->name, &range->last);
	if (range->first > range->last)
		return error_hint(
			error_new(ERROR_INPUT, "the range of '%.40s' runs backwards", range->name),
			"put the lower number first");
	return range->last - range->first < EVENT_LIST_MAX ? NULL : event_list_too_long();
}

struct error *range_resolve(struct catalog *catalog, const struct item *item,
			    const struct resolve_company *company, struct event_list *found)
{
	struct terms_range range;

	if (!item->terms || !terms_find_range(item->terms, &range))
		return resolve_item(catalog, item, company, found);

	/* The first value goes first, so that a missing PMU or event is what gets reported. */
	TRY(resolve_value(catalog, item, company, &range, range.first, found));

	struct error *error = check_range(&range);

	if (error)
		return item_error(item, error_context(error, "event '%.80s'", item->text));
	for (uint64_t value = range.first; value++ < range.last;)
		TRY(resolve_value(catalog, item, company, &range, value, found));
	return NULL;
}
