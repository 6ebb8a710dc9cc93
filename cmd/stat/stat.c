#include "cmd/stat/output.h"
#include "cmd/stat/verbose.h"
#include "cmd/stat/versus.h"
#include "count/count.h"

static struct error *count(const struct stat_options *options, struct output *output,
			   struct measurement *measurement, struct catalog *catalog)
{
	struct count_sink sink = output_sink(output);

	if (options->verbose) {
		sink.planned = verbose_plan;
		sink.opened = verbose_open;
	}
	TRY(output_init(output, options, &measurement->target));
	TRY(measurement_plan(measurement, &options->request, catalog, &sink, &output->log));
	results_init(&output->results, &measurement->plan, stat_options_shape(options));

	scoped(error_freep) struct error *error = measurement_run(measurement);

	/* The runs that did finish are still worth having. */
	if (measurement->runs)
		TRY(output_finish(output));
	return take(error);
}

static int run(int argc, char **argv)
{
	scoped(stat_options_free) struct stat_options options = {0};

	command_parse(&stat_argp, argc, argv, &options);

	scoped(catalog_freep) struct catalog *catalog = command_catalog(NULL);

	if (options.versus.len)
		return versus_run(&options, catalog);

	scoped(measurement_free) struct measurement measurement = {0};
	scoped(output_close) struct output output = {0};
	struct error *error = count(&options, &output, &measurement, catalog);
	char *const *command = options.request.target.command;

	if (error && measurement.cannot_run)
		command_hint_habit(error, command[-1], command[0]);

	const int failure = command_status(error);

	/* A command that could not be run has a status of its own. */
	return failure && !measurement.cannot_run ? failure : measurement.status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events in a command, in running tasks or on whole CPUs",
	.argp = &stat_argp,
	.failure_status = STATUS_OWN_FAILURE,
	.run = run,
};
