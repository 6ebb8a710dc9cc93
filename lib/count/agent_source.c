#include "count/agent_source.h"

#include "base/clock.h"
#include "base/text.h"
#include "count/agent_observe.h"
#include "function/server.h"
#include "launch/ebb_group.h"
#include "launch/launcher.h"
#include "launch/pauses.h"
#include "launch/sections.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	DRAIN_MS = 50, /* short threads must not use up the agent's slots meanwhile */
	CHECKPOINTS_IN_RUN = 50,
	CHECKPOINT_PER_COST = 100,
};

struct agent_source {
	struct counter_source source;
	struct ring_consumer consumer;
	char *program;
	struct region_tree tree;
	struct patch_server *server; /* or NULL */

	/* Of the round that is open. */
	struct region_plan plan;
	struct launcher launcher;
	struct agent_observer observer;
	uint64_t next_checkpoint;
	struct {
		VEC(struct observed_thread);
	} threads; /* by slot */
	struct agent_mishaps {
		size_t fell_back, damaged, left_open; /* threads */
		const struct region *first_left_open;
	} mishaps;
};

static struct agent_source *own(struct counter_source *source)
{
	return (struct agent_source *)source;
}

static struct agent_source *owner_of(struct ring_consumer *consumer)
{
	return (struct agent_source *)((char *)consumer - offsetof(struct agent_source, consumer));
}

static bool take_record(struct ring_consumer *consumer, struct ring_writer *writer,
			const struct agent_record *record)
{
	struct agent_source *agent = owner_of(consumer);
	const struct agent_span *span = (const void *)record;

	if (writer->is_process)
		return true;
	if (record->type != RECORD_SPAN || record->size <= sizeof(*span))
		return false;
	writer->table.config = &agent->plan.shared.config;
	return agent_observe_span(&agent->observer,
				  region_table_find(&writer->table, &agent->tree, span->region),
				  span);
}

static struct observed_thread *read_table(struct agent_source *agent,
					  const struct ring_writer *writer, enum totals_kind kind)
{
	while (agent->threads.len <= writer->slot)
		vec_push(&agent->threads, {0});

	struct observed_thread *thread = &agent->threads.at[writer->slot];

	thread_totals_free(&thread->now);
	thread->now = thread_totals_read(&agent->plan.shared.config, &agent->tree, writer->table.fd,
					 writer->table.offset, (pid_t)writer->pid, kind);
	thread->id.tid = (pid_t)writer->tid;
	/* A thread that was killed has left only the name that it started with. */
	if (agent->source.context->request->per_thread &&
	    (!writer->ended || thread->now.finished || !*thread->id.name))
		memcpy(thread->id.name, rings_name(&agent->launcher.rings, writer).text,
		       sizeof(thread->id.name));
	return thread;
}

static void end_thread(struct ring_consumer *consumer, struct ring_writer *writer)
{
	if (writer->is_process)
		return;

	struct agent_source *agent = owner_of(consumer);
	struct observed_thread *thread = read_table(agent, writer, TOTALS_FINAL);
	struct agent_mishaps *mishaps = &agent->mishaps;

	mishaps->fell_back += thread->now.fell_back;
	mishaps->damaged += thread->now.damaged;
	mishaps->left_open += thread->now.left_open != NULL;
	mishaps->first_left_open = mishaps->first_left_open ?: thread->now.left_open;
	agent_observe_thread(&agent->observer, thread, true);
	observed_thread_free(thread);
}

static void look_at_thread(struct ring_consumer *consumer, struct ring_writer *writer)
{
	struct agent_source *agent = owner_of(consumer);
	const int denied = read_table(agent, writer, TOTALS_SO_FAR)->now.denied;

	if (denied)
		count_log_warn(agent->source.context->log,
			       "a running thread's counters could not be read (%s), so its counts "
			       "are given only as its calls end, and when it does",
			       strerror(denied));
}

