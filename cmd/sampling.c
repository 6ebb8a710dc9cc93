#include "cmd/sampling.h"

#include "base/clock.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/metrics.h"
#include "cmd/target.h"

#include <sys/param.h>

#define CALL_GRAPHS "dwarf|fp"

enum {
	KEY_BACKEND = 0x3000,
	KEY_HANDLER,
	KEY_STACK_SIZE,
	KEY_CALL_GRAPH,
	KEY_WALL,
	KEY_ALL_USER,
	KEY_NO_PYTHON,
	KEY_TIMEOUT,
};

enum {
	DEFAULT_STACK_BYTES = 32768,
	LEAST_STACK_BYTES = 256,
	MOST_STACK_BYTES = 64000, /* a record of the kernel's must fit in 64 KiB */
	MOST_FREQUENCY = 1000000,
};

uint64_t sampling_milliseconds(const struct argp_state *state, const char *option, const char *text,
			       uint64_t least)
{
	return option_number(state, option, text, least, UINT32_MAX) * NS_PER_MS;
}

static bool is_mode(const char *word)
{
	scoped(freep) char *name = xstrndup(word, strcspn(word, ","));

	return text_equal(name, "dwarf") || text_equal(name, "fp") || text_equal(name, "lbr");
}

/* perf's spelling, "MODE" or "dwarf,BYTES". ebb-run also takes it with no mode. */
static void parse_call_graph(struct sampling *sampling, const char *mode, struct argp_state *state)
{
	struct sampler_request *request = &sampling->request;
	const char *next = state->next < state->argc ? state->argv[state->next] : "-";

	request->stacks = true;
	if (!mode && (is_mode(next) || (sampling->needs_mode && *next != '-')))
		mode = state->argv[state->next++];

	const char *size = mode ? text_after(mode, "dwarf,") : NULL;

	request->frame_pointers =
		mode && !size && option_choice(state, "--call-graph", mode, CALL_GRAPHS);
	if (size) {
		const uint64_t bytes = option_number(state, "the size after 'dwarf,'", size,
						     LEAST_STACK_BYTES, UINT16_MAX);

		request->stack_bytes = (uint32_t)MIN(bytes, MOST_STACK_BYTES);
	}
}

