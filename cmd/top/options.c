#include "cmd/top/top.h"

#include "base/clock.h"
#include "base/text.h"
#include "cmd/command.h"

enum {
	KEY_STDIO = 0x100,
	KEY_TUI,
	KEY_WINDOW,
	SHORTEST_INTERVAL_MS = 100,
	LONGEST_WINDOW = 1000, /* in updates */
};

static void settle(struct top_options *options, const struct argp_state *state)
{
	struct view *view = &options->sampling.view;

	if (sampling_ending_is_unknown(view))
		view->format = FORMAT_PPROF;
	if (text_equal(view->path ?: "", "-"))
		option_fail(state, "the updates go to standard output, so give -o a file's name");
	if (!view->path && view->format != FORMAT_TEXT && view->format != FORMAT_JSON)
		option_fail(state, "updates are text or JSON; for another format, give -o a name");
	if (options->window_ns / options->sampling.request.switch_ns > LONGEST_WINDOW)
		option_fail(state, "--window may be up to %d times -I", LONGEST_WINDOW);
	options->stdio |= !view->path && view->format == FORMAT_JSON;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct top_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &options->sampling;
		break;
	case 'I':
		options->sampling.request.switch_ns =
			sampling_milliseconds(state, "-I", arg, SHORTEST_INTERVAL_MS);
		break;
	case 'n':
		options->updates = option_number(state, "-n", arg, 1, UINT32_MAX);
		break;
	case KEY_WINDOW:
		options->window_ns = sampling_milliseconds(state, "--window", arg, 1);
		break;
	case 'E':
		options->sampling.view.style.top = option_number(state, "-E", arg, 1, UINT32_MAX);
		break;
	case KEY_STDIO:
	case KEY_TUI:
		options->stdio = key == KEY_STDIO;
		break;
	case ARGP_KEY_END:
		settle(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{0, 0, 0, 0, "Updates:", 0},
			{"interval", 'I', "MS", 0, "Update every MS milliseconds (default: 1000)",
			 0},
			{"window", KEY_WINDOW, "MS", 0,
			 "Show the last MS milliseconds (default: 5000)", 0},
			{"updates", 'n', "N", 0, "Stop after N updates", 0},
			{"stdio", KEY_STDIO, 0, 0, "Print plain tables, even on a terminal", 0},
			{"tui", KEY_TUI, 0, 0, "Browse on a terminal, which is the default", 0},
			{"entries", 'E', "N", 0, "The same as --top", 0},
			{0}},
	.parser = parse,
	.args_doc = "[[--] COMMAND [ARG]...]",
	.doc = "Show where a command, running processes or the whole system spend their time, as "
	       "they run.\v"
	       "Press ? for the keys, and q to quit. With no target, it is the whole system. With "
	       "-o, "
	       "what was last shown is saved at the end. The exit status is the command's own, or "
	       "125 if pmutool itself fails.",
	.children = (const struct argp_child[]){{&sampling_target_argp, 0, "Target:", 1},
						{&sampling_argp, 0, NULL, 2},
						{0}},
};

static int run(int argc, char **argv)
{
	struct top_options options = {.sampling = {.request = {.perf_first = true,
							       .or_clock = true,
							       .switch_ns = NS_PER_SECOND},
						   .view.also_shown = true,
						   .needs_mode = true},
				      .window_ns = 5 * NS_PER_SECOND};

	command_parse(&argp, argc, argv, &options);

	const int status = top_run(&options);

	sampling_free(&options.sampling);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show a live profile, and browse it",
	.argp = &argp,
	.failure_status = STATUS_OWN_FAILURE,
	.run = run,
};
