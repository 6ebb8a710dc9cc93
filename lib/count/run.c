/* A measurement's runs, and the rounds of each. */
#include "count/counters.h"

#include <unistd.h>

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
	const struct count_timing *timing = &measurement->request->timing;
	struct target *target = &measurement->target;

	while (run->rounds < measurement->rounds && !target_interrupted(target)) {
		const bool is_first = !run->rounds && !measurement->runs;

		TRY(run_script(target, "--pre", timing->before));
		if (target->signals.caught)
			break;
		if (timing->sync)
			sync();
		TRY(count_round(measurement, run));
		if (!is_first && target->status != measurement->status && !target->signals.caught)
			count_log_warn(&measurement->log, "the runs ended with different statuses");
		measurement->status = target->status ?: measurement->status;
		TRY(run_script(target, "--post", timing->after));
	}
	return NULL;
}

struct error *measurement_run(struct measurement *measurement)
{
	const uint64_t repeat = measurement->request->timing.repeat;
	const int *caught = &measurement->target.signals.caught;
	struct error *error = NULL;

	count_log_target(measurement);
	do {
		struct count_run run = {0};

		error = run_rounds(measurement, &run);
		run.spoilt = !run.rounds || (*caught && measurement->runs);
		measurement->runs += !run.spoilt;
		if (!run.spoilt && run.rounds < measurement->rounds)
			count_log_warn(&measurement->log,
				       "stopped after %zu of %zu runs: the other buckets' events "
				       "are missing",
				       run.rounds, measurement->rounds);
		measurement->sink->end_run(measurement->sink->arg, &run);
	} while (!error && !*caught && measurement->runs != repeat);
	if (error && !measurement->failure)
		measurement->failure = count_log_reason(&measurement->log, error->message);
	if (*caught && (repeat != 1 || measurement->rounds > 1 || !measurement->runs))
		measurement->status = 128 + *caught;
	return error;
}
