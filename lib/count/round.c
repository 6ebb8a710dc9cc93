/* One round's time: its start, laps, intervals, pauses and end. */
#include "base/clock.h"
#include "count/regions.h"
#include "count/rotation.h"
#include "count/witness.h"

#include <errno.h>
#include <sys/param.h>

enum {
	WAIT_COMMANDS,
	WAIT_WITNESS,
	WAITS
};

/* Times are CLOCK_MONOTONIC's, in nanoseconds. */
struct round {
	struct measurement *measurement;
	const struct count_timing *timing;
	struct target_watcher watcher;
	struct pollfd waits[WAITS];
	struct witness witness;
	struct rotation rotation;
	uint64_t now, start_at, started, next_interval, intervals;
	bool counting;
	uint64_t disabled_since, disabled; /* while it is not counting; in all */
	struct slice_end end;              /* of the slice that is under way */
	struct error *failure;             /* the first one that the command outlived */
};

static void round_close(struct round *round)
{
	error_free(round->failure);
	rotation_stop(&round->rotation);
	witness_close(&round->witness);
	vec_each(counters, &round->measurement->cgroups)
		counters_close(counters);
	count_regions_close(round->measurement->regions);
}

void count_log_target(struct measurement *measurement)
{
	vec_each(warning, &measurement->target.warnings)
		count_log_warn(&measurement->log, "%s", *warning);
}

static void start_clock(struct round *round)
{
	round->started = round->disabled_since = clock_ns(CLOCK_MONOTONIC);
	round->next_interval = round->started + round->timing->interval_ns;
}

static void book_disabled_time(struct round *round, uint64_t now)
{
	if (!round->counting && now > round->disabled_since) {
		round->disabled += now - round->disabled_since;
		round->end.slice.disabled += now - round->disabled_since;
	}
	round->disabled_since = MAX(now, round->disabled_since);
}

static struct error *start(struct round *round)
{
	if (round->counting)
		return NULL;
	rotation_prepare(&round->rotation);
	vec_each(counters, &round->measurement->cgroups)
		TRY(counters_start(counters, round->timing->delay_ns || round->started));
	TRY(count_regions_start(round->measurement->regions));
	if (round->started)
		book_disabled_time(round, clock_ns(CLOCK_MONOTONIC));
	else
		start_clock(round);
	round->counting = true;
	rotation_start(&round->rotation);
	return NULL;
}

static struct error *stop(struct round *round)
{
	if (!round->counting)
		return NULL;
	round->counting = false;
	round->disabled_since = round->now = clock_ns(CLOCK_MONOTONIC);
	rotation_stop(&round->rotation);
	vec_each(counters, &round->measurement->cgroups)
		TRY(counters_stop(counters));
	vec_each(counters, &round->measurement->cgroups)
		TRY(counters_read(counters));
	return NULL;
}

static struct error *follow_cpus(struct round *round)
{
	vec_each(counters, &round->measurement->cgroups)
		TRY(counters_follow_cpus(counters));
	return NULL;
}

static void read_tools(const struct round *round, struct slice_end *end)
{
	const struct workload *command = &round->measurement->target.command;
	const uint64_t length = end->interval.end - end->interval.start - end->interval.disabled;

	end->all_disabled = end->interval.disabled && !length;
	end->tools[TOOL_ELAPSED] = (struct reading){length, length, length, 0};
	if (command->pid && !command->running && !round->timing->interval_ns) {
		end->tools[TOOL_USER] = (struct reading){command->user_ns, length, length, 0};
		end->tools[TOOL_SYSTEM] = (struct reading){command->system_ns, length, length, 0};
	}
}

static struct error *end_slice(struct round *round, bool ends_lap, bool ends_interval)
{
	book_disabled_time(round, round->now);

	struct slice_end end = round->end;

