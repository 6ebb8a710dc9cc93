/* Runs and their rounds: -r, --exact, --pre and --post. */
#include "cmd/stat/round.h"
#include "count/workload.h"

#include <unistd.h>

static struct error *run_script(struct session *session, const char *option, char *script)
{
	char shell[] = "/bin/sh";
	char flag[] = "-c";
	char *const argv[] = {shell, flag, script, NULL};
	scoped(workload_close) struct workload workload = {0};

	if (!script)
		return NULL;
	TRY(workload_fork(&workload, &session->signals, argv, NULL));
	workload.with_family = true;
	TRY(workload_release(&workload));
	while (workload.running)
		TRY(workload_wait(&workload, &session->signals, NULL, 0, WORKLOAD_FOREVER));
	if (workload.status && !session->signals.caught)
		return error_hint(error_new(ERROR_INPUT, "the %s command ended with status %d",
					    option, workload.status),
				  "try it alone: %s", script);
	return NULL;
}

/* An interrupted run would spoil the mean, so it is kept only if it is the first. */
static void end_run(struct session *session, const struct run_times *times)
{
	const size_t rounds = times->rounds;
	const bool keep = !session->signals.caught || !session->sheet.runs;

	sheet_end_run(&session->sheet, keep && rounds);
	if (!keep || !rounds)
		return;
	spread_add(&session->times.elapsed, times->elapsed / (double)rounds);
	spread_add(&session->times.user, times->user / (double)rounds);
	spread_add(&session->times.system, times->system / (double)rounds);
	session->times.rounds = rounds;
	if (rounds < session->rounds)
		count_log_warn(
			&session->log,
			"stopped after %zu of %zu runs: the other buckets' events are missing",
			rounds, session->rounds);
}

/* A signal that comes between two runs has no command to go to. */
static bool is_interrupted(struct session *session)
{
	while (signals_next(&session->signals))
		continue;
	return session->signals.caught;
}

static struct error *run_rounds(struct session *session, struct run_times *times)
{
	const struct stat_options *options = session->options;

	while (times->rounds < session->rounds && !is_interrupted(session)) {
		const bool is_first = !times->rounds && !session->sheet.runs;
		const int earlier = session->status;

		TRY(run_script(session, "--pre", options->before));
		if (session->signals.caught)
			break;
		if (options->sync)
			sync();
		TRY(round_run(session, times));
		if (!is_first && session->status != earlier && !session->signals.caught)
			count_log_warn(&session->log, "the runs ended with different statuses");
		session->status = session->status ?: earlier;
		TRY(run_script(session, "--post", options->after));
	}
	return NULL;
}

struct error *session_run(struct session *session)
{
	const uint64_t repeat = session->options->repeat;
	scoped(error_freep) struct error *error = NULL;

	do {
		struct run_times times = {0};

		error = run_rounds(session, &times);
		end_run(session, &times);
	} while (!error && !session->signals.caught && session->sheet.runs != repeat);
	if (session->signals.caught && (repeat != 1 || session->rounds > 1 || !session->sheet.runs))
		session->status = 128 + session->signals.caught;
	/* The runs that did finish are still worth having. */
	if (session->sheet.runs)
		TRY(output_finish(&session->output, &session->sheet, &session->times));
	return take(error);
}
