/* From a request to a schedule for each cgroup. */
#include "base/text.h"
#include "count/counters.h"
#include "count/regions.h"
#include "schedule/metrics.h"

void count_log_warn(struct count_log *log, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	intern_add_text(&log->warnings, text);
}

const char *count_log_reason(struct count_log *log, const char *text)
{
	const uint32_t number = intern_add_text(&log->reasons, text);

	return log->reasons.keys.at[number].bytes;
}

static void add_cgroup(struct measurement *measurement, const char *name, int fd)
{
	const struct count_request *request = measurement->request;
	const struct event_list *all = &measurement->events;

	vec_each(counters, &measurement->cgroups) {
		if (text_equal(counters->cgroup ?: "", name))
			return;
	}

	struct cgroup_counters *counters =
		vec_push(&measurement->cgroups,
			 {.measurement = measurement,
			  .cgroup = *name ? name : NULL,
			  .cgroup_fd = fd,
			  .events = {.origins = all->origins, .groups = all->groups}});

	vec_each(event, all) {
		if (request->each_cgroup || event->origin >= measurement->metrics.typed ||
		    text_equal(count_cgroup_of(request, event->origin), name))
			vec_push(&counters->events, event_copy(event));
	}
}

static void add_cgroups(struct measurement *measurement)
{
	const struct count_request *request = measurement->request;
	const struct strings *names = &request->target.cgroups;
	const size_t typed = measurement->metrics.typed;

	for (size_t i = 0; i < names->len; i++)
		add_cgroup(measurement, names->at[i], measurement->target.cgroups.at[i]);
	if (!names->len || (!request->each_cgroup && names->len > 1 && names->len < typed))
		add_cgroup(measurement, "", -1);
}

static struct error *plan(struct measurement *measurement, struct cgroup_counters *counters)
{
	const struct schedule_request request = {.scope = measurement->target.scope,
						 .cpus = measurement->target.cpus,
						 .exact = measurement->request->timing.exact,
						 .ask_kernel = true};

	TRY(schedule_make(&counters->events, &request, &counters->schedule));

	scoped(metric_plans_free) struct metric_plans plans =
		metric_plans_make(&measurement->metrics, &counters->schedule);

	metric_plans_warn(&measurement->metrics, &plans, &counters->schedule.warnings);
	vec_each(warning, &counters->schedule.warnings)
		count_log_warn(&measurement->log, "%s", *warning);
	if (counters->schedule.rounds > measurement->rounds)
		measurement->rounds = counters->schedule.rounds;
	if (measurement->sink->planned)
		measurement->sink->planned(counters->cgroup, &counters->schedule);
	return NULL;
}

struct event_rank {
	size_t block, origin, cgroup, index;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct event_rank *a = left;
	const struct event_rank *b = right;

	return COMPARE(a->block, b->block)     ?:
	       COMPARE(a->origin, b->origin) ?:
	       COMPARE(a->cgroup, b->cgroup) ?:
					       COMPARE(a->index, b->index);
}

/* Rows keep the order of typing, which the cgroups and a metric's groups do not. */
static void list_counted(struct measurement *measurement)
{
	const enum target_scope scope = measurement->target.scope;
	struct {
		VEC(struct event_rank);
	} ranks = {0};

	for (size_t c = 0; c < measurement->cgroups.len; c++) {
		struct cgroup_counters *counters = &measurement->cgroups.at[c];

		counters->counted = xcalloc(counters->events.len, sizeof(*counters->counted));
		for (size_t i = 0; i < counters->events.len; i++)
			vec_push(&ranks, {measurement->request->each_cgroup ? c : 0,
					  counters->events.at[i].origin, c, i});
	}
	vec_sort(&ranks, compare_ranks);
	vec_each(rank, &ranks) {
		struct cgroup_counters *counters = &measurement->cgroups.at[rank->cgroup];
		const struct event *event = &counters->events.at[rank->index];

		counters->counted[rank->index] = measurement->counted.len;
		vec_push(&measurement->counted,
			 {event, counters->cgroup,
			  scope != SCOPE_CPUS && count_is_cpu_wide(scope, event)});
	}
	vec_free(&ranks);
}

struct error *measurement_plan(struct measurement *measurement, const struct count_request *request,
			       struct catalog *catalog, const struct count_sink *sink)
{
	*measurement = (struct measurement){.request = request, .sink = sink, .rounds = 1};
	TRY(count_resolve_events(measurement, catalog));
	TRY(target_open(&measurement->target, &request->target));
	TRY(control_open(&measurement->control, &request->timing.control));
	add_cgroups(measurement);
	vec_each(counters, &measurement->cgroups)
		TRY(plan(measurement, counters));
	list_counted(measurement);
	return count_regions_choose(measurement);
}

void measurement_free(struct measurement *measurement)
{
	target_close(&measurement->target);
	control_close(&measurement->control);
	count_regions_free(measurement->regions);
	vec_each(counters, &measurement->cgroups) {
		schedule_free(&counters->schedule);
		event_list_free(&counters->events);
		free(counters->counted);
	}
	vec_free(&measurement->cgroups);
	vec_free(&measurement->counted);
	metrics_free(&measurement->metrics);
	event_list_free(&measurement->events);
	intern_free(&measurement->log.warnings);
	intern_free(&measurement->log.reasons);
}
