#include "schedule/metrics.h"

#include <sys/param.h>

struct metric_plans metric_plans_make(const struct metrics *metrics,
				      const struct schedule *schedule)
{
	const struct event_list *list = &schedule->list;
	scoped(freep) size_t *owners = xcalloc(list->origins, sizeof(*owners)); /* each plus 1 */
	struct metric_plans plans = {0};

	vec_each(metric, metrics) {
		vec_push(&plans, {.pieces = 1, .share = !metric->reason, .reason = metric->reason});
		vec_each(origin, &metric->formula.operands)
			owners[*origin] = plans.len;
	}
	for (size_t i = 0; plans.at && i < list->len; i++) {
		const struct schedule_event *planned = &schedule->events.at[i];

		if (list->at[i].added || list->at[i].tool || !owners[list->at[i].origin])
			continue;

		struct metric_plan *plan = &plans.at[owners[list->at[i].origin] - 1];

		vec_push(&plan->events, i);
		plan->pieces = MAX(plan->pieces, planned->pieces);
		plan->share = MIN(plan->share, planned->share);
		plan->reason = plan->reason ?: planned->reason;
	}
	return plans;
}

void metric_plans_free(struct metric_plans *plans)
{
	vec_each(plan, plans)
		vec_free(&plan->events);
	vec_free(plans);
}

void metric_plans_warn(const struct metrics *metrics, const struct metric_plans *plans,
		       struct strings *warnings)
{
	scoped(strings_free) struct strings names = {0};

	for (size_t i = 0; i < plans->len; i++)
		if (plans->at[i].pieces > 1 && !plans->at[i].reason)
			strings_add(&names, "%s (%zu%s)", metrics->at[i].label, plans->at[i].pieces,
				    names.len ? "" : " pieces");

	scoped(freep) char *joined = strings_join(&names, ", ");

	if (names.len)
		strings_add(warnings,
			    "%zu metric%s split, and so mix%s counts from different moments: %s",
			    names.len, names.len == 1 ? " was" : "s were",
			    names.len == 1 ? "es" : "", joined);
}
