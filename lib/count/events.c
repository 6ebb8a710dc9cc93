#include "count/events.h"

#include "base/text.h"
#include "kernel/percpu.h"
#include "perf/perf.h"

#include <inttypes.h>

static void add_typed_events(const struct count_request *request, struct strings *arguments)
{
	if (request->group) {
		scoped(freep) char *members = strings_join(&request->events, ",");

		strings_add(arguments, "{%s}", members);
		return;
	}
	vec_each(text, &request->events)
		strings_add(arguments, "%s", *text);
}

static void add_default_events(const struct count_request *request, struct strings *arguments)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
		 "iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	if (!request->events.len && metric_choice_empty(&request->metrics))
		strings_add(arguments,
			    "%s,context-switches,cpu-migrations,page-faults,cycles,instructions,"
			    "branches,branch-misses",
			    target_scope(&request->target) == SCOPE_CPUS ? "cpu-clock"
									 : "task-clock");
	for (size_t i = 0; i < request->detail && i < ARRAY_LEN(details); i++)
		strings_add(arguments, "%s", details[i]);
}

const char *count_cgroup_of(const struct count_request *request, size_t origin)
{
	if (request->target.cgroups.len == 1)
		return request->target.cgroups.at[0];
	return origin < request->target.cgroups.len ? request->target.cgroups.at[origin] : "";
}

/* A metric's events are counted in every cgroup. */
static bool has_cgroup(const struct count_events *events, const struct event *event)
{
	const struct count_request *request = events->request;

	if (request->each_cgroup || event->origin >= events->metrics.typed)
		return request->target.cgroups.len;
	return *count_cgroup_of(request, event->origin);
}

static struct error *fit_to_target(struct count_events *events)
{
	const struct count_request *request = events->request;
	const struct event_list *list = &events->list;
	const struct perf_site self = {.pid = 0, .cpu = -1};
	/* Asking is surer than reasoning from the paranoid level, capabilities and namespaces. */
	const int denial = list->len && target_scope(&request->target) != SCOPE_CPUS
				   ? perf_try_dummy(self)
				   : 0;

	vec_each(event, list) {
		struct event_modifiers *modifiers = &event->modifiers;
		const bool needs_cpus = count_is_cpu_wide(SCOPE_TASKS, event);

		if (needs_cpus &&
		    (request->target.tasks.len || (!event->percpu && has_cgroup(events, event))))
			return error_hint(
				error_new(
					ERROR_INPUT,
					"%s counts whole CPUs, and cannot follow a task or cgroup",
					event->name),
				"count it with -a or -C, without -p, -t or -G");
		/* A formula such as cycles:k / cycles would be wrong without its own modifier. */
		if ((request->all_user || request->all_kernel) &&
		    (event->origin < events->metrics.typed ||
		     !(modifiers->user || modifiers->kernel))) {
			modifiers->user = request->all_user;
			modifiers->kernel = request->all_kernel;
			modifiers->hypervisor = false;
		}
		if (!needs_cpus && !event->tool && perf_wants_user_only(denial, event, self)) {
			event_make_user_only(event);
			events->narrowed = true;
		}
		/* Its dummy only holds a place, and should need no privilege. */
		modifiers->user |= event->tool != TOOL_NONE;
	}
	return NULL;
}

static struct error *check_cgroups(const struct count_events *events)
{
	const struct count_request *request = events->request;
	const size_t typed = events->metrics.typed;
	const size_t named = request->target.cgroups.len;

	for (size_t i = 1; i < events->list.len && !request->each_cgroup; i++) {
		const struct event *event = &events->list.at[i];

		if (event->origin < typed && event->group && event->group == event[-1].group &&
		    !text_equal(count_cgroup_of(request, event->origin),
				count_cgroup_of(request, event[-1].origin)))
			return error_hint(
				error_new(ERROR_INPUT,
					  "%s and %s are in one group but in different cgroups",
					  event[-1].name, event->name),
				"give the members of a group the same cgroup");
	}
	if (request->each_cgroup || named < 2 || named == typed ||
	    (named < typed && request->cgroup_lists < 2))
		return NULL;
	return error_hint(error_new(ERROR_INPUT, "-G names %zu cgroups for %zu event%s", named,
				    typed, text_plural(typed)),
			  "give one cgroup for each event, or use --for-each-cgroup");
}

static struct error *add_filter(struct count_events *events, const struct count_filter *filter,
				struct count_log *log)
{
	vec_each(event, &events->list) {
		if (event->origin >= events->metrics.typed || event->argument != filter->argument)
			continue;
		if (event->type != PERF_TYPE_TRACEPOINT)
			return error_hint(
				error_new(ERROR_INPUT,
					  "--filter is for tracepoints, and %s is not one",
					  event->name),
				"give the tracepoints an -e of their own, just before it");

		scoped(freep) char *text =
			event->filter ? xasprintf("(%s) && (%s)", event->filter, filter->text)
				      : xstrdup(filter->text);

		event->filter = count_log_reason(log, text);
	}
	return NULL;
}

/* A region's counters follow their thread to every CPU. */
static struct error *refuse_in_region(const struct event *event)
{
	return event->pmu->whole
		       ? error_hint(error_new(ERROR_INPUT, "cpu= cannot be counted in a region"),
				    "leave out the term, or --regions and --function")
		       : NULL;
}

struct error *count_events_resolve(struct count_events *events, const struct count_request *request,
				   struct catalog *catalog, struct count_log *log)
{
	struct event_list *list = &events->list;
	scoped(strings_free) struct strings arguments = {0};
	const struct metric_target target = {
		.whole_cpus = target_scope(&request->target) == SCOPE_CPUS,
		.cpus = request->target.has_cpus ? &request->target.cpus : NULL,
		.core_only = request->target.tasks.len || request->target.cgroups.len,
		.refusal = count_has_regions(request) ? refuse_in_region : NULL,
	};

	events->request = request;
	if (request->no_events)
		return NULL;
	add_typed_events(request, &arguments);
	add_default_events(request, &arguments);
	TRY(metrics_resolve(catalog, &arguments, &request->metrics, &target, list,
			    &events->metrics));
	count_log_warn_all(log, &events->metrics.warnings);
	TRY(percpu_resolve_events(list, request->vmlinux));
	vec_each(event, list) {
		if (count_has_regions(request))
			TRY(refuse_in_region(event));
		if (event->percpu && event->percpu->length_guessed)
			count_log_warn(log,
				       "%s: its length, %" PRIu64 ", is a guess from the next "
				       "symbol's address; /LEN sets it",
				       event->name, event->config[2]);
	}
	vec_each(filter, &request->filters)
		TRY(add_filter(events, filter, log));
	TRY(fit_to_target(events));
	return check_cgroups(events);
}

void count_events_free(struct count_events *events)
{
	metrics_free(&events->metrics);
	event_list_free(&events->list);
}
