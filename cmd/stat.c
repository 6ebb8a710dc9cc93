#include "cmd/stat/session.h"

static struct error *count(struct session *session)
{
	TRY(output_open(&session->output, session->options, &session->log));
	TRY(session_prepare(session));
	TRY(signals_hold(&session->signals));
	return session_run(session);
}

static int run(int argc, char **argv)
{
	scoped(stat_options_free) struct stat_options options = {0};
	scoped(session_free) struct session session = {.options = &options};

	command_parse(&stat_argp, argc, argv, &options);

	const int failure = command_status(count(&session));

	/* A command that could not be run has a status of its own. */
	return failure && !session.cannot_run ? failure : session.status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events in a command, in running tasks or on whole CPUs",
	.argp = &stat_argp,
	.failure_status = STATUS_OWN_FAILURE,
	.run = run,
};
