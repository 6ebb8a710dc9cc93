#include "sample/backend.h"
#include "sample/formulas.h"

#include "base/clock.h"
#include "base/text.h"

#include <limits.h>
#include <sys/param.h>

static const struct backend *const backends[] = {
	[BACKEND_EBB] = &ebb_backend,
	[BACKEND_PERF] = &perf_backend,
	[BACKEND_TIMER] = &timer_backend,
};

static void drop_backend(struct sampler *sampler)
{
	if (sampler->state)
		sampler->backend->close(take(sampler->state));
	sampler->environment = NULL;
	sampler->with_kernel = false;
	sample_plan_free(&sampler->plan);
}

static struct error *try_backend(struct sampler *sampler, const struct backend *backend)
{
	sampler->backend = backend;

	struct error *error = backend->prepare(sampler);

	if (error)
		drop_backend(sampler);
	return error;
}

/* Only what the machine or the user lacks is a reason to settle for less. */
static bool is_lack(const struct error *error)
{
	return error->kind == ERROR_UNSUPPORTED || error->kind == ERROR_PERMISSION;
}

static struct error *try_each_backend(struct sampler *sampler)
{
	const bool perf_first = sampler->request->perf_first;
	const struct backend *const order[] = {perf_first ? &perf_backend : &ebb_backend,
					       perf_first ? &ebb_backend : &perf_backend,
					       &timer_backend};
	scoped(strings_free) struct strings hints = {0};

	strings_free(&sampler->passed_over);
	for (size_t i = 0; i < ARRAY_LEN(order); i++) {
		scoped(error_freep) struct error *error = try_backend(sampler, order[i]);

		if (!error)
			return NULL;
		if (!is_lack(error))
			return error_context(take(error), "back end %s", order[i]->name);
		strings_add(&sampler->passed_over, "%s", error->message);
		if (error->hint && order[i] != &ebb_backend)
			strings_add(&hints, "for %s, %s", order[i]->name, error->hint);
	}

	scoped(freep) char *causes = strings_join(&sampler->passed_over, "; ");
	scoped(freep) char *hint = strings_join(&hints, "; ");

	return error_context(backend_refuse(causes, hint), "no back end can sample this");
}

static struct error *choose_backend(struct sampler *sampler)
{
	const struct backend *asked = backends[sampler->request->backend];

	if (backend_needs_perf(sampler) && asked && asked != &perf_backend)
		return error_hint(
			error_new(ERROR_INPUT,
				  "back end %s samples only the running time of a command "
				  "that it starts, with all of its children",
				  asked->name),
			"leave out --backend");
	if (backend_needs_perf(sampler))
		return try_backend(sampler, &perf_backend);
	if (!asked)
		return try_each_backend(sampler);

	struct error *error = try_backend(sampler, asked);

	return error ? error_context(error, "back end %s", asked->name) : NULL;
}

/* The clock in the same modes, if the events are cycles alone; otherwise NULL. */
static char *clock_for(const struct sampler *sampler)
{
	const struct event_modifiers *only = &backend_lead(sampler)->modifiers;

	if (sampler->plan.columns.len > 1 || !backend_is_cycles(backend_lead(sampler)))
		return NULL;
	return xasprintf("cpu-clock%s", only->user == only->kernel ? "" : only->user ? ":u" : ":k");
}

static struct error *choose_means(struct sampler *sampler)
{
	if (!sampler->request->events.len && metric_choice_empty(&sampler->request->metrics))
		return choose_backend(sampler);
	/* A mistake in the events is the same for every back end, and is said once. */
	sampler->with_kernel = true;
	TRY(backend_resolve(sampler, "cpu-clock"));
	sampler->with_kernel = false;

	scoped(freep) char *clock = sampler->request->or_clock ? clock_for(sampler) : NULL;
	scoped(error_freep) struct error *error = choose_backend(sampler);

	if (!error || !clock || !is_lack(error))
		return take(error);
	sampler->stand_in = take(clock);
	return choose_backend(sampler);
}

