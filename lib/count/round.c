#include "count/round.h"

#include "base/clock.h"
#include "count/witness.h"

#include <errno.h>
#include <sys/param.h>

enum {
	WAIT_COMMANDS,
	WAIT_WITNESS,
	WAIT_SOURCE,
	WAITS
};

/* Times are CLOCK_MONOTONIC's, in nanoseconds. */
struct round {
	struct count_context *context;
	const struct counter_sources *sources;
	struct target *target;
	struct control *control;
	const struct count_timing *timing;
	struct target_watcher watcher;
	struct pollfd waits[WAITS];
	struct witness witness;
	uint64_t now, start_at, started, next_interval, intervals;
	bool counting;
	uint64_t disabled_since, disabled; /* while it is not counting; in all */
	struct slice_end end;              /* of the slice that is under way */
	struct error *failure;             /* the first one that the command outlived */
};

static void round_close(struct round *round)
{
	error_free(round->failure);
	witness_close(&round->witness);
	vec_each(source, round->sources)
		(*source)->calls->close(*source);
}

/* Sources stop in the reverse of the order in which they start. */
static struct error *reach(const struct round *round, enum source_point point)
{
	const size_t count = round->sources->len;

	for (size_t i = 0; i < count; i++) {
		struct counter_source *source =
			round->sources->at[point == SOURCE_STOP ? count - 1 - i : i];

		if (source->calls->at[point])
			TRY(source->calls->at[point](source));
	}
	return NULL;
}

static void start_clock(struct round *round)
{
	round->started = round->disabled_since = clock_ns(CLOCK_MONOTONIC);
	round->context->started = round->started;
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
	TRY(reach(round, SOURCE_START));
	if (round->started)
		book_disabled_time(round, clock_ns(CLOCK_MONOTONIC));
	else
		start_clock(round);
	round->counting = true;
	return NULL;
}

static struct error *stop(struct round *round)
{
	if (!round->counting)
		return NULL;
	round->counting = false;
	round->disabled_since = round->now = clock_ns(CLOCK_MONOTONIC);
	return reach(round, SOURCE_STOP);
}

static void read_tools(const struct round *round, struct slice_end *end)
{
	const struct workload *command = &round->target->command;
	const uint64_t length = end->interval.end - end->interval.start - end->interval.disabled;

	end->all_disabled = end->interval.disabled && !length;
	end->tools[TOOL_ELAPSED] = reading_exact(length, length);
	if (command->pid && !command->running && !round->timing->interval_ns) {
		end->tools[TOOL_USER] = reading_exact(command->user_ns, length);
		end->tools[TOOL_SYSTEM] = reading_exact(command->system_ns, length);
	}
}

static struct error *end_slice(struct round *round, bool ends_lap, bool ends_interval)
{
	book_disabled_time(round, round->now);

	struct slice_end end = round->end;

	end.slice.end = end.interval.end = round->now - round->started;
	end.interval.disabled += end.slice.disabled;
	end.counted = end.slice.end - round->disabled;
	end.ends_round = ends_lap && ends_interval;
	end.ends_lap = ends_lap;
	end.ends_interval = ends_interval;
	if (round->witness.dropped)
		end.unfollowed =
			MAX(round->now, round->witness.dropped + 1) - round->witness.dropped;
	read_tools(round, &end);
	round->end = (struct slice_end){
		.slice.start = end.slice.end,
		.interval = ends_interval ? (struct slice){.start = end.slice.end} : end.interval,
		.lap = end.lap + (ends_lap || !round->context->has_laps)};
	vec_each(source, round->sources)
		TRY((*source)->calls->observe(*source, &end));

	const struct count_sink *sink = round->context->sink;

	return ends_interval ? sink->end_interval(sink->arg, end.interval) : NULL;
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

	uint64_t next = timing->timeout_ns ? round->started + timing->timeout_ns : TARGET_FOREVER;

	vec_each(source, round->sources)
		next = MIN(next, (*source)->deadline ?: TARGET_FOREVER);
	return timing->interval_ns ? MIN(next, round->next_interval) : next;
}

static struct error *obey(struct round *round)
{
	struct control *control = round->control;
	const enum control_command command = control_next(control);

