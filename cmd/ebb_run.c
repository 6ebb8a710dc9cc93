#include "cmd/command.h"
#include "cmd/view.h"

#include "sample/sampler.h"

enum {
	KEY_BACKEND = 0x100,
	KEY_HANDLER,
	KEY_STACK_SIZE,
};

enum {
	DEFAULT_STACK_BYTES = 32768,
	MOST_STACK_BYTES = 64000, /* a record of the kernel's must fit in 64 KiB */
	MOST_FREQUENCY = 1000000,
};

struct options {
	struct sampler_request request;
	struct view view;
	bool ran;
};

static void options_free(struct options *options)
{
	strings_free(&options->request.events);
	catalog_freep(&options->request.catalog);
	view_close(&options->view);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	struct sampler_request *request = &options->request;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->view;
		break;
	case 'e':
		strings_add(&request->events, "%s", arg);
		break;
	case 'c':
		request->period = option_number(state, "-c", arg, 1, INT64_MAX / 2);
		break;
	case 'F':
		request->frequency = option_number(state, "-F", arg, 1, MOST_FREQUENCY);
		break;
	case 'g':
		request->stacks = true;
		break;
	case 'b':
		request->branches = true;
		break;
	case KEY_STACK_SIZE:
		request->stack_bytes =
			(uint32_t)option_number(state, "--stack-size", arg, 256, MOST_STACK_BYTES) &
			~7U;
		break;
	case KEY_BACKEND:
		request->backend = option_choice(state, "--backend", arg, SAMPLER_BACKENDS);
		break;
	case KEY_HANDLER:
		request->handler = arg;
		break;
	case ARGP_KEY_ARG:
		request->argv = &state->argv[state->next - 1];
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		if (!request->argv)
			option_fail(state, "no command to run");
		if (request->period && request->frequency)
			option_fail(state, "-c and -F both set the rate; give one of them");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{0, 0, 0, 0, "Sampling:", 1},
			{"event", 'e', "EVENTS", 0,
			 "Sample the first, and read the others at each sample (default: cycles, "
			 "or "
			 "CPU time)",
			 0},
			{"count", 'c', "PERIOD", 0, "Take a sample every PERIOD events on average",
			 0},
			{"freq", 'F', "HZ", 0, "Take about HZ samples a second of CPU time", 0},
			{"call-graph", 'g', 0, 0, "Record call stacks", 0},
			{"stack-size", KEY_STACK_SIZE, "BYTES", 0,
			 "How much stack -g copies under perf and timer (default: 32768)", 0},
			{"branches", 'b', 0, 0, "Record the branch history (EBB only)", 0},
			{"backend", KEY_BACKEND, SAMPLER_BACKENDS, 0,
			 "How to sample (default: the best that works)", 0},
			{"handler", KEY_HANDLER, "LIB.so", 0,
			 "Call its pmutool_handler() at each sample", 0},
			{0}},
	.parser = parse_option,
	.args_doc = "[--] COMMAND [ARG]...",
	.doc = "Run a command and show where it spends its time.\v"
	       "The report goes to standard error unless -o is given. The exit status is the "
	       "command's own, or 125 if pmutool itself fails.",
	.children = (const struct argp_child[]){{&view_argp, 0, "Output:", 2},
						{&sysroot_argp, 0, NULL, 3},
						{0}},
};

static struct error *profile_command(struct options *options, struct workload *workload)
{
	scoped(signals_close) struct signals signals = {0};
	scoped(sampler_freep) struct sampler *sampler = NULL;

	TRY(signals_hold(&signals));
	TRY(sampler_new(&options->request, &sampler));
	TRY(workload_fork(workload, &signals, options->request.argv, sampler_environment(sampler)));
	TRY(view_open(&options->view, workload->pid, stderr));
	TRY(sampler_start(sampler, workload));
	options->ran = true;
	TRY(sampler_follow(sampler, workload, &signals));

	const struct collector_needs needs = view_needs(&options->view);
	scoped(profile_freep) struct profile *profile = sampler_finish(sampler, workload, &needs);

	return view_write(&options->view, profile);
}

static int run(int argc, char **argv)
{
	scoped(options_free) struct options options = {.request.stack_bytes = DEFAULT_STACK_BYTES};
	scoped(workload_close) struct workload workload = {0};

	command_parse(&argp, argc, argv, &options);
	options.request.catalog = command_catalog(NULL);

	struct error *error = profile_command(&options, &workload);
	/* A command that could not be run has 126 or 127. */
	const bool ours = error && (options.ran || !workload.status);

	command_status(error);
	return ours ? STATUS_OWN_FAILURE : workload.status;
}

const struct command ebb_run_command = {
	.name = "ebb-run",
	.summary = "Profile a command, by Event-Based Branches on POWER",
	.argp = &argp,
	.failure_status = STATUS_OWN_FAILURE,
	.run = run,
};
