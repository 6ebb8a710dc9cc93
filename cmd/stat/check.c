/* The rules on which options go together. */
#include "cmd/stat/options.h"

#include <sys/stat.h>

static bool has_piped_list(const struct strings *events)
{
	struct stat status;

	vec_each(list, events) {
		const char *path = text_after(*list, "@");

		if (path &&
		    (text_equal(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode))))
			return true;
	}
	return false;
}

struct option_rule {
	bool broken;
	const char *rule;
};

static void enforce(const struct option_rule *rules, size_t count, const struct argp_state *state)
{
	for (size_t i = 0; i < count; i++) {
		if (rules[i].broken)
			option_fail(state, "%s", rules[i].rule);
	}
}

static void check_functions(const struct count_request *request, const struct argp_state *state)
{
	const struct target_request *target = &request->target;
	const struct count_timing *timing = &request->timing;
	const bool on_cpus = target_scope(target) == SCOPE_CPUS;
	const bool functions = request->functions.len;
	const struct option_rule rules[] = {
		{request->function_way && !functions,
		 "--function-by says how functions are entered: name some with --function"},
		{functions && (on_cpus || target->no_inherit),
		 "--function counts inside a command, or in -p or -t: leave out -a, -C and -i"},
		{functions && (timing->delay_ns || request->no_events || timing->control.commands ||
			       request->filters.len),
		 "--function counts events in every call: leave out -D, -n, --control and "
		 "--filter"},
		{request->function_way == FUNCTION_BY_AGENT && target->tasks.len,
		 "the agent cannot enter a process that is running: leave out --function-by agent"},
		{request->function_way == FUNCTION_BY_PROBE && request->regions,
		 "only the agent sees marked regions: leave out --regions or --function-by probe"},
	};

	enforce(rules, ARRAY_LEN(rules), state);
}

/* After likwid's "-g GROUP", the group's name has been taken for the command. */
static _Noreturn void refuse_empty_group(const struct target_request *target)
{
	struct error *error = error_hint(error_new(ERROR_INPUT, "-g groups the events of -e"),
					 "name some with -e");

	exit(command_status(
		command_hint_habit(error, "-g", target->command ? *target->command : "")));
}

void stat_options_check(const struct stat_options *options, const struct argp_state *state)
{
	const struct count_request *request = &options->request;
	const struct target_request *target = &request->target;
	const struct count_timing *timing = &request->timing;
	const bool on_cpus = target_scope(target) == SCOPE_CPUS;
	const bool per_thread = options->aggregation == AGGREGATE_THREAD;
	const bool repeats = timing->repeat != 1;
	const bool reruns = repeats || timing->exact;
	const bool versus = options->versus.len;
	const struct option_rule rules[] = {
		{!versus && (!isnan(options->gate.limit) || options->filter.focus.len ||
			     options->filter.ignore.len),
		 "--fail-above, --focus and --ignore are for a comparison: add --vs"},
		{versus && !target->command,
		 "--vs needs a second command after the options, as in --vs ./old ./new"},
		{versus && (timing->interval_ns || timing->control.commands || per_thread),
		 "--vs compares whole runs: leave out -I, --control and --per-thread"},
		{versus && (options->save || options->prometheus || options->separator ||
			    options->quiet || options->each_run),
		 "--vs prints a comparison, as text or with -j: leave out --save, --prometheus, "
		 "-x, --quiet and --table"},
		{versus && has_piped_list(&request->events),
		 "--vs reads an @FILE for each run: save the list to a file"},
		{versus && options->metric_only,
		 "--vs chooses its rows with --focus and --ignore: leave out --metric-only"},
		{target->cgroups.len && !on_cpus,
		 "a cgroup is counted on whole CPUs: add -a or -C, and leave out -p and -t"},
		{request->cgroup_lists && request->each_cgroup,
		 "give -G or --for-each-cgroup, not both"},
		{options->aggregation && !per_thread && !on_cpus,
		 "-A and the --per options split a count of whole CPUs: add -a or -C"},
		{per_thread && on_cpus,
		 "--per-thread splits a count of a command, or of -p or -t: leave out -a and -C"},
		{per_thread && target_scope(target) == SCOPE_COMMAND && !target->no_inherit &&
			 (timing->delay_ns || timing->control.commands || request->filters.len),
		 "--per-thread counts inside a command: leave out -D, --control and --filter, or "
		 "use -p"},
		{request->regions && (target_scope(target) != SCOPE_COMMAND || target->no_inherit),
		 "--regions counts inside a command: give one, and leave out -a, -C, -p, -t and "
		 "-i"},
		{request->regions && (timing->delay_ns || request->no_events),
		 "--regions counts events from the command's start: leave out -D and -n"},
		{reruns && !target->command,
		 "-r and --exact run a command several times: give one, such as 'sleep 1'"},
		{timing->exact && timing->interval_ns,
		 "--exact counts in separate runs, which share no intervals: leave out -I"},
		{reruns && options->prometheus,
		 "--prometheus keeps the totals of one run: leave out -r and --exact"},
		{(timing->interval_count || options->summary) && !timing->interval_ns,
		 "--interval-count and --summary need -I"},
		{options->clear && !timing->interval_ns, "--interval-clear needs -I"},
		{options->each_run && !repeats, "--table shows each of several runs: add -r"},
		{timing->start_disabled && !timing->control.commands,
		 "after -D -1, only --control can start the count: add it"},
		{request->regions && (timing->control.commands || request->filters.len),
		 "--regions counts inside the command: leave out --control and --filter"},
		{request->group && request->filters.len,
		 "--filter goes with one -e, and -g joins them: use braces in its place"},
		{options->metric_only && options->show_events,
		 "give --metric-only or --show-events, not both"},
		{options->json && options->separator, "give -j or -x, not both"},
		{options->output && options->log_fd >= 0, "give -o or --log-fd, not both"},
		{request->all_user && request->all_kernel,
		 "give --all-user or --all-kernel, not both"},
	};

	if (request->group && !request->events.len)
		refuse_empty_group(target);
	enforce(rules, ARRAY_LEN(rules), state);
	check_functions(request, state);
}