static void observe_whole_so_far(struct ring_consumer *consumer, struct ring_writer *writer)
{
	struct agent_source *agent = owner_of(consumer);

	agent_observe_thread(&agent->observer, read_table(agent, writer, TOTALS_WHOLE_SO_FAR),
			     false);
}

static struct error *prepare(struct counter_source *source)
{
	struct agent_source *agent = own(source);
	struct count_context *context = source->context;
	const struct region_plan_request request = {
		.schedule = &context->plan->cgroups.at->schedule, /* a command has only one */
		.log = context->log,
		.round = context->round,
		.allow_ebb = ebb_is_available() && !sections_export(agent->program, GO_RUNTIME),
		.per_thread = context->request->per_thread,
		.is_live = context->request->timing.interval_ns,
		.has_functions = agent->server,
	};
	struct region_plan *plan = &agent->plan;

	TRY(region_plan_make(plan, &request));
	plan->agent.markers = context->request->regions;
	plan->agent.table_size = region_table_size(&plan->shared.config);
	TRY(launcher_open(&agent->launcher, &plan->agent));
	agent->launcher.rings.header->regions = plan->shared;
	agent->launcher.rings.consumer = &agent->consumer;
	agent->observer = (struct agent_observer){context, plan, .tree = &agent->tree};
	context->environment = agent->launcher.environment;
	return agent->server ? patch_server_open(agent->server, &agent->launcher.rings) : NULL;
}

static struct error *open_server(struct counter_source *source)
{
	struct patch_server *server = own(source)->server;

	return server ? patch_server_listen(server, &source->context->wake) : NULL;
}

static struct error *start(struct counter_source *source)
{
	const struct region_plan *plan = &own(source)->plan;

	/* Under Yama, the threads may borrow our descriptors only if we say so. */
	if (plan->uncore.len)
		prctl(PR_SET_PTRACER, source->context->target->command.pid);
	vec_each(uncore, &plan->uncore)
		TRY(perf_group_enable(&uncore->opened, true));
	source->deadline = clock_ns(CLOCK_MONOTONIC) + DRAIN_MS * NS_PER_MS;
	return NULL;
}

static struct error *drain(struct agent_source *agent)
{
	struct error *error = rings_drain(&agent->launcher.rings);

	agent_observe_settle(&agent->observer);
	agent->source.deadline = clock_ns(CLOCK_MONOTONIC) + DRAIN_MS * NS_PER_MS;
	return error;
}

/* A thread that is killed saves nothing, so the whole run's counts are read as it goes on. */
static void take_checkpoint(struct agent_source *agent)
{
	const uint64_t began = clock_ns(CLOCK_MONOTONIC);

	if (!agent->plan.shared.config.from_start || began < agent->next_checkpoint)
		return;
	rings_each_thread(&agent->launcher.rings, observe_whole_so_far);
	agent->next_checkpoint =
		began + MAX((began - agent->source.context->started) / CHECKPOINTS_IN_RUN,
			    (clock_ns(CLOCK_MONOTONIC) - began) * CHECKPOINT_PER_COST);
}

static struct error *step(struct counter_source *source)
{
	scoped(strings_free) struct strings warnings = {0};

	if (own(source)->server)
		patch_server_answer(own(source)->server, &warnings);
	count_log_warn_all(source->context->log, &warnings);
	if (clock_ns(CLOCK_MONOTONIC) < source->deadline)
		return NULL;
	TRY(drain(own(source)));
	take_checkpoint(own(source));
	return NULL;
}

/* The spans are read after the tables, so that they hold every call that those show as ended. */
static struct error *observe_running(struct agent_source *agent)
{
	TRY(drain(agent));
	rings_each_thread(&agent->launcher.rings, look_at_thread);
	TRY(drain(agent));
	vec_each(thread, &agent->threads)
		agent_observe_thread(&agent->observer, thread, false);
	return NULL;
}