struct error *sampler_new(const struct sampler_request *request, struct target *target,
			  struct sampler **result)
{
	scoped(sampler_freep) struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->request = request;
	sampler->target = target;
	if (target->scope == SCOPE_COMMAND) {
		char found[PATH_MAX];
		const char *program = preload_search(target->request->command[0], found);

		sampler->obstacle = preload_check(program);
		if (sampler->obstacle != OBSTACLE_MISSING)
			sampler->program = xstrdup(program);
	}
	TRY(choose_means(sampler));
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
	naming_cache_free(&sampler->names);
	python_names_free(&sampler->python);
	strings_free(&sampler->passed_over);
	usage_free(&sampler->usage);
	free(sampler->stand_in);
	free(sampler->program);
	free(sampler);
}

char *const *sampler_environment(const struct sampler *sampler)
{
	return sampler->environment;
}

static struct collector_event describe_column(const struct sampler *sampler, size_t index)
{
	const struct plan_column *column = &sampler->plan.columns.at[index];

	return (struct collector_event){sampler->request->wall ? COLUMN_WALL : column->name,
					.unit = backend_is_clock(column->event) ? "nanoseconds"
										: "count"};
}

static void add_source(const struct sampler *sampler, const struct plan_source *source)
{
	const struct plan_group *group = &sampler->plan.groups.at[source->group];
	const struct plan_column *column = &sampler->plan.columns.at[source->column];
	uint64_t frequency = 0;
	struct collector_event events[COLLECTOR_MAX_GROUP] = {
		describe_column(sampler, source->column)};

	events->period = backend_period(sampler, column->event, 0, &frequency);
	events->in_windows = column->in_windows;
	events->turn = group->turn;
	events->lap = group->lap;
	for (size_t i = 1; group->reads && i < group->len; i++)
		events[i] = describe_column(sampler, group->at[i].column);
	collector_add_event(sampler->collector, events, group->reads ? group->len : 1);
}

static void open_collector(struct sampler *sampler)
{
	sampler->host =
		(struct sample_host){UNWIND_NATIVE,
				     uname(&sampler->machine) ? NULL : sampler->machine.nodename,
				     sampler->request->symfs,
				     .live = true,
				     .only_files = sampler->backend != &perf_backend,
				     .tells_kernel_functions = sampler->tells_kernel_functions,
				     .stacks = sampler->request->stacks,
				     .python = &sampler->python};

	sampler->collector = collector_new(&(struct collector_config){
		sampler->host, sampler->request->timeline, .name_data = sampler->request->data,
		.wall_period_ns = sampler->request->wall ? sampler->period : 0});
	vec_each(source, &sampler->plan.sources)
		add_source(sampler, source);
}

static void start_profile(struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	usage_start(&sampler->usage, sampler->target);

	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	collector_start(sampler->collector, now);
	if (sampler->backend->start)
		sampler->backend->start(sampler);
	sampler->started = true;
	sampler->end_ns = request->timeout_ns ? now + request->timeout_ns : TARGET_FOREVER;
	sampler->switch_ns = request->switch_ns ? now + request->switch_ns : TARGET_FOREVER;
}

/* /proc may no longer show a short command by the time that we hear of it. */
static void tell_command(const struct sampler *sampler)
{
	const struct target *target = sampler->target;
	scoped(freep) char *line =
		target->scope == SCOPE_COMMAND ? target_command_line(target->request) : NULL;

	if (line)
		sink_tell(sampler->sink, SINK_COMMAND, (uint32_t)target->command.pid, .name = line);
}

/* Samples are dropped until every thread is attached, so that all of them have the same span. */
struct error *sampler_start(struct sampler *sampler)
{
	open_collector(sampler);
	sampler->sink = collector_sink(sampler->collector);
	collector_hold(sampler->collector);
	tell_command(sampler);
	TRY(sampler->backend->attach(sampler, sampler->target->command.pid));
	sampler->start_ns = clock_ns(CLOCK_MONOTONIC) + sampler->request->delay_ns;
	if (!sampler->request->delay_ns)
		start_profile(sampler);
	return target_release(sampler->target);
}

static void set_deadline(struct sampler *sampler)
{
	const uint64_t wait_ns =
		MIN(sampler->drain_interval, collector_patience_ns(sampler->collector));

	sampler->watcher.deadline = MIN(clock_ns(CLOCK_MONOTONIC) + wait_ns,
					sampler->started ? MIN(sampler->end_ns, sampler->switch_ns)
							 : sampler->start_ns);
	sampler->watcher.deadline = MIN(sampler->watcher.deadline, sampler->due_ns ?: UINT64_MAX);
}

