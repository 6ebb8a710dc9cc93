#include "cmd/stat/events.h"

#include "pmu/parse.h"
#include "symbol/percpu.h"

#include <string.h>

static void add_typed_events(const struct stat_options *options, struct strings *arguments)
{
	if (options->group) {
		scoped(freep) char *members = strings_join(&options->events, ",");

		strings_add(arguments, "{%s}", members);
		return;
	}
	vec_each(text, &options->events)
		strings_add(arguments, "%s", *text);
}

static void add_default_events(const struct stat_options *options, struct strings *arguments)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
		 "iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	if (!options->events.len && !options->metrics.len)
		strings_add(arguments,
			    "%s,context-switches,cpu-migrations,page-faults,cycles,instructions,"
			    "branches,branch-misses",
			    options->scope == SCHEDULE_CPUS ? "cpu-clock" : "task-clock");
	for (size_t i = 0; i < options->detail && i < ARRAY_LEN(details); i++)
		strings_add(arguments, "%s", details[i]);
}

/* Each name must be one origin, since that is how the metric finds its values. */
static struct error *check_operand(struct catalog *catalog, const char *name)
{
	scoped(event_list_free) struct event_list list = {0};

	if (*name != '@')
		TRY(events_parse_text(catalog, name, &list));
	if (list.origins != 1 || list.groups)
		return error_hint(error_new(ERROR_INPUT, "'%s' is not a single event", name),
				  "name each event, and join them with +");
	return NULL;
}

/* A weak group for each PMU keeps a metric's events in one bucket, where they fit in one. */
static void group_operands(struct event_list *list, size_t first, size_t end)
{
	for (size_t next = first; next < end;) {
		const size_t leader = next++;

		for (size_t i = next; i < end; i++) {
			const struct event event = list->at[i];

			if (event.pmu != list->at[leader].pmu)
				continue;
			memmove(&list->at[next + 1], &list->at[next], (i - next) * sizeof(event));
			list->at[next++] = event;
		}
		if (next - leader < 2 || !pmu_is_hardware(list->at[leader].pmu))
			continue;
		list->groups++;
		for (size_t i = leader; i < next; i++) {
			list->at[i].group = list->groups;
			list->at[i].modifiers.weak = true;
		}
	}
}

static void place_metrics(struct metrics *metrics, struct event_list *list)
{
	size_t origin = list->origins;
	size_t end = list->len;

	for (size_t i = metrics->len; i--;) {
		size_t first = end;

		origin -= metrics->at[i].expr.names.len;
		metrics->at[i].first_origin = origin;
		while (first && list->at[first - 1].origin >= origin)
			first--;
		group_operands(list, first, end);
		end = first;
	}
}

const char *stat_cgroup_of(const struct stat_options *options, size_t origin)
{
	if (options->cgroups.len == 1)
		return options->cgroups.at[0];
	return origin < options->cgroups.len ? options->cgroups.at[origin] : "";
}

/* A metric's events are counted in every cgroup. */
static bool has_cgroup(const struct stat_options *options, const struct event_list *list,
		       const struct event *event)
{
	if (options->each_cgroup || event->origin >= stat_typed_origins(options, list))
		return options->cgroups.len;
	return *stat_cgroup_of(options, event->origin);
}

static struct error *fit_to_target(struct stat_options *options, struct event_list *list)
{
	const struct perf_site self = {.pid = 0, .cpu = -1};
	/* Asking is surer than reasoning from the paranoid level, capabilities and namespaces. */
	const int denial = list->len && options->scope != SCHEDULE_CPUS ? perf_try_dummy(self) : 0;

	vec_each(event, list) {
		struct event_modifiers *modifiers = &event->modifiers;
		const bool needs_cpus = count_is_cpu_wide(SCHEDULE_TASKS, event);

		if (needs_cpus &&
		    (options->tasks.len || (!event->percpu && has_cgroup(options, list, event))))
			return error_hint(
				error_new(
					ERROR_INPUT,
					"%s counts whole CPUs, and cannot follow a task or cgroup",
					event->name),
				"count it with -a or -C, without -p, -t or -G");
		if (options->all_user || options->all_kernel) {
			modifiers->user = options->all_user;
			modifiers->kernel = options->all_kernel;
			modifiers->hypervisor = false;
		}
		if (!needs_cpus && !event->tool && perf_wants_user_only(denial, event, self)) {
			event_make_user_only(event);
			options->narrowed = true;
		}
		/* Its dummy only holds a place, and should need no privilege. */
		modifiers->user |= event->tool != TOOL_NONE;
	}
	return NULL;
}

struct error *stat_events(struct stat_options *options, struct catalog *catalog,
			  struct event_list *list)
{
	scoped(strings_free) struct strings arguments = {0};

	if (options->no_events)
		return NULL;
	add_typed_events(options, &arguments);
	add_default_events(options, &arguments);
	vec_each(metric, &options->metrics) {
		vec_each(name, &metric->expr.names) {
			struct error *error = check_operand(catalog, *name);

			if (error)
				return error_context(error, "metric %s", metric->name);
			strings_add(&arguments, "%s", *name);
		}
	}
	TRY(events_parse(catalog, &arguments, list));
	TRY(percpu_resolve_events(list, options->vmlinux));
	place_metrics(&options->metrics, list);
	return fit_to_target(options, list);
}

size_t stat_typed_origins(const struct stat_options *options, const struct event_list *list)
{
	return options->metrics.len ? options->metrics.at[0].first_origin : list->origins;
}
