#include "count/probe_source.h"

#include "agent/preload.h"
#include "base/clock.h"
#include "count/probe_round.h"

#include <limits.h>
#include <unistd.h>

enum {
	LOOK_MS = 100
};

struct probe_source {
	struct counter_source source;
	struct probe_events events;
	struct prober prober;
	struct region_tree tree;
	struct probe_round round;
};

static struct probe_source *own(struct counter_source *source)
{
	return (struct probe_source *)source;
}

static struct error *prepare(struct counter_source *source)
{
	struct probe_source *probes = own(source);
	struct probe_round *round = &probes->round;
	struct count_context *context = source->context;
	const struct region_plan_request request = {
		.schedule = &context->plan->cgroups.at->schedule,
		.log = context->log,
		.round = context->round,
		.per_thread = context->request->per_thread,
		.is_live = context->request->timing.interval_ns,
		.is_from_outside = true,
		.has_functions = true,
	};

	*round = (struct probe_round){context, &probes->prober, .waits = -1};
	TRY(region_plan_make(&round->regions, &request));
	if (round->regions.uncore.len)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "a probe can read only its own thread's events, and not "
				  "those of the uncore"),
			"leave those out, or count a command that can load the agent");
	round->observer = (struct agent_observer){context, &round->regions, .tree = &probes->tree};
	probe_plan_make(&round->plan, &round->regions);
	round->plan.probes = &probes->prober.probes;
	round->plan.layout.observer = &round->observer;
	round->plan.layout.tree = &probes->tree;
	return NULL;
}

static struct error *open_all(struct counter_source *source)
{
	return probe_round_open(&own(source)->round);
}

static struct error *start(struct counter_source *source)
{
	source->deadline = clock_ns(CLOCK_MONOTONIC) + LOOK_MS * NS_PER_MS;
	return probe_round_start(&own(source)->round);
}

static struct error *step(struct counter_source *source)
{
	probe_round_step(&own(source)->round);
	if (clock_ns(CLOCK_MONOTONIC) < source->deadline)
		return NULL;
	probe_round_look_for_libraries(&own(source)->round);
	source->deadline = clock_ns(CLOCK_MONOTONIC) + LOOK_MS * NS_PER_MS;
	return NULL;
}

static struct error *stop(struct counter_source *source)
{
	return probe_round_stop(&own(source)->round);
}

static struct error *finish(struct counter_source *source)
{
	probe_round_finish(&own(source)->round);
	return NULL;
}

static struct error *observe(struct counter_source *source, const struct slice_end *end)
{
	struct probe_round *round = &own(source)->round;

	if (!end->ends_interval)
		return NULL;
	probe_round_observe(round);
	return agent_observe_shared(&round->observer, end->interval);
}

static void close_round(struct counter_source *source)
{
	struct probe_round *round = &own(source)->round;

	if (round->context)
		probe_round_close(round);
	round->context = NULL;
	source->deadline = 0;
}

static void free_source(struct counter_source *source)
{
	prober_free(&own(source)->prober);
	probe_events_close(&own(source)->events);
	region_tree_free(&own(source)->tree);
	free(source);
}

/* Whether functions are for the probes. If the user did not ask for those, `reason` says why. */
static bool is_for_probes(const struct count_context *context, char **reason)
{
	const struct count_request *request = context->request;
	char buffer[PATH_MAX];

	if (request->function_way != FUNCTION_BY_AUTO)
		return request->function_way == FUNCTION_BY_PROBE;
	if (request->target.tasks.len) {
		*reason = xstrdup("the agent cannot enter a process that is running");
		return true;
	}

	const char *program = function_names_static_program(context->functions)
				      ?: preload_search(request->target.command[0], buffer);
	const enum obstacle obstacle = preload_check(program);

	if (request->regions || !obstacle || obstacle == OBSTACLE_MISSING || access(program, X_OK))
		return false;
	*reason =
		xasprintf("%s %s, so it cannot load the agent", program, preload_explain(obstacle));
	return true;
}

struct error *probe_source_choose(struct count_context *context, struct counter_source **source)
{
	static const struct source_calls calls = {{[SOURCE_PREPARE] = prepare,
						   [SOURCE_OPEN] = open_all,
						   [SOURCE_START] = start,
						   [SOURCE_STEP] = step,
						   [SOURCE_STOP] = stop,
						   [SOURCE_FINISH] = finish},
						  observe,
						  close_round,
						  free_source};
	scoped(freep) char *reason = NULL;
	struct probe_events events;

	if (!context->functions || !is_for_probes(context, &reason))
		return NULL;

	struct error *error = probe_events_open(&events);

	if (error) {
		probe_events_close(&events);
		return reason ? error_context(error, "%s", reason) : error;
	}

	struct probe_source *probes = xcalloc(1, sizeof(*probes));

	probes->source = (struct counter_source){&calls, .context = context};
	probes->events = events;
	probes->prober = (struct prober){context->functions, .events = &probes->events};
	probes->tree.functions = function_names_regions(context->functions);
	context->agent_share =
		context->request->per_thread ? AGENT_SHARE_ALL : AGENT_SHARE_HARDWARE;
	context->function_way = FUNCTION_BY_PROBE;
	*source = &probes->source;
	return NULL;
}
