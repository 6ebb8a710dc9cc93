#include "sample/backend.h"

#include "arch/models.h"
#include "base/clock.h"
#include "base/text.h"
#include "pmu/parse.h"

#include <limits.h>

static const struct backend *const backends[] = {
	[BACKEND_EBB] = &ebb_backend,
	[BACKEND_PERF] = &perf_backend,
	[BACKEND_TIMER] = &timer_backend,
};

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
	TRY(request->events.len ? events_parse(request->catalog, &request->events, events)
				: events_parse_text(request->catalog, fallback, events));
	if (!events->len || events->origins > COLLECTOR_MAX_EVENTS)
		return error_hint(
			error_new(ERROR_LIMIT, "cannot sample %zu events", events->origins),
			"name from 1 to %d", COLLECTOR_MAX_EVENTS);
	vec_each(event, events) {
		struct event_modifiers *only = &event->modifiers;

		TRY(check_event(event));
		if (only->user || only->kernel || only->hypervisor)
			continue;
		only->user = true;
		only->kernel = happens_in_kernel(event);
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

static void drop_backend(struct sampler *sampler)
{
	if (sampler->state)
		sampler->backend->close(take(sampler->state));
	sampler->environment = NULL;
	event_list_free(&sampler->events);
}

static struct error *try_backend(struct sampler *sampler, const struct backend *backend)
{
	sampler->backend = backend;

	struct error *error = backend->prepare(sampler);

	if (error)
		drop_backend(sampler);
	return error;
}

static struct error *choose_backend(struct sampler *sampler)
{
	const enum sampler_backend asked = sampler->request->backend;
	scoped(strings_free) struct strings hints = {0};

	/* A mistake in the events is the same for every back end, and is said once. */
	if (sampler->request->events.len)
		TRY(backend_events(sampler, NULL));
	if (asked != BACKEND_AUTO) {
		struct error *error = try_backend(sampler, backends[asked]);

		return error ? error_context(error, "back end %s", backends[asked]->name) : NULL;
	}
	for (size_t i = BACKEND_EBB; i < ARRAY_LEN(backends); i++) {
		scoped(error_freep) struct error *error = try_backend(sampler, backends[i]);

		if (!error)
			return NULL;
		/* Only what the machine or the user lacks is a reason to settle for less. */
		if (error->kind != ERROR_UNSUPPORTED && error->kind != ERROR_PERMISSION)
			return error_context(take(error), "back end %s", backends[i]->name);
		strings_add(&sampler->passed_over, "%s", error->message);
		if (error->hint && i != BACKEND_EBB)
			strings_add(&hints, "for %s, %s", backends[i]->name, error->hint);
	}

	scoped(freep) char *causes = strings_join(&sampler->passed_over, "; ");
	scoped(freep) char *hint = strings_join(&hints, "; ");

	return error_context(backend_refuse(causes, hint), "no back end can sample this");
}

struct error *sampler_new(const struct sampler_request *request, struct sampler **result)
{
	scoped(sampler_freep) struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	char found[PATH_MAX];
	const char *program = preload_search(request->argv[0], found);

	sampler->request = request;
	sampler->obstacle = preload_check(program);
	if (sampler->obstacle != OBSTACLE_MISSING)
		sampler->program = xstrdup(program);
	TRY(choose_backend(sampler));
	*result = take(sampler);
	return NULL;
}

void sampler_freep(struct sampler **pointer)
{
	struct sampler *sampler = take(*pointer);

	if (!sampler)
		return;
	drop_backend(sampler);
	collector_freep(&sampler->collector);
	strings_free(&sampler->passed_over);
	free(sampler->program);
	free(sampler);
}

char *const *sampler_environment(const struct sampler *sampler)
{
	return sampler->environment;
}

static struct collector *new_collector(const struct event_list *list)
{
	struct collector_event events[COLLECTOR_MAX_EVENTS] = {0};

	vec_each(event, list) {
		events[event->origin] =
			(struct collector_event){event->merged_name ?: event->name,
						 backend_is_clock(event) ? "nanoseconds" : "count"};
	}
	return collector_new(events, list->origins);
}

struct error *sampler_start(struct sampler *sampler, struct workload *workload)
{
	sampler->collector = new_collector(&sampler->events);
	TRY(sampler->backend->attach(sampler, workload->pid));
	return workload_release(workload);
}

struct error *sampler_follow(struct sampler *sampler, struct workload *workload,
			     struct signals *signals)
{
	const struct backend *backend = sampler->backend;
	struct error *error = NULL;

	while (workload->running) {
		const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + sampler->drain_interval;

		/* After a failure of ours, the command still runs to its own end. */
		struct error *fatal = workload_wait(workload, signals, sampler->fds,
						    error ? 0 : sampler->fd_count,
						    error ? WORKLOAD_FOREVER : deadline);

		if (fatal) {
			error_free(error);
			return fatal;
		}
		if (!workload->running)
			backend->stop(sampler);
		if (!error)
			error = backend->drain(sampler);
	}
	return error;
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static char *describe_choice(const struct sampler *sampler)
{
	if (sampler->request->backend != BACKEND_AUTO)
		return xstrdup("asked for by name");
	return sampler->passed_over.len ? strings_join(&sampler->passed_over, "; ")
					: xstrdup(sampler->reason);
}

/* The net under every way of going unsampled that leaves no other trace. */
static void check_coverage(const struct sampler *sampler, struct profile *profile, double user)
{
	const double least = 0.2 + 20 * (double)sampler->period / NS_PER_SECOND;
	const double sampled = (double)profile->totals[0][profile->weight] / NS_PER_SECOND;

	if (backend_is_clock(&sampler->events.at[0]) && user > least && sampled < user / 2)
		profile_warn(profile,
			     "the samples stand for %.2f s of the command's %.2f s of user time; "
			     "the rest was paused, lost or out of reach: see pmutool-ebb(7)",
			     sampled, user);
}

struct profile *sampler_finish(struct sampler *sampler, const struct workload *workload,
			       const struct collector_needs *needs)
{
	const double user = seconds_of(workload->usage.ru_utime);
	const double cpu = user + seconds_of(workload->usage.ru_stime);
	const uint64_t count = collector_count(sampler->collector);
	struct profile *profile = collector_finish(sampler->collector, needs);
	struct strings words = {.at = sampler->request->argv};

	while (words.at[words.len])
		words.len++;
	profile->info.command = strings_join(&words, " ");
	profile->info.backend = xstrdup(sampler->backend->name);
	profile->info.reason = describe_choice(sampler);
	profile->info.period = sampler->period;
	profile->info.rate = cpu > 0 ? (double)count / cpu : 0;
	sampler->backend->report(sampler, profile);
	check_coverage(sampler, profile, user);
	return profile;
}
