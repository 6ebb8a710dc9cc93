#include "count/regions.h"

#include "base/clock.h"
#include "base/text.h"
#include "count/counters.h"
#include "count/region_state.h"
#include "launch/ebb_group.h"
#include "launch/pauses.h"
#include "launch/symbols.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	DRAIN_MS = 50, /* short threads must not use up the agent's slots meanwhile */
};

static bool can_follow_pauses(const struct count_request *request)
{
	return target_scope(&request->target) == SCOPE_COMMAND && !request->target.no_inherit &&
	       !request->timing.interval_ns && !request->timing.delay_ns &&
	       !request->timing.control.commands && !request->filters.len;
}

static bool take_record(struct ring_consumer *, struct ring_writer *, const struct agent_record *);
static void take_table(struct ring_consumer *, struct ring_writer *);

struct error *count_regions_choose(struct measurement *measurement)
{
	const struct count_request *request = measurement->request;
	char buffer[PATH_MAX];

	if (!request->target.command || !measurement->events.len)
		return NULL;

	const char *program = preload_search(request->target.command[0], buffer);

	if (!request->regions && !pauses_in_command(request->target.command))
		return NULL;

	const enum obstacle obstacle = preload_check(program);
	/* A command that is not there gets its own message and status when it is run. */
	const bool barred = obstacle && obstacle != OBSTACLE_MISSING && access(program, X_OK) == 0;

	if (barred && request->regions)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s %s, so it cannot load the agent",
					    program, preload_explain(obstacle)),
				  "count it without --regions");
	if (barred) {
		count_log_warn(&measurement->log, "pmutool_pause() has no effect: %s %s", program,
			       preload_explain(obstacle));
	} else if (!can_follow_pauses(request)) {
		count_log_warn(&measurement->log,
			       "pmutool_pause() has no effect with -a, -C, -p, -t, -i, -I or -D");
	} else {
		measurement->regions = xcalloc(1, sizeof(*measurement->regions));
		*measurement->regions = (struct count_regions){
			{.take_record = take_record, .end = take_table},
			measurement,
			measurement->cgroups.at,
			xstrdup(program),
			.costs = xcalloc(measurement->events.len, sizeof(struct region_cost))};
	}
	return NULL;
}

void count_regions_free(struct count_regions *regions)
{
	if (!regions)
		return;
	vec_each(counted, &regions->counted) {
		free((*counted)->path);
		free(*counted);
	}
	vec_free(&regions->counted);
	intern_free(&regions->counted_numbers);
	region_tree_free(&regions->tree);
	free(regions->costs);
	free(regions->program);
	free(regions);
}

bool count_regions_take(const struct count_regions *regions, const struct schedule_group *group)
{
	return regions && region_plan_takes(group, regions->measurement->request->per_thread);
}

struct target_thread *count_regions_thread(struct count_regions *regions, uint32_t tid)
{
	const uint32_t number = intern_add(&regions->tids, &tid, sizeof(tid));

	if (number == regions->threads.len)
		vec_push(&regions->threads, {.tid = (pid_t)tid});
	return &regions->threads.at[number];
}

static bool take_record(struct ring_consumer *consumer __attribute__((unused)),
			struct ring_writer *writer,
			const struct agent_record *record __attribute__((unused)))
{
	return writer->is_process;
}

static void take_table(struct ring_consumer *consumer, struct ring_writer *thread)
{
	struct count_regions *regions = (struct count_regions *)consumer;
	const bool apart = regions->measurement->request->per_thread;

	if (thread->is_process)
		return;
	region_totals_add(&regions->totals, thread->table.fd, thread->table.offset,
			  apart ? thread->tid : 0);
	if (apart)
		snprintf(count_regions_thread(regions, thread->tid)->name,
			 sizeof(regions->threads.at->name), "%s",
			 rings_name(&regions->launcher.rings, thread).text);
}