static struct error *drain(void *arg)
{
	struct sampler *sampler = arg;

	collector_begin_drain(sampler->collector, clock_ns(CLOCK_MONOTONIC));
	return sampler->backend->drain(sampler);
}

/* If the profile cannot be saved yet, it goes on until the next drain. */
static struct error *switch_profile(struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;

	if (request->ask)
		TRY(collector_prepare(sampler->collector, &sampler->names, drain, sampler));
	sampler->used = usage_total(&sampler->usage, sampler->target, sampler->tracker);
	/* The last drain may have been long, and what came meanwhile is counted in this part. */
	TRY(drain(sampler));

	const uint64_t now = sampler->taken_ns = clock_ns(CLOCK_MONOTONIC);

	sampler->cut_short = true;
	collector_settle(sampler->collector);
	if (sampler->backend->end)
		sampler->backend->end(sampler);
	if (!request->save(request->arg, sampler)) {
		sampler->switch_ns = now + sampler->drain_interval;
		return NULL;
	}
	sampler->backend->clear(sampler);
	collector_clear(sampler->collector, now);
	usage_clear(&sampler->usage, sampler->used);
	sampler->switch_ns =
		MAX(sampler->switch_ns, now - request->switch_ns / 2) + request->switch_ns;
	return NULL;
}

static struct error *step(void *arg)
{
	struct sampler *sampler = arg;
	struct target *target = sampler->target;

	TRY(drain(sampler));
	usage_update(&sampler->usage, target);
	if (!sampler->started && clock_ns(CLOCK_MONOTONIC) >= sampler->start_ns)
		start_profile(sampler);

	const struct sampler_request *request = sampler->request;
	const enum sampler_wish wish = request->ask ? request->ask(request->arg) : WISH_NEXT;

	if (wish == WISH_HOLD)
		sampler->switch_ns = MAX(sampler->switch_ns,
					 clock_ns(CLOCK_MONOTONIC) + sampler->drain_interval);
	sampler->watcher.done =
		wish == WISH_STOP ||
		(sampler->started && clock_ns(CLOCK_MONOTONIC) >= sampler->end_ns) ||
		(target->scope == SCOPE_TASKS && target->command.pid &&
		 !family_alive(&target->family));
	if (sampler->started && !sampler->watcher.done &&
	    clock_ns(CLOCK_MONOTONIC) >= sampler->switch_ns)
		TRY(switch_profile(sampler));
	set_deadline(sampler);
	return NULL;
}

static struct error *stop_profile(struct sampler *sampler)
{
	const struct target *target = sampler->target;

	sampler->taken_ns = clock_ns(CLOCK_MONOTONIC);
	collector_stop(sampler->collector, sampler->taken_ns);
	sampler->cut_short = target->command.running;
	sampler->backend->stop(sampler);
	if (sampler->started)
		sampler->used = usage_total(&sampler->usage, target, sampler->tracker);

	struct error *error = drain(sampler);

	if (sampler->backend->end)
		sampler->backend->end(sampler);
	return error;
}

struct error *sampler_follow(struct sampler *sampler)
{
	sampler->watcher.step = step;
	sampler->watcher.arg = sampler;
	sampler->watcher.steps_often = true;
	set_deadline(sampler);

	scoped(error_freep) struct error *error =
		target_follow(sampler->target, &sampler->watcher) ?: stop_profile(sampler);

	/* After a failure of ours, a patient target's command still runs to its own end. */
	TRY(target_end(sampler->target));
	return take(error);
}

static char *describe_choice(const struct sampler *sampler)
{
	if (sampler->request->backend != BACKEND_AUTO)
		return xstrdup("asked for by name");
	return sampler->passed_over.len ? strings_join(&sampler->passed_over, "; ")
					: xstrdup(sampler->reason);
}

double backend_weight(const struct profile *profile)
{
	/* The lead's column follows that of its samples. */
	return profile->totals[0]
		       ? (double)profile->totals[1] / (1 - coverage_lost_fraction(profile))
		       : 0;
}

static const char *kernel_hint(const struct sampler *sampler)
{
	if (sampler->kernel_denied)
		return KERNEL_HINT;
	return sampler->backend == &ebb_backend ? "--backend perf can sample there" : NULL;
}