	round->waits[WAIT_COMMANDS].fd = control->commands;
	if (command == CONTROL_ENABLE)
		TRY(start(round));
	else if (command == CONTROL_DISABLE)
		TRY(stop(round));
	else if (command == CONTROL_UNKNOWN)
		count_log_warn(
			round->context->log,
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
		witness_hung_up(&round->witness, &round->target->command);
		round->waits[WAIT_WITNESS].fd = -1;
	}
	if (round->waits[WAIT_COMMANDS].revents)
		TRY(obey(round));
	round->now = clock_ns(CLOCK_MONOTONIC);
	if (!round->started)
		return round->now >= round->start_at ? start(round) : NULL;
	round->watcher.done |= is_time_up(round);
	if (round->watcher.done)
		return NULL;
	TRY(reach(round, SOURCE_STEP));
	if (!interval || round->now < round->next_interval)
		return NULL;
	round->intervals++;
	round->next_interval += ((round->now - round->next_interval) / interval + 1) * interval;
	TRY(reach(round, SOURCE_CPUS_CHANGED));
	return end_slice(round, false, true);
}

/* A closed pipe asks for the end. A full disk is no reason to kill a long job. */
static struct error *outlive(struct round *round, struct error *error)
{
	const struct workload *command = &round->target->command;

	if (!error || error->errnum == EPIPE || !command->pid || !round->started)
		return error;
	if (!round->failure) {
		count_log_warn(round->context->log, "%s; %s runs on", error->message,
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
	return outlive(round, reach(round, SOURCE_CPUS_CHANGED));
}

/* Keeps the mean of the rounds so far. */
static void add_time(double *mean, uint64_t ns, size_t rounds)
{
	*mean += ((double)ns / NS_PER_SECOND - *mean) / (double)rounds;
}

static struct error *finish(struct round *round, struct count_run *run)
{
	struct count_log *log = round->context->log;
	struct target *target = round->target;

	round->now = clock_ns(CLOCK_MONOTONIC);
	if (!round->started) {
		count_log_warn(log, "the run ended before the delay did: shorten -D");
		round->started = round->disabled_since = round->now;
	}
	TRY(stop(round));
	book_disabled_time(round, round->now);
	if (!target->command.running && !target->signals.caught &&
	    witness_has_survivors(&round->witness))
		count_log_warn(log, "at least one process outlived the command; "
				    "counting ended with the command");
	TRY(target_end(target));
	witness_finish(&round->witness, &target->command, round->started);
	TRY(reach(round, SOURCE_FINISH));
	count_log_warn_all(log, &target->warnings);
	/* A later run that a signal cuts short is left out. */
	if (target->failure && !(target->signals.caught && round->context->run))
		count_log_fail(log, target->failure);
	run->rounds++;
	add_time(&run->elapsed, round->now - round->started - round->disabled, run->rounds);
	add_time(&run->user, target->command.user_ns, run->rounds);
	add_time(&run->system, target->command.system_ns, run->rounds);
	TRY(end_slice(round, true, true));
	return take(round->failure);
}

struct error *count_round(struct count_context *context, const struct counter_sources *sources,
			  struct target *target, struct control *control, struct count_run *run)
{
	const struct count_sink *sink = context->sink;
	scoped(round_close) struct round round = {
		context,
		sources,
		target,
		control,
		&context->request->timing,
		.waits = {{control->is_open ? control->commands : -1, .events = POLLIN}}};

	round.watcher = (struct target_watcher){round.waits, WAITS, .step = step, .arg = &round};
	context->round = run->rounds;
	context->started = 0;
	context->wake = -1;
	context->end_lap = end_lap;
	context->arg = &round;
	TRY(reach(&round, SOURCE_PREPARE));
	TRY(target_prepare(target, context->environment));
	TRY(reach(&round, SOURCE_OPEN));
	if (context->follows_cpus)
		round.watcher.cpus_changed = cpus_changed;
	if (target->scope == SCOPE_COMMAND && context->plan->counted.len)
		witness_open(&round.witness, target);
	round.waits[WAIT_WITNESS] = witness_pollfd(&round.witness);
	round.waits[WAIT_SOURCE] = (struct pollfd){context->wake, .events = POLLIN};
	if (sink->begin)
		TRY(sink->begin(sink->arg));
	round.start_at = clock_ns(CLOCK_MONOTONIC) + round.timing->delay_ns;
	if (round.timing->start_disabled)
		start_clock(&round);
	else if (!round.timing->delay_ns)
		TRY(start(&round));
	round.watcher.deadline = next_deadline(&round);

	struct error *error = target_release(target);

	run->never_ran = error != NULL;
	if (error)
		return error;
	error = sink->started ? outlive(&round, sink->started(sink->arg)) : NULL;
	error = error ?: target_follow(target, &round.watcher);
	if (!error)
		return finish(&round, run);
	error_discard(target_end(target));
	return error;
}