/* Threads that still run, as at a time-out, are about to be killed. */
static struct error *stop(struct counter_source *source)
{
	struct agent_source *agent = own(source);

	if (agent->plan.shared.config.is_live) {
		TRY(observe_running(agent));
	} else {
		TRY(drain(agent));
		rings_each_thread(&agent->launcher.rings, observe_whole_so_far);
	}
	vec_each(thread, &agent->threads)
		thread->saw_end = thread->now.is_current;
	return NULL;
}

/* Gives how many threads and programs went without the agent. */
static uint64_t warn_of_missed(const struct agent_source *agent)
{
	struct count_log *log = agent->source.context->log;
	uint64_t missed = 0;

	for (unsigned int kind = OBSTACLE_NONE + 1; kind <= NOTE_NO_TRIGGER; kind++) {
		const struct agent_note note = launcher_note(&agent->launcher, kind);

		missed += note.count;
		if (note.count && kind < OBSTACLE_COUNT)
			count_log_warn(log, "no %s were seen in %s, which %s",
				       agent->server ? "functions"
				       : agent->source.context->request->per_thread
					       ? "threads"
					       : "regions or pauses",
				       note.subject, preload_explain(kind));
		else if (note.count)
			count_log_warn(
				log, "counting could not start in %u thread%s, the first in %s: %s",
				note.count, text_plural(note.count), note.subject,
				kind == NOTE_NO_SLOT   ? "too many threads and processes at once"
				: note.errnum == EBUSY ? "another program held the PMU"
				: note.errnum          ? strerror(note.errnum)
					      : "the agent has had its share of the limits on "
						"memory and mappings");
	}
	return missed;
}

/* Gives their CPU time. */
static uint64_t warn_of_unseen(const struct agent_source *agent)
{
	const int64_t ns = MAX(agent->launcher.rings.header->accounts[ACCOUNT_UNSEEN], 0);

	if (ns)
		count_log_warn(
			agent->source.context->log,
			"the counts of some threads are missing, since the agent did not see "
			"them start, as for SIGEV_THREAD; see pmutool-regions(7)");
	return (uint64_t)ns;
}

static void warn_of_mistakes(const struct agent_source *agent)
{
	const struct count_context *context = agent->source.context;
	const struct agent_mishaps *mishaps = &agent->mishaps;
	scoped(strings_free) struct strings mistakes =
		launcher_region_warnings(&agent->launcher, &agent->tree);

	count_log_warn_all(context->log, &mistakes);
	if (mishaps->left_open) {
		scoped(freep) char *path = region_path(mishaps->first_left_open);

		count_log_warn(context->log,
			       "region '%s' was still open when its thread ended, so that call is "
			       "%s%s",
			       path,
			       context->request->timing.interval_ns
				       ? "counted only up to the last interval"
				       : "not counted",
			       mishaps->left_open > 1 ? " (and more like it)" : "");
	}
	if (mishaps->damaged || agent->launcher.rings.losses.malformed)
		count_log_warn(context->log, "the program overwrote the agent's memory, or it "
					     "could not be read, so regions "
					     "are missing, and the counts may be wrong");
	if (mishaps->fell_back)
		count_log_warn(context->log, "%zu thread%s had to use read(); raise 'ulimit -l'",
			       mishaps->fell_back, text_plural(mishaps->fell_back));
	if (context->request->regions && !agent->server && !agent->tree.regions.len &&
	    !mistakes.len)
		count_log_warn(context->log,
			       "the program marked no region: see pmutool-regions(7)");
}

static struct error *finish(struct counter_source *source)
{
	struct agent_source *agent = own(source);

	vec_each(uncore, &agent->plan.uncore)
		TRY(perf_group_enable(&uncore->opened, false));
	TRY(drain(agent));
	rings_each_thread(&agent->launcher.rings, end_thread);

	const uint64_t missed = warn_of_missed(agent);

