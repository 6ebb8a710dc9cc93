#include "sample/backend.h"

#include "arch/models.h"
#include "pmu/parse.h"

struct error *backend_refuse(const char *cause, const char *hint)
{
	return error_hint(error_new(ERROR_UNSUPPORTED, "%s", cause), "%s", hint);
}

static bool is_software(const struct event *event, uint64_t config)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config[0] == config;
}

bool backend_is_clock(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

bool backend_is_cycles(const struct event_list *events)
{
	return events->origins == 1 && events->at[0].type == PERF_TYPE_HARDWARE &&
	       (events->at[0].config[0] & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;
}

bool backend_needs_perf(const struct sampler *sampler)
{
	const struct target *target = sampler->target;

	return target->scope != SCOPE_COMMAND || target->request->no_inherit ||
	       sampler->request->wall;
}

static bool happens_in_kernel(const struct event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT ||
	       is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

static struct error *check_event(const struct event *event)
{
	TRY(model_check_sampling(event));
	if (event->pmu->kind == PMU_UNCORE || event->percpu || event->tool)
		return error_hint(
			error_new(ERROR_INPUT,
				  "cannot sample %s: it does not belong to a running task",
				  event->name),
			"count it with 'pmutool stat -a'");
	return NULL;
}

struct error *backend_events(struct sampler *sampler, const char *fallback)
{
	const struct sampler_request *request = sampler->request;
	struct event_list *events = &sampler->events;

	event_list_free(events);
	TRY(request->events.len && !sampler->stand_in
		    ? events_parse(request->catalog, &request->events, events)
		    : events_parse_text(request->catalog, sampler->stand_in ?: fallback, events));
	if (!events->len || events->origins > COLLECTOR_MAX_EVENTS)
		return error_hint(
			error_new(ERROR_LIMIT, "cannot sample %zu events", events->origins),
			"name from 1 to %d", COLLECTOR_MAX_EVENTS);
	vec_each(event, events) {
		struct event_modifiers *only = &event->modifiers;

		TRY(check_event(event));
		if (event->precise_form && !only->precise)
			only->precise = 2;
		if (only->user || only->kernel || only->hypervisor)
			continue;
		only->user = true;
		only->kernel = sampler->with_kernel || happens_in_kernel(event);
	}
	return NULL;
}

uint64_t backend_period(const struct sampler *sampler, uint64_t usual, uint64_t *frequency)
{
	const struct sampler_request *request = sampler->request;
	const struct event *event = &sampler->events.at[0];

	/* As in perf, an event's own terms beat the options. */
	*frequency = event->frequency ?: request->frequency ?: usual;
	return event->period ?: event->frequency ? 0 : request->period;
}

void backend_warn_survivors(struct profile *profile, size_t count)
{
	if (count)
		profile_warn(profile,
			     "%zu process%s outlived the command; sampling ended with the command",
			     count, count == 1 ? "" : "es");
}