struct error *count_regions_open(struct count_regions *regions, size_t round,
				 char *const **environment)
{
	if (!regions)
		return NULL;

	const struct region_plan_request request = {
		.schedule = &regions->counters->schedule,
		.round = regions->round = round,
		.allow_ebb = ebb_is_available() &&
			     symbols_find(regions->program, GO_RUNTIME) != SYMBOL_EXPORTED,
		.per_thread = regions->measurement->request->per_thread,
	};
	struct region_plan *plan = &regions->plan;
	struct rings *rings = &regions->launcher.rings;

	TRY(region_plan_make(plan, &request));
	plan->agent.table_size = region_table_size(plan->shared.config.words);
	TRY(launcher_open(&regions->launcher, &plan->agent));
	rings->header->regions = plan->shared;
	rings->consumer = &regions->consumer;
	regions->totals = (struct region_totals){&regions->tree, &plan->shared.config,
						 .ticks_per_second = region_ticks_per_second()};
	*environment = regions->launcher.environment;
	return NULL;
}

struct error *count_regions_start(struct count_regions *regions)
{
	if (!regions)
		return NULL;
	/* Under Yama, the threads may borrow our descriptors only if we say so. */
	if (regions->plan.loans.len)
		prctl(PR_SET_PTRACER, regions->measurement->target.command.pid);
	vec_each(loan, &regions->plan.loans)
		TRY(perf_group_enable(&loan->opened, true));
	regions->next_drain = clock_ns(CLOCK_MONOTONIC) + DRAIN_MS * NS_PER_MS;
	return NULL;
}

uint64_t count_regions_deadline(const struct count_regions *regions)
{
	return regions ? regions->next_drain : TARGET_FOREVER;
}

struct error *count_regions_drain(struct count_regions *regions)
{
	if (!regions || clock_ns(CLOCK_MONOTONIC) < regions->next_drain)
		return NULL;
	regions->next_drain = clock_ns(CLOCK_MONOTONIC) + DRAIN_MS * NS_PER_MS;
	return rings_drain(&regions->launcher.rings);
}

/* Gives how many threads and programs went without the agent. */
static uint64_t warn_of_missed(const struct count_regions *regions)
{
	struct count_log *log = &regions->measurement->log;
	uint64_t missed = 0;

	for (unsigned int kind = OBSTACLE_NONE + 1; kind <= NOTE_NO_TRIGGER; kind++) {
		const struct agent_note note = launcher_note(&regions->launcher, kind);

		missed += note.count;
		if (note.count && kind < OBSTACLE_COUNT)
			count_log_warn(log, "no regions or pauses were seen in %s, which %s",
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

static void warn(struct count_regions *regions)
{
	struct count_log *log = &regions->measurement->log;
	const struct region_totals *totals = &regions->totals;
	scoped(strings_free) struct strings mistakes =
		launcher_region_warnings(&regions->launcher, &regions->tree);

	regions->missed = warn_of_missed(regions);
	vec_each(mistake, &mistakes)
		count_log_warn(log, "%s", *mistake);
	if (totals->left_open) {
		scoped(freep) char *path = region_path(totals->left_open);

		count_log_warn(log,
			       "region '%s' was still open when its thread ended, so that call is "
			       "not counted%s",
			       path, totals->left_open_count > 1 ? " (and more like it)" : "");
	}
	if (totals->damaged || regions->launcher.rings.losses.malformed)
		count_log_warn(log, "the program overwrote the agent's memory, so regions are "
				    "missing, and the counts may be wrong");
	if (totals->fell_back)
		count_log_warn(log, "%zu thread%s had to use read(); raise 'ulimit -l'",
			       totals->fell_back, text_plural(totals->fell_back));
	if (regions->measurement->request->regions && !regions->tree.regions.len && !mistakes.len)
		count_log_warn(log, "the program marked no region: see pmutool-regions(7)");
}

struct error *count_regions_stop(struct count_regions *regions)
{
	if (!regions)
		return NULL;
	vec_each(loan, &regions->plan.loans)
		TRY(perf_group_enable(&loan->opened, false));
	TRY(rings_drain(&regions->launcher.rings));
	rings_each_thread(&regions->launcher.rings, take_table);
	warn(regions);
	return NULL;
}

void count_regions_close(struct count_regions *regions)
{
	if (!regions)
		return;
	launcher_close(&regions->launcher);
	region_totals_free(&regions->totals);
	region_plan_free(&regions->plan);
	intern_free(&regions->tids);
	vec_free(&regions->threads);
	memset(&regions->plan, 0, sizeof(regions->plan));
	regions->totals = (struct region_totals){0};
}