	/* The agent takes a thread in which it could not start for one that it did not see. */
	if (!missed)
		agent->observer.unseen_cpu_ns = warn_of_unseen(agent);
	agent_observe_finish(&agent->observer, missed);
	warn_of_mistakes(agent);
	return NULL;
}

static struct error *observe(struct counter_source *source, const struct slice_end *end)
{
	struct agent_source *agent = own(source);

	if (!end->ends_interval)
		return NULL;
	if (!end->ends_round)
		TRY(observe_running(agent));
	return agent_observe_shared(&agent->observer, end->interval);
}

static void close_round(struct counter_source *source)
{
	struct agent_source *agent = own(source);

	patch_server_close(agent->server);
	launcher_close(&agent->launcher);
	vec_each(thread, &agent->threads)
		observed_thread_free(thread);
	vec_free(&agent->threads);
	agent_observer_free(&agent->observer);
	region_plan_free(&agent->plan);
	memset(&agent->plan, 0, sizeof(agent->plan));
	agent->mishaps = (struct agent_mishaps){0};
	agent->next_checkpoint = 0;
	source->deadline = 0;
}

static void free_source(struct counter_source *source)
{
	patch_server_free(own(source)->server);
	region_tree_free(&own(source)->tree);
	free(own(source)->program);
	free(source);
}

static struct counter_source *new_source(struct count_context *context, const char *program)
{
	static const struct source_calls calls = {{[SOURCE_PREPARE] = prepare,
						   [SOURCE_OPEN] = open_server,
						   [SOURCE_START] = start,
						   [SOURCE_STEP] = step,
						   [SOURCE_STOP] = stop,
						   [SOURCE_FINISH] = finish},
						  observe,
						  close_round,
						  free_source};
	struct agent_source *agent = xcalloc(1, sizeof(*agent));

	agent->source = (struct counter_source){&calls, .context = context};
	agent->consumer = (struct ring_consumer){.take_record = take_record, .end = end_thread};
	agent->program = xstrdup(program);
	context->agent_share =
		context->request->per_thread ? AGENT_SHARE_ALL : AGENT_SHARE_HARDWARE;
	return &agent->source;
}

static bool can_count_inside(const struct count_request *request)
{
	return target_scope(&request->target) == SCOPE_COMMAND && !request->target.no_inherit &&
	       !request->timing.delay_ns && !request->timing.control.commands &&
	       !request->filters.len;
}

struct error *agent_source_choose(struct count_context *context, struct counter_source **source)
{
	const struct count_request *request = context->request;
	const bool asked =
		count_has_regions(request) || (request->per_thread && can_count_inside(request));
	char buffer[PATH_MAX];

	if (!request->target.command || !context->plan->counted.len ||
	    !(asked || pauses_in_command(request->target.command)))
		return NULL;

	const char *program = preload_search(request->target.command[0], buffer);
	const enum obstacle obstacle = preload_check(program);
	/* A command that is not there gets its own message and status when it is run. */
	const bool barred = obstacle && obstacle != OBSTACLE_MISSING && access(program, X_OK) == 0;

	if (barred && asked)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s %s, so it cannot load the agent",
					    program, preload_explain(obstacle)),
				  "%s",
				  request->regions
					  ? "count it without --regions"
					  : "start it yourself, and count its threads with -p");
	if (barred)
		count_log_warn(context->log, "pmutool_pause() has no effect: %s %s", program,
			       preload_explain(obstacle));
	else if (!can_count_inside(request))
		count_log_warn(context->log,
			       "pmutool_pause() has no effect with -a, -C, -p, -t, -i or -D");
	else
		*source = new_source(context, program);
	if (!*source || !context->functions)
		return NULL;
	own(*source)->tree.functions = function_names_regions(context->functions);

	struct error *error = patch_server_new(context->functions, &own(*source)->server);

	if (error)
		free_source(take(*source));
	return error;
}