	end.slice.end = end.interval.end = round->now - round->started;
	end.interval.disabled += end.slice.disabled;
	end.ends_lap = ends_lap;
	end.ends_interval = ends_interval;
	if (round->witness.dropped)
		end.unfollowed =
			MAX(round->now, round->witness.dropped + 1) - round->witness.dropped;
	read_tools(round, &end);
	round->end = (struct slice_end){
		.slice.start = end.slice.end,
		.interval = ends_interval ? (struct slice){.start = end.slice.end} : end.interval,
		.lap = end.lap + (ends_lap || !round->rotation.turns)};
	vec_each(counters, &round->measurement->cgroups)
		TRY(counters_observe(counters, &end));
	if (!ends_interval)
		return NULL;

	const struct count_sink *sink = round->measurement->sink;

	TRY(count_regions_observe(round->measurement->regions, end.interval));
	return sink->end_interval(sink->arg, end.interval);
}

static struct error *end_lap(void *round)
{
	return end_slice(round, true, false);
}

static bool is_time_up(const struct round *round)
{
	const struct count_timing *timing = round->timing;

	/* The last interval is left to the final reading. */
	if (round->intervals + 1 == timing->interval_count && round->now >= round->next_interval)
		return true;
	return timing->timeout_ns && round->now >= round->started + timing->timeout_ns;
}

static uint64_t next_deadline(const struct round *round)
{
	const struct count_timing *timing = round->timing;

	if (!round->started)
		return round->start_at;

	const uint64_t turn = round->rotation.deadline ?: TARGET_FOREVER;
	const uint64_t end =
		timing->timeout_ns ? round->started + timing->timeout_ns : TARGET_FOREVER;

	return MIN(MIN(turn, end), timing->interval_ns
					   ? round->next_interval
					   : count_regions_deadline(round->measurement->regions));
}

static struct error *obey(struct round *round)
{
	struct control *control = &round->measurement->control;
	const enum control_command command = control_next(control);

	round->waits[WAIT_COMMANDS].fd = control->commands;
	if (command == CONTROL_ENABLE)
		TRY(start(round));
	else if (command == CONTROL_DISABLE)
		TRY(stop(round));
	else if (command == CONTROL_UNKNOWN)
		count_log_warn(
			&round->measurement->log,
			"--control: ignored '%s'; the commands are enable, disable, ping and "
			"stop",
			control->line);
	round->watcher.done = command == CONTROL_STOP;
	if (command != CONTROL_NONE)
		control_acknowledge(control);
	return NULL;
}

static struct error *do_what_is_due(struct round *round)
{
	const uint64_t interval = round->timing->interval_ns;

	if (round->waits[WAIT_WITNESS].revents) {
		witness_hung_up(&round->witness, &round->measurement->target.command);
		round->waits[WAIT_WITNESS].fd = -1;
	}
	if (round->waits[WAIT_COMMANDS].revents)
		TRY(obey(round));
	round->now = clock_ns(CLOCK_MONOTONIC);
	if (!round->started)
		return round->now >= round->start_at ? start(round) : NULL;
	TRY(count_regions_drain(round->measurement->regions));
	round->watcher.done |= is_time_up(round);
	if (round->watcher.done)
		return NULL;
	TRY(rotation_step(&round->rotation));
	if (!interval || round->now < round->next_interval)
		return NULL;
	round->intervals++;
	round->next_interval += ((round->now - round->next_interval) / interval + 1) * interval;
	TRY(follow_cpus(round));
	return end_slice(round, false, true);
}

/* A closed pipe asks for the end. A full disk is no reason to kill a long job. */
static struct error *outlive(struct round *round, struct error *error)
{
	const struct workload *command = &round->measurement->target.command;

	if (!error || error->errnum == EPIPE || !command->pid || !round->started)
		return error;
	if (!round->failure) {
		count_log_warn(&round->measurement->log, "%s; %s runs on", error->message,
			       command->name);
		round->failure = take(error);
	}
	error_free(error);
	return NULL;
}

static struct error *step(void *arg)
{
	struct round *round = arg;
	struct error *error = outlive(round, do_what_is_due(round));