static void settle(struct sampling *sampling, const struct argp_state *state)
{
	struct sampler_request *request = &sampling->request;

	if (request->period && request->frequency)
		option_fail(state, "-c and -F both set the rate; give one of them");
	request->wall |= sampling->view.style.waits;
	request->stacks |= request->wall;
	request->stack_bytes_given = request->stack_bytes;
	request->only_copies = request->stack_bytes && request->stack_bytes < DEFAULT_STACK_BYTES;
	request->stack_bytes = (request->stack_bytes ?: DEFAULT_STACK_BYTES) & ~7U;
	request->timeline = sampling->view.timeline;
	request->cpus |= (sort_set(&sampling->view.style.sort) & BY_CPU) != 0;
	request->regions = sort_set(&sampling->view.style.sort) & BY_REGION;
	sampling->view.explains = request->metrics.topdown_level;
	request->data |= (sort_set(&sampling->view.style.sort) & BY_DATA) != 0;
	request->symfs = sampling->view.symfs;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct sampling *sampling = state->input;
	struct sampler_request *request = &sampling->request;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->metrics;
		state->child_inputs[1] = &sampling->view;
		break;
	case 'e':
		strings_add(&request->events, "%s", arg);
		break;
	case 'c':
		request->period = option_number(state, "-c", arg, 1, INT64_MAX / 2);
		break;
	case 'F':
		request->frequency = text_equal(arg, "max")
					     ? sampler_max_frequency()
					     : option_number(state, "-F", arg, 1, MOST_FREQUENCY);
		break;
	case 'g':
		request->stacks = true;
		break;
	case KEY_CALL_GRAPH:
		parse_call_graph(sampling, arg, state);
		break;
	case 'b':
		request->branches = true;
		break;
	case 'd':
		request->data = true;
		break;
	case 'D':
		request->delay_ns = sampling_milliseconds(state, "-D", arg, 0);
		break;
	case KEY_WALL:
		request->wall = true;
		break;
	case KEY_ALL_USER:
		request->all_user = true;
		break;
	case KEY_NO_PYTHON:
		request->no_python = true;
		break;
	case KEY_STACK_SIZE:
		request->stack_bytes = (uint32_t)option_number(state, "--stack-size", arg,
							       LEAST_STACK_BYTES, MOST_STACK_BYTES);
		break;
	case KEY_BACKEND:
		request->backend = option_choice(state, "--backend", arg, SAMPLER_BACKENDS);
		break;
	case KEY_HANDLER:
		request->handler = arg;
		break;
	case ARGP_KEY_END:
		settle(sampling, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option options[] = {
	{0, 0, 0, 0, "Sampling:", 2},
	{"event", 'e', "EVENTS", 0, "Sample each of these (default: cycles, or CPU time)", 0},
	{"count", 'c', "PERIOD", 0, "Take a sample every PERIOD events on average", 0},
	{"freq", 'F', "HZ", 0, "Take about HZ samples a second of CPU time, or 'max'", 0},
	{NULL, 'g', 0, 0, "Record call stacks", 0},
	{"call-graph", KEY_CALL_GRAPH, CALL_GRAPHS, OPTION_ARG_OPTIONAL,
	 "By unwind tables or frame pointers", 0},
	{"stack-size", KEY_STACK_SIZE, "BYTES", 0,
	 "How much stack -g copies under perf and timer (default: 32768)", 0},
	{"no-python", KEY_NO_PYTHON, 0, 0, "Show the interpreter's frames in place of Python's", 0},
	{"wall", KEY_WALL, 0, 0, "Add what threads wait for, and for whom; implies -g", 0},
	{"all-user", KEY_ALL_USER, 0, 0, "Leave the kernel out", 0},
	{"data", 'd', 0, 0, "Name the variable or mapping that each event touched", 0},
	{"delay", 'D', "MS", 0, "Start after MS milliseconds", 0},
	{"branches", 'b', 0, 0, "Record the branch history (EBB only)", 0},
	{"backend", KEY_BACKEND, SAMPLER_BACKENDS, 0,
	 "How to sample (default: the best that works)", 0},
	{"handler", KEY_HANDLER, "LIB.so", 0, "Call its pmutool_handler() at each sample", 0},
	{0},
};

const struct argp sampling_argp = {
	.options = options,
	.parser = parse,
	.children = (const struct argp_child[]){{&metrics_argp, 0, NULL, 2},
						{&view_argp, 0, "Output:", 3},
						{&sysroot_argp, 0, NULL, 4},
						{0}},
};

static error_t parse_target(int key, char *arg, struct argp_state *state)
{
	struct sampling *sampling = state->input;
	struct target_request *target = &sampling->target;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = target;
		break;
	case 'G':
		if (!*arg || target->cgroups.len)
			option_fail(state, "-G takes one cgroup, and includes those below it");
		strings_add(&target->cgroups, "%s", arg);
		break;
	case KEY_TIMEOUT:
		sampling->request.timeout_ns = sampling_milliseconds(state, "--timeout", arg, 1);
		break;
	case ARGP_KEY_END:
		if (target->cgroups.len && target->tasks.len)
			option_fail(state,
				    "-G samples whatever runs in the cgroup: leave out -p and -t");
		target->all_cpus |= target->cgroups.len > 0;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp sampling_target_argp = {
	.options = (const struct argp_option[]){{"cgroup", 'G', "NAME", 0,
						 "In this cgroup, and those below it", 0},
						{"timeout", KEY_TIMEOUT, "MS", 0,
						 "Stop after sampling for MS milliseconds", 0},
						{0}},
	.parser = parse_target,
	.children = (const struct argp_child[]){{&target_argp, 0, NULL, 0}, {0}},
};

bool sampling_ending_is_unknown(const struct view *view)
{
	return view->path && !view->format_given && view->format != view_format_of(view->path);
}

void sampling_free(struct sampling *sampling)
{
	strings_free(&sampling->request.events);
	metric_choice_free(&sampling->request.metrics);
	catalog_freep(&sampling->request.catalog);
	target_request_free(&sampling->target);
	view_close(&sampling->view);
}