/* Where the back end has no better measure, a clock's samples say how much time they cover. */
static void reconcile(const struct sampler *sampler, struct profile *profile)
{
	const struct event *event = backend_lead(sampler);
	const struct perf_event_attr attr = event_attr(event, -1).attr;
	scoped(coverage_free) struct coverage coverage = {
		.user_ns = sampler->used.user_ns,
		.system_ns = sampler->used.system_ns,
		.user_only = attr.exclude_kernel,
		.kernel_hint = kernel_hint(sampler),
		.sampled_ns = COVERAGE_UNMEASURED,
		/* The kernel and the samples may count a tick or two in different parts. */
		.slack_ns = sampler->request->switch_ns ? 20 * NS_PER_MS : 0,
	};

	if (attr.exclude_user)
		coverage_gap(&coverage, coverage.user_ns, "in user space");
	sampler->backend->report(sampler, profile, &coverage);
	if (coverage.sampled_ns == COVERAGE_UNMEASURED && backend_is_clock(event)) {
		coverage.sampled_ns = sampler->request->wall
					      ? collector_running_ns(sampler->collector)
					      : (uint64_t)MIN(backend_weight(profile), 1e18);
		coverage.slack_ns += 2 * sampler->period;
	}
	coverage_settle(&coverage, profile);
}

static void describe_events(const struct sample_plan *plan, struct profile *profile)
{
	struct profile_events *events = &profile->info.events;

	vec_each(column, &plan->columns) {
		struct profile_event *event = profile_events_find(events, column->name);

		if (event)
			event->scale = column->event->scale;
		if (!column->reason)
			continue;
		event = profile_events_push(events, column->name, METHOD_NONE);
		event->reason = xstrdup(column->reason);
		event->covered = 0;
		profile_warn(profile, NO_FIGURE_WARNING, column->name, column->reason);
	}
	vec_each(warning, &plan->warnings)
		profile_warn(profile, "%s", *warning);
}

static char *describe_target(const struct target_request *request)
{
	if (request->cgroups.len)
		return xasprintf("cgroup '%s'", request->cgroups.at[0]);
	return target_scope(request) == SCOPE_COMMAND ? target_command_line(request)
						      : target_describe(request);
}

static struct profile *describe(const struct sampler *sampler, struct profile *profile)
{
	const double cpu =
		(double)(sampler->used.user_ns + sampler->used.system_ns) / NS_PER_SECOND;
	const uint64_t end_ns =
		clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - sampler->taken_ns);

	profile->info.start_ns = end_ns - profile->info.duration_ns;
	profile->info.command = describe_target(sampler->target->request);
	profile->info.backend = xstrdup(sampler->backend->name);
	profile->info.reason = describe_choice(sampler);
	profile->info.period = sampler->period;
	profile->info.rate =
		cpu > 0 && !sampler->request->wall ? (double)profile->info.samples / cpu : 0;
	if (sampler->stand_in)
		profile_warn(profile, "cycles cannot be sampled here, so this is %s (CPU time)",
			     sampler->stand_in);
	if (!sampler->started)
		profile_warn(profile, "the run ended before the delay did, so nothing was sampled");
	if (sampler->request->data && !profile_names_data(profile))
		profile_warn(profile,
			     "no sample had a data address; -d needs page-faults, a watchpoint "
			     "(mem:), a precise event of loads or stores (:pp) or one of POWER's "
			     "marked events");
	describe_events(&sampler->plan, profile);
	reconcile(sampler, profile);
	return profile;
}

struct profile *sampler_snapshot(struct sampler *sampler)
{
	const struct naming_request naming = {.cache = &sampler->names};

	return describe(sampler,
			collector_snapshot(sampler->collector, sampler->taken_ns, &naming));
}

void sampler_add_formulas(const struct sampler *sampler, struct profile *profile)
{
	formulas_store(&sampler->plan, &profile->info.metrics);
}

struct profile *sampler_finish(struct sampler *sampler, const struct naming_request *naming)
{
	struct profile *profile =
		describe(sampler, collector_finish(sampler->collector, sampler->taken_ns, naming));

	sampler_add_formulas(sampler, profile);
	return profile;
}