	round->watcher.deadline = next_deadline(round);
	return error;
}

static struct error *cpus_changed(void *round)
{
	return outlive(round, follow_cpus(round));
}

/* Keeps the mean of the rounds so far. */
static void add_time(double *mean, uint64_t ns, size_t rounds)
{
	*mean += ((double)ns / NS_PER_SECOND - *mean) / (double)rounds;
}

static struct error *finish(struct round *round, struct count_run *run)
{
	struct measurement *measurement = round->measurement;
	struct target *target = &measurement->target;

	round->now = clock_ns(CLOCK_MONOTONIC);
	if (!round->started) {
		count_log_warn(&measurement->log, "the run ended before the delay did: shorten -D");
		round->started = round->disabled_since = round->now;
	}
	TRY(stop(round));
	book_disabled_time(round, round->now);
	if (!target->command.running && !target->signals.caught &&
	    witness_has_survivors(&round->witness))
		count_log_warn(&measurement->log, "at least one process outlived the command; "
						  "counting ended with the command");
	TRY(target_end(target));
	witness_finish(&round->witness, &target->command, round->started);
	TRY(count_regions_stop(measurement->regions));
	count_log_target(measurement);
	/* A later run that a signal cuts short is left out. */
	if (target->failure && !measurement->failure &&
	    !(target->signals.caught && measurement->runs))
		measurement->failure = count_log_reason(&measurement->log, target->failure);

	const uint64_t elapsed = round->now - round->started - round->disabled;

	if (round->rotation.unattended > elapsed / 10)
		count_log_warn(
			&measurement->log,
			"pmutool was stopped or starved for part of the run, and the kernel "
			"rotated the events meanwhile: periodic work can fool its fixed order");
	run->rounds++;
	add_time(&run->elapsed, elapsed, run->rounds);
	add_time(&run->user, target->command.user_ns, run->rounds);
	add_time(&run->system, target->command.system_ns, run->rounds);
	TRY(end_slice(round, true, true));
	return take(round->failure);
}

struct error *count_round(struct measurement *measurement, struct count_run *run)
{
	const struct count_sink *sink = measurement->sink;
	struct target *target = &measurement->target;
	scoped(round_close) struct round round = {
		.measurement = measurement,
		.timing = &measurement->request->timing,
		.waits = {{measurement->control.is_open ? measurement->control.commands : -1,
			   .events = POLLIN}}};
	char *const *environment = NULL;

	round.watcher = (struct target_watcher){round.waits, WAITS, .step = step, .arg = &round};
	round.rotation = (struct rotation){measurement, end_lap, .arg = &round};
	TRY(count_regions_open(measurement->regions, run->rounds, &environment));
	TRY(target_prepare(target, environment));
	vec_each(counters, &measurement->cgroups) {
		TRY(counters_lay_out(counters, run->rounds));
		rotation_choose(&round.rotation, counters);
		TRY(counters_open(counters));
		if (counters_use_cpus(counters))
			round.watcher.cpus_changed = cpus_changed;
	}
	if (target->scope == SCOPE_COMMAND && measurement->events.len)
		witness_open(&round.witness, target);
	round.waits[WAIT_WITNESS] = witness_pollfd(&round.witness);
	if (sink->begin)
		TRY(sink->begin(sink->arg));
	round.start_at = clock_ns(CLOCK_MONOTONIC) + round.timing->delay_ns;
	if (round.timing->start_disabled)
		start_clock(&round);
	else if (!round.timing->delay_ns)
		TRY(start(&round));
	round.watcher.deadline = next_deadline(&round);

	struct error *error = target_release(target);

	if (error) {
		measurement->status = target->status;
		measurement->cannot_run = !target->command.running;
		return error;
	}
	error = sink->started ? outlive(&round, sink->started(sink->arg)) : NULL;
	error = error ?: target_follow(target, &round.watcher);
	if (!error)
		return finish(&round, run);
	error_discard(target_end(target));
	return error;
}
