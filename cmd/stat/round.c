#include "cmd/stat/round.h"

#include "base/clock.h"
#include "count/hotplug.h"
#include "count/workload.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
	GRACE_SECONDS = 3,
	TASK_CHECK_MS = 50, /* older kernels cannot wake us when another's process ends */
};

/* Times are CLOCK_MONOTONIC's, in nanoseconds. */
struct round {
	struct session *session;
	const struct stat_options *options;
	struct workload workload;
	struct thread command_thread;
	struct pollfd hotplug;
	uint64_t start_at, started, collected, next_interval, intervals;
	const struct lane *lane; /* the one being collected */
	uint64_t now;
	struct error *failure; /* the first one during the run */
};

static void round_close(struct round *round)
{
	workload_close(&round->workload);
	closep(&round->hotplug.fd);
	error_free(round->failure);
	vec_each(lane, &round->session->lanes)
		counters_close(&lane->counters);
}

static struct error *open_counters(struct round *round, size_t number)
{
	struct session *session = round->session;
	const struct stat_options *options = round->options;
	const bool of_command = options->scope == SCHEDULE_COMMAND;
	bool use_cpus = false;

	round->command_thread.tid = round->workload.pid;
	vec_each(lane, &session->lanes) {
		lane->counters = (struct counters){
			.list = &lane->events,
			.schedule = &lane->schedule,
			.round = number,
			.log = &session->log,
			.target = {.scope = options->scope,
				   .cpus = options->has_cpus ? &options->cpus : NULL,
				   .threads = of_command ? &round->command_thread
							 : session->tasks.threads.at,
				   .thread_count = of_command ? 1 : session->tasks.threads.len,
				   .cgroup = lane->cgroup_fd,
				   .inherit = !options->no_inherit,
				   .on_exec = of_command && !options->delay_ns,
				   .needs_places = aggregation_joins_cpus(options->aggregation),
				   .on_open = options->verbose ? verbose_open : NULL},
		};
		TRY(counters_open(&lane->counters));
		use_cpus |= counters_use_cpus(&lane->counters);
	}
	if (use_cpus)
		round->hotplug = (struct pollfd){.fd = hotplug_open(), .events = POLLIN};
	return NULL;
}

static struct error *start(struct round *round)
{
	vec_each(lane, &round->session->lanes)
		TRY(counters_start(&lane->counters, round->options->delay_ns));
	round->started = round->collected = clock_ns(CLOCK_MONOTONIC);
	round->next_interval = round->started + round->options->interval_ns;
	return NULL;
}

static struct error *follow_cpus(struct round *round)
{
	vec_each(lane, &round->session->lanes)
		TRY(counters_follow_cpus(&lane->counters));
	return NULL;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static struct tally tool_tally(const struct round *round, enum event_tool tool)
{
	const struct rusage *usage = &round->workload.usage;
	const uint64_t elapsed = round->now - round->collected;

	if (tool == TOOL_ELAPSED)
		return tally_of((struct reading){elapsed, elapsed, elapsed, 0}, false);
	if (!round->workload.pid || round->workload.running || round->options->interval_ns)
		return (struct tally){.places = 1,
				      .trouble = "it is known only for the whole run of a command"};

	const uint64_t used = timeval_ns(tool == TOOL_USER ? usage->ru_utime : usage->ru_stime);

	return tally_of((struct reading){used, elapsed, elapsed, 0}, false);
}

static void add_to_sheet(void *arg, size_t event, const struct count_place *place,
			 const struct tally *tally)
{
	const struct round *round = arg;
	const enum event_tool tool = round->lane->events.at[event].tool;
	struct tally *sum = sheet_tally(&round->session->sheet, round->lane->lines[event], place);

	if (tool)
		*sum = tool_tally(round, tool);
	else
		tally_add(sum, tally);
}

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_SECOND;
}

static struct error *collect(struct round *round)
{
	vec_each(lane, &round->session->lanes) {
		round->lane = lane;
		TRY(counters_collect(&lane->counters, add_to_sheet, round));
	}
	return NULL;
}

/* Reports what was collected, if intervals are wanted, and adds it to the run. */
static struct error *end_interval(struct round *round)
{
	struct session *session = round->session;
	const double since_start = seconds(round->now - round->started);
	scoped(error_freep) struct error *error = NULL;

	if (round->options->interval_ns)
		error = output_interval(&session->output, &session->sheet, since_start,
					seconds(round->now - round->collected));
	round->collected = round->now;
	sheet_end_interval(&session->sheet);
	/* It is written even if the other output has failed. */
	TRY(output_prometheus(&session->output, &session->sheet, since_start));
	return take(error);
}

/* Ctrl-C is the command's to act on, unless it was started deaf to it, as a background job is. */
static bool must_stop(const struct round *round)
{
	const int caught = round->session->signals.caught;
	struct sigaction action = {0};

	if (!caught)
		return false;
	sigaction(caught, NULL, &action);
	return !round->workload.pid || caught == SIGTERM || caught == SIGHUP ||
	       action.sa_handler == SIG_IGN;
}

