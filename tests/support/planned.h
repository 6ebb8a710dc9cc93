/* A list of events and its schedule, for the tests of both. */
#pragma once

#include "arch/models.h"
#include "base/text.h"
#include "pmu/parse.h"
#include "schedule/schedule.h"

struct planned {
	struct catalog *catalog;
	struct event_list list;
	struct schedule schedule;
};

static inline void planned_free(struct planned *planned)
{
	schedule_free(&planned->schedule);
	event_list_free(&planned->list);
	catalog_freep(&planned->catalog);
}

/* Replaces what it held. A `model` that names none means sysfs. */
static inline struct error *planned_parse(struct planned *planned, const char *model,
					  const char *events)
{
	const struct pmu_spec *const *spec = model_specs;

	while (*spec && !text_equal((*spec)->model, model))
		spec++;
	planned_free(planned);
	planned->catalog = catalog_new(*spec, model_specs);
	return events_parse_text(planned->catalog, events, &planned->list);
}

static inline struct error *planned_make(struct planned *planned, const char *model,
					 const char *events, struct schedule_request target)
{
	TRY(planned_parse(planned, model, events));
	return schedule_make(&planned->list, &target, &planned->schedule);
}

/* The groups by their members' indexes, as "0,2D 1,3@1": pinned, and in round 1. */
static inline char *planned_groups(const struct planned *planned)
{
	scoped(strings_free) struct strings words = {0};

	vec_each(group, &planned->schedule.groups) {
		vec_each(member, &group->members)
			strings_add(&words, "%s%zu",
				    member > group->members.at ? ","
				    : words.len                ? " "
							       : "",
				    *member);
		strings_add(&words, "%s%s", group->pinned ? "D" : "", group->exclusive ? "e" : "");
		if (group->round)
			strings_add(&words, "@%zu", group->round);
	}
	return strings_join(&words, "");
}

/* In whole percents, as "100 50 50". */
static inline char *planned_shares(const struct planned *planned)
{
	scoped(strings_free) struct strings words = {0};

	vec_each(event, &planned->schedule.events)
		strings_add(&words, "%.0f", 100 * event->share);
	return strings_join(&words, " ");
}
