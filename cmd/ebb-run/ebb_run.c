#include "cmd/command.h"
#include "cmd/sampling.h"

#include "base/text.h"

/* Text is for reading, and cannot be opened again as a profile. */
static void warn_of_unknown_ending(const struct view *view)
{
	if (sampling_ending_is_unknown(view) && strchr(basename(view->path), '.'))
		command_warn("%s will hold the text report, which 'pmutool report' cannot open; to "
			     "keep the profile, end the name in .pb.gz or give --format pprof",
			     view->path);
}

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct sampling *sampling = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = sampling;
		break;
	case ARGP_KEY_ARG:
		sampling->target.command = &state->argv[state->next - 1];
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		if (!sampling->target.command)
			option_fail(state, "no command to run");
		warn_of_unknown_ending(&sampling->view);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.parser = parse_option,
	.args_doc = "[--] COMMAND [ARG]...",
	.doc = "Run a command and show where it spends its time.\v"
	       "The report goes to standard error unless -o is given. The exit status is the "
	       "command's own, or 125 if pmutool itself fails.",
	.children = (const struct argp_child[]){{&sampling_argp, 0, NULL, 0}, {0}},
};

static int run(int argc, char **argv)
{
	scoped(sampling_free) struct sampling sampling = {.target.patient = true};

	command_parse(&argp, argc, argv, &sampling);
	return sampling_run(&sampling);
}

const struct command ebb_run_command = {
	.name = "ebb-run",
	.summary = "Profile a command, by Event-Based Branches on POWER",
	.argp = &argp,
	.failure_status = STATUS_OWN_FAILURE,
	.run = run,
};