static bool is_over(struct round *round)
{
	const struct stat_options *options = round->options;

	if (round->workload.pid ? !round->workload.running
				: options->tasks.len && !tasks_alive(&round->session->tasks))
		return true;
	if (must_stop(round) || !round->started)
		return must_stop(round);
	/* The last interval is left to the final reading. */
	if (round->intervals + 1 == options->interval_count && round->now >= round->next_interval)
		return true;
	return options->timeout_ns && round->now >= round->started + options->timeout_ns;
}

static uint64_t next_deadline(const struct round *round)
{
	const struct stat_options *options = round->options;
	uint64_t deadline = round->started ? WORKLOAD_FOREVER : round->start_at;

	if (round->started && options->interval_ns)
		deadline = round->next_interval;
	if (round->started && options->timeout_ns)
		deadline = MIN(deadline, round->started + options->timeout_ns);
	if (options->tasks.len && !round->workload.pid)
		deadline = MIN(deadline, round->now + TASK_CHECK_MS * NS_PER_MS);
	return deadline;
}

static struct error *do_what_is_due(struct round *round)
{
	const uint64_t interval = round->options->interval_ns;

	if (round->hotplug.revents && hotplug_drain(round->hotplug.fd))
		TRY(follow_cpus(round));
	if (!round->started)
		return round->now >= round->start_at ? start(round) : NULL;
	if (!interval || round->now < round->next_interval)
		return NULL;
	round->intervals++;
	round->next_interval += ((round->now - round->next_interval) / interval + 1) * interval;
	TRY(follow_cpus(round));
	TRY(collect(round));
	return end_interval(round);
}

static struct error *watch(struct round *round)
{
	for (;;) {
		TRY(workload_wait(&round->workload, &round->session->signals, &round->hotplug, 1,
				  next_deadline(round)));
		round->now = clock_ns(CLOCK_MONOTONIC);
		if (is_over(round))
			return NULL;

		scoped(error_freep) struct error *error = do_what_is_due(round);

		if (!error)
			continue;
		/* A closed pipe asks for the end. A full disk is no reason to kill a long job. */
		if (error->errnum == EPIPE || !round->workload.pid || !round->started)
			return take(error);
		if (!round->failure) {
			command_warn("%s; %s runs on", error->message, round->workload.name);
			fflush(stderr);
			round->failure = take(error);
		}
	}
}

static struct error *end_command(struct round *round)
{
	struct workload *workload = &round->workload;
	struct signals *signals = &round->session->signals;
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + GRACE_SECONDS * NS_PER_SECOND;

	/* A SIGTERM of ours has been passed on already. */
	if (signals->caught != SIGTERM)
		workload_signal(workload, SIGTERM);
	while (workload->running) {
		if (clock_ns(CLOCK_MONOTONIC) >= deadline) {
			count_log_warn(&round->session->log,
				       "killed %s, which outlived SIGTERM by %d s", workload->name,
				       GRACE_SECONDS);
			workload_signal(workload, SIGKILL);
			deadline = WORKLOAD_FOREVER;
		}
		TRY(workload_wait(workload, signals, NULL, 0, deadline));
	}
	return NULL;
}

/* A time-out or the last interval is the end that was asked for, and no failure. */
static int status_of(const struct round *round, bool cut_short)
{
	const int caught = round->session->signals.caught;

	if (round->workload.pid && (!cut_short || caught == SIGTERM))
		return round->workload.status;
	return caught ? 128 + caught : 0;
}

static struct error *finish(struct round *round, struct run_times *times)
{
	struct session *session = round->session;
	const bool cut_short = round->workload.running;

	if (!round->started) {
		count_log_warn(&session->log, "the run ended before the delay did: shorten -D");
		round->started = round->collected = round->now;
	}
	vec_each(lane, &session->lanes)
		TRY(counters_stop(&lane->counters));
	TRY(end_command(round));
	session->status = status_of(round, cut_short);
	if (round->workload.signal && !cut_short && !session->signals.caught)
		count_log_warn(&session->log, "%s was ended by a signal: %s", round->workload.name,
			       strsignal(round->workload.signal));
	TRY(collect(round));
	times->rounds++;
	times->elapsed += seconds(round->now - round->started);
	times->user += seconds(timeval_ns(round->workload.usage.ru_utime));
	times->system += seconds(timeval_ns(round->workload.usage.ru_stime));
	return end_interval(round);
}

struct error *round_run(struct session *session, struct run_times *times)
{
	const struct stat_options *options = session->options;
	scoped(round_close) struct round round = {
		.session = session, .options = options, .hotplug.fd = -1};

	if (options->command)
		TRY(workload_fork(&round.workload, &session->signals, options->command, NULL));
	round.workload.with_family = true;
	TRY(open_counters(&round, times->rounds));
	TRY(output_begin(&session->output));
	round.now = clock_ns(CLOCK_MONOTONIC);
	round.start_at = round.now + options->delay_ns;
	if (!options->delay_ns)
		TRY(start(&round));

	struct error *error = options->command ? workload_release(&round.workload) : NULL;

	if (error) {
		session->status = round.workload.status;
		session->cannot_run = !round.workload.running;
		return error;
	}
	error = watch(&round);
	if (error) {
		error_discard(end_command(&round));
		return error;
	}
	TRY(finish(&round, times));
	return take(round.failure);
}
