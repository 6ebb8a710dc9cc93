#include "count/count.h"

#include "count/agent_source.h"
#include "count/kernel_source.h"
#include "count/probe_source.h"
#include "count/round.h"

#include <unistd.h>

static struct error *find_functions(struct count_context *context)
{
	scoped(strings_free) struct strings warnings = {0};

	context->function_way = FUNCTION_BY_AGENT;
	TRY(function_names_new(&context->request->functions, &context->functions));
	TRY(function_names_check(context->functions, &context->request->target, &warnings));
	count_log_warn_all(context->log, &warnings);
	return NULL;
}

struct error *measurement_plan(struct measurement *measurement, const struct count_request *request,
			       struct catalog *catalog, const struct count_sink *sink,
			       struct count_log *log)
{
	struct count_plan *plan = &measurement->plan;
	struct count_context *context = &measurement->context;
	struct counter_source *agent = NULL, *probes = NULL;

	*measurement = (struct measurement){
		.context = {request, plan, &measurement->target, sink, .log = log}};
	TRY(count_events_resolve(&plan->events, request, catalog, log));
	TRY(target_open(&measurement->target, &request->target));
	TRY(control_open(&measurement->control, &request->timing.control));
	if (request->functions.len)
		TRY(find_functions(context));
	TRY(count_plan_make(plan, &measurement->target, log));
	for (size_t i = 0; sink->planned && i < plan->cgroups.len; i++)
		sink->planned(plan->cgroups.at[i].cgroup, &plan->cgroups.at[i].schedule);
	context->paused = xcalloc(plan->counted.len, sizeof(*context->paused));
	TRY(probe_source_choose(context, &probes));
	TRY(probes ? NULL : agent_source_choose(context, &agent));
	/* The agent is first, so that the pauses are known when the kernel's counts are read. */
	if (agent)
		vec_push(&measurement->sources, agent);
	vec_push(&measurement->sources, kernel_source_new(context));
	/* Probes are slow to open, and the kernel's counters must miss no thread meanwhile. */
	if (probes)
		vec_push(&measurement->sources, probes);
	return NULL;
}

void measurement_free(struct measurement *measurement)
{
	target_close(&measurement->target);
	control_close(&measurement->control);
	vec_each(source, &measurement->sources)
		(*source)->calls->free(*source);
	vec_free(&measurement->sources);
	function_names_free(measurement->context.functions);
	free(measurement->context.paused);
	count_plan_free(&measurement->plan);
}

static struct error *run_round(struct measurement *measurement, struct count_run *run)
{
	struct target *target = &measurement->target;

	measurement->context.run = measurement->runs;

	struct error *error = count_round(&measurement->context, &measurement->sources, target,
					  &measurement->control, run);

	if (run->never_ran) {
		measurement->status = target->status;
		measurement->cannot_run = !target->command.running;
	}
	return error;
}

static struct error *run_script(struct target *target, const char *option, const char *script)
{
	int status = 0;

	if (script)
		TRY(target_run_script(target, script, &status));
	if (status && !target_interrupted(target))
		return error_hint(error_new(ERROR_INPUT, "the %s command ended with status %d",
					    option, status),
				  "try it alone: %s", script);
	return NULL;
}

static struct error *run_rounds(struct measurement *measurement, struct count_run *run)
{
	const struct count_timing *timing = &measurement->context.request->timing;
	struct target *target = &measurement->target;

	while (run->rounds < measurement->plan.rounds && !target_interrupted(target)) {
		const bool is_first = !run->rounds && !measurement->runs;

		TRY(run_script(target, "--pre", timing->before));
		if (target->signals.caught)
			break;
		if (timing->sync)
			sync();
		TRY(run_round(measurement, run));
		if (!is_first && target->status != measurement->status && !target->signals.caught)
			count_log_warn(measurement->context.log,
				       "the runs ended with different statuses");
		measurement->status = target->status ?: measurement->status;
		TRY(run_script(target, "--post", timing->after));
	}
	return NULL;
}

static struct error *finish_functions(const struct count_context *context)
{
	scoped(strings_free) struct strings warnings = {0};
	struct error *error = function_names_finish(context->functions, &warnings);

	count_log_warn_all(context->log, &warnings);
	return error;
}

struct error *measurement_run(struct measurement *measurement)
{
	const uint64_t repeat = measurement->context.request->timing.repeat;
	const int *caught = &measurement->target.signals.caught;
	struct error *error = NULL;

	count_log_warn_all(measurement->context.log, &measurement->target.warnings);
	do {
		struct count_run run = {0};

		error = run_rounds(measurement, &run);
		run.spoilt = !run.rounds || (*caught && measurement->runs);
		measurement->runs += !run.spoilt;
		if (!run.spoilt && run.rounds < measurement->plan.rounds)
			count_log_warn(measurement->context.log,
				       "stopped after %zu of %zu runs: the other buckets' events "
				       "are missing",
				       run.rounds, measurement->plan.rounds);
		measurement->context.sink->end_run(measurement->context.sink->arg, &run);
	} while (!error && !*caught && measurement->runs != repeat);
	if (!error && measurement->context.functions && measurement->runs)
		error = finish_functions(&measurement->context);
	if (error)
		count_log_fail(measurement->context.log, error->message);
	if (*caught && (repeat != 1 || measurement->plan.rounds > 1 || !measurement->runs))
		measurement->status = 128 + *caught;
	return error;
}
