/* pmutool conflicts: which events can count together, and the fewest buckets for the rest. */
#include "base/outfile.h"
#include "base/sysroot.h"
#include "cmd/command.h"
#include "cmd/conflicts/formats.h"
#include "cmd/conflicts/grid.h"
#include "cmd/metrics.h"
#include "kernel/percpu.h"

enum {
	STATUS_CONFLICTS = 1,
	STATUS_UNKNOWN = 3,
};

enum {
	KEY_EMIT = 0x100,
	KEY_PER_TASK,
	KEY_PROBE,
	KEY_VMLINUX,
};

struct conflicts_options {
	struct strings events;
	struct metric_choice metrics;
	const struct pmu_spec *model;
	const char *vmlinux;
	bool json, emit_perf, per_task, probe;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct conflicts_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->model;
		state->child_inputs[1] = &options->metrics;
		break;
	case 'e':
	case ARGP_KEY_ARG:
		strings_add(&options->events, "%s", arg);
		break;
	case 'j':
		options->json = true;
		break;
	case KEY_EMIT:
		option_choice(state, "--emit", arg, "perf");
		options->emit_perf = true;
		break;
	case KEY_PER_TASK:
		options->per_task = true;
		break;
	case KEY_PROBE:
		options->probe = true;
		break;
	case KEY_VMLINUX:
		options->vmlinux = arg;
		break;
	case ARGP_KEY_END:
		if (!options->events.len && metric_choice_empty(&options->metrics))
			option_fail(state, "no events given: name them with -e, as arguments or in "
					   "@FILE, or name metrics with -M");
		if (options->json && options->emit_perf)
			option_fail(state, "--json and --emit are different outputs: choose one");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){{"event", 'e', "EVENTS", 0,
					      "Events in perf's syntax, or @FILE; may be repeated",
					      0},
					     {"json", 'j', NULL, 0, "Print the plan as JSON", 0},
					     {"emit", KEY_EMIT, "perf", 0,
					      "Print the plan as one argument for perf stat -e", 0},
					     {"per-task", KEY_PER_TASK, NULL, 0,
					      "Plan for counting a task, not whole CPUs", 0},
					     {"probe", KEY_PROBE, NULL, 0,
					      "Ask the kernel even where there is a model", 0},
					     {"vmlinux", KEY_VMLINUX, "FILE", 0,
					      "The kernel's symbols, for percpu: events", 0},
					     {0}},
	.parser = parse_option,
	.args_doc = "[EVENTS]...",
	.doc = "Say which events conflict and why, and pack them into the fewest buckets."
	       "\vExit status: 0 if they can all count at once, 1 if not, 3 if that cannot be "
	       "told, 2 for an error.\n\n"
	       "Examples:\n  pmutool conflicts --model centriq-l2 -e dcache-ops,ldrex,tlbi\n"
	       "  pmutool conflicts --model power9 --per-task -M cpi_breakdown",
	.children = (const struct argp_child[]){{&model_argp, 0, NULL, 0},
						{&metrics_argp, 0, NULL, 0},
						{&sysroot_argp, 0, NULL, 0},
						{0}},
};

/* A conflict on one PMU settles the matter, whatever is unknown of another. */
static int status_of(const struct schedule *schedule, const struct metrics *metrics)
{
	int status = 0;

	vec_each(event, &schedule->events)
		if (event->reason)
			return STATUS_CONFLICTS;
	vec_each(metric, metrics)
		if (metric->reason)
			return STATUS_CONFLICTS;
	vec_each(part, &schedule->pmus) {
		if (part->buckets.len > 1)
			return STATUS_CONFLICTS;
		if (part->method == SCHEDULE_UNKNOWN)
			status = STATUS_UNKNOWN;
	}
	return status;
}

/* The other outputs say this themselves. */
static void add_doubts(const struct schedule *schedule, const struct metrics *metrics,
		       const struct metric_plans *plans, struct strings *warnings)
{
	vec_each(part, &schedule->pmus) {
		if (part->unknown)
			strings_add(warnings, "%s is left as it was written: %s", part->pmu->name,
				    part->unknown->message);
		vec_each(i, &part->events)
			if (schedule->events.at[*i].reason && !schedule->list.at[*i].added)
				strings_add(warnings, "%s will not count: %s",
					    schedule->list.at[*i].name,
					    schedule->events.at[*i].reason);
	}
	vec_each(metric, metrics)
		if (metric->reason)
			strings_add(warnings, "%s will not count: %s", metric->label,
				    metric->reason);
	metric_plans_warn(metrics, plans, warnings);
}

static struct error *print(const struct conflicts_options *options, const struct schedule *schedule,
			   const struct metrics *metrics)
{
	scoped(outfile_close) struct outfile out = {0};
	scoped(metric_plans_free) struct metric_plans plans = metric_plans_make(metrics, schedule);
	scoped(strings_free) struct strings warnings = {0};

	vec_each(warning, &metrics->warnings)
		strings_add(&warnings, "%s", *warning);
	vec_each(warning, &schedule->warnings)
		strings_add(&warnings, "%s", *warning);
	outfile_borrow(&out, stdout, 0);
	if (options->json) {
		conflicts_print_json(schedule, metrics, &plans, &warnings, out.stream);
	} else if (options->emit_perf) {
		TRY(conflicts_print_perf(schedule, &schedule->list, out.stream));
		add_doubts(schedule, metrics, &plans, &warnings);
	} else {
		if (grid_print(schedule, &schedule->list, out.stream) && metrics->len)
			fputc('\n', out.stream);
		if (metrics->len)
			grid_print_metrics(metrics, &plans, out.stream);
	}
	TRY(outfile_flush(&out));
	vec_each(warning, &warnings)
		command_warn("%s", *warning);
	return NULL;
}

static struct error *plan(const struct conflicts_options *options, int *status)
{
	const struct schedule_request request = {
		.scope = options->per_task ? SCOPE_TASKS : SCOPE_CPUS,
		.ask_kernel = !options->model && sysroot_is_live(),
		.ignore_models = options->probe,
		.explain = true,
	};
	const struct metric_target target = {.whole_cpus = !options->per_task,
					     .core_only = options->per_task};
	scoped(catalog_freep) struct catalog *catalog = command_catalog(options->model);
	scoped(event_list_free) struct event_list list = {0};
	scoped(metrics_free) struct metrics metrics = {0};
	scoped(schedule_free) struct schedule schedule = {0};

	if (options->probe && !request.ask_kernel)
		return error_hint(error_new(ERROR_INPUT, "--probe asks the running kernel, which "
							 "--model and --sysroot set aside"),
				  "leave out one or the other");
	TRY(metrics_resolve(catalog, &options->events, &options->metrics, &target, &list,
			    &metrics));
	if (request.ask_kernel)
		TRY(percpu_resolve_events(&list, options->vmlinux));
	TRY(schedule_make(&list, &request, &schedule));
	*status = status_of(&schedule, &metrics);
	return print(options, &schedule, &metrics);
}

static int run(int argc, char **argv)
{
	struct conflicts_options options = {0};
	int status = 0;

	command_parse(&argp, argc, argv, &options);

	struct error *error = plan(&options, &status);

	strings_free(&options.events);
	metric_choice_free(&options.metrics);
	return error ? command_status(error) : status;
}

const struct command conflicts_command = {
	.name = "conflicts",
	.summary = "Say which events conflict, and pack them into the fewest buckets",
	.argp = &argp,
	.failure_status = STATUS_ERROR,
	.run = run,
};
